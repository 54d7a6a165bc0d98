#include "ir/range.h"

#include "support/numbers.h"

#include <mlir-c/AffineExpr.h>

static const HyRange ANYTHING = {INT64_MIN, INT64_MAX};
static const int64_t FAR_FROM_OVERFLOW = INT64_C(1) << 61;

/* No call takes a longer axis, so that sums of a few sizes cannot overflow. */
static const int64_t LONGEST_AXIS = INT64_C(1) << 52;

/* How many values one question looks at. */
enum { BUDGET = 128 };

static HyRange of_value(MlirValue value, int *budget);

static HyRange narrow(__int128 low, __int128 high) {
  return low < INT64_MIN || high > INT64_MAX ? ANYTHING : (HyRange){(int64_t)low, (int64_t)high};
}

static HyRange add(HyRange x, HyRange y) {
  return narrow((__int128)x.low + y.low, (__int128)x.high + y.high);
}

static HyRange multiply(HyRange x, HyRange y) {
  __int128 corners[] = {(__int128)x.low * y.low, (__int128)x.low * y.high, (__int128)x.high * y.low,
                        (__int128)x.high * y.high};
  __int128 low = corners[0];
  __int128 high = corners[0];
  for (int i = 1; i < HY_COUNT(corners); i++) {
    low = corners[i] < low ? corners[i] : low;
    high = corners[i] > high ? corners[i] : high;
  }
  return narrow(low, high);
}

static HyRange exactly(int64_t value) {
  return (HyRange){value, value};
}

static HyRange floor_divide(HyRange x, HyRange y) {
  if (y.low != y.high || y.low <= 0)
    return ANYTHING;
  return (HyRange){hy_floor_div(x.low, y.low), hy_floor_div(x.high, y.low)};
}

static HyRange of_expr(MlirAffineExpr expr, MlirAffineMap map, MlirOperation op, int first, int *budget) {
  if (mlirAffineExprIsAConstant(expr))
    return exactly(mlirAffineConstantExprGetValue(expr));
  if (mlirAffineExprIsADim(expr))
    return of_value(hy_operand(op, first + (int)mlirAffineDimExprGetPosition(expr)), budget);
  if (mlirAffineExprIsASymbol(expr))
    return of_value(hy_operand(op, first + (int)(mlirAffineMapGetNumDims(map) + mlirAffineSymbolExprGetPosition(expr))),
                    budget);
  HyRange x = of_expr(mlirAffineBinaryOpExprGetLHS(expr), map, op, first, budget);
  HyRange y = of_expr(mlirAffineBinaryOpExprGetRHS(expr), map, op, first, budget);
  if (mlirAffineExprIsAAdd(expr))
    return add(x, y);
  if (mlirAffineExprIsAMul(expr))
    return multiply(x, y);
  if (mlirAffineExprIsAMod(expr))
    return y.low > 0 ? (HyRange){0, y.high - 1} : ANYTHING;
  return mlirAffineExprIsAFloorDiv(expr) ? floor_divide(x, y) : ANYTHING;
}

/* A loop that never runs gets an empty range squeezed to one point, about which anything may be said. */
static HyRange between(int64_t low, int64_t stop) {
  return (HyRange){low, stop > low ? stop - 1 : low};
}

static HyRange of_affine_loop(MlirOperation loop, int *budget) {
  MlirAffineMap lower = mlirAffineMapAttrGetValue(hy_attr(loop, HY_ATTR_LOWER_BOUND_MAP));
  MlirAffineMap upper = mlirAffineMapAttrGetValue(hy_attr(loop, HY_ATTR_UPPER_BOUND_MAP));
  int first_upper = (int)mlirAffineMapGetNumInputs(lower);
  int64_t low = INT64_MIN;
  int64_t stop = INT64_MAX;
  for (int i = 0; i < mlirAffineMapGetNumResults(lower); i++)
    low = hy_max(low, of_expr(mlirAffineMapGetResult(lower, i), lower, loop, 0, budget).low);
  for (int i = 0; i < mlirAffineMapGetNumResults(upper); i++)
    stop = hy_min(stop, of_expr(mlirAffineMapGetResult(upper, i), upper, loop, first_upper, budget).high);
  HyRange range = between(low, stop);
  if (!first_upper)
    range.high -= (int64_t)(((uint64_t)range.high - (uint64_t)low) % (uint64_t)hy_int_attr(loop, HY_ATTR_STEP, 1));
  return range;
}

static HyRange of_cast(MlirOperation op, bool is_signed) {
  int bits = hy_bits(hy_type(hy_operand(op, 0)));
  if (bits >= 64)
    return ANYTHING;
  int64_t half = INT64_C(1) << (bits - 1);
  return is_signed ? (HyRange){-half, half - 1} : (HyRange){0, (2 * half) - 1};
}

static HyRange of_binary(MlirOperation op, int *budget) {
  if (hy_is(op, HY_ARITH_MINUI)) {
    HyRange limit = of_value(hy_operand(op, 1), budget);
    return limit.low >= 0 ? (HyRange){0, limit.high} : ANYTHING;
  }
  HyRange x = of_value(hy_operand(op, 0), budget);
  HyRange y = of_value(hy_operand(op, 1), budget);
  if (hy_is(op, HY_ARITH_ADDI))
    return add(x, y);
  if (hy_is(op, HY_ARITH_SUBI))
    return narrow((__int128)x.low - y.high, (__int128)x.high - y.low);
  if (hy_is(op, HY_ARITH_MULI))
    return multiply(x, y);
  if (hy_is(op, HY_ARITH_FLOORDIVSI))
    return floor_divide(x, y);
  if (hy_is(op, HY_ARITH_MINSI))
    return (HyRange){hy_min(x.low, y.low), hy_min(x.high, y.high)};
  if (hy_is(op, HY_ARITH_MAXSI))
    return (HyRange){hy_max(x.low, y.low), hy_max(x.high, y.high)};
  if (hy_is(op, HY_ARITH_ANDI) && (x.low >= 0 || y.low >= 0))
    return (HyRange){0, hy_min(x.low >= 0 ? x.high : INT64_MAX, y.low >= 0 ? y.high : INT64_MAX)};
  if (hy_is(op, HY_ARITH_DIVUI) && x.low >= 0)
    return (HyRange){0, x.high / hy_max(y.low, 1)};
  if (hy_is(op, HY_ARITH_REMUI) && x.low >= 0)
    return (HyRange){0, y.low >= 0 && y.high > 0 ? hy_min(x.high, y.high - 1) : x.high};
  return ANYTHING;
}

static HyRange of_result(MlirOperation op, int *budget) {
  if (hy_is(op, HY_MEMREF_DIM))
    return (HyRange){0, LONGEST_AXIS};
  if (hy_is(op, HY_HYBRID_THREAD_COUNT))
    return (HyRange){1, INT32_MAX};
  if (hy_is(op, HY_ARITH_INDEX_CAST) || hy_is(op, HY_ARITH_INDEX_CASTUI) || hy_is(op, HY_ARITH_EXTSI) ||
      hy_is(op, HY_ARITH_EXTUI)) {
    if (hy_bits(hy_type(hy_operand(op, 0))) == 64)
      return of_value(hy_operand(op, 0), budget);
    return of_cast(op, hy_is(op, HY_ARITH_INDEX_CAST) || hy_is(op, HY_ARITH_EXTSI));
  }
  if (hy_is(op, HY_ARITH_SELECT)) {
    HyRange x = of_value(hy_operand(op, 1), budget);
    HyRange y = of_value(hy_operand(op, 2), budget);
    return (HyRange){hy_min(x.low, y.low), hy_max(x.high, y.high)};
  }
  return hy_name_starts(op, "arith.") && hy_operand_count(op) == 2 ? of_binary(op, budget) : ANYTHING;
}

static HyRange of_value(MlirValue value, int *budget) {
  int64_t constant = 0;
  if (hy_constant_int(value, &constant))
    return exactly(constant);
  MlirType type = hy_type(value);
  if ((*budget)-- <= 0 || mlirTypeIsAShaped(type) || hy_is_float(type) || hy_bits(type) != 64)
    return ANYTHING;
  MlirOperation owner = hy_owner(value);
  if (mlirValueIsAOpResult(value))
    return of_result(owner, budget);
  if (hy_is(owner, HY_GPU_LAUNCH) && mlirBlockArgumentGetArgNumber(value) < 6) /* A block or a thread. */
    return between(0, of_value(hy_operand(owner, (int)mlirBlockArgumentGetArgNumber(value)), budget).high);
  if (hy_is(owner, HY_HYBRID_TASKS))
    return between(0, of_value(hy_operand(owner, 0), budget).high);
  return hy_is(owner, HY_AFFINE_FOR) && !mlirBlockArgumentGetArgNumber(value) ? of_affine_loop(owner, budget)
                                                                              : ANYTHING;
}

static HyRange of_linear(HyLinear linear, int *budget) {
  HyRange sum = exactly(linear.constant);
  HY_EACH (term, linear) {
    HyRange part = term->value.ptr ? of_value(term->value, budget)
                                   : floor_divide(of_linear(*term->numerator, budget), exactly(term->divisor));
    sum = add(sum, multiply(part, exactly(term->scale)));
  }
  return sum;
}

HyRange hy_range_of(HyLinear linear) {
  return of_linear(linear, &(int){BUDGET});
}

HyRange hy_value_range(MlirValue value) {
  return of_value(value, &(int){BUDGET});
}

bool hy_linear_fits(HyLinear linear) {
  HyRange range = hy_range_of(linear);
  return range.low > -FAR_FROM_OVERFLOW && range.high < FAR_FROM_OVERFLOW;
}

/* (g * x + r) // (g * m) is x // m, where r stays below g. */
static HyLinear reduced_quotient(HyArena *arena, HyLinear numerator, int64_t divisor) {
  HY_EACH (term, numerator) {
    int64_t factor = term->scale;
    if (factor < 2 || divisor % factor)
      continue;
    HyLinear coarse = hy_linear_constant(hy_floor_div(numerator.constant, factor));
    HY_EACH (other, numerator)
      if (other->scale % factor == 0)
        coarse = hy_linear_add(arena, coarse, other->scale / factor,
                               (HyLinear){0, &(HyTerm){1, other->value, other->numerator, other->divisor}, 1});
    HyRange fine = hy_range_of(hy_linear_add(arena, numerator, -factor, coarse));
    if (fine.low >= 0 && fine.high < factor)
      return hy_linear_floordiv(arena, coarse, divisor / factor);
  }
  return hy_linear_floordiv(arena, numerator, divisor);
}

HyLinear hy_without_settled_quotients(HyArena *arena, HyLinear linear) {
  HyLinear result = linear;
  HY_EACH (term, linear) {
    if (term->value.ptr)
      continue;
    HyLinear numerator = hy_without_settled_quotients(arena, *term->numerator);
    HyRange range = floor_divide(hy_range_of(numerator), exactly(term->divisor));
    if (!hy_linear_fits(numerator))
      continue;
    HyLinear quotient =
        range.low == range.high ? hy_linear_constant(range.low) : reduced_quotient(arena, numerator, term->divisor);
    if (hy_linear_equal(hy_linear_scale(arena, quotient, term->scale), (HyLinear){0, term, 1}))
      continue;
    result = hy_linear_add(arena, hy_linear_add(arena, result, -1, (HyLinear){0, term, 1}), term->scale, quotient);
  }
  return result;
}
