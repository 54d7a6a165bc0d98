#include "schedule/gpu/scratch.h"

#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"
#include "support/numbers.h"

enum { LENGTH_BITS = 31, COUNT_BITS = 56 };

bool hy_find_size_limit(HyArena *arena, MlirValue size, MlirOperation root, HyLinear *limit) {
  int64_t floor = 0;
  while (hy_defined_in(size, root) && hy_is(hy_definer(size), HY_ARITH_MAXSI) &&
         hy_constant_int(hy_operand(hy_definer(size), 1), &floor) && floor <= 0)
    size = hy_operand(hy_definer(size), 0);
  return hy_find_limit(arena, hy_linear_exact(arena, size), root, limit);
}

bool hy_find_size_values(HyArena *arena, MlirOperation op, HyValues *values) {
  HyOps temporaries = hy_collect(arena, op, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    for (int i = 0; i < hy_operand_count(*temporary); i++) {
      HyLinear limit;
      if (!hy_find_size_limit(arena, hy_operand(*temporary, i), op, &limit))
        return false;
      hy_linear_values(arena, limit, values);
    }
  return true;
}

static HyLinear at_least_one(HyBuilder *b, HyLinear x) {
  return hy_greatest(b, x, hy_linear_constant(1));
}

/* The same value, about which nothing is known but that it is a count. The analysis would otherwise follow all the
 * arithmetic behind it, and a temporary would take the greatest size that this allows. */
static HyLinear opaque(HyBuilder *b, HyLinear count, int bits) {
  if (!count.count)
    return count;
  MlirValue value = hy_linear_value(b, count);
  return hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_ANDI, value, hy_index(b, (INT64_C(1) << bits) - 1)));
}

/* For one iteration of the outermost loop. What cannot be told before the band counts as 1. */
static HyLinear scratch_bytes(HyBuilder *b, HyOps band, MlirOperation around, int64_t more, int64_t budget) {
  HyArena *arena = b->arena;
  HyLinear bytes = hy_linear_constant(more);
  HyOps temporaries = hy_collect(arena, hy_innermost(band), HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    MlirValue tensor = hy_result(*temporary);
    HyLinear own = hy_linear_constant(hy_rank(tensor) ? hy_bytes(hy_type(tensor)) : 0);
    for (int axis = 0; axis < hy_rank(tensor); axis++) {
      HyLinear size;
      if (hy_find_size_limit(arena, hy_size(b, tensor, axis), around, &size))
        own = hy_product(b, own, at_least_one(b, size));
    }
    bytes = hy_least(b, hy_linear_add(arena, bytes, 1, own), hy_linear_constant(budget));
  }
  HySpace inner = hy_space(b, (HyOps){band.items + 1, band.count - 1, 0}, band.items[0], (HyLayout){.lanes = 1});
  return at_least_one(b, hy_product(b, bytes, inner.total));
}

bool hy_limit_scratch(HyArena *arena, HyOps band, MlirOperation around, int64_t more, int64_t budget) {
  MlirOperation loop = band.items[0];
  HyBounds bounds = hy_bounds(arena, loop);
  if (bounds.step != 1 || !hy_has_modest_bounds(arena, loop))
    return false;
  HyBuilder b = hy_before(arena, around);
  b.location = hy_unnamed(b.location);
  HyLinear first;
  HyLinear count = hy_count_iterations(&b, bounds, &first);
  HyLinear each = scratch_bytes(&b, band, around, more, budget);
  HyLinear length = at_least_one(&b, hy_quotient(&b, hy_linear_constant(budget), each));
  if (hy_range_of(count).high <= hy_range_of(length).low)
    return true;
  hy_remark(loop, "strips", "it runs a strip at a time, to bound the memory for temporaries");
  length = opaque(&b, hy_least(&b, length, at_least_one(&b, count)), LENGTH_BITS);
  HyLinear strips = hy_quotient(&b, hy_linear_shift(hy_linear_add(arena, count, 1, length), -1), length);
  MlirOperation outer = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), opaque(&b, strips, COUNT_BITS), 1));
  hy_set_flag(outer, HY_HOST);
  b = hy_at_end(arena, hy_body(outer));
  HyLinear done = hy_product(&b, hy_linear_atom(arena, hy_variable(outer)), length);
  HyLinear start = hy_linear_add(arena, first, 1, count.count || length.count ? opaque(&b, done, COUNT_BITS) : done);
  /* A temporary is sized by the bound with the smaller range, so a short loop must not keep its own. */
  bool has_own_end = length.count && hy_range_of(count).high <= hy_range_of(length).high;
  if (has_own_end) {
    length = opaque(&b, hy_least(&b, length, hy_linear_add(arena, count, -1, done)), LENGTH_BITS);
    bounds.upper.count = 0;
  }
  hy_insert(&b, around);
  HyBounds strip = hy_bounds_between(arena, start, hy_linear_add(arena, start, 1, length), 1);
  HY_EACH (upper, bounds.upper)
    strip = hy_bounds_below(arena, strip, *upper);
  hy_set_bounds(arena, loop, strip);
  return true;
}

HyValues hy_arrays_of(HyArena *arena, MlirOperation launch) {
  HyValues arrays = {0};
  HyOps temporaries = hy_collect(arena, launch, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    if (hy_rank(hy_result(*temporary)))
      HY_PUSH(arena, &arrays, hy_result(*temporary));
  return arrays;
}

const char *hy_array_obstacle(HyArena *arena, MlirOperation launch, const HyMapping *teams) {
  int64_t room = HY_TEAM_BYTES;
  HyValues arrays = hy_arrays_of(arena, launch);
  HY_EACH (array, arrays) {
    if (teams && hy_owned_axis(arena, teams, *array) >= 0)
      continue;
    int64_t bytes = hy_known_bytes(*array);
    room -= hy_min(bytes, HY_TEAM_BYTES) + HY_WIDEST_GPU_ACCESS;
    if (bytes < 0 || room < 0)
      return hy_format(arena, "a block may have no room for '%s'; move it with 'scratch' first",
                       hy_tensor_name(arena, *array));
  }
  return NULL;
}

/* NULL if one is missing. */
static HyLinear *find_limits(HyArena *arena, MlirOperation launch, MlirValue tensor) {
  HyBuilder b = hy_before(arena, launch);
  HyLinear *limits = HY_NEW(arena, HyLinear, hy_rank(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    if (!hy_find_size_limit(arena, hy_size(&b, tensor, axis), launch, &limits[axis]))
      return NULL;
  return limits;
}

/* Where threads each have a part, the parts interleave so that their accesses coalesce. */
static void move_to_host(HyArena *arena, MlirOperation launch, const HySpace *space, MlirValue tensor,
                         const HyLinear *limits, bool interleave) {
  HyBuilder b = hy_before(arena, launch);
  b.location = mlirValueGetLocation(tensor);
  int rank = hy_rank(tensor);
  int axes = space->axes.count;
  int own = interleave ? 0 : axes;
  HyLinear *sizes = HY_NEW(arena, HyLinear, rank + axes);
  HyLinear *index = HY_NEW(arena, HyLinear, rank + axes);
  for (int i = 0; i < axes; i++) {
    const HyAxis *axis = &space->axes.items[i];
    int place = interleave ? rank + i : i;
    HyLinear offset = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(axis->loop)), -1, axis->first);
    sizes[place] = axis->chunks;
    index[place] = hy_linear_floordiv(arena, offset, axis->step);
  }
  for (int axis = 0; axis < rank; axis++)
    sizes[own + axis] = hy_greatest(&b, limits[axis], hy_linear_constant(0));
  MlirValue room = hy_temporary(&b, hy_element_type(hy_type(tensor)), rank + axes, sizes);
  HyAccesses accesses = hy_accesses_to(arena, tensor, launch);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access);
    for (int axis = 0; axis < rank; axis++)
      index[own + axis] = access->index[axis];
    hy_redirect(arena, access->op, room, index, true);
  }
  hy_remark(launch, "scratch", "'%s' is kept in device memory", hy_tensor_name(arena, tensor));
  hy_erase(hy_definer(tensor));
}

/* Without parts, the analysis finds that the iterations share the temporary, and they run in order. */
const char *hy_move_to_device_memory(HyArena *arena, MlirOperation launch, HyOps band, HyValues arrays, bool interleave,
                                     int64_t budget) {
  HyLinear **limits = HY_NEW(arena, HyLinear *, arrays.count);
  for (int i = 0; i < arrays.count; i++)
    if (!(limits[i] = find_limits(arena, launch, arrays.items[i])))
      return hy_format(arena, "no limit to the size of '%s' is known before its launch",
                       hy_tensor_name(arena, arrays.items[i]));
  bool has_parts = band.count && hy_has_host_bounds(arena, band);
  if (has_parts)
    hy_limit_scratch(arena, band, launch, 0, budget);
  /* Bounds that follow a strip's may no longer have a limit. */
  for (int i = 1; has_parts && i < band.count; i++)
    band.count = hy_can_be_axis(arena, band.items[i], band.items[0]) ? band.count : i;
  HyBuilder b = hy_before(arena, launch);
  HySpace space = has_parts ? hy_space(&b, band, band.items[0], (HyLayout){.lanes = 1}) : (HySpace){0};
  for (int i = 0; i < arrays.count; i++)
    move_to_host(arena, launch, &space, arrays.items[i], limits[i], interleave);
  return NULL;
}
