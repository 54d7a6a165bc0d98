/* peel j: the iterations near a border, where conditions such as padding guards and clamped indices change, get loops
 * of their own. The conditions then fold in the interior.
 *
 *   for j in range(n):                 for j in range(0, 1): if j > 0: ...
 *     if j > 0: ...              =>    for j in range(1, n): ...
 */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "rewrite/nest.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

/* The least that `slack` can be over the loops inside `loop`; false if it uses anything else from inside. */
static bool worst_case(HyArena *arena, MlirOperation loop, HyLinear *slack) {
  HyLinear original = *slack;
  HY_EACH (term, original) {
    HyLinear part = {0, term, 1};
    if (hy_same(term->value, hy_variable(loop)) || !hy_linear_inside(part, loop))
      continue;
    if (!term->value.ptr || !hy_loop_of(term->value).ptr || !hy_linear_fits(part))
      return false;
    *slack = hy_linear_shift(hy_linear_add(arena, *slack, -1, part), hy_range_of(part).low);
  }
  return hy_linear_scale_of(*slack, hy_variable(loop)) != 0 && hy_linear_fits(*slack);
}

/* The two ways that a comparison, a minimum or a maximum of indices can go, each as `slack >= 0`. */
static bool read_cases(HyArena *arena, MlirOperation op, HyLinear cases[2]) {
  if (hy_is(op, HY_ARITH_MINSI) || hy_is(op, HY_ARITH_MAXSI)) {
    if (!mlirTypeIsAIndex(hy_type(hy_result(op))))
      return false;
    HyLinear x = hy_linear_exact(arena, hy_operand(op, 0));
    HyLinear y = hy_linear_exact(arena, hy_operand(op, 1));
    cases[0] = hy_linear_add(arena, x, -1, y);
    cases[1] = hy_linear_scale(arena, cases[0], -1);
    return hy_linear_fits(x) && hy_linear_fits(y);
  }
  if (!hy_is(op, HY_ARITH_CMPI))
    return false;
  if (!hy_read_equality(arena, hy_result(op), &(bool){false}, &cases[0]))
    return hy_read_inequality(arena, hy_result(op), true, &cases[0]) &&
           hy_read_inequality(arena, hy_result(op), false, &cases[1]);
  cases[1] = hy_linear_shift(hy_linear_scale(arena, cases[0], -1), -1);
  cases[0] = hy_linear_shift(cases[0], -1);
  return true;
}

static void require(HyArena *arena, MlirOperation loop, HyLinear slack, HyBounds *interior) {
  bool rising = false;
  if (!worst_case(arena, loop, &slack))
    return;
  HyLinear point = hy_turning_point(arena, loop, slack, &rising);
  *interior = rising ? hy_bounds_from(arena, *interior, point) : hy_bounds_below(arena, *interior, point);
}

/* An index that wraps around, as `(j + 1) % n` does, has one quotient in the interior. */
static void require_one_quotient(HyArena *arena, MlirOperation loop, HyLinear index, HyBounds *interior) {
  HY_EACH (term, index) {
    if (term->value.ptr || !hy_linear_fits(*term->numerator))
      continue;
    HyRange range = hy_range_of(*term->numerator);
    if (range.high - range.low > term->divisor + (term->divisor / 4))
      continue;
    int64_t low = hy_floor_div((range.low + range.high) / 2, term->divisor) * term->divisor;
    if (range.low < low)
      require(arena, loop, hy_linear_shift(*term->numerator, -low), interior);
    if (range.high >= low + term->divisor)
      require(arena, loop, hy_linear_shift(hy_linear_scale(arena, *term->numerator, -1), low + term->divisor - 1),
              interior);
  }
}

/* Narrows the interior to where the operation goes the way that it does in the middle of the loop. */
static void narrow(HyArena *arena, MlirOperation loop, MlirOperation op, HyBounds *interior) {
  HyLinear cases[2];
  HyAccess access;
  if (read_cases(arena, op, cases))
    require(arena, loop, cases[hy_typical_value(arena, cases[1]) > hy_typical_value(arena, cases[0])], interior);
  else if (hy_access_of(arena, op, &access))
    for (int axis = 0; axis < access.rank; axis++)
      require_one_quotient(arena, loop, access.index[axis], interior);
}

/* Moves a point to where a whole vector starts. */
static HyLinear align(HyArena *arena, HyLinear point, HyLinear origin, int lanes, bool upward) {
  HyLinear offset = hy_linear_shift(hy_linear_add(arena, point, -1, origin), upward ? lanes - 1 : 0);
  return hy_linear_add(arena, origin, lanes, hy_linear_floordiv(arena, offset, lanes));
}

static const char *peel(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HyBounds bounds = hy_bounds(arena, loop);
  HyBounds interior = {.step = 1};
  HyOps ops = hy_collect(arena, loop, NULL);
  if (bounds.step != 1 || bounds.lower.count != 1 || !hy_linear_fits(bounds.lower.items[0]))
    return "the loop must count up by 1 from a single bound";
  HY_EACH (op, ops)
    narrow(arena, loop, *op, &interior);
  if (interior.lower.count > 1 || interior.upper.count > 1 || interior.lower.count + interior.upper.count == 0)
    return "no condition in it changes at one place near each end";
  hy_remark(loop, "split", "its border iterations run apart from the interior");
  int lanes = hy_marked_lanes(loop);
  HyLinear origin = bounds.lower.items[0];
  HyOps borders = {0};
  if (interior.lower.count) {
    HyLinear start = align(arena, interior.lower.items[0], origin, lanes, true);
    HyBuilder b = hy_before(arena, loop);
    HY_PUSH(arena, &borders, hy_copy_loop(&b, loop, hy_bounds_below(arena, bounds, start)));
    bounds = hy_bounds_from(arena, bounds, start);
  }
  if (interior.upper.count) {
    HyLinear stop = align(arena, interior.upper.items[0], origin, lanes, false);
    HyBuilder b = hy_after(arena, loop);
    HY_PUSH(arena, &borders, hy_copy_loop(&b, loop, hy_bounds_from(arena, bounds, stop)));
    bounds = hy_bounds_below(arena, bounds, stop);
  }
  hy_set_bounds(arena, loop, bounds);
  HY_EACH (border, borders)
    hy_mark(*border, HY_COPIES, 1);
  return NULL;
}

const HyStepKind hy_peel_step = {"peel", "LOOP", "l", HY_CPU_ONLY, peel};
