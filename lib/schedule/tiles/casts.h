/* Reads an index that is computed in a narrower type, as `t - start[b]` is in that of `start`. */
#ifndef HY_SCHEDULE_TILES_CASTS_H
#define HY_SCHEDULE_TILES_CASTS_H

#include "ir/linear.h"

/* A sum that equals the index wherever that is not negative. Its terms may be narrower than an index. What could wrap
 * round to such a value stays one term. */
HyLinear hy_through_casts(HyArena *arena, HyLinear index);

#endif
