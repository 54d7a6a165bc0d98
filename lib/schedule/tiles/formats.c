#include "schedule/tiles/formats.h"

#include "analysis/narrow.h"
#include "ir/dtypes.h"
#include "ir/math_mode.h"
#include "lower/common/emit.h"

#include <math.h>

/* A weight is at most 1. Lifted so far, two pieces of float16 hold it to 2^-38. */
enum { WEIGHT_LIFT = 1 << 14, HALF_WHOLES = 2048 };

MlirType hy_matrix_type(MlirContext context, HyMatrixKind kind) {
  static const HyDtype dtypes[] = {[HY_MATRIX_F16] = HY_FLOAT16,     [HY_MATRIX_BF16] = HY_BFLOAT16,
                                   [HY_MATRIX_TF32] = HY_FLOAT32,    [HY_MATRIX_S8] = HY_INT8,
                                   [HY_MATRIX_U8] = HY_UINT8,        [HY_MATRIX_E4M3] = HY_FLOAT8_E4M3FN,
                                   [HY_MATRIX_E5M2] = HY_FLOAT8_E5M2};
  return hy_type_of_dtype(context, dtypes[kind]);
}

static bool is_within(HyRange range, int64_t low, int64_t high) {
  return range.low >= low && range.high <= high;
}

static bool is_small_whole(MlirValue value) {
  MlirOperation op = hy_definer(value);
  double constant = 0;
  if (hy_uniform_float(value, &constant))
    return constant == floor(constant) && fabs(constant) <= UINT8_MAX;
  if (hy_is(op, HY_ARITH_UITOFP) && hy_bits(hy_type(hy_operand(op, 0))) <= 8)
    return true;
  return (hy_is(op, HY_ARITH_SITOFP) &&
          is_within(hy_integer_range(hy_operand(op, 0)), -HALF_WHOLES / 2, HALF_WHOLES / 2)) ||
         (hy_is(op, HY_ARITH_UITOFP) && is_within(hy_integer_range(hy_operand(op, 0)), 0, HALF_WHOLES / 2));
}

static bool is_float16_value(MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (mlirTypeIsAF16(hy_type(value)) || hy_bits(hy_type(value)) == 8 ||
      (mlirTypeIsAF32(hy_type(value)) && is_small_whole(value)))
    return true;
  if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_NEGF) || hy_is(op, HY_MATH_ABSF))
    return is_float16_value(hy_operand(op, 0));
  if (hy_is(op, HY_ARITH_SUBF) || hy_is(op, HY_ARITH_ADDF))
    return mlirTypeIsAF32(hy_type(value)) && is_small_whole(hy_operand(op, 0)) && is_small_whole(hy_operand(op, 1));
  int first = hy_is(op, HY_ARITH_SELECT);
  return (first || hy_is(op, HY_ARITH_MAXIMUMF) || hy_is(op, HY_ARITH_MINIMUMF)) &&
         is_float16_value(hy_operand(op, first)) && is_float16_value(hy_operand(op, first + 1));
}

static bool is_bare_weight(const HyAlgebra *a, MlirValue value) {
  MlirOperation op = hy_formula_op(a, value);
  if (hy_is(op, HY_ARITH_SELECT))
    return is_bare_weight(a, hy_operand(op, 1)) && is_bare_weight(a, hy_operand(op, 2));
  return hy_is_number(value, 0) || (!op.ptr && hy_follows(a, value) & HY_BIT(HY_WEIGHT));
}

static bool choose_integers(HyFactor *factors) {
  for (int side = 0; side < 2; side++) {
    HyRange range = hy_integer_range(factors[side].value);
    if (!is_within(range, INT8_MIN, INT8_MAX) && !is_within(range, 0, UINT8_MAX))
      return false;
    factors[side].kind = range.high > INT8_MAX ? HY_MATRIX_U8 : HY_MATRIX_S8;
  }
  return true;
}

/* Their instructions may keep only 14 bits of a sum, and no layout takes them from a sweep's registers. Elsewhere they
 * are widened to float16, which holds them exactly. */
static bool choose_float8(const HyProgram *program, HyFactor *factors, bool is_fused) {
  if (is_fused || hy_math_mode(program->a->root) != HY_MATH_FAST ||
      program->gpu.capability < hy_matrix_format(HY_MATRIX_E4M3).capability)
    return false;
  for (int side = 0; side < 2; side++) {
    MlirValue value = factors[side].value;
    while (hy_is(hy_definer(value), HY_ARITH_EXTF))
      value = hy_operand(hy_definer(value), 0);
    if (hy_bits(hy_type(value)) != 8)
      return false;
    factors[side].kind = hy_float_dtype(hy_type(value)) == HY_FLOAT8_E5M2 ? HY_MATRIX_E5M2 : HY_MATRIX_E4M3;
  }
  return true;
}

static double choose_floats(HyProgram *program, HyFactor *factors, bool is_fused) {
  HyAlgebra *a = program->a;
  bool is_fast = hy_math_mode(a->root) == HY_MATH_FAST;
  bool is_f16[2], is_bf16[2];
  for (int side = 0; side < 2; side++) {
    is_f16[side] = is_float16_value(factors[side].value);
    is_bf16[side] = hy_is_bfloat16_value(factors[side].value);
    factors[side].kind = HY_MATRIX_F16;
  }
  if (is_f16[HY_LEFT] && is_f16[HY_RIGHT])
    return 1;
  if (is_f16[HY_RIGHT] && !is_bf16[HY_RIGHT] && is_bare_weight(a, factors[HY_LEFT].value)) {
    MlirValue weight = factors[HY_LEFT].value;
    factors[HY_LEFT].value = hy_formula_of(a, HY_ARITH_MULF, weight, hy_float(&a->b, hy_type(weight), WEIGHT_LIFT));
    factors[HY_LEFT].pieces = 2;
    return WEIGHT_LIFT;
  }
  if (is_fast && is_bf16[HY_RIGHT] && hy_follows(a, factors[HY_LEFT].value) & (HY_BIT(HY_SCORE) | HY_BIT(HY_WEIGHT))) {
    factors[HY_LEFT].kind = factors[HY_RIGHT].kind = HY_MATRIX_BF16;
    return 1;
  }
  bool is_wide = !is_f16[HY_LEFT] && !is_f16[HY_RIGHT] && !is_bf16[HY_LEFT] && !is_bf16[HY_RIGHT];
  for (int side = 0; side < 2; side++) {
    factors[side].kind = is_wide && !is_fused ? HY_MATRIX_TF32 : HY_MATRIX_BF16;
    if (factors[side].kind == HY_MATRIX_BF16 && !is_bf16[side])
      factors[side].pieces = is_f16[side] || is_fast || program->stores_halves ? 2 : HY_MOST_PIECES;
  }
  return !is_wide || is_fused || is_fast;
}

double hy_choose_formats(HyProgram *program, HyFactor *factors, bool is_fused) {
  MlirType type = hy_type(factors[HY_LEFT].value);
  factors[HY_LEFT].pieces = factors[HY_RIGHT].pieces = 1;
  double lift = 0;
  if (mlirTypeIsAF32(type))
    lift = choose_float8(program, factors, is_fused) ? 1 : choose_floats(program, factors, is_fused);
  else if (!hy_is_float(type) && hy_bits(type) == 32)
    lift = choose_integers(factors);
  return hy_matrix_format(factors[HY_LEFT].kind).capability <= program->gpu.capability ? lift : 0;
}
