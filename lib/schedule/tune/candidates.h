/* From a schedule's text, or the rank of one of the planner's choices, to code that has not been seen before. */
#ifndef HY_SCHEDULE_TUNE_CANDIDATES_H
#define HY_SCHEDULE_TUNE_CANDIDATES_H

#include "api/program.h"

/* Set the first three fields, and leave the rest zero. The first code that is built is the measure of all others. */
typedef struct HyWorkshop {
  HyArena *arena;
  hybrid_program *program;
  hybrid_compile_options options;
  HY_LIST(uint64_t) seen; /* Hashes of scheduled code. */
  int first_operations;
  double first_thread_work;
} HyWorkshop;

typedef struct HyCandidate {
  const char *schedule;          /* Complete, and in the workshop's arena. */
  hybrid_executable *executable; /* The caller's to destroy. NULL if the same code was built before. */
  double thread_work;            /* On a GPU, the work of one thread of each launch, where the first code's is 1. */
} HyCandidate;

/* The planner completes `text` with its choices of that rank. What is built is what the complete schedule gives. */
hybrid_status hy_build_candidate(HyWorkshop *workshop, const char *text, int rank, HyCandidate *candidate);

#endif
