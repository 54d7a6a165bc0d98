/* How many iterations lie between two accesses to one element. In
 *
 *   for r:
 *     for c: a[r, c] = a[r - 1, c + 1]
 *
 * the read follows the write at a distance of 1 in `r` and -1 in `c`. Loops may run in any order, and in tiles, where
 * no distance is negative; skewing and shifting are how one is made so. */
#ifndef HY_ANALYSIS_DISTANCE_H
#define HY_ANALYSIS_DISTANCE_H

#include "analysis/dependence.h"
#include "ir/loop.h"
#include "ir/range.h"

enum { HY_LARGEST_SKEW = 256 };

typedef struct HyDistance {
  HyAccess first, second; /* At least one of them writes. */
  const HyRange *along;   /* For each loop, its value at `second` less that at `first`. NULL if the budget ran out. */
} HyDistance;

typedef HY_LIST(HyDistance) HyDistances;

/* The accesses in the pairing's first root and in its second that may touch one element in the pairing's order. None
 * means that there is no such dependence. Each of `first_loops` is measured against its fellow in `second_loops`. */
HyDistances hy_distances(HyArena *arena, HyPairing pairing, HyOps first_loops, HyOps second_loops);

/* Of distances that are all positive along `outer`: the least multiple of that which, added to those along `inner`,
 * leaves none of them negative. -1 if none is known to. */
int64_t hy_least_skew(HyDistances distances, int outer, int inner);

#endif
