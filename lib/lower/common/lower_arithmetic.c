/* Needs: no half types. Leaves: the language's rules for numbers spelt out where LLVM's differ or are slow.
 * Conversions to integers saturate, and in the math mode "fast" any multiply may fuse with an add.
 *
 *   %i = arith.fptosi %x      =>    %i = the nearest limit if %x is beyond one, 0 if it is NaN, else fptosi %x
 *   %p = arith.mulf %x, %y          %p = arith.mulf %x, %y fastmath<contract>
 */
#include "ir/math_mode.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "target/gpu.h"

#include <math.h>

typedef struct Lowering {
  HyBuilder b;
  HyCpu cpu;
} Lowering;

/* LLVM's saturating intrinsics handle a vector one lane at a time on x86. */
static MlirValue to_integer(HyBuilder *b, MlirValue x, MlirType type, bool is_signed) {
  int bits = hy_bits(type);
  MlirType wide = bits < 32 ? hy_shaped_like(hy_int_type(b, 32), type) : type;
  double limit = ldexp(1, bits - is_signed);
  int64_t largest = (int64_t)(UINT64_MAX >> (64 - bits + is_signed));
  MlirValue result = hy_convert(b, is_signed || bits < 32 ? HY_ARITH_FPTOSI : HY_ARITH_FPTOUI, x, wide);
  result = hy_select(b, hy_cmpf(b, HY_OGE, x, hy_float(b, hy_type(x), limit)), hy_int(b, wide, largest), result);
  if (is_signed)
    result = hy_select(b, hy_cmpf(b, HY_OLT, x, hy_float(b, hy_type(x), -limit)), hy_int(b, wide, ~largest), result);
  MlirValue nonzero = is_signed ? hy_cmpf(b, HY_ORD, x, x) : hy_cmpf(b, HY_OGT, x, hy_zero(b, hy_type(x)));
  return hy_resize_integer(b, hy_select(b, nonzero, result, hy_zero(b, wide)), bits);
}

/* x86's own instruction: `y` if they are equal or unordered. */
static MlirValue first_if_beyond(HyBuilder *b, bool is_max, MlirValue x, MlirValue y) {
  return hy_select(b, hy_cmpf(b, is_max ? HY_OGT : HY_OLT, x, y), x, y);
}

static MlirValue nan_where(HyBuilder *b, MlirValue condition, MlirValue x) {
  if (!hy_is_vector(x))
    return hy_select(b, condition, hy_float(b, hy_type(x), NAN), x);
  /* A true lane becomes all ones, which is a NaN. */
  MlirValue bits = hy_as_integer(b, x);
  MlirValue ones = hy_convert(b, HY_ARITH_EXTSI, condition, hy_type(bits));
  return hy_reinterpret(b, hy_binary(b, HY_ARITH_ORI, bits, ones), hy_type(x));
}

/* For x86, whose instructions neither pass on every NaN nor order the zeros. LLVM's own code branches on a sign. */
static MlirValue extreme(HyBuilder *b, bool is_max, MlirValue x, MlirValue y, bool any_zero) {
  double constant = 0;
  if (hy_uniform_float(x, &constant)) {
    MlirValue other = y;
    y = x;
    x = other;
  }
  if (hy_uniform_float(y, &constant) && !isnan(constant)) {
    bool wins_ties = constant == 0 && !any_zero && is_max != (bool)signbit(constant);
    return wins_ties ? hy_select(b, hy_cmpf(b, is_max ? HY_OLE : HY_OGE, x, y), y, x)
                     : first_if_beyond(b, is_max, y, x);
  }
  /* A running extreme is usually `x`, so the test for NaN does not wait for it. */
  if (any_zero)
    return nan_where(b, hy_cmpf(b, HY_UNO, y, y), first_if_beyond(b, is_max, y, x));
  /* The two orders differ only for NaN and the zeros. Or-ing their bits keeps NaN and -0, and and-ing keeps +0. */
  MlirValue one_way = hy_as_integer(b, first_if_beyond(b, is_max, x, y));
  MlirValue other_way = hy_as_integer(b, first_if_beyond(b, is_max, y, x));
  MlirValue merged =
      hy_reinterpret(b, hy_binary(b, is_max ? HY_ARITH_ANDI : HY_ARITH_ORI, one_way, other_way), hy_type(x));
  return is_max ? nan_where(b, hy_cmpf(b, HY_UNO, x, y), merged) : merged;
}

static MlirValue reduce_extreme(HyBuilder *b, MlirOperation op, bool is_max) {
  bool any_zero = hy_has_fast_math_flag(op, "nsz");
  MlirValue x = hy_operand(op, 0);
  /* Two lanes at the least, which keeps to the vector instructions. A lane may count twice. */
  for (int half = hy_round_up_to_power_of_two(hy_lane_count(x)) / 2; half > 0; half /= 2) {
    int lanes = half < 2 ? 2 : half;
    x = extreme(b, is_max, hy_slice_lanes(b, x, 0, lanes), hy_slice_lanes(b, x, half, lanes), any_zero);
  }
  MlirValue result = hy_get_lane(b, x, 0);
  if (hy_operand_count(op) == 1)
    return result;
  return extreme(b, is_max, hy_operand(op, 1), result, any_zero);
}

static bool uniform_integer(MlirValue value, int64_t *constant) {
  MlirOperation op = hy_definer(value);
  if (hy_is(op, HY_VECTOR_BROADCAST))
    return hy_constant_int(hy_operand(op, 0), constant);
  /* The divisor of a hoisted check. MLIR's own expansion of `floordivsi` adds 2^64 - 1 for -1 in wider types. */
  if (hy_is(op, HY_ARITH_INDEX_CAST) && hy_bits(hy_type(value)) > 64)
    return hy_constant_int(hy_operand(op, 0), constant);
  if (!hy_is_vector(value))
    return hy_constant_int(value, constant);
  if (!hy_is(op, HY_ARITH_CONSTANT) || !mlirDenseElementsAttrIsSplat(hy_attr(op, HY_ATTR_VALUE)) ||
      hy_bits(hy_type(value)) > 64)
    return false;
  *constant = mlirIntegerAttrGetValueInt(mlirDenseElementsAttrGetSplatValue(hy_attr(op, HY_ATTR_VALUE)));
  return true;
}

static MlirValue floor_divide(HyBuilder *b, MlirValue x, MlirValue y) {
  MlirType type = hy_type(x);
  int64_t divisor = 0;
  if (!uniform_integer(y, &divisor))
    return HY_NO_VALUE;
  if (divisor == -1) /* The smallest integer wraps, where a division would trap. */
    return hy_binary(b, HY_ARITH_SUBI, hy_zero(b, type), x);
  if (divisor <= 0)
    return HY_NO_VALUE;
  if ((divisor & (divisor - 1)) == 0)
    return hy_binary(b, HY_ARITH_SHRSI, x, hy_int(b, type, __builtin_ctzll((uint64_t)divisor)));
  /* For a negative x, the floor of x / d is ~(~x / d). */
  MlirValue sign = hy_binary(b, HY_ARITH_SHRSI, x, hy_int(b, type, hy_bits(type) - 1));
  return hy_binary(b, HY_ARITH_XORI, hy_binary(b, HY_ARITH_DIVUI, hy_binary(b, HY_ARITH_XORI, x, sign), y), sign);
}

/* Null if the operation stays. */
static MlirValue replacement(Lowering *lowering, MlirOperation op) {
  HyBuilder *b = &lowering->b;
  MlirType type = hy_type(hy_result(op));
  if ((hy_is(op, HY_ARITH_FPTOSI) || hy_is(op, HY_ARITH_FPTOUI)) && hy_bits(type) > 1 && hy_bits(type) <= 64)
    return to_integer(b, hy_operand(op, 0), type, hy_is(op, HY_ARITH_FPTOSI));
  if (hy_is(op, HY_ARITH_FLOORDIVSI))
    return floor_divide(b, hy_operand(op, 0), hy_operand(op, 1));
  if (hy_is(op, HY_VECTOR_STEP))
    return hy_lane_numbers(b, type, 1);
  if (!hy_cpu_is_x86(&lowering->cpu) || hy_is_device_code(op))
    return HY_NO_VALUE;
  if (hy_is(op, HY_ARITH_MAXIMUMF) || hy_is(op, HY_ARITH_MINIMUMF))
    return extreme(b, hy_is(op, HY_ARITH_MAXIMUMF), hy_operand(op, 0), hy_operand(op, 1),
                   hy_has_fast_math_flag(op, "nsz"));
  if (hy_is(op, HY_VECTOR_REDUCTION) && hy_attr_says(op, HY_ATTR_KIND, "imumf"))
    return reduce_extreme(b, op, hy_attr_says(op, HY_ATTR_KIND, "maximumf"));
  return HY_NO_VALUE;
}

static bool run(HyArena *arena, MlirOperation module) {
  Lowering lowering = {0};
  if (!hy_cpu_of(module, &lowering.cpu) || !hy_check_math_mode(module))
    return false;
  bool fuses_all = hy_math_mode(module) == HY_MATH_FAST;
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (hy_result_count(*op) != 1)
      continue;
    lowering.b = hy_before(arena, *op);
    if (hy_is(*op, HY_ARITH_MULF) || hy_is(*op, HY_ARITH_ADDF) || hy_is(*op, HY_ARITH_SUBF)) {
      if (fuses_all)
        hy_allow_fusing(*op);
      continue;
    }
    MlirValue value = replacement(&lowering, *op);
    if (value.ptr)
      hy_replace(*op, value);
  }
  return true;
}

const HyPass hy_lower_arithmetic = {.name = "hybrid-lower-arithmetic",
                                    .summary = "Spell out fusing, saturation, extremes and floor division",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
