#include "rewrite/fuse.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"

static bool can_rise(HyArena *arena, MlirOperation op, MlirOperation loop) {
  HyAccess access;
  if (!hy_access_of(arena, op, &access))
    return !hy_region_count(op);
  return access.writes ? !hy_accesses_to(arena, access.tensor, loop).count
                       : !hy_is_written_in(arena, access.tensor, loop);
}

bool hy_can_adjoin(HyArena *arena, MlirOperation first, MlirOperation second) {
  for (MlirOperation op = hy_next(first); op.ptr != second.ptr; op = hy_next(op))
    if (!can_rise(arena, op, first))
      return false;
  return true;
}

void hy_adjoin(HyArena *arena, MlirOperation first, MlirOperation second) {
  HyBuilder b = hy_before(arena, first);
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
