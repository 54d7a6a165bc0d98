/* Needs: independent loops marked with their copies.
 * Leaves: each unrolled, with the copies running in step through the inner loops and sharing what is the same for all.
 * Together with the vector lanes this makes a register tile. Any loop that is marked for it is plainly unrolled.
 *
 *   for i:  {hybrid.copies = 2}                for i in range(0, n, 2):
 *     for k: y[i] += a[i, k] * x[k]      =>      for k: v = x[k]; y[i] += a[i, k] * v; y[i + 1] += a[i + 1, k] * v
 */
#include "rewrite/jam.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"

enum { MOST_EXACT_RESTS = 2 };

static void jam_loop(HyArena *arena, MlirOperation loop, int copies) {
  HyBuilder b = hy_before(arena, loop);
  HyGroups groups = hy_group_iterations(&b, loop, copies);
  hy_remark(loop, "jam", "%d", copies);
  hy_remove_attr(loop, HY_COPIES);
  hy_remove_attr(loop, HY_TRIPS);
  if (hy_trip_count(groups.whole) == 1) {
    hy_jam_copies(&b, loop, groups.whole.lower.items[0], groups.rest.step, copies);
  } else if (hy_has_whole_groups(&groups)) {
    MlirOperation whole = hy_loop_like(&b, loop, groups.whole);
    HyBuilder inside = hy_at_end(arena, hy_body(whole));
    hy_jam_copies(&inside, loop, hy_linear_atom(arena, hy_variable(whole)), groups.rest.step, copies);
  }
  if (!hy_has_few_rests(&groups, MOST_EXACT_RESTS)) {
    hy_set_bounds(arena, loop, groups.rest);
    return;
  }
  HY_EACH (trips, groups.rest_trips)
    if (*trips) {
      HyBuilder inside = b;
      HyLinear first = hy_open_rest(&inside, &groups, *trips);
      hy_jam_copies(&inside, loop, first, groups.rest.step, (int)*trips);
    }
  hy_erase(loop);
}

static void unroll_loop(HyArena *arena, MlirOperation loop, int copies) {
  HyBuilder b = hy_before(arena, loop);
  HyGroups groups = hy_group_iterations(&b, loop, copies);
  hy_remark(loop, "unrolled", "%d iterations at a time are written out", copies);
  MlirOperation whole = hy_loop_like(&b, loop, groups.whole);
  b = hy_at_end(arena, hy_body(whole));
  for (int copy = 0; copy < copies; copy++)
    hy_copy_iteration(&b, loop, hy_linear_shift(hy_linear_atom(arena, hy_variable(whole)), copy * groups.rest.step));
  hy_set_bounds(arena, loop, groups.rest);
}

static bool jam(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    int copies = hy_marked_copies(loops.items[i]);
    int64_t unrolled = hy_int_attr(loops.items[i], HY_UNROLL, 1);
    hy_remove_attr(loops.items[i], HY_UNROLL);
    if (unrolled > 1 && unrolled <= HY_MOST_COPIES && copies == 1) {
      unroll_loop(arena, loops.items[i], (int)unrolled);
      changed = true;
    } else if (copies > 1 && copies <= HY_MOST_COPIES) {
      jam_loop(arena, loops.items[i], copies);
      changed = true;
    } else {
      hy_remove_attr(loops.items[i], HY_TRIPS);
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_cpu_jam, "hybrid-cpu-jam", "Unroll and jam marked loops into register tiles", jam, true);
