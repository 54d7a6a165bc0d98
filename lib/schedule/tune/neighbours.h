/* The schedules that lie one small edit away from another. Whether they are legal is for the steps to say. */
#ifndef HY_SCHEDULE_TUNE_NEIGHBOURS_H
#define HY_SCHEDULE_TUNE_NEIGHBOURS_H

#include "schedule/text.h"

typedef struct HyEditedLine {
  int position;     /* Among the schedule's steps. */
  const char *text; /* NULL if the step is left out. */
  bool replans;     /* The text stops after the group of steps that holds it, and the planner does the rest. */
  double turn;      /* Those with the least are tried first. */
} HyEditedLine;

typedef struct HyNeighbours {
  HyStepLines lines;
  HY_LIST(HyEditedLine) edits; /* In the order in which to try them. */
} HyNeighbours;

HyNeighbours hy_neighbours(HyArena *arena, const char *schedule);

const char *hy_edited_schedule(HyArena *arena, HyStepLines lines, HyEditedLine edit);
/* For the user: "'split i 32 io ii' for 'split i 64 io ii'". */
const char *hy_describe_edit(HyArena *arena, HyStepLines lines, HyEditedLine edit);

#endif
