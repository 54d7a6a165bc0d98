#include "schedule/gpu/band.h"

#include "analysis/estimate.h"
#include "ir/range.h"
#include "rewrite/promote.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"

HyOps hy_band_from(HyArena *arena, MlirOperation root) {
  HyOps band = {0};
  for (MlirOperation loop = root; loop.ptr && hy_can_be_axis(arena, loop, root) && hy_is_independent(arena, loop, loop);
       loop = hy_only_child(loop))
    HY_PUSH(arena, &band, loop);
  return band;
}

static MlirOperation nest_in(HyArena *arena, MlirOperation parent, MlirOperation launch) {
  HyOps statements = hy_statements(arena, hy_body(parent));
  for (int i = 0; i < statements.count - 1; i++) {
    MlirOperation op = statements.items[i];
    if (!hy_is_pure(op) && (!hy_is_load(op) || hy_is_written_in(arena, hy_operand(op, 0), launch)))
      return HY_NO_OP;
  }
  MlirOperation last = statements.count ? hy_innermost(statements) : HY_NO_OP;
  if (hy_is_guard(last))
    return nest_in(arena, last, launch);
  return hy_is_loop(last) ? last : HY_NO_OP;
}

MlirOperation hy_nest_of(HyArena *arena, MlirOperation launch) {
  return nest_in(arena, launch, launch);
}

HyOps hy_band_of(HyArena *arena, MlirOperation launch) {
  return hy_band_from(arena, hy_nest_of(arena, launch));
}

HyOps hy_band_within(HyArena *arena, HyOps band) {
  MlirOperation root = band.count ? nest_in(arena, hy_innermost(band), band.items[0]) : HY_NO_OP;
  return root.ptr && hy_parent(root).ptr == hy_innermost(band).ptr ? hy_band_from(arena, root) : (HyOps){0};
}

/* A scalar is written back even by the iterations that never changed it, which may be other threads. */
bool hy_promote_in_band(HyArena *arena, HyOps band, bool *narrows) {
  bool changed = hy_promote_inside(arena, hy_innermost(band));
  *narrows = changed && hy_band_from(arena, band.items[0]).count < band.count;
  return changed;
}

HyOps hy_copy_of_band(HyArena *arena, HyOps band, MlirOperation copy) {
  HyOps loops = hy_perfect_nest(arena, copy);
  HY_ASSERT(loops.count >= band.count);
  loops.count = band.count;
  return loops;
}

bool hy_has_host_bounds(HyArena *arena, HyOps band) {
  HY_EACH (loop, band) {
    HyValues values = hy_bounds_values(arena, hy_bounds(arena, *loop));
    HY_EACH (value, values)
      if (hy_launch_around(hy_owner(*value)).ptr && !hy_defined_in(*value, band.items[0]))
        return false;
  }
  return true;
}

double hy_typical_iterations(HyArena *arena, HyOps loops) {
  double iterations = 1;
  HY_EACH (loop, loops)
    iterations *= hy_typical_trips(arena, *loop);
  return iterations;
}

bool hy_may_be_long(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper)
      if (hy_range_of(hy_linear_add(arena, *upper, -1, *lower)).high < 1 << 20)
        return false;
  return hy_trip_count(bounds) < 0;
}
