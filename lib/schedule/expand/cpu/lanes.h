/* Rewrites the body of an independent loop so that each lane of a vector runs one iteration. */
#ifndef HY_SCHEDULE_EXPAND_CPU_LANES_H
#define HY_SCHEDULE_EXPAND_CPU_LANES_H

#include "ir/linear.h"

/* Emits the iterations from `first` on. `active` masks the lanes that run, at least one of them; null means all.
 * Inner loops and branches on which all lanes agree stay as they are; other branches become masks.
 * hy_vector_obstacle must have found nothing. */
void hy_emit_lanes(HyBuilder *b, MlirOperation loop, HyLinear first, int lanes, MlirValue active);

#endif
