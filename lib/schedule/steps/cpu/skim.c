/* skim j 16: a block of iterations is tested for those that would do anything, as things stand. The first of them runs,
 * and the rest are tested again. Those that it passes over would have changed nothing, so the test was right. It is a
 * reduction, and so can run in lanes.
 *
 *   for j in range(n):            for j_o in range(0, n, 16):
 *     if x[j] > worst:      =>      j = j_o - 1
 *       insert(x[j])                while busy := [k for k in range(j + 1, j_o + 16) if x[k] > worst]:
 *                                     j = busy[0]
 *                                     if x[j] > worst: insert(x[j])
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

static MlirValue declare(HyBuilder *b, MlirValue first) {
  MlirValue scalar = hy_temporary(b, hy_type(first), 0, NULL);
  hy_store(b, first, scalar, NULL);
  return scalar;
}

/* A bit for each iteration of the block, which is set if it is busy. */
static MlirValue emit_test(HyBuilder *b, MlirOperation loop, MlirType word, MlirOperation *testing) {
  HyArena *arena = b->arena;
  MlirValue bits = declare(b, hy_zero(b, word));
  HyBounds bounds = hy_bounds(arena, loop);
  *testing = hy_loop(b, bounds);
  Test test = {arena, loop};
  hy_map_value(arena, &test.values, hy_variable(loop), hy_variable(*testing));
  HyBuilder inside = hy_at_end(arena, hy_body(*testing));
  MlirValue is_busy = test_from(&test, &inside, mlirBlockGetFirstOperation(hy_body(loop))).items[0];
  HyLinear place = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(*testing)), -1, bounds.lower.items[0]);
  MlirValue bit = hy_binary(&inside, HY_ARITH_SHLI, hy_int(&inside, word, 1),
                            hy_convert(&inside, HY_ARITH_INDEX_CAST, hy_linear_value(&inside, place), word));
  bit = hy_select(&inside, is_busy, bit, hy_zero(&inside, word));
  hy_store(&inside, hy_binary(&inside, HY_ARITH_ORI, hy_load(&inside, bits, NULL), bit), bits, NULL);
  return hy_load(b, bits, NULL);
}

static bool reads_what_it_writes(HyArena *arena, MlirOperation testing, MlirOperation loop) {
  HyAccesses accesses = hy_accesses_in(arena, testing);
  HY_EACH (access, accesses)
    if (hy_is_written_in(arena, access->tensor, loop))
      return true;
  return false;
}

static MlirValue count_bits(HyBuilder *b, MlirValue word) {
  return hy_convert(b, HY_ARITH_INDEX_CAST, hy_unary(b, HY_MATH_CTPOP, word), hy_index_type(b));
}

/* Runs the first busy iteration, and leaves in `left` the bits after it. Where a new test would have to wait for that
 * iteration and most are busy, it runs all the rest instead. */
static void run_first(HyBuilder *b, MlirOperation loop, MlirValue bits, MlirValue left, int64_t crowd) {
  HyArena *arena = b->arena;
  MlirType word = hy_type(bits);
  MlirValue passed = hy_binary(b, HY_ARITH_XORI, bits, hy_binary(b, HY_ARITH_SUBI, bits, hy_int(b, word, 1)));
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear next = hy_linear_add(arena, bounds.lower.items[0], 1, hy_linear_atom(arena, count_bits(b, passed)));
  if (crowd)
    passed = hy_select(b, hy_cmpi(b, HY_SGE, count_bits(b, bits), hy_index(b, crowd)), hy_int(b, word, -1), passed);
  hy_store(b, hy_binary(b, HY_ARITH_XORI, passed, hy_int(b, word, -1)), left, NULL);
  if (!crowd) {
    hy_move_iterations(*b, loop, hy_linear_shift(next, -1), false);
    return;
  }
  HyLinear stop = hy_linear_add(arena, bounds.lower.items[0], 1, hy_linear_atom(arena, count_bits(b, passed)));
  hy_insert(b, loop);
  hy_set_bounds(arena, loop, hy_bounds_below(arena, hy_bounds_from(arena, bounds, hy_linear_shift(next, -1)), stop));
}

/* Gives the loop that tests. */
static MlirOperation visit_busy(HyArena *arena, MlirOperation loop, int64_t length, const char *name) {
  HyBuilder b = hy_before(arena, loop);
  enter_common_guard(&b, loop);
  b.location = hy_unnamed(b.location);
  MlirType word = hy_int_type(&b, length > 32 ? 64 : 32);
  MlirValue left = declare(&b, hy_int(&b, word, -1)), is_done = declare(&b, hy_bool(&b, false));
  MlirOperation turns = hy_loop(&b, hy_bounds_between(arena, (HyLinear){0}, hy_linear_constant(length), 1)), testing;
  hy_set_text_attr(turns, HY_ATTR_HINT, "serial");
  hy_rename_loop(arena, turns, hy_format(arena, "%s_turn", name));
  HyBuilder turn = hy_at_end(arena, hy_body(turns));
  turn = hy_at_end(arena, hy_body(hy_if(&turn, hy_not(&turn, hy_load(&turn, is_done, NULL)), (HyTypeSpan){0}, false)));
  MlirValue bits = emit_test(&turn, loop, word, &testing);
  bool changes = reads_what_it_writes(arena, testing, loop);
  if (!changes) {
    b = hy_before(arena, turns);
    hy_move_block(&b, turn.block);
  }
  bits = hy_binary(&turn, HY_ARITH_ANDI, bits, hy_load(&turn, left, NULL));
  MlirOperation branch = hy_if(&turn, hy_cmpi(&turn, HY_NE, bits, hy_zero(&turn, word)), (HyTypeSpan){0}, true);
  turn = hy_at_end(arena, hy_block(branch, 1));
  hy_store(&turn, hy_bool(&turn, true), is_done, NULL);
  turn = hy_at_end(arena, hy_body(branch));
  run_first(&turn, loop, bits, left, changes ? length - (length / 4) : 0);
  return testing;
}

static const char *skim(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  int64_t length = step->operands.items[1].number;
  if (hy_bounds(arena, loop).step != 1 || hy_is_marked(loop) || hy_has_attr(loop, HY_THREADS))
    return "it steps over tiles, or has lanes, copies or threads";
  if (length > 64)
    return "at most 64 iterations are tested at once";
  if (!hy_idles_on_data(arena, loop))
    return "no test of neighbouring elements can show that an iteration does nothing";
  hy_limit_bounds(arena, loop);
  if (!hy_has_modest_bounds(arena, loop))
    return "the loop's bounds could overflow if they were cut into pieces";
  hy_remark(loop, "skimmed", "%d iterations are tested at once, and only those with something to do run", (int)length);
  const char *name = hy_schedule_name(loop);
  hy_rename_loop(arena, hy_strip_mine(arena, loop, length), hy_format(arena, "%s_o", name));
  hy_remove_attr(loop, HY_TRIPS);
  MlirOperation testing = visit_busy(arena, loop, length, name);
  hy_rename_loop(arena, testing, hy_format(arena, "%s_test", name));
  HY_PUSH(arena, &step->made, testing);
  return NULL;
}

const HyStepKind hy_skim_step = {"skim", "LOOP LENGTH", "ln", HY_CPU_ONLY, skim};
