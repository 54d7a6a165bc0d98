/* The prefixes of a vector's lanes, for a scan. */
#ifndef HY_SCHEDULE_EXPAND_CPU_PREFIXES_H
#define HY_SCHEDULE_EXPAND_CPU_PREFIXES_H

#include "analysis/prefix.h"

/* What the scalar holds before and after each lane's term. */
typedef struct HyRunning {
  MlirValue before, after;
} HyRunning;

/* Also leaves the last value in the scalar. `active` is the mask of the lanes that count, or null. */
HyRunning hy_emit_running(HyBuilder *b, const HyPrefix *prefix, MlirValue terms, MlirValue active);

#endif
