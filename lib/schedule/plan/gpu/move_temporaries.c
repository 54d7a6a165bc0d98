/* Needs: launches of one thread, in which the host can limit the size of every temporary.
 * Leaves: in each that has a loop, only temporaries that fit a thread's stack or a team's shared memory.
 *
 *   gpu.launch:                                          row = allocate((1000, 40000))
 *     for i in range(1000):              scratch         gpu.launch:
 *       row = allocate((40000,))           =>              for i in range(1000): ... row[i, j] ...
 */
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/teams.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"

static bool is_among(HyValues values, MlirValue value) {
  HY_EACH (each, values)
    if (hy_same(*each, value))
      return true;
  return false;
}

/* Their numbers among the launch's arrays, from 1. */
static HyNumbers find_large(HyArena *arena, MlirOperation launch, const HyMapping *teams) {
  HyValues team_arrays = teams ? hy_team_arrays(arena, teams) : (HyValues){0};
  HyNumbers large = {0};
  HyGpu gpu = hy_gpu_around(launch);
  int64_t room = hy_min(gpu.team_bytes, HY_TEAM_BYTES);
  int64_t own_room = 2 * (int64_t)gpu.own_bytes;
  HyValues arrays = hy_arrays_of(arena, launch);
  for (int i = 0; i < arrays.count; i++) {
    int64_t bytes = hy_known_bytes(arrays.items[i]);
    if (teams && hy_owned_axis(arena, teams, arrays.items[i]) >= 0)
      continue;
    bool is_shared = is_among(team_arrays, arrays.items[i]);
    if (bytes < 0 || bytes > room - HY_WIDEST_GPU_ACCESS || (!is_shared && bytes > hy_min(gpu.own_bytes, own_room))) {
      HY_PUSH(arena, &large, i + 1);
      continue;
    }
    room -= bytes + HY_WIDEST_GPU_ACCESS;
    own_room -= is_shared ? 0 : bytes;
  }
  return large;
}

/* Where they belong depends on whether teams will share them. */
static bool place(HyArena *arena, MlirOperation launch) {
  if (!hy_loop_depth(launch) || !find_large(arena, launch, NULL).count)
    return false;
  bool changed = hy_propose_scalars(arena, launch);
  HyMapping mapping = hy_plan_launch(arena, launch);
  HyNumbers large = find_large(arena, launch, mapping.members > 1 ? &mapping : NULL);
  HyStepOperands operands = hy_loop_operands(arena, (HyOps){hy_child_loops(arena, launch).items, 1});
  HY_PUSH(arena, &operands, (HyStepOperand){.number = hy_gpu_around(launch).scratch_bytes});
  HY_PUSH(arena, &operands, (HyStepOperand){.word = mapping.members == 1 || mapping.across ? "interleaved" : "apart"});
  HY_EACH (number, large)
    HY_PUSH(arena, &operands, (HyStepOperand){.number = *number});
  return (large.count && hy_propose(arena, launch, &hy_scratch_step, operands).taken) || changed;
}

static bool move_temporaries(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= place(arena, *launch);
  return changed;
}

static bool run(HyArena *arena, MlirOperation function) {
  return hy_run_needed_stage(arena, function, move_temporaries, move_temporaries, true);
}

const HyPass hy_gpu_move_temporaries = {
    .name = "hybrid-gpu-move-temporaries",
    .summary = "Move the temporaries that a thread or a block cannot hold to device memory",
    .anchor = HY_FUNC_FUNC,
    .run = run};
