/* Needs: affine loops in canonical order.
 * Leaves: one long loop for two that walk over short rows lying end to end, which would leave lanes empty.
 *
 *   for i in range(7):
 *     for j in range(7): s += x[i, j]    =>    for j in range(49): s += flat_x[j]
 */
#include "pipeline/passes.h"
#include "rewrite/short_rows.h"
#include "schedule/plan/propose.h"

enum { ROUNDS = 3 };

static bool join_rows(HyArena *arena, MlirOperation function) {
  for (int round = 0; round < ROUNDS; round++) {
    bool joined = false;
    HyOps loops = hy_short_row_loops(arena, function);
    HY_EACH (loop, loops)
      joined |=
          !hy_holds_pinned(hy_parent(*loop)) && hy_propose(arena, function, &hy_join_step, HY_OPERANDS({*loop})).taken;
    if (!joined)
      return round > 0;
    hy_propose(arena, function, &hy_simplify_step, HY_NO_OPERANDS);
  }
  return true;
}

HY_PLAN_PASS(hy_cpu_join_rows, "hybrid-cpu-join-rows", "Run two loops over short rows as one", join_rows, false);
