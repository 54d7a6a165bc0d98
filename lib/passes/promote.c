/* Needs: affine loops in canonical order.
 * Leaves: a scalar in place of each element that a loop writes again and again, so that `c[i, j] +=` and `s +=` are one
 * thing to later passes, and both end up in a register. */
#include "ir/loop.h"
#include "passes/passes.h"
#include "passes/rewrite/shadow.h"
#include "passes/rewrite/tidy.h"

enum { MOST_FOR_A_LOOP = 24 };

/* A store just before the loop, such as `c[i, j] = 0`, is now needed only for the value that it passes on. */
static void absorb_initial_store(HyArena *arena, MlirOperation loop, const HyAccess *model, MlirValue scalar) {
  HyOps statements = hy_statements(arena, mlirOperationGetBlock(loop));
  int at = 0;
  while (statements.items[at].ptr != hy_definer(scalar).ptr)
    at++;
  HyAccess reload;
  if (!hy_access_of(arena, statements.items[at + 1], &reload))
    return;
  while (at-- > 0) {
    HyAccesses accesses = hy_accesses_to(arena, model->tensor, statements.items[at]);
    if (!accesses.count)
      continue;
    if (hy_is_store(statements.items[at]) && hy_same_address(accesses.items, model)) {
      hy_replace(reload.op, hy_operand(statements.items[at], 0));
      hy_erase(statements.items[at]);
    }
    return;
  }
}

static bool promote_one(HyArena *arena, MlirOperation loop, int *attempts) {
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    HY_EACH (access, *group) {
      if (!access->writes || (!access->rank && hy_is_temporary(access->tensor)) || hy_address_inside(access, loop))
        continue;
      if ((*attempts)-- <= 0)
        return false;
      HyAccesses same = hy_isolated_accesses(arena, loop, *group, access);
      if (!same.count)
        continue;
      HyAccess model = *access;
      MlirValue scalar = hy_shadow(arena, loop, same, hy_element_type(hy_type(model.tensor)));
      if (hy_is_loop(hy_parent(loop)))
        absorb_initial_store(arena, loop, &model, scalar);
      return true;
    }
  return false;
}

static bool promote(HyArena *arena, MlirOperation root) {
  bool changed = false;
  HyOps loops = hy_collect(arena, root, "affine.for");
  HY_EACH (loop, loops)
    for (int attempts = MOST_FOR_A_LOOP; promote_one(arena, *loop, &attempts);)
      changed = true;
  return changed;
}

HY_EDIT_PASS(hy_promote, "hybrid-promote", "Keep an element that a loop updates in a scalar", promote, false);
