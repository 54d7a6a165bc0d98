/* Joins the strips into which a loop has been cut. `counter` counts them, and nothing but a strip's bounds may follow
 * it.
 *
 *   for t in range(3): for i in range(64 * t, min(64 * t + 64, n))    =>    for i in range(0, min(192, n))
 */
#ifndef HY_SCHEDULE_TILES_STRIPS_H
#define HY_SCHEDULE_TILES_STRIPS_H

#include "schedule/tiles/algebra.h"

/* False, with the run as it was, unless it is such a strip. */
bool hy_join_strips(HyAlgebra *a, HyRun counter, HyRun *run);

/* The fold as one that does without its run, which is the counter; or null. */
MlirValue hy_join_folded_strips(HyAlgebra *a, HyFold fold);

#endif
