/* recompute b e: writes the nests from loop b to loop e anew, with one for each result. A product that they kept for
 * each row and key is computed again wherever it is needed, and only the other reductions are stored. `apart` keeps
 * results that could share their scores in nests of their own.
 *
 *   for i:                                       for i: top[i] = max of q[i] . k[j]
 *     for j: s[j] = q[i] . k[j]; top = ...   =>  for j, d:
 *     for j, d:                                    for i:
 *       dv[j, d] += exp(s[j] - top) * g[i, d]        dv[j, d] += exp(q[i] . k[j] - top[i]) * g[i, d]
 */
#include "schedule/steps/gpu/recompute.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "schedule/tiles/nests.h"

#include <string.h>

static bool stores(HyArena *arena, MlirOperation op) {
  HyAccesses accesses = hy_accesses_in(arena, op);
  HY_EACH (access, accesses)
    if (access->writes)
      return true;
  return false;
}

bool hy_may_stand_among_nests(HyArena *arena, MlirOperation op) {
  HyOps ops = hy_collect(arena, op, NULL);
  HY_PUSH(arena, &ops, op);
  HY_EACH (each, ops)
    if (!hy_is_pure(*each) && !hy_is_load(*each) && !hy_is_loop(*each) && !hy_is(*each, HY_SCF_IF) &&
        !hy_is(*each, HY_HYBRID_CHECK) && !hy_is(*each, HY_MEMREF_ALLOCA) && !hy_is(*each, HY_HYBRID_OUTPUT_TENSOR) &&
        !hy_is(*each, HY_SCF_YIELD) && !hy_is(*each, HY_AFFINE_YIELD))
      return false;
  return true;
}

const char *hy_find_nests(HyArena *arena, MlirOperation first, MlirOperation last, HyOps *nests) {
  if (mlirOperationGetBlock(first).ptr != mlirOperationGetBlock(last).ptr ||
      (first.ptr != last.ptr && !mlirOperationIsBeforeInBlock(first, last)))
    return "the second loop must come after the first, in the same block";
  HyAccesses others = {0};
  for (MlirOperation op = first; op.ptr != hy_next(last).ptr; op = hy_next(op)) {
    if ((hy_is_loop(op) || hy_is_store(op)) && stores(arena, op)) {
      HY_PUSH(arena, nests, op);
      continue;
    }
    if (!hy_may_stand_among_nests(arena, op))
      return "a statement between them is neither a loop nor an access";
    HyAccesses loads = hy_accesses_in(arena, op);
    HY_EACH (load, loads)
      HY_PUSH(arena, &others, *load);
  }
  HY_EACH (load, others)
    HY_EACH (nest, *nests)
      if (hy_is_written_in(arena, load->tensor, *nest))
        return hy_format(arena, "'%s' is read between the nests", hy_tensor_name(arena, load->tensor));
  return nests->count ? NULL : "it stores nothing";
}

static const char *recompute(HyStep *step) {
  HyArena *arena = step->arena;
  HyOps nests = {0};
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle || (obstacle = hy_find_nests(arena, step->operands.items[0].op, step->operands.items[1].op, &nests)))
    return obstacle;
  if (step->operands.count > 2 && strcmp(step->operands.items[2].word, "apart") != 0)
    return "the only word that may follow the loops is 'apart'";
  HY_EACH (nest, nests)
    if (hy_collect(arena, *nest, HY_HYBRID_CHECK).count)
      return "its checks must first leave it, by 'hoist-checks'";
  HyBuilder b = hy_after(arena, step->operands.items[1].op);
  HyNewNests made = {0};
  if ((obstacle = hy_write_anew(&b, nests, step->operands.count == 2, &made)))
    return obstacle;
  HY_EACH (nest, made) {
    if (nest->sweeps)
      hy_remark(nest->loop, "recomputed", "each result has a nest of its own, which computes its scores again");
    HY_PUSH(arena, &step->made, nest->loop);
  }
  HY_EACH (nest, nests)
    hy_erase(*nest);
  return NULL;
}

const HyStepKind hy_recompute_step = {"recompute", "FIRST LAST [apart]", "ll?w", HY_GPU_ONLY, recompute};
