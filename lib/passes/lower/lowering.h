/* From stage `scheduled` to the LLVM dialect. */
#ifndef HY_PASSES_LOWER_LOWERING_H
#define HY_PASSES_LOWER_LOWERING_H

#include "passes/pass.h"

/* For the registry. It ends with NULL. */
extern const HyPass *const hy_cpu_lowering_passes[];

/* Those passes in order, among the upstream ones that they rely on, as a textual pipeline for a `builtin.module`. */
extern const char hy_cpu_lowering_pipeline[];

#endif
