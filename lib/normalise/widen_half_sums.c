/* Needs: affine loops as the user nested them, since they decide where a sum is rounded.
 * Leaves: each half-precision sum or product that may be reordered kept in float32, and rounded once after its loop.
 *
 *   for i:                   wide = float32(h[0])
 *     h[0] += x[i]     =>    for i: wide += float32(x[i])
 *                            h[0] = float16(wide)
 */
#include "analysis/dependence.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "ir/math_mode.h"
#include "pipeline/passes.h"
#include "rewrite/shadow.h"
#include "rewrite/tidy.h"

#include <string.h>

/* The loops of one `grid` share their place. */
static void report(HyArena *arena, MlirOperation op, MlirOperation loop) {
  if (!hy_explaining(op))
    return;
  const char *place = hy_location_path(arena, mlirOperationGetLocation(loop));
  int axis = 0;
  for (MlirOperation outer = hy_parent(loop); outer.ptr; outer = hy_parent(outer))
    axis += hy_is_loop(outer) && strcmp(hy_location_path(arena, mlirOperationGetLocation(outer)), place) == 0;
  hy_remark(op, "unrounded", "%s %s %d", hy_location_path(arena, mlirOperationGetLocation(op)), place, axis);
}

/* A product that fuses with its addition is not rounded. */
static MlirValue widen_term(HyBuilder *b, MlirOperation user, MlirValue term, MlirType wide, MlirOperation loop) {
  MlirOperation product = hy_definer(term);
  if (hy_is(user, HY_ARITH_MULF) || !hy_is(product, HY_ARITH_MULF) || !hy_has_fast_math_flag(product, "contract"))
    return hy_convert(b, HY_ARITH_EXTF, term, wide);
  report(b->arena, product, loop);
  MlirValue first = hy_convert(b, HY_ARITH_EXTF, hy_operand(product, 0), wide);
  MlirValue second = hy_convert(b, HY_ARITH_EXTF, hy_operand(product, 1), wide);
  return hy_result(hy_rebuild(b, product, HY_VALUES(first, second), HY_TYPES(wide)));
}

/* Follows the only uses from a load of the wide temporary to its store. */
static void widen_chain(HyArena *arena, MlirValue value, MlirOperation loop) {
  MlirType wide = hy_type(value);
  for (MlirOperation op; !hy_is_store(op = hy_users(arena, value).items[0]); value = hy_result(op)) {
    HyBuilder b = hy_before(arena, op);
    int other = hy_same(hy_operand(op, 0), value);
    if (!mlirTypeEqual(hy_type(hy_operand(op, other)), wide))
      mlirOperationSetOperand(op, other, widen_term(&b, op, hy_operand(op, other), wide, loop));
    mlirValueSetType(hy_result(op), wide);
    report(arena, op, loop);
  }
}

/* True if the accesses are nothing but updates. */
static bool only_updates(HyArena *arena, MlirOperation loop, HyAccesses accesses) {
  HyDependences dependences = hy_dependences_among(arena, loop, accesses);
  return dependences.carry == HY_REDUCING && dependences.reductions.items[0].whole;
}

static bool widen(HyArena *arena, MlirOperation loop, HyAccesses accesses) {
  MlirType type = hy_type(accesses.items[0].tensor);
  if (!hy_is_float(type) || hy_bits(type) > 16)
    return false;
  HyDependences dependences = hy_dependences_among(arena, loop, accesses);
  if (dependences.carry != HY_REDUCING)
    return false;
  HyReduction reduction = dependences.reductions.items[0];
  if (!hy_combines_by(&reduction.update, HY_ARITH_ADDF) && !hy_combines_by(&reduction.update, HY_ARITH_MULF))
    return false; /* A minimum or a maximum is exact in any type. */
  if (!reduction.whole)
    accesses = hy_isolated_accesses(arena, loop, accesses, &reduction.update.store);
  if (!accesses.count || !only_updates(arena, loop, accesses))
    return false;
  hy_remark(loop, "widened", "'%s' is accumulated in float32", hy_tensor_name(arena, accesses.items[0].tensor));
  MlirValue wide = hy_shadow(arena, loop, accesses, mlirF32TypeGet(mlirOperationGetContext(loop)));
  HyAccesses moved = hy_accesses_to(arena, wide, loop);
  HY_EACH (access, moved)
    if (!access->writes)
      widen_chain(arena, hy_result(access->op), loop);
  return true;
}

static bool widen_half_sums(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    HyAccessGroups groups = hy_accesses_by_tensor(arena, *loop);
    HY_EACH (group, groups)
      changed |= widen(arena, *loop, *group);
  }
  return changed;
}

HY_EDIT_PASS(hy_widen_half_sums, "hybrid-widen-half-sums", "Keep half-precision sums and products in float32",
             widen_half_sums, false);
