#ifndef HY_REWRITE_ROUNDING_H
#define HY_REWRITE_ROUNDING_H

#include "ir/ir.h"

/* Spells out each `arith.truncf` inside `root` that has a rounding mode, which no other code looks at: it rounds to
 * nearest, and then steps to the next float if the mode wants that one. */
void hy_expand_rounding_modes(HyArena *arena, MlirOperation root);

#endif
