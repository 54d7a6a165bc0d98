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

/* What the result of a select, or of an `if`, is in its first or its second arm. */
MlirValue hy_chosen(MlirValue choice, int arm);

/* False if the store ends no update. */
bool hy_update_of(HyArena *arena, const HyAccess *store, HyUpdate *update);

bool hy_combines_by(const HyUpdate *update, const char *combiner);

/* How two candidates for a kept value are compared. */
typedef struct HyPreference {
  bool is_float, keeps_last;
  int better; /* The predicate under which its first operand is strictly better. */
} HyPreference;

/* For an update that keeps the best value. */
HyPreference hy_preference_of(const HyUpdate *update);
/* True for `new if new > old else old`, with any ordering. */
bool hy_chooses_better(MlirValue value, HyPreference *preference);
/* The strict ordering that holds with its operands swapped, for floats or integers. */
int hy_mirrored_ordering(int predicate);

/* True if a `serial` loop, from `loop` inward, holds the operation. */
bool hy_is_ordered_by_hint(MlirOperation op, MlirOperation loop);

#endif
