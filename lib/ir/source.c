#include "ir/source.h"

#include "ir/diagnostics.h"

static bool is_source_operation(MlirOperation op) {
  static const char *const names[] = {
      HY_HYBRID_FOR,    HY_HYBRID_SERIAL,      HY_HYBRID_PARALLEL,      HY_HYBRID_VECTORIZE,
      HY_HYBRID_REDUCE, HY_HYBRID_ALLOCATE,    HY_HYBRID_OUTPUT_TENSOR, HY_HYBRID_LOAD,
      HY_HYBRID_STORE,  HY_HYBRID_CHECK_INDEX, HY_HYBRID_CHECK,         HY_SCF_IF,
      HY_SCF_YIELD,     HY_MEMREF_DIM,         HY_FUNC_RETURN,          HY_HYBRID_BUILTIN,
      HY_HYBRID_TABLE,  HY_HYBRID_GAMMA,       HY_HYBRID_LGAMMA,        HY_HYBRID_PRINT,
      HY_HYBRID_RECORD};
  for (int result = 0; result < hy_result_count(op); result++) {
    MlirType type = hy_type(mlirOperationGetResult(op, result));
    if (mlirTypeIsAShaped(type) && !hy_is(op, HY_HYBRID_ALLOCATE) && !hy_is(op, HY_HYBRID_OUTPUT_TENSOR))
      return false;
  }
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      return true;
  return hy_name_starts(op, "arith.") || hy_name_starts(op, "math.");
}

static bool refuse(MlirOperation op, const char *cause) {
  hy_error(mlirOperationGetLocation(op), "%s", cause);
  return false;
}

bool hy_is_source_function(HyArena *arena, MlirOperation function) {
  if (!hy_body(function).ptr || mlirBlockGetNextInRegion(hy_body(function)).ptr)
    return refuse(function, "a kernel is a function of one block");
  HyOps operations = hy_collect(arena, function, NULL);
  HY_EACH (op, operations)
    if (!is_source_operation(*op))
      return refuse(*op, "this operation cannot appear in a kernel at stage 'hybrid'");
  MlirOperation end = mlirBlockGetTerminator(hy_body(function));
  for (int position = 0; position < hy_operand_count(end); position++) {
    MlirValue value = hy_operand(end, position);
    if (!mlirTypeIsAMemRef(hy_type(value)) || hy_is(hy_definer(value), HY_HYBRID_ALLOCATE))
      return refuse(end, "a kernel returns only its tensor arguments and its outputs");
  }
  return true;
}
