/* Needs: normalised affine loops.
 * Leaves: each loop with a running maximum as two passes that are plain reductions, which later stages tile as they do
 * the same loops written in passes. Where a row of scores would not stay in a CPU's cache, that is done by blocks.
 *
 *   for j: (online softmax)    =>    settle j                   or    split j 8192 j_o j
 *                                                                     settle j
 */
#include "analysis/estimate.h"
#include "analysis/rescaling.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"
#include "target/cpu.h"
#include "target/gpu.h"

/* The iterations of a block, or 0 for the whole loop. Blocks run in order, so a score that is only loaded needs none.
 */
static int64_t block_length(HyArena *arena, MlirOperation loop, const HyRescaling *state) {
  HyCpu cpu;
  if (hy_targets_gpu(loop) || !hy_cpu_of(loop, &cpu))
    return 0;
  MlirOperation score = hy_definer(state->score);
  if (!score.ptr || (hy_is_load(score) && !hy_is_written_in(arena, hy_operand(score, 0), loop)))
    return 0;
  int bytes = hy_bytes(hy_type(state->score));
  bool is_for_threads = !hy_enclosing(hy_parent(loop), HY_AFFINE_FOR).ptr;
  bool fits = hy_typical_trips(arena, loop) * bytes <= (double)cpu.l2_bytes;
  return fits && hy_has_longest_run(arena, loop, loop)
             ? 0
             : hy_max((is_for_threads ? cpu.l2_bytes / 2 : cpu.l1_bytes) / bytes, 2);
}

static bool settle_maxima(HyArena *arena, MlirOperation function) {
  if (!hy_collect(arena, function, HY_MATH_EXP).count && !hy_collect(arena, function, HY_MATH_EXP2).count)
    return false;
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  /* From the inside out, since the step drops loops inside the one that it is given. */
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    HyRescaling state;
    if (hy_holds_pinned(loop) || hy_find_running_top(arena, loop, &state))
      continue;
    int64_t length = block_length(arena, loop, &state);
    changed |= length && hy_propose_split(arena, loop, length).ptr;
    changed |= hy_propose(arena, loop, &hy_settle_step, HY_OPERANDS({loop})).taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_settle_maxima, "hybrid-settle-maxima", "Find a running maximum before the sums that it scales",
             settle_maxima, false);
