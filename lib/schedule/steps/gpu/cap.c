/* cap j: gives a size that the host knows to the temporaries that are no longer than the loop, if the loop runs through
 * a tensor. A longer loop would leave that tensor, so a longer temporary raises the same IndexError early.
 *
 *   score = allocate((n[b],))                   check n[b] <= len(k)
 *   for j in range(n[b]):                 =>    score = allocate((len(k),))
 *     score[j] = k[start[b] + j]                for j in range(n[b]): ...
 */
#include "analysis/bounds.h"
#include "analysis/ragged.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

enum { DEEPEST_SUM = 8 };

/* An access that takes a new element along an axis every `period` iterations. */
typedef struct Witness {
  HyAccess access;
  int axis;
  int64_t period;
  HyLinear size;
} Witness;

/* True if `op` runs in each run of the block, which holds it. */
static bool is_sure_to_run(HyArena *arena, MlirOperation op, MlirBlock block) {
  for (; mlirOperationGetBlock(op).ptr != block.ptr; op = hy_parent(op))
    if (!hy_is_loop(hy_parent(op)) || !hy_known_to_run(arena, hy_bounds(arena, hy_parent(op))))
      return false;
  return true;
}

/* As if integers were unbounded. One that wraps is negative, or far beyond any memory, before it is small again. */
static HyLinear ideal_value(HyArena *arena, MlirValue value, int depth) {
  int64_t constant = 0;
  value = hy_unchecked(value);
  MlirOperation op = depth > 0 ? hy_definer(value) : HY_NO_OP;
  if (hy_constant_int(value, &constant))
    return hy_linear_constant(constant);
  if ((hy_is(op, HY_ARITH_INDEX_CAST) && hy_bits(hy_type(value)) >= 32) || hy_is(op, HY_ARITH_EXTSI))
    return ideal_value(arena, hy_operand(op, 0), depth - 1);
  if (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBI))
    return hy_linear_add(arena, ideal_value(arena, hy_operand(op, 0), depth - 1), hy_is(op, HY_ARITH_ADDI) ? 1 : -1,
                         ideal_value(arena, hy_operand(op, 1), depth - 1));
  if (hy_is(op, HY_ARITH_MULI) && mlirTypeIsAIndex(hy_type(value)) && hy_constant_int(hy_operand(op, 1), &constant))
    return hy_linear_scale(arena, ideal_value(arena, hy_operand(op, 0), depth - 1), constant);
  if (hy_is(op, HY_ARITH_FLOORDIVSI) && hy_constant_int(hy_operand(op, 1), &constant) && constant > 0)
    return hy_linear_floordiv(arena, ideal_value(arena, hy_operand(op, 0), depth - 1), constant);
  return hy_linear_atom(arena, value);
}

static HyLinear ideal(HyArena *arena, HyLinear linear) {
  HyValues values = {0};
  hy_linear_values(arena, linear, &values);
  HY_EACH (value, values)
    linear = hy_linear_substitute(arena, linear, *value, ideal_value(arena, *value, DEEPEST_SUM));
  return linear;
}

/* 0 if the index may stand still for any number of iterations. */
static int64_t period_of(HyArena *arena, HyLinear index, MlirOperation loop) {
  if (index.count == 1 && !index.items[0].value.ptr)
    return period_of(arena, *index.items[0].numerator, loop) == 1 ? index.items[0].divisor : 0;
  int64_t scale = hy_linear_scale_of(index, hy_variable(loop));
  HyLinear rest = hy_linear_add(arena, index, -scale, hy_linear_atom(arena, hy_variable(loop)));
  return (scale == 1 || scale == -1) && !hy_linear_inside(rest, loop);
}

static bool find_witness(HyArena *arena, MlirOperation loop, MlirOperation root, Witness *found) {
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank && !hy_defined_in(access->tensor, root); axis++) {
      *found = (Witness){*access, axis, period_of(arena, ideal(arena, access->index[axis]), loop)};
      if (found->period > 0 && found->period <= INT16_MAX && is_sure_to_run(arena, access->op, hy_body(loop))) {
        HyBuilder b = hy_before(arena, root);
        found->size = hy_sizes(&b, access->tensor)[axis];
        return true;
      }
    }
  return false;
}

/* By how much the size can exceed the loop's length. */
static bool find_excess(HyArena *arena, MlirOperation temporary, MlirValue size, MlirOperation loop, int64_t *excess) {
  int64_t floor = 0;
  while (hy_is(hy_definer(size), HY_ARITH_MAXSI) && hy_constant_int(hy_operand(hy_definer(size), 1), &floor) &&
         floor <= 0)
    size = hy_operand(hy_definer(size), 0);
  HyBounds own = hy_bounds(arena, loop);
  HyLinear span = hy_linear_add(arena, own.upper.items[0], -1, own.lower.items[0]);
  HyLinear rest = hy_linear_add(arena, ideal_value(arena, size, DEEPEST_SUM), -1, ideal(arena, span));
  HyOps around = hy_loops_around(arena, temporary, HY_NO_OP);
  for (int i = around.count - 1; i >= 0 && rest.count; i--) {
    MlirValue variable = hy_variable(around.items[i]);
    HyBounds bounds = hy_bounds(arena, around.items[i]);
    int64_t scale = hy_linear_scale_of(rest, variable);
    HyLinear end = scale > 0 ? hy_linear_shift(bounds.upper.items[0], -1) : bounds.lower.items[0];
    rest =
        hy_linear_add(arena, rest, scale, hy_linear_add(arena, ideal(arena, end), -1, hy_linear_atom(arena, variable)));
  }
  *excess = hy_max(rest.constant, 0);
  return !rest.count && rest.constant <= INT32_MAX;
}

static void check_size(HyBuilder b, MlirValue size, HyLinear limit, const Witness *witness) {
  b.location = mlirOperationGetLocation(witness->access.op);
  MlirValue length = hy_linear_value(&b, witness->size);
  const char *message = hy_format(b.arena, "index {} is out of range for axis %d of '%s', whose size is {}",
                                  witness->axis, hy_tensor_name(b.arena, witness->access.tensor));
  hy_check(&b, hy_cmpi(&b, HY_SLE, size, hy_linear_value(&b, limit)), "IndexError", message, HY_VALUES(length, length),
           0);
}

static bool cap_temporary(HyArena *arena, MlirOperation temporary, MlirOperation loop, MlirOperation root,
                          const Witness *witness) {
  MlirValue tensor = hy_result(temporary);
  HyAccesses accesses = hy_accesses_to(arena, tensor, root);
  HyBuilder b = hy_before(arena, temporary);
  HyLinear *sizes = hy_sizes(&b, tensor);
  HY_LIST(int) capped = {0};
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    int64_t excess = 0;
    if (hy_find_size_limit(arena, hy_size(&b, tensor, axis), root, &(HyLinear){0}))
      continue;
    if (!find_excess(arena, temporary, hy_size(&b, tensor, axis), loop, &excess))
      return false;
    sizes[axis] = hy_linear_shift(hy_linear_scale(arena, witness->size, witness->period), excess);
    HY_PUSH(arena, &capped, axis);
  }
  if (!capped.count || accesses.count != hy_users(arena, tensor).count)
    return false;
  HY_EACH (axis, capped)
    check_size(b, hy_size(&b, tensor, *axis), sizes[*axis], witness);
  MlirValue room = hy_temporary(&b, hy_element_type(hy_type(tensor)), hy_rank(tensor), sizes);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access);
    hy_redirect(arena, access->op, room, access->index, true);
  }
  hy_remark(loop, "capped", "'%s' gets room for all of '%s'", hy_tensor_name(arena, tensor),
            hy_tensor_name(arena, witness->access.tensor));
  hy_erase(temporary);
  return true;
}

static const char *cap(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  HyBounds bounds = hy_bounds(arena, loop);
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  Witness witness;
  if (!around.count || bounds.step != 1 || bounds.lower.count != 1 || bounds.upper.count != 1 ||
      !find_witness(arena, loop, around.items[0], &witness))
    return "it must be an inner loop that counts by 1, and runs through a tensor under no condition";
  obstacle = "no temporary of a loaded size is as short as the loop";
  HyOps temporaries = hy_collect(arena, around.items[0], HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    MlirBlock block = mlirOperationGetBlock(*temporary);
    bool goes_with =
        hy_contains(loop, *temporary) || (hy_statement_in(block, loop).ptr && is_sure_to_run(arena, loop, block));
    if (hy_operand_count(*temporary) && goes_with && cap_temporary(arena, *temporary, loop, around.items[0], &witness))
      obstacle = NULL;
  }
  return obstacle;
}

const HyStepKind hy_cap_step = {"cap", "LOOP", "l", HY_GPU_ONLY, cap};
