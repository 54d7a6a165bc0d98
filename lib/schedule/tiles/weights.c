#include "schedule/tiles/weights.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "schedule/tiles/evaluate.h"

#include <math.h>

double hy_score_scale(const HyAlgebra *a, MlirValue score, MlirValue *symbol) {
  MlirOperation op = hy_formula_op(a, score);
  double constant = 0;
  if (!op.ptr && symbol)
    *symbol = score;
  if (!op.ptr)
    return (hy_follows(a, score) & HY_BIT(HY_SCORE)) != 0;
  if (hy_is(op, HY_ARITH_ADDF) && hy_is_number(hy_operand(op, 1), 0))
    return hy_score_scale(a, hy_operand(op, 0), symbol);
  for (int side = 0; hy_is(op, HY_ARITH_MULF) && side < 2; side++)
    if (hy_uniform_float(hy_operand(op, side), &constant) && constant > 0x1p-30 && constant < 0x1p30)
      return constant * hy_score_scale(a, hy_operand(op, !side), symbol);
  return 0;
}

static bool holds_kept_top(HyAlgebra *a, MlirValue formula) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    if (hy_is_load(op) && hy_is_temporary(hy_operand(op, 0)) &&
        hy_has_attr(hy_definer(hy_operand(op, 0)), HY_KEPT_MAXIMA))
      return true;
  }
  return false;
}

/* The subtraction in such a weight, or null. `*base` is what it is multiplied by, for a power of 2. */
static MlirOperation difference_in(HyAlgebra *a, MlirValue formula, double *base) {
  MlirOperation op = hy_formula_op(a, formula);
  double constant = 1;
  *base = hy_is(op, HY_MATH_EXP) ? M_LOG2E : hy_is(op, HY_MATH_EXP2);
  op = *base != 0 && mlirTypeIsAF32(hy_type(formula)) ? hy_formula_op(a, hy_operand(op, 0)) : HY_NO_OP;
  if (hy_is(op, HY_ARITH_MULF) && hy_uniform_float(hy_operand(op, 1), &constant) && constant >= 1 && constant < 2)
    op = hy_formula_op(a, hy_operand(op, 0));
  *base *= constant;
  bool is_kept = hy_is(op, HY_ARITH_SUBF) && hy_follows(a, hy_operand(op, 0)) & HY_BIT(HY_SCORE) &&
                 holds_kept_top(a, hy_operand(op, 1));
  return is_kept ? op : HY_NO_OP;
}

HyValues hy_kept_scores(HyAlgebra *a, MlirValue term) {
  HyValues parts = hy_parts_of(a, term), scores = {0};
  HY_EACH (part, parts) {
    MlirOperation difference = difference_in(a, *part, &(double){0});
    if (difference.ptr)
      HY_PUSH(a->arena, &scores, hy_operand(difference, 0));
  }
  return scores;
}

static MlirValue times_number(HyAlgebra *a, MlirValue x, double number) {
  return hy_formula_of(a, HY_ARITH_MULF, x, hy_float(&a->b, hy_type(x), number));
}

/* For results in half precision, it spares the two roundings that make the greatest weight exactly 1. */
static MlirValue quick_exponent(HyProgram *program, MlirOperation difference, double base) {
  HyAlgebra *a = program->a;
  MlirValue score = hy_operand(difference, 0), top = hy_operand(difference, 1), sum = HY_NO_VALUE;
  MlirType type = hy_type(top);
  double scale = hy_score_scale(a, score, &sum);
  if (scale != 0) {
    MlirValue size = hy_unary(&a->b, HY_MATH_ABSF, top);
    top = hy_choice(a, hy_cmpf(&a->b, HY_OLT, size, hy_float(&a->b, type, HY_LARGEST_REPEATED_SCORE)), top,
                    hy_float(&a->b, type, NAN));
  }
  if (scale == 0 || !program->stores_halves)
    return times_number(a, hy_formula_of(a, HY_ARITH_SUBF, score, top), base);
  HyOpParts parts = {HY_VALUES(sum, hy_float(&a->b, type, scale * base), times_number(a, top, -base)), HY_TYPES(type)};
  return hy_formula(a, hy_build_value(&a->b, HY_MATH_FMA, parts));
}

MlirValue hy_with_quick_weights(HyProgram *program, MlirValue term) {
  HyAlgebra *a = program->a;
  HyMap changes = {0};
  HyValues parts = hy_parts_of(a, term);
  HY_EACH (part, parts) {
    double base = 0;
    MlirOperation difference = difference_in(a, *part, &base);
    if (!difference.ptr)
      continue;
    MlirValue weight = hy_unary(&a->b, HY_MATH_EXP2, quick_exponent(program, difference, base));
    hy_set_flag(hy_definer(weight), HY_QUICK);
    hy_map_value(a->arena, &changes, *part, hy_formula(a, weight));
  }
  return hy_rewrite(a, term, &changes, HY_BIT(HY_SCORE));
}

/* What the formula rounds to a half and back, or null. */
static MlirValue before_rounding(const HyAlgebra *a, MlirValue formula) {
  MlirOperation op = hy_formula_op(a, formula);
  op = hy_is(op, HY_ARITH_EXTF) ? hy_formula_op(a, hy_operand(op, 0)) : HY_NO_OP;
  bool rounds = hy_is(op, HY_ARITH_TRUNCF) && hy_bits(hy_type(hy_result(op))) == 16 &&
                mlirTypeEqual(hy_type(hy_operand(op, 0)), hy_type(formula));
  return rounds ? hy_operand(op, 0) : HY_NO_VALUE;
}

MlirValue hy_rounded_last(HyAlgebra *a, MlirValue factor) {
  MlirOperation op = hy_formula_op(a, factor);
  for (int side = 0; side < 2 && hy_is(op, HY_ARITH_MULF); side++) {
    MlirValue rounded = hy_operand(op, side), weight = before_rounding(a, rounded), other = hy_operand(op, !side);
    MlirType half = weight.ptr ? hy_type(hy_operand(hy_definer(rounded), 0)) : hy_type(factor);
    if (!mlirTypeIsABF16(half) || !hy_formula_op(a, weight).ptr || !hy_has_attr(hy_definer(weight), HY_QUICK) ||
        hy_follows(a, other) & HY_BIT(HY_SCORE))
      continue;
    MlirValue product = hy_convert(&a->b, HY_ARITH_TRUNCF, hy_formula_of(a, HY_ARITH_MULF, weight, other), half);
    return hy_formula(a, hy_convert(&a->b, HY_ARITH_EXTF, product, hy_type(factor)));
  }
  return factor;
}

MlirValue hy_unrounded(HyAlgebra *a, MlirValue term) {
  HyMap changes = {0};
  HyValues parts = hy_parts_of(a, term);
  HY_EACH (part, parts) {
    MlirValue weight = before_rounding(a, *part);
    if (weight.ptr && !hy_formula_op(a, weight).ptr && hy_follows(a, weight) & HY_BIT(HY_WEIGHT))
      hy_map_value(a->arena, &changes, *part, weight);
  }
  return hy_rewrite(a, term, &changes, HY_BIT(HY_WEIGHT));
}
