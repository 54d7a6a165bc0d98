#include "ir/builder.h"

#include "ir/dtypes.h"

#include <math.h>

static HyBuilder builder(HyArena *arena, MlirBlock block, MlirOperation before, MlirOperation located) {
  return (HyBuilder){arena, mlirOperationGetContext(located), block, before, mlirOperationGetLocation(located)};
}

HyBuilder hy_before(HyArena *arena, MlirOperation op) {
  return builder(arena, mlirOperationGetBlock(op), op, op);
}

HyBuilder hy_after(HyArena *arena, MlirOperation op) {
  return builder(arena, mlirOperationGetBlock(op), hy_next(op), op);
}

HyBuilder hy_at_start(HyArena *arena, MlirBlock block) {
  return builder(arena, block, mlirBlockGetFirstOperation(block), mlirBlockGetParentOperation(block));
}

HyBuilder hy_at_end(HyArena *arena, MlirBlock block) {
  return builder(arena, block, mlirBlockGetTerminator(block), mlirBlockGetParentOperation(block));
}

MlirOperation hy_build(HyBuilder *b, const char *name, HyOpParts parts) {
  MlirOperationState state = mlirOperationStateGet(hy_ref(name), b->location);
  if (parts.operands.count)
    mlirOperationStateAddOperands(&state, parts.operands.count, parts.operands.items);
  if (parts.results.count)
    mlirOperationStateAddResults(&state, parts.results.count, parts.results.items);
  for (int i = 0; i < parts.attributes.count; i++) {
    HyAttr given = parts.attributes.items[i];
    MlirNamedAttribute named = mlirNamedAttributeGet(mlirIdentifierGet(b->context, hy_ref(given.name)), given.value);
    mlirOperationStateAddAttributes(&state, 1, &named);
  }
  for (int i = 0; i < parts.regions; i++) {
    MlirRegion region = mlirRegionCreate();
    mlirOperationStateAddOwnedRegions(&state, 1, &region);
  }
  MlirOperation op = mlirOperationCreate(&state);
  mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
  return op;
}

MlirValue hy_build_value(HyBuilder *b, const char *name, HyOpParts parts) {
  return hy_result(hy_build(b, name, parts));
}

void hy_insert(HyBuilder *b, MlirOperation op) {
  if (op.ptr == b->before.ptr) {
    b->before = hy_next(op);
    return;
  }
  if (mlirOperationGetBlock(op).ptr)
    mlirOperationRemoveFromParent(op);
  mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
}

MlirBlock hy_add_block(MlirOperation op, int region, HyTypeSpan arguments) {
  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  for (int i = 0; i < arguments.count; i++)
    mlirBlockAddArgument(block, arguments.items[i], mlirOperationGetLocation(op));
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(op, region), block);
  return block;
}

MlirType hy_index_type(HyBuilder *b) {
  return mlirIndexTypeGet(b->context);
}

MlirType hy_int_type(HyBuilder *b, int bits) {
  return mlirIntegerTypeGet(b->context, (unsigned)bits);
}

MlirAttribute hy_i64_attr(HyBuilder *b, int64_t value) {
  return mlirIntegerAttrGet(hy_int_type(b, 64), value);
}

MlirAttribute hy_string_attr(HyBuilder *b, const char *text) {
  return mlirStringAttrGet(b->context, hy_ref(text));
}

MlirAttribute hy_segments_attr(HyBuilder *b, int count, const int32_t *sizes) {
  return mlirDenseI32ArrayGet(b->context, count, sizes);
}

static MlirValue constant(HyBuilder *b, MlirType type, MlirAttribute element) {
  MlirAttribute value = mlirTypeIsAVector(type) ? mlirDenseElementsAttrSplatGet(type, element) : element;
  return hy_build_value(b, HY_ARITH_CONSTANT,
                        (HyOpParts){.results = HY_TYPES(type), .attributes = HY_ATTRS({"value", value})});
}

MlirValue hy_index(HyBuilder *b, int64_t value) {
  return hy_int(b, hy_index_type(b), value);
}

MlirValue hy_int(HyBuilder *b, MlirType type, int64_t value) {
  return constant(b, type, mlirIntegerAttrGet(hy_element_type(type), value));
}

/* To the passes an infinity is the start of a minimum or a maximum, so a type that has none gets its largest. */
MlirValue hy_float(HyBuilder *b, MlirType type, double value) {
  if (isinf(value) && hy_is_float_dtype(hy_element_type(type)))
    value = copysign(hy_float_format(hy_float_dtype(type)).greatest, value);
  return constant(b, type, mlirFloatAttrDoubleGet(b->context, hy_element_type(type), value));
}

MlirValue hy_bool(HyBuilder *b, bool value) {
  return hy_int(b, hy_int_type(b, 1), value);
}

MlirValue hy_lane_numbers(HyBuilder *b, MlirType type, int64_t step) {
  int lanes = hy_lanes(type);
  MlirAttribute *numbers = HY_NEW(b->arena, MlirAttribute, lanes);
  for (int lane = 0; lane < lanes; lane++)
    numbers[lane] = mlirIntegerAttrGet(hy_element_type(type), (int64_t)((uint64_t)lane * (uint64_t)step));
  HyOpParts parts = {.results = HY_TYPES(type),
                     .attributes = HY_ATTRS({HY_ATTR_VALUE, mlirDenseElementsAttrGet(type, lanes, numbers)})};
  return hy_build_value(b, HY_ARITH_CONSTANT, parts);
}

MlirValue hy_zero(HyBuilder *b, MlirType type) {
  return hy_is_float(type) ? hy_float(b, type, 0) : hy_int(b, type, 0);
}

MlirValue hy_unary(HyBuilder *b, const char *name, MlirValue x) {
  return hy_convert(b, name, x, hy_type(x));
}

MlirValue hy_binary(HyBuilder *b, const char *name, MlirValue x, MlirValue y) {
  return hy_build_value(b, name, (HyOpParts){.operands = HY_VALUES(x, y), .results = HY_TYPES(hy_type(x))});
}

MlirValue hy_convert(HyBuilder *b, const char *name, MlirValue x, MlirType to) {
  return hy_build_value(b, name, (HyOpParts){.operands = HY_VALUES(x), .results = HY_TYPES(to)});
}

static MlirValue compare(HyBuilder *b, const char *name, int predicate, MlirValue x, MlirValue y) {
  HyOpParts parts = {.operands = HY_VALUES(x, y),
                     .results = HY_TYPES(hy_shaped_like(hy_int_type(b, 1), hy_type(x))),
                     .attributes = HY_ATTRS({HY_ATTR_PREDICATE, hy_i64_attr(b, predicate)})};
  return hy_build_value(b, name, parts);
}

MlirValue hy_cmpi(HyBuilder *b, HyIntPredicate predicate, MlirValue x, MlirValue y) {
  return compare(b, HY_ARITH_CMPI, (int)predicate, x, y);
}

MlirValue hy_cmpf(HyBuilder *b, HyFloatPredicate predicate, MlirValue x, MlirValue y) {
  return compare(b, HY_ARITH_CMPF, (int)predicate, x, y);
}

MlirValue hy_select(HyBuilder *b, MlirValue condition, MlirValue x, MlirValue y) {
  HyOpParts parts = {.operands = HY_VALUES(condition, x, y), .results = HY_TYPES(hy_type(x))};
  return hy_build_value(b, HY_ARITH_SELECT, parts);
}

MlirValue hy_not(HyBuilder *b, MlirValue x) {
  return hy_binary(b, HY_ARITH_XORI, x, hy_int(b, hy_type(x), -1));
}

MlirValue hy_broadcast(HyBuilder *b, MlirValue scalar, int lanes) {
  return hy_convert(b, HY_VECTOR_BROADCAST, scalar, hy_vector_type(hy_type(scalar), lanes));
}

MlirValue hy_size(HyBuilder *b, MlirValue tensor, int axis) {
  if (hy_static_size(tensor, axis) >= 0)
    return hy_index(b, hy_static_size(tensor, axis));
  MlirOperation declaration = hy_definer(tensor);
  if (hy_is(declaration, HY_HYBRID_ALLOCATE) || hy_is(declaration, HY_HYBRID_OUTPUT_TENSOR) ||
      hy_is(declaration, HY_MEMREF_ALLOCA)) {
    int position = 0;
    for (int outer = 0; outer < axis; outer++)
      position += hy_static_size(tensor, outer) < 0;
    return hy_operand(declaration, position);
  }
  HyOpParts parts = {.operands = HY_VALUES(tensor, hy_index(b, axis)), .results = HY_TYPES(hy_index_type(b))};
  return hy_build_value(b, HY_MEMREF_DIM, parts);
}

MlirOperation hy_if(HyBuilder *b, MlirValue condition, HyTypeSpan results, bool with_else) {
  MlirOperation op =
      hy_build(b, HY_SCF_IF, (HyOpParts){.operands = HY_VALUES(condition), .results = results, .regions = 2});
  for (int region = 0; region < 1 + with_else; region++) {
    HyBuilder inside = hy_at_start(b->arena, hy_add_block(op, region, (HyTypeSpan){0}));
    if (!results.count)
      hy_yield(&inside, (HyValueSpan){0});
  }
  return op;
}

void hy_yield(HyBuilder *b, HyValueSpan values) {
  hy_build(b, HY_SCF_YIELD, (HyOpParts){.operands = values});
}

MlirOperation hy_check(HyBuilder *b, MlirValue condition, const char *error, const char *message, HyValueSpan values,
                       int guarded) {
  MlirValue *operands = HY_NEW(b->arena, MlirValue, values.count + 1);
  MlirType *results = HY_NEW(b->arena, MlirType, values.count);
  operands[0] = condition;
  for (int i = 0; i < values.count; i++) {
    operands[i + 1] = values.items[i];
    results[i] = hy_type(values.items[i]);
  }
  HyOpParts parts = {
      .operands = {operands, values.count + 1},
      .results = {results, guarded},
      .attributes = HY_ATTRS({HY_ATTR_ERROR, hy_string_attr(b, error)}, {HY_ATTR_MESSAGE, hy_string_attr(b, message)})};
  return hy_build(b, HY_HYBRID_CHECK, parts);
}
