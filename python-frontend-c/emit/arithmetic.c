/* Python's arithmetic and bit operators, with its rounding and its errors. */
#include "python-frontend-c/arrays/array.h"
#include "python-frontend-c/emit/builtin.h"

#include <math.h>

static HyObject refuse_real(HyEmitter *e, HyOperator op, const HyObject *operand) {
  return hy_refuse(e, NULL, "'%s' needs integers, but '%s' is a %s%s", hy_operator_text(op), hy_spell(e, operand),
                   hy_type_name(operand->type), op == HY_BIT_XOR ? "; a power is written '**'" : "");
}

HyObject hy_apply_unary(HyEmitter *e, HyOperator op, HyObject x) {
  if (hy_is_array(&x))
    return hy_map_operator(e, op, &x, 1);
  x = hy_as_scalar(e, x);
  if (x.kind == HY_OBJECT_COMPLEX && op != HY_INVERT)
    return hy_make_complex(e, hy_apply_unary(e, op, x.items[0]), hy_apply_unary(e, op, x.items[1]));
  x = op == HY_INVERT ? hy_as_number(e, x) : hy_as_arithmetic(e, x); /* As in NumPy, `~` negates a bool. */
  if (hy_failed(x) || op == HY_ADD)
    return x;
  HyObject negated;
  if (x.type.dtype == HY_INT64 && hy_fold_exactly(e, HY_SUBTRACT, hy_weak_int(op == HY_INVERT ? -1 : 0), x, &negated)) {
    negated.is_literal = x.is_literal && op != HY_INVERT;
    return negated;
  }
  if (op == HY_INVERT)
    return hy_is_real(x) ? refuse_real(e, op, &x) : hy_do(e, HY_DO_XOR, x, hy_small_number(x.type, -1));
  negated = hy_do_negate(e, x);
  negated.is_literal = x.is_literal;
  return negated;
}

typedef struct Division {
  HyObject quotient, remainder;
} Division;

static Division divide_integers(HyEmitter *e, HyObject x, HyObject y) {
  HyObject one = hy_small_number(y.type, 1);
  y = hy_guard(e, hy_do_test(e, y, HY_NOT_EQUAL, 0), "ZeroDivisionError", "integer division or modulo by zero", y);
  if (!hy_dtype_is_signed(y.type.dtype)) {
    HyObject quotient = hy_do(e, HY_DO_DIVIDE, x, y);
    return (Division){quotient, hy_do(e, HY_DO_REMAINDER, x, y)};
  }
  /* The least integer over -1 must wrap, where a processor would trap. */
  HyObject negates = hy_do_test(e, y, HY_EQUAL, -1);
  HyObject quotient = hy_do(e, HY_DO_DIVIDE, x, hy_do_select(e, negates, one, y));
  quotient = hy_do_select(e, negates, hy_do_negate(e, x), quotient);
  HyObject remainder = hy_do(e, HY_DO_SUBTRACT, x, hy_do(e, HY_DO_MULTIPLY, quotient, y));
  HyInterval divisor = hy_interval_of(y);
  if (!remainder.known && divisor.low > 0)
    remainder.interval = (HyInterval){0, divisor.high - 1};
  return (Division){quotient, remainder};
}

/* Works from the exact remainder, as floor(x / y) can be one too large. Half precision goes through float32. */
static Division divide_reals(HyEmitter *e, HyObject x, HyObject y) {
  HyNumberType given = x.type;
  HyNumberType type = hy_dtype_is_half(given.dtype) ? hy_typed(HY_FLOAT32) : given;
  x = hy_cast_number(e, x, type);
  y = hy_cast_number(e, y, type);
  HyObject zero = hy_small_number(type, 0);
  HyObject one = hy_small_number(type, 1);
  HyObject rest = hy_do(e, HY_DO_REMAINDER, x, y);
  HyObject is_inexact = hy_do_test(e, rest, HY_NOT_EQUAL, 0);
  HyObject rest_is_negative = hy_do_test(e, rest, HY_LESS, 0);
  HyObject steps_down =
      hy_do(e, HY_DO_AND, is_inexact, hy_do(e, HY_DO_XOR, rest_is_negative, hy_do_test(e, y, HY_LESS, 0)));
  HyObject remainder = hy_do_select(e, steps_down, hy_do(e, HY_DO_ADD, rest, y), rest);
  remainder = hy_do_select(e, is_inexact, remainder, hy_do(e, HY_DO_COPY_SIGN, zero, y));

  HyObject near = hy_do(e, HY_DO_DIVIDE, hy_do(e, HY_DO_SUBTRACT, x, rest), y);
  near = hy_do_select(e, steps_down, hy_do(e, HY_DO_SUBTRACT, near, one), near);
  HyObject whole = hy_do_real(e, HY_MATH_FLOOR, floor, near);
  HyObject rounds_up = hy_do_compare(e, HY_GREATER, hy_do(e, HY_DO_SUBTRACT, near, whole), hy_real_object(type, 0.5));
  whole = hy_do_select(e, rounds_up, hy_do(e, HY_DO_ADD, whole, one), whole);
  HyObject ratio = hy_do(e, HY_DO_DIVIDE, x, y);
  HyObject signed_zero = hy_do(e, HY_DO_COPY_SIGN, zero, ratio);
  whole = hy_do_select(e, hy_do_test(e, near, HY_EQUAL, 0), signed_zero, whole);
  whole = hy_cast_number(e, hy_do_select(e, hy_do_test(e, y, HY_EQUAL, 0), ratio, whole), given);
  return (Division){whole, hy_cast_number(e, remainder, given)};
}

/* Emits both parts; the one that goes unused is swept away at the end. */
static Division divide(HyEmitter *e, HyObject x, HyObject y) {
  return hy_is_real(x) ? divide_reals(e, x, y) : divide_integers(e, x, y);
}

static HyObject floor_divide(HyEmitter *e, HyObject x, HyObject y) {
  return hy_name_builtin(e, "floordiv", (HyObject[]){x, y}, 2, divide(e, x, y).quotient);
}

HyObject hy_ceil_divide(HyEmitter *e, HyObject x, HyObject y) {
  x = hy_as_arithmetic(e, x);
  y = hy_as_arithmetic(e, y);
  if (hy_is_exact_integer(x) && hy_is_exact_integer(y) && hy_sign_of_constant(y))
    return hy_apply_unary(e, HY_SUBTRACT, hy_apply_binary(e, HY_FLOOR_DIVIDE, hy_apply_unary(e, HY_SUBTRACT, x), y));
  x = hy_must_fit(x);
  y = hy_must_fit(y);
  if (!hy_meet(e, &x, &y, "divide"))
    return HY_FAILED;
  if (hy_is_real(x))
    return hy_do_negate(e, floor_divide(e, hy_do_negate(e, x), y));
  if (x.type.is_weak && y.known && y.integer > 0 && hy_interval_of(x).high <= INT64_MAX - y.integer)
    return hy_do(e, HY_DO_DIVIDE, hy_do(e, HY_DO_ADD, x, hy_weak_int(y.integer - 1)), y);
  Division division = divide(e, x, y);
  HyObject is_inexact = hy_do_test(e, division.remainder, HY_NOT_EQUAL, 0);
  return hy_do(e, HY_DO_ADD, division.quotient, hy_cast_number(e, is_inexact, x.type));
}

/* Integers become floats before they meet, so that neither has to fit the other's dtype. */
static HyNumberType quotient_type(HyObject x, HyObject y) {
  return x.type.is_weak || y.type.is_weak ? HY_WEAK_FLOAT : hy_typed(HY_FLOAT64);
}

static HyObject multiply_out(HyEmitter *e, HyObject base, int exponent) {
  if (exponent <= 1)
    return exponent ? base : hy_made_from(hy_small_number(base.type, 1), base);
  HyObject half = multiply_out(e, base, exponent / 2);
  HyObject even = hy_do(e, HY_DO_MULTIPLY, half, half);
  return exponent % 2 ? hy_do(e, HY_DO_MULTIPLY, even, base) : even;
}

/* A power differs from a root at -0 and at -inf. */
static HyObject half_power(HyEmitter *e, HyObject x) {
  HyObject root = hy_do_real(e, HY_MATH_ABSF, fabs, hy_do_real(e, HY_MATH_SQRT, sqrt, x));
  HyObject is_least = hy_do_compare(e, HY_EQUAL, x, hy_real_object(x.type, -INFINITY));
  return hy_do_select(e, is_least, hy_real_object(x.type, INFINITY), root);
}

/* For an exponent that is a multiple of a half, a factor at a time, so that only the result can overflow or vanish. */
static HyObject power_in_steps(HyEmitter *e, HyObject x, double exponent) {
  bool has_root = exponent != floor(exponent);
  HyObject power = has_root ? half_power(e, x) : hy_small_number(x.type, 1);
  HyObject factor = has_root ? hy_do_real(e, HY_MATH_ABSF, fabs, x) : x;
  if (has_root && exponent < 0)
    power = hy_do(e, HY_DO_DIVIDE, hy_small_number(x.type, 1), power);
  for (int left = (int)fabs(exponent); left > 0; left--)
    power = hy_do(e, exponent < 0 ? HY_DO_DIVIDE : HY_DO_MULTIPLY, power, factor);
  return power;
}

/* An exponent that is only specialised must give the bits that it would at run time, so that is left to lowering. */
static HyObject real_power(HyEmitter *e, HyObject x, HyObject y) {
  enum { MOST_FACTORS = 4 }; /* Three roundings stay within 4 ULP. */
  if (x.known == HY_AT_COMPILE_TIME || y.known != HY_AT_COMPILE_TIME)
    return hy_do(e, HY_DO_POWER, x, y);
  if (y.real >= 0 && y.real <= MOST_FACTORS && y.real == floor(y.real))
    return hy_made_from(multiply_out(e, x, (int)y.real), y);
  if (y.real == -1)
    return hy_do(e, HY_DO_DIVIDE, hy_small_number(x.type, 1), x);
  if (y.real == 0.5)
    return hy_name_builtin(e, "sqrt", &x, 1, half_power(e, x));
  bool is_short = y.real == -3 || (y.real >= -2 && y.real < 3 && 2 * y.real == floor(2 * y.real));
  if (!is_short || hy_dtype_bits(x.type.dtype) < 32)
    return hy_do(e, HY_DO_POWER, x, y);
  return hy_name_builtin(e, "power", (HyObject[]){x, y}, 2, power_in_steps(e, x, y.real));
}

static HyObject integer_power(HyEmitter *e, HyObject x, HyObject y) {
  enum { MOST_FACTORS = 64 };
  if (y.known && y.integer >= 0 && y.integer <= MOST_FACTORS)
    return hy_made_from(multiply_out(e, x, (int)y.integer), y);
  if (hy_dtype_is_signed(y.type.dtype)) {
    y = hy_guard(e, hy_do_test(e, y, HY_GREATER_EQUAL, 0), "ValueError",
                 "an integer cannot be raised to the negative power {}; make the base a float", y);
  } else {
    /* The operation reads its exponent as signed. Powers repeat with a period that divides a quarter of the range. */
    HyObject quarter = hy_integer_object(y.type, INT64_C(1) << (hy_dtype_bits(y.type.dtype) - 2));
    HyObject reduced = hy_do(e, HY_DO_OR, hy_do(e, HY_DO_REMAINDER, y, quarter), quarter);
    y = hy_do(e, HY_DO_MIN, y, reduced);
  }
  HyNumberType type = x.type;
  x = hy_cast_number(e, x, hy_typed(type.dtype));
  return hy_cast_number(e, hy_do(e, HY_DO_POWER, x, hy_cast_number(e, y, x.type)), type);
}

/* As in Python, it is a float. Only a constant exponent can choose the result's type in this way. */
static HyObject negative_power(HyEmitter *e, HyObject x, HyObject y) {
  hy_report_exact(e);
  x = hy_cast_number(e, x, HY_WEAK_FLOAT);
  hy_demand(e, hy_do_test(e, x, HY_NOT_EQUAL, 0), "ZeroDivisionError", "0 cannot be raised to a negative power", NULL);
  return real_power(e, x, hy_cast_number(e, y, HY_WEAK_FLOAT));
}

static HyObject refuse_signs(HyEmitter *e, HyOperator op) {
  return hy_refuse(e, NULL, "'%s' cannot mix uint64 with a signed integer; cast one to the other's dtype",
                   hy_operator_text(op));
}

static HyObject shift(HyEmitter *e, HyOperator op, HyObject x, HyObject count) {
  HyNumberType type;
  x = op == HY_SHIFT_RIGHT ? hy_must_fit(x) : x;
  count = count.is_huge ? hy_as_index(e, count, "a count") : count;
  x = hy_meeting_type(e, &x, &count, "shift", &type) ? hy_adopt_type(e, x, type) : HY_FAILED;
  if (!hy_failed(x) && hy_is_real(x))
    return refuse_signs(e, op);
  if (hy_failed(x))
    return x;
  /* Products and quotients are what the analysis of indices reads. */
  if (type.is_weak && count.known && count.integer >= 0 && count.integer < 63)
    return hy_do(e, op == HY_SHIFT_LEFT ? HY_DO_MULTIPLY : HY_DO_DIVIDE, x,
                 hy_made_from(hy_weak_int(INT64_C(1) << count.integer), count));
  int bits = hy_dtype_bits(type.dtype);
  HyObject fits = hy_do_test(e, count, HY_GREATER_EQUAL, 0);
  fits = hy_do(e, HY_DO_AND, fits, hy_do_test(e, count, HY_LESS, bits));
  count = hy_cast_number(e, count, type);
  if (op == HY_SHIFT_RIGHT && hy_dtype_is_signed(type.dtype))
    return hy_do(e, HY_DO_SHIFT_RIGHT, x, hy_do_select(e, fits, count, hy_small_number(type, bits - 1)));
  HyObject shifted = hy_do(e, op == HY_SHIFT_LEFT ? HY_DO_SHIFT_LEFT : HY_DO_SHIFT_RIGHT, x, count);
  return hy_do_select(e, fits, shifted, hy_small_number(type, 0));
}

static HyObject apply_bitwise(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  bool shifts = op == HY_SHIFT_LEFT || op == HY_SHIFT_RIGHT;
  x = shifts ? hy_as_arithmetic(e, x) : hy_as_number(e, x);
  y = shifts ? hy_as_arithmetic(e, y) : hy_as_number(e, y);
  if (hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  if (hy_is_real(x) || hy_is_real(y))
    return refuse_real(e, op, hy_is_real(x) ? &x : &y);
  HyObject folded;
  if (hy_fold_exactly(e, op, x, y, &folded))
    return folded;
  if (shifts)
    return shift(e, op, x, y);
  if (!hy_meet(e, &x, &y, "combine"))
    return HY_FAILED;
  return hy_is_real(x) ? refuse_signs(e, op) : hy_do(e, (HyPrimitive)(HY_DO_AND + (op - HY_BIT_AND)), x, y);
}

HyObject hy_apply_binary(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  static const char *const actions[] = {"add", "subtract", "multiply", "divide", "divide", "divide", "take a power of"};
  if (hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  if (op == HY_MATRIX_MULTIPLY)
    return HY_CALL(e, "matmul", x, y);
  if (hy_is_array(&x) || hy_is_array(&y))
    return hy_map_operator(e, op, (HyObject[]){x, y}, 2);
  if (x.kind == HY_OBJECT_TUPLE || y.kind == HY_OBJECT_TUPLE)
    return hy_tuple_operator(e, op, x, y);
  if (op >= HY_BIT_AND)
    return apply_bitwise(e, op, x, y);
  x = hy_as_scalar(e, x);
  y = hy_as_scalar(e, y);
  if (x.kind != HY_OBJECT_NUMBER || y.kind != HY_OBJECT_NUMBER)
    return hy_complex_operator(e, op, x, y);
  if (e->pass.on_arrays && x.type.dtype == HY_BOOL && y.type.dtype == HY_BOOL && op <= HY_MULTIPLY)
    return op == HY_SUBTRACT ? hy_refuse_type(e, NULL, "arrays of bools cannot be subtracted; write '^'")
                             : hy_do(e, op == HY_ADD ? HY_DO_OR : HY_DO_AND, x, y);
  x = hy_as_arithmetic(e, x);
  y = hy_as_arithmetic(e, y);
  HyObject folded;
  if (hy_fold_exactly(e, op, x, y, &folded))
    return folded;
  if (op == HY_POWER && hy_same_type(x.type, HY_WEAK_INT) && hy_is_exact_integer(y) && hy_sign_of_constant(y) < 0)
    return negative_power(e, x, y);
  if (op == HY_DIVIDE && !hy_is_real(x) && !hy_is_real(y)) {
    HyNumberType type = quotient_type(x, y);
    x = hy_cast_number(e, x, type);
    y = hy_cast_number(e, y, type);
  }
  if (op > HY_MULTIPLY) { /* These would not give even the low bits of the answer from a constant that had wrapped. */
    x = hy_must_fit(x);
    y = hy_must_fit(y);
  }
  if (!hy_meet(e, &x, &y, actions[op]))
    return HY_FAILED;
  switch (op) {
  case HY_ADD:
    return hy_do(e, HY_DO_ADD, x, y);
  case HY_SUBTRACT:
    return hy_do(e, HY_DO_SUBTRACT, x, y);
  case HY_MULTIPLY:
    return hy_do(e, HY_DO_MULTIPLY, x, y);
  case HY_DIVIDE:
    return hy_do(e, HY_DO_DIVIDE, x, y);
  case HY_FLOOR_DIVIDE:
    return floor_divide(e, x, y);
  case HY_MODULO:
    return hy_name_builtin(e, "mod", (HyObject[]){x, y}, 2, divide(e, x, y).remainder);
  default:
    return hy_is_real(x) ? real_power(e, x, y) : integer_power(e, x, y);
  }
}
