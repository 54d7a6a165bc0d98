#ifndef HY_SCHEDULE_STEPS_GPU_HOIST_CHECKS_H
#define HY_SCHEDULE_STEPS_GPU_HOIST_CHECKS_H

#include "ir/ir.h"

/* True if no check in the nest depends on what it writes. */
bool hy_can_hoist_checks(HyArena *arena, MlirOperation root);

#endif
