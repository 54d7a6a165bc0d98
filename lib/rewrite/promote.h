/* Keeps each element that a loop writes again and again in a scalar. */
#ifndef HY_REWRITE_PROMOTE_H
#define HY_REWRITE_PROMOTE_H

#include "ir/ir.h"

/* A scalar that is declared outside `root` counts as an element too. True if it changed anything. */
bool hy_promote_loop(HyArena *arena, MlirOperation loop, MlirOperation root);
/* The same for each loop inside `root`, from the outside in. */
bool hy_promote_inside(HyArena *arena, MlirOperation root);

#endif
