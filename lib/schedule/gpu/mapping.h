/* How a launch's loops go to threads.
 *
 * Each position of the band goes to a team. A team of one runs the band's body as it stands. A larger one runs it in
 * step: all members compute the same scalars, the first does the lone stores, and they share the spread loops. */
#ifndef HY_SCHEDULE_GPU_MAPPING_H
#define HY_SCHEDULE_GPU_MAPPING_H

#include "analysis/dependence.h"
#include "schedule/gpu/space.h"

/* The most iterations that a thread takes at a time. */
enum { HY_MOST_GPU_LANES = 16 };

/* Perfectly nested loops that are independent or reduce to the team's scalars. */
typedef struct HySpread {
  HyOps loops;
  HyLayout layout;
  HyDependences dependences; /* Of the outermost. */
} HySpread;

typedef HY_LIST(HySpread) HySpreads;

typedef struct HyMapping {
  MlirOperation launch;
  HyOps band;
  MlirOperation body; /* What holds the team's statements: the band's innermost loop, or the launch. */
  HyLayout layout;
  int teams, members; /* Their product is the block's size. */
  bool across;        /* Neighbouring threads are in neighbouring teams, not in one. */
  HySpreads spreads;
} HyMapping;

/* The launch's band, with one thread in all and no spread. */
HyMapping hy_bare_mapping(HyArena *arena, MlirOperation launch);

/* The loops from `root` inward that a team could share, with one lane. False if there is none. */
bool hy_read_spread(HyArena *arena, MlirOperation root, HySpread *spread);
/* Gives the spread the layout that `spread` has marked its root with. False if that does not suit it. */
bool hy_read_spread_marks(HyArena *arena, HySpread *spread);

/* True if the body can be copied for several iterations of that loop. */
bool hy_can_have_lanes(HyArena *arena, HyOps loops, int axis);
/* True if every group of so many of the loop's iterations is whole, as teams with lanes need. */
bool hy_has_even_lanes(HyArena *arena, MlirOperation loop, int lanes);
/* True if each team of neighbouring threads can take the mapping's lanes of the band. */
bool hy_can_have_team_lanes(HyArena *arena, const HyMapping *mapping);
/* True if a block may have several teams. */
bool hy_can_share_blocks(HyArena *arena, const HyMapping *mapping);
bool hy_fits_shared_memory(HyArena *arena, const HyMapping *mapping);

/* Rewrites the launch as the code of one thread. The caller has made sure of all the above. */
void hy_map_launch(HyArena *arena, const HyMapping *mapping);

/* What a team does with a statement. */
typedef enum HyRole {
  HY_SPREAD,   /* Its members share the iterations. */
  HY_UNIFORM,  /* Each runs it, and it writes nothing that another can see. */
  HY_LEADER,   /* The first runs it. */
  HY_TOGETHER, /* All enter it, and its statements have roles of their own. */
} HyRole;

HyRole hy_role_of(HyArena *arena, const HyMapping *mapping, MlirOperation op);
/* The spread that starts at this loop, or NULL. */
const HySpread *hy_spread_at(const HyMapping *mapping, MlirOperation op);
/* True for a temporary of the team's of which each member keeps its own, equal copy. */
bool hy_is_replicated(HyArena *arena, const HyMapping *mapping, MlirValue tensor);
/* For an array of the team's that each member uses only at its own iterations of spreads that are dealt alike: the axis
 * that those run along. The member keeps its part in registers. Otherwise -1. */
int hy_owned_axis(HyArena *arena, const HyMapping *mapping, MlirValue tensor);
/* The team's other temporaries, which belong in shared memory. */
HyValues hy_team_arrays(HyArena *arena, const HyMapping *mapping);

#endif
