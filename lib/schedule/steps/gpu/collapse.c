/* collapse g: runs a loop and the short one that ends it as one loop, in the same order.
 *
 *   for g in range(pages):                         for u in range(16 * pages):
 *     page = table[g]                       =>       page = table[u // 16]
 *     for t in range(min(16, n - 16 * g)):           if u % 16 < n - 16 * (u // 16): ...
 */
#include "schedule/steps/gpu/collapse.h"

#include "analysis/bounds.h"
#include "analysis/narrow.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

enum { LONGEST_INNER = 1024 };

/* A bound such as `min(16, n[b] - 16 * g)` is computed in the type of `n`. */
static int64_t most_trips(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  int64_t most = hy_most_trips(arena, loop);
  HY_EACH (upper, bounds.upper) {
    MlirValue value = upper->count == 1 ? upper->items[0].value : HY_NO_VALUE;
    if (value.ptr && hy_linear_equal(*upper, hy_linear_atom(arena, value)) &&
        hy_linear_equal(bounds.lower.items[0], hy_linear_constant(0)))
      most = hy_min(most, hy_integer_range(value).high);
  }
  return most;
}

int64_t hy_collapsed_length(HyArena *arena, MlirOperation outer) {
  HyOps statements = hy_statements(arena, hy_body(outer));
  MlirOperation inner = statements.count ? hy_innermost(statements) : HY_NO_OP;
  if (!hy_is_loop(inner) || hy_has_hint(outer, "serial") || hy_has_hint(inner, "serial") || hy_holds_pinned(outer) ||
      hy_has_attr(outer, HY_APART))
    return 0;
  HY_EACH (op, statements)
    if (op->ptr != inner.ptr && !hy_is_pure(*op) && !hy_is(*op, HY_HYBRID_CHECK) &&
        (!hy_is_load(*op) || hy_is_written_in(arena, hy_operand(*op, 0), outer)))
      return 0;
  HyBounds around = hy_bounds(arena, outer), bounds = hy_bounds(arena, inner);
  int64_t length = most_trips(arena, inner);
  bool is_counted = around.lower.count == 1 && around.upper.count == 1 && hy_has_modest_bounds(arena, outer) &&
                    hy_most_trips(arena, outer) < INT64_MAX / LONGEST_INNER / LONGEST_INNER;
  return is_counted && bounds.step == 1 && bounds.lower.count == 1 && hy_has_modest_bounds(arena, inner) &&
                 length <= LONGEST_INNER
             ? length
             : 0;
}

static const char *collapse(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation outer = step->operands.items[0].op;
  const char *obstacle = hy_require_no_launches(step);
  int64_t length = obstacle ? 0 : hy_collapsed_length(arena, outer);
  if (length < 1)
    return obstacle ? obstacle : "it must hold only loads, arithmetic and then one loop of up to 1024 iterations";
  hy_remark(outer, "collapsed", "it runs as one with the loop inside it");
  MlirOperation inner = hy_innermost(hy_statements(arena, hy_body(outer)));
  HyBounds bounds = hy_bounds(arena, outer);
  HyLinear count =
      hy_groups_of(arena, hy_linear_add(arena, bounds.upper.items[0], -1, bounds.lower.items[0]), bounds.step);
  HyBuilder b = hy_before(arena, outer);
  MlirOperation whole = hy_loop_like(
      &b, outer, hy_bounds_between(arena, hy_linear_constant(0), hy_linear_scale(arena, count, length), 1));
  hy_remove_marks(whole);
  HyLinear number = hy_linear_atom(arena, hy_variable(whole)), round = hy_linear_floordiv(arena, number, length);
  HyLinear within =
      hy_linear_add(arena, hy_bounds(arena, inner).lower.items[0], 1, hy_linear_add(arena, number, -length, round));
  hy_move_iterations(hy_before(arena, inner), inner, within, hy_trip_count(hy_bounds(arena, inner)) != length);
  hy_move_iterations(hy_at_end(arena, hy_body(whole)), outer,
                     hy_linear_add(arena, bounds.lower.items[0], bounds.step, round), false);
  return NULL;
}

const HyStepKind hy_collapse_step = {"collapse", "LOOP", "l", HY_GPU_ONLY, collapse};
