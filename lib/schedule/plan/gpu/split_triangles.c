/* Needs: affine loops in canonical order.
 * Leaves: each triangular contraction cut into rectangles, which blocks can tile, and small triangles.
 *
 *   for i in range(512):                        for strip in range(0, 512, 64):
 *     for j in range(i): ...    split-triangle    for i in strip's rows: for j in range(strip): ...
 *                                     =>          for i in strip's rows: for j in range(strip, i): ...
 */
#include "schedule/apply.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/triangles.h"
#include "support/numbers.h"

/* One tile high. The triangles run untiled, so they are best kept small. */
static int64_t strip_rows(HyArena *arena, MlirOperation rows) {
  (void)arena;
  return hy_max(hy_gpu_around(rows).tile_side, 2);
}

static bool split_triangles(HyArena *arena, MlirOperation function) {
  return hy_split_triangles(
      arena, function,
      &(HyStripSizes){.rows = strip_rows, .fewest_rows = (int)hy_min(3 * strip_rows(arena, function) / 2, INT32_MAX)});
}

HY_PLAN_PASS(hy_gpu_split_triangles, "hybrid-gpu-split-triangles",
             "Cut triangular contractions into rectangles and small triangles", split_triangles, false);
