/* The steps that say where `launches` is to put a loop. Each only marks it, and the later of the two counts.
 *
 *   host t, launch i:    for t:  {hybrid.host}
 *                          for i:  {hybrid.launch}
 */
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char *mark(HyStep *step, const char *wanted, const char *other) {
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  hy_set_flag(step->operands.items[0].op, wanted);
  hy_remove_attr(step->operands.items[0].op, other);
  return NULL;
}

static const char *host(HyStep *step) {
  return mark(step, HY_HOST, HY_OWN_LAUNCH);
}

static const char *launch(HyStep *step) {
  const char *obstacle = mark(step, HY_OWN_LAUNCH, HY_HOST);
  if (!obstacle)
    hy_set_flag(step->operands.items[0].op, HY_ATTR_PINNED); /* Moved inward, it would be launched many times. */
  return obstacle;
}

const HyStepKind hy_host_step = {"host", "LOOP", "l", HY_GPU_ONLY, host};
const HyStepKind hy_launch_step = {"launch", "LOOP", "l", HY_GPU_ONLY, launch};
