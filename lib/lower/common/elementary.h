/* Maths functions as inline code, for scalars and vectors alike. They need a fused multiply-add, are within 4 ULP, and
 * treat NaN, infinities and subnormals as the C library does. */
#ifndef HY_LOWER_COMMON_ELEMENTARY_H
#define HY_LOWER_COMMON_ELEMENTARY_H

#include "lower/common/emit.h"

/* For f32 and f64. */
MlirValue hy_inline_exp(HyBuilder *b, MlirValue x);
MlirValue hy_inline_exp2(HyBuilder *b, MlirValue x);
MlirValue hy_inline_expm1(HyBuilder *b, MlirValue x);
MlirValue hy_inline_tanh(HyBuilder *b, MlirValue x);

/* For f32. */
MlirValue hy_inline_log(HyBuilder *b, MlirValue x);
MlirValue hy_inline_log2(HyBuilder *b, MlirValue x);
MlirValue hy_inline_log1p(HyBuilder *b, MlirValue x);
MlirValue hy_inline_erf(HyBuilder *b, MlirValue x);

/* For f32, and wrong where the magnitude of x exceeds HY_LARGEST_INLINE_ANGLE. */
#define HY_LARGEST_INLINE_ANGLE 0x1p17
MlirValue hy_inline_sin(HyBuilder *b, MlirValue x);
MlirValue hy_inline_cos(HyBuilder *b, MlirValue x);

/* Refines an f32 estimate of 11 bits. `*failed` marks the lanes where there was none: x is not positive and normal. */
MlirValue hy_refine_rsqrt(HyBuilder *b, MlirValue x, MlirValue estimate, MlirValue *failed);

#endif
