/* Writes nests anew from their formulas: one for the statistics of each row, and one for each result, with the scores
 * computed again in each. Alone, such loops repeat far more than the old ones did; they are meant for tensor cores. */
#ifndef HY_SCHEDULE_TILES_NESTS_H
#define HY_SCHEDULE_TILES_NESTS_H

#include "ir/builder.h"

typedef struct HyNewNest {
  MlirOperation loop;
  int results;
  bool sweeps;      /* It reduces over one side of its scores. */
  bool repeats;     /* As plain loops, it would compute each for many of its elements. */
  bool saves_bytes; /* None of its operands has an element for each of them. */
} HyNewNest;

typedef HY_LIST(HyNewNest) HyNewNests;

/* `old` are loops of one block, in order, between which nothing else touches what they write. Builds at `b` what could
 * replace them, and leaves them as they are. Checks are ignored. NULL, or why it cannot. */
const char *hy_write_anew(HyBuilder *b, HyOps old, bool shares, HyNewNests *made);

#endif
