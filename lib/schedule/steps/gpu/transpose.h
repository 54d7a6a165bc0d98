/* What the planner asks before it proposes `transpose`. */
#ifndef HY_SCHEDULE_STEPS_GPU_TRANSPOSE_H
#define HY_SCHEDULE_STEPS_GPU_TRANSPOSE_H

#include "ir/access.h"
#include "ir/loop.h"

bool hy_can_tile_across(HyArena *arena, MlirOperation loop);

/* The loads that the step would copy, and the shared memory that they would take. */
HyAccesses hy_crossing_loads(HyArena *arena, HyOps band, MlirOperation stored, MlirOperation loaded);
int64_t hy_crossing_bytes(HyAccesses loads, int64_t stored_side, int64_t loaded_side);

#endif
