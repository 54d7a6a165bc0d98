/* Needs: normalised affine loops.
 * Leaves: where nests keep scores for several results, as attention's gradient does, a nest for each result that
 * computes them again; but only if those all suit tensor cores.
 *
 *   for i: (scores, then dq[i], dk and dv)    =>    recompute i i
 */
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/tensor_cores.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/gpu/hoist_checks.h"
#include "schedule/steps/gpu/recompute.h"
#include "schedule/tiles/nests.h"

#include <math.h>

/* The statistics may take so many times the bytes of the largest argument. */
enum { MOST_KEPT = 4 };

static double largest_argument(HyArena *arena, MlirOperation function) {
  double bytes = 0;
  for (int i = 0; i < mlirBlockGetNumArguments(hy_body(function)); i++) {
    MlirValue argument = mlirBlockGetArgument(hy_body(function), i);
    bytes = fmax(bytes, mlirTypeIsAMemRef(hy_type(argument)) ? hy_typical_bytes(arena, argument) : 0);
  }
  return bytes;
}

static bool holds_contraction(HyArena *arena, MlirOperation nest) {
  HyOps loops = hy_collect(arena, nest, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (hy_is_contracted(arena, *loop, HY_NO_OP, false))
      return true;
  return false;
}

/* A quick guess that it leaves scores in an array. */
static bool keeps_scores(HyArena *arena, MlirOperation nest) {
  HyAccessGroups groups = hy_accesses_by_tensor(arena, nest);
  HY_EACH (group, groups) {
    MlirValue tensor = group->items[0].tensor;
    if (hy_is_temporary(tensor) && hy_rank(tensor) && hy_is_written_in(arena, tensor, nest))
      return holds_contraction(arena, nest);
  }
  return false;
}

/* True if the later nest touches a temporary that the earlier writes, or if the earlier only fills what it writes. */
static bool are_linked(HyArena *arena, MlirOperation earlier, MlirOperation later) {
  HyAccesses accesses = hy_accesses_in(arena, earlier);
  bool only_fills = true;
  HY_EACH (access, accesses)
    only_fills &= access->writes;
  HY_EACH (access, accesses)
    if (access->writes && (hy_is_temporary(access->tensor) || only_fills) &&
        hy_accesses_to(arena, access->tensor, later).count)
      return true;
  return false;
}

static bool may_be_taken(HyArena *arena, MlirOperation op) {
  if (!hy_is_loop(op))
    return hy_is_store(op) || hy_may_stand_among_nests(arena, op);
  return !hy_holds_pinned(op) && !hy_holds_mark(arena, op, HY_HOST) && !hy_holds_mark(arena, op, HY_THREADS) &&
         !hy_holds_mark(arena, op, HY_LANES) && hy_can_hoist_checks(arena, op);
}

/* Widens a range of statements to all that are linked to it. */
static void take_linked(HyArena *arena, HyOps statements, int *first, int *last) {
  for (int step = -1, count = 0; count < 2; step = -step, count++)
    for (int i = (step < 0 ? *first : *last) + step;
         i >= 0 && i < statements.count && may_be_taken(arena, statements.items[i]); i += step)
      for (int own = *first; own <= *last && hy_is_loop(statements.items[i]) && (i < *first || i > *last); own++)
        if (hy_is_loop(statements.items[own]) &&
            are_linked(arena, statements.items[step < 0 ? i : own], statements.items[step < 0 ? own : i])) {
          *(step < 0 ? first : last) = i;
          count = 0;
        }
}

/* Infinite unless it pays. */
static double rehearse(HyArena *arena, HyOps nests, MlirOperation last, bool shares, bool *has_shared) {
  HyBuilder b = hy_after(arena, last);
  MlirOperation scope = hy_build(&b, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  b = hy_at_end(arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  HyNewNests made = {0};
  bool suits = !hy_write_anew(&b, nests, shares, &made), gains = false;
  double kept = 0;
  HY_EACH_OP (op, hy_body(scope))
    kept += hy_is(op, HY_MEMREF_ALLOCA) ? hy_typical_bytes(arena, hy_result(op)) : 0;
  suits &= kept <= MOST_KEPT * largest_argument(arena, hy_enclosing(last, HY_FUNC_FUNC));
  double time = suits ? 0 : INFINITY;
  HY_EACH (nest, made) {
    time += nest->repeats && isfinite(time) ? hy_tensor_core_time(arena, nest->loop) : 0;
    gains |= nest->repeats && (nest->saves_bytes || kept > 0);
    *has_shared |= nest->repeats && nest->results > 1;
  }
  hy_erase(scope);
  return gains ? time : INFINITY;
}

/* Gives the position of the last statement that it has looked at. */
static int consider(HyArena *arena, HyOps statements, int position, bool *changed) {
  int first = position, last = position;
  take_linked(arena, statements, &first, &last);
  MlirOperation ends[] = {statements.items[first], statements.items[last]};
  HyOps nests = {0};
  if (hy_find_nests(arena, ends[0], ends[1], &nests))
    return last;
  bool has_shared = false;
  double together = rehearse(arena, nests, ends[1], true, &has_shared);
  double apart = has_shared ? rehearse(arena, nests, ends[1], false, &has_shared) : INFINITY;
  if (!isfinite(fmin(together, apart)))
    return last;
  for (int i = first; i <= last; i++)
    if (hy_is_loop(statements.items[i]) && hy_collect(arena, statements.items[i], HY_HYBRID_CHECK).count)
      *changed |= hy_propose(arena, ends[0], &hy_hoist_checks_step, HY_OPERANDS({statements.items[i]})).taken;
  HyStepOperands operands = HY_OPERANDS({ends[0]}, {ends[1]}, {.word = "apart"});
  operands.count -= together <= apart;
  *changed |= hy_propose(arena, ends[0], &hy_recompute_step, operands).taken;
  return last;
}

static bool recompute_scores(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps statements = hy_statements(arena, hy_body(function));
  for (int i = 0; i < statements.count; i++) {
    MlirOperation op = statements.items[i];
    if (!hy_is_loop(op) || !keeps_scores(arena, op) || !may_be_taken(arena, op) || hy_can_stay_whole(arena, op))
      continue;
    int last = consider(arena, statements, i, &changed);
    statements = (HyOps){statements.items + last + 1, statements.count - last - 1, 0};
    i = -1;
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_recompute_scores, "hybrid-gpu-recompute-scores",
             "Compute scores again for each result, in place of storing them", recompute_scores, false);
