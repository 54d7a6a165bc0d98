#include "lower/common/view.h"

#include "ir/diagnostics.h"

HyView hy_new_view(HyArena *arena, MlirValue tensor) {
  int rank = hy_rank(tensor);
  return (HyView){.sizes = HY_NEW(arena, MlirValue, rank), .strides = HY_NEW(arena, MlirValue, rank)};
}

bool hy_stride_is_free(MlirValue tensor, int axis) {
  int64_t stride = 0;
  return !hy_static_stride(tensor, axis, &stride) &&
         mlirAttributeIsAStridedLayout(mlirMemRefTypeGetLayout(hy_type(tensor)));
}

void hy_complete_view(HyBuilder *b, MlirValue tensor, HyView *view) {
  for (int axis = hy_rank(tensor) - 1; axis >= 0; axis--) {
    int64_t stride = 0;
    if (hy_static_size(tensor, axis) >= 0)
      view->sizes[axis] = hy_i64(b, hy_static_size(tensor, axis));
    if (hy_static_stride(tensor, axis, &stride))
      view->strides[axis] = hy_i64(b, stride);
    else if (!hy_stride_is_free(tensor, axis))
      view->strides[axis] = hy_binary(b, HY_ARITH_MULI, view->strides[axis + 1], view->sizes[axis + 1]);
  }
}

MlirValue hy_view_tensor(HyBuilder *b, MlirValue tensor, HyView view) {
  hy_complete_view(b, tensor, &view);
  int rank = hy_rank(tensor);
  MlirValue *parts = HY_NEW(b->arena, MlirValue, 1 + 2 * rank);
  parts[0] = view.pointer;
  for (int axis = 0; axis < rank; axis++) {
    parts[1 + axis] = view.sizes[axis];
    parts[1 + rank + axis] = view.strides[axis];
  }
  return hy_build_value(b, HY_BUILTIN_UNREALIZED_CONVERSION_CAST,
                        (HyOpParts){.operands = {parts, 1 + 2 * rank}, .results = HY_TYPES(hy_type(tensor))});
}

bool hy_view_of(HyArena *arena, MlirValue tensor, HyView *view) {
  MlirOperation cast = hy_definer(tensor);
  int rank = hy_rank(tensor);
  if (!hy_is(cast, HY_BUILTIN_UNREALIZED_CONVERSION_CAST) || hy_operand_count(cast) != 1 + 2 * rank) {
    hy_error(mlirValueGetLocation(tensor), "this tensor has no address; only arguments, outputs and `memref.alloca` "
                                           "get one, from --hybrid-unpack-tensors and the passes before it");
    return false;
  }
  MlirValue *parts = hy_operand_list(arena, cast).items;
  *view = (HyView){.pointer = parts[0], .sizes = parts + 1, .strides = parts + 1 + rank};
  return true;
}

MlirType hy_storage_type(HyBuilder *b, MlirType type) {
  if (hy_is_float(hy_element_type(type)) || mlirTypeEqual(type, hy_pointer_type(b)))
    return type;
  return hy_shaped_like(hy_int_type(b, hy_bits(type) == 1 ? 8 : hy_bits(type)), type);
}

MlirValue hy_to_storage(HyBuilder *b, MlirValue value) {
  MlirType stored = hy_storage_type(b, hy_type(value));
  return mlirTypeEqual(stored, hy_type(value)) ? value : hy_resize_integer(b, value, hy_bits(stored));
}

MlirValue hy_from_storage(HyBuilder *b, MlirValue stored, MlirType type) {
  if (mlirTypeEqual(type, hy_type(stored)))
    return stored;
  if (hy_bits(type) == 1)
    return hy_cmpi(b, HY_NE, stored, hy_zero(b, hy_type(stored)));
  return hy_convert(b, HY_ARITH_INDEX_CAST, stored, type);
}

uint64_t hy_fixed_bytes(MlirValue tensor) {
  MlirType element = mlirShapedTypeGetElementType(hy_type(tensor));
  /* LLVM pads a vector in an array to a power of two. */
  uint64_t bytes = (uint64_t)hy_round_up_to_power_of_two(hy_bytes(hy_element_type(element)) * hy_lanes(element));
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    int64_t size = hy_static_size(tensor, axis);
    if (size >= 0 && __builtin_mul_overflow(bytes, (uint64_t)size, &bytes))
      bytes = UINT64_MAX;
  }
  return bytes;
}

MlirValue hy_tensor_bytes(HyBuilder *b, MlirValue tensor, const HyView *view) {
  MlirValue bytes = hy_i64(b, (int64_t)hy_fixed_bytes(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    if (hy_static_size(tensor, axis) >= 0)
      continue;
    HyOpParts parts = {.operands = HY_VALUES(bytes, view->sizes[axis]),
                       .results = HY_TYPES(hy_type(bytes), hy_type(bytes))};
    MlirOperation product = hy_build(b, HY_ARITH_MULUI_EXTENDED, parts);
    MlirValue fits = hy_cmpi(b, HY_EQ, mlirOperationGetResult(product, 1), hy_i64(b, 0));
    bytes = hy_select(b, fits, mlirOperationGetResult(product, 0), hy_i64(b, -1));
  }
  return bytes;
}

HyView hy_temporary_view(HyBuilder *b, MlirOperation temporary) {
  MlirValue tensor = hy_result(temporary);
  HyView view = hy_new_view(b->arena, tensor);
  /* The scheduler sizes a temporary by a loop's length, which is negative if the loop does not run. */
  for (int axis = 0, next = 0; axis < hy_rank(tensor); axis++) {
    if (hy_static_size(tensor, axis) >= 0)
      continue;
    MlirValue size = hy_resize_integer(b, hy_operand(temporary, next++), 64);
    view.sizes[axis] = hy_binary(b, HY_ARITH_MAXSI, size, hy_i64(b, 0));
  }
  return view;
}

void hy_check_allocation(HyBuilder *b, MlirValue pointer, MlirValue bytes) {
  MlirValue found = hy_cmpi(b, HY_NE, hy_convert(b, HY_LLVM_PTRTOINT, pointer, hy_type(bytes)), hy_i64(b, 0));
  MlirValue shown = hy_convert(b, HY_ARITH_EXTUI, bytes, hy_int_type(b, 128));
  hy_check(b, found, "MemoryError", "there is no memory for a temporary tensor of at least {} bytes", HY_VALUES(shown),
           0);
}
