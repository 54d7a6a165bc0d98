#ifndef HY_SCHEDULE_STEPS_GPU_RECOMPUTE_H
#define HY_SCHEDULE_STEPS_GPU_RECOMPUTE_H

#include "ir/ir.h"

/* True for a statement that only declares, computes, loads or checks. */
bool hy_may_stand_among_nests(HyArena *arena, MlirOperation op);
/* The loops that `recompute` would replace. NULL, or why it would refuse. */
const char *hy_find_nests(HyArena *arena, MlirOperation first, MlirOperation last, HyOps *nests);

#endif
