/* Whether elements are sure to have been written. False always means "not proved". */
#ifndef HY_ANALYSIS_COVERAGE_H
#define HY_ANALYSIS_COVERAGE_H

#include "ir/access.h"

/* True if, in each run of the body of `root`, every load among `accesses` reads what an earlier store among them
 * wrote in that same run. All are to one tensor, inside `root`, and in program order. */
bool hy_reads_follow_writes(HyArena *arena, HyAccesses accesses, MlirOperation root);

/* True if each run of the body of `root` has the stores among `accesses` write every element from `low` to just
 * below `high`, which are made outside the statements that hold the stores. */
bool hy_writes_cover(HyArena *arena, HyAccesses accesses, MlirOperation root, const HyLinear *low,
                     const HyLinear *high);

#endif
