/* Needs: affine loops.
 * Leaves: `y[u] += x[u - p] * w[p]`, under a guard, in place of `y[i + p] += x[i] * w[p]`, as a transposed convolution
 * or the gradient of a stencil has. Each element is then summed by one iteration, so the loop over `u` is free.
 *
 *   for i in range(n):                     for u in range(n + 2):
 *     for p in range(3):             =>      for p in range(3):
 *       y[i + p] += x[i] * w[p]                if 0 <= u - p < n: y[u] += x[u - p] * w[p]
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/sink.h"
#include "rewrite/tidy.h"
#include "support/numbers.h"

#include <stdlib.h>

enum { LARGEST_SCALE = 64 };

/* An index `stride * places + dilation * taps + ...`. */
typedef struct Window {
  MlirOperation places, taps, top;
  int64_t stride, dilation;
  HyLinear offset; /* The rest. Once the taps are a stride apart, it counts whole strides. */
  int64_t size;    /* Of the axis, or -1. */
} Window;

static bool is_plain(HyArena *arena, MlirOperation loop, MlirOperation top) {
  HyBounds bounds = hy_bounds(arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && bounds.upper.count == 1 && !hy_bounds_inside(bounds, top) &&
         hy_has_modest_bounds(arena, loop);
}

static bool read_window(HyArena *arena, HyLinear index, Window *window) {
  if (index.count != 2 || !index.items[0].value.ptr || !index.items[1].value.ptr)
    return false;
  MlirOperation loops[] = {hy_loop_of(index.items[0].value), hy_loop_of(index.items[1].value)};
  if (!loops[0].ptr || !loops[1].ptr)
    return false;
  int longer = hy_typical_trips(arena, loops[1]) > hy_typical_trips(arena, loops[0]);
  *window = (Window){loops[longer],
                     loops[!longer],
                     loops[hy_contains(loops[1], loops[0])],
                     index.items[longer].scale,
                     index.items[!longer].scale,
                     hy_linear_constant(index.constant),
                     -1};
  if (window->stride < 1 || window->stride > LARGEST_SCALE || llabs(window->dilation) > LARGEST_SCALE ||
      !is_plain(arena, loops[0], window->top) || !is_plain(arena, loops[1], window->top))
    return false;
  /* Windows that do not overlap update each element once as it is. */
  int64_t places = hy_trip_count(hy_bounds(arena, window->places));
  if (window->dilation % window->stride == 0)
    return places < 0 || places > llabs(window->dilation) / window->stride;
  return window->dilation == 1 && !hy_bounds(arena, window->taps).lower.items[0].count &&
         hy_trip_count(hy_bounds(arena, window->taps)) > window->stride;
}

/* True if the store is all that the loops do, and their iterations may run in any order. */
static bool may_renumber(HyArena *arena, const Window *window, const HyAccess *store) {
  HyAccesses accesses = hy_accesses_in(arena, window->top);
  HY_EACH (access, accesses)
    if (access->writes && access->op.ptr != store->op.ptr)
      return false;
  for (int axis = 0, uses = 0; axis < store->rank; axis++)
    if ((hy_linear_uses(store->index[axis], hy_variable(window->places)) ||
         hy_linear_uses(store->index[axis], hy_variable(window->taps))) &&
        ++uses > 1)
      return false;
  HyOps loops = hy_loops_around(arena, store->op, window->top);
  HY_EACH (loop, loops)
    if (hy_bounds_inside(hy_bounds(arena, *loop), window->top) ||
        hy_dependences(arena, *loop, window->top).carry == HY_SEQUENTIAL)
      return false;
  return true;
}

/* The body of the perfect nest's innermost loop runs only if `value` lies within `bounds`. */
static void guard_nest(HyArena *arena, MlirOperation top, MlirOperation old, HyLinear value, HyBounds bounds) {
  HyOps nest = hy_perfect_nest(arena, top);
  MlirBlock body = hy_body(nest.items[nest.count - 1]);
  HyOps statements = hy_statements(arena, body);
  HyBuilder b = hy_at_start(arena, body);
  MlirValue computed = hy_linear_value(&b, value);
  mlirValueReplaceAllUsesOfWith(hy_variable(old), computed);
  b = hy_at_end(arena, hy_body(hy_if(&b, hy_within_bounds(&b, value, bounds), (HyTypeSpan){0}, false)));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
}

/* Puts a new loop in place of `old`, whose variable must be replaced before it is erased. */
static MlirOperation take_over(HyArena *arena, MlirOperation old, HyBounds bounds) {
  HyBuilder b = hy_before(arena, old);
  MlirOperation loop = hy_loop_like(&b, old, bounds);
  b = hy_at_end(arena, hy_body(loop));
  hy_move_block(&b, hy_body(old));
  return loop;
}

static HyLinear variable_of(HyArena *arena, MlirOperation loop) {
  return hy_linear_atom(arena, hy_variable(loop));
}

/* Splits the taps by their phase, so that those left in the window are a stride apart. */
static void split_phases(HyArena *arena, Window *window) {
  MlirOperation old = window->taps;
  HyBounds bounds = hy_bounds(arena, old);
  HyLinear count = hy_linear_constant(hy_ceil_div(hy_trip_count(bounds), window->stride));
  MlirOperation phases =
      take_over(arena, old, hy_bounds_between(arena, (HyLinear){0}, hy_linear_constant(window->stride), 1));
  HyOps statements = hy_statements(arena, hy_body(phases));
  HyBuilder b = hy_at_start(arena, hy_body(phases));
  window->taps = hy_loop_like(&b, old, hy_bounds_between(arena, (HyLinear){0}, count, 1));
  b = hy_at_end(arena, hy_body(window->taps));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
  /* The phases are those of the element that is updated, so that the first of them is at a whole stride. */
  HyLinear first = hy_linear_add(arena, bounds.lower.items[0], 1, window->offset);
  HyLinear ahead = hy_linear_add(arena, variable_of(arena, phases), -1, first);
  HyLinear carry = hy_linear_floordiv(arena, ahead, window->stride);
  HyLinear tap = hy_linear_add(arena, hy_linear_add(arena, bounds.lower.items[0], 1, ahead), -window->stride, carry);
  window->offset = hy_linear_scale(arena, carry, -1);
  guard_nest(arena, phases, old, hy_linear_add(arena, tap, window->stride, variable_of(arena, window->taps)), bounds);
  hy_erase(old);
  window->dilation = window->stride;
}

static void gather(HyArena *arena, Window window) {
  hy_remark(window.places, "reindexed", "it runs over the elements that are updated");
  if (window.dilation % window.stride)
    split_phases(arena, &window);
  else
    window.offset = hy_linear_floordiv(arena, window.offset, window.stride);
  int64_t scale = window.dilation / window.stride;
  HyBounds places = hy_bounds(arena, window.places);
  HyBounds taps = hy_bounds(arena, window.taps);
  HyLinear ends[] = {taps.lower.items[0], hy_linear_shift(taps.upper.items[0], -1)};
  HyLinear low = hy_linear_add(arena, places.lower.items[0], scale, ends[scale < 0]);
  HyLinear high = hy_linear_add(arena, places.upper.items[0], scale, ends[scale > 0]);
  HyRange strides = hy_range_of(window.offset);
  HyBounds bounds = hy_bounds_between(arena, hy_linear_shift(low, strides.low), hy_linear_shift(high, strides.high), 1);
  if (window.size >= 0 && !low.count && !high.count) /* Only the elements that exist can be updated. */
    bounds = hy_bounds_between(
        arena, hy_linear_constant(hy_max(bounds.lower.items[0].constant, 0)),
        hy_linear_constant(hy_min(bounds.upper.items[0].constant, hy_ceil_div(window.size, window.stride))), 1);
  MlirOperation sums = take_over(arena, window.places, bounds);
  HyLinear place = hy_linear_add(arena, variable_of(arena, sums), -scale, variable_of(arena, window.taps));
  place = hy_linear_add(arena, place, -1, window.offset);
  guard_nest(arena, sums, window.places, place, places);
  hy_erase(window.places);
}

static bool gather_axis(HyArena *arena, MlirOperation op, int axis, bool *changed) {
  HyAccess store;
  HyUpdate update;
  Window window;
  if (!hy_access_of(arena, op, &store) || !read_window(arena, store.index[axis], &window) ||
      !hy_update_of(arena, &store, &update) || !update.combiner || !may_renumber(arena, &window, &store))
    return false;
  HyOps loops = hy_loops_around(arena, op, window.top);
  for (int i = 0; i < loops.count - 1; i++)
    *changed |= hy_sink_statements(arena, loops.items[i], HY_CHEAP_TO_SINK);
  if (hy_perfect_nest(arena, window.top).count != loops.count)
    return false;
  window.size = hy_static_size(store.tensor, axis);
  gather(arena, window);
  return true;
}

static bool gather_updates(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyAccesses accesses = hy_accesses_in(arena, function);
  HY_EACH (access, accesses)
    for (int axis = 0; access->writes && axis < access->rank; axis++) {
      bool gathered = gather_axis(arena, access->op, axis, &changed);
      changed |= gathered;
    }
  return changed;
}

HY_EDIT_PASS(hy_gather_updates, "hybrid-gather-updates", "Turn overlapping updates into a sum for each element",
             gather_updates, false);
