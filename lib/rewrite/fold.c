#include "rewrite/fold.h"

#include "analysis/bounds.h"
#include "ir/range.h"

static MlirValue fold_comparison(HyBuilder *b, MlirValue condition) {
  HyLinear slack;
  for (int holds = 0; holds < 2; holds++)
    if (hy_read_inequality(b->arena, condition, holds, &slack) && hy_known_nonnegative(b->arena, slack))
      return hy_bool(b, holds);
  bool equal = false;
  HyLinear difference;
  if (!hy_read_equality(b->arena, condition, &equal, &difference))
    return HY_NO_VALUE;
  if (!difference.count)
    return hy_bool(b, (difference.constant == 0) == equal);
  bool apart = hy_known_at_most(b->arena, hy_linear_constant(1), difference) ||
               hy_known_at_most(b->arena, difference, hy_linear_constant(-1));
  return apart ? hy_bool(b, !equal) : HY_NO_VALUE;
}

static MlirValue fold_logic(HyBuilder *b, MlirOperation op) {
  int64_t constants[2] = {0};
  bool known[2] = {hy_constant_int(hy_operand(op, 0), &constants[0]),
                   hy_constant_int(hy_operand(op, 1), &constants[1])};
  if (hy_is(op, HY_ARITH_XORI))
    return known[0] && known[1] ? hy_bool(b, constants[0] != constants[1]) : HY_NO_VALUE;
  for (int i = 0; i < 2; i++)
    if (known[i])
      return hy_operand(op, (constants[i] != 0) == hy_is(op, HY_ARITH_ANDI) ? 1 - i : i);
  return HY_NO_VALUE;
}

static MlirValue fold_extremum(HyArena *arena, MlirOperation op) {
  HyLinear operands[2] = {hy_linear_exact(arena, hy_operand(op, 0)), hy_linear_exact(arena, hy_operand(op, 1))};
  for (int i = 0; i < 2; i++)
    if (hy_known_at_most(arena, operands[i], operands[1 - i]))
      return hy_operand(op, hy_is(op, HY_ARITH_MINSI) ? i : 1 - i);
  return HY_NO_VALUE;
}

static MlirValue fold_index(HyBuilder *b, MlirOperation op) {
  if (hy_is(op, HY_ARITH_MINSI) || hy_is(op, HY_ARITH_MAXSI))
    return fold_extremum(b->arena, op);
  int64_t axis = 0;
  if (hy_is(op, HY_MEMREF_DIM) && hy_constant_int(hy_operand(op, 1), &axis) && axis >= 0 &&
      axis < hy_rank(hy_operand(op, 0)) &&
      (hy_definer(hy_operand(op, 0)).ptr || hy_static_size(hy_operand(op, 0), (int)axis) >= 0))
    return hy_size(b, hy_operand(op, 0), (int)axis);
  if (hy_is(op, HY_ARITH_INDEX_CAST)) {
    MlirValue source = hy_operand(op, 0);
    int64_t constant = 0;
    if (hy_bits(hy_type(source)) > 1 && hy_constant_int(source, &constant))
      return hy_index(b, constant);
    bool round_trip = hy_is(hy_definer(source), HY_ARITH_INDEX_CAST) && hy_bits(hy_type(source)) == 64;
    return round_trip ? hy_operand(hy_definer(source), 0) : HY_NO_VALUE;
  }
  HyLinear linear = hy_without_settled_quotients(b->arena, hy_linear_of(b->arena, hy_result(op)));
  if (!linear.count)
    return hy_index(b, linear.constant);
  bool plain = linear.count == 1 && !linear.constant && linear.items[0].scale == 1;
  return plain && !hy_same(linear.items[0].value, hy_result(op)) ? linear.items[0].value : HY_NO_VALUE;
}

MlirValue hy_fold(HyBuilder *b, MlirOperation op) {
  MlirType type = hy_type(hy_result(op));
  int64_t condition = 0;
  if (hy_is(op, HY_ARITH_SELECT) && hy_constant_int(hy_operand(op, 0), &condition))
    return hy_operand(op, condition ? 1 : 2);
  if (mlirTypeIsAIndex(type))
    return fold_index(b, op);
  if (!mlirTypeIsAInteger(type) || hy_bits(type) != 1)
    return HY_NO_VALUE;
  if (hy_is(op, HY_ARITH_CMPI))
    return fold_comparison(b, hy_result(op));
  return hy_is(op, HY_ARITH_ANDI) || hy_is(op, HY_ARITH_ORI) || hy_is(op, HY_ARITH_XORI) ? fold_logic(b, op)
                                                                                         : HY_NO_VALUE;
}
