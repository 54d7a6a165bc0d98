/* Needs: affine loops whose indices have been checked.
 * Leaves: no temporary whose size follows the loops around it, where those have a limit. Each gets the most room that
 * any iteration needs, so that it can be given an axis for such a loop, or be declared outside it.
 *
 *   for i in range(n):               for i in range(n):
 *     t = allocate((i + 1,))    =>     t = allocate((n,))
 */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* Behind a branch, the iterations that need the most room may never come. */
static MlirOperation outermost_sure_loop(MlirOperation op) {
  MlirOperation loop = HY_NO_OP;
  while (hy_is_loop(op = hy_parent(op)))
    loop = op;
  return loop;
}

static bool level(HyArena *arena, MlirOperation temporary) {
  MlirOperation root = outermost_sure_loop(temporary);
  HyOps users = hy_users(arena, hy_result(temporary));
  HY_EACH (user, users)
    if (!hy_is_load(*user) && !hy_is_store(*user))
      return false;
  bool changed = false;
  for (int i = 0; root.ptr && i < hy_operand_count(temporary); i++) {
    HyLinear size = hy_linear_exact(arena, hy_operand(temporary, i));
    if (!hy_linear_inside(size, root) || !hy_limit_throughout(arena, root, true, &size))
      continue;
    HyBuilder b = hy_before(arena, root);
    mlirOperationSetOperand(temporary, i, hy_linear_value(&b, size));
    changed = true;
  }
  return changed;
}

/* Sizes that have become constants go into its type. */
static void declare_again(HyArena *arena, MlirOperation temporary) {
  HyBuilder b = hy_before(arena, temporary);
  MlirValue old = hy_result(temporary);
  MlirValue tensor = hy_temporary(&b, hy_element_type(hy_type(old)), hy_rank(old), hy_sizes(&b, old));
  hy_replace(temporary, tensor);
}

static bool level_temporaries(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps temporaries = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    if (hy_operand_count(*temporary) && level(arena, *temporary)) {
      declare_again(arena, *temporary);
      changed = true;
    }
  return changed;
}

HY_EDIT_PASS(hy_level_temporaries, "hybrid-level-temporaries", "Give a temporary one size in every iteration",
             level_temporaries, false);
