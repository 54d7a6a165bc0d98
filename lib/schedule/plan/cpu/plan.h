/* Chooses, for each nest, the loops that go into vector lanes and register tiles. */
#ifndef HY_SCHEDULE_PLAN_CPU_PLAN_H
#define HY_SCHEDULE_PLAN_CPU_PLAN_H

#include "schedule/plan/cpu/cost.h"

typedef struct HyPlan HyPlan;
typedef HY_LIST(const HyPlan *) HyPlans;

struct HyPlan {
  MlirOperation top;
  HyProfile profile;
  HyRegisterTile tile;
  bool shareable; /* Threads can share the top loop. */
  HyPlans inner;  /* If the tile has no vector loop and no rows: the plans for the loops inside the band. */
  double cycles;
};

/* The cheapest plan that the dependences and the marks on the loops allow. */
const HyPlan *hy_plan(HyArena *arena, const HyCpu *cpu, MlirOperation top);

#endif
