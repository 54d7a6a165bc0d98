/* The most iterations that a loop can have. */
#ifndef HY_LOWER_COMMON_TRIP_LIMIT_H
#define HY_LOWER_COMMON_TRIP_LIMIT_H

#include "ir/loop.h"

/* It sees that a tile or a remainder is short even where its ends are unknown. It assumes that no bound overflows, so
 * it may guide a choice but proves nothing. A huge number means that nothing is known. */
double hy_trip_limit(HyArena *arena, HyBounds bounds);

#endif
