#include "api/wide_arithmetic.h"

#include "ir/diagnostics.h"
#include "support/map.h"

#include <string.h>

/* A number that is returned has the type that the arithmetic gave it, so it is no reason for that type. */
static bool has_float64_tensor(const HyPrototype *prototype) {
  bool found = false;
  HY_EACH (formal, prototype->formals)
    found |= formal->type.kind == HY_ARGUMENT_TENSOR && formal->type.rank > 0 &&
             hy_dtype_of_parts(formal->type.dtype) == HY_FLOAT64;
  HY_EACH (result, prototype->results)
    found |= result->role == HY_RETURNS_TENSOR && hy_dtype_of_parts(result->dtype) == HY_FLOAT64;
  return found;
}

static bool is_in_loop(MlirOperation op) {
  do
    op = hy_parent(op);
  while (hy_is(op, HY_SCF_IF));
  return !hy_is(op, HY_FUNC_FUNC);
}

/* What follows only sizes and parameters, as `1 / sqrt(d)` does, is computed once wherever it stands. */
static bool may_vary(const HyMap *varying, MlirOperation op) {
  bool varies = hy_is(op, HY_HYBRID_LOAD) || hy_region_count(op) > 0;
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue operand = hy_operand(op, i);
    varies |= hy_definer(operand).ptr ? hy_map_get(varying, hy_definer(operand).ptr) != NULL
                                      : !hy_is(hy_owner(operand), HY_FUNC_FUNC);
  }
  return varies;
}

static bool is_wide_arithmetic(MlirOperation op) {
  bool computes = hy_name_starts(op, "math.") || hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_SUBF) ||
                  hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_DIVF) || hy_is(op, HY_ARITH_REMF);
  return computes && mlirTypeIsAF64(hy_type(hy_result(op)));
}

static void add(HyArena *arena, HyRemarks *remarks, MlirOperation op) {
  HyRemark remark = {"float64", "no tensor needs it here; if fewer digits will do, cast with float32(...)", "", ""};
  hy_location_place(mlirOperationGetLocation(op), &remark.file, &remark.line, &remark.column);
  HY_EACH (old, *remarks)
    if (old->line == remark.line && strcmp(old->file, remark.file) == 0)
      return;
  remark.file = hy_format(arena, "%s", remark.file);
  HY_PUSH(arena, remarks, remark);
}

HyRemarks hy_find_wide_arithmetic(HyArena *arena, const hybrid_program *program) {
  HyRemarks remarks = {0};
  if (has_float64_tensor(program->prototype))
    return remarks;
  HyArena scratch = {0};
  HyMap varying = {0};
  HyOps ops = hy_collect(&scratch, mlirBlockGetFirstOperation(hy_body(program->module)), NULL);
  HY_EACH (op, ops) {
    if (!may_vary(&varying, *op))
      continue;
    hy_map_put(&scratch, &varying, op->ptr, op->ptr);
    if (is_wide_arithmetic(*op) && is_in_loop(*op))
      add(arena, &remarks, *op);
  }
  hy_arena_free(&scratch);
  return remarks;
}
