/* The type that a user's tensor has in the IR. */
#ifndef HY_IR_TENSOR_TYPE_H
#define HY_IR_TENSOR_TYPE_H

#include "ir/ir.h"
#include "support/dtype.h"

/* `element` is the type of the dtype, or of a complex one's parts, which take one more axis. Strides count the user's
 * elements, and are NULL if the tensor is C-contiguous. What is left to run time is MLIR's mark for that. */
MlirType hy_tensor_type(MlirType element, HyDtype dtype, int rank, const int64_t *shape, const int64_t *strides);

#endif
