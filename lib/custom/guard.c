/* A library that uses CUDA may still be meant for host tensors: it may copy them, or hold functions for both. So none
 * is refused in advance. Its runtime is asked for errors afterwards, and where that cannot tell, as on a machine with
 * no GPU, the outputs show whether anything ran. */
#include "custom/guard.h"

#include "api/error.h"
#include "api/values.h"
#include "call/devices.h"

#include <dlfcn.h>
#include <string.h>

/* CUDA's numbers for errors, which its driver and its runtime share. */
enum {
  NOT_INITIALIZED = 3,
  INVALID_CONTEXT = 201,
  PEER_ACCESS_ALREADY_ENABLED = 704,
  HOST_MEMORY_ALREADY_REGISTERED = 712
};

enum { MARK = 0xA5 };

#define ADVICE "; if it launches GPU kernels on its tensors, pass tensors that are on a GPU"

static size_t bytes_of(const DLTensor *tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; axis++)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

static unsigned char *start_of(const DLTensor *tensor) {
  return (unsigned char *)tensor->data + tensor->byte_offset;
}

static hybrid_status clear(const DLTensor *output, void *stream) {
  size_t bytes = bytes_of(output);
  if (bytes > 0 && hy_is_on_gpu(output))
    return hy_clear_on_gpu(hy_device_of(output), start_of(output), bytes, stream);
  if (bytes > 0)
    memset(start_of(output), 0, bytes);
  return HYBRID_OK;
}

/* False for an empty tensor. */
static bool holds_only(const DLTensor *output, unsigned char byte) {
  size_t bytes = bytes_of(output);
  return bytes > 0 && *start_of(output) == byte && memcmp(start_of(output), start_of(output) + 1, bytes - 1) == 0;
}

/* Where a GPU can reach host memory, a kernel may still be writing it. This neither loads nor starts the driver. */
static int wait_for_kernels(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!driver)
    return 0;
  int (*synchronize)(void) = (int (*)(void))dlsym(driver, "cuCtxSynchronize");
  int error = synchronize ? synchronize() : 0;
  dlclose(driver);
  return error == NOT_INITIALIZED || error == INVALID_CONTEXT ? 0 : error;
}

static hybrid_status fail_with(const HyGuardedCall *call, int error) {
  const char *meaning = call->traits->describe_error ? call->traits->describe_error(error) : "a kernel failed";
  return hy_fail(HYBRID_RUNTIME_ERROR, "'%s' in '%s' returned 0, but CUDA reports error %d: %s%s", call->name,
                 call->path, error, meaning, call->is_on_gpu ? "" : ADVICE);
}

/* An output of zeros may be a result. To tell, the function runs once more with a mark in it. */
static hybrid_status check_written(const HyGuardedCall *call, int error) {
  bool is_marked[call->output_count + 1], has_marks = false;
  for (size_t i = 0; i < call->output_count; i++) {
    has_marks |= is_marked[i] = holds_only(&call->outputs[i], 0);
    if (is_marked[i])
      memset(start_of(&call->outputs[i]), MARK, bytes_of(&call->outputs[i]));
  }
  if (!has_marks)
    return HYBRID_OK;
  hybrid_status status = call->run(call->data);
  wait_for_kernels();
  for (size_t i = 0; !status && i < call->output_count; i++) {
    if (is_marked[i] && holds_only(&call->outputs[i], MARK))
      status = hy_fail(HYBRID_RUNTIME_ERROR, "'%s' in '%s' uses CUDA%s%s%s, and left its output %zu unwritten" ADVICE,
                       call->name, call->path, error ? " (" : "", error ? call->traits->describe_error(error) : "",
                       error ? ")" : "", i);
    else if (is_marked[i])
      status = clear(&call->outputs[i], NULL);
  }
  *call->is_known_to_write = !status;
  return status;
}

static int take_error(const HyTraits *traits) {
  int error = traits->take_error ? traits->take_error() : 0;
  return error == PEER_ACCESS_ALREADY_ENABLED || error == HOST_MEMORY_ALREADY_REGISTERED ? 0 : error;
}

static hybrid_status run_with_cuda(const HyGuardedCall *call) {
  /* An earlier call's error goes when it is taken. One that stays means that CUDA cannot be used at all. */
  int lasting = take_error(call->traits) ? take_error(call->traits) : 0;
  hybrid_status status = call->run(call->data);
  int error = take_error(call->traits);
  if (call->is_on_gpu)
    return !status && error ? fail_with(call, error) : status;
  int late_error = lasting ? 0 : wait_for_kernels();
  if (status)
    return status;
  if (!lasting && (error || late_error))
    return fail_with(call, error ? error : late_error);
  bool is_sure = (call->traits->take_error && !lasting) || *call->is_known_to_write;
  return is_sure ? HYBRID_OK : check_written(call, lasting);
}

hybrid_status hy_run_guarded(const HyGuardedCall *call) {
  for (size_t i = 0; i < call->output_count; i++) {
    hybrid_status status = clear(&call->outputs[i], call->stream);
    if (status)
      return status;
  }
  return call->traits->uses_cuda ? run_with_cuda(call) : call->run(call->data);
}
