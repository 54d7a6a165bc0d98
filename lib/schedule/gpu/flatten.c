#include "schedule/gpu/flatten.h"

#include "analysis/estimate.h"
#include "analysis/faults.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"

enum { MOST_WORK = 40, DEEPEST_CONDITION = 8 };

static bool is_about_indices(MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_launch_around(op).ptr)
    return true;
  bool is = depth && hy_is_pure(op);
  for (int i = 0; is && i < hy_operand_count(op); i++)
    is = is_about_indices(hy_operand(op, i), depth - 1);
  return is;
}

bool hy_is_padding_guard(HyArena *arena, MlirOperation op) {
  if (!hy_is(op, HY_SCF_IF) || hy_loop_depth(op))
    return false;
  HyOps branches = hy_collect(arena, op, HY_SCF_IF);
  HY_PUSH(arena, &branches, op);
  HY_EACH (branch, branches)
    if (!is_about_indices(hy_operand(*branch, 0), DEEPEST_CONDITION))
      return false;
  return true;
}

static bool is_scalar(MlirValue tensor) {
  return !hy_rank(tensor) && hy_is_private(tensor);
}

bool hy_has_elements(HyArena *arena, MlirValue tensor, MlirOperation at) {
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    HyLinear size;
    if (!hy_find_size(arena, tensor, axis, &size) || hy_may_be_out_of_range(arena, at, hy_linear_constant(0), size))
      return false;
  }
  return true;
}

static bool may_run_anyway(HyArena *arena, MlirOperation op, MlirOperation branch, MlirOperation root) {
  bool writes = false;
  MlirValue tensor = hy_touched_tensor(op, &writes);
  if (!tensor.ptr)
    return hy_is_speculatable(op) || hy_is(op, HY_SCF_IF) || hy_is(op, HY_SCF_YIELD);
  if (is_scalar(tensor))
    return true;
  return hy_is_load(op) && !hy_is_private(tensor) && !hy_is_written_in(arena, tensor, root) &&
         hy_has_elements(arena, tensor, branch);
}

static void clamp(HyArena *arena, MlirOperation load) {
  HyAccess access;
  hy_access_of(arena, load, &access);
  HyBuilder b = hy_before(arena, load);
  HyLinear *index = HY_NEW(arena, HyLinear, access.rank);
  for (int axis = 0; axis < access.rank; axis++) {
    HyLinear size;
    hy_find_size(arena, access.tensor, axis, &size);
    index[axis] = access.index[axis];
    if (hy_may_be_out_of_range(arena, load, index[axis], size))
      index[axis] = hy_least(&b, hy_greatest(&b, index[axis], hy_linear_constant(0)), hy_linear_shift(size, -1));
  }
  hy_redirect(arena, load, access.tensor, index, true);
}

static void flatten(HyBuilder *b, MlirOperation branch, MlirValue taken);

static void flatten_arm(HyBuilder *b, MlirBlock arm, MlirValue taken) {
  HY_EACH_OP (op, arm) {
    if (hy_is(op, HY_SCF_IF))
      flatten(b, op, taken);
    else if (!hy_is(op, HY_SCF_YIELD)) {
      if (hy_is_store(op))
        mlirOperationSetOperand(op, 0, hy_select(b, taken, hy_operand(op, 0), hy_load(b, hy_operand(op, 1), NULL)));
      hy_insert(b, op);
      if (hy_is_load(op) && hy_rank(hy_operand(op, 0)))
        clamp(b->arena, op);
    }
  }
}

static void flatten(HyBuilder *b, MlirOperation branch, MlirValue taken) {
  MlirValue condition = hy_operand(branch, 0);
  for (int arm = 0; arm < 2 && hy_block(branch, arm).ptr; arm++)
    flatten_arm(b, hy_block(branch, arm), hy_and(b, taken, arm ? hy_not(b, condition) : condition));
  for (int i = 0; i < hy_result_count(branch); i++) {
    MlirValue first = hy_operand(mlirBlockGetTerminator(hy_block(branch, 0)), i);
    MlirValue second = hy_operand(mlirBlockGetTerminator(hy_block(branch, 1)), i);
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(branch, i), hy_select(b, condition, first, second));
  }
}

bool hy_flatten_branch(HyArena *arena, MlirOperation branch, MlirOperation root) {
  if (hy_typical_work(arena, branch) > MOST_WORK)
    return false;
  HyOps ops = hy_collect(arena, branch, NULL);
  HY_EACH (op, ops)
    if (!may_run_anyway(arena, *op, branch, root))
      return false;
  HyBuilder b = hy_before(arena, branch);
  flatten(&b, branch, HY_NO_VALUE);
  hy_erase(branch);
  return true;
}
