/* distribute i k k+1: each statement that is named starts a piece, under its own copies of the loops from `i` inward.
 * What passes between pieces is kept for each iteration.
 *
 *   for i:                      for i: s[i] = 0
 *     s = 0                     for i:
 *     for k: s += ...     =>      for k: s[i] += ...
 *     y[i] = s                  for i: y[i] = s[i]
 */
#include "rewrite/distribute.h"
#include "schedule/steps/steps.h"

static const char *distribute(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation outer = step->operands.items[0].op;
  MlirOperation parent = hy_parent(step->operands.items[1].op);
  HyOps nest = hy_perfect_nest(arena, outer);
  while (nest.count && nest.items[nest.count - 1].ptr != parent.ptr)
    nest.count--;
  if (!nest.count)
    return "the loops from the first operand down to the statements must be a perfect nest";
  HyOps cuts = {0};
  HY_EACH_OP (op, hy_body(parent))
    if (cuts.count + 1 < step->operands.count && op.ptr == step->operands.items[cuts.count + 1].op.ptr)
      HY_PUSH(arena, &cuts, op);
  if (cuts.count + 1 < step->operands.count)
    return "the statements must stand in one loop, and be named in their order";
  const char *obstacle = hy_distribution_obstacle(arena, nest, cuts);
  if (!obstacle)
    step->made = hy_distribute(arena, nest, cuts);
  return obstacle;
}

const HyStepKind hy_distribute_step = {"distribute", "OUTER STATEMENT...", "ls*", HY_ANY_TARGET, distribute};
