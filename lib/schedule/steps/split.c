/* split i 64 io ii
 *
 *   for i in range(n):    =>    for io in range(0, n, 64):
 *                                 for ii in range(io, min(io + 64, n)):
 */
#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/limit_bounds.h"
#include "schedule/steps/steps.h"

#include <string.h>

static const char *split(HyStep *step) {
  const HyStepOperand *operands = step->operands.items;
  MlirOperation loop = operands[0].op;
  for (int i = 2; i < 4; i++)
    if (!hy_is_plain_name(operands[i].word))
      return hy_format(step->arena, "'%s' cannot be a loop's name", operands[i].word);
  if (strcmp(operands[2].word, operands[3].word) == 0)
    return "the two loops need different names";
  hy_limit_bounds(step->arena, loop);
  if (!hy_has_modest_bounds(step->arena, loop) ||
      hy_bounds(step->arena, loop).step > HY_LARGEST_OPERAND / operands[1].number)
    return "the loop's bounds could overflow if they were cut into pieces";
  if (step->is_given)
    hy_remark(loop, "tile", "%d", (int)operands[1].number);
  MlirOperation outer = hy_strip_mine(step->arena, loop, operands[1].number);
  hy_rename_loop(step->arena, outer, operands[2].word);
  hy_rename_loop(step->arena, loop, operands[3].word);
  hy_remove_attr(loop, HY_TRIPS);
  HY_PUSH(step->arena, &step->made, outer);
  return NULL;
}

const HyStepKind hy_split_step = {"split", "LOOP LENGTH OUTER INNER", "lnww", HY_ANY_TARGET, split};
