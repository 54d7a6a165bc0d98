#include "call/devices.h"

#include "api/binding.h"
#include "api/error.h"
#include "runtime/cuda_call.h"
#include "runtime/fault.h"
#include "target/gpu.h"

#include <stdio.h>
#include <string.h>

int hy_device_of(const DLTensor *tensor) {
  return hy_is_on_gpu(tensor) ? tensor->device.device_id : HY_ON_HOST;
}

static bool is_tensor(const hybrid_value *value) {
  return value->kind == HYBRID_VALUE_TENSOR && value->as.tensor;
}

int hy_device_of_values(const hybrid_value *values, size_t count) {
  int device = HY_NOWHERE;
  for (size_t position = 0; device < 0 && position < count; position++)
    if (is_tensor(&values[position]))
      device = hy_device_of(values[position].as.tensor);
  return device;
}

const char *hy_device_name(HyArena *arena, int device) {
  return device < 0 ? "the CPU" : hy_format(arena, "cuda:%d", device);
}

const char *hy_mixed_devices(HyArena *arena, const hybrid_value *values, size_t count, HyArgumentNamer *name_of,
                             const void *subject) {
  size_t first = 0;
  while (first < count && !is_tensor(&values[first]))
    first++;
  for (size_t position = first + 1; position < count; position++) {
    if (!is_tensor(&values[position]))
      continue;
    int one = hy_device_of(values[first].as.tensor), other = hy_device_of(values[position].as.tensor);
    if (one != other)
      return hy_format(arena, "argument '%s' is on %s, but '%s' is on %s; move the tensors to one device",
                       name_of(subject, first), hy_device_name(arena, one), name_of(subject, position),
                       hy_device_name(arena, other));
  }
  return NULL;
}

static const HyCudaDevice *device_or_first(int device) {
  return hy_cuda_device(device < 0 ? 0 : device, &(HyCudaError){0});
}

const char *hy_architecture_for(int device) {
  const HyCudaDevice *gpu = device_or_first(device);
  const char *name = gpu ? hy_gpu_name_for(gpu->capability) : NULL;
  return name ? name : HY_DEFAULT_GPU;
}

void hy_note_device(HyArena *arena, MlirOperation module, int device) {
  const HyCudaDevice *card = device_or_first(device);
  if (!card || card->shared_bytes <= 0 || card->multiprocessors <= 0 || card->multiprocessor_threads <= 0 ||
      card->multiprocessor_shared_bytes <= 0 ||
      strcmp(hy_architecture_for(device), hy_text_attr(module, HY_ATTR_GPU)) != 0)
    return;
  const char *numbers = hy_format(
      arena, "shared_bytes=%d,multiprocessors=%d,multiprocessor_threads=%d,multiprocessor_shared_bytes=%d",
      card->shared_bytes, card->multiprocessors, card->multiprocessor_threads, card->multiprocessor_shared_bytes);
  hy_set_text_attr(module, HY_ATTR_DEVICE, numbers);
}

void hy_fit_device(MlirOperation module, int device) {
  HyGpu gpu;
  const HyCudaDevice *card = hy_targets_gpu(module) ? device_or_first(device) : NULL;
  if (card && hy_gpu_of(module, &gpu) && card->capability >= gpu.capability &&
      hy_cuda_lack(card, (HyCudaNeeds){gpu.capability, gpu.shared_bytes, gpu.warp_group_products, gpu.bulk_copies}))
    hy_set_flag(module, HY_ATTR_PORTABLE);
}

hybrid_status hy_fail_cuda(const HyCudaError *error) {
  char text[1024];
  hy_describe_cuda_error(error, text, sizeof text);
  return hy_fail(error->is_out_of_memory ? HYBRID_MEMORY_ERROR : HYBRID_RUNTIME_ERROR, "%s", text);
}

static bool enter(int device, HyCudaVisit *visit, HyCudaError *error) {
  HyCudaDevice *gpu = hy_cuda_device(device, error);
  return gpu && hy_cuda_enter(visit, gpu, error);
}

static hybrid_status leave(HyCudaVisit *visit, const HyCudaError *error) {
  hy_cuda_leave(visit);
  return error->what ? hy_fail_cuda(error) : HYBRID_OK;
}

hybrid_status hy_clear_on_gpu(int device, void *memory, size_t bytes, void *stream) {
  HyCudaError error = {0};
  HyCudaVisit visit;
  if (!enter(device, &visit, &error))
    return hy_fail_cuda(&error);
  HY_CUDA_TRY(visit.device->driver, &error, cuMemsetD8Async, (uintptr_t)memory, 0, bytes, stream);
  return leave(&visit, &error);
}

hybrid_status hybrid_private_wait_for_stream(int device, void *stream) {
  HyCudaError error = {0};
  HyCudaVisit visit;
  if (!enter(device, &visit, &error))
    return hy_fail_cuda(&error);
  HY_CUDA_TRY(visit.device->driver, &error, cuStreamSynchronize, stream);
  return leave(&visit, &error);
}

hybrid_status hybrid_private_find_gpu(const void *address, int *device) {
  HyCudaError error = {0};
  const HyCudaDriver *driver = hy_cuda_driver(&error);
  if (!driver)
    return hy_fail_cuda(&error);
  *device = hy_cuda_device_of(driver, address);
  return *device >= 0 ? HYBRID_OK : hy_fail(HYBRID_VALUE_ERROR, "the address %p is not in a GPU's memory", address);
}

static void transfer(const HyCudaDriver *driver, HyTransfer what, void **memory, void *host, size_t bytes,
                     HyCudaError *error) {
  HyCuAddress address = (uintptr_t)*memory;
  if (what == HY_FREE_ON_GPU) {
    HY_CUDA_TRY(driver, error, cuMemFree_v2, address);
    return;
  }
  if (what != HY_WAIT_FOR_GPU && !address && !HY_CUDA_TRY(driver, error, cuMemAlloc_v2, &address, bytes ? bytes : 1))
    return;
  *memory = (void *)(uintptr_t)address;
  if (what == HY_COPY_TO_GPU && host && bytes > 0)
    HY_CUDA_TRY(driver, error, cuMemcpyHtoDAsync_v2, address, host, bytes, NULL);
  if (what == HY_COPY_FROM_GPU && bytes > 0)
    HY_CUDA_TRY(driver, error, cuMemcpyDtoHAsync_v2, host, address, bytes, NULL);
  HY_CUDA_TRY(driver, error, cuStreamSynchronize, NULL);
}

hybrid_status hybrid_private_transfer(HyTransfer what, void **memory, void *host, size_t bytes) {
  HyCudaError error = {0};
  HyCudaVisit visit;
  if (!enter(0, &visit, &error))
    return hy_fail_cuda(&error);
  transfer(visit.device->driver, what, memory, host, bytes, &error);
  return leave(&visit, &error);
}
