/* Needs: affine loops with `hybrid.check_index`.
 * Leaves: none of those. Each was proved, or became a `hybrid.check` as far out as its failure can be foreseen.
 *
 *   for i in range(len(y)):              check that len(y) <= len(x), if the loop runs
 *     y[check(i)] = x[check(i)]    =>    for i in range(len(y)): y[i] = x[i]
 */
#include "analysis/faults.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "pipeline/budget.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* Comparisons are i1 and all else is i128, in which nothing that isl writes can overflow. */
static MlirValue emit(HyBuilder *b, const HyExpr *expr, bool as_condition) {
  static const char *const names[] = {[HY_EXPR_ADD] = HY_ARITH_ADDI,  [HY_EXPR_SUB] = HY_ARITH_SUBI,
                                      [HY_EXPR_MUL] = HY_ARITH_MULI,  [HY_EXPR_FLOOR_DIV] = HY_ARITH_FLOORDIVSI,
                                      [HY_EXPR_REM] = HY_ARITH_REMSI, [HY_EXPR_MIN] = HY_ARITH_MINSI,
                                      [HY_EXPR_MAX] = HY_ARITH_MAXSI, [HY_EXPR_AND] = HY_ARITH_ANDI,
                                      [HY_EXPR_OR] = HY_ARITH_ORI};
  static const HyIntPredicate predicates[] = {
      [HY_EXPR_EQ] = HY_EQ, [HY_EXPR_LE] = HY_SLE, [HY_EXPR_LT] = HY_SLT, [HY_EXPR_GE] = HY_SGE, [HY_EXPR_GT] = HY_SGT};
  MlirType wide = hy_int_type(b, 128);
  if (expr->kind == HY_EXPR_CONSTANT)
    return as_condition ? hy_bool(b, expr->constant != 0)
                        : hy_convert(b, HY_ARITH_INDEX_CAST, hy_index(b, expr->constant), wide);
  if (expr->kind == HY_EXPR_VALUE)
    return hy_convert(b, HY_ARITH_INDEX_CAST, expr->value, wide);
  bool logical = expr->kind == HY_EXPR_AND || expr->kind == HY_EXPR_OR;
  MlirValue x = emit(b, expr->operands[0], logical || expr->kind == HY_EXPR_SELECT);
  MlirValue y = emit(b, expr->operands[1], logical);
  if (expr->kind == HY_EXPR_SELECT)
    return hy_select(b, x, y, emit(b, expr->operands[2], false));
  return expr->kind <= HY_EXPR_OR ? hy_binary(b, names[expr->kind], x, y) : hy_cmpi(b, predicates[expr->kind], x, y);
}

static MlirOperation emit_check(HyBuilder *b, MlirOperation op, MlirValue valid, MlirValue index, MlirValue size,
                                int guarded) {
  HY_LIST(char) what = {0};
  for (const char *next = hy_text_attr(op, HY_ATTR_WHAT); *next; next++)
    for (int copies = *next == '{' || *next == '}' ? 2 : 1; copies > 0; copies--)
      HY_PUSH(b->arena, &what, *next);
  const char *message = hy_format(b->arena, "index {} is out of range for %.*s, whose size is {}", what.count,
                                  what.count ? what.items : "");
  b->location = mlirOperationGetLocation(op);
  return hy_check(b, valid, "IndexError", message, HY_VALUES(index, size), guarded);
}

static bool hoist(HyArena *arena, MlirOperation op, HyLinear index, HyLinear size) {
  HyOps loops = hy_loops_around(arena, op, HY_NO_OP);
  HY_EACH (loop, loops) {
    HyFault fault;
    bool prints = hy_has_attr(*loop, HY_ATTR_PRINTS); /* What comes before the fault must be seen. */
    if (prints || hy_linear_inside(size, *loop) || !hy_predict_fault(arena, *loop, op, index, size, &fault))
      continue;
    HyBuilder b = hy_before(arena, *loop);
    MlirValue valid = hy_not(&b, emit(&b, fault.happens, true));
    MlirValue witness = hy_convert(&b, HY_ARITH_INDEX_CAST, emit(&b, fault.index, false), hy_index_type(&b));
    emit_check(&b, op, valid, witness, hy_linear_value(&b, size), 0);
    hy_remark(op, "check", "the index for %s is checked once, before loop '%s'", hy_text_attr(op, HY_ATTR_WHAT),
              hy_loop_name(*loop));
    return true;
  }
  return false;
}

static void check_in_place(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  MlirValue index = hy_operand(op, 0);
  MlirValue size = hy_operand(op, 1);
  MlirValue valid = hy_cmpi(&b, HY_ULT, index, hy_binary(&b, HY_ARITH_MAXSI, size, hy_index(&b, 0)));
  hy_remark(op, "check", "the index for %s is checked where it is used", hy_text_attr(op, HY_ATTR_WHAT));
  hy_replace(op, hy_result(emit_check(&b, op, valid, index, size, 1)));
}

static void settle_index(MlirOperation op) {
  HyArena arena = {0};
  HyLinear index = hy_linear_of(&arena, hy_operand(op, 0));
  HyLinear size = hy_linear_exact(&arena, hy_operand(op, 1));
  if (hy_may_be_out_of_range(&arena, op, index, size) && !hoist(&arena, op, index, size))
    check_in_place(&arena, op);
  else
    hy_replace(op, hy_operand(op, 0));
  hy_arena_free(&arena);
}

static void settle_condition(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  if (hy_may_be(arena, op, hy_operand(op, 0), false))
    hy_remark(op, "check", "%s is checked for at run time", hy_text_attr(op, HY_ATTR_ERROR));
  else
    mlirOperationSetOperand(op, 0, hy_bool(&b, true));
}

static bool prove_checks(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops) {
    if (hy_is(*op, HY_HYBRID_CHECK_INDEX))
      settle_index(*op);
    else if (hy_is(*op, HY_HYBRID_CHECK))
      settle_condition(arena, *op);
  }
  return true;
}

static bool run_proofs(HyArena *arena, MlirOperation function) {
  return hy_edit(arena, function, prove_checks, true);
}

/* A function that the analysis cannot read, or not within its budget, keeps every check where it is. */
static bool run(HyArena *arena, MlirOperation function) {
  hy_run_within_budget(&(HyPass){.name = hy_prove_checks.name, .run = run_proofs}, function);
  HyOps left = hy_collect(arena, function, HY_HYBRID_CHECK_INDEX);
  HY_EACH (op, left)
    check_in_place(arena, *op);
  if (left.count)
    hy_restore_affine_form(arena, function);
  return true;
}

const HyPass hy_prove_checks = {.name = "hybrid-prove-checks",
                                .summary = "Prove indices in range, and hoist the checks that remain",
                                .anchor = HY_FUNC_FUNC,
                                .run = run};
