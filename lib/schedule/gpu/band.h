/* A band is the run of perfectly nested loops, at the top of a nest, whose iterations go to different threads. */
#ifndef HY_SCHEDULE_GPU_BAND_H
#define HY_SCHEDULE_GPU_BAND_H

#include "analysis/dependence.h"
#include "ir/loop.h"

/* The independent loops from `root` inward. It may have none. */
HyOps hy_band_from(HyArena *arena, MlirOperation root);

/* The loop that is all of a launch but for guards and for values that every thread can compute; else null. */
MlirOperation hy_nest_of(HyArena *arena, MlirOperation launch);
HyOps hy_band_of(HyArena *arena, MlirOperation launch);
/* The band inside a band whose body loads its bounds, as that of a ragged group's rows and columns. It may be empty. */
HyOps hy_band_within(HyArena *arena, HyOps band);

/* Turns the accumulators inside a band into scalars. True if there were any; if that narrows the band, it should be
 * undone. */
bool hy_promote_in_band(HyArena *arena, HyOps band, bool *narrows);

/* The band's loops in a copy of its outermost. */
HyOps hy_copy_of_band(HyArena *arena, HyOps band, MlirOperation copy);

static inline MlirOperation hy_innermost(HyOps loops) {
  return loops.items[loops.count - 1];
}

/* True if the host can count the iterations of a band in a launch. */
bool hy_has_host_bounds(HyArena *arena, HyOps band);

double hy_typical_iterations(HyArena *arena, HyOps loops);
/* True if nothing limits the loop's length, so that its typical trips may be far too few. */
bool hy_may_be_long(HyArena *arena, MlirOperation loop);

#endif
