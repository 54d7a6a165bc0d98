/* Needs: mapped launches.
 * Leaves: marked loops unrolled, and likewise short innermost loops that stream through device memory, so that a thread
 * has several loads in flight and neighbouring ones can become one.
 *
 *   for t in range(100):       unroll t 16, write-out    for group in range(6): 16 copies
 *     y[t, j] = x[t, j]                  =>              for t in range(96, 100): ...
 */
#include "analysis/estimate.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/propose.h"

enum { MOST_COPIES = 16, MOST_WORK = 320 };

static int64_t choose_copies(HyArena *arena, MlirOperation loop) {
  int64_t bytes = 0;
  HyOps ops = hy_collect(arena, loop, NULL);
  HY_EACH (op, ops) {
    HyAccess access;
    if (hy_is_loop(*op) || hy_name_starts(*op, "gpu.") || hy_is(*op, HY_HYBRID_CHECK))
      return 1;
    if (hy_access_of(arena, *op, &access) && !access.writes && !hy_is_private(access.tensor) &&
        !hy_is_shared(access.tensor) && hy_address_inside(&access, loop))
      bytes += hy_bytes(hy_type(access.tensor));
  }
  int64_t in_flight = hy_gpu_around(loop).flight_bytes;
  double trips = hy_typical_trips(arena, loop);
  double work = hy_typical_work(arena, loop) / trips;
  int64_t copies = bytes ? MOST_COPIES : 1;
  while (copies > 1 && (copies * bytes > in_flight || (double)copies * work > MOST_WORK || (double)copies > trips))
    copies /= 2;
  return copies;
}

static bool unroll_as_marked(HyArena *arena, MlirOperation function) {
  return hy_propose(arena, function, &hy_write_out_step, HY_NO_OPERANDS).taken;
}

static bool unroll_loops(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    int64_t copies = hy_launch_around(*loop).ptr && !hy_has_attr(*loop, HY_UNROLL) ? choose_copies(arena, *loop) : 1;
    if (copies > 1)
      hy_propose_count(arena, &hy_unroll_step, *loop, copies);
  }
  return unroll_as_marked(arena, function);
}

static bool run(HyArena *arena, MlirOperation function) {
  return hy_run_needed_stage(arena, function, unroll_loops, unroll_as_marked, true);
}

const HyPass hy_gpu_unroll = {.name = "hybrid-gpu-unroll",
                              .summary = "Unroll the loops that one thread runs",
                              .anchor = HY_FUNC_FUNC,
                              .run = run};
