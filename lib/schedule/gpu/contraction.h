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
  int state_bytes; /* Of the scalars that it writes. */
} HyContraction;

/* A quick guess whether the loop is the depth of two loops around it, from `root` inward, or from anywhere if that is
 * null. With `is_free`, they must be independent as they stand. */
bool hy_is_contracted(HyArena *arena, MlirOperation loop, MlirOperation root, bool is_free);

/* The band's accumulators must be scalars. Branches in the depth are flattened, even if it then returns false. */
bool hy_read_contraction(HyArena *arena, MlirOperation launch, HyOps band, HyContraction *contraction);

#endif
