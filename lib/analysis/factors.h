/* Finds how a kernel at stage `hybrid` may be shared among devices that each run all of it on a part of its tensors. */
#ifndef HY_ANALYSIS_FACTORS_H
#define HY_ANALYSIS_FACTORS_H

#include "ir/ir.h"
#include "support/map.h"

typedef struct HyTensorAxis {
  MlirValue tensor;
  int axis;
} HyTensorAxis;

/* Axes that the same loops walk. Suppose that it has no obstacle, and that they have one size and are cut alike, into
 * parts that are not empty. Then a run on each part gives that part of each tensor with such an axis, a term of each
 * summed tensor, and the whole of every other. */
typedef struct HyFactor {
  HY_LIST(HyTensorAxis) axes;
  HyOps loops;
  HyValues summed;
  const char *obstacle; /* For the user. It names a loop, if there is one to name. */
} HyFactor;

typedef HY_LIST(HyFactor *) HyFactors;

/* Each axis of each tensor is in one. A size that is a constant cannot be cut. */
HyFactors hy_factors(HyArena *arena, MlirOperation function);

/* For the files of this analysis. */

/* Gives the factor an obstacle, unless it has one: "loop 'i' (k.py:3) " and then the text. */
void hy_block_factor(HyArena *arena, HyFactor *factor, MlirOperation loop, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* The factor's loop that is or holds `op`, or null. */
MlirOperation hy_factor_loop_around(const HyFactor *factor, MlirOperation op);
bool hy_factor_cuts(const HyFactor *factor, MlirValue tensor);
/* Sets `summed`, or else an obstacle, from what the loops store outside their own part. */
void hy_find_factor_sums(HyArena *arena, HyFactor *factor);

#endif
