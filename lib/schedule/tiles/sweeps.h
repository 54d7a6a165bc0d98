/* Gathers the folds whose terms need scores into as few sweeps over the keys as their order allows. */
#ifndef HY_SCHEDULE_TILES_SWEEPS_H
#define HY_SCHEDULE_TILES_SWEEPS_H

#include "schedule/tiles/program.h"

/* The folds that this one needs must be in `program->results`. Gives its formula in symbols, or null. */
MlirValue hy_add_to_sweep(HyProgram *program, MlirValue fold);

/* Once all are placed: settles which scores each sweep computes, and what makes its results sure. */
bool hy_finish_sweeps(HyProgram *program);

/* If the weights may be taken from a sum's symbol, which the score only multiplies by positive constants, gives their
 * product and that symbol. Else 0. */
double hy_weight_scale(const HyAlgebra *a, const HyWeighting *weighting, MlirValue *symbol);

/* True for the weight, rounded or times a constant. */
bool hy_is_just_weight(const HyAlgebra *a, MlirValue term);

#endif
