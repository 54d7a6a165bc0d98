#include "call/memory.h"

#include "api/binding.h"
#include "api/error.h"
#include "call/devices.h"

#include <stdlib.h>
#include <string.h>

typedef enum Action { ALLOCATE, FREE, COPY, FILL, FETCH } Action;

typedef struct Request {
  Action action;
  char *to;
  const char *from;
  size_t bytes;
  unsigned char byte;
} Request;

static void ask_driver(const HyCudaDriver *driver, Request *request, void *stream, HyCudaError *error) {
  HyCuAddress to = (uintptr_t)request->to, from = (uintptr_t)request->from;
  switch (request->action) {
  case ALLOCATE:
    if (HY_CUDA_TRY(driver, error, cuMemAlloc_v2, &to, request->bytes))
      request->to = (char *)(uintptr_t)to;
    break;
  case FREE:
    HY_CUDA_TRY(driver, error, cuStreamSynchronize, stream);
    HY_CUDA_TRY(driver, error, cuMemFree_v2, to);
    break;
  case COPY:
    HY_CUDA_TRY(driver, error, cuMemcpyDtoDAsync_v2, to, from, request->bytes, stream);
    break;
  case FILL:
    HY_CUDA_TRY(driver, error, cuMemsetD8Async, to, request->byte, request->bytes, stream);
    break;
  case FETCH:
    if (HY_CUDA_TRY(driver, error, cuMemcpyDtoHAsync_v2, request->to, from, request->bytes, stream))
      HY_CUDA_TRY(driver, error, cuStreamSynchronize, stream);
  }
}

static hybrid_status on_gpu(HyPlace place, Request *request) {
  HyCudaError error = {0};
  HyCudaVisit visit;
  HyCudaDevice *gpu = hy_cuda_device(place.device, &error);
  if (gpu && hy_cuda_enter(&visit, gpu, &error)) {
    ask_driver(gpu->driver, request, place.stream, &error);
    hy_cuda_leave(&visit);
  }
  return error.what && request->action != FREE ? hy_fail_cuda(&error) : HYBRID_OK;
}

hybrid_status hy_memory_allocate(HyPlace place, size_t bytes, char **memory) {
  Request request = {ALLOCATE, place.device < 0 ? malloc(bytes) : NULL, .bytes = bytes};
  hybrid_status status = place.device < 0 ? HYBRID_OK : on_gpu(place, &request);
  *memory = request.to;
  return status || *memory ? status : hy_fail(HYBRID_MEMORY_ERROR, "cannot allocate %zu bytes", bytes);
}

void hy_memory_free(HyPlace place, char *memory) {
  if (place.device < 0)
    free(memory);
  else if (memory)
    on_gpu(place, &(Request){FREE, memory});
}

hybrid_status hy_memory_copy(HyPlace place, char *to, const char *from, size_t bytes) {
  if (place.device >= 0)
    return on_gpu(place, &(Request){COPY, to, from, bytes});
  memcpy(to, from, bytes);
  return HYBRID_OK;
}

hybrid_status hy_memory_fill(HyPlace place, char *memory, unsigned char byte, size_t bytes) {
  if (place.device >= 0)
    return on_gpu(place, &(Request){FILL, memory, NULL, bytes, byte});
  memset(memory, byte, bytes);
  return HYBRID_OK;
}

hybrid_status hy_memory_fetch(HyPlace place, char *host, const char *from, size_t bytes) {
  return place.device < 0 ? hy_memory_copy(place, host, from, bytes)
                          : on_gpu(place, &(Request){FETCH, host, from, bytes});
}

hybrid_status hy_memory_wait(HyPlace place) {
  return place.device < 0 ? HYBRID_OK : hybrid_private_wait_for_stream(place.device, place.stream);
}
