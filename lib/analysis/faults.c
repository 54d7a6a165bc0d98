#include "analysis/faults.h"

#include "analysis/bounds.h"
#include "analysis/system.h"

#include <isl/aff.h>
#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/val.h>

static const HyFormula *out_of_range(HySystem *system, HySide side, HyLinear index, HyLinear size) {
  const HyFormula *negative = hy_less(system, side, index, side, hy_linear_constant(0));
  const HyFormula *at_end = hy_equal(system, side, size, side, index);
  return hy_either(system, negative, hy_either(system, at_end, hy_less(system, side, size, side, index)));
}

bool hy_may_be_out_of_range(HyArena *arena, MlirOperation at, HyLinear index, HyLinear size) {
  if (hy_known_nonnegative(arena, index) && hy_known_at_most(arena, index, hy_linear_shift(size, -1)))
    return false;
  HySystem system = {.arena = arena, .use_ranges = true};
  const HyFormula *domain = hy_domain(&system, HY_SHARED, at, HY_NO_OP);
  return hy_may_hold(&system, hy_both(&system, domain, out_of_range(&system, HY_SHARED, index, size)));
}

bool hy_may_be(HyArena *arena, MlirOperation at, MlirValue condition, bool value) {
  HySystem system = {.arena = arena, .use_ranges = true};
  const HyFormula *asked = hy_condition(&system, HY_SHARED, condition, value);
  return !asked || hy_may_hold(&system, hy_both(&system, asked, hy_domain(&system, HY_SHARED, at, HY_NO_OP)));
}

static const HyExpr *keep(HyArena *arena, HyExpr expr) {
  return hy_copy(arena, &expr, sizeof expr);
}

static bool kind_of(enum isl_ast_expr_op_type type, HyExprKind *kind) {
  static const struct {
    enum isl_ast_expr_op_type type;
    HyExprKind kind;
  } kinds[] = {
      {isl_ast_expr_op_add, HY_EXPR_ADD},
      {isl_ast_expr_op_sub, HY_EXPR_SUB},
      {isl_ast_expr_op_minus, HY_EXPR_SUB},
      {isl_ast_expr_op_mul, HY_EXPR_MUL},
      {isl_ast_expr_op_div, HY_EXPR_FLOOR_DIV},
      {isl_ast_expr_op_fdiv_q, HY_EXPR_FLOOR_DIV},
      {isl_ast_expr_op_pdiv_q, HY_EXPR_FLOOR_DIV},
      {isl_ast_expr_op_pdiv_r, HY_EXPR_REM},
      {isl_ast_expr_op_zdiv_r, HY_EXPR_REM},
      {isl_ast_expr_op_min, HY_EXPR_MIN},
      {isl_ast_expr_op_max, HY_EXPR_MAX},
      {isl_ast_expr_op_and, HY_EXPR_AND},
      {isl_ast_expr_op_and_then, HY_EXPR_AND},
      {isl_ast_expr_op_or, HY_EXPR_OR},
      {isl_ast_expr_op_or_else, HY_EXPR_OR},
      {isl_ast_expr_op_eq, HY_EXPR_EQ},
      {isl_ast_expr_op_le, HY_EXPR_LE},
      {isl_ast_expr_op_lt, HY_EXPR_LT},
      {isl_ast_expr_op_ge, HY_EXPR_GE},
      {isl_ast_expr_op_gt, HY_EXPR_GT},
      {isl_ast_expr_op_cond, HY_EXPR_SELECT},
      {isl_ast_expr_op_select, HY_EXPR_SELECT},
  };
  for (int i = 0; i < HY_COUNT(kinds); i++)
    if (kinds[i].type == type) {
      *kind = kinds[i].kind;
      return true;
    }
  return false;
}

static const HyExpr *copy_expr(HyArena *arena, __isl_take isl_ast_expr *source);

static const HyExpr *copy_operation(HyArena *arena, __isl_keep isl_ast_expr *source) {
  HyExpr expr = {0};
  int count = isl_ast_expr_op_get_n_arg(source);
  if (!kind_of(isl_ast_expr_op_get_type(source), &expr.kind))
    return NULL;
  int filled = 0;
  if (count == 1)
    expr.operands[filled++] = keep(arena, (HyExpr){.kind = HY_EXPR_CONSTANT});
  for (int i = 0; i < count; i++) {
    if (filled == 2 && expr.kind != HY_EXPR_SELECT) {
      expr.operands[0] = keep(arena, expr);
      filled = 1;
    }
    expr.operands[filled] = copy_expr(arena, isl_ast_expr_op_get_arg(source, i));
    if (!expr.operands[filled++])
      return NULL;
  }
  return keep(arena, expr);
}

/* NULL if isl gave up, or if a constant is too large. */
static const HyExpr *copy_expr(HyArena *arena, __isl_take isl_ast_expr *source) {
  const HyExpr *expr = NULL;
  enum isl_ast_expr_type type = isl_ast_expr_get_type(source);
  if (type == isl_ast_expr_int) {
    isl_val *number = isl_ast_expr_int_get_val(source);
    if (isl_val_cmp_si(number, INT64_MAX) < 0 && isl_val_cmp_si(number, -INT64_MAX) > 0)
      expr = keep(arena, (HyExpr){.kind = HY_EXPR_CONSTANT, .constant = isl_val_get_num_si(number)});
    isl_val_free(number);
  } else if (type == isl_ast_expr_id) {
    isl_id *id = isl_ast_expr_id_get_id(source);
    expr = keep(arena, (HyExpr){.kind = HY_EXPR_VALUE, .value = {isl_id_get_user(id)}});
    isl_id_free(id);
  } else if (type == isl_ast_expr_op) {
    expr = copy_operation(arena, source);
  }
  isl_ast_expr_free(source);
  return expr;
}

/* `indices` has one dimension: the indices that are out of range. */
static bool describe(HyArena *arena, __isl_take isl_set *indices, HyFault *fault) {
  isl_set *when = isl_set_coalesce(isl_set_compute_divs(isl_set_params(isl_set_copy(indices))));
  isl_ast_build *always = isl_ast_build_from_context(isl_set_universe(isl_set_get_space(when)));
  fault->happens = copy_expr(arena, always ? isl_ast_build_expr_from_set(always, isl_set_copy(when)) : NULL);
  isl_ast_build_free(always);
  isl_ast_build *then = isl_ast_build_from_context(when);
  isl_pw_aff *least = isl_pw_aff_coalesce(isl_set_dim_min(indices, 0));
  fault->index = copy_expr(arena, then ? isl_ast_build_expr_from_pw_aff(then, isl_pw_aff_copy(least)) : NULL);
  isl_pw_aff_free(least);
  isl_ast_build_free(then);
  return fault->happens && fault->index;
}

bool hy_predict_fault(HyArena *arena, MlirOperation root, MlirOperation at, HyLinear index, HyLinear size,
                      HyFault *fault) {
  HySystem system = {.arena = arena};
  HySide side = {1, root};
  const HyFormula *formula = hy_equal_to_named(&system, "index", side, index);
  formula = hy_both(&system, formula, hy_domain(&system, side, at, root));
  formula = hy_both(&system, formula, out_of_range(&system, side, index, size));
  if (system.inexact)
    return false;
  isl_ctx *context = hy_isl_context();
  isl_set *indices = isl_set_from_params(hy_solutions(&system, context, formula));
  indices = isl_set_coalesce(isl_set_move_dims(indices, isl_dim_set, 0, isl_dim_param, 0, 1));
  bool described = describe(arena, indices, fault);
  hy_isl_finish(context);
  return described;
}
