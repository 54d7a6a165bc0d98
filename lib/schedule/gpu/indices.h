/* Index arithmetic beyond the linear. It folds what it can, and keeps ranges that interval arithmetic can follow. */
#ifndef HY_SCHEDULE_GPU_INDICES_H
#define HY_SCHEDULE_GPU_INDICES_H

#include "ir/loop.h"

HyLinear hy_least(HyBuilder *b, HyLinear x, HyLinear y);
HyLinear hy_greatest(HyBuilder *b, HyLinear x, HyLinear y);

/* Operands are not negative. A product that no loop could count up to is cut down. */
HyLinear hy_product(HyBuilder *b, HyLinear x, HyLinear y);
HyLinear hy_quotient(HyBuilder *b, HyLinear x, HyLinear y);
HyLinear hy_remainder(HyBuilder *b, HyLinear x, HyLinear y);
HyLinear hy_groups_of(HyArena *arena, HyLinear count, int64_t size);

/* A null condition holds, and these give one where that is known. */
MlirValue hy_below(HyBuilder *b, HyLinear x, HyLinear y);
MlirValue hy_and(HyBuilder *b, MlirValue x, MlirValue y);

/* The number of iterations, whatever the bounds, and the first of them. */
HyLinear hy_count_iterations(HyBuilder *b, HyBounds bounds, HyLinear *first);

/* True if the expression is sure to be a multiple of `factor`. */
bool hy_is_multiple(HyArena *arena, HyLinear x, int64_t factor);

/* Finds an expression of values made outside `root` that `x` never exceeds. */
bool hy_find_limit(HyArena *arena, HyLinear x, MlirOperation root, HyLinear *limit);

/* The expression with its values replaced as the map says. */
HyLinear hy_mapped_linear(HyArena *arena, const HyMap *map, HyLinear x);

int64_t hy_power_of_two_from(double x);

#endif
