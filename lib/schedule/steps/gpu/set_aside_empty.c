/* Needs: launches of one thread.
 * Leaves: where a padding guard protects loads from a tensor that may be empty, a copy of the launch for that case. In
 * the other copy the loads can be clamped, and need no branch. */
#include "rewrite/tidy.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/flatten.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"

enum { MOST_OPERATIONS = 600 };

static HyValues find_doubtful(HyArena *arena, MlirOperation launch) {
  HyValues tensors = {0};
  HyMap seen = {0};
  HyOps branches = hy_collect(arena, launch, HY_SCF_IF);
  HY_EACH (branch, branches) {
    HyAccesses accesses = hy_is_padding_guard(arena, *branch) ? hy_accesses_in(arena, *branch) : (HyAccesses){0};
    HY_EACH (access, accesses) {
      MlirValue tensor = access->tensor;
      if (hy_map_get(&seen, tensor.ptr) || hy_is_private(tensor) || hy_known_bytes(tensor) >= 0)
        continue;
      hy_map_put(arena, &seen, tensor.ptr, tensor.ptr);
      if (!hy_is_written_in(arena, tensor, launch) && !hy_has_elements(arena, tensor, *branch))
        HY_PUSH(arena, &tensors, tensor);
    }
  }
  return tensors;
}

static bool set_aside(HyArena *arena, MlirOperation launch) {
  HyValues tensors =
      hy_collect(arena, launch, NULL).count <= MOST_OPERATIONS ? find_doubtful(arena, launch) : (HyValues){0};
  if (!tensors.count || !hy_band_of(arena, launch).count)
    return false;
  HyBuilder b = hy_before(arena, launch);
  MlirValue filled = HY_NO_VALUE;
  HY_EACH (tensor, tensors) {
    const HyLinear *sizes = hy_sizes(&b, *tensor);
    for (int axis = 0; axis < hy_rank(*tensor); axis++)
      filled = hy_and(&b, filled, hy_below(&b, hy_linear_constant(0), sizes[axis]));
  }
  if (filled.ptr)
    hy_version_launch(arena, launch, filled);
  return true;
}

static bool set_aside_empty(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= set_aside(arena, *launch);
  return changed;
}

HY_EDIT_PASS(hy_gpu_set_aside_empty, "hybrid-gpu-set-aside-empty",
             "Give empty tensors under padding guards a launch of their own", set_aside_empty, true);
