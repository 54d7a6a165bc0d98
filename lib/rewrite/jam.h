/* Writes out several iterations of an independent loop, which run in step through the loops inside it. */
#ifndef HY_REWRITE_JAM_H
#define HY_REWRITE_JAM_H

#include "ir/loop.h"

/* The iterations `first`, `first + step` and so on. What is the same in all of them is computed once. */
void hy_jam_copies(HyBuilder *b, MlirOperation loop, HyLinear first, int64_t step, int copies);

#endif
