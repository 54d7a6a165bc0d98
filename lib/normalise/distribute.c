/* Needs: affine loops.
 * Leaves: perfect nests where inner loops want to be reordered or tiled with the loop around them, as far as that
 * needs no memory.
 *
 *   for i:                                 for i: for j: c[i, j] = 0
 *     for j: c[i, j] = 0             =>    for i: for k: for j: c[i, j] += ...
 *     for k: for j: c[i, j] += ...
 */
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "schedule/plan/expose.h"

static bool distribute(HyArena *arena, MlirOperation function) {
  return hy_expose_nests(arena, function, 0);
}

HY_EDIT_PASS(hy_distribute_loops, "hybrid-distribute", "Give inner nests their own copies of the loops around them",
             distribute, false);
