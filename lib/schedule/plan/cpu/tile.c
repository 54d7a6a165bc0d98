/* Needs: affine loops in canonical order, with scalar accumulators.
 * Leaves: each nest reordered and tiled as the cost model prefers, with the marks of marks.h. */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "schedule/plan/cpu/blocking.h"
#include "schedule/plan/cpu/sharing.h"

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

static bool tile(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu) || hy_collect(arena, function, HY_HYBRID_TASKS).count)
    return false;
  HyOps loops = hy_child_loops(arena, function);
  HY_EACH (loop, loops) {
    HyArena own = {0};
    carry_out(&own, &cpu, hy_plan(&own, &cpu, *loop), 1);
    hy_arena_free(&own);
  }
  return loops.count > 0;
}

HY_EDIT_PASS(hy_cpu_tile, "hybrid-cpu-tile", "Choose vector loops, register tiles and cache tiles", tile, false);
