#include "analysis/sweeps.h"

#include "analysis/bounds.h"
#include "analysis/order.h"
#include "support/numbers.h"

enum { MOST_SWEEPS = 24, LONGEST_REACH = 64, QUESTIONS = 600 };

static HyAccesses outside_accesses(HyArena *arena, MlirOperation op) {
  HyAccesses all = hy_accesses_in(arena, op), outside = {0};
  HY_EACH (access, all)
    if (!hy_defined_in(access->tensor, op))
      HY_PUSH(arena, &outside, *access);
  return outside;
}

static const HyAccess *first_store(HyArena *arena, MlirOperation op) {
  HyAccesses accesses = outside_accesses(arena, op);
  HY_EACH (access, accesses)
    if (access->writes)
      return access;
  return NULL;
}

static bool has_outer_sizes(MlirOperation temporary, MlirOperation loop) {
  for (int i = 0; i < hy_operand_count(temporary); i++)
    if (hy_defined_in(hy_operand(temporary, i), loop))
      return false;
  return true;
}

/* What stands between the sweeps is computed again in each tile. A temporary there counts as one for all steps. */
static const char *find_sweeps(HyArena *arena, HySweeps *s) {
  if (hy_collect(arena, s->loop, HY_HYBRID_CHECK).count)
    return "it holds a check";
  HyOps statements = hy_statements(arena, hy_body(s->loop));
  HY_EACH (op, statements) {
    bool sweeps = (hy_is_loop(*op) || hy_is_store(*op)) && first_store(arena, *op);
    if (hy_is(*op, HY_MEMREF_ALLOCA) && has_outer_sizes(*op, s->loop))
      continue;
    if (sweeps)
      HY_PUSH(arena, &s->sweeps, (HySweep){*op});
    else if (hy_is_load(*op) ? hy_is_written_in(arena, hy_operand(*op, 0), s->loop) : !hy_is_speculatable(*op))
      return "its body must be loops and stores, with nothing between them that reads what they write";
  }
  return s->sweeps.count && s->sweeps.count <= MOST_SWEEPS ? NULL : "it has no sweeps, or too many";
}

/* Axes are counted from the last, so that `u[t + 1, i]` and `v[i]` have the same one. */
static bool find_course(HyArena *arena, HySweep *sweep, int from_end, HyCourse *course) {
  const HyAccess *store = first_store(arena, sweep->op);
  if (from_end >= store->rank)
    return false;
  course->position = store->index[store->rank - 1 - from_end];
  HyOps nest = hy_is_loop(sweep->op) ? hy_perfect_nest(arena, sweep->op) : (HyOps){0};
  HY_EACH (loop, nest)
    if (course->position.count == 1 && hy_linear_scale_of(course->position, hy_variable(*loop)) == 1) {
      course->loop = *loop;
      return hy_bounds(arena, *loop).step == 1 && hy_has_modest_bounds(arena, *loop);
    }
  return !hy_linear_inside(course->position, hy_parent(sweep->op)) && hy_linear_fits(course->position);
}

static HyOps loops_over_grid(HyArena *arena, MlirOperation sweep) {
  HyOps nest = hy_is_loop(sweep) ? hy_perfect_nest(arena, sweep) : (HyOps){0}, loops = {0};
  HY_EACH (loop, nest)
    if (hy_address_uses(first_store(arena, sweep), hy_variable(*loop)))
      HY_PUSH(arena, &loops, *loop);
  return loops;
}

static const char *find_courses(HyArena *arena, HySweeps *s) {
  MlirOperation deepest = s->sweeps.items[0].op;
  HY_EACH (sweep, s->sweeps)
    if (loops_over_grid(arena, sweep->op).count > loops_over_grid(arena, deepest).count)
      deepest = sweep->op;
  HyOps nest = loops_over_grid(arena, deepest);
  if (nest.count < s->axes)
    return "its sweeps do not have so many loops";
  const HyAccess *store = first_store(arena, deepest);
  for (int axis = 0; axis < s->axes; axis++) {
    int from_end = 0;
    while (from_end < store->rank &&
           !hy_linear_uses(store->index[store->rank - 1 - from_end], hy_variable(nest.items[axis])))
      from_end++;
    HY_EACH (sweep, s->sweeps)
      if (!find_course(arena, sweep, from_end, &sweep->courses[axis]))
        return "each sweep must write where its loops' variables say, or at a fixed border";
  }
  HY_EACH (sweep, s->sweeps) {
    const char *obstacle =
        s->axes > 1 && hy_is_loop(sweep->op) ? hy_tiling_obstacle(arena, hy_perfect_nest(arena, sweep->op)) : NULL;
    if (obstacle)
      return obstacle;
  }
  return NULL;
}

static HyLinears positions_of(HyArena *arena, const HySweeps *s, const HySweep *sweep) {
  HyLinears positions = {0};
  for (int axis = 0; axis < s->axes; axis++)
    HY_PUSH(arena, &positions, sweep->courses[axis].position);
  return positions;
}

/* How far the second's position can lie from the first's when they touch one element, in any two steps. An empty range
 * means never. */
static bool measure_reach(HyArena *arena, const HySweeps *s, const HySweep *pair[2], HyRange *reach, int *questions) {
  HyAccesses ones = outside_accesses(arena, pair[0]->op), twos = outside_accesses(arena, pair[1]->op);
  for (int axis = 0; axis < s->axes; axis++)
    reach[axis] = (HyRange){LONGEST_REACH + 1, -LONGEST_REACH - 1};
  HY_EACH (a, ones)
    HY_EACH (b, twos) {
      if (!hy_same(a->tensor, b->tensor) || !(a->writes || b->writes))
        continue;
      if ((*questions)-- <= 0)
        return false;
      HySystem system = {.arena = arena};
      HySide one = {1, s->loop}, two = {2, s->loop};
      const HyFormula *meeting = hy_meeting(&system, one, a, two, b);
      if (!hy_may_hold(&system, meeting))
        continue;
      HyRange *own =
          hy_measure(&system, meeting, one, positions_of(arena, s, pair[0]), two, positions_of(arena, s, pair[1]));
      for (int axis = 0; axis < s->axes; axis++) {
        if (own[axis].low < -LONGEST_REACH || own[axis].high > LONGEST_REACH)
          return false;
        reach[axis] = (HyRange){hy_min(reach[axis].low, own[axis].low), hy_max(reach[axis].high, own[axis].high)};
      }
    }
  return true;
}

/* `reach[first * count + second]` is what measure_reach gives, along one axis. */
static void find_lags(HySweeps *s, int axis, int direction, HyRange (*reach)[HY_MOST_SWEPT_AXES]) {
  int count = s->sweeps.count;
  for (int across_steps = 0; across_steps < 2; across_steps++)
    for (int second = 0; second < count; second++)
      for (int first = 0; first < (across_steps ? count : second); first++) {
        HyRange range = reach[(first * count) + second][axis];
        int64_t *own = &s->sweeps.items[second].courses[axis].lags[direction];
        int64_t needed = s->sweeps.items[first].courses[axis].lags[direction] + (direction ? range.high : -range.low);
        int64_t *lag = across_steps ? &s->step_lags[axis][direction] : own;
        if (range.low <= range.high)
          *lag = hy_max(*lag, needed - (across_steps ? *own : 0));
      }
}

const char *hy_read_sweeps(HyArena *arena, MlirOperation loop, int axes, HySweeps *s) {
  *s = (HySweeps){loop, .axes = axes};
  const char *obstacle = find_sweeps(arena, s);
  if (obstacle || (obstacle = find_courses(arena, s)))
    return obstacle;
  int count = s->sweeps.count, questions = QUESTIONS;
  HyRange(*reach)[HY_MOST_SWEPT_AXES] = hy_alloc(arena, sizeof *reach * (size_t)count * (size_t)count);
  for (int first = 0; first < count; first++)
    for (int second = first; second < count; second++) {
      HyRange *own = reach[(first * count) + second];
      if (!measure_reach(arena, s, (const HySweep *[]){&s->sweeps.items[first], &s->sweeps.items[second]}, own,
                         &questions))
        return "a sweep may touch elements far from where it writes";
      for (int axis = 0; first != second && axis < axes; axis++)
        reach[(second * count) + first][axis] = (HyRange){-own[axis].high, -own[axis].low};
    }
  for (int axis = 0; axis < axes; axis++)
    for (int direction = 0; direction < 2; direction++)
      find_lags(s, axis, direction, reach);
  return NULL;
}

int64_t hy_lag_after(const HySweeps *s, int axis, int direction, int64_t steps) {
  int64_t lag = 0;
  HY_EACH (sweep, s->sweeps)
    lag = hy_max(lag, sweep->courses[axis].lags[direction]);
  return lag + ((steps - 1) * s->step_lags[axis][direction]);
}
