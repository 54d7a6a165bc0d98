/* Needs: launches of one thread, whose temporaries are small.
 * Leaves: where teams would share rows whose length only the call knows, a copy of the launch for short rows and one
 * for rows that fit a team's registers. In each the loops over a row have a constant limit, by which the team is sized.
 */
#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/plan.h"

#include "rewrite/tidy.h"

enum { MOST_OPERATIONS = 160 };

typedef struct Version {
  int64_t longest;
  int members;
} Version;

/* True if every spread is one loop, and all have the same open bounds. */
static bool find_row(HyArena *arena, const HyPlan *plan, HyBounds *row) {
  if (!plan->band.count || !plan->spreads.count || plan->across)
    return false;
  MlirOperation first = plan->spreads.items[0].loops.items[0];
  *row = hy_bounds(arena, first);
  HY_EACH (spread, plan->spreads)
    if (spread->loops.count > 1 ||
        !hy_linear_equal(hy_bounds(arena, spread->loops.items[0]).upper.items[0], row->upper.items[0]))
      return false;
  return row->upper.count == 1 && !hy_bounds_inside(*row, plan->launch) && hy_may_be_long(arena, first) &&
         hy_has_modest_bounds(arena, first);
}

/* Returns the launch for longer rows. */
static MlirOperation add_version(HyArena *arena, MlirOperation launch, HyLinear end, Version version) {
  HyBuilder b = hy_before(arena, launch);
  HyLinear longest = hy_linear_constant(version.longest);
  MlirValue fits = hy_below(&b, end, hy_linear_shift(longest, 1));
  if (!fits.ptr)
    return launch;
  MlirOperation rest = hy_version_launch(arena, launch, fits);
  HyOps loops = hy_collect(arena, hy_innermost(hy_band_of(arena, launch)), HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    HyBounds bounds = hy_bounds(arena, *loop);
    if (hy_linear_equal(bounds.upper.items[0], end))
      hy_set_bounds(arena, *loop, hy_bounds_below(arena, bounds, longest));
  }
  hy_set_int_attr(launch, HY_TEAM, version.members);
  return rest;
}

static bool version(HyArena *arena, MlirOperation launch) {
  HyOps ops = hy_collect(arena, launch, NULL);
  bool is_open = false;
  HY_EACH (op, ops)
    is_open |= hy_is_loop(*op) && hy_may_be_long(arena, *op);
  HyOps band = is_open && ops.count <= MOST_OPERATIONS ? hy_band_of(arena, launch) : (HyOps){0};
  if (!band.count || !hy_loop_depth(hy_innermost(band)) || hy_has_attr(launch, HY_TEAM))
    return false;
  band = hy_promoted_band_of(arena, launch);
  HyPlan plan = hy_plan_launch(arena, launch, band);
  HyBounds row;
  if (find_row(arena, &plan, &row) && !hy_team_arrays(arena, &plan).count) {
    hy_remark(plan.spreads.items[0].loops.items[0], "versions", "the size of its teams depends on its length");
    int64_t short_row = hy_gpu_around(launch).short_row;
    launch = add_version(arena, launch, row.upper.items[0], (Version){short_row, 8});
    add_version(arena, launch, row.upper.items[0], (Version){32 * short_row, 128});
  }
  return true;
}

static bool version_rows(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= version(arena, *launch);
  return changed;
}

HY_EDIT_PASS(hy_gpu_version_rows, "hybrid-gpu-version-rows", "Copy a launch for rows of different lengths",
             version_rows, true);
