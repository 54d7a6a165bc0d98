/* Cheap bounds on index values, by interval arithmetic. */
#ifndef HY_IR_RANGE_H
#define HY_IR_RANGE_H

#include "ir/linear.h"

/* Inclusive. INT64_MIN to INT64_MAX means that nothing is known. */
typedef struct HyRange {
  int64_t low, high;
} HyRange;

/* Holds wherever the expression's values are defined. It ignores enclosing conditions. */
HyRange hy_range_of(HyLinear linear);
HyRange hy_value_range(MlirValue value);

/* The expression with a constant for each quotient that can have only one value. */
HyLinear hy_without_settled_quotients(HyArena *arena, HyLinear linear);

/* True if the expression stays far from overflow, so that it may be treated as an unbounded integer. */
bool hy_linear_fits(HyLinear linear);

#endif
