/* Reads and makes `hybrid.builtin`, which names the function that an expansion computes. */
#ifndef HY_IR_BUILTIN_H
#define HY_IR_BUILTIN_H

#include "ir/builder.h"

MlirValue hy_builtin(HyBuilder *b, const char *function, HyValueSpan arguments, MlirValue expansion);
bool hy_is_builtin(MlirOperation op, const char *function, int argument_count);
/* The last operand. The arguments come before it. */
MlirValue hy_expansion(MlirOperation builtin);

#endif
