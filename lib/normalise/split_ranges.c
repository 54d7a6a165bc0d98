/* Needs: affine loops.
 * Leaves: a long loop split in two where a condition such as `j <= i` changes, if that skips work: the branch holds
 * loops, or is all that the loop does. The condition then folds in both parts. A loop is also split around a single
 * iteration that keeps the others in order.
 *
 *   for j in range(n):            for j in range(i + 1): ...
 *     if j <= i: ...        =>
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"

enum { SHORTEST_LOOP = 16, LARGEST_COPY = 300, ROUNDS = 3 };

/* An inequality that the condition needs, between this loop's variable and values from outside it. */
static bool find_limit(HyArena *arena, MlirOperation loop, MlirValue condition, int depth, HyLinear *point) {
  MlirOperation op = hy_definer(condition);
  if (depth && hy_is(op, HY_ARITH_ANDI))
    return find_limit(arena, loop, hy_operand(op, 0), depth - 1, point) ||
           find_limit(arena, loop, hy_operand(op, 1), depth - 1, point);
  HyLinear slack;
  if (!hy_read_inequality(arena, condition, true, &slack) || !hy_linear_scale_of(slack, hy_variable(loop)))
    return false;
  *point = hy_turning_point(arena, loop, slack, &(bool){false});
  return !hy_linear_inside(*point, loop);
}

static bool is_alone(HyOps statements, MlirOperation branch) {
  HY_EACH (op, statements)
    if (op->ptr != branch.ptr && !hy_is_pure(*op) && !hy_is_load(*op))
      return false;
  return !hy_block(branch, 1).ptr;
}

/* True if the condition mostly stays the same all through the loop, as a padding guard on a long filter does. The loop
 * around it is split at its borders instead, which leaves it free for vector lanes. */
static bool changes_only_at_borders(HyArena *arena, MlirOperation loop, HyLinear point) {
  double trips = hy_typical_trips(arena, loop);
  double offset = hy_typical_value(arena, hy_linear_add(arena, point, -1, hy_bounds(arena, loop).lower.items[0]));
  HyValues values = {0};
  hy_linear_values(arena, point, &values);
  HY_EACH (value, values)
    if (hy_loop_of(*value).ptr)
      return offset < -trips || offset > 2 * trips;
  return false;
}

static bool is_long(HyArena *arena, MlirOperation loop) {
  return hy_bounds(arena, loop).step == 1 && hy_typical_trips(arena, loop) >= SHORTEST_LOOP;
}

static bool split(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  if (!is_long(arena, loop))
    return false;
  HyOps statements = hy_statements(arena, hy_body(loop));
  HY_EACH (op, statements) {
    HyLinear point;
    if (!hy_is(*op, HY_SCF_IF) || !find_limit(arena, loop, hy_operand(*op, 0), 3, &point) ||
        changes_only_at_borders(arena, loop, point))
      continue;
    if (hy_collect(arena, loop, NULL).count > LARGEST_COPY)
      return false;
    if (!is_alone(statements, *op) && !(hy_loop_depth(*op) && point.count))
      continue;
    hy_remark(loop, "split", "it is split where a condition changes");
    HyBuilder b = hy_after(arena, loop);
    hy_copy_loop(&b, loop, hy_bounds_from(arena, bounds, point));
    hy_set_bounds(arena, loop, hy_bounds_below(arena, bounds, point));
    return true;
  }
  return false;
}

/* The one iteration in which the loop stores to an element that it otherwise only reads, if it has such. */
static bool find_pivot(HyArena *arena, MlirOperation loop, HyLinear *pivot) {
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    HY_EACH (store, *group)
      HY_EACH (load, *group)
        for (int axis = 0; store->writes && !load->writes && !hy_address_inside(load, loop) && axis < load->rank;
             axis++) {
          HyLinear rest = hy_linear_add(arena, store->index[axis], -1, hy_linear_atom(arena, hy_variable(loop)));
          *pivot = hy_linear_add(arena, load->index[axis], -1, rest);
          if (!hy_linear_inside(rest, loop) && hy_linear_fits(*pivot))
            return true;
        }
  return false;
}

/* In `a[j] -= a[k] * b[j]` only the iteration `j == k` keeps the others in order, so it runs apart. */
static bool split_at_pivot(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear pivot;
  if (!is_long(arena, loop) || hy_loop_depth(loop) || hy_has_hint(loop, "serial") ||
      hy_collect(arena, loop, NULL).count > LARGEST_COPY / 3 || !find_pivot(arena, loop, &pivot) ||
      hy_dependences(arena, loop, loop).carry != HY_SEQUENTIAL)
    return false;
  HyLinear next = hy_linear_shift(pivot, 1);
  HyBuilder b = hy_after(arena, loop);
  MlirOperation own = hy_copy_loop(&b, loop, hy_bounds_below(arena, hy_bounds_from(arena, bounds, pivot), next));
  MlirOperation after = hy_copy_loop(&b, loop, hy_bounds_from(arena, bounds, next));
  if (!hy_is_independent(arena, after, after)) {
    hy_erase(own);
    hy_erase(after);
    return false;
  }
  hy_remark(loop, "split", "the one iteration that changes what the others read runs apart");
  hy_set_bounds(arena, loop, hy_bounds_below(arena, bounds, pivot));
  return true;
}

static bool split_ranges(HyArena *arena, MlirOperation function) {
  bool changed = false;
  for (int round = 0; round < ROUNDS; round++) {
    bool any = false;
    HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0; i--)
      any |= split(arena, loops.items[i]);
    if (!any)
      break;
    hy_simplify(function);
    changed = true;
  }
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= split_at_pivot(arena, *loop);
  return changed;
}

HY_EDIT_PASS(hy_split_ranges, "hybrid-split-ranges", "Turn conditions on a loop's variable into loop bounds",
             split_ranges, false);
