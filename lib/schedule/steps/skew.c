/* shift i 2 and skew j i 1 renumber a loop's iterations, by a constant or by a multiple of an outer loop's variable.
 * They run in the same order as before, but their distances change, so that `fuse`, `reorder` or `tile` may follow.
 *
 *   for i in range(m):                       for i in range(m):
 *     for j in range(n):               =>      for j in range(i, n + i):
 *       a[i, j] = a[i - 1, j + 1]                a[i, j - i] = a[i - 1, j - i + 1]
 */
#include "analysis/bounds.h"
#include "analysis/distance.h"
#include "ir/diagnostics.h"
#include "schedule/loop_names.h"
#include "schedule/steps/limit_bounds.h"
#include "schedule/steps/steps.h"

/* Sends the operation's uses of `variable` to `value`, which an affine operation then takes into its map. */
static void redirect_uses(HyArena *arena, MlirOperation op, MlirValue variable, MlirValue value) {
  bool uses = false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_same(hy_operand(op, i), variable)) {
      mlirOperationSetOperand(op, i, value);
      uses = true;
    }
  HyAccess access;
  if (uses && hy_is_loop(op))
    hy_set_bounds(arena, op, hy_bounds(arena, op));
  else if (uses && hy_name_starts(op, "affine.") && hy_access_of(arena, op, &access))
    hy_redirect(arena, op, access.tensor, access.index, true);
}

/* The old value is computed in the innermost loop of the perfect nest, which so stays perfect. */
static void restore_old_value(HyArena *arena, MlirOperation loop, HyLinear by) {
  MlirValue variable = hy_variable(loop);
  HyLinear old = hy_linear_add(arena, hy_linear_atom(arena, variable), -1, by);
  HyOps nest = hy_perfect_nest(arena, loop);
  for (int i = 1; i < nest.count; i++)
    hy_set_bounds(arena, nest.items[i], hy_bounds_substitute(arena, hy_bounds(arena, nest.items[i]), variable, old));
  HyOps inside = hy_collect(arena, nest.items[nest.count - 1], NULL);
  HyBuilder b = hy_at_start(arena, hy_body(nest.items[nest.count - 1]));
  MlirValue value = hy_linear_value(&b, old);
  HY_EACH (op, inside)
    redirect_uses(arena, *op, variable, value);
}

static bool move_side(HyArena *arena, HyLinears side, HyLinear by) {
  HY_EACH (bound, side) {
    *bound = hy_linear_add(arena, *bound, 1, by);
    if (!hy_linear_fits(*bound))
      return false;
  }
  return true;
}

static const char *renumber(HyArena *arena, MlirOperation loop, HyLinear by) {
  hy_limit_bounds(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  if (!hy_has_modest_bounds(arena, loop) || !hy_linear_fits(by) || !move_side(arena, bounds.lower, by) ||
      !move_side(arena, bounds.upper, by))
    return "the loop's new bounds could overflow";
  hy_set_bounds(arena, loop, bounds);
  restore_old_value(arena, loop, by);
  hy_remove_attr(loop, HY_APART);
  return NULL;
}

static const char *shift(HyStep *step) {
  MlirOperation loop = step->operands.items[0].op;
  int64_t by = step->operands.items[1].number;
  const char *obstacle = renumber(step->arena, loop, hy_linear_constant(by));
  if (!obstacle)
    hy_remark(loop, "shifted", "by %d", (int)by);
  return obstacle;
}

static const char *skew(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  MlirOperation outer = step->operands.items[1].op;
  int64_t factor = step->operands.count > 2 ? step->operands.items[2].number : 1;
  if (outer.ptr == loop.ptr || !hy_contains(outer, loop))
    return "the second loop must lie around the first";
  if (factor < -HY_LARGEST_SKEW || factor > HY_LARGEST_SKEW)
    return hy_format(arena, "the factor must be from %d to %d", -HY_LARGEST_SKEW, HY_LARGEST_SKEW);
  hy_limit_bounds(arena, outer);
  const char *obstacle =
      renumber(arena, loop, hy_linear_scale(arena, hy_linear_atom(arena, hy_variable(outer)), factor));
  if (!obstacle)
    hy_remark(loop, "skewed", "by %d for each step of '%s'", (int)factor, hy_schedule_name(outer));
  return obstacle;
}

const HyStepKind hy_shift_step = {"shift", "LOOP AMOUNT", "li", HY_ANY_TARGET, shift};
const HyStepKind hy_skew_step = {"skew", "LOOP OUTER [FACTOR]", "ll?i", HY_ANY_TARGET, skew};
