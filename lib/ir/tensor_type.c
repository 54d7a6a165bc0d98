#include "ir/tensor_type.h"

MlirType hy_tensor_type(MlirType element, HyDtype dtype, int rank, const int64_t *shape, const int64_t *strides) {
  int64_t sizes[HY_MAX_RANK + 1], steps[HY_MAX_RANK + 1];
  int parts = hy_dtype_is_complex(dtype) ? 2 : 1;
  for (int axis = 0; axis < rank; axis++) {
    sizes[axis] = shape[axis];
    steps[axis] = strides ? strides[axis] : 0;
    if (!mlirShapedTypeIsDynamicStrideOrOffset(steps[axis]))
      steps[axis] = (int64_t)((uint64_t)steps[axis] * parts);
  }
  sizes[rank] = 2;
  steps[rank] = 1;
  MlirAttribute none = mlirAttributeGetNull();
  MlirAttribute layout =
      strides && rank ? mlirStridedLayoutAttrGet(mlirTypeGetContext(element), 0, rank + parts - 1, steps) : none;
  return mlirMemRefTypeGet(element, rank + parts - 1, sizes, layout, none);
}
