/* Each question to an analysis has a small budget of its own, but a pass may ask any number of them, and may copy code.
 * So an optional pass also runs under a meter, beside a copy of its function. If it works too long or leaves too much
 * code, the copy takes the function's place and the pipeline goes on, to a plainer schedule. */
#include "pipeline/budget.h"

#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "schedule/marks.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/step.h"
#include "support/numbers.h"
#include "support/work.h"
#include "target/machine.h"

/* On a function: the work of its costly passes so far. On a module, for tests: the work that all passes may take. */
#define SPENT "hybrid.work"
#define LIMIT "hybrid.work_limit"

/* A pass may take half of what is left, and never less than a small share of the whole. The whole is a few seconds. */
enum { WHOLE_WORK = 200 * 1000 * 1000, SMALL_SHARE = 32 };
/* LLVM takes seconds over this many operations. A function that was written longer may still grow by a quarter. */
enum { MOST_OPERATIONS = 40000 };

/* Leaving out any of these changes only the speed. A pass that bears on the answer, as those that find and widen
 * half-precision sums do, must not be listed. */
static const HyPass *const optional_passes[] = {
    &hy_expose_offsets,
    &hy_drop_fills,
    &hy_shrink_temporaries,
    &hy_part_extrema,
    &hy_expose_last_writes,
    &hy_guess_sizes,
    &hy_keep_best_value,
    &hy_level_temporaries,
    &hy_reindex,
    &hy_gather_updates,
    &hy_split_ranges,
    &hy_unroll,
    &hy_inline_producers,
    &hy_distribute_loops,
    &hy_interchange,
    &hy_fuse,
    &hy_drop_copies,
    &hy_promote,
    &hy_settle_maxima,
    &hy_cpu_limit_loops,
    &hy_split_scans,
    &hy_cpu_use_dots,
    &hy_cpu_join_rows,
    &hy_cpu_free_products,
    &hy_cpu_fuse_streams,
    &hy_cpu_turn_sums,
    &hy_cpu_expose_tiles,
    &hy_cpu_split_triangles,
    &hy_cpu_batch_recurrences,
    &hy_cpu_tile_time,
    &hy_cpu_form_wavefronts,
    &hy_cpu_carry_values,
    &hy_cpu_skim,
    &hy_cpu_tile,
    &hy_cpu_share_terms,
    &hy_cpu_pack,
    &hy_cpu_prefetch,
    &hy_cpu_split_borders,
    &hy_cpu_count_trips,
    &hy_cpu_threads,
    &hy_cpu_split_reductions,
    &hy_cpu_narrow_indices,
    &hy_cpu_vectorize,
    &hy_cpu_jam,
    &hy_cpu_hoist_guards,
    &hy_gpu_distribute,
    &hy_gpu_part_ragged,
    &hy_gpu_join_keys,
    &hy_gpu_keep_products_whole,
    &hy_gpu_deal_ragged,
    &hy_gpu_keep_states,
    &hy_gpu_share_scans,
    &hy_gpu_repack,
    &hy_gpu_batch_gathers,
    &hy_gpu_load_ahead,
    &hy_gpu_split_triangles,
    &hy_gpu_split_reductions,
    &hy_gpu_use_atomics,
    &hy_gpu_set_aside_empty,
    &hy_gpu_tile_contractions,
    &hy_gpu_tile_transposes,
    &hy_gpu_version_rows,
    &hy_gpu_map_threads,
    &hy_gpu_unroll,
    &hy_gpu_keep_in_registers,
    &hy_gpu_widen_accesses,
    &hy_gpu_narrow_divisions,
};

typedef struct Attempt {
  const HyPass *pass;
  MlirOperation op;
  bool succeeded;
} Attempt;

static void run_attempt(void *data) {
  Attempt *attempt = data;
  HyArena arena = {0};
  attempt->succeeded = attempt->pass->run(&arena, attempt->op);
  hy_arena_free(&arena);
}

typedef struct Limits {
  int64_t work_limit;
} Limits;

/* `hybrid.machine` may set it too. */
static int64_t whole_work(MlirOperation function) {
  static const HyMachineField field = HY_MACHINE_FIELD(Limits, work_limit);
  Limits limits = {hy_int_attr(hy_parent(function), LIMIT, WHOLE_WORK)};
  hy_adjust_machine(function, &field, 1, &limits);
  return limits.work_limit;
}

static int64_t allowance_for(MlirOperation function) {
  int64_t whole = whole_work(function);
  return hy_max((whole - hy_int_attr(function, SPENT, 0)) / 2, whole / SMALL_SHARE);
}

/* Cheap passes go unrecorded, so that ordinary IR does not show the count. */
static void record_work(MlirOperation function, int64_t work) {
  if (work >= whole_work(function) / SMALL_SHARE)
    hy_set_int_attr(function, SPENT, hy_int_attr(function, SPENT, 0) + work);
}

static bool has_outgrown(HyArena *arena, MlirOperation function, MlirOperation original) {
  int count = hy_collect(arena, function, NULL).count;
  return count > MOST_OPERATIONS && count - (count / 5) > hy_collect(arena, original, NULL).count;
}

/* The steps that the pass took are undone, so they leave the record. */
static void put_back(MlirOperation function, MlirOperation original) {
  mlirRegionTakeBody(mlirOperationGetRegion(function, 0), mlirOperationGetRegion(original, 0));
  if (hy_has_attr(original, HY_ATTR_TAKEN_STEPS))
    hy_set_attr(function, HY_ATTR_TAKEN_STEPS, hy_attr(original, HY_ATTR_TAKEN_STEPS));
}

static bool expands_marks(const HyPass *pass) {
  bool is_closed = false;
  for (const HyPass *const *each = hy_cpu_scheduling_passes; *each; each++) {
    if (*each == pass)
      return is_closed;
    is_closed |= *each == &hy_close_schedule;
  }
  return false;
}

/* The passes that carry out a CPU's marks rely on each other, so without one of them the marks that are left go too. */
static void drop_marks(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (!hy_enclosing(*op, HY_GPU_LAUNCH).ptr)
      hy_remove_marks(*op);
}

bool hy_run_within_budget(const HyPass *pass, MlirOperation function) {
  HyArena arena = {0};
  HyHeldRemarks remarks = {0};
  MlirOperation original = mlirOperationClone(function);
  Attempt attempt = {pass, function, true};
  int64_t allowance = allowance_for(function), left = allowance;
  hy_hold_remarks(&remarks);
  const char *excess = !hy_work_within(&left, run_attempt, &attempt) ? "would take too long"
                       : has_outgrown(&arena, function, original)    ? "would make too much code"
                                                                     : NULL;
  hy_release_remarks(&remarks, !excess);
  record_work(function, allowance - left);
  if (excess) {
    put_back(function, original);
    if (expands_marks(pass))
      drop_marks(&arena, function);
    hy_remark(function, "plainer", "%s %s, and %s", pass->name, excess,
              pass->plainer ? pass->plainer->summary : "is left out");
  }
  hy_erase(original);
  hy_arena_free(&arena);
  return excess && pass->plainer ? hy_run_within_budget(pass->plainer, function) : attempt.succeeded;
}

static bool close_budget(HyArena *arena, MlirOperation function) {
  (void)arena;
  hy_remove_attr(function, SPENT);
  return true;
}

const HyPass hy_close_budget = {.name = "hybrid-close-budget",
                                .summary = "Drop the count of the passes' work",
                                .anchor = HY_FUNC_FUNC,
                                .run = close_budget};

static void run_to_its_end(void *attempt) {
  hy_shield_work();
  run_attempt(attempt);
}

bool hy_run_pass(const HyPass *pass, MlirOperation op) {
  for (int i = 0; i < HY_COUNT(optional_passes); i++)
    if (pass == optional_passes[i])
      return hy_run_within_budget(pass, op);
  Attempt attempt = {pass, op, true};
  hy_work_within(&(int64_t){WHOLE_WORK / SMALL_SHARE}, run_to_its_end, &attempt);
  return attempt.succeeded;
}
