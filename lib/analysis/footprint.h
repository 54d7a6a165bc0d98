/* How much memory a call holds besides its arguments and results. */
#ifndef HY_ANALYSIS_FOOTPRINT_H
#define HY_ANALYSIS_FOOTPRINT_H

#include "ir/ir.h"

/* The most bytes that a scheduled function's temporaries hold at once, on that many CPU threads. Registers, a thread's
 * stack and a GPU's shared memory do not count. INFINITY if a size is known only at run time. It fixes the function's
 * number of threads, so the function is then good only for reading. */
double hy_temporary_bytes(HyArena *arena, MlirOperation function, int threads);

#endif
