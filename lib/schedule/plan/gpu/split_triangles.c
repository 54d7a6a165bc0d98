/* Needs: affine loops in canonical order.
 * Leaves: each triangular contraction cut into rectangles, which blocks can tile, and small triangles. */
#include "schedule/apply.h"
#include "schedule/plan/triangles.h"
#include "schedule/plan/gpu/passes.h"

/* One tile high. The triangles run untiled, so they are best kept small. */
static int64_t strip_rows(HyArena *arena, MlirOperation rows) {
  (void)arena;
  (void)rows;
  return 64;
}

static bool split_triangles(HyArena *arena, MlirOperation function) {
  return hy_split_triangles(arena, function, &(HyStripSizes){.rows = strip_rows, .fewest_rows = 96});
}

HY_PLAN_PASS(hy_gpu_split_triangles, "hybrid-gpu-split-triangles",
             "Cut triangular contractions into rectangles and small triangles", split_triangles, false);
