/* Whether a candidate's result is the default's, but for the order of a sum. */
#ifndef HY_SCHEDULE_TUNE_AGREEMENT_H
#define HY_SCHEDULE_TUNE_AGREEMENT_H

#include "support/arena.h"

#include <hybrid/hybrid.h>

/* `due` and `found` point at the first elements of two tensors in host memory, laid out as `layout`, which has strides
 * and is not empty. NULL, or the first difference as "[2, 7] is 1.5, not 1.25". With `is_exact`, floats must be equal.
 */
const char *hy_first_difference(HyArena *arena, const DLTensor *layout, const char *due, const char *found,
                                bool is_exact);

#endif
