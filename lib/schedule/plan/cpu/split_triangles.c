/* Needs: affine loops in canonical order, with scalar accumulators.
 * Leaves: each triangular contraction cut into rectangles and small triangles, in strips that suit the second cache.
 *
 *   for i: for j:                      for i_o in range(0, n, 48):
 *     for k in range(i): ...     =>      for i: for j: for k in range(i_o): ...
 *                                        for i: for j: for k in range(i_o, i): ...
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"
#include "schedule/plan/triangles.h"
#include "support/numbers.h"
#include "target/cpu.h"

#include <math.h>

enum { MANY_STRIPS = 32, COLUMN_MULTIPLE = 64 };

static int64_t strip_rows(HyArena *arena, MlirOperation rows) {
  HyCpu cpu;
  int64_t strip = hy_cpu_of(rows, &cpu) ? cpu.triangle_rows : 1;
  return hy_typical_trips(arena, rows) >= (double)(MANY_STRIPS * strip) ? 2 * strip : strip;
}

static int64_t strip_columns(HyArena *arena, MlirOperation loop, int64_t held, bool rows_are_free) {
  HyCpu cpu;
  if (!hy_cpu_of(loop, &cpu))
    return 0;
  double trips = hy_typical_trips(arena, loop);
  double most = fmax(1, (double)cpu.l2_bytes / (16.0 * (double)held));
  /* Threads cannot share rows that depend on each other, so they share the columns. */
  int64_t width = hy_round_up((int64_t)fmin(most, rows_are_free ? most : ceil(trips / cpu.cores)),
                              most < COLUMN_MULTIPLE ? 1 : COLUMN_MULTIPLE);
  return trips > (double)width || hy_trip_count(hy_bounds(arena, loop)) < 0 ? width : 0;
}

/* A sum over `i` for each `k < i` is a triangle like the others once `k` stands outside. */
static bool turn_pushing_sum(HyArena *arena, MlirOperation rows) {
  MlirOperation sum = hy_parent(rows), columns = hy_parent(sum);
  if (!hy_is_loop(sum) || !hy_is_loop(columns) || hy_loop_depth(rows) || !hy_only_child(sum).ptr ||
      !hy_only_child(columns).ptr || hy_holds_pinned(columns) ||
      !hy_bounds_use(hy_bounds(arena, rows), hy_variable(sum)) ||
      hy_bounds_use(hy_bounds(arena, rows), hy_variable(columns)) || hy_bounds_inside(hy_bounds(arena, sum), columns) ||
      !hy_has_outer_product(arena, sum, rows, columns) || !hy_is_independent(arena, rows, sum) ||
      hy_dependences(arena, sum, sum).carry != HY_REDUCING)
    return false;
  return hy_propose(arena, sum, &hy_reorder_step, HY_OPERANDS({rows}, {columns}, {sum})).taken &&
         hy_propose(arena, sum, &hy_promote_step, HY_OPERANDS({sum})).taken;
}

/* A register tile over its square takes less time than single rows over the triangle. */
static bool is_small_triangle(HyArena *arena, const HyCpu *cpu, MlirOperation columns) {
  MlirOperation rows = hy_parent(columns);
  HyOps sums = hy_child_loops(arena, columns);
  return hy_is_loop(rows) && sums.count && hy_bounds_use(hy_bounds(arena, columns), hy_variable(rows)) &&
         !hy_holds_pinned(rows) && hy_typical_trips(arena, rows) <= 2 * cpu->triangle_rows &&
         hy_typical_trips(arena, rows) >= cpu->least_reuse && hy_has_outer_product(arena, sums.items[0], rows, columns);
}

static bool split_triangles(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= turn_pushing_sum(arena, *loop);
  changed |= hy_split_triangles(arena, function, &(HyStripSizes){strip_rows, strip_columns, 2 * cpu.triangle_rows});
  loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--)
    if (is_small_triangle(arena, &cpu, loops.items[i]) &&
        hy_propose(arena, function, &hy_square_step, HY_OPERANDS({loops.items[i]})).taken) {
      changed = true;
      i--; /* The loop around it is gone too. */
    }
  return changed;
}

HY_PLAN_PASS(hy_cpu_split_triangles, "hybrid-cpu-split-triangles",
             "Cut triangular contractions into rectangles and small triangles", split_triangles, false);
