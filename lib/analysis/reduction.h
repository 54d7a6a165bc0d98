/* Recognises the updates that reductions are made of. */
#ifndef HY_ANALYSIS_REDUCTION_H
#define HY_ANALYSIS_REDUCTION_H

#include "ir/access.h"

/* `x = x op e`, or `if e > x: x = e; other = ...`, which keeps the best value and whatever came with it. */
typedef struct HyUpdate {
  HyAccess load, store;
  const char *combiner;  /* The operation that joins two partial results. NULL where the best value is kept. */
  HyOps chain;           /* The operations from the load to the store. */
  MlirOperation branch;  /* The `if` that keeps. */
  HyAccesses companions; /* Its other stores. */
  bool is_ordered;       /* Another order could change its result, which the math mode does not allow. */
} HyUpdate;

/* The combiner of a reduction whose accumulator is that operand of `op`; NULL if there is none. */
const char *hy_combiner_of(MlirOperation op, int position);

/* False if the store ends no update. */
bool hy_update_of(HyArena *arena, const HyAccess *store, HyUpdate *update);

bool hy_combines_by(const HyUpdate *update, const char *combiner);

/* True if a `serial` loop, from `loop` inward, holds the operation. */
bool hy_is_ordered_by_hint(MlirOperation op, MlirOperation loop);

#endif
