/* partials i 32: cuts a loop that adds to whole arrays into independent runs, each with arrays of its own. A second
 * nest merges those in order, so the result is the same each time.
 *
 *   for i:                                  for i_o:
 *     for j: total[j] += x[i, j]    =>        own = zeros(n)
 *     ...                                     for i in the run: (as written, with own[j])
 *                                             all[i_o] = own
 *                                           for j, i_o: total[j] += all[i_o, j]
 */
#include "rewrite/partials.h"
#include "analysis/bounds.h"
#include "analysis/order.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/gpu/indices.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

/* Opens loops over the tensor's elements. The index has room for a run's number in front. */
static HyLinear *open_elements(HyBuilder *b, MlirValue tensor) {
  HyLinear *index = HY_NEW(b->arena, HyLinear, hy_rank(tensor) + 1);
  b->location = hy_unnamed(b->location);
  hy_open_box(b, hy_rank(tensor), NULL, hy_sizes(b, tensor), index + 1);
  return index;
}

/* Returns the nest that merges. */
static MlirOperation give_own(HyArena *arena, MlirOperation loop, const HyReduction *reduction) {
  MlirOperation runs = hy_parent(loop);
  MlirValue tensor = reduction->update.store.tensor;
  HyBounds bounds = hy_bounds(arena, runs);
  HyLinear only = hy_linear_constant(0);
  HyBuilder b = hy_before(arena, runs);
  MlirValue all = hy_make_partials(&b, reduction, bounds.upper.items[0]).rooms.items[0];
  b = hy_before(arena, loop);
  HyPartials own = hy_make_partials(&b, reduction, hy_linear_constant(1));
  hy_reset_partial(b, &own, only);
  hy_use_partial(arena, &own, loop, only, only);

  b = hy_after(arena, loop);
  HyLinear *index = open_elements(&b, tensor);
  MlirValue value = hy_load(&b, own.rooms.items[0], index);
  index[0] = hy_linear_atom(arena, hy_variable(runs));
  hy_store(&b, value, all, index);

  b = hy_after(arena, runs);
  index = open_elements(&b, tensor);
  hy_open_box(&b, 1, NULL, bounds.upper.items, index);
  MlirValue old = hy_load(&b, tensor, index + 1);
  hy_store(&b, hy_binary(&b, own.combiner, old, hy_load(&b, all, index)), tensor, index + 1);
  return hy_statement_in(mlirOperationGetBlock(runs), hy_definer(old));
}

static const char *partials(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  int64_t length = step->operands.items[1].number;
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  HyBounds bounds = hy_bounds(arena, loop);
  HyDependences dependences = hy_dependences(arena, loop, loop);
  if (dependences.carry != HY_REDUCING)
    return dependences.carry == HY_SEQUENTIAL ? hy_describe_dependence(arena, &dependences) : "it shares no update";
  if (bounds.step != 1 || !hy_has_modest_bounds(arena, loop))
    return "the loop must have a step of 1, and bounds that can be cut into runs";
  HY_EACH (reduction, dependences.reductions)
    if (!reduction->whole || !reduction->update.combiner || hy_known_bytes(reduction->update.store.tensor) < 0)
      return hy_format(arena, "a run cannot have its own '%s'", hy_tensor_name(arena, reduction->update.store.tensor));
  HyBuilder b = hy_before(arena, loop);
  HyLinear first;
  HyLinear trips = hy_count_iterations(&b, bounds, &first);
  MlirOperation runs =
      hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), hy_groups_of(arena, trips, length), 1));
  hy_rename_loop(arena, runs, hy_format(arena, "%s_o", hy_schedule_name(loop)));
  b = hy_at_end(arena, hy_body(runs));
  hy_insert(&b, loop);
  HyLinear start = hy_linear_add(arena, first, length, hy_linear_atom(arena, hy_variable(runs)));
  HyBounds run = hy_bounds_between(arena, start, hy_linear_shift(start, length), 1);
  hy_set_bounds(
      arena, loop,
      hy_is_multiple(arena, trips, length) ? run : hy_bounds_below(arena, run, hy_linear_add(arena, first, 1, trips)));
  hy_remove_marks(loop);
  hy_remove_attr(loop, HY_APART);
  hy_remark(loop, "chunks", "runs of %d iterations have partial results of their own", (int)length);
  HY_PUSH(arena, &step->made, runs);
  HY_EACH (reduction, dependences.reductions)
    HY_PUSH(arena, &step->made, give_own(arena, loop, reduction));
  return NULL;
}

const HyStepKind hy_partials_step = {"partials", "LOOP LENGTH", "ln", HY_GPU_ONLY, partials};
