#include "rewrite/fuse.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"

/* True if `later` may change places with `earlier`, of which at least one holds no region. */
static bool can_pass(HyArena *arena, MlirOperation earlier, MlirOperation later) {
  for (int i = 0; i < hy_result_count(earlier); i++) {
    HyOps users = hy_users(arena, mlirOperationGetResult(earlier, i));
    HY_EACH (user, users)
      if (hy_contains(later, *user))
        return false;
  }
  bool is_plain = !hy_region_count(earlier);
  MlirOperation other = is_plain ? later : earlier;
  HyAccess access;
  if (!hy_access_of(arena, is_plain ? earlier : later, &access))
    return true;
  return access.writes ? !hy_accesses_to(arena, access.tensor, other).count
                       : !hy_is_written_in(arena, access.tensor, other);
}

/* Finds the statements between the two that need the first, and so must go below the second. False if one cannot. */
static bool find_sinking(HyArena *arena, MlirOperation first, MlirOperation second, HyOps *sinking) {
  for (MlirOperation op = hy_next(first); op.ptr != second.ptr; op = hy_next(op)) {
    if (hy_region_count(op))
      return false;
    bool rises = can_pass(arena, first, op);
    HY_EACH (earlier, *sinking)
      rises = rises && can_pass(arena, *earlier, op);
    if (rises)
      continue;
    if (!(hy_is_pure(op) || hy_is_load(op) || hy_is_store(op)) || !can_pass(arena, op, second))
      return false;
    HY_PUSH(arena, sinking, op);
  }
  return true;
}

bool hy_can_adjoin(HyArena *arena, MlirOperation first, MlirOperation second) {
  return find_sinking(arena, first, second, &(HyOps){0});
}

void hy_adjoin(HyArena *arena, MlirOperation first, MlirOperation second) {
  HyOps sinking = {0};
  find_sinking(arena, first, second, &sinking);
  HyBuilder b = hy_after(arena, second);
  HY_EACH (op, sinking)
    hy_insert(&b, *op);
  b = hy_before(arena, first);
  while (hy_next(first).ptr != second.ptr)
    hy_insert(&b, hy_next(first));
}

void hy_join_loops(HyArena *arena, MlirOperation first, MlirOperation second) {
  hy_adjoin(arena, first, second);
  hy_remove_attr(first, HY_APART);
  HyBuilder b = hy_at_end(arena, hy_body(first));
  MlirLocation locations[] = {mlirOperationGetLocation(first), mlirOperationGetLocation(second)};
  if (hy_location_name(locations[0])) {
    hy_remark(first, "fused", "with the next loop");
    hy_remark(second, "fused", "with the loop before it");
    mlirOperationSetLocation(first, mlirLocationFusedGet(b.context, 2, locations, (MlirAttribute){NULL}));
  } else {
    mlirOperationSetLocation(first, locations[1]);
  }
  mlirValueReplaceAllUsesOfWith(hy_variable(second), hy_variable(first));
  hy_move_block(&b, hy_body(second));
  hy_erase(second);
}
