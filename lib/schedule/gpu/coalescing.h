/* How well the accesses of neighbouring threads, or of one thread's lanes, fall together in memory. */
#ifndef HY_SCHEDULE_GPU_COALESCING_H
#define HY_SCHEDULE_GPU_COALESCING_H

#include "ir/loop.h"

/* What the accesses in `root` cost when neighbouring threads run neighbouring iterations of `loop`. One that is
 * coalesced counts 1 each time it runs. */
double hy_access_cost(HyArena *arena, MlirOperation root, MlirOperation loop);
/* The position of the loop for which that is least. */
int hy_fastest_axis(HyArena *arena, HyOps loops);
/* True if the tensor's known strides let so many consecutive elements be one aligned access along the axis. */
bool hy_allows_width(MlirValue tensor, int axis, int lanes);
/* How many iterations of `loop` make its widest contiguous accesses 16 bytes; 1 if none could be aligned. */
int hy_natural_lanes(HyArena *arena, MlirOperation loop);

#endif
