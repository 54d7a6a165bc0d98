/* The raiser's walk. */
#include "import/raiser.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/dtypes.h"
#include "ir/loop.h"
#include "support/text.h"

/* Later passes recurse as deeply as the IR nests. */
enum { DEEPEST_REGION = 64 };

bool hy_refuse_op(MlirOperation op, const char *format, ...) {
  HyArena arena = {0};
  va_list arguments;
  va_start(arguments, format);
  hy_error(mlirOperationGetLocation(op), "%s", hy_vformat(&arena, format, arguments));
  va_end(arguments);
  hy_arena_free(&arena);
  return false;
}

bool hy_is_scheduling_operation(MlirOperation op) {
  return hy_is(op, HY_HYBRID_TASKS) || hy_is(op, HY_HYBRID_THREAD_COUNT) || hy_name_starts(op, "hybrid.vector_") ||
         hy_is(op, HY_HYBRID_MMA) || hy_is(op, HY_HYBRID_MATRIX_LOAD);
}

MlirValue hy_raised(const HyRaiser *r, MlirValue old) {
  MlirValue value = {hy_map_get(&r->values, old.ptr)};
  HY_ASSERT(value.ptr);
  return value;
}

MlirValue hy_raised_operand(const HyRaiser *r, MlirOperation op, int position) {
  return hy_raised(r, hy_operand(op, position));
}

MlirValue *hy_raised_operands(const HyRaiser *r, MlirOperation op, int first, int count) {
  MlirValue *values = HY_NEW(r->arena, MlirValue, count);
  for (int i = 0; i < count; i++)
    values[i] = hy_raised_operand(r, op, first + i);
  return values;
}

const HyMemory *hy_memory_of(const HyRaiser *r, MlirValue old) {
  return hy_map_get(&r->memories, old.ptr);
}

bool hy_bind_value(HyRaiser *r, MlirValue old, MlirValue value) {
  hy_map_value(r->arena, &r->values, old, value);
  return true;
}

bool hy_bind_memory(HyRaiser *r, MlirValue old, const HyMemory *memory) {
  hy_map_put(r->arena, &r->memories, old.ptr, memory);
  return true;
}

bool hy_bind_alike(HyRaiser *r, MlirValue old, MlirValue old_model) {
  const HyMemory *memory = hy_memory_of(r, old_model);
  return memory ? hy_bind_memory(r, old, memory) : hy_bind_value(r, old, hy_raised(r, old_model));
}

bool hy_is_buffer(MlirValue value) {
  return mlirTypeIsAMemRef(hy_type(value)) || mlirTypeIsAUnrankedMemRef(hy_type(value));
}

MlirType hy_number_type(MlirType old) {
  if (mlirTypeIsAIndex(old) || hy_is_float_dtype(old))
    return old;
  unsigned bits = mlirTypeIsAInteger(old) ? mlirIntegerTypeGetWidth(old) : 0;
  bool is_usual = bits == 1 || (bits >= 8 && bits <= 128 && !(bits & (bits - 1)));
  return is_usual ? mlirIntegerTypeGet(mlirTypeGetContext(old), bits) : (MlirType){NULL};
}

static bool is_supported(MlirOperation op, MlirValue value) {
  MlirType type = hy_type(value);
  MlirType number = hy_number_type(hy_is_buffer(value) ? mlirShapedTypeGetElementType(type) : type);
  if (hy_is_buffer(value) && number.ptr)
    return hy_bits(number) <= 64 && (!mlirTypeIsAMemRef(type) || hy_rank(value) <= 4 * HY_MAX_RANK);
  return number.ptr || hy_is(op, HY_LLVM_ALLOCA);
}

static bool has_supported_types(HyRaiser *r, MlirOperation op) {
  for (int i = 0; i < hy_result_count(op); i++) {
    if (is_supported(op, mlirOperationGetResult(op, i)))
      continue;
    HyText type = {.arena = r->arena};
    mlirTypePrint(hy_type(mlirOperationGetResult(op, i)), hy_append_callback, &type);
    return hy_refuse_op(op, "a kernel cannot hold a value of type '%s'", hy_text_of(&type));
  }
  return true;
}

static HyRaise *find_rule(MlirOperation op) {
  const HyRule *const lists[] = {hy_number_rules, hy_memory_rules, hy_control_rules, hy_parallel_rules};
  for (int i = 0; i < HY_COUNT(lists); i++)
    for (const HyRule *rule = lists[i]; rule->name; rule++)
      if (hy_is(op, rule->name))
        return rule->raise;
  return hy_name_starts(op, "arith.") || hy_name_starts(op, "math.") ? hy_raise_arithmetic : NULL;
}

static bool raise_operation(HyRaiser *r, MlirOperation op) {
  HyRaise *raise = find_rule(op);
  const char *name = mlirIdentifierStr(mlirOperationGetName(op)).data;
  if (hy_is_scheduling_operation(op))
    return hy_refuse_op(op, "'%s' cannot appear in a kernel: give the IR as it was before scheduling", name);
  if (!raise)
    return hy_refuse_op(op, "'%s' cannot appear in a kernel", name);
  r->b.location = mlirOperationGetLocation(op);
  return has_supported_types(r, op) && raise(r, op);
}

bool hy_raise_block(HyRaiser *r, MlirBlock block) {
  MlirOperation owner = mlirBlockGetParentOperation(block), end = mlirBlockGetTerminator(block);
  if (mlirBlockGetNextInRegion(block).ptr)
    return hy_refuse_op(owner, "these branches cannot be made into loops");
  if (++r->depth > DEEPEST_REGION)
    return hy_refuse_op(owner, "loops and branches nest more than %d deep", DEEPEST_REGION);
  HY_EACH_OP (op, block)
    if (op.ptr != end.ptr && !raise_operation(r, op))
      return false;
  r->depth--;
  r->b.location = mlirOperationGetLocation(end.ptr ? end : owner);
  return true;
}

bool hy_raise_inline(HyRaiser *r, MlirOperation op, MlirBlock block) {
  if (!block.ptr)
    return true;
  if (!hy_raise_block(r, block))
    return false;
  for (int i = 0; i < hy_result_count(op); i++)
    hy_bind_alike(r, mlirOperationGetResult(op, i), hy_operand(mlirBlockGetTerminator(block), i));
  return true;
}

bool hy_raise_nothing(HyRaiser *r, MlirOperation op) {
  (void)r;
  (void)op;
  return true;
}

static bool hoist(MlirValue value, MlirOperation first, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr)
    return !hy_defined_in(value, first);
  MlirOperation statement = hy_statement_in(mlirOperationGetBlock(first), op);
  if (!statement.ptr || (statement.ptr != first.ptr && mlirOperationIsBeforeInBlock(statement, first)))
    return true;
  bool can = depth && (hy_is_speculatable(op) || hy_is(op, HY_HYBRID_ALLOCATE) || hy_is(op, HY_HYBRID_OUTPUT_TENSOR));
  for (int i = 0; can && i < hy_operand_count(op); i++)
    can = hoist(hy_operand(op, i), first, depth - 1);
  if (can)
    mlirOperationMoveBefore(op, first);
  return can;
}

bool hy_hoist_value(MlirValue value, MlirOperation first) {
  return !value.ptr || hoist(value, first, 8);
}
