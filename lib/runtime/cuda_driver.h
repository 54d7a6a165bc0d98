/* NVIDIA's driver, loaded on first use, and its devices. Nothing here takes a lock, so a fork inherits none.
 * The declarations are ours, so that building needs no toolkit; a test compares them with NVIDIA's header. */
#ifndef HY_RUNTIME_CUDA_DRIVER_H
#define HY_RUNTIME_CUDA_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef unsigned HyCuResult;
typedef unsigned long long HyCuAddress;
typedef struct CUctx_st *HyCuContext;
typedef struct CUmod_st *HyCuModule;
typedef struct CUfunc_st *HyCuFunction;
typedef struct CUstream_st *HyCuStream;
typedef struct CUmemPoolHandle_st *HyCuPool;
struct CUmemPoolProps_st;
struct CUtensorMap_st;

#define HY_CUDA_FUNCTIONS(X)                                                                                           \
  X(cuInit, (unsigned))                                                                                                \
  X(cuGetErrorName, (HyCuResult, const char **))                                                                       \
  X(cuGetErrorString, (HyCuResult, const char **))                                                                     \
  X(cuDeviceGet, (int *, int))                                                                                         \
  X(cuDeviceGetAttribute, (int *, unsigned, int))                                                                      \
  X(cuDevicePrimaryCtxRetain, (HyCuContext *, int))                                                                    \
  X(cuCtxGetDevice, (int *))                                                                                           \
  X(cuCtxPushCurrent_v2, (HyCuContext))                                                                                \
  X(cuCtxPopCurrent_v2, (HyCuContext *))                                                                               \
  X(cuModuleLoadDataEx, (HyCuModule *, const void *, unsigned, unsigned *, void **))                                   \
  X(cuModuleUnload, (HyCuModule))                                                                                      \
  X(cuModuleGetFunction, (HyCuFunction *, HyCuModule, const char *))                                                   \
  X(cuLaunchKernel, (HyCuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, HyCuStream,   \
                     void **, void **))                                                                                \
  X(cuMemAlloc_v2, (HyCuAddress *, size_t))                                                                            \
  X(cuMemFree_v2, (HyCuAddress))                                                                                       \
  X(cuMemHostAlloc, (void **, size_t, unsigned))                                                                       \
  X(cuMemHostGetDevicePointer_v2, (HyCuAddress *, void *, unsigned))                                                   \
  X(cuMemPoolCreate, (HyCuPool *, const struct CUmemPoolProps_st *))                                                   \
  X(cuMemPoolSetAttribute, (HyCuPool, unsigned, void *))                                                               \
  X(cuMemAllocFromPoolAsync, (HyCuAddress *, size_t, HyCuPool, HyCuStream))                                            \
  X(cuMemFreeAsync, (HyCuAddress, HyCuStream))                                                                         \
  X(cuMemsetD8Async, (HyCuAddress, unsigned char, size_t, HyCuStream))                                                 \
  X(cuMemsetD32Async, (HyCuAddress, unsigned, size_t, HyCuStream))                                                     \
  X(cuMemcpyHtoDAsync_v2, (HyCuAddress, const void *, size_t, HyCuStream))                                             \
  X(cuMemcpyDtoHAsync_v2, (void *, HyCuAddress, size_t, HyCuStream))                                                   \
  X(cuMemcpyDtoDAsync_v2, (HyCuAddress, HyCuAddress, size_t, HyCuStream))                                              \
  X(cuPointerGetAttribute, (void *, unsigned, HyCuAddress))                                                            \
  X(cuStreamSynchronize, (HyCuStream))                                                                                 \
  X(cuCtxSynchronize, (void))                                                                                          \
  X(cuStreamIsCapturing, (HyCuStream, unsigned *))                                                                     \
  X(cuThreadExchangeStreamCaptureMode, (unsigned *))

/* Those that a driver may lack, and that are then NULL. */
#define HY_CUDA_OPTIONAL_FUNCTIONS(X)                                                                                  \
  X(cuFuncSetAttribute, (HyCuFunction, unsigned, int))                                                                 \
  X(cuTensorMapEncodeTiled, (struct CUtensorMap_st *, unsigned, unsigned, void *, const uint64_t *, const uint64_t *,  \
                             const uint32_t *, const uint32_t *, unsigned, unsigned, unsigned, unsigned))

#define HY_CUDA_CONSTANTS(X)                                                                                           \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                                       \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                                                  \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                                                  \
  X(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)                                                                   \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                                      \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                                                            \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81)                                                      \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                                         \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                                                \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                                                                                  \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                                                                                 \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT32, 2)                                                                                 \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT64, 4)                                                                                 \
  X(CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                                                                                  \
  X(CU_TENSOR_MAP_SWIZZLE_NONE, 0)                                                                                     \
  X(CU_TENSOR_MAP_SWIZZLE_32B, 1)                                                                                      \
  X(CU_TENSOR_MAP_SWIZZLE_64B, 2)                                                                                      \
  X(CU_TENSOR_MAP_SWIZZLE_128B, 3)                                                                                     \
  X(CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                                                                             \
  X(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)                                                                              \
  X(CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                                                                  \
  X(CU_MEM_LOCATION_TYPE_DEVICE, 1)                                                                                    \
  X(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                                                                              \
  X(CU_MEMHOSTALLOC_PORTABLE, 1)                                                                                       \
  X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                                                      \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                                               \
  X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                                                            \
  X(CU_MEMORYTYPE_HOST, 1)                                                                                             \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)

#define HY_CUDA_CONSTANT(name, value) HY_##name = (value),
enum { HY_CUDA_CONSTANTS(HY_CUDA_CONSTANT) };

/* CUmemPoolProps. */
typedef struct HyCuPoolProperties {
  unsigned allocation_type, handle_types, location_type;
  int device;
  void *unused[9];
} HyCuPoolProperties;

/* CUtensorMap. */
typedef struct HyCuTensorMap {
  _Alignas(64) uint64_t opaque[16];
} HyCuTensorMap;

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define HY_CUDA_FIELD(name, parameters) HyCuResult(*name) parameters;
typedef struct HyCudaDriver {
  HY_CUDA_FUNCTIONS(HY_CUDA_FIELD)
  HY_CUDA_OPTIONAL_FUNCTIONS(HY_CUDA_FIELD)
} HyCudaDriver;

/* Why something could not be done. The strings last as long as the process. */
typedef struct HyCudaError {
  const char *what;           /* A sentence, or the driver's function. NULL if nothing has failed. */
  const char *name, *meaning; /* With a function: those of its result. */
  bool is_out_of_memory;
} HyCudaError;

enum { HY_CUDA_DEVICES = 64, HY_CUDA_SPARE_MAILBOXES = 64 };

/* It lasts as long as the process. */
typedef struct HyCudaDevice {
  const HyCudaDriver *driver;
  int handle, capability;
  /* As in HyGpu; 0 where the driver does not say. */
  int shared_bytes, multiprocessors, multiprocessor_threads, multiprocessor_shared_bytes;
  HyCuContext _Atomic context; /* The primary one, which other libraries share. Retained on first entry. */
  bool has_pools;
  HyCuPool _Atomic pool;
  struct HyCudaMailbox *_Atomic spare_mailboxes[HY_CUDA_SPARE_MAILBOXES];
} HyCudaDevice;

/* Functions that fail keep the first error, and return NULL or false. */
const HyCudaDriver *hy_cuda_driver(HyCudaError *error);
HyCudaDevice *hy_cuda_device(int ordinal, HyCudaError *error);
/* NULL unless its context has been entered. It loads no driver. */
HyCudaDevice *hy_cuda_entered_device(int ordinal);
bool hy_cuda_refuse(HyCudaError *error, const char *sentence);
bool hy_cuda_succeeded(const HyCudaDriver *driver, HyCudaError *error, const char *function, HyCuResult result);
#define HY_CUDA_TRY(driver, error, function, ...)                                                                      \
  hy_cuda_succeeded(driver, error, #function, (driver)->function(__VA_ARGS__))

/* Makes the device's context current, and lets this thread load and allocate while a stream is being captured. */
typedef struct HyCudaVisit {
  HyCudaDevice *device;
  unsigned capture_mode;
} HyCudaVisit;

bool hy_cuda_enter(HyCudaVisit *visit, HyCudaDevice *device, HyCudaError *error);
/* Only after hy_cuda_enter has succeeded. The thread is left as it was. */
void hy_cuda_leave(HyCudaVisit *visit);

/* The device whose memory this is, or -1. */
int hy_cuda_device_of(const HyCudaDriver *driver, const void *address);

/* Memory in the stream's order, for a device that has been entered. 0 if there is none. */
HyCuAddress hy_cuda_allocate(HyCudaDevice *device, size_t bytes, HyCuStream stream, HyCudaError *error);
void hy_cuda_free(HyCudaDevice *device, HyCuAddress address, HyCuStream stream);

#endif
