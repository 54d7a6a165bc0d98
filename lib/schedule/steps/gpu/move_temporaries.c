/* Needs: launches of one thread, in which the host can limit the size of every temporary.
 * Leaves: in each only temporaries that fit a thread's stack or a team's shared memory. The others are declared on the
 * host, with a part for each iteration of the band, which runs a strip at a time if those are many. */
#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/plan.h"

#include "rewrite/tidy.h"
#include "support/numbers.h"

static bool is_among(HyValues values, MlirValue value) {
  HY_EACH (each, values)
    if (hy_same(*each, value))
      return true;
  return false;
}

static HyValues find_large(HyArena *arena, MlirOperation launch, HyValues team_arrays) {
  HyValues large = {0};
  HyGpu gpu = hy_gpu_around(launch);
  int64_t room = hy_min(gpu.team_bytes, HY_TEAM_BYTES);
  int64_t own_room = 2 * (int64_t)gpu.own_bytes;
  HyOps temporaries = hy_collect(arena, launch, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    MlirValue tensor = hy_result(*temporary);
    int64_t bytes = hy_known_bytes(tensor);
    if (!hy_rank(tensor))
      continue;
    bool is_shared = is_among(team_arrays, tensor);
    bool fits =
        bytes >= 0 && bytes + HY_WIDEST_GPU_ACCESS <= room && (is_shared || bytes <= hy_min(gpu.own_bytes, own_room));
    if (!fits) {
      HY_PUSH(arena, &large, tensor);
      continue;
    }
    room -= bytes + HY_WIDEST_GPU_ACCESS;
    own_room -= is_shared ? 0 : bytes;
  }
  return large;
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
static bool place(HyArena *arena, MlirOperation launch) {
  if (!find_large(arena, launch, (HyValues){0}).count)
    return false;
  HyOps band = hy_promoted_band_of(arena, launch);
  HyPlan plan = hy_plan_launch(arena, launch, band);
  HyValues large = find_large(arena, launch, plan.members > 1 ? hy_team_arrays(arena, &plan) : (HyValues){0});
  HyLinear **limits = HY_NEW(arena, HyLinear *, large.count);
  for (int i = 0; i < large.count; i++)
    if (!(limits[i] = find_limits(arena, launch, large.items[i])))
      return true;
  bool has_parts = large.count && band.count && hy_has_host_bounds(arena, band);
  if (has_parts)
    hy_limit_scratch(arena, band, launch, 0);
  HyBuilder b = hy_before(arena, launch);
  HySpace space = has_parts ? hy_space(&b, band, band.items[0], (HyLayout){.lanes = 1}) : (HySpace){0};
  for (int i = 0; i < large.count; i++)
    move_to_host(arena, launch, &space, large.items[i], limits[i], plan.members == 1 || plan.across);
  return true;
}

static bool move_temporaries(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= place(arena, *launch);
  return changed;
}

static bool run(HyArena *arena, MlirOperation function) {
  hy_edit(arena, function, move_temporaries, true);
  HyOps temporaries = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  HY_EACH (op, temporaries)
    if (hy_operand_count(*op) && hy_launch_around(*op).ptr) {
      hy_error(mlirOperationGetLocation(*op), "no limit to this temporary's size is known before its launch");
      return false;
    }
  return true;
}

const HyPass hy_gpu_move_temporaries = {
    .name = "hybrid-gpu-move-temporaries",
    .summary = "Move the temporaries that a thread or a block cannot hold to device memory",
    .anchor = HY_FUNC_FUNC,
    .run = run};
