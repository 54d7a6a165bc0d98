/* Needs: affine loops.
 * Leaves: no loop of one iteration, and no innermost loop of a few, such as a filter's taps or a point's coordinates,
 * unless it feeds a register tile, which is large enough as it is, or could be joined with the loop around it.
 *
 *   for p in range(3): s += x[i + p]    =>    s += x[i]; s += x[i + 1]; s += x[i + 2]
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/short_rows.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"
#include "schedule/step.h"

/* An independent loop fills a narrow vector sooner than one that carries something. */
enum { MOST_TRIPS = 7, MOST_PARTS = 8, MOST_INDEPENDENT_TRIPS = 3, MOST_OPERATIONS = 700, LONG_CHAIN = 9 };

static bool keeps_stores_still(HyAccesses accesses, MlirOperation loop) {
  HY_EACH (access, accesses)
    if (access->writes && (hy_address_uses(access, hy_variable(loop)) || hy_defined_in(access->tensor, loop)))
      return false;
  return true;
}

static bool feeds_register_tile(HyArena *arena, MlirOperation loop) {
  HyAccesses accesses = hy_accesses_in(arena, loop);
  if (!keeps_stores_still(accesses, loop))
    return false;
  double chain = hy_typical_trips(arena, loop);
  HyOps free = {0};
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_EACH (outer, around) {
    double trips = hy_typical_trips(arena, *outer);
    if (keeps_stores_still(accesses, *outer))
      chain *= trips;
    else if (trips > MOST_TRIPS)
      HY_PUSH(arena, &free, *outer);
  }
  for (int a = 0; chain >= LONG_CHAIN && a < free.count; a++)
    for (int b = 0; b < a; b++)
      if (hy_has_outer_product(arena, loop, free.items[a], free.items[b]))
        return true;
  return false;
}

/* True if the iterations share a load and pick their own parts of it, as they do of a byte with two weights. */
static bool picks_parts(HyArena *arena, MlirOperation loop) {
  bool shares = false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    shares |= access->rank && !hy_is_written_in(arena, access->tensor, loop) && !hy_is_float(hy_type(access->tensor)) &&
              !hy_address_uses(access, hy_variable(loop));
  HyOps users = hy_users(arena, hy_variable(loop));
  HY_EACH (user, users)
    if (shares && hy_is_pure(*user))
      return true;
  return false;
}

static bool is_worth_unrolling(HyArena *arena, MlirOperation loop, int64_t trips) {
  if (trips < 2 || trips > MOST_PARTS || hy_loop_depth(loop))
    return false;
  /* Unrolled, a serial loop's updates could be reordered with those of the loops around it. */
  if (hy_has_hint(loop, "serial") || trips * hy_collect(arena, loop, NULL).count > MOST_OPERATIONS)
    return false;
  if (trips > MOST_INDEPENDENT_TRIPS && hy_is_independent(arena, loop, loop))
    return false;
  return picks_parts(arena, loop) || (trips <= MOST_TRIPS && !feeds_register_tile(arena, loop));
}

static bool unroll(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HyOps joinable = hy_short_row_loops(arena, function);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    if (joinable.count && joinable.items[joinable.count - 1].ptr == loop.ptr) {
      joinable.count--;
      continue;
    }
    HyBounds bounds = hy_bounds(arena, loop);
    int64_t trips = hy_trip_count(bounds);
    if ((trips != 1 && !is_worth_unrolling(arena, loop, trips)) || hy_has_attr(loop, HY_ATTR_PINNED) ||
        hy_is_marked(loop))
      continue;
    hy_remark(loop, "unrolled", "its %d iteration%s written out", (int)trips, trips == 1 ? " is" : "s are");
    HyBuilder b = hy_before(arena, loop);
    for (int64_t trip = 0; trip < trips; trip++)
      hy_copy_iteration(&b, loop, hy_linear_shift(bounds.lower.items[0], trip * bounds.step));
    hy_erase(loop);
    changed = true;
  }
  return changed;
}

HY_EDIT_PASS(hy_unroll, "hybrid-unroll", "Write out loops of a few iterations", unroll, false);
