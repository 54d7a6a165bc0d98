/* Arithmetic. Most of it is copied. What would trap, or give LLVM a poison value, is checked or given a meaning, and
 * what later passes do not know is written in terms of what they do. */
#include "dialect/shim.h"
#include "import/raiser.h"
#include "ir/clone.h"
#include "ir/dtypes.h"
#include "ir/math_mode.h"
#include "support/text.h"

#include <math.h>

static MlirType result_type(MlirOperation op) {
  return hy_number_type(hy_type(hy_result(op)));
}

static const char *name_of(MlirOperation op) {
  return mlirIdentifierStr(mlirOperationGetName(op)).data;
}

static MlirValue integer(HyRaiser *r, MlirValue model, int64_t value) {
  return hy_shared_constant(r, hy_type(model), mlirIntegerAttrGet(hy_type(model), value));
}

/* Flags that promise no overflow, no remainder or no NaN make poison of a broken promise, so they stay behind. */
static MlirValue copy_with(HyRaiser *r, MlirOperation op, const MlirValue *operands) {
  static const char *const kept[] = {HY_ATTR_PREDICATE, HY_ATTR_ROUNDINGMODE, HY_ATTR_FUNCTION, HY_ATTR_WHAT,
                                     HY_ATTR_BYTES};
  HyOpParts parts = {.operands = {operands, hy_operand_count(op)}, .results = HY_TYPES(result_type(op))};
  MlirOperation copy = hy_build(&r->b, name_of(op), parts);
  hy_copy_discardable_attributes(op, copy);
  for (int i = 0; i < HY_COUNT(kept); i++)
    if (hy_has_attr(op, kept[i]))
      hy_set_attr(copy, kept[i], hy_attr(op, kept[i]));
  if (hy_has_attr(op, HY_ATTR_FASTMATH) && hy_has_fast_math_flag(op, "contract"))
    hy_allow_fusing(copy);
  return hy_result(copy);
}

bool hy_raise_arithmetic(HyRaiser *r, MlirOperation op) {
  MlirValue copy = copy_with(r, op, hy_raised_operands(r, op, 0, hy_operand_count(op)));
  return hy_bind_value(r, hy_result(op), hy_is_float(hy_type(copy)) ? copy : hy_folded(r, copy));
}

static bool raise_constant(HyRaiser *r, MlirOperation op) {
  MlirAttribute value = hy_attr(op, HY_ATTR_VALUE);
  MlirType type = result_type(op);
  if (mlirAttributeIsAInteger(value) && !mlirTypeEqual(mlirAttributeGetType(value), type) && hy_bits(type) <= 64)
    value = mlirIntegerAttrGet(type, mlirIntegerAttrGetValueInt(value));
  if ((!mlirAttributeIsAInteger(value) && !mlirAttributeIsAFloat(value)) ||
      !mlirTypeEqual(mlirAttributeGetType(value), type))
    return hy_refuse_op(op, "a constant must be a number of its own type");
  return hy_bind_value(r, hy_result(op), hy_shared_constant(r, type, value));
}

static bool raise_poison(HyRaiser *r, MlirOperation op) {
  if (hy_is_buffer(hy_result(op)))
    return hy_refuse_op(op, "a memref cannot be poison");
  return hy_bind_value(r, hy_result(op), hy_zero(&r->b, result_type(op)));
}

static bool raise_select(HyRaiser *r, MlirOperation op) {
  if (!hy_is_buffer(hy_result(op)))
    return hy_raise_arithmetic(r, op);
  const HyMemory *chosen = hy_choose_memory(r, hy_raised_operand(r, op, 0), hy_memory_of(r, hy_operand(op, 1)),
                                            hy_memory_of(r, hy_operand(op, 2)));
  return chosen && hy_bind_memory(r, hy_result(op), chosen);
}

/* Frameworks cast between signed, unsigned and signless types, which are all one here. */
static bool raise_relabelling(HyRaiser *r, MlirOperation op) {
  if (hy_operand_count(op) != 1 || hy_result_count(op) != 1 || hy_memory_of(r, hy_operand(op, 0)) ||
      hy_is_buffer(hy_result(op)) || !mlirTypeEqual(hy_type(hy_raised_operand(r, op, 0)), result_type(op)))
    return hy_refuse_op(op, "this cast can change only the sign of an integer's type");
  return hy_bind_alike(r, hy_result(op), hy_operand(op, 0));
}

static bool is_on_numbers(MlirOperation op) {
  return !hy_is_buffer(hy_result(op)) || hy_refuse_op(op, "'%s' cannot take a memref in a kernel", name_of(op));
}

static bool raise_bitcast(HyRaiser *r, MlirOperation op) {
  return is_on_numbers(op) && hy_raise_arithmetic(r, op);
}

static bool raise_index_cast(HyRaiser *r, MlirOperation op) {
  if (!is_on_numbers(op))
    return false;
  if (!mlirTypeIsAIndex(result_type(op)))
    return hy_raise_arithmetic(r, op);
  return hy_bind_value(r, hy_result(op),
                       hy_cast_to_index(r, hy_raised_operand(r, op, 0), hy_is(op, HY_ARITH_INDEX_CASTUI)));
}

/* Division */

static bool read_constant(MlirValue value, int64_t *constant) {
  bool is_widened = hy_is(hy_definer(value), HY_ARITH_INDEX_CAST) && hy_bits(hy_type(value)) > 64;
  return hy_constant_int(is_widened ? hy_operand(hy_definer(value), 0) : value, constant);
}

static bool compares(MlirValue condition, HyIntPredicate predicate, MlirValue value, int64_t constant) {
  MlirOperation op = hy_definer(condition);
  int64_t other = 0;
  return hy_is(op, HY_ARITH_CMPI) && hy_int_attr(op, HY_ATTR_PREDICATE, -1) == predicate &&
         hy_same(hy_operand(op, 0), value) && hy_constant_int(hy_operand(op, 1), &other) && other == constant;
}

/* It knows the guards that are written here and by the front end, so that importing our own IR adds none. */
static bool may_be(MlirValue value, int64_t constant, int depth) {
  MlirOperation op = hy_definer(value);
  int64_t known = 0;
  if (read_constant(value, &known))
    return known == constant || (hy_bits(hy_type(value)) == 1 && known && constant);
  if (depth && hy_is(op, HY_HYBRID_CHECK)) {
    MlirValue checked = hy_operand(op, 1 + (int)mlirOpResultGetResultNumber(value));
    return !compares(hy_operand(op, 0), HY_NE, checked, constant) && may_be(checked, constant, depth - 1);
  }
  if (!depth || !hy_is(op, HY_ARITH_SELECT))
    return true;
  return may_be(hy_operand(op, 1), constant, depth - 1) ||
         (!compares(hy_operand(op, 0), HY_EQ, hy_operand(op, 2), constant) &&
          may_be(hy_operand(op, 2), constant, depth - 1));
}

static bool is_remainder(MlirOperation op) {
  return hy_is(op, HY_ARITH_REMSI) || hy_is(op, HY_ARITH_REMUI);
}

/* Where no index is negative, every division is a floor, which the analysis can read. */
static MlirValue divide_linearly(HyRaiser *r, MlirOperation op, MlirValue x, MlirValue y) {
  MlirValue one = hy_known_index(r, 1), remainder;
  if (hy_is(op, HY_ARITH_CEILDIVSI) || hy_is(op, HY_ARITH_CEILDIVUI))
    return hy_calculate(r, HY_ARITH_ADDI, hy_floor_divide(r, hy_calculate(r, HY_ARITH_SUBI, x, one), y, NULL), one);
  MlirValue quotient = hy_floor_divide(r, x, y, &remainder);
  return is_remainder(op) ? remainder : quotient;
}

/* The least integer divided by -1 wraps, as it does in a kernel. */
static bool raise_division(HyRaiser *r, MlirOperation op) {
  HyBuilder *b = &r->b;
  MlirValue x = hy_raised_operand(r, op, 0), y = hy_raised_operand(r, op, 1);
  int64_t divisor = 0;
  int bits = hy_bits(hy_type(x));
  bool is_positive = read_constant(y, &divisor) && divisor > 0 && bits > 1;
  if (is_positive && mlirTypeIsAIndex(hy_type(x)) && hy_index_limit(x) >= 0)
    return hy_bind_value(r, hy_result(op), divide_linearly(r, op, x, y));
  if (!is_positive && bits > 64)
    return hy_refuse_op(op, "a kernel cannot divide integers of more than 64 bits");
  if (may_be(y, 0, 4))
    y = hy_result(hy_check(b, hy_cmpi(b, HY_NE, y, integer(r, y, 0)), "ZeroDivisionError", "integer division by zero",
                           HY_VALUES(y), 1));
  if (bits == 1)
    return hy_bind_value(r, hy_result(op), is_remainder(op) ? integer(r, x, 0) : x);
  bool is_unsigned = hy_is(op, HY_ARITH_DIVUI) || hy_is(op, HY_ARITH_REMUI) || hy_is(op, HY_ARITH_CEILDIVUI);
  if (is_unsigned || !may_be(y, -1, 4))
    return hy_bind_value(r, hy_result(op), hy_folded(r, copy_with(r, op, (MlirValue[]){x, y})));
  MlirValue negates = hy_cmpi(b, HY_EQ, y, integer(r, y, -1));
  MlirValue result = copy_with(r, op, (MlirValue[]){x, hy_select(b, negates, integer(r, y, 1), y)});
  if (!is_remainder(op))
    result = hy_select(b, negates, hy_binary(b, HY_ARITH_SUBI, integer(r, x, 0), x), result);
  return hy_bind_value(r, hy_result(op), result);
}

/* A count past the width wraps around. */
static bool raise_shift(HyRaiser *r, MlirOperation op) {
  MlirValue x = hy_raised_operand(r, op, 0), count = hy_raised_operand(r, op, 1);
  int64_t known = -1;
  int bits = hy_bits(hy_type(x));
  if (!read_constant(count, &known) || known < 0 || known >= bits)
    count = hy_binary(&r->b, HY_ARITH_ANDI, count, integer(r, count, bits - 1));
  return hy_bind_value(r, hy_result(op), copy_with(r, op, (MlirValue[]){x, count}));
}

/* Expansions */

static bool bind_both(HyRaiser *r, MlirOperation op, MlirValue first, MlirValue second) {
  return hy_bind_value(r, hy_result(op), first) && hy_bind_value(r, mlirOperationGetResult(op, 1), second);
}

static bool raise_sum_with_carry(HyRaiser *r, MlirOperation op) {
  MlirValue x = hy_raised_operand(r, op, 0), sum = hy_binary(&r->b, HY_ARITH_ADDI, x, hy_raised_operand(r, op, 1));
  return bind_both(r, op, sum, hy_cmpi(&r->b, HY_ULT, sum, x));
}

/* From the four products of the halves, so that no wider type is needed. */
static MlirValue high_product(HyRaiser *r, MlirValue x, MlirValue y) {
  HyBuilder *b = &r->b;
  int half = hy_bits(hy_type(x)) / 2;
  MlirValue width = integer(r, x, half), mask = integer(r, x, ((int64_t)1 << half) - 1);
  MlirValue x0 = hy_binary(b, HY_ARITH_ANDI, x, mask), x1 = hy_binary(b, HY_ARITH_SHRUI, x, width);
  MlirValue y0 = hy_binary(b, HY_ARITH_ANDI, y, mask), y1 = hy_binary(b, HY_ARITH_SHRUI, y, width);
  MlirValue carry = hy_binary(b, HY_ARITH_SHRUI, hy_binary(b, HY_ARITH_MULI, x0, y0), width);
  MlirValue one_way = hy_binary(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_MULI, x1, y0), carry);
  carry = hy_binary(b, HY_ARITH_ANDI, one_way, mask);
  MlirValue other_way = hy_binary(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_MULI, x0, y1), carry);
  MlirValue high = hy_binary(b, HY_ARITH_MULI, x1, y1);
  high = hy_binary(b, HY_ARITH_ADDI, high, hy_binary(b, HY_ARITH_SHRUI, one_way, width));
  return hy_binary(b, HY_ARITH_ADDI, high, hy_binary(b, HY_ARITH_SHRUI, other_way, width));
}

static bool raise_long_product(HyRaiser *r, MlirOperation op) {
  HyBuilder *b = &r->b;
  MlirValue factors[2] = {hy_raised_operand(r, op, 0), hy_raised_operand(r, op, 1)};
  if (hy_bits(result_type(op)) > 64)
    return hy_refuse_op(op, "a kernel cannot extend a product of more than 64 bits");
  MlirValue zero = integer(r, factors[0], 0);
  bool is_bit = hy_bits(result_type(op)) == 1;
  MlirValue high = is_bit ? zero : high_product(r, factors[0], factors[1]);
  for (int i = 0; i < 2 && hy_is(op, HY_ARITH_MULSI_EXTENDED); i++)
    high = hy_binary(b, HY_ARITH_SUBI, high, hy_select(b, hy_cmpi(b, HY_SLT, factors[i], zero), factors[1 - i], zero));
  return bind_both(r, op, hy_binary(b, HY_ARITH_MULI, factors[0], factors[1]), high);
}

static bool raise_magnitude(HyRaiser *r, MlirOperation op) {
  MlirValue x = hy_raised_operand(r, op, 0);
  MlirValue negated = hy_binary(&r->b, HY_ARITH_SUBI, integer(r, x, 0), x);
  return hy_bind_value(r, hy_result(op), hy_binary(&r->b, HY_ARITH_MAXSI, x, negated));
}

static bool raise_clamp(HyRaiser *r, MlirOperation op) {
  MlirValue capped = hy_binary(&r->b, HY_ARITH_MINIMUMF, hy_raised_operand(r, op, 0), hy_raised_operand(r, op, 2));
  return hy_bind_value(r, hy_result(op), hy_binary(&r->b, HY_ARITH_MAXIMUMF, capped, hy_raised_operand(r, op, 1)));
}

static bool raise_sincos(HyRaiser *r, MlirOperation op) {
  MlirValue sine = hy_unary(&r->b, HY_MATH_SIN, hy_raised_operand(r, op, 0));
  return bind_both(r, op, sine, hy_unary(&r->b, HY_MATH_COS, hy_raised_operand(r, op, 0)));
}

static bool raise_is_normal(HyRaiser *r, MlirOperation op) {
  HyBuilder *b = &r->b;
  MlirValue size = hy_unary(b, HY_MATH_ABSF, hy_raised_operand(r, op, 0));
  MlirType type = hy_type(size);
  HyFloatFormat format = hy_float_format(hy_float_dtype(type));
  MlirValue is_large = hy_cmpf(b, HY_OGE, size, hy_float(b, type, format.least_normal));
  MlirValue is_finite = hy_cmpf(b, HY_OLE, size, hy_float(b, type, format.largest));
  return hy_bind_value(r, hy_result(op), hy_binary(b, HY_ARITH_ANDI, is_large, is_finite));
}

/* The power is taken in a type that holds the exponent exactly. */
static bool raise_integer_exponent(HyRaiser *r, MlirOperation op) {
  HyBuilder *b = &r->b;
  MlirValue x = hy_raised_operand(r, op, 0), exponent = hy_raised_operand(r, op, 1);
  MlirType type = hy_type(x), wide = mlirF64TypeGet(b->context);
  int64_t known = 0;
  if (hy_constant_int(exponent, &known) && known >= -256 && known <= 256 && hy_bits(type) > 8)
    return hy_bind_value(r, hy_result(op), hy_binary(b, HY_MATH_POWF, x, hy_float(b, type, (double)known)));
  x = mlirTypeIsAF64(type) ? x : hy_convert(b, HY_ARITH_EXTF, x, wide);
  exponent =
      mlirTypeIsAIndex(hy_type(exponent)) ? hy_convert(b, HY_ARITH_INDEX_CAST, exponent, hy_int_type(b, 64)) : exponent;
  MlirValue power = hy_binary(b, HY_MATH_POWF, x, hy_convert(b, HY_ARITH_SITOFP, exponent, wide));
  return hy_bind_value(r, hy_result(op), mlirTypeIsAF64(type) ? power : hy_convert(b, HY_ARITH_TRUNCF, power, type));
}

/* Our exponent is unsigned. Upstream's may be negative, which leaves 0 of any base but 1 and -1. */
static bool raise_integer_power(HyRaiser *r, MlirOperation op) {
  HyBuilder *b = &r->b;
  MlirValue x = hy_raised_operand(r, op, 0), exponent = hy_raised_operand(r, op, 1);
  MlirValue power = copy_with(r, op, (MlirValue[]){x, exponent}), zero = integer(r, x, 0);
  if (!r->is_standard)
    return hy_bind_value(r, hy_result(op), power);
  MlirValue is_whole = hy_cmpi(b, HY_SGE, exponent, zero);
  hy_check(b, hy_binary(b, HY_ARITH_ORI, is_whole, hy_cmpi(b, HY_NE, x, zero)), "ZeroDivisionError",
           "0 cannot be raised to a negative power", (HyValueSpan){0}, 0);
  MlirValue is_unit = hy_cmpi(b, HY_ULE, hy_binary(b, HY_ARITH_ADDI, x, integer(r, x, 1)), integer(r, x, 2));
  return hy_bind_value(r, hy_result(op), hy_select(b, hy_binary(b, HY_ARITH_ORI, is_whole, is_unit), power, zero));
}

static bool refuse_scaling(HyRaiser *r, MlirOperation op) {
  (void)r;
  return hy_refuse_op(op, "'%s' is for floats of 8 bits or fewer, which a kernel cannot hold", name_of(op));
}

/* Checks */

static bool raise_check(HyRaiser *r, MlirOperation op) {
  int64_t holds = 0;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_memory_of(r, hy_operand(op, i)))
      return hy_refuse_op(op, "a check can take only numbers");
  MlirValue *operands = hy_raised_operands(r, op, 0, hy_operand_count(op));
  MlirOperation check = HY_NO_OP;
  if (!hy_constant_int(operands[0], &holds) || !holds)
    check = hy_check(&r->b, operands[0], hy_text_attr(op, HY_ATTR_ERROR), hy_text_attr(op, HY_ATTR_MESSAGE),
                     (HyValueSpan){operands + 1, hy_operand_count(op) - 1}, hy_result_count(op));
  for (int i = 0; i < hy_result_count(op); i++)
    hy_bind_value(r, mlirOperationGetResult(op, i), check.ptr ? mlirOperationGetResult(check, i) : operands[1 + i]);
  return true;
}

static bool raise_assertion(HyRaiser *r, MlirOperation op) {
  HyText message = {.arena = r->arena};
  for (const char *next = hy_text_attr(op, HY_ATTR_MSG); *next; next++)
    hy_append(&message, "%c%.*s", *next, *next == '{' || *next == '}', next);
  hy_check(&r->b, hy_raised_operand(r, op, 0), "AssertionError", hy_text_of(&message), (HyValueSpan){0}, 0);
  return true;
}

static bool raise_as_it_is(HyRaiser *r, MlirOperation op) {
  return hy_bind_value(r, hy_result(op), copy_with(r, op, hy_raised_operands(r, op, 0, hy_operand_count(op))));
}

static bool raise_print(HyRaiser *r, MlirOperation op) {
  HyValueSpan operands = {hy_raised_operands(r, op, 0, hy_operand_count(op)), hy_operand_count(op)};
  HyAttrSpan attributes =
      HY_ATTRS({HY_ATTR_ROLE, hy_attr(op, HY_ATTR_ROLE)}, {HY_ATTR_TEXT, hy_attr(op, HY_ATTR_TEXT)});
  hy_build(&r->b, HY_HYBRID_PRINT, (HyOpParts){operands, .attributes = attributes});
  return true;
}

/* Reductions */

typedef struct Kind {
  const char *name; /* Null for an assignment. */
  double identity;  /* For integers, an infinity stands for a signed limit. */
} Kind;

/* In the order of arith's AtomicRMWKind. */
static const Kind kinds[] = {
    {HY_ARITH_ADDF, 0},
    {HY_ARITH_ADDI, 0},
    {HY_ARITH_ANDI, -1},
    {NULL, 0},
    {HY_ARITH_MAXIMUMF, -INFINITY},
    {HY_ARITH_MAXNUMF, NAN},
    {HY_ARITH_MAXSI, -INFINITY},
    {HY_ARITH_MAXUI, 0},
    {HY_ARITH_MINIMUMF, INFINITY},
    {HY_ARITH_MINNUMF, NAN},
    {HY_ARITH_MINSI, INFINITY},
    {HY_ARITH_MINUI, -1},
    {HY_ARITH_MULF, 1},
    {HY_ARITH_MULI, 1},
    {HY_ARITH_ORI, 0},
    {HY_ARITH_XORI, 0},
};

MlirValue hy_combine_by_kind(HyRaiser *r, int64_t kind, MlirValue old, MlirValue term) {
  return kinds[kind].name ? hy_binary(&r->b, kinds[kind].name, old, term) : term;
}

MlirValue hy_identity_of_kind(HyRaiser *r, int64_t kind, MlirType type) {
  double identity = kinds[kind].identity;
  if (hy_is_float(type))
    return hy_float(&r->b, type, identity);
  int64_t largest = INT64_MAX >> (hy_bits(type) < 64 ? 64 - hy_bits(type) : 0);
  return hy_int(&r->b, type, isfinite(identity) ? (int64_t)identity : identity > 0 ? largest : ~largest);
}

const HyRule hy_number_rules[] = {
    {HY_ARITH_ADDUI_EXTENDED, raise_sum_with_carry},
    {HY_ARITH_BITCAST, raise_bitcast},
    {HY_ARITH_CEILDIVSI, raise_division},
    {HY_ARITH_CEILDIVUI, raise_division},
    {HY_ARITH_CONSTANT, raise_constant},
    {HY_ARITH_DIVSI, raise_division},
    {HY_ARITH_DIVUI, raise_division},
    {HY_ARITH_FLOORDIVSI, raise_division},
    {HY_ARITH_INDEX_CAST, raise_index_cast},
    {HY_ARITH_INDEX_CASTUI, raise_index_cast},
    {HY_ARITH_MULSI_EXTENDED, raise_long_product},
    {HY_ARITH_MULUI_EXTENDED, raise_long_product},
    {HY_ARITH_REMSI, raise_division},
    {HY_ARITH_REMUI, raise_division},
    {HY_ARITH_SCALING_EXTF, refuse_scaling},
    {HY_ARITH_SCALING_TRUNCF, refuse_scaling},
    {HY_ARITH_SELECT, raise_select},
    {HY_ARITH_SHLI, raise_shift},
    {HY_ARITH_SHRSI, raise_shift},
    {HY_ARITH_SHRUI, raise_shift},
    {HY_BUILTIN_UNREALIZED_CONVERSION_CAST, raise_relabelling},
    {HY_CF_ASSERT, raise_assertion},
    {HY_HYBRID_BUILTIN, raise_as_it_is},
    {HY_HYBRID_CHECK, raise_check},
    {HY_HYBRID_CHECK_INDEX, raise_as_it_is},
    {HY_HYBRID_PRINT, raise_print},
    {HY_HYBRID_RECORD, raise_as_it_is},
    {HY_HYBRID_TABLE, raise_as_it_is},
    {HY_LLVM_MLIR_CONSTANT, raise_constant},
    {HY_MATH_ABSI, raise_magnitude},
    {HY_MATH_CLAMPF, raise_clamp},
    {HY_MATH_FPOWI, raise_integer_exponent},
    {HY_MATH_IPOWI, raise_integer_power},
    {HY_MATH_ISNORMAL, raise_is_normal},
    {HY_MATH_SINCOS, raise_sincos},
    {HY_UB_POISON, raise_poison},
    {0},
};
