/* What a `for` statement runs over. */
#ifndef HY_FRONTEND_EMIT_SEQUENCE_H
#define HY_FRONTEND_EMIT_SEQUENCE_H

#include "python-frontend-c/arrays/array.h"

typedef struct HySequence {
  enum {
    HY_RANGE,   /* `start`, `stop` and `step` */
    HY_COUNTER, /* From `start`, without end. */
    HY_ITEMS,   /* Of `items`, a tuple or an array. */
    HY_ZIP,     /* Tuples of the items of `parts`. */
    HY_GRID     /* `items` is a tuple of sizes. It is never a part. */
  } kind;
  const char *op;
  bool is_unrolled, is_reversed;
  HyObject start, stop, step, items;
  const HyTensor *elements; /* Of a grid that gives each index with its element. Otherwise NULL. */
  HY_LIST(const struct HySequence *) parts;
} HySequence;

/* NULL after an error. Adds the arrays that it reads to the list. */
const HySequence *hy_read_sequence(HyEmitter *e, const HyNode *node, HyObjects *arrays);
HyObject hy_sequence_length(HyEmitter *e, const HySequence *sequence);
HyObject hy_sequence_item(HyEmitter *e, const HySequence *sequence, HyObject position);
HyObject hy_grid_item(HyEmitter *e, const HySequence *grid, const HyObject *index);
/* The length of `range(start, stop, step)`, whose step is not 0. */
HyObject hy_count_trips(HyEmitter *e, HyObject start, HyObject stop, HyObject step);

#endif
