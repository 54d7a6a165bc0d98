/* Weights against a maximum that an earlier launch has kept: `exp(score - top[i])`. */
#ifndef HY_SCHEDULE_TILES_WEIGHTS_H
#define HY_SCHEDULE_TILES_WEIGHTS_H

#include "schedule/tiles/program.h"

/* On the declaration of a temporary that holds the maxima of scores. */
#define HY_KEPT_MAXIMA "hybrid.kept_maxima"
/* Two launches may round a score differently. Beyond this a weight would notice, so plain loops must take over. */
enum { HY_LARGEST_REPEATED_SCORE = 1 << 13 };

/* The scores of such weights in a term. */
HyValues hy_kept_scores(HyAlgebra *a, MlirValue term);
/* Computes them as a sweep does its own. One whose score is just a scaled sum becomes NaN if the top is too large. */
MlirValue hy_with_quick_weights(HyProgram *program, MlirValue term);

/* A weight may be rounded against any top. So the factors beside it may enter its rounding to bfloat16, which then
 * leaves one piece, and a sum of weights may do without the rounding. */
MlirValue hy_rounded_last(HyAlgebra *a, MlirValue factor);
MlirValue hy_unrounded(HyAlgebra *a, MlirValue term);

/* If a score is a sum's symbol times positive constants, gives their product and that symbol. Else 0. */
double hy_score_scale(const HyAlgebra *a, MlirValue score, MlirValue *symbol);

#endif
