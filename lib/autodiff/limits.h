/* Where a gradient trades time for memory. As with a target's numbers, `hybrid.machine` may change them. */
#ifndef HY_AUTODIFF_LIMITS_H
#define HY_AUTODIFF_LIMITS_H

#include <mlir-c/IR.h>

typedef struct HyGradientLimits {
  double negligible_tape_bytes; /* A smaller tape is not worth a replay. */
  double longest_tape_bytes;    /* A tape larger than this, or than the inputs, gives way to checkpoints. */
  double checkpoint_excess;     /* They may take this many times what the tape would. */
  double kept_bytes;            /* A loop may always keep this much for the nests that have left it. */
  int shortest_kept_strip;      /* To keep less, it is cut into strips of a multiple of this length. */
} HyGradientLimits;

HyGradientLimits hy_gradient_limits(MlirOperation op);

#endif
