#include "analysis/bounds.h"

#include "ir/range.h"
#include "support/numbers.h"

#include <stdlib.h>

/* How many substitutions one proof may try. */
enum { BUDGET = 48 };

/* Larger coefficients could wrap during substitution. */
static bool is_modest(HyLinear x) {
  HY_EACH (term, x)
    if (term->scale < -(1 << 24) || term->scale > 1 << 24)
      return false;
  return x.constant > -(INT64_C(1) << 38) && x.constant < INT64_C(1) << 38;
}

static bool is_extremum(MlirValue value) {
  return hy_is(hy_definer(value), HY_ARITH_MINSI) || hy_is(hy_definer(value), HY_ARITH_MAXSI);
}

/* Larger for a term whose bounds may use the others; 0 for a term with no bounds. */
static int lateness(const HyTerm *term) {
  if (!term->value.ptr)
    return term->scale % term->divisor ? 0 : INT32_MAX;
  if (!hy_loop_of(term->value).ptr && !is_extremum(term->value))
    return 0;
  int depth = 0;
  for (MlirOperation op = hy_owner(term->value); op.ptr; op = hy_parent(op))
    depth += 2;
  return depth - is_extremum(term->value);
}

static bool prove(HyArena *arena, HyLinear x, int *budget);

static bool prove_with(HyArena *arena, HyLinear x, const HyTerm *term, int64_t scale, HyLinear instead, int *budget) {
  HyLinear rest = hy_linear_add(arena, x, -1, (HyLinear){0, term, 1});
  return is_modest(instead) && prove(arena, hy_linear_add(arena, rest, scale, instead), budget);
}

static bool prove(HyArena *arena, HyLinear x, int *budget) {
  if (hy_range_of(x).low >= 0)
    return true;
  const HyTerm *term = NULL;
  HY_EACH (candidate, x)
    if (lateness(candidate) > (term ? lateness(term) : 0))
      term = candidate;
  if (!term || (*budget)-- <= 0 || !is_modest(x))
    return false;
  bool rising = term->scale > 0;
  if (!term->value.ptr)
    return prove_with(arena, x, term, term->scale / term->divisor,
                      hy_linear_shift(*term->numerator, rising ? 1 - term->divisor : 0), budget);
  MlirOperation owner = hy_owner(term->value);
  if (is_extremum(term->value)) {
    bool either = rising == hy_is(owner, HY_ARITH_MAXSI);
    bool first = prove_with(arena, x, term, term->scale, hy_linear_exact(arena, hy_operand(owner, 0)), budget);
    return first == either
               ? first
               : prove_with(arena, x, term, term->scale, hy_linear_exact(arena, hy_operand(owner, 1)), budget);
  }
  HyBounds bounds = hy_bounds(arena, owner);
  int64_t trips = rising || bounds.step == 1 ? -1 : hy_trip_count(bounds);
  if (trips > 0 && trips < INT32_MAX && bounds.step < INT32_MAX && bounds.lower.count == 1)
    return prove_with(arena, x, term, term->scale, hy_linear_shift(bounds.lower.items[0], (trips - 1) * bounds.step),
                      budget);
  HyLinears side = rising ? bounds.lower : bounds.upper;
  HY_EACH (bound, side)
    if (prove_with(arena, x, term, term->scale, hy_linear_shift(*bound, rising ? 0 : -1), budget))
      return true;
  return false;
}

bool hy_known_nonnegative(HyArena *arena, HyLinear x) {
  return prove(arena, x, &(int){BUDGET});
}

bool hy_known_at_most(HyArena *arena, HyLinear x, HyLinear y) {
  if (!x.count && !y.count)
    return x.constant <= y.constant;
  return is_modest(x) && is_modest(y) && hy_known_nonnegative(arena, hy_linear_add(arena, y, -1, x));
}

bool hy_known_in_range(HyArena *arena, const HyAccess *access) {
  for (int axis = 0; axis < access->rank; axis++) {
    HyLinear size;
    if (!hy_find_size(arena, access->tensor, axis, &size) || !hy_known_nonnegative(arena, access->index[axis]) ||
        !hy_known_at_most(arena, access->index[axis], hy_linear_shift(size, -1)))
      return false;
  }
  return true;
}

bool hy_known_to_run(HyArena *arena, HyBounds bounds) {
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper)
      if (lower->constant == INT64_MAX || !hy_known_at_most(arena, hy_linear_shift(*lower, 1), *upper))
        return false;
  return true;
}

int64_t hy_most_trips(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  int64_t span = INT64_MAX;
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper)
      if (hy_linear_fits(*lower) && hy_linear_fits(*upper))
        span = hy_min(span, hy_range_of(hy_linear_add(arena, *upper, -1, *lower)).high);
  return hy_ceil_div(hy_max(span, 0), bounds.step);
}

bool hy_has_modest_bounds(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HY_EACH (lower, bounds.lower)
    if (!hy_linear_fits(*lower))
      return false;
  HY_EACH (upper, bounds.upper)
    if (!hy_linear_fits(*upper))
      return false;
  return true;
}

static HyLinears tightest(HyArena *arena, HyLinears side, bool lower) {
  HyLinears kept = {0};
  bool *dropped = HY_NEW(arena, bool, side.count);
  for (int i = 0; i < side.count; i++) {
    for (int j = 0; j < side.count && !dropped[i]; j++)
      dropped[i] =
          j != i && !dropped[j] && hy_known_at_most(arena, side.items[lower ? i : j], side.items[lower ? j : i]);
    if (!dropped[i])
      HY_PUSH(arena, &kept, side.items[i]);
  }
  return kept;
}

HyBounds hy_without_implied_bounds(HyArena *arena, HyBounds bounds) {
  return (HyBounds){tightest(arena, bounds.lower, true), tightest(arena, bounds.upper, false), bounds.step};
}

static bool read_comparison(HyArena *arena, MlirValue condition, int64_t *predicate, HyLinear *difference) {
  MlirOperation op = hy_definer(condition);
  if (!hy_is(op, HY_ARITH_CMPI) || !mlirTypeIsAIndex(hy_type(hy_operand(op, 0))))
    return false;
  HyLinear x = hy_linear_exact(arena, hy_operand(op, 0));
  HyLinear y = hy_linear_exact(arena, hy_operand(op, 1));
  *predicate = hy_int_attr(op, HY_ATTR_PREDICATE, HY_UGE);
  *difference = hy_linear_add(arena, x, -1, y);
  return is_modest(x) && is_modest(y);
}

bool hy_read_inequality(HyArena *arena, MlirValue condition, bool holds, HyLinear *slack) {
  int64_t predicate = 0;
  HyLinear difference;
  if (!read_comparison(arena, condition, &predicate, &difference) || predicate < HY_SLT || predicate > HY_SGE)
    return false;
  bool greater = (predicate == HY_SGT || predicate == HY_SGE) == holds;
  bool strict = (predicate == HY_SGT || predicate == HY_SLT) == holds;
  *slack = hy_linear_shift(hy_linear_scale(arena, difference, greater ? 1 : -1), strict ? -1 : 0);
  return true;
}

bool hy_read_equality(HyArena *arena, MlirValue condition, bool *equal, HyLinear *difference) {
  int64_t predicate = 0;
  bool read = read_comparison(arena, condition, &predicate, difference);
  *equal = predicate == HY_EQ;
  return read && predicate <= HY_NE;
}
