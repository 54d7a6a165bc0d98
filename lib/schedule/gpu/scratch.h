/* Temporaries in device memory, and the strips that bound how much of it they take. */
#ifndef HY_SCHEDULE_GPU_SCRATCH_H
#define HY_SCHEDULE_GPU_SCRATCH_H

#include "schedule/gpu/mapping.h"

/* The most that a temporary's size can be, from values made outside `root`; it may be negative. */
bool hy_find_size_limit(HyArena *arena, MlirValue size, MlirOperation root, HyLinear *limit);

/* Adds the values that limit the sizes of the temporaries in `op`. False if one has no limit. */
bool hy_find_size_values(HyArena *arena, MlirOperation op, HyValues *values);

/* Cuts a band's outermost loop into strips, with a loop over them around `around`, so that the band's iterations in a
 * strip have room in `budget` for the temporaries in its body and `more` bytes each. False if it cannot be cut. */
bool hy_limit_scratch(HyArena *arena, HyOps band, MlirOperation around, int64_t more, int64_t budget);

/* A launch's temporaries that are not scalars, in order. */
HyValues hy_arrays_of(HyArena *arena, MlirOperation launch);
/* NULL if a block could hold those, and so could one thread. With teams, what their members own does not count. */
const char *hy_array_obstacle(HyArena *arena, MlirOperation launch, const HyMapping *teams);

/* Declares some of them before the launch, with a part for each iteration of the band, which may have no loop. NULL, or
 * why it cannot. */
const char *hy_move_to_device_memory(HyArena *arena, MlirOperation launch, HyOps band, HyValues arrays, bool interleave,
                                     int64_t budget);

#endif
