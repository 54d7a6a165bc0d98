/* Gives a region a function of its own. */
#ifndef HY_LOWER_COMMON_OUTLINING_H
#define HY_LOWER_COMMON_OUTLINING_H

#include "lower/common/emit.h"

/* Copies the body of `op` to a new function, which takes the HyCall, the values from above, and then the body's own
 * arguments. Gives the first two, to call it with. */
HyValues hy_outline(HyArena *arena, MlirOperation op, MlirValue call, const char *name);

/* For after a call of such a function. */
void hy_return_if_failed(HyBuilder *b, MlirValue call);

#endif
