/* Needs: affine loops in canonical order.
 * Leaves: a strip of an independent loop inside a recurrence whose steps are contractions, as a recurrent layer has, so
 * that each step is a matrix product over the strip instead of one vector product after another.
 *
 *   for b:                               for b_o in range(0, n, 16):
 *     for t:                       =>      for t:
 *       for j: for k: ...                    for b: for j: for k: ...
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/distribute.h"
#include "schedule/plan/expose.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"
#include "target/cpu.h"

#include <math.h>

enum { SHORTEST_STRIP = 4, LONGEST_STRIP = 64 };

static bool steps_are_contractions(HyArena *arena, MlirOperation batch, MlirOperation steps) {
  HyOps loops = hy_collect(arena, steps, HY_AFFINE_FOR);
  HY_EACH (inner, loops) {
    MlirOperation outer = hy_enclosing(hy_parent(*inner), HY_AFFINE_FOR);
    if (outer.ptr != steps.ptr && hy_has_outer_product(arena, *inner, batch, outer) &&
        (hy_is_independent(arena, outer, outer) || hy_is_independent(arena, *inner, *inner)))
      return true;
  }
  return false;
}

static MlirOperation find_recurrence(HyArena *arena, MlirOperation batch) {
  HY_EACH_OP (op, hy_body(batch))
    if (hy_is_loop(op) && hy_loop_depth(op) >= 2 && !hy_bounds_inside(hy_bounds(arena, op), batch) &&
        steps_are_contractions(arena, batch, op) && hy_dependences(arena, op, op).carry == HY_SEQUENTIAL)
      return op;
  return HY_NO_OP;
}

static int64_t strip_length(HyArena *arena, const HyCpu *cpu, MlirOperation batch) {
  double trips = hy_typical_trips(arena, batch);
  double strips = cpu->cores * ceil(trips / (cpu->cores * LONGEST_STRIP));
  return hy_trip_count(hy_bounds(arena, batch)) < 0 ? 2 * SHORTEST_STRIP
                                                    : hy_round_up((int64_t)ceil(trips / strips), SHORTEST_STRIP);
}

static bool batch_recurrence(HyArena *arena, const HyCpu *cpu, MlirOperation batch) {
  if (hy_bounds(arena, batch).step != 1 || !hy_has_modest_bounds(arena, batch) ||
      hy_typical_trips(arena, batch) < 2 * SHORTEST_STRIP || hy_holds_pinned(batch))
    return false;
  MlirOperation steps = find_recurrence(arena, batch);
  if (!steps.ptr || !hy_is_independent(arena, batch, batch))
    return false;
  HyOps cuts = {0};
  HY_PUSH(arena, &cuts, steps);
  if (!hy_is(hy_next(steps), HY_AFFINE_YIELD))
    HY_PUSH(arena, &cuts, hy_next(steps));
  HyOps nest = {&batch, 1, 1};
  int64_t strip = strip_length(arena, cpu, batch);
  double bytes = hy_distribution_bytes(arena, nest, cuts);
  if (bytes < 0 || bytes * (double)strip > (double)cpu->l2_bytes)
    return false;
  hy_remark(batch, "batched", "strips of %d run together through loop '%s'", (int)strip, hy_loop_name(steps));
  int position = mlirBlockGetFirstOperation(hy_body(batch)).ptr != steps.ptr;
  if (!hy_propose_split(arena, batch, strip).ptr)
    return false;
  HyOps pieces = hy_propose_distribute(arena, batch, cuts);
  if (!pieces.count)
    return true;
  MlirOperation rows = pieces.items[position];
  hy_propose_cheap_sink(arena, rows);
  MlirOperation order[] = {hy_only_child(rows), rows};
  if (order[0].ptr && hy_propose_order(arena, (HyOps){order, 2, 2})) {
    hy_expose_nests(arena, order[0], (double)cpu->l2_bytes);
    hy_propose_interchange(arena, order[0]);
  }
  return true;
}

static bool batch_inside(HyArena *arena, const HyCpu *cpu, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops)
    changed |= batch_recurrence(arena, cpu, *loop) || batch_inside(arena, cpu, *loop);
  return changed;
}

static bool batch_recurrences(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) && batch_inside(arena, &cpu, function);
}

HY_PLAN_PASS(hy_cpu_batch_recurrences, "hybrid-cpu-batch-recurrences",
             "Run strips of a batch together through a recurrence of contractions", batch_recurrences, false);
