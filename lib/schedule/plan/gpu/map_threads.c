/* Needs: launches of one thread, whose temporaries are small.
 * Leaves: every launch mapped to blocks and threads, as teams.c chooses. One with no parallel loop runs on one thread.
 *
 *   for i in range(100000):              scalars i, spread j 4, rows i 4 32
 *     for j in range(512): y[i] += ...                   =>                   a warp for each row, 4 to a block
 */
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/mapping.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/teams.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"

/* Where each block has its own copy of a tensor, few blocks take many turns. */
enum { BLOCKS_WITH_COPIES = 8, LARGEST_COPY = 16 * 1024 };

/* Every block fills its copy and adds it, so an element must get many more updates than there are blocks. */
static bool is_crowded(HyArena *arena, MlirOperation launch, HyOps updates, int64_t elements) {
  double count = 0;
  HY_EACH (update, updates) {
    HyOps loops = hy_loops_around(arena, *update, launch);
    count += hy_typical_executions(arena, *update, launch);
    if (loops.count && hy_trip_count(hy_bounds(arena, loops.items[0])) < 0 && elements <= 1024)
      return true;
  }
  return count >= (double)elements * hy_gpu_around(launch).copy_updates;
}

static void propose_copies(HyArena *arena, const HyMapping *mapping) {
  MlirOperation launch = mapping->launch;
  if (!mapping->band.count || mapping->across || hy_has_attr(launch, HY_COPIED) || hy_team_arrays(arena, mapping).count)
    return;
  int64_t room = HY_TEAM_BYTES;
  HyValues tensors = hy_atomic_tensors(arena, launch);
  for (int i = 0; i < tensors.count; i++) {
    MlirValue tensor = tensors.items[i];
    int64_t bytes = hy_known_bytes(tensor);
    if (bytes > 0 && bytes <= LARGEST_COPY && bytes + HY_WIDEST_GPU_ACCESS <= room &&
        is_crowded(arena, launch, hy_atomic_updates(arena, launch, tensor), bytes / hy_bytes(hy_type(tensor))) &&
        hy_propose_count(arena, &hy_privatise_step, mapping->band.items[0], i + 1))
      room -= bytes + HY_WIDEST_GPU_ACCESS;
  }
}

static void propose_spreads(HyArena *arena, const HyMapping *mapping) {
  HY_EACH (spread, mapping->spreads) {
    HySpread marked = *spread;
    if (hy_read_spread_marks(arena, &marked))
      continue;
    HyStepOperands operands = HY_OPERANDS({spread->loops.items[0]}, {.number = spread->layout.lanes},
                                          {spread->loops.items[spread->layout.fast]});
    operands.count -= spread->loops.count == 1;
    hy_propose(arena, mapping->launch, &hy_spread_step, operands);
  }
}

static bool propose_mapping(HyArena *arena, const HyMapping *mapping) {
  if (!mapping->band.count && !mapping->spreads.count)
    return false;
  MlirOperation root = mapping->band.count ? mapping->band.items[0] : mapping->spreads.items[0].loops.items[0];
  propose_copies(arena, mapping);
  if (hy_has_attr(mapping->launch, HY_COPIED) && !hy_has_attr(mapping->launch, HY_BLOCKS))
    hy_propose_count(arena, &hy_blocks_step, root, (int64_t)BLOCKS_WITH_COPIES * hy_gpu_around(root).multiprocessors);
  propose_spreads(arena, mapping);
  HyLayout layout = mapping->layout;
  bool has_rows = mapping->members > 1 && !mapping->across;
  HyStepOperands operands = hy_loop_operands(arena, (HyOps){&root, 1});
  HY_PUSH(arena, &operands, (HyStepOperand){.number = mapping->across ? mapping->members : mapping->teams});
  HY_PUSH(arena, &operands, (HyStepOperand){.number = has_rows ? mapping->members : layout.lanes});
  if (mapping->band.count > 1 || (has_rows && layout.lanes > 1))
    HY_PUSH(arena, &operands, (HyStepOperand){mapping->band.items[layout.fast]});
  if (has_rows && layout.lanes > 1)
    HY_PUSH(arena, &operands, (HyStepOperand){.number = layout.lanes});
  if (layout.lanes > 1 && layout.wide != layout.fast)
    HY_PUSH(arena, &operands, (HyStepOperand){mapping->band.items[layout.wide]});
  const HyStepKind *kind = has_rows ? &hy_rows_step : mapping->across ? &hy_columns_step : &hy_threads_step;
  return hy_propose(arena, root, kind, operands).taken;
}

static bool has_marks(HyArena *arena, MlirOperation launch) {
  return hy_holds_mark(arena, launch, HY_THREADS) || hy_holds_mark(arena, launch, HY_LANES) ||
         hy_holds_mark(arena, launch, HY_UNROLL) || hy_holds_mark(arena, launch, HY_SPREAD_LANES);
}

typedef enum Care { FOR_EVERY_LAUNCH, WHERE_MARKED, FOR_NONE } Care;

static bool map_with(HyArena *arena, MlirOperation function, Care care) {
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches) {
    hy_propose_scalars(arena, *launch);
    bool is_careful = care == FOR_EVERY_LAUNCH || (care == WHERE_MARKED && has_marks(arena, *launch));
    HyMapping mapping = is_careful ? hy_plan_launch(arena, *launch) : hy_plan_plainly(arena, *launch);
    if (!propose_mapping(arena, &mapping) && is_careful) {
      mapping = hy_plan_plainly(arena, *launch);
      propose_mapping(arena, &mapping);
    }
  }
  hy_propose(arena, function, &hy_one_thread_step, HY_NO_OPERANDS);
  return launches.count > 0;
}

static bool map_threads(HyArena *arena, MlirOperation function) {
  return map_with(arena, function, FOR_EVERY_LAUNCH);
}

static bool map_as_marked(HyArena *arena, MlirOperation function) {
  return map_with(arena, function, WHERE_MARKED);
}

static bool map_plainly(HyArena *arena, MlirOperation function) {
  return map_with(arena, function, FOR_NONE);
}

static bool has_fixed_temporaries(HyArena *arena, MlirOperation function) {
  HyOps temporaries = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  HY_EACH (op, temporaries)
    if (hy_operand_count(*op) && hy_launch_around(*op).ptr) {
      hy_error(mlirOperationGetLocation(*op), "no limit to this temporary's size is known before its launch");
      return false;
    }
  return true;
}

static bool run(HyArena *arena, MlirOperation function) {
  return hy_run_needed_stage(arena, function, map_threads, map_as_marked, true) &&
         has_fixed_temporaries(arena, function);
}

static bool run_plainly(HyArena *arena, MlirOperation function) {
  return hy_run_needed_stage(arena, function, map_plainly, map_plainly, true) && has_fixed_temporaries(arena, function);
}

static const HyPass plain_mapping = {
    .name = "the plain mapping", .summary = "each independent iteration gets one thread", .run = run_plainly};

const HyPass hy_gpu_map_threads = {.name = "hybrid-gpu-map-threads",
                                   .summary = "Deal each launch's loops to blocks and threads",
                                   .anchor = HY_FUNC_FUNC,
                                   .run = run,
                                   .plainer = &plain_mapping};
