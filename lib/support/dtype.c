#include "support/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
  const char *name;
  int bits;
} dtypes[HY_DTYPE_COUNT] = {
    {"bool", 1},      {"int8", 8},     {"int16", 16},   {"int32", 32},     {"int64", 64},
    {"uint8", 8},     {"uint16", 16},  {"uint32", 32},  {"uint64", 64},    {"float16", 16},
    {"bfloat16", 16}, {"float32", 32}, {"float64", 64}, {"complex64", 64}, {"complex128", 128},
};

const char *hy_dtype_name(HyDtype dtype) {
  return dtypes[dtype].name;
}

bool hy_dtype_from_name(const char *name, size_t length, HyDtype *dtype) {
  for (int i = 0; i < HY_DTYPE_COUNT; i++) {
    if (strlen(dtypes[i].name) == length && memcmp(dtypes[i].name, name, length) == 0) {
      *dtype = (HyDtype)i;
      return true;
    }
  }
  return false;
}

int hy_dtype_bits(HyDtype dtype) {
  return dtypes[dtype].bits;
}

int hy_dtype_bytes(HyDtype dtype) {
  return (dtypes[dtype].bits + 7) / 8;
}

bool hy_dtype_is_signed(HyDtype dtype) {
  return dtype >= HY_INT8 && dtype <= HY_INT64;
}

bool hy_dtype_is_unsigned(HyDtype dtype) {
  return dtype >= HY_UINT8 && dtype <= HY_UINT64;
}

bool hy_dtype_is_integer(HyDtype dtype) {
  return hy_dtype_is_signed(dtype) || hy_dtype_is_unsigned(dtype);
}

bool hy_dtype_is_float(HyDtype dtype) {
  return dtype >= HY_FLOAT16 && dtype <= HY_FLOAT64;
}

bool hy_dtype_is_half(HyDtype dtype) {
  return dtype == HY_FLOAT16 || dtype == HY_BFLOAT16;
}

bool hy_dtype_is_complex(HyDtype dtype) {
  return dtype == HY_COMPLEX64 || dtype == HY_COMPLEX128;
}

HyDtype hy_dtype_of_parts(HyDtype dtype) {
  if (!hy_dtype_is_complex(dtype))
    return dtype;
  return dtype == HY_COMPLEX64 ? HY_FLOAT32 : HY_FLOAT64;
}

HyDtype hy_dtype_as_complex(HyDtype dtype) {
  return hy_dtype_promote(hy_dtype_of_parts(dtype), HY_FLOAT32) == HY_FLOAT32 ? HY_COMPLEX64 : HY_COMPLEX128;
}

/* True if `wide` can stand for every value of `narrow`. As in NumPy, float64 can stand for anything. */
static bool holds(HyDtype wide, HyDtype narrow) {
  if (wide == narrow || narrow == HY_BOOL || wide == HY_FLOAT64)
    return true;
  if (hy_dtype_is_float(narrow) && !hy_dtype_is_float(wide))
    return false;
  if (hy_dtype_is_signed(narrow) && hy_dtype_is_unsigned(wide))
    return false;
  return hy_dtype_bits(wide) > hy_dtype_bits(narrow);
}

HyDtype hy_dtype_promote(HyDtype a, HyDtype b) {
  if (hy_dtype_is_complex(a) || hy_dtype_is_complex(b))
    return hy_dtype_as_complex(hy_dtype_promote(hy_dtype_of_parts(a), hy_dtype_of_parts(b)));
  if (holds(a, b))
    return a;
  if (holds(b, a))
    return b;
  bool integers = hy_dtype_is_integer(a) && hy_dtype_is_integer(b);
  for (int wide = integers ? HY_INT16 : HY_FLOAT32; wide < HY_FLOAT64; wide++)
    if (holds((HyDtype)wide, a) && holds((HyDtype)wide, b))
      return (HyDtype)wide;
  return HY_FLOAT64;
}

/* `digits` counts the significand's bits, and the exponents are those of frexp for the normal numbers. */
static double round_to_format(double value, int digits, int min_exponent, int max_exponent) {
  if (!isfinite(value))
    return value;
  int exponent = 0;
  (void)frexp(value, &exponent);
  int unit = (exponent < min_exponent ? min_exponent : exponent) - digits;
  double rounded = ldexp(nearbyint(ldexp(value, -unit)), unit);
  return fabs(rounded) >= ldexp(1, max_exponent) ? copysign(INFINITY, value) : rounded;
}

double hy_dtype_round(HyDtype dtype, double value) {
  switch (dtype) {
  case HY_FLOAT16:
    return round_to_format(value, 11, -13, 16);
  case HY_BFLOAT16:
    return round_to_format(value, 8, -125, 128);
  case HY_FLOAT32:
    return round_to_format(value, 24, -125, 128);
  default:
    return value;
  }
}

int64_t hy_dtype_wrap(HyDtype dtype, int64_t value) {
  int unused = 64 - hy_dtype_bits(dtype);
  uint64_t high = (uint64_t)value << unused;
  return hy_dtype_is_signed(dtype) ? (int64_t)high >> unused : (int64_t)(high >> unused);
}
