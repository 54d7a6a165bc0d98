/* cut j 2 head rest: two loops share the iterations, as the slices [:2] and [2:] would. A negative number counts from
 * the end. With an outer loop as a last operand, the second loop starts where its variable is that loop's plus the
 * number: `cut j 0 left right i` is
 *
 *   for i in range(n):           for i in range(n):
 *     for j in range(n):   =>      for left in range(i): ...
 *                                  for right in range(i, n): ...
 */
#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

#include <string.h>

enum { LOOP, POINT, FIRST_NAME, SECOND_NAME, OUTER };

/* False if it could overflow. */
static bool find_point(const HyStep *step, HyBounds bounds, HyLinear *point) {
  HyArena *arena = step->arena;
  HyBuilder b = hy_before(arena, step->operands.items[LOOP].op);
  int64_t number = step->operands.items[POINT].number;
  if (bounds.step > HY_LARGEST_OPERAND)
    return false;
  bool has_outer = step->operands.count > OUTER;
  HyLinear from = has_outer    ? hy_linear_atom(arena, hy_variable(step->operands.items[OUTER].op))
                  : number < 0 ? hy_upper_bound(&b, bounds)
                               : hy_lower_bound(&b, bounds);
  *point = hy_linear_shift(from, has_outer ? number : number * bounds.step);
  if (bounds.step == 1)
    return hy_linear_fits(from) && hy_linear_fits(*point);
  HyLinear origin = hy_lower_bound(&b, bounds);
  *point = hy_next_on_grid(arena, *point, origin, bounds.step);
  return hy_linear_fits(from) && hy_linear_fits(origin) && hy_linear_fits(*point);
}

/* An upper bound that may be any number, as a parameter may, is clamped, so that later steps can compute with it. */
static HyBounds first_part(HyArena *arena, MlirOperation loop, HyBounds bounds, HyLinear point) {
  bounds = hy_bounds_below(arena, bounds, point);
  if (hy_has_modest_bounds(arena, loop))
    return hy_without_implied_bounds(arena, bounds);
  HyBuilder b = hy_before(arena, loop);
  MlirValue stop = hy_linear_value(&b, hy_upper_bound(&b, bounds));
  stop = hy_binary(&b, HY_ARITH_MAXSI, stop, hy_linear_value(&b, bounds.lower.items[0]));
  return hy_bounds_below(arena, (HyBounds){.lower = bounds.lower, .step = bounds.step}, hy_linear_atom(arena, stop));
}

static const char *cut(HyStep *step) {
  HyArena *arena = step->arena;
  const HyStepOperand *operands = step->operands.items;
  MlirOperation loop = operands[LOOP].op;
  for (int i = FIRST_NAME; i <= SECOND_NAME; i++)
    if (!hy_is_plain_name(operands[i].word))
      return hy_format(arena, "'%s' cannot be a loop's name", operands[i].word);
  if (strcmp(operands[FIRST_NAME].word, operands[SECOND_NAME].word) == 0)
    return "the two loops need different names";
  if (step->operands.count > OUTER && (operands[OUTER].op.ptr == loop.ptr || !hy_contains(operands[OUTER].op, loop)))
    return "the last loop must lie around the first";
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear point;
  if (!find_point(step, bounds, &point))
    return "the point could overflow";
  hy_remark(loop, "split", "it is cut in two at a point");
  hy_remove_attr(loop, HY_TRIPS);
  HyBuilder b = hy_after(arena, loop);
  MlirOperation second = hy_copy_loop(&b, loop, hy_without_implied_bounds(arena, hy_bounds_from(arena, bounds, point)));
  hy_set_bounds(arena, loop, first_part(arena, loop, bounds, point));
  hy_rename_loop(arena, loop, operands[FIRST_NAME].word);
  hy_rename_loop(arena, second, operands[SECOND_NAME].word);
  HY_PUSH(arena, &step->made, second);
  return NULL;
}

const HyStepKind hy_cut_step = {"cut", "LOOP POINT FIRST SECOND [OUTER]", "liww?l", HY_ANY_TARGET, cut};
