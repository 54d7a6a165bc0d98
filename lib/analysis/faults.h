/* Whether a check can fail, and if so when. */
#ifndef HY_ANALYSIS_FAULTS_H
#define HY_ANALYSIS_FAULTS_H

#include "ir/linear.h"

/* False only if `0 <= index < size` is proved wherever `at` runs. */
bool hy_may_be_out_of_range(HyArena *arena, MlirOperation at, HyLinear index, HyLinear size);
/* False only if the condition is proved to differ from `value` wherever `at` runs. */
bool hy_may_be(HyArena *arena, MlirOperation at, MlirValue condition, bool value);

typedef enum HyExprKind {
  HY_EXPR_CONSTANT,
  HY_EXPR_VALUE,
  HY_EXPR_ADD,
  HY_EXPR_SUB,
  HY_EXPR_MUL,
  HY_EXPR_FLOOR_DIV,
  HY_EXPR_REM,
  HY_EXPR_MIN,
  HY_EXPR_MAX,
  HY_EXPR_AND,
  HY_EXPR_OR,
  HY_EXPR_EQ,
  HY_EXPR_LE,
  HY_EXPR_LT,
  HY_EXPR_GE,
  HY_EXPR_GT,
  HY_EXPR_SELECT,
} HyExprKind;

/* On unbounded integers. Comparisons give 0 or 1. */
typedef struct HyExpr {
  HyExprKind kind;
  int64_t constant;
  MlirValue value;
  const struct HyExpr *operands[3];
} HyExpr;

typedef struct HyFault {
  const HyExpr *happens;
  const HyExpr *index; /* One that is out of range, if it happens. */
} HyFault;

/* Says, from values made before `root`, whether a run of `root` reaches `at` with an index out of range. False if
 * that cannot be told exactly. The size must be made before `root`. */
bool hy_predict_fault(HyArena *arena, MlirOperation root, MlirOperation at, HyLinear index, HyLinear size,
                      HyFault *fault);

#endif
