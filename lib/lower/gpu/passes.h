/* The lowering passes that only a GPU needs, in the order in which they run, and what they share. */
#ifndef HY_LOWER_GPU_PASSES_H
#define HY_LOWER_GPU_PASSES_H

#include "ir/pass.h"
#include "lower/common/view.h"

extern const HyPass hy_gpu_lower_matrices;
extern const HyPass hy_gpu_place_maths;
extern const HyPass hy_gpu_log_prints;
extern const HyPass hy_gpu_place_temporaries;
extern const HyPass hy_gpu_align_tensors;
extern const HyPass hy_gpu_outline;
extern const HyPass hy_gpu_lower_checks;
extern const HyPass hy_gpu_lower_threads;
extern const HyPass hy_gpu_lower_instructions;
extern const HyPass hy_gpu_lower_accesses;
extern const HyPass hy_gpu_mark_kernels;

/* What these passes leave for one another and for the code generator. */
#define HY_ATTR_TENSOR_MAP "hybrid.is_tensor_map" /* On what gives the host's address of one. */
#define HY_ATTR_TENSOR_MAPS "hybrid.tensor_maps"  /* On a kernel: how many of its last arguments are such. */
#define HY_ATTR_SHARED_BYTES                                                                                           \
  "hybrid.shared_bytes" /* On a kernel, its dynamic shared memory; on their module, the most in all. */

/* Positions among the arguments of a launch's block. */
enum { HY_BLOCK_ID = 0, HY_THREAD_ID = 3, HY_GRID_SIZE = 6, HY_BLOCK_SIZE = 9 };

/* LLVM's numbers for address spaces. */
enum { HY_GLOBAL_SPACE = 1, HY_SHARED_SPACE = 3 };

/* A kernel's first arguments: the addresses of the call's flag and of its HyCudaRecord. */
enum { HY_FLAG_ARGUMENT, HY_RECORD_ARGUMENT, HY_FIXED_ARGUMENTS };

/* The functions of every `gpu.module`. */
HyOps hy_gpu_kernels(HyArena *arena, MlirOperation module);
bool hy_in_shared_memory(MlirValue tensor);
MlirValue hy_gpu_i32(HyBuilder *b, int64_t value);
MlirValue hy_in_space(HyBuilder *b, MlirValue pointer, unsigned space);
MlirValue hy_struct_field(HyBuilder *b, MlirValue value, int position);

/* In host code: the device's memory until the end of the builder's block, or a MemoryError. */
MlirValue hy_device_temporary(HyBuilder *b, MlirValue call, MlirValue bytes);

/* Gives a load or a store another alignment, in bytes, and returns it. */
MlirOperation hy_align(MlirOperation access, int alignment);

/* These are relaxed, and atomic within the device. The exchange compares first, and gives the old value and whether it
 * was replaced. */
MlirValue hy_atomic_read(HyBuilder *b, MlirValue pointer, MlirType type);
MlirValue hy_atomic_swap(HyBuilder *b, MlirValue pointer, MlirValue value);
MlirValue hy_atomic_exchange(HyBuilder *b, MlirValue pointer, MlirValue expected, MlirValue value);

/* The bytes that a vector access moves, if its lanes are consecutive elements; otherwise 0. */
int hy_contiguous_bytes(MlirOperation access);
MlirValue hy_accessed_tensor(MlirOperation access);
/* The strides of a tensor that `access` does not step along must be multiples of its width too. */
bool hy_steps_along(MlirOperation access, int axis);

#endif
