/* Rewrites of loops that keep every iteration. The caller has asked the analysis wherever the order changes. */
#ifndef HY_REWRITE_NEST_H
#define HY_REWRITE_NEST_H

#include "ir/loop.h"
#include "support/map.h"

/* Wraps a loop in one that steps from tile to tile, and returns that. The loop runs over the iterations of one tile. */
MlirOperation hy_strip_mine(HyArena *arena, MlirOperation loop, int64_t tile);

/* Puts the loops of a perfect nest in the given order, outermost first. They remain the same operations. No loop's
 * bounds may use the variable of one that ends up inside it. */
void hy_permute(HyArena *arena, HyOps order);

/* A copy of the loop with other bounds. */
MlirOperation hy_copy_loop(HyBuilder *b, MlirOperation loop, HyBounds bounds);

/* A copy of the loop's body for one value of its variable. */
void hy_copy_iteration(HyBuilder *b, MlirOperation loop, HyLinear value);

/* Moves the loop's body to `b`, with `value` for its variable, and erases the loop. If `guarded`, the body runs only
 * where the value lies within the loop's bounds. */
void hy_move_iterations(HyBuilder b, MlirOperation loop, HyLinear value, bool guarded);

/* The condition that a value lies within bounds. */
MlirValue hy_within_bounds(HyBuilder *b, HyLinear value, HyBounds bounds);

/* Loops over a box, from 0 if `low` is NULL. Fills `index` with their variables and moves the builder into the
 * innermost. */
void hy_open_box(HyBuilder *b, int rank, const HyLinear *low, const HyLinear *high, HyLinear *index);

/* The size of a temporary, declared before `root`, with an element for each iteration of a loop inside it; and the
 * lower bound from which those are counted. False if the loop has no such limit. */
bool hy_longest_run(HyBuilder *b, MlirOperation loop, MlirOperation root, HyLinear *origin, HyLinear *count);
bool hy_has_longest_run(HyArena *arena, MlirOperation loop, MlirOperation root);

/* For `slack >= 0`, in which the loop's variable has a term of its own: the first value at which its truth changes.
 * It holds from there on if `*rising`, and before there if not. */
HyLinear hy_turning_point(HyArena *arena, MlirOperation loop, HyLinear slack, bool *rising);

/* The least number from `x` on that lies a whole number of steps from `origin`. */
HyLinear hy_next_on_grid(HyArena *arena, HyLinear x, HyLinear origin, int64_t step);

#endif
