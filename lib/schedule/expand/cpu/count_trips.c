/* Needs: tiled loops with their marks, before threads make the tile loops' bounds unknown.
 * Leaves: on each marked loop over a tile, the few trip counts that it can have, so that each leftover gets exact code
 * instead of masks.
 *
 *   for i_o in range(0, 100, 48):                        for i_o in range(0, 100, 48):
 *     for i in range(i_o, min(i_o + 48, 100)):     =>      for i in ...:  {hybrid.trips = [48, 4]}
 */
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"
#include "support/numbers.h"

enum { MOST_CASES = 1 << 15, MOST_COUNTS = 16 };

typedef struct Count {
  HyArena *arena;
  HyOps loops; /* Those whose variables the bounds need, outermost first, and last the loop itself. */
  HyBounds *bounds;
  int64_t *values;
  int budget;
  HyNumbers trips;
} Count;

static int64_t evaluate(const Count *count, HyLinear linear) {
  int64_t sum = linear.constant;
  HY_EACH (term, linear) {
    int level = 0;
    while (term->value.ptr && !hy_same(hy_variable(count->loops.items[level]), term->value))
      level++;
    sum += term->scale *
           (term->value.ptr ? count->values[level] : hy_floor_div(evaluate(count, *term->numerator), term->divisor));
  }
  return sum;
}

static bool enumerate(Count *count, int level) {
  HyBounds bounds = count->bounds[level];
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
  HY_EACH (lower, bounds.lower)
    low = hy_max(low, evaluate(count, *lower));
  HY_EACH (upper, bounds.upper)
    high = hy_min(high, evaluate(count, *upper));
  if (level == count->loops.count - 1) {
    hy_add_number(count->arena, &count->trips, high > low ? hy_ceil_div(high - low, bounds.step) : 0);
    return count->trips.count <= MOST_COUNTS;
  }
  for (count->values[level] = low; count->values[level] < high; count->values[level] += bounds.step)
    if (count->budget-- <= 0 || !enumerate(count, level + 1))
      return false;
  return true;
}

static bool is_small(HyLinears side) {
  HY_EACH (bound, side) {
    HyRange range = hy_range_of(*bound);
    if (range.low < -(INT64_C(1) << 48) || range.high > INT64_C(1) << 48)
      return false;
  }
  return true;
}

/* False if a bound needs anything but loop variables. */
static bool add_needed(HyArena *arena, MlirOperation loop, HyOps *loops) {
  HY_EACH (known, *loops)
    if (known->ptr == loop.ptr)
      return true;
  HyBounds bounds = hy_bounds(arena, loop);
  HyValues values = hy_bounds_values(arena, bounds);
  HY_EACH (value, values)
    if (!hy_loop_of(*value).ptr || !add_needed(arena, hy_loop_of(*value), loops))
      return false;
  HY_PUSH(arena, loops, loop);
  return is_small(bounds.lower) && is_small(bounds.upper);
}

static bool count_trips(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    Count count = {.arena = arena, .budget = MOST_CASES};
    if (!hy_is_marked(*loop) || hy_trip_count(hy_bounds(arena, *loop)) >= 0 || !add_needed(arena, *loop, &count.loops))
      continue;
    count.values = HY_NEW(arena, int64_t, count.loops.count);
    count.bounds = HY_NEW(arena, HyBounds, count.loops.count);
    for (int level = 0; level < count.loops.count; level++)
      count.bounds[level] = hy_bounds(arena, count.loops.items[level]);
    if (enumerate(&count, 0))
      hy_mark_trips(*loop, count.trips);
  }
  return false;
}

HY_EDIT_PASS(hy_cpu_count_trips, "hybrid-cpu-count-trips", "Find the trip counts of loops over tiles", count_trips,
             false);
