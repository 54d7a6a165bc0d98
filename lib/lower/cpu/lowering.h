/* From stage `scheduled` to the LLVM dialect. */
#ifndef HY_LOWER_CPU_LOWERING_H
#define HY_LOWER_CPU_LOWERING_H

#include "ir/pass.h"

/* In order, among the upstream passes that they rely on. It ends with NULL. */
extern const HyPass *const hy_cpu_lowering_passes[];

#endif
