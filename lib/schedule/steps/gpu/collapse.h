#ifndef HY_SCHEDULE_STEPS_GPU_COLLAPSE_H
#define HY_SCHEDULE_STEPS_GPU_COLLAPSE_H

#include "ir/ir.h"

/* The most iterations of the inner loop, if `collapse` would take this one; else 0. */
int64_t hy_collapsed_length(HyArena *arena, MlirOperation outer);

#endif
