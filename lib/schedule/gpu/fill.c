#include "schedule/gpu/fill.h"

#include "analysis/bounds.h"
#include "analysis/faults.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"

#include <stdlib.h>

static bool follows_one_by_one(HyLinears side, MlirOperation rows) {
  HY_EACH (bound, side)
    if (llabs(hy_linear_scale_of(*bound, hy_variable(rows))) == 1)
      return true;
  return false;
}

/* The innermost loop of the band that the bounds follow, if it makes a triangle. One over strips does not. */
static MlirOperation find_rows(HyArena *arena, HyOps band, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  int i = band.count - 1;
  while (i >= 0 && !hy_bounds_use(bounds, hy_variable(band.items[i])))
    i--;
  if (i < 0 || bounds.step != 1 || !hy_has_modest_bounds(arena, loop))
    return HY_NO_OP;
  MlirOperation rows = band.items[i];
  bool is_triangle = hy_bounds(arena, rows).step == 1 && hy_has_modest_bounds(arena, rows) &&
                     (follows_one_by_one(bounds.lower, rows) || follows_one_by_one(bounds.upper, rows));
  return is_triangle ? rows : HY_NO_OP;
}

/* The bound for all the rows together. `sign` is 1 for an upper one and -1 for a lower one. */
static HyLinears loosen(HyArena *arena, HyLinears side, MlirOperation rows, int sign) {
  HyLinears loose = {0};
  HyBounds own = hy_bounds(arena, rows);
  HY_EACH (bound, side) {
    int64_t scale = hy_linear_scale_of(*bound, hy_variable(rows));
    HyLinear rest = hy_linear_add(arena, *bound, -scale, hy_linear_atom(arena, hy_variable(rows)));
    HyLinears ends = scale * sign > 0 ? own.upper : own.lower;
    for (int i = 0; i < (scale ? ends.count : 1) && !hy_linear_inside(rest, rows); i++)
      HY_PUSH(arena, &loose, hy_linear_add(arena, rest, scale, hy_linear_shift(ends.items[i], -(scale * sign > 0))));
  }
  return loose;
}

/* Widens the loop, and puts the statements under its old bounds. */
static bool fill(HyArena *arena, MlirOperation loop, MlirOperation rows, HyOps statements) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyBounds box = {loosen(arena, bounds.lower, rows, -1), loosen(arena, bounds.upper, rows, 1), 1};
  if (!box.lower.count || !box.upper.count || !statements.count)
    return false;
  hy_set_bounds(arena, loop, hy_without_implied_bounds(arena, box));
  HyBuilder b = hy_before(arena, statements.items[0]);
  HyLinear variable = hy_linear_atom(arena, hy_variable(loop));
  MlirValue inside = HY_NO_VALUE;
  HY_EACH (lower, bounds.lower)
    if (hy_linear_inside(*lower, rows))
      inside = hy_and(&b, inside, hy_below(&b, hy_linear_shift(*lower, -1), variable));
  HY_EACH (upper, bounds.upper)
    if (hy_linear_inside(*upper, rows))
      inside = hy_and(&b, inside, hy_below(&b, variable, *upper));
  b = hy_open_guard(&b, inside);
  HY_EACH (op, statements)
    hy_insert(&b, *op);
  return true;
}

static bool is_harmless(HyArena *arena, MlirOperation op) {
  HyAccess access;
  if (!hy_access_of(arena, op, &access))
    return hy_is_speculatable(op) || hy_is(op, HY_MEMREF_ALLOCA) || hy_region_count(op) || hy_is(op, HY_AFFINE_YIELD) ||
           hy_is(op, HY_SCF_YIELD);
  for (int axis = 0; axis < access.rank; axis++) {
    HyLinear size;
    if (!hy_find_size(arena, access.tensor, axis, &size) || hy_may_be_out_of_range(arena, op, access.index[axis], size))
      return false;
  }
  return !access.writes || hy_is_private(access.tensor);
}

/* A triangle of results: only the epilogue is guarded. */
static bool fill_band(HyArena *arena, MlirOperation loop, MlirOperation rows, MlirOperation depth) {
  HyOps epilogue = {0};
  for (MlirOperation op = hy_next(depth); hy_next(op).ptr; op = hy_next(op))
    HY_PUSH(arena, &epilogue, op);
  HyOps others = hy_collect(arena, hy_parent(depth), NULL);
  if (!fill(arena, loop, rows, epilogue))
    return false;
  HY_EACH (op, others) {
    if (op->ptr == epilogue.items[0].ptr)
      break;
    if (!is_harmless(arena, *op))
      return false;
  }
  return true;
}

MlirOperation hy_loop_to_fill(HyArena *arena, HyOps band, MlirOperation *rows) {
  HyOps loops = hy_child_loops(arena, hy_innermost(band));
  if (loops.count != 1 || hy_parent(loops.items[0]).ptr != hy_innermost(band).ptr)
    return HY_NO_OP;
  MlirOperation depth = loops.items[0];
  if ((*rows = find_rows(arena, band, depth)).ptr && !hy_loop_depth(depth))
    return depth;
  HY_EACH (loop, band)
    if ((*rows = find_rows(arena, band, *loop)).ptr && !hy_bounds_follow(arena, band, *loop))
      return *loop;
  return HY_NO_OP;
}

bool hy_fill_triangle(HyArena *arena, HyOps band, MlirOperation *loop) {
  MlirOperation rows;
  if (!(*loop = hy_loop_to_fill(arena, band, &rows)).ptr)
    return false;
  MlirOperation depth = hy_child_loops(arena, hy_innermost(band)).items[0];
  return loop->ptr == depth.ptr ? fill(arena, depth, rows, hy_statements(arena, hy_body(depth)))
                                : fill_band(arena, *loop, rows, depth);
}
