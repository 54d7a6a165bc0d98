/* Chooses where the copy of an operand is made. */
#ifndef HY_SCHEDULE_PLAN_CPU_PACKING_H
#define HY_SCHEDULE_PLAN_CPU_PACKING_H

#include "ir/ir.h"

/* Before the loop so many out from the load, or further out if each step of a recurrence would make the same copy. */
bool hy_propose_packing(HyArena *arena, MlirOperation load, int64_t distance);

#endif
