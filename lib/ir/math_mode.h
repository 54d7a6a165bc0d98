/* The liberties that a module's `hybrid.math` attribute gives the compiler, and their marks on operations. */
#ifndef HY_IR_MATH_MODE_H
#define HY_IR_MATH_MODE_H

#include "ir/ir.h"

typedef enum HyMathMode { HY_MATH_EXACT, HY_MATH_DEFAULT, HY_MATH_FAST } HyMathMode;

/* On an `arith.mulf` that updates a product: the product's factors may be reordered. */
#define HY_REORDERABLE "hybrid.reorderable"

/* That of the module around `op`. A value that is not known counts as the strictest. */
HyMathMode hy_math_mode(MlirOperation op);
/* Reports a value that is not known. */
bool hy_check_math_mode(MlirOperation op);

bool hy_has_fast_math_flag(MlirOperation op, const char *flag);
/* Adds the flag `contract`. A multiply fuses with an add only if both have it. */
void hy_allow_fusing(MlirOperation op);

#endif
