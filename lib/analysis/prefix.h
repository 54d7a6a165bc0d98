/* The scans that can run in the lanes of a vector: `s = s op e`, where `e` needs no such scalar. */
#ifndef HY_ANALYSIS_PREFIX_H
#define HY_ANALYSIS_PREFIX_H

#include "ir/access.h"

typedef struct HyPrefix {
  MlirOperation load, combine, store;
  const char *combiner;
  MlirValue term;
  HyOps needs; /* What computes the term, each after its own operands. */
} HyPrefix;

typedef HY_LIST(HyPrefix) HyPrefixes;

/* None unless the loop holds no other, and its iterations share nothing else. */
HyPrefixes hy_find_prefixes(HyArena *arena, MlirOperation loop);

#endif
