#ifndef HY_SCHEDULE_PLAN_GPU_TENSOR_CORES_H
#define HY_SCHEDULE_PLAN_GPU_TENSOR_CORES_H

#include "ir/ir.h"

bool hy_suits_tensor_cores(HyArena *arena, MlirOperation root);
/* True also if it would, once a fill or a total has left it. */
bool hy_can_stay_whole(HyArena *arena, MlirOperation root);

/* Maps the launch to tensor cores if they suit it. With `fills`, a triangle is filled out first. */
bool hy_propose_tensor_cores(HyArena *arena, MlirOperation launch, bool fills);

#endif
