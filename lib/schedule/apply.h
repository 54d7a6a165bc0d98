/* The attributes through which a schedule enters and leaves the pipeline, and the frame around the planner's passes. */
#ifndef HY_SCHEDULE_APPLY_H
#define HY_SCHEDULE_APPLY_H

#include "ir/pass.h"
#include "rewrite/tidy.h"

/* On a function: the text of the schedule that it is to follow, and the file that errors name. */
#define HY_ATTR_SCHEDULE "hybrid.schedule"
#define HY_ATTR_SCHEDULE_FILE "hybrid.schedule_file"
/* On a function: its steps are to be recorded. After scheduling, hy_recorded_schedule reads them. */
#define HY_ATTR_RECORD "hybrid.record"
/* On a function: its schedule has ended with `end`, so the planner adds nothing. */
#define HY_ATTR_PLANNED "hybrid.planned"

/* On a module: the planner takes its choice of this rank, from 0, wherever it ranks several. A tuner counts upward. */
#define HY_ATTR_CANDIDATE "hybrid.candidate"

/* Lets a schedule name a loop of the source even if tidying drops it. */
void hy_note_source_loop(MlirOperation loop);

/* A complete schedule, which gives the same code again. */
const char *hy_recorded_schedule(HyArena *arena, MlirOperation function);

/* Runs one stage of the planner, which reads the function and changes it only by proposing steps. The stage returns
 * true if any was taken. */
bool hy_run_stage(HyArena *arena, MlirOperation function, HyEdit *stage, bool on_vectors);

/* Defines a pass whose `run` is hy_run_stage. */
#define HY_PLAN_PASS(symbol, flag, what, stage, on_vectors)                                                            \
  static bool run_##stage(HyArena *arena, MlirOperation function) {                                                    \
    return hy_run_stage(arena, function, stage, on_vectors);                                                           \
  }                                                                                                                    \
  const HyPass symbol = {.name = (flag), .summary = (what), .anchor = HY_FUNC_FUNC, .run = run_##stage}

#endif
