/* The first part of a frame: as much of its block as computes the tensors and fills the tapes that the second needs. */
#include "autodiff/sweep.h"
#include "ir/clone.h"
#include "rewrite/nest.h"

typedef struct Replay {
  HySweep *sweep;
  HyFrame *frame;
  HyMap marks;                 /* The operations that run. */
  HyOps pending;               /* Those whose inputs are yet to be marked. */
  HyMap progress;              /* For each tensor, how many of its stores are marked. */
  HyMap outside;               /* The marked loads that are done as the second part does them. */
  HyMap map;                   /* From the kernel's values to the replay's. */
  bool is_measure;             /* It only finds how long loops are, and fills nothing. */
  HyMap *longest;              /* From a measured loop to the scalar that holds its most iterations. */
  HyMap records, declarations; /* The tapes that are written, and those that are declared, before an operation. */
} Replay;

static bool is_inside(const Replay *r, MlirOperation op) {
  return op.ptr && hy_statement_in(r->frame->forward, op).ptr;
}

static void mark(Replay *r, MlirOperation op) {
  if (is_inside(r, op) && !hy_map_get(&r->marks, op.ptr)) {
    hy_map_put(r->sweep->arena, &r->marks, op.ptr, op.ptr);
    HY_PUSH(r->sweep->arena, &r->pending, op);
  }
}

static void mark_index(Replay *r, const HyLinear *index, int count) {
  HyValues values = {0};
  for (int axis = 0; axis < count; axis++)
    hy_linear_values(r->sweep->arena, index[axis], &values);
  HY_EACH (value, values)
    mark(r, hy_definer(*value));
}

static void mark_stores(Replay *r, const HyTensor *tensor, int horizon) {
  intptr_t count = (intptr_t)hy_map_get(&r->progress, tensor);
  for (; count < tensor->stores.count && hy_position(r->sweep, tensor->stores.items[count].op) < horizon; count++)
    mark(r, tensor->stores.items[count].op);
  hy_map_put(r->sweep->arena, &r->progress, tensor, (const void *)count);
  mark(r, hy_definer(tensor->value));
}

/* False if the load is not of a tensor that this replay computes. */
static bool mark_writers(Replay *r, MlirOperation op) {
  HyAccess load;
  hy_access_of(r->sweep->arena, op, &load);
  const HyTensor *tensor = hy_tensor(r->sweep, load.tensor);
  MlirOperation declaration = hy_definer(load.tensor);
  if (!is_inside(r, declaration) || (tensor->saved.ptr && hy_is_final(r->sweep, &load)))
    return false;
  mark_stores(r, tensor, hy_horizon(r->sweep, op, mlirOperationGetBlock(declaration)));
  return true;
}

static void mark_inputs(Replay *r) {
  while (r->pending.count) {
    MlirOperation op = r->pending.items[--r->pending.count];
    mark(r, hy_parent(op));
    if (hy_is_load(op) && !mark_writers(r, op)) {
      const HyPlace *place = hy_place_of(r->sweep, op);
      hy_map_put(r->sweep->arena, &r->outside, op.ptr, place);
      mark_index(r, place->index, hy_rank(place->tensor));
      continue;
    }
    for (int i = 0; i < hy_operand_count(op); i++)
      mark(r, hy_definer(hy_operand(op, i)));
  }
}

static void map_operands(Replay *r, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!hy_map_get(&r->map, hy_operand(op, i).ptr))
      hy_map_value(r->sweep->arena, &r->map, hy_operand(op, i), hy_recall(r->sweep, hy_operand(op, i)));
}

static HyLinear *replayed(Replay *r, const HyLinear *index, int count) {
  return hy_recall_index(r->sweep, &r->map, index, count);
}

static HyLinear not_negative(HyBuilder *b, HyLinear x) {
  if (!x.count)
    return hy_linear_constant(x.constant < 0 ? 0 : x.constant);
  MlirValue value = hy_linear_value(b, x);
  return hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_MAXSI, value, hy_index(b, 0)));
}

static void declare_tape(Replay *r, HyBuilder b, HyTape *tape) {
  HyLinears sizes = {0};
  HY_EACH (axis, tape->axes)
    HY_PUSH(b.arena, &sizes,
            axis->is_measured ? hy_linear_atom(b.arena, hy_load(&b, (MlirValue){hy_map_get(r->longest, axis)}, NULL))
                              : not_negative(&b, *replayed(r, &axis->extent, 1)));
  MlirValue tensor = tape->tensor->value;
  for (int axis = 0; !tape->load && axis < hy_rank(tensor); axis++)
    HY_PUSH(b.arena, &sizes, hy_sizes(&b, hy_mapped(&r->map, tensor))[axis]);
  b.location = hy_named_after(&b, "tape_", tensor);
  MlirValue room = hy_temporary(&b, hy_element_type(hy_type(tensor)), sizes.count, sizes.items);
  HY_EACH (axis, tape->axes)
    if (axis->is_ample)
      hy_set_flag(hy_definer(room), HY_ATTR_UNINITIALIZED);
  hy_replace(hy_definer(tape->room), room);
  tape->room = room;
}

static void record(Replay *r, HyBuilder b, const HyTape *tape) {
  MlirValue tensor = hy_mapped(&r->map, tape->tensor->value);
  HyLinear *index = HY_NEW(b.arena, HyLinear, tape->axes.count + hy_rank(tensor));
  for (int i = 0; i < tape->axes.count; i++) {
    const HyTapeAxis *axis = &tape->axes.items[i];
    HyLinear offset = hy_linear_add(b.arena, hy_linear_atom(b.arena, hy_variable(axis->loop)), -1, axis->origin);
    index[i] = *replayed(r, &offset, 1);
  }
  const HyLinear *element = index + tape->axes.count;
  if (tape->load)
    element = replayed(r, tape->load->index, tape->load->rank);
  else
    hy_open_box(&b, hy_rank(tensor), NULL, hy_sizes(&b, tensor), index + tape->axes.count);
  hy_store(&b, hy_load(&b, tensor, element), tape->room, index);
}

static void measure(Replay *r, HyBuilder *b, MlirOperation loop) {
  HY_EACH (tape, r->frame->tapes)
    HY_EACH (axis, (*tape)->axes) {
      if (!axis->is_measured || axis->loop.ptr != loop.ptr)
        continue;
      HyBounds bounds = hy_bounds(b->arena, loop);
      bounds.upper.items = replayed(r, bounds.upper.items, bounds.upper.count);
      MlirValue start = hy_linear_value(b, *replayed(r, &axis->origin, 1));
      MlirValue stop = hy_binary(b, HY_ARITH_MAXSI, hy_linear_value(b, hy_upper_bound(b, bounds)), start);
      MlirValue trips = hy_binary(b, HY_ARITH_SUBI, stop, start);
      MlirValue longest = {hy_map_get(r->longest, axis)};
      hy_store(b, hy_binary(b, HY_ARITH_MAXSI, hy_load(b, longest, NULL), trips), longest, NULL);
    }
}

static void declare_tensor(Replay *r, HyBuilder *b, MlirValue value) {
  const HyTensor *tensor = hy_tensor(r->sweep, value);
  bool is_awaited = !r->is_measure && hy_frame_of(r->sweep, value) == r->frame && tensor->replayed.ptr;
  MlirValue copy = is_awaited ? tensor->replayed : hy_temporary_like(b, "", value, hy_element_type(hy_type(value)));
  MlirOperation declaration = hy_definer(copy);
  for (int i = 0; i < hy_operand_count(declaration); i++)
    mlirOperationSetOperand(declaration, i, hy_mapped(&r->map, hy_operand(declaration, i)));
  hy_insert(b, declaration);
  hy_map_value(b->arena, &r->map, value, copy);
}

static void emit_block(Replay *r, HyBuilder b, MlirBlock block);

static void emit(Replay *r, HyBuilder *b, MlirOperation op) {
  const HyPlace *place = hy_map_get(&r->outside, op.ptr);
  if (place) {
    MlirValue value = hy_load(b, place->tensor, replayed(r, place->index, hy_rank(place->tensor)));
    hy_map_value(b->arena, &r->map, hy_result(op), value);
    return;
  }
  map_operands(r, op);
  if (hy_is_loop(op)) {
    if (r->is_measure)
      measure(r, b, op);
    emit_block(r, hy_at_end(b->arena, hy_body(hy_clone_empty_loop(b, op, &r->map))), hy_body(op));
  } else if (hy_is(op, HY_SCF_IF)) {
    MlirOperation branch = hy_if(b, hy_mapped(&r->map, hy_operand(op, 0)), (HyTypeSpan){0}, hy_block(op, 1).ptr);
    for (int arm = 0; arm < 2 && hy_block(op, arm).ptr; arm++)
      emit_block(r, hy_at_end(b->arena, hy_block(branch, arm)), hy_block(op, arm));
  } else if (hy_result_count(op) && mlirTypeIsAMemRef(hy_type(hy_result(op)))) {
    declare_tensor(r, b, hy_result(op));
  } else {
    hy_clone(b, op, &r->map);
  }
}

static void emit_block(Replay *r, HyBuilder b, MlirBlock block) {
  HY_EACH_OP (op, block) {
    b.location = mlirOperationGetLocation(op);
    const HyTapes *declared = hy_map_get(&r->declarations, op.ptr);
    const HyTapes *recorded = hy_map_get(&r->records, op.ptr);
    for (int i = 0; declared && i < declared->count; i++)
      declare_tape(r, b, declared->items[i]);
    for (int i = 0; recorded && i < recorded->count; i++)
      record(r, b, recorded->items[i]);
    if (hy_map_get(&r->marks, op.ptr))
      emit(r, &b, op);
  }
}

static void file_under(HyArena *arena, HyMap *map, MlirOperation op, HyTape *tape) {
  HyTapes *tapes = hy_map_get(map, op.ptr);
  if (!tapes) {
    tapes = HY_NEW(arena, HyTapes, 1);
    hy_map_put(arena, map, op.ptr, tapes);
  }
  HY_PUSH(arena, tapes, tape);
}

static void mark_tape(Replay *r, HyTape *tape) {
  file_under(r->sweep->arena, &r->records, tape->anchor, tape);
  file_under(r->sweep->arena, &r->declarations, hy_statement_in(r->frame->forward, tape->anchor), tape);
  mark(r, hy_parent(tape->anchor));
  mark_stores(r, tape->tensor, tape->replayed_until);
  if (tape->load)
    mark_index(r, tape->load->index, tape->load->rank);
}

/* A kernel that would fail has no gradient, so the outermost replay makes all of its checks. */
static void mark_checks(Replay *r) {
  HyOps checks = hy_collect(r->sweep->arena, r->sweep->kernel, HY_HYBRID_CHECK);
  HY_EACH (check, checks)
    mark(r, *check);
}

void hy_replay(HySweep *sweep, HyFrame *frame) {
  HyArena *arena = sweep->arena;
  HyBuilder b = hy_at_start(arena, frame->backward);
  MlirOperation end = hy_definer(hy_bool(&b, true)); /* What stands after it may move or go. */
  b = hy_before(arena, end);
  HyMap longest = {0};
  Replay lengths = {.sweep = sweep, .frame = frame, .is_measure = true, .longest = &longest};
  Replay values = {.sweep = sweep, .frame = frame, .longest = &longest};
  HY_EACH (tape, frame->tapes) {
    mark_tape(&values, *tape);
    HY_EACH (axis, (*tape)->axes)
      if (axis->is_measured) {
        hy_map_put(arena, &longest, axis, hy_temporary(&b, hy_index_type(&b), 0, NULL).ptr);
        mark(&lengths, axis->loop);
      }
  }
  HY_EACH (tensor, frame->replayed)
    mark_stores(&values, *tensor, (*tensor)->replayed_until);
  if (frame->forward.ptr == hy_body(sweep->kernel).ptr)
    mark_checks(&values);
  for (Replay *const *r = (Replay *[]){&lengths, &values, NULL}; *r; r++) {
    mark_inputs(*r);
    emit_block(*r, b, frame->forward);
  }
  hy_erase(end);
}
