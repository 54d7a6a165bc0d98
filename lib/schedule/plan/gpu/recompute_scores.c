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

/* A new temporary may take so many times the bytes of the largest argument. */
enum { MOST_KEPT = 4 };
/* So many nests on either side of one are looked at. */
enum { NEIGHBOURS = 32 };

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

/* True if the earlier nest only fills what the later touches; or, `widely`, if it writes a temporary of that one. */
static bool are_linked(HyArena *arena, MlirOperation earlier, MlirOperation later, bool widely) {
  HyAccesses accesses = hy_accesses_in(arena, earlier);
  bool only_fills = true;
  HY_EACH (access, accesses)
    only_fills &= access->writes;
  HY_EACH (access, accesses)
    if (access->writes && ((widely && hy_is_temporary(access->tensor)) || only_fills) &&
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

typedef struct Range {
  int first, last;
} Range;

static bool is_linked_to(HyArena *arena, HyOps statements, Range range, int position, bool widely) {
  MlirOperation op = statements.items[position];
  for (int i = range.first; i <= range.last && hy_is_loop(op); i++)
    if (hy_is_loop(statements.items[i]) &&
        are_linked(arena, position < i ? op : statements.items[i], position < i ? statements.items[i] : op, widely))
      return true;
  return false;
}

/* The statements around one that are linked to it, with all between them. */
static Range linked_range(HyArena *arena, HyOps statements, int position, bool widely) {
  Range range = {position, position}, room = range;
  for (int loops = 0; room.first > 0 && loops < NEIGHBOURS && may_be_taken(arena, statements.items[room.first - 1]);)
    loops += hy_is_loop(statements.items[--room.first]);
  for (int loops = 0;
       room.last + 1 < statements.count && loops < NEIGHBOURS && may_be_taken(arena, statements.items[room.last + 1]);)
    loops += hy_is_loop(statements.items[++room.last]);
  for (Range old = {0, -1}; old.first != range.first || old.last != range.last;) {
    old = range;
    for (int i = range.first - 1; i >= room.first; i--)
      range.first = is_linked_to(arena, statements, range, i, widely) ? i : range.first;
    for (int i = range.last + 1; i <= room.last && widely; i++)
      range.last = is_linked_to(arena, statements, range, i, widely) ? i : range.last;
  }
  return range;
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
    kept = fmax(kept, hy_is(op, HY_MEMREF_ALLOCA) ? hy_typical_bytes(arena, hy_result(op)) : 0);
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

static bool propose(HyArena *arena, HyOps statements, Range range) {
  MlirOperation ends[] = {statements.items[range.first], statements.items[range.last]};
  HyOps nests = {0};
  if (hy_find_nests(arena, ends[0], ends[1], &nests))
    return false;
  bool has_shared = false;
  double together = rehearse(arena, nests, ends[1], true, &has_shared);
  double apart = has_shared ? rehearse(arena, nests, ends[1], false, &has_shared) : INFINITY;
  if (!isfinite(fmin(together, apart)))
    return false;
  for (int i = range.first; i <= range.last; i++)
    if (hy_is_loop(statements.items[i]) && hy_collect(arena, statements.items[i], HY_HYBRID_CHECK).count)
      hy_propose(arena, ends[0], &hy_hoist_checks_step, HY_OPERANDS({statements.items[i]}));
  HyStepOperands operands = HY_OPERANDS({ends[0]}, {ends[1]}, {.word = "apart"});
  operands.count -= together <= apart;
  hy_propose(arena, ends[0], &hy_recompute_step, operands);
  return true;
}

/* With all that is linked to it, a nest loses its temporaries in float32 too. Failing that, it goes alone. */
static bool recompute_scores(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps statements = hy_statements(arena, hy_body(function));
  for (int i = 0, tried = -1; i < statements.count; i++) {
    MlirOperation op = statements.items[i];
    if (!hy_is_loop(op) || !keeps_scores(arena, op) || !may_be_taken(arena, op) || hy_can_stay_whole(arena, op))
      continue;
    HyArena own = {0};
    Range range = i > tried ? linked_range(&own, statements, i, true) : (Range){0, -1};
    Range alone = linked_range(&own, statements, i, false);
    bool is_taken = i > tried && propose(&own, statements, range);
    tried = i > tried ? range.last : tried;
    if (!is_taken && (alone.first != range.first || alone.last != range.last))
      is_taken = propose(&own, statements, range = alone);
    hy_arena_free(&own);
    if (!is_taken)
      continue;
    changed = true;
    statements = (HyOps){statements.items + range.last + 1, statements.count - range.last - 1, 0};
    tried -= range.last + 1;
    i = -1;
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_recompute_scores, "hybrid-gpu-recompute-scores",
             "Compute scores again for each result, in place of storing them", recompute_scores, false);
