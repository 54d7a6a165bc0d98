/* Raw memory, and the scalars that live in it. */
#include "python-frontend-c/emit/emitter.h"

MlirValue hy_emit_allocate(HyBuilder *b, const char *name, MlirType type, HyValueSpan sizes) {
  HyOpParts parts = {
      .operands = sizes, .results = HY_TYPES(type), .attributes = HY_ATTRS({HY_ATTR_NAME, hy_string_attr(b, name)})};
  return hy_build_value(b, HY_HYBRID_ALLOCATE, parts);
}

MlirValue hy_emit_load(HyEmitter *e, MlirValue memref, const MlirValue *indices) {
  MlirValue operands[HY_MAX_RANK + 2] = {memref};
  int rank = indices ? hy_rank(memref) : 0;
  for (int axis = 0; axis < rank; axis++)
    operands[axis + 1] = indices[axis];
  MlirType element = mlirShapedTypeGetElementType(hy_type(memref));
  return hy_build_value(hy_here(e), HY_HYBRID_LOAD, (HyOpParts){{operands, rank + 1}, HY_TYPES(element)});
}

void hy_emit_store(HyEmitter *e, MlirValue value, MlirValue memref, const MlirValue *indices) {
  MlirValue operands[HY_MAX_RANK + 3] = {value, memref};
  int rank = indices ? hy_rank(memref) : 0;
  for (int axis = 0; axis < rank; axis++)
    operands[axis + 2] = indices[axis];
  hy_build(hy_here(e), HY_HYBRID_STORE, (HyOpParts){.operands = {operands, rank + 2}});
  e->pass.effects++;
}

/* An `if` between here and the scope is still unattached, so the end of that block comes before it. A loop is attached
 * already. */
MlirValue hy_declare_cell(HyEmitter *e, const HyScope *scope, const char *name, HyNumberType type) {
  HyBuilder b = hy_here_named(e, name);
  if (scope) {
    b.block = scope->block;
    b.before = scope->loop_depth < e->pass.loop_depth ? mlirBlockGetFirstOperation(b.block) : HY_NO_OP;
  }
  MlirType cell = mlirMemRefTypeContiguousGet(hy_ir_type(e, type), 0, NULL, mlirAttributeGetNull());
  return hy_emit_allocate(&b, name, cell, (HyValueSpan){0});
}

/* It cannot fail, so it is no effect. */
HyObject hy_load_cell(HyEmitter *e, MlirValue cell, HyNumberType type) {
  return hy_run_time_number(type, hy_emit_load(e, cell, NULL));
}

void hy_store_cell(HyEmitter *e, MlirValue cell, HyObject value) {
  hy_emit_store(e, hy_ir_value(e, value), cell, NULL);
}
