#ifndef HY_SCHEDULE_PLAN_GPU_TENSOR_CORES_H
#define HY_SCHEDULE_PLAN_GPU_TENSOR_CORES_H

#include "ir/ir.h"

/* In no unit, and only for comparing nests over the same scores. Infinite if tensor cores do not suit it. */
double hy_tensor_core_time(HyArena *arena, MlirOperation root);
/* True if they suit it, or would once a fill or a total has left it. */
bool hy_can_stay_whole(HyArena *arena, MlirOperation root);

/* Maps the launch to tensor cores if they suit it. With `fills`, a triangle is filled out first. */
bool hy_propose_tensor_cores(HyArena *arena, MlirOperation launch, bool fills);

#endif
