/* Needs: normalised affine loops.
 * Leaves: the loops as they are, and on each function the complete schedule that the planner would follow, for
 * `--hybrid-apply-schedule`. The planner tries its steps on a copy.
 *
 *   func.func @f(...) {    =>    func.func @f(...) attributes {hybrid.schedule = "...\0Avectorize j 8\0A...end\0A"} {
 */
#include "pipeline/budget.h"
#include "pipeline/passes.h"
#include "schedule/apply.h"
#include "target/gpu.h"

static bool plan_function(HyArena *arena, MlirOperation function) {
  MlirOperation copy = mlirOperationClone(function);
  mlirBlockInsertOwnedOperationAfter(mlirOperationGetBlock(function), function, copy);
  hy_set_flag(copy, HY_ATTR_RECORD);
  bool planned = true;
  for (const HyPass *const *pass = hy_targets_gpu(function) ? hy_gpu_scheduling_passes : hy_cpu_scheduling_passes;
       planned && *pass != &hy_close_schedule; pass++)
    planned = hy_run_pass(*pass, copy);
  hy_set_text_attr(function, HY_ATTR_SCHEDULE, hy_recorded_schedule(arena, copy));
  hy_erase(copy);
  return planned;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions)
    if (!plan_function(arena, *function))
      return false;
  return true;
}

const HyPass hy_plan_schedule = {.name = "hybrid-plan-schedule",
                                 .summary = "Write each function's schedule into its attribute, and apply nothing",
                                 .anchor = HY_BUILTIN_MODULE,
                                 .run = run};
