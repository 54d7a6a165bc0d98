/* Guesses about sizes and costs. They guide choices, and never decide what is legal. */
#ifndef HY_ANALYSIS_ESTIMATE_H
#define HY_ANALYSIS_ESTIMATE_H

#include "ir/access.h"
#include "ir/loop.h"

/* On a function: a guess for each axis of each argument, HY_MAX_RANK to an argument, or 0. */
#define HY_GUESSED_SIZES "hybrid.guessed_sizes"
/* The place in that array for a value that is the size of an argument; otherwise -1. */
int hy_place_of_guess(MlirValue size);

/* Outer loop variables count at their midpoints, and a size that is neither known nor guessed counts as large. */
double hy_typical_value(HyArena *arena, HyLinear linear);
double hy_typical_trips(HyArena *arena, MlirOperation loop);
/* How often `op` runs in one run of `root`. */
double hy_typical_executions(HyArena *arena, MlirOperation op, MlirOperation root);
double hy_typical_bytes(HyArena *arena, MlirValue tensor);

/* Replaces `x` by a limit on it, from above or below, that holds throughout `root` and is known before it. Only the
 * choice among such limits is a guess. False if there is none. */
bool hy_limit_throughout(HyArena *arena, MlirOperation root, bool above, HyLinear *x);

/* What hy_stride gives for an address that moves by no fixed amount. */
extern const double hy_scattered;
/* By how many elements the address moves when the loop variable grows by one. */
double hy_stride(HyArena *arena, const HyAccess *access, MlirValue variable);

/* Grows with how far the accesses move in one iteration of the loop: the mean logarithm of their strides. */
double hy_typical_distance(HyArena *arena, MlirOperation loop, HyAccesses accesses);

/* The work of an operation, not counting its regions, where an addition is 1. */
double hy_operation_weight(MlirOperation op);
/* The weight of one run of `op` and all inside it. */
double hy_typical_work(HyArena *arena, MlirOperation op);

/* True if, inside `inner`, one load follows `a` but not `b`, another follows `b` but not `a`, and both move with a
 * loop from `inner` inward: the reuse that a register tile over `a` and `b` would capture. */
bool hy_has_outer_product(HyArena *arena, MlirOperation inner, MlirOperation a, MlirOperation b);

#endif
