/* Needs: affine loops in canonical order.
 * Leaves: one loop for neighbours that have the same bounds and share data, wherever each iteration of the second
 * needs only the same iteration of the first. Fusion therefore never costs parallelism.
 *
 *   for i: t[i] = f(x[i])          for i:
 *   for i: y[i] = g(t[i])    =>      t[i] = f(x[i]); y[i] = g(t[i])
 */
#include "rewrite/fuse.h"
#include "analysis/dependence.h"
#include "ir/loop.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"
#include "schedule/step.h"

enum { MOST_OPERATIONS = 300, MOST_BETWEEN = 64 };

static bool share_data(HyArena *arena, MlirOperation first, MlirOperation second) {
  HyAccesses ones = hy_accesses_in(arena, first);
  HyAccesses twos = hy_accesses_in(arena, second);
  HY_EACH (one, ones)
    HY_EACH (two, twos)
      for (int axis = 0; hy_same(one->tensor, two->tensor) && axis < one->rank; axis++)
        if (hy_linear_uses(one->index[axis], hy_variable(first)) &&
            hy_linear_uses(two->index[axis], hy_variable(second)))
          return true;
  return false;
}

/* By a given schedule. */
static bool is_decided(MlirOperation loop) {
  return hy_holds_pinned(loop) || hy_is_marked(loop);
}

static bool can_fuse(HyArena *arena, MlirOperation first, MlirOperation second) {
  if (is_decided(first) || is_decided(second) || !hy_bounds_equal(hy_bounds(arena, first), hy_bounds(arena, second)) ||
      hy_collect(arena, first, NULL).count + hy_collect(arena, second, NULL).count > MOST_OPERATIONS ||
      !share_data(arena, first, second) || !hy_can_adjoin(arena, first, second))
    return false;
  HyCarry carries[] = {hy_dependences(arena, first, first).carry, hy_dependences(arena, second, second).carry};
  if (carries[0] == HY_SEQUENTIAL || carries[1] == HY_SEQUENTIAL)
    return false;
  /* A reduction would keep a free loop from being tiled with those inside it. */
  if (carries[0] != carries[1] && hy_loop_depth(carries[0] == HY_INDEPENDENT ? first : second))
    return false;
  for (int sign = -1; sign <= 1; sign += 2)
    if (hy_statements_conflict(arena, first, second, (HyOrder){hy_variable(first), hy_variable(second), sign}))
      return false;
  return true;
}

static MlirOperation next_loop(MlirOperation op) {
  for (int steps = 0; steps < MOST_BETWEEN && (op = hy_next(op)).ptr; steps++)
    if (hy_is_loop(op))
      return op;
  return HY_NO_OP;
}

static bool fuse_inside(HyArena *arena, MlirOperation parent);

static bool fuse_block(HyArena *arena, MlirBlock block) {
  bool changed = false;
  MlirOperation earlier = HY_NO_OP;
  for (MlirOperation op = mlirBlockGetFirstOperation(block); op.ptr; op = hy_next(op)) {
    bool has_grown = false;
    for (MlirOperation next; hy_is_loop(op) && (next = next_loop(op)).ptr && can_fuse(arena, op, next);
         has_grown = true)
      hy_join_loops(arena, op, next);
    /* A fill shares nothing with the loop before it, until it has been joined by the sum that it starts. */
    if (has_grown && earlier.ptr && next_loop(earlier).ptr == op.ptr && can_fuse(arena, earlier, op)) {
      hy_join_loops(arena, earlier, op);
      op = earlier;
    }
    earlier = hy_is_loop(op) ? op : earlier;
    changed |= fuse_inside(arena, op) || has_grown;
  }
  return changed;
}

static bool fuse_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    changed |= fuse_block(arena, hy_block(parent, region));
  return changed;
}

HY_EDIT_PASS(hy_fuse, "hybrid-fuse", "Fuse neighbouring loops that share data", fuse_inside, false);
