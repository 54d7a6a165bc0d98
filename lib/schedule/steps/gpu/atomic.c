/* atomic i: the loop's updates become atomic, so that it joins the independent loops around it. The launch touches such
 * a tensor in no other way, so later steps need not order them.
 *
 *   for i: count[x[i]] += 1    =>    for i: atomic_add(count[x[i]], 1)
 */
#include "analysis/order.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char *atomic(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HyOps band = hy_band_of(arena, launch);
  if (loop.ptr != (band.count ? hy_only_child(hy_innermost(band)) : hy_nest_of(arena, launch)).ptr)
    return "it must be the first loop of its launch's perfect nest whose iterations are not independent";
  HyDependences dependences = hy_dependences(arena, loop, loop);
  if (dependences.carry != HY_REDUCING)
    return dependences.carry == HY_SEQUENTIAL ? hy_describe_dependence(arena, &dependences) : "it shares no update";
  HY_EACH (reduction, dependences.reductions)
    if (!hy_has_atomic_form(reduction))
      return hy_format(arena,
                       hy_must_sum_in_order(reduction) ? "atomic updates of '%s' would not be deterministic"
                                                       : "no atomic instruction makes its updates of '%s'",
                       hy_tensor_name(arena, reduction->update.store.tensor));
  HY_EACH (reduction, dependences.reductions) {
    MlirValue tensor = reduction->update.store.tensor;
    hy_remark(loop, "atomic", "it updates '%s' atomically", hy_tensor_name(arena, tensor));
    hy_make_atomic(arena, tensor, loop);
  }
  return NULL;
}

const HyStepKind hy_atomic_step = {"atomic", "LOOP", "l", HY_GPU_ONLY, atomic};
