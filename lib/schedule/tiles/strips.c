#include "schedule/tiles/strips.h"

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

/* A whole strip may be counted from 0, with its start added to each index. */
static HyFold from_its_start(HyAlgebra *a, HyRun counter, HyFold fold) {
  int64_t length = 0;
  if (!hy_is_number(fold.run.lower, 0) || !hy_constant_int(fold.run.upper, &length))
    return fold;
  HyLinear start = hy_linear_scale(a->arena, hy_linear_atom(a->arena, a->variables[counter.variable]), length);
  MlirValue within = hy_linear_formula(
      a, hy_linear_add(a->arena, hy_linear_atom(a->arena, a->variables[fold.run.variable]), -1, start));
  fold.guard = hy_with_variable(a, fold.guard, fold.run.variable, within);
  fold.term = hy_with_variable(a, fold.term, fold.run.variable, within);
  fold.run.lower = hy_linear_formula(a, start);
  fold.run.upper = hy_linear_formula(a, hy_linear_shift(start, length));
  return fold;
}

MlirValue hy_join_folded_strips(HyAlgebra *a, HyFold fold) {
  HyFollows counter = HY_BIT(fold.run.variable);
  if (!hy_is_fold(fold.term) || !hy_same(fold.guard, a->yes))
    return HY_NO_VALUE;
  HyFold inner = hy_fold_parts(a, fold.term);
  if (strcmp(inner.combiner, fold.combiner) != 0)
    return HY_NO_VALUE;
  HyFold strip = from_its_start(a, fold.run, inner);
  if (!((hy_follows(a, strip.term) | hy_follows(a, strip.guard)) & counter) && hy_join_strips(a, fold.run, &strip.run))
    return hy_make_fold(a, strip);
  if ((hy_follows(a, inner.run.lower) | hy_follows(a, inner.run.upper) | hy_follows(a, inner.guard)) & counter)
    return HY_NO_VALUE;
  fold.term = inner.term;
  inner.term = hy_join_folded_strips(a, fold);
  return inner.term.ptr ? hy_make_fold(a, inner) : HY_NO_VALUE;
}
