/* Reads a nest as the elements that it leaves in memory, each a formula of what was there before. Its temporaries
 * vanish, and so does the order of its loops.
 *
 *   for j: s[j] = f(j); top = max(top, s[j])
 *   for j: y[j] = exp(s[j] - top)               =>    y[j] = exp(f(j) - fold(max, f))
 */
#ifndef HY_SCHEDULE_TILES_WRITES_H
#define HY_SCHEDULE_TILES_WRITES_H

#include "schedule/tiles/algebra.h"

/* For each point of the runs, outermost first, at which the condition holds. */
typedef struct HyWrite {
  MlirValue tensor;
  HyValues index;
  MlirValue condition, value;
  HyRuns runs;
  bool may_be_idle; /* It may store an element's old value where the source stores nothing. */
} HyWrite;

typedef HY_LIST(HyWrite) HyWrites;

/* The points may be taken in any order. At each, the values of all writes with those runs must be computed before any
 * is stored, and then be stored in order. Checks are ignored. NULL, or why the nest has no such form. */
const char *hy_read_writes(HyAlgebra *a, HyWrites *writes);

/* For a root that is a scope around nests, of which `own` are temporaries that nothing else uses. Gives one write for
 * all of each tensor that must be stored, with no condition. They are to run one after the other, in this order. A sum
 * that a loop scatters becomes one for each element, and strips are joined. */
const char *hy_read_tensors(HyAlgebra *a, HyValues own, HyWrites *writes);

/* The typical elements of the largest tensor in the root that is no temporary. */
double hy_largest_operand(HyAlgebra *a);

#endif
