/* Needs: normalised affine loops.
 * Leaves: keys that the source takes in pages or blocks as one loop, in every pass over them, so that a sweep can take
 * them in tiles of its own.
 *
 *   for g in range(pages):
 *     for t in range(16): (score, maximum)    =>    collapse g
 */
#include "analysis/dependence.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/gpu/collapse.h"

/* True for two loops that both carry something, around a further one, in a nest with an exponential. */
static bool takes_keys(HyArena *arena, MlirOperation loop) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  if (around.count < 1 || around.items[0].ptr == loop.ptr || hy_loop_depth(loop) < 2 ||
      !(hy_collect(arena, around.items[0], HY_MATH_EXP).count +
        hy_collect(arena, around.items[0], HY_MATH_EXP2).count) ||
      !hy_collapsed_length(arena, loop))
    return false;
  MlirOperation inner = hy_child_loops(arena, loop).items[0];
  bool has_maximum = false;
  HY_EACH_OP (op, hy_body(inner)) {
    HyOps ops = hy_is_loop(op) ? (HyOps){0} : hy_collect(arena, op, HY_ARITH_MAXIMUMF);
    has_maximum |= ops.count || hy_is(op, HY_ARITH_MAXIMUMF) || hy_is(op, HY_ARITH_CMPF);
  }
  return has_maximum && !hy_is_independent(arena, loop, loop) && !hy_is_independent(arena, inner, inner);
}

static bool join_keys(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR), chosen = {0};
  HyMap taken = {0};
  HY_EACH (loop, loops) {
    if (hy_map_get(&taken, hy_parent(*loop).ptr) || !takes_keys(arena, *loop))
      continue;
    HyOps others = hy_collect(arena, hy_enclosing(hy_parent(*loop), HY_AFFINE_FOR), HY_AFFINE_FOR);
    HY_EACH (other, others)
      if (!hy_map_get(&taken, other->ptr) && !hy_map_get(&taken, hy_parent(*other).ptr) &&
          hy_bounds_equal(hy_bounds(arena, *other), hy_bounds(arena, *loop)) &&
          hy_collapsed_length(arena, *other) == hy_collapsed_length(arena, *loop)) {
        hy_map_put(arena, &taken, other->ptr, other->ptr);
        HY_PUSH(arena, &chosen, *other);
      }
  }
  /* The step moves and erases loops, so only those of which none holds another are safe to list beforehand. */
  bool changed = false;
  for (int i = chosen.count - 1; i >= 0; i--) {
    bool is_outermost = true;
    for (int j = 0; j < i; j++)
      is_outermost &= !hy_contains(chosen.items[j], chosen.items[i]);
    changed |=
        is_outermost && hy_propose(arena, chosen.items[i], &hy_collapse_step, HY_OPERANDS({chosen.items[i]})).taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_join_keys, "hybrid-gpu-join-keys", "Run keys that come in pages or blocks as one loop", join_keys,
             false);
