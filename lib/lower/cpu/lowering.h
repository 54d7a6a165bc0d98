/* From stage `scheduled` to the LLVM dialect. */
#ifndef HY_LOWER_CPU_LOWERING_H
#define HY_LOWER_CPU_LOWERING_H

#include "ir/pass.h"

/* For the registry. It ends with NULL. */
extern const HyPass *const hy_cpu_lowering_passes[];

/* Those passes in order, among the upstream ones that they rely on, as a textual pipeline for a `builtin.module`. */
extern const char hy_cpu_lowering_pipeline[];

#endif
