/* Quick proofs about indices, from the bounds of the loops around them. False always means "not proved". */
#ifndef HY_ANALYSIS_BOUNDS_H
#define HY_ANALYSIS_BOUNDS_H

#include "ir/access.h"
#include "ir/loop.h"

/* These hold wherever the expressions' values are defined, whatever conditions surround that place. */
bool hy_known_nonnegative(HyArena *arena, HyLinear x);
bool hy_known_at_most(HyArena *arena, HyLinear x, HyLinear y);
bool hy_known_in_range(HyArena *arena, const HyAccess *access);
bool hy_known_to_run(HyArena *arena, HyBounds bounds);

/* The loop never has more iterations than this. */
int64_t hy_most_trips(HyArena *arena, MlirOperation loop);

/* True if arithmetic on the loop's bounds cannot overflow, so that it may be cut into tiles. */
bool hy_has_modest_bounds(HyArena *arena, MlirOperation loop);

/* The same iterations, without the bounds that others imply. */
HyBounds hy_without_implied_bounds(HyArena *arena, HyBounds bounds);

/* Reads an ordering of two indices, or with `holds` false its opposite, as `*slack >= 0`. */
bool hy_read_inequality(HyArena *arena, MlirValue condition, bool holds, HyLinear *slack);
/* Reads `x == y` or `x != y` on indices as their difference. */
bool hy_read_equality(HyArena *arena, MlirValue condition, bool *equal, HyLinear *difference);

#endif
