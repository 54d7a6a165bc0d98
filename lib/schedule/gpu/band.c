#include "schedule/gpu/band.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "rewrite/promote.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"
#include "support/numbers.h"

#include <math.h>

enum { SECTOR_BYTES = 32, MOST_LANES = 8, LENGTH_BITS = 31, COUNT_BITS = 56 };

static bool has_atomic_form(const HyReduction *reduction) {
  MlirType element = hy_element_type(hy_type(reduction->update.store.tensor));
  return reduction->whole && reduction->update.combiner && hy_bits(element) >= 32 && !mlirTypeIsAIndex(element);
}

/* Sums into fixed places are better served by partial results, and a band that is wide and coalesces by nothing. */
bool hy_wants_atomics(HyArena *arena, HyOps band, MlirOperation loop) {
  HyDependences dependences = hy_dependences(arena, loop, loop);
  bool scatters = false;
  HY_EACH (reduction, dependences.reductions) {
    if (!has_atomic_form(reduction))
      return false;
    scatters |= hy_address_inside(&reduction->update.store, loop);
  }
  if (!scatters || hy_typical_trips(arena, loop) < hy_gpu_around(loop).atomic_trips)
    return false;
  return hy_typical_iterations(arena, band) < hy_device_threads(loop) ||
         hy_access_cost(arena, loop, loop) <
             0.9 * hy_access_cost(arena, loop, band.items[hy_fastest_axis(arena, band)]);
}

static HyOps find_band(HyArena *arena, MlirOperation root, bool with_atomics) {
  HyOps band = {0};
  for (MlirOperation loop = root; loop.ptr && hy_can_be_axis(arena, loop, root); loop = hy_only_child(loop)) {
    if (!hy_is_independent(arena, loop, loop) && !(with_atomics && hy_wants_atomics(arena, band, loop)))
      break;
    HY_PUSH(arena, &band, loop);
  }
  return band;
}

HyOps hy_band_from(HyArena *arena, MlirOperation loop) {
  return find_band(arena, loop, false);
}

HyOps hy_atomic_band_from(HyArena *arena, MlirOperation loop) {
  return find_band(arena, loop, true);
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

HyOps hy_promoted_band_of(HyArena *arena, MlirOperation launch) {
  HyOps band = hy_band_of(arena, launch);
  if (!band.count)
    hy_promote_inside(arena, launch);
  if (!band.count || !hy_loop_depth(hy_innermost(band)))
    return band;
  HyBuilder b = hy_after(arena, band.items[0]);
  MlirOperation original = hy_clone(&b, band.items[0], &(HyMap){0});
  if (!hy_promote_inside(arena, hy_innermost(band)) || hy_band_from(arena, band.items[0]).count >= band.count) {
    hy_erase(original);
    return band;
  }
  hy_erase(band.items[0]);
  return hy_band_from(arena, original);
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

bool hy_is_heavy(HyArena *arena, MlirOperation loop) {
  return hy_typical_work(arena, loop) >= hy_gpu_around(loop).launch_work || hy_may_be_long(arena, loop);
}

bool hy_holds_parallel_work(HyArena *arena, MlirOperation op) {
  HyOps children = hy_child_loops(arena, op);
  HY_EACH (child, children)
    if ((hy_is_heavy(arena, *child) && hy_dependences(arena, *child, *child).carry != HY_SEQUENTIAL) ||
        hy_holds_parallel_work(arena, *child))
      return true;
  return false;
}

/* Coalescing */

/* An inner loop that starts from the variable moves along with it. */
static double signed_stride(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  double stride = hy_stride(arena, access, hy_variable(loop));
  for (MlirOperation inner = hy_parent(access->op); inner.ptr != loop.ptr && hy_contains(loop, inner);
       inner = hy_parent(inner)) {
    int64_t scale =
        hy_is_loop(inner) ? hy_linear_scale_of(hy_bounds(arena, inner).lower.items[0], hy_variable(loop)) : 0;
    if (scale)
      stride += (double)scale * hy_stride(arena, access, hy_variable(inner));
  }
  return stride;
}

static double element_stride(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  return fabs(signed_stride(arena, access, loop)) * (double)hy_bounds(arena, loop).step;
}

/* One that stays in place is loaded once, outside the loops that do not move it. */
static double executions_of(HyArena *arena, const HyAccess *access, MlirOperation root) {
  MlirOperation op = access->op;
  while (hy_parent(op).ptr != root.ptr && !(hy_is_loop(hy_parent(op)) && hy_address_inside(access, hy_parent(op))))
    op = hy_parent(op);
  return hy_typical_executions(arena, op, root);
}

double hy_access_cost(HyArena *arena, MlirOperation root, MlirOperation loop) {
  double cost = 0;
  HyAccesses accesses = hy_accesses_in(arena, root);
  HY_EACH (access, accesses) {
    if (!access->rank || hy_is_private(access->tensor))
      continue;
    double stride = element_stride(arena, access, loop);
    double most = fmax(4, (double)SECTOR_BYTES / hy_bytes(hy_type(access->tensor)));
    double each = stride > 0 ? fmin(stride, most) : 0.25;
    cost += each * (access->writes ? 1.5 : 1) * executions_of(arena, access, root);
  }
  return cost;
}

int hy_fastest_axis(HyArena *arena, HyOps loops) {
  int best = 0;
  double least = INFINITY;
  for (int i = loops.count - 1; i >= 0; i--) {
    double cost = hy_access_cost(arena, loops.items[0], loops.items[i]);
    if (cost < 0.9 * least) {
      least = cost;
      best = i;
    }
  }
  return best;
}

bool hy_allows_width(MlirValue tensor, int axis, int lanes) {
  MlirType element = hy_element_type(hy_type(tensor));
  int64_t stride = 0;
  if (hy_bits(element) < 8 || mlirTypeIsAIndex(element) || !hy_static_stride(tensor, axis, &stride) || stride != 1)
    return false;
  for (int other = 0; other < hy_rank(tensor); other++)
    if (other != axis && hy_static_stride(tensor, other, &stride) && stride % lanes)
      return false;
  return true;
}

int hy_natural_lanes(HyArena *arena, MlirOperation loop) {
  int widest = 0;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    int bytes = hy_bytes(hy_type(access->tensor));
    int lanes = (int)hy_min(HY_WIDEST_GPU_ACCESS / bytes, MOST_LANES);
    for (int axis = 0; axis < access->rank && !hy_is_private(access->tensor); axis++) {
      int64_t scale = hy_linear_scale_of(access->index[axis], hy_variable(loop));
      if (scale && scale >= -2 && scale <= 2 && hy_allows_width(access->tensor, axis, (int)hy_min(lanes, 4)))
        widest = (int)hy_max(widest, bytes);
    }
  }
  return widest && hy_bounds(arena, loop).step == 1 ? (int)hy_min(HY_WIDEST_GPU_ACCESS / widest, MOST_LANES) : 1;
}

/* Scratch memory */

bool hy_find_size_limit(HyArena *arena, MlirValue size, MlirOperation root, HyLinear *limit) {
  int64_t floor = 0;
  while (hy_defined_in(size, root) && hy_is(hy_definer(size), HY_ARITH_MAXSI) &&
         hy_constant_int(hy_operand(hy_definer(size), 1), &floor) && floor <= 0)
    size = hy_operand(hy_definer(size), 0);
  return hy_find_limit(arena, hy_linear_exact(arena, size), root, limit);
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
static HyLinear scratch_bytes(HyBuilder *b, HyOps band, MlirOperation around, double more) {
  HyArena *arena = b->arena;
  HyLinear bytes = hy_linear_constant((int64_t)more);
  HyOps temporaries = hy_collect(arena, hy_innermost(band), HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    MlirValue tensor = hy_result(*temporary);
    HyLinear own = hy_linear_constant(hy_rank(tensor) ? hy_bytes(hy_type(tensor)) : 0);
    for (int axis = 0; axis < hy_rank(tensor); axis++) {
      HyLinear size;
      if (hy_find_size_limit(arena, hy_size(b, tensor, axis), around, &size))
        own = hy_product(b, own, at_least_one(b, size));
    }
    bytes = hy_least(b, hy_linear_add(arena, bytes, 1, own), hy_linear_constant(hy_gpu_around(around).scratch_bytes));
  }
  HySpace inner = hy_space(b, (HyOps){band.items + 1, band.count - 1, 0}, band.items[0], (HyLayout){.lanes = 1});
  return at_least_one(b, hy_product(b, bytes, inner.total));
}

bool hy_limit_scratch(HyArena *arena, HyOps band, MlirOperation around, double more) {
  MlirOperation loop = band.items[0];
  HyBounds bounds = hy_bounds(arena, loop);
  if (bounds.step != 1 || !hy_has_modest_bounds(arena, loop))
    return false;
  HyBuilder b = hy_before(arena, around);
  b.location = hy_unnamed(b.location);
  HyLinear first;
  HyLinear count = hy_count_iterations(&b, bounds, &first);
  HyLinear budget = hy_linear_constant(hy_gpu_around(loop).scratch_bytes);
  HyLinear length = at_least_one(&b, hy_quotient(&b, budget, scratch_bytes(&b, band, around, more)));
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
