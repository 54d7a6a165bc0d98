/* Needs: fused affine loops.
 * Leaves: each contraction under its own copies of the loops that its register tile spans. What passes between the
 * copies is kept for a strip of iterations at a time, sized for the second cache.
 *
 *   for i:                                 for i_o in range(0, n, 48):
 *     for j: for k: s[j] += ...      =>      for i: for j: for k: s[i, j] += ...
 *     for j: y[i, j] = f(s[j])               for i: for j: y[i, j] = f(s[i, j])
 */
#include "pipeline/passes.h"
#include "schedule/apply.h"
#include "schedule/plan/expose.h"
#include "target/cpu.h"

static bool expose_tiles(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) && hy_expose_nests(arena, function, (double)cpu.l2_bytes);
}

HY_PLAN_PASS(hy_cpu_expose_tiles, "hybrid-cpu-expose-tiles", "Distribute loops around contractions, a strip at a time",
             expose_tiles, false);
