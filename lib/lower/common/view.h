/* A tensor as a bare pointer with sizes and strides.
 *
 * Upstream's descriptors are slow to compile, and its address arithmetic promises not to wrap, which a negative stride
 * breaks. Until --hybrid-lower-accesses, an `unrealized_conversion_cast` ties the memref to its parts: the pointer,
 * each size, then each stride. */
#ifndef HY_LOWER_COMMON_VIEW_H
#define HY_LOWER_COMMON_VIEW_H

#include "lower/common/emit.h"

typedef struct HyView {
  MlirValue pointer;
  MlirValue *sizes, *strides; /* Each an i64. Strides count elements. */
} HyView;

/* One whose sizes and strides are all null. */
HyView hy_new_view(HyArena *arena, MlirValue tensor);

/* True if the stride follows neither from the type nor from the sizes. */
bool hy_stride_is_free(MlirValue tensor, int axis);

/* Fills in the sizes and strides that follow from the tensor's type. The view has its dynamic sizes and free strides.
 */
void hy_complete_view(HyBuilder *b, MlirValue tensor, HyView *view);

/* Completes the view, and gives a memref of the same type as `tensor` that stands for it. */
MlirValue hy_view_tensor(HyBuilder *b, MlirValue tensor, HyView view);

/* False, with an error reported, if the tensor is not such a memref. */
bool hy_view_of(HyArena *arena, MlirValue tensor, HyView *view);

/* What memory holds for a value of this type: a byte for a bool, and an i64 for an index. */
MlirType hy_storage_type(HyBuilder *b, MlirType type);
MlirValue hy_to_storage(HyBuilder *b, MlirValue value);
MlirValue hy_from_storage(HyBuilder *b, MlirValue stored, MlirType type);

/* The bytes that a contiguous tensor takes, as an unsigned number that saturates. */
uint64_t hy_fixed_bytes(MlirValue tensor); /* It takes each dynamic size for 1. */
MlirValue hy_tensor_bytes(HyBuilder *b, MlirValue tensor, const HyView *view);

/* The dynamic sizes of a `memref.alloca`, with no pointer yet. */
HyView hy_temporary_view(HyBuilder *b, MlirOperation temporary);
/* Raises MemoryError for a null pointer. */
void hy_check_allocation(HyBuilder *b, MlirValue pointer, MlirValue bytes);

/* The address of one element. Null, with an error reported, if the tensor is not a view. */
MlirValue hy_element_address(HyBuilder *b, MlirValue tensor, const MlirValue *indices);

#endif
