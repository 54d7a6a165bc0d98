#include "analysis/order.h"

#include "analysis/distance.h"
#include "ir/diagnostics.h"
#include "ir/math_mode.h"
#include "support/text.h"

#include <inttypes.h>

static const char *describe_access(HyArena *arena, const HyAccess *access) {
  const char *file = NULL;
  int line = 0;
  int column = 0;
  hy_location_place(mlirOperationGetLocation(access->op), &file, &line, &column);
  return hy_format(arena, "the %s '%s' at %d:%d", access->writes ? "write to" : "read of",
                   hy_tensor_name(arena, access->tensor), line, column);
}

const char *hy_describe_dependence(HyArena *arena, const HyDependences *dependences) {
  if (!dependences->first.op.ptr)
    return dependences->prints ? "it prints" : "it is serial";
  const char *tensor = hy_tensor_name(arena, dependences->first.tensor);
  if (dependences->by_mode && hy_math_mode(dependences->first.op) == HY_MATH_EXACT)
    return hy_format(arena, "the math mode 'exact' keeps the updates of '%s' in order", tensor);
  if (dependences->by_mode)
    return hy_format(arena,
                     "partial products of '%s' could overflow or vanish; write the loop with 'reduce' if they cannot",
                     tensor);
  if (dependences->undecided)
    return hy_format(arena, "it has too many accesses to '%s' to compare", tensor);
  const char *first = describe_access(arena, &dependences->first);
  return hy_format(arena, "%s and %s in another iteration may touch the same element", first,
                   describe_access(arena, &dependences->second));
}

static const char *name_of(MlirOperation loop) {
  const char *alias = hy_location_alias(mlirOperationGetLocation(loop));
  return alias ? alias : hy_loop_name(loop);
}

/* What is known of one loop in a nest, wherever the others stand. */
typedef struct Level {
  bool is_known, is_free, commutes;
} Level;

typedef struct Nest {
  HyArena *arena;
  HyOps loops;
  Level *levels;
} Nest;

/* True if each iteration of `tiles` gives `points` values that no other does. */
static bool is_tile_loop(HyArena *arena, MlirOperation tiles, MlirOperation points) {
  HyBounds bounds = hy_bounds(arena, points);
  HyLinear start = hy_linear_atom(arena, hy_variable(tiles));
  bool starts = false;
  bool stops = false;
  HY_EACH (lower, bounds.lower)
    starts |= hy_linear_equal(*lower, start);
  HY_EACH (upper, bounds.upper)
    stops |= hy_linear_equal(*upper, hy_linear_shift(start, hy_bounds(arena, tiles).step));
  return starts && stops;
}

static Level level_of(const Nest *nest, int position) {
  Level *level = &nest->levels[position];
  MlirOperation loop = nest->loops.items[position];
  for (int inner = position + 1; !level->is_known && inner < nest->loops.count; inner++)
    if (is_tile_loop(nest->arena, loop, nest->loops.items[inner]) && level_of(nest, inner).is_free)
      *level = nest->levels[inner];
  if (level->is_known)
    return *level;
  HyDependences dependences = hy_dependences(nest->arena, loop, nest->loops.items[0]);
  *level = (Level){true, dependences.carry == HY_INDEPENDENT, dependences.carry != HY_SEQUENTIAL};
  HY_EACH (reduction, dependences.reductions)
    level->commutes &= reduction->update.combiner != NULL; /* Which of two equals is kept depends on the order. */
  return *level;
}

static bool all_commute(const Nest *nest) {
  for (int i = 0; i < nest->loops.count; i++)
    if (!level_of(nest, i).commutes)
      return false;
  return true;
}

static int position_in(HyOps loops, MlirOperation loop) {
  int position = 0;
  while (loops.items[position].ptr != loop.ptr)
    position++;
  return position;
}

static HyOrder order_of(MlirOperation loop, int sign) {
  return (HyOrder){hy_variable(loop), hy_variable(loop), sign};
}

static const char *describe_range(HyArena *arena, HyRange range) {
  if (range.low == range.high)
    return hy_format(arena, "%" PRId64, range.low);
  if (range.low != INT64_MIN && range.high != INT64_MAX)
    return hy_format(arena, "%" PRId64 " to %" PRId64, range.low, range.high);
  if (range.low != INT64_MIN)
    return hy_format(arena, "%" PRId64 " or more", range.low);
  return range.high == INT64_MAX ? "any" : hy_format(arena, "%" PRId64 " or less", range.high);
}

static const char *describe_distance(HyArena *arena, const HyDistance *distance, HyOps loops) {
  if (!distance->along)
    return hy_format(arena, "there are too many accesses to '%s' to compare",
                     hy_tensor_name(arena, distance->first.tensor));
  HyText text = {.arena = arena};
  hy_append(&text, "%s and ", describe_access(arena, &distance->first));
  hy_append(&text, "%s may touch the same element at a distance of ", describe_access(arena, &distance->second));
  for (int i = 0; i < loops.count; i++)
    hy_append(&text, "%s%s in '%s'", i ? ", " : "", describe_range(arena, distance->along[i]), name_of(loops.items[i]));
  return text.data;
}

/* The one that reaches furthest back along a loop. */
static const HyDistance *furthest_back(HyDistances distances, int level) {
  const HyDistance *furthest = distances.items;
  HY_EACH (distance, distances)
    if (furthest->along && (!distance->along || distance->along[level].low < furthest->along[level].low))
      furthest = distance;
  return furthest;
}

/* The accesses that may share an element, of which the loop at `outer` now decides which is first, and that at `inner`
 * would. The loops in `still` have the same value for both. */
static HyDistances find_swaps(const Nest *nest, HyOps still, int outer, int inner) {
  HY_LIST(HyOrder) orders = {0};
  HY_PUSH(nest->arena, &orders, order_of(nest->loops.items[outer], -1));
  HY_PUSH(nest->arena, &orders, order_of(nest->loops.items[inner], 1));
  HY_EACH (loop, still)
    HY_PUSH(nest->arena, &orders, order_of(*loop, 0));
  MlirOperation root = nest->loops.items[0];
  return hy_distances(nest->arena, (HyPairing){root, root, orders.items, orders.count}, nest->loops, nest->loops);
}

static const char *swap_obstacle(const Nest *nest, HyOps still, int outer, int inner) {
  HyArena *arena = nest->arena;
  if (level_of(nest, outer).is_free || level_of(nest, inner).is_free || all_commute(nest))
    return NULL;
  HyDistances swaps = find_swaps(nest, still, outer, inner);
  if (!swaps.count)
    return NULL;
  const char *names[] = {name_of(nest->loops.items[outer]), name_of(nest->loops.items[inner])};
  const HyDistance *worst = furthest_back(swaps, inner);
  HyText text = {.arena = arena};
  hy_append(&text, "'%s' must stay outside '%s': %s", names[0], names[1], describe_distance(arena, worst, nest->loops));
  HyDependences dependences = hy_dependences(arena, nest->loops.items[outer], nest->loops.items[0]);
  if (dependences.by_mode)
    hy_append(&text, ", and %s", hy_describe_dependence(arena, &dependences));
  int64_t factor = hy_least_skew(swaps, outer, inner);
  if (factor > 0 && factor <= HY_LARGEST_SKEW)
    hy_append(&text, "; try 'skew %s %s %" PRId64 "' first", names[1], names[0], factor);
  return text.data;
}

const char *hy_order_obstacle(HyArena *arena, HyOps loops, HyOps order) {
  Nest nest = {arena, loops, HY_NEW(arena, Level, loops.count)};
  for (int a = 0; a < loops.count; a++)
    for (int b = a + 1; b < loops.count; b++) {
      int place = position_in(order, loops.items[b]);
      if (position_in(order, loops.items[a]) < place)
        continue;
      HyOps still = {0};
      for (int i = 0; i < loops.count; i++)
        if (i < a || position_in(order, loops.items[i]) < place)
          HY_PUSH(arena, &still, loops.items[i]);
      const char *obstacle = swap_obstacle(&nest, still, a, b);
      if (obstacle)
        return obstacle;
    }
  return NULL;
}

const char *hy_tiling_obstacle(HyArena *arena, HyOps loops) {
  Nest nest = {arena, loops, HY_NEW(arena, Level, loops.count)};
  for (int a = 0; a < loops.count; a++)
    for (int b = a + 1; b < loops.count; b++) {
      const char *obstacle = swap_obstacle(&nest, (HyOps){loops.items, a}, a, b);
      if (obstacle)
        return obstacle;
    }
  return NULL;
}

const char *hy_fusion_obstacle(HyArena *arena, MlirOperation first, MlirOperation second) {
  HyOrder order = {hy_variable(first), hy_variable(second), 1};
  HyOps measured = {&second, 1};
  HyDistances overtaken = hy_distances(arena, (HyPairing){first, second, &order, 1}, (HyOps){&first, 1}, measured);
  if (!overtaken.count)
    return NULL;
  const HyDistance *worst = furthest_back(overtaken, 0);
  const char *reason = describe_distance(arena, worst, measured);
  return !worst->along || worst->along[0].low < -INT32_MAX
             ? reason
             : hy_format(arena, "%s; try 'shift %s %" PRId64 "' first", reason, name_of(second), -worst->along[0].low);
}

/* True if `later`, in some iteration, may share an element with `earlier` in a later one. */
static bool would_overtake(HyArena *arena, HyOps nest, HyAccesses earlier, HyAccesses later) {
  HyOrder *orders = HY_NEW(arena, HyOrder, nest.count);
  for (int level = 0; level < nest.count; level++) {
    orders[level] = order_of(nest.items[level], -1);
    if (hy_may_conflict(arena, later, earlier, (HyPairing){nest.items[0], nest.items[0], orders, level + 1}))
      return true;
    orders[level].sign = 0;
  }
  return false;
}

static bool are_all_free(HyArena *arena, HyOps nest) {
  HY_EACH (loop, nest)
    if (!hy_is_independent(arena, *loop, *loop))
      return false;
  return true;
}

const char *hy_cut_obstacle(HyArena *arena, HyOps nest, HyOps cuts) {
  if (are_all_free(arena, nest))
    return NULL;
  HY_EACH (cut, cuts) {
    HyAccesses sides[2] = {0};
    bool is_after = false;
    HY_EACH_OP (op, mlirOperationGetBlock(*cut)) {
      HyAccesses accesses = hy_accesses_in(arena, op);
      is_after |= op.ptr == cut->ptr;
      HY_EACH (access, accesses)
        HY_PUSH(arena, &sides[is_after], *access);
    }
    if (would_overtake(arena, nest, sides[0], sides[1]))
      return "a statement would run ahead of one in an earlier iteration that touches the same element";
  }
  return NULL;
}
