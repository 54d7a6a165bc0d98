/* speculate k: loads that cannot fail move ahead of the branches that stand directly in the loop, so that the rows of
 * a register tile can share them.
 *
 *   for k:                                    for k:
 *     if a[i, k] != 0:                  =>      v = b[k, j]
 *       s += a[i, k] * b[k, j]                  if a[i, k] != 0: s += a[i, k] * v
 */
#include "analysis/bounds.h"
#include "schedule/steps/steps.h"

static bool hoist_loads(HyArena *arena, MlirOperation branch, MlirOperation root) {
  bool moved = false;
  HyBuilder b = hy_before(arena, branch);
  HY_EACH_OP (op, hy_body(branch)) {
    HyAccess load;
    bool can_move = hy_is_load(op) && hy_access_of(arena, op, &load) && !hy_defined_in(load.tensor, root) &&
                    !hy_is_written_in(arena, load.tensor, root) && hy_known_in_range(arena, &load);
    for (int i = 0; can_move && i < hy_operand_count(op); i++)
      can_move = !hy_defined_in(hy_operand(op, i), branch);
    if (can_move)
      hy_insert(&b, op);
    moved |= can_move;
  }
  return moved;
}

static const char *speculate(HyStep *step) {
  MlirOperation loop = step->operands.items[0].op;
  bool moved = false;
  HY_EACH_OP (op, hy_body(loop))
    moved |= hy_is(op, HY_SCF_IF) && hoist_loads(step->arena, op, hy_loops_around(step->arena, op, HY_NO_OP).items[0]);
  return moved ? NULL
               : "no branch in it loads an element that is sure to exist, from a tensor that the nest only reads";
}

const HyStepKind hy_speculate_step = {"speculate", "LOOP", "l", HY_ANY_TARGET, speculate};
