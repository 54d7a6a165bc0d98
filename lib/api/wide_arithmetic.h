/* float64 arithmetic that a kernel's tensors do not call for. It halves the lanes of a CPU, and most GPUs are far
 * slower at it. */
#ifndef HY_API_WIDE_ARITHMETIC_H
#define HY_API_WIDE_ARITHMETIC_H

#include "api/slow_loops.h"

/* One for each line that has some. The remarks have the topic "float64", and live in the arena. */
HyRemarks hy_find_wide_arithmetic(HyArena *arena, const hybrid_program *program);

#endif
