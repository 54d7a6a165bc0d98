/* Proposes the steps that give a band its shape. Every band ends up in the same one, of which any part may be missing:
 *
 *   outer loops, then tile loops        shared among threads
 *     blocks of an inner loop
 *       [packed panels]
 *       reusing loops, then the rows
 *         the vector loop
 *           the rest of the inner loop  with the accumulators in registers
 */
#ifndef HY_SCHEDULE_PLAN_CPU_ARRANGE_H
#define HY_SCHEDULE_PLAN_CPU_ARRANGE_H

#include "schedule/plan/cpu/cost.h"

/* A load to pack, so many loops out. Steps copy operations, so it is known by its place in the source. */
typedef struct HyCopy {
  MlirValue tensor;
  MlirLocation place;
  int distance;
} HyCopy;

typedef struct HyArrangement {
  const HyProfile *profile;
  HyRegisterTile tile;
  HyLevelSet inside;    /* The band's loops that stay inside the tile loops. */
  HyLevelSet shared;    /* The loops that are cut only for threads. */
  const int64_t *sizes; /* A tile's iterations for a band loop, a block's for an inner one; 0 for all. */
  bool has_panel;       /* The vector loop's tiles then go outermost. */
  HY_LIST(HyCopy) copies;
} HyArrangement;

void hy_arrange(HyArena *arena, const HyArrangement *arrangement);

#endif
