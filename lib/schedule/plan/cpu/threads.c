/* Needs: tiled loops with their marks.
 * Leaves: threads on the outermost loops that are independent or only reduce, where the work pays for it. Short loops
 * are collapsed with those inside. A ragged loop counts as independent, since expansion tests its ranges.
 *
 *   for n in range(2):              hybrid.tasks count as task:          parallel n 2
 *     for i in range(64):     =>      for piece in range(first(task), first(task + 1)):
 *       ...                             n, i = piece // 64, piece % 64
 */
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "schedule/expand/cpu/tasks.h"
#include "schedule/marks.h"
#include "schedule/plan/cpu/sharing.h"
#include "schedule/plan/propose.h"

enum { PIECES_FOR_A_CORE = 16 };

typedef struct Choice {
  MlirOperation loop;
  int depth; /* 0 if threads cannot share it, or should not. */
  double pieces, work;
  double scale; /* For a ragged loop, by how much the loops inside are longer than they look. Otherwise 0. */
} Choice;

typedef HY_LIST(Choice) Choices;

static Choice consider(HyArena *arena, const HyCpu *cpu, MlirOperation loop) {
  Choice choice = {loop, 0, hy_typical_trips(arena, loop), hy_vector_work(arena, loop)};
  HyRagged ragged;
  double scale = hy_can_share_ranges(arena, loop, &ragged) ? hy_ragged_scale(arena, &ragged) : 0;
  if (choice.work * fmax(scale, 1) < 2 * cpu->work_for_a_thread || !hy_can_be_shared(arena, loop, loop))
    return choice;
  HyDependences dependences = hy_dependences(arena, loop, loop);
  if (!hy_copies_pay(arena, &dependences, choice.work))
    return scale && hy_copies_pay(arena, &ragged.rest, choice.work * scale)
               ? (Choice){loop, 1, choice.pieces, choice.work * scale, scale}
               : choice;
  choice.depth = 1;
  for (MlirOperation inner = hy_only_child(loop);
       choice.pieces < (double)PIECES_FOR_A_CORE * cpu->cores && dependences.carry == HY_INDEPENDENT &&
       hy_can_be_shared(arena, inner, loop) && hy_is_independent(arena, inner, inner);
       inner = hy_only_child(inner)) {
    choice.depth++;
    choice.pieces *= hy_typical_trips(arena, inner);
  }
  choice.depth = choice.pieces > 1 || hy_trip_count(hy_bounds(arena, loop)) < 0 ? choice.depth : 0;
  return choice;
}

/* Pieces of unknown sizes leave a thread alone with the last of them. */
static double time_saved(const HyCpu *cpu, Choice choice) {
  double rounds = choice.scale ? (choice.pieces / cpu->cores) + 0.5 : ceil(choice.pieces / cpu->cores);
  return (choice.work * (1 - (rounds / choice.pieces))) - (cpu->work_for_a_thread / 2);
}

static bool holds_threads(HyArena *arena, MlirOperation loop) {
  HyOps loops = hy_collect(arena, loop, HY_AFFINE_FOR);
  HY_EACH (inner, loops)
    if (hy_has_attr(*inner, HY_THREADS))
      return true;
  return false;
}

/* Adds the choices for the loops inside `parent`, and returns the time that they save, in units of work. */
static double choose(HyArena *arena, const HyCpu *cpu, MlirOperation parent, Choices *choices) {
  double saved = 0;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    if (hy_has_attr(*loop, HY_THREADS))
      continue;
    Choice own = consider(arena, cpu, *loop);
    bool small = own.work < 2 * cpu->work_for_a_thread;
    if (small && !hy_is_loop(parent) && hy_explaining(*loop) &&
        hy_dependences(arena, *loop, *loop).carry != HY_SEQUENTIAL)
      hy_remark(*loop, "reason", "it has too little work to pay for threads");
    if (small || hy_is_marked(*loop))
      continue;
    bool is_possible = own.depth && !holds_threads(arena, *loop);
    double gain = is_possible ? time_saved(cpu, own) : 0;
    int before = choices->count;
    bool settled = is_possible && !own.scale && hy_shares_evenly(cpu, own.pieces);
    double inner =
        settled ? 0 : fmax(own.scale, 1) * hy_typical_trips(arena, *loop) * choose(arena, cpu, *loop, choices);
    if (is_possible && (gain >= inner || choices->count == before)) {
      choices->count = before;
      HY_PUSH(arena, choices, own);
    }
    saved += fmax(gain, inner);
  }
  return saved;
}

static bool plan_threads(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  Choices choices = {0};
  if (hy_cpu_of(function, &cpu) && !hy_collect(arena, function, HY_HYBRID_TASKS).count)
    choose(arena, &cpu, function, &choices);
  HY_EACH (choice, choices) {
    HyStepOperands operands = HY_OPERANDS({choice->loop}, {.number = choice->depth});
    operands.count -= choice->depth == 1;
    hy_propose(arena, function, &hy_parallel_step, operands);
  }
  return false; /* A mark leaves nothing to tidy. */
}

/* This is the planner's last stage, so the same pass can expand the marks. */
static bool run(HyArena *arena, MlirOperation function) {
  return hy_run_stage(arena, function, plan_threads, false) && hy_edit(arena, function, hy_form_tasks, false);
}

const HyPass hy_cpu_threads = {
    .name = "hybrid-cpu-threads", .summary = "Share loops among threads", .anchor = HY_FUNC_FUNC, .run = run};
