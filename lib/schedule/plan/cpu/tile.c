/* Needs: affine loops in canonical order, with scalar accumulators.
 * Leaves: each nest reordered and tiled as the cost model prefers, with the marks of marks.h.
 *
 *   for i:                    for j_o in range(0, n, 128):          vectorize j 8, jam j 2, jam i 6
 *     for j:            =>      copy = b[:, j_o : j_o + 128]        split j 128 j_o j, reorder j_o i j
 *       for k: ...              for i: for j: for k: ...            pack i b
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/marks.h"
#include "schedule/plan/cpu/blocking.h"
#include "schedule/plan/cpu/sharing.h"
#include "schedule/plan/propose.h"

static void carry_out(HyArena *arena, const HyCpu *cpu, const HyPlan *plan, double pieces) {
  if (plan->tile.vector_level >= 0 || plan->tile.row_level >= 0) {
    hy_block_band(arena, cpu, plan, pieces);
    return;
  }
  /* Threads take the outer loops if those alone keep them evenly busy. */
  double own = pieces * (plan->profile.band ? hy_trips_of(&plan->profile, (UINT64_C(1) << plan->profile.band) - 1)
                                            : hy_typical_trips(arena, plan->top));
  HY_EACH (inner, plan->inner)
    carry_out(arena, cpu, *inner, plan->shareable && hy_shares_evenly(cpu, own) ? own : pieces);
}

static bool has_lanes(HyArena *arena, MlirOperation loop) {
  HyOps loops = hy_collect(arena, loop, HY_AFFINE_FOR);
  HY_EACH (inner, loops)
    if (hy_marked_lanes(*inner) > 1)
      return true;
  return hy_marked_lanes(loop) > 1;
}

/* Where a given schedule has fixed the outer loops, planning starts at the innermost of them, unless it has lanes. */
static void plan_nests(const HyCpu *cpu, MlirOperation parent, double pieces) {
  HyArena arena = {0};
  HyOps loops = hy_child_loops(&arena, parent);
  HY_EACH (loop, loops) {
    bool is_shared = hy_has_attr(*loop, HY_THREADS);
    bool stays = is_shared && hy_loop_depth(*loop);
    HyOps children = hy_child_loops(&arena, *loop);
    HY_EACH (child, children)
      stays |= hy_holds_pinned(*child);
    double own = is_shared || (stays && hy_is_independent(&arena, *loop, *loop)) ? hy_typical_trips(&arena, *loop) : 1;
    if (stays && hy_marked_lanes(*loop) == 1)
      plan_nests(cpu, *loop, pieces * own);
    else if (!stays && (is_shared || !hy_has_attr(*loop, HY_ATTR_PINNED) || !has_lanes(&arena, *loop)))
      carry_out(&arena, cpu, hy_plan(&arena, cpu, *loop), is_shared ? cpu->cores : pieces);
  }
  hy_arena_free(&arena);
}

static bool tile(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu) || hy_collect(arena, function, HY_HYBRID_TASKS).count)
    return false;
  plan_nests(&cpu, function, 1);
  return hy_loop_depth(function) > 0;
}

HY_PLAN_PASS(hy_cpu_tile, "hybrid-cpu-tile", "Choose vector loops, register tiles and cache tiles", tile, false);
