/* Brings the kernel's values into the gradient, by computing them again or by finding them in memory. */
#include "analysis/estimate.h"
#include "autodiff/sweep.h"
#include "ir/builtin.h"
#include "ir/clone.h"
#include "ir/range.h"

/* The weight from which a value is better read from a replayed tensor than computed. */
static const double WORTH_A_LOAD = 8;

HyFrame *hy_frame_of(const HySweep *sweep, MlirValue value) {
  MlirOperation op = hy_definer(value);
  return hy_map_get(&sweep->frames, (op.ptr ? mlirOperationGetBlock(op) : mlirBlockArgumentGetOwner(value)).ptr);
}

HyBuilder hy_frame_builder(const HySweep *sweep, const HyFrame *frame) {
  return frame->open.ptr ? hy_before(sweep->arena, frame->open) : hy_at_end(sweep->arena, frame->backward);
}

bool hy_is_final(HySweep *sweep, const HyAccess *access) {
  return !hy_any_after(hy_tensor(sweep, access->tensor)->stores, access, HY_NO_OP);
}

/* For an access whose element is never overwritten. The declaration finds its place and its sizes in the replay. */
static HyPlace in_replay(HySweep *sweep, const HyAccess *access) {
  HyTensor *tensor = hy_tensor(sweep, access->tensor);
  HyFrame *frame = hy_frame_of(sweep, access->tensor);
  if (!tensor->replayed.ptr) {
    HyBuilder b = hy_at_start(sweep->arena, frame->backward);
    tensor->replayed = hy_temporary_like(&b, "", tensor->value, hy_element_type(hy_type(tensor->value)));
    HY_PUSH(sweep->arena, &frame->replayed, tensor);
  }
  int horizon = hy_horizon(sweep, access->op, frame->forward) + 1;
  if (horizon > tensor->replayed_until)
    tensor->replayed_until = horizon;
  return (HyPlace){tensor->replayed, access->index};
}

/* A scalar that took a loop to compute, beside a store that a replay further out repeats: that replay has the scalar
 * too. Returns its frame, or null. */
static HyFrame *frame_that_computes(HySweep *sweep, const HyAccess *load) {
  MlirOperation declaration = hy_definer(load->tensor);
  MlirBlock block = mlirOperationGetBlock(declaration);
  const HyAccesses *stores = &hy_tensor(sweep, load->tensor)->stores;
  if (load->rank || mlirOperationGetBlock(load->op).ptr != block.ptr || !stores->count ||
      !hy_is_loop(hy_parent(declaration)) || !hy_is_loop(hy_statement_in(block, stores->items[stores->count - 1].op)))
    return NULL;
  for (MlirOperation op = hy_next(load->op); op.ptr && !hy_region_count(op); op = hy_next(op)) {
    const HyTensor *target = hy_is_store(op) ? hy_tensor(sweep, hy_operand(op, 1)) : NULL;
    if (!target || target->replayed_until <= hy_position(sweep, op) ||
        hy_defined_in(target->value, hy_parent(declaration)))
      continue;
    HyFrame *frame = hy_frame_of(sweep, target->value);
    if (hy_typical_executions(sweep->arena, op, hy_statement_in(frame->forward, op)) <=
        hy_typical_elements(sweep->arena, target->value))
      return frame;
  }
  return NULL;
}

static HyPlace find_place(HySweep *sweep, const HyAccess *load) {
  if (!hy_definer(load->tensor).ptr)
    return (HyPlace){hy_mapped(&sweep->recalled, load->tensor), load->index};
  if (!hy_is_final(sweep, load))
    return hy_tape_overwritten(sweep, load);
  const HyTensor *tensor = hy_tensor(sweep, load->tensor);
  if (tensor->saved.ptr)
    return (HyPlace){tensor->saved, load->index};
  HyFrame *outer = frame_that_computes(sweep, load);
  return outer ? hy_tape_each(sweep, outer, load) : in_replay(sweep, load);
}

static const HyPlace *remember(HySweep *sweep, MlirOperation op, HyPlace place) {
  const HyPlace *kept = hy_copy(sweep->arena, &place, sizeof place);
  hy_map_put(sweep->arena, &sweep->places, op.ptr, kept);
  return kept;
}

const HyPlace *hy_place_of(HySweep *sweep, MlirOperation load) {
  const HyPlace *known = hy_map_get(&sweep->places, load.ptr);
  if (known)
    return known;
  HyAccess *access = HY_NEW(sweep->arena, HyAccess, 1);
  hy_access_of(sweep->arena, load, access);
  return remember(sweep, load, find_place(sweep, access));
}

/* True if computing the value again would take a replay or a tape. */
static bool reads_state(HySweep *sweep, MlirValue value, int *budget) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || hy_map_get(&sweep->recalled, value.ptr))
    return false;
  if (hy_is_load(op))
    return hy_definer(hy_operand(op, 0)).ptr != NULL;
  for (int i = 0; i < hy_operand_count(op); i++)
    if ((*budget)-- <= 0 || reads_state(sweep, hy_operand(op, i), budget))
      return true;
  return false;
}

static HyValues index_values(HyArena *arena, const HyLinear *index, int count) {
  HyValues values = {0};
  for (int axis = 0; axis < count; axis++)
    hy_linear_values(arena, index[axis], &values);
  return values;
}

static bool has_earlier_address(const HySweep *sweep, const HyAccess *store, MlirOperation op) {
  HyValues values = index_values(sweep->arena, store->index, store->rank);
  HY_EACH (value, values)
    if (hy_position(sweep, hy_owner(*value)) >= hy_position(sweep, op))
      return false;
  return true;
}

static MlirOperation last_step(MlirOperation op) {
  return hy_is(op, HY_HYBRID_BUILTIN) && hy_definer(hy_expansion(op)).ptr ? hy_definer(hy_expansion(op)) : op;
}

/* A value that the kernel stored for good, in a tensor that the gradient has anyway, is read from there. */
static const HyPlace *find_holder(HySweep *sweep, MlirOperation op) {
  HyOps users = hy_users(sweep->arena, hy_result(op));
  HY_EACH (user, users) {
    HyAccess store;
    if (!hy_is_store(*user) || mlirOperationGetBlock(*user).ptr != mlirOperationGetBlock(op).ptr ||
        !hy_access_of(sweep->arena, *user, &store) || !hy_same(hy_operand(*user, 0), hy_result(op)))
      continue;
    const HyTensor *tensor = hy_tensor(sweep, store.tensor);
    bool is_replayed = tensor->replayed_until > hy_position(sweep, *user);
    bool is_dear = hy_operation_weight(last_step(op)) >= WORTH_A_LOAD;
    bool needs_state = reads_state(sweep, hy_result(op), &(int){64});
    /* A temporary of one iteration is cheap to fill, and the replay that finds the state may be computing it anyway. */
    is_replayed |= is_dear && needs_state && hy_parent(hy_definer(store.tensor)).ptr != sweep->kernel.ptr;
    bool pays = is_replayed ? needs_state || is_dear : needs_state && tensor->saved.ptr;
    if (pays && has_earlier_address(sweep, &store, op) && hy_is_final(sweep, &store))
      return remember(sweep, op, is_replayed ? in_replay(sweep, &store) : (HyPlace){tensor->saved, store.index});
  }
  return NULL;
}

/* Every access of the gradient is checked anew, so it can do without an index's check. Wrapping arithmetic must stay
 * hidden behind it, though. */
static bool is_spare_check(HyArena *arena, MlirOperation op) {
  if (!hy_is(op, HY_HYBRID_CHECK) || hy_result_count(op) != 1 || hy_operand_count(op) != 3 ||
      !mlirTypeIsAIndex(hy_type(hy_result(op))))
    return false;
  HyLinear index = hy_linear_of(arena, hy_operand(op, 1));
  HyOps users = hy_users(arena, hy_result(op));
  HY_EACH (user, users)
    if (!hy_is_load(*user) && !hy_is_store(*user))
      return false;
  return hy_linear_fits(index) || hy_linear_scale_of(index, hy_operand(op, 1));
}

static const HyPlace *place_for(HySweep *sweep, MlirOperation op) {
  if (hy_is_load(op))
    return hy_place_of(sweep, op);
  const HyPlace *known = hy_map_get(&sweep->places, op.ptr);
  return known || hy_result_count(op) != 1 ? known : find_holder(sweep, op);
}

/* Recalls the operation's results, or else adds to `pending` what must come first. */
static void advance(HySweep *sweep, MlirOperation op, HyValues *pending) {
  const HyPlace *place = place_for(sweep, op);
  bool is_spare = !place && is_spare_check(sweep->arena, op);
  HyValues inputs = place ? index_values(sweep->arena, place->index, hy_rank(place->tensor)) : (HyValues){0};
  for (int i = 0; !place && i < hy_operand_count(op); i++)
    if (!is_spare || i == 1)
      HY_PUSH(sweep->arena, &inputs, hy_operand(op, i));
  int count = pending->count;
  HY_EACH (input, inputs)
    if (!hy_map_get(&sweep->recalled, input->ptr))
      HY_PUSH(sweep->arena, pending, *input);
  if (pending->count > count)
    return;
  HyBuilder b = hy_frame_builder(sweep, hy_frame_of(sweep, hy_result(op)));
  b.location = mlirOperationGetLocation(op);
  if (place)
    hy_map_value(sweep->arena, &sweep->recalled, hy_result(op),
                 hy_load(&b, place->tensor, hy_recall_index(sweep, NULL, place->index, hy_rank(place->tensor))));
  else if (is_spare)
    hy_map_value(sweep->arena, &sweep->recalled, hy_result(op), hy_mapped(&sweep->recalled, inputs.items[0]));
  else
    hy_clone(&b, op, &sweep->recalled);
}

MlirValue hy_recall(HySweep *sweep, MlirValue value) {
  HyValues pending = {0};
  if (!hy_map_get(&sweep->recalled, value.ptr))
    HY_PUSH(sweep->arena, &pending, value);
  while (pending.count) {
    MlirValue next = pending.items[pending.count - 1];
    if (hy_map_get(&sweep->recalled, next.ptr))
      pending.count--;
    else
      advance(sweep, hy_definer(next), &pending);
  }
  return hy_mapped(&sweep->recalled, value);
}

HyLinear *hy_recall_index(HySweep *sweep, const HyMap *map, const HyLinear *index, int count) {
  HyLinear *recalled = HY_NEW(sweep->arena, HyLinear, count);
  for (int axis = 0; axis < count; axis++) {
    recalled[axis] = index[axis];
    HyValues values = index_values(sweep->arena, &index[axis], 1);
    HY_EACH (value, values) {
      MlirValue twin = map && hy_map_get(map, value->ptr) ? hy_mapped(map, *value) : hy_recall(sweep, *value);
      recalled[axis] = hy_linear_substitute(sweep->arena, recalled[axis], *value, hy_linear_atom(sweep->arena, twin));
    }
  }
  return recalled;
}
