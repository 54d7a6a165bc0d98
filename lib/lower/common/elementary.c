#include "lower/common/elementary.h"

#include "lower/common/polynomials.h"

#include <math.h>

typedef struct Polynomial {
  const double *coefficients;
  int count;
} Polynomial;

#define POLYNOMIAL(array) {array, HY_COUNT(array)}

typedef struct Format {
  int fraction_bits, bias;
  double ln2_high, ln2_low;
  double exp_is_zero, exp_is_infinite; /* Arguments at and beyond which that holds. */
  double exp_is_negligible;            /* Beside 1. */
  Polynomial exp, expm1;
} Format;

static const Format f32 = {23, 127, 0x1.62e43p-1,        -0x1.05c61p-29,       -104.5,
                           89, -19, POLYNOMIAL(exp_f32), POLYNOMIAL(expm1_f32)};
static const Format f64 = {52,  1023, 0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, -746.5,
                           710, -39,  POLYNOMIAL(exp_f64),  POLYNOMIAL(expm1_f64)};

static const Format *format_of(MlirValue x) {
  return hy_bits(hy_type(x)) == 32 ? &f32 : &f64;
}

static MlirValue number(HyBuilder *b, MlirValue model, double value) {
  return hy_float(b, hy_type(model), value);
}

static MlirValue add(HyBuilder *b, MlirValue x, double constant) {
  return hy_binary(b, HY_ARITH_ADDF, x, number(b, x, constant));
}

static MlirValue multiply(HyBuilder *b, MlirValue x, MlirValue y) {
  return hy_binary(b, HY_ARITH_MULF, x, y);
}

static MlirValue fused(HyBuilder *b, MlirValue x, MlirValue y, MlirValue addend) {
  return hy_build_value(b, HY_MATH_FMA,
                        (HyOpParts){.operands = HY_VALUES(x, y, addend), .results = HY_TYPES(hy_type(x))});
}

static MlirValue add_multiple(HyBuilder *b, MlirValue addend, MlirValue x, double factor) {
  return fused(b, x, number(b, x, factor), addend);
}

/* Horner's rule on coefficients `first`, `first + step`, ... */
static MlirValue horner(HyBuilder *b, Polynomial polynomial, int first, int step, MlirValue x) {
  int last = first + (polynomial.count - 1 - first) / step * step;
  MlirValue sum = number(b, x, polynomial.coefficients[last]);
  for (int i = last - step; i >= first; i -= step)
    sum = fused(b, sum, x, number(b, x, polynomial.coefficients[i]));
  return sum;
}

/* A long polynomial's odd and even terms are summed side by side, since the latency of one chain would set the pace.
 * The two largest are added last, which keeps the accuracy. */
static MlirValue evaluate(HyBuilder *b, Polynomial polynomial, MlirValue x) {
  if (polynomial.count < 8)
    return horner(b, polynomial, 0, 1, x);
  MlirValue square = multiply(b, x, x);
  MlirValue odd = horner(b, polynomial, 3, 2, square);
  MlirValue sum = fused(b, odd, x, horner(b, polynomial, 2, 2, square));
  sum = fused(b, sum, x, number(b, x, polynomial.coefficients[1]));
  return fused(b, sum, x, number(b, x, polynomial.coefficients[0]));
}

static MlirValue compare(HyBuilder *b, HyFloatPredicate predicate, MlirValue x, double constant) {
  return hy_cmpf(b, predicate, x, number(b, x, constant));
}

/* These two keep a NaN. */
static MlirValue at_most(HyBuilder *b, MlirValue x, double limit) {
  return hy_select(b, compare(b, HY_OGT, x, limit), number(b, x, limit), x);
}

static MlirValue at_least(HyBuilder *b, MlirValue x, double limit) {
  return hy_select(b, compare(b, HY_OLT, x, limit), number(b, x, limit), x);
}

static MlirValue on_bits(HyBuilder *b, const char *name, MlirValue bits, int64_t constant) {
  return hy_binary(b, name, bits, hy_int(b, hy_type(bits), constant));
}

/* An integer that was rounded by adding a number so large that its last place is 1. */
typedef struct Rounded {
  MlirValue value;
  MlirValue bits; /* The low ones hold the value plus an offset. */
} Rounded;

static Rounded round_product(HyBuilder *b, MlirValue x, double factor, int offset) {
  double shifter = ldexp(1.5, format_of(x)->fraction_bits) + offset;
  MlirValue sum = add_multiple(b, number(b, x, shifter), x, factor);
  return (Rounded){.value = add(b, sum, -shifter), .bits = hy_as_integer(b, sum)};
}

/* x - n ln 2. */
static MlirValue exp_remainder(HyBuilder *b, MlirValue x, MlirValue n) {
  return add_multiple(b, add_multiple(b, x, n, -format_of(x)->ln2_high), n, -format_of(x)->ln2_low);
}

static MlirValue as_exponent(HyBuilder *b, MlirValue bits, MlirValue model) {
  return on_bits(b, HY_ARITH_SHLI, bits, format_of(model)->fraction_bits);
}

/* 2^n exp(r), where n's offset is twice the bias. 2^n comes as two factors, each a normal number, so that overflow and
 * subnormal results need no path of their own. */
static MlirValue scaled_exp(HyBuilder *b, MlirValue r, Rounded n) {
  MlirValue first = as_exponent(b, on_bits(b, HY_ARITH_SHRUI, n.bits, 1), r);
  MlirValue second = hy_binary(b, HY_ARITH_SUBI, as_exponent(b, n.bits, r), first);
  MlirValue scale = hy_reinterpret(b, first, hy_type(r));
  MlirValue partial = fused(b, evaluate(b, format_of(r)->exp, r), multiply(b, r, scale), scale);
  return multiply(b, partial, hy_reinterpret(b, second, hy_type(r)));
}

MlirValue hy_inline_exp(HyBuilder *b, MlirValue x) {
  const Format *format = format_of(x);
  x = at_least(b, at_most(b, x, format->exp_is_infinite), format->exp_is_zero);
  Rounded n = round_product(b, x, M_LOG2E, 2 * format->bias);
  return scaled_exp(b, exp_remainder(b, x, n.value), n);
}

MlirValue hy_inline_exp2(HyBuilder *b, MlirValue x) {
  const Format *format = format_of(x);
  x = at_least(b, at_most(b, x, format->exp_is_infinite * M_LOG2E), format->exp_is_zero * M_LOG2E);
  Rounded n = round_product(b, x, 1, 2 * format->bias);
  return scaled_exp(b, multiply(b, hy_binary(b, HY_ARITH_SUBF, x, n.value), number(b, x, M_LN2)), n);
}

/* 2^shift expm1(x), where 2^shift exp(x) is a normal number. A zero may lose its sign. */
static MlirValue scaled_expm1(HyBuilder *b, MlirValue x, int shift) {
  Rounded n = round_product(b, x, M_LOG2E, format_of(x)->bias + shift);
  MlirValue r = exp_remainder(b, x, n.value);
  MlirValue small = fused(b, evaluate(b, format_of(x)->expm1, r), multiply(b, r, r), r);
  MlirValue scale = hy_reinterpret(b, as_exponent(b, n.bits, x), hy_type(x));
  return fused(b, small, scale, add(b, scale, -ldexp(1, shift)));
}

MlirValue hy_inline_expm1(HyBuilder *b, MlirValue x) {
  const Format *format = format_of(x);
  MlirValue half = scaled_expm1(b, at_least(b, at_most(b, x, format->exp_is_infinite), format->exp_is_negligible), -1);
  MlirValue tiny = compare(b, HY_OLT, hy_unary(b, HY_MATH_ABSF, x), ldexp(1, -format->fraction_bits - 2));
  return hy_select(b, tiny, x, hy_binary(b, HY_ARITH_ADDF, half, half));
}

MlirValue hy_inline_tanh(HyBuilder *b, MlirValue x) {
  MlirValue magnitude = hy_unary(b, HY_MATH_ABSF, x);
  MlirValue twice = at_most(b, hy_binary(b, HY_ARITH_ADDF, magnitude, magnitude), -format_of(x)->exp_is_negligible);
  MlirValue grown = scaled_expm1(b, twice, 0);
  return hy_binary(b, HY_MATH_COPYSIGN, hy_binary(b, HY_ARITH_DIVF, grown, add(b, grown, 2)), x);
}

MlirValue hy_inline_erf(HyBuilder *b, MlirValue x) {
  MlirValue a = at_most(b, hy_unary(b, HY_MATH_ABSF, x), 4);
  MlirValue log_erfc = multiply(b, a, evaluate(b, (Polynomial)POLYNOMIAL(erf_f32), a));
  return hy_binary(b, HY_MATH_COPYSIGN, scaled_expm1(b, log_erfc, 0), x);
}

/* For a positive, normal x = 2^exponent m, with m within a factor of sqrt 2 of 1: the logarithm of m. */
static MlirValue log_of_fraction(HyBuilder *b, MlirValue x, MlirValue *exponent) {
  const int64_t root_half = 0x3F3504F3;
  MlirValue above = on_bits(b, HY_ARITH_SUBI, hy_as_integer(b, x), root_half);
  *exponent = hy_convert(b, HY_ARITH_SITOFP, on_bits(b, HY_ARITH_SHRSI, above, 23), hy_type(x));
  MlirValue m = on_bits(b, HY_ARITH_ADDI, on_bits(b, HY_ARITH_ANDI, above, 0x7FFFFF), root_half);
  MlirValue f = add(b, hy_reinterpret(b, m, hy_type(x)), -1);
  return fused(b, evaluate(b, (Polynomial)POLYNOMIAL(log_f32), f), multiply(b, f, f), f);
}

static MlirValue with_log_limits(HyBuilder *b, MlirValue x, MlirValue usual) {
  MlirValue edge = hy_select(b, compare(b, HY_OEQ, x, 0), number(b, x, -INFINITY), number(b, x, NAN));
  MlirValue positive = hy_select(b, compare(b, HY_OEQ, x, INFINITY), x, usual);
  return hy_select(b, compare(b, HY_OGT, x, 0), positive, edge);
}

static MlirValue logarithm(HyBuilder *b, MlirValue x, bool base_two) {
  MlirValue subnormal = compare(b, HY_OLT, x, 0x1p-126);
  MlirValue exponent;
  MlirValue rest = log_of_fraction(b, hy_select(b, subnormal, multiply(b, x, number(b, x, 0x1p23)), x), &exponent);
  exponent = hy_binary(b, HY_ARITH_SUBF, exponent, hy_select(b, subnormal, number(b, x, 23), number(b, x, 0)));
  MlirValue usual = base_two ? add_multiple(b, exponent, rest, M_LOG2E) : add_multiple(b, rest, exponent, M_LN2);
  return with_log_limits(b, x, usual);
}

MlirValue hy_inline_log(HyBuilder *b, MlirValue x) {
  return logarithm(b, x, false);
}

MlirValue hy_inline_log2(HyBuilder *b, MlirValue x) {
  return logarithm(b, x, true);
}

MlirValue hy_inline_log1p(HyBuilder *b, MlirValue x) {
  MlirValue sum = add(b, x, 1);
  MlirValue exponent;
  MlirValue rest = log_of_fraction(b, sum, &exponent);
  /* What rounding took from the sum comes back, times the derivative. */
  MlirValue lost = hy_binary(b, HY_ARITH_SUBF, x, add(b, sum, -1));
  rest = hy_binary(b, HY_ARITH_ADDF, rest, hy_binary(b, HY_ARITH_DIVF, lost, sum));
  return hy_select(b, compare(b, HY_OEQ, x, 0), x, with_log_limits(b, sum, add_multiple(b, rest, exponent, M_LN2)));
}

/* The sine of x - turns pi, negated if `parity` is odd. */
static MlirValue reduced_sine(HyBuilder *b, MlirValue x, MlirValue turns, MlirValue parity) {
  /* The parts are all positive, which keeps the sign of a zero. */
  static const double pi[] = {0x1.921fb4p1, 0x1.4442dp-23, 0x1.846988p-47};
  MlirValue r = x;
  for (int i = 0; i < HY_COUNT(pi); i++)
    r = add_multiple(b, r, turns, -pi[i]);
  MlirValue square = multiply(b, r, r);
  /* Adding +0 keeps it too. */
  MlirValue excess = fused(b, evaluate(b, (Polynomial)POLYNOMIAL(sin_f32), square), square, number(b, x, 0));
  MlirValue signed_r = hy_binary(b, HY_ARITH_XORI, hy_as_integer(b, r), on_bits(b, HY_ARITH_SHLI, parity, 31));
  r = hy_reinterpret(b, signed_r, hy_type(x));
  return fused(b, r, excess, r);
}

MlirValue hy_inline_sin(HyBuilder *b, MlirValue x) {
  Rounded turns = round_product(b, x, M_1_PI, 0);
  return reduced_sine(b, x, turns.value, turns.bits);
}

MlirValue hy_inline_cos(HyBuilder *b, MlirValue x) {
  Rounded turns = round_product(b, add_multiple(b, number(b, x, 0.5), x, M_1_PI), 1, 0);
  return reduced_sine(b, x, add(b, turns.value, -0.5), turns.bits);
}

MlirValue hy_refine_rsqrt(HyBuilder *b, MlirValue x, MlirValue estimate, MlirValue *failed) {
  /* With x estimate^2 = 1 + e, the answer is estimate (1 - e/2 + 3e^2/8 - ...). A Newton step stops a term too soon. */
  MlirValue e = fused(b, multiply(b, x, estimate), estimate, number(b, x, -1));
  *failed = hy_not(b, compare(b, HY_OLT, hy_unary(b, HY_MATH_ABSF, e), 1));
  return fused(b, multiply(b, estimate, e), add_multiple(b, number(b, x, -0.5), e, 0.375), estimate);
}
