/* Needs: kernels in the hybrid dialect.
 * Leaves: in place of each, one whose tensor arguments and outputs have one more axis, in front.
 *
 *   y = output_tensor((n,))          y = output_tensor((len(x), n))
 *   for i in range(n):        =>     for item in range(len(x)):
 *     y[i] = 2 * x[i]                  for i in range(n):
 *                                        y[item, i] = 2 * x[item, i]
 */
#include "autodiff/batch.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/function.h"
#include "ir/loop.h"
#include "ir/source.h"

static bool refuse(MlirLocation at, const char *cause) {
  hy_error(at, "cannot add an axis for a batch: %s", cause);
  return false;
}

static MlirType with_leading_axis(HyArena *arena, MlirValue tensor, int64_t size) {
  int64_t *shape = HY_NEW(arena, int64_t, hy_rank(tensor) + 1);
  shape[0] = size;
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    shape[axis + 1] = mlirShapedTypeGetDimSize(hy_type(tensor), axis);
  return mlirMemRefTypeContiguousGet(hy_element_type(hy_type(tensor)), hy_rank(tensor) + 1, shape,
                                     (MlirAttribute){NULL});
}

/* True if it does the same for every item, given that what stands before `loop` does. */
static bool is_invariant(HyArena *arena, MlirOperation statement, MlirOperation loop) {
  HyOps ops = hy_collect(arena, statement, NULL);
  HY_PUSH(arena, &ops, statement);
  HY_EACH (op, ops) {
    if (!hy_is_pure(*op) && !hy_is(*op, HY_HYBRID_CHECK) && !hy_is(*op, HY_HYBRID_OUTPUT_TENSOR) &&
        !hy_is(*op, HY_SCF_IF) && !hy_is(*op, HY_SCF_YIELD))
      return false;
    for (int i = 0; i < hy_operand_count(*op); i++)
      if (hy_defined_in(hy_operand(*op, i), loop))
        return false;
  }
  return true;
}

/* Puts all that depends on data into a loop at the function's end. */
static MlirOperation wrap_in_loop(HyArena *arena, MlirOperation function, MlirValue count) {
  HyOps statements = hy_statements(arena, hy_body(function));
  HyBuilder b = hy_at_end(arena, hy_body(function));
  HyOpParts parts = {.operands = HY_VALUES(hy_index(&b, 0), count),
                     .attributes = HY_ATTRS({HY_ATTR_STEP, hy_i64_attr(&b, 1)}),
                     .regions = 1};
  b.location = mlirLocationNameGet(b.context, hy_ref("item"), hy_unnamed(b.location));
  MlirOperation loop = hy_build(&b, HY_HYBRID_FOR, parts);
  b = hy_at_end(arena, hy_add_block(loop, 0, HY_TYPES(hy_index_type(&b))));
  HY_EACH (statement, statements)
    if (!is_invariant(arena, *statement, loop))
      hy_insert(&b, *statement);
  return loop;
}

static void insert_operand(HyArena *arena, MlirOperation op, int position, MlirValue value) {
  HyValues operands = {0};
  for (int i = 0; i <= hy_operand_count(op); i++)
    HY_PUSH(arena, &operands, i == position ? value : hy_operand(op, i - (i > position)));
  mlirOperationSetOperands(op, operands.count, operands.items);
}

static bool shift_axes(HyArena *arena, HyOps users, MlirValue item) {
  HY_EACH (user, users) {
    HyBuilder b = hy_before(arena, *user);
    int64_t axis = 0;
    if (hy_is(*user, HY_HYBRID_LOAD) || hy_is(*user, HY_HYBRID_STORE))
      insert_operand(arena, *user, hy_is(*user, HY_HYBRID_LOAD) ? 1 : 2, item);
    else if (hy_is(*user, HY_MEMREF_DIM) && hy_constant_int(hy_operand(*user, 1), &axis))
      mlirOperationSetOperand(*user, 1, hy_index(&b, axis + 1));
    else if (!hy_is(*user, HY_FUNC_RETURN))
      return refuse(b.location, "the tensor is used as a whole here");
  }
  return true;
}

static bool extend_output(HyArena *arena, MlirOperation output, MlirOperation loop) {
  MlirValue tensor = hy_result(output), count = hy_operand(loop, 1);
  if (hy_contains(loop, output) || hy_rank(tensor) == HY_MAX_RANK)
    return refuse(mlirOperationGetLocation(output),
                  hy_contains(loop, output) ? "this size depends on data" : "this tensor has the highest rank already");
  int64_t size = mlirShapedTypeGetDynamicSize();
  if (!hy_constant_int(count, &size))
    insert_operand(arena, output, 0, count);
  mlirValueSetType(tensor, with_leading_axis(arena, tensor, size));
  return shift_axes(arena, hy_users(arena, tensor), hy_variable(loop));
}

static void retype_argument(HyArena *arena, MlirOperation function, HyCompanion mapped) {
  MlirValue argument = hy_function_argument(function, ~mapped.tensor);
  mlirValueSetType(argument, mapped.type);
  MlirAttribute old = hy_signature_attr(function, HY_ATTR_ARG_ATTRS, ~mapped.tensor, HY_ATTR_SIZES);
  if (!old.ptr || !mlirAttributeIsAArray(old))
    return;
  HY_LIST(MlirAttribute) names = {0};
  HY_PUSH(arena, &names, mlirStringAttrGet(mlirAttributeGetContext(old), hy_ref("")));
  for (int axis = 0; axis < mlirArrayAttrGetNumElements(old); axis++)
    HY_PUSH(arena, &names, mlirArrayAttrGetElement(old, axis));
  hy_set_argument_attr(arena, function, ~mapped.tensor, HY_ATTR_SIZES,
                       mlirArrayAttrGet(mlirAttributeGetContext(old), names.count, names.items));
}

static bool writes_only_mapped(MlirOperation function, HyCompanions mapped) {
  for (int i = 0; i < hy_function_argument_count(function); i++) {
    bool is_shared = hy_signature_attr(function, HY_ATTR_ARG_ATTRS, i, HY_ATTR_WRITTEN).ptr != NULL;
    HY_EACH (each, mapped)
      is_shared &= ~each->tensor != i;
    if (is_shared)
      return refuse(mlirValueGetLocation(hy_function_argument(function, i)), "every item would write this argument");
  }
  return true;
}

bool hy_batch(HyArena *arena, MlirOperation function, HyCompanions mapped) {
  if (!writes_only_mapped(function, mapped))
    return false;
  HyOps *users = HY_NEW(arena, HyOps, mapped.count);
  for (int i = 0; i < mapped.count; i++) {
    users[i] = hy_users(arena, hy_function_argument(function, ~mapped.items[i].tensor));
    retype_argument(arena, function, mapped.items[i]);
  }
  HyBuilder b = hy_at_start(arena, hy_body(function));
  MlirValue count = hy_size(&b, hy_function_argument(function, ~mapped.items[0].tensor), 0);
  MlirOperation loop = wrap_in_loop(arena, function, count);
  for (int i = 0; i < mapped.count; i++)
    if (!shift_axes(arena, users[i], hy_variable(loop)))
      return false;
  HyOps outputs = hy_collect(arena, function, HY_HYBRID_OUTPUT_TENSOR);
  HY_EACH (output, outputs)
    if (!extend_output(arena, *output, loop))
      return false;
  hy_retype_function(arena, function, "_batched");
  return true;
}

static bool batch_every_tensor(HyArena *arena, MlirOperation function) {
  HyCompanions mapped = {0};
  for (int i = 0; i < hy_function_argument_count(function); i++) {
    MlirValue argument = hy_function_argument(function, i);
    if (!mlirTypeIsAMemRef(hy_type(argument)))
      continue;
    if (hy_rank(argument) == HY_MAX_RANK)
      return refuse(mlirValueGetLocation(argument), "this tensor has the highest rank already");
    HY_PUSH(arena, &mapped, (HyCompanion){~i, with_leading_axis(arena, argument, mlirShapedTypeGetDynamicSize())});
  }
  return mapped.count ? hy_batch(arena, function, mapped)
                      : refuse(mlirOperationGetLocation(function), "the kernel takes no tensor");
}

static bool run(HyArena *arena, MlirOperation module) {
  HY_EACH_OP (function, hy_body(module))
    if (hy_is(function, HY_FUNC_FUNC) &&
        !(hy_is_source_function(arena, function) && batch_every_tensor(arena, function)))
      return false;
  return true;
}

const HyPass hy_batch_pass = {.name = "hybrid-batch",
                              .summary = "Give each kernel's tensors a leading axis, and loop over it",
                              .anchor = HY_BUILTIN_MODULE,
                              .run = run};
