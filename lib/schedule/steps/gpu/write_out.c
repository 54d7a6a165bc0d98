/* write-out: unrolls each loop in a launch that `unroll` or a tile has marked, unless that would make too much code.
 *
 *   for i in range(100): ...  {hybrid.unroll = 16}    =>    for group in range(6): 16 copies
 *                                                           for i in range(96, 100): ...
 *
 * Where a loop is written out whole, so are those inside whose counts follow its variable, as in a substitution.
 *
 * ahead i: marks a loop, or its groups, to load an iteration ahead when the schedule is expanded.
 */
#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "rewrite/nest.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

enum { MOST_OPERATIONS = 20000 };

static void unroll(HyArena *arena, MlirOperation loop, int64_t copies);

static void copy_row(HyBuilder *b, MlirOperation loop, HyLinear value, int64_t longest) {
  HyMap map = {0};
  hy_map_value(b->arena, &map, hy_variable(loop), hy_linear_value(b, value));
  HyOps statements = hy_statements(b->arena, hy_body(loop));
  HY_EACH (op, statements) {
    MlirOperation copy = hy_clone(b, *op, &map);
    if (!hy_is_loop(copy) || hy_loop_depth(copy) || !hy_bounds_use(hy_bounds(b->arena, *op), hy_variable(loop)))
      continue;
    int64_t trips = hy_trip_count(hy_bounds(b->arena, copy));
    if (trips < 0 || trips > longest || !hy_has_modest_bounds(b->arena, copy))
      continue;
    if (trips)
      unroll(b->arena, copy, trips);
    hy_erase(copy);
    hy_set_flag(hy_launch_around(loop), HY_REREADS);
  }
}

static void unroll(HyArena *arena, MlirOperation loop, int64_t copies) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyBuilder b = hy_before(arena, loop);
  HyLinear first;
  HyLinear count = hy_count_iterations(&b, bounds, &first);
  HyLinear groups = hy_quotient(&b, count, hy_linear_constant(copies));
  HyBuilder inside = b;
  HyLinear start = first;
  bool is_whole = hy_range_of(groups).high <= 1;
  if (groups.count || groups.constant != 1) {
    MlirOperation whole = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), groups, 1));
    if (hy_has_attr(loop, HY_AHEAD))
      hy_set_flag(whole, HY_AHEAD);
    inside = hy_at_end(arena, hy_body(whole));
    if (!is_whole)
      start = hy_linear_add(arena, first, copies * bounds.step, hy_linear_atom(arena, hy_variable(whole)));
  }
  int64_t room = 2 * MOST_OPERATIONS / (copies * hy_max(hy_collect(arena, loop, NULL).count, 1));
  for (int64_t copy = 0; copy < copies; copy++)
    copy_row(&inside, loop, hy_linear_shift(start, copy * bounds.step), is_whole && room >= copies ? copies : -1);
  hy_remove_attr(loop, HY_AHEAD);
  HyBounds rest = {.upper = bounds.upper, .step = bounds.step};
  hy_set_bounds(arena, loop, hy_bounds_from(arena, rest, hy_linear_add(arena, first, copies * bounds.step, groups)));
}

static const char *write_out(HyStep *step) {
  HyArena *arena = step->arena;
  const char *obstacle = "no loop in a launch is marked";
  HyOps loops = hy_collect(arena, step->function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    if (!hy_launch_around(loop).ptr || !hy_has_attr(loop, HY_UNROLL))
      continue;
    int64_t copies = hy_int_attr(loop, HY_UNROLL, 1);
    if (copies > 1 && copies <= MOST_OPERATIONS / hy_collect(arena, loop, NULL).count &&
        hy_has_modest_bounds(arena, loop) && hy_bounds(arena, loop).step < INT32_MAX)
      unroll(arena, loop, copies);
    hy_remove_attr(loop, HY_UNROLL);
    obstacle = NULL;
  }
  return obstacle;
}

static const char *ahead(HyStep *step) {
  MlirOperation loop = step->operands.items[0].op;
  if (!hy_launch_around(loop).ptr || !hy_is_mapped(hy_launch_around(loop)))
    return "it must come after the step that maps the loop's launch";
  if (hy_collect(step->arena, loop, HY_HYBRID_CHECK).count)
    return "a check in the loop may be what makes the next iteration's loads safe";
  hy_set_flag(loop, HY_AHEAD);
  return NULL;
}

const HyStepKind hy_ahead_step = {"ahead", "LOOP", "l", HY_GPU_ONLY, ahead};
const HyStepKind hy_write_out_step = {"write-out", "", "", HY_GPU_ONLY, write_out};
