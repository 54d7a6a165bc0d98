/* Collapsed loops become one sequence of pieces, uneven work is dealt as threads become free, and partial results are
 * merged in a fixed order. A ragged loop whose ranges overlap gets a single task, and so runs in order.
 *
 *   for i in range(n):  {hybrid.threads = 1}          hybrid.tasks count as task:
 *     s += x[i]                                 =>      for i in share(task): part[task] += x[i]
 *                                                     for task in range(count): s += part[task]
 */
#include "schedule/expand/cpu/tasks.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/foresee_ranges.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "schedule/marks.h"
#include "support/numbers.h"
#include "target/cpu.h"

#include <math.h>

enum { UNEVEN_TASKS_FOR_A_THREAD = 16, LARGEST_PRIVATE_COPY = 1 << 20, LINE_PAIR = 128, GROUPS_IN_A_PIECE = 64 };

/* A piece of this many threads' worth of work costs nothing to hand out, and lets one that was held up do fewer. */
static const double LARGE_PIECE = 200.0 / 12;

typedef struct Team {
  HyArena *arena;
  const HyCpu *cpu;
  HyOps loops; /* Collapsed into one sequence of pieces. */
  HyDependences dependences;
  double pieces, work;
  bool uneven, dealt_freely;
  MlirValue are_apart; /* For a ragged loop. */
} Team;

double hy_vector_work(HyArena *arena, MlirOperation op) {
  double inside = 0;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (inner, hy_block(op, region))
      inside += hy_vector_work(arena, inner);
  return hy_is_loop(op) ? inside * ceil(hy_typical_trips(arena, op) / hy_marked_lanes(op))
                        : inside + hy_operation_weight(op);
}

static HyLinear count_of(HyBuilder *b, MlirOperation loop) {
  HyBounds bounds = hy_bounds(b->arena, loop);
  HyLinear low = hy_lower_bound(b, bounds);
  HyLinear span = hy_linear_add(b->arena, hy_upper_bound(b, bounds), -1, low);
  HyLinear count = hy_linear_floordiv(b->arena, hy_linear_shift(span, bounds.step - 1), bounds.step);
  return hy_linear_of(b->arena, hy_binary(b, HY_ARITH_MAXSI, hy_linear_value(b, count), hy_index(b, 0)));
}

static bool is_known_before(HyArena *arena, MlirOperation loop, MlirOperation root) {
  HyBounds bounds = hy_bounds(arena, loop);
  return hy_trip_count(bounds) < 0 && !hy_bounds_inside(bounds, root) && hy_has_modest_bounds(arena, loop);
}

/* The estimate, corrected along the heaviest path by the trip counts that are known only now. */
static MlirValue emit_worthwhile_threads(HyBuilder *b, const Team *team) {
  MlirType real = mlirF64TypeGet(b->context);
  MlirValue threads = hy_float(b, real, team->work / team->cpu->work_for_a_thread);
  bool corrected = false;
  for (MlirOperation loop = team->loops.items[0]; loop.ptr;) {
    if (is_known_before(b->arena, loop, team->loops.items[0])) {
      MlirValue count = hy_convert(b, HY_ARITH_INDEX_CAST, hy_linear_value(b, count_of(b, loop)), hy_int_type(b, 64));
      MlirValue guess = hy_float(b, real, 1 / hy_typical_trips(b->arena, loop));
      threads = hy_binary(b, HY_ARITH_MULF, threads,
                          hy_binary(b, HY_ARITH_MULF, hy_convert(b, HY_ARITH_SITOFP, count, real), guess));
      corrected = true;
    }
    HyOps children = hy_child_loops(b->arena, loop);
    double most = 0;
    loop = HY_NO_OP;
    HY_EACH (child, children) {
      double work = hy_vector_work(b->arena, *child);
      loop = work > most ? *child : loop;
      most = fmax(most, work);
    }
  }
  if (!corrected)
    return hy_index(b, (int64_t)fmax(1, fmin(team->work / team->cpu->work_for_a_thread, INT32_MAX)));
  MlirValue whole =
      hy_convert(b, HY_ARITH_INDEX_CAST, hy_convert(b, HY_ARITH_FPTOSI, threads, hy_int_type(b, 32)), hy_index_type(b));
  return hy_binary(b, HY_ARITH_MAXSI, whole, hy_index(b, 1));
}

/* At least 1. */
static MlirValue emit_task_count(HyBuilder *b, const Team *team, MlirValue pieces) {
  MlirValue count = hy_build_value(b, HY_HYBRID_THREAD_COUNT, (HyOpParts){.results = HY_TYPES(hy_index_type(b))});
  if (team->dealt_freely)
    count = hy_binary(b, HY_ARITH_MULI, count, hy_index(b, UNEVEN_TASKS_FOR_A_THREAD));
  count = hy_binary(b, HY_ARITH_MINSI, count, emit_worthwhile_threads(b, team));
  if (team->are_apart.ptr)
    count = hy_select(b, team->are_apart, count, hy_index(b, 1));
  return hy_binary(b, HY_ARITH_MINSI, count, hy_binary(b, HY_ARITH_MAXSI, pieces, hy_index(b, 1)));
}

/* The first piece of a task: the earlier tasks have one more than the later ones. */
static HyLinear emit_first_piece(HyBuilder *b, MlirValue task, MlirValue tasks, MlirValue pieces) {
  MlirValue even = hy_binary(b, HY_ARITH_MULI, task, hy_binary(b, HY_ARITH_DIVUI, pieces, tasks));
  MlirValue first = hy_binary(b, HY_ARITH_ADDI, even,
                              hy_binary(b, HY_ARITH_MINSI, task, hy_binary(b, HY_ARITH_REMUI, pieces, tasks)));
  /* The clamps change nothing, but tell the analysis that each piece is one of the loops' own iterations. */
  return hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_MINSI, hy_binary(b, HY_ARITH_MINUI, first, pieces), pieces));
}

/* A loop over one task's pieces, into which the body moves. */
static MlirOperation emit_pieces(HyBuilder b, const Team *team, HyBounds range, const HyLinear *counts) {
  MlirOperation loop = hy_loop(&b, range);
  b = hy_at_end(b.arena, hy_body(loop));
  MlirValue left = hy_variable(loop);
  for (int i = team->loops.count - 1; i >= 0; i--) {
    HyBounds bounds = hy_bounds(b.arena, team->loops.items[i]);
    MlirValue position = left;
    if (i) {
      MlirValue count = hy_linear_value(&b, counts[i]);
      left = hy_binary(&b, counts[i].count ? HY_ARITH_DIVUI : HY_ARITH_FLOORDIVSI, position, count);
      position = hy_binary(&b, HY_ARITH_SUBI, position, hy_binary(&b, HY_ARITH_MULI, left, count));
    }
    HyLinear value = hy_linear_add(b.arena, hy_lower_bound(&b, bounds), bounds.step, hy_linear_of(b.arena, position));
    mlirValueReplaceAllUsesOfWith(hy_variable(team->loops.items[i]), hy_linear_value(&b, value));
  }
  hy_move_block(&b, hy_body(team->loops.items[team->loops.count - 1]));
  return loop;
}

/* Gives lanes to the innermost loop of the nest that a builder has just made. */
static void mark_last_nest(const Team *team, HyBuilder b, MlirValue tensor) {
  HyOps statements = hy_statements(team->arena, b.block);
  MlirOperation last = HY_NO_OP;
  for (int i = 0; i < statements.count && statements.items[i].ptr != b.before.ptr; i++)
    last = statements.items[i];
  if (!hy_rank(tensor) || !hy_is_loop(last))
    return;
  HyOps nest = hy_perfect_nest(team->arena, last);
  hy_mark(nest.items[nest.count - 1], HY_LANES, team->cpu->vector_bits / 8 / hy_bytes(hy_type(tensor)));
}

static void keep_partials(const Team *team, HyBuilder before, const HyReduction *reduction, MlirOperation tasks,
                          MlirOperation pieces) {
  HyArena *arena = before.arena;
  int64_t spacing = hy_ceil_div(LINE_PAIR, hy_max(hy_known_bytes(reduction->update.store.tensor), 1));
  if (hy_known_bytes(reduction->update.store.tensor) < 0)
    spacing = 1;
  HyLinear count = hy_linear_atom(arena, hy_operand(tasks, 0));
  HyLinear task = hy_linear_atom(arena, hy_variable(tasks));
  HyPartials partials = hy_make_partials(&before, reduction, hy_linear_scale(arena, count, spacing));
  hy_reset_partial(hy_before(arena, pieces), &partials, hy_linear_scale(arena, task, spacing));
  mark_last_nest(team, hy_before(arena, pieces), reduction->update.store.tensor);
  hy_use_partial(arena, &partials, pieces, hy_linear_scale(arena, task, spacing), task);
  HyBuilder after = hy_after(arena, tasks);
  after.location = hy_unnamed(after.location);
  MlirOperation others = hy_loop(&after, hy_bounds_between(arena, hy_linear_constant(1), count, 1));
  HyLinear other = hy_linear_scale(arena, hy_linear_atom(arena, hy_variable(others)), spacing);
  hy_merge_partials(hy_at_end(arena, hy_body(others)), &partials, hy_linear_constant(0), other);
  mark_last_nest(team, after, reduction->update.store.tensor);
  hy_finish_partials(after, &partials, hy_linear_constant(0));
  mark_last_nest(team, after, reduction->update.store.tensor);
}

static void emit_team(const Team *team) {
  HyArena *arena = team->arena;
  HyBuilder b = hy_before(arena, team->loops.items[0]);
  HyLinear *counts = HY_NEW(arena, HyLinear, team->loops.count);
  MlirValue pieces = hy_index(&b, 1);
  for (int i = 0; i < team->loops.count; i++) {
    int64_t known = hy_trip_count(hy_bounds(arena, team->loops.items[i]));
    counts[i] = known >= 0 ? hy_linear_constant(known) : count_of(&b, team->loops.items[i]);
    pieces = hy_binary(&b, HY_ARITH_MULI, pieces, hy_linear_value(&b, counts[i]));
    hy_remark(team->loops.items[i], "parallel", "%s%s%s%s",
              team->dealt_freely ? "dealt to threads as they become free" : "a block for each thread",
              team->loops.count > 1 ? ", collapsed with its neighbours" : "",
              team->dependences.reductions.count ? ", with partial results" : "",
              team->are_apart.ptr ? ", if their ranges do not overlap" : "");
  }
  MlirValue count = emit_task_count(&b, team, pieces);
  MlirOperation tasks = hy_build(&b, HY_HYBRID_TASKS, (HyOpParts){.operands = HY_VALUES(count), .regions = 1});
  if (team->dealt_freely)
    hy_set_flag(tasks, HY_ATTR_DYNAMIC);
  HyBuilder inside = hy_at_end(arena, hy_add_block(tasks, 0, HY_TYPES(hy_index_type(&b))));
  MlirValue task = hy_variable(tasks);
  if (team->uneven && !team->dependences.reductions.count) /* Triangles mostly grow, and the largest should go first. */
    task = hy_binary(&inside, HY_ARITH_SUBI, hy_binary(&inside, HY_ARITH_SUBI, count, task), hy_index(&inside, 1));
  HyLinear first = emit_first_piece(&inside, task, count, pieces);
  HyLinear stop =
      emit_first_piece(&inside, hy_binary(&inside, HY_ARITH_ADDI, task, hy_index(&inside, 1)), count, pieces);
  MlirOperation loop = emit_pieces(inside, team, hy_bounds_between(arena, first, stop, 1), counts);
  hy_erase(team->loops.items[0]);
  HY_EACH (reduction, team->dependences.reductions)
    keep_partials(team, hy_before(arena, tasks), reduction, tasks, loop);
}

static void judge_evenness(Team *team) {
  MlirOperation root = team->loops.items[0];
  HyOps inner = hy_collect(team->arena, root, HY_AFFINE_FOR);
  HY_EACH (loop, inner) {
    HyBounds bounds = hy_bounds(team->arena, *loop);
    team->uneven |= hy_trip_count(bounds) < 0 && bounds.lower.count == 1 && bounds.upper.count == 1 &&
                    hy_bounds_inside(bounds, root);
  }
  team->dealt_freely = team->uneven || team->work / team->pieces > LARGE_PIECE * team->cpu->work_for_a_thread;
  HY_EACH (reduction, team->dependences.reductions)
    team->dealt_freely &= !reduction->update.store.rank;
}

bool hy_can_copy_for_threads(HyArena *arena, const HyDependences *dependences) {
  HY_EACH (reduction, dependences->reductions) {
    MlirValue tensor = reduction->update.store.tensor;
    if (!hy_has_partials(reduction) || hy_known_bytes(tensor) < 0 ||
        hy_typical_bytes(arena, tensor) > LARGEST_PRIVATE_COPY)
      return false;
  }
  return dependences->carry != HY_SEQUENTIAL;
}

bool hy_copies_pay(HyArena *arena, const HyDependences *dependences, double work) {
  HY_EACH (reduction, dependences->reductions)
    if (2 * hy_typical_bytes(arena, reduction->update.store.tensor) > work)
      return false;
  return hy_can_copy_for_threads(arena, dependences);
}

bool hy_can_share_ranges(HyArena *arena, MlirOperation loop, HyRagged *ragged) {
  return hy_can_be_shared(arena, loop, loop) && hy_find_ragged(arena, loop, ragged) &&
         hy_can_copy_for_threads(arena, &ragged->rest);
}

static void test_ranges(Team *team, MlirOperation loop) {
  HyRagged ragged;
  if (!hy_can_share_ranges(team->arena, loop, &ragged))
    return;
  team->work *= hy_ragged_scale(team->arena, &ragged);
  team->are_apart = hy_foresee_ranges(team->arena, &ragged);
  team->dependences = ragged.rest;
}

/* A loop that has lanes or copies of its own gives threads whole groups of them. */
static MlirOperation loop_to_share(HyArena *arena, MlirOperation loop) {
  if (!hy_is_marked(loop) || !hy_has_modest_bounds(arena, loop))
    return loop;
  hy_remove_attr(loop, HY_TRIPS);
  int64_t group = (int64_t)hy_marked_lanes(loop) * hy_marked_copies(loop);
  return hy_strip_mine(arena, loop, hy_loop_depth(loop) ? group : group * GROUPS_IN_A_PIECE);
}

/* Steps may have changed the loop since it was marked, so the mark is held against the dependences once more. */
static bool form_team(HyArena *arena, const HyCpu *cpu, MlirOperation marked, int64_t depth, Team *team) {
  HyOps around = hy_loops_around(arena, marked, HY_NO_OP);
  HY_EACH (outer, around)
    if (hy_is_marked(*outer))
      return false;
  if (hy_enclosing(marked, HY_HYBRID_TASKS).ptr)
    return false;
  MlirOperation loop = loop_to_share(arena, marked);
  *team = (Team){arena, cpu, .dependences = hy_dependences(arena, loop, loop), .pieces = 1,
                 .work = hy_vector_work(arena, loop)};
  if (!hy_copies_pay(arena, &team->dependences, team->work))
    test_ranges(team, loop);
  if (!hy_can_copy_for_threads(arena, &team->dependences))
    return false;
  depth = team->are_apart.ptr ? 1 : depth;
  for (MlirOperation next = loop;
       team->loops.count < depth && hy_can_be_shared(arena, next, loop) &&
       (next.ptr == loop.ptr || (team->dependences.carry == HY_INDEPENDENT && hy_is_independent(arena, next, next)));
       next = hy_only_child(next)) {
    HY_PUSH(arena, &team->loops, next);
    team->pieces *= hy_typical_trips(arena, next);
  }
  return team->loops.count > 0;
}

bool hy_can_be_shared(HyArena *arena, MlirOperation loop, MlirOperation root) {
  return loop.ptr && !hy_is_marked(loop) && hy_has_modest_bounds(arena, loop) &&
         !hy_bounds_inside(hy_bounds(arena, loop), root);
}

bool hy_form_tasks(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  for (bool found = true; found; changed |= found) {
    found = false;
    HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
    for (int i = 0; !found && i < loops.count; i++) {
      int64_t depth = hy_int_attr(loops.items[i], HY_THREADS, 0);
      hy_remove_attr(loops.items[i], HY_THREADS);
      Team team;
      found = depth > 0;
      if (found && form_team(arena, &cpu, loops.items[i], depth, &team)) {
        judge_evenness(&team);
        emit_team(&team);
      } else if (found) {
        hy_remark(loops.items[i], "reason", "threads cannot share it as it now stands");
      }
    }
  }
  return changed;
}
