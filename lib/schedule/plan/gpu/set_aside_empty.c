/* Needs: launches of one thread.
 * Leaves: a copy of each short, parallel launch for the case that a tensor under a padding guard is empty.
 *
 *   gpu.launch:                               set-aside-empty i    if len(x) > 0: gpu.launch: ...
 *     y[i] = x[i] if i < len(x) else 0               =>            else:          gpu.launch: ...
 */
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/propose.h"

enum { MOST_OPERATIONS = 600 };

static bool is_worth_a_copy(HyArena *arena, MlirOperation launch) {
  return !hy_has_attr(launch, HY_OTHERWISE) && hy_collect(arena, launch, HY_SCF_IF).count &&
         hy_collect(arena, launch, NULL).count <= MOST_OPERATIONS && hy_band_of(arena, launch).count;
}

static bool set_aside_empty(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    if (is_worth_a_copy(arena, *launch))
      changed |= hy_propose(arena, *launch, &hy_set_aside_empty_step, HY_OPERANDS({hy_nest_of(arena, *launch)})).taken;
  return changed;
}

HY_PLAN_PASS(hy_gpu_set_aside_empty, "hybrid-gpu-set-aside-empty",
             "Give empty tensors under padding guards a launch of their own", set_aside_empty, true);
