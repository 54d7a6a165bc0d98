#include "ir/alignment.h"

#include "support/numbers.h"

static int64_t elements_in_unit(MlirValue tensor) {
  return HY_ROW_ALIGNMENT / hy_bytes(mlirShapedTypeGetElementType(hy_type(tensor)));
}

int64_t hy_padded_stride(MlirValue tensor, int unit_axis, int axis) {
  int64_t row = hy_static_size(tensor, unit_axis), unit = elements_in_unit(tensor);
  if (axis == unit_axis || row < 0)
    return axis == unit_axis ? 1 : -1;
  int64_t stride = (hy_max(row, 1) + unit - 1) / unit * unit;
  for (int inner = axis + 1; inner < hy_rank(tensor); inner++) {
    int64_t size = inner == unit_axis ? 1 : hy_static_size(tensor, inner);
    if (size < 0 || __builtin_mul_overflow(stride, hy_max(size, 1), &stride))
      return -1;
  }
  return stride;
}

bool hy_aligning_copies(MlirValue tensor, int axis) {
  for (int each = 0; each < hy_rank(tensor); each++) {
    int64_t stride = 0;
    if (hy_static_size(tensor, each) > 1 && hy_static_stride(tensor, each, &stride) &&
        (each == axis ? stride != 1 : stride <= 0 || stride % elements_in_unit(tensor) != 0))
      return true;
  }
  return false;
}

MlirValue hy_aligned_tensor(HyBuilder *b, MlirValue tensor, int axis, bool is_written) {
  int rank = hy_rank(tensor);
  int64_t *sizes = HY_NEW(b->arena, int64_t, rank), *strides = HY_NEW(b->arena, int64_t, rank);
  bool is_copy = hy_aligning_copies(tensor, axis);
  for (int each = 0; each < rank; each++) {
    int64_t padded = hy_padded_stride(tensor, axis, each), own = 0;
    sizes[each] = mlirShapedTypeGetDimSize(hy_type(tensor), each);
    bool is_certain =
        is_copy || each == axis || sizes[each] == 1 || (hy_static_stride(tensor, each, &own) && own == padded);
    strides[each] = padded > 0 && is_certain ? padded : mlirShapedTypeGetDynamicStrideOrOffset();
  }
  MlirType type = mlirMemRefTypeGet(mlirShapedTypeGetElementType(hy_type(tensor)), rank, sizes,
                                    mlirStridedLayoutAttrGet(b->context, 0, rank, strides), mlirAttributeGetNull());
  HyOpParts parts = {.operands = HY_VALUES(tensor),
                     .results = HY_TYPES(type),
                     .attributes = HY_ATTRS({HY_ATTR_AXIS, hy_i64_attr(b, axis)})};
  MlirOperation op = hy_build(b, HY_HYBRID_ALIGN, parts);
  if (is_written)
    hy_set_flag(op, HY_ATTR_IS_WRITTEN);
  return hy_result(op);
}

MlirValue hy_tensor_map(HyBuilder *b, MlirValue aligned, const int64_t *box, const int64_t *steps, int swizzle_bytes) {
  static const int64_t ones[] = {1, 1, 1, 1, 1};
  int rank = hy_rank(aligned);
  HY_ASSERT(rank <= HY_COUNT(ones));
  HyOpParts parts = {.operands = HY_VALUES(aligned),
                     .results = HY_TYPES(hy_int_type(b, 64)),
                     .attributes =
                         HY_ATTRS({HY_ATTR_BOX, mlirDenseI64ArrayGet(b->context, rank, box)},
                                  {HY_ATTR_STEPS, mlirDenseI64ArrayGet(b->context, rank, steps ? steps : ones)},
                                  {HY_ATTR_SWIZZLE, hy_i64_attr(b, swizzle_bytes)})};
  return hy_build_value(b, HY_HYBRID_TENSOR_MAP, parts);
}
