/* What `register-tile` and `tensor-cores` share. */
#ifndef HY_SCHEDULE_STEPS_GPU_TILING_H
#define HY_SCHEDULE_STEPS_GPU_TILING_H

#include "schedule/gpu/tile.h"
#include "schedule/step.h"

typedef struct HyTiler {
  int lanes;     /* The elements of one fetch. */
  int least;     /* Of the depth, and of each side of what a thread or a warp owns. */
  int owner;     /* The threads that own that part. */
  int fill_word; /* The position of the operand `fill`. */
  /* Puts a tiled version before the band, or gives a reason and adds nothing. */
  const char *(*emit)(const HyStep *step, const HyContraction *c, HyTileShape shape);
} HyTiler;

/* The step's operands start with a loop, the block's rows and columns, the depth, and the owner's rows and columns. */
const char *hy_take_tile_step(const HyStep *step, const HyTiler *tiler);

/* NULL if each thread can hold so many bytes of results, and the block so many of operands. */
const char *hy_tile_obstacle(HyArena *arena, const HyTileShape *shape, int64_t result_bytes, int64_t staged_bytes);

#endif
