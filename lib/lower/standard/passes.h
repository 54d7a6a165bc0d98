/* The way out of the dialect, for those who lower with upstream alone. No compilation takes it. */
#ifndef HY_LOWER_STANDARD_PASSES_H
#define HY_LOWER_STANDARD_PASSES_H

#include "ir/pass.h"

extern const HyPass hy_convert_to_standard;

/* Replaces a `hybrid.vector_load` or `vector_store` by upstream's accesses. */
void hy_convert_vector_access(HyArena *arena, MlirOperation op);

#endif
