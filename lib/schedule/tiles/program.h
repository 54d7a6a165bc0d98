/* A nest as a program on tiles. Its independent loops are a batch, rows and columns, and each of its folds is one of:
 *
 *   a product      for each row and column, the sum over a depth of a row's factor times a column's
 *   in a sweep     a fold over keys, whose terms need scores: products for each row and key, which are never stored.
 *                  It gives a value for each row, or is a product of such terms and a column's factor.
 *
 * Each result is a symbol, from which the writes compute what they store. */
#ifndef HY_SCHEDULE_TILES_PROGRAM_H
#define HY_SCHEDULE_TILES_PROGRAM_H

#include "schedule/tiles/writes.h"
#include "target/gpu.h"
#include "target/matrices.h"

enum { HY_LEFT, HY_RIGHT, HY_MOST_PIECES = 3 };

/* It counts as zero where the guard fails. One that its format cannot hold is a sum of pieces. */
typedef struct HyFactor {
  MlirValue value, guard;
  HyMatrixKind kind;
  int pieces;
} HyFactor;

typedef struct HyProduct {
  HyRuns depth;
  HyFactor factors[2];
  MlirValue sum; /* The symbol. Products may share one. */
} HyProduct;

typedef HY_LIST(HyProduct) HyProducts;

/* The keys that count for a row. */
typedef struct HyDomain {
  HyValues lowers, uppers, conditions;
} HyDomain;

typedef struct HyRowFold {
  MlirValue symbol, term, guard;
  const char *combiner;
} HyRowFold;

/* Sums of terms that are proportional to `exp(score - reference)` run beside the maximum of the score, and fade when
 * it rises. `reference` is that maximum's symbol, or the greater of it and a start. */
typedef struct HyWeighting {
  HyRowFold top;
  MlirValue reference, weight;
  double base; /* The exponential's, as a power of 2. */
  HyValues sums;
  bool is_kept; /* Other launches take their weights against the top, and must find the same ones. */
} HyWeighting;

/* Loops around a sweep of sums, as that over the heads that share their keys. It runs where the guard holds. */
typedef struct HyRounds {
  HyRuns runs;
  MlirValue guard;
} HyRounds;

typedef struct HySweep {
  HyRun keys;
  HyDomain domain;
  HyProducts scores, products;
  HY_LIST(HyRowFold) folds;
  HyRounds rounds;
  HyWeighting weighting; /* With no sums, there is none. */
} HySweep;

typedef struct HyProgram {
  HyAlgebra *a;
  HyGpu gpu;
  HyWrites writes;
  HyRuns batch, sides[2]; /* A side's last run has neighbours in memory. */
  HyProducts products, scores;
  HY_LIST(HySweep) sweeps;
  HyMap maxima;  /* What placing the sweeps knows of each maximum's symbol. */
  HyMap results; /* From a fold to its formula in symbols. */
  /* A tile's result can differ from the loops' where it is not finite: a masked term times infinity is NaN, say. So an
   * element is computed by plain loops unless these conditions hold. Those loops take their folds from `plain`. */
  HyValues sureties;
  HyMap plain;
  bool has_doubtful_scores;
  bool stores_halves; /* Every result is rounded to 16 bits or fewer. */
} HyProgram;

/* NULL, or why the nest is no such program. Either way the algebra must be closed afterwards. */
const char *hy_read_program(HyArena *arena, MlirOperation root, HyProgram *program);

/* The symbols of products, each once. */
HyValues hy_sums_of(HyArena *arena, HyProducts products);
/* The products of the program and of its sweeps that give a sum for each row and column. */
HyProducts hy_tile_products(const HyProgram *program);
/* Records that the formula must be finite, or less than a limit in size. */
void hy_require_below(HyProgram *program, MlirValue formula, double limit);
double hy_typical_points(HyArena *arena, HyRuns runs);

#endif
