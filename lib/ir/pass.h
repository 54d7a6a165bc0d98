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

#endif
