/* Lets a stage or a step try a rewrite on a copy of a loop, to see what would come of it. */
#ifndef HY_SCHEDULE_REHEARSAL_H
#define HY_SCHEDULE_REHEARSAL_H

#include "ir/loop.h"

/* The copy stands just after the loop, in a scope that also takes what a rewrite puts beside it. */
MlirOperation hy_begin_rehearsal(HyArena *arena, MlirOperation loop);
/* Leaves the function exactly as it was. */
void hy_end_rehearsal(MlirOperation copy);

#endif
