/* Reads a sum as products that tensor cores can take. */
#ifndef HY_SCHEDULE_TILES_PRODUCTS_H
#define HY_SCHEDULE_TILES_PRODUCTS_H

#include "schedule/tiles/program.h"

typedef struct HySumReader {
  HyProgram *program;
  HyFollows sides[2]; /* What only the left factor may follow, and only the right. */
  HyFollows mark;     /* For the symbols. */
  bool is_fused;      /* It belongs to a sweep, which has no way but tensor cores. */

  HyProducts products;
  bool is_doubtful; /* See HyProgram.sureties. */
} HySumReader;

/* Each gives the sum's formula in new symbols, or null. The first takes a fold, and the second its opened parts. */
MlirValue hy_read_sum(HySumReader *reader, MlirValue fold);
MlirValue hy_read_swept_sum(HySumReader *reader, HyRun keys, MlirValue term, HyValues guards);

/* Takes out of a term the factors that do not follow `moving`, and multiplies `*scale` by them. Null stands for 1. */
MlirValue hy_without_scale(HyAlgebra *a, MlirValue term, HyFollows moving, MlirValue *scale);

#endif
