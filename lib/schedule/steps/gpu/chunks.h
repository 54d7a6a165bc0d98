/* What the planner asks before it proposes `chunks`. */
#ifndef HY_SCHEDULE_STEPS_GPU_CHUNKS_H
#define HY_SCHEDULE_STEPS_GPU_CHUNKS_H

#include "ir/loop.h"

/* The loops along which a reduction under the band could be cut, from `sum` inward. None if it is no such reduction. */
HyOps hy_loops_to_chunk(HyArena *arena, HyOps band, MlirOperation sum);

#endif
