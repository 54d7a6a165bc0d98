/* A band is the run of perfectly nested loops, at the top of a nest, whose iterations go to different threads. */
#ifndef HY_SCHEDULE_GPU_BAND_H
#define HY_SCHEDULE_GPU_BAND_H

#include "analysis/dependence.h"
#include "ir/loop.h"

/* The independent loops from `loop` inward. It may have none. */
HyOps hy_band_from(HyArena *arena, MlirOperation loop);
/* The same with the loops that are worth making independent by atomic updates. */
HyOps hy_atomic_band_from(HyArena *arena, MlirOperation loop);

/* True for a loop inside the band that is such a one. */
bool hy_wants_atomics(HyArena *arena, HyOps band, MlirOperation loop);

/* The loop that is all of a launch but for guards and for values that every thread can compute; else null. */
MlirOperation hy_nest_of(HyArena *arena, MlirOperation launch);
HyOps hy_band_of(HyArena *arena, MlirOperation launch);

/* The same, with the accumulators inside it turned into scalars unless that would narrow it. A scalar is written back
 * even by the iterations that never changed it, which may be other threads. */
HyOps hy_promoted_band_of(HyArena *arena, MlirOperation launch);

static inline MlirOperation hy_innermost(HyOps loops) {
  return loops.items[loops.count - 1];
}

/* True if the host can count the iterations of a band in a launch. */
bool hy_has_host_bounds(HyArena *arena, HyOps band);

double hy_typical_iterations(HyArena *arena, HyOps loops);
/* True if nothing limits the loop's length, so that its typical trips may be far too few. */
bool hy_may_be_long(HyArena *arena, MlirOperation loop);
/* True if one run of the loop could keep more than one block busy. */
bool hy_is_heavy(HyArena *arena, MlirOperation loop);
/* True if `op` holds a heavy loop that is not sequential. */
bool hy_holds_parallel_work(HyArena *arena, MlirOperation op);

/* What the accesses in `root` cost when neighbouring threads run neighbouring iterations of `loop`. One that is
 * coalesced counts 1 each time it runs. */
double hy_access_cost(HyArena *arena, MlirOperation root, MlirOperation loop);
/* The position of the loop for which that is least. */
int hy_fastest_axis(HyArena *arena, HyOps loops);
/* True if the tensor's known strides let so many consecutive elements be one aligned access along the axis. */
bool hy_allows_width(MlirValue tensor, int axis, int lanes);
/* How many iterations of `loop` make its widest contiguous accesses 16 bytes; 1 if none could be aligned. */
int hy_natural_lanes(HyArena *arena, MlirOperation loop);

/* The most that a temporary's size can be, from values made outside `root`; it may be negative. */
bool hy_find_size_limit(HyArena *arena, MlirValue size, MlirOperation root, HyLinear *limit);

/* Cuts a band's outermost loop into strips, with a loop over them around `around`, so that the band's iterations in a
 * strip have room for the temporaries in its body and `more` bytes each. False if it cannot be cut. */
bool hy_limit_scratch(HyArena *arena, HyOps band, MlirOperation around, double more);

#endif
