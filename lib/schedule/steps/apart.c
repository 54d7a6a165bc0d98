/* apart b: a test before a ragged loop chooses between the loop, whose iterations later steps may take as independent,
 * and a copy that runs them in order.
 *
 *                                                    if the ranges ascend or descend:
 *   for b in range(n):                                 for b in range(n):  {hybrid.apart}
 *     for t in range(start[b], start[b + 1]):   =>       for t in range(start[b], start[b + 1]): y[t] = ...
 *       y[t] = ...                                   else:
 *                                                      for b_ordered in range(n): ...
 */
#include "analysis/bounds.h"
#include "analysis/order.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/foresee_ranges.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

static MlirOperation copy_in_order(HyBuilder b, MlirOperation loop) {
  MlirOperation copy = hy_clone(&b, loop, &(HyMap){0});
  hy_remove_marks(copy);
  HyOps loops = hy_collect(b.arena, copy, HY_AFFINE_FOR);
  HY_PUSH(b.arena, &loops, copy);
  HY_EACH (each, loops)
    hy_rename_loop(b.arena, *each, hy_format(b.arena, "%s_ordered", hy_schedule_name(*each)));
  return copy;
}

static const char *apart(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HyRagged ragged;
  if (!hy_find_ragged(arena, loop, &ragged))
    return ragged.rest.carry == HY_SEQUENTIAL ? hy_describe_dependence(arena, &ragged.rest)
                                              : "its iterations write no ranges that need a test";
  if (!hy_has_modest_bounds(arena, loop))
    return "its iterations cannot be counted beforehand";
  MlirValue are_apart = hy_foresee_ranges(arena, &ragged);
  if (!ragged.claims.count)
    return NULL;
  hy_remark(loop, "ragged", "its ranges are tested before it runs");
  HyBuilder b = hy_before(arena, loop);
  MlirOperation branch = hy_if(&b, are_apart, (HyTypeSpan){0}, true);
  HY_PUSH(arena, &step->made, copy_in_order(hy_at_end(arena, hy_block(branch, 1)), loop));
  b = hy_at_end(arena, hy_body(branch));
  hy_insert(&b, loop);
  HyValues tensors = {0};
  HY_EACH (claim, ragged.claims)
    HY_PUSH(arena, &tensors, claim->accesses.items[0].tensor);
  hy_mark_apart(arena, loop, tensors);
  hy_set_attr(branch, HY_APART, hy_attr(loop, HY_APART));
  return NULL;
}

const HyStepKind hy_apart_step = {"apart", "LOOP", "l", HY_ANY_TARGET, apart};
