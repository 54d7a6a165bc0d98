#include "schedule/tiles/casts.h"

#include "analysis/narrow.h"
#include "analysis/ragged.h"
#include "ir/loop.h"

#include <math.h>

enum { DEEPEST_SUM = 4, DEEPEST_BOUND = 3 };

static HyLinear through_casts(HyArena *arena, HyLinear index, bool is_whole);

static bool is_cast_from(MlirOperation op, int bits) {
  return hy_is(op, HY_ARITH_INDEX_CAST) && hy_bits(hy_type(hy_operand(op, 0))) == bits;
}

/* Equal to the value modulo its type's range. It enters so many levels of additions. */
static HyLinear as_sum(HyArena *arena, MlirValue value, int depth) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  int64_t constant = 0;
  if (mlirTypeIsAIndex(hy_type(value)))
    return through_casts(arena, hy_linear_of(arena, value), false);
  if (hy_constant_int(value, &constant))
    return hy_linear_constant(constant);
  if (is_cast_from(op, 64))
    return as_sum(arena, hy_operand(op, 0), depth);
  if (depth > 0 && (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBI)))
    return hy_linear_add(arena, as_sum(arena, hy_operand(op, 0), depth - 1), hy_is(op, HY_ARITH_ADDI) ? 1 : -1,
                         as_sum(arena, hy_operand(op, 1), depth - 1));
  return hy_linear_atom(arena, value);
}

static double extreme_of_terms(HyLinear sum, double sign) {
  double extreme = sign * (double)sum.constant;
  HY_EACH (term, sum) {
    HyTerm unit = *term;
    unit.scale = 1;
    bool is_narrow = term->value.ptr && !mlirTypeIsAIndex(hy_type(term->value));
    HyRange range = is_narrow ? hy_integer_range(term->value) : hy_range_of((HyLinear){0, &unit, 1});
    extreme += fmax(sign * (double)term->scale * (double)range.low, sign * (double)term->scale * (double)range.high);
  }
  return extreme;
}

/* A limit from above on `sign * sum`. A loop's bound may cancel other terms, as in `t - start[b]`. */
static double extreme_of(HyArena *arena, HyLinear sum, double sign, int depth) {
  double extreme = extreme_of_terms(sum, sign);
  HY_EACH (term, sum) {
    MlirOperation loop = term->value.ptr && depth > 0 ? hy_loop_of(term->value) : HY_NO_OP;
    if (!loop.ptr || hy_linear_uses(hy_linear_add(arena, sum, -1, (HyLinear){0, term, 1}), term->value))
      continue;
    bool rises = sign * (double)term->scale > 0;
    HyLinears bounds = rises ? hy_bounds(arena, loop).upper : hy_bounds(arena, loop).lower;
    HY_EACH (bound, bounds) {
      HyLinear last = hy_linear_shift(through_casts(arena, *bound, false), -rises);
      if (hy_linear_fits(*bound) && hy_linear_is_small(sum) && hy_linear_is_small(last))
        extreme =
            fmin(extreme, extreme_of(arena, hy_linear_substitute(arena, sum, term->value, last), sign, depth - 1));
    }
  }
  return extreme;
}

/* A sum from 2^31 to just below 2^32 wraps to a negative number, which a whole index is not. */
static bool is_exact(HyArena *arena, HyLinear sum, bool is_whole) {
  double most = is_whole ? UINT32_MAX : INT32_MAX;
  return (extreme_of_terms(sum, -1) <= 0x1p31 || extreme_of(arena, sum, -1, DEEPEST_BOUND) <= 0x1p31) &&
         (extreme_of_terms(sum, 1) <= most || extreme_of(arena, sum, 1, DEEPEST_BOUND) <= most);
}

static HyLinear widened(HyArena *arena, MlirValue value, bool is_whole) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  if (is_cast_from(op, 64))
    return as_sum(arena, hy_operand(op, 0), DEEPEST_SUM);
  for (int depth = DEEPEST_SUM; depth >= 0 && is_cast_from(op, 32); depth--) {
    HyLinear sum = as_sum(arena, hy_operand(op, 0), depth);
    if (is_exact(arena, sum, is_whole))
      return sum;
  }
  HyLinear linear = hy_linear_of(arena, value);
  return hy_linear_equal(linear, hy_linear_atom(arena, value)) ? linear : through_casts(arena, linear, is_whole);
}

static HyLinear through_casts(HyArena *arena, HyLinear index, bool is_whole) {
  is_whole &= index.count == 1 && !index.constant && index.items[0].scale == 1;
  HyLinear sum = hy_linear_constant(index.constant);
  HY_EACH (term, index)
    sum = term->value.ptr ? hy_linear_add(arena, sum, term->scale, widened(arena, term->value, is_whole))
                          : hy_linear_add(arena, sum, 1, (HyLinear){0, term, 1});
  return sum;
}

HyLinear hy_through_casts(HyArena *arena, HyLinear index) {
  return through_casts(arena, index, true);
}
