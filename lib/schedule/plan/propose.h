/* Short ways to propose the steps that every stage of the planner uses. */
#ifndef HY_SCHEDULE_PLAN_PROPOSE_H
#define HY_SCHEDULE_PLAN_PROPOSE_H

#include "schedule/apply.h"
#include "schedule/steps/steps.h"

/* The loop keeps its name, and the new one around it adds `_o` to that. Returns the new one, or null if refused. */
MlirOperation hy_propose_split(HyArena *arena, MlirOperation loop, int64_t length);

/* True if the loops already stand in that order, or now do. */
bool hy_propose_order(HyArena *arena, HyOps order);

/* For the nests inside a function or a loop, but for those that hold a pinned loop. */
bool hy_propose_interchange(HyArena *arena, MlirOperation parent);

/* The outermost loop of each piece; none if refused. */
HyOps hy_propose_distribute(HyArena *arena, MlirOperation outer, HyOps cuts);

/* Only if what would move into the inner loop costs little there. */
bool hy_propose_cheap_sink(HyArena *arena, MlirOperation loop);

/* For a step that takes a loop and a number. */
bool hy_propose_count(HyArena *arena, const HyStepKind *kind, MlirOperation loop, int64_t count);

#endif
