/* A fold that needs the result of another takes a later sweep, and computes its scores again. The exception is a sum
 * whose terms are proportional to `exp(score - top)`, which runs beside the maximum that it needs.
 *
 *   top = max of s(j)                             one sweep: top rises, and S0 and S1 fade with it
 *   y[d] = sum of exp(s(j) - top) * v[j, d]   =>  y[d] = S0[d] / S1
 *          / sum of exp(s(j) - top)
 */
#include "schedule/tiles/sweeps.h"

#include "analysis/bounds.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "schedule/tiles/masks.h"
#include "schedule/tiles/products.h"
#include "schedule/tiles/roles.h"
#include "schedule/tiles/weights.h"

#include <math.h>
#include <string.h>

/* Beyond this, a maximum that is scaled once is too far from its score that is scaled in the exponent. */
enum { LARGEST_REFERENCE = 1 << 20 };

/* A fold over the keys, in symbols. */
typedef struct Opened {
  HyFold fold;
  HyRounds rounds;
  HyDomain domain; /* Where its term counts. */
  HyDomain stated; /* The same without the masks that its term has. */
  HyValues conditions;
  MlirValue bare; /* The term within the domain. */
  double least;   /* If not 0, the domain is right only if the maximum comes out above this. */
} Opened;

static HyFollows sweep_bit(const HyProgram *program, const HySweep *sweep) {
  return HY_BIT(HY_FIRST_SWEEP + (int)(sweep - program->sweeps.items));
}

/* Domains */

static void add_condition(HyAlgebra *a, HyDomain *domain, MlirValue condition) {
  MlirOperation op = hy_formula_op(a, condition);
  bool holds = !hy_is(op, HY_ARITH_XORI) || !hy_same(hy_operand(op, 1), a->yes);
  HyLinear slack;
  if (!(hy_follows(a, condition) & HY_BITS(HY_STORED, HY_VARIABLES)) && !hy_holds_fold(a, condition) &&
      hy_read_inequality(a->arena, holds ? condition : hy_operand(op, 0), holds, &slack)) {
    int64_t scale = hy_linear_scale_of(slack, a->variables[HY_KEY]);
    HyLinear rest = hy_linear_add(a->arena, slack, -scale, hy_linear_atom(a->arena, a->variables[HY_KEY]));
    MlirValue bound = hy_linear_formula(a, scale > 0 ? hy_linear_scale(a->arena, rest, -1) : hy_linear_shift(rest, 1));
    if ((scale == 1 || scale == -1) && !(hy_follows(a, bound) & HY_BIT(HY_KEY))) {
      hy_add_operands(a, scale > 0 ? HY_ARITH_MAXSI : HY_ARITH_MINSI, bound,
                      scale > 0 ? &domain->lowers : &domain->uppers);
      return;
    }
  }
  hy_add_operands(a, HY_ARITH_ANDI, condition, &domain->conditions);
}

static HyDomain domain_of(HyAlgebra *a, HyRun run, HyValues conditions) {
  HyDomain domain = {0};
  hy_add_operands(a, HY_ARITH_MAXSI, run.lower, &domain.lowers);
  hy_add_operands(a, HY_ARITH_MINSI, run.upper, &domain.uppers);
  HY_EACH (condition, conditions)
    add_condition(a, &domain, *condition);
  return domain;
}

/* True if one of the bounds is the given one, or at least as tight. */
static bool implies_bound(HyAlgebra *a, HyValues bounds, MlirValue bound, int sign) {
  HY_EACH (each, bounds) {
    HyLinear x = hy_linear_exact(a->arena, *each), y = hy_linear_exact(a->arena, bound);
    int64_t distance = 0;
    if (hy_same(*each, bound) || (hy_linear_distance(x, y, &distance) && x.count + y.count > 0 && distance * sign >= 0))
      return true;
  }
  return false;
}

static bool covers(HyAlgebra *a, const HyDomain *wide, const HyDomain *narrow) {
  bool all = hy_are_among(wide->conditions, narrow->conditions);
  HY_EACH (lower, wide->lowers)
    all &= implies_bound(a, narrow->lowers, *lower, 1);
  HY_EACH (upper, wide->uppers)
    all &= implies_bound(a, narrow->uppers, *upper, -1);
  return all;
}

/* What a fold must test for itself in a sweep over that domain. */
static HyValues own_guards(HyAlgebra *a, const HyDomain *own, const HyDomain *swept) {
  HyValues guards = {0};
  MlirValue key = a->variables[HY_KEY];
  HY_EACH (lower, own->lowers)
    if (!implies_bound(a, swept->lowers, *lower, 1))
      HY_PUSH(a->arena, &guards, hy_formula(a, hy_cmpi(&a->b, HY_SLE, *lower, key)));
  HY_EACH (upper, own->uppers)
    if (!implies_bound(a, swept->uppers, *upper, -1))
      HY_PUSH(a->arena, &guards, hy_formula(a, hy_cmpi(&a->b, HY_SLT, key, *upper)));
  HY_EACH (condition, own->conditions)
    if (!hy_has_value(swept->conditions, *condition))
      HY_PUSH(a->arena, &guards, *condition);
  return guards;
}

/* Scores */

/* A score is a sum in another order anyway, so it may be multiplied by a divisor's inverse. */
static MlirValue without_divisions(HyProgram *program, MlirValue term) {
  HyAlgebra *a = program->a;
  HyMap changes = {0};
  HyValues parts = hy_parts_of(a, term);
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    double constant = 0;
    if (!hy_is(op, HY_ARITH_DIVF) || !mlirTypeIsAF32(hy_type(*part)) || !(hy_follows(a, *part) & HY_BIT(HY_SCORE)))
      continue;
    HyFollows divisor = hy_follows(a, hy_operand(op, 1));
    if (divisor & HY_BITS(HY_STORED, HY_VARIABLES) ||
        (divisor & HY_BIT(HY_KEY) && divisor & hy_variables_of(program->sides[HY_LEFT])))
      continue;
    bool is_constant = hy_uniform_float(hy_operand(op, 1), &constant) && isnormal((float)(1 / constant));
    program->has_doubtful_scores |= !is_constant;
    MlirValue inverse = is_constant
                            ? hy_float(&a->b, hy_type(*part), 1 / constant)
                            : hy_formula_of(a, HY_ARITH_DIVF, hy_float(&a->b, hy_type(*part), 1), hy_operand(op, 1));
    MlirValue dividend = hy_rewrite(a, hy_operand(op, 0), &changes, HY_BIT(HY_SCORE));
    hy_map_value(a->arena, &changes, *part, hy_formula_of(a, HY_ARITH_MULF, dividend, inverse));
  }
  return hy_rewrite(a, term, &changes, HY_BIT(HY_SCORE));
}

static MlirValue in_symbols(HyProgram *program, MlirValue formula) {
  HyAlgebra *a = program->a;
  HyValues scores = hy_folds_following(a, formula, HY_KEY);
  HY_EACH (score, scores) {
    if (hy_map_get(&program->results, score->ptr))
      continue;
    HySumReader reader = {program, {hy_variables_of(program->sides[HY_LEFT]), HY_BIT(HY_KEY)}, HY_BIT(HY_SCORE), true};
    MlirValue sum =
        hy_follows(a, *score) & hy_variables_of(program->sides[HY_RIGHT]) ? HY_NO_VALUE : hy_read_sum(&reader, *score);
    if (!sum.ptr)
      return sum;
    program->has_doubtful_scores |= reader.is_doubtful;
    HY_EACH (product, reader.products)
      HY_PUSH(a->arena, &program->scores, *product);
    if (!(sum = in_symbols(program, sum)).ptr) /* Its scale may need scores too. */
      return sum;
    hy_map_value(a->arena, &program->results, *score, sum);
  }
  return without_divisions(program, hy_rewrite(a, formula, &program->results, 0));
}

static bool open_fold(HyProgram *program, MlirValue formula, Opened *opened) {
  HyAlgebra *a = program->a;
  HyFold *fold = &opened->fold;
  *fold = hy_open_sweep(a, formula, &opened->rounds);
  HyFollows sides = hy_variables_of(program->sides[HY_LEFT]) | hy_variables_of(program->sides[HY_RIGHT]);
  if (hy_rounds_follow(a, &opened->rounds) & (sides | HY_BIT(HY_STORED)) || hy_bits(hy_type(formula)) != 32 ||
      !(fold->term = in_symbols(program, fold->term)).ptr || !(fold->guard = in_symbols(program, fold->guard)).ptr ||
      (hy_follows(a, fold->run.lower) | hy_follows(a, fold->run.upper) | hy_follows(a, fold->guard)) &
          hy_variables_of(program->sides[HY_RIGHT]))
    return false;
  opened->conditions = hy_conjuncts(a, fold->guard);
  opened->stated = domain_of(a, fold->run, opened->conditions);
  fold->term = hy_assuming(a, fold->term, opened->conditions);
  HyValues masks = hy_masks_of(a, fold->combiner, fold->term, &opened->least);
  HY_EACH (mask, masks)
    if (!(hy_follows(a, *mask) & hy_variables_of(program->sides[HY_RIGHT])))
      hy_add_operands(a, HY_ARITH_ANDI, *mask, &opened->conditions);
  opened->domain = domain_of(a, fold->run, opened->conditions);
  opened->bare = hy_with_quick_weights(program, hy_assuming(a, fold->term, opened->conditions));
  return true;
}

/* Weights */

/* True if the formula is the weight times what does not depend on it, rounded or not. */
static bool is_proportional(const HyAlgebra *a, MlirValue formula) {
  MlirOperation op = hy_formula_op(a, formula);
  if (!(hy_follows(a, formula) & HY_BIT(HY_WEIGHT)))
    return hy_is_number(formula, 0);
  if (!op.ptr)
    return true;
  int last = hy_operand_count(op) - 1;
  bool in_first = hy_follows(a, hy_operand(op, 0)) & HY_BIT(HY_WEIGHT),
       in_last = hy_follows(a, hy_operand(op, last)) & HY_BIT(HY_WEIGHT);
  if (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_DIVF))
    return in_first != in_last && (in_first || hy_is(op, HY_ARITH_MULF)) && is_proportional(a, hy_operand(op, in_last));
  if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF) || hy_is(op, HY_ARITH_NEGF))
    return is_proportional(a, hy_operand(op, 0));
  return (hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_SUBF) || (hy_is(op, HY_ARITH_SELECT) && !in_first)) &&
         is_proportional(a, hy_operand(op, last - 1)) && is_proportional(a, hy_operand(op, last));
}

/* True for the top, or for the greater of it and something from before the sweep. */
static bool is_reference(const HyAlgebra *a, MlirValue formula, MlirValue top) {
  MlirOperation op = hy_formula_op(a, formula),
                test = hy_is(op, HY_ARITH_SELECT) ? hy_definer(hy_operand(op, 0)) : HY_NO_OP;
  if (hy_is(test, HY_ARITH_CMPF) && hy_int_attr(test, HY_ATTR_PREDICATE, 0) == HY_OGT &&
      hy_same(hy_operand(test, 0), hy_operand(op, 1)) && hy_same(hy_operand(test, 1), hy_operand(op, 2)))
    op = test;
  else if (!hy_is(op, HY_ARITH_MAXIMUMF))
    return hy_same(formula, top);
  HyFollows late = (hy_follows(a, top) & HY_BITS(HY_STORED, HY_VARIABLES)) | HY_BIT(HY_KEY) | HY_BIT(HY_TILE);
  for (int side = 0; side < 2; side++)
    if (hy_same(hy_operand(op, side), top) && !(hy_follows(a, hy_operand(op, !side)) & late))
      return true;
  return false;
}

/* The subtraction under an exponential. `settle` makes that of equal numbers 0, which matters only if they are
 * infinite. */
static MlirOperation difference_under(HyAlgebra *a, MlirOperation exponential) {
  MlirOperation op = hy_formula_op(a, hy_operand(exponential, 0));
  if (!hy_is(op, HY_ARITH_SELECT) || !hy_is_number(hy_operand(op, 1), 0))
    return hy_is(op, HY_ARITH_SUBF) ? op : HY_NO_OP;
  MlirOperation difference = hy_formula_op(a, hy_operand(op, 2));
  HyValues conditions = hy_conjuncts(a, hy_operand(op, 0));
  HY_EACH (condition, conditions) {
    MlirOperation test = hy_definer(*condition);
    if (hy_is(difference, HY_ARITH_SUBF) && hy_is(test, HY_ARITH_CMPF) &&
        hy_int_attr(test, HY_ATTR_PREDICATE, 0) == HY_OEQ && hy_same(hy_operand(test, 0), hy_operand(difference, 0)) &&
        hy_same(hy_operand(test, 1), hy_operand(difference, 1)))
      return difference;
  }
  return HY_NO_OP;
}

/* The sum's term with a symbol for the weight, or null. The weight is 0 outside the sweep's domain, so the source's
 * must be too, or the sum must not reach there. */
static MlirValue weigh(HyProgram *program, const HySweep *sweep, const Opened *sum, HyWeighting *weighting) {
  HyAlgebra *a = program->a;
  const Opened *top = hy_map_get(&program->maxima, weighting->top.symbol.ptr);
  if (!top || !hy_is_sum(sum->fold.combiner))
    return HY_NO_VALUE;
  bool is_inside = covers(a, &sweep->domain, &sum->domain);
  MlirValue masked =
      covers(a, &top->stated, &sum->domain) ? hy_assuming(a, top->fold.term, sum->conditions) : HY_NO_VALUE;
  HyMap changes = {0};
  HyValues parts = hy_parts_of(a, sum->bare);
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    double base = hy_is(op, HY_MATH_EXP) ? M_LOG2E : hy_is(op, HY_MATH_EXP2);
    MlirOperation difference = base != 0 ? difference_under(a, op) : HY_NO_OP;
    if (!difference.ptr || !is_reference(a, hy_operand(difference, 1), weighting->top.symbol) ||
        (weighting->reference.ptr &&
         (!hy_same(weighting->reference, hy_operand(difference, 1)) || weighting->base != base)))
      continue;
    if (!hy_same(hy_operand(difference, 0), masked) && !(is_inside && hy_same(hy_operand(difference, 0), top->bare)))
      continue;
    weighting->reference = hy_operand(difference, 1);
    weighting->base = base;
    hy_map_value(a->arena, &changes, *part, weighting->weight);
  }
  MlirValue term = hy_rewrite(a, sum->bare, &changes, HY_BIT(HY_KEY));
  return changes.count && is_proportional(a, term) ? term : HY_NO_VALUE;
}

/* Placing */

static HyFollows product_follows(const HyAlgebra *a, HyProducts products) {
  HyFollows follows = 0;
  HY_EACH (product, products)
    follows |= hy_follows(a, product->factors[HY_LEFT].value) | hy_follows(a, product->factors[HY_LEFT].guard);
  return follows;
}

/* Null if the term needs what is not known when the sweep starts. */
static MlirValue place(HyProgram *program, HySweep *sweep, const Opened *opened, MlirValue term, HyValues *symbols) {
  HyAlgebra *a = program->a;
  HyFollows own = sweep_bit(program, sweep), rows = hy_variables_of(program->sides[HY_LEFT]);
  HyFollows unknown = (HY_BITS(HY_FIRST_SWEEP, HY_VARIABLES) & ~(own - 1)) | HY_BIT(HY_TILE);
  HyValues guards = own_guards(a, &opened->domain, &sweep->domain);
  HyFollows columns = hy_variables_of(program->sides[HY_RIGHT]);
  if (hy_follows(a, term) & columns && !hy_is_float(hy_type(term)))
    return HY_NO_VALUE;
  if (hy_follows(a, term) & columns) {
    HySumReader reader = {program, {rows | HY_BIT(HY_SCORE) | HY_BIT(HY_WEIGHT), columns}, HY_BIT(HY_TILE), true};
    MlirValue sum =
        hy_is_sum(opened->fold.combiner) ? hy_read_swept_sum(&reader, sweep->keys, term, guards) : HY_NO_VALUE;
    if (!sum.ptr || product_follows(a, reader.products) & unknown)
      return HY_NO_VALUE;
    HY_EACH (product, reader.products) {
      /* What a mask leaves out may never have been written, and a NaN there would cost much. */
      HY_EACH (condition, sweep->domain.conditions)
        if (!(hy_follows(a, *condition) & (rows | HY_BITS(HY_STORED, HY_VARIABLES))) && !hy_holds_fold(a, *condition))
          product->factors[HY_RIGHT].guard = hy_joint(a, product->factors[HY_RIGHT].guard, *condition);
      HY_PUSH(a->arena, &sweep->products, *product);
    }
    *symbols = hy_sums_of(a->arena, reader.products);
    return sum;
  }
  MlirValue scale = HY_NO_VALUE;
  HyRowFold fold = {.guard = a->yes, .combiner = opened->fold.combiner};
  fold.term = hy_is_sum(fold.combiner) ? hy_without_scale(a, term, HY_BIT(HY_KEY), &scale) : term;
  HY_EACH (guard, guards)
    fold.guard = hy_joint(a, fold.guard, *guard);
  if ((hy_follows(a, fold.term) | hy_follows(a, fold.guard)) & unknown)
    return HY_NO_VALUE;
  fold.symbol = hy_new_symbol(a, hy_type(term), rows | own);
  HY_PUSH(a->arena, &sweep->folds, fold);
  HY_PUSH(a->arena, symbols, fold.symbol);
  return scale.ptr ? hy_formula_of(a, hy_is_float(hy_type(scale)) ? HY_ARITH_MULF : HY_ARITH_MULI, fold.symbol, scale)
                   : fold.symbol;
}

static MlirValue place_weighted(HyProgram *program, HySweep *sweep, const Opened *sum) {
  HyAlgebra *a = program->a;
  for (int i = 0; i < sweep->folds.count; i++) {
    HyWeighting weighting = sweep->weighting;
    if (!weighting.sums.count) {
      HyFollows follows = hy_variables_of(program->sides[HY_LEFT]) | HY_BIT(HY_KEY) | HY_BIT(HY_WEIGHT);
      weighting = (HyWeighting){sweep->folds.items[i], .weight = hy_new_symbol(a, hy_type(sum->bare), follows)};
    }
    MlirValue term = hy_same(weighting.top.guard, a->yes) ? weigh(program, sweep, sum, &weighting) : HY_NO_VALUE;
    HyValues symbols = {0};
    MlirValue result = term.ptr ? place(program, sweep, sum, term, &symbols) : HY_NO_VALUE;
    HY_EACH (symbol, symbols)
      HY_PUSH(a->arena, &weighting.sums, *symbol);
    if (result.ptr) {
      sweep->weighting = weighting;
      return result;
    }
  }
  return HY_NO_VALUE;
}

static HySweep *add_sweep(HyProgram *program, const Opened *opened) {
  HyAlgebra *a = program->a;
  HySweep sweep = {opened->fold.run, opened->domain, .rounds = opened->rounds};
  sweep.keys.lower = hy_joined(a, HY_ARITH_MAXSI, sweep.domain.lowers);
  sweep.keys.upper = hy_joined(a, HY_ARITH_MINSI, sweep.domain.uppers);
  HY_EACH (condition, sweep.domain.conditions)
    if (hy_follows(a, *condition) & HY_BIT(HY_TILE))
      return NULL;
  if (HY_FIRST_SWEEP + program->sweeps.count == HY_VARIABLES)
    return NULL;
  HY_PUSH(a->arena, &program->sweeps, sweep);
  return &program->sweeps.items[program->sweeps.count - 1];
}

MlirValue hy_add_to_sweep(HyProgram *program, MlirValue fold) {
  HyAlgebra *a = program->a;
  Opened *opened = HY_NEW(a->arena, Opened, 1);
  if (!open_fold(program, fold, opened))
    return HY_NO_VALUE;
  MlirValue result = HY_NO_VALUE;
  HY_EACH (sweep, program->sweeps) {
    if (!hy_same_runs(sweep->rounds.runs, opened->rounds.runs) || !hy_same(sweep->rounds.guard, opened->rounds.guard))
      continue;
    if (!result.ptr)
      result = place_weighted(program, sweep, opened);
    if (!result.ptr && covers(a, &sweep->domain, &opened->domain))
      result = place(program, sweep, opened, opened->bare, &(HyValues){0});
  }
  HySweep *sweep = result.ptr ? NULL : add_sweep(program, opened);
  if (sweep)
    result = place(program, sweep, opened, opened->bare, &(HyValues){0});
  if (result.ptr && hy_is_float(hy_type(result)) && strstr(opened->fold.combiner, "max"))
    hy_map_put(a->arena, &program->maxima, result.ptr, opened);
  if (result.ptr && opened->least != 0) {
    program->has_doubtful_scores = true;
    HY_PUSH(a->arena, &program->sureties,
            hy_formula(a, hy_cmpf(&a->b, HY_OGT, result, hy_float(&a->b, hy_type(result), opened->least))));
  }
  return result;
}

/* Finishing */

static void add_parts(HyAlgebra *a, MlirValue formula, HyMap *used) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts)
    hy_map_value(a->arena, used, *part, *part);
}

/* Sends a row to the plain loops, which agree with each other, if one of the sums in a score is large. Where
 * the score is just a scaled sum, the top tells that. */
static void watch(HyProgram *program, HySweep *sweep, MlirValue score, HyValues *watched) {
  HyAlgebra *a = program->a;
  HyValues parts = hy_score_scale(a, score, NULL) == 0 ? hy_parts_of(a, score) : (HyValues){0};
  HY_EACH (sum, parts) {
    if (hy_formula_op(a, *sum).ptr || !(hy_follows(a, *sum) & HY_BIT(HY_SCORE)) || !hy_is_float(hy_type(*sum)) ||
        hy_has_value(*watched, *sum))
      continue;
    HyRowFold size = {
        hy_new_symbol(a, hy_type(*sum), hy_variables_of(program->sides[HY_LEFT]) | sweep_bit(program, sweep)),
        hy_formula(a, hy_unary(&a->b, HY_MATH_ABSF, *sum)), a->yes, HY_ARITH_MAXIMUMF};
    MlirValue limit = hy_float(&a->b, hy_type(*sum), HY_LARGEST_REPEATED_SCORE);
    HY_PUSH(a->arena, watched, *sum);
    HY_PUSH(a->arena, &sweep->folds, size);
    HY_PUSH(a->arena, &program->sureties, hy_formula(a, hy_cmpf(&a->b, HY_OLT, size.symbol, limit)));
  }
}

static bool is_kept(const HyProgram *program, MlirValue formula) {
  HY_EACH (write, program->writes)
    if (hy_is_temporary(write->tensor) && hy_has_attr(hy_definer(write->tensor), HY_KEPT_MAXIMA) &&
        hy_same(hy_rewrite(program->a, write->value, &program->results, 0), formula))
      return true;
  return false;
}

/* Those whose top one launch finds and another uses. */
static void watch_repeated_scores(HyProgram *program, HySweep *sweep, HyValues terms) {
  HyAlgebra *a = program->a;
  HyValues watched = {0};
  HY_EACH (term, terms) {
    HyValues scores = hy_kept_scores(a, *term);
    HY_EACH (score, scores)
      watch(program, sweep, *score, &watched);
  }
  HyWeighting *weighting = &sweep->weighting;
  weighting->is_kept = weighting->sums.count && is_kept(program, weighting->top.symbol);
  if (!weighting->is_kept)
    return;
  watch(program, sweep, weighting->top.term, &watched);
  if (hy_score_scale(a, weighting->top.term, NULL) != 0)
    hy_require_below(program, weighting->reference, HY_LARGEST_REPEATED_SCORE);
  HY_EACH (fold, sweep->folds) /* The later launches do not round the weights that these sums meet. */
    fold->term = hy_unrounded(a, fold->term);
}

static HyValues formulas_of(HyAlgebra *a, const HySweep *sweep) {
  HyValues formulas = {0};
  HY_EACH (condition, sweep->domain.conditions)
    HY_PUSH(a->arena, &formulas, *condition);
  HY_EACH (fold, sweep->folds) {
    HY_PUSH(a->arena, &formulas, fold->term);
    HY_PUSH(a->arena, &formulas, fold->guard);
  }
  HY_EACH (product, sweep->products) {
    HY_PUSH(a->arena, &formulas, product->factors[HY_LEFT].value);
    HY_PUSH(a->arena, &formulas, product->factors[HY_LEFT].guard);
  }
  return formulas;
}

bool hy_finish_sweeps(HyProgram *program) {
  HyAlgebra *a = program->a;
  HY_EACH (sweep, program->sweeps) {
    HyMap used = {0};
    HyValues formulas = formulas_of(a, sweep);
    HY_EACH (formula, formulas)
      add_parts(a, *formula, &used);
    watch_repeated_scores(program, sweep, formulas);
    HY_EACH (score, program->scores)
      if (hy_map_get(&used, score->sum.ptr))
        HY_PUSH(a->arena, &sweep->scores, *score);
    if (!sweep->scores.count)
      return false;
    if (sweep->weighting.sums.count)
      hy_require_below(program, sweep->weighting.reference,
                       hy_weight_scale(a, &sweep->weighting, NULL) != 0 ? LARGEST_REFERENCE : INFINITY);
  }
  return true;
}

double hy_weight_scale(const HyAlgebra *a, const HyWeighting *weighting, MlirValue *symbol) {
  return weighting->is_kept ? 0 : hy_score_scale(a, weighting->top.term, symbol);
}

bool hy_is_just_weight(const HyAlgebra *a, MlirValue term) {
  MlirOperation op = hy_formula_op(a, term);
  double constant = 0;
  if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF) ||
      (hy_is(op, HY_ARITH_MULF) && hy_uniform_float(hy_operand(op, 1), &constant) && isfinite(constant)))
    return hy_is_just_weight(a, hy_operand(op, 0));
  return !op.ptr && hy_follows(a, term) & HY_BIT(HY_WEIGHT);
}
