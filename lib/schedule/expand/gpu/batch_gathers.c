/* Needs: mapped launches, with their loops written out.
 * Leaves: the loads of indices, then one test of them all, and then the loads through them. A check is a branch, which
 * no later load would pass, so each gather would otherwise wait for the one before it.
 *
 *   i = check(at[0]); s += x[i]            i, j = at[0], at[1]
 *   j = check(at[1]); s += x[j]     =>     if either is out of range: check(i); check(j)
 *                                          s += x[i]; s += x[j]
 */
#include "ir/clone.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"

enum { MOST_CHECKS = 32, DEEPEST_CONDITION = 12 };

typedef struct Batch {
  HyArena *arena;
  HyOps checks; /* None needs the result of another. */
} Batch;

static bool is_late(const Batch *batch, MlirOperation op) {
  MlirOperation first = batch->checks.items[0];
  return op.ptr && mlirOperationGetBlock(op).ptr == mlirOperationGetBlock(first).ptr &&
         !mlirOperationIsBeforeInBlock(op, first);
}

static bool has_early_operands(const Batch *batch, MlirOperation op, int depth) {
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirOperation source = hy_definer(hy_operand(op, i));
    if (is_late(batch, source) &&
        (depth == 0 || !(hy_is_speculatable(source) || hy_reads_constant_tensor(batch->arena, source)) ||
         !has_early_operands(batch, source, depth - 1)))
      return false;
  }
  return true;
}

static void hoist_operands(const Batch *batch, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirOperation source = hy_definer(hy_operand(op, i));
    if (is_late(batch, source)) {
      hoist_operands(batch, source);
      mlirOperationMoveBefore(source, batch->checks.items[0]);
    }
  }
}

/* LLVM would sink each load to its own check, so one branch stands for all of them. */
static bool finish(Batch *batch) {
  HyOps checks = batch->checks;
  for (int i = 1; i < checks.count; i++)
    hoist_operands(batch, checks.items[i]);
  batch->checks = (HyOps){0};
  if (checks.count < 2)
    return false;
  HyBuilder b = hy_before(batch->arena, checks.items[0]);
  MlirValue holds = HY_NO_VALUE;
  HY_EACH (check, checks)
    holds = hy_and(&b, holds, hy_operand(*check, 0));
  b = hy_at_end(batch->arena, hy_body(hy_if(&b, hy_not(&b, holds), (HyTypeSpan){0}, false)));
  HY_EACH (check, checks) {
    HyValues operands = {0};
    for (int i = 0; i < hy_operand_count(*check); i++)
      HY_PUSH(batch->arena, &operands, hy_operand(*check, i));
    b.location = mlirOperationGetLocation(*check);
    hy_rebuild(&b, *check, (HyValueSpan){operands.items, operands.count}, (HyTypeSpan){0});
    for (int i = 0; i < hy_result_count(*check); i++)
      mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(*check, i), operands.items[i + 1]);
    hy_erase(*check);
  }
  return true;
}

/* A check without results may be what makes a later index safe, so nothing passes it. No check passes a print. */
static bool batch_block(HyArena *arena, MlirBlock block) {
  bool changed = false;
  Batch batch = {arena};
  HyOps statements = hy_statements(arena, block);
  HY_EACH (op, statements) {
    bool is_check = hy_is(*op, HY_HYBRID_CHECK), guards = is_check && hy_result_count(*op);
    bool joins = guards && batch.checks.count > 0 && batch.checks.count < MOST_CHECKS &&
                 has_early_operands(&batch, *op, DEEPEST_CONDITION);
    if (!joins && (is_check || hy_is(*op, HY_HYBRID_RECORD) || hy_region_count(*op) || hy_name_starts(*op, "gpu.")))
      changed |= finish(&batch);
    if (guards)
      HY_PUSH(arena, &batch.checks, *op);
  }
  return finish(&batch) || changed;
}

static bool batch_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++) {
    HY_EACH_OP (op, hy_block(parent, region))
      changed |= batch_inside(arena, op);
    changed |= hy_launch_around(parent).ptr && batch_block(arena, hy_block(parent, region));
  }
  return changed;
}

HY_EDIT_PASS(hy_gpu_batch_gathers, "hybrid-gpu-batch-gathers",
             "Check several loaded indices before loading through any", batch_inside, true);
