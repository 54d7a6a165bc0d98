#include "runtime/cuda_driver.h"

#include "runtime/system.h"

#include <stdatomic.h>
#include <stdint.h>

/* A pool gives back what it holds beyond this whenever a stream is synchronised. */
enum { KEPT_POOL_BYTES = 1 << 30 };

static const HyCudaDriver *_Atomic loaded;
static HyCudaDevice *_Atomic devices[HY_CUDA_DEVICES];

bool hy_cuda_refuse(HyCudaError *error, const char *sentence) {
  if (!error->what)
    error->what = sentence;
  return false;
}

bool hy_cuda_succeeded(const HyCudaDriver *driver, HyCudaError *error, const char *function, HyCuResult result) {
  if (!result || error->what)
    return !result;
  *error = (HyCudaError){.what = function, .is_out_of_memory = result == HY_CUDA_ERROR_OUT_OF_MEMORY};
  if (driver->cuGetErrorName(result, &error->name) || driver->cuGetErrorString(result, &error->meaning)) {
    error->name = "CUDA_ERROR_UNKNOWN";
    error->meaning = "the driver has no name for its error";
  }
  return false;
}

static bool find_function(void *library, const char *name, void *field) {
  void *address = dlsym(library, name);
  __builtin_memcpy(field, (void *)&address, sizeof address);
  return address != NULL;
}

static bool load(HyCudaDriver *driver, HyCudaError *error) {
  void *library = dlopen("libcuda.so.1", HY_RTLD_LAZY);
  if (!library)
    return hy_cuda_refuse(error, "NVIDIA's driver (libcuda.so.1) was not found, so nothing can run on a GPU");
  int missing = 0;
#define FIND(name, parameters) missing += !find_function(library, #name, (void *)&driver->name);
  HY_CUDA_FUNCTIONS(FIND)
  if (missing > 0)
    return hy_cuda_refuse(error, "NVIDIA's driver is too old; one for CUDA 11.8 or later is needed");
  HY_CUDA_OPTIONAL_FUNCTIONS(FIND)
  return HY_CUDA_TRY(driver, error, cuInit, 0);
}

static void *allocate_zeros(size_t bytes, HyCudaError *error) {
  void *memory = calloc(1, bytes);
  if (!memory)
    hy_cuda_refuse(error, "the host is out of memory");
  return memory;
}

/* Threads that race each do the work, and all keep the result of the first. */
const HyCudaDriver *hy_cuda_driver(HyCudaError *error) {
  const HyCudaDriver *known = loaded;
  if (known)
    return known;
  HyCudaDriver *driver = allocate_zeros(sizeof *driver, error);
  if (driver && load(driver, error) && atomic_compare_exchange_strong(&loaded, &known, driver))
    return driver;
  free(driver);
  return known;
}

static int limit(const HyCudaDevice *device, unsigned attribute) {
  int value = 0;
  return device->driver->cuDeviceGetAttribute(&value, attribute, device->handle) ? 0 : value;
}

static bool describe(HyCudaDevice *device, int ordinal, HyCudaError *error) {
  const HyCudaDriver *driver = device->driver;
  int major = 0, minor = 0, has_pools = 0;
  if (!HY_CUDA_TRY(driver, error, cuDeviceGet, &device->handle, ordinal) ||
      !HY_CUDA_TRY(driver, error, cuDeviceGetAttribute, &major, HY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                   device->handle) ||
      !HY_CUDA_TRY(driver, error, cuDeviceGetAttribute, &minor, HY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                   device->handle) ||
      !HY_CUDA_TRY(driver, error, cuDeviceGetAttribute, &has_pools, HY_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
                   device->handle))
    return false;
  device->capability = major * 10 + minor;
  device->has_pools = has_pools;
  device->shared_bytes = limit(device, HY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  device->multiprocessors = limit(device, HY_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device->multiprocessor_threads = limit(device, HY_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  device->multiprocessor_shared_bytes = limit(device, HY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  return true;
}

HyCudaDevice *hy_cuda_device(int ordinal, HyCudaError *error) {
  if (ordinal < 0 || ordinal >= HY_CUDA_DEVICES) {
    hy_cuda_refuse(error, "there is no GPU with that number");
    return NULL;
  }
  HyCudaDevice *known = devices[ordinal];
  if (known)
    return known;
  const HyCudaDriver *driver = hy_cuda_driver(error);
  HyCudaDevice *device = driver ? allocate_zeros(sizeof *device, error) : NULL;
  if (!device)
    return NULL;
  device->driver = driver;
  if (describe(device, ordinal, error) && atomic_compare_exchange_strong(&devices[ordinal], &known, device))
    return device;
  free(device);
  return known;
}

HyCudaDevice *hy_cuda_entered_device(int ordinal) {
  HyCudaDevice *device = devices[ordinal];
  return device && device->context ? device : NULL;
}

bool hy_cuda_enter(HyCudaVisit *visit, HyCudaDevice *device, HyCudaError *error) {
  const HyCudaDriver *driver = device->driver;
  HyCuContext context = device->context;
  if (!context) {
    if (!HY_CUDA_TRY(driver, error, cuDevicePrimaryCtxRetain, &context, device->handle))
      return false;
    device->context = context;
  }
  if (!HY_CUDA_TRY(driver, error, cuCtxPushCurrent_v2, context))
    return false;
  *visit = (HyCudaVisit){device, HY_CU_STREAM_CAPTURE_MODE_RELAXED};
  if (HY_CUDA_TRY(driver, error, cuThreadExchangeStreamCaptureMode, &visit->capture_mode))
    return true;
  driver->cuCtxPopCurrent_v2(&context);
  return false;
}

void hy_cuda_leave(HyCudaVisit *visit) {
  HyCuContext context = NULL;
  visit->device->driver->cuThreadExchangeStreamCaptureMode(&visit->capture_mode);
  visit->device->driver->cuCtxPopCurrent_v2(&context);
}

int hy_cuda_device_of(const HyCudaDriver *driver, const void *address) {
  unsigned type = 0;
  int ordinal = -1;
  if (driver->cuPointerGetAttribute(&type, HY_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)address) ||
      type == HY_CU_MEMORYTYPE_HOST ||
      driver->cuPointerGetAttribute(&ordinal, HY_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (uintptr_t)address))
    return -1;
  return ordinal;
}

/* The device's default pool keeps nothing across a synchronisation, and its settings belong to the program. */
static HyCuPool pool_of(HyCudaDevice *device, HyCudaError *error) {
  HyCuPool known = device->pool, pool = NULL;
  if (known)
    return known;
  HyCuPoolProperties properties = {.allocation_type = HY_CU_MEM_ALLOCATION_TYPE_PINNED,
                                   .location_type = HY_CU_MEM_LOCATION_TYPE_DEVICE,
                                   .device = device->handle};
  uint64_t kept = KEPT_POOL_BYTES;
  if (!HY_CUDA_TRY(device->driver, error, cuMemPoolCreate, &pool, (const struct CUmemPoolProps_st *)&properties) ||
      !HY_CUDA_TRY(device->driver, error, cuMemPoolSetAttribute, pool, HY_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept))
    return NULL;
  return atomic_compare_exchange_strong(&device->pool, &known, pool) ? pool : known;
}

HyCuAddress hy_cuda_allocate(HyCudaDevice *device, size_t bytes, HyCuStream stream, HyCudaError *error) {
  HyCuAddress address = 0;
  bytes = bytes ? bytes : 1;
  if (!device->has_pools)
    return HY_CUDA_TRY(device->driver, error, cuMemAlloc_v2, &address, bytes) ? address : 0;
  HyCuPool pool = pool_of(device, error);
  return pool && HY_CUDA_TRY(device->driver, error, cuMemAllocFromPoolAsync, &address, bytes, pool, stream) ? address
                                                                                                            : 0;
}

/* A failure here is the context's, and its next call reports it. */
void hy_cuda_free(HyCudaDevice *device, HyCuAddress address, HyCuStream stream) {
  if (device->has_pools) {
    device->driver->cuMemFreeAsync(address, stream);
    return;
  }
  device->driver->cuStreamSynchronize(stream);
  device->driver->cuMemFree_v2(address);
}
