/* Rewrites a band's body as the code of one member of a team. */
#ifndef HY_SCHEDULE_GPU_TEAM_H
#define HY_SCHEDULE_GPU_TEAM_H

#include "rewrite/partials.h"
#include "schedule/gpu/mapping.h"

typedef struct HyTeam {
  const HyMapping *mapping;
  HyLinear number, member; /* The team's within its block, and the thread's within its team. */
  MlirValue is_active;     /* False for a team past the end of the band; null if there is none. */
} HyTeam;

/* True if it uses shared memory, which the block's next turn must wait for. */
bool hy_form_team(HyArena *arena, const HyTeam *team);

/* The barriers that the body needs, placed among its statements as they stand. */
void hy_place_barriers(HyArena *arena, const HyMapping *mapping);

/* Leaves the merge of all members' slot 0 in slot 0 of each, bit for bit the same. Slot 1 is scratch. */
void hy_merge_team(HyBuilder *b, const HyTeam *team, const HyPartials *partials, int count);

/* On a barrier that orders only the exchange of partial results. */
#define HY_EXCHANGE "hybrid.exchange"

#endif
