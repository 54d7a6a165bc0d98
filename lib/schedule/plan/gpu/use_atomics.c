/* Needs: launches of one thread.
 * Leaves: atomic updates wherever they turn a loop that scatters into part of a band that would otherwise be too
 * narrow.
 *
 *   for i in range(10**7):      atomic i    for i in range(10**7):
 *     count[x[i]] += 1             =>         atomic_add(count[x[i]], 1)
 */
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"

static bool use_atomics(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches) {
    HyOps band = hy_atomic_band_from(arena, hy_nest_of(arena, *launch));
    HY_EACH (loop, band)
      if (!hy_is_independent(arena, *loop, *loop))
        changed |= hy_propose(arena, *loop, &hy_atomic_step, HY_OPERANDS({*loop})).taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_use_atomics, "hybrid-gpu-use-atomics", "Let loops that scatter run in parallel", use_atomics, true);
