#include "rewrite/promote.h"

#include "ir/loop.h"
#include "rewrite/shadow.h"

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

static bool promote_one(HyArena *arena, MlirOperation loop, MlirOperation root, int *attempts) {
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    HY_EACH (access, *group) {
      bool is_scalar = !access->rank && hy_is_temporary(access->tensor) && hy_defined_in(access->tensor, root);
      if (!access->writes || is_scalar || hy_address_inside(access, loop))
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

bool hy_promote_loop(HyArena *arena, MlirOperation loop, MlirOperation root) {
  bool changed = false;
  for (int attempts = MOST_FOR_A_LOOP; promote_one(arena, loop, root, &attempts);)
    changed = true;
  return changed;
}

bool hy_promote_inside(HyArena *arena, MlirOperation root) {
  bool changed = false;
  HyOps loops = hy_collect(arena, root, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= hy_promote_loop(arena, *loop, root);
  return changed;
}
