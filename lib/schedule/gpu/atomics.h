/* Atomic updates, and copies of their targets in shared memory. */
#ifndef HY_SCHEDULE_GPU_ATOMICS_H
#define HY_SCHEDULE_GPU_ATOMICS_H

#include "analysis/dependence.h"

bool hy_has_atomic_form(const HyReduction *reduction);
/* True if it has none because the module is `hybrid.deterministic`, and the order would change the rounding. */
bool hy_must_sum_in_order(const HyReduction *reduction);

/* Replaces each update of the tensor inside `root`, which touches it in no other way. */
void hy_make_atomic(HyArena *arena, MlirValue tensor, MlirOperation root);

/* The tensors that the launch updates atomically, in order, and the updates of one. */
HyValues hy_atomic_tensors(HyArena *arena, MlirOperation launch);
HyOps hy_atomic_updates(HyArena *arena, MlirOperation launch, MlirValue tensor);

/* Gives each block of a launch that has its size a copy, which it adds to the tensor when it ends. */
void hy_copy_for_each_block(HyArena *arena, MlirOperation launch, MlirValue tensor, int threads);

#endif
