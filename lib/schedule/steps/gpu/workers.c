/* workers i 64 b: deals the iterations of `i` in turn to 64 workers, whose loop is all the body of `b`. So the host can
 * count the workers of a loop whose bounds are loaded. Without the third operand, the new loop stands around `i`.
 *
 *   for b:                                    for b:
 *     first, stop = start[b], start[b + 1]      for i_w in range(64):
 *     for i in range(first, stop): ...    =>      first, stop = start[b], start[b + 1]
 *                                                 for i in range(first + i_w, stop, 64): ...
 */
#include "analysis/dependence.h"
#include "analysis/order.h"
#include "analysis/ragged.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/loop_names.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

/* Every worker repeats the statements around the loop, so they may neither do anything nor see what it does. */
static const char *repetition_obstacle(HyArena *arena, MlirOperation loop, MlirOperation outer) {
  HyAccesses accesses = hy_accesses_in(arena, outer);
  HY_EACH (access, accesses) {
    if (hy_contains(loop, access->op))
      continue;
    if ((access->writes && !hy_defined_in(access->tensor, outer)) || hy_is_written_in(arena, access->tensor, loop))
      return hy_format(arena, "each worker would repeat an access to '%s'", hy_tensor_name(arena, access->tensor));
  }
  return NULL;
}

static const char *dealing_obstacle(HyArena *arena, MlirOperation loop, MlirOperation outer) {
  MlirOperation root = loop.ptr == outer.ptr ? loop : hy_statement_in(hy_body(outer), loop);
  if (!root.ptr)
    return "the third operand must be a loop around the first";
  while (!hy_is_loop(root))
    root = hy_statement_in(hy_statement_in(hy_body(root), loop).ptr ? hy_body(root) : hy_block(root, 1), loop);
  HyBounds bounds = hy_bounds(arena, loop);
  if (bounds.step != 1 || hy_bounds_inside(bounds, root))
    return "the loop must count by 1, with bounds that do not follow the loops between";
  HyDependences dependences = hy_dependences(arena, loop, root);
  if (dependences.carry != HY_INDEPENDENT)
    return dependences.carry == HY_SEQUENTIAL ? hy_describe_dependence(arena, &dependences)
                                              : "its iterations share a sum";
  return loop.ptr == outer.ptr ? NULL : repetition_obstacle(arena, loop, outer);
}

/* Counting from 0 keeps the bounds far from overflow, whatever was loaded. */
static void renumber(HyArena *arena, MlirOperation loop, MlirOperation worker, int64_t count) {
  HyBuilder b = hy_before(arena, loop);
  HyLinear first;
  HyLinear trips = hy_count_iterations(&b, hy_bounds(arena, loop), &first);
  MlirOperation turns =
      hy_loop_like(&b, loop, hy_bounds_between(arena, hy_linear_atom(arena, hy_variable(worker)), trips, count));
  hy_remove_marks(turns);
  hy_set_text_attr(turns, HY_ATTR_HINT, "serial"); /* Its iterations have been shared out already. */
  HyLinear value = hy_linear_add(arena, first, 1, hy_linear_atom(arena, hy_variable(turns)));
  hy_move_iterations(hy_at_end(arena, hy_body(turns)), loop, value, false);
}

static void mark_written(HyArena *arena, MlirOperation worker) {
  HyValues written = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, worker);
  HY_EACH (group, groups)
    if (!hy_defined_in(group->items[0].tensor, worker) && hy_is_written_in(arena, group->items[0].tensor, worker))
      HY_PUSH(arena, &written, group->items[0].tensor);
  hy_mark_apart(arena, worker, written);
  hy_set_flag(worker, HY_DEALT);
}

static const char *workers(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  MlirOperation outer = step->operands.count > 2 ? step->operands.items[2].op : loop;
  int64_t count = step->operands.items[1].number;
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle || (obstacle = dealing_obstacle(arena, loop, outer)))
    return obstacle;
  HyOps statements = loop.ptr == outer.ptr ? (HyOps){&loop, 1} : hy_statements(arena, hy_body(outer));
  HyBuilder b = hy_before(arena, statements.items[0]);
  b.location = mlirOperationGetLocation(loop);
  MlirOperation worker = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), hy_linear_constant(count), 1));
  hy_rename_loop(arena, worker, hy_format(arena, "%s_w", hy_schedule_name(loop)));
  b = hy_at_end(arena, hy_body(worker));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
  renumber(arena, loop, worker, count);
  mark_written(arena, worker);
  hy_remark(worker, "dealt", "%d workers take its iterations in turn", (int)count);
  HY_PUSH(arena, &step->made, worker);
  return NULL;
}

const HyStepKind hy_workers_step = {"workers", "LOOP COUNT [OUTER]", "ln?l", HY_GPU_ONLY, workers};
