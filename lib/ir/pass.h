/* What a pass written in C looks like. */
#ifndef HY_IR_PASS_H
#define HY_IR_PASS_H

#include "ir/ir.h"

typedef struct HyPass {
  const char *name;
  const char *summary;
  const char *anchor; /* "func.func" or "builtin.module". */
  /* The arena is freed when it returns. False means that it reported an error. */
  bool (*run)(HyArena *arena, MlirOperation op);
  /* May be null. It takes the place of an optional pass that exceeds its budget. */
  const struct HyPass *plainer;
} HyPass;

/* Each list ends with NULL, and is in the order in which the CPU pipeline runs it. */
extern const HyPass *const hy_neutral_passes[]; /* From the hybrid dialect to checked, normalised affine loops. */
extern const HyPass *const hy_cpu_scheduling_passes[]; /* From there to tiled, vectorised and threaded loops. */

extern const HyPass *const
    hy_gpu_scheduling_passes[]; /* Or to launches. A pass that builds GPU operations has "gpu" in its name. */

#endif
