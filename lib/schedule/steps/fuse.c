/* fuse i j: one loop, with the first one's name, runs the bodies of two neighbours for each value that either takes.
 * `cut` can then take off the iterations that only one of them has. After `shift j 1`:
 *
 *   for i in range(n): b[i] = ...                    for i in range(n + 1):
 *   for j in range(1, n + 1): ... = b[j]       =>      if i < n: b[i] = ...
 *                                                      if i >= 1: ... = b[i]
 */
#include "rewrite/fuse.h"
#include "analysis/bounds.h"
#include "analysis/order.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

static void guard_body(HyArena *arena, MlirOperation loop, HyOps body, MlirValue condition) {
  HyBuilder b = hy_at_end(arena, hy_body(loop));
  b = hy_at_end(arena, hy_body(hy_if(&b, condition, (HyTypeSpan){0}, false)));
  HY_EACH (op, body)
    hy_insert(&b, *op);
}

/* Exchanges a loop with a branch that holds nothing else, such as an earlier fusion leaves. */
static bool leave_branch(HyArena *arena, MlirOperation loop) {
  MlirOperation branch = hy_parent(loop);
  if (!hy_is(branch, HY_SCF_IF) || hy_block(branch, 1).ptr || !hy_has_modest_bounds(arena, loop))
    return false;
  HyOps statements = hy_statements(arena, hy_body(branch));
  HY_EACH (op, statements)
    if (op->ptr != loop.ptr && !hy_is_speculatable(*op))
      return false;
  HyBuilder b = hy_before(arena, branch);
  HY_EACH (op, statements)
    hy_insert(&b, *op);
  guard_body(arena, loop, hy_statements(arena, hy_body(loop)), hy_operand(branch, 0));
  hy_erase(branch);
  return true;
}

static bool follows(MlirOperation first, MlirOperation second) {
  while (first.ptr && (first = hy_next(first)).ptr != second.ptr)
    continue;
  return first.ptr;
}

static bool bring_together(HyArena *arena, MlirOperation first, MlirOperation second) {
  MlirOperation loops[] = {first, second};
  for (int i = 0; i < 2; i++)
    while (!hy_contains(hy_parent(loops[i]), loops[1 - i]) && leave_branch(arena, loops[i]))
      continue;
  return follows(first, second);
}

/* True if the two loops step through the same numbers, where both run. */
static bool share_a_grid(HyBounds a, HyBounds b) {
  int64_t distance = 0;
  return a.step == b.step &&
         (a.step == 1 || (a.lower.count == 1 && b.lower.count == 1 &&
                          hy_linear_distance(a.lower.items[0], b.lower.items[0], &distance) && distance % a.step == 0));
}

static HyLinear extreme(HyBuilder *b, HyLinear x, HyLinear y, bool least) {
  if (hy_known_at_most(b->arena, x, y))
    return least ? x : y;
  if (hy_known_at_most(b->arena, y, x))
    return least ? y : x;
  MlirValue first = hy_linear_value(b, x);
  return hy_linear_atom(b->arena, hy_binary(b, least ? HY_ARITH_MINSI : HY_ARITH_MAXSI, first, hy_linear_value(b, y)));
}

/* Gives the first loop bounds that cover both, and each body a guard for its own. */
static void widen(HyArena *arena, MlirOperation first, MlirOperation second) {
  MlirOperation loops[] = {first, second};
  HyBuilder b = hy_before(arena, first);
  HyLinear lower[2];
  HyLinear upper[2];
  for (int i = 0; i < 2; i++) {
    HyBounds own = hy_bounds(arena, loops[i]);
    lower[i] = hy_lower_bound(&b, own);
    upper[i] = hy_upper_bound(&b, own);
    HyOps body = hy_statements(arena, hy_body(loops[i]));
    HyBuilder inside = hy_at_end(arena, hy_body(loops[i]));
    guard_body(arena, loops[i], body, hy_within_bounds(&inside, hy_linear_atom(arena, hy_variable(loops[i])), own));
  }
  HyLinear start = extreme(&b, lower[0], lower[1], true);
  HyLinear stop = extreme(&b, upper[0], upper[1], false);
  hy_set_bounds(arena, first, hy_bounds_between(arena, start, stop, hy_bounds(arena, first).step));
}

/* Loops whose bounds may be any numbers could lie too far apart for one loop to get from one to the other. */
static const char *bounds_obstacle(HyArena *arena, MlirOperation first, MlirOperation second) {
  if (!share_a_grid(hy_bounds(arena, first), hy_bounds(arena, second)))
    return "the loops do not step through the same numbers";
  if (!hy_has_modest_bounds(arena, first) || !hy_has_modest_bounds(arena, second))
    return "the loops' bounds differ, and have no known limit";
  return NULL;
}

static const char *fuse(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation first = step->operands.items[0].op;
  MlirOperation second = step->operands.items[1].op;
  HY_EACH (operand, step->operands)
    if (hy_is_marked(operand->op) || hy_has_attr(operand->op, HY_THREADS))
      return hy_format(arena, "'%s' runs side by side already; fuse it first", hy_name_statement(arena, operand->op));
  if (!bring_together(arena, first, second))
    return "the second loop must come after the first, in the same body";
  if (!hy_can_adjoin(arena, first, second))
    return "a statement between the loops cannot move above the first, nor below the second";
  bool is_even = hy_bounds_equal(hy_bounds(arena, first), hy_bounds(arena, second));
  const char *obstacle = is_even ? NULL : bounds_obstacle(arena, first, second);
  if (obstacle || (obstacle = hy_fusion_obstacle(arena, first, second)))
    return obstacle;
  const char *name = hy_schedule_name(first);
  hy_adjoin(arena, first, second);
  if (!is_even)
    widen(arena, first, second);
  if (hy_has_hint(second, "serial"))
    hy_set_text_attr(first, HY_ATTR_HINT, "serial");
  if (step->is_given)
    hy_set_flag(first, HY_ATTR_PINNED);
  hy_remove_attr(first, HY_TRIPS);
  hy_join_loops(arena, first, second);
  hy_rename_loop(arena, first, name);
  return NULL;
}

const HyStepKind hy_fuse_step = {"fuse", "LOOP LOOP", "ll", HY_ANY_TARGET, fuse};
