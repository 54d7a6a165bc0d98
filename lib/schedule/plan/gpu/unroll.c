/* Needs: mapped launches.
 * Leaves: marked loops unrolled, and likewise the loops over a thread's own arrays, which then stay in registers, and
 * short loops that stream through device memory, so that a thread has several loads in flight and neighbouring ones can
 * become one. Where too few threads run to hide the wait for those, the loop also loads an iteration ahead.
 *
 *   for t in range(100):       unroll t 16, write-out    for group in range(6): 16 copies
 *     y[t, j] = x[t, j]                  =>              for t in range(96, 100): ...
 */
#include "analysis/estimate.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"

#include <math.h>

enum { MOST_COPIES = 16, MOST_WORK = 320, MOST_OWN_ELEMENTS = 64, MOST_OWN_OPERATIONS = 2500 };
/* With few threads, each has more registers and must do more to keep the device busy. */
enum { LONELY_COPIES = 32, LONELY_WORK = 1600, FEWEST_PREFETCHED_GROUPS = 4 };

static bool is_written_out(HyArena *arena, MlirOperation loop) {
  return hy_int_attr(loop, HY_UNROLL, 0) == hy_trip_count(hy_bounds(arena, loop));
}

static bool is_straight(HyArena *arena, MlirOperation loop) {
  HyOps inner = hy_collect(arena, loop, HY_AFFINE_FOR);
  HY_EACH (each, inner)
    if (!is_written_out(arena, *each))
      return false;
  return true;
}

static bool runs_over_own_array(HyArena *arena, MlirOperation loop) {
  int64_t trips = hy_trip_count(hy_bounds(arena, loop));
  if (trips < 2 || trips > MOST_OWN_ELEMENTS || hy_typical_work(arena, loop) > MOST_OWN_OPERATIONS)
    return false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (hy_is_private(access->tensor) && hy_address_uses(access, hy_variable(loop)) &&
        hy_known_bytes(access->tensor) <= (int64_t)MOST_OWN_ELEMENTS * hy_bytes(hy_type(access->tensor)))
      return true;
  return false;
}

static double streamed_bytes(HyArena *arena, MlirOperation loop) {
  double bytes = 0;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    bool moves =
        hy_address_uses(access, hy_variable(loop)) || (!hy_loop_depth(loop) && hy_address_inside(access, loop));
    if (moves && !access->writes && !hy_is_private(access->tensor) && !hy_is_shared(access->tensor))
      bytes += hy_bytes(hy_type(access->tensor)) * hy_typical_executions(arena, access->op, loop);
  }
  return bytes / fmax(hy_typical_trips(arena, loop), 1);
}

/* How many times the launch's threads would fit in a busy device. 0 if only the call knows. */
static double spare_threads(HyArena *arena, MlirOperation launch) {
  HyLinear blocks = hy_linear_of(arena, hy_operand(launch, 0));
  return blocks.count ? 0 : hy_device_threads(launch) / fmax((double)blocks.constant * hy_block_threads(launch), 1);
}

static int64_t choose_copies(HyArena *arena, MlirOperation loop, bool is_lonely) {
  double bytes = streamed_bytes(arena, loop), trips = hy_typical_trips(arena, loop);
  double work = hy_typical_work(arena, loop) / trips;
  double in_flight = hy_gpu_around(loop).flight_bytes * (spare_threads(arena, hy_launch_around(loop)) >= 4 ? 2.0 : 1.0);
  int64_t copies = bytes <= 0 ? 1 : is_lonely ? LONELY_COPIES : MOST_COPIES;
  while (copies > 1 && ((double)copies * bytes > in_flight ||
                        (double)copies * work > (is_lonely ? LONELY_WORK : MOST_WORK) || (double)copies > trips))
    copies /= 2;
  return copies;
}

static bool is_in_triangle(HyArena *arena, MlirOperation loop) {
  MlirOperation parent = hy_parent(loop);
  return hy_is_loop(parent) && hy_rows_of_small_triangle(arena, parent);
}

/* True if the loop now loads ahead. */
static bool plan_loop(HyArena *arena, MlirOperation loop) {
  if (hy_has_attr(loop, HY_UNROLL) || is_in_triangle(arena, loop))
    return false;
  int64_t rows = hy_rows_of_small_triangle(arena, loop);
  if (rows)
    hy_propose_count(arena, &hy_unroll_step, loop, rows);
  if (rows || !is_straight(arena, loop))
    return false;
  if (runs_over_own_array(arena, loop)) {
    hy_propose_count(arena, &hy_unroll_step, loop, hy_trip_count(hy_bounds(arena, loop)));
    return false;
  }
  bool is_lonely = spare_threads(arena, hy_launch_around(loop)) >= 2;
  bool is_shared =
      hy_collect(arena, loop, HY_GPU_BARRIER).count || (!is_lonely && hy_collect(arena, loop, HY_GPU_SHUFFLE).count);
  int64_t copies = is_shared ? 1 : choose_copies(arena, loop, is_lonely);
  if (copies > 1)
    hy_propose_count(arena, &hy_unroll_step, loop, copies);
  return is_lonely && streamed_bytes(arena, loop) > 0 &&
         hy_typical_trips(arena, loop) >= (double)(FEWEST_PREFETCHED_GROUPS * copies) &&
         hy_propose(arena, loop, &hy_ahead_step, HY_OPERANDS({loop})).taken;
}

static bool unroll_as_marked(HyArena *arena, MlirOperation function) {
  return hy_propose(arena, function, &hy_write_out_step, HY_NO_OPERANDS).taken;
}

static bool unroll_loops(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  bool changed = false;
  for (int i = loops.count - 1; i >= 0; i--)
    changed |= hy_launch_around(loops.items[i]).ptr && plan_loop(arena, loops.items[i]);
  return unroll_as_marked(arena, function) || changed;
}

static bool run(HyArena *arena, MlirOperation function) {
  return hy_run_needed_stage(arena, function, unroll_loops, unroll_as_marked, true);
}

const HyPass hy_gpu_unroll = {.name = "hybrid-gpu-unroll",
                              .summary = "Unroll the loops that one thread runs",
                              .anchor = HY_FUNC_FUNC,
                              .run = run};
