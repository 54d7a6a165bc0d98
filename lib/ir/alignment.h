/* Builds `hybrid.align` and `hybrid.tensor_map`, in host code. */
#ifndef HY_IR_ALIGNMENT_H
#define HY_IR_ALIGNMENT_H

#include "ir/builder.h"

enum { HY_ROW_ALIGNMENT = 16 }; /* In bytes. */

/* The tensor with stride 1 along `axis`, and aligned rows. Its type fixes every stride that it can without forcing a
 * copy. */
MlirValue hy_aligned_tensor(HyBuilder *b, MlirValue tensor, int axis, bool is_written);

/* True if the type alone shows that the aligned tensor would be a copy. */
bool hy_aligning_copies(MlirValue tensor, int axis);

/* The stride along `axis` of a copy whose innermost axis is `unit_axis`, or -1 if only the call knows it. */
int64_t hy_padded_stride(MlirValue tensor, int unit_axis, int axis);

/* `box` and `steps` have a number for each axis. Null steps are all 1. */
MlirValue hy_tensor_map(HyBuilder *b, MlirValue aligned, const int64_t *box, const int64_t *steps, int swizzle_bytes);

#endif
