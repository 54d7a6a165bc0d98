/* The derivative of each arithmetic operation. */
#include "passes/vjp/sweep.h"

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
  return hy_binary(s->b, "arith.addf", x, y);
}

static MlirValue subtract(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, "arith.subf", x, y);
}

static MlirValue multiply(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, "arith.mulf", x, y);
}

static MlirValue divide(const Site *s, MlirValue x, MlirValue y) {
  return hy_binary(s->b, "arith.divf", x, y);
}

static MlirValue negate(const Site *s, MlirValue x) {
  return hy_unary(s->b, "arith.negf", x);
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
  MlirValue scaled = divide(s, s->g, input(s, 1));
  return s->operand ? negate(s, multiply(s, scaled, output(s))) : scaled;
}

static MlirValue of_remainder(const Site *s) {
  if (!s->operand)
    return s->g;
  MlirValue multiple = subtract(s, output(s), input(s, 0));
  return times(s, hy_unary(s->b, "math.roundeven", divide(s, multiple, input(s, 1))));
}

static MlirValue of_conversion(const Site *s) {
  return hy_as_float(s->b, s->g, hy_working_type(hy_type(hy_operand(s->op, 0))));
}

static MlirValue of_select(const Site *s) {
  return share(s, hy_recall(s->sweep, hy_operand(s->op, 0)), s->operand == 1);
}

/* As in Python, the first operand wins a tie. */
static MlirValue of_extremum(const Site *s) {
  MlirValue first = input(s, 0);
  MlirValue second = input(s, 1);
  return share(s, hy_cmpf(s->b, hy_is(s->op, "arith.maximumf") ? HY_OGT : HY_OLT, second, first), s->operand == 1);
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
  return multiply(s, magnitude, hy_binary(s->b, "math.copysign", number(s, 1), input(s, 1)));
}

static MlirValue of_power(const Site *s) {
  MlirValue x = input(s, 0);
  MlirValue y = input(s, 1);
  MlirValue one = number(s, 1);
  MlirValue at_zero = against_zero(s, HY_OEQ, x);
  if (s->operand) {
    MlirValue logarithm = hy_unary(s->b, "math.log", hy_select(s->b, at_zero, one, x));
    return times(s, multiply(s, output(s), logarithm));
  }
  MlirValue is_constant = hy_binary(s->b, "arith.andi", at_zero, against_zero(s, HY_OEQ, y));
  MlirValue exponent = hy_select(s->b, is_constant, one, subtract(s, y, one));
  return times(s, multiply(s, y, hy_binary(s->b, "math.powf", x, exponent)));
}

static MlirValue of_exp(const Site *s) {
  return times(s, output(s));
}

static MlirValue of_exp2(const Site *s) {
  MlirValue power = output(s);
  return times(s, multiply(s, power, number(s, M_LN2)));
}

static MlirValue of_expm1(const Site *s) {
  return times(s, hy_unary(s->b, "math.exp", input(s, 0)));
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
  return times(s, hy_unary(s->b, "math.cos", input(s, 0)));
}

static MlirValue of_cos(const Site *s) {
  return negate(s, times(s, hy_unary(s->b, "math.sin", input(s, 0))));
}

static MlirValue of_tan(const Site *s) {
  MlirValue squared = square(s, output(s));
  return times(s, add(s, squared, number(s, 1)));
}

static MlirValue of_tanh(const Site *s) {
  MlirValue squared = square(s, output(s));
  return times(s, subtract(s, number(s, 1), squared));
}

static MlirValue of_atan(const Site *s) {
  MlirValue squared = square(s, input(s, 0));
  return divide(s, s->g, add(s, squared, number(s, 1)));
}

/* Both are divided by the larger first, so that their squares neither overflow nor vanish. */
static MlirValue of_atan2(const Site *s) {
  MlirValue parts[] = {HY_NO_VALUE, HY_NO_VALUE};
  MlirValue larger = hy_unary(s->b, "math.absf", input(s, 0));
  larger = hy_binary(s->b, "arith.maximumf", larger, hy_unary(s->b, "math.absf", input(s, 1)));
  for (int i = 0; i < 2; i++)
    parts[i] = divide(s, input(s, i), larger);
  MlirValue norm = square(s, parts[0]);
  norm = multiply(s, add(s, norm, square(s, parts[1])), larger);
  MlirValue part = times(s, divide(s, parts[!s->operand], norm));
  return s->operand ? negate(s, part) : part;
}

static MlirValue of_erf(const Site *s) {
  MlirValue bell = hy_unary(s->b, "math.exp", negate(s, square(s, input(s, 0))));
  return times(s, multiply(s, bell, number(s, M_2_SQRTPI)));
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
} Rule;

static const Rule rules[] = {
    {"arith.addf", of_sum, CONSTANT},
    {"arith.subf", of_difference, CONSTANT},
    {"arith.negf", of_negation, CONSTANT},
    {"arith.extf", of_conversion, CONSTANT},
    {"arith.truncf", of_conversion, CONSTANT},
    {"math.absf", of_abs, CONSTANT},
    {"math.copysign", of_copysign, CONSTANT},
    {"arith.select", of_select, CHOICE},
    {"arith.maximumf", of_extremum, CHOICE},
    {"arith.minimumf", of_extremum, CHOICE},
    {"arith.mulf", of_product, TAME},
    {"math.sin", of_sin, TAME},
    {"math.cos", of_cos, TAME},
    {"math.tan", of_tan, TAME},
    {"math.tanh", of_tanh, TAME},
    {"math.atan", of_atan, TAME},
    {"math.erf", of_erf, TAME},
    {"arith.divf", of_quotient, SINGULAR},
    {"arith.remf", of_remainder, SINGULAR},
    {"math.powf", of_power, SINGULAR},
    {"math.exp", of_exp, SINGULAR},
    {"math.exp2", of_exp2, SINGULAR},
    {"math.expm1", of_expm1, SINGULAR},
    {"math.log", of_log, SINGULAR},
    {"math.log2", of_log2, SINGULAR},
    {"math.log1p", of_log1p, SINGULAR},
    {"math.sqrt", of_sqrt, SINGULAR},
    {"math.rsqrt", of_rsqrt, SINGULAR},
    {"math.atan2", of_atan2, SINGULAR},
};

static const Rule *rule_for(MlirOperation op) {
  for (int i = 0; i < HY_COUNT(rules); i++)
    if (hy_is(op, rules[i].name))
      return &rules[i];
  return NULL;
}

bool hy_has_rule(MlirOperation op) {
  return rule_for(op) != NULL;
}

bool hy_is_flat(MlirOperation op) {
  static const char *const prefixes[] = {"memref.dim", "arith.cmpf", "arith.fpto", "math.floor",
                                         "math.ceil",  "math.trunc", "math.round", "math.is"};
  for (int i = 0; i < HY_COUNT(prefixes); i++)
    if (hy_name_starts(op, prefixes[i]))
      return true;
  return false;
}

/* A value that counts for nothing gets no gradient, whatever its slope. Testing for the NaN, and not just for the
 * zero, keeps the second derivative right where `g` is 0. */
static MlirValue spare_unused(const Site *s, MlirValue part) {
  MlirValue is_nan = hy_cmpf(s->b, HY_UNO, part, part);
  MlirValue is_spoilt = hy_binary(s->b, "arith.andi", is_nan, against_zero(s, HY_OEQ, s->g));
  return hy_select(s->b, is_spoilt, number(s, 0), part);
}

static bool has_constant_slope(MlirOperation op, int operand) {
  return (hy_is(op, "arith.mulf") || (hy_is(op, "arith.divf") && !operand)) &&
         hy_is(hy_definer(hy_operand(op, !operand)), "arith.constant") &&
         isnormal(mlirFloatAttrGetValueDouble(hy_attr(hy_definer(hy_operand(op, !operand)), "value")));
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
