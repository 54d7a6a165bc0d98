/* Needs: affine loops in canonical order.
 * Leaves: outside the loop that its bounds use, each sum that walks down columns and is no plain triangle. Lanes cannot
 * go through a loop whose bounds differ between them, so this is what lets them run along the rows.
 *
 *   for j in range(i + 1):                          for k in range(i + 1):
 *     for k in range(j, i + 1):               =>      for j in range(k + 1):
 *       c[i, j] += a[i, k] * b[k, j]                    c[i, j] += a[i, k] * b[k, j]
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/split_triangle.h"
#include "target/cpu.h"

#include <math.h>

/* True if `across` moves each access to the next element at most, and `along` takes one to another line. */
static bool walks_down_columns(HyArena *arena, const HyCpu *cpu, MlirOperation along, MlirOperation across) {
  bool leaves_lines = false;
  HyAccesses accesses = hy_accesses_in(arena, along);
  HY_EACH (access, accesses) {
    if (fabs(hy_stride(arena, access, hy_variable(across))) > 1)
      return false;
    leaves_lines |=
        fabs(hy_stride(arena, access, hy_variable(along))) * hy_bytes(hy_type(access->tensor)) >= cpu->line_bytes;
  }
  return leaves_lines;
}

static bool should_turn(HyArena *arena, const HyCpu *cpu, MlirOperation sum) {
  MlirOperation outer = hy_parent(sum);
  return hy_is_loop(outer) && !hy_loop_depth(sum) && hy_bounds_use(hy_bounds(arena, sum), hy_variable(outer)) &&
         hy_child_loops(arena, outer).count == 1 && !hy_holds_pinned(outer) &&
         hy_typical_trips(arena, sum) >= cpu->least_reuse && hy_typical_trips(arena, outer) >= cpu->least_reuse &&
         walks_down_columns(arena, cpu, sum, outer) && !hy_find_triangle(arena, sum, &(HyTriangle){0}) &&
         hy_is_independent(arena, outer, outer);
}

static bool turn_sums(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    if (!should_turn(arena, &cpu, *loop))
      continue;
    MlirOperation outer = hy_parent(*loop);
    HyOutcome outcome = hy_propose(arena, function, &hy_reorder_step, HY_OPERANDS({*loop}, {outer}));
    if (outcome.taken)
      hy_remark(outcome.made.items[0], "interchanged", "it runs outside '%s', which can then have lanes",
                hy_loop_name(outcome.made.items[1]));
    changed |= outcome.taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_cpu_turn_sums, "hybrid-cpu-turn-sums", "Move sums down columns outside the loop that bounds them",
             turn_sums, false);
