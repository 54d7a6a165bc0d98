/* A contraction is a band around one nest of sequential loops, the depth, in which some values are the same along a row
 * of the band and others along a column. What it computes from them does not matter. */
#ifndef HY_SCHEDULE_GPU_CONTRACTION_H
#define HY_SCHEDULE_GPU_CONTRACTION_H

#include "ir/loop.h"

typedef enum HyTileSide { HY_ROWS, HY_COLUMNS } HyTileSide;

/* A value that follows the depth and one side, so that a block can compute it once for all its threads. */
typedef struct HyOperand {
  MlirValue value;
  HyTileSide side;
  bool along_depth; /* Its neighbours in memory are those along the depth. */
} HyOperand;

typedef struct HyContraction {
  MlirOperation launch;
  HyOps band, sides[2], batch, depth;
  int fast[2];              /* For each side, the loop that moves through memory. */
  HyOps prologue, epilogue; /* The statements around the depth. */
  HyOps update;             /* What the depth's body does with the operands. */
  HY_LIST(HyOperand) operands;
  MlirOperation filled; /* The loop of a triangle that was filled out, or null. */
  int state_bytes;      /* Of the scalars that it writes. */
} HyContraction;

/* Changes the nest, which must be discarded if it then returns false: its accumulators become scalars, branches in the
 * depth are flattened and, with `fills`, a triangle is filled out to a box. */
bool hy_read_contraction(HyArena *arena, HyOps band, bool fills, HyContraction *contraction);

/* Of one result's update in one iteration of the depth. */
double hy_update_work(const HyContraction *c);

#endif
