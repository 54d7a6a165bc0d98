/* Finds the `while` loops that count. */
#ifndef HY_FRONTEND_EMIT_COUNTING_H
#define HY_FRONTEND_EMIT_COUNTING_H

#include "ir/ir.h"

/* Makes each the `for` that it spells. The function is complete. */
void hy_count_whiles(HyArena *arena, MlirOperation function);

#endif
