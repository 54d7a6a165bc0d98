/* Needs: no affine operations. Leaves: each float of 16 or 8 bits, here all called halves, as an integer of its
 * width, computed on in float32.
 *
 * float32 is wide enough that rounding twice gives what rounding once would, for + - * / and sqrt. LLVM's own handling
 * of the half types calls a library for each lane.
 *
 *   %z = arith.addf %x, %y : bf16    =>    %s = arith.addf widen(%x), widen(%y) : f32
 *                                          %z = round(%s) : i16
 */
#include "ir/clone.h"
#include "ir/dtypes.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "rewrite/rounding.h"
#include "target/gpu.h"

#include <math.h>

typedef struct Halves {
  HyBuilder b;
  bool native_f16;  /* The CPU converts between float16 and float32. */
  bool native_bf16; /* From float32 to bfloat16. */
  bool native_f8;   /* From float8 to float16, and from float32 to float8. */
} Halves;

static bool is_half(MlirType type) {
  return !mlirTypeIsAMemRef(type) && hy_is_float(type) && hy_bits(type) <= 16;
}

static MlirType f32_like(HyBuilder *b, MlirValue model) {
  return hy_shaped_like(mlirF32TypeGet(b->context), hy_type(model));
}

static MlirValue with_int(HyBuilder *b, const char *name, MlirValue x, int64_t constant) {
  return hy_binary(b, name, x, hy_int(b, hy_type(x), constant));
}

static MlirValue is_above(HyBuilder *b, MlirValue x, int64_t constant) {
  return hy_cmpi(b, HY_SGT, x, hy_int(b, hy_type(x), constant));
}

static MlirValue widen_f16_by_hand(HyBuilder *b, MlirValue bits, MlirType f32) {
  MlirValue magnitude = with_int(b, HY_ARITH_ANDI, bits, 0x7FFF);
  MlirValue shifted = with_int(b, HY_ARITH_SHLI, magnitude, 13);
  /* The product moves the exponent to float32's bias, and normalises a subnormal. */
  MlirValue finite = hy_binary(b, HY_ARITH_MULF, hy_reinterpret(b, shifted, f32), hy_float(b, f32, 0x1p112));
  MlirValue result = hy_select(b, is_above(b, magnitude, 0x7BFF), with_int(b, HY_ARITH_ORI, shifted, 0x7F800000),
                               hy_as_integer(b, finite));
  MlirValue sign = with_int(b, HY_ARITH_SHLI, with_int(b, HY_ARITH_ANDI, bits, 0x8000), 16);
  return hy_reinterpret(b, hy_binary(b, HY_ARITH_ORI, result, sign), f32);
}

static MlirValue widen_f16(Halves *halves, MlirValue bits) {
  HyBuilder *b = &halves->b;
  MlirType f32 = f32_like(b, bits);
  if (halves->native_f16)
    return hy_convert(b, HY_ARITH_EXTF, hy_reinterpret(b, bits, hy_shaped_like(mlirF16TypeGet(b->context), f32)), f32);
  return widen_f16_by_hand(b, hy_resize_integer(b, bits, 32), f32);
}

/* The float16 of a 256th of it, which has the same fields and so the same subnormals. Only a NaN carries into the
 * fifth bit of the exponent. */
static MlirValue e4m3_as_scaled_f16(HyBuilder *b, MlirValue bits) {
  bits = hy_convert(b, HY_ARITH_EXTSI, bits, hy_shaped_like(hy_int_type(b, 16), hy_type(bits)));
  bits = with_int(b, HY_ARITH_ANDI, with_int(b, HY_ARITH_SHLI, bits, 7), ~0x4000);
  return hy_binary(b, HY_ARITH_ORI, bits, with_int(b, HY_ARITH_ANDI, with_int(b, HY_ARITH_ADDI, bits, 0x80), 0x4000));
}

/* A GPU converts two at a time, of which one is used here. */
static MlirValue widen_e4m3_on_gpu(HyBuilder *b, MlirValue bits) {
  MlirValue pair = hy_call_intrinsic(b, "llvm.nvvm.e4m3x2.to.f16x2.rn", HY_VALUES(hy_resize_integer(b, bits, 16)),
                                     hy_vector_type(mlirF16TypeGet(b->context), 2));
  return hy_resize_integer(b, hy_convert(b, HY_LLVM_BITCAST, pair, hy_int_type(b, 32)), 16);
}

/* From here on a half is used only through bit casts, which stay valid when its type becomes an integer. */
static MlirValue widen(Halves *halves, MlirValue x) {
  HyBuilder *b = &halves->b;
  MlirType f32 = f32_like(b, x);
  MlirValue bits = hy_as_integer(b, x);
  switch (hy_float_dtype(hy_type(x))) {
  case HY_FLOAT8_E4M3FN: {
    if (halves->native_f8)
      return widen_f16(halves, widen_e4m3_on_gpu(b, bits));
    MlirValue scaled = widen_f16(halves, e4m3_as_scaled_f16(b, bits));
    return hy_binary(b, HY_ARITH_MULF, scaled, hy_float(b, f32, 256));
  }
  case HY_FLOAT8_E5M2:
    return widen_f16(halves, with_int(b, HY_ARITH_SHLI, hy_resize_integer(b, bits, 16), 8));
  case HY_FLOAT16:
    return widen_f16(halves, bits);
  default:
    return hy_reinterpret(b, with_int(b, HY_ARITH_SHLI, hy_resize_integer(b, bits, 32), 16), f32);
  }
}

/* The bits of a float's infinity, or of its largest number if it has none. All above are NaN. */
static int greatest_bits(HyDtype dtype) {
  HyFloatFormat format = hy_float_format(dtype);
  return (1 << (hy_dtype_bits(dtype) - 1)) - (isinf(format.greatest) ? 1 << format.fraction_bits : 2);
}

/* Drops `count` bits, to nearest and ties to even. */
static MlirValue round_off(HyBuilder *b, MlirValue bits, int count) {
  MlirValue odd = with_int(b, HY_ARITH_ANDI, with_int(b, HY_ARITH_SHRUI, bits, count), 1);
  MlirValue sum = hy_binary(b, HY_ARITH_ADDI, with_int(b, HY_ARITH_ADDI, bits, (1 << (count - 1)) - 1), odd);
  return with_int(b, HY_ARITH_SHRUI, sum, count);
}

/* For a dtype with fewer exponents than float32. */
static MlirValue narrow_by_hand(HyBuilder *b, MlirValue x, HyDtype dtype) {
  HyFloatFormat format = hy_float_format(dtype);
  int width = hy_dtype_bits(dtype), dropped = 23 - format.fraction_bits, rebias = 127 - format.bias;
  MlirValue bits = hy_as_integer(b, x);
  MlirValue magnitude = with_int(b, HY_ARITH_ANDI, bits, 0x7FFFFFFF);
  MlirValue normal = round_off(b, with_int(b, HY_ARITH_SUBI, magnitude, rebias << 23), dropped);
  normal = with_int(b, HY_ARITH_MINSI, normal, greatest_bits(dtype) + !isinf(format.greatest));
  /* Beside this number, float32's last place is the dtype's smallest subnormal, so the addition does the rounding. */
  MlirValue anchor = hy_float(b, hy_type(x), ldexp(format.least_normal, dropped));
  MlirValue aligned = hy_binary(b, HY_ARITH_ADDF, hy_reinterpret(b, magnitude, hy_type(x)), anchor);
  MlirValue subnormal = with_int(b, HY_ARITH_SUBI, hy_as_integer(b, aligned), (rebias + 1 + dropped) << 23);
  MlirValue result = hy_select(b, is_above(b, magnitude, ((rebias + 1) << 23) - 1), normal, subnormal);
  if (isinf(format.greatest)) {
    MlirValue nan = hy_int(b, hy_type(bits), greatest_bits(dtype) + (1 << (format.fraction_bits - 1)));
    result = hy_select(b, is_above(b, magnitude, 0x7F800000), nan, result);
  }
  MlirValue sign = with_int(b, HY_ARITH_ANDI, with_int(b, HY_ARITH_SHRUI, bits, 32 - width), 1 << (width - 1));
  return hy_resize_integer(b, hy_binary(b, HY_ARITH_ORI, result, sign), width);
}

/* The instruction saturates. The code after the largest number's is what an overflow should give. */
static MlirValue narrow_f8_on_gpu(HyBuilder *b, MlirValue x, HyDtype dtype) {
  bool is_e5m2 = dtype == HY_FLOAT8_E5M2;
  const char *name = is_e5m2 ? "llvm.nvvm.ff.to.e5m2x2.rn" : "llvm.nvvm.ff.to.e4m3x2.rn";
  MlirValue bits = hy_call_intrinsic(b, name, HY_VALUES(x, x), hy_int_type(b, 16));
  MlirValue size = hy_unary(b, HY_MATH_ABSF, x); /* A tie goes to the even code, which 448 has and 57344 has not. */
  MlirValue overflows = hy_cmpf(b, is_e5m2 ? HY_OGE : HY_OGT, size, hy_float(b, hy_type(x), is_e5m2 ? 61440 : 464));
  return hy_resize_integer(b, hy_binary(b, HY_ARITH_ADDI, bits, hy_resize_integer(b, overflows, 16)), 8);
}

/* Gives the integer. */
static MlirValue narrow(Halves *halves, MlirValue x, MlirType half) {
  HyBuilder *b = &halves->b;
  HyDtype dtype = hy_float_dtype(half);
  if (dtype == HY_BFLOAT16 && !halves->native_bf16) {
    MlirValue rounded = round_off(b, hy_as_integer(b, x), 16);
    MlirValue nan = hy_int(b, hy_type(rounded), 0x7FC0);
    return hy_resize_integer(b, hy_select(b, hy_cmpf(b, HY_UNO, x, x), nan, rounded), 16);
  }
  if (hy_bits(half) == 8 && halves->native_f8)
    return narrow_f8_on_gpu(b, x, dtype);
  if (hy_bits(half) == 8 || (dtype == HY_FLOAT16 && !halves->native_f16))
    return narrow_by_hand(b, x, dtype);
  /* The fence keeps LLVM from moving the arithmetic back to float16. */
  MlirValue fenced = hy_call_intrinsic(b, "llvm.arithmetic.fence", HY_VALUES(x), hy_type(x));
  return hy_as_integer(b, hy_convert(b, HY_ARITH_TRUNCF, fenced, half));
}

/* Rounds towards zero and sets the last bit if that lost anything, so that the next rounding is the only one. */
static MlirValue round_to_odd_f32(HyBuilder *b, MlirValue x) {
  MlirValue nearest = hy_convert(b, HY_ARITH_TRUNCF, x, f32_like(b, x));
  MlirValue back = hy_convert(b, HY_ARITH_EXTF, nearest, hy_type(x));
  MlirValue grew = hy_cmpf(b, HY_OGT, hy_unary(b, HY_MATH_ABSF, back), hy_unary(b, HY_MATH_ABSF, x));
  MlirValue bits = hy_binary(b, HY_ARITH_SUBI, hy_as_integer(b, nearest), hy_resize_integer(b, grew, 32));
  bits = hy_binary(b, HY_ARITH_ORI, bits, hy_resize_integer(b, hy_cmpf(b, HY_ONE, back, x), 32));
  return hy_reinterpret(b, bits, hy_type(nearest));
}

/* The same for an integer. Only bfloat16 needs it: the others overflow long before float32 is inexact. */
static MlirValue integer_to_odd_f32(HyBuilder *b, const char *conversion, MlirValue x) {
  MlirType f64 = hy_shaped_like(mlirF64TypeGet(b->context), hy_type(x));
  MlirValue wide = hy_convert(b, conversion, x, f64);
  if (hy_bits(hy_type(x)) > 53) {
    MlirValue lost = with_int(b, HY_ARITH_ADDI, with_int(b, HY_ARITH_ANDI, x, 0x7FF), 0x7FF);
    MlirValue odd = with_int(b, HY_ARITH_ANDI, hy_binary(b, HY_ARITH_ORI, x, lost), ~INT64_C(0x7FF));
    MlirValue exact = hy_cmpf(b, HY_OLT, hy_unary(b, HY_MATH_ABSF, wide), hy_float(b, f64, 0x1p53));
    wide = hy_select(b, exact, wide, hy_convert(b, conversion, odd, f64));
  }
  return round_to_odd_f32(b, wide);
}

/* x * y + z in a float whose products are exact, rounded to odd. What the sum lost comes from Knuth's two-sum. */
static MlirValue fma_to_odd(HyBuilder *b, MlirValue x, MlirValue y, MlirValue z) {
  MlirValue product = hy_binary(b, HY_ARITH_MULF, x, y);
  MlirValue sum = hy_binary(b, HY_ARITH_ADDF, product, z);
  MlirValue kept_z = hy_binary(b, HY_ARITH_SUBF, sum, product);
  MlirValue lost_product = hy_binary(b, HY_ARITH_SUBF, product, hy_binary(b, HY_ARITH_SUBF, sum, kept_z));
  MlirValue lost = hy_binary(b, HY_ARITH_ADDF, lost_product, hy_binary(b, HY_ARITH_SUBF, z, kept_z));
  MlirValue bits = hy_as_integer(b, sum);
  int width = hy_bits(hy_type(bits));
  MlirValue grew = with_int(b, HY_ARITH_SHRUI, hy_binary(b, HY_ARITH_XORI, bits, hy_as_integer(b, lost)), width - 1);
  MlirValue odd = with_int(b, HY_ARITH_ORI, hy_binary(b, HY_ARITH_SUBI, bits, grew), 1);
  MlirValue is_inexact = hy_cmpf(b, HY_ONE, lost, hy_zero(b, hy_type(lost)));
  return hy_select(b, is_inexact, hy_reinterpret(b, odd, hy_type(sum)), sum);
}

/* A product of two bfloat16 can leave the range of float32. */
static MlirValue half_fma(HyBuilder *b, MlirType half, MlirValue *operands) {
  bool is_bf16 = hy_float_dtype(half) == HY_BFLOAT16;
  for (int i = 0; i < 3 && is_bf16; i++)
    operands[i] = hy_convert(b, HY_ARITH_EXTF, operands[i], hy_shaped_like(mlirF64TypeGet(b->context), half));
  MlirValue result = fma_to_odd(b, operands[0], operands[1], operands[2]);
  return is_bf16 ? round_to_odd_f32(b, result) : result;
}

/* The operation's result, in float32 if it was a half. */
static MlirValue compute(Halves *halves, MlirOperation op) {
  HyBuilder *b = &halves->b;
  MlirType type = hy_type(hy_result(op));
  HyValues operands = hy_operand_list(b->arena, op);
  HY_EACH (operand, operands)
    if (is_half(hy_type(*operand)))
      *operand = widen(halves, *operand);
  MlirValue first = operands.items[0];
  if (hy_is(op, HY_ARITH_TRUNCF))
    return hy_bits(hy_type(first)) == 32 ? first : round_to_odd_f32(b, first);
  if (hy_is(op, HY_MATH_FMA))
    return half_fma(b, type, operands.items);
  if (hy_is(op, HY_ARITH_EXTF) && hy_bits(type) == 32)
    return first;
  bool from_integer = hy_is(op, HY_ARITH_SITOFP) || hy_is(op, HY_ARITH_UITOFP);
  if (from_integer && mlirTypeIsABF16(hy_element_type(type)) && hy_bits(hy_type(first)) > 24)
    return integer_to_odd_f32(b, hy_is(op, HY_ARITH_SITOFP) ? HY_ARITH_SITOFP : HY_ARITH_UITOFP, first);
  MlirType result = is_half(type) ? f32_like(b, hy_result(op)) : type;
  return hy_result(hy_rebuild(b, op, HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(result)));
}

/* These change only the sign bit, of a NaN too. Gives the integer, or null for any other operation. */
static MlirValue change_sign(HyBuilder *b, MlirOperation op) {
  if (!hy_is(op, HY_ARITH_NEGF) && !hy_is(op, HY_MATH_ABSF) && !hy_is(op, HY_MATH_COPYSIGN))
    return HY_NO_VALUE;
  MlirValue bits = hy_as_integer(b, hy_operand(op, 0));
  int rest = (1 << (hy_bits(hy_type(bits)) - 1)) - 1;
  if (hy_is(op, HY_ARITH_NEGF))
    return with_int(b, HY_ARITH_XORI, bits, ~rest);
  bits = with_int(b, HY_ARITH_ANDI, bits, rest);
  if (hy_is(op, HY_MATH_ABSF))
    return bits;
  return hy_binary(b, HY_ARITH_ORI, bits, with_int(b, HY_ARITH_ANDI, hy_as_integer(b, hy_operand(op, 1)), ~rest));
}

static bool computes_on_halves(MlirOperation op) {
  if (hy_result_count(op) != 1 || hy_operand_count(op) == 0 || hy_is(op, HY_ARITH_SELECT) ||
      hy_is(op, HY_ARITH_BITCAST))
    return false;
  if (!hy_name_starts(op, "arith.") && !hy_name_starts(op, "math.") && !hy_is(op, HY_VECTOR_REDUCTION) &&
      !hy_is(op, HY_VECTOR_FMA))
    return false;
  return is_half(hy_type(hy_result(op))) || is_half(hy_type(hy_operand(op, 0)));
}

static MlirType as_integers(HyBuilder *b, MlirType type) {
  if (mlirTypeIsAMemRef(type))
    return hy_with_element(type, as_integers(b, hy_element_type(type)));
  return is_half(type) ? hy_shaped_like(hy_int_type(b, hy_bits(type)), type) : type;
}

static MlirAttribute constant_bits(HyBuilder *b, MlirAttribute value, MlirType type) {
  bool is_vector = mlirTypeIsAVector(type);
  MlirType integer = hy_int_type(b, hy_bits(type));
  MlirAttribute dense = is_vector ? value : mlirDenseElementsAttrSplatGet(hy_vector_type(type, 1), value);
  const void *bits = mlirDenseElementsAttrGetRawData(dense);
  if (!is_vector)
    return mlirIntegerAttrGet(integer, hy_bits(type) == 8 ? *(const int8_t *)bits : *(const int16_t *)bits);
  size_t count = mlirDenseElementsAttrIsSplat(dense) ? 1 : (size_t)hy_lanes(type);
  return mlirDenseElementsAttrRawBufferGet(hy_shaped_like(integer, type), count * (size_t)hy_bytes(type), bits);
}

/* An atomic maximum or minimum of halves becomes one of integers, which says where the NaNs begin. */
static void mark_atomic(HyBuilder *b, MlirOperation op, MlirType half) {
  enum { MAXIMUMF = 4, MAXS = 6, MINIMUMF = 8, MINS = 10 };
  int64_t kind = hy_int_attr(op, HY_ATTR_KIND, 0);
  if (kind != MAXIMUMF && kind != MINIMUMF)
    return;
  hy_set_attr(op, HY_ATTR_KIND, hy_i64_attr(b, kind == MAXIMUMF ? MAXS : MINS));
  hy_set_int_attr(op, HY_ATTR_INFINITY, greatest_bits(hy_float_dtype(half)));
}

static void retype(HyBuilder *b, MlirOperation op) {
  HyValues values = hy_values_made_by(b->arena, op);
  HY_EACH (value, values) {
    MlirType type = hy_type(*value);
    if (!hy_is_float(type) || hy_bits(type) > 16)
      continue;
    if (hy_is(op, HY_MEMREF_ATOMIC_RMW))
      mark_atomic(b, op, type);
    if (hy_is(op, HY_ARITH_CONSTANT))
      hy_set_attr(op, HY_ATTR_VALUE, constant_bits(b, hy_attr(op, HY_ATTR_VALUE), type));
    mlirValueSetType(*value, as_integers(b, type));
  }
}

static bool run(HyArena *arena, MlirOperation module) {
  HyCpu cpu;
  HyGpu gpu;
  if (!hy_cpu_of(module, &cpu) || !hy_gpu_of(module, &gpu))
    return false;
  hy_expand_rounding_modes(arena, module); /* For IR that was scheduled by hand. */
  HyOps ops = hy_collect(arena, module, NULL);
  /* Users first: each must still see which half its operands are. */
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    Halves halves = {.b = hy_before(arena, op)};
    if (computes_on_halves(op)) {
      halves.native_f16 = cpu.fused_multiply_add || hy_is_device_code(op);
      halves.native_bf16 = gpu.capability >= 80 && hy_is_device_code(op);
      halves.native_f8 = gpu.capability >= 90 && hy_is_device_code(op); /* sm_89 would need a later driver. */
      MlirType type = hy_type(hy_result(op));
      MlirValue result = change_sign(&halves.b, op);
      if (!result.ptr)
        result = is_half(type) ? narrow(&halves, compute(&halves, op), type) : compute(&halves, op);
      hy_replace(op, result);
      continue;
    }
    if (!hy_is(op, HY_LLVM_BITCAST)) /* It makes the operands of tensor cores. */
      retype(&halves.b, op);
    if (hy_is(op, HY_FUNC_FUNC) && hy_body(op).ptr)
      hy_update_function_type(arena, op);
  }
  return true;
}

const HyPass hy_lower_halves = {.name = "hybrid-lower-halves",
                                .summary = "Hold floats of 16 and 8 bits as integers, and compute in float32",
                                .anchor = HY_BUILTIN_MODULE,
                                .run = run};
