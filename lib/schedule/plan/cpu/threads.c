/* Needs: tiled loops with their marks.
 * Leaves: threads on the outermost loops that are independent or only reduce, where the work pays for it. Short loops
 * are collapsed with those inside.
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
} Choice;

typedef HY_LIST(Choice) Choices;

static bool copies_are_cheap(HyArena *arena, const HyDependences *dependences, double work) {
  HY_EACH (reduction, dependences->reductions)
    if (2 * hy_typical_bytes(arena, reduction->update.store.tensor) > work)
      return false;
  return true;
}

static Choice consider(HyArena *arena, const HyCpu *cpu, MlirOperation loop) {
  Choice choice = {loop, 0, hy_typical_trips(arena, loop), hy_vector_work(arena, loop)};
  if (choice.work < 2 * cpu->work_for_a_thread || !hy_can_be_shared(arena, loop, loop))
    return choice;
  HyDependences dependences = hy_dependences(arena, loop, loop);
  if (!hy_can_copy_for_threads(arena, &dependences) || !copies_are_cheap(arena, &dependences, choice.work))
    return choice;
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
    double gain = is_possible
                      ? (own.work * (1 - (ceil(own.pieces / cpu->cores) / own.pieces))) - (cpu->work_for_a_thread / 2)
                      : 0;
    int before = choices->count;
    bool settled = is_possible && hy_shares_evenly(cpu, own.pieces);
    double inner = settled ? 0 : hy_typical_trips(arena, *loop) * choose(arena, cpu, *loop, choices);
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
