#include "call/aliases.h"

static int64_t stride_of(const DLTensor *tensor, int axis) {
  if (tensor->strides)
    return tensor->strides[axis];
  int64_t dense = 1;
  while (++axis < tensor->ndim)
    dense *= tensor->shape[axis];
  return dense;
}

bool hy_are_one_array(const DLTensor *a, const DLTensor *b) {
  if (!a->data || (uintptr_t)a->data + a->byte_offset != (uintptr_t)b->data + b->byte_offset || a->ndim != b->ndim ||
      !hy_same_dlpack(a->dtype, b->dtype) || hy_tensor_is_empty(a))
    return false;
  for (int axis = 0; axis < a->ndim; axis++)
    if (a->shape[axis] != b->shape[axis] || (a->shape[axis] > 1 && stride_of(a, axis) != stride_of(b, axis)))
      return false;
  return true;
}

static bool are_one(const HyPrototype *prototype, const hybrid_value *arguments, int first, int second) {
  return prototype->formals.items[first].type.kind == HY_ARGUMENT_TENSOR &&
         prototype->formals.items[second].type.kind == HY_ARGUMENT_TENSOR &&
         hy_are_one_array(arguments[first].as.tensor, arguments[second].as.tensor);
}

int hy_alias_distance(const HyPrototype *prototype, const hybrid_value *arguments, int position) {
  int first = 0;
  while (first < position && !are_one(prototype, arguments, first, position))
    first++;
  for (int other = first; first < position && other < prototype->formals.count; other++)
    if (prototype->formals.items[other].is_written && are_one(prototype, arguments, first, other))
      return position - first;
  return 0;
}

/* Every call asks, so the usual answer takes only a look at each written tensor. */
bool hy_aliases_fit(const HyPrototype *prototype, const hybrid_value *arguments) {
  const HyFormal *formals = prototype->formals.items;
  for (int position = 0; position < prototype->formals.count; position++) {
    int first = position - formals[position].type.alias_distance;
    if (first != position && !are_one(prototype, arguments, first, position))
      return false;
    for (int other = 0; formals[position].is_written && other < prototype->formals.count; other++)
      if (other - formals[other].type.alias_distance != first && are_one(prototype, arguments, position, other))
        return false;
  }
  return true;
}
