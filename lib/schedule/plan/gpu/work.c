#include "schedule/plan/gpu/work.h"

#include "analysis/estimate.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"

#include <math.h>

bool hy_holds_mark(HyArena *arena, MlirOperation op, const char *mark) {
  HyOps loops = hy_collect(arena, op, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (hy_has_attr(*loop, mark))
      return true;
  return hy_has_attr(op, mark);
}

bool hy_is_heavy(HyArena *arena, MlirOperation loop) {
  return hy_has_attr(loop, HY_THREADS) || hy_typical_work(arena, loop) >= hy_gpu_around(loop).launch_work ||
         hy_may_be_long(arena, loop);
}

bool hy_holds_parallel_work(HyArena *arena, MlirOperation op) {
  HyOps children = hy_child_loops(arena, op);
  HY_EACH (child, children)
    if ((hy_is_heavy(arena, *child) && hy_dependences(arena, *child, *child).carry != HY_SEQUENTIAL) ||
        hy_holds_parallel_work(arena, *child))
      return true;
  return false;
}

/* Sums into fixed places are better served by partial results, and a band that is wide and coalesces by nothing. */
bool hy_wants_atomics(HyArena *arena, HyOps band, MlirOperation loop) {
  HyDependences dependences = hy_dependences(arena, loop, loop);
  bool scatters = false;
  HY_EACH (reduction, dependences.reductions) {
    if (!hy_has_atomic_form(reduction))
      return false;
    scatters |= hy_address_inside(&reduction->update.store, loop);
  }
  if (!scatters || hy_has_attr(loop, HY_THREADS))
    return scatters;
  if (hy_typical_trips(arena, loop) < hy_gpu_around(loop).atomic_trips)
    return false;
  return !band.count || hy_typical_iterations(arena, band) < hy_device_threads(loop) ||
         hy_access_cost(arena, loop, loop) <
             0.9 * hy_access_cost(arena, loop, band.items[hy_fastest_axis(arena, band)]);
}

HyOps hy_atomic_band_from(HyArena *arena, MlirOperation root) {
  HyOps band = {0};
  for (MlirOperation loop = root; loop.ptr && hy_can_be_axis(arena, loop, root); loop = hy_only_child(loop)) {
    if (!hy_is_independent(arena, loop, loop) && !hy_wants_atomics(arena, band, loop))
      break;
    HY_PUSH(arena, &band, loop);
  }
  return band;
}

int64_t hy_scan_share(MlirOperation loop) {
  return hy_power_of_two_from(fmax(hy_gpu_around(loop).flight_bytes / 8.0, 2));
}

static bool is_tile_axis(HyArena *arena, MlirOperation loop) {
  return hy_typical_trips(arena, loop) >= hy_gpu_around(loop).shortest_side / 2.0;
}

bool hy_is_contracted(HyArena *arena, MlirOperation loop, MlirOperation root, bool is_free) {
  HyOps around = hy_loops_around(arena, loop, root);
  for (int a = around.count - 1; a >= 0; a--)
    for (int b = a - 1; b >= 0 && is_tile_axis(arena, around.items[a]); b--) {
      MlirOperation x = around.items[a];
      MlirOperation y = around.items[b];
      if (is_tile_axis(arena, y) && hy_has_outer_product(arena, loop, x, y) &&
          (!is_free || (hy_is_independent(arena, x, x) && hy_is_independent(arena, y, y))))
        return !hy_is_independent(arena, loop, loop);
    }
  return false;
}
