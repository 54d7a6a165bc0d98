/* Needs: affine loops in canonical order.
 * Leaves: each contraction directly under its own copy of the independent loops around it, and likewise each heavy loop
 * under a band that is too narrow to fill the device. A sequential loop in the way moves outward. What passes between
 * the copies is kept in memory, a strip at a time if it is large.
 *
 *   for i:                                          for i, j:
 *     for j:                      distribute i j      for d: s[i, j] += q[i, d] * k[j, d]
 *       for d: s[j] += ...              =>          for i:
 *     for j: y[i, j] = f(s[j])                        for j: y[i, j] = f(s[i, j])
 */
#include "rewrite/distribute.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"

enum { MOST_STATEMENTS = 200, FEW_WAVES = 4 };

typedef struct Planner {
  HyArena *arena;
  bool changed;
} Planner;

static HyOutcome propose(Planner *p, const HyStepKind *kind, HyStepOperands operands) {
  HyOutcome outcome = hy_propose(p->arena, operands.items[0].op, kind, operands);
  p->changed |= outcome.taken;
  return outcome;
}

/* The outermost loop of each piece; none if refused. */
static HyOps cut_apart(Planner *p, MlirOperation outer, HyOps cuts, const char *remark) {
  HyOps pieces = hy_propose_distribute(p->arena, outer, cuts);
  if (pieces.count)
    hy_remark(pieces.items[0], "distributed", "%s", remark);
  p->changed |= pieces.count > 0;
  return pieces;
}

static bool holds_contraction(HyArena *arena, MlirOperation op, MlirOperation root, bool is_free) {
  HyOps loops = hy_collect(arena, op, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (hy_is_contracted(arena, *loop, root, is_free))
      return true;
  return false;
}

/* True for a statement that gives the same value when it runs again inside `root`. */
static bool can_sink(HyArena *arena, MlirOperation op, MlirOperation root) {
  return hy_is_speculatable(op) || (hy_is_load(op) && !hy_is_written_in(arena, hy_operand(op, 0), root));
}

/* Padding guards */

/* True if the branch ends a loop, after nothing but arithmetic, and itself ends with a loop that it could move into. */
static bool can_sink_guard(HyArena *arena, MlirOperation branch) {
  MlirOperation parent = hy_parent(branch);
  HyOps inner = hy_statements(arena, hy_body(branch));
  HyOps outer = hy_statements(arena, mlirOperationGetBlock(branch));
  if (!hy_is_loop(parent) || hy_block(branch, 1).ptr || hy_innermost(outer).ptr != branch.ptr || !inner.count)
    return false;
  MlirOperation loop = hy_innermost(inner);
  if (!hy_is_loop(loop) || hy_bounds_inside(hy_bounds(arena, loop), parent))
    return false;
  HY_EACH (op, outer)
    if (op->ptr != branch.ptr && !hy_is_speculatable(*op))
      return false;
  HY_EACH (op, inner)
    if (op->ptr != loop.ptr && !can_sink(arena, *op, loop))
      return false;
  return !hy_holds_pinned(parent);
}

static void sink_guards(Planner *p, MlirOperation function) {
  HyOps branches = hy_collect(p->arena, function, HY_SCF_IF);
  HY_EACH (branch, branches) {
    bool sinks = !hy_is_in_own_launch(*branch) && holds_contraction(p->arena, *branch, HY_NO_OP, false);
    while (sinks && can_sink_guard(p->arena, *branch))
      sinks = propose(p, &hy_sink_step, HY_OPERANDS({hy_parent(*branch)})).taken;
  }
}

/* Cutting a contraction from what is carried after it */

static HyMap carried_tensors(HyArena *arena, HyOps nest) {
  HyMap carried = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, nest.items[0]);
  HY_EACH (loop, nest)
    HY_EACH (group, groups)
      if (hy_dependences_among(arena, *loop, *group).carry != HY_INDEPENDENT)
        hy_map_put(arena, &carried, group->items[0].tensor.ptr, group);
  return carried;
}

/* The first statement that touches something carried, if a contraction stands before it. */
static MlirOperation find_carry(HyArena *arena, HyOps nest, MlirOperation root) {
  HyOps statements = hy_statements(arena, hy_body(hy_innermost(nest)));
  int position = 0;
  while (position < statements.count && !hy_is_loop(statements.items[position]))
    position++;
  if (position == statements.count || !hy_is_contracted(arena, statements.items[position], root, false))
    return HY_NO_OP;
  HyMap carried = carried_tensors(arena, nest);
  for (int i = 0; i < statements.count; i++) {
    HyAccesses accesses = hy_accesses_in(arena, statements.items[i]);
    HY_EACH (access, accesses)
      if (hy_map_get(&carried, access->tensor.ptr))
        return i > position ? statements.items[i] : HY_NO_OP;
  }
  return HY_NO_OP;
}

static bool fits_memory(HyArena *arena, HyOps loops, double bytes) {
  return bytes >= 0 && bytes * hy_typical_iterations(arena, loops) <= 2.0 * hy_gpu_around(loops.items[0]).scratch_bytes;
}

static bool cut_before_carry(Planner *p, MlirOperation loop, MlirOperation root) {
  HyArena *arena = p->arena;
  HyOps nest = hy_perfect_nest(arena, loop);
  MlirOperation cut = find_carry(arena, nest, root);
  if (!cut.ptr)
    return false;
  HyOutcome reloaded = propose(p, &hy_reload_step, HY_OPERANDS({loop}, {cut}));
  HyOps cuts = reloaded.taken ? reloaded.made : (HyOps){&cut, 1, 1};
  double bytes = hy_distribution_bytes(arena, nest, cuts);
  bool is_open = false;
  HY_EACH (each, nest)
    is_open |= hy_may_be_long(arena, *each);
  if (!fits_memory(arena, nest, bytes) || (bytes > 0 && is_open && nest.count > 1))
    return false;
  return cut_apart(p, loop, cuts, "its contraction gets a loop of its own").count > 0;
}

/* Bands */

static bool is_narrow(HyArena *arena, HyOps band) {
  return hy_typical_iterations(arena, band) < hy_gpu_around(band.items[0]).multiprocessors;
}

static bool wants_own_nest(HyArena *arena, HyOps band, MlirOperation loop) {
  if (holds_contraction(arena, loop, band.items[0], true) || hy_wants_atomics(arena, band, loop))
    return true;
  /* One block for each iteration would be few, and uneven among the multiprocessors. */
  if (hy_typical_iterations(arena, band) < (double)FEW_WAVES * hy_gpu_around(loop).multiprocessors &&
      hy_typical_work(arena, loop) >= (double)FEW_WAVES * hy_gpu_around(loop).launch_work &&
      hy_is_independent(arena, loop, loop))
    return true;
  if (!is_narrow(arena, band))
    return false;
  return hy_holds_parallel_work(arena, loop) ||
         (hy_is_heavy(arena, loop) && hy_dependences(arena, loop, loop).carry != HY_SEQUENTIAL);
}

/* A loop that the band is contracted over keeps the statements around it, but no other loop. */
static HyOps find_cuts(HyArena *arena, HyOps band) {
  HyOps statements = hy_statements(arena, hy_body(hy_innermost(band)));
  HyOps cuts = {0};
  MlirOperation after_loop = HY_NO_OP;
  bool after_nest = false;
  bool after_contracted = false;
  bool has_work = false; /* Without any, the statements before a cut would only be copied behind it. */
  for (int i = 0; i < statements.count && statements.count <= MOST_STATEMENTS; i++) {
    MlirOperation op = statements.items[i];
    bool is_loop = hy_is_loop(op);
    bool is_nest = is_loop && wants_own_nest(arena, band, op);
    bool is_contracted = is_loop && hy_is_contracted(arena, op, band.items[0], true);
    is_nest &= !is_contracted;
    if (has_work && (is_nest || after_nest))
      HY_PUSH(arena, &cuts, op);
    else if (is_loop && after_loop.ptr && (is_contracted || after_contracted))
      HY_PUSH(arena, &cuts, after_loop);
    after_nest = is_nest;
    has_work |= !hy_is(op, HY_MEMREF_ALLOCA) && !can_sink(arena, op, band.items[0]);
    if (is_loop) {
      after_loop = is_nest ? HY_NO_OP : hy_next(op);
      after_contracted = is_contracted;
    }
  }
  return cuts;
}

static void visit(Planner *p, MlirOperation op);

static void visit_inside(Planner *p, MlirOperation op) {
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++) {
    HyOps statements = hy_statements(p->arena, hy_block(op, region));
    HY_EACH (statement, statements)
      visit(p, *statement);
  }
}

static bool uses_any(MlirOperation loop, HyOps statements) {
  HY_EACH (op, statements)
    for (int i = 0; i < hy_operand_count(loop); i++)
      if (hy_definer(hy_operand(loop, i)).ptr == op->ptr)
        return true;
  return false;
}

/* Makes the band's only inner loop all of its body, if the loop wants that. */
static bool sink_prologue(Planner *p, HyOps band) {
  HyOps statements = hy_statements(p->arena, hy_body(hy_innermost(band)));
  MlirOperation loop = hy_innermost(statements);
  statements.count--;
  bool has_checks = false;
  HY_EACH (op, statements) {
    has_checks |= hy_is(*op, HY_HYBRID_CHECK);
    if (!hy_is(*op, HY_HYBRID_CHECK) && !can_sink(p->arena, *op, band.items[0]))
      return false;
  }
  if (!statements.count || !hy_is_loop(loop) || uses_any(loop, statements))
    return false;
  /* Teams that check something cannot share a block, but the threads of a wider band can. */
  if (!wants_own_nest(p->arena, band, loop) &&
      !(has_checks && hy_typical_trips(p->arena, loop) >= HY_WARP_THREADS && hy_is_independent(p->arena, loop, loop)))
    return false;
  HyOps nest = hy_perfect_nest(p->arena, loop);
  int sunk = 0;
  while (sunk < nest.count && propose(p, &hy_sink_step, HY_OPERANDS({hy_parent(nest.items[sunk])})).taken)
    sunk++;
  return sunk > 0;
}

static void distribute_band(Planner *p, HyOps band) {
  HyArena *arena = p->arena;
  MlirOperation root = band.items[0];
  HyOps statements = hy_statements(arena, hy_body(hy_innermost(band)));
  if (!statements.count) /* A piece may have held only a declaration. */
    return;
  if (sink_prologue(p, band)) {
    visit(p, root);
    return;
  }
  bool has_cut = false;
  HY_EACH (op, statements)
    has_cut |= hy_is_loop(*op) && cut_before_carry(p, *op, root);
  if (has_cut)
    propose(p, &hy_delay_stores_step, HY_OPERANDS({hy_innermost(band)}));
  HyOps cuts = find_cuts(arena, band);
  double bytes = cuts.count ? hy_distribution_bytes(arena, band, cuts) : -1;
  if (bytes < 0)
    return;
  if (band.count > 1 && !fits_memory(arena, (HyOps){band.items + 1, band.count - 1, 0}, bytes)) {
    propose(p, &hy_host_step, HY_OPERANDS({root}));
    visit_inside(p, root);
    return;
  }
  if (bytes > 0 &&
      !propose(p, &hy_strips_step, HY_OPERANDS({root}, {.number = hy_gpu_around(root).scratch_bytes})).taken)
    return;
  HyOps pieces = cut_apart(p, root, cuts, "its statements get launches of their own");
  HY_EACH (piece, pieces)
    visit(p, *piece);
}

static void lift_sequential(Planner *p, HyOps band, MlirOperation loop) {
  HyArena *arena = p->arena;
  MlirOperation root = band.items[0];
  bool is_wanted = holds_contraction(arena, loop, root, true) && !hy_is_contracted(arena, loop, root, true);
  is_wanted |= is_narrow(arena, band) && hy_dependences(arena, loop, loop).carry == HY_SEQUENTIAL &&
               hy_holds_parallel_work(arena, loop);
  if (!is_wanted || hy_bounds_inside(hy_bounds(arena, loop), root))
    return;
  HyOps order = {0};
  HY_PUSH(arena, &order, loop);
  HY_EACH (outer, band) {
    if (!hy_is_independent(arena, *outer, root))
      return;
    HY_PUSH(arena, &order, *outer);
  }
  if (!propose(p, &hy_reorder_step, hy_loop_operands(arena, order)).taken)
    return;
  hy_remark(loop, "interchanged", "it moves outside the parallel loops around it");
  visit_inside(p, loop);
}

static void visit_loop(Planner *p, MlirOperation loop) {
  HyOps band = hy_band_from(p->arena, loop);
  bool is_free = !hy_holds_pinned(loop);
  MlirOperation next = band.count ? hy_only_child(hy_innermost(band)) : loop;
  if (is_free && (!next.ptr || cut_before_carry(p, next, loop))) {
    if (band.count)
      distribute_band(p, band);
  } else if (!band.count) {
    visit_inside(p, loop);
  } else if (is_free) {
    lift_sequential(p, band, next);
  }
}

static void visit(Planner *p, MlirOperation op) {
  if (hy_has_attr(op, HY_OWN_LAUNCH))
    return;
  if (!hy_is_loop(op) || hy_has_attr(op, HY_HOST))
    visit_inside(p, op);
  else if (hy_loop_depth(op))
    visit_loop(p, op);
}

/* Temporaries get an axis only for a loop that counts by 1. */
static void count_by_one(Planner *p, MlirOperation function) {
  bool counted = false;
  HyOps loops = hy_collect(p->arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (hy_bounds(p->arena, *loop).step != 1 && hy_child_loops(p->arena, *loop).count > 1 && !hy_holds_pinned(*loop) &&
        !hy_is_in_own_launch(*loop))
      counted |= propose(p, &hy_count_by_one_step, HY_OPERANDS({*loop})).taken;
  if (counted)
    hy_propose(p->arena, function, &hy_simplify_step, HY_NO_OPERANDS);
}

static bool distribute(HyArena *arena, MlirOperation function) {
  Planner planner = {arena};
  sink_guards(&planner, function);
  count_by_one(&planner, function);
  visit_inside(&planner, function);
  return planner.changed;
}

HY_PLAN_PASS(hy_gpu_distribute, "hybrid-gpu-distribute", "Give contractions and heavy loops nests of their own",
             distribute, false);
