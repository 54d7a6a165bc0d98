/* The second part of a frame: the adjoint of each statement of its block, from last to first. */
#include "autodiff/sweep.h"
#include "ir/clone.h"

/* What a scalar has been given so far: a sum from its own block, and a cell for the blocks inside that. */
typedef struct Pending {
  MlirValue sum, cell;
  bool is_masked;
} Pending;

HyFrame *hy_open_frame(HySweep *sweep, MlirBlock forward, MlirBlock backward) {
  HyFrame *frame = hy_copy(sweep->arena, &(HyFrame){.forward = forward, .backward = backward}, sizeof *frame);
  hy_map_put(sweep->arena, &sweep->frames, forward.ptr, frame);
  return frame;
}

MlirValue hy_adjoint_of(HySweep *sweep, HyTensor *tensor) {
  if (tensor->adjoint.ptr)
    return tensor->adjoint;
  MlirOperation declaration = hy_definer(tensor->value);
  for (int i = 0; i < hy_operand_count(declaration); i++)
    hy_recall(sweep, hy_operand(declaration, i));
  HyBuilder b = hy_frame_builder(sweep, hy_frame_of(sweep, tensor->value));
  tensor->adjoint = hy_temporary_like(&b, "d", tensor->value, hy_working_type(hy_type(tensor->value)));
  for (int i = 0; i < hy_operand_count(declaration); i++)
    mlirOperationSetOperand(hy_definer(tensor->adjoint), i, hy_recall(sweep, hy_operand(declaration, i)));
  return tensor->adjoint;
}

/* The load in `x += e` takes nothing: the adjoint that the store would hand it is in its place already. */
static bool takes_adjoint(const HySweep *sweep, MlirValue value) {
  return hy_is_active(sweep, value) && !hy_map_get(&sweep->accumulations, hy_definer(value).ptr);
}

static void contribute(HySweep *sweep, HyBuilder *b, MlirValue value, HyAdjoint part) {
  if (!part.value.ptr || !takes_adjoint(sweep, value))
    return;
  Pending *pending = hy_map_get(&sweep->adjoints, value.ptr);
  if (!pending) {
    pending = HY_NEW(sweep->arena, Pending, 1);
    hy_map_put(sweep->arena, &sweep->adjoints, value.ptr, pending);
  }
  pending->is_masked |= part.is_masked;
  const HyFrame *home = hy_frame_of(sweep, value);
  if (home->backward.ptr == b->block.ptr) {
    pending->sum = pending->sum.ptr ? hy_binary(b, HY_ARITH_ADDF, pending->sum, part.value) : part.value;
    return;
  }
  if (!pending->cell.ptr) {
    HyBuilder outside = hy_frame_builder(sweep, home);
    outside.location = mlirLocationNameGet(b->context, hy_ref("adjoint"), mlirValueGetLocation(value));
    pending->cell = hy_temporary(&outside, hy_type(part.value), 0, NULL);
  }
  hy_add_to(b, part.value, pending->cell, NULL);
  for (MlirOperation op = mlirBlockGetParentOperation(b->block); hy_contains(home->open, op); op = hy_parent(op))
    pending->is_masked |= !hy_is_loop(op);
}

static void reverse_value(HySweep *sweep, HyBuilder *b, MlirOperation op, const Pending *pending) {
  HyAdjoint total = {pending->sum, pending->is_masked};
  if (pending->cell.ptr) {
    MlirValue inner = hy_load(b, pending->cell, NULL);
    total.value = total.value.ptr ? hy_binary(b, HY_ARITH_ADDF, total.value, inner) : inner;
  }
  HyAccess load;
  if (hy_access_of(sweep->arena, op, &load)) {
    MlirValue adjoint = hy_adjoint_of(sweep, hy_tensor(sweep, load.tensor));
    hy_add_to(b, total.value, adjoint, hy_recall_index(sweep, NULL, load.index, load.rank));
    return;
  }
  for (int i = 0; i < hy_argument_count(op); i++)
    if (takes_adjoint(sweep, hy_operand(op, i)))
      contribute(sweep, b, hy_operand(op, i), hy_pull_back(sweep, b, op, i, total));
}

static HyPlace adjoint_element(HySweep *sweep, MlirOperation op) {
  HyAccess store;
  hy_access_of(sweep->arena, op, &store);
  MlirValue adjoint = hy_adjoint_of(sweep, hy_tensor(sweep, store.tensor));
  return (HyPlace){adjoint, hy_recall_index(sweep, NULL, store.index, store.rank)};
}

static MlirValue has_won(HySweep *sweep, HyBuilder *b, const HyWinner *winner) {
  MlirValue all = hy_bool(b, true);
  for (int i = 0; i < winner->loops.count; i++) {
    MlirValue now = hy_recall(sweep, hy_variable(winner->loops.items[i]));
    MlirValue then = hy_recall(sweep, winner->iteration.items[i]);
    all = hy_binary(b, HY_ARITH_ANDI, all, hy_cmpi(b, HY_EQ, now, then));
  }
  return all;
}

/* What stood there before the loops keeps its adjoint only if no iteration won. */
static void reverse_start(HySweep *sweep, HyBuilder *b, const HyWinner *winner) {
  MlirValue first = hy_recall(sweep, winner->iteration.items[0]);
  MlirValue stands = hy_cmpi(b, HY_EQ, first, hy_index(b, INT64_MAX));
  HY_EACH (store, winner->stores)
    if (hy_map_get(&sweep->overwrites, store->ptr)) {
      HyPlace place = adjoint_element(sweep, *store);
      MlirValue old = hy_load(b, place.tensor, place.index);
      hy_store(b, hy_select(b, stands, old, hy_zero(b, hy_type(old))), place.tensor, place.index);
    }
}

static void reverse_store(HySweep *sweep, HyBuilder *b, MlirOperation op, const HyWinner *winner) {
  HyPlace place = adjoint_element(sweep, op);
  MlirValue stored = hy_operand(op, 0);
  MlirType type = hy_working_type(hy_type(stored));
  MlirValue adjoint = hy_as_float(b, hy_load(b, place.tensor, place.index), type);
  if (winner && winner->candidate.ptr) {
    MlirValue won = has_won(sweep, b, winner);
    contribute(sweep, b, winner->candidate, (HyAdjoint){hy_select(b, won, adjoint, hy_zero(b, type)), true});
    return;
  }
  if (!winner && hy_map_get(&sweep->overwrites, op.ptr))
    hy_store(b, hy_zero(b, type), place.tensor, place.index);
  contribute(sweep, b, stored, (HyAdjoint){adjoint, false});
}

static void reverse_inside(HySweep *sweep, HyFrame *frame, MlirOperation forward, MlirOperation backward) {
  frame->open = backward;
  for (int region = 0; region < hy_region_count(forward) && hy_block(forward, region).ptr; region++)
    hy_reverse(sweep, hy_open_frame(sweep, hy_block(forward, region), hy_block(backward, region)));
  frame->open = HY_NO_OP;
}

/* The value of the loop's variable in the only iteration that passes a gradient on; null if there may be several. */
static MlirValue only_iteration(HySweep *sweep, MlirOperation loop) {
  const HyWinner *winner = NULL;
  HyOps ops = sweep->winners.count ? hy_collect(sweep->arena, loop, NULL) : (HyOps){0};
  HY_EACH (op, ops) {
    if (!hy_is_store(*op) || !hy_map_get(&sweep->busy, op->ptr) || hy_defined_in(hy_operand(*op, 1), loop))
      continue;
    const HyWinner *role = hy_map_get(&sweep->roles, op->ptr);
    if (!role || (winner && winner != role))
      return HY_NO_VALUE;
    winner = role;
  }
  for (int i = 0; winner && i < winner->loops.count; i++)
    if (winner->loops.items[i].ptr == loop.ptr)
      return winner->iteration.items[i];
  return HY_NO_VALUE;
}

static void reverse_loop(HySweep *sweep, HyFrame *frame, HyBuilder *b, MlirOperation loop) {
  HyBounds bounds = hy_bounds(sweep->arena, loop);
  bounds.lower.items = hy_recall_index(sweep, NULL, bounds.lower.items, bounds.lower.count);
  bounds.upper.items = hy_recall_index(sweep, NULL, bounds.upper.items, bounds.upper.count);
  MlirValue variable = only_iteration(sweep, loop);
  MlirOperation backward;
  if (variable.ptr) {
    variable = hy_recall(sweep, variable);
    MlirValue from = hy_cmpi(b, HY_SGE, variable, hy_linear_value(b, hy_lower_bound(b, bounds)));
    MlirValue below = hy_cmpi(b, HY_SLT, variable, hy_linear_value(b, hy_upper_bound(b, bounds)));
    backward = hy_if(b, hy_binary(b, HY_ARITH_ANDI, from, below), (HyTypeSpan){0}, false);
  } else {
    backward = hy_loop(b, bounds);
    hy_set_flag(backward, HY_REVERSE);
    variable = hy_variable(backward);
  }
  hy_map_value(sweep->arena, &sweep->recalled, hy_variable(loop), variable);
  reverse_inside(sweep, frame, loop, backward);
}

static void reverse_statement(HySweep *sweep, HyFrame *frame, HyBuilder *b, MlirOperation op) {
  const HyWinner *winner = hy_map_get(&sweep->roles, op.ptr);
  if (hy_is_loop(op)) {
    reverse_loop(sweep, frame, b, op);
  } else if (hy_is(op, HY_SCF_IF)) {
    MlirValue condition = winner ? has_won(sweep, b, winner) : hy_recall(sweep, hy_operand(op, 0));
    reverse_inside(sweep, frame, op, hy_if(b, condition, (HyTypeSpan){0}, hy_block(op, 1).ptr));
  } else if (winner && winner->start.ptr == op.ptr) {
    reverse_start(sweep, b, winner);
  } else {
    reverse_store(sweep, b, op, winner);
  }
}

void hy_reverse(HySweep *sweep, HyFrame *frame) {
  HyOps statements = hy_statements(sweep->arena, frame->forward);
  while (statements.count) {
    MlirOperation op = statements.items[--statements.count];
    HyBuilder b = hy_frame_builder(sweep, frame);
    b.location = mlirOperationGetLocation(op);
    const Pending *pending = hy_result_count(op) == 1 ? hy_map_get(&sweep->adjoints, hy_result(op).ptr) : NULL;
    if (pending)
      reverse_value(sweep, &b, op, pending);
    else if (hy_map_get(&sweep->busy, op.ptr))
      reverse_statement(sweep, frame, &b, op);
  }
  hy_replay(sweep, frame);
}
