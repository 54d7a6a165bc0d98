/* Needs: affine loops, with each scan directly under its band.
 * Leaves: a scan along rows cut into tiles, which a warp takes one after another. Each of its threads sums up a few
 * neighbouring elements, and then runs them from its own start.
 *
 *   for row in range(4096):                        split i 512, scan i 16, parallel i_sums, parallel i_o
 *     for i in range(8192): total += ...     =>    a warp for each row
 */
#include "analysis/estimate.h"
#include "analysis/scan.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"

static bool runs_along_rows(HyArena *arena, HyOps band, MlirOperation loop) {
  return !band.count ||
         2 * hy_access_cost(arena, loop, loop) < hy_access_cost(arena, loop, band.items[hy_fastest_axis(arena, band)]);
}

static bool share(HyArena *arena, HyOps band, MlirOperation loop) {
  int64_t own = hy_scan_share(loop), tile = own * HY_WARP_THREADS;
  HyScan scan;
  if (hy_loop_depth(loop) || hy_has_hint(loop, "serial") || hy_typical_trips(arena, loop) < (double)tile ||
      hy_typical_iterations(arena, band) >= hy_device_threads(loop) / 2 || !runs_along_rows(arena, band, loop) ||
      hy_dependences(arena, loop, loop).carry != HY_SEQUENTIAL || hy_find_scan(arena, loop, &scan) ||
      !hy_propose_split(arena, loop, tile).ptr)
    return false;
  HyOps made = hy_propose(arena, loop, &hy_scan_step, HY_OPERANDS({loop}, {.number = own})).made;
  /* With no band around them, the mark would ask for launches. */
  for (int i = 0; band.count && i < made.count; i++)
    hy_propose(arena, loop, &hy_parallel_step, HY_OPERANDS({made.items[i]}));
  return true;
}

static bool share_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps roots = hy_child_loops(arena, parent);
  HY_EACH (root, roots) {
    HyOps band = hy_has_attr(*root, HY_HOST) ? (HyOps){0} : hy_band_from(arena, *root);
    HyOps loops = band.count && !hy_holds_pinned(*root) ? hy_child_loops(arena, hy_innermost(band)) : (HyOps){0};
    HY_EACH (loop, loops)
      changed |= share(arena, band, *loop);
    if (!band.count && !hy_has_attr(*root, HY_OWN_LAUNCH))
      changed |=
          hy_loop_depth(*root) ? share_inside(arena, *root) : !hy_holds_pinned(*root) && share(arena, band, *root);
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_share_scans, "hybrid-gpu-share-scans", "Let a warp share a scan along a row", share_inside, false);
