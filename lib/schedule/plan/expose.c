#include "schedule/plan/expose.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "rewrite/distribute.h"
#include "rewrite/sink.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"
#include "target/gpu.h"

#include <math.h>

enum { MOST_STATEMENTS = 200, SHORT_LOOP = 4, STRIP_MULTIPLE = 8, LONGEST_STRIP = 512, STRIPS_FOR_THREADS = 8 };
enum { LONGEST_FILTER = 15, DEEPEST_GUARD = 8, LONG_ROW = 256, FAR_CACHE = 4, INNER_SHARE = 32 };

/* True if a register or cache tile would span both `loop` and a free loop of the nest that starts at `child`. */
static bool tile_would_span(HyArena *arena, MlirOperation loop, MlirOperation child) {
  HyOps nest = hy_perfect_nest(arena, child);
  HyAccesses accesses = hy_accesses_in(arena, child);
  HY_EACH (inner, nest) {
    bool reuses = false;
    bool transposes = false;
    HY_EACH (access, accesses) {
      double along = fabs(hy_stride(arena, access, hy_variable(loop)));
      double across = fabs(hy_stride(arena, access, hy_variable(*inner)));
      reuses |= !access->writes && along == 0 && across > 0 && !hy_defined_in(access->tensor, loop) &&
                hy_loops_around(arena, access->op, child).count > 1;
      transposes |= along == 1 && across > 1;
    }
    if ((reuses || transposes) && hy_is_independent(arena, *inner, child))
      return true;
  }
  return false;
}

/* An independent loop is copied around each inner nest that wants to be tiled with it. */
static HyOps cuts_around_nests(HyArena *arena, MlirOperation loop, HyOps statements) {
  HyOps cuts = {0};
  bool after_nest = false;
  HY_EACH (op, statements) {
    bool wanted = hy_is_loop(*op) && tile_would_span(arena, loop, *op);
    if (wanted || after_nest)
      HY_PUSH(arena, &cuts, *op);
    after_nest = wanted;
  }
  return cuts.count && hy_is_independent(arena, loop, loop) ? cuts : (HyOps){0};
}

static bool holds_contraction(HyArena *arena, MlirOperation loop, MlirOperation child) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_EACH (outer, around)
    if (hy_has_outer_product(arena, child, loop, *outer))
      return true;
  return false;
}

/* A loop that holds a contraction, and carries something only in what follows it, is cut between the two. The first
 * piece touches nothing that is carried, so it may run ahead. */
static HyOps cuts_before_carry(HyArena *arena, MlirOperation loop, HyOps statements) {
  HyOps cuts = {0};
  int position = 0;
  while (position < statements.count && !hy_is_loop(statements.items[position]))
    position++;
  if (position == statements.count || hy_has_hint(loop, "serial") ||
      !holds_contraction(arena, loop, statements.items[position]))
    return cuts;
  HyMap carried = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    if (hy_dependences_among(arena, loop, *group).carry != HY_INDEPENDENT)
      hy_map_put(arena, &carried, group->items[0].tensor.ptr, group);
  for (int i = 0; i < statements.count; i++) {
    HyAccesses accesses = hy_accesses_in(arena, statements.items[i]);
    HY_EACH (access, accesses)
      if (hy_map_get(&carried, access->tensor.ptr)) {
        if (i > position)
          HY_PUSH(arena, &cuts, statements.items[i]);
        return cuts;
      }
  }
  return cuts;
}

/* True if the inner loop updates the same elements of a tensor in each iteration of `loop`, and shares nothing that
 * changes with the loop's other statements but what the iteration itself declares. */
static bool accumulates_alone(HyArena *arena, MlirOperation loop, MlirOperation child) {
  bool accumulates = false;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups) {
    int inside = 0;
    bool written = false;
    if (hy_defined_in(group->items[0].tensor, loop))
      continue;
    HY_EACH (access, *group) {
      inside += hy_contains(child, access->op);
      written |= access->writes;
      accumulates |= access->writes && hy_contains(child, access->op) && hy_address_inside(access, child) &&
                     hy_stride(arena, access, hy_variable(loop)) == 0;
    }
    if (written && inside && inside < group->count)
      return false;
  }
  return accumulates && hy_is_independent(arena, child, child);
}

/* A loop that computes a weight, and ends by adding a weighted row to a sum, is cut before that sum. The weights can
 * then be computed in lanes, and the sum is a contraction. */
static void cut_before_weighted_sum(HyArena *arena, MlirOperation loop, HyOps statements, HyOps *cuts) {
  MlirOperation last = statements.items[statements.count - 1];
  if (hy_is_loop(last) && !hy_has_hint(loop, "serial") && !hy_collect(arena, loop, HY_HYBRID_CHECK).count &&
      !hy_bounds_inside(hy_bounds(arena, last), loop) &&
      (!cuts->count || cuts->items[cuts->count - 1].ptr != last.ptr) && accumulates_alone(arena, loop, last))
    HY_PUSH(arena, cuts, last);
}

/* The size of the largest operand that every strip reads in full. */
static double bytes_read_again(HyArena *arena, MlirOperation loop) {
  double most = 0;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (!hy_defined_in(access->tensor, loop) && !hy_address_uses(access, hy_variable(loop)))
      most = fmax(most, fmin(hy_typical_bytes(arena, access->tensor), hy_typical_executions(arena, access->op, loop) /
                                                                          hy_typical_trips(arena, loop) *
                                                                          hy_bytes(hy_type(access->tensor))));
  return most;
}

/* What one iteration reads on both sides of the cut. It should still be in cache the second time. */
static double bytes_read_twice(HyArena *arena, MlirOperation loop, MlirOperation cut) {
  double bytes = 0;
  HyAccesses accesses = hy_accesses_in(arena, cut);
  HY_EACH (access, accesses)
    if (!hy_defined_in(access->tensor, loop) && hy_address_uses(access, hy_variable(loop)) &&
        hy_accesses_to(arena, access->tensor, loop).count > hy_accesses_to(arena, access->tensor, cut).count)
      bytes += hy_typical_executions(arena, access->op, cut) * hy_bytes(hy_type(access->tensor));
  return bytes;
}

/* The longest strip within the budget that leaves threads something to share, evened out over the loop. */
static int64_t strip_length(HyArena *arena, MlirOperation loop, double bytes, double budget, bool outermost) {
  double trips = hy_typical_trips(arena, loop);
  bool reads_much_again = outermost && bytes_read_again(arena, loop) > FAR_CACHE * budget;
  budget *= reads_much_again ? FAR_CACHE : 1;
  double longest = outermost ? fmin(budget / bytes, LONGEST_STRIP) : budget / bytes;
  if (outermost && !reads_much_again)
    longest = fmin(longest,
                   fmax(trips * hy_typical_executions(arena, loop, HY_NO_OP) / STRIPS_FOR_THREADS, 6 * STRIP_MULTIPLE));
  if (hy_typical_distance(arena, loop, hy_accesses_in(arena, loop)) < 1) /* Short pieces of rows stream badly. */
    longest = fmax(longest, fmin(budget / bytes, LONG_ROW));
  int64_t length = hy_max((int64_t)longest / STRIP_MULTIPLE, 1) * STRIP_MULTIPLE;
  int64_t known = hy_trip_count(hy_bounds(arena, loop));
  return known <= 0 ? length : hy_round_up(hy_ceil_div(known, hy_ceil_div(known, length)), STRIP_MULTIPLE);
}

/* True if the loop fills a row of a tensor, beside which one more row costs little. */
static bool fills_a_row(HyArena *arena, MlirOperation loop) {
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (access->writes && hy_address_uses(access, hy_variable(loop)))
      return true;
  return false;
}

static bool distribute_within(HyArena *arena, MlirOperation loop, HyOps cuts, double budget, bool outermost) {
  HyOps nest = {&loop, 1, 1};
  double bytes = cuts.count ? hy_distribution_bytes(arena, nest, cuts) : -1;
  if (bytes < 0 || bytes * STRIP_MULTIPLE > 4 * budget)
    return false;
  bytes += outermost || !bytes ? 0 : 2 * bytes_read_twice(arena, loop, cuts.items[cuts.count - 1]) / INNER_SHARE;
  HyRange range = hy_value_range(hy_variable(loop));
  int64_t strip = bytes > 0 ? strip_length(arena, loop, bytes, budget, outermost) : 0;
  if (!outermost && hy_typical_trips(arena, loop) < (double)strip && fills_a_row(arena, loop))
    strip = 0;
  if (strip && (__int128)range.high - range.low >= strip) {
    if (!hy_linear_fits(hy_linear_atom(arena, hy_variable(loop))))
      return false;
    if (!hy_propose_split(arena, loop, strip).ptr)
      return false;
    hy_remark(loop, "tile", "%d", (int)strip);
  }
  HyOps pieces = hy_propose_distribute(arena, loop, cuts);
  if (pieces.count)
    hy_remark(pieces.items[0], "distributed", "its statements get loops of their own");
  HY_EACH (piece, pieces) /* What a piece reads of the earlier ones must not keep its nest from being perfect. */
    hy_propose_cheap_sink(arena, *piece);
  return true;
}

static bool expose(HyArena *arena, MlirOperation loop, double budget) {
  HyOps statements = hy_statements(arena, hy_body(loop));
  if (statements.count < 2 || statements.count > MOST_STATEMENTS || !hy_loop_depth(loop) ||
      hy_bounds(arena, loop).step != 1)
    return false;
  if (hy_propose_cheap_sink(arena, loop)) {
    for (loop = hy_only_child(loop); hy_propose_cheap_sink(arena, loop);)
      loop = hy_only_child(loop);
    return true;
  }
  if (hy_typical_trips(arena, loop) < SHORT_LOOP)
    return false;
  if (distribute_within(arena, loop, cuts_around_nests(arena, loop, statements), budget, true))
    return true;
  if (budget <= 0)
    return false;
  HyOps cuts = cuts_before_carry(arena, loop, statements);
  cut_before_weighted_sum(arena, loop, statements, &cuts);
  return distribute_within(arena, loop, cuts, budget / INNER_SHARE, false);
}

/* True for comparisons of nothing but loop variables and sizes. */
static bool is_guard(HyArena *arena, MlirValue condition, int depth) {
  MlirOperation op = hy_definer(condition);
  if (depth && hy_is(op, HY_ARITH_ANDI))
    return is_guard(arena, hy_operand(op, 0), depth - 1) && is_guard(arena, hy_operand(op, 1), depth - 1);
  HyLinear slack;
  return hy_read_inequality(arena, condition, true, &slack) && hy_linear_fits(slack);
}

/* The guard at the end of a short reducing loop, such as a filter's, or null. */
static MlirOperation padding_guard(HyArena *arena, MlirOperation loop) {
  HyOps statements = hy_statements(arena, hy_body(loop));
  MlirOperation branch = statements.count ? statements.items[statements.count - 1] : HY_NO_OP;
  if (!hy_is(branch, HY_SCF_IF) || hy_block(branch, 1).ptr || !hy_loop_depth(branch) ||
      hy_typical_trips(arena, loop) > (hy_trip_count(hy_bounds(arena, loop)) < 0 ? INFINITY : LONGEST_FILTER) ||
      !is_guard(arena, hy_operand(branch, 0), DEEPEST_GUARD))
    return HY_NO_OP;
  return hy_dependences(arena, loop, loop).carry == HY_REDUCING ? branch : HY_NO_OP;
}

/* The branch at the end of a reducing loop that lets it skip a row of a contraction, or null. */
static MlirOperation skipping_guard(HyArena *arena, MlirOperation loop) {
  HyOps statements = hy_statements(arena, hy_body(loop));
  MlirOperation branch = statements.count ? statements.items[statements.count - 1] : HY_NO_OP;
  if (!hy_is(branch, HY_SCF_IF) || hy_block(branch, 1).ptr || hy_loop_depth(branch) != 1 ||
      !hy_can_sink(arena, hy_body(branch), HY_CHEAP_TO_SINK) || hy_collect(arena, loop, HY_HYBRID_CHECK).count)
    return HY_NO_OP;
  MlirOperation row = hy_child_loops(arena, branch).items[0];
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_EACH (outer, around)
    if (hy_has_outer_product(arena, loop, *outer, row) && hy_is_independent(arena, row, row))
      return hy_dependences(arena, loop, loop).carry == HY_REDUCING ? branch : HY_NO_OP;
  return HY_NO_OP;
}

/* True for the innermost loop of a contraction that ends with a branch on data. */
static bool skips_terms(HyArena *arena, MlirOperation loop) {
  HyOps statements = hy_statements(arena, hy_body(loop));
  MlirOperation branch = statements.count ? statements.items[statements.count - 1] : HY_NO_OP;
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  return hy_is(branch, HY_SCF_IF) && around.count >= 2 && !hy_loop_depth(loop) &&
         !is_guard(arena, hy_operand(branch, 0), DEEPEST_GUARD) &&
         hy_has_outer_product(arena, loop, around.items[around.count - 1], around.items[around.count - 2]);
}

/* True if two branches of an innermost loop load the same element, as the taps of a filter's gradient do. */
static bool loads_twice(HyArena *arena, MlirOperation loop) {
  HyAccesses accesses = hy_loop_depth(loop) ? (HyAccesses){0} : hy_accesses_in(arena, loop);
  for (int i = 0; i < accesses.count && i < MOST_STATEMENTS; i++)
    for (const HyAccess *a = &accesses.items[i], *b = accesses.items; b < a; b++)
      if (!a->writes && !b->writes && a->rank && hy_same_address(a, b) &&
          hy_parent(a->op).ptr != hy_parent(b->op).ptr && !hy_is_written_in(arena, a->tensor, loop))
        return true;
  return false;
}

/* Moves the guard, and the loads that it protects, through each loop that it holds. */
static bool sink_guard(HyArena *arena, MlirOperation guard) {
  bool moved = false;
  while (hy_can_sink(arena, hy_body(guard), HY_CHEAP_TO_SINK) &&
         hy_propose(arena, guard, &hy_sink_step, HY_OPERANDS({hy_parent(guard)})).taken)
    moved = true;
  return moved;
}

static bool sink_guards(HyArena *arena, MlirOperation loop) {
  MlirOperation guard = padding_guard(arena, loop);
  guard = guard.ptr ? guard : skipping_guard(arena, loop);
  return guard.ptr && sink_guard(arena, guard);
}

/* From the inside out, since each step may leave the loop around it with several statements. */
bool hy_expose_nests(HyArena *arena, MlirOperation function, double budget) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    if (hy_holds_pinned(loops.items[i]))
      continue;
    changed |= sink_guards(arena, loops.items[i]);
    changed |=
        budget > 0 &&
        (skips_terms(arena, loops.items[i]) || (!hy_targets_gpu(function) && loads_twice(arena, loops.items[i]))) &&
        hy_propose(arena, function, &hy_speculate_step, HY_OPERANDS({loops.items[i]})).taken;
    changed |= expose(arena, loops.items[i], budget);
  }
  return changed;
}
