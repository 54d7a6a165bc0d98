#include "support/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct {
  const char *name;
  int bits;
} dtypes[HY_DTYPE_COUNT] = {
    {"bool", 1},     {"int8", 8},       {"int16", 16},       {"int32", 32},        {"int64", 64},      {"uint8", 8},
    {"uint16", 16},  {"uint32", 32},    {"uint64", 64},      {"float16", 16},      {"bfloat16", 16},   {"float32", 32},
    {"float64", 64}, {"complex64", 64}, {"complex128", 128}, {"float8_e4m3fn", 8}, {"float8_e5m2", 8},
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

static bool is_float8(HyDtype dtype) {
  return dtype == HY_FLOAT8_E4M3FN || dtype == HY_FLOAT8_E5M2;
}

bool hy_dtype_is_float(HyDtype dtype) {
  return (dtype >= HY_FLOAT16 && dtype <= HY_FLOAT64) || is_float8(dtype);
}

bool hy_dtype_is_half(HyDtype dtype) {
  return dtype == HY_FLOAT16 || dtype == HY_BFLOAT16 || is_float8(dtype);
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

/* True if `wide` can stand for every value of `narrow`. As in NumPy, float64 can stand for anything. As in
 * ml_dtypes, a float8 can stand for an integer of 8 bits, and float16 cannot for a float8. */
static bool holds(HyDtype wide, HyDtype narrow) {
  if (wide == narrow || narrow == HY_BOOL || wide == HY_FLOAT64)
    return true;
  if (is_float8(wide))
    return narrow == HY_INT8 || narrow == HY_UINT8;
  if (is_float8(narrow) && wide == HY_FLOAT16)
    return false;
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

HyFloatFormat hy_float_format(HyDtype dtype) {
  switch (dtype) {
  case HY_FLOAT8_E4M3FN:
    return (HyFloatFormat){3, 7, 448, 0x1p-6, 448};
  case HY_FLOAT8_E5M2:
    return (HyFloatFormat){2, 15, 57344, 0x1p-14, INFINITY};
  case HY_FLOAT16:
    return (HyFloatFormat){10, 15, 65504, 0x1p-14, INFINITY};
  case HY_BFLOAT16:
    return (HyFloatFormat){7, 127, 0x1.FEp127, FLT_MIN, INFINITY};
  case HY_FLOAT32:
    return (HyFloatFormat){23, 127, FLT_MAX, FLT_MIN, INFINITY};
  default:
    return (HyFloatFormat){52, 1023, DBL_MAX, DBL_MIN, INFINITY};
  }
}

double hy_dtype_decode(HyDtype dtype, uint64_t bits) {
  HyFloatFormat format = hy_float_format(dtype);
  uint64_t sign = UINT64_C(1) << (hy_dtype_bits(dtype) - 1), one = UINT64_C(1) << format.fraction_bits;
  uint64_t fraction = bits & (one - 1);
  int exponent = (int)((bits & (sign - 1)) >> format.fraction_bits);
  double size = ldexp((double)(exponent ? one + fraction : fraction),
                      (exponent ? exponent : 1) - format.bias - format.fraction_bits);
  if (size > format.largest)
    size = fraction ? NAN : INFINITY;
  return bits & sign ? -size : size;
}

double hy_dtype_round(HyDtype dtype, double value) {
  HyFloatFormat format = hy_float_format(dtype);
  if (isnan(value) || format.largest == DBL_MAX)
    return value;
  if (isfinite(value)) {
    int unit = ilogb(fmax(fabs(value), format.least_normal)) - format.fraction_bits;
    value = ldexp(nearbyint(ldexp(value, -unit)), unit);
  }
  return fabs(value) > format.largest ? copysign(isinf(format.greatest) ? INFINITY : NAN, value) : value;
}

int64_t hy_dtype_wrap(HyDtype dtype, int64_t value) {
  int unused = 64 - hy_dtype_bits(dtype);
  uint64_t high = (uint64_t)value << unused;
  return hy_dtype_is_signed(dtype) ? (int64_t)high >> unused : (int64_t)(high >> unused);
}
