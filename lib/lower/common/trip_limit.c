/* A loop's length is its upper bound less its lower one. The terms of that difference are replaced by what limits them,
 * the latest first, until the unknown ones cancel:
 *
 *   min(i + 24, n) - i                     is at most 24
 *   n floordiv 8 * 8 - n floordiv 16 * 16  is at most n - (n - 15) */
#include "lower/common/trip_limit.h"

#include "ir/range.h"
#include "support/numbers.h"

/* How many replacements one question may try. */
enum { BUDGET = 48 };

static int depth_of(MlirOperation op) {
  int depth = 0;
  for (; op.ptr; op = hy_parent(op))
    depth++;
  return depth;
}

/* Both are visible from the loop, so the deeper one is the later. */
static bool is_later(MlirOperation a, MlirOperation b) {
  return mlirOperationGetBlock(a).ptr == mlirOperationGetBlock(b).ptr ? mlirOperationIsBeforeInBlock(b, a)
                                                                      : depth_of(a) > depth_of(b);
}

static bool is_remainder(MlirOperation op, int64_t *divisor) {
  return hy_is(op, HY_ARITH_REMUI) && hy_constant_int(hy_operand(op, 1), divisor) && *divisor > 0;
}

static const HyTerm *next_to_replace(HyLinear linear) {
  const HyTerm *latest = NULL;
  HY_EACH (term, linear) {
    if (!term->value.ptr) {
      if (term->scale % term->divisor == 0)
        return term;
      continue;
    }
    MlirOperation op = hy_definer(term->value);
    bool has_limit = hy_is(op, HY_ARITH_MINSI) || hy_is(op, HY_ARITH_MAXSI) || is_remainder(op, &(int64_t){0});
    if (has_limit && (!latest || is_later(op, hy_definer(latest->value))))
      latest = term;
  }
  return latest;
}

static int64_t most_of(HyArena *arena, HyLinear linear, int *budget) {
  const HyTerm *term = next_to_replace(linear);
  if (!term || --*budget < 0)
    return hy_range_of(linear).high;
  HyLinear rest = hy_linear_add(arena, linear, -1, (HyLinear){0, term, 1});
  bool adds = term->scale > 0;
  if (!term->value.ptr) {
    HyLinear multiple = hy_linear_shift(*term->numerator, adds ? 0 : 1 - term->divisor);
    return most_of(arena, hy_linear_add(arena, rest, term->scale / term->divisor, multiple), budget);
  }
  MlirOperation op = hy_definer(term->value);
  int64_t divisor = 0;
  if (is_remainder(op, &divisor))
    return most_of(arena, hy_linear_add(arena, rest, term->scale, hy_linear_constant(adds ? divisor - 1 : 0)), budget);
  int64_t most[2];
  for (int i = 0; i < 2; i++)
    most[i] = most_of(arena, hy_linear_add(arena, rest, term->scale, hy_linear_of(arena, hy_operand(op, i))), budget);
  return hy_is(op, HY_ARITH_MINSI) == adds ? hy_min(most[0], most[1]) : hy_max(most[0], most[1]);
}

double hy_trip_limit(HyArena *arena, HyBounds bounds) {
  int64_t length = INT64_MAX;
  HY_EACH (upper, bounds.upper)
    HY_EACH (lower, bounds.lower) {
      HyLinear difference = hy_linear_add(arena, *upper, -1, *lower);
      length = hy_min(length, hy_min(hy_range_of(difference).high, most_of(arena, difference, &(int){BUDGET})));
    }
  int64_t trips = length > 0 ? (length - 1) / bounds.step + 1 : 0;
  return (double)trips;
}
