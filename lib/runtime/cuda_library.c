/* What a library that was built for a GPU does in place of the CPU's run. */
#include "runtime/cuda_call.h"
#include "runtime/library.h"

bool hy_library_read_number(void *to, const void *from, int bytes, void *stream) {
  HyCudaError error = {0};
  const HyCudaDriver *driver = hy_cuda_driver(&error);
  int ordinal = driver ? hy_cuda_device_of(driver, from) : -1;
  if (ordinal < 0) {
    /* Without a driver the call is about to fail. */
    if (driver)
      __builtin_memcpy(to, from, (size_t)bytes);
    return driver != NULL;
  }
  HyCudaDevice *gpu = hy_cuda_device(ordinal, &error);
  HyCudaVisit visit;
  if (gpu && hy_cuda_enter(&visit, gpu, &error)) {
    if (HY_CUDA_TRY(driver, &error, cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, (size_t)bytes, stream))
      HY_CUDA_TRY(driver, &error, cuStreamSynchronize, stream);
    hy_cuda_leave(&visit);
  }
  return !error.what;
}

/* The one that holds every tensor, or -1. A kernel that met any other address would poison the context. */
static int find_device(const HyCudaDriver *driver, const HyLibrary *library, const HySlot *slots) {
  int device = -1;
  for (int i = 0; i < library->inputs + library->results; i++) {
    if (hy_library_own_bytes(library, slots, i) == 0)
      continue;
    int own = hy_cuda_device_of(driver, slots[i].data);
    if (own < 0 || (device >= 0 && own != device) ||
        (uintptr_t)slots[i].data % (uintptr_t)library->parameters[i].element_bytes != 0)
      return -1;
    device = own;
  }
  return device >= 0 || driver->cuCtxGetDevice(&device) == 0 ? device : 0;
}

static void copy_repeats(HyCudaCall *call, const HyLibrary *library, const HySlot *slots) {
  for (int i = library->inputs; i < library->inputs + library->results; i++) {
    size_t bytes = slots[i].same_as < 0 ? 0 : (size_t)hy_library_own_bytes(library, slots, i);
    HyCudaVisit visit;
    if (bytes == 0 || !hy_cuda_enter(&visit, call->gpu, &call->error))
      continue;
    HY_CUDA_TRY(call->gpu->driver, &call->error, cuMemcpyDtoDAsync_v2, (uintptr_t)slots[i].data,
                (uintptr_t)slots[slots[i].same_as].data, bytes, call->stream);
    hy_cuda_leave(&visit);
  }
}

HyLibraryOutcome hy_library_run_on_gpu(const HyLibraryCode *code, HySlot *slots, HyLibraryPlace place) {
  hy_library_outcome(&(HyCall){0}); /* An error of the driver's must not be taken for an earlier check's. */
  HyCudaCall call = {.stream = place.stream};
  if (place.allocator)
    call.allocator = *place.allocator;
  if (!hy_cuda_read_checks(&call.defers_checks) ||
      (place.allocator && (!call.allocator.allocate || !call.allocator.release)))
    return HY_LIBRARY_BAD_ARGUMENT;
  call.defers_checks |= code->library->defers_checks;
  const HyCudaDriver *driver = hy_cuda_driver(&call.error);
  if (!driver)
    return HY_LIBRARY_RUNTIME_ERROR;
  call.device = find_device(driver, code->library, slots);
  if (call.device < 0)
    return HY_LIBRARY_BAD_ARGUMENT;
  const HyCudaDevice *gpu = hy_cuda_device(call.device, &call.error);
  if (gpu && code->plainer && hy_cuda_lack(gpu, code->gpu_code->needs))
    code = code->plainer;
  call.code = code->gpu_code;
  call.state = code->gpu_state;
  hy_cuda_run(&call, code->run, slots);
  if (!call.call.site)
    copy_repeats(&call, code->library, slots);
  if (call.error.what)
    return call.error.is_out_of_memory ? HY_LIBRARY_MEMORY_ERROR : HY_LIBRARY_RUNTIME_ERROR;
  return hy_library_outcome(&call.call);
}

int hy_library_take_fault(const HyLibraryCode *code, HyWord *arguments) {
  (void)arguments;
  HyCall call = {0};
  while (code && !hy_cuda_take_deferred(code->gpu_code, code->gpu_state, &call))
    code = code->plainer;
  return (int)hy_library_outcome(&call);
}
