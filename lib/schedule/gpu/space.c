#include "schedule/gpu/space.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "rewrite/jam.h"
#include "rewrite/nest.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "support/numbers.h"

/* The lower bound from which the fewest iterations can follow, and a limit to those. A loop whose bounds are made
 * outside `root` needs none, and takes one only if it is a constant, as that of a tile is. */
static bool find_span(HyArena *arena, MlirOperation loop, MlirOperation root, HyLinear *first, HyLinear *span) {
  HyBounds bounds = hy_bounds(arena, loop);
  bool moves = hy_bounds_inside(bounds, root);
  if ((bounds.step != 1 && bounds.lower.count > 1) || !hy_has_modest_bounds(arena, loop) ||
      (!moves && bounds.upper.count == 1))
    return false;
  bool found = false;
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper) {
      HyLinear limit;
      if (!hy_find_limit(arena, hy_linear_add(arena, *upper, -1, *lower), root, &limit) || (!moves && limit.count))
        continue;
      if (!found || hy_typical_value(arena, limit) < hy_typical_value(arena, *span)) {
        *first = *lower;
        *span = limit;
      }
      found = true;
    }
  return found;
}

bool hy_can_be_axis(HyArena *arena, MlirOperation loop, MlirOperation root) {
  return !hy_bounds_inside(hy_bounds(arena, loop), root) ||
         find_span(arena, loop, root, &(HyLinear){0}, &(HyLinear){0});
}

bool hy_bounds_follow(HyArena *arena, HyOps loops, MlirOperation loop) {
  HY_EACH (other, loops)
    if (hy_bounds_use(hy_bounds(arena, *other), hy_variable(loop)))
      return true;
  return false;
}

static HyAxis exact_axis(HyBuilder *b, MlirOperation loop, HyBounds bounds) {
  HyAxis axis = {.loop = loop, .step = bounds.step, .lanes = 1, .is_whole = true};
  axis.chunks = hy_count_iterations(b, bounds, &axis.first);
  axis.valid = hy_bounds_between(b->arena, hy_linear_constant(0), axis.chunks, 1);
  return axis;
}

static HyAxis axis_of(HyBuilder *b, MlirOperation loop, MlirOperation root) {
  HyArena *arena = b->arena;
  HyBounds bounds = hy_bounds(arena, loop);
  HyAxis axis = {.loop = loop, .step = bounds.step, .lanes = 1, .valid.step = 1};
  HyLinear span;
  if (!find_span(arena, loop, root, &axis.first, &span))
    return exact_axis(b, loop, bounds);
  axis.chunks = hy_greatest(b, hy_groups_of(arena, span, bounds.step), hy_linear_constant(0));
  HY_EACH (lower, bounds.lower)
    axis.valid = hy_bounds_from(arena, axis.valid, hy_linear_add(arena, *lower, -1, axis.first));
  HY_EACH (upper, bounds.upper)
    axis.valid = hy_bounds_below(arena, axis.valid,
                                 hy_groups_of(arena, hy_linear_add(arena, *upper, -1, axis.first), axis.step));
  axis.is_whole = hy_trip_count(bounds) >= 0;
  return axis;
}

static void widen(HyBuilder *b, HyAxis *axis, int lanes, bool align) {
  axis->lanes = lanes;
  axis->shift = align && axis->step == 1 ? axis->first.constant & (lanes - 1) : 0;
  axis->is_whole &= !axis->shift && hy_is_multiple(b->arena, axis->chunks, lanes);
  if (axis->shift && hy_range_of(axis->chunks).low <= 0) { /* No iterations must stay no chunks. */
    HyLinear any = hy_least(b, axis->chunks, hy_linear_constant(1));
    axis->chunks = hy_groups_of(b->arena, hy_linear_add(b->arena, axis->chunks, axis->shift, any), lanes);
  } else {
    axis->chunks = hy_groups_of(b->arena, hy_linear_shift(axis->chunks, axis->shift), lanes);
  }
}

static HySpace finish(HyBuilder *b, HySpace space, bool align) {
  if (space.layout.lanes > 1)
    widen(b, &space.axes.items[space.layout.wide], space.layout.lanes, align);
  space.total = hy_linear_constant(1);
  HY_EACH (axis, space.axes)
    space.total = axis == space.axes.items ? axis->chunks : hy_product(b, space.total, axis->chunks);
  return space;
}

HySpace hy_space(HyBuilder *b, HyOps loops, MlirOperation root, HyLayout layout) {
  HySpace space = {.layout = layout};
  HY_EACH (loop, loops)
    HY_PUSH(b->arena, &space.axes, axis_of(b, *loop, root));
  return finish(b, space, true);
}

static HyBounds mapped_bounds(HyArena *arena, const HyMap *map, HyBounds bounds) {
  HyBounds mapped = {.step = bounds.step};
  HY_EACH (lower, bounds.lower)
    mapped = hy_bounds_from(arena, mapped, hy_mapped_linear(arena, map, *lower));
  HY_EACH (upper, bounds.upper)
    mapped = hy_bounds_below(arena, mapped, hy_mapped_linear(arena, map, *upper));
  return mapped;
}

HySpace hy_exact_space(HyBuilder *b, HyOps loops, const HyMap *map, HyLayout layout) {
  HySpace space = {.layout = layout};
  HY_EACH (loop, loops)
    HY_PUSH(b->arena, &space.axes, exact_axis(b, *loop, mapped_bounds(b->arena, map, hy_bounds(b->arena, *loop))));
  return finish(b, space, false);
}

bool hy_split_rest(HyBuilder *b, HySpace *space, HySpace *rest) {
  HyArena *arena = b->arena;
  HyAxis *axis = space->axes.items;
  if (space->axes.count != 1 || axis->is_whole || axis->lanes == 1 || axis->shift || axis->valid.lower.count > 1)
    return false;
  HyLinear count = hy_greatest(b, hy_upper_bound(b, axis->valid), hy_linear_constant(0));
  HyLinear lanes = hy_linear_constant(axis->lanes);
  space->total = axis->chunks = hy_quotient(b, count, lanes);
  axis->is_whole = true;
  HyAxis last = *axis;
  last.first = hy_linear_add(arena, axis->first, axis->step * axis->lanes, axis->chunks);
  last.chunks = hy_remainder(b, count, lanes);
  last.lanes = 1;
  *rest = (HySpace){.layout.lanes = 1, .total = last.chunks};
  HY_PUSH(arena, &rest->axes, last);
  return true;
}

bool hy_is_whole(const HySpace *space) {
  HY_EACH (axis, space->axes)
    if (!axis->is_whole)
      return false;
  return true;
}

HyLinear *hy_locate(HyBuilder *b, const HySpace *space, HyLinear position) {
  int count = space->axes.count;
  HyLinear *chunks = HY_NEW(b->arena, HyLinear, count);
  for (int rank = 0, next = count - 1; rank < count; rank++) {
    next -= next == space->layout.fast;
    int axis = rank ? next-- : space->layout.fast;
    HyLinear length = space->axes.items[axis].chunks;
    chunks[axis] = rank == count - 1 ? position : hy_remainder(b, position, length);
    if (rank < count - 1)
      position = hy_quotient(b, position, length);
  }
  return chunks;
}

static HyLinear step_at(HyArena *arena, const HyAxis *axis, HyLinear chunk, HyLinear lane) {
  return axis->lanes == 1 ? chunk : hy_linear_shift(hy_linear_add(arena, lane, axis->lanes, chunk), -axis->shift);
}

static MlirValue is_within(HyBuilder *b, HyBounds valid, HyLinear low, HyLinear high) {
  MlirValue holds = HY_NO_VALUE;
  HY_EACH (lower, valid.lower)
    holds = hy_and(b, holds, hy_below(b, hy_linear_shift(*lower, -1), low));
  HY_EACH (upper, valid.upper)
    holds = hy_and(b, holds, hy_below(b, high, *upper));
  return holds;
}

static void bind_step(HyBuilder *b, const HyAxis *axis, HyLinear t, HyMap *map) {
  HyLinear value = hy_linear_add(b->arena, hy_mapped_linear(b->arena, map, axis->first), axis->step, t);
  hy_map_value(b->arena, map, hy_variable(axis->loop), hy_linear_value(b, value));
}

static MlirValue bind_axis(HyBuilder *b, const HyAxis *axis, HyLinear t, bool clamp, HyMap *map) {
  MlirValue holds = HY_NO_VALUE;
  if (!axis->is_whole) {
    HyBounds valid = mapped_bounds(b->arena, map, axis->valid);
    holds = is_within(b, valid, t, t);
    if (clamp)
      t = hy_least(b, hy_greatest(b, t, hy_lower_bound(b, valid)), hy_linear_shift(hy_upper_bound(b, valid), -1));
  }
  bind_step(b, axis, t, map);
  return holds;
}

MlirValue hy_bind(HyBuilder *b, const HySpace *space, const HyLinear *chunks, HyLinear lane, bool clamp, HyMap *map) {
  MlirValue holds = HY_NO_VALUE;
  for (int i = 0; i < space->axes.count; i++) {
    const HyAxis *axis = &space->axes.items[i];
    holds = hy_and(b, holds, bind_axis(b, axis, step_at(b->arena, axis, chunks[i], lane), clamp, map));
  }
  return holds;
}

/* The lanes are written out where all are valid, and otherwise run as a loop. */
static void emit_lanes(HyBuilder b, const HyAxis *axis, HyLinear chunk, MlirBlock body, HyMap *map, bool jam) {
  HyArena *arena = b.arena;
  HyLinear start = step_at(arena, axis, chunk, hy_linear_constant(0));
  HyBounds lanes = hy_bounds_between(arena, start, hy_linear_shift(start, axis->lanes), 1);
  HyBuilder some = b;
  MlirValue all = HY_NO_VALUE;
  if (!axis->is_whole) {
    HyBounds valid = mapped_bounds(arena, map, axis->valid);
    all = is_within(&b, valid, start, hy_linear_shift(start, axis->lanes - 1));
    HY_EACH (lower, valid.lower)
      lanes = hy_bounds_from(arena, lanes, *lower);
    HY_EACH (upper, valid.upper)
      lanes = hy_bounds_below(arena, lanes, *upper);
  }
  if (all.ptr) {
    MlirOperation branch = hy_if(&b, all, (HyTypeSpan){0}, true);
    hy_set_flag(branch, HY_GUARD);
    b = hy_at_end(arena, hy_block(branch, 0));
    some = hy_at_end(arena, hy_block(branch, 1));
  }
  MlirOperation loop = hy_loop(&some, lanes);
  hy_set_int_attr(loop, HY_UNROLL, 1);
  HyBuilder inside = hy_at_end(arena, hy_body(loop));
  bind_step(&inside, axis, hy_linear_atom(arena, hy_variable(loop)), map);
  hy_clone_block(&inside, body, map);
  if (jam)
    hy_jam_copies(&b, loop, start, 1, axis->lanes);
  for (int lane = 0; !jam && lane < axis->lanes; lane++)
    hy_copy_iteration(&b, loop, hy_linear_shift(start, lane));
  if (!all.ptr)
    hy_erase(loop);
}

void hy_emit_position(HyBuilder b, const HySpace *space, HyLinear position, bool jam) {
  HyLinear *chunks = hy_locate(&b, space, position);
  HyMap map = {0};
  MlirValue holds = HY_NO_VALUE;
  for (int i = 0; i < space->axes.count; i++)
    if (space->axes.items[i].lanes == 1)
      holds = hy_and(&b, holds, bind_axis(&b, &space->axes.items[i], chunks[i], false, &map));
  b = hy_open_guard(&b, holds);
  MlirBlock body = hy_body(space->axes.items[space->axes.count - 1].loop);
  if (space->layout.lanes > 1)
    emit_lanes(b, &space->axes.items[space->layout.wide], chunks[space->layout.wide], body, &map, jam);
  else
    hy_clone_block(&b, body, &map);
}
