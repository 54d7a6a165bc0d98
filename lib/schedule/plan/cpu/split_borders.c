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
#include "target/cpu.h"

enum { LARGEST_COPY = 1000 };

/* Conditions before and after a long inner loop cost too little to be worth a copy of it. */
static bool guards_only_ends(HyArena *arena, MlirOperation loop) {
  enum { NEGLIGIBLE = 16 };
  double tests = 0;
  HyOps ops = hy_collect(arena, loop, NULL);
  HY_EACH (op, ops)
    if (hy_is(*op, HY_SCF_IF) || hy_is(*op, HY_ARITH_SELECT))
      tests += (1 + hy_typical_work(arena, *op)) * hy_typical_executions(arena, *op, loop);
  return tests > 0 && tests * NEGLIGIBLE < hy_typical_work(arena, loop);
}

/* A sum inside a register tile, with a guard for each tap that was written out. One guard alone becomes its bounds. */
static bool has_several_guards(HyArena *arena, const HyCpu *cpu, MlirOperation loop) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  bool is_in_tile = false;
  HY_EACH (outer, around)
    is_in_tile |= hy_is_marked(*outer);
  return is_in_tile && !hy_loop_depth(loop) && hy_typical_trips(arena, loop) >= cpu->least_reuse &&
         hy_collect(arena, loop, HY_SCF_IF).count > 1;
}

static bool split_borders(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    changed |= (hy_is_marked(loop) ? !guards_only_ends(arena, loop) : has_several_guards(arena, &cpu, loop)) &&
               hy_collect(arena, loop, NULL).count <= LARGEST_COPY &&
               hy_propose(arena, function, &hy_peel_step, HY_OPERANDS({loop})).taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_cpu_split_borders, "hybrid-cpu-split-borders", "Split border iterations off marked loops",
             split_borders, false);
