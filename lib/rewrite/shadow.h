/* Keeps part of a tensor in a temporary while a loop runs. */
#ifndef HY_REWRITE_SHADOW_H
#define HY_REWRITE_SHADOW_H

#include "ir/access.h"

/* Of the loop's accesses to one tensor, those to the address of `model`; none unless that address stays fixed and no
 * other access can touch it. */
HyAccesses hy_isolated_accesses(HyArena *arena, MlirOperation loop, HyAccesses accesses, const HyAccess *model);

/* Sends the accesses to a temporary, which is filled before the loop and written back after it, and returns that. It
 * lacks the axes along which they all stay at one index. If `element` is wider than the tensor's, the caller widens
 * what it loads and stores. Nothing else in the loop may touch those elements. */
MlirValue hy_shadow(HyArena *arena, MlirOperation loop, HyAccesses accesses, MlirType element);

#endif
