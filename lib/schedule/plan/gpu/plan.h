/* How a launch's loops go to threads.
 *
 * Each position of the band goes to a team. A team of one runs the band's body as it stands. A larger one runs it in
 * step: all members compute the same scalars, the first does the lone stores, and they share the spread loops. */
#ifndef HY_SCHEDULE_PLAN_GPU_PLAN_H
#define HY_SCHEDULE_PLAN_GPU_PLAN_H

#include "analysis/dependence.h"
#include "schedule/gpu/space.h"

/* Of the shared memory, what temporaries may take. The rest is for partial results. */
enum { HY_TEAM_BYTES = 32 * 1024, HY_LARGEST_OWN_BYTES = 2048 };

/* Perfectly nested loops that are independent or reduce to the team's scalars. */
typedef struct HySpread {
  HyOps loops;
  HyLayout layout;
  HyDependences dependences; /* Of the outermost. */
} HySpread;

typedef HY_LIST(HySpread) HySpreads;

typedef struct HyPlan {
  MlirOperation launch;
  HyOps band;
  MlirOperation body; /* What holds the team's statements: the band's innermost loop, or the launch. */
  HyLayout layout;
  int teams, members; /* Their product is the block's size. */
  bool across;        /* Neighbouring threads are in neighbouring teams, not in one. */
  HySpreads spreads;
} HyPlan;

/* Accumulators must be scalars inside `body`. */
HyPlan hy_plan_launch(HyArena *arena, MlirOperation launch, HyOps band);
/* One thread for each iteration of the band, which copies no code. */
HyPlan hy_plan_plainly(HyArena *arena, MlirOperation launch, HyOps band);

/* What a team does with a statement. */
typedef enum HyRole {
  HY_SPREAD,   /* Its members share the iterations. */
  HY_UNIFORM,  /* Each runs it, and it writes nothing that another can see. */
  HY_LEADER,   /* The first runs it. */
  HY_TOGETHER, /* All enter it, and its statements have roles of their own. */
} HyRole;

HyRole hy_role_of(HyArena *arena, const HyPlan *plan, MlirOperation op);
/* The spread that starts at this loop, or NULL. */
const HySpread *hy_spread_at(const HyPlan *plan, MlirOperation op);
/* True for a temporary of the team's of which each member keeps its own, equal copy. */
bool hy_is_replicated(HyArena *arena, const HyPlan *plan, MlirValue tensor);
/* The team's other temporaries, which belong in shared memory. */
HyValues hy_team_arrays(HyArena *arena, const HyPlan *plan);

#endif
