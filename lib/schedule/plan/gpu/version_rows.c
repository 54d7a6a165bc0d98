/* Needs: launches of one thread, whose temporaries are small.
 * Leaves: where teams would share rows whose length only the call knows, a copy of the launch for short rows and one
 * for rows that fit a team's registers.
 *
 *   gpu.launch:                       short-rows j 64       if n <= 64:     gpu.launch: ...
 *     for i: for j in range(n): ...   short-rows j 2048     elif n <= 2048: gpu.launch: ...
 *                                           =>              else:           gpu.launch: ...
 */
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/teams.h"
#include "schedule/plan/propose.h"

enum { MOST_OPERATIONS = 160, VERSIONS = 2, GROWTH = 32 };

/* The first spread, if every one is one loop and all have the same open bounds; else null. */
static MlirOperation find_row(HyArena *arena, const HyMapping *mapping) {
  if (!mapping->band.count || !mapping->spreads.count || mapping->across || hy_team_arrays(arena, mapping).count)
    return HY_NO_OP;
  MlirOperation first = mapping->spreads.items[0].loops.items[0];
  HyLinear end = hy_bounds(arena, first).upper.items[0];
  HY_EACH (spread, mapping->spreads)
    if (spread->loops.count > 1 || !hy_linear_equal(hy_bounds(arena, spread->loops.items[0]).upper.items[0], end))
      return HY_NO_OP;
  return hy_may_be_long(arena, first) ? first : HY_NO_OP;
}

static bool version(HyArena *arena, MlirOperation launch) {
  HyOps ops = hy_collect(arena, launch, NULL);
  bool is_open = false;
  HY_EACH (op, ops)
    is_open |= hy_is_loop(*op) && hy_may_be_long(arena, *op);
  HyOps band = is_open && ops.count <= MOST_OPERATIONS ? hy_band_of(arena, launch) : (HyOps){0};
  if (!band.count || !hy_loop_depth(hy_innermost(band)) || hy_has_attr(launch, HY_TEAM) ||
      hy_has_attr(launch, HY_OTHERWISE))
    return false;
  bool changed = hy_propose_scalars(arena, launch);
  HyMapping mapping = hy_plan_launch(arena, launch);
  MlirOperation row = find_row(arena, &mapping);
  int64_t longest = hy_gpu_around(launch).short_row;
  for (int i = 0; i < VERSIONS && row.ptr; i++, longest *= GROWTH) {
    HyOutcome outcome = hy_propose(arena, row, &hy_short_rows_step, HY_OPERANDS({row}, {.number = longest}));
    row = outcome.taken ? outcome.made.items[0] : HY_NO_OP;
    changed |= outcome.taken;
  }
  return changed;
}

static bool version_rows(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= version(arena, *launch);
  return changed;
}

HY_PLAN_PASS(hy_gpu_version_rows, "hybrid-gpu-version-rows", "Copy a launch for rows of different lengths",
             version_rows, true);
