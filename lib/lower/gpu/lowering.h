/* From stage `scheduled`, with launches, to the LLVM and NVVM dialects. */
#ifndef HY_LOWER_GPU_LOWERING_H
#define HY_LOWER_GPU_LOWERING_H

#include "ir/pass.h"

/* For the registry: the passes that the CPU's lowering lacks. It ends with NULL. */
extern const HyPass *const hy_gpu_lowering_passes[];

/* The whole lowering, as a textual pipeline for a `builtin.module`. */
extern const char hy_gpu_lowering_pipeline[];

#endif
