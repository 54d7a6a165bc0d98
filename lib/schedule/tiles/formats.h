/* Chooses the format in which tensor cores multiply two factors. */
#ifndef HY_SCHEDULE_TILES_FORMATS_H
#define HY_SCHEDULE_TILES_FORMATS_H

#include "schedule/tiles/program.h"

/* Sets their kinds and pieces. It may multiply the first by a power of two, and then gives that; else 1. 0 if there is
 * no such format. */
double hy_choose_formats(HyProgram *program, HyFactor *factors, bool is_fused);

MlirType hy_matrix_type(MlirContext context, HyMatrixKind kind);
/* Pieces are about 8 bits apart, so the product of two late ones is below the sum's rounding. */
static inline bool hy_pieces_count(const HyFactor *factors, int left, int right) {
  return left + right <
         (factors[HY_LEFT].pieces > factors[HY_RIGHT].pieces ? factors[HY_LEFT] : factors[HY_RIGHT]).pieces;
}

#endif
