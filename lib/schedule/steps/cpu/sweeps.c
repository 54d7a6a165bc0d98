/* Two steps that tile a stencil across time. Each finds for itself how far one sweep must lag behind another.
 *
 * stagger t 32: a tile of the grid goes through all the steps before the next one does, moving back as it goes.
 *
 *   for t in range(8):                       for i_o in range(1, n + 14, 32):
 *     for i in range(1, n - 1): b[i] = ...     for t in range(8):
 *     for i in range(1, n - 1): a[i] = ...       for i in range(i_o - 2 * t, i_o + 32 - 2 * t): b[i] = ...
 *                                                for i in range(i_o - 2 * t - 1, i_o + 31 - 2 * t): a[i] = ...
 *
 * trapezoids t 8 500: for 8 steps at a time, parts of the grid that shrink from both sides need nothing from each
 * other. A second loop then fills the gaps between them, which are independent too. */
#include "analysis/sweeps.h"
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/limit_bounds.h"
#include "schedule/steps/steps.h"

enum { UP, DOWN, MOST_STEPS = 1 << 16 };

/* One side of a tile: `at`, moved by the lags of that direction. */
typedef struct Edge {
  HyLinear at;
  int direction;
} Edge;

static HyLinear steps_taken(HyArena *arena, MlirOperation loop) {
  return hy_linear_add(arena, hy_linear_atom(arena, hy_variable(loop)), -1, hy_bounds(arena, loop).lower.items[0]);
}

static HyLinear edge_for(HyArena *arena, const HySweeps *s, const HySweep *sweep, int axis, Edge edge) {
  HyLinear lag = hy_linear_scale(arena, steps_taken(arena, s->loop), s->step_lags[axis][edge.direction]);
  lag = hy_linear_shift(lag, sweep->courses[axis].lags[edge.direction]);
  return hy_linear_add(arena, edge.at, edge.direction == UP ? -1 : 1, lag);
}

static void confine(HyArena *arena, const HySweeps *s, int axis, Edge low, Edge high) {
  HY_EACH (sweep, s->sweeps) {
    const HyCourse *course = &sweep->courses[axis];
    HyLinear from = edge_for(arena, s, sweep, axis, low), to = edge_for(arena, s, sweep, axis, high);
    if (course->loop.ptr) {
      HyBounds bounds =
          hy_bounds_from(arena, hy_bounds(arena, course->loop), hy_linear_shift(from, -course->position.constant));
      hy_set_bounds(arena, course->loop,
                    hy_bounds_below(arena, bounds, hy_linear_shift(to, -course->position.constant)));
      hy_remove_attr(course->loop, HY_TRIPS);
      continue;
    }
    /* A loop of at most one iteration, unlike a branch, leaves a sweep that the other step can read. */
    HyBuilder b = hy_before(arena, sweep->op);
    b.location = hy_unnamed(b.location);
    HyBounds once = hy_bounds_between(arena, course->position, hy_linear_shift(course->position, 1), 1);
    MlirOperation guard = hy_loop(&b, hy_bounds_below(arena, hy_bounds_from(arena, once, from), to));
    b = hy_at_end(arena, hy_body(guard));
    hy_insert(&b, sweep->op);
    sweep->op = guard;
  }
}

/* The positions that any sweep has along the axis, in any step. */
static bool find_extent(HyBuilder *b, const HySweeps *s, int axis, HyLinear extent[2]) {
  HyBounds widest = {.step = 1}; /* The least of `upper` is its start, and the greatest of `lower` its end. */
  HY_EACH (sweep, s->sweeps) {
    HyLinear low = sweep->courses[axis].position, high = low;
    if (!hy_limit_throughout(b->arena, s->loop, false, &low) || !hy_limit_throughout(b->arena, s->loop, true, &high))
      return false;
    widest = hy_bounds_from(b->arena, hy_bounds_below(b->arena, widest, low), hy_linear_shift(high, 1));
  }
  widest = hy_without_implied_bounds(b->arena, widest);
  extent[0] = hy_upper_bound(b, widest);
  extent[1] = hy_lower_bound(b, widest);
  return true;
}

static MlirOperation wrap(HyArena *arena, const HySweeps *s, int axis, HyBounds bounds, const char *suffix) {
  const HySweep *model = s->sweeps.items;
  while (!model->courses[axis].loop.ptr)
    model++;
  HyBuilder b = hy_before(arena, s->loop);
  b.location = mlirOperationGetLocation(model->courses[axis].loop);
  MlirOperation tiles = hy_loop(&b, bounds);
  hy_rename_loop(arena, tiles, hy_format(arena, "%s_%s", hy_schedule_name(model->courses[axis].loop), suffix));
  b = hy_at_end(arena, hy_body(tiles));
  hy_insert(&b, s->loop);
  return tiles;
}

static const char *read_steps(HyArena *arena, MlirOperation loop, int axes, HySweeps *s) {
  HyBounds bounds = hy_bounds(arena, loop);
  if (hy_is_marked(loop) || hy_has_attr(loop, HY_THREADS) || bounds.step != 1 || bounds.lower.count != 1)
    return "it must be a plain loop that counts by 1";
  return axes > HY_MOST_SWEPT_AXES ? "there are too many lengths" : hy_read_sweeps(arena, loop, axes, s);
}

/* Only once nothing can refuse, since a refused step is not recorded. */
static void hoist_temporaries(HyBuilder *b, MlirOperation loop) {
  HY_EACH_OP (op, hy_body(loop))
    if (hy_is(op, HY_MEMREF_ALLOCA))
      hy_insert(b, op);
}

static const char *stagger(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HySweeps s;
  const char *obstacle = read_steps(arena, loop, step->operands.count - 1, &s);
  int64_t steps = hy_most_trips(arena, loop);
  if (obstacle || steps > MOST_STEPS)
    return obstacle ? obstacle : "it may have too many steps; 'split' it first";
  HyLinear extents[HY_MOST_SWEPT_AXES][2];
  HyBuilder b = hy_before(arena, loop);
  for (int axis = 0; axis < s.axes; axis++)
    if (!find_extent(&b, &s, axis, extents[axis]))
      return "the grid's extent is not known before the loop";
  hoist_temporaries(&b, loop);
  for (int axis = 0; axis < s.axes; axis++) {
    int64_t length = step->operands.items[axis + 1].number;
    HyLinear end = hy_linear_shift(extents[axis][1], hy_lag_after(&s, axis, UP, steps));
    MlirOperation tiles = wrap(arena, &s, axis, hy_bounds_between(arena, extents[axis][0], end, length), "o");
    HyLinear start = hy_linear_atom(arena, hy_variable(tiles));
    confine(arena, &s, axis, (Edge){start, UP}, (Edge){hy_linear_shift(start, length), UP});
    HY_PUSH(arena, &step->made, tiles);
  }
  hy_remark(loop, "staggered", "each tile of the grid goes through its steps before the next");
  return NULL;
}

static const char *trapezoid_obstacle(HyArena *arena, const HySweeps *s, int64_t steps, int64_t width) {
  HY_EACH (sweep, s->sweeps)
    if (sweep->courses[0].loop.ptr && !hy_is_independent(arena, sweep->courses[0].loop, sweep->op))
      return hy_format(arena, "the iterations of '%s' depend on each other",
                       hy_name_statement(arena, sweep->courses[0].loop));
  int64_t least = hy_lag_after(s, 0, UP, steps + 1) + hy_lag_after(s, 0, DOWN, steps + 1);
  return width < least ? hy_format(arena, "for so many steps they must be at least %lld wide", (long long)least) : NULL;
}

static HySweeps copy_sweeps(HyBuilder b, const HySweeps *s) {
  HyMap map = {0};
  HySweeps copy = *s;
  copy.loop = hy_clone(&b, s->loop, &map);
  copy.sweeps.items = hy_copy(b.arena, s->sweeps.items, sizeof(HySweep) * (size_t)s->sweeps.count);
  HyOps old = hy_collect(b.arena, s->loop, NULL), new = hy_collect(b.arena, copy.loop, NULL);
  HY_EACH (sweep, copy.sweeps)
    for (int i = 0; i < old.count; i++) {
      sweep->op = sweep->op.ptr == old.items[i].ptr ? new.items[i] : sweep->op;
      if (sweep->courses[0].loop.ptr == old.items[i].ptr)
        sweep->courses[0].loop = new.items[i];
    }
  return copy;
}

static const char *trapezoids(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  int64_t steps = step->operands.items[1].number, width = step->operands.items[2].number;
  HySweeps s;
  const char *obstacle = read_steps(arena, loop, 1, &s);
  if (obstacle || (obstacle = trapezoid_obstacle(arena, &s, steps, width)))
    return obstacle;
  hy_limit_bounds(arena, loop);
  HyBuilder b = hy_before(arena, loop);
  HyLinear extent[2];
  if (!hy_has_modest_bounds(arena, loop) || steps > MOST_STEPS || read_steps(arena, loop, 1, &s) ||
      !find_extent(&b, &s, 0, extent))
    return "the grid's extent is not known before the loop";
  hoist_temporaries(&b, loop);
  MlirOperation rounds = hy_strip_mine(arena, loop, steps);
  mlirOperationSetLocation(rounds, mlirOperationGetLocation(loop));
  hy_rename_loop(arena, rounds, hy_format(arena, "%s_o", hy_schedule_name(loop)));
  hy_remark(loop, "trapezoids", "parts of the grid go through %d steps apart", (int)steps);
  b = hy_after(arena, loop);
  HySweeps gaps = copy_sweeps(b, &s);
  MlirOperation parts = wrap(arena, &s, 0, hy_bounds_between(arena, extent[0], extent[1], width), "part");
  HyLinear start = hy_linear_atom(arena, hy_variable(parts));
  confine(arena, &s, 0, (Edge){start, DOWN}, (Edge){hy_linear_shift(start, width), UP});
  HyLinear end = hy_linear_shift(extent[1], hy_lag_after(&s, 0, UP, steps));
  start =
      hy_linear_atom(arena, hy_variable(wrap(arena, &gaps, 0, hy_bounds_between(arena, extent[0], end, width), "gap")));
  confine(arena, &gaps, 0, (Edge){start, UP}, (Edge){start, DOWN});
  HY_PUSH(arena, &step->made, loop);
  HY_PUSH(arena, &step->made, gaps.loop);
  return NULL;
}

const HyStepKind hy_stagger_step = {"stagger", "LOOP LENGTH...", "ln*", HY_CPU_ONLY, stagger};
const HyStepKind hy_trapezoids_step = {"trapezoids", "LOOP STEPS WIDTH", "lnn", HY_CPU_ONLY, trapezoids};
