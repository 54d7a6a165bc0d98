/* strips h 1073741824: the host runs the loop a strip at a time, so that the temporaries of a strip's independent
 * iterations would together take about that many bytes. A loop that is sure to need less stays whole.
 *
 *   for h in range(600):             for strip in range(10):  {hybrid.host}
 *     s = allocate(16 MiB)     =>      for h in range(63 * strip, min(63 * strip + 63, 600)):
 *                                        s = allocate(16 MiB)
 */
#include "schedule/gpu/band.h"
#include "schedule/gpu/scratch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

/* For each iteration, beside its arrays. */
enum { SCALAR_BYTES = 16 };

static const char *strips(HyStep *step) {
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  MlirOperation loop = step->operands.items[0].op;
  HyOps band = hy_band_from(step->arena, loop);
  if (!band.count)
    return "its iterations are not independent";
  if (!hy_limit_scratch(step->arena, band, loop, SCALAR_BYTES, step->operands.items[1].number))
    return "it must count by one, between bounds that cannot overflow";
  return NULL;
}

const HyStepKind hy_strips_step = {"strips", "LOOP BYTES", "ln", HY_GPU_ONLY, strips};
