#include "schedule/tiles/shortcuts.h"

#include "ir/clone.h"
#include "lower/common/emit.h"
#include "schedule/tiles/products.h"
#include "schedule/tiles/roles.h"

static bool replaces_nan(HyAlgebra *a, MlirOperation op) {
  HyValues conditions = hy_is(op, HY_ARITH_SELECT) ? hy_conjuncts(a, hy_operand(op, 0)) : (HyValues){0};
  HY_EACH (condition, conditions) {
    MlirOperation test = hy_formula_op(a, *condition);
    if (hy_is(test, HY_ARITH_CMPF) && hy_int_attr(test, HY_ATTR_PREDICATE, 0) == HY_UNO &&
        hy_same(hy_operand(test, 0), hy_operand(op, 2)) && hy_same(hy_operand(test, 1), hy_operand(op, 2)))
      return true;
  }
  return false;
}

static bool passes_nan(MlirOperation op) {
  static const char *const names[] = {HY_ARITH_ADDF, HY_ARITH_SUBF, HY_ARITH_MULF,   HY_ARITH_DIVF,  HY_ARITH_NEGF,
                                      HY_MATH_FMA,   HY_ARITH_EXTF, HY_ARITH_TRUNCF, HY_ARITH_SELECT};
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      return true;
  return false;
}

/* It enters only what would pass the NaN on. */
static MlirValue drop_tests(HyAlgebra *a, MlirValue formula, HyMap *done) {
  MlirOperation op = hy_formula_op(a, formula);
  if (!op.ptr || !mlirTypeIsAF32(hy_type(formula)) || hy_map_get(done, formula.ptr))
    return hy_mapped(done, formula);
  MlirValue result = formula;
  if (replaces_nan(a, op)) {
    result = drop_tests(a, hy_operand(op, 2), done);
  } else if (hy_is_fold(formula) && hy_is_sum(hy_fold_parts(a, formula).combiner)) {
    HyFold fold = hy_fold_parts(a, formula);
    MlirValue term = drop_tests(a, fold.term, done);
    result = hy_same(term, fold.term) ? formula : hy_with_term(a, formula, term);
  } else if (passes_nan(op)) {
    HyValues operands = hy_operand_list(a->arena, op);
    HY_EACH (operand, operands)
      *operand = drop_tests(a, *operand, done);
    result = hy_with_operands(a, op, operands);
  }
  hy_map_value(a->arena, done, formula, result);
  return result;
}

MlirValue hy_without_nan_tests(HyAlgebra *a, MlirValue formula) {
  return drop_tests(a, formula, &(HyMap){0});
}

MlirValue hy_exchange_sums(HyAlgebra *a, MlirValue fold) {
  enum { COLUMN = HY_FIRST_DEPTH };
  HyFold outer = hy_open_fold(a, fold, COLUMN);
  HyValues swept = hy_folds_following(a, outer.term, COLUMN);
  if (!mlirTypeIsAF32(hy_type(fold)) || !hy_is_sum(outer.combiner) || swept.count != 1 ||
      !hy_same(outer.guard, a->yes) || !hy_needs_scores(a, swept.items[0]))
    return HY_NO_VALUE;
  HyFold inner = hy_open_fold(a, swept.items[0], HY_KEY);
  HyMap change = {0};
  MlirValue result = hy_new_symbol(a, hy_type(swept.items[0]), HY_BIT(HY_TILE));
  hy_map_value(a->arena, &change, swept.items[0], result);
  MlirValue of_column = HY_NO_VALUE, of_key = HY_NO_VALUE;
  MlirValue rest = hy_without_scale(a, hy_rewrite(a, outer.term, &change, HY_BIT(COLUMN)), HY_BIT(HY_TILE), &of_column);
  MlirValue of_both = hy_without_scale(a, inner.term, HY_BIT(COLUMN), &of_key);
  if (!hy_is_sum(inner.combiner) || !hy_same(rest, result) || !of_column.ptr || !of_key.ptr ||
      hy_holds_fold(a, of_both) ||
      (hy_follows(a, inner.run.lower) | hy_follows(a, inner.run.upper) | hy_follows(a, inner.guard)) & HY_BIT(COLUMN))
    return HY_NO_VALUE;
  outer.term = hy_formula_of(a, HY_ARITH_MULF, of_column, of_both);
  MlirValue score = hy_make_fold(a, outer);
  if (!score.ptr)
    return score;
  inner.term = hy_formula_of(a, HY_ARITH_MULF, of_key, score);
  return hy_make_fold(a, inner);
}
