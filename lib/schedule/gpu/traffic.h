/* What one call of a scheduled function asks of the driver, for `explain`. */
#ifndef HY_SCHEDULE_GPU_TRAFFIC_H
#define HY_SCHEDULE_GPU_TRAFFIC_H

#include "ir/ir.h"

/* Each is INFINITY if it depends on a tensor's data, or on a size or a parameter that only the call knows. Of a
 * branch, the busier arm counts. */
typedef struct HyTraffic {
  double launches;
  double waits; /* The host waits for each value that it fetches, and at the end if a launch could fail a check. */
} HyTraffic;

HyTraffic hy_count_traffic(HyArena *arena, MlirOperation function, bool defers_checks);

#endif
