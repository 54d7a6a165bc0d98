#include "rewrite/rounding.h"

#include "ir/builder.h"

#include <math.h>

/* MLIR's numbers for them. */
typedef enum Mode { TO_NEAREST_EVEN, DOWNWARD, UPWARD, TOWARD_ZERO, TO_NEAREST_AWAY } Mode;

/* The float whose magnitude is `steps` places greater. */
static MlirValue step(HyBuilder *b, MlirValue x, int steps) {
  MlirType integer = hy_shaped_like(hy_int_type(b, hy_bits(hy_type(x))), hy_type(x));
  MlirValue bits = hy_convert(b, HY_ARITH_BITCAST, x, integer);
  return hy_convert(b, HY_ARITH_BITCAST, hy_binary(b, HY_ARITH_ADDI, bits, hy_int(b, integer, steps)), hy_type(x));
}

static MlirValue magnitude(HyBuilder *b, MlirValue x, MlirType wide) {
  return hy_unary(b, HY_MATH_ABSF, mlirTypeEqual(hy_type(x), wide) ? x : hy_convert(b, HY_ARITH_EXTF, x, wide));
}

static MlirValue round_in_mode(HyBuilder *b, MlirValue x, MlirType narrow, Mode mode) {
  MlirType wide = hy_type(x);
  MlirValue nearest = hy_convert(b, HY_ARITH_TRUNCF, x, narrow);
  if (mode == TO_NEAREST_EVEN)
    return nearest;
  MlirValue size = magnitude(b, x, wide);
  MlirValue nearest_size = magnitude(b, nearest, wide);
  /* Where there is no infinity, a NaN follows the largest float. */
  MlirValue is_finite = hy_cmpf(b, HY_OLT, size, hy_float(b, wide, INFINITY));
  MlirValue grew = hy_binary(b, HY_ARITH_ANDI, hy_not(b, hy_cmpf(b, HY_OLE, nearest_size, size)), is_finite);
  MlirValue inner = hy_select(b, grew, step(b, nearest, -1), nearest);
  if (mode == TOWARD_ZERO)
    return inner;
  MlirValue shrank = hy_cmpf(b, HY_OLT, nearest_size, size);
  MlirValue outer = hy_select(b, shrank, step(b, nearest, 1), nearest);
  if (mode != TO_NEAREST_AWAY)
    return hy_select(b, hy_cmpf(b, mode == UPWARD ? HY_OGT : HY_OLT, x, hy_zero(b, wide)), outer, inner);
  MlirValue below = hy_binary(b, HY_ARITH_SUBF, size, nearest_size);
  MlirValue above = hy_binary(b, HY_ARITH_SUBF, magnitude(b, outer, wide), size);
  return hy_select(b, hy_cmpf(b, HY_OEQ, below, above), outer, nearest);
}

void hy_expand_rounding_modes(HyArena *arena, MlirOperation root) {
  HyOps ops = hy_collect(arena, root, HY_ARITH_TRUNCF);
  HY_EACH (op, ops) {
    if (!hy_has_attr(*op, HY_ATTR_ROUNDINGMODE))
      continue;
    HyBuilder b = hy_before(arena, *op);
    Mode mode = (Mode)mlirIntegerAttrGetValueInt(hy_attr(*op, HY_ATTR_ROUNDINGMODE));
    hy_replace(*op, round_in_mode(&b, hy_operand(*op, 0), hy_type(hy_result(*op)), mode));
  }
}
