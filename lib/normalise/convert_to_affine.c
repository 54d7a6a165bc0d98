/* Needs: the hybrid dialect as the front end emits it.
 * Leaves: `affine.for` loops of step 1, unchecked accesses behind `hybrid.check_index`, and explicit zero-filling.
 *
 *   y = output_tensor((n,))           y = uninitialised; for e in range(n): y[e] = 0
 *   for i in range(0, n, 2):    =>    for k in range((n + 1) // 2):
 *     y[i] = 1                          y[check_index(2 * k, n)] = 1
 */
#include "ir/access.h"
#include "ir/builtin.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "ir/range.h"
#include "ir/rounds.h"
#include "pipeline/passes.h"
#include "rewrite/rounding.h"
#include "rewrite/tidy.h"
#include "schedule/apply.h"
#include "support/map.h"

#include <string.h>

static const char *loop_kind(MlirOperation op) {
  static const char *const names[] = {HY_HYBRID_FOR, HY_HYBRID_SERIAL, HY_HYBRID_PARALLEL, HY_HYBRID_VECTORIZE,
                                      HY_HYBRID_REDUCE};
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      return names[i] + strlen("hybrid.");
  return NULL;
}

/* The bound is `value + offset`. One such as `min(n, i + 8) + 1` is two bounds. */
static HyBounds add_bound(HyArena *arena, HyBounds bounds, MlirValue value, int64_t offset, bool upper, int depth) {
  HyLinear bound = hy_linear_exact(arena, value);
  if (!hy_linear_fits(bound) && bound.count && !hy_linear_scale_of(hy_linear_of(arena, value), value)) {
    /* Readers look through arithmetic, which here might wrap: hide it. */
    HyBuilder b = hy_after(arena, hy_definer(value));
    bound = hy_linear_atom(arena, hy_binary(&b, HY_ARITH_ORI, value, hy_index(&b, 0)));
  }
  bound = hy_linear_shift(bound, offset);
  MlirOperation op = bound.count == 1 && bound.items[0].scale == 1 && bound.items[0].value.ptr
                         ? hy_definer(bound.items[0].value)
                         : HY_NO_OP;
  bool parts = depth && hy_is(op, upper ? HY_ARITH_MINSI : HY_ARITH_MAXSI);
  for (int i = 0; parts && bound.constant && i < 2; i++)
    parts = hy_linear_fits(bound) && hy_linear_fits(hy_linear_exact(arena, hy_operand(op, i)));
  for (int i = 0; parts && i < 2; i++)
    bounds = add_bound(arena, bounds, hy_operand(op, i), bound.constant, upper, depth - 1);
  return parts ? bounds : upper ? hy_bounds_below(arena, bounds, bound) : hy_bounds_from(arena, bounds, bound);
}

/* How many values `range(start, stop, step)` has, or a number that is not positive. */
static HyLinear count_iterations(HyBuilder *b, MlirValue start, MlirValue stop, int64_t step) {
  MlirValue low = step > 0 ? start : stop;
  MlirValue high = step > 0 ? stop : start;
  HyLinear from = hy_linear_exact(b->arena, low);
  HyLinear to = hy_linear_exact(b->arena, high);
  int64_t stride = step > 0 ? step : (int64_t)(0 - (uint64_t)step);
  if (hy_linear_fits(from) && hy_linear_fits(to) && stride > 0 && stride < INT32_MAX)
    return hy_linear_floordiv(b->arena, hy_linear_shift(hy_linear_add(b->arena, to, -1, from), stride - 1), stride);
  MlirValue one = hy_index(b, 1);
  MlirValue last = hy_binary(b, HY_ARITH_SUBI, hy_binary(b, HY_ARITH_SUBI, high, low), one);
  MlirValue steps = hy_binary(b, HY_ARITH_DIVUI, last, hy_index(b, stride));
  MlirValue count = hy_binary(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_MINUI, steps, hy_index(b, INT64_MAX - 1)), one);
  MlirValue runs = hy_cmpi(b, HY_SLT, low, high);
  return hy_linear_atom(b->arena, hy_select(b, runs, count, hy_index(b, 0)));
}

static void convert_loop(HyArena *arena, MlirOperation op, const char *kind) {
  HyBuilder b = hy_before(arena, op);
  if (!hy_has_attr(op, HY_ENDLESS))
    hy_remark(op, "loop", "%s", kind);
  hy_note_source_loop(op);
  MlirValue start = hy_operand(op, 0);
  MlirValue stop = hy_operand(op, 1);
  int64_t step = hy_int_attr(op, HY_ATTR_STEP, 1);
  HyBounds bounds =
      step == 1 ? add_bound(arena, add_bound(arena, (HyBounds){.step = 1}, start, 0, false, 2), stop, 0, true, 2)
                : hy_bounds_between(arena, hy_linear_constant(0), count_iterations(&b, start, stop, step), 1);
  MlirOperation loop = hy_loop(&b, bounds);
  if (strcmp(kind, "for") != 0)
    hy_set_text_attr(loop, HY_ATTR_HINT, kind);
  if (hy_has_attr(op, HY_ENDLESS))
    hy_set_flag(loop, HY_ENDLESS);
  if (hy_has_attr(op, HY_ATTR_PRINTS)) {
    hy_set_flag(loop, HY_ATTR_PRINTS);
    hy_set_text_attr(loop, HY_ATTR_HINT, "serial");
  }
  HyBuilder inside = hy_at_end(arena, hy_body(loop));
  MlirValue variable = hy_variable(loop);
  if (step != 1)
    variable =
        hy_binary(&inside, HY_ARITH_ADDI, start, hy_binary(&inside, HY_ARITH_MULI, variable, hy_index(&inside, step)));
  mlirValueReplaceAllUsesOfWith(hy_variable(op), variable);
  hy_move_block(&inside, hy_body(op));
  hy_erase(op);
}

static void fill_with_zeros(HyBuilder b, MlirValue tensor) {
  b.location = hy_unnamed(b.location);
  HyLinear *sizes = hy_sizes(&b, tensor);
  HyLinear *index = HY_NEW(b.arena, HyLinear, hy_rank(tensor));
  MlirOperation outermost = HY_NO_OP;
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    HyBounds bounds = hy_bounds_between(b.arena, hy_linear_constant(0), sizes[axis], 1);
    MlirOperation loop = hy_loop(&b, sizes[axis].count ? add_bound(b.arena, (HyBounds){bounds.lower, {0}, 1},
                                                                   hy_size(&b, tensor, axis), 0, true, 0)
                                                       : bounds);
    outermost = axis ? outermost : loop;
    index[axis] = hy_linear_atom(b.arena, hy_variable(loop));
    b = hy_at_end(b.arena, hy_body(loop));
  }
  MlirOperation store = hy_store(&b, hy_zero(&b, hy_element_type(hy_type(tensor))), tensor, index);
  hy_set_flag(outermost.ptr ? outermost : store, HY_ATTR_FILL);
}

static void convert_declaration(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_after(arena, op);
  if (hy_is(op, HY_HYBRID_OUTPUT_TENSOR)) {
    if (!hy_has_attr(op, HY_ATTR_UNINITIALIZED))
      fill_with_zeros(b, hy_result(op));
    hy_set_flag(op, HY_ATTR_UNINITIALIZED);
    return;
  }
  b.location = mlirLocationNameGet(b.context, hy_ref(hy_text_attr(op, HY_ATTR_NAME)), hy_unnamed(b.location));
  MlirValue temporary =
      hy_temporary(&b, hy_element_type(hy_type(hy_result(op))), hy_rank(hy_result(op)), hy_sizes(&b, hy_result(op)));
  if (!hy_has_attr(op, HY_ATTR_UNINITIALIZED))
    fill_with_zeros(b, temporary);
  hy_replace(op, temporary);
}

static void convert_access(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  int first = hy_is(op, HY_HYBRID_STORE) ? 2 : 1;
  MlirValue tensor = hy_operand(op, first - 1);
  HyLinear *index = HY_NEW(arena, HyLinear, hy_rank(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    const char *what = hy_format(arena, "axis %d of '%s'", axis, hy_tensor_name(arena, tensor));
    HyOpParts parts = {.operands = HY_VALUES(hy_operand(op, first + axis), hy_size(&b, tensor, axis)),
                       .results = HY_TYPES(hy_index_type(&b)),
                       .attributes = HY_ATTRS({HY_ATTR_WHAT, hy_string_attr(&b, what)})};
    index[axis] = hy_linear_atom(arena, hy_build_value(&b, HY_HYBRID_CHECK_INDEX, parts));
  }
  hy_redirect(arena, op, tensor, index, false);
}

/* What `hybrid.sizes` calls an open size of an argument, as a key; NULL if it has no name. */
static const void *size_name(MlirOperation function, MlirValue tensor, int64_t axis) {
  if (hy_definer(tensor).ptr || mlirBlockArgumentGetOwner(tensor).ptr != hy_body(function).ptr)
    return NULL;
  int position = (int)mlirBlockArgumentGetArgNumber(tensor);
  MlirAttribute names = hy_signature_attr(function, "arg_attrs", position, HY_ATTR_SIZES);
  if (!names.ptr || !mlirAttributeIsAArray(names) || mlirArrayAttrGetNumElements(names) != hy_rank(tensor) ||
      axis < 0 || axis >= hy_rank(tensor) || hy_static_size(tensor, (int)axis) >= 0)
    return NULL;
  MlirAttribute name = mlirArrayAttrGetElement(names, axis);
  return mlirAttributeIsAString(name) && mlirStringAttrGetValue(name).length ? name.ptr : NULL;
}

/* Sizes of one name become one value, which the analysis can see to be equal to itself. */
static void unify_sizes(HyArena *arena, MlirOperation function) {
  HyMap sizes = {0};
  HyOps readers = hy_collect(arena, function, HY_MEMREF_DIM);
  HY_EACH (op, readers) {
    int64_t axis = 0;
    MlirValue tensor = hy_operand(*op, 0);
    const void *name = hy_constant_int(hy_operand(*op, 1), &axis) ? size_name(function, tensor, axis) : NULL;
    if (!name)
      continue;
    if (!hy_map_get(&sizes, name)) {
      HyBuilder b = hy_at_start(arena, hy_body(function));
      hy_map_put(arena, &sizes, name, hy_size(&b, tensor, (int)axis).ptr);
    }
    hy_replace(*op, (MlirValue){hy_map_get(&sizes, name)});
  }
}

static bool tidy_only(HyArena *arena, MlirOperation function) {
  (void)arena;
  (void)function;
  return true;
}

bool hy_convert_keeping_builtins(HyArena *arena, MlirOperation function) {
  hy_expand_rounding_modes(arena, function);
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops) {
    if (loop_kind(*op))
      convert_loop(arena, *op, loop_kind(*op));
    else if (hy_is(*op, HY_HYBRID_ALLOCATE) || hy_is(*op, HY_HYBRID_OUTPUT_TENSOR))
      convert_declaration(arena, *op);
    else if (hy_is(*op, HY_HYBRID_LOAD) || hy_is(*op, HY_HYBRID_STORE))
      convert_access(arena, *op);
  }
  unify_sizes(arena, function);
  hy_restore_affine_form(arena, function);
  return hy_edit(arena, function, tidy_only, true);
}

static bool run(HyArena *arena, MlirOperation function) {
  HyOps builtins = hy_collect(arena, function, HY_HYBRID_BUILTIN);
  HY_EACH (op, builtins)
    hy_replace(*op, hy_expansion(*op));
  return hy_convert_keeping_builtins(arena, function);
}

const HyPass hy_convert_to_affine = {.name = "convert-hybrid-to-affine",
                                     .summary = "Turn hybrid loops and tensors into affine loops and memrefs",
                                     .anchor = HY_FUNC_FUNC,
                                     .run = run};
