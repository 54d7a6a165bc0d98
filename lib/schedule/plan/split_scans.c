/* Needs: normalised affine loops.
 * Leaves: each long scan cut into independent blocks, where no loop around it has work for all the processors and the
 * second pass over the data is paid for.
 *
 *   for i in range(1 << 24):      =>    scan i 8192
 *     total += x[i]; y[i] = total
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "analysis/scan.h"
#include "pipeline/passes.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/indices.h"
#include "schedule/marks.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"
#include "target/cpu.h"
#include "target/gpu.h"

#include <math.h>

/* A sum's summary is a reduction in lanes, and costs little. A linear one runs in order and costs more than the scan.
 */
enum { CORES_FOR_A_SUM = 2, CORES_FOR_A_RECURRENCE = 4 };
/* On each multiprocessor. */
enum { WARPS_FOR_A_SCAN = 32, THREADS_FOR_A_SCAN = 128 };

/* How many iterations of the loops around it can run side by side. */
static double width_around(HyArena *arena, MlirOperation loop) {
  double width = 1;
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_EACH (outer, around) {
    if (hy_has_attr(*outer, HY_THREADS) || hy_is_marked(*outer))
      return INFINITY;
    if (hy_dependences(arena, *outer, *outer).carry != HY_SEQUENTIAL)
      width *= hy_typical_trips(arena, *outer);
  }
  return width;
}

static bool has_recurrence(const HyScan *scan) {
  HY_EACH (scanned, scan->state)
    if (scanned->kind == HY_LINEAR)
      return true;
  return false;
}

/* Each of these gives the iterations of a block, or 0 to leave the loop whole. */

static int64_t length_for_cpu(HyArena *arena, MlirOperation loop) {
  HyCpu cpu;
  HyScan scan;
  if (!hy_cpu_of(loop, &cpu) || hy_typical_trips(arena, loop) < (double)cpu.l2_bytes / 4 ||
      hy_find_scan(arena, loop, &scan))
    return 0;
  int needed = has_recurrence(&scan) ? CORES_FOR_A_RECURRENCE : CORES_FOR_A_SUM;
  return width_around(arena, loop) * needed <= cpu.cores ? hy_max(cpu.l1_bytes / 4, 2) : 0;
}

/* True if a loop around it lets neighbouring threads read neighbouring elements. */
static bool runs_across_rows(HyArena *arena, MlirOperation loop) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_EACH (outer, around)
    if (hy_typical_trips(arena, *outer) >= HY_WARP_THREADS / 4.0 &&
        hy_access_cost(arena, loop, *outer) < hy_access_cost(arena, loop, loop))
      return true;
  return false;
}

/* A warp can run a block along a row, unless the block's summary is itself a recurrence. Otherwise a thread runs it.
 * One thread combines a row's blocks, so they are no more than the device needs. */
static int64_t length_for_gpu(HyArena *arena, MlirOperation loop) {
  HyGpu gpu;
  HyScan scan;
  double trips = hy_typical_trips(arena, loop);
  if (!hy_gpu_of(loop, &gpu) || trips < gpu.chunk_trips / 8.0 || hy_find_scan(arena, loop, &scan))
    return 0;
  double width = width_around(arena, loop), tile = (double)hy_scan_share(loop) * HY_WARP_THREADS;
  bool is_across = runs_across_rows(arena, loop), is_for_warps = !is_across && !has_recurrence(&scan);
  double blocks = (double)gpu.multiprocessors * (is_for_warps ? WARPS_FOR_A_SCAN : THREADS_FOR_A_SCAN) / width;
  if (blocks < 4 || (!is_across && width >= 2.0 * gpu.multiprocessors) || (width > 1 && !is_across && trips < 8 * tile))
    return 0;
  double length = fmax(trips / blocks, is_for_warps ? tile : sqrt(trips) / 4);
  return trips >= 2 * length ? hy_power_of_two_from(length) : 0;
}

static bool split_scans(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HyOps innermost = {0};
  HY_EACH (loop, loops)
    if (!hy_loop_depth(*loop) && !hy_holds_pinned(*loop) && !hy_has_hint(*loop, "serial"))
      HY_PUSH(arena, &innermost, *loop);
  HY_EACH (loop, innermost) {
    int64_t length = (hy_targets_gpu(function) ? length_for_gpu : length_for_cpu)(arena, *loop);
    if (length && hy_dependences(arena, *loop, *loop).carry == HY_SEQUENTIAL)
      changed |= hy_propose_count(arena, &hy_scan_step, *loop, length);
  }
  return changed;
}

HY_PLAN_PASS(hy_split_scans, "hybrid-split-scans", "Cut a long scan into blocks that can run side by side", split_scans,
             false);
