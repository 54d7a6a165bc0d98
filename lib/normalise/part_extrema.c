/* Needs: affine loops whose updates are exposed, and whose hints were checked.
 * Leaves: two reductions in place of a minimum and a maximum under `if` and `elif`. The `elif` matters only while a
 * value could beat both, that is while `low > high`, and once that is false it stays false. Starting from infinities it
 * is false as soon as the data stops falling, so a few iterations run as written first. No value changes.
 *
 *   for i in range(n):                  for i in range(16): (as written)
 *     if x[i] < low: low = x[i]         if low > high:
 *     elif x[i] > high: high = x[i]  =>   for i in range(16, n): (as written)
 *                                       else:
 *                                         for i in range(16, n):
 *                                           if x[i] < low: low = x[i]
 *                                           if x[i] > high: high = x[i]
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "rewrite/tidy.h"

enum { FIRST_ITERATIONS = 16, SHORTEST_NEST = 8, MOST_OPERATIONS = 300 };

/* The branch that ends the `else` of this one, after nothing but what may also run when the first arm does. */
static MlirOperation elif_of(HyArena *arena, MlirOperation branch) {
  if (hy_result_count(branch) || !hy_block(branch, 1).ptr)
    return HY_NO_OP;
  HyOps statements = hy_statements(arena, hy_block(branch, 1));
  for (int i = 0; i < statements.count - 1; i++) {
    HyAccess load;
    if (!hy_is_speculatable(statements.items[i]) &&
        !(hy_access_of(arena, statements.items[i], &load) && !load.writes && hy_known_in_range(arena, &load)))
      return HY_NO_OP;
  }
  MlirOperation last = statements.count ? statements.items[statements.count - 1] : HY_NO_OP;
  return hy_is(last, HY_SCF_IF) && !hy_block(last, 1).ptr ? last : HY_NO_OP;
}

/* Runs the `else` after the branch, whichever arm was taken. Returns what is left of the branch. */
static MlirOperation unnest(HyArena *arena, MlirOperation branch) {
  HyBuilder b = hy_before(arena, branch);
  MlirOperation first = hy_if(&b, hy_operand(branch, 0), (HyTypeSpan){0}, false);
  HyBuilder inside = hy_at_end(arena, hy_body(first));
  hy_move_block(&inside, hy_body(branch));
  hy_move_block(&b, hy_block(branch, 1));
  hy_erase(branch);
  return first;
}

/* The best value that the branch keeps across the loop, if nothing else there changes it. */
static const HyUpdate *kept_by(HyArena *arena, const HyDependences *dependences, MlirOperation branch,
                               MlirOperation loop) {
  HY_EACH (reduction, dependences->reductions) {
    const HyUpdate *update = &reduction->update;
    if (update->combiner || update->branch.ptr != branch.ptr || !hy_known_in_range(arena, &update->store))
      continue;
    HyAccesses accesses = hy_accesses_to(arena, update->store.tensor, loop);
    HY_EACH (access, accesses)
      if (access->writes && access->op.ptr != update->store.op.ptr && !hy_distinct_address(access, &update->store))
        return NULL;
    return update;
  }
  return NULL;
}

/* The condition under which one value could beat both; null unless the two keep opposite extremes of one value. */
static MlirValue emit_overlap(HyBuilder *b, const HyUpdate *first, const HyUpdate *second) {
  HyPreference one = hy_preference_of(first);
  HyPreference other = hy_preference_of(second);
  if (!hy_same(hy_operand(first->store.op, 0), hy_operand(second->store.op, 0)) ||
      hy_mirrored_ordering(one.better) != other.better)
    return HY_NO_VALUE;
  one.keeps_last &= other.keeps_last;
  MlirValue held = hy_load(b, first->store.tensor, first->store.index);
  return hy_prefers(b, one, hy_load(b, second->store.tensor, second->store.index), held);
}

/* A schedule's names, and what `explain` says, are for the loops that do most of the work. */
static void drop_names(HyArena *arena, MlirOperation loop) {
  HyOps loops = hy_collect(arena, loop, HY_AFFINE_FOR);
  HY_PUSH(arena, &loops, loop);
  HY_EACH (each, loops)
    mlirOperationSetLocation(*each, hy_unnamed(mlirOperationGetLocation(*each)));
}

/* Leaves the loop with its first iterations, and gives the others to it or to `parted`, which stands after it. */
static void choose_at_run_time(HyBuilder b, MlirOperation loop, MlirOperation parted, MlirValue overlap, int first) {
  HyArena *arena = b.arena;
  hy_remark(loop, "parted", "once its minimum is below its maximum, the 'elif' runs as an 'if'");
  drop_names(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear turn = hy_linear_shift(bounds.lower.items[0], first * bounds.step);
  HyBounds rest = hy_bounds_from(arena, (HyBounds){.upper = bounds.upper, .step = bounds.step}, turn);
  MlirOperation choice = hy_if(&b, overlap, (HyTypeSpan){0}, true);
  b = hy_at_end(arena, hy_block(choice, 0));
  hy_copy_loop(&b, loop, rest);
  b = hy_at_end(arena, hy_block(choice, 1));
  hy_insert(&b, parted);
  hy_set_bounds(arena, parted, rest);
  hy_set_bounds(arena, loop, hy_bounds_below(arena, bounds, turn));
}

/* `place` counts the branch among those in the loop. */
static bool part(HyArena *arena, MlirOperation loop, int place) {
  HyBuilder b = hy_after(arena, loop);
  MlirOperation parted = hy_clone(&b, loop, &(HyMap){0});
  MlirOperation branch = hy_collect(arena, parted, HY_SCF_IF).items[place];
  bool is_direct = hy_enclosing(branch, HY_AFFINE_FOR).ptr == parted.ptr;
  MlirOperation second = elif_of(arena, branch);
  MlirOperation first = unnest(arena, branch);
  HyDependences dependences = hy_dependences(arena, parted, parted);
  const HyUpdate *one = kept_by(arena, &dependences, first, parted);
  const HyUpdate *other = kept_by(arena, &dependences, second, parted);
  MlirValue overlap = one && other ? emit_overlap(&b, one, other) : HY_NO_VALUE;
  if (overlap.ptr)
    choose_at_run_time(b, loop, parted, overlap, is_direct ? FIRST_ITERATIONS : 1);
  else
    hy_erase(parted);
  return overlap.ptr;
}

static bool is_worth_parting(HyArena *arena, MlirOperation loop, MlirOperation branch) {
  bool is_direct = hy_enclosing(branch, HY_AFFINE_FOR).ptr == loop.ptr;
  return hy_most_trips(arena, loop) >= (is_direct ? 2 * FIRST_ITERATIONS : SHORTEST_NEST) &&
         hy_has_modest_bounds(arena, loop) && hy_bounds(arena, loop).lower.count == 1 &&
         hy_collect(arena, loop, NULL).count <= MOST_OPERATIONS;
}

/* From the outside in. The first iteration of an outer loop may be long, so the loops in it are parted in their turn.
 */
static bool part_extrema(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    HyOps branches = hy_collect(arena, *loop, HY_SCF_IF);
    bool parted = false;
    for (int i = 0; i < branches.count && !parted; i++)
      parted = elif_of(arena, branches.items[i]).ptr && is_worth_parting(arena, *loop, branches.items[i]) &&
               part(arena, *loop, i);
    changed |= parted;
  }
  return changed;
}

HY_EDIT_PASS(hy_part_extrema, "hybrid-part-extrema", "Make two reductions of a minimum and a maximum under 'elif'",
             part_extrema, false);
