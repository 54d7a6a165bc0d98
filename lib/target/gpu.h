/* What the scheduler and the code generator know about an NVIDIA GPU. */
#ifndef HY_TARGET_GPU_H
#define HY_TARGET_GPU_H

#include <mlir-c/IR.h>

#include <stdbool.h>
#include <stdint.h>

/* The same on every architecture. */
enum {
  HY_WARP_THREADS = 32,
  HY_MAX_BLOCK_THREADS = 1024, /* In all; z alone is at most HY_MAX_BLOCK_Z. */
  HY_MAX_BLOCK_Z = 64,
  HY_MAX_GRID_X = INT32_MAX,
  HY_MAX_GRID_YZ = 65535,
  HY_MAX_THREAD_REGISTERS = 255,
  HY_MULTIPROCESSOR_REGISTERS = 65536,
  HY_WIDEST_GPU_ACCESS = 16, /* In bytes. */
  HY_SHARED_BANKS = 32,      /* Of 4 bytes each. */
};

typedef struct HyGpu {
  const char *name;    /* As "sm_90". */
  int capability;      /* As 90. */
  int ptx_version;     /* As 78, for PTX ISA 7.8. */
  int multiprocessors; /* Of a large card. It says how work is cut; any number of them can run it. */
  int multiprocessor_threads;
  int64_t multiprocessor_shared_bytes;
  int64_t block_shared_bytes; /* The most that one block can have. */
  bool bfloat16_tensor_cores; /* All have them for float16. */
  bool asynchronous_copies;   /* From global to shared memory. */
} HyGpu;

/* What is compiled for when nothing names an architecture. Its PTX runs on every later one too. */
#define HY_DEFAULT_GPU "sm_80"

/* False if the name is not known. The strings last as long as the process. */
bool hy_gpu_named(const char *name, HyGpu *gpu);

/* The latest architecture whose PTX runs on a device of that compute capability. NULL if the device is too old. */
const char *hy_gpu_name_for(int capability);

/* True if the enclosing module has the `hybrid.gpu` attribute, which the GPU pipelines always leave. */
bool hy_targets_gpu(MlirOperation op);

/* True inside a launch, or in the function that one has become. */
bool hy_is_device_code(MlirOperation op);

/* The GPU named by that attribute, or the default. Reports a name that is not known. */
bool hy_gpu_of(MlirOperation op, HyGpu *gpu);

#endif
