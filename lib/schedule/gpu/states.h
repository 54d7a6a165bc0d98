/* The arrays that a loop carries from one iteration to the next, and the slices of them that never meet. */
#ifndef HY_SCHEDULE_GPU_STATES_H
#define HY_SCHEDULE_GPU_STATES_H

#include "ir/access.h"
#include "ir/loop.h"

/* A box of a tensor that a loop writes, and that does not move with the loop's variable. */
typedef struct HyState {
  HyAccesses accesses;
  int rank; /* The axes along which inner loops move. The box has all of each, and one element of each other. */
  int axes[HY_MAX_RANK];
  HyLinear sizes[HY_MAX_RANK];
  int64_t elements;
  bool is_own; /* It is the whole of a temporary that is declared beside the loop. */
} HyState;

/* False if the loop's accesses to the tensor are no such box, or one too large for a block. */
bool hy_read_state(HyArena *arena, MlirOperation loop, MlirValue tensor, HyState *state);

/* A tensor of which each iteration of the sliced loops has its own index along an axis. */
typedef struct HyCut {
  MlirValue tensor;
  int axis;
} HyCut;

typedef struct HySlices {
  MlirOperation first, last; /* The statements around the outer loop that each slice runs. */
  HyOps loops;               /* Those with the bounds of the inner loop, of which a slice runs one iteration. */
  HY_LIST(HyCut) cuts;
  HyValues temporaries; /* Those that are declared beside the outer loop, and of which each slice gets its own. */
} HySlices;

/* NULL if one iteration of `inner`, and of the loops that share tensors with it, can run through all of `outer` with no
 * regard for the others; otherwise why not. What is left over is repeated for each. */
const char *hy_find_slices(HyArena *arena, MlirOperation inner, MlirOperation outer, HySlices *slices);

HyOps hy_sliced_statements(HyArena *arena, const HySlices *slices);

#endif
