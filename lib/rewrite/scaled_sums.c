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
