/* Finds scans: loops that would be reductions, but that they also read the state as it goes. */
#ifndef HY_ANALYSIS_SCAN_H
#define HY_ANALYSIS_SCAN_H

#include "analysis/influence.h"
#include "analysis/reduction.h"

/* What a run of iterations does to one element of the state, and so how two runs combine. */
typedef enum HyScanKind {
  HY_COMBINED,  /* It is combined with one value. */
  HY_LINEAR,    /* `h = a * h + b`, where a may be 0, as in a sum that starts afresh. */
  HY_KEPT,      /* It gives way to a better value. */
  HY_COMPANION, /* It changes when the nearest kept element before it in the list does. */
} HyScanKind;

typedef struct HyScanned {
  HyScanKind kind;
  HyAccess element;
  const char *combiner;
  HyPreference preference;
} HyScanned;

typedef struct HyScan {
  HY_LIST(HyScanned) state;
  HyValues tensors; /* Those of the state. */
} HyScan;

/* NULL, or why the loop is not a scan. In one, nothing else is carried, no update depends on another element of the
 * state, and the state can be computed without storing to anything outside the loop. */
const char *hy_find_scan(HyArena *arena, MlirOperation loop, HyScan *scan);

#endif
