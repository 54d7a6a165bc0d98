/* Drops what cannot affect a kernel's results. */
#include "ir/access.h"
#include "ir/loop.h"
#include "passes/rewrite/tidy.h"

static bool has_used_result(MlirOperation op) {
  for (int i = 0; i < hy_result_count(op); i++)
    if (hy_is_used(mlirOperationGetResult(op, i)))
      return true;
  return false;
}

static bool is_hollow(MlirOperation op) {
  for (int region = 0; region < hy_region_count(op); region++) {
    MlirBlock block = hy_block(op, region);
    if (block.ptr && mlirBlockGetFirstOperation(block).ptr != mlirBlockGetTerminator(block).ptr)
      return false;
  }
  return true;
}

static bool awaits_check(HyArena *arena, MlirOperation store) {
  HyAccess access;
  HyValues values = {0};
  hy_access_of(arena, store, &access);
  for (int axis = 0; axis < access.rank; axis++)
    hy_linear_values(arena, access.index[axis], &values);
  HY_EACH (value, values)
    if (hy_is(hy_definer(*value), "hybrid.check_index"))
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

/* True if it dropped stores, which may have left dead code behind it. */
static bool sweep(HyArena *arena, MlirOperation function) {
  bool again = false;
  HyOps ops = hy_collect(arena, function, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    if (hy_is(op, "memref.alloca"))
      again |= drop_unread(arena, op);
    else if (!has_used_result(op) &&
             (hy_region_count(op) ? is_hollow(op)
                                  : hy_is_pure(op) || hy_is_load(op) || hy_is(op, "hybrid.vector_load")))
      hy_erase(op);
  }
  return again;
}

void hy_drop_dead_code(HyArena *arena, MlirOperation function) {
  /* A long chain of dead temporaries loses one link a round; the code generator removes what is left. */
  enum { ROUNDS = 4 };
  for (int round = 0; round < ROUNDS && sweep(arena, function); round++)
    continue;
}
