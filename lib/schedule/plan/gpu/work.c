#include "schedule/plan/gpu/work.h"

#include "analysis/estimate.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"
#include "schedule/rehearsal.h"
#include "support/numbers.h"

#include <math.h>

/* The work of a group, in what one block does during a launch, that hides the cost of every block's passing it. */
enum { LAUNCHES_IN_LARGE_GROUP = 64 };
enum { MOST_IN_TRIANGLE = 18, DEEPEST_INDEX = 8 };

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

static bool is_made_from(MlirValue value, MlirValue variable, int depth) {
  MlirOperation op = hy_definer(value);
  bool is = hy_same(value, variable);
  for (int i = 0; !is && depth && op.ptr && !hy_region_count(op) && i < hy_operand_count(op); i++)
    is = is_made_from(hy_operand(op, i), variable, depth - 1);
  return is;
}

/* As hy_has_outer_product, for loads whose rows are picked by other loads. */
static bool has_gathered_product(HyArena *arena, MlirOperation inner, MlirOperation a, MlirOperation b) {
  bool only[2] = {false, false};
  HyAccesses accesses = hy_accesses_in(arena, inner);
  HY_EACH (access, accesses) {
    if (access->writes || !hy_address_uses(access, hy_variable(inner)))
      continue;
    bool with_b = is_made_from(hy_result(access->op), hy_variable(b), DEEPEST_INDEX);
    only[with_b] |= with_b != is_made_from(hy_result(access->op), hy_variable(a), DEEPEST_INDEX);
  }
  return only[0] && only[1];
}

bool hy_is_contracted(HyArena *arena, MlirOperation loop, MlirOperation root, bool is_free) {
  HyOps around = hy_loops_around(arena, loop, root);
  for (int a = around.count - 1; a >= 0; a--)
    for (int b = a - 1; b >= 0 && is_tile_axis(arena, around.items[a]); b--) {
      MlirOperation x = around.items[a];
      MlirOperation y = around.items[b];
      if (is_tile_axis(arena, y) &&
          (hy_has_outer_product(arena, loop, x, y) || has_gathered_product(arena, loop, x, y)) &&
          (!is_free || (hy_is_independent(arena, x, x) && hy_is_independent(arena, y, y))))
        return !hy_is_independent(arena, loop, loop);
    }
  return false;
}

int64_t hy_rows_of_small_triangle(HyArena *arena, MlirOperation loop) {
  HyOps inner = hy_collect(arena, loop, HY_AFFINE_FOR);
  HyBounds bounds = hy_bounds(arena, loop);
  if (inner.count != 1 || hy_parent(inner.items[0]).ptr != loop.ptr || bounds.step != 1 || bounds.lower.count != 1 ||
      hy_collect(arena, loop, NULL).count > MOST_IN_TRIANGLE)
    return 0;
  int64_t rows = INT64_MAX, span = 0;
  HY_EACH (upper, bounds.upper)
    rows = hy_linear_distance(*upper, bounds.lower.items[0], &span) ? hy_min(rows, span) : rows;
  HyBounds slanted = hy_bounds(arena, inner.items[0]);
  if (rows < 2 || rows > HY_MOST_TRIANGLE_ROWS || !hy_bounds_use(slanted, hy_variable(loop)) ||
      hy_trip_count(hy_bounds_substitute(arena, slanted, hy_variable(loop), bounds.lower.items[0])) < 0)
    return 0;
  HyAccesses accesses = hy_accesses_in(arena, inner.items[0]);
  HY_EACH (access, accesses)
    if (hy_address_uses(access, hy_variable(inner.items[0])) && hy_is_written_in(arena, access->tensor, loop))
      return rows;
  return 0;
}

/* Tried on a copy in a launch of its own, where its scalars are a thread's. */
static bool is_contraction(HyArena *arena, HyOps band) {
  MlirOperation copy = hy_begin_rehearsal(arena, band.items[0]);
  HyBuilder b = hy_before(arena, copy);
  MlirOperation launch = hy_launch(&b);
  b = hy_at_start(arena, hy_body(launch));
  hy_insert(&b, copy);
  HyContraction c;
  bool is = hy_read_contraction(arena, hy_copy_of_band(arena, band, copy), false, &c) && hy_is_worth_tiles(arena, &c);
  hy_end_rehearsal(launch);
  return is;
}

bool hy_is_worth_tiles(HyArena *arena, const HyContraction *c) {
  double side =
      fmin(hy_typical_iterations(arena, c->sides[HY_ROWS]), hy_typical_iterations(arena, c->sides[HY_COLUMNS]));
  return fmin(side, hy_typical_iterations(arena, c->depth)) >= hy_gpu_around(c->launch).shortest_side;
}

bool hy_has_groups_to_tile(HyArena *arena, HyOps band) {
  HyOps within = hy_band_within(arena, band);
  if (within.count < 2)
    return false;
  double large = (double)LAUNCHES_IN_LARGE_GROUP * hy_gpu_around(band.items[0]).launch_work;
  return (hy_typical_iterations(arena, band) <= HY_FEW_GROUPS || hy_typical_work(arena, within.items[0]) >= large) &&
         is_contraction(arena, within);
}
