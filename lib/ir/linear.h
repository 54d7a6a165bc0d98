/* Index expressions as sums of scaled terms. Coefficients wrap at 64 bits, as the IR's arithmetic does. */
#ifndef HY_IR_LINEAR_H
#define HY_IR_LINEAR_H

#include "ir/builder.h"

#include <mlir-c/AffineMap.h>

typedef struct HyLinear HyLinear;

/* `scale * value`, or, without a value, `scale * floor(numerator / divisor)`. Values have type `index`. */
typedef struct HyTerm {
  int64_t scale;
  MlirValue value;
  const HyLinear *numerator;
  int64_t divisor;
} HyTerm;

/* Immutable. No two terms are alike, and no scale is 0. */
struct HyLinear {
  int64_t constant;
  const HyTerm *items;
  int count;
};

typedef HY_LIST(HyLinear) HyLinears;

HyLinear hy_linear_constant(int64_t constant);
/* The value as one term, without looking at how it is computed. */
HyLinear hy_linear_atom(HyArena *arena, MlirValue value);
/* Looks through arithmetic and `affine.apply`. The result equals the value modulo 2^64. */
HyLinear hy_linear_of(HyArena *arena, MlirValue value);
/* The same, but one term if the arithmetic might overflow, so that the result equals the value. */
HyLinear hy_linear_exact(HyArena *arena, MlirValue value);
/* One result of an affine map whose inputs start at operand `first` of `op`. False if it is not linear. */
bool hy_linear_of_map(HyArena *arena, MlirAffineMap map, int result, MlirOperation op, int first, HyLinear *linear);

/* a + scale * b. */
HyLinear hy_linear_add(HyArena *arena, HyLinear a, int64_t scale, HyLinear b);
HyLinear hy_linear_shift(HyLinear a, int64_t by);
HyLinear hy_linear_scale(HyArena *arena, HyLinear a, int64_t scale);
HyLinear hy_linear_floordiv(HyArena *arena, HyLinear a, int64_t divisor);
HyLinear hy_linear_substitute(HyArena *arena, HyLinear a, MlirValue value, HyLinear by);

/* True if two such expressions can be scaled by each other's coefficients, and added, and no coefficient wraps. */
bool hy_linear_is_small(HyLinear a);
/* Rewrites `*slack >= 0` without one of its quotients. False unless it is small, and the quotient's scale is 1 or -1.
 */
bool hy_linear_clear_quotient(HyArena *arena, HyLinear *slack, const HyTerm *quotient);

bool hy_linear_equal(HyLinear a, HyLinear b);
/* True if a - b is a constant. */
bool hy_linear_distance(HyLinear a, HyLinear b, int64_t *distance);
/* Equal expressions hash alike. */
uint64_t hy_linear_hash(HyLinear a);
/* The scale of the value's own term, or 0. It may also stand in a quotient: see hy_linear_uses. */
int64_t hy_linear_scale_of(HyLinear a, MlirValue value);
bool hy_linear_uses(HyLinear a, MlirValue value);
/* Adds the values that it uses, quotients included, unless the list has them. */
void hy_linear_values(HyArena *arena, HyLinear a, HyValues *values);
/* True if it uses a value made inside `op`. */
bool hy_linear_inside(HyLinear a, MlirOperation op);

/* Computes it with `arith`. */
MlirValue hy_linear_value(HyBuilder *b, HyLinear a);
/* A map with these results, whose inputs are added to `operands`. */
MlirAffineMap hy_linear_map(HyArena *arena, MlirContext context, const HyLinear *results, int count,
                            HyValues *operands);

#endif
