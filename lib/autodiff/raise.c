/* From the affine loops of the gradient to the hybrid dialect, whose accesses are checked again. */
#include "autodiff/steps.h"
#include "ir/builtin.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/rounds.h"
#include "rewrite/tidy.h"

static void raise_loop(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_before(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  MlirValue start = hy_linear_value(&b, hy_lower_bound(&b, bounds));
  MlirValue stop = hy_linear_value(&b, hy_upper_bound(&b, bounds));
  HyOpParts parts = {.operands = HY_VALUES(start, stop),
                     .attributes = HY_ATTRS({HY_ATTR_STEP, hy_i64_attr(&b, bounds.step)}),
                     .regions = 1};
  MlirOperation raised = hy_build(&b, hy_has_hint(loop, "serial") ? HY_HYBRID_SERIAL : HY_HYBRID_FOR, parts);
  if (hy_has_attr(loop, HY_ENDLESS))
    hy_set_flag(raised, HY_ENDLESS);
  b = hy_at_start(arena, hy_add_block(raised, 0, HY_TYPES(hy_index_type(&b))));
  mlirValueReplaceAllUsesOfWith(hy_variable(loop), hy_variable(raised));
  hy_move_block(&b, hy_body(loop));
  hy_erase(loop);
}

static void raise_access(HyArena *arena, const HyAccess *access) {
  HyBuilder b = hy_before(arena, access->op);
  HyValues operands = {0};
  for (int i = 0; i <= access->writes; i++)
    HY_PUSH(arena, &operands, hy_operand(access->op, i));
  for (int axis = 0; axis < access->rank; axis++)
    HY_PUSH(arena, &operands, hy_linear_value(&b, access->index[axis]));
  HyOpParts parts = {.operands = {operands.items, operands.count}};
  if (access->writes) {
    hy_build(&b, HY_HYBRID_STORE, parts);
    hy_erase(access->op);
  } else {
    parts.results = (HyTypeSpan){&(MlirType){hy_element_type(hy_type(access->tensor)).ptr}, 1};
    hy_replace(access->op, hy_build_value(&b, HY_HYBRID_LOAD, parts));
  }
}

static void raise_temporary(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  HyValues sizes = {0};
  for (int i = 0; i < hy_operand_count(op); i++)
    HY_PUSH(arena, &sizes, hy_operand(op, i));
  HyOpParts parts = {{sizes.items, sizes.count},
                     HY_TYPES(hy_type(hy_result(op))),
                     HY_ATTRS({HY_ATTR_NAME, hy_string_attr(&b, hy_tensor_name(arena, hy_result(op)))})};
  MlirValue raised = hy_build_value(&b, HY_HYBRID_ALLOCATE, parts);
  if (hy_has_attr(op, HY_ATTR_UNINITIALIZED))
    hy_set_flag(hy_definer(raised), HY_ATTR_UNINITIALIZED);
  hy_replace(op, raised);
}

/* Raising makes a constant for each use. */
static void merge_constants(HyArena *arena, MlirOperation function) {
  HyMap known = {0};
  HyOps constants = hy_collect(arena, function, HY_ARITH_CONSTANT);
  HyBuilder b = hy_at_start(arena, hy_body(function));
  HY_EACH (op, constants) {
    MlirValue twin = {hy_map_get(&known, hy_attr(*op, HY_ATTR_VALUE).ptr)};
    hy_insert(&b, *op);
    if (twin.ptr)
      hy_replace(*op, twin);
    else
      hy_map_put(arena, &known, hy_attr(*op, HY_ATTR_VALUE).ptr, hy_result(*op).ptr);
  }
}

/* Inner operations go first, while the loops that their indices use are still there to be read. */
void hy_raise_to_hybrid(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  while (ops.count) {
    MlirOperation op = ops.items[--ops.count];
    HyAccess access;
    if (hy_is_loop(op))
      raise_loop(arena, op);
    else if (hy_access_of(arena, op, &access))
      raise_access(arena, &access);
    else if (hy_is(op, HY_MEMREF_ALLOCA))
      raise_temporary(arena, op);
    else if (hy_is_builtin(op, HY_HELD, 1))
      hy_replace(op, hy_expansion(op));
  }
  hy_drop_dead_code(arena, function);
  merge_constants(arena, function);
}
