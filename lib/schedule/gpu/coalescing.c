#include "schedule/gpu/coalescing.h"

#include "analysis/estimate.h"
#include "analysis/variation.h"
#include "schedule/gpu/launch.h"
#include "support/numbers.h"

#include <math.h>

enum { SECTOR_BYTES = 32, MOST_LANES = 8 };

static bool starts_from_a_value_in(HyArena *arena, MlirOperation inner, MlirOperation loop) {
  HyLinear start = hy_bounds(arena, inner).lower.items[0];
  HyVariation variation = hy_linear_inside(start, loop) ? hy_variation(arena, loop) : (HyVariation){0};
  HY_EACH (term, start)
    if (term->value.ptr && hy_definer(term->value).ptr && hy_varies(&variation, term->value))
      return true;
  return false;
}

/* An inner loop that starts from the variable moves along with it. */
static double signed_stride(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  double stride = hy_stride(arena, access, hy_variable(loop));
  for (MlirOperation inner = hy_parent(access->op); inner.ptr != loop.ptr && hy_contains(loop, inner);
       inner = hy_parent(inner)) {
    int64_t scale =
        hy_is_loop(inner) ? hy_linear_scale_of(hy_bounds(arena, inner).lower.items[0], hy_variable(loop)) : 0;
    bool is_loaded = hy_is_loop(inner) && !scale && starts_from_a_value_in(arena, inner, loop);
    if (is_loaded && hy_stride(arena, access, hy_variable(inner)) != 0)
      return hy_scattered;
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
