/* A term is multiplied out until each factor follows one side at most. What does not move with the sum is taken out of
 * it.
 *
 *   sum over k of 0.5 * a[i, k] * b[k, j] + c[k, i] * d[j, k]    =>    0.5 * S0 + S1
 */
#include "schedule/tiles/products.h"

#include "analysis/narrow.h"
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "schedule/tiles/formats.h"
#include "schedule/tiles/weights.h"

#include <math.h>

enum { MOST_PRODUCTS = 8 };

/* A product of factors, summed over the depth where the guards hold. */
typedef struct Term {
  HyRuns depth;
  HyValues factors, guards;
  MlirValue scale;
  int outer_factors; /* Those that multiply the whole of the innermost sum. */
} Term;

typedef struct Sum {
  HySumReader *reader;
  HyAlgebra *a;
  HyFollows moving;
  HyValues scales, symbols;
} Sum;

static bool is_product(MlirOperation op) {
  return hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_MULI);
}

static MlirValue times(HyAlgebra *a, MlirValue x, MlirValue y) {
  if (!x.ptr || !y.ptr)
    return x.ptr ? x : y;
  return hy_formula_of(a, hy_is_float(hy_type(x)) ? HY_ARITH_MULF : HY_ARITH_MULI, x, y);
}

static MlirValue number(HyAlgebra *a, MlirType type, double value) {
  return hy_formula(a, hy_is_float(type) ? hy_float(&a->b, type, value) : hy_int(&a->b, type, (int64_t)value));
}

static MlirValue with_operand(HyAlgebra *a, MlirOperation op, int position, MlirValue operand) {
  HyValues operands = hy_operand_list(a->arena, op);
  operands.items[position] = operand;
  return hy_with_operands(a, op, operands);
}

/* The arm of a choice whose other arm is zero, or 0. */
static int only_arm(MlirOperation op) {
  if (!hy_is(op, HY_ARITH_SELECT))
    return 0;
  return hy_is_number(hy_operand(op, 2), 0) ? 1 : hy_is_number(hy_operand(op, 1), 0) ? 2 : 0;
}

/* A weight may be rounded against another maximum, so a scale can leave its rounding too. */
static bool is_rounded_weight(const HyAlgebra *a, MlirOperation op) {
  MlirOperation rounding = hy_is(op, HY_ARITH_EXTF) ? hy_formula_op(a, hy_operand(op, 0)) : HY_NO_OP;
  return hy_is(rounding, HY_ARITH_TRUNCF) && hy_follows(a, hy_result(op)) & HY_BIT(HY_WEIGHT) &&
         mlirTypeEqual(hy_type(hy_operand(rounding, 0)), hy_type(hy_result(op)));
}

MlirValue hy_without_scale(HyAlgebra *a, MlirValue term, HyFollows moving, MlirValue *scale) {
  MlirOperation op = hy_formula_op(a, term);
  if (!op.ptr || !(hy_follows(a, term) & moving))
    return term;
  if (is_rounded_weight(a, op)) {
    MlirOperation rounding = hy_definer(hy_operand(op, 0));
    return with_operand(a, op, 0,
                        with_operand(a, rounding, 0, hy_without_scale(a, hy_operand(rounding, 0), moving, scale)));
  }
  if (only_arm(op))
    return with_operand(a, op, only_arm(op), hy_without_scale(a, hy_operand(op, only_arm(op)), moving, scale));
  if (hy_is(op, HY_ARITH_NEGF)) {
    *scale = times(a, *scale, number(a, hy_type(term), -1));
    return hy_without_scale(a, hy_operand(op, 0), moving, scale);
  }
  if (hy_is(op, HY_ARITH_DIVF) && !(hy_follows(a, hy_operand(op, 1)) & moving)) {
    *scale = hy_formula_of(a, HY_ARITH_DIVF, scale->ptr ? *scale : number(a, hy_type(term), 1), hy_operand(op, 1));
    return hy_without_scale(a, hy_operand(op, 0), moving, scale);
  }
  if (!is_product(op))
    return term;
  MlirValue rest = HY_NO_VALUE;
  for (int i = 0; i < 2; i++) {
    if (hy_follows(a, hy_operand(op, i)) & moving)
      rest = times(a, rest, hy_without_scale(a, hy_operand(op, i), moving, scale));
    else
      *scale = times(a, *scale, hy_operand(op, i));
  }
  return rest;
}

static bool follows_side(const Sum *s, MlirValue formula, int side) {
  return hy_follows(s->a, formula) & s->reader->sides[side];
}

static bool follows_both(const Sum *s, MlirValue formula) {
  return follows_side(s, formula, HY_LEFT) && follows_side(s, formula, HY_RIGHT);
}

static HyValues joined(HyArena *arena, HyValues list, HyValues more) {
  HyValues copy = {0};
  HY_EACH (each, list)
    HY_PUSH(arena, &copy, *each);
  HY_EACH (each, more)
    HY_PUSH(arena, &copy, *each);
  return copy;
}

static MlirValue symbol_for(Sum *s, MlirValue scale, MlirType type) {
  for (int i = 0; i < s->scales.count; i++)
    if (hy_same(s->scales.items[i], scale))
      return s->symbols.items[i];
  HyFollows variables = (s->reader->sides[HY_LEFT] | s->reader->sides[HY_RIGHT]) & HY_BITS(HY_FIRST_LOOP, HY_STORED);
  HY_PUSH(s->a->arena, &s->scales, scale);
  HY_PUSH(s->a->arena, &s->symbols, hy_new_symbol(s->a, type, s->reader->mark | (variables & ~s->moving)));
  return s->symbols.items[s->symbols.count - 1];
}

static bool is_constant(HyAlgebra *a, MlirValue scale) {
  HyValues parts = hy_parts_of(a, scale);
  double value = 0;
  HY_EACH (part, parts)
    if (hy_uniform_float(*part, &value) ? !isnormal(value) : !hy_formula_op(a, *part).ptr)
      return false;
  return true;
}

/* A bound that follows a side holds for that side's factor, and the product covers what any of its points needs. */
static bool add_bounds_as_guards(const Sum *s, Term *term) {
  HY_EACH (run, term->depth) {
    if ((hy_follows(s->a, run->lower) | hy_follows(s->a, run->upper)) &
        (s->moving | HY_BIT(HY_KEY) | HY_BITS(HY_STORED, HY_VARIABLES)))
      return false;
    HyValues conditions = hy_conjuncts(s->a, hy_in_run(s->a, *run, s->a->variables[run->variable]));
    HY_EACH (condition, conditions)
      if (run->variable != HY_KEY && (follows_side(s, *condition, HY_LEFT) || follows_side(s, *condition, HY_RIGHT)))
        term->guards = joined(s->a->arena, term->guards, (HyValues){condition, 1, 1});
    if (follows_both(s, run->lower) || follows_both(s, run->upper))
      return false;
  }
  return true;
}

/* A factor that the source makes zero under a condition gets that as its guard, which a copy can obey. */
static void find_guard(HyAlgebra *a, HyFactor *factor) {
  MlirOperation op = hy_formula_op(a, factor->value);
  bool widens = hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_EXTSI) || hy_is(op, HY_ARITH_EXTUI);
  MlirOperation choice = widens ? hy_formula_op(a, hy_operand(op, 0)) : op;
  int arm = only_arm(choice);
  if (!arm)
    return;
  factor->guard = hy_joint(a, factor->guard, arm == 1 ? hy_operand(choice, 0) : hy_not(&a->b, hy_operand(choice, 0)));
  factor->value = widens ? with_operand(a, op, 0, hy_operand(choice, arm)) : hy_operand(choice, arm);
  find_guard(a, factor);
}

static bool add_product(Sum *s, Term term) {
  HyAlgebra *a = s->a;
  HySumReader *reader = s->reader;
  HyProduct product = {term.depth, {{.guard = a->yes}, {.guard = a->yes}}};
  if (reader->products.count == MOST_PRODUCTS || !add_bounds_as_guards(s, &term))
    return false;
  bool is_swept = s->moving & HY_BIT(HY_KEY);
  HY_EACH (factor, term.factors) {
    bool has_right = product.factors[HY_RIGHT].value.ptr != NULL;
    int side = follows_side(s, *factor, HY_RIGHT) ||
               (!follows_side(s, *factor, HY_LEFT) && !is_swept && !has_right && product.factors[HY_LEFT].value.ptr);
    product.factors[side].value = times(a, product.factors[side].value, *factor);
  }
  HY_EACH (guard, term.guards) {
    if (follows_both(s, *guard))
      return false;
    for (int side = 0; side < 2; side++)
      if (!follows_side(s, *guard, !side))
        product.factors[side].guard = hy_joint(a, product.factors[side].guard, *guard);
  }
  for (int side = 0; side < 2; side++) {
    HyFactor *factor = &product.factors[side];
    MlirValue other = product.factors[!side].value;
    if (!factor->value.ptr && other.ptr && !hy_is_float(hy_type(other)) &&
        reader->products.count) /* What is left of a zero point. */
      factor->value = number(a, hy_type(other), 1);
    bool is_in_registers = is_swept && side == HY_LEFT;
    if (!factor->value.ptr ||
        (!is_in_registers &&
         (hy_holds_fold(a, factor->value) || hy_holds_fold(a, factor->guard) ||
          (hy_follows(a, factor->value) | hy_follows(a, factor->guard)) & HY_BITS(HY_STORED, HY_VARIABLES))))
      return false;
  }
  product.factors[HY_LEFT].value = hy_rounded_last(a, product.factors[HY_LEFT].value);
  MlirType type = hy_type(product.factors[HY_LEFT].value);
  double lift = hy_choose_formats(reader->program, product.factors, reader->is_fused);
  if (lift == 0)
    return false;
  if (lift != 1)
    term.scale = times(a, term.scale, number(a, type, 1 / lift));
  product.sum = symbol_for(s, term.scale, type);
  reader->is_doubtful |=
      hy_is_float(type) && (!hy_same(product.factors[HY_LEFT].guard, product.factors[HY_RIGHT].guard) ||
                            product.factors[HY_LEFT].pieces + product.factors[HY_RIGHT].pieces > 2 ||
                            term.factors.count > 2 || (term.scale.ptr && !is_constant(a, term.scale)));
  for (int side = is_swept; side < 2; side++)
    find_guard(a, &product.factors[side]);
  HY_PUSH(a->arena, &reader->products, product);
  return true;
}

static bool expand(Sum *s, Term term, HyValues pending);

static bool expand_with(Sum *s, Term term, HyValues pending, HyValueSpan more) {
  return expand(s, term, joined(s->a->arena, pending, (HyValues){(MlirValue *)more.items, more.count, 0}));
}

/* An inner sum becomes more of the depth, unless that would repeat it for the points of its other factors. */
static bool expand_fold(Sum *s, Term term, HyValues pending, MlirValue formula) {
  int variable = HY_FIRST_DEPTH + term.depth.count;
  HyFollows others = 0;
  HyValues factors = joined(s->a->arena, term.factors, pending);
  HY_EACH (factor, factors)
    others |= hy_follows(s->a, *factor) & HY_BITS(HY_FIRST_LOOP, HY_FIRST_CARRIED);
  if (variable >= HY_STORED || s->moving & HY_BIT(HY_KEY) || others & ~hy_follows(s->a, formula))
    return false;
  HyFold fold = hy_open_fold(s->a, formula, variable);
  HyRuns depth = {0};
  HY_EACH (run, term.depth)
    HY_PUSH(s->a->arena, &depth, *run);
  HY_PUSH(s->a->arena, &depth, fold.run);
  term.depth = depth;
  term.outer_factors = factors.count;
  term.guards = joined(s->a->arena, term.guards, hy_conjuncts(s->a, fold.guard));
  return hy_is_sum(fold.combiner) && expand_with(s, term, pending, HY_VALUES(fold.term));
}

/* A product of halves that is a term of a float32 sum is not rounded first. */
static bool is_widened_product(const HyAlgebra *a, MlirOperation op) {
  return hy_is(op, HY_ARITH_EXTF) && hy_is(hy_formula_op(a, hy_operand(op, 0)), HY_ARITH_MULF);
}

/* A byte less a number that the sum does not change is two terms, if it is no byte itself. */
static bool has_zero_point(const Sum *s, MlirValue factor) {
  MlirOperation op = hy_formula_op(s->a, factor);
  if ((!hy_is(op, HY_ARITH_SUBI) && !hy_is(op, HY_ARITH_ADDI)) || hy_follows(s->a, hy_operand(op, 1)) & s->moving)
    return false;
  HyRange range = hy_integer_range(factor);
  return range.low < INT8_MIN || range.high > (range.low < 0 ? INT8_MAX : UINT8_MAX);
}

static bool expand(Sum *s, Term term, HyValues pending) {
  HyAlgebra *a = s->a;
  if (!pending.count)
    return add_product(s, term);
  MlirValue factor = pending.items[--pending.count];
  MlirType type = hy_type(factor);
  if (term.depth.count && !(hy_follows(a, factor) & s->moving)) {
    term.scale = times(a, term.scale, factor);
    return expand(s, term, pending);
  }
  if (term.depth.count)
    factor = hy_without_scale(a, factor, s->moving, &term.scale);
  MlirValue of_key = HY_NO_VALUE; /* It joins the terms in registers, so that the rest may be a plain copy. */
  if (s->moving & HY_BIT(HY_KEY) && !follows_both(s, factor))
    factor = hy_without_scale(a, factor, s->reader->sides[HY_RIGHT], &of_key);
  if (of_key.ptr)
    return expand_with(s, term, pending, HY_VALUES(factor, of_key));
  MlirOperation op = hy_formula_op(a, factor);
  bool is_whole_term = !s->reader->sides[HY_LEFT] && !pending.count && !term.factors.count;
  if (term.depth.count && !follows_both(s, factor) && !is_whole_term && !has_zero_point(s, factor)) {
    term.factors = joined(a->arena, (HyValues){&factor, 1, 1}, term.factors);
    return expand(s, term, pending);
  }
  if (hy_is_fold(factor))
    return expand_fold(s, term, pending, factor);
  if (is_product(op))
    return expand_with(s, term, pending, HY_VALUES(hy_operand(op, 0), hy_operand(op, 1)));
  if (is_widened_product(a, op)) {
    MlirOperation narrow = hy_definer(hy_operand(op, 0));
    return expand_with(
        s, term, pending,
        HY_VALUES(with_operand(a, op, 0, hy_operand(narrow, 0)), with_operand(a, op, 0, hy_operand(narrow, 1))));
  }
  if (only_arm(op)) {
    MlirValue condition = only_arm(op) == 1 ? hy_operand(op, 0) : hy_formula(a, hy_not(&a->b, hy_operand(op, 0)));
    term.guards = joined(a->arena, term.guards, hy_conjuncts(a, condition));
    s->reader->is_doubtful |= hy_is_float(type) && pending.count + term.factors.count > 0;
    return expand_with(s, term, pending, HY_VALUES(hy_operand(op, only_arm(op))));
  }
  bool subtracts = hy_is(op, HY_ARITH_SUBF) || hy_is(op, HY_ARITH_SUBI);
  /* Times another factor, terms that cancel would lose more than their own rounding. */
  if ((!subtracts && !hy_is(op, HY_ARITH_ADDF) && !hy_is(op, HY_ARITH_ADDI)) ||
      (hy_is_float(type) && pending.count + term.factors.count > term.outer_factors) ||
      !expand_with(s, term, pending, HY_VALUES(hy_operand(op, 0))))
    return false;
  term.scale = subtracts ? times(a, term.scale, number(a, type, -1)) : term.scale;
  return expand_with(s, term, pending, HY_VALUES(hy_operand(op, 1)));
}

static MlirValue read_sum(Sum *s, Term term, MlirValue factor) {
  if (!expand_with(s, term, (HyValues){0}, HY_VALUES(factor)))
    return HY_NO_VALUE;
  const char *plus = hy_is_float(hy_type(factor)) ? HY_ARITH_ADDF : HY_ARITH_ADDI;
  /* The loops start from 0, which a negative scale must not turn into -0. */
  bool keeps_sign = s->scales.items[0].ptr && !(s->reader->mark & HY_BIT(HY_SCORE));
  MlirValue sum = keeps_sign ? number(s->a, hy_type(factor), 0) : HY_NO_VALUE;
  for (int i = 0; i < s->symbols.count; i++) {
    MlirValue part = times(s->a, s->symbols.items[i], s->scales.items[i]);
    sum = sum.ptr ? hy_formula_of(s->a, plus, sum, part) : part;
  }
  return sum;
}

MlirValue hy_read_sum(HySumReader *reader, MlirValue fold) {
  return read_sum(&(Sum){reader, reader->program->a, HY_BITS(HY_FIRST_DEPTH, HY_STORED)}, (Term){0}, fold);
}

MlirValue hy_read_swept_sum(HySumReader *reader, HyRun keys, MlirValue term, HyValues guards) {
  Term start = {.guards = guards};
  HY_PUSH(reader->program->a->arena, &start.depth, keys);
  return read_sum(&(Sum){reader, reader->program->a, HY_BIT(HY_KEY)}, start, term);
}
