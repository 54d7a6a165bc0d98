#include "schedule/rehearsal.h"

#include "ir/clone.h"

MlirOperation hy_begin_rehearsal(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_after(arena, loop);
  MlirOperation scope = hy_build(&b, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  b = hy_at_start(arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  return hy_clone(&b, loop, &(HyMap){0});
}

void hy_end_rehearsal(MlirOperation copy) {
  HY_ASSERT(hy_is(hy_parent(copy), HY_HYBRID_SCOPE));
  hy_erase(hy_parent(copy));
}
