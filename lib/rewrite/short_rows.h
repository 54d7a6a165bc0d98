/* Finds the pairs of loops that walk over short rows which lie end to end, and could run as one loop. */
#ifndef HY_REWRITE_SHORT_ROWS_H
#define HY_REWRITE_SHORT_ROWS_H

#include "ir/access.h"
#include "ir/loop.h"

/* The inner loop of each pair. Every access to a tensor that they walk over lies in such a pair. */
HyOps hy_short_row_loops(HyArena *arena, MlirOperation function);

/* The axis whose whole length `inner` walks, while the loop around it steps the axis before; or -1. */
int hy_row_axis(HyArena *arena, const HyAccess *access, MlirOperation inner);

#endif
