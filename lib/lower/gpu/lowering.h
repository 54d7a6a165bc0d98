/* From stage `scheduled`, with launches, to the LLVM and NVVM dialects. */
#ifndef HY_LOWER_GPU_LOWERING_H
#define HY_LOWER_GPU_LOWERING_H

#include "ir/pass.h"

/* In order, among the upstream passes that they rely on. It ends with NULL. */
extern const HyPass *const hy_gpu_lowering_passes[];

#endif
