/* The element types of the language. */
#ifndef HY_SUPPORT_DTYPE_H
#define HY_SUPPORT_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum HyDtype {
  HY_BOOL,
  HY_INT8,
  HY_INT16,
  HY_INT32,
  HY_INT64,
  HY_UINT8,
  HY_UINT16,
  HY_UINT32,
  HY_UINT64,
  HY_FLOAT16,
  HY_BFLOAT16,
  HY_FLOAT32,
  HY_FLOAT64,
  HY_COMPLEX64, /* In the IR, a tensor of these is one of floats with a last axis of 2. */
  HY_COMPLEX128,
  HY_FLOAT8_E4M3FN,
  HY_FLOAT8_E5M2,
  HY_DTYPE_COUNT
} HyDtype;

/* NumPy's name for it. */
const char *hy_dtype_name(HyDtype dtype);
bool hy_dtype_from_name(const char *name, size_t length, HyDtype *dtype);

/* A bool has one bit and takes one byte. */
int hy_dtype_bits(HyDtype dtype);
int hy_dtype_bytes(HyDtype dtype);

/* A bool is none of these. */
bool hy_dtype_is_signed(HyDtype dtype);
bool hy_dtype_is_unsigned(HyDtype dtype);
bool hy_dtype_is_integer(HyDtype dtype);
bool hy_dtype_is_float(HyDtype dtype);
/* Half precision or less: the floats that are computed on in float32. */
bool hy_dtype_is_half(HyDtype dtype);
bool hy_dtype_is_complex(HyDtype dtype);
/* That of a complex number's two parts; any other dtype is its own. */
HyDtype hy_dtype_of_parts(HyDtype dtype);
/* The narrowest complex dtype that holds it. */
HyDtype hy_dtype_as_complex(HyDtype dtype);

/* The language's `promote`: NumPy's `promote_types` with ml_dtypes' rules, and float32 for bfloat16 with float16. */
HyDtype hy_dtype_promote(HyDtype a, HyDtype b);

typedef struct HyFloatFormat {
  int fraction_bits, bias;
  double largest, least_normal;
  double greatest; /* Infinity, or else `largest`. A format without infinities has one NaN of each sign, all ones. */
} HyFloatFormat;

HyFloatFormat hy_float_format(HyDtype dtype);
/* The value that the low bits stand for in a float dtype. */
double hy_dtype_decode(HyDtype dtype, uint64_t bits);
/* The nearest value of a float dtype, ties to even. Where there is no infinity, what overflows is NaN. */
double hy_dtype_round(HyDtype dtype, double value);
/* The low bits of `value`, extended by the sign of an integer dtype. */
int64_t hy_dtype_wrap(HyDtype dtype, int64_t value);

#endif
