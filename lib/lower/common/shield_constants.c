/* Needs: nothing. Leaves: no maths operation whose operands are all constants.
 *
 * Upstream's conversions fold such an operation with the host's C library. Its last bits would then depend on whether
 * specialising and unrolling had made the operands constants. A cast that changes nothing hides one until LLVM drops
 * it.
 *
 *   %0 = math.exp %constant : f32    =>    %same = arith.bitcast %constant : f32 to f32
 *                                          %0 = math.exp %same : f32
 */
#include "lower/common/emit.h"
#include "lower/common/passes.h"

static bool would_fold(MlirOperation op) {
  bool folds = hy_name_starts(op, "math.") && hy_operand_count(op) > 0;
  for (int i = 0; folds && i < hy_operand_count(op); i++)
    folds = hy_is(hy_definer(hy_operand(op, i)), HY_ARITH_CONSTANT);
  return folds && hy_is_float(hy_type(hy_operand(op, 0)));
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (!would_fold(*op))
      continue;
    HyBuilder b = hy_before(arena, *op);
    MlirValue constant = hy_operand(*op, 0);
    mlirOperationSetOperand(*op, 0, hy_reinterpret(&b, constant, hy_type(constant)));
  }
  return true;
}

const HyPass hy_shield_constants = {.name = "hybrid-shield-constants",
                                    .summary = "Keep upstream's passes from folding maths functions",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
