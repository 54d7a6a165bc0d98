/* The built-in functions. */
#include "python-frontend-c/emit/builtin.h"
#include "python-frontend-c/syntax/lexer.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define INTRINSIC(name)                                                                                                \
  static HyObject name(HyEmitter *e, __attribute__((unused)) const HyIntrinsic *self, const HyObject *arguments,       \
                       __attribute__((unused)) int count)

/* A weak integer becomes a weak float, but a typed one needs a cast. */
static HyObject real_argument(HyEmitter *e, const HyIntrinsic *self, HyObject object) {
  HyObject x = hy_as_number(e, object);
  if (hy_failed(x) || hy_is_real(x))
    return x;
  if (x.type.is_weak)
    return hy_cast_number(e, x, HY_WEAK_FLOAT);
  return hy_refuse(e, hy_node_of(e, &x), "%s() needs a float, not %s; write float32(%s)", self->name,
                   hy_describe_object(&e->pass.arena, &x), hy_spell(e, &x));
}

INTRINSIC(real_function) {
  HyObject x = real_argument(e, self, arguments[0]);
  return hy_failed(x) ? x : hy_do_real(e, self->op, self->fold, x);
}

INTRINSIC(rounding) {
  HyObject x = hy_as_arithmetic(e, arguments[0]);
  if (hy_failed(x) || !hy_is_real(x))
    return x;
  x = hy_do_real(e, self->op, self->fold, x);
  /* Python's own roundings give integers, which host code uses as sizes. */
  return e->pass.frame->host_offset && x.type.is_weak ? hy_cast_number(e, x, HY_WEAK_INT) : x;
}

static double reciprocal_root(double x) {
  return 1 / sqrt(x);
}

static HyObject magnitude(HyEmitter *e, HyObject x) {
  if (hy_is_real(x))
    return hy_do_real(e, HY_MATH_ABSF, fabs, x);
  return hy_dtype_is_signed(x.type.dtype) ? hy_do(e, HY_DO_MAX, x, hy_do_negate(e, x)) : x;
}

INTRINSIC(absolute) {
  HyObject x = hy_as_arithmetic(e, arguments[0]);
  if (hy_is_exact_integer(x))
    return hy_sign_of_constant(x) < 0 ? hy_apply_unary(e, HY_SUBTRACT, x) : x;
  return hy_failed(x) ? x : magnitude(e, x);
}

INTRINSIC(sign) {
  HyObject x = hy_as_arithmetic(e, arguments[0]);
  if (hy_failed(x))
    return x;
  if (x.is_huge)
    return hy_made_from(hy_weak_int(hy_sign_of_constant(x)), x);
  HyObject rest = magnitude(e, x); /* 0, or NaN. */
  HyObject not_positive = hy_do_select(e, hy_do_test(e, x, HY_LESS, 0), hy_small_number(x.type, -1), rest);
  HyObject result = hy_do_select(e, hy_do_test(e, x, HY_GREATER, 0), hy_small_number(x.type, 1), not_positive);
  return hy_name_builtin(e, "sign", &x, 1, result);
}

/* exp(-|x|) cannot overflow, and keeps its accuracy far into either tail. */
INTRINSIC(sigmoid) {
  HyObject given = real_argument(e, self, arguments[0]);
  if (hy_failed(given))
    return given;
  HyObject x = hy_dtype_is_half(given.type.dtype) ? hy_cast_number(e, given, hy_typed(HY_FLOAT32)) : given;
  HyObject one = hy_small_number(x.type, 1);
  HyObject tail = hy_do_real(e, HY_MATH_EXP, exp, hy_do_negate(e, magnitude(e, x)));
  HyObject numerator = hy_do_select(e, hy_do_test(e, x, HY_LESS, 0), tail, one);
  HyObject result = hy_do(e, HY_DO_DIVIDE, numerator, hy_do(e, HY_DO_ADD, one, tail));
  return hy_cast_number(e, hy_name_builtin(e, "sigmoid", &x, 1, result), given.type);
}

INTRINSIC(classify) {
  HyObject x = hy_as_number(e, arguments[0]);
  bool is_finite = strcmp(self->name, "isfinite") == 0;
  if (hy_failed(x))
    return x;
  if (!hy_is_real(x))
    return hy_made_from(hy_weak_bool(is_finite), x);
  if (strcmp(self->name, "isnan") == 0)
    return hy_do_compare(e, HY_NOT_EQUAL, x, x);
  return hy_do_compare(e, is_finite ? HY_LESS : HY_EQUAL, magnitude(e, x), hy_real_object(x.type, INFINITY));
}

INTRINSIC(angle) {
  HyObject y = hy_as_number(e, arguments[0]);
  HyObject x = hy_as_number(e, arguments[1]);
  if (!hy_failed(x) && !hy_failed(y) && x.type.is_weak && y.type.is_weak)
    x = real_argument(e, self, x);
  y = hy_meet(e, &y, &x, "take the angle of") ? real_argument(e, self, y) : HY_FAILED;
  return hy_failed(y) ? y : hy_do(e, HY_DO_ATAN2, y, real_argument(e, self, x));
}

INTRINSIC(fused_multiply_add) {
  HyObject x[3];
  HyObject common = hy_weak_bool(false); /* The first of them that has the type in which all meet. */
  for (int i = 0; i < 3; i++) {
    x[i] = hy_as_number(e, arguments[i]);
    HyNumberType type;
    if (hy_failed(x[i]) || !hy_meeting_type(e, &common, &x[i], "multiply and add", &type))
      return HY_FAILED;
    common = hy_same_type(type, common.type) ? common : x[i];
  }
  common = real_argument(e, self, common);
  if (hy_failed(common))
    return common;
  for (int i = 0; i < 3; i++)
    x[i] = hy_cast_number(e, x[i], common.type);
  return hy_do_fma(e, x[0], x[1], x[2]);
}

INTRINSIC(power) {
  return hy_apply_binary(e, HY_POWER, arguments[0], arguments[1]);
}

INTRINSIC(ceil_divide) {
  return hy_ceil_divide(e, arguments[0], arguments[1]);
}

INTRINSIC(count_ones) {
  HyObject x = hy_as_arithmetic(e, arguments[0]);
  if (hy_failed(x) || hy_is_real(x))
    return hy_refuse_object(e, &x, "an integer");
  if (x.is_huge)
    x = hy_cast_number(e, hy_adopt_type(e, hy_must_fit(x), hy_typed(HY_UINT64)), HY_WEAK_INT);
  uint64_t mask = UINT64_MAX >> (64 - hy_dtype_bits(x.type.dtype));
  if (x.known)
    return hy_made_from(hy_integer_object(x.type, __builtin_popcountll((uint64_t)x.integer & mask)), x);
  HyObject bits = hy_cast_number(e, x, hy_typed(x.type.dtype));
  return hy_cast_number(e, hy_computed(bits.type, hy_unary(hy_here(e), HY_MATH_CTPOP, bits.ir), x), x.type);
}

INTRINSIC(extreme) {
  if (count == 1 && (arguments[0].kind != HY_OBJECT_TUPLE || !arguments[0].count))
    return hy_refuse_type(e, NULL, "%s() takes two or more numbers, or a tuple of them, and not %s", self->name,
                          hy_describe_object(&e->pass.arena, &arguments[0]));
  if (count == 1) {
    count = arguments[0].count;
    arguments = arguments[0].items;
  }
  bool is_min = strcmp(self->name, "min") == 0;
  HyObject best = hy_as_number(e, arguments[0]);
  for (int i = 1; i < count; i++) {
    HyObject next = hy_must_fit(hy_as_number(e, arguments[i]));
    HyObject wins;
    if (hy_is_exact_integer(best) && hy_is_exact_integer(next) &&
        hy_compare_exactly(e, is_min ? HY_LESS : HY_GREATER, next, best, &wins)) {
      best = hy_made_from(wins.integer ? next : best, wins);
      continue;
    }
    best = hy_must_fit(best);
    if (!hy_meet(e, &best, &next, is_min ? "take the minimum of" : "take the maximum of"))
      return HY_FAILED;
    best = hy_do(e, is_min ? HY_DO_MIN : HY_DO_MAX, best, next);
  }
  return best;
}

INTRINSIC(length) {
  const HyObject *x = &arguments[0];
  if (x->kind == HY_OBJECT_TUPLE)
    return hy_weak_int(x->count);
  if (x->kind != HY_OBJECT_TENSOR || !x->tensor->rank)
    return hy_refuse_object(e, x, "a tuple or a tensor with an axis");
  HyObject shape = hy_tensor_shape(e, x->tensor);
  return hy_failed(shape) ? shape : shape.items[0];
}

INTRINSIC(to_int) {
  return hy_explicit_cast(e, arguments[0], HY_WEAK_INT);
}

static bool read_real_text(HyArena *arena, const char *text, double *real) {
  text += strspn(text, " \t\n");
  bool is_negative = text[0] == '-';
  text += is_negative || text[0] == '+';
  size_t length = strcspn(text, " \t\n");
  if (text[length + strspn(text + length, " \t\n")])
    return false;
  text = hy_copy_text(arena, text, length);
  if (strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0)
    *real = INFINITY;
  else if (strcasecmp(text, "nan") == 0)
    *real = NAN;
  else if (!hy_read_decimal(arena, text, real))
    return false;
  *real = is_negative ? -*real : *real;
  return true;
}

INTRINSIC(to_float) {
  if (arguments[0].kind != HY_OBJECT_STRING)
    return hy_explicit_cast(e, arguments[0], HY_WEAK_FLOAT);
  double real = 0;
  if (!read_real_text(&e->pass.arena, arguments[0].text, &real))
    return hy_refuse(e, hy_node_of(e, &arguments[0]), "this string is not a number");
  return hy_real_object(HY_WEAK_FLOAT, real);
}

INTRINSIC(cast) {
  HyDtype dtype;
  return hy_as_dtype(e, arguments[1], &dtype) ? hy_explicit_cast(e, arguments[0], hy_typed(dtype)) : HY_FAILED;
}

INTRINSIC(promote) {
  HyDtype a;
  HyDtype b;
  if (!hy_as_dtype(e, arguments[0], &a) || !hy_as_dtype(e, arguments[1], &b))
    return HY_FAILED;
  return hy_dtype_object(hy_dtype_promote(a, b));
}

INTRINSIC(declare) {
  HyDtype dtype = HY_FLOAT32;
  if (arguments[1].kind != HY_OBJECT_NONE && !hy_as_dtype(e, arguments[1], &dtype))
    return HY_FAILED;
  return hy_declare_tensor(e, arguments[0], dtype, strcmp(self->name, "output_tensor") == 0);
}

static const char *const tensor_keywords[] = {"shape", "dtype", "scope"};
static const char *const cast_keywords[] = {"x", "dtype"};

static const HyIntrinsic intrinsics[] = {
    {"output_tensor", declare, 1, 2, .keywords = tensor_keywords},
    {"allocate", declare, 1, 3, .keywords = tensor_keywords},
    {"range", NULL, 1, 3, HY_HYBRID_FOR, .use = HY_FOR_LOOP},
    {"unroll", NULL, 1, 3, HY_HYBRID_FOR, .use = HY_FOR_LOOP},
    {"serial", NULL, 1, 3, HY_HYBRID_SERIAL, .use = HY_FOR_LOOP},
    {"parallel", NULL, 1, 3, HY_HYBRID_PARALLEL, .use = HY_FOR_LOOP},
    {"vectorize", NULL, 1, 3, HY_HYBRID_VECTORIZE, .use = HY_FOR_LOOP},
    {"vec", NULL, 1, 3, HY_HYBRID_VECTORIZE, .use = HY_FOR_LOOP},
    {"reduce", NULL, 1, 3, HY_HYBRID_REDUCE, .use = HY_FOR_LOOP},
    {"const_range", NULL, 1, 3, .use = HY_FOR_LOOP},
    {"grid", NULL, 1, 1, HY_HYBRID_FOR, .use = HY_FOR_LOOP},
    {"attr", .use = HY_FOR_WITH},
    {"block_realize", .use = HY_FOR_WITH},
    {"len", length, 1, 1},
    {"int", to_int, 1, 1},
    {"float", to_float, 1, 1},
    {"cast", cast, 2, 2, .keywords = cast_keywords},
    {"promote", promote, 2, 2},
    {"min", extreme, 1, INT_MAX},
    {"max", extreme, 1, INT_MAX},
    {"abs", absolute, 1, 1},
    {"sign", sign, 1, 1},
    {"power", power, 2, 2},
    {"ceil_div", ceil_divide, 2, 2},
    {"popcount", count_ones, 1, 1},
    {"sigmoid", sigmoid, 1, 1},
    {"atan2", angle, 2, 2},
    {"fma", fused_multiply_add, 3, 3},
    {"isnan", classify, 1, 1},
    {"isinf", classify, 1, 1},
    {"isfinite", classify, 1, 1},
    {"floor", rounding, 1, 1, HY_MATH_FLOOR, floor},
    {"ceil", rounding, 1, 1, HY_MATH_CEIL, ceil},
    {"trunc", rounding, 1, 1, HY_MATH_TRUNC, trunc},
    {"round", rounding, 1, 1, HY_MATH_ROUNDEVEN, nearbyint},
    {"sqrt", real_function, 1, 1, HY_MATH_SQRT, sqrt},
    {"rsqrt", real_function, 1, 1, HY_MATH_RSQRT, reciprocal_root},
    {"exp", real_function, 1, 1, HY_MATH_EXP, exp},
    {"exp2", real_function, 1, 1, HY_MATH_EXP2, exp2},
    {"expm1", real_function, 1, 1, HY_MATH_EXPM1, expm1},
    {"log", real_function, 1, 1, HY_MATH_LOG, log},
    {"log2", real_function, 1, 1, HY_MATH_LOG2, log2},
    {"log1p", real_function, 1, 1, HY_MATH_LOG1P, log1p},
    {"sin", real_function, 1, 1, HY_MATH_SIN, sin},
    {"cos", real_function, 1, 1, HY_MATH_COS, cos},
    {"tan", real_function, 1, 1, HY_MATH_TAN, tan},
    {"atan", real_function, 1, 1, HY_MATH_ATAN, atan},
    {"tanh", real_function, 1, 1, HY_MATH_TANH, tanh},
    {"erf", real_function, 1, 1, HY_MATH_ERF, erf},
};

static bool find_library_constant(const char *name, HyObject *object) {
  static const struct {
    const char *name;
    double value;
  } constants[] = {{"pi", M_PI}, {"e", M_E}, {"tau", 2 * M_PI}, {"inf", INFINITY}, {"nan", NAN}};
  for (int i = 0; i < HY_COUNT(constants); i++) {
    if (strcmp(constants[i].name, name) == 0) {
      *object = hy_real_object(HY_WEAK_FLOAT, constants[i].value);
      return true;
    }
  }
  return false;
}

static const char *our_spelling(const char *name) {
  static const char *const aliases[][2] = {{"arctan", "atan"},    {"arctan2", "atan2"},        {"absolute", "abs"},
                                           {"fabs", "abs"},       {"minimum", "min"},          {"maximum", "max"},
                                           {"pow", "power"},      {"rint", "round"},           {"around", "round"},
                                           {"bool_", "bool"},     {"half", "float16"},         {"single", "float32"},
                                           {"double", "float64"}, {"promote_types", "promote"}};
  for (int i = 0; i < HY_COUNT(aliases); i++)
    if (strcmp(aliases[i][0], name) == 0)
      return aliases[i][1];
  return name;
}

bool hy_find_intrinsic(const char *name, bool in_library, HyObject *object) {
  if (in_library || strcmp(name, "pow") == 0)
    name = our_spelling(name);
  for (int i = 0; i < HY_COUNT(intrinsics); i++) {
    if (intrinsics[i].name[0] == name[0] && strcmp(intrinsics[i].name, name) == 0) {
      *object = (HyObject){.kind = HY_OBJECT_INTRINSIC, .intrinsic = &intrinsics[i]};
      return true;
    }
  }
  HyDtype dtype;
  if (!hy_dtype_from_name(name, strlen(name), &dtype))
    return in_library && find_library_constant(name, object);
  *object = hy_dtype_object(dtype);
  return true;
}

void hy_consider_intrinsics(HySpelling *spelling) {
  for (int i = 0; i < HY_COUNT(intrinsics); i++)
    hy_consider_spelling(spelling, intrinsics[i].name);
  for (int i = 0; i < HY_DTYPE_COUNT; i++)
    hy_consider_spelling(spelling, hy_dtype_name((HyDtype)i));
}
