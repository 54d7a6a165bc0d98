/* Decides which folds are stored and which are computed again wherever they are needed, and deals the writes to nests.
 *
 * A score, which is a product for each of two things, is never stored. Any other fold inside another is a statistic: it
 * gets a temporary, and a nest that fills it first. So does a modest product that is an operand of another.
 *
 *   dv[j, d] = sum over i of exp(s(i, j) - max of s(i, .)) * g[i, d]
 *       =>    top[i] = max of s(i, .)    and then    dv[j, d] = sum over i of exp(s(i, j) - top[i]) * g[i, d]
 */
#ifndef HY_SCHEDULE_TILES_STATISTICS_H
#define HY_SCHEDULE_TILES_STATISTICS_H

#include "schedule/tiles/writes.h"

/* The writes of one nest have the same runs. */
typedef HY_LIST(HyWrites) HyNests;

/* Takes writes of whole tensors, and declares the temporaries at `b`. With `shares`, writes that have scores in common
 * share a nest. NULL, or why it cannot. */
const char *hy_deal_to_nests(HyBuilder *b, HyAlgebra *a, HyWrites writes, bool shares, HyNests *nests);

/* The scores in a formula, however deep. */
HyValues hy_scores_in(HyAlgebra *a, MlirValue formula);
/* True if two of its operands each follow one of the variables that the other does not. */
bool hy_has_sides_among(HyAlgebra *a, MlirValue score, HyFollows variables);

#endif
