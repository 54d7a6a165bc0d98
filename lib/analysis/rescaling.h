/* Finds sums that are scaled by `exp(-top)`, where `top` is a maximum. The state (top, sums) combines with another by
 * scaling both to the greater top and adding, so its terms may be taken against any top that is known by then. */
#ifndef HY_ANALYSIS_RESCALING_H
#define HY_ANALYSIS_RESCALING_H

#include "analysis/influence.h"
#include "analysis/reduction.h"

/* One element, or with `row` one for each iteration of that inner loop. */
typedef struct HyScaledSum {
  HyAccess element;
  MlirOperation row;
  HyAccesses accesses;
} HyScaledSum;

/* What a value is in an iteration that does not raise the top. */
typedef enum HySettled { HY_UNSETTLED, HY_THE_TOP, HY_UNITY, HY_HOLDS, HY_FAILS } HySettled;

typedef struct HyRescaling {
  HyInfluence influence; /* Of the top. */
  HyAccess top;
  HY_LIST(HyScaledSum) sums;
  const char *decay; /* `math.exp` or `math.exp2`. */
  HyMap involved;    /* The operations that compute or store the state, and those around them. */
  HyMap settled;     /* See hy_settled and hy_is_idle. */

  /* Where the loop raises the top itself. */
  MlirValue score;         /* What the top is a maximum of. */
  MlirOperation anchor;    /* A statement that runs just if the top meets the score. */
  HyPreference preference; /* Its `better` is 0 for `max`, which passes NaN on. */
  bool skips_tie;          /* A score that raises the top may count as 1 without being subtracted from itself. */
} HyRescaling;

/* For a loop that keeps a running top. NULL, or why it is not one. */
const char *hy_find_running_top(HyArena *arena, MlirOperation loop, HyRescaling *rescaling);
/* For a loop that only reads the top. */
const char *hy_find_scaled_sums(HyArena *arena, MlirOperation loop, const HyAccess *top, HyRescaling *rescaling);

HySettled hy_settled(const HyRescaling *rescaling, MlirValue value);
/* True for a store that changes nothing unless the top rises. */
bool hy_is_idle(const HyRescaling *rescaling, MlirOperation store);
bool hy_is_involved(const HyRescaling *rescaling, MlirOperation op);

#endif
