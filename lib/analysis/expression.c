#include "analysis/expression.h"

#include <string.h>

const HyExpression hy_zero_expression = {.symbol = &hy_zero_expression};
const HyExpression hy_one_expression = {.symbol = &hy_one_expression};
const HyExpression hy_true_expression = {.symbol = &hy_true_expression};
const HyExpression hy_false_expression = {.symbol = &hy_false_expression};

bool hy_expression_is(const HyExpression *expression, const char *name) {
  return expression->name ? strcmp(expression->name, name) == 0 : hy_is(expression->form, name);
}

static bool are_equal(const HyExpression *a, const HyExpression *b) {
  if (a->symbol || b->symbol)
    return a->symbol == b->symbol;
  if (a->count != b->count || !a->name != !b->name)
    return false;
  bool same = true;
  for (int i = 0; i < a->count; i++)
    same &= a->operands[i] == b->operands[i];
  if (hy_expression_is(a, HY_ARITH_ADDF) || hy_expression_is(a, HY_ARITH_MULF))
    same |= a->operands[0] == b->operands[1] && a->operands[1] == b->operands[0];
  return same && (a->name ? hy_expression_is(b, a->name) : hy_same_form(a->form, b->form));
}

static const HyExpression *folded(const HyExpression *e) {
  const HyExpression *x = e->operands[0];
  const HyExpression *y = e->operands[1];
  if (hy_expression_is(e, HY_ARITH_SUBF) && x == y)
    return &hy_zero_expression;
  if ((hy_expression_is(e, HY_MATH_EXP) || hy_expression_is(e, HY_MATH_EXP2)) && x == &hy_zero_expression)
    return &hy_one_expression;
  if ((hy_expression_is(e, HY_ARITH_EXTF) || hy_expression_is(e, HY_ARITH_TRUNCF)) && x == &hy_one_expression)
    return x;
  if (hy_expression_is(e, HY_ARITH_MULF) && (x == &hy_one_expression || y == &hy_one_expression))
    return x == &hy_one_expression ? y : x;
  return NULL;
}

static const HyExpression *make(HyExpressions *pool, HyExpression wanted) {
  if (folded(&wanted))
    return folded(&wanted);
  HY_EACH (known, pool->all)
    if (are_equal(*known, &wanted))
      return *known;
  for (int i = 0; i < wanted.count; i++)
    wanted.has_state |= wanted.operands[i]->has_state;
  HY_PUSH(pool->arena, &pool->all, hy_copy(pool->arena, &wanted, sizeof wanted));
  return pool->all.items[pool->all.count - 1];
}

const HyExpression *hy_symbol(HyExpressions *pool, const void *symbol, bool is_state) {
  return make(pool, (HyExpression){.symbol = symbol, .has_state = is_state});
}

const HyExpression *hy_arithmetic(HyExpressions *pool, const char *name, const HyExpression *x, const HyExpression *y) {
  return make(pool, (HyExpression){.name = name, .operands = {x, y}, .count = y ? 2 : 1});
}

const HyExpression *hy_applied(HyExpressions *pool, MlirOperation op, const HyExpression *const *operands) {
  static const char *const names[] = {HY_ARITH_ADDF, HY_ARITH_SUBF, HY_ARITH_MULF, HY_MATH_EXP, HY_MATH_EXP2};
  HyExpression wanted = {.form = op, .count = hy_operand_count(op)};
  HY_ASSERT(wanted.count <= HY_MOST_EXPRESSION_OPERANDS && hy_result_count(op) == 1);
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      wanted.name = names[i];
  for (int i = 0; i < wanted.count; i++)
    wanted.operands[i] = operands[i];
  return make(pool, wanted);
}

const HyExpression *hy_substituted(HyExpressions *pool, const HyExpression *in, const HyExpression *symbol,
                                   const HyExpression *by) {
  if (in == symbol)
    return by;
  if (!in->has_state || in->symbol)
    return in;
  HyExpression wanted = *in;
  wanted.has_state = false;
  for (int i = 0; i < in->count; i++)
    wanted.operands[i] = hy_substituted(pool, in->operands[i], symbol, by);
  return make(pool, wanted);
}
