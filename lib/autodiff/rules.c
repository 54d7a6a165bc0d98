/* The derivative of each arithmetic operation and built-in function. A rule may be differentiated in its turn, so it
 * must not bend where the function is smooth. */
#include "autodiff/sweep.h"
#include "ir/builtin.h"

#include <float.h>
#include <math.h>

/* One operand of one operation, and the adjoint `g` of its result. */
typedef struct Site {
  HySweep *sweep;
  HyBuilder *b;
  MlirOperation op;
  int operand;
  MlirValue g;
} Site;

static MlirValue input(const Site *s, int position) {
  return hy_as_float(s->b, hy_recall(s->sweep, hy_operand(s->op, position)), hy_type(s->g));
}

static MlirValue output(const Site *s) {
  return hy_as_float(s->b, hy_recall(s->sweep, hy_result(s->op)), hy_type(s->g));
}

static MlirValue number(const Site *s, double value) {
  return hy_float(s->b, hy_type(s->g), value);
}

static MlirValue add(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, HY_ARITH_ADDF, x, y);
}

static MlirValue subtract(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, HY_ARITH_SUBF, x, y);
}

static MlirValue multiply(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, HY_ARITH_MULF, x, y);
}

static MlirValue divide(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, HY_ARITH_DIVF, x, y);
}

static MlirValue negate(const Site *s, MlirValue x) {
  return hy_unary(s->b, HY_ARITH_NEGF, x);
}

static MlirValue square(const Site *s, MlirValue x) {
  return multiply(s, x, x);
}

static MlirValue times(const Site *s, MlirValue slope) {
  return multiply(s, s->g, slope);
}

static MlirValue against_zero(const Site *s, HyFloatPredicate predicate, MlirValue x) {
  return hy_cmpf(s->b, predicate, x, hy_zero(s->b, hy_type(x)));
}

/* `g` for the operand that a choice took, and 0 for the other. */
static MlirValue share(const Site *s, MlirValue condition, bool if_true) {
  MlirValue zero = number(s, 0);
  return hy_select(s->b, condition, if_true ? s->g : zero, if_true ? zero : s->g);
}

static MlirValue of_sum(const Site *s) {
  return s->g;
}

static MlirValue of_difference(const Site *s) {
  return s->operand ? negate(s, s->g) : s->g;
}

static MlirValue of_negation(const Site *s) {
  return negate(s, s->g);
}

static MlirValue of_product(const Site *s) {
  return times(s, input(s, !s->operand));
}

static MlirValue of_quotient(const Site *s) {
  if (!s->operand)
    return divide(s, s->g, input(s, 1));
  MlirValue quotient = output(s);
  return negate(s, times(s, divide(s, quotient, input(s, 1))));
}

/* For a product and a sum in one. */
static MlirValue of_fma(const Site *s) {
  return s->operand == 2 ? s->g : of_product(s);
}

/* The whole number n for which `rest` is x + n * y. */
static MlirValue multiple_added(const Site *s, MlirValue rest) {
  MlirValue added = subtract(s, rest, input(s, 0));
  return hy_unary(s->b, HY_MATH_ROUNDEVEN, divide(s, added, input(s, 1)));
}

static MlirValue of_remainder(const Site *s) {
  return s->operand ? times(s, multiple_added(s, output(s))) : s->g;
}

/* Python's remainder is C's, or that plus the divisor. The slope along the divisor is -(x // y). */
static MlirValue of_modulo(const Site *s) {
  if (!s->operand)
    return s->g;
  MlirValue x = input(s, 0);
  MlirValue y = input(s, 1);
  MlirValue zero = number(s, 0);
  MlirValue rest = hy_binary(s->b, HY_ARITH_REMF, x, y);
  MlirValue multiple = multiple_added(s, hy_select(s->b, against_zero(s, HY_OEQ, y), zero, rest));
  MlirValue has_one_more = hy_cmpf(s->b, HY_ONE, output(s), rest);
  return times(s, hy_select(s->b, has_one_more, add(s, multiple, number(s, 1)), multiple));
}

static MlirValue of_conversion(const Site *s) {
  return hy_as_float(s->b, s->g, hy_working_type(hy_type(hy_operand(s->op, 0))));
}

static MlirValue of_select(const Site *s) {
  return share(s, hy_recall(s->sweep, hy_operand(s->op, 0)), s->operand == 1);
}

/* Equal operands share the gradient. As in PyTorch, both get all of it if one is NaN. */
static MlirValue of_extremum(const Site *s) {
  MlirValue first = input(s, 0);
  MlirValue second = input(s, 1);
  HyFloatPredicate beats = hy_is(s->op, HY_ARITH_MAXIMUMF) ? HY_OGT : HY_OLT;
  if (hy_has_attr(s->op, HY_FIRST_WINS))
    return share(s, hy_cmpf(s->b, beats, second, first), s->operand == 1);
  MlirValue loses = s->operand ? hy_cmpf(s->b, beats, first, second) : hy_cmpf(s->b, beats, second, first);
  MlirValue untied = share(s, loses, false);
  MlirValue half = times(s, number(s, 0.5));
  return hy_select(s->b, hy_cmpf(s->b, HY_OEQ, first, second), half, untied);
}

/* The same where a NaN loses. */
static MlirValue of_number_extremum(const Site *s) {
  MlirValue own = input(s, s->operand), other = input(s, 1 - s->operand);
  MlirValue beats = hy_cmpf(s->b, hy_is(s->op, HY_ARITH_MAXNUMF) ? HY_OGT : HY_OLT, own, other);
  MlirValue untied = share(s, hy_binary(s->b, HY_ARITH_ORI, beats, hy_cmpf(s->b, HY_UNO, other, other)), true);
  MlirValue half = times(s, number(s, 0.5));
  return hy_select(s->b, hy_cmpf(s->b, HY_OEQ, own, other), half, untied);
}

static MlirValue of_abs(const Site *s) {
  MlirValue x = input(s, 0);
  MlirValue above = share(s, against_zero(s, HY_OGT, x), true);
  return subtract(s, above, share(s, against_zero(s, HY_OLT, x), true));
}

static MlirValue of_copysign(const Site *s) {
  if (s->operand)
    return HY_NO_VALUE;
  MlirValue magnitude = of_abs(s);
  return multiply(s, magnitude, hy_binary(s->b, HY_MATH_COPYSIGN, number(s, 1), input(s, 1)));
}

/* x ** 0 is 1 for every x, so its slope is 0 even where x ** -1 is not finite. */
static MlirValue of_base(const Site *s) {
  MlirValue x = input(s, 0);
  MlirValue y = input(s, 1);
  MlirValue one = number(s, 1);
  MlirValue least = number(s, hy_bits(hy_type(x)) == 64 ? DBL_MIN : FLT_MIN);
  MlirValue has_no_inverse = hy_not(s->b, hy_cmpf(s->b, HY_OGE, hy_unary(s->b, HY_MATH_ABSF, x), least));
  MlirValue is_constant = hy_binary(s->b, HY_ARITH_ANDI, has_no_inverse, against_zero(s, HY_OEQ, y));
  MlirValue base = hy_select(s->b, is_constant, one, x);
  return times(s, multiply(s, y, hy_binary(s->b, HY_MATH_POWF, base, subtract(s, y, one))));
}

/* 0 ** y is 0 for every positive y, and its slope is taken to be 0 at y = 0 too. */
static MlirValue of_exponent(const Site *s) {
  MlirValue x = input(s, 0);
  MlirValue at_zero = against_zero(s, HY_OEQ, x);
  MlirValue is_constant = hy_binary(s->b, HY_ARITH_ANDI, at_zero, against_zero(s, HY_OGE, input(s, 1)));
  MlirValue logarithm = hy_unary(s->b, HY_MATH_LOG, hy_select(s->b, is_constant, number(s, 1), x));
  return times(s, multiply(s, output(s), logarithm));
}

static MlirValue of_power(const Site *s) {
  return s->operand ? of_exponent(s) : of_base(s);
}

static MlirValue of_exp(const Site *s) {
  return times(s, output(s));
}

static MlirValue of_exp2(const Site *s) {
  MlirValue power = output(s);
  return times(s, multiply(s, power, number(s, M_LN2)));
}

static MlirValue of_expm1(const Site *s) {
  return times(s, hy_unary(s->b, HY_MATH_EXP, input(s, 0)));
}

static MlirValue of_log(const Site *s) {
  return divide(s, s->g, input(s, 0));
}

static MlirValue of_log2(const Site *s) {
  MlirValue scaled = times(s, number(s, M_LOG2E));
  return divide(s, scaled, input(s, 0));
}

static MlirValue of_log1p(const Site *s) {
  MlirValue x = input(s, 0);
  return divide(s, s->g, add(s, x, number(s, 1)));
}

static MlirValue of_sqrt(const Site *s) {
  MlirValue root = output(s);
  return divide(s, s->g, add(s, root, root));
}

static MlirValue of_rsqrt(const Site *s) {
  MlirValue root = output(s);
  MlirValue scaled = multiply(s, times(s, number(s, -0.5)), root);
  return multiply(s, multiply(s, scaled, root), root);
}

static MlirValue of_sin(const Site *s) {
  return times(s, hy_unary(s->b, HY_MATH_COS, input(s, 0)));
}

static MlirValue of_cos(const Site *s) {
  return negate(s, times(s, hy_unary(s->b, HY_MATH_SIN, input(s, 0))));
}

static MlirValue of_tan(const Site *s) {
  MlirValue squared = square(s, output(s));
  return times(s, add(s, squared, number(s, 1)));
}

static MlirValue of_tanh(const Site *s) {
  MlirValue squared = square(s, output(s));
  return times(s, subtract(s, number(s, 1), squared));
}

/* sigmoid(x) * sigmoid(-x), since 1 - sigmoid(x) would lose the upper tail. The second factor shares its exponential
 * with the front end's expansion of the first. */
static MlirValue of_sigmoid(const Site *s) {
  MlirValue x = input(s, 0);
  MlirValue one = number(s, 1);
  MlirValue tail = hy_unary(s->b, HY_MATH_EXP, negate(s, hy_unary(s->b, HY_MATH_ABSF, x)));
  MlirValue numerator = hy_select(s->b, against_zero(s, HY_OLT, x), one, tail);
  MlirValue expansion = divide(s, numerator, add(s, one, tail));
  MlirValue mirrored = hy_builtin(s->b, "sigmoid", HY_VALUES(negate(s, x)), expansion);
  return times(s, multiply(s, output(s), mirrored));
}

static MlirValue of_atan(const Site *s) {
  MlirValue squared = square(s, input(s, 0));
  return divide(s, s->g, add(s, squared, number(s, 1)));
}

/* Both are divided by the larger first, so that their squares neither overflow nor vanish. As in PyTorch, the
 * reciprocal of the sum of squares counts as 0 at the origin. */
static MlirValue of_atan2(const Site *s) {
  MlirValue larger = hy_unary(s->b, HY_MATH_ABSF, input(s, 0));
  larger = hy_binary(s->b, HY_ARITH_MAXIMUMF, larger, hy_unary(s->b, HY_MATH_ABSF, input(s, 1)));
  MlirValue is_far = hy_cmpf(s->b, HY_OEQ, larger, number(s, INFINITY));
  MlirValue is_level = hy_binary(s->b, HY_ARITH_ORI, is_far, against_zero(s, HY_OEQ, larger));
  larger = hy_select(s->b, is_level, number(s, 1), larger);
  MlirValue parts[] = {HY_NO_VALUE, HY_NO_VALUE};
  for (int i = 0; i < 2; i++)
    parts[i] = divide(s, input(s, i), larger);
  MlirValue norm = square(s, parts[0]);
  norm = hy_select(s->b, is_level, number(s, INFINITY), add(s, norm, square(s, parts[1])));
  MlirValue part = times(s, divide(s, divide(s, parts[!s->operand], norm), larger));
  return s->operand ? negate(s, part) : part;
}

static MlirValue of_erf(const Site *s) {
  MlirValue bell = hy_unary(s->b, HY_MATH_EXP, negate(s, square(s, input(s, 0))));
  return times(s, multiply(s, bell, number(s, M_2_SQRTPI)));
}

static MlirValue of_erfc(const Site *s) {
  return negate(s, of_erf(s));
}

static MlirValue of_log10(const Site *s) {
  MlirValue scaled = times(s, number(s, M_LOG10E));
  return divide(s, scaled, input(s, 0));
}

static MlirValue of_cbrt(const Site *s) {
  MlirValue squared = square(s, output(s));
  return divide(s, s->g, multiply(s, squared, number(s, 3)));
}

/* (1 - x) * (1 + x), which keeps its digits near 1. */
static MlirValue one_less_square(const Site *s) {
  MlirValue x = input(s, 0), one = number(s, 1), below = subtract(s, one, x);
  return multiply(s, below, add(s, one, x));
}

static MlirValue over_root(const Site *s, MlirValue x) {
  return divide(s, s->g, hy_unary(s->b, HY_MATH_SQRT, x));
}

static MlirValue of_asin(const Site *s) {
  return over_root(s, one_less_square(s));
}

static MlirValue of_acos(const Site *s) {
  return negate(s, of_asin(s));
}

static MlirValue of_sinh(const Site *s) {
  return times(s, hy_unary(s->b, HY_MATH_COSH, input(s, 0)));
}

static MlirValue of_cosh(const Site *s) {
  return times(s, hy_unary(s->b, HY_MATH_SINH, input(s, 0)));
}

static MlirValue of_asinh(const Site *s) {
  MlirValue squared = square(s, input(s, 0));
  return over_root(s, add(s, squared, number(s, 1)));
}

static MlirValue of_acosh(const Site *s) {
  return over_root(s, subtract(s, number(s, 0), one_less_square(s)));
}

static MlirValue of_atanh(const Site *s) {
  return divide(s, s->g, one_less_square(s));
}

/* As with `abs`, the slope at the origin is 0. */
static MlirValue of_hypot(const Site *s) {
  MlirValue length = output(s), is_origin = against_zero(s, HY_OEQ, length);
  MlirValue safe = hy_select(s->b, is_origin, number(s, 1), length);
  return times(s, divide(s, input(s, s->operand), safe));
}

static MlirValue of_logaddexp(const Site *s) {
  MlirValue own = input(s, s->operand), gap = subtract(s, input(s, !s->operand), own);
  MlirValue power = hy_unary(s->b, hy_is_builtin(s->op, "logaddexp", 2) ? HY_MATH_EXP : HY_MATH_EXP2, gap);
  return divide(s, s->g, add(s, power, number(s, 1)));
}

/* Reflected to positive arguments, raised past 10 by its recurrence, and then the asymptotic series. */
static MlirValue digamma(const Site *s, MlirValue x) {
  static const double series[] = {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};
  MlirValue one = number(s, 1), half = number(s, 0.5), is_negative = against_zero(s, HY_OLT, x);
  MlirValue y = hy_select(s->b, is_negative, subtract(s, one, x), x), sum = number(s, 0), tail = sum;
  for (int step = 0; step < 10; step++) {
    sum = add(s, sum, divide(s, one, y));
    y = add(s, y, one);
  }
  MlirValue small = divide(s, one, square(s, y));
  for (int i = 0; i < HY_COUNT(series); i++)
    tail = multiply(s, add(s, tail, number(s, series[i])), small);
  tail = add(s, add(s, tail, divide(s, half, y)), sum);
  MlirValue value = subtract(s, hy_unary(s->b, HY_MATH_LOG, y), tail), pi = number(s, M_PI);
  MlirValue turn = hy_select(s->b, is_negative, subtract(s, x, hy_unary(s->b, HY_MATH_TRUNC, x)), half);
  MlirValue reflected = subtract(s, value, divide(s, pi, hy_unary(s->b, HY_MATH_TAN, multiply(s, turn, pi))));
  reflected = hy_select(s->b, against_zero(s, HY_OEQ, turn), number(s, NAN), reflected);
  return hy_select(s->b, is_negative, reflected, value);
}

static MlirValue of_lgamma(const Site *s) {
  return times(s, digamma(s, input(s, 0)));
}

static MlirValue of_gamma(const Site *s) {
  MlirValue slope = of_lgamma(s);
  return multiply(s, slope, output(s));
}

typedef enum Slope {
  CONSTANT,
  CHOICE,
  TAME,    /* Finite, unless an operand is not. */
  SINGULAR /* May be infinite or NaN for finite operands. */
} Slope;

typedef struct Rule {
  const char *name;
  MlirValue (*apply)(const Site *site);
  Slope slope;
  int arguments; /* If this is not 0, the name is that of a built-in function. */
} Rule;

static const Rule rules[] = {
    {HY_ARITH_ADDF, of_sum, CONSTANT},
    {HY_ARITH_SUBF, of_difference, CONSTANT},
    {HY_ARITH_NEGF, of_negation, CONSTANT},
    {HY_ARITH_EXTF, of_conversion, CONSTANT},
    {HY_ARITH_TRUNCF, of_conversion, CONSTANT},
    {HY_MATH_ABSF, of_abs, CONSTANT},
    {HY_MATH_COPYSIGN, of_copysign, CONSTANT},
    {HY_ARITH_SELECT, of_select, CHOICE},
    {HY_ARITH_MAXIMUMF, of_extremum, CHOICE},
    {HY_ARITH_MAXNUMF, of_number_extremum, CHOICE},
    {HY_ARITH_MINNUMF, of_number_extremum, CHOICE},
    {HY_ARITH_MINIMUMF, of_extremum, CHOICE},
    {HY_ARITH_MULF, of_product, TAME},
    {HY_MATH_FMA, of_fma, TAME},
    {HY_MATH_SIN, of_sin, TAME},
    {HY_MATH_COS, of_cos, TAME},
    {HY_MATH_TAN, of_tan, TAME},
    {HY_MATH_TANH, of_tanh, TAME},
    {HY_MATH_ATAN, of_atan, TAME},
    {HY_MATH_ERF, of_erf, TAME},
    {HY_ARITH_DIVF, of_quotient, SINGULAR},
    {HY_ARITH_REMF, of_remainder, SINGULAR},
    {HY_MATH_POWF, of_power, SINGULAR},
    {HY_MATH_EXP, of_exp, SINGULAR},
    {HY_MATH_EXP2, of_exp2, SINGULAR},
    {HY_MATH_EXPM1, of_expm1, SINGULAR},
    {HY_MATH_LOG, of_log, SINGULAR},
    {HY_MATH_LOG2, of_log2, SINGULAR},
    {HY_MATH_LOG1P, of_log1p, SINGULAR},
    {HY_MATH_SQRT, of_sqrt, SINGULAR},
    {HY_MATH_RSQRT, of_rsqrt, SINGULAR},
    {HY_MATH_ATAN2, of_atan2, SINGULAR},
    {HY_MATH_ERFC, of_erfc, TAME},
    {HY_MATH_ASINH, of_asinh, TAME},
    {HY_MATH_LOG10, of_log10, SINGULAR},
    {HY_MATH_CBRT, of_cbrt, SINGULAR},
    {HY_MATH_ASIN, of_asin, SINGULAR},
    {HY_MATH_ACOS, of_acos, SINGULAR},
    {HY_MATH_SINH, of_sinh, SINGULAR},
    {HY_MATH_COSH, of_cosh, SINGULAR},
    {HY_MATH_ACOSH, of_acosh, SINGULAR},
    {HY_MATH_ATANH, of_atanh, SINGULAR},
    {HY_HYBRID_GAMMA, of_gamma, SINGULAR},
    {HY_HYBRID_LGAMMA, of_lgamma, SINGULAR},
    {"hypot", of_hypot, TAME, 2},
    {"logaddexp", of_logaddexp, TAME, 2},
    {"logaddexp2", of_logaddexp, TAME, 2},
    {"sigmoid", of_sigmoid, TAME, 1},
    {"nextafter", of_sum, CONSTANT, 1},
    {"sqrt", of_sqrt, SINGULAR, 1},
    {"power", of_power, SINGULAR, 2},
    {"mod", of_modulo, SINGULAR, 2},
};

static const Rule *rule_for(MlirOperation op) {
  for (int i = 0; i < HY_COUNT(rules); i++)
    if (rules[i].arguments ? hy_is_builtin(op, rules[i].name, rules[i].arguments) : hy_is(op, rules[i].name))
      return &rules[i];
  return NULL;
}

bool hy_has_rule(MlirOperation op) {
  return rule_for(op) != NULL;
}

bool hy_is_flat(MlirOperation op) {
  static const char *const prefixes[] = {HY_MEMREF_DIM, HY_ARITH_CMPF, "arith.fpto",  HY_MATH_FLOOR,
                                         HY_MATH_CEIL,  HY_MATH_TRUNC, HY_MATH_ROUND, "math.is"};
  for (int i = 0; i < HY_COUNT(prefixes); i++)
    if (hy_name_starts(op, prefixes[i]))
      return true;
  return hy_is_builtin(op, "sign", 1) || hy_is_builtin(op, "floordiv", 2) || hy_is_builtin(op, HY_HELD, 1) ||
         hy_is_builtin(op, "frozen", 1);
}

int hy_argument_count(MlirOperation op) {
  return hy_operand_count(op) - hy_is(op, HY_HYBRID_BUILTIN);
}

/* A value that counts for nothing gets no gradient, whatever its slope. Testing for the NaN, and not just for the
 * zero, keeps the second derivative right where `g` is 0. */
static MlirValue spare_unused(const Site *s, MlirValue part) {
  MlirValue is_nan = hy_cmpf(s->b, HY_UNO, part, part);
  MlirValue is_spoilt = hy_binary(s->b, HY_ARITH_ANDI, is_nan, against_zero(s, HY_OEQ, s->g));
  return hy_select(s->b, is_spoilt, number(s, 0), part);
}

static bool has_constant_slope(MlirOperation op, int operand) {
  if ((!operand && hy_is_builtin(op, "mod", 2)) || (operand == 2 && hy_is(op, HY_MATH_FMA)))
    return true;
  return (hy_is(op, HY_ARITH_MULF) || (hy_is(op, HY_ARITH_DIVF) && !operand)) &&
         hy_is(hy_definer(hy_operand(op, !operand)), HY_ARITH_CONSTANT) &&
         isnormal(mlirFloatAttrGetValueDouble(hy_attr(hy_definer(hy_operand(op, !operand)), HY_ATTR_VALUE)));
}

HyAdjoint hy_pull_back(HySweep *sweep, HyBuilder *b, MlirOperation op, int operand, HyAdjoint result) {
  const Rule *rule = rule_for(op);
  Site site = {sweep, b, op, operand, result.value};
  MlirValue part = rule->apply(&site);
  if (part.ptr && (rule->slope == SINGULAR || (rule->slope == TAME && result.is_masked)) &&
      !has_constant_slope(op, operand))
    part = spare_unused(&site, part);
  return (HyAdjoint){part, result.is_masked || rule->slope == CHOICE};
}
