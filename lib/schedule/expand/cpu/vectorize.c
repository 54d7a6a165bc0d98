/* Needs: independent loops marked with their lanes.
 * Leaves: vector code for each. Iterations left over get a narrower vector if their number is known, or else a mask.
 *
 *   for i in range(19):  {hybrid.lanes = 8}          for i in range(0, 16, 8): y[i : i + 8] = 2 * x[i : i + 8]
 *     y[i] = 2 * x[i]                          =>    y[16:19] = 2 * x[16:19]
 */
#include "analysis/variation.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/expand/cpu/lanes.h"
#include "schedule/marks.h"

enum { MOST_EXACT_RESTS = 2 };

static void emit_masked_rest(HyBuilder b, MlirOperation loop, HyBounds rest, int lanes) {
  HyLinear first = hy_lower_bound(&b, rest);
  MlirValue low = hy_linear_value(&b, first);
  MlirValue high = hy_linear_value(&b, hy_upper_bound(&b, rest));
  b = hy_at_end(b.arena, hy_body(hy_if(&b, hy_cmpi(&b, HY_SLT, low, high), (HyTypeSpan){0}, false)));
  MlirValue left = hy_convert(&b, HY_ARITH_INDEX_CAST, hy_binary(&b, HY_ARITH_SUBI, high, low), hy_int_type(&b, 32));
  MlirValue numbers = hy_lane_numbers(&b, hy_vector_type(hy_type(left), lanes), 1);
  hy_emit_lanes(&b, loop, first, lanes, hy_cmpi(&b, HY_SLT, numbers, hy_broadcast(&b, left, lanes)));
}

static void emit_rest(HyBuilder outside, MlirOperation loop, const HyGroups *groups, int lanes) {
  if (!hy_has_few_rests(groups, MOST_EXACT_RESTS)) {
    emit_masked_rest(outside, loop, groups->rest, lanes);
    return;
  }
  HY_EACH (trips, groups->rest_trips) {
    if (!*trips)
      continue;
    HyBuilder b = outside;
    HyLinear first = hy_open_rest(&b, groups, *trips);
    if (*trips == 1)
      hy_copy_iteration(&b, loop, first);
    else
      hy_emit_lanes(&b, loop, first, (int)*trips, HY_NO_VALUE);
  }
}

static void vectorize_loop(HyArena *arena, MlirOperation loop) {
  int lanes = hy_marked_lanes(loop);
  hy_remove_attr(loop, HY_LANES);
  if (lanes > HY_MOST_LANES || hy_vector_obstacle(arena, loop))
    return;
  hy_remark(loop, "vectorized", "%d", lanes);
  HyBuilder b = hy_before(arena, loop);
  HyGroups groups = hy_group_iterations(&b, loop, lanes);
  if (hy_trip_count(groups.whole) == 1) {
    hy_emit_lanes(&b, loop, groups.whole.lower.items[0], lanes, HY_NO_VALUE);
  } else if (hy_has_whole_groups(&groups)) {
    MlirOperation whole = hy_loop_like(&b, loop, groups.whole);
    hy_mark_trips(whole, groups.whole_trips);
    HyBuilder inside = hy_at_end(arena, hy_body(whole));
    hy_emit_lanes(&inside, loop, hy_linear_atom(arena, hy_variable(whole)), lanes, HY_NO_VALUE);
  }
  emit_rest(b, loop, &groups, lanes);
  hy_erase(loop);
}

static bool vectorize(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    bool marked = hy_marked_lanes(*loop) > 1;
    if (marked)
      vectorize_loop(arena, *loop);
    changed |= marked || vectorize(arena, *loop);
  }
  return changed;
}

HY_EDIT_PASS(hy_cpu_vectorize, "hybrid-cpu-vectorize", "Run marked loops in vector lanes", vectorize, false);
