/* Splits the body of a perfect nest into pieces, each under its own copy of the loops. */
#ifndef HY_REWRITE_DISTRIBUTE_H
#define HY_REWRITE_DISTRIBUTE_H

#include "ir/loop.h"

/* `cuts` are statements of the innermost loop of `nest`, in order; each starts a piece. A value that a later piece
 * needs is computed again if that is cheap and safe, and is otherwise kept for each iteration, as temporaries are. */

/* The bytes that must be kept for each iteration; negative if the nest cannot be split there. */
double hy_distribution_bytes(HyArena *arena, HyOps nest, HyOps cuts);

/* NULL if the nest can and may be split there, and otherwise why not. */
const char *hy_distribution_obstacle(HyArena *arena, HyOps nest, HyOps cuts);

/* Returns the outermost loop of each piece. The caller has made sure that there is no obstacle. */
HyOps hy_distribute(HyArena *arena, HyOps nest, HyOps cuts);

#endif
