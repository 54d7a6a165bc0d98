/* Needs: affine loops in canonical order.
 * Leaves: each triangular contraction cut into rectangles, which blocks can tile, and small triangles.
 *
 *   for i in range(512):                        for strip in range(0, 512, 64):
 *     for j in range(i): ...    split-triangle    for i in strip's rows: for j in range(strip): ...
 *                                     =>          for i in strip's rows: for j in range(strip, i): ...
 */
#include "analysis/dependence.h"
#include "schedule/apply.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/triangles.h"
#include "support/numbers.h"

/* One tile high. The triangles run untiled, so they are best kept small. Those of a substitution are written out. */
static int64_t strip_rows(HyArena *arena, MlirOperation rows) {
  int64_t side = hy_max(hy_gpu_around(rows).tile_side, 2);
  return hy_is_independent(arena, rows, rows) ? side : hy_min(side, HY_MOST_TRIANGLE_ROWS);
}

static bool split_triangles(HyArena *arena, MlirOperation function) {
  int64_t fewest = hy_min(3 * hy_max(hy_gpu_around(function).tile_side, 2) / 2, INT32_MAX);
  return hy_split_triangles(arena, function, &(HyStripSizes){.rows = strip_rows, .fewest_rows = (int)fewest});
}

HY_PLAN_PASS(hy_gpu_split_triangles, "hybrid-gpu-split-triangles",
             "Cut triangular contractions into rectangles and small triangles", split_triangles, false);
