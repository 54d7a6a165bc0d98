/* Symbolic values. Each is made once, so two that are computed alike are one pointer. */
#ifndef HY_ANALYSIS_EXPRESSION_H
#define HY_ANALYSIS_EXPRESSION_H

#include "ir/ir.h"

enum { HY_MOST_EXPRESSION_OPERANDS = 12 };

typedef struct HyExpression HyExpression;

/* A symbol, float arithmetic by its `name` alone, or any other operation by its `form`. */
struct HyExpression {
  const void *symbol;
  const char *name;
  MlirOperation form;
  const HyExpression *operands[HY_MOST_EXPRESSION_OPERANDS];
  int count;
  bool has_state; /* It is or holds a symbol of the state. */
};

typedef struct HyExpressions {
  HyArena *arena;
  HY_LIST(const HyExpression *) all;
} HyExpressions;

/* Constants, of any type. */
extern const HyExpression hy_zero_expression, hy_one_expression, hy_true_expression, hy_false_expression;

const HyExpression *hy_symbol(HyExpressions *pool, const void *symbol, bool is_state);

/* These know that `x - x` is 0, that `exp(0)` is 1 and that `1 * x` is x. `y` is NULL for a function of one operand. */
const HyExpression *hy_arithmetic(HyExpressions *pool, const char *name, const HyExpression *x, const HyExpression *y);
const HyExpression *hy_applied(HyExpressions *pool, MlirOperation op, const HyExpression *const *operands);
const HyExpression *hy_substituted(HyExpressions *pool, const HyExpression *in, const HyExpression *symbol,
                                   const HyExpression *by);

bool hy_expression_is(const HyExpression *expression, const char *name);

#endif
