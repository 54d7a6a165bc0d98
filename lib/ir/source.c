#include "ir/source.h"

#include "ir/diagnostics.h"

static bool is_source_operation(MlirOperation op) {
  static const char *const names[] = {"hybrid.for",    "hybrid.serial",      "hybrid.parallel",      "hybrid.vectorize",
                                      "hybrid.reduce", "hybrid.allocate",    "hybrid.output_tensor", "hybrid.load",
                                      "hybrid.store",  "hybrid.check_index", "hybrid.check",         "scf.if",
                                      "scf.yield",     "memref.dim",         "func.return",          "hybrid.builtin"};
  for (int result = 0; result < hy_result_count(op); result++) {
    MlirType type = hy_type(mlirOperationGetResult(op, result));
    if (mlirTypeIsAShaped(type) && !hy_is(op, "hybrid.allocate") && !hy_is(op, "hybrid.output_tensor"))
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
    if (!mlirTypeIsAMemRef(hy_type(value)) || hy_is(hy_definer(value), "hybrid.allocate"))
      return refuse(end, "a kernel returns only its tensor arguments and its outputs");
  }
  return true;
}
