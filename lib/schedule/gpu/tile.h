/* One block's share of a contraction, and the operands that it stages in shared memory.
 *
 * The depth runs in steps. While the threads compute on one step's operands they fetch the next step's, which they then
 * put into the other half of each buffer; so a step needs one barrier. */
#ifndef HY_SCHEDULE_GPU_TILE_H
#define HY_SCHEDULE_GPU_TILE_H

#include "schedule/gpu/contraction.h"
#include "schedule/gpu/space.h"

typedef struct HyTileShape {
  int block[2], depth; /* Rows and columns for a block, and the length of a step. */
  int own[2];          /* Rows and columns for a thread or, with tensor cores, for a warp. */
  int threads;
} HyTileShape;

typedef struct HyBuffer {
  HyOperand operand;
  MlirValue tensor; /* Indexed by half, then by row and depth in either order. */
  bool depth_is_last;
} HyBuffer;

typedef struct HyTile {
  const HyContraction *contraction;
  HyTileShape shape;
  int lanes;           /* Of the spaces, and so of each fetch. */
  bool pads_with_zero; /* Past the end of the depth; otherwise what stands there means nothing. */
  HyMap batch;         /* The batch's variables. */
  HySpace sides[2], depth, depth_chunks;
  HyLinear first[2]; /* The block's first position on each side. */
  HyLinear thread;
  HY_LIST(HyBuffer) buffers;
} HyTile;

/* Sizes the launch, fills in the rest of the tile, and returns where a block's work goes. */
HyBuilder hy_open_tile(HyArena *arena, HyTile *tile);
void hy_add_buffer(HyBuilder *b, HyTile *tile, HyOperand operand, bool depth_is_last);
/* The bytes of a buffer, and of those that a register tile needs. */
int64_t hy_buffer_bytes(const HyTileShape *shape, HyOperand operand, bool depth_is_last);
int64_t hy_staged_bytes(const HyContraction *c, const HyTileShape *shape);
/* An index into a buffer. */
HyLinear *hy_buffer_index(HyArena *arena, const HyBuffer *buffer, HyLinear half, HyLinear row, HyLinear depth);

/* Emits the code for `count` iterations of the depth from `first`, whose operands are in one half of the buffers. */
typedef void HyDepthStep(HyBuilder b, const HyTile *tile, HyLinear half, HyLinear first, HyLinear count, void *data);
void hy_emit_steps(HyBuilder b, const HyTile *tile, HyDepthStep *step, void *data);

/* Maps the variables of a side for one lane of a chunk of the block, or for the nearest one if that is past the edge.
 * Returns whether it is not (null if it never is). */
MlirValue hy_bind_side(HyBuilder *b, const HyTile *tile, HyTileSide side, HyLinear chunk, HyLinear lane, HyMap *map);
void hy_bind_depth(HyBuilder *b, const HyTile *tile, HyLinear position, HyMap *map);
/* A map that starts with the batch's variables. */
HyMap hy_tile_map(HyArena *arena, const HyTile *tile);

#endif
