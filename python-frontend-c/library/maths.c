/* The rest of `math`, `cmath` and NumPy's functions of single elements. */
#include "python-frontend-c/emit/builtin.h"
#include "python-frontend-c/library/library.h"

/* Converts the first two arguments to the float type in which they meet. */
static bool read_reals(HyEmitter *e, const HyObject *arguments, HyObject *x, HyObject *y) {
  *x = hy_as_number(e, arguments[0]);
  *y = hy_as_number(e, arguments[1]);
  if (!hy_failed(*x) && !hy_failed(*y) && x->type.is_weak && y->type.is_weak)
    *x = hy_cast_number(e, *x, HY_WEAK_FLOAT);
  if (!hy_meet(e, x, y, "combine"))
    return false;
  *x = hy_as_real(e, *x);
  *y = hy_as_real(e, *y);
  return true;
}

static HyObject widened(HyEmitter *e, HyObject x) {
  return hy_dtype_is_half(x.type.dtype) ? hy_cast_number(e, x, hy_typed(HY_FLOAT32)) : x;
}

static HyObject magnitude(HyEmitter *e, HyObject x) {
  return hy_do_real(e, HY_MATH_ABSF, fabs, x);
}

/* Choosing */

HY_INTRINSIC(where) {
  if (count < 3)
    return hy_refuse_type(e, NULL, "where() takes a condition and two values in a kernel%s", hy_advice_for("nonzero"));
  HyObject condition = hy_as_truth(e, arguments[0]), x = hy_as_scalar(e, arguments[1]),
           y = hy_as_scalar(e, arguments[2]);
  if (hy_failed(condition) || hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  if (x.kind == HY_OBJECT_NUMBER && y.kind == HY_OBJECT_NUMBER) {
    x = hy_must_fit(x);
    y = hy_must_fit(y);
    return hy_meet(e, &x, &y, "choose between")
               ? hy_do_select(e, condition, hy_adopt_type(e, x, x.type), hy_adopt_type(e, y, y.type))
               : HY_FAILED;
  }
  x = hy_as_complex(e, x);
  y = hy_as_complex(e, y);
  HyObject real = HY_CALL(e, "where", condition, x.items[0], y.items[0]);
  return hy_make_complex(e, real, HY_CALL(e, "where", condition, x.items[1], y.items[1]));
}

/* A Python integer past the range of the elements' dtype limits nothing. */
static HyObject bound_for(HyEmitter *e, HyObject x, HyObject bound, bool is_upper) {
  HyInterval range = hy_interval_of(x);
  if (x.kind != HY_OBJECT_NUMBER || bound.kind != HY_OBJECT_NUMBER || x.type.is_weak || hy_is_real(x) ||
      !hy_same_type(bound.type, HY_WEAK_INT) || bound.is_huge)
    return bound;
  return hy_do(e, is_upper ? HY_DO_MIN : HY_DO_MAX, bound,
               hy_weak_int(is_upper                    ? range.high
                           : x.type.dtype == HY_UINT64 ? 0
                                                       : range.low));
}

HY_INTRINSIC(clip) {
  HyObject x = hy_as_number(e, arguments[0]);
  for (int i = 1; i < count && !hy_failed(x); i++)
    if (!hy_is_none(arguments[i]))
      x = HY_CALL(e, i % 2 ? "maximum" : "minimum", x, bound_for(e, x, arguments[i], i % 2 == 0));
  return x;
}

/* A NaN loses. */
HY_INTRINSIC(extreme_of_numbers) {
  HyObject x = HY_CALL(e, "where", HY_CALL(e, "isnan", arguments[0]), arguments[1], arguments[0]);
  return HY_CALL(e, self->op, x, HY_CALL(e, "where", HY_CALL(e, "isnan", arguments[1]), arguments[0], arguments[1]));
}

HY_INTRINSIC(logical) {
  HyObject x = hy_as_truth(e, arguments[0]), y = count > 1 ? hy_as_truth(e, arguments[1]) : hy_weak_bool(true);
  return hy_failed(x) || hy_failed(y) ? HY_FAILED : hy_do(e, (HyPrimitive)self->variant, x, y);
}

HY_INTRINSIC(heaviside) {
  HyObject x, at_zero;
  if (!read_reals(e, arguments, &x, &at_zero))
    return HY_FAILED;
  HyObject step = hy_cast_number(e, hy_do_test(e, x, HY_GREATER, 0), x.type);
  step = hy_do_select(e, hy_do_compare(e, HY_EQUAL, x, x), step, x);
  return hy_do_select(e, hy_do_test(e, x, HY_EQUAL, 0), at_zero, step);
}

HY_INTRINSIC(nan_to_num) {
  HyObject x = hy_as_number(e, arguments[0]);
  if (hy_failed(x) || !hy_is_real(x))
    return x;
  if (!hy_is_none(arguments[1]))
    return hy_refuse(e, NULL, "nan_to_num() takes no 'copy' in a kernel; store its result");
  double largest = hy_float_format(x.type.dtype).largest;
  HyObject result = HY_CALL(e, "where", HY_CALL(e, "isnan", x), hy_or_else(arguments[2], hy_weak_int(0)), x);
  for (int sign = 1; sign >= -1; sign -= 2)
    result = HY_CALL(e, "where", hy_do_compare(e, HY_EQUAL, x, hy_real_object(x.type, sign * (double)INFINITY)),
                     hy_or_else(arguments[sign > 0 ? 3 : 4], hy_weak_float(sign * largest)), result);
  return hy_explicit_cast(e, result, x.type);
}

/* NumPy scales by the second operand, and Python by the larger. */
HY_INTRINSIC(is_close) {
  HyObject x = arguments[0], y = arguments[1], size = HY_CALL(e, "abs", y);
  size = self->variant ? HY_CALL(e, "maximum", size, HY_CALL(e, "abs", x)) : size;
  HyObject relative = hy_times(e, hy_or_else(arguments[2], hy_weak_float(self->variant ? 1e-9 : 1e-5)), size);
  HyObject room = HY_CALL(e, self->variant ? "maximum" : "add", relative,
                          hy_or_else(arguments[3], hy_weak_float(self->variant ? 0 : 1e-8)));
  HyObject gap = HY_CALL(e, "abs", hy_minus(e, hy_times(e, x, hy_weak_float(1)), y));
  HyObject is_near = hy_apply_comparison(e, HY_LESS_EQUAL, gap, room);
  is_near = HY_CALL(e, "logical_and", is_near, HY_CALL(e, "isfinite", gap));
  return HY_CALL(e, "logical_or", is_near, hy_apply_comparison(e, HY_EQUAL, x, y));
}

HY_INTRINSIC(all_close) {
  return HY_CALL(e, "all", hy_call_library(e, "isclose", arguments, count));
}

/* Floats */

HY_INTRINSIC(square) {
  return hy_times(e, arguments[0], arguments[0]);
}

HY_INTRINSIC(reciprocal) {
  HyObject x = hy_as_scalar(e, arguments[0]), result = hy_over(e, hy_weak_int(1), x);
  return x.kind == HY_OBJECT_NUMBER ? hy_cast_number(e, result, x.type) : result;
}

HY_INTRINSIC(convert_angle) {
  return hy_times(e, hy_as_real(e, arguments[0]), hy_weak_float(self->variant ? 180 / M_PI : M_PI / 180));
}

HY_INTRINSIC(sinc) {
  HyObject angle = hy_times(e, hy_as_real(e, arguments[0]), hy_weak_float(M_PI));
  if (hy_failed(angle))
    return angle;
  HyObject is_zero = hy_do_test(e, angle, HY_EQUAL, 0), one = hy_small_number(angle.type, 1);
  HyObject safe = hy_do_select(e, is_zero, one, angle);
  return hy_do_select(e, is_zero, one, hy_over(e, HY_CALL(e, "sin", safe), safe));
}

HY_INTRINSIC(copy_sign) {
  HyObject x, y;
  return read_reals(e, arguments, &x, &y) ? hy_do(e, HY_DO_COPY_SIGN, x, y) : HY_FAILED;
}

HY_INTRINSIC(sign_bit) {
  HyObject x = hy_as_real(e, arguments[0]);
  return hy_failed(x) ? x : hy_do_test(e, hy_do(e, HY_DO_COPY_SIGN, hy_small_number(x.type, 1), x), HY_LESS, 0);
}

/* Dividing by the larger first keeps the squares from overflowing or vanishing. */
static HyObject hypotenuse(HyEmitter *e, HyObject given_x, HyObject given_y) {
  HyObject parts[] = {widened(e, given_x), widened(e, given_y)};
  HyObject x = magnitude(e, parts[0]), y = magnitude(e, parts[1]), infinity = hy_real_object(x.type, INFINITY);
  HyObject larger = hy_do(e, HY_DO_MAX, x, y), ratio = hy_over(e, hy_do(e, HY_DO_MIN, x, y), larger);
  HyObject length = hy_times(e, larger, HY_CALL(e, "sqrt", hy_plus(e, hy_times(e, ratio, ratio), hy_weak_int(1))));
  length = hy_do_select(e, hy_do_test(e, larger, HY_EQUAL, 0), larger, length);
  HyObject is_infinite = hy_do_compare(e, HY_EQUAL, x, infinity);
  length = hy_do_select(e, hy_do(e, HY_DO_OR, is_infinite, hy_do_compare(e, HY_EQUAL, y, infinity)), infinity, length);
  return hy_cast_number(e, hy_name_builtin(e, "hypot", parts, 2, length), given_x.type);
}

HY_INTRINSIC(hypot_of) {
  HyObject length = arguments[0], x, y;
  for (int i = 1; i < count && !hy_failed(length); i++)
    length = read_reals(e, (HyObject[]){length, arguments[i]}, &x, &y) ? hypotenuse(e, x, y) : HY_FAILED;
  return length;
}

HY_INTRINSIC(log_of_sum) {
  HyObject given, y;
  if (!read_reals(e, arguments, &given, &y))
    return HY_FAILED;
  HyObject x = widened(e, given);
  y = widened(e, y);
  HyObject gap =
      hy_do_select(e, hy_do_compare(e, HY_EQUAL, x, y), hy_small_number(x.type, 0), magnitude(e, hy_minus(e, x, y)));
  HyObject rest = HY_CALL(e, "log1p", HY_CALL(e, self->op, hy_do_negate(e, gap)));
  rest = self->variant ? hy_times(e, rest, hy_weak_float(M_LOG2E)) : rest;
  return hy_cast_number(
      e, hy_name_builtin(e, self->name, (HyObject[]){x, y}, 2, hy_plus(e, hy_do(e, HY_DO_MAX, x, y), rest)),
      given.type);
}

HY_INTRINSIC(gamma_function) {
  HyObject given = hy_as_real(e, arguments[0]);
  if (hy_failed(given))
    return given;
  MlirValue x = hy_ir_value(e, hy_cast_number(e, given, HY_WEAK_FLOAT));
  if (given.known == HY_AT_COMPILE_TIME)
    return hy_real_object(given.type, self->variant ? lgamma_r(given.real, &(int){0}) : tgamma(given.real));
  return hy_cast_number(e, hy_computed(HY_WEAK_FLOAT, hy_unary(hy_here(e), self->op, x), given), given.type);
}

HY_INTRINSIC(float_power) {
  HyObject x = hy_as_number(e, arguments[0]), y = hy_as_number(e, arguments[1]);
  if (hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  bool are_whole = !hy_is_real(x) && !hy_is_real(y);
  x = self->variant ? hy_cast_number(e, x, hy_typed(HY_FLOAT64)) : are_whole ? hy_cast_number(e, x, HY_WEAK_FLOAT) : x;
  HyObject power = hy_apply_binary(e, HY_POWER, x, y);
  power.is_rounded = are_whole;
  return power;
}

/* With the dividend's sign. */
HY_INTRINSIC(truncated_remainder) {
  HyObject x = hy_as_arithmetic(e, arguments[0]), y = hy_as_arithmetic(e, arguments[1]);
  if (!hy_meet(e, &x, &y, "divide"))
    return HY_FAILED;
  if (hy_is_real(x))
    return hy_do(e, HY_DO_REMAINDER, x, y);
  HyObject rest = hy_apply_binary(e, HY_MODULO, x, y), is_negative = hy_do_test(e, x, HY_LESS, 0);
  HyObject differs = hy_do(e, HY_DO_XOR, is_negative, hy_do_test(e, y, HY_LESS, 0));
  return hy_do_select(e, hy_do(e, HY_DO_AND, differs, hy_do_test(e, rest, HY_NOT_EQUAL, 0)), hy_minus(e, rest, y),
                      rest);
}

/* From the nearest multiple, or the even one of two. */
HY_INTRINSIC(nearest_remainder) {
  HyObject x, y;
  if (!read_reals(e, arguments, &x, &y))
    return HY_FAILED;
  HyNumberType given = x.type;
  x = widened(e, x);
  y = magnitude(e, widened(e, y));
  HyObject rest = hy_do(e, HY_DO_REMAINDER, magnitude(e, x), hy_plus(e, y, y)), once = hy_minus(e, rest, y);
  HyObject is_nearer_two = hy_do_compare(e, HY_GREATER_EQUAL, hy_plus(e, once, once), y);
  rest = hy_do_select(e, hy_do_compare(e, HY_GREATER, hy_plus(e, rest, rest), y),
                      hy_do_select(e, is_nearer_two, hy_minus(e, once, y), once), rest);
  return hy_cast_number(e, hy_times(e, rest, hy_do(e, HY_DO_COPY_SIGN, hy_small_number(x.type, 1), x)), given);
}

static HyObject pair(HyEmitter *e, HyObject first, HyObject second) {
  return hy_make_tuple(e, hy_copy(&e->pass.arena, (HyObject[]){first, second}, 2 * sizeof first), 2);
}

HY_INTRINSIC(whole_and_fraction) {
  HyObject x = hy_times(e, arguments[0], hy_weak_float(1)), whole = HY_CALL(e, "trunc", x);
  HyObject fraction = HY_CALL(e, "where", HY_CALL(e, "isinf", x), hy_weak_int(0), hy_minus(e, x, whole));
  return pair(e, HY_CALL(e, "copysign", fraction, x), whole);
}

/* In three steps of the same sign, since one power of two cannot span the whole range. */
HY_INTRINSIC(scale_by_power) {
  HyObject given = hy_as_real(e, arguments[0]), left = hy_as_index(e, arguments[1], "an exponent");
  if (hy_failed(given) || hy_failed(left))
    return HY_FAILED;
  HyObject x = hy_cast_number(e, given, HY_WEAK_FLOAT);
  left = HY_CALL(e, "clip", left, hy_weak_int(-3000), hy_weak_int(3000));
  for (int parts = 3; parts > 0; parts--) {
    HyObject step = hy_do(e, HY_DO_DIVIDE, left, hy_weak_int(parts));
    HyObject bits = hy_times(e, hy_plus(e, step, hy_weak_int(1023)), hy_weak_int(INT64_C(1) << 52));
    x = hy_times(e, x, HY_CALL(e, "bitcast", bits, hy_dtype_object(HY_FLOAT64)));
    left = hy_minus(e, left, step);
  }
  return hy_cast_number(e, x, given.type);
}

HY_INTRINSIC(exponent_of) {
  HyObject x = hy_explicit_cast(e, arguments[0], HY_WEAK_FLOAT);
  if (hy_failed(x))
    return x;
  HyObject is_small = hy_do_compare(e, HY_LESS, magnitude(e, x), hy_weak_float(1));
  HyObject normal = hy_do_select(e, is_small, hy_times(e, magnitude(e, x), hy_weak_float(0x1p64)), magnitude(e, x));
  HyObject field = hy_apply_binary(
      e, HY_SHIFT_RIGHT, HY_CALL(e, "bitcast", hy_frozen(e, normal), hy_dtype_object(HY_INT64)), hy_weak_int(52));
  HyObject exponent = hy_minus(e, field, hy_do_select(e, is_small, hy_weak_int(1022 + 64), hy_weak_int(1022)));
  HyObject has_one = HY_CALL(e, "logical_and", x, HY_CALL(e, "isfinite", x));
  return hy_cast_number(e, HY_CALL(e, "where", has_one, exponent, hy_weak_int(0)),
                        e->pass.on_arrays ? hy_typed(HY_INT32) : HY_WEAK_INT);
}

HY_INTRINSIC(mantissa_and_exponent) {
  HyObject exponent = hy_apply_intrinsic(e, &(HyIntrinsic){"frexp", exponent_of, HY_EACH_ELEMENT}, arguments, 1);
  return pair(e, HY_CALL(e, "ldexp", arguments[0], hy_apply_unary(e, HY_SUBTRACT, exponent)), exponent);
}

HY_INTRINSIC(next_after) {
  HyObject x, y;
  if (!read_reals(e, arguments, &x, &y))
    return HY_FAILED;
  int width = hy_dtype_bits(x.type.dtype);
  HyObject whole = hy_dtype_object(width == 64 ? HY_INT64 : width == 32 ? HY_INT32 : width == 16 ? HY_INT16 : HY_INT8);
  HyObject is_zero = hy_do_test(e, x, HY_EQUAL, 0), rises = hy_do_compare(e, HY_LESS, x, y);
  HyObject grows = hy_do(e, HY_DO_OR, is_zero, hy_do(e, HY_DO_XOR, rises, hy_do_test(e, x, HY_LESS, 0)));
  HyObject bits = hy_plus(e, HY_CALL(e, "bitcast", magnitude(e, hy_frozen(e, x)), whole),
                          hy_do_select(e, grows, hy_weak_int(1), hy_weak_int(-1)));
  HyObject next = hy_cast_number(e, HY_CALL(e, "bitcast", bits, hy_dtype_object(x.type.dtype)), x.type);
  next = hy_do(e, HY_DO_COPY_SIGN, next, hy_do_select(e, is_zero, y, x));
  HyObject moves = hy_do(e, HY_DO_OR, rises, hy_do_compare(e, HY_GREATER, x, y));
  next = hy_do_select(e, moves, next, hy_do_select(e, hy_do_compare(e, HY_EQUAL, x, x), y, x));
  return hy_name_builtin(e, "nextafter", &x, 1, next);
}

/* Integers */

HY_INTRINSIC(round_to_integer) {
  HyObject x = HY_CALL(e, self->op, arguments[0]);
  if (x.kind != HY_OBJECT_NUMBER || !hy_is_real(x) || (x.known && !isfinite(x.real)))
    return x;
  HyObject whole = hy_explicit_cast(e, x, HY_WEAK_INT);
  whole.is_rounded = !whole.known;
  return whole.known && (double)whole.integer != x.real && !hy_exceeds_int64(whole) ? x : whole;
}

/* Euclid's algorithm takes at most 93 steps in 64 bits. */
static HyObject common_divisor(HyEmitter *e, HyObject x, HyObject y) {
  HyPassState *pass = &e->pass;
  HyNumberType type = hy_typed(HY_UINT64);
  MlirValue cells[2];
  for (int i = 0; i < 2; i++) {
    cells[i] = hy_declare_cell(e, NULL, "gcd", type);
    hy_store_cell(
        e, cells[i],
        hy_cast_number(
            e, HY_CALL(e, "abs", hy_cast_number(e, i ? y : x, x.type.dtype == HY_UINT64 ? type : HY_WEAK_INT)), type));
  }
  MlirBlock block = pass->builder.block;
  hy_open_source_loop(e, HY_HYBRID_SERIAL, "euclid", hy_weak_int(0), hy_weak_int(94), 1);
  HyObject divisor = hy_load_cell(e, cells[1], type), goes_on = hy_do_test(e, divisor, HY_NOT_EQUAL, 0);
  HyArm *arms = hy_open_if(e);
  HyObject safe = hy_do(e, HY_DO_MAX, divisor, hy_small_number(type, 1));
  hy_store_cell(e, cells[1], hy_do(e, HY_DO_REMAINDER, hy_load_cell(e, cells[0], type), safe));
  hy_store_cell(e, cells[0], divisor);
  hy_close_if(e, arms, goes_on);
  pass->builder.block = block;
  pass->loop_depth--;
  pass->counters.count--;
  return hy_cast_number(e, hy_load_cell(e, cells[0], type), x.type);
}

HY_INTRINSIC(gcd_or_lcm) {
  HyObject x = hy_must_fit(hy_as_arithmetic(e, arguments[0])), y = hy_must_fit(hy_as_arithmetic(e, arguments[1]));
  if (!hy_meet(e, &x, &y, "combine") || hy_is_real(x))
    return hy_refuse_object(e, &x, "an integer");
  x = hy_adopt_type(e, x, x.type);
  HyObject divisor = common_divisor(e, x, hy_adopt_type(e, y, y.type));
  if (!self->variant)
    return divisor;
  return HY_CALL(
      e, "abs", hy_times(e, hy_apply_binary(e, HY_FLOOR_DIVIDE, x, HY_CALL(e, "maximum", divisor, hy_weak_int(1))), y));
}

HY_INTRINSIC(integer_root) {
  HyObject x = hy_as_index(e, arguments[0], "the argument of isqrt()");
  if (hy_failed(x))
    return x;
  hy_demand(e, hy_do_test(e, x, HY_GREATER_EQUAL, 0), "ValueError", "isqrt() is given the negative number {}", &x);
  HyObject root = hy_cast_number(e, HY_CALL(e, "sqrt", x), HY_WEAK_INT); /* It may be 1 too large. */
  return hy_minus(e, root, hy_do_compare(e, HY_GREATER, hy_times(e, root, root), x));
}

/* Complex numbers */

HY_INTRINSIC(conjugate) {
  HyObject z = hy_as_scalar(e, arguments[0]);
  return z.kind == HY_OBJECT_COMPLEX ? hy_make_complex(e, z.items[0], hy_do_negate(e, z.items[1])) : z;
}

HY_INTRINSIC(of_complex) {
  HyObject z = hy_as_complex(e, arguments[0]);
  HyObject value = HY_CALL(e, self->op, z);
  return count == 1 ? value : hy_over(e, value, HY_CALL(e, self->op, hy_as_complex(e, arguments[1])));
}

HY_INTRINSIC(to_polar) {
  HyObject size = HY_CALL(e, "abs", hy_as_complex(e, arguments[0]));
  return pair(e, size, HY_CALL(e, "angle", arguments[0]));
}

HY_INTRINSIC(from_polar) {
  HyObject real = hy_times(e, arguments[0], HY_CALL(e, "cos", arguments[1]));
  return hy_make_complex(e, hy_as_number(e, real),
                         hy_as_number(e, hy_times(e, arguments[0], HY_CALL(e, "sin", arguments[1]))));
}

/* Dtypes */

HyObject hy_record(HyEmitter *e, const char *const *fields, const HyObject *items, int count) {
  HyObject record = hy_make_tuple(e, hy_copy(&e->pass.arena, items, sizeof *items * (size_t)count), count);
  record.fields = hy_failed(record) ? NULL : fields;
  return record;
}

HY_INTRINSIC(float_limits) {
  static const char *const fields[] = {"eps", "max", "min", "tiny", "smallest_normal", "bits"};
  HyDtype dtype;
  if (!hy_as_dtype(e, arguments[0], &dtype) || !hy_dtype_is_float(hy_dtype_of_parts(dtype)))
    return hy_refuse_object(e, &arguments[0], "a float dtype");
  dtype = hy_dtype_of_parts(dtype);
  HyFloatFormat format = hy_float_format(dtype);
  double values[] = {ldexp(1, -format.fraction_bits), format.largest, -format.largest, format.least_normal,
                     format.least_normal};
  HyObject items[HY_COUNT(fields)];
  for (int i = 0; i < HY_COUNT(fields); i++)
    items[i] = i < HY_COUNT(values) ? hy_real_object(hy_typed(dtype), values[i]) : hy_weak_int(hy_dtype_bits(dtype));
  return hy_record(e, fields, items, HY_COUNT(fields));
}

HY_INTRINSIC(integer_limits) {
  static const char *const fields[] = {"max", "min", "bits"};
  HyDtype dtype;
  if (!hy_as_dtype(e, arguments[0], &dtype) || !hy_dtype_is_integer(dtype))
    return hy_refuse_object(e, &arguments[0], "an integer dtype");
  int bits = hy_dtype_bits(dtype);
  HyObject past = hy_apply_binary(e, HY_SHIFT_LEFT, hy_weak_int(1), hy_weak_int(bits - hy_dtype_is_signed(dtype)));
  HyObject least = hy_weak_int(hy_dtype_is_signed(dtype) ? INT64_MIN >> (64 - bits) : 0);
  return hy_record(e, fields, (HyObject[]){hy_minus(e, past, hy_weak_int(1)), least, hy_weak_int(bits)}, 3);
}

HY_INTRINSIC(result_type) {
  HyDtype result = HY_BOOL, dtype;
  for (int i = 0; i < count; i++) {
    if (arguments[i].kind == HY_OBJECT_TENSOR)
      dtype = hy_dtype_of(arguments[i].tensor);
    else if (!hy_as_dtype(e, arguments[i], &dtype))
      return HY_FAILED;
    result = hy_dtype_promote(result, dtype);
  }
  return hy_dtype_object(result);
}

/* `record(("rate", "size"), 0.1, 8)`, for the arguments that a binding has taken apart. */
HY_INTRINSIC(make_record) {
  const char **fields = HY_NEW(&e->pass.arena, const char *, count);
  for (int i = 1; i < count; i++) {
    if (arguments[0].kind != HY_OBJECT_TUPLE || arguments[0].count != count - 1 ||
        arguments[0].items[i - 1].kind != HY_OBJECT_STRING)
      return hy_refuse_object(e, &arguments[0], "a name for each field");
    fields[i - 1] = arguments[0].items[i - 1].text;
  }
  return hy_record(e, fields, arguments + 1, count - 1);
}

#define REAL(name, op) {#name, hy_call_real_function, 1, 1, op, name, HY_EACH_ELEMENT}
#define OPERATOR(name, count, op) {name, hy_call_operator, count, count, HY_EACH_ELEMENT, .variant = (op)}
#define COMPLEX(name) {"cmath." name, of_complex, 1, 1, name}

const HyIntrinsic hy_maths_functions[] = {
    REAL(log10, HY_MATH_LOG10),
    REAL(asin, HY_MATH_ASIN),
    REAL(acos, HY_MATH_ACOS),
    REAL(sinh, HY_MATH_SINH),
    REAL(cosh, HY_MATH_COSH),
    REAL(asinh, HY_MATH_ASINH),
    REAL(acosh, HY_MATH_ACOSH),
    REAL(atanh, HY_MATH_ATANH),
    REAL(cbrt, HY_MATH_CBRT),
    REAL(erfc, HY_MATH_ERFC),
    OPERATOR("add", 2, HY_ADD),
    OPERATOR("subtract", 2, HY_SUBTRACT),
    OPERATOR("multiply", 2, HY_MULTIPLY),
    OPERATOR("divide", 2, HY_DIVIDE),
    OPERATOR("floor_divide", 2, HY_FLOOR_DIVIDE),
    OPERATOR("mod", 2, HY_MODULO),
    OPERATOR("bitwise_and", 2, HY_BIT_AND),
    OPERATOR("bitwise_or", 2, HY_BIT_OR),
    OPERATOR("bitwise_xor", 2, HY_BIT_XOR),
    OPERATOR("left_shift", 2, HY_SHIFT_LEFT),
    OPERATOR("right_shift", 2, HY_SHIFT_RIGHT),
    OPERATOR("invert", 1, HY_INVERT),
    OPERATOR("negative", 1, HY_SUBTRACT),
    OPERATOR("positive", 1, HY_ADD),
    OPERATOR("equal", 2, HY_EQUAL),
    OPERATOR("not_equal", 2, HY_NOT_EQUAL),
    OPERATOR("less", 2, HY_LESS),
    OPERATOR("less_equal", 2, HY_LESS_EQUAL),
    OPERATOR("greater", 2, HY_GREATER),
    OPERATOR("greater_equal", 2, HY_GREATER_EQUAL),
    COMPLEX("exp"),
    COMPLEX("log10"),
    COMPLEX("sqrt"),
    COMPLEX("sin"),
    COMPLEX("cos"),
    COMPLEX("tan"),
    COMPLEX("sinh"),
    COMPLEX("cosh"),
    COMPLEX("tanh"),
    COMPLEX("asin"),
    COMPLEX("acos"),
    COMPLEX("atan"),
    COMPLEX("asinh"),
    COMPLEX("acosh"),
    COMPLEX("atanh"),
    {"cmath.log", of_complex, 1, 2, "log"},
    {"cmath.phase", of_complex, 1, 1, "angle"},
    {"cmath.polar", to_polar, 1, 1},
    {"cmath.rect", from_polar, 2, 2},
    {"angle", of_complex, 1, 1, "angle", HY_EACH_ELEMENT},
    {"conj", conjugate, 1, 1, HY_EACH_ELEMENT, HY_METHOD},
    {"where", where, 1, 3, HY_EACH_ELEMENT},
    {"clip", clip, 1, 5, HY_KEYWORDS("a", "a_min", "a_max", "min", "max"), HY_EACH_ELEMENT, HY_METHOD},
    {"fmin", extreme_of_numbers, 2, 2, "minimum", HY_EACH_ELEMENT},
    {"fmax", extreme_of_numbers, 2, 2, "maximum", HY_EACH_ELEMENT},
    {"logical_and", logical, 2, 2, HY_EACH_ELEMENT, .variant = HY_DO_AND},
    {"logical_or", logical, 2, 2, HY_EACH_ELEMENT, .variant = HY_DO_OR},
    {"logical_xor", logical, 2, 2, HY_EACH_ELEMENT, .variant = HY_DO_XOR},
    {"logical_not", logical, 1, 1, HY_EACH_ELEMENT, .variant = HY_DO_XOR},
    {"heaviside", heaviside, 2, 2, HY_EACH_ELEMENT},
    {"nan_to_num", nan_to_num, 1, 5, HY_KEYWORDS("x", "copy", "nan", "posinf", "neginf"), HY_EACH_ELEMENT},
    {"isclose", is_close, 2, 4, HY_KEYWORDS("a", "b", "rtol", "atol"), HY_EACH_ELEMENT},
    {"math.isclose", is_close, 2, 4, HY_KEYWORDS("a", "b", "rel_tol", "abs_tol"), .variant = true},
    {"cmath.isclose", is_close, 2, 4, HY_KEYWORDS("a", "b", "rel_tol", "abs_tol"), .variant = true},
    {"allclose", all_close, 2, 4, HY_KEYWORDS("a", "b", "rtol", "atol")},
    {"square", square, 1, 1, HY_EACH_ELEMENT},
    {"reciprocal", reciprocal, 1, 1, HY_EACH_ELEMENT},
    {"radians", convert_angle, 1, 1, HY_EACH_ELEMENT},
    {"degrees", convert_angle, 1, 1, HY_EACH_ELEMENT, .variant = true},
    {"sinc", sinc, 1, 1, HY_EACH_ELEMENT},
    {"copysign", copy_sign, 2, 2, HY_EACH_ELEMENT},
    {"signbit", sign_bit, 1, 1, HY_EACH_ELEMENT},
    {"hypot", hypot_of, 2, 2, HY_EACH_ELEMENT},
    {"math.hypot", hypot_of, 2, INT_MAX},
    {"logaddexp", log_of_sum, 2, 2, "exp", HY_EACH_ELEMENT},
    {"logaddexp2", log_of_sum, 2, 2, "exp2", HY_EACH_ELEMENT, .variant = true},
    {"gamma", gamma_function, 1, 1, HY_HYBRID_GAMMA, HY_EACH_ELEMENT},
    {"lgamma", gamma_function, 1, 1, HY_HYBRID_LGAMMA, HY_EACH_ELEMENT, .variant = true},
    {"math.pow", float_power, 2, 2},
    {"float_power", float_power, 2, 2, HY_EACH_ELEMENT, .variant = true},
    {"fmod", truncated_remainder, 2, 2, HY_EACH_ELEMENT},
    {"math.remainder", nearest_remainder, 2, 2},
    {"modf", whole_and_fraction, 1, 1},
    {"ldexp", scale_by_power, 2, 2, HY_EACH_ELEMENT},
    {"frexp", mantissa_and_exponent, 1, 1},
    {"nextafter", next_after, 2, 2, HY_EACH_ELEMENT},
    {"math.floor", round_to_integer, 1, 1, "floor"},
    {"math.ceil", round_to_integer, 1, 1, "ceil"},
    {"math.trunc", round_to_integer, 1, 1, "trunc"},
    {"gcd", gcd_or_lcm, 2, 2, HY_EACH_ELEMENT},
    {"lcm", gcd_or_lcm, 2, 2, HY_EACH_ELEMENT, .variant = true},
    {"isqrt", integer_root, 1, 1},
    {"finfo", float_limits, 1, 1},
    {"iinfo", integer_limits, 1, 1},
    {"result_type", result_type, 1, INT_MAX},
    {"dtype", result_type, 1, 1},
    {"binding.record", make_record, 1, INT_MAX},
    {0},
};
