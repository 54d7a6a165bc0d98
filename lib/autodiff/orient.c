/* Turns round those loops of the gradient that carry a dependence. The others keep the kernel's direction. */
#include "analysis/dependence.h"
#include "autodiff/steps.h"

static bool has_any_order(HyArena *arena, MlirOperation loop) {
  HyDependences dependences = hy_dependences(arena, loop, loop);
  HY_EACH (reduction, dependences.reductions)
    if (!reduction->update.combiner)
      return false;
  return dependences.carry != HY_SEQUENTIAL;
}

static void mirror(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_before(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear low = hy_lower_bound(&b, bounds);
  MlirValue ends = hy_linear_value(&b, hy_linear_shift(hy_linear_add(arena, low, 1, hy_upper_bound(&b, bounds)), -1));
  b = hy_at_start(arena, hy_body(loop));
  MlirValue mirrored = hy_binary(&b, HY_ARITH_SUBI, ends, ends);
  mlirValueReplaceAllUsesOfWith(hy_variable(loop), mirrored);
  mlirOperationSetOperand(hy_definer(mirrored), 1, hy_variable(loop));
}

void hy_orient_loops(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HyOps backwards = {0};
  HY_EACH (loop, loops) {
    HyArena own = {0};
    if (hy_has_attr(*loop, HY_REVERSE) && !has_any_order(&own, *loop))
      HY_PUSH(arena, &backwards, *loop);
    hy_remove_attr(*loop, HY_REVERSE);
    hy_arena_free(&own);
  }
  HY_EACH (loop, backwards)
    mirror(arena, *loop);
}
