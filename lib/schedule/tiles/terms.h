/* Reads what one iteration does to a value that its loop carries as terms of a reduction. */
#ifndef HY_SCHEDULE_TILES_TERMS_H
#define HY_SCHEDULE_TILES_TERMS_H

#include "schedule/tiles/algebra.h"

typedef HY_LIST(HyFold) HyFolds;

/* `next` is the value after an iteration that starts from the symbol `carried`. False unless it only adds terms to it,
 * or only takes maxima or minima. `if x > top: top = x` gives `arith.maxnumf`, which passes over NaN as that does. */
bool hy_read_terms(HyAlgebra *a, MlirValue next, MlirValue carried, HyRun run, HyFolds *folds);

/* The value after a loop that begins with `start`, and whose terms come to `result`. */
MlirValue hy_join_start(HyAlgebra *a, const char *combiner, MlirValue start, MlirValue result);

/* One iteration of a loop. With a null variable, it could not be told. */
typedef struct HyChoice {
  MlirValue variable, exists;
} HyChoice;

/* The one in which the condition holds, if that says what the variable equals. */
HyChoice hy_only_iteration(HyAlgebra *a, HyRun run, MlirValue condition);
/* If one iteration at most can meet the fold's guard, gives its term, and makes the guard say whether there is one. */
MlirValue hy_only_term(HyAlgebra *a, HyFold *fold);
/* The last in which `if x > best: best = x` stores, with any ordering. `next` and `carried` are as above. */
HyChoice hy_best_iteration(HyAlgebra *a, HyRun run, MlirValue next, MlirValue carried, MlirValue start);

/* The conditions of a guard that follow the variable, or those that do not. */
MlirValue hy_part_of_guard(HyAlgebra *a, MlirValue guard, int variable, bool follows);

#endif
