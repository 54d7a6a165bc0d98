/* Replaces a short branch by code that runs both arms and selects. */
#ifndef HY_PASSES_GPU_FLATTEN_H
#define HY_PASSES_GPU_FLATTEN_H

#include "ir/ir.h"

/* The arms may compute, store to private scalars, and load from tensors that `root` does not write; those loads are
 * clamped to stay inside. False, with nothing changed, for any other branch. */
bool hy_flatten_branch(HyArena *arena, MlirOperation branch, MlirOperation root);

#endif
