/* count-by-one i: only such a loop can give a temporary an axis, as `distribute` may need.
 *
 *   for i in range(3, n, 4): y[i] = ...    =>    for i in range(ceil((n - 3) / 4)): y[3 + 4 * i] = ...
 */
#include "analysis/bounds.h"
#include "schedule/gpu/indices.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char *count_by_one(HyStep *step) {
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HyBounds bounds = hy_bounds(arena, loop);
  if (bounds.step == 1)
    return "it counts by one already";
  if (bounds.lower.count > 1 || !hy_has_modest_bounds(arena, loop))
    return "its iterations cannot be counted beforehand";
  HyLinear first = bounds.lower.items[0];
  HyBounds counted = hy_bounds_from(arena, (HyBounds){.step = 1}, hy_linear_constant(0));
  HY_EACH (upper, bounds.upper)
    counted =
        hy_bounds_below(arena, counted, hy_groups_of(arena, hy_linear_add(arena, *upper, -1, first), bounds.step));
  HyOps users = hy_users(arena, hy_variable(loop));
  HyLinear value = hy_linear_add(arena, first, bounds.step, hy_linear_atom(arena, hy_variable(loop)));
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  MlirValue old = hy_linear_value(&b, value);
  HY_EACH (user, users)
    for (int i = 0; i < hy_operand_count(*user); i++)
      if (hy_same(hy_operand(*user, i), hy_variable(loop)))
        mlirOperationSetOperand(*user, i, old);
  hy_set_bounds(arena, loop, counted);
  return NULL;
}

const HyStepKind hy_count_by_one_step = {"count-by-one", "LOOP", "l", HY_GPU_ONLY, count_by_one};
