/* Every tensor of the gradient starts as zeros, so a load that no store can precede gives 0. A store to a temporary
 * that no load can follow goes too. */
#include "autodiff/steps.h"
#include "rewrite/tidy.h"

static bool is_zero(MlirValue value) {
  MlirOperation op = hy_definer(value);
  return hy_is(op, HY_ARITH_CONSTANT) && mlirFloatAttrGetValueDouble(hy_attr(op, HY_ATTR_VALUE)) == 0;
}

/* This may change the sign of a zero, which does not matter to an adjoint. A replay has filled its own tensors, so its
 * loads do not come here. */
static void fold_additions(HyArena *arena, MlirValue zero) {
  HyOps users = hy_users(arena, zero);
  HY_EACH (user, users)
    if (hy_is(*user, HY_ARITH_ADDF) && is_zero(hy_operand(*user, 0)) != is_zero(hy_operand(*user, 1)))
      hy_replace(*user, hy_operand(*user, hy_same(hy_operand(*user, 0), zero)));
}

static void drop_dead_stores(HyArena *arena, MlirOperation function) {
  HyOps dead = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
  HY_EACH (group, groups) {
    HyAccesses loads = {0};
    HY_EACH (access, *group)
      if (!access->writes)
        HY_PUSH(arena, &loads, *access);
    HY_EACH (access, *group)
      if (access->writes && hy_is_temporary(access->tensor) && !hy_any_after(loads, access, HY_NO_OP))
        HY_PUSH(arena, &dead, access->op);
  }
  HY_EACH (store, dead)
    hy_erase(*store);
}

void hy_propagate_zeros(HyArena *arena, MlirOperation function, bool keeps_stencils) {
  drop_dead_stores(arena, function);
  HyOps loads = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
  HY_EACH (group, groups) {
    MlirValue tensor = group->items[0].tensor;
    HyAccesses stores = hy_only_stores(arena, *group);
    if (!hy_definer(tensor).ptr || !hy_is_float(hy_type(tensor)) ||
        (keeps_stencils && hy_rank(tensor) && stores.count > 1))
      continue;
    HY_EACH (access, *group)
      if (!access->writes && !hy_any_before(stores, access, HY_NO_OP))
        HY_PUSH(arena, &loads, access->op);
  }
  HY_EACH (load, loads) {
    HyBuilder b = hy_before(arena, *load);
    MlirValue zero = hy_zero(&b, hy_type(hy_result(*load)));
    hy_replace(*load, zero);
    fold_additions(arena, zero);
  }
  hy_simplify(function);
}
