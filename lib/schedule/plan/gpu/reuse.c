#include "schedule/plan/gpu/reuse.h"

#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"

#include <math.h>

/* In additions: an instruction for the first-level cache, a byte from there, and a byte from the device's memory. */
static const double ACCESS_COST = 4, CACHED_BYTE_COST = 1, BYTE_COST = 10;
static const double CLEARLY_CHEAPER = 0.65;

enum { MOST_LANES = 8, MOST_COMPARED = 256 };

typedef struct Costing {
  HyArena *arena;
  const HyMapping *mapping;
  HyLayout layout;
  MlirValue variable;
  HyAccesses accesses;
  HyMap own; /* The values that each lane computes for itself. */
} Costing;

static bool has_own_operand(const Costing *c, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_map_get(&c->own, hy_operand(op, i).ptr))
      return true;
  return false;
}

/* True if the next lane reads the same element by another load, as in a stencil. */
static bool is_passed_on(const Costing *c, const HyAccess *load) {
  HyLinear *index = HY_NEW(c->arena, HyLinear, load->rank);
  HyLinear next = hy_linear_shift(hy_linear_atom(c->arena, c->variable), 1);
  for (int axis = 0; axis < load->rank; axis++)
    index[axis] = hy_linear_substitute(c->arena, load->index[axis], c->variable, next);
  HyAccess shifted = {load->op, load->tensor, false, load->rank, index};
  HY_EACH (other, c->accesses)
    if (!other->writes && other->op.ptr != load->op.ptr && hy_same_address(other, &shifted))
      return true;
  return false;
}

static double cost_of(Costing *c, MlirOperation op) {
  double lanes = c->layout.lanes, cost = hy_operation_weight(op);
  bool is_own = hy_is(op, HY_MEMREF_ALLOCA) || has_own_operand(c, op) || (hy_region_count(op) && hy_result_count(op));
  HyAccess access;
  if (hy_is_loop(op) && is_own)
    hy_map_put(c->arena, &c->own, hy_variable(op).ptr, op.ptr);
  /* Indices and conditions mostly fold into the instructions that use them. */
  bool is_index = hy_is_pure(op) && (mlirTypeIsAIndex(hy_type(hy_result(op))) || hy_bits(hy_type(hy_result(op))) == 1);
  if (is_index || hy_region_count(op) || (hy_access_of(c->arena, op, &access) && hy_is_private(access.tensor))) {
    cost = 0;
  } else if (hy_is_load(op) || hy_is_store(op)) {
    bool is_wide = c->layout.wide == c->layout.fast && fabs(hy_stride(c->arena, &access, c->variable)) == 1;
    is_own &= access.writes || !hy_address_uses(&access, c->variable) || !is_passed_on(c, &access);
    cost = fmax(ACCESS_COST / (is_wide && is_own ? lanes : 1), CACHED_BYTE_COST * hy_bytes(hy_type(access.tensor)));
  }
  for (int i = 0; is_own && i < hy_result_count(op); i++)
    hy_map_put(c->arena, &c->own, mlirOperationGetResult(op, i).ptr, op.ptr);
  return is_own ? cost : cost / lanes;
}

/* For all the iterations of the band's innermost loop. */
static double cost_with(HyArena *arena, const HyMapping *mapping, HyLayout layout) {
  Costing c = {arena, mapping, layout, hy_variable(mapping->band.items[layout.wide]),
               hy_accesses_in(arena, mapping->body)};
  hy_map_put(arena, &c.own, c.variable.ptr, c.variable.ptr);
  double cost = 0;
  HyOps ops = hy_collect(arena, mapping->body, NULL);
  HY_EACH (op, ops)
    cost += cost_of(&c, *op) * hy_typical_executions(arena, *op, mapping->body);
  return cost;
}

/* The same, if each tensor is read or written once. */
static double memory_cost(HyArena *arena, const HyMapping *mapping) {
  double bytes = 0;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, mapping->body);
  HY_EACH (group, groups)
    bytes += hy_is_private(group->items[0].tensor) ? 0 : hy_typical_bytes(arena, group->items[0].tensor);
  return BYTE_COST * bytes * hy_typical_trips(arena, mapping->body) /
         fmax(hy_typical_iterations(arena, mapping->band), 1);
}

HyLayout hy_layout_for_reuse(HyArena *arena, const HyMapping *mapping) {
  HyLayout best = mapping->layout;
  double spare = hy_typical_iterations(arena, mapping->band) / hy_device_threads(mapping->launch);
  if (mapping->band.count < 2 || spare < MOST_LANES || hy_accesses_in(arena, mapping->body).count > MOST_COMPARED ||
      hy_collect(arena, mapping->body, HY_MEMREF_ATOMIC_RMW).count)
    return best;
  double least = CLEARLY_CHEAPER * cost_with(arena, mapping, best);
  if (least < CLEARLY_CHEAPER * memory_cost(arena, mapping))
    return best;
  for (int axis = 0; axis < mapping->band.count; axis++) {
    MlirOperation loop = mapping->band.items[axis];
    HyLayout layout = {best.fast, axis, MOST_LANES};
    if (!hy_has_even_lanes(arena, loop, layout.lanes) && hy_typical_trips(arena, loop) < 8 * MOST_LANES)
      layout.lanes /= 2;
    if (axis == best.fast || hy_typical_trips(arena, loop) < layout.lanes ||
        !hy_can_have_lanes(arena, mapping->band, axis))
      continue;
    double cost = cost_with(arena, mapping, layout);
    best = cost < least ? layout : best;
    least = fmin(least, cost);
  }
  return best;
}
