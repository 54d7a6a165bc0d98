#include "schedule/gpu/mapping.h"

#include "rewrite/partials.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "support/numbers.h"

/* Operations in a body that is copied for each lane, and bytes in an array that is copied for each member. */
enum { MOST_COPIED = 240, LARGEST_REPLICA = 2048, MOST_OWNED_ELEMENTS = 64 };

HyMapping hy_bare_mapping(HyArena *arena, MlirOperation launch) {
  HyOps band = hy_band_of(arena, launch);
  return (HyMapping){launch, band, band.count ? hy_innermost(band) : launch, {.lanes = 1}, 1, 1};
}

/* Roles */

const HySpread *hy_spread_at(const HyMapping *mapping, MlirOperation op) {
  HY_EACH (spread, mapping->spreads)
    if (spread->loops.items[0].ptr == op.ptr)
      return spread;
  return NULL;
}

static const HySpread *spread_around(const HyMapping *mapping, MlirOperation op) {
  HY_EACH (spread, mapping->spreads)
    if (hy_contains(spread->loops.items[0], op))
      return spread;
  return NULL;
}

/* True if all the accesses follow their spreads along the axis, and those cover it in the same way. */
static bool follow_spreads(HyArena *arena, const HyMapping *mapping, HyAccesses accesses, int axis) {
  HyBounds whole = hy_bounds_between(arena, hy_linear_constant(0),
                                     hy_linear_constant(hy_static_size(accesses.items[0].tensor, axis)), 1);
  const HySpread *first = spread_around(mapping, accesses.items[0].op);
  HY_EACH (access, accesses) {
    const HySpread *spread = spread_around(mapping, access->op);
    if (!spread || spread->loops.count != 1 || spread->layout.lanes != first->layout.lanes ||
        !hy_linear_equal(access->index[axis], hy_linear_atom(arena, hy_variable(spread->loops.items[0]))) ||
        !hy_bounds_equal(hy_bounds(arena, spread->loops.items[0]), whole))
      return false;
  }
  return whole.upper.items[0].constant % first->layout.lanes == 0;
}

int hy_owned_axis(HyArena *arena, const HyMapping *mapping, MlirValue tensor) {
  int64_t bytes = hy_is_private(tensor) && hy_defined_in(tensor, mapping->body) ? hy_known_bytes(tensor) : -1;
  if (bytes <= 0 || bytes / hy_bytes(hy_type(tensor)) > (int64_t)MOST_OWNED_ELEMENTS * mapping->members ||
      spread_around(mapping, hy_definer(tensor)))
    return -1;
  HyAccesses accesses = hy_accesses_to(arena, tensor, mapping->body);
  for (int axis = 0; accesses.count && axis < hy_rank(tensor); axis++)
    if (bytes / hy_bytes(hy_type(tensor)) / hy_static_size(tensor, axis) <= MOST_OWNED_ELEMENTS / 4 &&
        follow_spreads(arena, mapping, accesses, axis))
      return axis;
  return -1;
}

bool hy_is_replicated(HyArena *arena, const HyMapping *mapping, MlirValue tensor) {
  if (!hy_is_private(tensor) || !hy_rank(tensor))
    return hy_is_private(tensor);
  HY_EACH (spread, mapping->spreads)
    if (hy_is_written_in(arena, tensor, spread->loops.items[0]))
      return false;
  return hy_known_bytes(tensor) <= LARGEST_REPLICA;
}

HyValues hy_team_arrays(HyArena *arena, const HyMapping *mapping) {
  HyValues arrays = {0};
  HyOps temporaries = hy_collect(arena, mapping->body, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    if (!spread_around(mapping, *temporary) && !hy_is_replicated(arena, mapping, hy_result(*temporary)) &&
        hy_owned_axis(arena, mapping, hy_result(*temporary)) < 0)
      HY_PUSH(arena, &arrays, hy_result(*temporary));
  return arrays;
}

HyRole hy_role_of(HyArena *arena, const HyMapping *mapping, MlirOperation op) {
  if (hy_spread_at(mapping, op))
    return HY_SPREAD;
  bool writes_seen = false;
  bool writes_own = hy_region_count(op) && hy_result_count(op);
  HyOps ops = hy_collect(arena, op, NULL);
  HY_PUSH(arena, &ops, op);
  HY_EACH (inner, ops) {
    bool writes = false;
    MlirValue tensor = hy_touched_tensor(*inner, &writes);
    if (hy_is_loop(*inner) && hy_spread_at(mapping, *inner))
      return HY_TOGETHER;
    if (writes && !hy_is_replicated(arena, mapping, tensor))
      writes_seen = true;
    else if (writes && !hy_defined_in(tensor, op))
      writes_own = true;
  }
  if (!writes_seen)
    return HY_UNIFORM;
  return writes_own ? HY_TOGETHER : HY_LEADER;
}

/* Spreads */

static bool is_accumulator(const HyDependences *dependences, MlirValue tensor) {
  HY_EACH (reduction, dependences->reductions) {
    if (hy_same(reduction->update.store.tensor, tensor))
      return true;
    HY_EACH (companion, reduction->update.companions)
      if (hy_same(companion->tensor, tensor))
        return true;
  }
  return false;
}

static bool only_combines(const HyDependences *dependences) {
  HY_EACH (reduction, dependences->reductions)
    if (!reduction->update.combiner)
      return false;
  return true;
}

/* The team's scalars must stay equal in all members, so the loop may change them only by reducing. */
static bool can_spread(HyArena *arena, MlirOperation loop, const HyDependences *dependences) {
  if (dependences->carry != HY_INDEPENDENT && !hy_reduces_to_scalars(dependences))
    return false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    bool is_scalar = !access->rank && hy_is_private(access->tensor);
    if (access->writes && !hy_defined_in(access->tensor, loop) &&
        is_scalar != is_accumulator(dependences, access->tensor))
      return false;
  }
  return true;
}

bool hy_read_spread(HyArena *arena, MlirOperation root, HySpread *spread) {
  *spread = (HySpread){.dependences = hy_dependences(arena, root, root)};
  if (!can_spread(arena, root, &spread->dependences))
    return false;
  HY_PUSH(arena, &spread->loops, root);
  for (MlirOperation loop = hy_only_child(root); loop.ptr && only_combines(&spread->dependences);
       loop = hy_only_child(loop)) {
    HyDependences inner = hy_dependences(arena, loop, loop);
    if (!hy_can_be_axis(arena, loop, root) || !can_spread(arena, loop, &inner) || !only_combines(&inner))
      break;
    HY_PUSH(arena, &spread->loops, loop);
  }
  spread->layout = (HyLayout){.lanes = 1};
  return true;
}

bool hy_read_spread_marks(HyArena *arena, HySpread *spread) {
  int64_t axis = hy_int_attr(spread->loops.items[0], HY_SPREAD_AXIS, -1);
  int64_t lanes = hy_int_attr(spread->loops.items[0], HY_SPREAD_LANES, 0);
  if (axis < 0 || axis >= spread->loops.count || lanes < 1 || lanes > HY_MOST_GPU_LANES || (lanes & (lanes - 1)) ||
      (lanes > 1 && !hy_can_have_lanes(arena, spread->loops, (int)axis)))
    return false;
  spread->layout = (HyLayout){(int)axis, (int)axis, (int)lanes};
  return true;
}

/* Limits */

bool hy_can_have_lanes(HyArena *arena, HyOps loops, int axis) {
  HyOps ops = hy_collect(arena, hy_innermost(loops), NULL);
  HY_EACH (op, ops)
    if (hy_is(*op, HY_MEMREF_ALLOCA) && hy_rank(hy_result(*op)))
      return false;
  return ops.count <= MOST_COPIED && !hy_bounds_follow(arena, loops, loops.items[axis]);
}

bool hy_has_even_lanes(HyArena *arena, MlirOperation loop, int lanes) {
  HyBounds bounds = hy_bounds(arena, loop);
  return bounds.lower.count == 1 && bounds.lower.items[0].constant % lanes == 0 && hy_trip_count(bounds) % lanes == 0 &&
         hy_trip_count(bounds) > 0;
}

bool hy_can_have_team_lanes(HyArena *arena, const HyMapping *mapping) {
  MlirOperation loop = mapping->band.items[mapping->layout.wide];
  return hy_has_even_lanes(arena, loop, mapping->layout.lanes) && !hy_bounds_follow(arena, mapping->band, loop) &&
         hy_collect(arena, mapping->body, NULL).count <= MOST_COPIED && !hy_team_arrays(arena, mapping).count &&
         !hy_collect(arena, mapping->body, HY_HYBRID_CHECK).count;
}

/* A team past the end of the band goes through its block's barriers with values that mean nothing. So these must not
 * steer it: no check and no loop may depend on them. */
static bool can_idle(HyArena *arena, const HyMapping *mapping, MlirOperation parent, bool is_together) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      if (hy_is(op, HY_HYBRID_CHECK))
        return false;
      HyRole role = hy_region_count(op) && is_together ? hy_role_of(arena, mapping, op) : HY_UNIFORM;
      if (!hy_region_count(op) || role == HY_SPREAD || role == HY_LEADER)
        continue;
      for (int i = 0; i < hy_operand_count(op) && (role == HY_TOGETHER || hy_is_loop(op)); i++) {
        MlirValue value = hy_operand(op, i);
        bool is_inner_variable = hy_loop_of(value).ptr && !hy_contains(hy_owner(value), mapping->body);
        if (hy_defined_in(value, mapping->band.items[0]) && !is_inner_variable)
          return false;
      }
      if (!can_idle(arena, mapping, op, role == HY_TOGETHER))
        return false;
    }
  return true;
}

bool hy_can_share_blocks(HyArena *arena, const HyMapping *mapping) {
  HY_EACH (loop, mapping->band) {
    HyBounds bounds = hy_bounds(arena, *loop);
    if (bounds.upper.count > 1 || hy_bounds_inside(bounds, mapping->band.items[0]))
      return false;
  }
  return mapping->band.count && can_idle(arena, mapping, mapping->body, true);
}

static int64_t array_bytes(HyArena *arena, const HyMapping *mapping) {
  int64_t bytes = 0;
  HyValues arrays = hy_team_arrays(arena, mapping);
  HY_EACH (array, arrays)
    bytes += hy_known_bytes(*array) < 0 ? 0 : hy_min(hy_known_bytes(*array), HY_TEAM_BYTES) + HY_WIDEST_GPU_ACCESS;
  return bytes;
}

/* The shared memory through which partial results pass, at most. */
static int64_t exchange_bytes(const HyMapping *mapping) {
  int64_t values = 0;
  HY_EACH (spread, mapping->spreads)
    HY_EACH (reduction, spread->dependences.reductions)
      values += reduction->update.combiner ? 1 : 2 + reduction->update.companions.count;
  int64_t slots = (int64_t)mapping->teams * mapping->members / (mapping->across ? 1 : HY_WARP_THREADS);
  return values * mapping->layout.lanes * hy_round_up(slots * 8, HY_WIDEST_GPU_ACCESS);
}

bool hy_fits_shared_memory(HyArena *arena, const HyMapping *mapping) {
  return (mapping->teams == 1 || array_bytes(arena, mapping) * mapping->teams <= HY_TEAM_BYTES) &&
         exchange_bytes(mapping) <= HY_SHARED_BYTES - HY_TEAM_BYTES;
}
