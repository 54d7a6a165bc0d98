/* Looks at a ragged loop's ranges before it runs.
 *
 *   for b in range(n):                               for b in range(n): table[b] = at; at += length[b]
 *     for t in range(at, at + length[b]):     =>     for b in range(n - 1): apart &= b's range ends before the next
 *       y[t] = ...                                   for b in range(n):
 *     at += length[b]                                  for t in range(table[b], table[b] + length[b]): y[t] = ...
 */
#ifndef HY_REWRITE_FORESEE_RANGES_H
#define HY_REWRITE_FORESEE_RANGES_H

#include "analysis/ragged.h"

/* Gives a condition, made before the loop, under which its iterations share only `ragged->rest`. It holds if each
 * claim's ranges ascend or descend without overlap. The loop reads its counters from tables from now on, and
 * `ragged` is brought up to date. Its bounds must be modest. */
MlirValue hy_foresee_ranges(HyArena *arena, HyRagged *ragged);

#endif
