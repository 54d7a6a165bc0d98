/* square j: a loop whose bounds follow the one around it runs as far as any of that one's iterations would take it, and
 * stores only where it did before. The two are then a rectangle, which a register tile can span.
 *
 *   for i in range(first, first + 48):          for i in range(first, first + 48):
 *     for j in range(first, i):           =>      for j in range(first, first + 47):
 *       c[i, j] = sum(...)                          s = sum(...)
 *                                                   if j < i: c[i, j] = s
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/faults.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

static bool widen_side(HyArena *arena, MlirOperation rows, HyLinears *side, bool is_upper) {
  HyBounds limits = hy_bounds(arena, rows);
  HyLinears wide = {0};
  HY_EACH (bound, *side) {
    int64_t scale = hy_linear_scale_of(*bound, hy_variable(rows));
    bool takes_last = (scale > 0) == is_upper;
    HyLinears ends = takes_last ? limits.upper : limits.lower;
    for (int i = 0; i < (scale ? ends.count : 1); i++) {
      HyLinear end = hy_linear_shift(ends.items[i], -takes_last);
      HY_PUSH(arena, &wide, scale ? hy_linear_substitute(arena, *bound, hy_variable(rows), end) : *bound);
      if (hy_linear_inside(wide.items[wide.count - 1], rows))
        return false;
    }
  }
  *side = wide;
  return true;
}

static bool may_miss(HyArena *arena, const HyAccess *access) {
  for (int axis = 0; !hy_known_in_range(arena, access) && axis < access->rank; axis++) {
    HyLinear size;
    if (!hy_find_size(arena, access->tensor, axis, &size) ||
        hy_may_be_out_of_range(arena, access->op, access->index[axis], size))
      return true;
  }
  return false;
}

/* A load that is skipped gives 0. */
static void guard_access(HyArena *arena, const HyAccess *access, MlirValue condition) {
  HyBuilder b = hy_before(arena, access->op);
  MlirType type = hy_element_type(hy_type(access->tensor));
  MlirOperation branch = hy_if(&b, condition, (HyTypeSpan){&type, !access->writes}, !access->writes);
  if (!access->writes)
    mlirValueReplaceAllUsesOfWith(hy_result(access->op), hy_result(branch));
  b = hy_at_end(arena, hy_body(branch));
  hy_insert(&b, access->op);
  if (access->writes)
    return;
  hy_yield(&b, HY_VALUES(hy_result(access->op)));
  b = hy_at_end(arena, hy_block(branch, 1));
  hy_yield(&b, HY_VALUES(hy_zero(&b, type)));
}

static const char *guard_body(HyArena *arena, MlirOperation loop, HyBounds old) {
  HyOps ops = hy_collect(arena, loop, NULL);
  HyAccesses guarded = {0};
  HY_EACH (op, ops) {
    HyAccess access;
    bool touches = hy_access_of(arena, *op, &access), is_direct = hy_enclosing(*op, HY_AFFINE_FOR).ptr == loop.ptr;
    if (hy_is(*op, HY_HYBRID_CHECK) || (hy_is_pure(*op) && !hy_is_speculatable(*op)) ||
        (hy_is_loop(*op) && hy_bounds_inside(hy_bounds(arena, *op), loop)))
      return "what it holds could fail, or take long, in the added iterations";
    if (!touches || (hy_defined_in(access.tensor, loop) && !may_miss(arena, &access)))
      continue;
    if (is_direct && !hy_is_float(hy_type(access.tensor)) && !access.writes &&
        hy_is_written_in(arena, access.tensor, loop))
      return "it reads integers that it writes";
    if (is_direct)
      HY_PUSH(arena, &guarded, access);
    else if (access.writes || may_miss(arena, &access))
      return "a loop inside it stores, or could read outside a tensor";
  }
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  MlirValue is_real = hy_within_bounds(&b, hy_linear_atom(arena, hy_variable(loop)), old);
  HY_EACH (access, guarded)
    guard_access(arena, access, is_real);
  return NULL;
}

/* The rewrite is tried on a copy of the two loops. */
static const char *square(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation original = hy_parent(step->operands.items[0].op);
  if (!hy_is_loop(original) || !hy_only_child(original).ptr)
    return "it must be all the body of the loop around it";
  HyOps around = hy_loops_around(arena, step->operands.items[0].op, HY_NO_OP);
  HY_EACH (outer, around)
    if (hy_is_marked(*outer) || hy_has_attr(*outer, HY_THREADS))
      return "a loop around it runs side by side already";
  HyBuilder b = hy_before(arena, original);
  MlirOperation rows = hy_clone(&b, original, &(HyMap){0}), loop = hy_only_child(rows);
  HyBounds old = hy_bounds(arena, loop), wide = old;
  const char *obstacle = NULL;
  if (old.step != 1 || !hy_bounds_use(old, hy_variable(rows)) || !hy_has_modest_bounds(arena, loop) ||
      !widen_side(arena, rows, &wide.lower, false) || !widen_side(arena, rows, &wide.upper, true)) {
    obstacle = "it must count by 1, between bounds that follow the loop around it";
  } else {
    b = hy_before(arena, rows);
    wide = hy_without_implied_bounds(arena, wide);
    wide = hy_bounds_from(arena, (HyBounds){.upper = wide.upper, .step = 1}, hy_lower_bound(&b, wide));
    hy_set_bounds(arena, loop, wide);
    obstacle = guard_body(arena, loop, old);
  }
  if (!obstacle && !(hy_is_independent(arena, rows, rows) && hy_is_independent(arena, loop, rows)))
    obstacle = "the iterations would depend on each other";
  if (!obstacle)
    hy_remark(loop, "squared", "it runs over a rectangle, and stores only its own part");
  hy_erase(obstacle ? rows : original);
  return obstacle;
}

const HyStepKind hy_square_step = {"square", "LOOP", "l", HY_CPU_ONLY, square};
