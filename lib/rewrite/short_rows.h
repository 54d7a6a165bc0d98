/* Finds the pairs of loops that walk over short rows which lie end to end, and could run as one loop. */
#ifndef HY_REWRITE_SHORT_ROWS_H
#define HY_REWRITE_SHORT_ROWS_H

#include "ir/access.h"
#include "ir/loop.h"

/* The inner loop of each pair. Every access to a tensor that they walk over lies in such a pair. */
HyOps hy_short_row_loops(HyArena *arena, MlirOperation function);

/* True if `inner` and the loop around it are a perfect nest of known lengths, whose variables are only indices. */
bool hy_is_row_pair(HyArena *arena, MlirOperation inner);

/* The axis whose whole length `inner` walks, while the loop around it steps the axis before; or -1. */
int hy_row_axis(HyArena *arena, const HyAccess *access, MlirOperation inner);

#endif
