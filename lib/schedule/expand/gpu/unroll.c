/* Needs: mapped launches.
 * Leaves: marked loops unrolled, and likewise short innermost loops that stream through device memory, so that a thread
 * has several loads in flight and neighbouring ones can become one. */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"

enum { MOST_COPIES = 16, MOST_WORK = 320 };

static int64_t choose_copies(HyArena *arena, MlirOperation loop) {
  if (hy_has_attr(loop, HY_UNROLL))
    return hy_int_attr(loop, HY_UNROLL, 1);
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

static void unroll(HyArena *arena, MlirOperation loop, int64_t copies) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyBuilder b = hy_before(arena, loop);
  HyLinear first;
  HyLinear count = hy_count_iterations(&b, bounds, &first);
  HyLinear groups = hy_quotient(&b, count, hy_linear_constant(copies));
  HyBuilder inside = b;
  HyLinear start = first;
  if (groups.count || groups.constant != 1) {
    MlirOperation whole = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), groups, 1));
    inside = hy_at_end(arena, hy_body(whole));
    start = hy_linear_add(arena, first, copies * bounds.step, hy_linear_atom(arena, hy_variable(whole)));
  }
  for (int64_t copy = 0; copy < copies; copy++)
    hy_copy_iteration(&inside, loop, hy_linear_shift(start, copy * bounds.step));
  HyBounds rest = {.upper = bounds.upper, .step = bounds.step};
  hy_set_bounds(arena, loop, hy_bounds_from(arena, rest, hy_linear_add(arena, first, copies * bounds.step, groups)));
}

static bool unroll_loops(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    if (!hy_launch_around(loop).ptr)
      continue;
    int64_t copies = choose_copies(arena, loop);
    if (copies > 1 && hy_has_modest_bounds(arena, loop) && hy_bounds(arena, loop).step < INT32_MAX)
      unroll(arena, loop, copies);
    hy_remove_attr(loop, HY_UNROLL);
  }
  return true;
}

HY_EDIT_PASS(hy_gpu_unroll, "hybrid-gpu-unroll", "Unroll the loops that one thread runs", unroll_loops, true);
