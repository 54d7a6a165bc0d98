/* Deals the positions of a launch's band to blocks and teams. */
#include "ir/diagnostics.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/flatten.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/team.h"

/* Loads under padding guards then merge with their neighbours, and none waits for the branch before it. */
static void flatten_padding(HyArena *arena, MlirOperation parent, MlirOperation launch) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      if (!hy_is_padding_guard(arena, op) || !hy_flatten_branch(arena, op, launch))
        flatten_padding(arena, op, launch);
    }
}

static void map_to_one_block(HyArena *arena, const HyMapping *mapping) {
  MlirOperation launch = mapping->launch;
  HyLinear thread = hy_thread_id(arena, launch);
  hy_size_launch(arena, launch, hy_linear_constant(1), mapping->spreads.count ? mapping->members : HY_WARP_THREADS);
  if (mapping->spreads.count) {
    hy_form_team(arena, &(HyTeam){mapping, hy_linear_constant(0), thread});
    return;
  }
  HyOps statements = hy_statements(arena, hy_body(launch));
  HyBuilder b = hy_at_start(arena, hy_body(launch));
  b = hy_open_guard(&b, hy_below(&b, thread, hy_linear_constant(1)));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
}

static void remark_on(const HyMapping *mapping) {
  HY_EACH (loop, mapping->band)
    if (mapping->members > 1)
      hy_remark(*loop, "parallel", "on teams of %d threads", mapping->members);
    else
      hy_remark(*loop, "parallel", "on blocks of %d threads", mapping->teams);
  if (mapping->layout.lanes > 1)
    hy_remark(mapping->band.items[mapping->layout.wide],
              mapping->layout.wide == mapping->layout.fast ? "vectorized" : "jam", "%d", mapping->layout.lanes);
}

/* Those that `privatise` has named, as far as shared memory has room. */
static HyValues copied_tensors(HyArena *arena, const HyMapping *mapping) {
  HyValues copied = {0};
  int64_t room = mapping->across || hy_team_arrays(arena, mapping).count ? 0 : HY_TEAM_BYTES;
  HyValues tensors = hy_atomic_tensors(arena, mapping->launch);
  for (int i = 0; i < tensors.count; i++) {
    int64_t bytes = hy_known_bytes(tensors.items[i]);
    if (hy_int_attr(mapping->launch, HY_COPIED, 0) >> i & 1 && bytes > 0 && bytes <= room - HY_WIDEST_GPU_ACCESS) {
      HY_PUSH(arena, &copied, tensors.items[i]);
      room -= bytes + HY_WIDEST_GPU_ACCESS;
    }
  }
  return copied;
}

static void map_band(HyArena *arena, const HyMapping *mapping) {
  MlirOperation launch = mapping->launch;
  MlirOperation root = mapping->band.items[0];
  int threads = mapping->teams * mapping->members;
  remark_on(mapping);
  if (mapping->members > 1 && hy_loop_depth(mapping->body) > 1)
    hy_avoid_spills(launch);
  HyValues copied = copied_tensors(arena, mapping);
  HyBuilder outside = hy_before(arena, hy_has_host_bounds(arena, mapping->band) ? launch : root);
  HySpace space = hy_space(&outside, mapping->band, root, mapping->layout);
  HyBuilder b = hy_before(arena, root);
  HyLinear block = hy_open_blocks(&b, launch, hy_groups_of(arena, space.total, mapping->teams), threads);
  HyLinear thread = hy_thread_id(arena, launch);
  HyLinear near = hy_linear_constant(mapping->across ? mapping->teams : mapping->members);
  HyTeam team = {mapping};
  *(mapping->across ? &team.number : &team.member) = hy_remainder(&b, thread, near);
  *(mapping->across ? &team.member : &team.number) = hy_quotient(&b, thread, near);
  HyLinear position = hy_linear_add(arena, team.number, mapping->teams, block);
  team.is_active = mapping->teams > 1 ? hy_below(&b, position, space.total) : HY_NO_VALUE;
  if (mapping->members == 1) {
    hy_emit_position(hy_open_guard(&b, team.is_active), &space, position, true);
  } else {
    if (team.is_active.ptr)
      position = hy_least(&b, position, hy_greatest(&b, hy_linear_shift(space.total, -1), hy_linear_constant(0)));
    bool shares = hy_form_team(arena, &team);
    hy_emit_position(b, &space, position, true);
    if (shares && b.block.ptr != mlirOperationGetBlock(root).ptr)
      hy_barrier(&b);
  }
  hy_erase(root);
  HY_EACH (tensor, copied)
    hy_copy_for_each_block(arena, launch, *tensor, threads);
}

void hy_map_launch(HyArena *arena, const HyMapping *mapping) {
  HY_ASSERT(!hy_is_mapped(mapping->launch) && (mapping->members > 1) == (mapping->spreads.count > 0));
  if (mapping->band.count) {
    flatten_padding(arena, mapping->body, mapping->launch);
    map_band(arena, mapping);
  } else {
    map_to_one_block(arena, mapping);
  }
  hy_finish_mapping(arena, mapping->launch);
}
