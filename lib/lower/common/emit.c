#include "lower/common/emit.h"

#include "ir/diagnostics.h"

#include <mlir-c/Dialect/LLVM.h>

#include <string.h>

bool hy_cpu_is_x86(const HyCpu *cpu) {
  return strncmp(cpu->triple, "x86_64", strlen("x86_64")) == 0;
}

MlirAttribute hy_parse_attr(HyBuilder *b, const char *text) {
  return mlirAttributeParseGet(b->context, hy_ref(text));
}

MlirAttribute hy_i32_attr(HyBuilder *b, int32_t value) {
  return mlirIntegerAttrGet(hy_int_type(b, 32), value);
}

HyValues hy_operand_list(HyArena *arena, MlirOperation op) {
  HyValues operands = {0};
  for (int i = 0; i < hy_operand_count(op); i++)
    HY_PUSH(arena, &operands, hy_operand(op, i));
  return operands;
}

HyValues hy_values_made_by(HyArena *arena, MlirOperation op) {
  HyValues values = {0};
  for (int i = 0; i < hy_result_count(op); i++)
    HY_PUSH(arena, &values, mlirOperationGetResult(op, i));
  for (int region = 0; region < hy_region_count(op); region++)
    for (MlirBlock block = hy_block(op, region); block.ptr; block = mlirBlockGetNextInRegion(block))
      for (intptr_t i = 0; i < mlirBlockGetNumArguments(block); i++)
        HY_PUSH(arena, &values, mlirBlockGetArgument(block, i));
  return values;
}

MlirType hy_with_element(MlirType memref, MlirType element) {
  int64_t rank = mlirShapedTypeGetRank(memref);
  int64_t sizes[rank + 1];
  for (int64_t axis = 0; axis < rank; axis++)
    sizes[axis] = mlirShapedTypeGetDimSize(memref, axis);
  return mlirMemRefTypeGet(element, rank, sizes, mlirMemRefTypeGetLayout(memref), mlirMemRefTypeGetMemorySpace(memref));
}

void hy_erase_unused(HyArena *arena, MlirOperation root) {
  HyOps ops = hy_collect(arena, root, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    if (hy_result_count(op) != 1 || hy_is_used(hy_result(op)))
      continue;
    if (hy_name_starts(op, "arith.") || hy_name_starts(op, "math.") || hy_is(op, HY_MEMREF_DIM) ||
        hy_is(op, HY_HYBRID_VECTOR_LOAD) || hy_is(op, HY_LLVM_LOAD) || hy_is(op, HY_LLVM_GETELEMENTPTR) ||
        hy_is(op, HY_BUILTIN_UNREALIZED_CONVERSION_CAST))
      hy_erase(op);
  }
}

MlirType hy_pointer_type(HyBuilder *b) {
  return mlirLLVMPointerTypeGet(b->context, 0);
}

MlirValue hy_i64(HyBuilder *b, int64_t value) {
  return hy_int(b, hy_int_type(b, 64), value);
}

MlirValue hy_advance(HyBuilder *b, MlirValue pointer, MlirType element, MlirValue count) {
  const int32_t from_operand = INT32_MIN;
  HyOpParts parts = {.operands = HY_VALUES(pointer, count),
                     .results = HY_TYPES(hy_shaped_like(hy_pointer_type(b), hy_type(count))),
                     .attributes =
                         HY_ATTRS({HY_ATTR_ELEM_TYPE, mlirTypeAttrGet(element)},
                                  {"rawConstantIndices", mlirDenseI32ArrayGet(b->context, 1, &from_operand)})};
  return hy_build_value(b, HY_LLVM_GETELEMENTPTR, parts);
}

MlirValue hy_field(HyBuilder *b, MlirValue pointer, size_t byte_offset) {
  return byte_offset ? hy_advance(b, pointer, hy_int_type(b, 8), hy_i64(b, (int64_t)byte_offset)) : pointer;
}

MlirValue hy_read(HyBuilder *b, MlirValue pointer, MlirType type) {
  HyOpParts parts = {.operands = HY_VALUES(pointer),
                     .results = HY_TYPES(type),
                     .attributes = HY_ATTRS({HY_ATTR_ALIGNMENT, hy_i64_attr(b, 1)})};
  return hy_build_value(b, HY_LLVM_LOAD, parts);
}

MlirOperation hy_write_aligned(HyBuilder *b, MlirValue value, MlirValue pointer, int alignment) {
  HyOpParts parts = {.operands = HY_VALUES(value, pointer),
                     .attributes = HY_ATTRS({HY_ATTR_ALIGNMENT, hy_i64_attr(b, alignment)})};
  return hy_build(b, HY_LLVM_STORE, parts);
}

void hy_write(HyBuilder *b, MlirValue value, MlirValue pointer) {
  hy_write_aligned(b, value, pointer, 1);
}

bool hy_is_pointer(MlirValue value) {
  return mlirTypeIsALLVMPointerType(hy_type(value));
}

MlirOperation hy_enclosing_here(HyBuilder *b, const char *name) {
  return hy_enclosing(mlirBlockGetParentOperation(b->block), name);
}

MlirValue hy_stack_space_here(HyBuilder *b, int64_t bytes, int alignment) {
  MlirType type = mlirLLVMArrayTypeGet(hy_int_type(b, 8), (unsigned)bytes);
  HyOpParts parts = {.operands = HY_VALUES(hy_i64(b, 1)),
                     .results = HY_TYPES(hy_pointer_type(b)),
                     .attributes = HY_ATTRS({HY_ATTR_ELEM_TYPE, mlirTypeAttrGet(type)},
                                            {HY_ATTR_ALIGNMENT, hy_i64_attr(b, alignment)})};
  return hy_build_value(b, HY_LLVM_ALLOCA, parts);
}

MlirValue hy_stack_space(HyBuilder *b, int64_t bytes, int alignment) {
  HyBuilder entry = hy_at_start(b->arena, hy_body(hy_enclosing_here(b, HY_FUNC_FUNC)));
  return hy_stack_space_here(&entry, bytes, alignment);
}

MlirOperation hy_add_function(HyBuilder *b, const char *name, HyTypeSpan arguments, bool exported) {
  HyOpParts parts = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(b, name)}), .regions = 1};
  MlirOperation function = hy_build(b, HY_FUNC_FUNC, parts);
  HyBuilder inside = hy_at_start(b->arena, hy_add_block(function, 0, arguments));
  hy_build(&inside, HY_FUNC_RETURN, (HyOpParts){0});
  hy_update_function_type(b->arena, function);
  if (!exported)
    hy_set_attr(function, "llvm.linkage", hy_parse_attr(b, "#llvm.linkage<internal>"));
  return function;
}

void hy_update_function_type(HyArena *arena, MlirOperation function) {
  HyTypeList inputs = {0}, results = {0};
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(hy_body(function)); i++)
    HY_PUSH(arena, &inputs, hy_type(mlirBlockGetArgument(hy_body(function), i)));
  MlirOperation end = mlirBlockGetTerminator(hy_body(function));
  for (int i = 0; hy_is(end, HY_FUNC_RETURN) && i < hy_operand_count(end); i++)
    HY_PUSH(arena, &results, hy_type(hy_operand(end, i)));
  MlirType type =
      mlirFunctionTypeGet(mlirOperationGetContext(function), inputs.count, inputs.items, results.count, results.items);
  hy_set_attr(function, HY_ATTR_FUNCTION_TYPE, mlirTypeAttrGet(type));
}

void hy_call_function(HyBuilder *b, const char *name, HyValueSpan arguments) {
  MlirAttribute callee = mlirFlatSymbolRefAttrGet(b->context, hy_ref(name));
  hy_build(b, HY_FUNC_CALL, (HyOpParts){.operands = arguments, .attributes = HY_ATTRS({"callee", callee})});
}

/* Declarations stand at the start of the module. */
static void declare(HyBuilder *b, const char *name, HyValueSpan arguments, MlirType result, HyAttrSpan attributes) {
  MlirOperation device = hy_enclosing_here(b, HY_GPU_MODULE);
  MlirBlock module = hy_body(device.ptr ? device : hy_enclosing_here(b, HY_BUILTIN_MODULE));
  for (MlirOperation op = mlirBlockGetFirstOperation(module); hy_name_starts(op, "llvm."); op = hy_next(op))
    if (hy_is(op, HY_LLVM_FUNC) && strcmp(hy_text_attr(op, HY_ATTR_SYM_NAME), name) == 0)
      return;
  MlirType *inputs = HY_NEW(b->arena, MlirType, arguments.count);
  for (int i = 0; i < arguments.count; i++)
    inputs[i] = hy_type(arguments.items[i]);
  MlirType type =
      mlirLLVMFunctionTypeGet(result.ptr ? result : mlirLLVMVoidTypeGet(b->context), arguments.count, inputs, false);
  HyBuilder top = hy_at_start(b->arena, module);
  HyOpParts parts = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(b, name)},
                                            {HY_ATTR_FUNCTION_TYPE, mlirTypeAttrGet(type)}),
                     .regions = 1};
  MlirOperation function = hy_build(&top, HY_LLVM_FUNC, parts);
  for (int i = 0; i < attributes.count; i++)
    hy_set_attr(function, attributes.items[i].name, attributes.items[i].value);
}

static MlirValue call(HyBuilder *b, const char *op_name, HyAttr target, HyValueSpan arguments, MlirType result) {
  HyOpParts parts = {
      .operands = arguments,
      .results = {&result, result.ptr ? 1 : 0},
      .attributes = HY_ATTRS(target, {"op_bundle_sizes", mlirDenseI32ArrayGet(b->context, 0, NULL)},
                             {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 2, (int32_t[]){arguments.count, 0})})};
  MlirOperation op = hy_build(b, op_name, parts);
  return result.ptr ? hy_result(op) : HY_NO_VALUE;
}

MlirValue hy_call_outside(HyBuilder *b, const char *name, HyValueSpan arguments, MlirType result,
                          HyAttrSpan attributes) {
  declare(b, name, arguments, result, attributes);
  return call(b, HY_LLVM_CALL, (HyAttr){HY_ATTR_CALLEE, mlirFlatSymbolRefAttrGet(b->context, hy_ref(name))}, arguments,
              result);
}

MlirValue hy_call_intrinsic(HyBuilder *b, const char *name, HyValueSpan arguments, MlirType result) {
  return call(b, HY_LLVM_CALL_INTRINSIC, (HyAttr){HY_ATTR_INTRIN, hy_string_attr(b, name)}, arguments, result);
}

MlirValue hy_call_state(MlirOperation op) {
  MlirOperation function = hy_enclosing(op, HY_FUNC_FUNC);
  if (function.ptr && mlirBlockGetNumArguments(hy_body(function)) > 0) {
    MlirValue first = mlirBlockGetArgument(hy_body(function), 0);
    if (hy_is_pointer(first))
      return first;
  }
  hy_error(mlirOperationGetLocation(op), "the function has no call state; run --hybrid-add-entry-points first");
  return HY_NO_VALUE;
}

bool hy_is_vector(MlirValue value) {
  return mlirTypeIsAVector(hy_type(value));
}

int hy_lane_count(MlirValue value) {
  return hy_lanes(hy_type(value));
}

int hy_round_up_to_power_of_two(int number) {
  int power = 1;
  while (power < number)
    power *= 2;
  return power;
}

MlirValue hy_shuffle_lanes(HyBuilder *b, MlirValue x, MlirValue y, const int64_t *picks, int count) {
  HyOpParts parts = {.operands = HY_VALUES(x, y),
                     .results = HY_TYPES(hy_vector_type(hy_element_type(hy_type(x)), count)),
                     .attributes = HY_ATTRS({"mask", mlirDenseI64ArrayGet(b->context, count, picks)})};
  return hy_build_value(b, HY_VECTOR_SHUFFLE, parts);
}

MlirValue hy_slice_lanes(HyBuilder *b, MlirValue x, int first, int count) {
  int lanes = hy_lane_count(x);
  if (first == 0 && count == lanes)
    return x;
  int64_t *picks = HY_NEW(b->arena, int64_t, count);
  for (int lane = 0; lane < count; lane++)
    picks[lane] = first + lane < lanes ? first + lane : lanes - 1;
  return hy_shuffle_lanes(b, x, x, picks, count);
}

MlirValue hy_join_lanes(HyBuilder *b, const MlirValue *vectors, int count) {
  if (count == 1)
    return vectors[0];
  int half = hy_round_up_to_power_of_two(count) / 2;
  MlirValue low = hy_join_lanes(b, vectors, half);
  MlirValue high = hy_join_lanes(b, vectors + half, count - half);
  int lanes = hy_lane_count(low) + hy_lane_count(high);
  int64_t *picks = HY_NEW(b->arena, int64_t, lanes);
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = lane;
  /* Upstream lowers a shuffle of two sizes one lane at a time. */
  return hy_shuffle_lanes(b, low, hy_slice_lanes(b, high, 0, hy_lane_count(low)), picks, lanes);
}

MlirValue hy_pick_lanes(HyBuilder *b, const MlirValue *vectors, const int64_t *picks, int lanes) {
  /* If no two picks share a position, cheap blends collect them and one permutation orders them. */
  bool *taken = HY_NEW(b->arena, bool, lanes);
  bool blend_first = true;
  int64_t last_vector = 0;
  for (int lane = 0; lane < lanes; lane++) {
    blend_first &= !taken[picks[lane] % lanes];
    taken[picks[lane] % lanes] = true;
    last_vector = picks[lane] / lanes > last_vector ? picks[lane] / lanes : last_vector;
  }
  int64_t *mask = HY_NEW(b->arena, int64_t, lanes);
  MlirValue result = vectors[0];
  for (int64_t source = 1; source <= last_vector || source == 1; source++) {
    for (int lane = 0; lane < lanes; lane++)
      mask[lane] = lane;
    for (int lane = 0; lane < lanes; lane++) {
      int64_t position = picks[lane] % lanes;
      if (picks[lane] / lanes == source)
        mask[blend_first ? position : lane] = lanes + position;
      else if (source == 1 && !blend_first)
        mask[lane] = position;
    }
    result = hy_shuffle_lanes(b, result, vectors[source <= last_vector ? source : 0], mask, lanes);
  }
  if (!blend_first)
    return result;
  for (int lane = 0; lane < lanes; lane++)
    mask[lane] = picks[lane] % lanes;
  return hy_shuffle_lanes(b, result, result, mask, lanes);
}

MlirValue hy_get_lane(HyBuilder *b, MlirValue vector, int lane) {
  HyOpParts parts = {.operands = HY_VALUES(vector),
                     .results = HY_TYPES(hy_element_type(hy_type(vector))),
                     .attributes =
                         HY_ATTRS({"static_position", mlirDenseI64ArrayGet(b->context, 1, (int64_t[]){lane})})};
  return hy_build_value(b, HY_VECTOR_EXTRACT, parts);
}

MlirValue hy_from_lanes(HyBuilder *b, const MlirValue *scalars, int count) {
  HyOpParts parts = {.operands = {scalars, count}, .results = HY_TYPES(hy_vector_type(hy_type(scalars[0]), count))};
  return hy_build_value(b, HY_VECTOR_FROM_ELEMENTS, parts);
}

MlirValue hy_mask_bits(HyBuilder *b, MlirValue mask) {
  return hy_convert(b, HY_LLVM_BITCAST, mask, hy_int_type(b, hy_lane_count(mask)));
}

MlirValue hy_any_lane(HyBuilder *b, MlirValue mask) {
  if (!hy_is_vector(mask))
    return mask;
  MlirValue bits = hy_mask_bits(b, mask);
  return hy_cmpi(b, HY_NE, bits, hy_zero(b, hy_type(bits)));
}

MlirValue hy_all_lanes(HyBuilder *b, MlirValue mask) {
  return hy_is_vector(mask) ? hy_not(b, hy_any_lane(b, hy_not(b, mask))) : mask;
}

bool hy_uniform_float(MlirValue value, double *constant) {
  MlirOperation op = hy_definer(value);
  if (hy_is(op, HY_VECTOR_BROADCAST))
    op = hy_definer(hy_operand(op, 0));
  if (!hy_is(op, HY_ARITH_CONSTANT))
    return false;
  MlirAttribute number = hy_attr(op, HY_ATTR_VALUE);
  if (mlirAttributeIsADenseElements(number) && mlirDenseElementsAttrIsSplat(number))
    number = mlirDenseElementsAttrGetSplatValue(number);
  if (!mlirAttributeIsAFloat(number))
    return false;
  *constant = mlirFloatAttrGetValueDouble(number);
  return true;
}

MlirValue hy_unless_rare(HyBuilder *b, MlirValue rare, MlirValue usual, HyBuilder *rarely) {
  MlirOperation branch =
      hy_if(b, hy_binary(b, HY_LLVM_INTR_EXPECT, rare, hy_bool(b, false)), HY_TYPES(hy_type(usual)), true);
  HyBuilder otherwise = hy_at_end(b->arena, hy_block(branch, 1));
  hy_yield(&otherwise, HY_VALUES(usual));
  *rarely = hy_at_end(b->arena, hy_block(branch, 0));
  return hy_result(branch);
}

MlirValue hy_reinterpret(HyBuilder *b, MlirValue x, MlirType type) {
  return hy_convert(b, HY_ARITH_BITCAST, x, hy_shaped_like(hy_element_type(type), hy_type(x)));
}

MlirValue hy_as_integer(HyBuilder *b, MlirValue x) {
  return hy_reinterpret(b, x, hy_int_type(b, hy_bits(hy_type(x))));
}

MlirValue hy_resize_integer(HyBuilder *b, MlirValue x, int bits) {
  MlirType type = hy_shaped_like(hy_int_type(b, bits), hy_type(x));
  int from = hy_bits(hy_type(x));
  if (mlirTypeIsAIndex(hy_element_type(hy_type(x))))
    return hy_convert(b, HY_ARITH_INDEX_CAST, x, type);
  if (from == bits)
    return x;
  if (from > bits)
    return hy_convert(b, HY_ARITH_TRUNCI, x, type);
  return hy_convert(b, from == 1 ? HY_ARITH_EXTUI : HY_ARITH_EXTSI, x, type);
}
