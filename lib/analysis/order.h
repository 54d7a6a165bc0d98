/* Whether loops and statements may run in another order, with a reason for the user where they may not. */
#ifndef HY_ANALYSIS_ORDER_H
#define HY_ANALYSIS_ORDER_H

#include "analysis/dependence.h"
#include "ir/loop.h"

/* Why a loop is sequential. */
const char *hy_describe_dependence(HyArena *arena, const HyDependences *dependences);

/* NULL if the loops of a perfect nest may run in `order`, outermost first, given bounds that keep their iterations. */
const char *hy_order_obstacle(HyArena *arena, HyOps loops, HyOps order);

/* NULL if the loops of a perfect nest are permutable: they may run in any order, and so in tiles. */
const char *hy_tiling_obstacle(HyArena *arena, HyOps loops);

/* NULL if one loop may run each iteration of `first`, and then that of `second` for the same value. */
const char *hy_fusion_obstacle(HyArena *arena, MlirOperation first, MlirOperation second);

/* NULL if the nest may run all its iterations of the statements before each cut, and then those after it. */
const char *hy_cut_obstacle(HyArena *arena, HyOps nest, HyOps cuts);

#endif
