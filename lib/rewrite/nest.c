#include "rewrite/nest.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "support/numbers.h"
#include "target/gpu.h"

MlirOperation hy_strip_mine(HyArena *arena, MlirOperation loop, int64_t tile) {
  HY_ASSERT(tile > 0 && tile <= INT64_MAX / hy_bounds(arena, loop).step);
  HyBuilder b = hy_before(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  int64_t trips = hy_trip_count(bounds);
  HyBounds across = {.upper = bounds.upper, .step = tile * bounds.step};
  MlirOperation tiles = hy_loop(&b, hy_bounds_from(arena, across, hy_lower_bound(&b, bounds)));
  if (hy_has_hint(loop, "serial"))
    hy_set_text_attr(tiles, HY_ATTR_HINT, "serial");
  b = hy_at_end(arena, hy_body(tiles));
  hy_insert(&b, loop);
  HyLinear start = hy_linear_atom(arena, hy_variable(tiles));
  HyBounds within = hy_bounds_between(arena, start, hy_linear_shift(start, across.step), bounds.step);
  HY_EACH (upper, bounds.upper)
    if (trips < 0 || trips % tile)
      within = hy_bounds_below(arena, within, *upper);
  hy_set_bounds(arena, loop, within);
  return tiles;
}

void hy_permute(HyArena *arena, HyOps order) {
  MlirOperation outermost = order.items[0];
  MlirOperation innermost = order.items[0];
  HY_EACH (loop, order) {
    outermost = hy_contains(*loop, outermost) ? *loop : outermost;
    innermost = hy_contains(innermost, *loop) ? *loop : innermost;
  }
  HY_ASSERT(hy_loops_around(arena, innermost, outermost).count == order.count - 1);
  HY_EACH (loop, order)
    HY_ASSERT(loop->ptr == innermost.ptr || hy_only_child(*loop).ptr);
  HyOps body = hy_statements(arena, hy_body(innermost));
  HyBuilder b = hy_after(arena, outermost);
  HY_EACH (op, body)
    mlirOperationRemoveFromParent(*op);
  HY_EACH (loop, order)
    mlirOperationRemoveFromParent(*loop);
  HY_EACH (loop, order) {
    hy_insert(&b, *loop);
    b = hy_at_end(arena, hy_body(*loop));
  }
  HY_EACH (op, body)
    hy_insert(&b, *op);
}

MlirOperation hy_copy_loop(HyBuilder *b, MlirOperation loop, HyBounds bounds) {
  MlirOperation copy = hy_clone(b, loop, &(HyMap){0});
  hy_set_bounds(b->arena, copy, bounds);
  return copy;
}

void hy_copy_iteration(HyBuilder *b, MlirOperation loop, HyLinear value) {
  HyMap map = {0};
  hy_map_value(b->arena, &map, hy_variable(loop), hy_linear_value(b, value));
  hy_clone_block(b, hy_body(loop), &map);
}

MlirValue hy_within_bounds(HyBuilder *b, HyLinear value, HyBounds bounds) {
  MlirValue x = hy_linear_value(b, value);
  MlirValue within = hy_bool(b, true);
  HY_EACH (lower, bounds.lower)
    within = hy_binary(b, HY_ARITH_ANDI, within, hy_cmpi(b, HY_SGE, x, hy_linear_value(b, *lower)));
  HY_EACH (upper, bounds.upper)
    within = hy_binary(b, HY_ARITH_ANDI, within, hy_cmpi(b, HY_SLT, x, hy_linear_value(b, *upper)));
  return within;
}

void hy_move_iterations(HyBuilder b, MlirOperation loop, HyLinear value, bool guarded) {
  mlirValueReplaceAllUsesOfWith(hy_variable(loop), hy_linear_value(&b, value));
  if (guarded) {
    MlirValue within = hy_within_bounds(&b, value, hy_bounds(b.arena, loop));
    b = hy_at_end(b.arena, hy_body(hy_if(&b, within, (HyTypeSpan){0}, false)));
  }
  hy_move_block(&b, hy_body(loop));
  hy_erase(loop);
}

void hy_open_box(HyBuilder *b, int rank, const HyLinear *low, const HyLinear *high, HyLinear *index) {
  for (int axis = 0; axis < rank; axis++) {
    MlirOperation loop =
        hy_loop(b, hy_bounds_between(b->arena, low ? low[axis] : hy_linear_constant(0), high[axis], 1));
    index[axis] = hy_linear_atom(b->arena, hy_variable(loop));
    *b = hy_at_end(b->arena, hy_body(loop));
  }
}

/* A CPU keeps a temporary of constant size on its stack. A GPU's strips are sized at run time to fit its memory, so
 * there the greatest length that they could have is far too long. */
static bool find_longest_span(HyArena *arena, MlirOperation loop, MlirOperation root, HyLinear *origin,
                              HyLinear *longest) {
  HyBounds bounds = hy_bounds(arena, loop);
  bool wants_exact = hy_targets_gpu(loop);
  int64_t least = INT64_MAX;
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper) {
      HyLinear span = hy_linear_add(arena, *upper, -1, *lower);
      int64_t most = hy_max(hy_range_of(span).high, 0);
      bool outside = !hy_linear_inside(span, root) && hy_linear_fits(span);
      if (most < least && (most < 1 << 24 || outside)) {
        least = most;
        *origin = *lower;
        *longest = most >= 1 << 24 || (outside && wants_exact && most > 0) ? span : hy_linear_constant(most);
      }
    }
  return least < INT64_MAX;
}

bool hy_has_longest_run(HyArena *arena, MlirOperation loop, MlirOperation root) {
  return find_longest_span(arena, loop, root, &(HyLinear){0}, &(HyLinear){0});
}

bool hy_longest_run(HyBuilder *b, MlirOperation loop, MlirOperation root, HyLinear *origin, HyLinear *count) {
  if (!find_longest_span(b->arena, loop, root, origin, count))
    return false;
  HyOps around = hy_targets_gpu(loop) ? (HyOps){0} : hy_loops_around(b->arena, root, HY_NO_OP);
  HY_EACH (outer, around) { /* One size for all the rows of a triangle. */
    HyLinear longest = *count;
    if (hy_limit_throughout(b->arena, *outer, true, &longest)) {
      *count = longest;
      break;
    }
  }
  int64_t step = hy_bounds(b->arena, loop).step;
  *count = hy_linear_floordiv(b->arena, hy_linear_shift(*count, step - 1), step);
  if (!count->count && count->constant >= 0)
    return true;
  HyBuilder outside = *b; /* The loops around it can then be distributed too. */
  for (MlirOperation outer = hy_parent(root); hy_is_loop(outer) && !hy_linear_inside(*count, outer);
       outer = hy_parent(outer))
    outside = hy_before(b->arena, outer);
  MlirValue size = hy_linear_value(&outside, *count);
  if (!hy_known_nonnegative(b->arena, *count))
    *count = hy_linear_atom(b->arena, hy_binary(&outside, HY_ARITH_MAXSI, size, hy_index(&outside, 0)));
  else if (outside.block.ptr != b->block.ptr)
    *count = hy_linear_atom(b->arena, size);
  return true;
}

HyLinear hy_turning_point(HyArena *arena, MlirOperation loop, HyLinear slack, bool *rising) {
  int64_t scale = hy_linear_scale_of(slack, hy_variable(loop));
  HyLinear rest = hy_linear_add(arena, slack, -scale, hy_linear_atom(arena, hy_variable(loop)));
  *rising = scale > 0;
  return *rising ? hy_linear_scale(arena, hy_linear_floordiv(arena, rest, scale), -1)
                 : hy_linear_shift(hy_linear_floordiv(arena, rest, -scale), 1);
}

HyLinear hy_next_on_grid(HyArena *arena, HyLinear x, HyLinear origin, int64_t step) {
  HyLinear steps = hy_linear_floordiv(arena, hy_linear_shift(hy_linear_add(arena, x, -1, origin), step - 1), step);
  return hy_linear_add(arena, origin, step, steps);
}
