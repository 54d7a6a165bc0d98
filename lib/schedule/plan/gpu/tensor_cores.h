#ifndef HY_SCHEDULE_PLAN_GPU_TENSOR_CORES_H
#define HY_SCHEDULE_PLAN_GPU_TENSOR_CORES_H

#include "ir/ir.h"

/* Maps the launch to tensor cores if they suit it. With `fills`, a triangle is filled out first. */
bool hy_propose_tensor_cores(HyArena *arena, MlirOperation launch, bool fills);

#endif
