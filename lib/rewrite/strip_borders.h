/* Cuts the loops inside a strip of iterations where they pass the strip's own part of a tensor.
 *
 *   for i in range(first, first + 16):          for i in range(first, first + 16):
 *     for k in range(i):                  =>      for k in range(first): x[i] -= a[i, k] * x[k]
 *       x[i] -= a[i, k] * x[k]                    for k in range(first, i): x[i] -= a[i, k] * x[k]
 */
#ifndef HY_REWRITE_STRIP_BORDERS_H
#define HY_REWRITE_STRIP_BORDERS_H

#include "ir/loop.h"

/* The loops inside that walk an axis of a written tensor which `loop` walks too, or have a bound that follows it. */
int hy_count_followers(HyArena *arena, MlirOperation loop);

/* `loop` runs over one step of `strips`. Gives the indices at which the strip's parts begin and end. */
HyLinears hy_cut_at_strip(HyArena *arena, MlirOperation loop, MlirOperation strips);

#endif
