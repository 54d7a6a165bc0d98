/* The code of one block for one tile, and the parts that make it. */
#ifndef HY_SCHEDULE_TILES_BLOCK_H
#define HY_SCHEDULE_TILES_BLOCK_H

#include "schedule/tiles/evaluate.h"
#include "schedule/tiles/instructions.h"
#include "schedule/tiles/tiling.h"

typedef struct HyBlock {
  HyTiling *tiling;
  HyAlgebra *a;
  MlirOperation launch;
  int threads;
  HyLinear thread, lane;
  HyLinear warp, group;    /* Their numbers, for what a whole warp does alike. */
  HyLinear first[2];       /* The warp's first row and column in the tile. */
  int fragment_pitch;      /* From one of its fragments to the next below. */
  MlirValue shared;        /* The address of shared memory. */
  HyMap host;              /* For each staged factor or tensor, what the host has made for it. */
  HyMap steps_done;        /* For each pipeline, a cell. */
  struct HyRunner *holder; /* Set in a step whose earlier one's stage has yet to be given back. */

  HyPoint *point;        /* The batch's. */
  HyLinear number, part; /* Of the tile, and of this block among those that share it. */
  HyMap sums;            /* For each symbol of a tile, the HyValues of its cells. */
  HyMap rows;            /* For each symbol of a row, the HyValues for the thread's rows. */
} HyBlock;

/* blocks.c */

/* Replaces the nest's work by the tiling's. The caller erases the nest. */
void hy_emit_tiling(HyTiling *tiling, MlirOperation launch);
/* True if the host can count the tiles, as it must to share them among blocks. */
bool hy_can_share_tiles(const HyProgram *program);

/* extents.c */

/* A point of an extent. `room` counts it and those after it along the last run, and is not positive past the end. */
typedef struct HyPlace {
  HyPoint *point;
  HyLinear room;
} HyPlace;

/* Where its bounds follow the block's rows or columns, it covers what any of them needs. */
void hy_open_extent(HyBuilder *b, HyBlock *block, HyPoint *point, HyExtent *extent);
HyPlace hy_place(HyBuilder *b, const HyBlock *block, const HyExtent *extent, HyLinear offset);
/* Whether there are so many points from there on; null if always. */
MlirValue hy_has_room(HyBuilder *b, HyPlace place, int count);
/* The least or the greatest value that an index takes in the block's tile. */
HyLinear hy_extreme_in_tile(HyBuilder *b, HyBlock *block, HyPoint *point, MlirValue formula, bool greatest);

/* copies.c */

/* The address of a chunk, where the tile starts at `start`. Both its line and its place in that have a constant part.
 */
MlirValue hy_chunk_address(HyBuilder *b, const HyStaged *staged, MlirValue start, HyLinear line, HyLinear chunk);
void hy_copy_in_bulk(HyBuilder *b, HyBlock *block, const HyStaged *staged, MlirValue start, MlirValue mbarrier);
void hy_copy_asynchronously(HyBuilder *b, HyBlock *block, const HyStaged *staged, MlirValue start);
/* The loads of a copy through registers come first, so that other work can pass while they are on their way. */
typedef struct HyFetched HyFetched;
HyFetched *hy_fetch(HyBuilder *b, HyBlock *block, const HyStaged *staged);
void hy_deposit(HyBuilder *b, HyBlock *block, const HyFetched *fetched, MlirValue start);

/* pipelines.c */

/* Makes the code for one step, whose tiles are in the stage at that address. */
typedef void HyStepBody(HyBuilder b, HyBlock *block, const HyPipeline *pipeline, MlirValue stage, void *data);
void hy_prepare_pipelines(HyBuilder *b, HyBlock *block);
/* Its extent must be open. With `overlaps`, the body does not await its products, which may run on into the next step.
 */
void hy_run_steps(HyBuilder b, HyBlock *block, const HyPipeline *pipeline, bool overlaps, HyStepBody *body, void *data);
/* True if its warps need no barrier, and may be a step apart. */
bool hy_lets_warps_drift(const HyBlock *block, const HyPipeline *pipeline);
/* In a body that overlaps, once it has awaited the products of the step before: frees that step's stage early. */
void hy_free_earlier_stage(HyBuilder *b, HyBlock *block);
/* Waits for the products that a pipeline's last step has left running. */
void hy_await_cells(HyBuilder *b, const HyBlock *block, const HyPipeline *pipeline, const HyMap *cells);
/* Runs one whose steps only multiply, and adds to the cells that the map has for each symbol. */
void hy_run_products(HyBuilder *b, HyBlock *block, const HyPipeline *pipeline, const HyMap *cells);
MlirValue hy_start_of(HyBuilder *b, const HyBlock *block, const HyStaged *staged, MlirValue stage);

/* fragments.c. Of a warp's sums, a thread has four in each fragment, and the fragments of a row come together. Sum `i`
 * of a fragment is in row `lane / 4 + 8 * (i / 2)` and column `2 * (lane % 4) + i % 2`. */

int hy_rows_of_thread(const HyBlock *block);
HyLinear hy_own_row(HyBuilder *b, const HyBlock *block, int row);
/* For a warp with so many columns: the thread's row of a sum, and its column beyond `2 * (lane % 4)`. */
int hy_row_of_sum(int position, int columns);
int hy_column_of_sum(int position, int columns);
HyLinear hy_first_own_column(HyBuilder *b, const HyBlock *block);

HyValues *hy_zero_cells(HyBuilder *b, const HyBlock *block, MlirValue symbol, int columns);
HyValues hy_read_cells(HyBuilder *b, HyValues cells);
void hy_write_cells(HyBuilder *b, HyValues values, HyValues cells);

/* Adds a use's product in this stage to the sums; if there are none, it makes them. A left factor with no tile comes in
 * `terms`, which are laid out as sums are. The sums may not be touched before hy_await_sums, but by more products. */
void hy_multiply(HyBuilder *b, HyBlock *block, const HyUse *use, MlirValue stage, HyValues terms, HyValues *sums);
void hy_commit_products(HyBuilder *b, const HyBlock *block);
void hy_await_sums(HyBuilder *b, const HyBlock *block, HyValues *sums);

/* keys.c */

void hy_run_sweep(HyBuilder *b, HyBlock *block, const HySweepTiling *sweep);

/* results.c and epilogue.c */

/* For each symbol, a tensor with its value at each row of a tile, and at each column if it follows those. */
HyMap hy_shared_results(HyBuilder *b, const HyBlock *block);
/* The same in device memory, with a first axis for the blocks. */
HyMap hy_partial_results(HyBuilder *host, const HyBlock *block, HyLinear blocks);
void hy_put_results(HyBuilder *b, HyBlock *block, const HyMap *results);
void hy_merge_results(HyBuilder b, HyBlock *block, const HyMap *partial, const HyMap *results);
/* Computes and stores the tile's elements, from results in shared memory. */
void hy_emit_epilogue(HyBuilder b, HyBlock *block, const HyMap *results);

#endif
