/* Gives a temporary a place for each iteration of the loops around it, whatever shape their nest has. */
#ifndef HY_REWRITE_EXPAND_H
#define HY_REWRITE_EXPAND_H

#include "ir/access.h"

/* The new temporary stands before `root`, and takes all the old one's accesses. Null, with nothing changed, if its size
 * is not known there. */
MlirValue hy_expand_temporary(HyArena *arena, MlirValue temporary, MlirOperation root);

#endif
