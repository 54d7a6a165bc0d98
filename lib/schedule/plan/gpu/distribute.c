/* Needs: affine loops in canonical order.
 * Leaves: each contraction directly under its own copy of the independent loops around it, and likewise each heavy loop
 * under a band that is too narrow to fill the device. A sequential loop in the way moves outward. What passes between
 * the copies is kept in memory, a strip at a time if it is large. */
#include "rewrite/distribute.h"
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/contraction.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"

enum { MOST_STATEMENTS = 200, FEW_WAVES = 4 };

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

/* Turns `if c: for k:` into `for k: if c:`, and brings along the arithmetic that stands before the branch. */
static bool sink_guard(HyArena *arena, MlirOperation branch) {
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
  HyBuilder b = hy_before(arena, loop);
  hy_move_block(&b, hy_body(loop));
  b = hy_after(arena, branch);
  hy_insert(&b, loop);
  b = hy_at_end(arena, hy_body(loop));
  HY_EACH (op, outer)
    hy_insert(&b, *op);
  return true;
}

static bool sink_guards(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps branches = hy_collect(arena, function, HY_SCF_IF);
  HY_EACH (branch, branches)
    if (holds_contraction(arena, *branch, HY_NO_OP, false))
      while (sink_guard(arena, *branch))
        changed = true;
  return changed;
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

/* A value that the first piece stores anyway is read back from there, which saves keeping it. */
static MlirOperation reload_stored(HyArena *arena, HyOps nest, MlirOperation cut) {
  MlirBlock body = mlirOperationGetBlock(cut);
  HyAccessGroups groups = hy_accesses_by_tensor(arena, nest.items[0]);
  HY_EACH (group, groups) {
    const HyAccess *store = group->items;
    if (group->count != 1 || !store->writes || mlirOperationGetBlock(store->op).ptr != body.ptr ||
        !mlirOperationIsBeforeInBlock(store->op, cut) || hy_defined_in(store->tensor, nest.items[0]))
      continue;
    MlirValue value = hy_operand(store->op, 0);
    HyOps users = hy_users(arena, value);
    HyBuilder b = hy_before(arena, cut);
    MlirValue loaded = hy_load(&b, store->tensor, store->index);
    cut = hy_definer(loaded);
    HY_EACH (user, users) {
      MlirOperation statement = hy_statement_in(body, *user);
      for (int i = 0; statement.ptr && mlirOperationIsBeforeInBlock(cut, statement) && i < hy_operand_count(*user); i++)
        if (hy_same(hy_operand(*user, i), value))
          mlirOperationSetOperand(*user, i, loaded);
    }
  }
  return cut;
}

static bool fits_memory(HyArena *arena, HyOps loops, double bytes) {
  return bytes >= 0 && bytes * hy_typical_iterations(arena, loops) <= 2.0 * hy_gpu_around(loops.items[0]).scratch_bytes;
}

static bool cut_before_carry(HyArena *arena, MlirOperation loop, MlirOperation root) {
  HyOps nest = hy_perfect_nest(arena, loop);
  MlirOperation cut = find_carry(arena, nest, root);
  if (!cut.ptr)
    return false;
  cut = reload_stored(arena, nest, cut);
  HyOps cuts = {&cut, 1, 1};
  double bytes = hy_distribution_bytes(arena, nest, cuts);
  bool is_open = false;
  HY_EACH (each, nest)
    is_open |= hy_may_be_long(arena, *each);
  if (!fits_memory(arena, nest, bytes) || (bytes > 0 && is_open && nest.count > 1))
    return false;
  hy_remark(loop, "distributed", "its contraction gets a loop of its own");
  hy_distribute(arena, nest, cuts);
  return true;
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

static bool visit(HyArena *arena, MlirOperation op);

static bool visit_inside(HyArena *arena, MlirOperation op) {
  bool changed = false;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++) {
    HyOps statements = hy_statements(arena, hy_block(op, region));
    HY_EACH (statement, statements)
      changed |= visit(arena, *statement);
  }
  return changed;
}

static bool uses_any(MlirOperation loop, HyOps statements) {
  HY_EACH (op, statements)
    for (int i = 0; i < hy_operand_count(loop); i++)
      if (hy_same(hy_operand(loop, i), hy_result(*op)))
        return true;
  return false;
}

/* Makes the band's only inner loop all of its body, if the loop wants that. */
static bool sink_prologue(HyArena *arena, HyOps band) {
  HyOps statements = hy_statements(arena, hy_body(hy_innermost(band)));
  MlirOperation loop = hy_innermost(statements);
  statements.count--;
  HY_EACH (op, statements)
    if (!can_sink(arena, *op, band.items[0]))
      return false;
  if (!statements.count || !hy_is_loop(loop) || uses_any(loop, statements) || !wants_own_nest(arena, band, loop))
    return false;
  MlirOperation last = loop;
  while (hy_only_child(last).ptr && !uses_any(hy_only_child(last), statements))
    last = hy_only_child(last);
  HyBuilder b = hy_at_start(arena, hy_body(last));
  HY_EACH (op, statements)
    hy_insert(&b, *op);
  return true;
}

/* Temporaries get an axis only for a loop that counts by 1. */
static bool count_by_one(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  if (bounds.step == 1 || bounds.lower.count > 1 || !hy_has_modest_bounds(arena, loop) ||
      hy_child_loops(arena, loop).count < 2)
    return false;
  HyLinear first = bounds.lower.items[0];
  HyBounds counted = hy_bounds_from(arena, (HyBounds){.step = 1}, hy_linear_constant(0));
  HY_EACH (upper, bounds.upper)
    counted =
        hy_bounds_below(arena, counted, hy_groups_of(arena, hy_linear_add(arena, *upper, -1, first), bounds.step));
  HyOps users = hy_users(arena, hy_variable(loop));
  HyLinear value = hy_linear_add(arena, first, bounds.step, hy_linear_atom(arena, hy_variable(loop)));
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  MlirValue old = hy_linear_value(&b, value);
  HY_EACH (user, users)
    for (int i = 0; i < hy_operand_count(*user); i++)
      if (hy_same(hy_operand(*user, i), hy_variable(loop)))
        mlirOperationSetOperand(*user, i, old);
  hy_set_bounds(arena, loop, counted);
  return true;
}

/* A scalar's first value is stored only when it is needed, so that it need not pass through the pieces before that. */
static void delay_stores(HyArena *arena, MlirOperation loop) {
  HyOps statements = hy_statements(arena, hy_body(loop));
  HY_EACH (op, statements) {
    MlirValue tensor = hy_is_store(*op) ? hy_operand(*op, 1) : HY_NO_VALUE;
    if (!tensor.ptr || hy_rank(tensor) || !hy_defined_in(tensor, loop) ||
        !hy_is(hy_definer(hy_operand(*op, 0)), HY_ARITH_CONSTANT))
      continue;
    MlirOperation next = hy_next(*op);
    while (hy_next(next).ptr && !hy_accesses_to(arena, tensor, next).count)
      next = hy_next(next);
    HyBuilder b = hy_before(arena, next);
    hy_insert(&b, *op);
  }
}

static bool distribute_band(HyArena *arena, HyOps band) {
  if (!hy_statements(arena, hy_body(hy_innermost(band))).count) /* A piece may have held only a declaration. */
    return false;
  if (sink_prologue(arena, band)) {
    visit(arena, band.items[0]);
    return true;
  }
  bool changed = false;
  HyOps statements = hy_statements(arena, hy_body(hy_innermost(band)));
  HY_EACH (op, statements)
    changed |= hy_is_loop(*op) && cut_before_carry(arena, *op, band.items[0]);
  if (changed)
    delay_stores(arena, hy_innermost(band));
  HyOps cuts = find_cuts(arena, band);
  double bytes = cuts.count ? hy_distribution_bytes(arena, band, cuts) : -1;
  if (bytes < 0)
    return changed;
  if (band.count > 1 && !fits_memory(arena, (HyOps){band.items + 1, band.count - 1, 0}, bytes)) {
    hy_set_flag(band.items[0], HY_HOST);
    visit_inside(arena, band.items[0]);
    return true;
  }
  if (bytes > 0 && !(hy_limit_scratch(arena, band, band.items[0], 16) && hy_distribution_bytes(arena, band, cuts) >= 0))
    return true;
  hy_remark(hy_innermost(band), "distributed", "its statements get launches of their own");
  HyOps pieces = hy_distribute(arena, band, cuts);
  HY_EACH (piece, pieces)
    visit(arena, *piece);
  return true;
}

static bool lift_sequential(HyArena *arena, HyOps band, MlirOperation loop) {
  MlirOperation root = band.items[0];
  bool is_wanted = holds_contraction(arena, loop, root, true) && !hy_is_contracted(arena, loop, root, true);
  is_wanted |= is_narrow(arena, band) && hy_dependences(arena, loop, loop).carry == HY_SEQUENTIAL &&
               hy_holds_parallel_work(arena, loop);
  if (!is_wanted || hy_bounds_inside(hy_bounds(arena, loop), root))
    return false;
  HyOps order = {0};
  HY_PUSH(arena, &order, loop);
  HY_EACH (outer, band) {
    if (!hy_is_independent(arena, *outer, root))
      return false;
    HY_PUSH(arena, &order, *outer);
  }
  hy_remark(loop, "interchanged", "it moves outside the parallel loops around it");
  hy_permute(arena, order);
  visit_inside(arena, loop);
  return true;
}

static bool visit(HyArena *arena, MlirOperation op) {
  if (!hy_is_loop(op) || hy_has_attr(op, HY_HOST))
    return visit_inside(arena, op);
  if (!hy_loop_depth(op))
    return false;
  HyOps band = hy_band_from(arena, op);
  MlirOperation next = band.count ? hy_only_child(hy_innermost(band)) : op;
  if (!next.ptr)
    return distribute_band(arena, band);
  if (cut_before_carry(arena, next, op)) {
    if (band.count)
      distribute_band(arena, band);
    return true;
  }
  return band.count ? lift_sequential(arena, band, next) : visit_inside(arena, op);
}

static bool distribute(HyArena *arena, MlirOperation function) {
  bool changed = sink_guards(arena, function);
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  bool counted = false;
  HY_EACH (loop, loops)
    counted |= count_by_one(arena, *loop);
  if (counted)
    hy_simplify(function);
  changed |= counted;
  return visit_inside(arena, function) || changed;
}

HY_EDIT_PASS(hy_gpu_distribute, "hybrid-gpu-distribute", "Give contractions and heavy loops nests of their own",
             distribute, false);
