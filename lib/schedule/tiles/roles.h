/* Deals the runs of a program's writes to its batch, rows and columns. */
#ifndef HY_SCHEDULE_TILES_ROLES_H
#define HY_SCHEDULE_TILES_ROLES_H

#include "schedule/tiles/program.h"

/* `folds` are those that no other fold's variable enters. False if there are no such roles. */
bool hy_choose_roles(HyProgram *program, HyValues folds, bool has_sweeps);

/* The folds in a formula that follow the variable, and are inside no other such. */
HyValues hy_folds_following(HyAlgebra *a, MlirValue formula, int variable);

/* True if other folds follow its variable. */
bool hy_needs_scores(HyAlgebra *a, MlirValue fold);
/* The fold over the keys, with HY_KEY as its variable. Sums around it become rounds. */
HyFold hy_open_sweep(HyAlgebra *a, MlirValue formula, HyRounds *rounds);
HyFollows hy_rounds_follow(const HyAlgebra *a, const HyRounds *rounds);

/* The axis of a tensor along which its elements are neighbours, or the last if only the call knows. */
int hy_unit_axis(MlirValue tensor);

#endif
