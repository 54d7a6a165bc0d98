/* promote: a scalar takes the place of each element that a loop writes again and again, so that `c[i, j] +=` and `s +=`
 * are one thing, and both end up in a register.
 *
 *   for k: c[i, j] += ...    =>    s = c[i, j]
 *                                  for k: s += ...
 *                                  c[i, j] = s
 */
#include "rewrite/promote.h"
#include "schedule/steps/steps.h"

static const char *promote(HyStep *step) {
  MlirOperation root = step->operands.count ? step->operands.items[0].op : step->function;
  return hy_promote_inside(step->arena, root) ? NULL : "no loop keeps writing one element that it alone touches";
}

const HyStepKind hy_promote_step = {"promote", "[LOOP]", "?l", HY_ANY_TARGET, promote};
