/* Gives a known limit to a loop whose bound may be any number, so that steps can compute with its bounds.
 *
 *                                    if -2**48 <= n <= 2**48:
 *   for t in range(n): ...    =>       for t in range(min(max(n, -2**48), 2**48)): ...
 *                                    else:
 *                                      for t_long in serial(n): ...
 *
 * The test stands as far out as it can, so a perfect nest stays perfect. */
#ifndef HY_SCHEDULE_STEPS_LIMIT_BOUNDS_H
#define HY_SCHEDULE_STEPS_LIMIT_BOUNDS_H

#include "ir/loop.h"

/* The loop and those around and inside it remain the same operations. A loop with modest bounds is left as it is. */
void hy_limit_bounds(HyArena *arena, MlirOperation loop);

#endif
