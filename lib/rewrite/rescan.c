/* Fourier and Motzkin's elimination. Every bound is a limit, an expression that must not be negative. From the inside
 * out, a loop takes the limits that use its variable, and leaves to the loops around it what each pair of a lower and
 * an upper one implies. So each of the first limits holds in the innermost loop, and the others only save empty
 * iterations. */
#include "rewrite/rescan.h"

#include "analysis/bounds.h"
#include "analysis/limits.h"
#include "ir/range.h"
#include "rewrite/nest.h"
#include "schedule/marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LIMITS = 64, LONGEST_STEP = 1 << 24 };

static const double FAR_FROM_OVERFLOW = 0x1p61;

static const char TOO_INTRICATE[] = "the loops' bounds are too intricate to be written in that order";
static const char TOO_LARGE[] = "the loops' new bounds could overflow";

typedef struct Scan {
  HyArena *arena;
  HyOps order;
  HyLinears limits;
  HyLinears *taken; /* For each loop, the limits that it keeps. */
  double *reach;    /* For each loop, a number that its variable does not exceed in size. */
} Scan;

static int place_of(const Scan *scan, MlirValue value) {
  for (int place = 0; place < scan->order.count; place++)
    if (hy_same(hy_variable(scan->order.items[place]), value))
      return place;
  return -1;
}

static bool uses_places_from(const Scan *scan, HyLinear x, int first) {
  for (int place = first; place < scan->order.count; place++)
    if (hy_linear_uses(x, hy_variable(scan->order.items[place])))
      return true;
  return false;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  return b ? common_divisor(b, a % b) : llabs(a);
}

static const HyTerm *quotient_of_variables(const Scan *scan, HyLinear x) {
  HY_EACH (term, x)
    if (!term->value.ptr && uses_places_from(scan, *term->numerator, 0))
      return term;
  return NULL;
}

static bool clear_quotients(const Scan *scan, HyLinear *limit) {
  for (const HyTerm *term; (term = quotient_of_variables(scan, *limit));)
    if (!hy_linear_clear_quotient(scan->arena, limit, term))
      return false;
  return hy_linear_is_small(*limit);
}

/* A limit that uses no variable of the nest is dropped: where it fails, those that imply it leave no iteration. */
static bool add_limit(Scan *scan, HyLinear limit) {
  if (!clear_quotients(scan, &limit))
    return false;
  if (!uses_places_from(scan, limit, 0))
    return true;
  int64_t divisor = 0;
  HY_EACH (term, limit)
    divisor = common_divisor(divisor, term->scale);
  limit = hy_linear_floordiv(scan->arena, limit, divisor);
  HY_EACH (known, scan->limits)
    if (hy_linear_distance(limit, *known, &(int64_t){0})) {
      *known = limit.constant < known->constant ? limit : *known;
      return true;
    }
  HY_PUSH(scan->arena, &scan->limits, limit);
  return scan->limits.count <= MOST_LIMITS;
}

static bool add_bounds(Scan *scan, MlirOperation loop) {
  HyArena *arena = scan->arena;
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear variable = hy_linear_atom(arena, hy_variable(loop));
  bool added = true;
  HY_EACH (lower, bounds.lower)
    added &= add_limit(scan, hy_linear_add(arena, variable, -1, *lower));
  HY_EACH (upper, bounds.upper)
    added &= add_limit(scan, hy_linear_shift(hy_linear_add(arena, *upper, -1, variable), -1));
  return added;
}

/* How many limits bound the variable from below, if `sign` is positive, or else from above. */
static int count_on_side(HyLinears limits, MlirValue variable, int64_t sign) {
  int count = 0;
  HY_EACH (limit, limits)
    count += hy_linear_scale_of(*limit, variable) * sign > 0;
  return count;
}

/* Without this the limits multiply at each loop. The latest, which are the most intricate, are tried first. */
static void drop_implied(Scan *scan, MlirValue variable) {
  HyLinears *limits = &scan->limits;
  for (int i = limits->count - 1; i >= 0; i--)
    if (count_on_side(*limits, variable, hy_linear_scale_of(limits->items[i], variable)) > 1 &&
        hy_limit_is_implied(scan->arena, *limits, i))
      memmove(limits->items + i, limits->items + i + 1, (size_t)(--limits->count - i) * sizeof(HyLinear));
}

static bool eliminate(Scan *scan, int place) {
  HyArena *arena = scan->arena;
  MlirValue variable = hy_variable(scan->order.items[place]);
  drop_implied(scan, variable);
  HyLinears all = scan->limits;
  if (!count_on_side(all, variable, 1) || !count_on_side(all, variable, -1))
    return false;
  scan->limits = (HyLinears){0};
  HY_EACH (limit, all) {
    HyLinears *list = hy_linear_uses(*limit, variable) ? &scan->taken[place] : &scan->limits;
    HY_PUSH(arena, list, *limit);
  }
  HY_EACH (lower, scan->taken[place])
    HY_EACH (upper, scan->taken[place]) {
      int64_t up = hy_linear_scale_of(*lower, variable);
      int64_t down = -hy_linear_scale_of(*upper, variable);
      if (up <= 0 || down <= 0)
        continue;
      int64_t shared = common_divisor(up, down);
      if (!add_limit(scan, hy_linear_add(arena, hy_linear_scale(arena, *lower, down / shared), up / shared, *upper)))
        return false;
    }
  return true;
}

/* A number that the expression does not exceed in size, or infinity if a part of it could overflow. */
static double reach_of(const Scan *scan, HyLinear x) {
  double reach = fabs((double)x.constant);
  HY_EACH (term, x) {
    double part = 0;
    if (!term->value.ptr) {
      part = (reach_of(scan, *term->numerator) / (double)term->divisor) + 1;
    } else if (place_of(scan, term->value) >= 0) {
      part = scan->reach[place_of(scan, term->value)];
    } else {
      HyRange range = hy_value_range(term->value);
      part = fmax(-(double)range.low, (double)range.high);
    }
    reach += fabs((double)term->scale) * part;
  }
  return reach < FAR_FROM_OVERFLOW ? reach : INFINITY;
}

/* False if a bound could overflow. The loops that the bounds use have been measured. */
static bool measure(const Scan *scan, MlirOperation loop, HyBounds bounds) {
  HyLinears sides[] = {bounds.lower, bounds.upper};
  double reach = 0;
  for (int side = 0; side < 2; side++) {
    double nearest = INFINITY;
    HY_EACH (bound, sides[side]) {
      if (isinf(reach_of(scan, *bound)))
        return false;
      nearest = fmin(nearest, reach_of(scan, *bound));
    }
    reach = fmax(reach, nearest);
  }
  scan->reach[place_of(scan, hy_variable(loop))] = reach;
  return true;
}

/* A loop with a longer step keeps its grid: each lower bound is rounded up to that. */
static HyBounds bounds_at(const Scan *scan, int place) {
  HyArena *arena = scan->arena;
  MlirOperation loop = scan->order.items[place];
  HyBounds old = hy_bounds(arena, loop);
  HyBounds bounds = {.step = old.step};
  HY_EACH (limit, scan->taken[place]) {
    bool rising = false;
    HyLinear bound = hy_turning_point(arena, loop, *limit, &rising);
    if (rising && old.step > 1)
      bound = hy_next_on_grid(arena, bound, old.lower.items[0], old.step);
    bounds = rising ? hy_bounds_from(arena, bounds, bound) : hy_bounds_below(arena, bounds, bound);
  }
  return bounds;
}

static const char *read_nest(Scan *scan, HyOps bounded, HyLinears limits) {
  HY_EACH (loop, bounded) {
    HyBounds bounds = hy_bounds(scan->arena, *loop);
    int place = place_of(scan, hy_variable(*loop));
    if (bounds.step > 1 && (bounds.lower.count > 1 || uses_places_from(scan, bounds.lower.items[0], place)))
      return "a loop that takes long steps would no longer know where to start; 'tile' makes loops that take none";
    if (!measure(scan, *loop, bounds))
      return TOO_LARGE;
    if (bounds.step > LONGEST_STEP || !add_bounds(scan, *loop))
      return TOO_INTRICATE;
  }
  HY_EACH (limit, limits)
    if (!add_limit(scan, *limit))
      return TOO_INTRICATE;
  return NULL;
}

const char *hy_rescan(HyArena *arena, HyOps bounded, HyOps order, HyLinears limits) {
  Scan scan = {arena, order, .taken = HY_NEW(arena, HyLinears, order.count),
               .reach = HY_NEW(arena, double, order.count)};
  const char *obstacle = read_nest(&scan, bounded, limits);
  if (obstacle)
    return obstacle;
  for (int place = order.count - 1; place >= 0; place--)
    if (!eliminate(&scan, place))
      return TOO_INTRICATE;
  HyBounds *bounds = HY_NEW(arena, HyBounds, order.count);
  for (int place = 0; place < order.count; place++) {
    bounds[place] = bounds_at(&scan, place);
    if (!measure(&scan, order.items[place], bounds[place]))
      return TOO_LARGE;
  }
  hy_permute(arena, order);
  for (int place = 0; place < order.count; place++) {
    hy_set_bounds(arena, order.items[place], hy_without_implied_bounds(arena, bounds[place]));
    hy_remove_attr(order.items[place], HY_TRIPS);
  }
  return NULL;
}
