/* Needs: marked loops, whose accumulators are scalars.
 * Leaves: a sum of its own for each dot product of integers that the rows or the columns of a register tile have in
 * common, so that jamming keeps one for all of them.
 *
 *   for i:  {hybrid.copies = 4}               for i:  {hybrid.copies = 4}
 *     for k:                            =>      shared = 0
 *       s += dot(a[i, k], b[k])                 for k: s += dot(a[i, k], b[k]); shared += dot(c, b[k])
 *       s -= dot(c, b[k])                       s -= shared
 */
#include "analysis/dependence.h"
#include "analysis/variation.h"
#include "ir/clone.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"

static bool is_common(HyArena *arena, MlirOperation dot) {
  HyOps around = hy_loops_around(arena, dot, HY_NO_OP);
  HY_EACH (loop, around) {
    HyVariation variation = hy_marked_copies(*loop) > 1 ? hy_variation(arena, *loop) : (HyVariation){0};
    if (hy_marked_copies(*loop) > 1 && !hy_varies(&variation, hy_result(dot)))
      return true;
  }
  return false;
}

static void set_apart(HyArena *arena, MlirOperation loop, MlirOperation add, MlirValue scalar) {
  HyBuilder b = hy_before(arena, loop);
  MlirType type = hy_type(hy_result(add));
  MlirValue shared = hy_temporary(&b, type, 0, NULL);
  hy_store(&b, hy_zero(&b, type), shared, NULL);
  b = hy_before(arena, add);
  hy_store(&b, hy_binary(&b, HY_ARITH_ADDI, hy_load(&b, shared, NULL), hy_operand(add, 1)), shared, NULL);
  b = hy_after(arena, loop);
  MlirValue old = hy_load(&b, scalar, NULL);
  hy_store(&b, hy_result(hy_rebuild(&b, add, HY_VALUES(old, hy_load(&b, shared, NULL)), HY_TYPES(type))), scalar, NULL);
  hy_replace(add, hy_operand(add, 0));
}

static bool share_in_sum(HyArena *arena, const HyAccess *store) {
  MlirOperation loop = hy_enclosing(store->op, HY_AFFINE_FOR);
  HyUpdate sum;
  if (!loop.ptr || store->rank || hy_defined_in(store->tensor, loop) || !hy_update_of(arena, store, &sum) ||
      !hy_combines_by(&sum, HY_ARITH_ADDI) || hy_accesses_to(arena, store->tensor, loop).count != 2)
    return false;
  bool changed = false;
  for (int i = 1; i < sum.chain.count; i++) {
    MlirOperation dot = hy_definer(hy_operand(sum.chain.items[i], 1));
    if (hy_is(dot, HY_HYBRID_DOT) && is_common(arena, dot)) {
      set_apart(arena, loop, sum.chain.items[i], store->tensor);
      changed = true;
    }
  }
  return changed;
}

static bool share_terms(HyArena *arena, MlirOperation function) {
  if (!hy_collect(arena, function, HY_HYBRID_DOT).count)
    return false;
  bool changed = false;
  HyAccesses accesses = hy_accesses_in(arena, function);
  HY_EACH (access, accesses)
    changed |= access->writes && share_in_sum(arena, access);
  return changed;
}

HY_EDIT_PASS(hy_cpu_share_terms, "hybrid-cpu-share-terms", "Sum apart the terms that a register tile's rows share",
             share_terms, false);
