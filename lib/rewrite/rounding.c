#include "rewrite/rounding.h"

#include "ir/builder.h"

/* MLIR's numbers for them. */
typedef enum Mode { TO_NEAREST_EVEN, DOWNWARD, UPWARD, TOWARD_ZERO, TO_NEAREST_AWAY } Mode;

/* The float whose magnitude is `steps` places greater. */
static MlirValue step(HyBuilder *b, MlirValue x, int steps) {
  MlirType integer = hy_shaped_like(hy_int_type(b, hy_bits(hy_type(x))), hy_type(x));
  MlirValue bits = hy_convert(b, "arith.bitcast", x, integer);
  return hy_convert(b, "arith.bitcast", hy_binary(b, "arith.addi", bits, hy_int(b, integer, steps)), hy_type(x));
}

static MlirValue magnitude(HyBuilder *b, MlirValue x, MlirType wide) {
  return hy_unary(b, "math.absf", mlirTypeEqual(hy_type(x), wide) ? x : hy_convert(b, "arith.extf", x, wide));
}

static MlirValue round_in_mode(HyBuilder *b, MlirValue x, MlirType narrow, Mode mode) {
  MlirType wide = hy_type(x);
  MlirValue nearest = hy_convert(b, "arith.truncf", x, narrow);
  if (mode == TO_NEAREST_EVEN)
    return nearest;
  MlirValue size = magnitude(b, x, wide);
  MlirValue nearest_size = magnitude(b, nearest, wide);
  MlirValue grew = hy_cmpf(b, HY_OGT, nearest_size, size);
  MlirValue inner = hy_select(b, grew, step(b, nearest, -1), nearest);
  if (mode == TOWARD_ZERO)
    return inner;
  MlirValue shrank = hy_cmpf(b, HY_OLT, nearest_size, size);
  MlirValue outer = hy_select(b, shrank, step(b, nearest, 1), nearest);
  if (mode != TO_NEAREST_AWAY)
    return hy_select(b, hy_cmpf(b, mode == UPWARD ? HY_OGT : HY_OLT, x, hy_zero(b, wide)), outer, inner);
  MlirValue below = hy_binary(b, "arith.subf", size, nearest_size);
  MlirValue above = hy_binary(b, "arith.subf", magnitude(b, outer, wide), size);
  return hy_select(b, hy_cmpf(b, HY_OEQ, below, above), outer, nearest);
}

void hy_expand_rounding_modes(HyArena *arena, MlirOperation root) {
  HyOps ops = hy_collect(arena, root, "arith.truncf");
  HY_EACH (op, ops) {
    if (!hy_has_attr(*op, "roundingmode"))
      continue;
    HyBuilder b = hy_before(arena, *op);
    Mode mode = (Mode)mlirIntegerAttrGetValueInt(hy_attr(*op, "roundingmode"));
    hy_replace(*op, round_in_mode(&b, hy_operand(*op, 0), hy_type(hy_result(*op)), mode));
  }
}
