/* Proposes `split-triangle` for each triangular contraction that is large enough. */
#ifndef HY_SCHEDULE_PLAN_TRIANGLES_H
#define HY_SCHEDULE_PLAN_TRIANGLES_H

#include "ir/ir.h"

typedef struct HyStripSizes {
  int64_t (*rows)(HyArena *arena, MlirOperation rows);
  /* The tile for another loop of the nest, or 0 to leave it whole. `held` is the iterations of the strip and of the
   * tiles inside this one. NULL leaves them all whole. */
  int64_t (*columns)(HyArena *arena, MlirOperation loop, int64_t held, bool rows_are_free);
  int fewest_rows; /* Of a triangle that is worth cutting. */
} HyStripSizes;

/* True if it changed anything. */
bool hy_split_triangles(HyArena *arena, MlirOperation function, const HyStripSizes *sizes);

#endif
