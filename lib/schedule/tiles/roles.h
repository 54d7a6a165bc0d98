/* Deals the runs of a program's writes to its batch, rows and columns. */
#ifndef HY_SCHEDULE_TILES_ROLES_H
#define HY_SCHEDULE_TILES_ROLES_H

#include "schedule/tiles/program.h"

/* `folds` are those that no other fold's variable enters. False if there are no such roles. */
bool hy_choose_roles(HyProgram *program, HyValues folds, bool has_sweeps);

/* The folds in a formula that follow the variable, and are inside no other such. */
HyValues hy_folds_following(HyAlgebra *a, MlirValue formula, int variable);

/* The axis of a tensor along which its elements are neighbours, or the last if only the call knows. */
int hy_unit_axis(MlirValue tensor);

#endif
