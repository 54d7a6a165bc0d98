/* Run backwards as it stands, `top = max(top, x[j])` would need every running maximum, one after the other. It is
 * enough to know which iteration won. */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "autodiff/steps.h"
#include "ir/clone.h"

static const char tracked[] = "hybrid.tracked";

static bool is_extremum(const HyUpdate *update) {
  return update->combiner &&
         (hy_is(update->chain.items[0], HY_ARITH_MAXIMUMF) || hy_is(update->chain.items[0], HY_ARITH_MINIMUMF));
}

static bool revisits_elements(HyArena *arena, MlirOperation loop, HyAccesses stores) {
  if (hy_defined_in(stores.items[0].tensor, loop))
    return false;
  HyOrder earlier = {hy_variable(loop), hy_variable(loop), -1};
  return !hy_address_inside(&stores.items[0], loop) ||
         hy_may_conflict(arena, stores, stores, (HyPairing){loop, loop, &earlier, 1});
}

/* Many reductions have no single winner to track, such as the maxima of columns with the loop over rows outside.
 * Their ties must come out the same. `accesses` are all that the loop makes to one tensor. */
static void mark_reduction(HyArena *arena, MlirOperation loop, HyAccesses accesses) {
  HyAccesses stores = hy_only_stores(arena, accesses);
  if (accesses.count != 2 * stores.count)
    return;
  HyOps steps = {0};
  HY_EACH (store, stores) {
    HyUpdate update;
    if (!hy_update_of(arena, store, &update) || !is_extremum(&update))
      return;
    HY_EACH (step, update.chain)
      HY_PUSH(arena, &steps, *step);
  }
  if (revisits_elements(arena, loop, stores))
    HY_EACH (step, steps)
      hy_set_flag(*step, HY_FIRST_WINS);
}

static bool stays_put(HyArena *arena, const HyAccess *store, MlirOperation loop) {
  return !hy_address_inside(store, loop) && hy_known_in_range(arena, store);
}

/* False unless the loop does nothing else with the floats that the update stores. */
static bool find_stores(HyArena *arena, MlirOperation loop, const HyUpdate *update, HyOps *stores) {
  HY_PUSH(arena, stores, update->store.op);
  HY_EACH (companion, update->companions) {
    if (!hy_is_float(hy_type(companion->tensor)))
      continue;
    if (!stays_put(arena, companion, loop) || hy_accesses_to(arena, companion->tensor, loop).count > 1)
      return false;
    HY_PUSH(arena, stores, companion->op);
  }
  return stays_put(arena, &update->store, loop);
}

/* Whether the candidate replaces `best`. The first operand of a minimum or maximum wins a tie. */
static MlirValue beats(HyBuilder *b, const HyUpdate *update, MlirValue candidate, MlirValue best) {
  if (!update->combiner) {
    HyMap map = {0};
    hy_map_value(b->arena, &map, hy_result(update->load.op), best);
    return hy_result(hy_clone(b, hy_definer(hy_operand(update->branch, 0)), &map));
  }
  MlirOperation op = update->chain.items[0];
  bool is_first = hy_same(hy_operand(op, 0), candidate);
  return hy_cmpf(b, (hy_is(op, HY_ARITH_MAXIMUMF) ? HY_OGT : HY_OLT) + is_first, candidate, best);
}

/* Returns an `if` that is entered whenever the extremum changes hands. It follows a scalar of its own, since a replay
 * could read the kernel's only from a tape. */
static MlirOperation watch(HyBuilder *before, const HyUpdate *update, HyWinner *winner) {
  MlirValue candidate = hy_operand(update->store.op, 0);
  if (update->combiner) {
    MlirOperation op = update->chain.items[0];
    candidate = winner->candidate = hy_operand(op, hy_same(hy_operand(op, 0), hy_result(update->load.op)));
  }
  before->location = hy_named_after(before, "best_", update->store.tensor);
  MlirValue best = hy_temporary(before, hy_type(candidate), 0, NULL);
  hy_store(before, hy_load(before, update->store.tensor, update->store.index), best, NULL);
  HyBuilder b = hy_after(before->arena, winner->update);
  MlirOperation branch = hy_if(&b, beats(&b, update, candidate, hy_load(&b, best, NULL)), (HyTypeSpan){0}, false);
  b = hy_at_end(b.arena, hy_body(branch));
  hy_set_flag(hy_store(&b, candidate, best, NULL), tracked);
  return branch;
}

static void track(HyArena *arena, MlirOperation loop, const HyUpdate *update, HyWinner *winner) {
  HyBuilder before = hy_before(arena, loop);
  HyBuilder after = hy_after(arena, loop);
  winner->update = update->combiner ? update->store.op : update->branch;
  winner->loops = hy_loops_around(arena, winner->update, loop);
  HyBuilder inside = hy_at_end(arena, hy_body(watch(&before, update, winner)));
  HY_EACH (each, winner->loops) {
    before.location = mlirOperationGetLocation(*each);
    MlirValue cell = hy_temporary(&before, hy_index_type(&before), 0, NULL);
    winner->start = hy_store(&before, hy_index(&before, INT64_MAX), cell, NULL);
    hy_store(&inside, hy_variable(*each), cell, NULL);
    HY_PUSH(arena, &winner->iteration, hy_load(&after, cell, NULL));
  }
}

HyWinners hy_track_winners(HyArena *arena, MlirOperation function) {
  HyWinners winners = {0};

  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    HyAccessGroups groups = hy_accesses_by_tensor(arena, *loop);
    HY_EACH (group, groups) {
      mark_reduction(arena, *loop, *group);
      const HyAccess *store = &group->items[group->count - 1];
      HyUpdate update;
      HyWinner winner = {0};
      if (group->count != 2 || !store->writes || !hy_is_float(hy_type(store->tensor)) ||
          hy_has_attr(store->op, tracked) || !hy_update_of(arena, store, &update) ||
          update.load.op.ptr != group->items[0].op.ptr ||
          (update.combiner && (!is_extremum(&update) || update.chain.count > 1)) ||
          !find_stores(arena, *loop, &update, &winner.stores))
        continue;
      track(arena, *loop, &update, &winner);
      hy_set_flag(store->op, tracked);
      HY_PUSH(arena, &winners, winner);
    }
  }
  return winners;
}
