/* Cuts a planned band into tiles for the caches and for threads, and marks its loops. */
#ifndef HY_SCHEDULE_PLAN_CPU_BLOCKING_H
#define HY_SCHEDULE_PLAN_CPU_BLOCKING_H

#include "schedule/plan/cpu/plan.h"

/* `pieces` is how many ways the loops around the nest already share the work. */
void hy_block_band(HyArena *arena, const HyCpu *cpu, const HyPlan *plan, double pieces);

#endif
