/* Reads and makes `affine.for` loops. */
#ifndef HY_IR_LOOP_H
#define HY_IR_LOOP_H

#include "ir/linear.h"
#include "support/map.h"

/* From the greatest of `lower` to just below the least of `upper`. */
typedef struct HyBounds {
  HyLinears lower, upper;
  int64_t step;
} HyBounds;

/* On a loop, and on the branch that tests its ranges: the tensors of which no two of its iterations touch one element.
 * An edit that gives the iterations other numbers, or more to do, must remove it. */
#define HY_APART "hybrid.apart"

bool hy_is_loop(MlirOperation op);
MlirValue hy_variable(MlirOperation loop);
/* The loop whose variable this is, or null. */
MlirOperation hy_loop_of(MlirValue value);
/* The user's name for the variable, for messages. */
const char *hy_loop_name(MlirOperation loop);
bool hy_has_hint(MlirOperation loop, const char *hint);

/* False if a bound is not linear. */
bool hy_read_bounds(HyArena *arena, MlirOperation loop, HyBounds *bounds);
HyBounds hy_bounds(HyArena *arena, MlirOperation loop);
HyBounds hy_bounds_between(HyArena *arena, HyLinear lower, HyLinear upper, int64_t step);
/* These return new bounds, and leave the given ones as they are. */
HyBounds hy_bounds_from(HyArena *arena, HyBounds bounds, HyLinear lower);
HyBounds hy_bounds_below(HyArena *arena, HyBounds bounds, HyLinear upper);
HyBounds hy_bounds_substitute(HyArena *arena, HyBounds bounds, MlirValue value, HyLinear by);
bool hy_bounds_equal(HyBounds a, HyBounds b);
HyValues hy_bounds_values(HyArena *arena, HyBounds bounds);
bool hy_bounds_use(HyBounds bounds, MlirValue value);
bool hy_bounds_inside(HyBounds bounds, MlirOperation op);
/* The number of iterations, or -1 if it is not a constant. */
int64_t hy_trip_count(HyBounds bounds);
/* The bound as one expression, computing a maximum or a minimum if there are several. */
HyLinear hy_lower_bound(HyBuilder *b, HyBounds bounds);
HyLinear hy_upper_bound(HyBuilder *b, HyBounds bounds);

MlirOperation hy_loop(HyBuilder *b, HyBounds bounds);
/* An empty loop with the location and the attributes of `model`, but for HY_APART. */
MlirOperation hy_loop_like(HyBuilder *b, MlirOperation model, HyBounds bounds);
/* An empty copy of the loop with mapped operands. Its variable joins the map. */
MlirOperation hy_clone_empty_loop(HyBuilder *b, MlirOperation loop, HyMap *map);
void hy_set_bounds(HyArena *arena, MlirOperation loop, HyBounds bounds);

/* The loops around `op`, outermost first, up to and including `root` (all of them, if it is null). */
HyOps hy_loops_around(HyArena *arena, MlirOperation op, MlirOperation root);
/* The loop that is all of this loop's body, or null. */
MlirOperation hy_only_child(MlirOperation loop);
/* `loop`, its only child, and so on. */
HyOps hy_perfect_nest(HyArena *arena, MlirOperation loop);
/* The statement of `block` that is or holds `op`, or null. */
MlirOperation hy_statement_in(MlirBlock block, MlirOperation op);
/* A block's operations, without its terminator. */
HyOps hy_statements(HyArena *arena, MlirBlock block);
/* The loops inside `op` that no other loop inside it holds. */
HyOps hy_child_loops(HyArena *arena, MlirOperation op);
/* How deep the loops inside `op` nest. */
int hy_loop_depth(MlirOperation op);

#endif
