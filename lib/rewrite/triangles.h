/* Cuts a triangular contraction into strips of rows. In each, the part that all rows have is a rectangular nest, which
 * tiles like any other, and only a small triangle is left beside it. The rows may depend on each other, as in
 * substitution, if they do so only through the triangle or through earlier strips. */
#ifndef HY_REWRITE_TRIANGLES_H
#define HY_REWRITE_TRIANGLES_H

#include "ir/ir.h"

typedef struct HyStripSizes {
  int64_t (*rows)(HyArena *arena, MlirOperation rows);
  /* The tile for another loop of the nest, or 0 to leave it whole. `held` is the iterations of the strip and of the
   * tiles inside this one. NULL leaves them all whole. */
  int64_t (*columns)(HyArena *arena, MlirOperation loop, int64_t held, bool rows_are_free);
} HyStripSizes;

/* True if it may have changed anything. */
bool hy_split_triangles(HyArena *arena, MlirOperation function, const HyStripSizes *sizes);

#endif
