#include "schedule/tiles/statistics.h"

#include "analysis/estimate.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "schedule/gpu/indices.h"
#include "schedule/tiles/evaluate.h"
#include "schedule/tiles/roles.h"
#include "schedule/tiles/shortcuts.h"
#include "schedule/tiles/weights.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STATISTICS = 24, LONGEST_EPILOGUE = 6 };

static const HyFollows BOUND = HY_BITS(HY_FIRST_BOUND, HY_FIRST_LOOP),
                       VARIABLES = HY_BITS(HY_FIRST_BOUND, HY_FIRST_CARRIED);

/* The least of the lowers, and the greatest of the uppers. The host can compute all of them. */
typedef struct Span {
  HyValues lowers, uppers;
} Span;

/* Its formula follows the first loop variables, one for each axis, so that its uses look alike however they name those.
 */
typedef struct Statistic {
  MlirValue formula;
  int rank;
  Span spans[HY_MAX_RANK];
  struct Statistic *leader; /* The first in its nest. Null if it is not stored. */
  const HyWrite *reader;    /* The only write that needs it, and only for its own row; or null. */
  HyWrite write;
} Statistic;

typedef struct Use {
  MlirValue formula;
  HyValues variables;
  Statistic *statistic;
} Use;

typedef struct Dealer {
  HyAlgebra *a;
  HY_LIST(Statistic *) statistics; /* Each after those that it needs. */
  HY_LIST(Use) uses;
  bool takes_operands;   /* It looks for modest operands, and not for statistics. */
  const HyWrite *reader; /* That which is being searched; null inside a statistic. */
  const char *obstacle;
} Dealer;

/* The runs of the variables that a formula may follow. */
typedef struct Context {
  HyRun runs[HY_FIRST_CARRIED];
  HyMap seen;
} Context;

/* Scores */

static HyValues loads_along(HyAlgebra *a, MlirValue term, HyFollows depth) {
  HyValues parts = hy_parts_of(a, term), loads = {0};
  HY_EACH (part, parts)
    if (hy_is_load(hy_formula_op(a, *part)) && hy_follows(a, *part) & depth)
      HY_PUSH(a->arena, &loads, *part);
  return loads;
}

/* Those of a fold, or of several that are each the term of the next. None if it needs scores itself. */
static HyValues operands_of(HyAlgebra *a, MlirValue formula) {
  HyFollows depth = 0;
  for (; hy_is_fold(formula); formula = hy_fold_parts(a, formula).term)
    depth |= HY_BIT(hy_fold_parts(a, formula).run.variable);
  for (int variable = HY_FIRST_BOUND; variable < HY_FIRST_LOOP; variable++)
    if (depth & HY_BIT(variable) && hy_folds_following(a, formula, variable).count)
      return (HyValues){0};
  return loads_along(a, formula, depth);
}

bool hy_has_sides_among(HyAlgebra *a, MlirValue score, HyFollows variables) {
  HyValues operands = operands_of(a, score);
  HY_EACH (x, operands)
    HY_EACH (y, operands)
      if (hy_follows(a, *x) & ~hy_follows(a, *y) & variables && hy_follows(a, *y) & ~hy_follows(a, *x) & variables)
        return true;
  return false;
}

/* True if an index of the first load moves in a way that none of the second does. */
static bool has_own_axis(HyAlgebra *a, MlirOperation load, MlirOperation other, HyFollows variables) {
  for (int axis = 1; axis < hy_operand_count(load); axis++) {
    HyFollows own = hy_follows(a, hy_operand(load, axis)) & variables;
    for (int i = 1; i < hy_operand_count(other); i++)
      own = (hy_follows(a, hy_operand(other, i)) & variables) == own ? 0 : own;
    if (own)
      return true;
  }
  return false;
}

/* Axes tell it, and not variables, since `q[i] . k[i - t]` is one too. */
static bool is_score(HyAlgebra *a, MlirValue fold) {
  HyFollows free = hy_follows(a, fold) & VARIABLES;
  HyValues operands = operands_of(a, fold);
  HY_EACH (x, operands)
    HY_EACH (y, operands)
      if (has_own_axis(a, hy_definer(*x), hy_definer(*y), free) &&
          has_own_axis(a, hy_definer(*y), hy_definer(*x), free))
        return true;
  return false;
}

HyValues hy_scores_in(HyAlgebra *a, MlirValue formula) {
  HyValues parts = hy_parts_of(a, formula), scores = {0};
  HY_EACH (part, parts)
    if (hy_is_fold(*part) && is_score(a, *part))
      HY_PUSH(a->arena, &scores, *part);
  return scores;
}

/* True for a sum that is all the term of another, unless it leaves one number for each row of its scores. */
static bool goes_on_around(HyAlgebra *a, HyFold outer, MlirValue formula) {
  HyFold fold = hy_fold_parts(a, formula);
  if (!hy_same(outer.term, formula) || !hy_is_sum(outer.combiner) || !hy_is_sum(fold.combiner))
    return false;
  HyFollows scored = 0, key = HY_BIT(fold.run.variable);
  bool takes_a_side = false;
  HyValues scores = hy_folds_following(a, fold.term, fold.run.variable);
  HY_EACH (score, scores) {
    HyValues operands = operands_of(a, *score);
    HY_EACH (operand, operands)
      takes_a_side |= !(hy_follows(a, *operand) & key);
    scored |= hy_follows(a, *score);
  }
  return !takes_a_side || hy_follows(a, fold.term) & VARIABLES & ~scored;
}

/* Names */

static void add_variable(HyAlgebra *a, MlirValue value, HyFollows free, HyValues *variables) {
  if (!hy_formula_op(a, value).ptr && hy_follows(a, value) & free && !hy_has_value(*variables, value))
    HY_PUSH(a->arena, variables, value);
}

static int by_falling_scale(const void *x, const void *y) {
  int64_t first = ((const HyTerm *)x)->scale, second = ((const HyTerm *)y)->scale;
  return (first < second) - (first > second);
}

/* In the order in which its loads name them. */
static void add_variables(HyAlgebra *a, MlirValue formula, HyFollows free, HyValues *variables) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    for (int axis = 1; hy_is_load(op) && axis < hy_operand_count(op); axis++) {
      HyLinear index = hy_linear_of(a->arena, hy_operand(op, axis));
      HyTerm *terms = HY_NEW(a->arena, HyTerm, index.count + 1);
      for (int i = 0; i < index.count; i++)
        terms[i] = index.items[i];
      qsort(terms, (size_t)index.count, sizeof *terms, by_falling_scale);
      for (int i = 0; i < index.count && terms[i].value.ptr; i++)
        add_variable(a, terms[i].value, free, variables);
    }
  }
  HY_EACH (part, parts)
    add_variable(a, *part, free, variables);
}

/* Its first score sets their order, so that the statistics of one row agree on it. */
static HyValues free_variables(HyAlgebra *a, MlirValue formula) {
  HyValues variables = {0}, scores = hy_scores_in(a, formula);
  HyFollows free = hy_follows(a, formula) & VARIABLES;
  if (scores.count)
    add_variables(a, scores.items[0], free, &variables);
  add_variables(a, formula, free, &variables);
  return variables;
}

static MlirValue with_first_variables(HyAlgebra *a, MlirValue formula, HyValues variables) {
  HyMap names = {0};
  for (int i = 0; i < variables.count; i++)
    hy_map_value(a->arena, &names, variables.items[i], a->variables[HY_FIRST_LOOP + i]);
  return variables.count ? hy_rewrite(a, formula, &names, VARIABLES) : formula;
}

/* Spans */

static MlirValue limit_of(HyAlgebra *a, const Context *c, int variable, bool above);

/* A bound that the host knows, and that is as wide as this one anywhere; or null. */
static MlirValue widest(HyAlgebra *a, const Context *c, MlirValue bound, bool above) {
  if (hy_holds_load(a, bound) || hy_holds_fold(a, bound))
    return HY_NO_VALUE;
  while (hy_follows(a, bound)) {
    int variable = __builtin_ctzll(hy_follows(a, bound)), direction = hy_direction(a, bound, variable);
    MlirValue limit = direction ? limit_of(a, c, variable, above == (direction > 0)) : HY_NO_VALUE;
    if (!limit.ptr)
      return limit;
    HyLinear last = hy_linear_shift(hy_linear_of(a->arena, limit), above == (direction > 0) ? -1 : 0);
    bound = hy_with_variable(a, bound, variable, hy_linear_formula(a, last));
  }
  return bound;
}

static MlirValue limit_of(HyAlgebra *a, const Context *c, int variable, bool above) {
  const char *tighter = above ? HY_ARITH_MINSI : HY_ARITH_MAXSI;
  HyValues bounds = {0}, limits = {0};
  hy_add_operands(a, tighter, above ? c->runs[variable].upper : c->runs[variable].lower, &bounds);
  HY_EACH (bound, bounds) {
    MlirValue limit = widest(a, c, *bound, above);
    if (limit.ptr)
      hy_add_operands(a, tighter, limit, &limits);
  }
  return limits.count ? hy_joined(a, tighter, limits) : HY_NO_VALUE;
}

/* True if that changed it. */
static bool widen(Dealer *d, Span *span, const Context *c, MlirValue variable) {
  HyAlgebra *a = d->a;
  int count = span->lowers.count + span->uppers.count;
  for (int above = 0; above < 2; above++) {
    MlirValue limit = limit_of(a, c, __builtin_ctzll(hy_follows(a, variable)), above);
    if (limit.ptr)
      hy_add_operands(a, above ? HY_ARITH_MAXSI : HY_ARITH_MINSI, limit, above ? &span->uppers : &span->lowers);
    else
      d->obstacle = "a reduction must be kept for each iteration of a loop whose bounds have no known limit";
  }
  return span->lowers.count + span->uppers.count > count;
}

static HyRuns runs_of(HyAlgebra *a, const Statistic *statistic) {
  HyRuns runs = {0};
  for (int axis = 0; axis < statistic->rank; axis++)
    HY_PUSH(a->arena, &runs,
            (HyRun){HY_FIRST_LOOP + axis, hy_joined(a, HY_ARITH_MINSI, statistic->spans[axis].lowers),
                    hy_joined(a, HY_ARITH_MAXSI, statistic->spans[axis].uppers), a->root});
  return runs;
}

static Context context_of(HyRuns runs) {
  Context c = {0};
  HY_EACH (run, runs)
    c.runs[run->variable] = *run;
  return c;
}

/* Finding the statistics */

static void enter_fold(Dealer *d, const Context *outer, MlirValue formula);
static void search(Dealer *d, HyRuns runs, MlirValue formula, bool is_stored);

static bool is_a_use(const Dealer *d, MlirValue formula) {
  HY_EACH (use, d->uses)
    if (hy_same(use->formula, formula))
      return true;
  return false;
}

static void note_use(Dealer *d, const Context *c, MlirValue formula) {
  HyAlgebra *a = d->a;
  Use use = {formula, free_variables(a, formula)};
  if (use.variables.count > HY_MAX_RANK || d->statistics.count >= MOST_STATISTICS) {
    d->obstacle = "too many reductions would have to be kept";
    return;
  }
  MlirValue common = with_first_variables(a, formula, use.variables);
  HY_EACH (known, d->statistics)
    use.statistic = hy_same((*known)->formula, common) ? *known : use.statistic;
  bool is_new = !use.statistic, has_grown = is_new;
  if (is_new)
    use.statistic = hy_copy(a->arena, &(Statistic){common, use.variables.count}, sizeof(Statistic));
  for (int axis = 0; axis < use.variables.count; axis++)
    has_grown |= widen(d, &use.statistic->spans[axis], c, use.variables.items[axis]);
  const HyWrite *reader = d->reader;
  bool is_private = (is_new || use.statistic->reader == reader) && !(hy_follows(a, formula) & BOUND);
  use.statistic->reader = is_private ? reader : NULL;
  if (has_grown && !d->obstacle) {
    d->reader = NULL;
    search(d, runs_of(a, use.statistic), common, true);
    d->reader = reader;
  }
  if (is_new)
    HY_PUSH(a->arena, &d->statistics, use.statistic);
  if (!is_a_use(d, formula))
    HY_PUSH(a->arena, &d->uses, use);
}

static bool is_exchanged(HyAlgebra *a, MlirValue outer, MlirValue formula) {
  return hy_follows(a, formula) & HY_BIT(hy_fold_parts(a, outer).run.variable) && !(hy_follows(a, outer) & BOUND) &&
         hy_exchange_sums(a, hy_without_nan_tests(a, outer)).ptr;
}

/* A nest with an element for each score has no sweep of its own. */
static bool has_element_for_score(HyAlgebra *a, const HyWrite *write) {
  HyValues scores = hy_scores_in(a, write->value);
  HY_EACH (score, scores)
    if (hy_has_sides_among(a, *score, hy_variables_of(write->runs)))
      return true;
  return false;
}

static bool is_statistic(const Dealer *d, MlirValue outer, MlirValue formula) {
  HyAlgebra *a = d->a;
  if (!outer.ptr)
    return d->reader && hy_is_fold(formula) && hy_needs_scores(a, formula) &&
           hy_variables_of(d->reader->runs) & ~hy_follows(a, formula) && has_element_for_score(a, d->reader);
  return hy_is_fold(formula) && !is_score(a, formula) && !goes_on_around(a, hy_fold_parts(a, outer), formula) &&
         !is_exchanged(a, outer, formula);
}

static bool is_factor_of(HyAlgebra *a, MlirValue term, MlirValue formula) {
  MlirOperation op = hy_formula_op(a, term);
  bool is = hy_same(term, formula);
  for (int i = 0; !is && (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_EXTF)) && i < hy_operand_count(op); i++)
    is = is_factor_of(a, hy_operand(op, i), formula);
  return is;
}

/* True if a fold that follows all its variables reaches it through plain arithmetic. */
static bool is_made_of_sum(HyAlgebra *a, MlirValue formula, HyFollows variables, int depth) {
  MlirOperation op = hy_formula_op(a, formula);
  if (!op.ptr || hy_is_fold(formula) || variables & ~hy_follows(a, formula))
    return op.ptr && !(variables & ~hy_follows(a, formula));
  bool is = false;
  for (int i = 0; depth > 0 && hy_name_starts(op, "arith.") && !hy_is(op, HY_ARITH_SELECT) && i < hy_operand_count(op);
       i++)
    is |= is_made_of_sum(a, hy_operand(op, i), variables, depth - 1);
  return is;
}

/* A factor that is itself a product, and no larger than the arguments, as a projected query is. It is stored too,
 * after its rounding. */
static bool is_modest_operand(HyAlgebra *a, const Context *c, MlirValue outer, MlirValue formula) {
  HyFold fold = hy_fold_parts(a, outer);
  HyFollows variables = hy_follows(a, formula) & VARIABLES;
  if (!(hy_is_fold(formula) ? is_score(a, formula) : hy_is(hy_definer(formula), HY_ARITH_TRUNCF)) ||
      !(variables & HY_BIT(fold.run.variable)) || hy_same(fold.term, formula) || !is_factor_of(a, fold.term, formula) ||
      !is_made_of_sum(a, formula, variables, LONGEST_EPILOGUE))
    return false;
  double elements = 1;
  for (; variables; variables &= variables - 1) {
    MlirValue lower = limit_of(a, c, __builtin_ctzll(variables), false);
    MlirValue upper = limit_of(a, c, __builtin_ctzll(variables), true);
    if (!lower.ptr || !upper.ptr)
      return false;
    elements *= hy_typical_value(a->arena, hy_linear_of(a->arena, hy_formula_of(a, HY_ARITH_SUBI, upper, lower)));
  }
  return elements <= hy_largest_operand(a);
}

static void visit_parts(Dealer *d, Context *c, MlirValue outer, MlirValue formula);

/* `outer` is the fold around the formula, or null. */
static void visit(Dealer *d, Context *c, MlirValue outer, MlirValue formula) {
  HyAlgebra *a = d->a;
  MlirOperation op = hy_formula_op(a, formula);
  if (!hy_holds_fold(a, formula) || d->obstacle || hy_map_get(&c->seen, op.ptr))
    return;
  hy_map_put(a->arena, &c->seen, op.ptr, op.ptr);
  if (is_a_use(d, formula) ||
      (d->takes_operands ? outer.ptr && is_modest_operand(a, c, outer, formula) : is_statistic(d, outer, formula)))
    note_use(d, c, formula);
  else
    visit_parts(d, c, outer, formula);
}

static void visit_parts(Dealer *d, Context *c, MlirValue outer, MlirValue formula) {
  if (hy_is_fold(formula))
    enter_fold(d, c, formula);
  for (int i = 0; !hy_is_fold(formula) && i < hy_operand_count(hy_definer(formula)); i++)
    visit(d, c, outer, hy_operand(hy_definer(formula), i));
}

/* What is stored is loaded wherever it stands, so its span must cover the places that came before its discovery too. */
static void search(Dealer *d, HyRuns runs, MlirValue formula, bool is_stored) {
  for (int known = -1; known < d->uses.count && !d->obstacle;) {
    Context c = context_of(runs);
    known = d->uses.count;
    (is_stored ? visit_parts : visit)(d, &c, HY_NO_VALUE, formula);
  }
}

/* A loaded bound tells nothing. But a term counts only where the loads that it always makes are within their tensors.
 */
static void limit_by_loads(HyAlgebra *a, HyRun *run, MlirValue term, HyMap *seen) {
  MlirOperation op = hy_formula_op(a, term);
  if (!op.ptr || !(hy_follows(a, term) & HY_BIT(run->variable)) || !hy_is_float(hy_type(term)) || hy_is_fold(term) ||
      hy_is(op, HY_ARITH_SELECT) || hy_map_get(seen, op.ptr))
    return;
  hy_map_put(a->arena, seen, op.ptr, op.ptr);
  for (int i = hy_is_load(op); i < hy_operand_count(op); i++) {
    HyLinear size;
    if (!hy_is_load(op)) {
      limit_by_loads(a, run, hy_operand(op, i), seen);
    } else if (hy_same(hy_operand(op, i), a->variables[run->variable]) &&
               hy_find_size(a->arena, hy_operand(op, 0), i - 1, &size)) {
      run->lower = hy_formula_of(a, HY_ARITH_MAXSI, run->lower, hy_linear_formula(a, hy_linear_constant(0)));
      run->upper = hy_formula_of(a, HY_ARITH_MINSI, run->upper, hy_linear_formula(a, size));
    }
  }
}

static void enter_fold(Dealer *d, const Context *outer, MlirValue formula) {
  HyFold fold = hy_fold_parts(d->a, formula);
  Context c = *outer;
  c.seen = (HyMap){0};
  if (hy_holds_load(d->a, fold.run.lower) || hy_holds_load(d->a, fold.run.upper))
    limit_by_loads(d->a, &fold.run, hy_without_nan_tests(d->a, fold.term), &(HyMap){0});
  c.runs[fold.run.variable] = fold.run;
  visit(d, &c, formula, fold.guard);
  visit(d, &c, formula, fold.term);
}

/* Nests */

static bool is_within(const Statistic *statistic, const Statistic *wider) {
  bool is = statistic->rank == wider->rank;
  for (int axis = 0; is && axis < statistic->rank; axis++)
    is = hy_are_among(statistic->spans[axis].lowers, wider->spans[axis].lowers) &&
         hy_are_among(statistic->spans[axis].uppers, wider->spans[axis].uppers);
  return is;
}

/* It must need that nest's results, and only those of its own point. */
static bool can_join(const Dealer *d, const Statistic *statistic, const Statistic *leader) {
  HyValues parts = hy_parts_of(d->a, statistic->formula);
  bool needs = false;
  HY_EACH (use, d->uses)
    if (use->statistic != statistic && use->statistic->leader == leader && hy_has_value(parts, use->formula)) {
      if (!hy_same(use->formula, use->statistic->formula))
        return false;
      needs = true;
    }
  return needs && is_within(statistic, leader);
}

static HyValues index_in(HyAlgebra *a, HyRuns runs, const MlirValue *variables) {
  HyValues index = {0};
  for (int axis = 0; axis < runs.count; axis++)
    HY_PUSH(a->arena, &index, hy_formula_of(a, HY_ARITH_SUBI, variables[axis], runs.items[axis].lower));
  return index;
}

static bool is_maximum(HyAlgebra *a, const Statistic *statistic) {
  return hy_is_fold(statistic->formula) && strstr(hy_fold_parts(a, statistic->formula).combiner, "max") &&
         hy_needs_scores(a, statistic->formula);
}

static void declare(HyBuilder *b, HyAlgebra *a, Statistic *statistic) {
  HyRuns runs = runs_of(a, statistic->leader);
  HyLinear sizes[HY_MAX_RANK];
  for (int axis = 0; axis < runs.count; axis++) {
    MlirValue count = hy_formula_of(a, HY_ARITH_SUBI, runs.items[axis].upper, runs.items[axis].lower);
    sizes[axis] = hy_greatest(b, hy_index_at(b, hy_plain_point(b, a), count), hy_linear_constant(0));
  }
  statistic->write = (HyWrite){hy_temporary(b, hy_type(statistic->formula), runs.count, sizes),
                               index_in(a, runs, &a->variables[HY_FIRST_LOOP]), a->yes, statistic->formula, runs};
  if (is_maximum(a, statistic))
    hy_set_flag(hy_definer(statistic->write.tensor), HY_KEPT_MAXIMA);
}

/* With loads for the statistics of other nests than the leader's. */
static HyWrite with_loads(const Dealer *d, HyWrite write, const Statistic *leader) {
  HyAlgebra *a = d->a;
  HyMap loads = {0};
  HY_EACH (use, d->uses) {
    const HyWrite *stored = &use->statistic->write;
    if (use->statistic->leader && use->statistic->leader != leader)
      hy_map_value(a->arena, &loads, use->formula,
                   hy_element(a, stored->tensor, index_in(a, stored->runs, use->variables.items)));
  }
  write.value = hy_rewrite(a, write.value, &loads, 0);
  return write;
}

/* The factors of the scores that stay the same throughout a sweep. */
static HyValues resident_factors(HyAlgebra *a, MlirValue formula) {
  HyValues scores = hy_scores_in(a, formula), factors = {0};
  HY_EACH (score, scores) {
    HyValues parts = hy_parts_of(a, hy_open_fold(a, *score, HY_FIRST_DEPTH).term);
    HY_EACH (part, parts)
      if (hy_is_load(hy_formula_op(a, *part)) && hy_follows(a, *part) & HY_BIT(HY_FIRST_DEPTH) &&
          !(hy_follows(a, *part) & BOUND))
        HY_PUSH(a->arena, &factors, *part);
  }
  return factors;
}

static bool loads_from_nests(HyAlgebra *a, MlirValue formula, HyNests nests, int first) {
  HyValues parts = hy_parts_of(a, formula);
  for (int i = first; i < nests.count; i++)
    HY_EACH (write, nests.items[i])
      if (hy_has_value(parts, write->tensor))
        return true;
  return false;
}

static bool can_share(HyAlgebra *a, HyNests nests, const HyWrite *write) {
  const HyWrite *first = nests.items[nests.count - 1].items;
  HyValues own = resident_factors(a, write->value), others = resident_factors(a, first->value);
  HY_EACH (factor, own)
    if (hy_has_value(others, *factor))
      return hy_same_runs(write->runs, first->runs) && !loads_from_nests(a, write->value, nests, nests.count - 1);
  return false;
}

/* A nest's first statistic comes just before the first write that needs it, since it may load what earlier ones store.
 */
static const char *deal(HyBuilder *b, Dealer d, HyWrites writes, bool shares, HyNests *nests) {
  HyAlgebra *a = d.a;
  int *needed = HY_NEW(a->arena, int, writes.count + 1);
  for (int i = 0; i < writes.count; i++) {
    d.reader = &writes.items[i];
    search(&d, writes.items[i].runs, writes.items[i].value, false);
    needed[i + 1] = d.statistics.count;
  }
  Statistic *leader = NULL;
  for (int i = 0, led = -1; i < writes.count && !d.obstacle; i++) {
    for (int at = needed[i]; at < needed[i + 1]; at++) {
      Statistic *statistic = d.statistics.items[at];
      if (statistic->reader && is_maximum(a, statistic) && !has_element_for_score(a, statistic->reader))
        continue; /* The write's own sweep can follow it. */
      if (!leader || d.takes_operands || !can_join(&d, statistic, leader) ||
          loads_from_nests(a, statistic->formula, *nests, led)) {
        leader = statistic;
        led = nests->count;
        HY_PUSH(a->arena, nests, (HyWrites){0});
      }
      statistic->leader = leader;
      declare(b, a, statistic);
      HY_PUSH(a->arena, &nests->items[led], with_loads(&d, statistic->write, leader));
    }
    HyWrite write = with_loads(&d, writes.items[i], NULL);
    if (!shares || nests->count - 1 == led || !can_share(a, *nests, &write))
      HY_PUSH(a->arena, nests, (HyWrites){0});
    HY_PUSH(a->arena, &nests->items[nests->count - 1], write);
  }
  return d.obstacle;
}

/* A product looks like a score only once its operands are loads. */
const char *hy_deal_to_nests(HyBuilder *b, HyAlgebra *a, HyWrites writes, bool shares, HyNests *nests) {
  HyNests singles = {0};
  const char *obstacle = deal(b, (Dealer){a, .takes_operands = true}, writes, false, &singles);
  writes = (HyWrites){0};
  HY_EACH (single, singles)
    HY_PUSH(a->arena, &writes, single->items[0]);
  return obstacle ? obstacle : deal(b, (Dealer){a}, writes, shares, nests);
}
