/* Chooses how a launch's loops go to threads. The loops' marks outrank its estimates. */
#ifndef HY_SCHEDULE_PLAN_GPU_TEAMS_H
#define HY_SCHEDULE_PLAN_GPU_TEAMS_H

#include "schedule/gpu/mapping.h"

/* Proposes `scalars`, after which a team could share the reductions. True if that was taken. */
bool hy_propose_scalars(HyArena *arena, MlirOperation launch);

HyMapping hy_plan_launch(HyArena *arena, MlirOperation launch);
/* One thread for each iteration of the band, which copies no code. */
HyMapping hy_plan_plainly(HyArena *arena, MlirOperation launch);

#endif
