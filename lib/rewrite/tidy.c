#include "rewrite/tidy.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/loop.h"

static bool makes_type(MlirOperation op, bool (*is)(MlirType)) {
  for (int i = 0; i < hy_result_count(op); i++)
    if (is(hy_type(mlirOperationGetResult(op, i))))
      return true;
  return false;
}

static bool is_scheduled(MlirOperation op) {
  return hy_touched_tensor(op, &(bool){false}).ptr ? !hy_is_load(op) && !hy_is_store(op)
                                                   : hy_name_starts(op, "gpu.") || hy_is(op, HY_HYBRID_MMA) ||
                                                         hy_is(op, HY_HYBRID_PTX) || hy_is(op, HY_HYBRID_TENSOR_MAP);
}

/* True if the view is the one way to its memory, so that it overlaps nothing. */
static bool is_only_view(HyArena *arena, MlirOperation view) {
  HyOps users = hy_users(arena, hy_operand(view, 0));
  HY_EACH (user, users)
    if (user->ptr != view.ptr && !hy_is(*user, HY_FUNC_RETURN) && !hy_is(*user, HY_MEMREF_DIM))
      return false;
  return hy_known_bytes(hy_result(view)) >= 0;
}

static bool is_known(HyArena *arena, MlirOperation op, bool on_vectors) {
  static const char *const plain[] = {HY_AFFINE_YIELD, HY_SCF_YIELD,   HY_SCF_IF,         HY_HYBRID_CHECK,
                                      HY_HYBRID_SCOPE, HY_FUNC_RETURN, HY_HYBRID_PREFETCH};
  if (hy_is(op, HY_MEMREF_ALLOCA) || hy_is(op, HY_HYBRID_OUTPUT_TENSOR))
    return mlirAttributeIsAAffineMap(mlirMemRefTypeGetLayout(hy_type(hy_result(op)))) &&
           (hy_is(op, HY_MEMREF_ALLOCA) || hy_has_attr(op, HY_ATTR_UNINITIALIZED));
  if (hy_is(op, HY_HYBRID_ALIGN))
    return on_vectors && !hy_has_attr(op, HY_ATTR_IS_WRITTEN);
  if (hy_is(op, HY_MEMREF_COLLAPSE_SHAPE))
    return is_only_view(arena, op);
  if (makes_type(op, mlirTypeIsAMemRef) || (!on_vectors && makes_type(op, mlirTypeIsAVector)))
    return false;
  if (hy_is_pure(op) || hy_is(op, HY_HYBRID_TASKS))
    return true;
  if (hy_is_loop(op))
    return !hy_result_count(op) && hy_read_bounds(arena, op, &(HyBounds){0});
  for (int i = 0; i < HY_COUNT(plain); i++)
    if (hy_is(op, plain[i]))
      return true;
  return hy_access_of(arena, op, &(HyAccess){0}) || (on_vectors && is_scheduled(op));
}

void hy_simplify(MlirOperation function) {
  HyArena own = {0};
  hy_fold_and_merge(&own, function);
  hy_drop_dead_code(&own, function);
  hy_arena_free(&own);
}

bool hy_open_scopes(HyArena *arena, MlirOperation function) {
  HyOps scopes = hy_collect(arena, function, HY_HYBRID_SCOPE);
  HY_EACH (scope, scopes) {
    HyBuilder b = hy_before(arena, *scope);
    hy_move_block(&b, hy_body(*scope));
    hy_erase(*scope);
  }
  return scopes.count > 0;
}

bool hy_can_edit(HyArena *arena, MlirOperation function, bool on_vectors) {
  if (!hy_body(function).ptr || mlirBlockGetNextInRegion(hy_body(function)).ptr)
    return false;
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (!is_known(arena, *op, on_vectors))
      return false;
  return true;
}

bool hy_edit(HyArena *arena, MlirOperation function, HyEdit *edit, bool on_vectors) {
  if (!hy_can_edit(arena, function, on_vectors))
    return true;
  bool opened = hy_open_scopes(arena, function);
  bool changed = edit(arena, function);
  if (changed)
    hy_simplify(function);
  if (changed || opened)
    hy_restore_affine_form(arena, function);
  return true;
}
