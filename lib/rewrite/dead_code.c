/* Drops what cannot affect a kernel's results. */
#include "ir/access.h"
#include "ir/loop.h"
#include "rewrite/tidy.h"

static bool has_used_result(MlirOperation op) {
  for (int i = 0; i < hy_result_count(op); i++)
    if (hy_is_used(mlirOperationGetResult(op, i)))
      return true;
  return false;
}

static bool has_no_effect(MlirOperation op) {
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (inner, hy_block(op, region))
      if (inner.ptr != mlirBlockGetTerminator(hy_block(op, region)).ptr && !has_no_effect(inner))
        return false;
  return hy_region_count(op) || hy_is_pure(op) || hy_is_load(op) || hy_is(op, HY_HYBRID_VECTOR_LOAD);
}

static bool awaits_check(HyArena *arena, MlirOperation store) {
  HyAccess access;
  HyValues values = {0};
  hy_access_of(arena, store, &access);
  for (int axis = 0; axis < access.rank; axis++)
    hy_linear_values(arena, access.index[axis], &values);
  HY_EACH (value, values)
    if (hy_is(hy_definer(*value), HY_HYBRID_CHECK_INDEX))
      return true;
  return false;
}

/* A store that may still raise an IndexError stays, even if nothing reads it. */
static bool drop_unread(HyArena *arena, MlirOperation temporary) {
  HyOps users = hy_users(arena, hy_result(temporary));
  HY_EACH (user, users)
    if (!hy_is_store(*user) || awaits_check(arena, *user))
      return false;
  HY_EACH (user, users)
    hy_erase(*user);
  hy_erase(temporary);
  return users.count > 0;
}

/* A branch that must stay need not compute a result that nothing uses. True if it did. */
static bool drop_results(HyArena *arena, MlirOperation branch) {
  bool dropped = false;
  for (int i = 0; i < hy_result_count(branch); i++)
    for (int arm = 0; arm < 2 && !hy_is_used(mlirOperationGetResult(branch, i)); arm++) {
      MlirOperation yield = mlirBlockGetTerminator(hy_block(branch, arm));
      if (hy_is(hy_definer(hy_operand(yield, i)), HY_ARITH_CONSTANT))
        continue;
      HyBuilder b = hy_before(arena, yield);
      mlirOperationSetOperand(yield, i, hy_zero(&b, hy_type(hy_operand(yield, i))));
      dropped = true;
    }
  return dropped;
}

/* True if it dropped stores or results, which may have left dead code behind it. */
static bool sweep(HyArena *arena, MlirOperation function) {
  bool again = false;
  HyOps ops = hy_collect(arena, function, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    if (hy_is(op, HY_MEMREF_ALLOCA))
      again |= drop_unread(arena, op);
    else if (!has_used_result(op) && has_no_effect(op))
      hy_erase(op);
    else if (hy_is(op, HY_SCF_IF))
      again |= drop_results(arena, op);
  }
  return again;
}

void hy_drop_dead_code(HyArena *arena, MlirOperation function) {
  /* A long chain of dead temporaries loses one link a round; the code generator removes what is left. */
  enum { ROUNDS = 4 };
  for (int round = 0; round < ROUNDS && sweep(arena, function); round++)
    continue;
}
