/* Other forms of a sum, which suit tiles better. Each equals the sum, but for its order, wherever it is finite. */
#ifndef HY_SCHEDULE_TILES_SHORTCUTS_H
#define HY_SCHEDULE_TILES_SHORTCUTS_H

#include "schedule/tiles/algebra.h"

/* Without the choices that only turn a NaN into 0, as a gradient's do. */
MlirValue hy_without_nan_tests(HyAlgebra *a, MlirValue formula);

/* A sum over the columns of a sweep's result becomes a sum over its keys, with one more score and no result to keep.
 * Null for any other fold. It must follow no other fold's variable.
 *
 *   sum over d of g[d] * (sum over j of p(j) * v[j, d])    =>    sum over j of p(j) * (sum over d of g[d] * v[j, d])
 */
MlirValue hy_exchange_sums(HyAlgebra *a, MlirValue fold);

#endif
