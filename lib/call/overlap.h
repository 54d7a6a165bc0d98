/* Whether strided tensors share memory, answered exactly. */
#ifndef HY_CALL_OVERLAP_H
#define HY_CALL_OVERLAP_H

#include <hybrid/hybrid.h>

/* The bytes of a tensor, in a form where every step is forwards. */
typedef struct HyFootprint {
  uintptr_t start, end; /* Equal for an empty tensor. */
  int element_bytes;
  int axis_count; /* Those of more than one element. */
  uint64_t steps[HYBRID_MAX_RANK];
  uint64_t last_indices[HYBRID_MAX_RANK];
} HyFootprint;

/* `stride_bytes` is what one unit of the tensor's strides is worth. */
void hy_footprint_of(const DLTensor *tensor, int stride_bytes, HyFootprint *footprint);

/* The question is NP-complete, so contrived strides can use up the search's budget. */
typedef enum HyOverlap { HY_DISJOINT, HY_OVERLAPS, HY_UNDECIDED } HyOverlap;

HyOverlap hy_overlap(const HyFootprint *a, const HyFootprint *b);
/* Whether two of its own elements share a byte. */
HyOverlap hy_self_overlap(const HyFootprint *footprint);

#endif
