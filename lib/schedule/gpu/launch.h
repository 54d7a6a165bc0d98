/* Makes and reads `gpu.launch` operations and what stands in them. */
#ifndef HY_SCHEDULE_GPU_LAUNCH_H
#define HY_SCHEDULE_GPU_LAUNCH_H

#include "ir/access.h"
#include "ir/loop.h"
#include "schedule/marks.h"
#include "target/gpu.h"

#define HY_GUARD "hybrid.guard" /* On an `scf.if` that says which threads have work. */

/* What steps leave on a loop for `launches`. */
#define HY_HOST "hybrid.host"         /* It stays on the host. */
#define HY_OWN_LAUNCH "hybrid.launch" /* It has a launch to itself. */

/* What steps leave for the one that maps a launch. The first two are on a loop, and the others on the launch. */
#define HY_SPREAD_LANES "hybrid.spread"     /* A team shares its nest, and each member takes so many iterations. */
#define HY_SPREAD_AXIS "hybrid.spread_axis" /* The loop of that nest along which the members are neighbours. */
#define HY_BLOCKS "hybrid.blocks"           /* The most blocks. */
#define HY_COPIED "hybrid.copied"           /* A bit for each atomically updated tensor that a block has a copy of. */
#define HY_STAGES "hybrid.stages"           /* For tensor cores: the steps in shared memory, */
#define HY_PARTS "hybrid.parts"             /* and the blocks that share a tile. */

/* On a launch that is mapped to tensor cores, whose accesses are as wide as they should be. */
#define HY_TILED "hybrid.tiled"

/* On a launch in which a triangle is written out, until its loads of what it has just stored are dropped. */
#define HY_REREADS "hybrid.rereads"

/* On a loop that one thread runs: it loads an iteration ahead. */
#define HY_AHEAD "hybrid.ahead"

/* What steps leave on a launch for the planner. */
#define HY_TEAM "hybrid.team"           /* It was shaped for teams of this many threads. */
#define HY_OTHERWISE "hybrid.otherwise" /* It is what remains of a launch that has been copied for a special case. */

/* Of a block's shared memory, what temporaries may take. The rest is for partial results. */
enum { HY_TEAM_BYTES = 32 * 1024 };

/* The architecture, whose name the pipeline has checked. */
HyGpu hy_gpu_around(MlirOperation op);
/* About how many threads keep the whole device busy. */
double hy_device_threads(MlirOperation op);

/* An empty launch of one thread. A pass that maps it gives it more. */
MlirOperation hy_launch(HyBuilder *b);
bool hy_is_mapped(MlirOperation launch);
int hy_block_threads(MlirOperation launch);
HyOps hy_unmapped_launches(HyArena *arena, MlirOperation function);
/* Puts the launch under a condition that the host knows, and returns the copy of it that runs otherwise. */
MlirOperation hy_version_launch(HyArena *arena, MlirOperation launch, MlirValue condition);
/* Before `launches`: true in or at a loop that is marked for a launch of its own. */
bool hy_is_in_own_launch(MlirOperation op);
/* Null for host code. */
MlirOperation hy_launch_around(MlirOperation op);
void hy_size_launch(HyArena *arena, MlirOperation launch, HyLinear blocks, int threads);
/* Ends the mapping of a launch: drops the marks above, and moves its shared temporaries to the top. */
void hy_finish_mapping(HyArena *arena, MlirOperation launch);
/* For code that needs many registers, some of which the assembler would spill to fit one more block. */
void hy_avoid_spills(MlirOperation launch);
HyLinear hy_thread_id(HyArena *arena, MlirOperation launch);

/* Sizes the launch and moves `b` to code that runs once for each of `count` blocks, whose number it returns. Where the
 * grid must be smaller than that, or where only the device knows the count, blocks take turns. */
HyLinear hy_open_blocks(HyBuilder *b, MlirOperation launch, HyLinear count, int threads);
/* The same at a place that every block passes again and again, each time with another count. The turns go on from one
 * time to the next, so that all of the `grid` blocks get their share. */
HyLinear hy_open_turns(HyBuilder *b, MlirOperation launch, HyLinear count, int64_t grid, int threads);

/* It may be declared anywhere in a launch, until its mapping ends. */
MlirValue hy_shared_temporary(HyBuilder *b, MlirType element, int rank, const int64_t *sizes);
bool hy_is_shared(MlirValue tensor);
/* True for a temporary of which each thread has its own. */
bool hy_is_private(MlirValue tensor);

/* True for a load from device memory that its launch does not write. */
bool hy_reads_constant_tensor(HyArena *arena, MlirOperation op);

MlirOperation hy_barrier(HyBuilder *b);
/* A builder inside a new guard; `b` itself if the condition is null. */
HyBuilder hy_open_guard(HyBuilder *b, MlirValue condition);
bool hy_is_guard(MlirOperation op);

#endif
