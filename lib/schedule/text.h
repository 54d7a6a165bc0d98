/* A schedule as text: a step on each line, made of words that spaces part. `#` starts a comment. */
#ifndef HY_SCHEDULE_TEXT_H
#define HY_SCHEDULE_TEXT_H

#include "schedule/step.h"

/* The version of the format, which a first line `version 1` may state. */
enum { HY_SCHEDULE_VERSION = 1 };

typedef struct HyWord {
  const char *text;
  int column; /* From 1. */
} HyWord;

typedef struct HyStepLine {
  int number;       /* From 1. */
  const char *text; /* Without its comment and its outer spaces. */
  HY_LIST(HyWord) words;
  const HyStepKind *kind;
} HyStepLine;

typedef HY_LIST(HyStepLine) HyStepLines;

typedef struct HyScheduleError {
  int line, column;
  const char *message; /* It quotes the step. NULL if there is no error. */
} HyScheduleError;

/* Checks all that can be checked with no kernel: the steps' names, and the number and form of their operands. */
HyScheduleError hy_parse_schedule(HyArena *arena, const char *text, size_t length, HyStepLines *lines);

HyScheduleError hy_line_error(HyArena *arena, const HyStepLine *line, const char *reason);

/* Finds the line's loops in the function and takes its step. */
HyScheduleError hy_apply_line(HyArena *arena, MlirOperation function, const HyStepLine *line);

#endif
