/* Makes and reads `gpu.launch` operations and what stands in them. */
#ifndef HY_SCHEDULE_GPU_LAUNCH_H
#define HY_SCHEDULE_GPU_LAUNCH_H

#include "ir/access.h"
#include "ir/loop.h"
#include "schedule/marks.h"
#include "target/gpu.h"

#define HY_GUARD "hybrid.guard" /* On an `scf.if` that says which threads have work. */
#define HY_HOST "hybrid.host"   /* On a loop that bounds the memory in use, and so stays on the host. */
#define HY_TEAM "hybrid.team"   /* On a launch: this many threads share each iteration of its band. */

/* The architecture, whose name the pipeline has checked. */
HyGpu hy_gpu_around(MlirOperation op);
/* About how many threads keep the whole device busy. */
double hy_device_threads(MlirOperation op);

/* An empty launch of one thread. A pass that maps it gives it more. */
MlirOperation hy_launch(HyBuilder *b);
HyOps hy_unmapped_launches(HyArena *arena, MlirOperation function);
/* Puts the launch under a condition that the host knows, and returns the copy of it that runs otherwise. */
MlirOperation hy_version_launch(HyArena *arena, MlirOperation launch, MlirValue condition);
/* Null for host code. */
MlirOperation hy_launch_around(MlirOperation op);
void hy_size_launch(HyArena *arena, MlirOperation launch, HyLinear blocks, int threads);
/* For code that needs many registers, some of which the assembler would spill to fit one more block. */
void hy_avoid_spills(MlirOperation launch);
HyLinear hy_thread_id(HyArena *arena, MlirOperation launch);

/* Sizes the launch and moves `b` to code that runs once for each of `count` blocks, whose number it returns. Where the
 * grid must be smaller than that, or than `most`, or where only the device knows the count, blocks take turns. */
HyLinear hy_open_blocks(HyBuilder *b, MlirOperation launch, HyLinear count, int threads, int64_t most);

/* It may be declared anywhere in a launch, until hy_hoist_shared moves it to the top. */
MlirValue hy_shared_temporary(HyBuilder *b, MlirType element, int rank, const int64_t *sizes);
bool hy_is_shared(MlirValue tensor);
/* True for a temporary of which each thread has its own. */
bool hy_is_private(MlirValue tensor);
/* Returns the bytes of shared memory in use. */
int64_t hy_hoist_shared(HyArena *arena, MlirOperation launch);

MlirOperation hy_barrier(HyBuilder *b);
/* A builder inside a new guard; `b` itself if the condition is null. */
HyBuilder hy_open_guard(HyBuilder *b, MlirValue condition);
bool hy_is_guard(MlirOperation op);

#endif
