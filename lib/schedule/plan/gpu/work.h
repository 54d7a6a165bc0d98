/* The planner's judgements of how much work a loop is, and of what kind. */
#ifndef HY_SCHEDULE_PLAN_GPU_WORK_H
#define HY_SCHEDULE_PLAN_GPU_WORK_H

#include "schedule/gpu/contraction.h"

/* True if `op` is or holds a loop with that mark. */
bool hy_holds_mark(HyArena *arena, MlirOperation op, const char *mark);

/* True if one run of the loop could keep more than one block busy. */
bool hy_is_heavy(HyArena *arena, MlirOperation loop);
/* True if `op` holds a heavy loop that is not sequential. */
bool hy_holds_parallel_work(HyArena *arena, MlirOperation op);

/* True for a loop inside the band that is worth making independent by atomic updates. */
bool hy_wants_atomics(HyArena *arena, HyOps band, MlirOperation loop);
/* The band from `root`, as it would be with those. */
HyOps hy_atomic_band_from(HyArena *arena, MlirOperation root);

/* The neighbouring iterations of a scan that one thread takes. */
int64_t hy_scan_share(MlirOperation loop);

/* A quick guess whether the loop is the depth of two loops around it, from `root` inward, or from anywhere if that is
 * null. With `is_free`, they must be independent as they stand. */
bool hy_is_contracted(HyArena *arena, MlirOperation loop, MlirOperation root, bool is_free);

/* Twice as many rows would take LLVM over a second. */
enum { HY_MOST_TRIANGLE_ROWS = 32 };

/* The most iterations of a loop whose rows each reduce over the results of earlier ones, if it is short and light
 * enough for one thread to write it out and keep those in registers; otherwise 0. */
int64_t hy_rows_of_small_triangle(HyArena *arena, MlirOperation loop);

bool hy_is_worth_tiles(HyArena *arena, const HyContraction *c);

/* So many ragged groups can be taken one after another for less than a product's tiles gain. */
enum { HY_FEW_GROUPS = 256 };

/* True if the band is over ragged groups that each hold one contraction, and these are few or large enough for every
 * block to walk through all of them. */
bool hy_has_groups_to_tile(HyArena *arena, HyOps band);

#endif
