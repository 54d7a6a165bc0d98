/* The handler that XLA's foreign function interface calls. Its one attribute is the key of a task. */
#include "native.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

/* The part of XLA's C ABI that is used, from version 0.1 on. Every structure begins with a Header. */

typedef struct Extension {
  size_t size;
  int type;
  struct Extension *next;
} Extension;

typedef struct Header {
  size_t size;
  Extension *extensions;
} Header;

typedef struct ApiVersion {
  Header header;
  int major, minor;
} ApiVersion;

typedef struct Metadata {
  size_t size;
  ApiVersion version;
  uint32_t traits;
} Metadata;

typedef struct MetadataExtension {
  Extension base;
  Metadata *metadata;
} MetadataExtension;

typedef struct ErrorRequest {
  Header header;
  const char *message;
  int code;
} ErrorRequest;

typedef struct StreamRequest {
  Header header;
  void *context, *stream;
} StreamRequest;

typedef struct DeviceRequest {
  Header header;
  void *context;
  int32_t device;
} DeviceRequest;

typedef struct AllocationRequest {
  Header header;
  void *context;
  size_t bytes, alignment;
  void *data;
} AllocationRequest;

typedef struct ReleaseRequest {
  Header header;
  void *context;
  size_t bytes;
  void *data;
} ReleaseRequest;

typedef struct DisposalRequest {
  Header header;
  void *error;
} DisposalRequest;

typedef struct Api {
  Header header;
  ApiVersion version;
  const void *internal;
  void *(*create_error)(ErrorRequest *request);
  void *get_message;
  void (*destroy_error)(DisposalRequest *request);
  void *register_handler;
  void *(*get_stream)(StreamRequest *request);
  void *unused[4];
  void *(*allocate)(AllocationRequest *request);
  void *(*release)(ReleaseRequest *request);
  void *also_unused[6];
  void *(*get_device)(DeviceRequest *request);
} Api;

typedef struct Buffer {
  Header header;
  int dtype;
  void *data;
} Buffer;

typedef struct Buffers {
  Header header;
  int64_t count;
  const int *kinds;
  const Buffer *const *items;
} Buffers;

typedef struct Scalar {
  int dtype;
  const int64_t *value;
} Scalar;

typedef struct Attributes {
  Header header;
  int64_t count;
  const int *kinds;
  const void *names;
  const Scalar *const *items;
} Attributes;

typedef struct Frame {
  Header header;
  const Api *api;
  void *context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
} Frame;

enum { METADATA_EXTENSION = 1, SCALAR_ATTRIBUTE = 3, INT64_DTYPE = 5, UNKNOWN_ERROR = 2, API_MAJOR = 0, API_MINOR = 1 };
enum { SCRATCH_ALIGNMENT = 16 };
enum { COMMAND_BUFFER_COMPATIBLE = 1 };

static void *fail(const Frame *frame, const char *message) {
  return frame->api->create_error(&(ErrorRequest){{sizeof(ErrorRequest), NULL}, message, UNKNOWN_ERROR});
}

static void *report_fault(const Frame *frame) {
  char *message = NULL;
  if (asprintf(&message, "%s: %s", hybrid_status_name(hybrid_last_error()->status), hybrid_last_error()->message) < 0)
    return fail(frame, hybrid_last_error()->message);
  void *error = fail(frame, message);
  free(message);
  return error;
}

static const HyTaskObject *find_task(const Frame *frame) {
  const Attributes *attributes = &frame->attributes;
  if (attributes->count != 1 || attributes->kinds[0] != SCALAR_ATTRIBUTE || attributes->items[0]->dtype != INT64_DTYPE)
    return NULL;
  const HyTaskObject *task = hy_find_task(*attributes->items[0]->value);
  return task && (int64_t)task->address_count <= frame->arguments.count + frame->results.count ? task : NULL;
}

static bool succeeded(const Frame *frame, void *error) {
  if (error)
    frame->api->destroy_error(&(DisposalRequest){{sizeof(DisposalRequest), NULL}, error});
  return !error;
}

static void *allocate(void *user, size_t bytes) {
  const Frame *frame = user;
  AllocationRequest request = {{sizeof request, NULL}, frame->context, bytes, SCRATCH_ALIGNMENT, NULL};
  return succeeded(frame, frame->api->allocate(&request)) ? request.data : NULL;
}

static void release(void *user, void *memory, size_t bytes) {
  const Frame *frame = user;
  succeeded(frame,
            frame->api->release(&(ReleaseRequest){{sizeof(ReleaseRequest), NULL}, frame->context, bytes, memory}));
}

/* Results past those that the task takes are aliases of the arguments that it writes. */
static void *execute(const Frame *frame, int device, void *stream) {
  const HyTaskObject *task = find_task(frame);
  if (!task)
    return fail(frame, "this hybrid operator was traced in another process; trace the function again in this one");
  void *addresses[task->address_count + 1];
  for (int64_t i = 0, inputs = frame->arguments.count; i < (int64_t)task->address_count; i++)
    addresses[i] = (i < inputs ? frame->arguments.items[i] : frame->results.items[i - inputs])->data;
  /* XLA's threads flush subnormal numbers to zero, and the threads that they start would inherit that. */
  fenv_t theirs;
  fegetenv(&theirs);
  fesetenv(FE_DFL_ENV);
  /* XLA reuses what a captured call has released. */
  hybrid_allocator allocator = {allocate, release, (void *)frame, .serves_graphs = false};
  hybrid_status status = hy_run_task(task, addresses, device, stream, &allocator);
  fesetenv(&theirs);
  return status ? report_fault(frame) : NULL;
}

/* XLA asks for the version with a frame that holds nothing else. */
static bool answer_question(const Frame *frame, uint32_t traits) {
  if (!frame->header.extensions || frame->header.extensions->type != METADATA_EXTENSION)
    return false;
  Metadata *metadata = ((MetadataExtension *)frame->header.extensions)->metadata;
  metadata->version = (ApiVersion){{sizeof(ApiVersion), NULL}, API_MAJOR, API_MINOR};
  metadata->traits = traits;
  return true;
}

static void *handle_on_cpu(const Frame *frame) {
  return answer_question(frame, 0) ? NULL : execute(frame, -1, NULL);
}

static void *handle_on_cuda(const Frame *frame) {
  if (answer_question(frame, 0))
    return NULL;
  StreamRequest stream = {{sizeof stream, NULL}, frame->context, NULL};
  DeviceRequest device = {{sizeof device, NULL}, frame->context, -1};
  void *error = frame->api->get_stream(&stream);
  if (!error && frame->api->header.size >= sizeof(Api))
    error = frame->api->get_device(&device);
  return error ? error : execute(frame, device.device, stream.stream);
}

/* For tasks that only launch kernels, which XLA may then record in a CUDA graph. */
static void *handle_capturable(const Frame *frame) {
  return answer_question(frame, COMMAND_BUFFER_COMPATIBLE) ? NULL : handle_on_cuda(frame);
}

PyObject *hy_xla_handlers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  return Py_BuildValue("NNN", PyCapsule_New((void *)handle_on_cpu, NULL, NULL),
                       PyCapsule_New((void *)handle_on_cuda, NULL, NULL),
                       PyCapsule_New((void *)handle_capturable, NULL, NULL));
}
