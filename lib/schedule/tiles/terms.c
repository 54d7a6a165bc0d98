#include "schedule/tiles/terms.h"

#include "analysis/bounds.h"
#include "ir/range.h"

#include <string.h>

enum { BUDGET = 512 };

typedef struct Reader {
  HyAlgebra *a;
  HyFollows carrying;
  HyRun run;
  HyFolds found;
  int budget;
} Reader;

static bool carries(const Reader *r, MlirValue formula) {
  return hy_follows(r->a, formula) & r->carrying;
}

static bool add_term(Reader *r, const char *combiner, MlirValue guard, MlirValue term) {
  HY_PUSH(r->a->arena, &r->found, (HyFold){combiner, r->run, guard, term});
  return !carries(r, term) && !carries(r, guard) && strcmp(combiner, r->found.items[0].combiner) == 0;
}

static bool split(Reader *r, MlirValue next, MlirValue base, MlirValue guard);

/* `x if x > old else old`, under other conditions too. */
static bool split_preference(Reader *r, MlirOperation choice, MlirValue base, MlirValue guard) {
  MlirValue candidate = hy_operand(choice, 1), old = hy_operand(choice, 2), others = guard;
  const char *combiner = NULL;
  HyValues conditions = hy_conjuncts(r->a, hy_operand(choice, 0));
  HY_EACH (condition, conditions) {
    MlirOperation test = hy_definer(*condition);
    int64_t predicate = hy_is(test, HY_ARITH_CMPF) ? hy_int_attr(test, HY_ATTR_PREDICATE, 0) : 0;
    int side = predicate && hy_same(hy_operand(test, 0), old);
    if (!combiner && predicate >= HY_OGT && predicate <= HY_OLE && hy_same(hy_operand(test, side), candidate) &&
        hy_same(hy_operand(test, !side), old))
      combiner = (predicate <= HY_OGE) != side ? HY_ARITH_MAXNUMF : HY_ARITH_MINNUMF;
    else
      others = hy_joint(r->a, others, *condition);
  }
  return combiner && split(r, old, base, guard) && add_term(r, combiner, others, candidate);
}

/* One arm may go on from the other, or both from the base. */
static bool split_choice(Reader *r, MlirOperation choice, MlirValue base, MlirValue guard) {
  MlirValue condition = hy_operand(choice, 0);
  if (carries(r, condition))
    return split_preference(r, choice, base, guard);
  MlirValue arms[] = {hy_operand(choice, 1), hy_operand(choice, 2)};
  MlirValue guards[] = {hy_joint(r->a, guard, condition), hy_joint(r->a, guard, hy_not(&r->a->b, condition))};
  int count = r->found.count;
  for (int arm = 0; arm < 2; arm++) {
    if (split(r, arms[!arm], base, guard) && split(r, arms[arm], arms[!arm], guards[arm]))
      return true;
    r->found.count = count;
  }
  return split(r, arms[0], base, guards[0]) && split(r, arms[1], base, guards[1]);
}

static bool split(Reader *r, MlirValue next, MlirValue base, MlirValue guard) {
  static const char *const combiners[] = {HY_ARITH_ADDF,     HY_ARITH_ADDI,  HY_ARITH_MAXIMUMF,
                                          HY_ARITH_MINIMUMF, HY_ARITH_MAXSI, HY_ARITH_MINSI};
  HyAlgebra *a = r->a;
  MlirOperation op = hy_formula_op(a, next);
  if (hy_same(next, base) || !op.ptr || r->budget-- <= 0)
    return hy_same(next, base);
  if (hy_is(op, HY_ARITH_SELECT))
    return split_choice(r, op, base, guard);
  for (int i = 0; i < HY_COUNT(combiners); i++)
    if (hy_is(op, combiners[i]) &&
        (hy_is_float(hy_type(next)) || hy_is_sum(combiners[i]) || hy_bits(hy_type(next)) == 32)) {
      int side = carries(r, hy_operand(op, 1));
      return split(r, hy_operand(op, side), base, guard) && add_term(r, combiners[i], guard, hy_operand(op, !side));
    }
  if (hy_is(op, HY_MATH_FMA))
    return split(r, hy_operand(op, 2), base, guard) &&
           add_term(r, HY_ARITH_ADDF, guard, hy_formula_of(a, HY_ARITH_MULF, hy_operand(op, 0), hy_operand(op, 1)));
  if ((!hy_is(op, HY_ARITH_SUBF) && !hy_is(op, HY_ARITH_SUBI)) || !split(r, hy_operand(op, 0), base, guard))
    return false;
  MlirValue term = hy_operand(op, 1);
  if (hy_is(op, HY_ARITH_SUBF))
    return add_term(r, HY_ARITH_ADDF, guard, hy_formula(a, hy_unary(&a->b, HY_ARITH_NEGF, term)));
  return add_term(r, HY_ARITH_ADDI, guard, hy_formula_of(a, HY_ARITH_MULI, term, hy_int(&a->b, hy_type(term), -1)));
}

bool hy_read_terms(HyAlgebra *a, MlirValue next, MlirValue carried, HyRun run, HyFolds *folds) {
  Reader r = {a, HY_BIT(HY_FIRST_CARRIED + run.variable - HY_FIRST_LOOP), run, .budget = BUDGET};
  if (!split(&r, next, carried, a->yes))
    return false;
  HY_EACH (fold, r.found) {
    HyFold *last = folds->count ? &folds->items[folds->count - 1] : NULL;
    if (last && hy_same(last->guard, fold->guard))
      last->term = hy_formula_of(a, fold->combiner, last->term, fold->term);
    else
      HY_PUSH(a->arena, folds, *fold);
  }
  return true;
}

MlirValue hy_part_of_guard(HyAlgebra *a, MlirValue guard, int variable, bool follows) {
  MlirValue part = a->yes;
  HyValues conditions = hy_conjuncts(a, guard);
  HY_EACH (condition, conditions)
    if (((hy_follows(a, *condition) & HY_BIT(variable)) != 0) == follows)
      part = hy_joint(a, part, *condition);
  return part;
}

MlirValue hy_join_start(HyAlgebra *a, const char *combiner, MlirValue start, MlirValue result) {
  bool rises = strstr(combiner, "max") != NULL;
  if (hy_same(start, hy_formula(a, hy_neutral(&a->b, combiner, hy_type(start)))) ||
      (hy_is_sum(combiner) && hy_is_number(start, 0)))
    return result;
  if (strcmp(combiner, HY_ARITH_MAXNUMF) == 0 || strcmp(combiner, HY_ARITH_MINNUMF) == 0)
    return hy_choice(a, hy_cmpf(&a->b, rises ? HY_OGT : HY_OLT, result, start), result, start);
  return hy_formula_of(a, combiner, start, result);
}

HyChoice hy_only_iteration(HyAlgebra *a, HyRun run, MlirValue condition) {
  HyValues conditions =
      hy_follows(a, condition) & HY_BITS(HY_FIRST_CARRIED, HY_KEY) ? (HyValues){0} : hy_conjuncts(a, condition);
  HY_EACH (each, conditions) {
    MlirOperation test = hy_formula_op(a, *each);
    for (int side = 0; side < 2 && hy_is(test, HY_ARITH_CMPI) && hy_int_attr(test, HY_ATTR_PREDICATE, HY_NE) == HY_EQ;
         side++) {
      MlirValue own = hy_operand(test, side), other = hy_operand(test, !side);
      /* Compared in a narrower type, the variable is still told if the loop stays within that. */
      HyRange range = hy_value_range(hy_variable(run.loop));
      bool is_narrow = hy_is(hy_formula_op(a, own), HY_ARITH_INDEX_CAST) &&
                       (hy_bits(hy_type(own)) == 64 ||
                        (hy_bits(hy_type(own)) == 32 && range.low >= INT32_MIN && range.high <= INT32_MAX));
      if (!hy_same(is_narrow ? hy_operand(hy_definer(own), 0) : own, a->variables[run.variable]) ||
          hy_follows(a, other) & HY_BIT(run.variable) || hy_holds_fold(a, other))
        continue;
      other = is_narrow ? hy_formula(a, hy_convert(&a->b, HY_ARITH_INDEX_CAST, other, hy_index_type(&a->b))) : other;
      return (HyChoice){other,
                        hy_joint(a, hy_in_run(a, run, other), hy_with_variable(a, condition, run.variable, other))};
    }
  }
  return (HyChoice){0};
}

/* Reads a bound of a run as `*slack >= 0`. It does not overflow if the variable's multiples do not. */
static bool read_bound(HyAlgebra *a, MlirValue condition, int variable, HyLinear *slack) {
  MlirOperation op = hy_formula_op(a, condition);
  int64_t predicate = hy_is(op, HY_ARITH_CMPI) ? hy_int_attr(op, HY_ATTR_PREDICATE, HY_EQ) : HY_EQ;
  if ((predicate != HY_SLE && predicate != HY_SLT) || !mlirTypeIsAIndex(hy_type(hy_operand(op, 0))))
    return false;
  HyLinear sides[] = {hy_linear_of(a->arena, hy_operand(op, 0)), hy_linear_of(a->arena, hy_operand(op, 1))};
  *slack = hy_linear_shift(hy_linear_add(a->arena, sides[1], -1, sides[0]), -(predicate == HY_SLT));
  for (int side = 0; side < 2; side++)
    if (!hy_linear_is_small(sides[side]) ||
        !hy_linear_fits(hy_linear_substitute(a->arena, sides[side], a->variables[variable], hy_linear_constant(0))))
      return false;
  return true;
}

/* Two conditions that say `0 <= x - 64 * t < 64`, of which strip `t` holds an element. */
static HyChoice only_strip(HyAlgebra *a, HyRun run, MlirValue guard) {
  HyArena *arena = a->arena;
  MlirValue variable = a->variables[run.variable];
  HyValues conditions = hy_conjuncts(a, guard);
  HyLinear above, below;
  HY_EACH (first, conditions) {
    int64_t length = read_bound(a, *first, run.variable, &above) ? -hy_linear_scale_of(above, variable) : 0;
    HY_EACH (second, conditions) {
      if (length <= 0 || !read_bound(a, *second, run.variable, &below) ||
          !hy_linear_equal(hy_linear_add(arena, above, 1, below), hy_linear_constant(length - 1)))
        continue;
      HyLinear element = hy_linear_add(arena, above, length, hy_linear_atom(arena, variable));
      HyRun all = {.lower = hy_linear_formula(a, hy_linear_scale(arena, hy_linear_of(arena, run.lower), length)),
                   .upper = hy_linear_formula(a, hy_linear_scale(arena, hy_linear_of(arena, run.upper), length))};
      if (hy_follows(a, hy_linear_formula(a, element)) & HY_BIT(run.variable) ||
          !hy_linear_fits(hy_linear_of(arena, all.lower)) || !hy_linear_fits(hy_linear_of(arena, all.upper)))
        continue;
      MlirValue strip = hy_linear_formula(a, hy_linear_floordiv(arena, element, length));
      MlirValue rest = hy_assuming(a, guard, (HyValues){(MlirValue[]){*first, *second}, 2, 2});
      return (HyChoice){strip, hy_joint(a, hy_in_run(a, all, hy_linear_formula(a, element)),
                                        hy_with_variable(a, rest, run.variable, strip))};
    }
  }
  return (HyChoice){0};
}

MlirValue hy_only_term(HyAlgebra *a, HyFold *fold) {
  HyChoice choice = hy_only_iteration(a, fold->run, fold->guard);
  choice = choice.variable.ptr ? choice : only_strip(a, fold->run, fold->guard);
  if (!choice.variable.ptr || !hy_is_sum(fold->combiner) || hy_holds_fold(a, choice.variable) ||
      hy_follows(a, choice.variable) & HY_BITS(HY_FIRST_CARRIED, HY_KEY))
    return HY_NO_VALUE;
  fold->guard = choice.exists;
  return hy_with_variable(a, fold->term, fold->run.variable, choice.variable);
}

/* It is the first, or if ties win the last, whose candidate equals the best of all. */
HyChoice hy_best_iteration(HyAlgebra *a, HyRun run, MlirValue next, MlirValue carried, MlirValue start) {
  HyFolds folds = {0};
  if (!hy_read_terms(a, next, carried, run, &folds) || folds.count != 1 || !strstr(folds.items[0].combiner, "numf") ||
      hy_most_trips(a->arena, run.loop) >= INT32_MAX)
    return (HyChoice){0};
  HyFold fold = folds.items[0];
  bool ties_win = false, rises = strstr(fold.combiner, "max") != NULL;
  HyValues conditions = hy_conjuncts(a, hy_operand(hy_definer(next), 0));
  HY_EACH (condition, conditions) {
    int64_t predicate = hy_follows(a, *condition) & HY_BITS(HY_FIRST_CARRIED, HY_KEY)
                            ? hy_int_attr(hy_definer(*condition), HY_ATTR_PREDICATE, 0)
                            : 0;
    ties_win |= predicate == HY_OGE || predicate == HY_OLE;
  }
  MlirValue best = hy_make_fold(a, fold), word = HY_NO_VALUE;
  MlirType i32 = hy_int_type(&a->b, 32);
  if (best.ptr) {
    fold.combiner = ties_win ? HY_ARITH_MAXSI : HY_ARITH_MINSI;
    fold.guard = hy_joint(a, fold.guard, hy_cmpf(&a->b, HY_OEQ, fold.term, best));
    fold.term = hy_formula(a, hy_convert(&a->b, HY_ARITH_INDEX_CAST,
                                         hy_binary(&a->b, HY_ARITH_SUBI, a->variables[run.variable], run.lower), i32));
    word = hy_make_fold(a, fold);
  }
  if (!word.ptr)
    return (HyChoice){0};
  MlirValue wins = hy_cmpf(&a->b, rises ? (ties_win ? HY_OGE : HY_OGT) : (ties_win ? HY_OLE : HY_OLT), best, start);
  return (HyChoice){
      hy_formula_of(a, HY_ARITH_ADDI, run.lower, hy_convert(&a->b, HY_ARITH_INDEX_CAST, word, hy_index_type(&a->b))),
      hy_joint(a, wins, hy_cmpi(&a->b, HY_NE, word, hy_neutral(&a->b, fold.combiner, i32)))};
}
