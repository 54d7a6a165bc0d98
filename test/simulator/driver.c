/* The driver's functions that the runtime and the tests call, with its rules for contexts, streams and capture.
 * Work waits in its stream until somebody synchronises, so a missing wait gives a wrong answer. */
#include "runtime/cuda_driver.h"
#include "test/simulator/simulator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
  SUCCESS,
  INVALID_VALUE,
  OUT_OF_MEMORY,
  NO_DEVICE = 100,
  INVALID_DEVICE,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  NOT_FOUND = 500,
  LAUNCH_FAILED = 719,
  NOT_SUPPORTED = 801,
  CAPTURE_UNSUPPORTED = 900
};
enum { DEVICE_MEMORY = 2, MOST_PARAMETER_BYTES = 4096, MOST_CONTEXTS = 16, MOST_GRID_ROWS = 65535 };
/* Attributes of a device, and of a function. */
enum {
  BLOCK_THREADS = 1,
  STATIC_SHARED_BYTES = 8,
  MULTIPROCESSORS = 16,
  CACHE_BYTES = 38,
  MULTIPROCESSOR_THREADS = 39,
  MULTIPROCESSOR_SHARED_BYTES = 81,
  BLOCK_SHARED_BYTES = 97
};
enum { MOST_DYNAMIC_BYTES = 8, SHARED_CARVEOUT = 9 };

/* A device stands for its context and its pool too. */
typedef struct CUctx_st {
  int capability;
  bool has_pools;
  int multiprocessors, multiprocessor_threads, multiprocessor_kib, block_kib, cache_mib;
} Device;
static Device devices[] = {{90, true, 132, 2048, 228, 227, 50},
                           {75, true, 68, 1024, 64, 64, 5},
                           {80, false, 108, 2048, 164, 163, 40},
                           {120, true, 170, 1536, 100, 99, 96},
                           {100, true, 148, 2048, 228, 227, 126}};

typedef struct Work {
  enum { LAUNCH, FILL, COPY, RELEASE } kind;
  Launch launch;
  HyCuAddress to, from;
  size_t bytes;
  unsigned char byte; /* What a fill writes. */
} Work;

typedef HY_LIST(Work) Queue;

typedef struct CUstream_st {
  HyArena arena;
  Queue queue;
  Queue *graph; /* While it is captured. */
  bool has_failed;
} Stream;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static HyArena lasting;
static Stream default_stream;
static _Thread_local bool has_unread_report;
static HY_LIST(Stream *) streams;
static int captures, waits, general_launches, modules;
static _Thread_local Device *contexts[MOST_CONTEXTS];
static _Thread_local int context_count;
static _Thread_local unsigned capture_mode;

#pragma GCC visibility push(default)
#define DECLARE(name, parameters) HyCuResult name parameters;
HY_CUDA_FUNCTIONS(DECLARE)
HyCuResult cuCtxGetCurrent(HyCuContext *context);
HyCuResult cuCtxSetCurrent(HyCuContext context);
HyCuResult cuFuncSetAttribute(HyCuFunction function, unsigned attribute, int value);
HyCuResult cuStreamCreate(HyCuStream *stream, unsigned flags);
HyCuResult cuStreamBeginCapture_v2(HyCuStream stream, unsigned mode);
HyCuResult cuStreamEndCapture(HyCuStream stream, Queue **graph);
HyCuResult cuGraphInstantiateWithFlags(Queue **executable, Queue *graph, unsigned long long flags);
HyCuResult cuGraphLaunch(Queue *executable, HyCuStream stream);
/* How many "waits" or "general launches" there have been, or how many "modules" or "allocations" there are. */
int hybrid_simulator_count(const char *what);
#pragma GCC visibility pop

static void unlock(pthread_mutex_t **mutex) {
  pthread_mutex_unlock(*mutex);
}

#define REQUIRE(condition, error)                                                                                      \
  do {                                                                                                                 \
    if (!(condition))                                                                                                  \
      return (error);                                                                                                  \
  } while (0)

/* Opens a function that needs a context. */
#define ENTER()                                                                                                        \
  REQUIRE(context_count > 0, INVALID_CONTEXT);                                                                         \
  __attribute__((cleanup(unlock), unused)) pthread_mutex_t *held = &lock;                                              \
  pthread_mutex_lock(&lock)

#define REFUSE_DURING_CAPTURE()                                                                                        \
  REQUIRE(captures == 0 || capture_mode == HY_CU_STREAM_CAPTURE_MODE_RELAXED, CAPTURE_UNSUPPORTED)

static int current_device(void) {
  return (int)(contexts[context_count - 1] - devices);
}

int hybrid_simulator_count(const char *what) {
  const int counts[] = {['w'] = waits, ['g'] = general_launches, ['m'] = modules, ['a'] = sim_allocation_count()};
  return counts[(int)*what];
}

/* Devices and contexts */

HyCuResult cuInit(unsigned flags) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  REQUIRE(flags == 0, INVALID_VALUE);
  return visible && !*visible ? NO_DEVICE : SUCCESS;
}

HyCuResult cuGetErrorName(HyCuResult error, const char **text) {
#define NAME(error) [error] = ("CUDA_ERROR_" #error)
  static const char *const names[] = {
      NAME(INVALID_VALUE), NAME(OUT_OF_MEMORY), NAME(NO_DEVICE),     NAME(INVALID_DEVICE), NAME(INVALID_CONTEXT),
      NAME(INVALID_PTX),   NAME(NOT_FOUND),     NAME(LAUNCH_FAILED), NAME(NOT_SUPPORTED),  NAME(CAPTURE_UNSUPPORTED)};
  *text = error < (unsigned)HY_COUNT(names) ? names[error] : NULL;
  return *text ? SUCCESS : INVALID_VALUE;
}

HyCuResult cuGetErrorString(HyCuResult error, const char **text) {
  has_unread_report = false;
  *text = error == INVALID_PTX || error == LAUNCH_FAILED ? sim_report_text : "the simulator refused";
  return SUCCESS;
}

HyCuResult cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < HY_COUNT(devices) ? SUCCESS : INVALID_DEVICE;
}

HyCuResult cuDeviceGetAttribute(int *value, unsigned attribute, int handle) {
  const Device *device = &devices[handle];
  const int answers[][2] = {
      {BLOCK_THREADS, MOST_THREADS},
      {STATIC_SHARED_BYTES, MOST_STATIC_SHARED_BYTES},
      {MULTIPROCESSORS, device->multiprocessors},
      {CACHE_BYTES, device->cache_mib << 20},
      {MULTIPROCESSOR_THREADS, device->multiprocessor_threads},
      {MULTIPROCESSOR_SHARED_BYTES, device->multiprocessor_kib << 10},
      {BLOCK_SHARED_BYTES, device->block_kib << 10},
      {HY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device->capability / 10},
      {HY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device->capability % 10},
      {HY_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device->has_pools},
  };
  for (int i = 0; i < HY_COUNT(answers); i++) {
    if ((unsigned)answers[i][0] == attribute) {
      *value = answers[i][1];
      return SUCCESS;
    }
  }
  return INVALID_VALUE;
}

HyCuResult cuDevicePrimaryCtxRetain(HyCuContext *context, int device) {
  *context = &devices[device];
  return SUCCESS;
}

HyCuResult cuCtxGetDevice(int *device) {
  REQUIRE(context_count > 0, INVALID_CONTEXT);
  *device = current_device();
  return SUCCESS;
}

HyCuResult cuCtxPushCurrent_v2(HyCuContext context) {
  REQUIRE(context && context_count < MOST_CONTEXTS, INVALID_CONTEXT);
  contexts[context_count++] = context;
  return SUCCESS;
}

HyCuResult cuCtxPopCurrent_v2(HyCuContext *context) {
  REQUIRE(context_count > 0, INVALID_CONTEXT);
  *context = contexts[--context_count];
  return SUCCESS;
}

HyCuResult cuCtxGetCurrent(HyCuContext *context) {
  *context = context_count > 0 ? contexts[context_count - 1] : NULL;
  return SUCCESS;
}

HyCuResult cuCtxSetCurrent(HyCuContext context) {
  context_count -= context_count > 0;
  return context ? cuCtxPushCurrent_v2(context) : SUCCESS;
}

/* Streams */

static Stream *stream_of(HyCuStream stream) {
  return stream ? stream : &default_stream;
}

static HyCuResult enqueue(HyCuStream handle, Work work) {
  Stream *stream = stream_of(handle);
  if (!stream->graph)
    HY_PUSH(&stream->arena, &stream->queue, work);
  else if (work.kind != RELEASE) /* A graph keeps its memory. */
    HY_PUSH(&lasting, stream->graph, work);
  return SUCCESS;
}

static unsigned char *data_at(HyCuAddress address, size_t bytes) {
  const Allocation *allocation = sim_find(address, bytes);
  return allocation ? allocation->data + (address - allocation->address) : NULL;
}

static bool perform(const Work *work) {
  unsigned char *to = data_at(work->to, work->bytes), *from = data_at(work->from, work->bytes);
  if (work->kind == LAUNCH)
    return sim_run(&work->launch);
  if (work->kind == RELEASE)
    return sim_release(work->to);
  if (to && work->kind == FILL)
    return memset(to, work->byte, work->bytes);
  return to && from && memmove(to, from, work->bytes);
}

static void drain(Stream *stream) {
  HY_EACH (work, stream->queue)
    if (work->kind == RELEASE || !stream->has_failed)
      stream->has_failed |= !perform(work);
  stream->queue = (Queue){0};
  hy_arena_free(&stream->arena);
}

static void drain_all(void) {
  drain(&default_stream);
  HY_EACH (stream, streams)
    drain(*stream);
}

static void finish(Stream *stream) {
  drain(stream);
  has_unread_report |= stream->has_failed;
  stream->has_failed = false;
}

/* Unlike a GPU, the simulator goes on working once the text of a failure has been read. */
HyCuResult cuStreamSynchronize(HyCuStream handle) {
  ENTER();
  Stream *stream = stream_of(handle);
  REQUIRE(!stream->graph, CAPTURE_UNSUPPORTED);
  waits++;
  finish(stream);
  return has_unread_report ? LAUNCH_FAILED : SUCCESS;
}

HyCuResult cuCtxSynchronize(void) {
  ENTER();
  REQUIRE(captures == 0, CAPTURE_UNSUPPORTED);
  waits++;
  finish(&default_stream);
  HY_EACH (stream, streams)
    finish(*stream);
  return has_unread_report ? LAUNCH_FAILED : SUCCESS;
}

HyCuResult cuStreamCreate(HyCuStream *stream, unsigned flags) {
  ENTER();
  REQUIRE(flags <= 1, INVALID_VALUE);
  *stream = HY_NEW(&lasting, Stream, 1);
  HY_PUSH(&lasting, &streams, *stream);
  return SUCCESS;
}

HyCuResult cuStreamIsCapturing(HyCuStream stream, unsigned *status) {
  ENTER();
  *status = stream_of(stream)->graph != NULL;
  return SUCCESS;
}

HyCuResult cuThreadExchangeStreamCaptureMode(unsigned *mode) {
  unsigned earlier = capture_mode;
  capture_mode = *mode;
  *mode = earlier;
  return SUCCESS;
}

HyCuResult cuStreamBeginCapture_v2(HyCuStream stream, unsigned mode) {
  ENTER();
  REQUIRE(stream && !stream->graph && mode == 0, CAPTURE_UNSUPPORTED);
  stream->graph = HY_NEW(&lasting, Queue, 1);
  captures++;
  return SUCCESS;
}

HyCuResult cuStreamEndCapture(HyCuStream stream, Queue **graph) {
  ENTER();
  REQUIRE(stream && stream->graph, INVALID_VALUE);
  *graph = stream->graph;
  stream->graph = NULL;
  captures--;
  return SUCCESS;
}

HyCuResult cuGraphInstantiateWithFlags(Queue **executable, Queue *graph, unsigned long long flags) {
  *executable = graph;
  return flags ? INVALID_VALUE : SUCCESS;
}

HyCuResult cuGraphLaunch(Queue *executable, HyCuStream stream) {
  ENTER();
  HY_EACH (work, *executable)
    enqueue(stream, *work);
  return SUCCESS;
}

/* Modules */

static void destroy(Module *module) {
  HY_EACH (address, module->globals)
    sim_release(*address);
  hy_arena_free(&module->arena);
  free(module);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is NVIDIA's. */
HyCuResult cuModuleLoadDataEx(HyCuModule *handle, const void *ptx, unsigned count, unsigned *options, void **values) {
  ENTER();
  REFUSE_DURING_CAPTURE();
  REQUIRE(count == 0 && !options && !values, INVALID_VALUE);
  Module *module = calloc(1, sizeof *module);
  module->device = current_device();
  if (setjmp(sim_escape)) {
    destroy(module);
    return INVALID_PTX;
  }
  sim_parse(module, ptx);
  if (module->capability > devices[module->device].capability)
    sim_report("the PTX is for a later architecture");
  if (module->is_specific && module->capability != devices[module->device].capability)
    sim_report("the PTX is for sm_%d alone", module->capability);
  *handle = (HyCuModule)module;
  modules++;
  return SUCCESS;
}

HyCuResult cuModuleUnload(HyCuModule module) {
  ENTER();
  REFUSE_DURING_CAPTURE();
  drain_all();
  destroy((Module *)module);
  modules--;
  return SUCCESS;
}

HyCuResult cuModuleGetFunction(HyCuFunction *kernel, HyCuModule module, const char *name) {
  HY_EACH (function, ((Module *)module)->functions) {
    if ((*function)->is_kernel && strcmp((*function)->name, name) == 0) {
      *kernel = (HyCuFunction)*function;
      return SUCCESS;
    }
  }
  return NOT_FOUND;
}

HyCuResult cuFuncSetAttribute(HyCuFunction function, unsigned attribute, int value) {
  Function *kernel = (Function *)function;
  int room = (devices[kernel->module->device].block_kib << 10) - (int)sim_dynamic_offset(kernel);
  if (attribute == SHARED_CARVEOUT)
    return value >= -1 && value <= 100 ? SUCCESS : INVALID_VALUE;
  REQUIRE(attribute == MOST_DYNAMIC_BYTES && value >= 0 && value <= room, INVALID_VALUE);
  kernel->most_dynamic_bytes = (uint32_t)value;
  return SUCCESS;
}

HyCuResult cuLaunchKernel(HyCuFunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, HyCuStream stream,
                          void **parameters, void **extra) {
  ENTER();
  const Function *kernel = (const Function *)function;
  REQUIRE(kernel->module->device == current_device(), INVALID_CONTEXT);
  REQUIRE(blocks > 0 && blocks <= INT32_MAX && threads > 0 && threads <= kernel->most_threads, INVALID_VALUE);
  REQUIRE(grid_y > 0 && grid_y <= MOST_GRID_ROWS && grid_z > 0 && grid_z <= MOST_GRID_ROWS, INVALID_VALUE);
  REQUIRE(!kernel->required_threads || threads == kernel->required_threads, INVALID_VALUE);
  REQUIRE(shared_bytes <= kernel->most_dynamic_bytes, INVALID_VALUE);
  REQUIRE(block_y == 1 && block_z == 1 && !extra, NOT_SUPPORTED);
  unsigned char *frame = hy_alloc(stream_of(stream)->graph ? &lasting : &stream_of(stream)->arena, kernel->frame_bytes);
  memset(frame, GARBAGE, kernel->frame_bytes);
  HY_EACH (parameter, kernel->parameters) {
    REQUIRE(parameter->offset + parameter->bytes <= MOST_PARAMETER_BYTES, INVALID_VALUE);
    memcpy(frame + parameter->offset, *parameters++, parameter->bytes);
  }
  general_launches += strstr(kernel->name, "_general") != NULL;
  return enqueue(stream, (Work){LAUNCH, {kernel, {blocks, grid_y, grid_z}, threads, shared_bytes, frame}});
}

/* Memory */

static HyCuResult allocate(HyCuAddress *address, size_t bytes, int device) {
  REQUIRE(bytes > 0, INVALID_VALUE);
  const Allocation *allocation = sim_allocate(bytes, device);
  REQUIRE(allocation, OUT_OF_MEMORY);
  *address = allocation->address;
  return SUCCESS;
}

HyCuResult cuMemAlloc_v2(HyCuAddress *address, size_t bytes) {
  ENTER();
  REFUSE_DURING_CAPTURE();
  return allocate(address, bytes, current_device());
}

HyCuResult cuMemFree_v2(HyCuAddress address) {
  ENTER();
  REFUSE_DURING_CAPTURE();
  drain_all();
  return sim_release(address) ? SUCCESS : INVALID_VALUE;
}

HyCuResult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  ENTER();
  REFUSE_DURING_CAPTURE();
  REQUIRE(flags & HY_CU_MEMHOSTALLOC_DEVICEMAP, NOT_SUPPORTED);
  HyCuAddress address = 0;
  HyCuResult result = allocate(&address, bytes, -1);
  *memory = data_at(address, bytes);
  return result;
}

HyCuResult cuMemHostGetDevicePointer_v2(HyCuAddress *address, void *memory, unsigned flags) {
  ENTER();
  REQUIRE(flags == 0 && sim_find_host(memory), INVALID_VALUE);
  *address = sim_find_host(memory)->address;
  return SUCCESS;
}

HyCuResult cuMemPoolCreate(HyCuPool *pool, const struct CUmemPoolProps_st *properties) {
  Device *device = &devices[((const HyCuPoolProperties *)properties)->device];
  REFUSE_DURING_CAPTURE();
  *pool = (HyCuPool)device;
  return device->has_pools ? SUCCESS : NOT_SUPPORTED;
}

HyCuResult cuMemPoolSetAttribute(HyCuPool pool, unsigned attribute, void *value) {
  return pool && attribute == HY_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && value ? SUCCESS : INVALID_VALUE;
}

HyCuResult cuMemAllocFromPoolAsync(HyCuAddress *address, size_t bytes, HyCuPool pool, HyCuStream stream) {
  ENTER();
  (void)stream;
  return allocate(address, bytes, (int)((Device *)pool - devices));
}

HyCuResult cuMemFreeAsync(HyCuAddress address, HyCuStream stream) {
  ENTER();
  REQUIRE(sim_find(address, 0), INVALID_VALUE);
  return enqueue(stream, (Work){RELEASE, .to = address});
}

HyCuResult cuMemsetD8Async(HyCuAddress to, unsigned char value, size_t bytes, HyCuStream stream) {
  ENTER();
  REQUIRE(data_at(to, bytes), INVALID_VALUE);
  return enqueue(stream, (Work){FILL, .to = to, .bytes = bytes, .byte = value});
}

HyCuResult cuMemsetD32Async(HyCuAddress to, unsigned value, size_t count, HyCuStream stream) {
  ENTER();
  REQUIRE(value == 0 && data_at(to, 4 * count), INVALID_VALUE);
  return enqueue(stream, (Work){FILL, .to = to, .bytes = 4 * count});
}

HyCuResult cuMemcpyDtoDAsync_v2(HyCuAddress to, HyCuAddress from, size_t bytes, HyCuStream stream) {
  ENTER();
  REQUIRE(data_at(to, bytes) && data_at(from, bytes), INVALID_VALUE);
  return enqueue(stream, (Work){COPY, .to = to, .from = from, .bytes = bytes});
}

/* With pageable memory a real driver may wait for the stream too. */
static HyCuResult copy_now(void *to, const void *from, size_t bytes, HyCuStream stream) {
  REQUIRE(!stream_of(stream)->graph, CAPTURE_UNSUPPORTED);
  REQUIRE(to && from, INVALID_VALUE);
  memcpy(to, from, bytes);
  return SUCCESS;
}

HyCuResult cuMemcpyHtoDAsync_v2(HyCuAddress to, const void *from, size_t bytes, HyCuStream stream) {
  ENTER();
  drain(stream_of(stream));
  return copy_now(data_at(to, bytes), from, bytes, stream);
}

HyCuResult cuMemcpyDtoHAsync_v2(void *to, HyCuAddress from, size_t bytes, HyCuStream stream) {
  ENTER();
  drain(stream_of(stream));
  return copy_now(to, data_at(from, bytes), bytes, stream);
}

HyCuResult cuPointerGetAttribute(void *value, unsigned attribute, HyCuAddress address) {
  pthread_mutex_lock(&lock);
  const Allocation *allocation = sim_find(address, 1);
  if (allocation)
    *(int *)value = attribute == HY_CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? DEVICE_MEMORY : allocation->device;
  pthread_mutex_unlock(&lock);
  return allocation ? SUCCESS : INVALID_VALUE;
}
