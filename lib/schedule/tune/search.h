/* The search for a faster schedule: a timer on top of the planner's choices and of small edits to their text. */
#ifndef HY_SCHEDULE_TUNE_SEARCH_H
#define HY_SCHEDULE_TUNE_SEARCH_H

#include "schedule/tune/candidates.h"

typedef struct HySearchRequest {
  HyWorkshop *workshop;
  const hybrid_value *arguments;
  size_t count;
  const hybrid_tune_options *options;
  double start;           /* By hy_now. */
  const char *given;      /* The user's own schedule, or NULL. It must be legal. */
  const char *remembered; /* The winner of an earlier search, or NULL. */
  bool is_exact;
} HySearchRequest;

typedef struct HySearchOutcome {
  hybrid_tuning tuning;          /* Its text is in the workshop's arena. */
  hybrid_executable *executable; /* The winner's, which the caller takes. */
  bool is_default;
  bool is_settled; /* The search got far enough to overrule the earlier winner. */
} HySearchOutcome;

/* It fails only if the default cannot be compiled or run, or the given schedule is refused. */
hybrid_status hy_search(const HySearchRequest *request, HySearchOutcome *outcome);

#endif
