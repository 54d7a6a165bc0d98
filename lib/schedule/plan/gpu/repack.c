/* Needs: launches of one thread, none of which will be tiled.
 * Leaves: each small tensor that neighbouring threads would read far apart, many times over, copied into an order in
 * which they read neighbours.
 *
 *   for n, i, j, c:                            repack c w
 *     for p, q: s += x[..., c] * w[c, p, q]        =>        ... * packed[p, q, c]
 */
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/launch.h"
#include "schedule/loop_names.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/teams.h"
#include "schedule/plan/propose.h"

#include <math.h>

enum { FEWEST_REREADS = 256, LAUNCHES_OF_READS = 200 };

/* How often the group reads with a fixed stride other than 1, at an address that moves within a thread. */
static double strided_reads(HyArena *arena, HyAccesses group, HyOps band, MlirOperation fast) {
  double reads = 0;
  HY_EACH (access, group) {
    double stride = fabs(hy_stride(arena, access, hy_variable(fast)));
    if (stride <= 1 || stride >= hy_scattered || !hy_reads_constant_tensor(arena, access->op))
      return 0;
    MlirOperation op = access->op;
    while (hy_parent(op).ptr != hy_innermost(band).ptr &&
           !(hy_is_loop(hy_parent(op)) && hy_address_inside(access, hy_parent(op))))
      op = hy_parent(op);
    bool is_hoisted = false;
    for (MlirOperation outer = hy_parent(op); outer.ptr != hy_innermost(band).ptr; outer = hy_parent(outer))
      is_hoisted |= hy_is_loop(outer) && !hy_address_uses(access, hy_variable(outer));
    reads += is_hoisted ? 0 : hy_typical_executions(arena, op, band.items[0]);
  }
  return reads;
}

static bool repack_launch(HyArena *arena, MlirOperation launch) {
  HyOps band = hy_band_of(arena, launch);
  if (band.count < 2)
    return false;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, band.items[0]);
  double least = (double)LAUNCHES_OF_READS * hy_gpu_around(launch).launch_work;
  HY_EACH (group, groups) {
    MlirValue tensor = group->items[0].tensor;
    double elements = hy_typical_bytes(arena, tensor) / hy_bytes(hy_type(tensor));
    MlirOperation fast = band.items[hy_fastest_axis(arena, band)];
    const char *name = hy_tensor_name(arena, tensor);
    if (hy_rank(tensor) > 1 && hy_is_plain_name(name) && hy_known_bytes(tensor) > 0 &&
        strided_reads(arena, *group, band, fast) >= fmax(least, FEWEST_REREADS * elements) &&
        hy_plan_launch(arena, launch).members == 1 &&
        hy_propose(arena, launch, &hy_repack_step, HY_OPERANDS({fast}, {.word = name})).taken)
      return true;
  }
  return false;
}

static bool repack(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= repack_launch(arena, *launch);
  return changed;
}

HY_PLAN_PASS(hy_gpu_repack, "hybrid-gpu-repack", "Copy small tensors into an order that coalesces", repack, true);
