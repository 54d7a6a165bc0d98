/* What a thread saves by taking several iterations of a loop at once. */
#ifndef HY_SCHEDULE_PLAN_GPU_REUSE_H
#define HY_SCHEDULE_PLAN_GPU_REUSE_H

#include "schedule/gpu/mapping.h"

/* The mapping's layout, or one whose lanes share much more of their loads and arithmetic. */
HyLayout hy_layout_for_reuse(HyArena *arena, const HyMapping *mapping);

#endif
