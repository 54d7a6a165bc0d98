/* Lays a program out for one shape of tile: which factors lie in shared memory and how, by which route each gets
 * there, and which instructions multiply them. It makes no code, so the planner can try many shapes. */
#ifndef HY_SCHEDULE_TILES_TILING_H
#define HY_SCHEDULE_TILES_TILING_H

#include "schedule/tiles/program.h"

/* A fragment of sums has 16 rows and 8 columns. A copy moves a chunk of 16 bytes. */
enum { HY_FRAGMENT_ROWS = 16, HY_FRAGMENT_COLUMNS = 8, HY_CHUNK_BYTES = 16, HY_GROUP_WARPS = 4 };
enum { HY_FEWEST_STAGES = 2, HY_MOST_STAGES = 8, HY_MBARRIER_BYTES = 8 };

typedef struct HyTileNumbers {
  int block[2], depth,
      own[2]; /* A block's rows and columns, the iterations in a step, and a warp's rows and columns. */
  int stages; /* The steps in shared memory at a time. With 0, as many as are useful and fit. */
  int parts;  /* The blocks that share one tile's steps. */
} HyTileNumbers;

/* The points of some runs, numbered from 0 and taken a tile at a time. */
typedef struct HyExtent {
  HyRuns runs;
  int tile;
  int unit; /* The last of several runs is padded to a multiple of it. */

  /* Set while code is made. */
  HyLinear *lowers, *counts, total;
  HyLinear first; /* Of the current tile. */
} HyExtent;

typedef enum HyRoute {
  HY_IN_BULK,          /* One thread asks for a box of a tensor. */
  HY_ASYNCHRONOUSLY,   /* Each thread asks for chunks, from anywhere. */
  HY_THROUGH_REGISTERS /* Each thread computes chunks. */
} HyRoute;

/* A factor's tile in shared memory. It has a line for each point of its side, or if it is transposed of its depth. The
 * lines are cut into panels, within which chunks are swizzled so that eight lines meet in no bank. */
typedef struct HyStaged {
  HyFactor factor;
  HyExtent *side, *depth;
  bool is_transposed;
  bool is_resident; /* It is copied once, for all steps. */
  HyRoute route;
  MlirOperation load; /* The formula that it is, on the first two routes, */
  int axis;           /* and the tensor's axis along which its lines run. */
  int panel_bytes, piece_bytes;
  int offset; /* Within a stage, or if it is resident within shared memory. */
} HyStaged;

/* The left factor of a sweep's product has no tile: it is made in registers. */
typedef struct HyUse {
  HyProduct product;
  HyStaged *staged[2];
} HyUse;

typedef HY_LIST(HyUse) HyUses;

/* A loop of steps along an extent. It copies the tiles of later steps while it multiplies those of this one. */
typedef struct HyPipeline {
  HyExtent *moving;
  HyUses uses;
  HY_LIST(HyStaged *) staged;
  int stages, stage_bytes, offset;
  int mbarriers; /* Their offset. Each stage has one that says it is full, and then one that says it is empty. */
} HyPipeline;

typedef HY_LIST(HyPipeline *) HyPipelines;

typedef struct HySweepTiling {
  const HySweep *sweep;
  HyPipeline *pipeline; /* Along the keys. Its uses are the sweep's products. */
  HyUses scores;        /* Those with a short depth, which is whole in each step. */
  HyPipelines deep;     /* For the others, run within each step. */
} HySweepTiling;

typedef struct HyTiling {
  HyProgram *program;
  HyTileNumbers numbers;
  int threads;
  bool in_groups; /* Four warps multiply together, straight from shared memory. */
  HyExtent sides[2];
  HyPipelines pipelines; /* For the program's own products. */
  HY_LIST(HySweepTiling) sweeps;
  HyPipelines all;
  HyValues tile_sums, row_results;
  int results_offset, shared_bytes;
  int registers; /* What a thread's sums and fetched chunks take. */
} HyTiling;

/* NULL, or why the numbers do not suit the program or the device. */
const char *hy_lay_out(HyProgram *program, HyTileNumbers numbers, HyTiling *tiling);

static inline HyExtent *hy_lines_of(const HyStaged *staged) {
  return staged->is_transposed ? staged->depth : staged->side;
}

static inline HyExtent *hy_along_lines(const HyStaged *staged) {
  return staged->is_transposed ? staged->side : staged->depth;
}

/* The variable of an extent's last run as a bit, or 0 if it has none. */
HyFollows hy_fast_bit(const HyExtent *extent);
/* True if every chunk of so many points starts where that variable is a multiple of them. */
bool hy_starts_aligned(HyAlgebra *a, const HyExtent *extent, int lanes);
/* The one axis of a load or a write that moves with the variable, and by 1; or -1. */
int hy_axis_along(HyAlgebra *a, HyValueSpan index, HyFollows variable);
HyValueSpan hy_index_of_load(HyArena *arena, MlirOperation load);
bool hy_has_route(const HyPipeline *pipeline, HyRoute route);
/* The elements in a row of results in shared memory. */
int hy_result_pitch(const HyTiling *tiling);
/* How many blocks a multiprocessor holds. */
int hy_resident_blocks(const HyTiling *tiling);

#endif
