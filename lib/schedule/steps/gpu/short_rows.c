/* short-rows j 64: the loop's launch gets a copy for calls in which the loop ends by 64. There the loops with that end
 * have a constant limit, by which a team can be sized and its share of a row kept in registers.
 *
 *   gpu.launch:                            if n <= 64: gpu.launch: for i: for j in range(min(n, 64)): ...
 *     for i: for j in range(n): ...   =>   else:       gpu.launch: for i: for j in range(n): ...
 */
#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

enum { ELEMENTS_FOR_A_THREAD = 16, FEWEST_MEMBERS = 8, MOST_MEMBERS = 256 };

static const char *short_rows(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  MlirOperation row = step->operands.items[0].op;
  HyBounds bounds = hy_bounds(arena, row);
  HyOps band = hy_band_of(arena, launch);
  if (!band.count || hy_contains(row, hy_innermost(band)))
    return "it must lie inside the independent loops at the top of its launch";
  if (bounds.upper.count > 1 || !bounds.upper.items[0].count || hy_bounds_inside(bounds, launch) ||
      !hy_has_modest_bounds(arena, row))
    return "it must have one end, which is not a constant but which the host knows";
  HyLinear end = bounds.upper.items[0];
  HyLinear longest = hy_linear_constant(step->operands.items[1].number);
  HyBuilder b = hy_before(arena, launch);
  MlirValue fits = hy_below(&b, end, hy_linear_shift(longest, 1));
  if (!fits.ptr)
    return "it always ends by then";
  hy_remark(row, "versions", "the size of its teams depends on its length");
  HyOps copies = hy_collect(arena, hy_version_launch(arena, launch, fits), HY_AFFINE_FOR);
  HyOps loops = hy_collect(arena, launch, HY_AFFINE_FOR);
  for (int i = band.count; i < loops.count; i++) {
    HyBounds own = hy_bounds(arena, loops.items[i]);
    if (hy_linear_equal(own.upper.items[0], end))
      hy_set_bounds(arena, loops.items[i], hy_bounds_below(arena, own, longest));
    if (loops.items[i].ptr == row.ptr)
      HY_PUSH(arena, &step->made, copies.items[i]);
  }
  int64_t members = hy_power_of_two_from((double)longest.constant / ELEMENTS_FOR_A_THREAD);
  hy_set_int_attr(launch, HY_TEAM, hy_min(hy_max(members, FEWEST_MEMBERS), MOST_MEMBERS));
  return NULL;
}

const HyStepKind hy_short_rows_step = {"short-rows", "LOOP LONGEST", "ln", HY_GPU_ONLY, short_rows};
