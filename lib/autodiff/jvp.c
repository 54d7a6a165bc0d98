/* Needs: kernels in the hybrid dialect.
 * Leaves: in place of each, its Jacobian-vector product. That takes the kernel's arguments and a tangent for each float
 * tensor among them, and returns a tangent for each float result.
 *
 *   s = tanh(s * x[t])    =>    new = tanh(s * x[t])
 *   y[t] = s                    ds = (ds * x[t] + s * dx[t]) * (1 - new * new)
 *                               s = new
 *                               dy[t] = ds
 *
 * The derivative of a scalar operation is a number, so the rules of the reverse sweep serve in this direction too.
 */
#include "autodiff/jvp.h"

#include "autodiff/sweep.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/function.h"
#include "ir/source.h"
#include "rewrite/tidy.h"

typedef struct Forward {
  HyArena *arena;
  MlirOperation function;
  HySweep sweep;  /* It knows what is active. Every value that a rule recalls is itself. */
  HyMap tangents; /* Of the active scalars and tensors. */
} Forward;

static MlirValue tangent_of(const Forward *forward, MlirValue value) {
  return (MlirValue){hy_map_get(&forward->tangents, value.ptr)};
}

static MlirValue add_tangent_argument(Forward *forward, HyCompanion companion) {
  HyArena *arena = forward->arena;
  MlirOperation function = forward->function;
  MlirValue argument = hy_function_argument(function, ~companion.tensor);
  HyBuilder b = hy_at_start(arena, hy_body(function));
  MlirType whole = hy_contiguous_like(arena, argument, hy_element_type(hy_type(argument)));
  MlirValue tangent = mlirBlockAddArgument(hy_body(function), companion.type.ptr ? companion.type : whole,
                                           hy_named_after(&b, "d", argument));
  MlirAttribute names = hy_signature_attr(function, HY_ATTR_ARG_ATTRS, ~companion.tensor, HY_ATTR_SIZES);
  hy_set_argument_attr(arena, function, hy_function_argument_count(function) - 1, HY_ATTR_SIZES,
                       companion.type.ptr ? (MlirAttribute){NULL} : names);
  for (int axis = 0; axis < hy_rank(argument); axis++) {
    MlirValue found = hy_size(&b, tangent, axis);
    MlirValue due = hy_size(&b, argument, axis);
    const char *message = hy_format(arena, "axis %d of the tangent of '%s' has size {}, but the argument's has {}",
                                    axis, hy_tensor_name(arena, argument));
    hy_check(&b, hy_cmpi(&b, HY_EQ, found, due), "ValueError", message, HY_VALUES(found, due), 0);
  }
  return tangent;
}

/* An output of zeros, as early as the sizes of the tensor are known. A tensor of integers stands for itself. */
static MlirValue declare_result(Forward *forward, MlirValue tensor) {
  if (!hy_is_float(hy_type(tensor)))
    return tensor;
  HyBuilder b = hy_definer(tensor).ptr ? hy_after(forward->arena, hy_definer(tensor))
                                       : hy_at_start(forward->arena, hy_body(forward->function));
  HyLinear *sizes = HY_NEW(b.arena, HyLinear, hy_rank(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    sizes[axis] = hy_linear_exact(b.arena, hy_size(&b, tensor, axis));
  const char *name = hy_format(b.arena, "d%s", hy_tensor_name(b.arena, tensor));
  MlirType element = hy_element_type(hy_type(tensor));
  MlirValue result = hy_output(&b, name, element, hy_rank(tensor), sizes);
  if (hy_definer(tensor).ptr && !tangent_of(forward, tensor).ptr && mlirTypeEqual(element, hy_working_type(element)))
    hy_map_value(b.arena, &forward->tangents, tensor, result);
  return result;
}

static void follow_access(Forward *forward, HyBuilder *b, const HyAccess *access) {
  MlirValue shadow = tangent_of(forward, access->tensor);
  MlirType type = hy_working_type(hy_type(access->tensor));
  if (access->writes) {
    MlirValue stored = tangent_of(forward, hy_operand(access->op, 0));
    hy_store(b, stored.ptr ? stored : hy_zero(b, type), shadow, access->index);
  } else if (hy_is_active(&forward->sweep, hy_result(access->op))) {
    MlirValue loaded = hy_as_float(b, hy_load(b, shadow, access->index), type);
    hy_map_value(b->arena, &forward->tangents, hy_result(access->op), loaded);
  }
}

static void follow_arithmetic(Forward *forward, HyBuilder *b, MlirOperation op) {
  hy_map_value(b->arena, &forward->sweep.recalled, hy_result(op), hy_result(op));
  for (int i = 0; i < hy_operand_count(op); i++)
    hy_map_value(b->arena, &forward->sweep.recalled, hy_operand(op, i), hy_operand(op, i));
  MlirType type = hy_working_type(hy_type(hy_result(op)));
  MlirValue sum = HY_NO_VALUE;
  for (int i = 0; i < hy_argument_count(op); i++) {
    MlirValue given = tangent_of(forward, hy_operand(op, i));
    MlirValue part = given.ptr ? hy_pull_back(&forward->sweep, b, op, i, (HyAdjoint){given}).value : HY_NO_VALUE;
    if (!part.ptr)
      continue;
    part = hy_as_float(b, part, type);
    sum = sum.ptr ? hy_binary(b, HY_ARITH_ADDF, sum, part) : part;
  }
  hy_map_value(b->arena, &forward->tangents, hy_result(op), sum.ptr ? sum : hy_zero(b, type));
}

static void follow(Forward *forward, MlirOperation op) {
  HyBuilder b = hy_after(forward->arena, op);
  HyAccess access;
  if (hy_access_of(b.arena, op, &access)) {
    if (hy_is_active(&forward->sweep, access.tensor))
      follow_access(forward, &b, &access);
    return;
  }
  if (hy_result_count(op) != 1 || !hy_is_active(&forward->sweep, hy_result(op)))
    return;
  MlirValue value = hy_result(op);
  if (!mlirTypeIsAMemRef(hy_type(value)))
    follow_arithmetic(forward, &b, op);
  else if (!tangent_of(forward, value).ptr)
    hy_map_value(b.arena, &forward->tangents, value,
                 hy_temporary_like(&b, "d", value, hy_working_type(hy_type(value))));
}

/* The kernel's own outputs become temporaries, which go if no tangent needs them. */
static void return_tangents(Forward *forward, HyValues results, HyOps outputs) {
  MlirOperation end = mlirBlockGetTerminator(hy_body(forward->function));
  HyBuilder b = hy_before(forward->arena, end);
  for (int i = 0; i < results.count; i++) {
    MlirValue tangent = tangent_of(forward, hy_operand(end, i));
    if (tangent.ptr && !hy_same(tangent, results.items[i]))
      hy_transfer(b, tangent, results.items[i], hy_sizes(&b, results.items[i]), false);
  }
  mlirOperationSetOperands(end, results.count, results.items);
  HY_EACH (output, outputs) {
    if (!hy_is_float(hy_type(hy_result(*output))))
      continue; /* It is still an output only because it is wanted. */
    b = hy_before(forward->arena, *output);
    hy_replace(*output, hy_temporary_like(&b, "", hy_result(*output), hy_element_type(hy_type(hy_result(*output)))));
  }
}

bool hy_jvp(HyArena *arena, MlirOperation function, const HyJvpRequest *request) {
  mlirContextGetOrLoadDialect(mlirOperationGetContext(function), hy_ref("affine"));
  hy_prepare(arena, function, request->wanted.items, request->wanted.count);
  hy_track_winners(arena, function); /* So that a tie goes the same way as in the gradient. */
  Forward forward = {arena, function, {.arena = arena, .kernel = function}};
  HyValues varied = {0}, results = {0};
  HY_EACH (companion, request->tangents)
    HY_PUSH(arena, &varied, hy_function_argument(function, ~companion->tensor));
  if (!hy_sweep_begin(&forward.sweep, varied, request->wanted.count))
    return false;
  HyOps ops = hy_collect(arena, function, NULL);
  HyOps outputs = hy_collect(arena, function, HY_HYBRID_OUTPUT_TENSOR);
  for (int i = 0; i < hy_function_argument_count(function); i++)
    hy_set_argument_attr(arena, function, i, HY_ATTR_WRITTEN, (MlirAttribute){NULL});
  for (int i = 0; i < varied.count; i++)
    hy_map_value(arena, &forward.tangents, varied.items[i], add_tangent_argument(&forward, request->tangents.items[i]));
  for (int i = 0; i < request->wanted.count; i++)
    HY_PUSH(arena, &results, declare_result(&forward, hy_operand(mlirBlockGetTerminator(hy_body(function)), i)));
  HY_EACH (op, ops)
    follow(&forward, *op);
  return_tangents(&forward, results, outputs);
  hy_remove_attr(function, HY_ATTR_RES_ATTRS);
  hy_retype_function(arena, function, "_jvp");
  hy_simplify(function);
  hy_raise_to_hybrid(arena, function);
  return true;
}

HyJvpRequest hy_mirror_request(HyArena *arena, const HyVjpRequest *reverse) {
  HyJvpRequest request = {0};
  HY_EACH (position, reverse->wanted)
    HY_PUSH(arena, &request.tangents, (HyCompanion){~*position});
  HY_EACH (seed, reverse->seeds)
    HY_PUSH(arena, &request.wanted, seed->tensor);
  return request;
}

static bool run(HyArena *arena, MlirOperation function) {
  if (!hy_is_source_function(arena, function))
    return false;
  HyVjpRequest whole = hy_whole_request(arena, function);
  HyJvpRequest request = hy_mirror_request(arena, &whole);
  return hy_jvp(arena, function, &request);
}

static bool run_on_each(HyArena *arena, MlirOperation module) {
  HY_EACH_OP (function, hy_body(module))
    if (hy_is(function, HY_FUNC_FUNC) && !run(arena, function))
      return false;
  return true;
}

const HyPass hy_jvp_pass = {.name = "hybrid-jvp",
                            .summary = "Turn each kernel into its Jacobian-vector product",
                            .anchor = HY_BUILTIN_MODULE,
                            .run = run_on_each};
