/* Needs: loops that end early as `scf.while`.
 * Leaves: each branch that sets such a loop's flag marked as rare. LLVM would otherwise turn a short one into selects,
 * and every iteration would wait for the last one's condition.
 *
 *   if x[i] == key: is_stopped = True    =>    if rarely(x[i] == key): is_stopped = True
 */
#include "ir/access.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"

static bool sets_flag_of(MlirOperation loop, MlirOperation op) {
  int64_t value = 0;
  return hy_is_store(op) && hy_bits(hy_type(hy_operand(op, 0))) == 1 && hy_constant_int(hy_operand(op, 0), &value) &&
         value && !hy_rank(hy_operand(op, 1)) && !hy_defined_in(hy_operand(op, 1), loop);
}

static bool leaves(MlirOperation loop, MlirBlock arm) {
  if (arm.ptr)
    HY_EACH_OP (op, arm)
      if (sets_flag_of(loop, op))
        return true;
  return false;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps branches = hy_collect(arena, module, HY_SCF_IF);
  HY_EACH (branch, branches) {
    MlirOperation loop = hy_enclosing(*branch, HY_SCF_WHILE);
    if (!loop.ptr || leaves(loop, hy_block(*branch, 0)) == leaves(loop, hy_block(*branch, 1)))
      continue;
    HyBuilder b = hy_before(arena, *branch);
    MlirValue usual = hy_bool(&b, leaves(loop, hy_block(*branch, 1)));
    mlirOperationSetOperand(*branch, 0, hy_binary(&b, HY_LLVM_INTR_EXPECT, hy_operand(*branch, 0), usual));
  }
  return true;
}

const HyPass hy_weigh_exits = {.name = "hybrid-weigh-exits",
                               .summary = "Mark the branches that end a loop as rare",
                               .anchor = HY_BUILTIN_MODULE,
                               .run = run};
