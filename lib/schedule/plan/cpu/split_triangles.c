/* Needs: affine loops in canonical order, with scalar accumulators.
 * Leaves: each triangular contraction cut into rectangles and small triangles, in strips that suit the second cache.
 *
 *   for i: for j:                      for i_o in range(0, n, 48):
 *     for k in range(i): ...     =>      for i: for j: for k in range(i_o): ...
 *                                        for i: for j: for k in range(i_o, i): ...
 */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/apply.h"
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

static bool split_triangles(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) &&
         hy_split_triangles(arena, function, &(HyStripSizes){strip_rows, strip_columns, 2 * cpu.triangle_rows});
}

HY_PLAN_PASS(hy_cpu_split_triangles, "hybrid-cpu-split-triangles",
             "Cut triangular contractions into rectangles and small triangles", split_triangles, false);
