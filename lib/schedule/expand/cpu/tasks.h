/* Threads for the loops that a step has marked. */
#ifndef HY_SCHEDULE_EXPAND_CPU_TASKS_H
#define HY_SCHEDULE_EXPAND_CPU_TASKS_H

#include "analysis/ragged.h"

/* The typical work of one run of `op`, in vector operations. */
double hy_vector_work(HyArena *arena, MlirOperation op);

/* True if each thread can have its own copy of what the loop reduces to. */
bool hy_can_copy_for_threads(HyArena *arena, const HyDependences *dependences);

/* True if that is so, and merging the copies costs less than the work. */
bool hy_copies_pay(HyArena *arena, const HyDependences *dependences, double work);

/* True if threads can share the loop once its ranges are found to be disjoint. */
bool hy_can_share_ranges(HyArena *arena, MlirOperation loop, HyRagged *ragged);

/* True for a plain loop whose iterations can be counted before `root`. It may be null. */
bool hy_can_be_shared(HyArena *arena, MlirOperation loop, MlirOperation root);

/* Puts `hybrid.tasks` in the place of each marked loop. It is an HyEdit. */
bool hy_form_tasks(HyArena *arena, MlirOperation function);

#endif
