/* skim j 16: a block of iterations runs only if one of them would do anything, as things stand before the block. If
 * none would, things stay so, and the test was right. It carries only a bit, so it can run in lanes.
 *
 *   for j in range(n):            for j_o in range(0, n, 16):
 *     if x[j] > worst:      =>      if any(x[j_test] > worst for j_test in range(j_o, j_o + 16)):
 *       insert(x[j])                  for j in range(j_o, j_o + 16):
 *                                       if x[j] > worst: insert(x[j])
 */
#include "analysis/bounds.h"
#include "analysis/idleness.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/limit_bounds.h"
#include "schedule/steps/steps.h"

typedef struct Test {
  HyArena *arena;
  MlirOperation loop;
  HyMap values;
} Test;

/* What the test of a block gives: whether it is busy, and then what it yields, which counts only if it is not. */
static HyTypeSpan verdict_types(HyBuilder *b, MlirBlock block) {
  MlirOperation yield = mlirBlockGetTerminator(block);
  MlirType *types = HY_NEW(b->arena, MlirType, 1 + hy_operand_count(yield));
  types[0] = hy_int_type(b, 1);
  for (int i = 0; i < hy_operand_count(yield); i++)
    types[1 + i] = hy_type(hy_operand(yield, i));
  return (HyTypeSpan){types, 1 + hy_operand_count(yield)};
}

static HyValues settled(Test *t, HyBuilder *b, MlirBlock block, bool is_busy) {
  HyValues verdict = {0};
  HY_PUSH(t->arena, &verdict, hy_bool(b, is_busy));
  MlirOperation yield = block.ptr ? mlirBlockGetTerminator(block) : HY_NO_OP;
  for (int i = 0; yield.ptr && i < hy_operand_count(yield); i++) {
    MlirValue value = hy_operand(yield, i);
    HY_PUSH(t->arena, &verdict, is_busy ? hy_zero(b, hy_type(value)) : hy_mapped(&t->values, value));
  }
  return verdict;
}

static HyValues results_of(HyArena *arena, MlirOperation op) {
  HyValues results = {0};
  for (int i = 0; i < hy_result_count(op); i++)
    HY_PUSH(arena, &results, mlirOperationGetResult(op, i));
  return results;
}

static void yield_verdict(HyBuilder *b, HyValues verdict) {
  hy_yield(b, (HyValueSpan){verdict.items, verdict.count});
}

static HyValues test_from(Test *t, HyBuilder *b, MlirOperation op);

/* The statements after `op` are tested only if `goes_on`, since they may rest on it. */
static HyValues test_rest(Test *t, HyBuilder *b, MlirOperation op, MlirValue goes_on) {
  MlirBlock block = mlirOperationGetBlock(op);
  MlirOperation branch = hy_if(b, goes_on, verdict_types(b, block), true);
  HyBuilder rest = hy_at_end(t->arena, hy_block(branch, 0)), stop = hy_at_end(t->arena, hy_block(branch, 1));
  yield_verdict(&rest, test_from(t, &rest, hy_next(op)));
  yield_verdict(&stop, settled(t, &stop, block, true));
  return results_of(t->arena, branch);
}

static MlirValue test_branch(Test *t, HyBuilder *b, MlirOperation branch) {
  MlirOperation copy = hy_if(b, hy_mapped(&t->values, hy_operand(branch, 0)), verdict_types(b, hy_body(branch)), true);
  for (int arm = 0; arm < 2; arm++) {
    HyBuilder inside = hy_at_end(t->arena, hy_block(copy, arm));
    MlirBlock block = hy_block(branch, arm);
    yield_verdict(&inside, block.ptr ? test_from(t, &inside, mlirBlockGetFirstOperation(block))
                                     : settled(t, &inside, block, false));
  }
  for (int i = 0; i < hy_result_count(branch); i++)
    hy_map_value(t->arena, &t->values, mlirOperationGetResult(branch, i), mlirOperationGetResult(copy, 1 + i));
  return hy_result(copy);
}

static HyValues test_from(Test *t, HyBuilder *b, MlirOperation op) {
  MlirBlock block = mlirOperationGetBlock(op);
  for (; hy_next(op).ptr; op = hy_next(op)) {
    if (!hy_is_testable(t->arena, t->loop, op))
      return settled(t, b, block, true);
    if (hy_is(op, HY_SCF_IF))
      return test_rest(t, b, op, hy_not(b, test_branch(t, b, op)));
    if (hy_is(op, HY_HYBRID_CHECK)) {
      for (int i = 0; i < hy_result_count(op); i++)
        hy_map_value(t->arena, &t->values, mlirOperationGetResult(op, i), hy_mapped(&t->values, hy_operand(op, 1 + i)));
      return test_rest(t, b, op, hy_mapped(&t->values, hy_operand(op, 0)));
    }
    hy_clone(b, op, &t->values);
  }
  return settled(t, b, block, false);
}

/* If the whole body stands under a condition that does not follow the variable, as it does after a `break`, moves the
 * builder under a copy of that. Lowering can then still leave the loop early. */
static void enter_common_guard(HyBuilder *b, MlirOperation loop) {
  HyOps statements = hy_statements(b->arena, hy_body(loop));
  MlirOperation branch = statements.items[--statements.count];
  if (!hy_is(branch, HY_SCF_IF) || hy_block(branch, 1).ptr)
    return;
  HyMap copies = {0};
  HY_EACH (op, statements) {
    bool is_common = hy_is_load(*op) || hy_is_speculatable(*op);
    if (!is_common && !hy_is(*op, HY_MEMREF_ALLOCA))
      return;
    for (int i = 0; i < hy_operand_count(*op); i++)
      is_common &= !hy_defined_in(hy_mapped(&copies, hy_operand(*op, i)), loop);
    if (is_common)
      hy_clone(b, *op, &copies);
  }
  MlirValue condition = hy_mapped(&copies, hy_operand(branch, 0));
  if (!hy_defined_in(condition, loop))
    *b = hy_at_end(b->arena, hy_body(hy_if(b, condition, (HyTypeSpan){0}, false)));
}

/* Makes the loop that tests, and puts the loop itself under its verdict. */
static MlirOperation add_test(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_before(arena, loop);
  enter_common_guard(&b, loop);
  b.location = hy_unnamed(b.location);
  MlirValue is_busy = hy_temporary(&b, hy_int_type(&b, 1), 0, NULL);
  hy_store(&b, hy_bool(&b, false), is_busy, NULL);
  MlirOperation testing = hy_loop(&b, hy_bounds(arena, loop));
  Test test = {arena, loop};
  hy_map_value(arena, &test.values, hy_variable(loop), hy_variable(testing));
  HyBuilder inside = hy_at_end(arena, hy_body(testing));
  MlirValue own = test_from(&test, &inside, mlirBlockGetFirstOperation(hy_body(loop))).items[0];
  hy_store(&inside, hy_binary(&inside, HY_ARITH_ORI, hy_load(&inside, is_busy, NULL), own), is_busy, NULL);
  b = hy_at_end(arena, hy_body(hy_if(&b, hy_load(&b, is_busy, NULL), (HyTypeSpan){0}, false)));
  hy_insert(&b, loop);
  return testing;
}

static const char *skim(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  int64_t length = step->operands.items[1].number;
  if (hy_bounds(arena, loop).step != 1 || hy_is_marked(loop) || hy_has_attr(loop, HY_THREADS))
    return "it steps over tiles, or has lanes, copies or threads";
  if (!hy_idles_on_data(arena, loop))
    return "no test of neighbouring elements can show that an iteration does nothing";
  hy_limit_bounds(arena, loop);
  if (!hy_has_modest_bounds(arena, loop))
    return "the loop's bounds could overflow if they were cut into pieces";
  hy_remark(loop, "skimmed", "%d iterations are tested at once, and run only if one has something to do", (int)length);
  const char *name = hy_schedule_name(loop);
  hy_rename_loop(arena, hy_strip_mine(arena, loop, length), hy_format(arena, "%s_o", name));
  hy_remove_attr(loop, HY_TRIPS);
  MlirOperation testing = add_test(arena, loop);
  hy_rename_loop(arena, testing, hy_format(arena, "%s_test", name));
  HY_PUSH(arena, &step->made, testing);
  return NULL;
}

const HyStepKind hy_skim_step = {"skim", "LOOP LENGTH", "ln", HY_CPU_ONLY, skim};
