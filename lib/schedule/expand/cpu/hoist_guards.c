/* Needs: loops with their register tiles written out.
 * Leaves: no guard on loop variables, such as a padding test, around the whole body of a loop. What follows the loop's
 * own variable becomes its bounds, and the rest is tested once, outside.
 *
 *   for p in range(7):                        if j > 0:
 *     if i + p >= 3 and j > 0: ...      =>      for p in range(max(3 - i, 0), 7): ...
 */
#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"

enum { DEEPEST_CONDITION = 8, DEEPEST_NESTING = 4 };

typedef struct Guard {
  HyBuilder outside;
  MlirOperation loop, branch;
  HyBounds bounds;
  MlirValue hoisted, left; /* Null where there is no condition. */
  bool moved;
} Guard;

/* The branch that holds all that the loop does, or null. */
static MlirOperation only_branch(HyArena *arena, MlirOperation loop) {
  MlirOperation branch = HY_NO_OP;
  HyOps statements = hy_statements(arena, hy_body(loop));
  HY_EACH (op, statements) {
    if (hy_is_pure(*op) || hy_is_load(*op))
      continue;
    if (branch.ptr || !hy_is(*op, HY_SCF_IF) || hy_block(*op, 1).ptr)
      return HY_NO_OP;
    branch = *op;
  }
  return branch;
}

static MlirValue both(HyBuilder *b, MlirValue first, MlirValue second) {
  return first.ptr ? hy_binary(b, HY_ARITH_ANDI, first, second) : second;
}

static bool move_inequality(Guard *guard, HyLinear slack) {
  HyBuilder *b = &guard->outside;
  if (!hy_linear_inside(slack, guard->loop)) {
    guard->hoisted = both(b, guard->hoisted, hy_cmpi(b, HY_SGE, hy_linear_value(b, slack), hy_index(b, 0)));
    return true;
  }
  if (guard->bounds.step != 1 || !hy_linear_scale_of(slack, hy_variable(guard->loop)))
    return false;
  bool rising = false;
  HyLinear point = hy_turning_point(b->arena, guard->loop, slack, &rising);
  if (hy_linear_inside(point, guard->loop) || !hy_linear_fits(point))
    return false;
  guard->bounds =
      rising ? hy_bounds_from(b->arena, guard->bounds, point) : hy_bounds_below(b->arena, guard->bounds, point);
  return true;
}

static void sort_condition(Guard *guard, MlirValue condition, int depth) {
  HyArena *arena = guard->outside.arena;
  MlirOperation op = hy_definer(condition);
  HyLinear slack;
  if (!hy_defined_in(condition, guard->loop)) {
    guard->hoisted = both(&guard->outside, guard->hoisted, condition);
    guard->moved = true;
  } else if (depth && hy_is(op, HY_ARITH_ANDI)) {
    sort_condition(guard, hy_operand(op, 0), depth - 1);
    sort_condition(guard, hy_operand(op, 1), depth - 1);
  } else if (hy_read_inequality(arena, condition, true, &slack) && hy_linear_fits(slack) &&
             move_inequality(guard, slack)) {
    guard->moved = true;
  } else {
    HyBuilder inside = hy_before(arena, guard->branch);
    guard->left = both(&inside, guard->left, condition);
  }
}

static bool hoist_guard(HyArena *arena, MlirOperation loop) {
  Guard guard = {hy_before(arena, loop), loop, only_branch(arena, loop), hy_bounds(arena, loop)};
  if (!guard.branch.ptr)
    return false;
  sort_condition(&guard, hy_operand(guard.branch, 0), DEEPEST_CONDITION);
  if (!guard.moved)
    return false;
  hy_set_bounds(arena, loop, guard.bounds);
  if (guard.hoisted.ptr) {
    HyBuilder b = hy_at_end(arena, hy_body(hy_if(&guard.outside, guard.hoisted, (HyTypeSpan){0}, false)));
    hy_insert(&b, loop);
  }
  if (guard.left.ptr) {
    mlirOperationSetOperand(guard.branch, 0, guard.left);
  } else {
    HyBuilder b = hy_before(arena, guard.branch);
    hy_move_block(&b, hy_body(guard.branch));
    hy_erase(guard.branch);
  }
  return true;
}

static bool is_plain_branch(MlirOperation op) {
  return hy_is(op, HY_SCF_IF) && !hy_block(op, 1).ptr;
}

/* The taps of a filter that was written out have a guard each, which is the same for all in the interior. */
static bool join_twins(HyArena *arena, MlirOperation loop) {
  bool joined = false;
  MlirOperation last = HY_NO_OP;
  HY_EACH_OP (op, hy_body(loop)) {
    if (last.ptr && is_plain_branch(op) && hy_same(hy_operand(op, 0), hy_operand(last, 0))) {
      HyBuilder b = hy_before(arena, op);
      hy_insert(&b, last);
      b = hy_at_end(arena, hy_body(last));
      hy_move_block(&b, hy_body(op));
      hy_erase(op);
      joined = true;
    } else if (!hy_is_speculatable(op)) {
      last = is_plain_branch(op) ? op : HY_NO_OP;
    }
  }
  return joined;
}

static bool hoist_guards(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= join_twins(arena, *loop);
  for (int i = loops.count - 1; i >= 0; i--)
    for (int depth = 0; depth < DEEPEST_NESTING && hoist_guard(arena, loops.items[i]); depth++)
      changed = true;
  return changed;
}

HY_EDIT_PASS(hy_cpu_hoist_guards, "hybrid-cpu-hoist-guards", "Turn guards into loop bounds and tests outside the loop",
             hoist_guards, true);
