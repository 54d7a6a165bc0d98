/* Needs: marked loops.
 * Leaves: the borders peeled off each that is small enough to copy.
 *
 *   for j in range(n):  {hybrid.lanes = 8}          for j in range(0, 8): if j > 0: ...
 *     if j > 0: ...                           =>    for j in range(8, n): ...
 */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/marks.h"
#include "schedule/plan/propose.h"

enum { LARGEST_COPY = 1000 };

/* Conditions before and after a long inner loop cost too little to be worth a copy of it. */
static bool guards_only_ends(HyArena *arena, MlirOperation loop) {
  enum { NEGLIGIBLE = 64 };
  double tests = 0;
  HyOps branches = hy_collect(arena, loop, HY_SCF_IF);
  HY_EACH (branch, branches)
    tests += (1 + hy_typical_work(arena, *branch)) * hy_typical_executions(arena, *branch, loop);
  return branches.count && tests * NEGLIGIBLE < hy_typical_work(arena, loop);
}

static bool split_borders(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--)
    changed |= hy_is_marked(loops.items[i]) && !guards_only_ends(arena, loops.items[i]) &&
               hy_collect(arena, loops.items[i], NULL).count <= LARGEST_COPY &&
               hy_propose(arena, function, &hy_peel_step, HY_OPERANDS({loops.items[i]})).taken;
  return changed;
}

HY_PLAN_PASS(hy_cpu_split_borders, "hybrid-cpu-split-borders", "Split border iterations off marked loops",
             split_borders, false);
