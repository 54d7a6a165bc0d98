/* scalars i: as `promote`, for the loop's launch, whose independent loops must stay so. A team can share only a
 * reduction into scalars.
 *
 *   for i:                            for i:
 *     for j: y[i] += x[i, j]    =>      s = y[i]
 *                                       for j: s += x[i, j]
 *                                       y[i] = s
 */
#include "rewrite/promote.h"
#include "schedule/gpu/band.h"
#include "schedule/rehearsal.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char NOTHING[] = "no loop in its launch keeps writing one element that it alone touches";

static const char *scalars(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  HyOps band = hy_band_of(arena, launch);
  if (!band.count)
    return hy_promote_inside(arena, launch) ? NULL : NOTHING;
  if (!hy_loop_depth(hy_innermost(band)))
    return NOTHING;
  bool narrows = false;
  MlirOperation copy = hy_begin_rehearsal(arena, band.items[0]);
  bool changes = hy_promote_in_band(arena, hy_copy_of_band(arena, band, copy), &narrows);
  hy_end_rehearsal(copy);
  if (!changes || narrows)
    return changes ? "a thread would write back an element that belongs to another" : NOTHING;
  hy_promote_inside(arena, hy_innermost(band));
  return NULL;
}

const HyStepKind hy_scalars_step = {"scalars", "LOOP", "l", HY_GPU_ONLY, scalars};
