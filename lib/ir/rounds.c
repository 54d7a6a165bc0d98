#include "ir/rounds.h"

bool hy_read_gate(HyArena *arena, MlirOperation loop, HyGate *gate) {
  MlirOperation choice = hy_is_loop(loop) && hy_operand_count(loop) == 1 ? hy_definer(hy_operand(loop, 0)) : HY_NO_OP;
  int64_t otherwise = 0;
  HyBounds bounds;
  if (!hy_is(choice, HY_ARITH_SELECT) || !hy_constant_int(hy_operand(choice, 2), &otherwise) || otherwise ||
      !hy_read_bounds(arena, loop, &bounds))
    return false;
  *gate = (HyGate){hy_operand(choice, 0), hy_operand(choice, 1)};
  return hy_bounds_equal(bounds,
                         hy_bounds_between(arena, hy_linear_constant(0), hy_linear_atom(arena, hy_result(choice)), 1));
}

bool hy_is_round(HyArena *arena, MlirOperation loop) {
  MlirOperation outer = hy_enclosing(hy_parent(loop), HY_AFFINE_FOR);
  return outer.ptr && hy_has_attr(outer, HY_ENDLESS) && hy_read_gate(arena, loop, &(HyGate){0});
}
