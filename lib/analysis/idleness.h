/* Whether an iteration of a loop can be seen to do nothing, by a test that is cheap in vector lanes. */
#ifndef HY_ANALYSIS_IDLENESS_H
#define HY_ANALYSIS_IDLENESS_H

#include "ir/loop.h"

/* True for what such a test may run: arithmetic, checks, branches, and loads that stand still or move by one element.
 * An iteration that reaches anything else counts as busy. */
bool hy_is_testable(HyArena *arena, MlirOperation loop, MlirOperation op);

/* True if the elements that an iteration loads decide whether it is busy. */
bool hy_idles_on_data(HyArena *arena, MlirOperation loop);

#endif
