/* Finds the masks that are written into a fold's term. */
#ifndef HY_SCHEDULE_TILES_MASKS_H
#define HY_SCHEDULE_TILES_MASKS_H

#include "schedule/tiles/algebra.h"

/* The conditions without which the term does not count. If it sets `*least`, that holds only where the maximum comes
 * out above it. */
HyValues hy_masks_of(HyAlgebra *a, const char *combiner, MlirValue term, double *least);

#endif
