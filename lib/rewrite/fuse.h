/* Makes one loop of two that stand in the same block. The caller has asked the analysis. */
#ifndef HY_REWRITE_FUSE_H
#define HY_REWRITE_FUSE_H

#include "ir/loop.h"

/* True if the statements between the two may move above the first, or else below the second. */
bool hy_can_adjoin(HyArena *arena, MlirOperation first, MlirOperation second);
void hy_adjoin(HyArena *arena, MlirOperation first, MlirOperation second);

/* Adjoins them, appends the body of the second to the first, whose bounds stay, and erases the second. */
void hy_join_loops(HyArena *arena, MlirOperation first, MlirOperation second);

#endif
