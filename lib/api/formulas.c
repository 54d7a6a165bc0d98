/* A kernel's results as formulas in its arguments' sizes, for frameworks that trace with symbolic shapes. */
#include "api/report.h"
#include "ir/ir.h"

#include <inttypes.h>
#include <string.h>

/* A formula repeats what the IR shares, so it is cut off before it can explode. */
enum { MAX_OPERATIONS = 256 };

typedef struct Formula {
  HyText *text;
  const HyPrototype *prototype;
  int operations;
} Formula;

static int parameter_of(const Formula *formula, MlirValue value) {
  if (!mlirValueIsABlockArgument(value) || !hy_is(hy_owner(value), HY_FUNC_FUNC))
    return -1;
  for (int position = 0; position < formula->prototype->formals.count; position++)
    if (formula->prototype->formals.items[position].slot == mlirBlockArgumentGetArgNumber(value))
      return position;
  return -1;
}

static void append_value(Formula *formula, MlirValue value);

static void append_size(Formula *formula, MlirValue tensor, int axis) {
  if (hy_static_size(tensor, axis) >= 0) {
    hy_append(formula->text, "%" PRId64, hy_static_size(tensor, axis));
  } else if (parameter_of(formula, tensor) >= 0) {
    hy_append(formula->text, "[\"size\",%d,%d]", parameter_of(formula, tensor), axis);
  } else if (hy_is(hy_definer(tensor), HY_HYBRID_OUTPUT_TENSOR) || hy_is(hy_definer(tensor), HY_HYBRID_ALLOCATE)) {
    int operand = 0;
    for (int earlier = 0; earlier < axis; earlier++)
      operand += hy_static_size(tensor, earlier) < 0;
    append_value(formula, hy_operand(hy_definer(tensor), operand));
  } else {
    hy_append(formula->text, "null");
  }
}

/* Narrower integers wrap, which a framework's symbols do not. */
static bool is_plain_integer(MlirValue value) {
  MlirType type = hy_type(value);
  return !mlirTypeIsAMemRef(type) && !hy_is_float(type) && (hy_bits(type) == 64 || hy_bits(type) == 1);
}

static void append_operation(Formula *formula, MlirOperation op) {
  MlirStringRef name = mlirIdentifierStr(mlirOperationGetName(op));
  hy_append(formula->text, "[\"%.*s", (int)name.length, name.data);
  if (hy_is(op, HY_ARITH_CMPI))
    hy_append(formula->text, "%" PRId64, hy_int_attr(op, HY_ATTR_PREDICATE, -1));
  hy_append(formula->text, "\"");
  for (int operand = 0; operand < hy_operand_count(op); operand++) {
    hy_append(formula->text, ",");
    append_value(formula, hy_operand(op, operand));
  }
  hy_append(formula->text, "]");
}

static void append_value(Formula *formula, MlirValue value) {
  MlirOperation op = hy_definer(value);
  int64_t constant = 0;
  bool is_usable = is_plain_integer(value) && ++formula->operations <= MAX_OPERATIONS;
  if (is_usable && hy_constant_int(value, &constant))
    hy_append(formula->text, "%" PRId64, constant);
  else if (is_usable && parameter_of(formula, value) >= 0)
    hy_append(formula->text, "[\"number\",%d]", parameter_of(formula, value));
  else if (is_usable && hy_is(op, HY_MEMREF_DIM) && hy_constant_int(hy_operand(op, 1), &constant))
    append_size(formula, hy_operand(op, 0), (int)constant);
  else if (is_usable && hy_is(op, HY_HYBRID_CHECK))
    append_value(formula, hy_operand(op, 1 + (int)mlirOpResultGetResultNumber(value)));
  else if (is_usable && hy_name_starts(op, "arith."))
    append_operation(formula, op);
  else
    hy_append(formula->text, "null");
}

static void append_results(HyArena *arena, HyText *text, const hybrid_program *program) {
  MlirOperation returned = hy_collect(arena, program->module, HY_FUNC_RETURN).items[0];
  for (int position = 0; position < program->prototype->results.count; position++) {
    const HyReturned *result = &program->prototype->results.items[position];
    hy_append(text, "%s[[", position ? "," : "");
    for (int axis = 0; axis < result->rank; axis++) {
      hy_append(text, "%s", axis ? "," : "");
      append_size(&(Formula){text, program->prototype, 0}, hy_operand(returned, position), axis);
    }
    hy_append(text, "],\"%s\",%d,%d]", hy_dtype_name(result->dtype), result->argument, result->same_as);
  }
}

static bool is_fixed(const HyFormal *formal, const hybrid_value *value) {
  if (formal->type.kind == HY_ARGUMENT_TENSOR)
    return formal->type.rank > 0 && formal->type.sizes[0] != HY_DYNAMIC;
  return (value->kind == HYBRID_VALUE_INT || value->kind == HYBRID_VALUE_FLOAT) &&
         formal->type.kind == HY_ARGUMENT_CONSTANT;
}

static const char *describe(HyArena *arena, const hybrid_program *program, const hybrid_value *values, size_t count) {
  const HyPrototype *prototype = program->prototype;
  HyText results = {.arena = arena}, written = {.arena = arena}, fixed = {.arena = arena}, cuts = {.arena = arena};
  append_results(arena, &results, program);
  for (int position = 0; position < prototype->formals.count; position++) {
    if (prototype->formals.items[position].is_written)
      hy_append(&written, "%s%d", written.length ? "," : "", position);
    if (is_fixed(&prototype->formals.items[position], hy_value_at(values, count, position)))
      hy_append(&fixed, "%s%d", fixed.length ? "," : "", position);
  }
  for (int position = 0; position < prototype->results.count; position++)
    if (prototype->results.items[position].cut_to)
      hy_append(&cuts, "%s[%d,%d]", cuts.length ? "," : "", position, prototype->results.items[position].cut_to);
  return hy_format(arena, "[[%s],[%s],%s,[%s],[%s]]", hy_text_of(&results), hy_text_of(&written),
                   prototype->returns_tuple ? "true" : "false", hy_text_of(&fixed), hy_text_of(&cuts));
}

hybrid_status hybrid_private_kernel_formulas(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                             char **json) {
  return hy_report_on_kernel(kernel, arguments, count, describe, json);
}
