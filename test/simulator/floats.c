/* Floats of every width are computed as doubles. An approximate instruction gets the exact answer. */
#include "test/simulator/simulator.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

enum { TF32_UNUSED = 0x1FFF };

typedef union Bits {
  uint64_t wide_bits;
  uint32_t bits;
  double wide;
  float single;
} Bits;

double sim_decode(Type type, uint64_t bits) {
  if (type.bits == 64)
    return (Bits){.wide_bits = bits}.wide;
  if (type.kind == '4') {
    int exponent = (int)(bits >> 3 & 15), fraction = (int)(bits & 7);
    double magnitude = (bits & 127) == 127 ? NAN : exponent ? ldexp(8 + fraction, exponent - 10) : ldexp(fraction, -9);
    return bits >> 7 & 1 ? -magnitude : magnitude;
  }
  if (type.kind == '5')
    bits <<= 8; /* It is the top of a float16. */
  if (type.kind == 't')
    bits &= ~(uint64_t)TF32_UNUSED;
  if (type.bits == 32 || type.kind == 'h')
    return (Bits){.bits = (uint32_t)bits << (32 - type.bits)}.single;
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  double magnitude = exponent ? (1024.0 + fraction) * (1U << exponent) * 0x1p-25 : fraction * 0x1p-24;
  if (exponent == 31)
    magnitude = fraction ? NAN : INFINITY;
  return bits >> 15 & 1 ? -magnitude : magnitude;
}

uint64_t sim_encode(Type type, double value) {
  if (type.bits == 64)
    return (Bits){.wide = value}.wide_bits;
  if (isnan(value))
    return (UINT64_C(1) << (type.bits - 1)) - 1;
  if (type.bits == 32)
    return (Bits){.single = (float)value}.bits;
  int fraction_bits = type.kind == 'h' ? 7 : type.kind == '4' ? 3 : type.bits - 6;
  int lowest = type.kind == 'h' ? -126 : type.kind == '4' ? -6 : -14;
  /* e4m3 has no infinity, and what converts to it saturates. */
  uint64_t sign = UINT64_C(1) << (type.bits - 1);
  uint64_t infinity = sign - (type.kind == '4' ? 2 : UINT64_C(1) << fraction_bits), bits = infinity;
  if (!isinf(value)) {
    int exponent = value == 0 || ilogb(value) < lowest ? lowest : ilogb(value);
    bits =
        ((uint64_t)(exponent - lowest) << fraction_bits) + (uint64_t)fabs(rint(ldexp(value, fraction_bits - exponent)));
  }
  return (bits < infinity ? bits : infinity) | (signbit(value) ? sign : 0);
}

static double flushed(const Instruction *at, Type type, double value) {
  return HAS(at, ftz) && fabs(value) < (type.bits == 64 ? DBL_MIN : FLT_MIN) ? copysign(0, value) : value;
}

static double read_float(const Instruction *at, Type type, uint64_t bits) {
  return flushed(at, type, sim_decode(type, bits));
}

static uint64_t write_float(const Instruction *at, double value) {
  if (HAS(at, sat))
    value = value > 0 ? fmin(value, 1) : 0;
  if (HAS(at, relu) && value < 0)
    value = 0;
  uint64_t bits = sim_encode(at->type, value);
  if (HAS(at, satfinite) && isinf(sim_decode(at->type, bits)))
    bits--;
  return HAS(at, ftz) ? sim_encode(at->type, read_float(at, at->type, bits)) : bits;
}

bool sim_compare(const Instruction *at, uint64_t x, uint64_t y) {
  Type type = at->type;
  type.is_pair = false;
  x = sim_extend(type, x);
  y = sim_extend(type, y);
  bool is_less = type.kind == 's' ? (int64_t)x < (int64_t)y : x < y, is_equal = x == y;

  if (sim_is_float(type)) {
    double a = read_float(at, type, x), b = read_float(at, type, y);
    if (isunordered(a, b))
      return HAS(at, nan) || HAS(at, equ) || HAS(at, neu) || HAS(at, ltu) || HAS(at, leu) || HAS(at, gtu) ||
             HAS(at, geu);
    is_less = a < b;
    is_equal = a == b;
  }
  bool at_most = HAS(at, le) || HAS(at, leu), at_least = HAS(at, ge) || HAS(at, geu);
  if (is_equal)
    return HAS(at, num) || HAS(at, eq) || HAS(at, equ) || at_most || at_least;
  if (HAS(at, num) || HAS(at, ne) || HAS(at, neu))
    return true;
  return is_less ? HAS(at, lt) || HAS(at, ltu) || at_most : HAS(at, gt) || HAS(at, gtu) || at_least;
}

static uint64_t to_integer(const Instruction *at, double value) {
  int bits = at->type.bits - (at->type.kind == 's');
  if (isnan(value))
    return at->source.bits == 64 || at->type.bits == 64 ? UINT64_C(1) << (at->type.bits - 1) : 0;
  if (value >= ldexp(1, bits))
    return UINT64_MAX >> (64 - bits);
  if (at->type.kind != 's')
    return value > 0 ? (uint64_t)value : 0;
  return (uint64_t)(int64_t)fmax(value, -ldexp(1, bits));
}

static uint64_t to_tf32(const Instruction *at, uint32_t x) {
  uint32_t half = TF32_UNUSED / 2 + (HAS(at, rna) || x & (TF32_UNUSED + 1));
  if (isnan(sim_decode(at->source, x)))
    return INT32_MAX;
  return (x + (HAS(at, rz) ? 0 : half)) & ~(uint32_t)TF32_UNUSED;
}

static uint64_t convert(const Instruction *at, uint64_t x) {
  Type from = at->source;
  if (at->type.kind == 't')
    return to_tf32(at, (uint32_t)x);
  if (!sim_is_float(from)) {
    x = sim_extend(from, x);
    if (at->type.bits == 32) /* By way of a double it would round twice. */
      return write_float(at, from.kind == 's' ? (float)(int64_t)x : (float)x);
    return write_float(at, from.kind == 's' ? (double)(int64_t)x : (double)x);
  }
  double value = read_float(at, from, x);
  if (HAS(at, rni) || HAS(at, rzi))
    value = HAS(at, rni) ? rint(value) : trunc(value);
  if (HAS(at, rmi) || HAS(at, rpi))
    value = HAS(at, rmi) ? floor(value) : ceil(value);
  return sim_is_float(at->type) ? write_float(at, value) : to_integer(at, value);
}

static double extreme(const Instruction *at, double x, double y) {
  if (isunordered(x, y))
    return HAS(at, NaN) ? NAN : fmax(x, y);
  bool is_less = x < y || (x == y && signbit(x));
  return is_less == (at->opcode == OP_min) ? x : y;
}

static double evaluate(const Instruction *at, double x, double y, double z) {
  static double (*const functions[])(double) = {[OP_sqrt] = sqrt, [OP_ex2] = exp2, [OP_lg2] = log2,
                                                [OP_sin] = sin,   [OP_cos] = cos,  [OP_tanh] = tanh};
  switch (at->opcode) {
  case OP_add:
    return x + y;
  case OP_sub:
    return x - y;
  case OP_mul:
    return x * y;
  case OP_div:
    return x / y;
  case OP_fma:
  case OP_mad:
    return at->type.bits == 32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
  case OP_abs:
    return fabs(x);
  case OP_neg:
    return -x;
  case OP_min:
  case OP_max:
    return extreme(at, x, y);
  case OP_rcp:
    return 1 / x;
  case OP_rsqrt:
    return 1 / sqrt(x);
  default:
    if ((int)at->opcode >= HY_COUNT(functions) || !functions[at->opcode])
      sim_report("the simulator lacks this instruction for floats");
    return functions[at->opcode](x);
  }
}

/* `shift` picks the half of a pair. */
static __attribute__((noinline)) uint64_t compute_one(const Instruction *at, const uint64_t *x, int shift) {
  Type type = at->type;
  uint64_t sign = UINT64_C(1) << (type.bits - 1);
  if (at->opcode == OP_cvt && at->source.is_pair)
    return convert(at, shift ? x[0] >> at->source.bits : x[0]);
  if (at->opcode == OP_cvt)
    return convert(at, x[type.is_pair && shift == 0]);
  if (at->opcode == OP_copysign)
    return (x[0] & sign) | (x[1] & (sign - 1));
  return write_float(at, evaluate(at, read_float(at, type, x[0] >> shift), read_float(at, type, x[1] >> shift),
                                  read_float(at, type, x[2] >> shift)));
}

uint64_t sim_compute_float(const Instruction *at, const uint64_t *x) {
  bool is_directed = HAS(at, rz) || HAS(at, rm) || HAS(at, rp);
  if (is_directed)
    fesetround(HAS(at, rz) * FE_TOWARDZERO + HAS(at, rm) * FE_DOWNWARD + HAS(at, rp) * FE_UPWARD);
  uint64_t result = compute_one(at, x, 0);
  if (at->type.is_pair)
    result |= compute_one(at, x, at->type.bits) << at->type.bits;
  if (is_directed)
    fesetround(FE_TONEAREST);
  return result;
}
