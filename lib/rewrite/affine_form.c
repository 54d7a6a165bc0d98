/* Gives each access the dialect that its indices allow, and each loop the scope that its bounds need. */
#include "ir/access.h"
#include "ir/loop.h"
#include "rewrite/tidy.h"

static bool is_affine_input(MlirValue value, MlirOperation scope) {
  MlirOperation definer = hy_definer(value);
  return !definer.ptr || hy_parent(definer).ptr == scope.ptr || !hy_contains(scope, definer);
}

static bool are_affine_inputs(HyValues values, MlirOperation scope) {
  HY_EACH (value, values)
    if (!is_affine_input(*value, scope))
      return false;
  return true;
}

static void restore_access(HyArena *arena, const HyAccess *access, MlirOperation scope) {
  HyValues values = {0};
  for (int axis = 0; axis < access->rank; axis++)
    hy_linear_values(arena, access->index[axis], &values);
  bool affine = are_affine_inputs(values, scope);
  if (affine != hy_name_starts(access->op, "affine."))
    hy_redirect(arena, access->op, access->tensor, access->index, affine);
}

static MlirOperation wrap_in_scope(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_before(arena, loop);
  MlirOperation scope = hy_build(&b, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  HyBuilder inside = hy_at_start(arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  hy_insert(&inside, loop);
  return scope;
}

static void restore_inside(HyArena *arena, MlirOperation parent, MlirOperation scope) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      HyAccess access;
      if (hy_access_of(arena, op, &access))
        restore_access(arena, &access, scope);
      else if (hy_is_loop(op) && !are_affine_inputs(hy_bounds_values(arena, hy_bounds(arena, op)), scope))
        restore_inside(arena, op, wrap_in_scope(arena, op));
      else
        restore_inside(arena, op,
                       hy_is(op, HY_HYBRID_TASKS) || hy_is(op, HY_GPU_LAUNCH) || hy_is(op, HY_HYBRID_SCOPE) ? op
                                                                                                            : scope);
    }
}

void hy_restore_affine_form(HyArena *arena, MlirOperation function) {
  restore_inside(arena, function, function);
}
