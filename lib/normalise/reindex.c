/* Needs: affine loops.
 * Leaves: the same iterations in the same order, numbered so that bounds are constant and indices linear. A window that
 * slides with an outer loop runs from 0, with a guard where it is clamped, and one over `x[k:]` from `k`. A loop whose
 * variable is divided by a constant, as in `x[i // 2]` or `x[i // w, i % w]`, becomes one loop over the quotient and
 * one over the remainder.
 *
 *   for i in range(2 * n):       =>    for q in range(n):
 *     y[i] = x[i // 2]                   for r in range(2): y[2 * q + r] = x[q]
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/step.h"
#include "support/numbers.h"
#include "target/gpu.h"

enum { WIDEST_CLAMPED_WINDOW = 15, LARGEST_SMALL_DIVISOR = 4, LARGEST_COPY = 300, MOST_DIVISIONS = 4 };

static bool slides(HyArena *arena, HyLinear bound) {
  HyValues values = {0};
  hy_linear_values(arena, bound, &values);
  HY_EACH (value, values)
    if (!hy_loop_of(*value).ptr)
      return false;
  return values.count > 0;
}

static bool anchor_window(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  const HyLinear *start = NULL;
  int64_t width = bounds.lower.count + bounds.upper.count > 2 ? WIDEST_CLAMPED_WINDOW + 1 : INT32_MAX;
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper) {
      int64_t distance = 0;
      if (hy_linear_distance(*upper, *lower, &distance) && distance > 0 && distance < width && slides(arena, *lower)) {
        start = lower;
        width = distance;
      }
    }
  if (!start || bounds.step != 1 || !hy_has_modest_bounds(arena, loop))
    return false;
  hy_remark(loop, "reindexed", "it runs over a window of %d, from 0", (int)width);
  HyBuilder b = hy_before(arena, loop);
  MlirOperation window = hy_loop_like(&b, loop, hy_bounds_between(arena, (HyLinear){0}, hy_linear_constant(width), 1));
  b = hy_at_end(arena, hy_body(window));
  hy_move_iterations(b, loop, hy_linear_add(arena, *start, 1, hy_linear_atom(arena, hy_variable(window))), true);
  return true;
}

/* The offset that every index adds to the variable, but for constants and for temporaries, which are laid out for the
 * loop as it is. False if they disagree. */
static bool find_offset(HyArena *arena, MlirOperation loop, MlirOperation outer, HyLinear *offset) {
  bool found = false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank && !hy_defined_in(access->tensor, outer); axis++) {
      if (!hy_linear_uses(access->index[axis], hy_variable(loop)))
        continue;
      HyLinear rest = hy_linear_add(arena, access->index[axis], -1, hy_linear_atom(arena, hy_variable(loop)));
      if (hy_linear_inside(rest, loop) || (found && !hy_linear_distance(rest, *offset, &(int64_t){0})))
        return false;
      *offset = found ? *offset : rest;
      found = true;
    }
  return found;
}

/* A loop over a slice that starts at an outer loop's variable gets the elements' own numbers, as in `range(k, n)`. */
static bool anchor_end(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HyLinear offset = {0};
  if (!around.count || bounds.step != 1 || bounds.lower.count != 1 || bounds.upper.count != 1 ||
      bounds.lower.items[0].count || !hy_bounds_inside(bounds, around.items[0]) || hy_has_attr(loop, HY_ATTR_PINNED) ||
      !find_offset(arena, loop, around.items[0], &offset))
    return false;
  HyLinear start = hy_linear_add(arena, bounds.lower.items[0], 1, offset);
  HyLinear end = hy_linear_add(arena, bounds.upper.items[0], 1, offset);
  if (hy_linear_inside(end, around.items[0]) || !hy_has_modest_bounds(arena, loop) || !hy_linear_fits(start) ||
      !hy_linear_fits(end))
    return false;
  HyBuilder b = hy_before(arena, loop);
  MlirOperation moved = hy_loop_like(&b, loop, hy_bounds_between(arena, start, end, 1));
  HyLinear old = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(moved)), -1, offset);
  hy_move_iterations(hy_at_end(arena, hy_body(moved)), loop, old, false);
  return true;
}

/* The least divisor of the variable. A large one counts only if it divides the variable alone. */
static int64_t least_divisor(HyLinear index, MlirValue variable, int64_t least) {
  HY_EACH (term, index) {
    if (term->value.ptr)
      continue;
    HyLinear numerator = *term->numerator;
    bool alone = numerator.count == 1 && !numerator.constant && hy_linear_scale_of(numerator, variable) == 1;
    if (hy_linear_scale_of(numerator, variable) && (alone || term->divisor <= LARGEST_SMALL_DIVISOR))
      least = hy_min(least, term->divisor);
    least = least_divisor(numerator, variable, least);
  }
  return least;
}

/* Tensor cores take such a loop in tiles, which divide for themselves. */
static bool reduces_halves(HyArena *arena, MlirOperation loop) {
  HyOps products = hy_collect(arena, loop, HY_ARITH_MULF);
  HY_EACH (product, products)
    for (int i = 0; i < 2; i++) {
      MlirOperation factor = hy_definer(hy_operand(*product, i));
      if (hy_is(factor, HY_ARITH_EXTF) && hy_bits(hy_type(hy_operand(factor, 0))) <= 16 &&
          hy_enclosing(hy_parent(loop), HY_AFFINE_FOR).ptr)
        return !hy_is_independent(arena, loop, loop);
    }
  return false;
}

/* Returns the loop over the quotient, or null. */
static MlirOperation split_by_divisor(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  if (bounds.step != 1 || bounds.lower.count != 1 || bounds.upper.count != 1 || bounds.lower.items[0].count ||
      bounds.lower.items[0].constant || !hy_has_modest_bounds(arena, loop))
    return HY_NO_OP;
  int64_t divisor = INT32_MAX;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank; axis++)
      divisor = least_divisor(access->index[axis], hy_variable(loop), divisor);
  if (divisor != INT32_MAX && hy_targets_gpu(loop) && reduces_halves(arena, loop))
    return HY_NO_OP;
  int64_t trips = hy_trip_count(bounds);
  bool has_rest = trips < 0 || trips % divisor;
  if (divisor == INT32_MAX || divisor < 2 || hy_most_trips(arena, loop) < 2 * divisor ||
      (has_rest && hy_collect(arena, loop, NULL).count > LARGEST_COPY))
    return HY_NO_OP;
  hy_remark(loop, "reindexed", "it runs over its quotient and its remainder by %d", (int)divisor);
  HyLinear whole = hy_linear_floordiv(arena, bounds.upper.items[0], divisor);
  HyBuilder b = hy_after(arena, loop);
  if (has_rest)
    hy_copy_loop(&b, loop, hy_bounds_from(arena, bounds, hy_linear_scale(arena, whole, divisor)));
  b = hy_before(arena, loop);
  MlirOperation quotients = hy_loop_like(&b, loop, hy_bounds_between(arena, (HyLinear){0}, whole, 1));
  b = hy_at_end(arena, hy_body(quotients));
  MlirOperation remainders =
      hy_loop_like(&b, loop, hy_bounds_between(arena, (HyLinear){0}, hy_linear_constant(divisor), 1));
  HyLinear value = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(remainders)), divisor,
                                 hy_linear_atom(arena, hy_variable(quotients)));
  hy_move_iterations(hy_at_end(arena, hy_body(remainders)), loop, value, false);
  return quotients;
}

static bool reindex(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    if (anchor_window(arena, loop) || anchor_end(arena, loop)) {
      changed = true;
      continue;
    }
    for (int count = 0; count < MOST_DIVISIONS && (loop = split_by_divisor(arena, loop)).ptr; count++) {
      hy_settle_quotients(arena, loop);
      changed = true;
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_reindex, "hybrid-reindex", "Give windows constant bounds, and split loops whose variable is divided",
             reindex, false);
