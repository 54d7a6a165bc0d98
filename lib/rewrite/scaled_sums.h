/* What the steps that move a maximum into or out of the loop of its sums share. */
#ifndef HY_REWRITE_SCALED_SUMS_H
#define HY_REWRITE_SCALED_SUMS_H

#include "analysis/rescaling.h"

/* Moves `b` into a loop over the sum's row, if it has one, and gives the index of the element there. */
const HyLinear *hy_open_sum(HyBuilder *b, const HyScaledSum *sum);

/* Moves `b` into a branch that runs if the top has risen, and gives the factor by which the sums then fade. */
MlirValue hy_open_correction(HyBuilder *b, const HyRescaling *rescaling, MlirValue old, MlirValue top);

/* Lets each product that is a term of the sum, and has no other use, fuse with its add. */
void hy_fuse_terms(HyArena *arena, const HyUpdate *sum);

/* `score - top`, but 0 where both are infinity. The source may never subtract a score from the top that it has become,
 * and so have no NaN there. */
MlirValue hy_tied_difference(HyBuilder *b, MlirValue score, MlirValue top);
bool hy_is_tied_difference(MlirOperation op);

#endif
