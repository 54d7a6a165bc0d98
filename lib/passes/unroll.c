/* Needs: affine loops.
 * Leaves: no loop of one iteration, and no innermost loop of a few, such as a filter's taps or a point's coordinates,
 * unless it feeds a register tile, which is large enough as it is. */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "passes/passes.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/stress.h"
#include "passes/rewrite/tidy.h"

/* An independent loop fills a narrow vector sooner than one that carries something. */
enum { MOST_TRIPS = 7, MOST_INDEPENDENT_TRIPS = 3, MOST_OPERATIONS = 700, LONG_CHAIN = 9 };

static bool feeds_register_tile(HyArena *arena, MlirOperation loop) {
  MlirOperation chain = loop;
  while (hy_is_loop(hy_parent(chain)) && hy_only_child(hy_parent(chain)).ptr &&
         !hy_is_independent(arena, hy_parent(chain), hy_parent(chain)))
    chain = hy_parent(chain);
  if (hy_typical_executions(arena, mlirBlockGetTerminator(hy_body(loop)), chain) < LONG_CHAIN)
    return false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (access->writes && hy_address_uses(access, hy_variable(loop)))
      return false;
  HyOps around = hy_loops_around(arena, chain, HY_NO_OP);
  for (int a = 0; a < around.count; a++)
    for (int b = 0; b < a; b++)
      if (hy_typical_trips(arena, around.items[a]) > MOST_TRIPS &&
          hy_typical_trips(arena, around.items[b]) > MOST_TRIPS &&
          hy_has_outer_product(arena, chain, around.items[a], around.items[b]))
        return true;
  return false;
}

static bool is_worth_unrolling(HyArena *arena, MlirOperation loop, int64_t trips) {
  uint64_t stress = hy_stress(loop);
  if (trips < 2 || trips > MOST_TRIPS || hy_loop_depth(loop) || (stress && hy_stress_choice(&stress, 3)))
    return false;
  /* Unrolled, a serial loop's updates could be reordered with those of the loops around it. */
  if (hy_has_hint(loop, "serial") || trips * hy_collect(arena, loop, NULL).count > MOST_OPERATIONS)
    return false;
  return (trips <= MOST_INDEPENDENT_TRIPS || !hy_is_independent(arena, loop, loop)) &&
         !feeds_register_tile(arena, loop);
}

static bool unroll(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, "affine.for");
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    HyBounds bounds = hy_bounds(arena, loop);
    int64_t trips = hy_trip_count(bounds);
    if (trips != 1 && !is_worth_unrolling(arena, loop, trips))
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
