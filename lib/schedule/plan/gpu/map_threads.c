/* Needs: launches of one thread, whose temporaries are small.
 * Leaves: every launch mapped to blocks and threads, as lib/schedule/plan/gpu/plan.h describes. One with no parallel
 * loop runs on the first thread of one warp. */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/flatten.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/team.h"
#include "schedule/plan/gpu/passes.h"

#include "rewrite/tidy.h"

/* Where each block has its own copy of a tensor, few blocks take many turns. */
enum { BLOCKS_WITH_COPIES = 8 };

/* Loads under padding guards then merge with their neighbours, and none waits for the branch before it. */
static void flatten_padding(HyArena *arena, MlirOperation parent, MlirOperation launch) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      if (!hy_is_padding_guard(arena, op) || !hy_flatten_branch(arena, op, launch))
        flatten_padding(arena, op, launch);
    }
}

static void map_to_one_block(HyArena *arena, const HyPlan *plan) {
  MlirOperation launch = plan->launch;
  HyLinear thread = hy_thread_id(arena, launch);
  hy_size_launch(arena, launch, hy_linear_constant(1), plan->spreads.count ? plan->members : HY_WARP_THREADS);
  if (plan->spreads.count) {
    hy_form_team(arena, &(HyTeam){plan, hy_linear_constant(0), thread});
    return;
  }
  HyOps statements = hy_statements(arena, hy_body(launch));
  HyBuilder b = hy_at_start(arena, hy_body(launch));
  b = hy_open_guard(&b, hy_below(&b, thread, hy_linear_constant(1)));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
}

static void remark_on(const HyPlan *plan) {
  HY_EACH (loop, plan->band)
    if (plan->members > 1)
      hy_remark(*loop, "parallel", "on teams of %d threads", plan->members);
    else
      hy_remark(*loop, "parallel", "on blocks of %d threads", plan->teams);
  if (plan->layout.lanes > 1)
    hy_remark(plan->band.items[plan->layout.wide], plan->layout.wide == plan->layout.fast ? "vectorized" : "jam", "%d",
              plan->layout.lanes);
}

static void map_band(HyArena *arena, const HyPlan *plan) {
  MlirOperation launch = plan->launch;
  MlirOperation root = plan->band.items[0];
  int threads = plan->teams * plan->members;
  remark_on(plan);
  if (plan->members > 1 && hy_loop_depth(plan->body) > 1)
    hy_avoid_spills(launch);
  bool has_room = !plan->across && !hy_team_arrays(arena, plan).count;
  HyValues crowded = hy_crowded_tensors(arena, launch, has_room ? HY_TEAM_BYTES : 0);
  HyBuilder outside = hy_before(arena, hy_has_host_bounds(arena, plan->band) ? launch : root);
  HySpace space = hy_space(&outside, plan->band, root, plan->layout);
  int64_t most = crowded.count ? BLOCKS_WITH_COPIES * hy_gpu_around(launch).multiprocessors : HY_MAX_GRID_X;
  HyBuilder b = hy_before(arena, root);
  HyLinear block = hy_open_blocks(&b, launch, hy_groups_of(arena, space.total, plan->teams), threads, most);
  HyLinear thread = hy_thread_id(arena, launch);
  HyLinear near = hy_linear_constant(plan->across ? plan->teams : plan->members);
  HyTeam team = {plan};
  *(plan->across ? &team.number : &team.member) = hy_remainder(&b, thread, near);
  *(plan->across ? &team.member : &team.number) = hy_quotient(&b, thread, near);
  HyLinear position = hy_linear_add(arena, team.number, plan->teams, block);
  team.is_active = plan->teams > 1 ? hy_below(&b, position, space.total) : HY_NO_VALUE;
  if (plan->members == 1) {
    hy_emit_position(hy_open_guard(&b, team.is_active), &space, position, true);
  } else {
    if (team.is_active.ptr)
      position = hy_least(&b, position, hy_greatest(&b, hy_linear_shift(space.total, -1), hy_linear_constant(0)));
    bool shares = hy_form_team(arena, &team);
    hy_emit_position(b, &space, position, true);
    if (shares && b.block.ptr != mlirOperationGetBlock(root).ptr)
      hy_barrier(&b);
  }
  hy_erase(root);
  HY_EACH (tensor, crowded)
    hy_copy_for_each_block(arena, launch, *tensor, threads);
}

typedef HyPlan Planner(HyArena *arena, MlirOperation launch, HyOps band);

static bool map_with(HyArena *arena, MlirOperation function, Planner *planner) {
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches) {
    HyOps band = hy_promoted_band_of(arena, *launch);
    HyPlan plan = planner(arena, *launch, band);
    if (band.count) {
      flatten_padding(arena, plan.body, *launch);
      map_band(arena, &plan);
    } else {
      map_to_one_block(arena, &plan);
    }
    hy_remove_attr(*launch, HY_TEAM);
    hy_hoist_shared(arena, *launch);
  }
  return launches.count > 0;
}

static bool map_threads(HyArena *arena, MlirOperation function) {
  return map_with(arena, function, hy_plan_launch);
}

static bool map_plainly(HyArena *arena, MlirOperation function) {
  return map_with(arena, function, hy_plan_plainly);
}

static bool run(HyArena *arena, MlirOperation function) {
  return hy_edit(arena, function, map_threads, true);
}

static bool run_plainly(HyArena *arena, MlirOperation function) {
  return hy_edit(arena, function, map_plainly, true);
}

static const HyPass plain_mapping = {
    .name = "the plain mapping", .summary = "each independent iteration gets one thread", .run = run_plainly};

const HyPass hy_gpu_map_threads = {.name = "hybrid-gpu-map-threads",
                                   .summary = "Deal each launch's loops to blocks and threads",
                                   .anchor = HY_FUNC_FUNC,
                                   .run = run,
                                   .plainer = &plain_mapping};
