/* Proves that a value fits a narrower type than its own, from how it is computed. */
#ifndef HY_ANALYSIS_NARROW_H
#define HY_ANALYSIS_NARROW_H

#include "ir/range.h"

/* For an integer of any width, read as signed. */
HyRange hy_integer_range(MlirValue value);

/* True for a float that is always a bfloat16: one that was widened, a small whole number, or a choice among such.
 * Scaling by a power of two keeps it one, unless the result is subnormal. */
bool hy_is_bfloat16_value(MlirValue value);

#endif
