/* Needs: launches of one thread.
 * Leaves: a large band without inner loops, whose loads are contiguous along another loop than its stores, cut into the
 * largest tiles that shared memory holds.
 *
 *   for i, j in grid((1000, 1000)):      transpose j i 64 64
 *     y[i, j] = x[j, i]                          =>             a team copies 64 x 64 of x, and then stores them
 */
#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/gpu/transpose.h"
#include "support/numbers.h"

#include <math.h>

enum { SMALLEST_TILE = 64 };
enum { STORED, LOADED };

static MlirOperation contiguous_loop(HyArena *arena, HyOps band, const HyAccess *access) {
  HY_EACH (loop, band)
    if (fabs(hy_stride(arena, access, hy_variable(*loop))) == 1 && hy_can_tile_across(arena, *loop) &&
        hy_typical_trips(arena, *loop) >= hy_gpu_around(*loop).shortest_side)
      return *loop;
  return HY_NO_OP;
}

/* Sets the two loops. There are no loads if none takes long strides along the first. */
static HyAccesses find_loads(HyArena *arena, HyOps band, MlirOperation *along) {
  HyAccesses loads = {0};
  HyAccesses accesses = hy_accesses_in(arena, band.items[0]);
  HY_EACH (access, accesses)
    if (access->writes && !along[STORED].ptr && !hy_is_private(access->tensor))
      along[STORED] = contiguous_loop(arena, band, access);
  double long_stride = fmax(hy_gpu_around(band.items[0]).shortest_side, 2);
  HY_EACH (access, accesses)
    if (!loads.count && !access->writes && along[STORED].ptr &&
        fabs(hy_stride(arena, access, hy_variable(along[STORED]))) >= long_stride &&
        (along[LOADED] = contiguous_loop(arena, band, access)).ptr)
      loads = hy_crossing_loads(arena, band, along[STORED], along[LOADED]);
  return loads;
}

static bool tile(HyArena *arena, MlirOperation launch) {
  HyOps band = hy_band_of(arena, launch);
  int side = hy_gpu_around(launch).tile_side;
  if (band.count < 2 || hy_loop_depth(hy_innermost(band)) || sqrt(hy_typical_iterations(arena, band)) < side)
    return false;
  MlirOperation along[2] = {0};
  HyAccesses loads = find_loads(arena, band, along);
  if (!loads.count)
    return false;
  int64_t sides[2];
  for (int i = 0; i < 2; i++)
    sides[i] = hy_power_of_two_from(fmin(hy_typical_trips(arena, along[i]), fmin(side, HY_TEAM_BYTES)));
  while (hy_crossing_bytes(loads, sides[STORED], sides[LOADED]) > HY_TEAM_BYTES &&
         sides[STORED] * sides[LOADED] > SMALLEST_TILE)
    sides[sides[LOADED] >= sides[STORED]] /= 2;
  HyStepOperands operands =
      HY_OPERANDS({along[STORED]}, {along[LOADED]}, {.number = sides[STORED]}, {.number = sides[LOADED]});
  return hy_propose(arena, launch, &hy_transpose_step, operands).taken;
}

static bool tile_transposes(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= tile(arena, *launch);
  return changed;
}

HY_PLAN_PASS(hy_gpu_tile_transposes, "hybrid-gpu-tile-transposes",
             "Pass loads through shared memory where they and the stores cannot both coalesce", tile_transposes, true);
