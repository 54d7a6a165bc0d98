/* Replaces a short branch by code that runs both arms and selects. */
#ifndef HY_SCHEDULE_GPU_FLATTEN_H
#define HY_SCHEDULE_GPU_FLATTEN_H

#include "ir/ir.h"

/* True for a branch whose conditions, those inside it too, are arithmetic on indices. */
bool hy_is_padding_guard(HyArena *arena, MlirOperation op);

/* True if the tensor is known not to be empty wherever `at` runs. */
bool hy_has_elements(HyArena *arena, MlirValue tensor, MlirOperation at);

/* The arms may compute, store to private scalars, and load from tensors that `root` does not write; those loads are
 * clamped to stay inside. False, with nothing changed, for any other branch. */
bool hy_flatten_branch(HyArena *arena, MlirOperation branch, MlirOperation root);

#endif
