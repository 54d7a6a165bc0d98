/* Needs: normalised affine loops.
 * Leaves: each ragged loop as one launch, behind a test of its ranges, and with temporaries whose size the host knows.
 * The copy for ranges that overlap is one launch too, since it is queued whether or not it will run.
 *
 *   for b in range(8):                                   cap j, apart b, launch b_ordered, workers i 512 b, launch b
 *     for i in range(start[b], start[b + 1]):     =>     4,096 teams, and no wait
 *       score = allocate((start[b + 1] - start[b],)) ...
 */
#include "analysis/ragged.h"
#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"

#include <math.h>

static bool has_loaded_sizes(HyArena *arena, MlirOperation loop) {
  return !hy_find_size_values(arena, loop, &(HyValues){0});
}

static bool cap_temporaries(HyArena *arena, MlirOperation root) {
  bool changed = false;
  HyOps loops = hy_collect(arena, root, HY_AFFINE_FOR);
  for (int i = 0; i < loops.count && has_loaded_sizes(arena, root); i++)
    changed |= hy_propose(arena, root, &hy_cap_step, HY_OPERANDS({loops.items[i]})).taken;
  return changed;
}

/* The widest element that a product in the loop reads, in bytes. 0 if there is no product, or there are arrays too. */
static int plain_product_bytes(HyArena *arena, MlirOperation root) {
  HyOps loops = hy_arrays_of(arena, root).count ? (HyOps){0} : hy_collect(arena, root, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    if (!hy_is_contracted(arena, *loop, root, true))
      continue;
    int bytes = 0;
    HyAccesses accesses = hy_accesses_in(arena, *loop);
    HY_EACH (access, accesses)
      if (hy_address_inside(access, *loop) && !hy_is_written_in(arena, access->tensor, root))
        bytes = bytes ? (int)hy_min(bytes, hy_bytes(hy_type(access->tensor))) : hy_bytes(hy_type(access->tensor));
    return bytes;
  }
  return 0;
}

static bool holds_product(HyArena *arena, MlirOperation root) {
  if (hy_loop_depth(root) >= 3 && hy_collect(arena, root, HY_MATH_EXP).count)
    return true;
  HyOps loops = hy_collect(arena, root, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (hy_is_contracted(arena, *loop, root, false))
      return true;
  return false;
}

static bool is_one_chain(HyArena *arena, MlirOperation loop) {
  return hy_collect(arena, loop, HY_AFFINE_FOR).count == hy_loop_depth(loop);
}

/* Several products in a group get their tiles only from launches of their own. */
static bool is_worth_a_test(HyArena *arena, MlirOperation loop, const HyRagged *ragged) {
  double trips = hy_typical_trips(arena, loop);
  if (trips < 2 || (plain_product_bytes(arena, loop) >= 4 && !is_one_chain(arena, loop) &&
                    hy_trip_count(hy_bounds(arena, loop)) >= 0 && trips <= HY_FEW_GROUPS))
    return false;
  return hy_typical_work(arena, loop) * hy_ragged_scale(arena, ragged) >= hy_gpu_around(loop).nest_work;
}

/* The test cannot stand inside a band, so the loop must be able to leave the independent ones around it. */
static bool move_outward(HyArena *arena, MlirOperation loop, HyOps band) {
  if (!band.count)
    return true;
  if (hy_only_child(hy_innermost(band)).ptr != loop.ptr ||
      hy_typical_iterations(arena, band) >= hy_device_threads(loop) / HY_WARP_THREADS)
    return false;
  HyOps order = {0};
  HY_PUSH(arena, &order, loop);
  HY_EACH (outer, band)
    HY_PUSH(arena, &order, *outer);
  return hy_propose_order(arena, order);
}

/* Checks that still need loops of their own take one launch, and are not distributed over several. */
static void hoist_checks(HyArena *arena, MlirOperation loop) {
  if (!hy_propose(arena, loop, &hy_hoist_checks_step, HY_OPERANDS({loop})).taken)
    return;
  MlirOperation checks = HY_NO_OP;
  HY_EACH_OP (op, mlirOperationGetBlock(loop))
    checks = hy_next(op).ptr == loop.ptr ? op : checks;
  if (hy_is_loop(checks) && hy_loop_depth(checks))
    hy_propose(arena, loop, &hy_launch_step, HY_OPERANDS({checks}));
}

static bool part_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (root, loops) {
    if (hy_has_attr(*root, HY_OWN_LAUNCH) || hy_has_attr(hy_parent(*root), HY_APART))
      continue;
    HyOps band = hy_band_from(arena, *root);
    MlirOperation loop = band.count ? hy_only_child(hy_innermost(band)) : *root;
    HyRagged ragged;
    if (!loop.ptr || hy_holds_pinned(*root) || hy_has_attr(*root, HY_HOST) || !hy_find_ragged(arena, loop, &ragged) ||
        !is_worth_a_test(arena, loop, &ragged) || has_loaded_sizes(arena, loop)) {
      changed |= !band.count && part_inside(arena, *root);
      continue;
    }
    changed = true;
    /* Tiles take no checks between the groups, and here they share a launch with the test. */
    if (!band.count && holds_product(arena, loop))
      hoist_checks(arena, loop);
    HyOutcome outcome =
        move_outward(arena, loop, band) ? hy_propose(arena, loop, &hy_apart_step, HY_OPERANDS({loop})) : (HyOutcome){0};
    if (outcome.made.count)
      hy_propose(arena, loop, &hy_launch_step, HY_OPERANDS({outcome.made.items[0]}));
  }
  return changed;
}

static bool part_ragged(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps roots = hy_child_loops(arena, function);
  HY_EACH (root, roots)
    changed |= cap_temporaries(arena, *root);
  return part_inside(arena, function) || changed;
}

HY_PLAN_PASS(hy_gpu_part_ragged, "hybrid-gpu-part-ragged", "Test the ranges of ragged loops, and cap their temporaries",
             part_ragged, false);

/* Workers */

/* The loop with loaded bounds that does all the work under the band, or null. */
static MlirOperation find_rows(HyArena *arena, HyOps band) {
  HyOps children = hy_child_loops(arena, hy_innermost(band));
  for (; children.count == 1; children = hy_child_loops(arena, children.items[0])) {
    HyValues values = hy_bounds_values(arena, hy_bounds(arena, children.items[0]));
    HY_EACH (value, values)
      if (hy_definer(*value).ptr && hy_defined_in(*value, band.items[0]) && hy_may_be_long(arena, children.items[0]))
        return children.items[0];
  }
  return HY_NO_OP;
}

/* If its iterations together cover the shortest axis that they run along. */
static double rows_in_all(HyArena *arena, MlirOperation rows) {
  double count = INFINITY;
  HyAccesses accesses = hy_accesses_in(arena, rows);
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank; axis++) {
      HyLinear size;
      if (hy_linear_uses(access->index[axis], hy_variable(rows)) && hy_find_size(arena, access->tensor, axis, &size))
        count = fmin(count, hy_typical_value(arena, size));
    }
  return count;
}

/* How many teams the scratch memory has room for. */
static double most_teams(HyArena *arena, MlirOperation root) {
  double bytes = 1;
  HyValues arrays = hy_arrays_of(arena, root);
  HY_EACH (array, arrays)
    bytes += hy_typical_bytes(arena, *array);
  return fmax(hy_gpu_around(root).scratch_bytes / bytes / 2, 1);
}

static int64_t power_of_two_within(double x) {
  return hy_max(hy_power_of_two_from(floor(x) + 1) / 2, 1);
}

/* Returns the loop that is now the outermost. */
static MlirOperation deal(HyArena *arena, HyOps band) {
  MlirOperation root = band.items[0], rows = find_rows(arena, band);
  double width = hy_typical_iterations(arena, band), room = most_teams(arena, root);
  if (width > room && hy_arrays_of(arena, root).count) {
    int64_t count = power_of_two_within(room * hy_typical_trips(arena, root) / width);
    HyOutcome dealt = band.count == 1
                          ? hy_propose(arena, root, &hy_workers_step, HY_OPERANDS({root}, {.number = count}))
                          : (HyOutcome){0};
    return dealt.taken ? dealt.made.items[0] : root;
  }
  if (!rows.ptr)
    return root;
  double teams = hy_device_threads(root) / (hy_loop_depth(rows) ? HY_WARP_THREADS / 4 : 1);
  int64_t count = power_of_two_within(fmin(fmin(teams, room), rows_in_all(arena, rows)) / width);
  if (count > 1)
    hy_propose(arena, root, &hy_workers_step, HY_OPERANDS({rows}, {.number = count}, {hy_innermost(band)}));
  return root;
}

static bool deal_ragged(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = {0}, all = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, all)
    if (hy_has_attr(*loop, HY_APART) && !hy_is_loop(hy_parent(*loop)) && !hy_is_in_own_launch(*loop))
      HY_PUSH(arena, &loops, *loop);
  HY_EACH (loop, loops) {
    HyOps band = hy_band_from(arena, *loop);
    int bytes = plain_product_bytes(arena, *loop);
    bool is_for_tiles = (bytes > 0 && bytes <= 2) || hy_has_groups_to_tile(arena, band);
    MlirOperation root = band.count && !is_for_tiles && !hy_holds_pinned(*loop) ? deal(arena, band) : *loop;
    changed |= hy_propose(arena, root, &hy_launch_step, HY_OPERANDS({root})).taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_deal_ragged, "hybrid-gpu-deal-ragged", "Give each ragged loop one launch that fills the device",
             deal_ragged, false);
