/* A library's extra versions for short axes. The planner takes an open size for a long one, which can cost ten times on
 * a filter's taps or a pixel's channels, so the few sizes that such axes have get code of their own. */
#ifndef HY_EXPORT_SHORT_SIZES_H
#define HY_EXPORT_SHORT_SIZES_H

#include "ir/ir.h"

/* For each argument, HY_MAX_RANK sizes: the one that a version has there, or 0. */
typedef HY_LIST(int64_t *) HyFixedSizes;

/* For a module at stage `hybrid`, which it leaves as it is. */
HyFixedSizes hy_short_sizes(HyArena *arena, MlirOperation module);

/* Gives the arguments those sizes, and what is allocated the sizes that follow from them. */
void hy_fix_sizes(HyArena *arena, MlirOperation module, const int64_t *sizes);

#endif
