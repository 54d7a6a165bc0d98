/* The built-in functions that need no import, and finding any function by its name. */
#include "python-frontend-c/arrays/array.h"
#include "python-frontend-c/emit/builtin.h"
#include "python-frontend-c/syntax/lexer.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

HY_INTRINSIC(logarithm) {
  if (count == 2)
    return hy_apply_binary(e, HY_DIVIDE, HY_CALL(e, "log", arguments[0]), HY_CALL(e, "log", arguments[1]));
  return hy_call_real_function(e, self, arguments, count);
}

HY_INTRINSIC(rounding) {
  HyObject x = e->pass.on_arrays ? hy_as_number(e, arguments[0]) : hy_as_arithmetic(e, arguments[0]);
  if (hy_failed(x) || !hy_is_real(x))
    return x;
  x = hy_do_real(e, self->op, self->fold, x);
  x.is_rounded = true;
  /* Python's own roundings give integers, which host code uses as sizes. */
  return e->pass.frame->host_offset && x.type.is_weak ? hy_cast_number(e, x, HY_WEAK_INT) : x;
}

/* As NumPy does it, by scaling. */
HY_INTRINSIC(round_to_places) {
  if (arguments[1].kind == HY_OBJECT_NONE)
    return rounding(e, self, arguments, 1);
  int64_t places = 0;
  HyObject x = hy_as_arithmetic(e, arguments[0]);
  if (hy_failed(x) || !hy_as_constant(e, arguments[1], "the number of decimals", &places))
    return HY_FAILED;
  if (!hy_is_real(x) && places >= 0)
    return x;
  HyObject scale = hy_real_object(HY_WEAK_FLOAT, pow(10, fabs((double)places)));
  HyObject scaled = hy_apply_binary(e, places < 0 ? HY_DIVIDE : HY_MULTIPLY, x, scale);
  scaled = hy_do_real(e, self->op, self->fold, scaled);
  return hy_cast_number(e, hy_apply_binary(e, places < 0 ? HY_MULTIPLY : HY_DIVIDE, scaled, scale), x.type);
}

HyObject hy_call_real_function(HyEmitter *e, const HyIntrinsic *self, const HyObject *arguments,
                               __attribute__((unused)) int count) {
  HyObject x = hy_as_real(e, arguments[0]);
  return hy_failed(x) ? x : hy_do_real(e, self->op, self->fold, x);
}

static double reciprocal_root(double x) {
  return 1 / sqrt(x);
}

static HyObject magnitude(HyEmitter *e, HyObject x) {
  if (hy_is_real(x))
    return hy_do_real(e, HY_MATH_ABSF, fabs, x);
  return hy_dtype_is_signed(x.type.dtype) ? hy_do(e, HY_DO_MAX, x, hy_do_negate(e, x)) : x;
}

HY_INTRINSIC(absolute) {
  HyObject x = e->pass.on_arrays ? hy_as_number(e, arguments[0]) : hy_as_arithmetic(e, arguments[0]);
  if (hy_is_exact_integer(x))
    return hy_sign_of_constant(x) < 0 ? hy_apply_unary(e, HY_SUBTRACT, x) : x;
  return hy_failed(x) ? x : magnitude(e, x);
}

HY_INTRINSIC(sign) {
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
HY_INTRINSIC(sigmoid) {
  HyObject given = hy_as_real(e, arguments[0]);
  if (hy_failed(given))
    return given;
  HyObject x = hy_dtype_is_half(given.type.dtype) ? hy_cast_number(e, given, hy_typed(HY_FLOAT32)) : given;
  HyObject one = hy_small_number(x.type, 1);
  HyObject tail = hy_do_real(e, HY_MATH_EXP, exp, hy_do_negate(e, magnitude(e, x)));
  HyObject numerator = hy_do_select(e, hy_do_test(e, x, HY_LESS, 0), tail, one);
  HyObject result = hy_do(e, HY_DO_DIVIDE, numerator, hy_do(e, HY_DO_ADD, one, tail));
  return hy_cast_number(e, hy_name_builtin(e, "sigmoid", &x, 1, result), given.type);
}

HY_INTRINSIC(classify) {
  HyObject x = hy_as_number(e, arguments[0]);
  bool is_finite = strcmp(self->name, "isfinite") == 0;
  if (hy_failed(x))
    return x;
  if (!hy_is_real(x))
    return hy_made_from(hy_weak_bool(is_finite), x);
  if (strcmp(self->name, "isnan") == 0)
    return hy_do_compare(e, HY_NOT_EQUAL, x, x);
  if (isfinite(hy_float_format(x.type.dtype).greatest))
    return is_finite ? hy_do_compare(e, HY_EQUAL, x, x) : hy_made_from(hy_weak_bool(false), x);
  return hy_do_compare(e, is_finite ? HY_LESS : HY_EQUAL, magnitude(e, x), hy_real_object(x.type, INFINITY));
}

HY_INTRINSIC(angle) {
  HyObject y = hy_as_number(e, arguments[0]);
  HyObject x = hy_as_number(e, arguments[1]);
  if (!hy_failed(x) && !hy_failed(y) && x.type.is_weak && y.type.is_weak)
    x = hy_as_real(e, x);
  y = hy_meet(e, &y, &x, "take the angle of") ? hy_as_real(e, y) : HY_FAILED;
  return hy_failed(y) ? y : hy_do(e, HY_DO_ATAN2, y, hy_as_real(e, x));
}

HY_INTRINSIC(fused_multiply_add) {
  HyObject x[3];
  HyObject common = hy_weak_bool(false); /* The first of them that has the type in which all meet. */
  for (int i = 0; i < 3; i++) {
    x[i] = hy_as_number(e, arguments[i]);
    HyNumberType type;
    if (hy_failed(x[i]) || !hy_meeting_type(e, &common, &x[i], "multiply and add", &type))
      return HY_FAILED;
    common = hy_same_type(type, common.type) ? common : x[i];
  }
  common = hy_as_real(e, common);
  if (hy_failed(common))
    return common;
  for (int i = 0; i < 3; i++)
    x[i] = hy_cast_number(e, x[i], common.type);
  return hy_do_fma(e, x[0], x[1], x[2]);
}

HY_INTRINSIC(power) {
  return hy_apply_binary(e, HY_POWER, arguments[0], arguments[1]);
}

HY_INTRINSIC(ceil_divide) {
  return hy_ceil_divide(e, arguments[0], arguments[1]);
}

HY_INTRINSIC(count_ones) {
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

HY_INTRINSIC(extreme) {
  bool is_min = self->variant;
  if (count == 1 && hy_is_array(&arguments[0]) && arguments[0].tensor->rank == 1)
    return HY_CALL(e, is_min ? "min" : "max", arguments[0]);
  if (count == 1 && (arguments[0].kind != HY_OBJECT_TUPLE || !arguments[0].count))
    return hy_refuse_type(e, NULL, "%s() takes two or more numbers, or a tuple or a row of them, and not %s",
                          self->name, hy_describe_object(&e->pass.arena, &arguments[0]));
  if (count == 1) {
    count = arguments[0].count;
    arguments = arguments[0].items;
  }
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

HY_INTRINSIC(length) {
  const HyObject *x = &arguments[0];
  if (x->kind == HY_OBJECT_TUPLE)
    return hy_weak_int(x->count);
  if (!hy_is_array(x))
    return hy_refuse_object(e, x, "a tuple or a tensor with an axis");
  return hy_failed(hy_as_array(e, *x)) ? HY_FAILED : x->tensor->sizes[0];
}

HY_INTRINSIC(to_int) {
  HyObject whole = hy_explicit_cast(e, arguments[0], HY_WEAK_INT);
  whole.is_rounded = false;
  return whole;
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

HY_INTRINSIC(to_float) {
  if (arguments[0].kind != HY_OBJECT_STRING)
    return hy_explicit_cast(e, arguments[0], HY_WEAK_FLOAT);
  double real = 0;
  if (!read_real_text(&e->pass.arena, arguments[0].text, &real))
    return hy_refuse(e, hy_node_of(e, &arguments[0]), "this string is not a number");
  return hy_real_object(HY_WEAK_FLOAT, real);
}

HY_INTRINSIC(cast) {
  HyDtype dtype;
  return hy_as_dtype(e, arguments[1], &dtype) ? hy_cast_scalar(e, arguments[0], dtype) : HY_FAILED;
}

HY_INTRINSIC(promote) {
  HyDtype a;
  HyDtype b;
  if (!hy_as_dtype(e, arguments[0], &a) || !hy_as_dtype(e, arguments[1], &b))
    return HY_FAILED;
  return hy_dtype_object(hy_dtype_promote(a, b));
}

HY_INTRINSIC(declare) {
  HyDtype dtype = HY_FLOAT32;
  if (arguments[1].kind != HY_OBJECT_NONE && !hy_as_dtype(e, arguments[1], &dtype))
    return HY_FAILED;
  return hy_declare_tensor(e, arguments[0], dtype, strcmp(self->name, "output_tensor") == 0);
}

HY_INTRINSIC(to_complex) {
  if (count == 1)
    return hy_as_complex(e, arguments[0]);
  HyObject real = hy_explicit_cast(e, arguments[0], HY_WEAK_FLOAT);
  return hy_make_complex(e, real, hy_explicit_cast(e, arguments[1], HY_WEAK_FLOAT));
}

HY_INTRINSIC(to_tuple) {
  if (arguments[0].kind == HY_OBJECT_TUPLE)
    return arguments[0];
  return hy_refuse_object(e, &arguments[0], "a tuple, since a kernel's lists cannot grow,");
}

HY_INTRINSIC(divide_with_remainder) {
  HyObject *parts = HY_NEW(&e->pass.arena, HyObject, 2);
  for (int i = 0; i < 2; i++)
    parts[i] = hy_apply_binary(e, i ? HY_MODULO : HY_FLOOR_DIVIDE, arguments[0], arguments[1]);
  return hy_make_tuple(e, parts, 2);
}

/* Python's `sum`, `any` and `all`, which run along the first axis. */
HY_INTRINSIC(fold_items) {
  HyOperator op = (HyOperator)self->variant;
  HyObject total = op != HY_ADD ? hy_weak_bool(op == HY_BIT_AND) : count > 1 ? arguments[1] : hy_weak_int(0);
  if (hy_is_array(&arguments[0]))
    return hy_apply_binary(e, op, total, HY_CALL(e, self->name, arguments[0], hy_weak_int(0)));
  if (arguments[0].kind != HY_OBJECT_TUPLE)
    return hy_refuse_object(e, &arguments[0], "a tuple or an array");
  for (int i = 0; i < arguments[0].count; i++)
    total = hy_apply_binary(e, op, total, op == HY_ADD ? arguments[0].items[i] : hy_as_truth(e, arguments[0].items[i]));
  return total;
}

HY_INTRINSIC(reinterpret) {
  HyDtype dtype;
  HyObject x = hy_as_number(e, arguments[0]);
  if (hy_failed(x) || !hy_as_dtype(e, arguments[1], &dtype))
    return HY_FAILED;
  if (hy_dtype_bits(dtype) != hy_dtype_bits(x.type.dtype) || hy_dtype_is_complex(dtype))
    return hy_refuse(e, NULL, "bitcast() needs a real dtype of the same width, but %s has %d bits and %s has %d",
                     hy_type_name(x.type), hy_dtype_bits(x.type.dtype), hy_dtype_name(dtype), hy_dtype_bits(dtype));
  x = hy_adopt_type(e, x, hy_typed(x.type.dtype));
  if (x.type.dtype == dtype || (!hy_is_real(x) && !hy_dtype_is_float(dtype)))
    return hy_cast_number(e, x, hy_typed(dtype));
  MlirValue value = hy_ir_value(e, x);
  return hy_computed(hy_typed(dtype), hy_convert(hy_here(e), HY_ARITH_BITCAST, value, hy_ir_type(e, hy_typed(dtype))),
                     x);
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
    {"enumerate", NULL, 1, 2, .use = HY_FOR_LOOP},
    {"zip", NULL, 1, INT_MAX, .use = HY_FOR_LOOP},
    {"reversed", NULL, 1, 1, .use = HY_FOR_LOOP},
    {"attr", .use = HY_FOR_WITH},
    {"block_realize", .use = HY_FOR_WITH},
    {"len", length, 1, 1},
    {"int", to_int, 1, 1},
    {"float", to_float, 1, 1},
    {"complex", to_complex, 1, 2},
    {"tuple", to_tuple, 1, 1},
    {"list", to_tuple, 1, 1},
    {"divmod", divide_with_remainder, 2, 2},
    {"sum", fold_items, 1, 2, .variant = HY_ADD},
    {"any", fold_items, 1, 1, .variant = HY_BIT_OR},
    {"all", fold_items, 1, 1, .variant = HY_BIT_AND},
    {"promote", promote, 2, 2},
    {"min", extreme, 1, INT_MAX, .variant = true},
    {"max", extreme, 1, INT_MAX},
    {"cast", cast, 2, 2, .keywords = cast_keywords, HY_EACH_ELEMENT},
    {"bitcast", reinterpret, 2, 2, .keywords = cast_keywords, HY_EACH_ELEMENT},
    {"abs", absolute, 1, 1, HY_EACH_ELEMENT},
    {"sign", sign, 1, 1, HY_EACH_ELEMENT},
    {"power", power, 2, 2, HY_EACH_ELEMENT},
    {"ceil_div", ceil_divide, 2, 2, HY_EACH_ELEMENT},
    {"popcount", count_ones, 1, 1, HY_EACH_ELEMENT},
    {"sigmoid", sigmoid, 1, 1, HY_EACH_ELEMENT},
    {"atan2", angle, 2, 2, HY_EACH_ELEMENT},
    {"fma", fused_multiply_add, 3, 3, HY_EACH_ELEMENT},
    {"isnan", classify, 1, 1, HY_EACH_ELEMENT},
    {"isinf", classify, 1, 1, HY_EACH_ELEMENT},
    {"isfinite", classify, 1, 1, HY_EACH_ELEMENT},
    {"floor", rounding, 1, 1, HY_MATH_FLOOR, floor, HY_EACH_ELEMENT},
    {"ceil", rounding, 1, 1, HY_MATH_CEIL, ceil, HY_EACH_ELEMENT},
    {"trunc", rounding, 1, 1, HY_MATH_TRUNC, trunc, HY_EACH_ELEMENT},
    {"round", round_to_places, 1, 2, HY_MATH_ROUNDEVEN, nearbyint, HY_KEYWORDS("x", "decimals"), HY_EACH_ELEMENT,
     .is_method = true},
    {"log", logarithm, 1, 2, HY_MATH_LOG, log, HY_EACH_ELEMENT},
    {"sqrt", hy_call_real_function, 1, 1, HY_MATH_SQRT, sqrt, HY_EACH_ELEMENT},
    {"rsqrt", hy_call_real_function, 1, 1, HY_MATH_RSQRT, reciprocal_root, HY_EACH_ELEMENT},
    {"exp", hy_call_real_function, 1, 1, HY_MATH_EXP, exp, HY_EACH_ELEMENT},
    {"exp2", hy_call_real_function, 1, 1, HY_MATH_EXP2, exp2, HY_EACH_ELEMENT},
    {"expm1", hy_call_real_function, 1, 1, HY_MATH_EXPM1, expm1, HY_EACH_ELEMENT},
    {"log2", hy_call_real_function, 1, 1, HY_MATH_LOG2, log2, HY_EACH_ELEMENT},
    {"log1p", hy_call_real_function, 1, 1, HY_MATH_LOG1P, log1p, HY_EACH_ELEMENT},
    {"sin", hy_call_real_function, 1, 1, HY_MATH_SIN, sin, HY_EACH_ELEMENT},
    {"cos", hy_call_real_function, 1, 1, HY_MATH_COS, cos, HY_EACH_ELEMENT},
    {"tan", hy_call_real_function, 1, 1, HY_MATH_TAN, tan, HY_EACH_ELEMENT},
    {"atan", hy_call_real_function, 1, 1, HY_MATH_ATAN, atan, HY_EACH_ELEMENT},
    {"tanh", hy_call_real_function, 1, 1, HY_MATH_TANH, tanh, HY_EACH_ELEMENT},
    {"erf", hy_call_real_function, 1, 1, HY_MATH_ERF, erf, HY_EACH_ELEMENT},
    {0},
};

static const HyIntrinsic library_forms[] = {
    {"minimum", extreme, 2, INT_MAX, HY_EACH_ELEMENT, .variant = true},
    {"maximum", extreme, 2, INT_MAX, HY_EACH_ELEMENT},
    {"ndenumerate", NULL, 1, 1, HY_HYBRID_FOR, .use = HY_FOR_LOOP},
    {"ndindex", NULL, 0, INT_MAX, HY_HYBRID_FOR, .use = HY_FOR_LOOP},
    {0},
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
  if (strcmp(name, "newaxis") != 0)
    return false;
  *object = HY_NONE;
  return true;
}

static const char *our_spelling(const char *name) {
  static const char *const aliases[][2] = {{"arctan", "atan"},
                                           {"arctan2", "atan2"},
                                           {"arcsin", "asin"},
                                           {"arccos", "acos"},
                                           {"arcsinh", "asinh"},
                                           {"arccosh", "acosh"},
                                           {"arctanh", "atanh"},
                                           {"absolute", "abs"},
                                           {"fabs", "abs"},
                                           {"pow", "power"},
                                           {"rint", "round"},
                                           {"around", "round"},
                                           {"fix", "trunc"},
                                           {"amin", "min"},
                                           {"amax", "max"},
                                           {"bool_", "bool"},
                                           {"half", "float16"},
                                           {"single", "float32"},
                                           {"double", "float64"},
                                           {"int_", "int64"},
                                           {"intp", "int64"},
                                           {"intc", "int32"},
                                           {"uintp", "uint64"},
                                           {"csingle", "complex64"},
                                           {"cdouble", "complex128"},
                                           {"promote_types", "promote"},
                                           {"prange", "parallel"},
                                           {"bitwise_count", "popcount"},
                                           {"true_divide", "divide"},
                                           {"remainder", "mod"},
                                           {"conjugate", "conj"},
                                           {"deg2rad", "radians"},
                                           {"rad2deg", "degrees"},
                                           {"bitwise_not", "invert"},
                                           {"bitwise_invert", "invert"},
                                           {"bitwise_left_shift", "left_shift"},
                                           {"bitwise_right_shift", "right_shift"},
                                           {"ndarray", "empty"},
                                           {"concat", "concatenate"},
                                           {"permute_dims", "transpose"},
                                           {"asanyarray", "asarray"},
                                           {"fsum", "sum"}};
  for (int i = 0; i < HY_COUNT(aliases); i++)
    if (strcmp(aliases[i][0], name) == 0)
      return aliases[i][1];
  return name;
}

/* The plain names come last, since NumPy's `max` and `sum` are not Python's. */
static const HyIntrinsic *const tables[] = {library_forms,       hy_maths_functions, hy_array_makers,
                                            hy_shape_functions,  hy_reductions,      hy_derived_functions,
                                            hy_random_functions, intrinsics};

bool hy_find_intrinsic(const char *name, bool in_library, HyObject *object) {
  if (in_library || strcmp(name, "pow") == 0)
    name = our_spelling(name);
  for (int table = in_library ? 0 : HY_COUNT(tables) - 1; table < HY_COUNT(tables); table++)
    for (const HyIntrinsic *intrinsic = tables[table]; intrinsic->name; intrinsic++)
      if (intrinsic->name[0] == name[0] && strcmp(intrinsic->name, name) == 0) {
        *object = (HyObject){.kind = HY_OBJECT_INTRINSIC, .intrinsic = intrinsic};
        return true;
      }
  HyDtype dtype;
  if (!hy_dtype_from_name(name, strlen(name), &dtype))
    return in_library && find_library_constant(name, object);
  *object = hy_dtype_object(dtype);
  return true;
}

void hy_consider_intrinsics(HySpelling *spelling, bool in_library) {
  for (int table = in_library ? 0 : HY_COUNT(tables) - 1; table < HY_COUNT(tables); table++)
    for (const HyIntrinsic *intrinsic = tables[table]; intrinsic->name; intrinsic++)
      if (!strchr(intrinsic->name, '.'))
        hy_consider_spelling(spelling, intrinsic->name);
  for (int i = 0; i < HY_DTYPE_COUNT; i++)
    hy_consider_spelling(spelling, hy_dtype_name((HyDtype)i));
}
