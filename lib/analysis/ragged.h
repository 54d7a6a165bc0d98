/* Loops whose iterations each work on a range of a tensor that only the data can tell. In
 *
 *   for b in range(n):
 *     for t in range(start[b], start[b + 1]): y[t] = ...
 *
 * the iterations of `b` are independent if those ranges are disjoint, which can be tested before the loop runs. */
#ifndef HY_ANALYSIS_RAGGED_H
#define HY_ANALYSIS_RAGGED_H

#include "analysis/dependence.h"
#include "ir/checked.h"

/* A tensor of which each iteration claims a range along one axis. */
typedef struct HyClaim {
  HyAccesses accesses;
  int axis;
} HyClaim;

typedef struct HyRagged {
  MlirOperation loop;
  HY_LIST(HyClaim) claims;
  HyOps counters;     /* The one store to each running offset, such as `at += length[b]`. Its loads come before it. */
  HyDependences rest; /* What the iterations share besides. It is not sequential. */
} HyRagged;

/* False if the loop has neither claims nor counters, or would stay sequential without them. */
bool hy_find_ragged(HyArena *arena, MlirOperation loop, HyRagged *ragged);

/* True if the value is the same throughout an iteration, and can be computed without running the loop's body. */
bool hy_is_foreseeable(HyArena *arena, const HyRagged *ragged, MlirValue value);

/* True for a conversion that keeps any integer which both types hold. */
bool hy_is_signed_cast(MlirOperation op);

/* How many times its typical work the loop does, if its ranges fill their tensors. At least 1. */
double hy_ragged_scale(HyArena *arena, const HyRagged *ragged);

/* HY_APART lists tensors by number. This gives that of a tensor which is no argument, on the operation that makes it.
 */
#define HY_TENSOR_NUMBER "hybrid.tensor_number"

/* On a loop whose HY_APART comes from no test, and holds only within one run of it. */
#define HY_DEALT "hybrid.dealt"

/* True if HY_APART holds of the tensor, for all the runs of the loop in one run of `root`. */
bool hy_is_known_apart(MlirOperation loop, MlirOperation root, MlirValue tensor);

#endif
