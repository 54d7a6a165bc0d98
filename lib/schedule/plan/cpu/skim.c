/* Needs: affine loops in canonical order, with scalar accumulators.
 * Leaves: a test in lanes before each block of a long sequential loop whose iterations may have nothing to do, such as
 * a search or a running top-k. Where many are busy, their bits spare the branches that would be mispredicted.
 *
 *   for j:                                 skim j 32
 *     if x[j] > worst: ...          =>     vectorize j_test
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "analysis/idleness.h"
#include "pipeline/passes.h"
#include "schedule/marks.h"
#include "schedule/plan/propose.h"
#include "target/cpu.h"

enum { BLOCK = 32, FEWEST_BLOCKS = 4 };

/* True if lanes along an outer loop could take each iteration's work as it comes, which pays if all are busy. */
static bool suits_outer_lanes(HyArena *arena, MlirOperation loop) {
  MlirOperation outer = hy_enclosing(hy_parent(loop), HY_AFFINE_FOR);
  if (!outer.ptr || hy_loop_depth(loop) || hy_has_hint(loop, "serial"))
    return false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (hy_stride(arena, access, hy_variable(loop)) >= hy_scattered)
      return false;
  return hy_is_independent(arena, outer, outer);
}

/* A search that goes on from where the last one ended, as a tokeniser's does, is mostly short. */
static bool resumes(HyArena *arena, MlirOperation loop) {
  HyValues starts = {0};
  HyBounds bounds = hy_bounds(arena, loop);
  HY_EACH (lower, bounds.lower)
    hy_linear_values(arena, *lower, &starts);
  HY_EACH (start, starts)
    if (hy_definer(*start).ptr && hy_enclosing(hy_definer(*start), HY_AFFINE_FOR).ptr)
      return hy_has_hint(loop, "serial");
  return false;
}

static bool skim_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    if (hy_is_marked(*loop))
      continue;
    changed |= skim_inside(arena, *loop);
    if (hy_has_attr(*loop, HY_ATTR_PINNED) || hy_typical_trips(arena, *loop) < BLOCK * FEWEST_BLOCKS ||
        !hy_idles_on_data(arena, *loop) || hy_dependences(arena, *loop, *loop).carry != HY_SEQUENTIAL ||
        suits_outer_lanes(arena, *loop) || resumes(arena, *loop))
      continue;
    HyOutcome outcome = hy_propose(arena, *loop, &hy_skim_step, HY_OPERANDS({*loop}, {.number = BLOCK}));
    if (outcome.taken)
      hy_propose_count(arena, &hy_vectorize_step, outcome.made.items[0], BLOCK);
    changed |= outcome.taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_cpu_skim, "hybrid-cpu-skim", "Pass over iterations that have nothing to do", skim_inside, false);
