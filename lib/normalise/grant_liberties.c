/* Needs: affine loops as the user nested them, with their hints.
 * Leaves: the liberties of the math mode marked on the operations that have them, so that they depend on the source
 * and not on the schedule. A multiply may fuse into a sum that runs across a loop, and a product of floats may be
 * reordered in a `reduce` loop.
 *
 *   for i:                            for i:
 *     y[i] = a[i] * a[i] - b[i]         y[i] = a[i] * a[i] - b[i]          each step is rounded
 *     s += a[i] * b[i]           =>     s += a[i] * b[i]                   fastmath<contract>
 */
#include "analysis/dependence.h"
#include "ir/loop.h"
#include "ir/math_mode.h"
#include "pipeline/passes.h"
#include "rewrite/scaled_sums.h"
#include "rewrite/tidy.h"

enum { DEEPEST_INDEX = 8 };

static bool comes_from_memory(MlirValue value, MlirOperation loop, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_contains(loop, op) || depth == DEEPEST_INDEX)
    return false;
  bool found = hy_is_load(op) || hy_region_count(op);
  for (int i = 0; !found && i < hy_operand_count(op); i++)
    found = comes_from_memory(hy_operand(op, i), loop, depth + 1);
  return found;
}

/* False for an index such as `i * n + j`, which the analysis can read only once `n` is known. What is fused must not
 * change with that. */
static bool is_readable(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  HyValues values = {0};
  for (int axis = 0; axis < access->rank; axis++)
    hy_linear_values(arena, access->index[axis], &values);
  bool readable = true;
  HY_EACH (value, values) {
    if (comes_from_memory(*value, loop, 0))
      return true;
    readable &= hy_loop_of(*value).ptr || !hy_defined_in(*value, loop);
  }
  return readable;
}

/* True if a later iteration may update what an earlier one left. `others` are the loop's other stores to the tensor. */
static bool runs_across(HyArena *arena, HyAccess store, HyAccesses others, MlirOperation loop) {
  HyAccesses own = {&store, 1, 1};
  HyOrder later = {hy_variable(loop), hy_variable(loop), -1};
  HyOrder same = {hy_variable(loop), hy_variable(loop), 0};
  bool repeats =
      !hy_address_inside(&store, loop) ||
      (is_readable(arena, &store, loop) && hy_may_conflict(arena, own, own, (HyPairing){loop, loop, &later, 1}));
  return repeats && !hy_may_conflict(arena, own, others, (HyPairing){loop, loop, &same, 1});
}

static void grant_for_tensor(HyArena *arena, MlirOperation loop, HyAccesses accesses, HyMap *granted) {
  HY_LIST(HyUpdate) updates = {0};
  HyAccesses others = {0};
  HY_EACH (access, accesses) {
    HyUpdate update;
    if (!access->writes)
      continue;
    if (!hy_update_of(arena, access, &update) || !update.combiner)
      HY_PUSH(arena, &others, *access);
    else if (!hy_map_get(granted, access->op.ptr) && !hy_is_ordered_by_hint(access->op, loop))
      HY_PUSH(arena, &updates, update);
  }
  HY_EACH (update, updates) {
    bool is_sum = hy_combines_by(update, HY_ARITH_ADDF);
    bool is_free_product = hy_combines_by(update, HY_ARITH_MULF) && hy_has_hint(loop, "reduce");
    if (!(is_sum || is_free_product) || !runs_across(arena, update->store, others, loop))
      continue;
    hy_map_put(arena, granted, update->store.op.ptr, update);
    if (is_sum)
      hy_fuse_terms(arena, update);
    else
      HY_EACH (multiply, update->chain)
        hy_set_flag(*multiply, HY_REORDERABLE);
  }
}

static bool grant_liberties(HyArena *arena, MlirOperation function) {
  HyMap granted = {0};
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  /* Inner loops come first, since most sums are found there without asking isl. */
  for (int i = loops.count - 1; i >= 0; i--) {
    HyAccessGroups groups = hy_accesses_by_tensor(arena, loops.items[i]);
    HY_EACH (group, groups)
      if (hy_is_float(hy_type(group->items[0].tensor)) && !hy_defined_in(group->items[0].tensor, loops.items[i]))
        grant_for_tensor(arena, loops.items[i], *group, &granted);
  }
  return false;
}

static bool run(HyArena *arena, MlirOperation function) {
  return hy_check_math_mode(function) &&
         (hy_math_mode(function) == HY_MATH_EXACT || hy_edit(arena, function, grant_liberties, false));
}

const HyPass hy_grant_liberties = {.name = "hybrid-grant-liberties",
                                   .summary =
                                       "Mark the multiplies that may fuse, and the products that may be reordered",
                                   .anchor = HY_FUNC_FUNC,
                                   .run = run};
