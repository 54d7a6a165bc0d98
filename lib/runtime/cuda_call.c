#include "runtime/cuda_call.h"

#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdatomic.h>

#define TRY(call, function, ...) HY_CUDA_TRY((call)->gpu->driver, &(call)->error, function, __VA_ARGS__)

/* Carries a fault to the host. A call that waits has one to itself, and those that do not share their module's. */
typedef struct HyCudaMailbox {
  HyCudaRecord record; /* So the whole struct is in pinned memory. */
  HyCuAddress record_address, flag;
  atomic_bool flag_is_clear;
} HyCudaMailbox;

typedef struct HyCudaModule {
  HyCudaDevice *gpu;
  HyCuModule handle;
  HyCudaMailbox *_Atomic mailbox; /* Never freed, since queued kernels may still write it. */
  atomic_bool was_captured;
  HyCuFunction kernels[];
} HyCudaModule;

/* The address of a temporary of no bytes: aligned, and not null. */
enum { NOWHERE = 256 };

enum { WIDEST_ACCESS = 16, RECORDS_AT_ONCE = 256 };

static const char failed_site[] = "RuntimeError\0CUDA failed\0\0"
                                  "0\0"
                                  "0";

void hy_cuda_stop_on_error(HyCudaCall *call) {
  if (call->error.what)
    call->call.site = failed_site;
}

/* Modules */

static const char *text_at(const HyCudaCode *code, int64_t offset) {
  return (const char *)code + offset;
}

const char *hy_cuda_lack(const HyCudaDevice *gpu, HyCudaNeeds needs) {
  if (needs.capability > gpu->capability)
    return "this GPU is older than the architecture that the kernel was compiled for";
  if (needs.is_exact && needs.capability != gpu->capability)
    return "the kernel uses instructions that only the architecture it was compiled for has";
  if (gpu->shared_bytes > 0 && needs.shared_bytes > gpu->shared_bytes)
    return "this GPU has less shared memory than the kernel was compiled for";
  if ((needs.is_exact || needs.has_tensor_maps) && !gpu->driver->cuTensorMapEncodeTiled)
    return "NVIDIA's driver is too old for this kernel; one for CUDA 12 or later is needed";
  return NULL;
}

static bool load(HyCudaCall *call, HyCudaModule *module) {
  const HyCudaCode *code = call->code;
  const char *lack = hy_cuda_lack(call->gpu, code->needs);
  if (lack)
    return hy_cuda_refuse(&call->error, lack);
  if (!TRY(call, cuModuleLoadDataEx, &module->handle, text_at(code, code->ptx), 0, NULL, NULL))
    return false;
  for (int i = 0; i < code->kernel_count; i++) {
    const HyCudaKernel *kernel = &code->kernels[i];
    if (!TRY(call, cuModuleGetFunction, &module->kernels[i], module->handle, text_at(code, kernel->name)) ||
        (kernel->shared_bytes > 0 && !TRY(call, cuFuncSetAttribute, module->kernels[i],
                                          HY_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->shared_bytes)))
      return false;
  }
  return true;
}

static bool find_module(HyCudaCall *call) {
  HyCudaModule *_Atomic *place = &call->state->modules[call->device];
  call->module = *place;
  if (call->module)
    return true;
  HyCudaModule *module = calloc(1, sizeof *module + (size_t)call->code->kernel_count * sizeof(HyCuFunction));
  if (!module)
    return hy_cuda_refuse(&call->error, "the host is out of memory");
  module->gpu = call->gpu;
  if (load(call, module) && atomic_compare_exchange_strong(place, &call->module, module)) {
    call->module = module;
    return true;
  }
  if (module->handle)
    call->gpu->driver->cuModuleUnload(module->handle);
  free(module);
  return !call->error.what;
}

void hy_cuda_unload(HyCudaState *state) {
  for (int device = 0; device < HY_CUDA_DEVICES; device++) {
    HyCudaModule *module = atomic_exchange(&state->modules[device], NULL);
    HyCudaVisit visit;
    if (module && !module->was_captured && hy_cuda_enter(&visit, module->gpu, &(HyCudaError){0})) {
      module->gpu->driver->cuModuleUnload(module->handle);
      hy_cuda_leave(&visit);
    }
    free(module);
  }
}

/* Faults */

bool hy_cuda_read_checks(bool *defers) {
  const char *setting = getenv("HYBRID_CHECKS");
  *defers = setting && strcmp(setting, "deferred") == 0;
  return *defers || !setting || !*setting || strcmp(setting, "immediate") == 0;
}

static HyCudaMailbox *take_mailbox(HyCudaCall *call) {
  for (int i = 0; i < HY_CUDA_SPARE_MAILBOXES; i++) {
    HyCudaMailbox *spare = atomic_exchange(&call->gpu->spare_mailboxes[i], NULL);
    if (spare)
      return spare;
  }
  void *memory = NULL;
  if (!TRY(call, cuMemHostAlloc, &memory, sizeof(HyCudaMailbox),
           HY_CU_MEMHOSTALLOC_PORTABLE | HY_CU_MEMHOSTALLOC_DEVICEMAP))
    return NULL;
  HyCudaMailbox *mailbox = __builtin_memset(memory, 0, sizeof *mailbox);
  bool is_ready = TRY(call, cuMemHostGetDevicePointer_v2, &mailbox->record_address, memory, 0) &&
                  TRY(call, cuMemAlloc_v2, &mailbox->flag, sizeof(uint32_t));
  return is_ready ? mailbox : NULL;
}

static void return_mailbox(HyCudaDevice *gpu, HyCudaMailbox *mailbox) {
  for (int i = 0; mailbox && i < HY_CUDA_SPARE_MAILBOXES; i++)
    mailbox = atomic_exchange(&gpu->spare_mailboxes[i], mailbox);
}

static HyCudaMailbox *shared_mailbox(HyCudaCall *call) {
  HyCudaMailbox *known = call->module->mailbox, *mailbox = known ? NULL : take_mailbox(call);
  call->is_first_to_defer = mailbox && atomic_compare_exchange_strong(&call->module->mailbox, &known, mailbox);
  if (call->is_first_to_defer)
    return mailbox;
  return_mailbox(call->gpu, mailbox);
  return known;
}

bool hy_cuda_take_fault(const char *sites, HyCudaMailbox *mailbox, HyCall *call) {
  if (!__atomic_load_n(&mailbox->record.site, __ATOMIC_ACQUIRE))
    return false;
  __builtin_memcpy(call->values, mailbox->record.values, sizeof call->values);
  int64_t site = __atomic_exchange_n(&mailbox->record.site, 0, __ATOMIC_ACQ_REL);
  if (!site)
    return false;
  mailbox->flag_is_clear = false;
  call->site = sites + site - 1;
  return true;
}

static bool take_fault(const HyCudaCode *code, HyCudaMailbox *mailbox, HyCall *call) {
  return hy_cuda_take_fault(text_at(code, code->sites), mailbox, call);
}

bool hy_cuda_take_deferred(const HyCudaCode *code, HyCudaState *state, HyCall *call) {
  for (int device = 0; code->has_checks && device < HY_CUDA_DEVICES; device++) {
    HyCudaModule *module = state->modules[device];
    HyCudaMailbox *mailbox = module ? module->mailbox : NULL;
    if (mailbox && take_fault(code, mailbox, call))
      return true;
  }
  return false;
}

static bool prepare_checks(HyCudaCall *call) {
  HyCudaMailbox *mailbox = call->mailbox = call->defers_checks ? shared_mailbox(call) : take_mailbox(call);
  if (!mailbox)
    return false;
  /* Kernels that read the flag must see their own call's fault, and no other. */
  if (call->defers_checks && call->code->has_guards) {
    call->flag = (uintptr_t)hy_cuda_acquire(call, sizeof(uint32_t));
    if (!call->flag)
      return hy_cuda_refuse(&call->error, "the GPU is out of memory");
  } else {
    call->flag = mailbox->flag;
    if (!call->is_capturing && atomic_exchange(&mailbox->flag_is_clear, true))
      return true;
  }
  return TRY(call, cuMemsetD32Async, call->flag, 0, 1, call->stream);
}

/* Calls */

static bool prepare(HyCudaCall *call) {
  unsigned capture = 0;
  if (!find_module(call) || !TRY(call, cuStreamIsCapturing, call->stream, &capture))
    return false;
  if (capture)
    call->module->was_captured = call->is_capturing = call->defers_checks = true;
  if (capture && !call->allocator.serves_graphs)
    call->allocator = (HyCudaAllocator){0};
  return !call->code->has_checks || prepare_checks(call);
}

/* The host has printed the first records itself, if it could. */
static void print_log(HyCudaCall *call) {
  HyPrinter *printer = &call->call.printer;
  HyRecord records[RECORDS_AT_ONCE];
  for (int64_t first = printer->count, at = first; at >= 0 && at < HY_GPU_RECORDS;) {
    if (at == first || at % RECORDS_AT_ONCE == 0) {
      HyCuAddress from = call->log + (size_t)(at - at % RECORDS_AT_ONCE) * sizeof *records;
      if (!TRY(call, cuMemcpyDtoHAsync_v2, records, from, sizeof records, call->stream) ||
          !TRY(call, cuStreamSynchronize, call->stream))
        return;
    }
    HyRecord record = records[at % RECORDS_AT_ONCE];
    if (!record.head)
      return;
    at = hy_print(printer, at, record.head, record.bits);
  }
  if (printer->count < 0)
    hy_cuda_refuse(&call->error, "print() could not write its text");
}

static void finish(HyCudaCall *call) {
  if (call->log && !call->error.what)
    print_log(call);
  while (call->temporary_count > 0)
    hy_cuda_release(call);
  free(call->temporaries);
  if (call->mailbox && !call->defers_checks && TRY(call, cuStreamSynchronize, call->stream)) {
    take_fault(call->code, call->mailbox, &call->call);
    if (call->error.what)
      call->mailbox->flag_is_clear = false;
    return_mailbox(call->gpu, call->mailbox);
  }
}

void hy_cuda_run(HyCudaCall *call, HyEntry *entry, HySlot *slots) {
  if (hy_cuda_take_deferred(call->code, call->state, &call->call))
    return;
  call->gpu = hy_cuda_device(call->device, &call->error);
  HyCudaVisit visit;
  if (call->gpu && hy_cuda_enter(&visit, call->gpu, &call->error)) {
    if (prepare(call))
      hy_call_watched(entry, &call->call, slots);
    finish(call);
    hy_cuda_leave(&visit);
  }
  hy_cuda_stop_on_error(call);
}

void hy_cuda_launch(HyCudaCall *call, int64_t kernel, int64_t blocks, int64_t threads, HyCudaCell *cells,
                    int64_t count) {
  HyCuAddress record = call->mailbox ? call->mailbox->record_address : 0;
  const HyCudaKernel *facts = &call->code->kernels[kernel];
  void *parameters[2 + count];
  parameters[0] = &call->flag;
  parameters[1] = &record;
  for (int64_t i = 0; i < count; i++)
    parameters[2 + i] = i < count - facts->tensor_maps ? &cells[i] : (void *)(uintptr_t)cells[i].bits;
  if (blocks > INT32_MAX)
    hy_cuda_refuse(&call->error, "the kernel needs more blocks than a GPU can launch");
  else if (blocks > 0)
    TRY(call, cuLaunchKernel, call->module->kernels[kernel], (unsigned)blocks, 1, 1, (unsigned)threads, 1, 1,
        (unsigned)facts->shared_bytes, call->stream, parameters, NULL);
  hy_call_poll(); /* Host code looks at the site after each launch. */
  hy_cuda_stop_on_error(call);
}

static HyCuAddress allocate(HyCudaCall *call, uint64_t bytes) {
  if (bytes >> 44) /* The driver calls a size that no device has invalid. */
    return 0;
  if (call->allocator.allocate)
    return (uintptr_t)call->allocator.allocate(call->allocator.user, bytes);
  if (call->is_capturing && !call->gpu->has_pools)
    return hy_cuda_refuse(&call->error,
                          "this GPU has no memory pools, so a graph cannot capture a kernel's temporaries");
  HyCuAddress address = hy_cuda_allocate(call->gpu, bytes, call->stream, &call->error);
  if (call->error.is_out_of_memory)
    call->error = (HyCudaError){0}; /* The caller raises MemoryError, with its line. */
  return address;
}

void *hy_cuda_acquire(HyCudaCall *call, uint64_t bytes) {
  if (call->temporary_count == call->temporary_capacity) {
    HyCudaTemporary *more = realloc(call->temporaries, (2 * (size_t)call->temporary_count + 8) * sizeof *more);
    if (!more)
      return NULL;
    call->temporaries = more;
    call->temporary_capacity = 2 * call->temporary_count + 8;
  }
  HyCuAddress address = bytes == 0 ? NOWHERE : allocate(call, bytes);
  if (address)
    call->temporaries[call->temporary_count++] = (HyCudaTemporary){address, bytes};
  if (address % WIDEST_ACCESS == 0)
    return (void *)(uintptr_t)address;
  hy_cuda_refuse(&call->error, "the allocator gave memory that is not aligned to 16 bytes");
  return NULL;
}

void hy_cuda_release(HyCudaCall *call) {
  HyCudaTemporary last = call->temporaries[--call->temporary_count];
  if (last.bytes > 0 && call->allocator.allocate)
    call->allocator.release(call->allocator.user, (void *)(uintptr_t)last.address, last.bytes);
  else if (last.bytes > 0)
    hy_cuda_free(call->gpu, last.address, call->stream);
}

void hy_cuda_fetch(HyCudaCall *call, void *to, const void *from, uint64_t bytes) {
  if (call->is_capturing)
    hy_cuda_refuse(&call->error, "a graph cannot capture this kernel: the size of a temporary depends on tensor data");
  else if (TRY(call, cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, bytes, call->stream) &&
           TRY(call, cuStreamSynchronize, call->stream) && call->mailbox)
    take_fault(call->code, call->mailbox, &call->call);
  hy_cuda_stop_on_error(call);
}

void *hy_cuda_open_log(HyCudaCall *call) {
  const size_t bytes = HY_GPU_RECORDS * sizeof(HyRecord);
  if (call->is_capturing)
    hy_cuda_refuse(&call->error, "a graph cannot capture a kernel that prints");
  else if (!(call->log = (uintptr_t)hy_cuda_acquire(call, bytes)))
    hy_cuda_refuse(&call->error, "the GPU has no memory for what the kernel prints");
  else
    TRY(call, cuMemsetD32Async, call->log, 0, bytes / sizeof(uint32_t), call->stream);
  hy_cuda_stop_on_error(call);
  return (void *)(uintptr_t)call->log;
}
