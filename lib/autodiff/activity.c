/* Finds what lies on a path from a wanted argument to a seeded tensor. Nothing else is differentiated. */
#include "autodiff/sweep.h"
#include "ir/diagnostics.h"

typedef struct Span {
  int first, last;
} Span;

static void number(HySweep *sweep, MlirOperation op, int *next) {
  Span *span = HY_NEW(sweep->arena, Span, 1);
  span->first = (*next)++;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (inner, hy_block(op, region))
      number(sweep, inner, next);
  span->last = *next - 1;
  hy_map_put(sweep->arena, &sweep->spans, op.ptr, span);
}

int hy_position(const HySweep *sweep, MlirOperation op) {
  return ((const Span *)hy_map_get(&sweep->spans, op.ptr))->first;
}

int hy_horizon(const HySweep *sweep, MlirOperation op, MlirBlock block) {
  int horizon = hy_position(sweep, op);
  while (mlirOperationGetBlock(op).ptr != block.ptr) {
    op = hy_parent(op);
    if (hy_is_loop(op))
      horizon = ((const Span *)hy_map_get(&sweep->spans, op.ptr))->last;
  }
  return horizon;
}

HyTensor *hy_tensor(HySweep *sweep, MlirValue value) {
  HyTensor *tensor = hy_map_get(&sweep->tensors, value.ptr);
  if (!tensor) {
    tensor = hy_copy(sweep->arena, &(HyTensor){.value = value}, sizeof *tensor);
    hy_map_put(sweep->arena, &sweep->tensors, value.ptr, tensor);
  }
  return tensor;
}

bool hy_is_active(const HySweep *sweep, MlirValue value) {
  return hy_map_get(&sweep->active, value.ptr) != NULL;
}

static void reach(HyArena *arena, HyMap *reached, HyValues *pending, MlirValue value) {
  if (!hy_map_get(reached, value.ptr)) {
    hy_map_put(arena, reached, value.ptr, value.ptr);
    HY_PUSH(arena, pending, value);
  }
}

static bool refuse(MlirOperation op) {
  hy_error(mlirOperationGetLocation(op), "cannot differentiate '%s'", mlirIdentifierStr(mlirOperationGetName(op)).data);
  return false;
}

static bool find_varied(HySweep *sweep, HyValues wanted) {
  HyValues pending = {0};
  HY_EACH (argument, wanted)
    reach(sweep->arena, &sweep->varied, &pending, *argument);
  while (pending.count) {
    MlirValue value = pending.items[--pending.count];
    HyOps users = hy_users(sweep->arena, value);
    HY_EACH (user, users) {
      if (hy_is_store(*user))
        reach(sweep->arena, &sweep->varied, &pending, hy_operand(*user, 1));
      if (!hy_result_count(*user) || hy_is_flat(*user))
        continue;
      if (hy_result_count(*user) > 1 || !hy_is_float(hy_type(hy_result(*user))))
        return refuse(*user); /* As bits, a float could reach a result unseen. */
      reach(sweep->arena, &sweep->varied, &pending, hy_result(*user));
    }
  }
  return true;
}

static void reach_if_varied(HySweep *sweep, HyValues *pending, MlirValue value) {
  if (hy_map_get(&sweep->varied, value.ptr))
    reach(sweep->arena, &sweep->active, pending, value);
}

static bool find_active(HySweep *sweep, int seed_count) {
  HyValues pending = {0};
  for (int i = 0; i < seed_count; i++)
    reach_if_varied(sweep, &pending, hy_operand(mlirBlockGetTerminator(hy_body(sweep->kernel)), i));
  while (pending.count) {
    MlirValue value = pending.items[--pending.count];
    if (mlirTypeIsAMemRef(hy_type(value))) {
      HY_EACH (store, hy_tensor(sweep, value)->stores)
        reach_if_varied(sweep, &pending, hy_operand(store->op, 0));
      continue;
    }
    MlirOperation op = hy_definer(value);
    if (!hy_is_load(op) && !hy_has_rule(op))
      return refuse(op);
    for (int i = 0; i < hy_argument_count(op); i++)
      reach_if_varied(sweep, &pending, hy_operand(op, i));
  }
  return true;
}

static void mark_busy(HySweep *sweep, MlirOperation op) {
  for (; op.ptr != sweep->kernel.ptr && !hy_map_get(&sweep->busy, op.ptr); op = hy_parent(op))
    hy_map_put(sweep->arena, &sweep->busy, op.ptr, op.ptr);
}

/* The adjoint of an element passes through `x += e` as it is, and any other store ends it. */
static void classify_stores(HySweep *sweep, HyTensor *tensor) {
  HY_EACH (store, tensor->stores)
    if (hy_is_active(sweep, hy_operand(store->op, 0)))
      HY_PUSH(sweep->arena, &tensor->active_stores, *store);
  HY_EACH (store, tensor->stores) {
    bool overwrites =
        !hy_map_get(&sweep->accumulations, store->op.ptr) && hy_any_before(tensor->active_stores, store, HY_NO_OP);
    if (overwrites)
      hy_map_put(sweep->arena, &sweep->overwrites, store->op.ptr, store);
    if (overwrites || hy_is_active(sweep, hy_operand(store->op, 0)))
      mark_busy(sweep, store->op);
  }
}

static void assign_roles(HySweep *sweep, const HyWinner *winner) {
  bool is_busy = false;
  HY_EACH (store, winner->stores) {
    is_busy |= hy_map_get(&sweep->busy, store->ptr) != NULL;
    hy_map_put(sweep->arena, &sweep->roles, store->ptr, winner);
  }
  hy_map_put(sweep->arena, &sweep->roles, winner->update.ptr, winner);
  hy_map_put(sweep->arena, &sweep->roles, winner->start.ptr, winner);
  if (is_busy)
    mark_busy(sweep, winner->start);
}

bool hy_sweep_begin(HySweep *sweep, HyValues wanted, int seed_count) {
  number(sweep, sweep->kernel, &(int){0});
  sweep->accumulations = hy_accumulations(sweep->arena, hy_accesses_in(sweep->arena, sweep->kernel));
  HyAccessGroups groups = hy_accesses_by_tensor(sweep->arena, sweep->kernel);
  HY_EACH (group, groups) {
    HyTensor *tensor = hy_tensor(sweep, group->items[0].tensor);
    tensor->accesses = *group;
    tensor->stores = hy_only_stores(sweep->arena, *group);
  }
  if (!find_varied(sweep, wanted) || !find_active(sweep, seed_count))
    return false;
  HY_EACH (group, groups)
    if (hy_is_active(sweep, group->items[0].tensor))
      classify_stores(sweep, hy_tensor(sweep, group->items[0].tensor));
  HY_EACH (winner, sweep->winners)
    assign_roles(sweep, winner);
  return true;
}

bool hy_keeps_adjoint(const HySweep *sweep, const HyTensor *tensor) {
  HY_EACH (access, tensor->accesses)
    if (access->writes
            ? hy_map_get(&sweep->overwrites, access->op.ptr) != NULL
            : hy_is_active(sweep, hy_result(access->op)) && !hy_map_get(&sweep->accumulations, access->op.ptr))
      return false;
  return true;
}
