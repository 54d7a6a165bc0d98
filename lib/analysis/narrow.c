#include "analysis/narrow.h"

#include "analysis/reduction.h"
#include "support/numbers.h"

#include <math.h>

/* How many values one question looks at; and the last whole number up to which bfloat16 has them all. */
enum { BUDGET = 96, BFLOAT16_DIGITS = 8, LARGEST_WHOLE = 1 << BFLOAT16_DIGITS };

static const HyRange ANYTHING = {INT64_MIN, INT64_MAX};

static HyRange of_width(int bits) {
  return bits >= 64 ? ANYTHING : (HyRange){-(INT64_C(1) << (bits - 1)), (INT64_C(1) << (bits - 1)) - 1};
}

static bool is_within(HyRange x, HyRange limits) {
  return x.low >= limits.low && x.high <= limits.high;
}

static HyRange either(HyRange x, HyRange y) {
  return (HyRange){hy_min(x.low, y.low), hy_max(x.high, y.high)};
}

static HyRange without_sign(HyRange x, int bits) {
  if (x.low >= 0 && bits > 1)
    return x;
  return bits < 63 ? (HyRange){0, (INT64_C(1) << bits) - 1} : ANYTHING;
}

static bool is_choice(MlirOperation op) {
  return hy_is(op, HY_ARITH_SELECT) || hy_is(op, HY_SCF_IF);
}

/* Sums, differences, products and extremes, of integers or of whole floats. */
static HyRange of_arithmetic(MlirOperation op, HyRange x, HyRange y) {
  if (hy_is(op, HY_ARITH_MAXSI) || hy_is(op, HY_ARITH_MAXIMUMF))
    return (HyRange){hy_max(x.low, y.low), hy_max(x.high, y.high)};
  if (hy_is(op, HY_ARITH_MINSI) || hy_is(op, HY_ARITH_MINIMUMF))
    return (HyRange){hy_min(x.low, y.low), hy_min(x.high, y.high)};
  if (!is_within(either(x, y), of_width(32)))
    return ANYTHING;
  if (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_ADDF))
    return (HyRange){x.low + y.low, x.high + y.high};
  if (hy_is(op, HY_ARITH_SUBI) || hy_is(op, HY_ARITH_SUBF))
    return (HyRange){x.low - y.high, x.high - y.low};
  if (!hy_is(op, HY_ARITH_MULI) && !hy_is(op, HY_ARITH_MULF))
    return ANYTHING;
  HyRange lows = {hy_min(x.low * y.low, x.low * y.high), hy_max(x.low * y.low, x.low * y.high)};
  return either(lows, (HyRange){hy_min(x.high * y.low, x.high * y.high), hy_max(x.high * y.low, x.high * y.high)});
}

/* A shift by the width or more gives no value that is used. */
static HyRange of_bits(MlirOperation op, HyRange x, HyRange y, int bits) {
  int64_t least_shift = hy_min(hy_max(y.low, 0), bits - 1);
  if (hy_is(op, HY_ARITH_ANDI) && (x.low >= 0 || y.low >= 0))
    return (HyRange){0, hy_min(x.low >= 0 ? x.high : INT64_MAX, y.low >= 0 ? y.high : INT64_MAX)};
  if ((hy_is(op, HY_ARITH_ORI) || hy_is(op, HY_ARITH_XORI)) && either(x, y).low >= 0)
    return (HyRange){0, (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)either(x, y).high | 1))};
  if (hy_is(op, HY_ARITH_SHRUI) && without_sign(x, bits).low >= 0)
    return (HyRange){0, without_sign(x, bits).high >> least_shift};
  if (hy_is(op, HY_ARITH_SHRSI))
    return (HyRange){hy_min(x.low >> least_shift, 0), hy_max(x.high >> least_shift, 0)};
  return of_arithmetic(op, x, y);
}

static HyRange of_integer(MlirValue value, int *budget);

static HyRange of_result(MlirValue value, MlirOperation op, int *budget) {
  if (is_choice(op)) {
    HyRange first = of_integer(hy_chosen(value, 0), budget);
    return either(first, of_integer(hy_chosen(value, 1), budget));
  }
  if (!hy_name_starts(op, "arith.") || !hy_operand_count(op) || hy_is_float(hy_type(hy_operand(op, 0))))
    return ANYTHING;
  HyRange x = of_integer(hy_operand(op, 0), budget);
  int bits = hy_bits(hy_type(hy_operand(op, 0)));
  if (hy_is(op, HY_ARITH_EXTSI) || hy_is(op, HY_ARITH_INDEX_CAST) || hy_is(op, HY_ARITH_TRUNCI))
    return x;
  if (hy_is(op, HY_ARITH_EXTUI) || hy_is(op, HY_ARITH_INDEX_CASTUI))
    return without_sign(x, bits);
  return hy_operand_count(op) == 2 ? of_bits(op, x, of_integer(hy_operand(op, 1), budget), bits) : ANYTHING;
}

/* What leaves its type's range wraps, and may then be anywhere in it. */
static HyRange of_integer(MlirValue value, int *budget) {
  int bits = hy_bits(hy_type(value));
  int64_t constant = 0;
  if (bits > 1 && bits <= 64 && hy_constant_int(value, &constant))
    return (HyRange){constant, constant};
  if (bits == 1 || bits > 64 || !hy_definer(value).ptr || (*budget)-- <= 0)
    return of_width(bits);
  HyRange range = of_result(value, hy_definer(value), budget);
  return is_within(range, of_width(bits)) ? range : of_width(bits);
}

HyRange hy_integer_range(MlirValue value) {
  return of_integer(value, &(int){BUDGET});
}

static bool read_constant(MlirValue value, double *constant) {
  MlirOperation op = hy_definer(value);
  if (!hy_is(op, HY_ARITH_CONSTANT) || !mlirAttributeIsAFloat(hy_attr(op, HY_ATTR_VALUE)))
    return false;
  *constant = mlirFloatAttrGetValueDouble(hy_attr(op, HY_ATTR_VALUE));
  return true;
}

static bool is_small(HyRange range) {
  return is_within(range, (HyRange){-LARGEST_WHOLE, LARGEST_WHOLE});
}

/* ANYTHING unless the float is a small whole number, on which no type of 16 bits or more rounds. */
static HyRange of_whole_float(MlirValue value, int *budget) {
  MlirOperation op = hy_definer(value);
  HyRange range = ANYTHING;
  double constant = 0;
  if (!op.ptr || (*budget)-- <= 0 || hy_bits(hy_type(value)) < 16)
    return range;
  if (read_constant(value, &constant) && fabs(constant) <= LARGEST_WHOLE && constant == floor(constant)) {
    range = (HyRange){(int64_t)constant, (int64_t)constant};
  } else if (hy_is(op, HY_ARITH_SITOFP)) {
    range = of_integer(hy_operand(op, 0), budget);
  } else if (hy_is(op, HY_ARITH_UITOFP)) {
    range = without_sign(of_integer(hy_operand(op, 0), budget), hy_bits(hy_type(hy_operand(op, 0))));
  } else if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF)) {
    range = of_whole_float(hy_operand(op, 0), budget);
  } else if (is_choice(op)) {
    range = of_whole_float(hy_chosen(value, 0), budget);
    range = either(range, of_whole_float(hy_chosen(value, 1), budget));
  } else if (hy_name_starts(op, "arith.") && hy_operand_count(op) == 2) {
    HyRange x = of_whole_float(hy_operand(op, 0), budget);
    HyRange y = of_whole_float(hy_operand(op, 1), budget);
    range = is_small(either(x, y)) ? of_arithmetic(op, x, y) : ANYTHING;
  }
  return is_small(range) ? range : ANYTHING;
}

static bool has_digits(MlirValue value, int digits) {
  double constant = 0;
  if (!read_constant(value, &constant))
    return false;
  double scaled = ldexp(frexp(constant, &(int){0}), digits);
  return scaled == floor(scaled) && (constant == 0 || (fabs(constant) >= 0x1p-126 && fabs(constant) <= 0x1p127));
}

static bool is_bfloat16(MlirValue value, int *budget) {
  MlirOperation op = hy_definer(value);
  if (mlirTypeIsABF16(hy_type(value)) || hy_bits(hy_type(value)) <= 8 || has_digits(value, BFLOAT16_DIGITS) ||
      is_small(of_whole_float(value, &(int){BUDGET})))
    return true;
  if (!op.ptr || (*budget)-- <= 0)
    return false;
  if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_NEGF) || hy_is(op, HY_MATH_ABSF))
    return is_bfloat16(hy_operand(op, 0), budget);
  if (is_choice(op))
    return is_bfloat16(hy_chosen(value, 0), budget) && is_bfloat16(hy_chosen(value, 1), budget);
  if (hy_is(op, HY_ARITH_MAXIMUMF) || hy_is(op, HY_ARITH_MINIMUMF))
    return is_bfloat16(hy_operand(op, 0), budget) && is_bfloat16(hy_operand(op, 1), budget);
  for (int i = 0; hy_is(op, HY_ARITH_MULF) && mlirTypeIsAF32(hy_type(value)) && i < 2; i++)
    if (has_digits(hy_operand(op, i), 1))
      return is_bfloat16(hy_operand(op, 1 - i), budget);
  return false;
}

bool hy_is_bfloat16_value(MlirValue value) {
  return is_bfloat16(value, &(int){BUDGET});
}
