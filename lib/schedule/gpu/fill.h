/* Fills the small triangles on a contraction's diagonal out to boxes, so that they can be tiled too. */
#ifndef HY_SCHEDULE_GPU_FILL_H
#define HY_SCHEDULE_GPU_FILL_H

#include "ir/loop.h"

/* The iterations that it adds read within their tensors, and store nothing. False if it has changed the nest and could
 * not keep that promise; the nest must then be discarded. */
bool hy_fill_triangles(HyArena *arena, HyOps band);

#endif
