/* The steps that prepare the one which maps a launch. Each only leaves a mark, which that step checks again.
 *
 *   spread j 4, privatise i 1, blocks i 864:    gpu.launch  {hybrid.blocks = 864, hybrid.copied = 1}
 *                                                 for i:
 *                                                   for j:  {hybrid.spread = 4}
 */
#include "analysis/order.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/mapping.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char *spread(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HyOps band = hy_band_of(arena, launch);
  if (band.count && hy_contains(loop, hy_innermost(band)))
    return "it is one of the independent loops at the top of its launch, which go to different teams";
  HySpread shared;
  if (!hy_read_spread(arena, loop, &shared))
    return shared.dependences.carry == HY_SEQUENTIAL
               ? hy_describe_dependence(arena, &shared.dependences)
               : "it must reduce into scalars, and change no other scalar; 'scalars' may help";
  int axis = 0;
  if ((obstacle = hy_require_power_of_two(step, 1, "the lanes", 1, HY_MOST_GPU_LANES)) ||
      (obstacle = hy_require_among(step, 2, shared.loops, "the loops that are shared with it", &axis)))
    return obstacle;
  int64_t lanes = step->operands.items[1].number;
  if (lanes > 1 && !hy_can_have_lanes(arena, shared.loops, axis))
    return "lanes need a short body with no array, and a loop that no other's bounds follow";
  hy_set_int_attr(loop, HY_SPREAD_LANES, lanes);
  hy_set_int_attr(loop, HY_SPREAD_AXIS, axis);
  return NULL;
}

static const char *privatise(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyValues tensors = hy_atomic_tensors(step->arena, launch);
  int64_t position = step->operands.items[1].number - 1;
  if (position >= tensors.count)
    return hy_format(step->arena, "its launch updates %d tensor%s atomically", tensors.count,
                     tensors.count == 1 ? "" : "s");
  int64_t bytes = hy_known_bytes(tensors.items[position]);
  if (bytes <= 0 || bytes > HY_TEAM_BYTES - HY_WIDEST_GPU_ACCESS)
    return hy_format(step->arena, "'%s' may not fit in shared memory",
                     hy_tensor_name(step->arena, tensors.items[position]));
  hy_set_int_attr(launch, HY_COPIED, hy_int_attr(launch, HY_COPIED, 0) | INT64_C(1) << position);
  return NULL;
}

static const char *blocks(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (!obstacle)
    hy_set_int_attr(launch, HY_BLOCKS, step->operands.items[1].number);
  return obstacle;
}

const HyStepKind hy_spread_step = {"spread", "LOOP LANES [FAST]", "ln?l", HY_GPU_ONLY, spread};
const HyStepKind hy_privatise_step = {"privatise", "LOOP TENSOR_NUMBER", "ln", HY_GPU_ONLY, privatise};
const HyStepKind hy_blocks_step = {"blocks", "LOOP MOST", "ln", HY_GPU_ONLY, blocks};
