/* Atomic updates, and copies of their targets in shared memory. */
#ifndef HY_SCHEDULE_GPU_ATOMICS_H
#define HY_SCHEDULE_GPU_ATOMICS_H

#include "ir/access.h"

/* Replaces each update of the tensor inside `root`, which touches it in no other way. */
void hy_make_atomic(HyArena *arena, MlirValue tensor, MlirOperation root);

/* The tensors that the launch updates so often, and that are so small, that each block should have its own copy. */
HyValues hy_crowded_tensors(HyArena *arena, MlirOperation launch, int64_t free_bytes);
/* Does that in a launch that has its size. Each block adds its copy to the tensor when it ends. */
void hy_copy_for_each_block(HyArena *arena, MlirOperation launch, MlirValue tensor, int threads);

#endif
