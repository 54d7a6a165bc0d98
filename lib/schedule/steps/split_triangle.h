/* The nest that the step `split-triangle` works on. */
#ifndef HY_SCHEDULE_STEPS_SPLIT_TRIANGLE_H
#define HY_SCHEDULE_STEPS_SPLIT_TRIANGLE_H

#include "ir/loop.h"

typedef struct HyTriangle {
  HyArena *arena;
  HyOps nest; /* From the outermost loop that moves inside a strip down to the parent of `slanted`. */
  int rows;   /* The position of the loop that the bound follows. */
  MlirOperation slanted;
  int64_t slopes[2]; /* By how much its lower and its upper bound move with each row. */
  bool rows_are_free;
  bool rows_push; /* Each row updates the later ones, instead of reading the earlier ones. */
} HyTriangle;

/* False unless the bounds of `slanted` follow a loop with which a register tile would span a contraction. */
bool hy_find_triangle(HyArena *arena, MlirOperation slanted, HyTriangle *triangle);

#endif
