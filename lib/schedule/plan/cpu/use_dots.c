/* Needs: contractions in nests of their own, with scalar accumulators.
 * Leaves: the step `dot` taken for each sum of narrow products, where the CPU has an instruction for it and the words
 * are either found in memory or shared by a register tile.
 *
 *   for k: s += float32(a[i, k]) * float32(b[k, j])    =>    dot k bf16
 */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"
#include "target/dots.h"

enum { FEWEST_TRIPS = 4 };

static bool is_contraction(HyArena *arena, MlirOperation loop) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  for (int a = 0; a < around.count; a++)
    for (int b = 0; b < a; b++)
      if (hy_has_outer_product(arena, loop, around.items[a], around.items[b]))
        return true;
  return false;
}

static bool reads_along_rows(HyArena *arena, MlirOperation loop) {
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    double stride = hy_stride(arena, access, hy_variable(loop));
    if (stride < 0 || stride > HY_MOST_PARTS)
      return false;
  }
  return true;
}

static bool use_dot(HyArena *arena, const HyCpu *cpu, MlirOperation loop) {
  if (hy_loop_depth(loop) || hy_holds_pinned(loop) || hy_typical_trips(arena, loop) < FEWEST_TRIPS ||
      !(reads_along_rows(arena, loop) || is_contraction(arena, loop)))
    return false;
  for (const HyDotKind *kind = hy_dot_kinds; kind < hy_dot_kinds + HY_DOT_KINDS; kind++) {
    const HyDot *dot = hy_find_dot(cpu, kind->name);
    if (dot && dot->weight < kind->count &&
        hy_propose(arena, loop, &hy_dot_step, HY_OPERANDS({loop}, {.word = kind->name})).taken)
      return true;
  }
  return false;
}

static bool use_dots(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= use_dot(arena, &cpu, *loop);
  return changed;
}

HY_PLAN_PASS(hy_cpu_use_dots, "hybrid-cpu-use-dots", "Add up narrow products with dot-product instructions", use_dots,
             false);
