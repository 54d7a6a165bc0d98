/* Exact reasoning about limits: expressions of indices that must not be negative. */
#ifndef HY_ANALYSIS_LIMITS_H
#define HY_ANALYSIS_LIMITS_H

#include "ir/linear.h"

/* True if isl proves the limit at that position from the others. It knows nothing of the bounds of loops. */
bool hy_limit_is_implied(HyArena *arena, HyLinears limits, int position);

#endif
