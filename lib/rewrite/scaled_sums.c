#include "rewrite/scaled_sums.h"

#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "ir/math_mode.h"

const HyLinear *hy_open_sum(HyBuilder *b, const HyScaledSum *sum) {
  if (!sum->row.ptr)
    return sum->element.index;
  b->location = hy_unnamed(b->location);
  MlirOperation row = hy_loop(b, hy_bounds(b->arena, sum->row));
  *b = hy_at_end(b->arena, hy_body(row));
  HyLinear *index = HY_NEW(b->arena, HyLinear, sum->element.rank);
  for (int axis = 0; axis < sum->element.rank; axis++)
    index[axis] = hy_linear_substitute(b->arena, sum->element.index[axis], hy_variable(sum->row),
                                       hy_linear_atom(b->arena, hy_variable(row)));
  return index;
}

/* Two tops that are the same infinity must not be subtracted. */
MlirValue hy_open_correction(HyBuilder *b, const HyRescaling *rescaling, MlirValue old, MlirValue top) {
  *b = hy_at_end(b->arena, hy_body(hy_if(b, hy_cmpf(b, HY_OGT, top, old), (HyTypeSpan){0}, false)));
  return hy_unary(b, rescaling->decay, hy_binary(b, HY_ARITH_SUBF, old, top));
}

MlirValue hy_tied_difference(HyBuilder *b, MlirValue score, MlirValue top) {
  MlirValue zero = hy_zero(b, hy_type(score));
  MlirValue is_tied = hy_cmpf(b, HY_OEQ, score, top);
  is_tied = hy_binary(b, HY_ARITH_ANDI, is_tied, hy_cmpf(b, HY_OGT, top, zero));
  return hy_select(b, is_tied, zero, hy_binary(b, HY_ARITH_SUBF, score, top));
}

bool hy_is_tied_difference(MlirOperation op) {
  MlirOperation both = hy_is(op, HY_ARITH_SELECT) ? hy_definer(hy_operand(op, 0)) : HY_NO_OP;
  if (!hy_is(both, HY_ARITH_ANDI))
    return false;
  MlirOperation test = hy_definer(hy_operand(both, 0)), zero = hy_definer(hy_operand(op, 1));
  MlirOperation difference = hy_definer(hy_operand(op, 2));
  return hy_is(difference, HY_ARITH_SUBF) && hy_is(zero, HY_ARITH_CONSTANT) &&
         mlirFloatAttrGetValueDouble(hy_attr(zero, HY_ATTR_VALUE)) == 0 && hy_is(test, HY_ARITH_CMPF) &&
         hy_int_attr(test, HY_ATTR_PREDICATE, 0) == HY_OEQ && hy_same(hy_operand(test, 0), hy_operand(difference, 0)) &&
         hy_same(hy_operand(test, 1), hy_operand(difference, 1));
}

/* A product that has another use keeps one value, the rounded one. */
void hy_fuse_terms(HyArena *arena, const HyUpdate *sum) {
  HY_EACH (add, sum->chain)
    for (int i = 0; i < 2; i++) {
      MlirOperation term = hy_definer(hy_operand(*add, i));
      if (hy_is(term, HY_ARITH_MULF) && hy_users(arena, hy_result(term)).count == 1) {
        hy_allow_fusing(term);
        hy_allow_fusing(*add);
      }
    }
}
