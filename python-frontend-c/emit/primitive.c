/* Single operations on numbers. Each folds when its operands are known, so whatever is built of them folds too. */
#include "ir/dtypes.h"
#include "python-frontend-c/emit/emitter.h"

#include <math.h>
#include <string.h>

MlirType hy_ir_type(HyEmitter *e, HyNumberType type) {
  MlirContext context = e->request->context;
  return hy_same_type(type, HY_WEAK_INT) ? mlirIndexTypeGet(context) : hy_type_of_dtype(context, type.dtype);
}

MlirValue hy_ir_value(HyEmitter *e, HyObject number) {
  HY_ASSERT(!number.is_huge);
  if (!number.known)
    return number.ir;
  MlirType type = hy_ir_type(e, number.type);
  MlirAttribute key = hy_is_real(number) ? mlirFloatAttrDoubleGet(e->request->context, type, number.real)
                                         : mlirIntegerAttrGet(type, number.integer);
  MlirValue value = {hy_map_get(&e->pass.constant_values, key.ptr)};
  if (!value.ptr) {
    value = hy_build_value(&e->pass.constants, HY_ARITH_CONSTANT,
                           (HyOpParts){.results = HY_TYPES(type), .attributes = HY_ATTRS({"value", key})});
    hy_map_put(&e->pass.arena, &e->pass.constant_values, key.ptr, value.ptr);
  }
  return value;
}

HyObject hy_made_from(HyObject result, HyObject operand) {
  if (result.known == HY_AT_COMPILE_TIME && operand.known != HY_AT_COMPILE_TIME)
    result.known = HY_WHEN_SPECIALISED;
  result.is_literal = result.is_rounded = false;
  result.is_steady = hy_is_uniform(result) && hy_is_uniform(operand);
  result.varies |= operand.varies;
  result.parameters |= operand.parameters;
  return result;
}

HyObject hy_computed(HyNumberType type, MlirValue value, HyObject operand) {
  HyObject result = hy_run_time_number(type, value);
  result.varies = false;
  return hy_made_from(result, operand);
}

static HyObject from_both(HyEmitter *e, HyObject result, const HyObject *x, const HyObject *y) {
  result = hy_made_from(hy_made_from(result, *x), *y);
  hy_add_influence(e, &result, x);
  hy_add_influence(e, &result, y);
  return result;
}

static bool is_less(int64_t x, int64_t y, HyDtype dtype) {
  return dtype == HY_UINT64 ? (uint64_t)x < (uint64_t)y : x < y;
}

static int64_t floor_quotient(int64_t x, int64_t y) {
  return (x / y) - (x % y != 0 && (x < 0) != (y < 0));
}

static uint64_t integer_power(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent; exponent >>= 1, base *= base)
    power *= exponent & 1 ? base : 1;
  return power;
}

static uint64_t fold_integers(HyPrimitive primitive, int64_t x, int64_t y, HyDtype dtype) {
  uint64_t a = (uint64_t)x;
  uint64_t b = (uint64_t)y;
  switch (primitive) {
  case HY_DO_ADD:
    return a + b;
  case HY_DO_SUBTRACT:
    return a - b;
  case HY_DO_MULTIPLY:
    return a * b;
  case HY_DO_DIVIDE:
    return hy_dtype_is_signed(dtype) ? (uint64_t)floor_quotient(x, y) : a / b;
  case HY_DO_REMAINDER:
    return a % b;
  case HY_DO_POWER:
    return integer_power(a, b);
  case HY_DO_MIN:
    return is_less(x, y, dtype) ? a : b;
  case HY_DO_MAX:
    return is_less(x, y, dtype) ? b : a;
  case HY_DO_AND:
    return a & b;
  case HY_DO_OR:
    return a | b;
  case HY_DO_XOR:
    return a ^ b;
  case HY_DO_SHIFT_LEFT:
    return a << (b & 63);
  default:
    return hy_dtype_is_signed(dtype) ? (uint64_t)(x >> (b & 63)) : a >> (b & 63);
  }
}

/* IEEE's minimum: a NaN wins, and -0 is below +0. */
static double minimum(double x, double y) {
  if (isnan(x) || isnan(y))
    return NAN;
  return x < y || (x == y && signbit(x)) ? x : y;
}

static double fold_reals(HyPrimitive primitive, double x, double y) {
  switch (primitive) {
  case HY_DO_ADD:
    return x + y;
  case HY_DO_SUBTRACT:
    return x - y;
  case HY_DO_MULTIPLY:
    return x * y;
  case HY_DO_DIVIDE:
    return x / y;
  case HY_DO_REMAINDER:
    return fmod(x, y);
  case HY_DO_POWER:
    return pow(x, y);
  case HY_DO_MIN:
    return minimum(x, y);
  case HY_DO_MAX:
    return -minimum(-x, -y);
  case HY_DO_COPY_SIGN:
    return copysign(x, y);
  default:
    return atan2(x, y);
  }
}

/* False if the operation would wrap, or is not one whose extremes lie at its operands' extremes. */
static bool corner(HyPrimitive primitive, int64_t x, int64_t y, int64_t *value) {
  switch (primitive) {
  case HY_DO_ADD:
    return !__builtin_add_overflow(x, y, value);
  case HY_DO_SUBTRACT:
    return !__builtin_sub_overflow(x, y, value);
  case HY_DO_MULTIPLY:
    return !__builtin_mul_overflow(x, y, value);
  case HY_DO_DIVIDE:
    *value = y > 0 ? floor_quotient(x, y) : 0;
    return y > 0;
  default:
    *value = (x < y) == (primitive == HY_DO_MIN) ? x : y;
    return primitive == HY_DO_MIN || primitive == HY_DO_MAX;
  }
}

static HyInterval hull(HyInterval a, HyInterval b) {
  return (HyInterval){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static HyInterval result_interval(HyPrimitive primitive, HyInterval x, HyInterval y) {
  if (primitive == HY_DO_AND && y.low >= 0)
    return (HyInterval){0, y.high};
  HyInterval result = {INT64_MAX, INT64_MIN};
  for (int i = 0; i < 4; i++) {
    int64_t value = 0;
    if (!corner(primitive, i & 1 ? x.low : x.high, i & 2 ? y.low : y.high, &value))
      return (HyInterval){INT64_MIN, INT64_MAX};
    result = hull(result, (HyInterval){value, value});
  }
  return result;
}

/* True if the primitive gives its other operand back. */
static bool is_neutral(HyPrimitive primitive, HyObject operand, bool is_second) {
  switch (primitive) {
  case HY_DO_ADD:
  case HY_DO_OR:
  case HY_DO_XOR:
    return hy_equals_int(operand, 0);
  case HY_DO_SUBTRACT:
  case HY_DO_SHIFT_LEFT:
  case HY_DO_SHIFT_RIGHT:
    return is_second && hy_equals_int(operand, 0);
  case HY_DO_MULTIPLY:
    return hy_equals_int(operand, 1);
  case HY_DO_DIVIDE:
    return is_second && hy_equals_int(operand, 1);
  case HY_DO_AND:
    return operand.type.dtype == HY_BOOL && hy_equals_int(operand, 1);
  default:
    return false;
  }
}

static const char *primitive_name(HyPrimitive primitive, HyDtype dtype) {
  static const struct {
    const char *real, *integer, *when_unsigned;
  } names[] = {
      [HY_DO_ADD] = {HY_ARITH_ADDF, HY_ARITH_ADDI},
      [HY_DO_SUBTRACT] = {HY_ARITH_SUBF, HY_ARITH_SUBI},
      [HY_DO_MULTIPLY] = {HY_ARITH_MULF, HY_ARITH_MULI},
      [HY_DO_DIVIDE] = {HY_ARITH_DIVF, HY_ARITH_FLOORDIVSI, HY_ARITH_DIVUI},
      [HY_DO_REMAINDER] = {HY_ARITH_REMF, HY_ARITH_REMUI},
      [HY_DO_POWER] = {HY_MATH_POWF, HY_MATH_IPOWI},
      [HY_DO_MIN] = {HY_ARITH_MINIMUMF, HY_ARITH_MINSI, HY_ARITH_MINUI},
      [HY_DO_MAX] = {HY_ARITH_MAXIMUMF, HY_ARITH_MAXSI, HY_ARITH_MAXUI},
      [HY_DO_AND] = {NULL, HY_ARITH_ANDI},
      [HY_DO_OR] = {NULL, HY_ARITH_ORI},
      [HY_DO_XOR] = {NULL, HY_ARITH_XORI},
      [HY_DO_SHIFT_LEFT] = {NULL, HY_ARITH_SHLI},
      [HY_DO_SHIFT_RIGHT] = {NULL, HY_ARITH_SHRSI, HY_ARITH_SHRUI},
      [HY_DO_COPY_SIGN] = {HY_MATH_COPYSIGN},
      [HY_DO_ATAN2] = {HY_MATH_ATAN2},
  };
  if (hy_dtype_is_float(dtype))
    return names[primitive].real;
  return names[primitive].when_unsigned && !hy_dtype_is_signed(dtype) ? names[primitive].when_unsigned
                                                                      : names[primitive].integer;
}

/* True of a maths function whose last bits depend on who computes it. */
static bool is_approximate(const char *op) {
  static const char *const exact[] = {"absf", "ceil", "copysign", "floor", "roundeven", "sqrt", "trunc"};
  if (strncmp(op, "math.", 5) != 0)
    return false;
  for (int i = 0; i < HY_COUNT(exact); i++)
    if (strcmp(op + 5, exact[i]) == 0)
      return false;
  return true;
}

/* A function of sizes and parameters folds when they are specialised. So that it has the same bits when they are not,
 * it is then computed as it would be folded: by the C library, in float64. No other maths function is folded. */
static HyObject uniform_function(HyEmitter *e, const char *op, const HyObject *operands, int count) {
  HyNumberType wide = hy_typed(HY_FLOAT64);
  MlirValue values[2];
  for (int i = 0; i < count; i++)
    values[i] = hy_ir_value(e, hy_cast_number(e, operands[i], wide));
  HyOpParts parts = {{values, count},
                     HY_TYPES(hy_ir_type(e, wide)),
                     HY_ATTRS({HY_ATTR_UNIFORM, mlirUnitAttrGet(e->request->context)})};
  return hy_cast_number(e, hy_computed(wide, hy_build_value(hy_here(e), op, parts), operands[0]), operands[0].type);
}

HyObject hy_do(HyEmitter *e, HyPrimitive primitive, HyObject x, HyObject y) {
  HY_ASSERT(!x.is_huge && !y.is_huge);
  HyObject result;
  const char *name = primitive_name(primitive, x.type.dtype);
  bool is_uniform = hy_is_uniform(x) && hy_is_uniform(y);
  if (x.known && y.known && hy_is_real(x) && (is_uniform || !is_approximate(name))) {
    result = hy_real_object(x.type, fold_reals(primitive, x.real, y.real));
  } else if (x.known && y.known && !hy_is_real(x)) {
    result = hy_integer_object(x.type, (int64_t)fold_integers(primitive, x.integer, y.integer, x.type.dtype));
  } else if (is_neutral(primitive, y, true)) {
    result = x;
  } else if (is_neutral(primitive, x, false)) {
    result = y;
  } else if (hy_is_real(x) && is_uniform && is_approximate(name)) {
    result = uniform_function(e, name, (HyObject[]){x, y}, 2);
  } else {
    MlirValue first = hy_ir_value(e, x);
    MlirValue value = hy_binary(hy_here(e), name, first, hy_ir_value(e, y));
    result = hy_computed(x.type, value, x);
    if (hy_same_type(x.type, HY_WEAK_INT))
      result.interval = result_interval(primitive, hy_interval_of(x), hy_interval_of(y));
  }
  return from_both(e, result, &x, &y);
}

HyObject hy_do_real(HyEmitter *e, const char *op, double (*fold)(double), HyObject x) {
  HyObject result;
  if (x.known && (hy_is_uniform(x) || !is_approximate(op)))
    result = hy_made_from(hy_real_object(x.type, fold(x.real)), x);
  else if (hy_is_uniform(x) && is_approximate(op))
    result = uniform_function(e, op, &x, 1);
  else
    result = hy_computed(x.type, hy_unary(hy_here(e), op, hy_ir_value(e, x)), x);
  hy_add_influence(e, &result, &x);
  return result;
}

HyObject hy_do_fma(HyEmitter *e, HyObject x, HyObject y, HyObject z) {
  HyObject result;
  if (x.known && y.known && z.known && x.type.dtype == HY_FLOAT64) { /* A narrower float would be rounded twice. */
    result = hy_real_object(x.type, fma(x.real, y.real, z.real));
  } else {
    MlirValue values[] = {hy_ir_value(e, x), HY_NO_VALUE, HY_NO_VALUE};
    values[1] = hy_ir_value(e, y);
    values[2] = hy_ir_value(e, z);
    HyOpParts parts = {{values, 3}, HY_TYPES(hy_ir_type(e, x.type))};
    result = hy_computed(x.type, hy_build_value(hy_here(e), HY_MATH_FMA, parts), x);
  }
  return from_both(e, from_both(e, result, &x, &y), &z, &z);
}

static bool fold_comparison(HyOperator op, HyObject x, HyObject y) {
  bool is_real = hy_is_real(x);
  bool equal = is_real ? x.real == y.real : x.integer == y.integer;
  bool less = is_real ? x.real < y.real : is_less(x.integer, y.integer, x.type.dtype);
  bool greater = is_real ? x.real > y.real : !equal && !less;
  const bool answers[] = {equal, !equal, less, less || equal, greater, greater || equal};
  return answers[op - HY_EQUAL];
}

/* True if the intervals of two weak integers settle the comparison. */
static bool settle(HyOperator op, HyInterval x, HyInterval y, bool *answer) {
  if (op == HY_EQUAL || op == HY_NOT_EQUAL) {
    *answer = op == HY_NOT_EQUAL;
    return x.high < y.low || x.low > y.high;
  }
  *answer = fold_comparison(op, hy_weak_int(x.low), hy_weak_int(y.high));
  return *answer == fold_comparison(op, hy_weak_int(x.high), hy_weak_int(y.low));
}

HyObject hy_do_compare(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  static const HyFloatPredicate real[] = {HY_OEQ, HY_UNE, HY_OLT, HY_OLE, HY_OGT, HY_OGE};
  static const HyIntPredicate integer[2][6] = {{HY_EQ, HY_NE, HY_ULT, HY_ULE, HY_UGT, HY_UGE},
                                               {HY_EQ, HY_NE, HY_SLT, HY_SLE, HY_SGT, HY_SGE}};
  bool answer = x.known && y.known && fold_comparison(op, x, y);
  if ((x.known && y.known) ||
      (!hy_is_real(x) && x.type.dtype != HY_UINT64 && settle(op, hy_interval_of(x), hy_interval_of(y), &answer)))
    return hy_made_from(hy_made_from(hy_weak_bool(answer), x), y);
  MlirValue a = hy_ir_value(e, x);
  MlirValue b = hy_ir_value(e, y);
  MlirValue value = hy_is_real(x) ? hy_cmpf(hy_here(e), real[op - HY_EQUAL], a, b)
                                  : hy_cmpi(hy_here(e), integer[hy_dtype_is_signed(x.type.dtype)][op - HY_EQUAL], a, b);
  return hy_made_from(hy_computed(HY_WEAK_BOOL, value, x), y);
}

HyObject hy_do_test(HyEmitter *e, HyObject x, HyOperator op, int constant) {
  return hy_do_compare(e, op, x, hy_small_number(x.type, constant));
}

HyObject hy_do_select(HyEmitter *e, HyObject condition, HyObject x, HyObject y) {
  bool is_bool = x.type.dtype == HY_BOOL;
  HyObject result;
  if (condition.known) {
    result = condition.integer ? x : y;
  } else if (is_bool && hy_equals_int(y, 0)) {
    result = hy_do(e, HY_DO_AND, condition, x);
  } else if (is_bool && hy_equals_int(x, 1)) {
    result = hy_do(e, HY_DO_OR, condition, y);
  } else {
    MlirValue chosen = hy_ir_value(e, x);
    result = hy_computed(x.type, hy_select(hy_here(e), condition.ir, chosen, hy_ir_value(e, y)), x);
    if (hy_same_type(x.type, HY_WEAK_INT))
      result.interval = hull(hy_interval_of(x), hy_interval_of(y));
  }
  result.influence = NULL;
  return hy_made_from(from_both(e, result, &x, &y), condition);
}

HyObject hy_do_not(HyEmitter *e, HyObject condition) {
  condition.influence = NULL;
  return hy_do(e, HY_DO_XOR, condition, hy_weak_bool(true));
}

static double negative(double x) {
  return -x;
}

HyObject hy_do_negate(HyEmitter *e, HyObject x) {
  if (hy_is_real(x))
    return hy_do_real(e, HY_ARITH_NEGF, negative, x);
  return hy_do(e, HY_DO_SUBTRACT, hy_small_number(x.type, 0), x);
}

static MlirOperation emit_check(HyEmitter *e, HyObject condition, const char *error, const char *message,
                                const HyObject *value, bool guards) {
  e->pass.effects++;
  MlirValue holds = hy_ir_value(e, condition);
  MlirValue operand = value ? hy_ir_value(e, *value) : HY_NO_VALUE;
  return hy_check(hy_here(e), holds, error, message, (HyValueSpan){&operand, value != NULL}, guards);
}

void hy_demand(HyEmitter *e, HyObject condition, const char *error, const char *message, const HyObject *shown) {
  if (!hy_equals_int(condition, 1))
    emit_check(e, condition, error, message, shown, false);
}

HyObject hy_guard(HyEmitter *e, HyObject condition, const char *error, const char *message, HyObject value) {
  if (hy_equals_int(condition, 1))
    return value;
  HyObject guarded = hy_computed(value.type, hy_result(emit_check(e, condition, error, message, &value, true)), value);
  if (!value.known)
    guarded.interval = value.interval;
  guarded.influence = value.influence;
  return guarded;
}
