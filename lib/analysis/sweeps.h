/* A loop over time steps, whose body sweeps over a grid once or several times. In
 *
 *   for t in range(steps):
 *     for i in range(1, n - 1): b[i] = a[i - 1] + a[i + 1]
 *     for i in range(1, n - 1): a[i] = b[i - 1] + b[i + 1]
 *
 * the second sweep may follow the first at a lag of 1, and each step the one before at a lag of 2. A statement's
 * position is the index that it writes, so one that sets a border has a position too. */
#ifndef HY_ANALYSIS_SWEEPS_H
#define HY_ANALYSIS_SWEEPS_H

#include "analysis/dependence.h"

enum { HY_MOST_SWEPT_AXES = 3 };

/* How a sweep moves along one axis. Each lag is for moving up the axis, and then for moving down. */
typedef struct HyCourse {
  HyLinear position;
  MlirOperation loop; /* Its variable and a constant make the position. Null if the position is fixed. */
  int64_t lags[2];
} HyCourse;

typedef struct HySweep {
  MlirOperation op;
  HyCourse courses[HY_MOST_SWEPT_AXES];
} HySweep;

typedef struct HySweeps {
  MlirOperation loop;
  HY_LIST(HySweep) sweeps;
  int axes;
  int64_t step_lags[HY_MOST_SWEPT_AXES][2];
} HySweeps;

/* For the axes that the outermost loops of the deepest sweep walk. NULL, or why the loop is no such thing. */
const char *hy_read_sweeps(HyArena *arena, MlirOperation loop, int axes, HySweeps *sweeps);

/* The greatest lag of any sweep after so many steps. */
int64_t hy_lag_after(const HySweeps *sweeps, int axis, int direction, int64_t steps);

#endif
