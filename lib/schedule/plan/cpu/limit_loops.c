/* Needs: affine loops.
 * Leaves: a known limit on each loop around a contraction whose bound is an int64 or a parameter, so that later stages
 * can cut it into tiles.
 *
 *   for i in range(count[e]):    =>    limit i
 *     for j: for k: ...
 */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"

static bool is_in_contraction(HyArena *arena, MlirOperation loop) {
  HyOps inside = hy_collect(arena, loop, HY_AFFINE_FOR);
  HY_EACH (inner, inside)
    if (hy_loop_depth(*inner) && hy_has_outer_product(arena, *inner, loop, *inner))
      return true;
  return false;
}

static bool limit_loops(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= !hy_has_modest_bounds(arena, *loop) && !hy_has_hint(*loop, "serial") && !hy_holds_pinned(*loop) &&
               is_in_contraction(arena, *loop) && hy_propose(arena, *loop, &hy_limit_step, HY_OPERANDS({*loop})).taken;
  return changed;
}

HY_PLAN_PASS(hy_cpu_limit_loops, "hybrid-cpu-limit-loops", "Give the loops of a contraction known limits", limit_loops,
             false);
