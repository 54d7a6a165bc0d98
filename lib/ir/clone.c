#include "ir/clone.h"

#include "support/work.h"

enum { WORK_OF_A_COPY = 30 };

void hy_map_value(HyArena *arena, HyMap *map, MlirValue from, MlirValue to) {
  hy_map_put(arena, map, from.ptr, to.ptr);
}

MlirValue hy_mapped(const HyMap *map, MlirValue value) {
  const void *mapped = hy_map_get(map, value.ptr);
  return mapped ? (MlirValue){mapped} : value;
}

static void remap(MlirOperation op, const HyMap *map) {
  hy_count_work(WORK_OF_A_COPY);
  for (int i = 0; i < hy_operand_count(op); i++) {
    const void *mapped = hy_map_get(map, hy_operand(op, i).ptr);
    if (mapped)
      mlirOperationSetOperand(op, i, (MlirValue){mapped});
  }
  for (int region = 0; region < hy_region_count(op); region++)
    for (MlirBlock block = hy_block(op, region); block.ptr; block = mlirBlockGetNextInRegion(block))
      HY_EACH_OP (inner, block)
        remap(inner, map);
}

MlirOperation hy_clone(HyBuilder *b, MlirOperation op, HyMap *map) {
  hy_spend_work(1);
  MlirOperation copy = mlirOperationClone(op);
  remap(copy, map);
  hy_insert(b, copy);
  for (int i = 0; i < hy_result_count(op); i++)
    hy_map_value(b->arena, map, mlirOperationGetResult(op, i), mlirOperationGetResult(copy, i));
  return copy;
}

void hy_clone_block(HyBuilder *b, MlirBlock block, HyMap *map) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  HY_EACH_OP (op, block)
    if (op.ptr != terminator.ptr)
      hy_clone(b, op, map);
}

MlirOperation hy_rebuild(HyBuilder *b, MlirOperation op, HyValueSpan operands, HyTypeSpan results) {
  int count = (int)mlirOperationGetNumAttributes(op);
  HyAttr *attributes = HY_NEW(b->arena, HyAttr, count);
  for (int i = 0; i < count; i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(op, i);
    attributes[i] = (HyAttr){mlirIdentifierStr(named.name).data, named.attribute};
  }
  HyBuilder here = *b;
  here.location = mlirOperationGetLocation(op);
  HyOpParts parts = {operands, results, {attributes, count}, hy_region_count(op)};
  return hy_build(&here, mlirIdentifierStr(mlirOperationGetName(op)).data, parts);
}

void hy_move_block(HyBuilder *b, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  HY_EACH_OP (op, block)
    if (op.ptr != terminator.ptr)
      hy_insert(b, op);
}
