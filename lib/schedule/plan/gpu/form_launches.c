/* Needs: affine loops.
 * Leaves: host code around launches of one thread. A parallel nest that is not tiny has a launch to itself, and a
 * sequential loop with enough parallel work in each iteration stays on the host.
 *
 *   for t in range(10):                  host t, launch i, launches    for t in range(10):
 *     for i in range(100000): ...                    =>                  gpu.launch: for i in range(100000): ...
 */
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"

static bool is_nest(HyArena *arena, MlirOperation loop) {
  bool is_small = hy_typical_work(arena, loop) < hy_gpu_around(loop).nest_work && !hy_may_be_long(arena, loop) &&
                  !hy_holds_mark(arena, loop, HY_THREADS);
  return !is_small && hy_atomic_band_from(arena, loop).count;
}

static void mark_inside(HyArena *arena, MlirOperation parent);

static void mark(HyArena *arena, MlirOperation op) {
  bool is_opened = hy_has_attr(op, HY_HOST) || hy_holds_mark(arena, op, HY_OWN_LAUNCH) ||
                   !hy_find_size_values(arena, op, &(HyValues){0});
  if (!is_opened && hy_is_loop(op) && (hy_has_attr(op, HY_THREADS) || is_nest(arena, op))) {
    hy_propose(arena, op, &hy_launch_step, HY_OPERANDS({op}));
    return;
  }
  if (!is_opened && (hy_result_count(op) || !hy_holds_parallel_work(arena, op)))
    return;
  if (!is_opened && hy_is_loop(op))
    hy_propose(arena, op, &hy_host_step, HY_OPERANDS({op}));
  mark_inside(arena, op);
}

static void mark_inside(HyArena *arena, MlirOperation parent) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region))
      if (hy_region_count(op) && !hy_has_attr(op, HY_OWN_LAUNCH))
        mark(arena, op);
}

static bool form_as_marked(HyArena *arena, MlirOperation function) {
  return hy_propose(arena, function, &hy_launches_step, HY_NO_OPERANDS).taken;
}

static bool form_launches(HyArena *arena, MlirOperation function) {
  mark_inside(arena, function);
  return form_as_marked(arena, function);
}

static bool run(HyArena *arena, MlirOperation function) {
  hy_run_needed_stage(arena, function, form_launches, form_as_marked, false);
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (hy_is_store(*op) && !hy_launch_around(*op).ptr) {
      hy_error(mlirOperationGetLocation(function), "this function holds operations that cannot be mapped to a GPU");
      return false;
    }
  return true;
}

const HyPass hy_gpu_form_launches = {.name = "hybrid-gpu-form-launches",
                                     .summary = "Divide a function into host code and launches of one thread",
                                     .anchor = HY_FUNC_FUNC,
                                     .run = run};
