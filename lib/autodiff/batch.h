/* From a kernel at stage `hybrid` to one that does the same for each item of a batch. */
#ifndef HY_AUTODIFF_BATCH_H
#define HY_AUTODIFF_BATCH_H

#include "autodiff/vjp.h"

/* Turns the function into NAME_batched. `mapped` names at least one argument, by the complement of its position, with
 * its new type. That has one more axis, in front, and so has every output. After an error, the function is of no
 * further use. */
bool hy_batch(HyArena *arena, MlirOperation function, HyCompanions mapped);

extern const HyPass hy_batch_pass;

#endif
