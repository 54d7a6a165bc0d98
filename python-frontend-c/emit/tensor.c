/* Tensors: declaring them, viewing them, and reading and writing their elements. */
#include "python-frontend-c/emit/emitter.h"

#include <inttypes.h>

MlirValue hy_emit_allocate(HyBuilder *b, const char *name, MlirType type, HyValueSpan sizes) {
  HyOpParts parts = {
      .operands = sizes, .results = HY_TYPES(type), .attributes = HY_ATTRS({HY_ATTR_NAME, hy_string_attr(b, name)})};
  return hy_build_value(b, HY_HYBRID_ALLOCATE, parts);
}

MlirValue hy_emit_load(HyEmitter *e, MlirValue memref, const MlirValue *indices) {
  MlirValue operands[HY_MAX_RANK + 1] = {memref};
  int rank = hy_rank(memref);
  for (int axis = 0; axis < rank; axis++)
    operands[axis + 1] = indices[axis];
  MlirType element = mlirShapedTypeGetElementType(hy_type(memref));
  return hy_build_value(hy_here(e), HY_HYBRID_LOAD, (HyOpParts){{operands, rank + 1}, HY_TYPES(element)});
}

void hy_emit_store(HyEmitter *e, MlirValue value, MlirValue memref, const MlirValue *indices) {
  MlirValue operands[HY_MAX_RANK + 2] = {value, memref};
  int rank = hy_rank(memref);
  for (int axis = 0; axis < rank; axis++)
    operands[axis + 2] = indices[axis];
  hy_build(hy_here(e), HY_HYBRID_STORE, (HyOpParts){.operands = {operands, rank + 2}});
  e->pass.effects++;
}

static HyObject tensor_object(HyEmitter *e, HyTensor tensor) {
  return (HyObject){.kind = HY_OBJECT_TENSOR, .tensor = hy_copy(&e->pass.arena, &tensor, sizeof tensor)};
}

HyObject hy_whole_tensor(HyEmitter *e, HyStorage *storage, const HyObject *sizes) {
  HyAxis *axes = HY_NEW(&e->pass.arena, HyAxis, storage->rank);
  for (int axis = 0; axis < storage->rank; axis++)
    axes[axis] = (HyAxis){HY_AXIS_WHOLE, hy_weak_int(0), sizes[axis], 1};
  storage->result = -1;
  return tensor_object(e, (HyTensor){storage, axes, storage->rank, false});
}

static HyObject declared_size(HyEmitter *e, HyObject given, bool is_output) {
  HyObject size = hy_as_index(e, given, "a size");
  if (hy_failed(size))
    return size;
  if (is_output && size.varies) {
    hy_ask_to_specialise(e, &size);
    return hy_refuse(e, hy_node_of(e, &size),
                     "the shape of an output cannot depend on tensor data, or on a loop other than const_range");
  }
  if (size.known == HY_AT_COMPILE_TIME && size.integer < 0 && !e->pass.loop_depth && !e->pass.branch_depth)
    return hy_refuse(e, hy_node_of(e, &size), "a size cannot be negative, but this is %" PRId64, size.integer);
  hy_demand(e, hy_do_test(e, size, HY_GREATER_EQUAL, 0), "ValueError", "a size cannot be negative, but this is {}",
            &size);

  size.influence = NULL;
  return size;
}

/* A size that cannot be, alone or with those before it, is left to fail at run time: the code may never run. */
static MlirValue emit_declaration(HyEmitter *e, const HyStorage *storage, const HyObject *sizes) {
  int64_t shape[HY_MAX_RANK];
  MlirValue dynamic[HY_MAX_RANK];
  int dynamic_count = 0;
  int64_t room = INT64_MAX / 64;
  for (int axis = 0; axis < storage->rank; axis++) {
    bool is_static = sizes[axis].known && sizes[axis].integer >= 0 && sizes[axis].integer <= room;
    shape[axis] = is_static ? sizes[axis].integer : HY_DYNAMIC;
    if (!is_static)
      dynamic[dynamic_count++] = hy_ir_value(e, sizes[axis]);
    else if (shape[axis])
      room /= shape[axis];
  }
  MlirType type = mlirMemRefTypeContiguousGet(hy_ir_type(e, hy_typed(storage->dtype)), storage->rank, shape,
                                              mlirAttributeGetNull());
  HyBuilder b = hy_here_named(e, storage->name);
  e->pass.effects++;
  return hy_emit_allocate(&b, storage->name, type, (HyValueSpan){dynamic, dynamic_count});
}

/* Everything starts as an `allocate`; those that the kernel returns become outputs at the end. */
HyObject hy_declare_tensor(HyEmitter *e, HyObject shape, HyDtype dtype, bool is_output) {
  if (shape.kind == HY_OBJECT_NUMBER)
    return hy_refuse(e, hy_node_of(e, &shape), "a shape is a tuple; write (%s,)", hy_spell(e, &shape));
  if (shape.kind != HY_OBJECT_TUPLE)
    return hy_refuse_object(e, &shape, "a shape, which is a tuple,");
  if (shape.count > HY_MAX_RANK)
    return hy_refuse(e, hy_node_of(e, &shape), "a tensor has at most %d axes, not %d", HY_MAX_RANK, shape.count);
  bool is_outermost = !e->pass.loop_depth && !e->pass.branch_depth;
  is_output &= !e->pass.frame->caller;
  if (is_output && !is_outermost)
    return hy_refuse(e, NULL,
                     "an output cannot be declared in a loop or under a run-time condition; for a temporary, "
                     "use allocate");
  HyStorage *storage = HY_NEW(&e->pass.arena, HyStorage, 1);
  *storage = (HyStorage){.dtype = dtype,
                         .rank = shape.count,
                         .parameter = -1,
                         .name = e->pass.tensor_name,
                         .declaration = e->pass.node,
                         .can_be_output = is_outermost};
  HyObject *sizes = HY_NEW(&e->pass.arena, HyObject, shape.count);
  for (int axis = 0; axis < shape.count; axis++) {
    sizes[axis] = declared_size(e, shape.items[axis], is_output);
    if (hy_failed(sizes[axis]))
      return HY_FAILED;
    storage->can_be_output &= !sizes[axis].varies;
  }
  storage->memref = emit_declaration(e, storage, sizes);
  if (is_output)
    HY_PUSH(&e->pass.arena, &e->pass.outputs, storage);
  return hy_whole_tensor(e, storage, sizes);
}

HyObject hy_tensor_shape(HyEmitter *e, const HyTensor *tensor) {
  HyObject *sizes = HY_NEW(&e->pass.arena, HyObject, tensor->rank);
  for (int axis = 0, count = 0; axis < tensor->storage->rank; axis++)
    if (tensor->axes[axis].use != HY_AXIS_FIXED)
      sizes[count++] = tensor->axes[axis].size;
  return hy_make_tuple(e, sizes, tensor->rank);
}

/* The storage's index for a position along the axis. */
static HyObject beneath(HyEmitter *e, const HyAxis *axis, HyObject position) {
  return hy_do(e, HY_DO_ADD, axis->start, hy_do(e, HY_DO_MULTIPLY, position, hy_weak_int(axis->step)));
}

static HyObject checked_index(HyEmitter *e, HyObject index, HyObject size, const HyObject *tensor, int position) {
  HyInterval range = hy_interval_of(index);
  if (range.low >= 0 && range.high < hy_interval_of(size).low)
    return index;
  const char *what = hy_format(&e->pass.arena, "axis %d of '%s'", position, hy_spell(e, tensor));
  MlirValue operands[] = {hy_ir_value(e, index), HY_NO_VALUE};
  operands[1] = hy_ir_value(e, size);
  HyBuilder *b = hy_here(e);
  HyOpParts parts = {{operands, 2}, HY_TYPES(hy_index_type(b)), HY_ATTRS({HY_ATTR_WHAT, hy_string_attr(b, what)})};
  e->pass.effects++;
  return hy_made_from(hy_computed(HY_WEAK_INT, hy_build_value(b, HY_HYBRID_CHECK_INDEX, parts), index), size);
}

static bool fix_axis(HyEmitter *e, HyAxis *axis, HyObject given, const HyObject *tensor, int position) {
  HyObject index = hy_as_index(e, given, "an index");
  if (hy_failed(index))
    return false;
  /* One that reaches back past the start is kept, so that the error shows what was written. */
  if (given.is_literal && index.integer < 0 && !(axis->size.known && axis->size.integer + index.integer < 0))
    index = hy_do(e, HY_DO_ADD, axis->size, index);
  if (axis->use == HY_AXIS_SLICED)
    index = beneath(e, axis, checked_index(e, index, axis->size, tensor, position));
  *axis = (HyAxis){.use = HY_AXIS_FIXED, .start = index};
  return true;
}

/* The greater of two weak integers, or the lesser, with no operation if their intervals settle it. */
static HyObject extreme(HyEmitter *e, HyPrimitive which, HyObject x, HyObject y) {
  HyObject keeps_x = hy_do_compare(e, which == HY_DO_MAX ? HY_GREATER_EQUAL : HY_LESS_EQUAL, x, y);
  return keeps_x.known ? hy_do_select(e, keeps_x, x, y) : hy_do(e, which, x, y);
}

/* A bound as Python clamps it. A missing one is the far end of the axis if `is_high`, or else the near end. */
static HyObject slice_bound(HyEmitter *e, HyObject given, HyObject size, bool is_backward, bool is_high) {
  HyObject low = hy_weak_int(-is_backward);
  HyObject high = hy_do(e, HY_DO_ADD, size, low);
  if (given.kind == HY_OBJECT_NONE)
    return is_high ? high : low;
  HyObject bound = hy_as_index(e, given, "a bound of a slice");
  if (hy_failed(bound))
    return bound;
  HyObject from_end = extreme(e, HY_DO_MAX, hy_do(e, HY_DO_ADD, bound, size), low);
  HyObject from_start = extreme(e, HY_DO_MIN, bound, high);
  return hy_do_select(e, hy_do_test(e, bound, HY_LESS, 0), from_end, from_start);
}

/* `parts` holds the start, the stop and the step. */
static bool slice_axis(HyEmitter *e, HyAxis *axis, const HyObject *parts) {
  int64_t step = 1;
  if (parts[2].kind != HY_OBJECT_NONE && !hy_as_constant(e, parts[2], "a slice's step", &step))
    return false;
  if (!step) {
    hy_refuse(e, hy_node_of(e, &parts[2]), "a slice's step cannot be 0");
    return false;
  }
  if (step == 1 && parts[0].kind == HY_OBJECT_NONE && parts[1].kind == HY_OBJECT_NONE)
    return true;
  step = step == INT64_MIN ? -INT64_MAX : step;
  HyObject start = slice_bound(e, parts[0], axis->size, step < 0, step < 0);
  HyObject stop = slice_bound(e, parts[1], axis->size, step < 0, step > 0);
  if (hy_failed(start) || hy_failed(stop))
    return false;
  HyObject span = step > 0 ? hy_do(e, HY_DO_SUBTRACT, stop, start) : hy_do(e, HY_DO_SUBTRACT, start, stop);
  HyObject size = hy_ceil_divide(e, extreme(e, HY_DO_MAX, span, hy_weak_int(0)), hy_weak_int(step < 0 ? -step : step));
  size.influence = NULL;
  *axis = (HyAxis){HY_AXIS_SLICED, beneath(e, axis, start), size, (int64_t)((uint64_t)axis->step * (uint64_t)step)};
  return true;
}

typedef struct Subscript {
  bool is_slice;
  HyObject parts[3];
} Subscript;

typedef HY_LIST(Subscript) Subscripts;

static void add_slice(HyEmitter *e, const HyNode *node, Subscripts *subscripts) {
  const HyNode *parts[] = {node->a, node->b, node->c};
  Subscript slice = {.is_slice = true};
  for (int i = 0; i < 3; i++)
    slice.parts[i] = parts[i] ? hy_evaluate(e, parts[i]) : HY_NONE;
  HY_PUSH(&e->pass.arena, subscripts, slice);
}

static void add_indices(HyEmitter *e, const HyObject *indices, int count, Subscripts *subscripts) {
  for (int i = 0; i < count; i++)
    HY_PUSH(&e->pass.arena, subscripts, (Subscript){.parts = {indices[i]}});
}

/* False if one of them failed, since it might have been a tuple. */
static bool evaluate_subscripts(HyEmitter *e, const HyNode *index, Subscripts *subscripts) {
  bool is_list = index->kind == HY_NODE_TUPLE;
  bool is_sound = true;
  for (const HyNode *item = is_list ? index->a : index; item; item = is_list ? item->next : NULL) {
    if (item->kind == HY_NODE_SLICE) {
      add_slice(e, item, subscripts);
      continue;
    }
    HyObjects values = {0};
    hy_evaluate_into(e, item, &values);
    is_sound &= !values.count || !hy_failed(values.items[0]);
    if (!is_list && values.items[0].kind == HY_OBJECT_TUPLE)
      add_indices(e, values.items[0].items, values.items[0].count, subscripts);
    else
      add_indices(e, values.items, values.count, subscripts);
  }
  return is_sound;
}

HyObject hy_tensor_subscript(HyEmitter *e, HyObject tensor, const HyNode *index) {
  Subscripts subscripts = {0};
  if (!evaluate_subscripts(e, index, &subscripts) || hy_failed(tensor))
    return HY_FAILED;
  HyTensor view = *tensor.tensor;
  if (subscripts.count > view.rank)
    return hy_refuse(e, NULL, "too many indices: '%s' has rank %d, but %d %s given", hy_spell(e, &tensor), view.rank,
                     subscripts.count, subscripts.count == 1 ? "is" : "are");
  HyAxis *axes = hy_copy(&e->pass.arena, view.axes, sizeof(HyAxis) * (size_t)view.storage->rank);
  bool is_sound = true;
  for (int axis = 0, position = 0; position < subscripts.count; axis++) {
    if (axes[axis].use == HY_AXIS_FIXED)
      continue;
    const Subscript *subscript = &subscripts.items[position];
    is_sound &= subscript->is_slice ? slice_axis(e, &axes[axis], subscript->parts)
                                    : fix_axis(e, &axes[axis], subscript->parts[0], &tensor, position);
    view.rank -= !subscript->is_slice;
    position++;
  }
  view.axes = axes;
  view.is_view = true;
  return is_sound ? tensor_object(e, view) : HY_FAILED;
}

HyElement hy_element_of(HyEmitter *e, const HyTensor *tensor) {
  HyElement element = {tensor->storage, HY_NEW(&e->pass.arena, MlirValue, tensor->storage->rank)};
  for (int axis = 0; axis < tensor->storage->rank; axis++)
    element.indices[axis] = hy_ir_value(e, tensor->axes[axis].start);
  return element;
}

HyObject hy_load_element(HyEmitter *e, HyElement element) {
  e->pass.effects++;
  return hy_run_time_number(hy_typed(element.storage->dtype),
                            hy_emit_load(e, element.storage->memref, element.indices));
}

void hy_store_element(HyEmitter *e, HyElement element, HyObject value) {
  const HyStorage *storage = element.storage;
  value = hy_as_element(e, value, storage->dtype, storage->name);
  if (hy_failed(value))
    return;
  if (storage->parameter >= 0)
    e->parameters[storage->parameter].is_written = true;
  hy_emit_store(e, hy_ir_value(e, value), storage->memref, element.indices);
}
