#include "schedule/tiles/strips.h"

#include "analysis/bounds.h"
#include "ir/range.h"

#include <string.h>

/* Takes out of the bounds the only one that follows the variable. */
static bool take_moving(HyAlgebra *a, HyValues *bounds, int variable, HyLinear *moving) {
  int count = 0;
  HY_EACH (bound, *bounds) {
    if (hy_follows(a, *bound) & HY_BIT(variable))
      *moving = hy_linear_of(a->arena, *bound);
    else
      bounds->items[count++] = *bound;
  }
  return bounds->count-- == count + 1;
}

/* True if so many strips from `origin` on reach one of the bounds. */
static bool reach(HyArena *arena, HyLinear origin, int64_t length, HyLinear count, HyValues uppers) {
  HY_EACH (upper, uppers) {
    HyLinear span = hy_linear_add(arena, hy_linear_exact(arena, *upper), -1, origin);
    int64_t spare = 0;
    if (hy_linear_distance(count, hy_linear_floordiv(arena, hy_linear_shift(span, length - 1), length), &spare) &&
        spare >= 0)
      return true;
  }
  return false;
}

bool hy_join_strips(HyAlgebra *a, HyRun counter, HyRun *run) {
  HyArena *arena = a->arena;
  HyValues lowers = {0}, uppers = {0};
  HyLinear first, stop;
  hy_add_operands(a, HY_ARITH_MAXSI, run->lower, &lowers);
  hy_add_operands(a, HY_ARITH_MINSI, run->upper, &uppers);
  if (!take_moving(a, &lowers, counter.variable, &first) || !take_moving(a, &uppers, counter.variable, &stop))
    return false;
  int64_t length = hy_linear_scale_of(first, a->variables[counter.variable]);
  HyLinear origin = hy_linear_add(arena, first, -length, hy_linear_atom(arena, a->variables[counter.variable]));
  if (length <= 0 || !hy_linear_equal(stop, hy_linear_shift(first, length)) ||
      hy_follows(a, hy_linear_formula(a, origin)) & HY_BIT(counter.variable))
    return false;
  HyLinear count = hy_linear_exact(arena, counter.upper), end = hy_linear_add(arena, origin, length, count);
  bool reaches = reach(arena, origin, length, count, uppers);
  if (!hy_is_number(counter.lower, 0) || !hy_linear_fits(reaches ? origin : end))
    return false;
  HY_PUSH(arena, &lowers, hy_linear_formula(a, origin));
  if (!reaches)
    HY_PUSH(arena, &uppers, hy_linear_formula(a, end));
  run->lower = hy_joined(a, HY_ARITH_MAXSI, lowers);
  run->upper = hy_joined(a, HY_ARITH_MINSI, uppers);
  return true;
}

static MlirValue shifted_bound(HyAlgebra *a, const char *name, MlirValue bound, HyLinear by) {
  HyValues bounds = {0};
  hy_add_operands(a, name, bound, &bounds);
  HY_EACH (each, bounds)
    *each = hy_linear_formula(a, hy_linear_add(a->arena, hy_linear_of(a->arena, *each), 1, by));
  return hy_joined(a, name, bounds);
}

/* A whole strip may be counted from 0, with its start added to each index. */
static HyFold from_its_start(HyAlgebra *a, HyRun counter, HyFold fold) {
  HyValues uppers = {0};
  int64_t length = 0;
  hy_add_operands(a, HY_ARITH_MINSI, fold.run.upper, &uppers);
  HY_EACH (upper, uppers)
    hy_constant_int(*upper, &length);
  if (length <= 0 || !((hy_follows(a, fold.term) | hy_follows(a, fold.guard)) & HY_BIT(counter.variable)))
    return fold;
  HyLinear start = hy_linear_scale(a->arena, hy_linear_atom(a->arena, a->variables[counter.variable]), length);
  MlirValue within = hy_linear_formula(
      a, hy_linear_add(a->arena, hy_linear_atom(a->arena, a->variables[fold.run.variable]), -1, start));
  fold.guard = hy_with_variable(a, fold.guard, fold.run.variable, within);
  fold.term = hy_with_variable(a, fold.term, fold.run.variable, within);
  fold.run.lower = shifted_bound(a, HY_ARITH_MAXSI, fold.run.lower, start);
  fold.run.upper = shifted_bound(a, HY_ARITH_MINSI, fold.run.upper, start);
  return fold;
}

/* True if the condition holds wherever the run has a point. */
static bool is_implied(HyAlgebra *a, MlirValue condition, HyRun run) {
  HyValues lowers = {0}, uppers = {0};
  HyLinear slack;
  hy_add_operands(a, HY_ARITH_MAXSI, run.lower, &lowers);
  hy_add_operands(a, HY_ARITH_MINSI, run.upper, &uppers);
  if (!hy_read_inequality(a->arena, condition, true, &slack))
    return false;
  HY_EACH (lower, lowers)
    HY_EACH (upper, uppers) {
      HyLinear span = hy_linear_add(a->arena, hy_linear_of(a->arena, *upper), -1, hy_linear_of(a->arena, *lower));
      int64_t excess = 0;
      if (hy_linear_distance(slack, span, &excess) && excess >= -1)
        return true;
    }
  return false;
}

MlirValue hy_join_folded_strips(HyAlgebra *a, HyFold fold) {
  HyFollows counter = HY_BIT(fold.run.variable);
  if (!hy_is_fold(fold.term))
    return HY_NO_VALUE;
  HyFold inner = hy_fold_parts(a, fold.term);
  if (strcmp(inner.combiner, fold.combiner) != 0)
    return HY_NO_VALUE;
  HyValues conditions = hy_conjuncts(a, fold.guard);
  HY_EACH (condition, conditions)
    if (!is_implied(a, *condition, inner.run))
      return HY_NO_VALUE;
  fold.guard = a->yes;
  HyFold strip = from_its_start(a, fold.run, inner);
  if (!((hy_follows(a, strip.term) | hy_follows(a, strip.guard)) & counter) && hy_join_strips(a, fold.run, &strip.run))
    return hy_make_fold(a, strip);
  if ((hy_follows(a, inner.run.lower) | hy_follows(a, inner.run.upper) | hy_follows(a, inner.guard)) & counter)
    return HY_NO_VALUE;
  fold.term = inner.term;
  inner.term = hy_join_folded_strips(a, fold);
  return inner.term.ptr ? hy_make_fold(a, inner) : HY_NO_VALUE;
}
