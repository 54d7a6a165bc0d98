/* slice j t: moves `j` outside `t`, together with every loop like it that shares a tensor with it. Temporaries lose
 * their axis for it, and what those loops leave over is repeated for each `j`.
 *
 *   state = zeros((n, m))                       for j:
 *   for t:                                        state = zeros(n)
 *     for i, j: state[i, j] += ...        =>      for t:
 *     for j:                                        for i: state[i] += ...
 *       for i: y[t, j] += state[i, j]               for i: y[t, j] += state[i]
 */
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "rewrite/sink.h"
#include "schedule/gpu/states.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

#include <math.h>

static void drop_axis(HyArena *arena, HyCut cut, MlirOperation root) {
  HyAccesses accesses = hy_accesses_to(arena, cut.tensor, root);
  if (accesses.count != hy_users(arena, cut.tensor).count)
    return;
  HyBuilder b = hy_before(arena, hy_definer(cut.tensor));
  int rank = hy_rank(cut.tensor) - 1;
  HyLinear *all = hy_sizes(&b, cut.tensor), *rest = HY_NEW(arena, HyLinear, rank + 1);
  for (int axis = 0; axis < rank; axis++)
    rest[axis] = all[axis + (axis >= cut.axis)];
  MlirValue slice = hy_temporary(&b, hy_element_type(hy_type(cut.tensor)), rank, rest);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access); /* Its index may have been loaded from the same tensor. */
    for (int axis = 0; axis < rank; axis++)
      rest[axis] = access->index[axis + (axis >= cut.axis)];
    hy_redirect(arena, access->op, slice, rest, true);
  }
  hy_erase(hy_definer(cut.tensor));
}

static const char *slice(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation inner = step->operands.items[0].op;
  HySlices slices;
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle || (obstacle = hy_find_slices(arena, inner, step->operands.items[1].op, &slices)))
    return obstacle;
  HyOps statements = hy_sliced_statements(arena, &slices);
  HyBuilder b = hy_before(arena, slices.first);
  MlirOperation root = hy_loop_like(&b, inner, hy_bounds(arena, inner));
  b = hy_at_end(arena, hy_body(root));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
  HY_EACH (temporary, slices.temporaries)
    if (!hy_defined_in(*temporary, root)) {
      b = hy_at_start(arena, hy_body(root));
      hy_insert(&b, hy_definer(*temporary));
    }
  HY_EACH (loop, slices.loops) {
    hy_remark(*loop, "sliced", "each iteration runs through all of '%s' alone",
              hy_loop_name(step->operands.items[1].op));
    hy_move_iterations(hy_before(arena, *loop), *loop, hy_linear_atom(arena, hy_variable(root)), false);
  }
  HY_EACH (cut, slices.cuts)
    if (hy_defined_in(cut->tensor, root))
      drop_axis(arena, *cut, root);
  if (hy_is_loop(hy_parent(root)) && hy_child_loops(arena, hy_parent(root)).count == 1)
    hy_sink_statements(arena, hy_parent(root), INFINITY);
  HY_PUSH(arena, &step->made, root);
  return NULL;
}

const HyStepKind hy_slice_step = {"slice", "INNER OUTER", "ll", HY_GPU_ONLY, slice};
