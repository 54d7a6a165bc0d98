/* Fills the small triangles on a contraction's diagonal out to boxes, so that they can be tiled too. */
#ifndef HY_SCHEDULE_GPU_FILL_H
#define HY_SCHEDULE_GPU_FILL_H

#include "ir/loop.h"

/* The band's loop, or the one inside it, whose bounds follow `*rows` one by one; null if there is none. */
MlirOperation hy_loop_to_fill(HyArena *arena, HyOps band, MlirOperation *rows);

/* Widens that loop. The iterations that it adds read within their tensors, and store nothing. False if there is no such
 * loop or it could not keep that promise; the nest must then be discarded. */
bool hy_fill_triangle(HyArena *arena, HyOps band, MlirOperation *loop);

#endif
