/* From the public API's values to the front end's arguments and constants. */
#ifndef HY_API_VALUES_H
#define HY_API_VALUES_H

#include "python-frontend-c/frontend.h"
#include "support/text.h"

#include <hybrid/hybrid.h>

DLDataType hy_dtype_to_dlpack(HyDtype dtype);
bool hy_dtype_from_dlpack(DLDataType type, HyDtype *dtype);

static inline bool hy_same_dlpack(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

static inline bool hy_is_on_host(const DLTensor *tensor) {
  return tensor->device.device_type == kDLCPU || tensor->device.device_type == kDLCUDAHost;
}

static inline bool hy_is_on_gpu(const DLTensor *tensor) {
  return (tensor->device.device_type == kDLCUDA || tensor->device.device_type == kDLCUDAManaged) &&
         tensor->device.device_id >= 0;
}

bool hy_tensor_is_empty(const DLTensor *tensor);
/* The stride of an axis of one element, and any stride of an empty tensor, does not count. */
bool hy_tensor_is_contiguous(const DLTensor *tensor);

/* Why a value cannot be used: `cause` follows "argument 'x' ". The status is HYBRID_OK if it can. */
typedef struct HyRefusal {
  hybrid_status status;
  const char *cause;
} HyRefusal;

/* The narrowest type that the value has: every size and stride is fixed, and so is an integer. */
HyRefusal hy_argument_from_value(HyArena *arena, const hybrid_value *value, HyArgument *argument);
HyRefusal hy_constant_from_value(HyArena *arena, const hybrid_value *value, HyConstant *constant);
/* Floats are equal if their bits are. */
bool hy_constant_equals(const HyConstant *constant, const hybrid_value *value);
HyArgument hy_argument_copy(HyArena *arena, const HyArgument *argument);

/* As in a signature, with the strides of a tensor that is not contiguous. */
void hy_append_argument(HyText *text, const HyArgument *argument);

#endif
