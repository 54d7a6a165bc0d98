/* delay-stores i: a scalar of the loop's own gets its first, constant value only where it is needed. It then need not
 * pass through the pieces that `distribute` makes before that place.
 *
 *   top = -inf                 for j: s[j] = ...
 *   for j: s[j] = ...    =>    top = -inf
 *   for j: top = ...           for j: top = ...
 */
#include "ir/access.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char *delay_stores(HyStep *step) {
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  bool moved = false;
  HyOps statements = hy_statements(arena, hy_body(loop));
  HY_EACH (op, statements) {
    MlirValue tensor = hy_is_store(*op) ? hy_operand(*op, 1) : HY_NO_VALUE;
    if (!tensor.ptr || hy_rank(tensor) || !hy_defined_in(tensor, loop) ||
        !hy_is(hy_definer(hy_operand(*op, 0)), HY_ARITH_CONSTANT))
      continue;
    MlirOperation next = hy_next(*op);
    while (hy_next(next).ptr && !hy_accesses_to(arena, tensor, next).count)
      next = hy_next(next);
    moved |= next.ptr != hy_next(*op).ptr;
    HyBuilder b = hy_before(arena, next);
    hy_insert(&b, *op);
  }
  return moved ? NULL : "no scalar of the loop gets a constant before it is needed";
}

const HyStepKind hy_delay_stores_step = {"delay-stores", "LOOP", "l", HY_GPU_ONLY, delay_stores};
