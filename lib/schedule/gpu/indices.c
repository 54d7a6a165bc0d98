#include "schedule/gpu/indices.h"

#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "support/numbers.h"

/* No run lasts for so many iterations, so counting stops there. */
static const int64_t MOST_ITERATIONS = INT64_C(1) << 52;

/* The widest range and the widest clamp that are taken for limits, and how many substitutions one search tries. A wider
 * clamp only guards against overflow, and says nothing of the value. */
enum { WIDEST_RANGE = 1 << 16, WIDEST_CLAMP = 1 << 22, SEARCH_BUDGET = 64 };

static HyLinear apply(HyBuilder *b, const char *name, HyLinear x, HyLinear y) {
  MlirValue first = hy_linear_value(b, x);
  return hy_linear_atom(b->arena, hy_binary(b, name, first, hy_linear_value(b, y)));
}

static bool never_exceeds(HyLinear x, HyLinear y) {
  return hy_range_of(x).high <= hy_range_of(y).low;
}

HyLinear hy_least(HyBuilder *b, HyLinear x, HyLinear y) {
  if (never_exceeds(x, y))
    return x;
  return never_exceeds(y, x) ? y : apply(b, HY_ARITH_MINSI, x, y);
}

HyLinear hy_greatest(HyBuilder *b, HyLinear x, HyLinear y) {
  if (never_exceeds(y, x))
    return x;
  return never_exceeds(x, y) ? y : apply(b, HY_ARITH_MAXSI, x, y);
}

static HyLinear within_counts(HyBuilder *b, HyLinear x) {
  return hy_least(b, hy_greatest(b, x, hy_linear_constant(0)), hy_linear_constant(MOST_ITERATIONS));
}

HyLinear hy_product(HyBuilder *b, HyLinear x, HyLinear y) {
  bool fits = (__int128)hy_range_of(x).high * hy_range_of(y).high <= (__int128)MOST_ITERATIONS * 64;
  if (!fits) {
    HyLinear divisor = hy_greatest(b, y, hy_linear_constant(1));
    x = hy_least(b, x, hy_quotient(b, hy_linear_constant(MOST_ITERATIONS * 64), divisor));
  }
  HyLinear product;
  if (x.count && y.count)
    product = apply(b, HY_ARITH_MULI, x, y);
  else
    product = x.count ? hy_linear_scale(b->arena, x, y.constant) : hy_linear_scale(b->arena, y, x.constant);
  return fits ? product : within_counts(b, product);
}

static bool is_constant(HyLinear x, int64_t constant) {
  return !x.count && x.constant == constant;
}

/* Code that divides by a count of 0 never runs. */
HyLinear hy_quotient(HyBuilder *b, HyLinear x, HyLinear y) {
  if (is_constant(y, 0) || never_exceeds(hy_linear_shift(x, 1), y))
    return hy_linear_constant(0);
  if (!x.count && !y.count)
    return hy_linear_constant(x.constant / y.constant);
  return is_constant(y, 1) ? x : apply(b, HY_ARITH_DIVUI, x, y);
}

HyLinear hy_remainder(HyBuilder *b, HyLinear x, HyLinear y) {
  if (is_constant(y, 0) || is_constant(y, 1))
    return hy_linear_constant(0);
  if (!x.count && !y.count)
    return hy_linear_constant(x.constant % y.constant);
  return never_exceeds(hy_linear_shift(x, 1), y) ? x : apply(b, HY_ARITH_REMUI, x, y);
}

HyLinear hy_groups_of(HyArena *arena, HyLinear count, int64_t size) {
  return hy_linear_floordiv(arena, hy_linear_shift(count, size - 1), size);
}

MlirValue hy_below(HyBuilder *b, HyLinear x, HyLinear y) {
  if (hy_range_of(x).high < hy_range_of(y).low)
    return HY_NO_VALUE;
  MlirValue first = hy_linear_value(b, x);
  return hy_cmpi(b, HY_SLT, first, hy_linear_value(b, y));
}

MlirValue hy_and(HyBuilder *b, MlirValue x, MlirValue y) {
  if (!x.ptr || !y.ptr)
    return x.ptr ? x : y;
  return hy_binary(b, HY_ARITH_ANDI, x, y);
}

HyLinear hy_count_iterations(HyBuilder *b, HyBounds bounds, HyLinear *first) {
  *first = hy_lower_bound(b, bounds);
  HyLinear stop = hy_upper_bound(b, bounds);
  if (hy_linear_fits(*first) && hy_linear_fits(stop))
    return within_counts(b, hy_groups_of(b->arena, hy_linear_add(b->arena, stop, -1, *first), bounds.step));
  /* The distance may need all 64 bits, so it is unsigned. */
  HyLinear last = hy_linear_shift(hy_linear_add(b->arena, stop, -1, *first), -1);
  last = apply(b, HY_ARITH_DIVUI, last, hy_linear_constant(bounds.step));
  last = apply(b, HY_ARITH_MINUI, last, hy_linear_constant(MOST_ITERATIONS - 1));
  MlirValue count = hy_linear_value(b, hy_linear_shift(last, 1));
  MlirValue runs = hy_below(b, *first, stop);
  return within_counts(b, hy_linear_atom(b->arena, runs.ptr ? hy_select(b, runs, count, hy_index(b, 0)) : count));
}

static bool steps_by(HyArena *arena, MlirOperation loop, int64_t factor) {
  HyBounds bounds = hy_bounds(arena, loop);
  return bounds.step % factor == 0 && bounds.lower.count == 1 && hy_is_multiple(arena, bounds.lower.items[0], factor);
}

bool hy_is_multiple(HyArena *arena, HyLinear x, int64_t factor) {
  HY_EACH (term, x) {
    MlirOperation loop = term->value.ptr ? hy_loop_of(term->value) : HY_NO_OP;
    if (term->scale % factor && !(loop.ptr && steps_by(arena, loop, factor)))
      return false;
  }
  return x.constant % factor == 0;
}

/* Limits */

typedef struct Search {
  HyArena *arena;
  MlirOperation root;
  int budget;
} Search;

static bool search(Search *s, HyLinear x, HyLinear *limit);

static int depth_of(const HyTerm *term) {
  int depth = 0;
  for (MlirOperation op = term->value.ptr ? hy_owner(term->value) : HY_NO_OP; op.ptr; op = hy_parent(op))
    depth += 2;
  return term->value.ptr ? depth + !hy_definer(term->value).ptr : INT32_MAX;
}

/* What the term never passes on the side that makes the whole greater. Any one of them will do. */
static HyLinears bounds_of(Search *s, const HyTerm *term) {
  HyLinears found = {0};
  bool rising = term->scale > 0;
  int sign = rising ? 1 : -1;
  MlirOperation op = term->value.ptr ? hy_owner(term->value) : HY_NO_OP;
  HyLinear inner;
  if (!op.ptr) {
    if (search(s, hy_linear_scale(s->arena, *term->numerator, sign), &inner))
      HY_PUSH(s->arena, &found, hy_linear_floordiv(s->arena, hy_linear_scale(s->arena, inner, sign), term->divisor));
  } else if (hy_loop_of(term->value).ptr) {
    HyBounds bounds = hy_bounds(s->arena, op);
    HyLinears side = rising ? bounds.upper : bounds.lower;
    HY_EACH (bound, side)
      HY_PUSH(s->arena, &found, hy_linear_shift(*bound, rising ? -1 : 0));
  } else if (hy_is(op, rising ? HY_ARITH_MINSI : HY_ARITH_MAXSI)) {
    for (int i = 0; i < 2; i++) {
      HyLinear operand = hy_linear_exact(s->arena, hy_operand(op, i));
      if (operand.count || (operand.constant >= -WIDEST_CLAMP && operand.constant <= WIDEST_CLAMP))
        HY_PUSH(s->arena, &found, operand);
    }
  } else if (hy_is(op, HY_HYBRID_CHECK)) {
    HY_PUSH(s->arena, &found,
            hy_linear_exact(s->arena, hy_operand(op, 1 + (int)mlirOpResultGetResultNumber(term->value))));
  }
  HyRange range = op.ptr ? hy_value_range(term->value) : (HyRange){INT64_MIN, INT64_MAX};
  int64_t end = rising ? range.high : range.low;
  if (end >= -WIDEST_RANGE && end <= WIDEST_RANGE)
    HY_PUSH(s->arena, &found, hy_linear_constant(end));
  return found;
}

static bool search(Search *s, HyLinear x, HyLinear *limit) {
  const HyTerm *latest = NULL;
  HY_EACH (term, x)
    if (hy_linear_inside((HyLinear){0, term, 1}, s->root) && (!latest || depth_of(term) > depth_of(latest)))
      latest = term;
  if (!latest) {
    *limit = x;
    return true;
  }
  if (s->budget-- <= 0)
    return false;
  bool found = false;
  HyLinear rest = hy_linear_add(s->arena, x, -1, (HyLinear){0, latest, 1});
  HyLinears bounds = bounds_of(s, latest);
  HY_EACH (bound, bounds) {
    HyLinear candidate;
    if (!search(s, hy_linear_add(s->arena, rest, latest->scale, *bound), &candidate) || !hy_linear_fits(candidate))
      continue;
    if (!found || hy_typical_value(s->arena, candidate) < hy_typical_value(s->arena, *limit))
      *limit = candidate;
    found = true;
  }
  return found;
}

bool hy_find_limit(HyArena *arena, HyLinear x, MlirOperation root, HyLinear *limit) {
  return search(&(Search){arena, root, SEARCH_BUDGET}, x, limit);
}

HyLinear hy_mapped_linear(HyArena *arena, const HyMap *map, HyLinear x) {
  HyValues values = {0};
  hy_linear_values(arena, x, &values);
  HY_EACH (value, values)
    if (hy_map_get(map, value->ptr))
      x = hy_linear_substitute(arena, x, *value, hy_linear_of(arena, hy_mapped(map, *value)));
  return x;
}

int64_t hy_power_of_two_from(double x) {
  int64_t power = 1;
  while ((double)power < x && power < MOST_ITERATIONS)
    power *= 2;
  return power;
}
