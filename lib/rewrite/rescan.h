/* Visits the iterations of a perfect nest in another order, where the bounds of its loops use one another.
 *
 *   for i in range(n):                 for j in range(n):
 *     for j in range(i + 1):     =>      for i in range(j, n):
 */
#ifndef HY_REWRITE_RESCAN_H
#define HY_REWRITE_RESCAN_H

#include "ir/loop.h"

/* Puts the loops of a perfect nest in `order`, outermost first, with new bounds. The nest then runs over the points at
 * which the bounds of the loops in `bounded` hold, and none of `limits` is negative. Any other loop must have step 1,
 * and be confined by the limits. NULL, or why nothing was changed. The caller has asked the analysis. */
const char *hy_rescan(HyArena *arena, HyOps bounded, HyOps order, HyLinears limits);

#endif
