/* Complex numbers, as pairs of floats. Nothing after the front end knows of them. */
#include "python-frontend-c/emit/emitter.h"

#include <math.h>
#include <string.h>

HyObject hy_make_complex(HyEmitter *e, HyObject real, HyObject imaginary) {
  if (hy_failed(real) || hy_failed(imaginary))
    return HY_FAILED;
  HyNumberType type = hy_common_type(hy_common_type(real.type, imaginary.type), HY_WEAK_FLOAT);
  type = hy_dtype_is_half(type.dtype) ? hy_typed(HY_FLOAT32) : type;
  HyObject *parts = HY_NEW(&e->pass.arena, HyObject, 2);
  parts[0] = hy_cast_number(e, real, type);
  parts[1] = hy_cast_number(e, imaginary, type);
  return (HyObject){.kind = HY_OBJECT_COMPLEX, .type = type, .items = parts, .count = 2};
}

HyObject hy_as_complex(HyEmitter *e, HyObject object) {
  object = hy_as_scalar(e, object);
  return object.kind == HY_OBJECT_NUMBER ? hy_make_complex(e, object, hy_weak_int(0)) : object;
}

static HyObject add(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_ADD, x, y);
}

static HyObject subtract(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_SUBTRACT, x, y);
}

static HyObject multiply(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_MULTIPLY, x, y);
}

static HyObject divide(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_DIVIDE, x, y);
}

static HyObject negate(HyEmitter *e, HyObject x) {
  return hy_apply_unary(e, HY_SUBTRACT, x);
}

static HyObject by_parts(HyEmitter *e, HyOperator op, const HyObject *x, HyObject real, HyObject imaginary) {
  HyObject first = hy_apply_binary(e, op, x[0], real);
  return hy_make_complex(e, first, hy_apply_binary(e, op, x[1], imaginary));
}

/* first(a) * second(b) */
static HyObject product_of(HyEmitter *e, const char *first, HyObject a, const char *second, HyObject b) {
  HyObject factor = HY_CALL(e, first, a);
  return multiply(e, factor, HY_CALL(e, second, b));
}

static HyObject complex_product(HyEmitter *e, const HyObject *x, const HyObject *y) {
  HyObject terms[4];
  for (int i = 0; i < 4; i++)
    terms[i] = multiply(e, x[i / 2], y[i % 2]);
  HyObject real = subtract(e, terms[0], terms[3]);
  return hy_make_complex(e, real, add(e, terms[1], terms[2]));
}

/* Smith's method: dividing by the larger part first keeps the squares from overflowing. */
static HyObject complex_quotient(HyEmitter *e, const HyObject *x, const HyObject *y) {
  HyObject size = HY_CALL(e, "abs", y[0]);
  HyObject is_flat = hy_do_compare(e, HY_GREATER_EQUAL, size, HY_CALL(e, "abs", y[1]));
  HyObject larger = hy_do_select(e, is_flat, y[0], y[1]), smaller = hy_do_select(e, is_flat, y[1], y[0]);
  HyObject first = hy_do_select(e, is_flat, x[0], x[1]), second = hy_do_select(e, is_flat, x[1], x[0]);
  HyObject ratio = hy_do_select(e, hy_do_test(e, larger, HY_EQUAL, 0), smaller, divide(e, smaller, larger));
  HyObject scale = add(e, larger, multiply(e, smaller, ratio));
  HyObject real = divide(e, add(e, first, multiply(e, second, ratio)), scale);
  HyObject imaginary = divide(e, subtract(e, second, multiply(e, first, ratio)), scale);
  return hy_make_complex(e, real, hy_do_select(e, is_flat, imaginary, negate(e, imaginary)));
}

static HyObject choose(HyEmitter *e, HyObject condition, HyObject x, HyObject y) {
  return HY_CALL(e, "where", condition, x, y);
}

static HyObject whole_power(HyEmitter *e, HyObject x, int64_t exponent) {
  if (exponent < 0)
    return divide(e, hy_weak_int(1), whole_power(e, x, -exponent));
  if (exponent <= 1)
    return exponent ? x : hy_make_complex(e, hy_small_number(x.type, 1), hy_weak_int(0));
  HyObject half = whole_power(e, x, exponent / 2), even = multiply(e, half, half);
  return exponent % 2 ? multiply(e, even, x) : even;
}

static HyObject complex_power(HyEmitter *e, HyObject x, HyObject y) {
  enum { MOST_FACTORS = 100 };
  x = hy_as_complex(e, x);
  double exponent = y.kind != HY_OBJECT_NUMBER || y.known != HY_AT_COMPILE_TIME || !y.type.is_weak || y.is_huge ? NAN
                    : hy_is_real(y) ? y.real
                                    : (double)y.integer;
  if (fabs(exponent) <= MOST_FACTORS && exponent == floor(exponent))
    return whole_power(e, x, (int64_t)exponent);
  HyObject power = HY_CALL(e, "exp", multiply(e, y, HY_CALL(e, "log", x)));
  HyObject at_zero = hy_do_not(e, hy_as_truth(e, y));
  return choose(e, hy_as_truth(e, x), power, at_zero);
}

HyObject hy_complex_operator(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  if (hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  if (op == HY_POWER)
    return complex_power(e, x, y);
  if (y.kind == HY_OBJECT_NUMBER && (op == HY_MULTIPLY || op == HY_DIVIDE))
    return by_parts(e, op, x.items, y, y);
  if (x.kind == HY_OBJECT_NUMBER && op == HY_MULTIPLY)
    return by_parts(e, op, y.items, x, x);
  HyNumberType type = hy_common_type(x.type, y.type);
  const HyObject *a = hy_as_complex(e, x.kind == HY_OBJECT_NUMBER ? hy_cast_number(e, x, type) : x).items;
  const HyObject *b = hy_as_complex(e, y.kind == HY_OBJECT_NUMBER ? hy_cast_number(e, y, type) : y).items;
  if (op == HY_ADD || op == HY_SUBTRACT)
    return by_parts(e, op, a, b[0], b[1]);
  if (op == HY_MULTIPLY || op == HY_DIVIDE)
    return (op == HY_MULTIPLY ? complex_product : complex_quotient)(e, a, b);
  if (op != HY_EQUAL && op != HY_NOT_EQUAL)
    return hy_refuse_type(e, NULL, "'%s' does not take complex numbers; take their .real or their abs()",
                          hy_operator_text(op));
  HyObject first = hy_apply_comparison(e, op, a[0], b[0]);
  return hy_do(e, op == HY_EQUAL ? HY_DO_AND : HY_DO_OR, first, hy_apply_comparison(e, op, a[1], b[1]));
}

/* Functions */

static HyObject constant(double value) {
  return hy_real_object(HY_WEAK_FLOAT, value);
}

/* i * z, or -i * z. */
static HyObject turned(HyEmitter *e, HyObject z, bool is_back) {
  return is_back ? hy_make_complex(e, z.items[1], negate(e, z.items[0]))
                 : hy_make_complex(e, negate(e, z.items[1]), z.items[0]);
}

static HyObject of_abs(HyEmitter *e, HyObject z) {
  return HY_CALL(e, "hypot", z.items[0], z.items[1]);
}

static HyObject of_angle(HyEmitter *e, HyObject z) {
  return HY_CALL(e, "atan2", z.items[1], z.items[0]);
}

static HyObject of_exp(HyEmitter *e, HyObject z) {
  HyObject size = HY_CALL(e, "exp", z.items[0]), real = multiply(e, size, HY_CALL(e, "cos", z.items[1]));
  return hy_make_complex(e, real, multiply(e, size, HY_CALL(e, "sin", z.items[1])));
}

static HyObject of_log(HyEmitter *e, HyObject z) {
  HyObject real = HY_CALL(e, "log", of_abs(e, z));
  return hy_make_complex(e, real, of_angle(e, z));
}

static HyObject of_log10(HyEmitter *e, HyObject z) {
  return divide(e, of_log(e, z), constant(M_LN10));
}

/* The larger part comes from a sum, so nothing cancels. Signs are chosen without `abs`, which has no slope on an axis.
 */
static HyObject of_sqrt(HyEmitter *e, HyObject z) {
  HyObject x = z.items[0], y = z.items[1], is_left = hy_do_test(e, x, HY_LESS, 0);
  HyObject half = multiply(e, hy_do_select(e, is_left, negate(e, x), x), constant(0.5));
  HyObject larger = HY_CALL(e, "sqrt", add(e, half, multiply(e, of_abs(e, z), constant(0.5))));
  HyObject is_zero = hy_do_test(e, larger, HY_EQUAL, 0),
           side = hy_do(e, HY_DO_COPY_SIGN, hy_small_number(y.type, 1), y);
  HyObject smaller = hy_do_select(e, is_zero, multiply(e, y, constant(0)), divide(e, y, add(e, larger, larger)));
  HyObject real = hy_do_select(e, is_left, multiply(e, smaller, side), larger);
  return hy_make_complex(e, real, hy_do_select(e, is_left, multiply(e, larger, side), smaller));
}

static HyObject of_sinh(HyEmitter *e, HyObject z) {
  HyObject real = product_of(e, "sinh", z.items[0], "cos", z.items[1]);
  return hy_make_complex(e, real, product_of(e, "cosh", z.items[0], "sin", z.items[1]));
}

static HyObject of_cosh(HyEmitter *e, HyObject z) {
  HyObject real = product_of(e, "cosh", z.items[0], "cos", z.items[1]);
  return hy_make_complex(e, real, product_of(e, "sinh", z.items[0], "sin", z.items[1]));
}

/* The rule for a sum of arguments, which stays finite far from the imaginary axis. */
static HyObject of_tanh(HyEmitter *e, HyObject z) {
  HyObject a = HY_CALL(e, "tanh", z.items[0]), b = HY_CALL(e, "tan", z.items[1]);
  HyObject below = hy_make_complex(e, hy_weak_int(1), multiply(e, a, b));
  return divide(e, hy_make_complex(e, a, b), below);
}

static HyObject of_sin(HyEmitter *e, HyObject z) {
  return turned(e, of_sinh(e, turned(e, z, false)), true);
}

static HyObject of_cos(HyEmitter *e, HyObject z) {
  return of_cosh(e, turned(e, z, false));
}

static HyObject of_tan(HyEmitter *e, HyObject z) {
  return turned(e, of_tanh(e, turned(e, z, false)), true);
}

/* sqrt(sign * z + shift), keeping the sign of a zero on the cut. */
static const HyObject *root_of(HyEmitter *e, HyObject z, int sign, int shift) {
  z = sign < 0 ? negate(e, z) : z;
  return of_sqrt(e, hy_make_complex(e, add(e, z.items[0], hy_weak_int(shift)), z.items[1])).items;
}

static HyObject conjugate(HyEmitter *e, const HyObject *z) {
  return hy_make_complex(e, z[0], negate(e, z[1]));
}

/* Kahan's forms, from "Branch Cuts for Complex Elementary Functions". */
static HyObject of_asin(HyEmitter *e, HyObject z) {
  const HyObject *a = root_of(e, z, -1, 1), *b = root_of(e, z, 1, 1);
  HyObject real = HY_CALL(e, "atan2", z.items[0], complex_product(e, a, b).items[0]);
  return hy_make_complex(e, real, HY_CALL(e, "asinh", complex_product(e, conjugate(e, a).items, b).items[1]));
}

static HyObject of_acos(HyEmitter *e, HyObject z) {
  const HyObject *a = root_of(e, z, -1, 1), *b = root_of(e, z, 1, 1);
  HyObject real = multiply(e, HY_CALL(e, "atan2", a[0], b[0]), constant(2));
  return hy_make_complex(e, real, HY_CALL(e, "asinh", complex_product(e, conjugate(e, b).items, a).items[1]));
}

static HyObject of_acosh(HyEmitter *e, HyObject z) {
  const HyObject *a = root_of(e, z, 1, -1), *b = root_of(e, z, 1, 1);
  HyObject real = HY_CALL(e, "asinh", complex_product(e, conjugate(e, a).items, b).items[0]);
  return hy_make_complex(e, real, multiply(e, HY_CALL(e, "atan2", a[1], b[0]), constant(2)));
}

static HyObject of_asinh(HyEmitter *e, HyObject z) {
  return turned(e, of_asin(e, turned(e, z, false)), true);
}

static HyObject of_atanh(HyEmitter *e, HyObject z) {
  HyObject x = z.items[0], y = z.items[1], gap = subtract(e, constant(1), x), square = multiply(e, y, y);
  HyObject below = add(e, multiply(e, gap, gap), square);
  HyObject real = multiply(e, HY_CALL(e, "log1p", divide(e, multiply(e, x, constant(4)), below)), constant(0.25));
  HyObject across = subtract(e, multiply(e, gap, add(e, x, constant(1))), square);
  return hy_make_complex(e, real, multiply(e, HY_CALL(e, "atan2", add(e, y, y), across), constant(0.5)));
}

static HyObject of_atan(HyEmitter *e, HyObject z) {
  return turned(e, of_atanh(e, turned(e, z, false)), true);
}

bool hy_complex_function(HyEmitter *e, const char *name, HyObject z, HyObject *result) {
  static const struct {
    const char *name;
    HyObject (*apply)(HyEmitter *, HyObject);
  } functions[] = {{"abs", of_abs},     {"angle", of_angle}, {"exp", of_exp},    {"log", of_log},   {"log10", of_log10},
                   {"sqrt", of_sqrt},   {"sin", of_sin},     {"cos", of_cos},    {"tan", of_tan},   {"sinh", of_sinh},
                   {"cosh", of_cosh},   {"tanh", of_tanh},   {"asin", of_asin},  {"acos", of_acos}, {"atan", of_atan},
                   {"asinh", of_asinh}, {"acosh", of_acosh}, {"atanh", of_atanh}};
  for (int i = 0; i < HY_COUNT(functions); i++)
    if (strcmp(functions[i].name, name) == 0) {
      *result = functions[i].apply(e, z);
      return true;
    }
  if (strcmp(name, "isnan") != 0 && strcmp(name, "isinf") != 0 && strcmp(name, "isfinite") != 0)
    return false;
  HyObject first = HY_CALL(e, name, z.items[0]);
  *result = hy_do(e, strcmp(name, "isfinite") == 0 ? HY_DO_AND : HY_DO_OR, first, HY_CALL(e, name, z.items[1]));
  return true;
}
