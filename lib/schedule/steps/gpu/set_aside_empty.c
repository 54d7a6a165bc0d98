/* set-aside-empty i: where a padding guard in the loop's launch protects loads from a tensor that may be empty, that
 * case gets a copy of the launch. In the other copy the loads can be clamped, and need no branch.
 *
 *   gpu.launch:                                   if len(x) > 0: gpu.launch: ...
 *     y[i] = x[i] if i < len(x) else 0     =>     else:          gpu.launch: ...
 */
#include "schedule/gpu/flatten.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "schedule/tiles/evaluate.h"

static HyValues find_doubtful(HyArena *arena, MlirOperation launch) {
  HyValues tensors = {0};
  HyMap seen = {0};
  HyOps branches = hy_collect(arena, launch, HY_SCF_IF);
  HY_EACH (branch, branches) {
    bool pads = !hy_has_attr(*branch, HY_SPARE_GUARD) && hy_is_padding_guard(arena, *branch);
    HyAccesses accesses = pads ? hy_accesses_in(arena, *branch) : (HyAccesses){0};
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

static const char *set_aside(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  HyValues tensors = find_doubtful(arena, launch);
  if (!tensors.count)
    return "no padding guard in its launch protects a tensor that may be empty";
  HyBuilder b = hy_before(arena, launch);
  MlirValue filled = HY_NO_VALUE;
  HY_EACH (tensor, tensors) {
    const HyLinear *sizes = hy_sizes(&b, *tensor);
    for (int axis = 0; axis < hy_rank(*tensor); axis++)
      filled = hy_and(&b, filled, hy_below(&b, hy_linear_constant(0), sizes[axis]));
  }
  if (filled.ptr)
    hy_version_launch(arena, launch, filled);
  return NULL;
}

const HyStepKind hy_set_aside_empty_step = {"set-aside-empty", "LOOP", "l", HY_GPU_ONLY, set_aside};
