/* Indices, slices, and arrays of indices or of bools. */
#include "python-frontend-c/arrays/array.h"

typedef struct Subscript {
  enum { INDEX, SLICE, NEW_AXIS, ELLIPSIS, INDEX_ARRAY, MASK } kind;
  HyObject parts[3];
} Subscript;

typedef HY_LIST(Subscript) Subscripts;

/* A view in the making. */
typedef struct Cut {
  const HyObject *base;
  HyReach reaches[HY_MAX_RANK];
  HyShape shape;
} Cut;

static Cut *start_cut(HyEmitter *e, const HyObject *base) {
  Cut *cut = HY_NEW(&e->pass.arena, Cut, 1);
  cut->base = base;
  return cut;
}

static void keep_axis(Cut *cut, int axis) {
  cut->reaches[axis] = hy_whole_reach(cut->shape.rank);
  cut->shape.sizes[cut->shape.rank++] = cut->base->tensor->sizes[axis];
}

static HyObject finish_cut(HyEmitter *e, const Cut *cut) {
  return hy_view(e, cut->base->tensor, cut->reaches, cut->shape.rank, cut->shape.sizes);
}

/* Single indices */

/* True if a load or a store will itself check an index along this axis. */
static bool checks_itself(const HyTensor *tensor, int axis) {
  for (int inner = 0; inner < tensor->storage->rank; inner++)
    if (tensor->axes[inner].along == axis)
      return tensor->axes[inner].is_whole && tensor->storage->kind == HY_IN_MEMORY && !tensor->storage->slack;
  return false;
}

static HyObject checked_index(HyEmitter *e, HyObject index, const HyObject *tensor, int axis) {
  HyObject size = tensor->tensor->sizes[axis];
  HyInterval range = hy_interval_of(index);
  if (checks_itself(tensor->tensor, axis) || (range.low >= 0 && range.high < hy_interval_of(size).low))
    return index;
  const char *what = hy_format(&e->pass.arena, "axis %d of '%s'", axis, hy_spell(e, tensor));
  MlirValue operands[] = {hy_ir_value(e, index), HY_NO_VALUE};
  operands[1] = hy_ir_value(e, size);
  HyBuilder *b = hy_here(e);
  HyOpParts parts = {{operands, 2}, HY_TYPES(hy_index_type(b)), HY_ATTRS({HY_ATTR_WHAT, hy_string_attr(b, what)})};
  e->pass.effects++;
  return hy_made_from(hy_computed(HY_WEAK_INT, hy_build_value(b, HY_HYBRID_CHECK_INDEX, parts), index), size);
}

/* One that reaches back past the start is kept, so that the error shows what was written. */
static HyObject position_for(HyEmitter *e, HyObject given, HyObject size) {
  HyObject index = hy_as_index(e, given, "an index");
  if (!hy_failed(index) && given.is_literal && index.integer < 0 && !(size.known && size.integer + index.integer < 0))
    return hy_do(e, HY_DO_ADD, size, index);
  return index;
}

static bool fix_axis(HyEmitter *e, Cut *cut, int axis, HyObject given) {
  HyObject index = position_for(e, given, cut->base->tensor->sizes[axis]);
  if (!hy_failed(index))
    cut->reaches[axis] = hy_fixed_reach(checked_index(e, index, cut->base, axis));
  return !hy_failed(index);
}

/* Slices */

/* A bound as Python clamps it, between `low` and `high`. A missing one is `otherwise`. */
static HyObject slice_bound(HyEmitter *e, HyObject bound, HyObject size, HyObject low, HyObject otherwise) {
  if (bound.kind == HY_OBJECT_NONE)
    return otherwise;
  HyObject from_start = hy_extreme_size(e, HY_DO_MIN, bound, hy_do(e, HY_DO_ADD, size, low));
  HyObject counts_up = hy_is_at_most(e, hy_weak_int(0), bound);
  if (hy_equals_int(counts_up, 1))
    return hy_made_from(from_start, counts_up);
  return hy_do_select(e, counts_up, from_start, hy_extreme_size(e, HY_DO_MAX, hy_do(e, HY_DO_ADD, bound, size), low));
}

static bool is_modest(HyObject bound) {
  return bound.kind == HY_OBJECT_NUMBER && bound.known && bound.integer > INT32_MIN && bound.integer < INT32_MAX;
}

/* Going forwards, a start past the end or a stop before the start only empties the slice. Leaving those unclamped
 * gives `x[1:-1]` and `x[2:]` the same size. */
static HyObject forward_span(HyEmitter *e, const HyObject *parts, HyObject size, HyObject *start) {
  HyObject zero = hy_weak_int(0);
  *start = parts[0].kind == HY_OBJECT_NONE ? zero : parts[0];
  if (!hy_equals_int(hy_is_at_most(e, zero, *start), 1))
    *start = slice_bound(e, *start, size, zero, zero);
  bool is_short = is_modest(*start) && is_modest(parts[1]) && parts[1].integer < 0;
  HyObject stop = is_short ? hy_do(e, HY_DO_ADD, size, parts[1]) : slice_bound(e, parts[1], size, zero, size);
  return hy_do(e, HY_DO_SUBTRACT, stop, *start);
}

static HyObject any_span(HyEmitter *e, const HyObject *parts, HyObject size, HyObject is_backward, HyObject *start) {
  HyObject low = hy_do_select(e, is_backward, hy_weak_int(-1), hy_weak_int(0));
  HyObject high = hy_do(e, HY_DO_ADD, size, low);
  *start = slice_bound(e, parts[0], size, low, hy_do_select(e, is_backward, high, low));
  HyObject stop = slice_bound(e, parts[1], size, low, hy_do_select(e, is_backward, low, high));
  return hy_do_select(e, is_backward, hy_do(e, HY_DO_SUBTRACT, *start, stop), hy_do(e, HY_DO_SUBTRACT, stop, *start));
}

static HyObject slice_step(HyEmitter *e, HyObject step) {
  if (step.kind == HY_OBJECT_NONE)
    return hy_weak_int(1);
  if (step.known == HY_AT_COMPILE_TIME && !step.integer)
    return hy_refuse(e, hy_node_of(e, &step), "a slice's step cannot be 0");
  step = hy_guard(e, hy_do_test(e, step, HY_NOT_EQUAL, 0), "ValueError", "a slice's step cannot be 0", step);
  return hy_extreme_size(e, HY_DO_MAX, step, hy_weak_int(-INT64_MAX));
}

/* `given` holds the start, the stop and the step. */
static bool slice_axis(HyEmitter *e, Cut *cut, int axis, const HyObject *given) {
  HyObject parts[3];
  for (int i = 0; i < 3; i++) {
    parts[i] = given[i].kind == HY_OBJECT_NONE
                   ? given[i]
                   : hy_as_index(e, given[i], i < 2 ? "a bound of a slice" : "a slice's step");
    parts[i].influence = NULL;
    if (hy_failed(parts[i]))
      return false;
  }
  HyObject step = slice_step(e, parts[2]);
  if (hy_failed(step))
    return false;
  keep_axis(cut, axis);
  if (hy_equals_int(step, 1) && parts[0].kind == HY_OBJECT_NONE && parts[1].kind == HY_OBJECT_NONE &&
      step.known == HY_AT_COMPILE_TIME)
    return true;
  HyObject *size = &cut->shape.sizes[cut->shape.rank - 1];
  HyObject start, is_backward = hy_do_test(e, step, HY_LESS, 0);
  HyObject span = hy_equals_int(is_backward, 0) ? forward_span(e, parts, *size, &start)
                                                : any_span(e, parts, *size, is_backward, &start);
  HyObject stride = hy_do_select(e, is_backward, hy_do_negate(e, step), step);
  *size = hy_made_from(hy_size_of_span(e, span), step);
  if (!hy_equals_int(stride, 1))
    *size = hy_size_of_span(e, hy_ceil_divide(e, *size, stride));
  hy_note_limit(e, *size, cut->base->tensor->sizes[axis]);
  cut->reaches[axis] = (HyReach){cut->shape.rank - 1, false, start, step};
  return true;
}

/* Arrays of indices. The first operand has an axis for each, from `axis` on, and their common shape stands there. */

static const HyObject *locate_gathered(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  const HyObject *base = &self->operands[0];
  int arrays = self->count - 1, common = self->rank - base->tensor->rank + arrays;
  HyObject *inner = HY_NEW(&e->pass.arena, HyObject, base->tensor->rank);
  for (int axis = 0; axis < base->tensor->rank; axis++) {
    int which = axis - self->axis;
    if (which < 0 || which >= arrays) {
      inner[axis] = index[which < 0 ? axis : axis - arrays + common];
      continue;
    }
    HyObject position = hy_load_at(e, self->operands[1 + which].tensor, index + self->axis);
    inner[axis] = checked_index(e, hy_as_index(e, position, "an index"), base, axis);
  }
  return inner;
}

bool hy_is_scatter(const HyTensor *tensor) {
  return tensor->storage->locate == locate_gathered;
}

const HyTensor *hy_with_copied_indices(HyEmitter *e, const HyTensor *target) {
  if (!hy_is_scatter(target))
    return target;
  HyStorage *storage = hy_copy(&e->pass.arena, target->storage, sizeof *storage);
  HyObject *operands = hy_copy(&e->pass.arena, storage->operands, sizeof *operands * (size_t)storage->count);
  for (int i = 1; i < storage->count; i++)
    operands[i].tensor = hy_temporary_copy(e, operands[i].tensor);
  storage->operands = operands;
  return hy_whole_tensor(e, storage).tensor;
}

/* Moves those axes together, to start at `first`. */
static HyObject with_axes_at(HyEmitter *e, const HyObject *view, const bool *is_indexed, int first) {
  Cut *cut = start_cut(e, view);
  for (int round = 0; round < 3; round++)
    for (int axis = 0; axis < view->tensor->rank; axis++)
      if (round == (is_indexed[axis] ? 1 : axis < first ? 0 : 2))
        keep_axis(cut, axis);
  HyObject moved = finish_cut(e, cut);
  moved.node = view->node;
  moved.source = view->source;
  return moved;
}

static HyObject gather(HyEmitter *e, HyObject view, const HyObjects *arrays, int first) {
  HyShape *common = HY_NEW(&e->pass.arena, HyShape, 2), *shape = common + 1;
  HY_EACH (array, *arrays)
    hy_widen_shape(e, common, array->tensor);
  if (view.tensor->rank - arrays->count + common->rank > HY_MAX_RANK)
    return hy_refuse(e, NULL, "a tensor has at most %d axes", HY_MAX_RANK);
  for (int axis = 0; axis < view.tensor->rank; axis++) {
    for (int inner = 0; axis == first && inner < common->rank; inner++)
      shape->sizes[shape->rank++] = common->sizes[inner];
    if (axis < first || axis >= first + arrays->count)
      shape->sizes[shape->rank++] = view.tensor->sizes[axis];
  }
  HyStorage *storage = hy_new_storage(e, HY_RESHAPED, hy_dtype_of(view.tensor), shape->rank, shape->sizes);
  HyObject *operands = HY_NEW(&e->pass.arena, HyObject, 1 + arrays->count);
  operands[0] = view;
  hy_keep_in_memory(e, view.tensor);
  for (int i = 0; i < arrays->count; i++)
    operands[1 + i] = hy_broadcast_to(e, arrays->items[i].tensor, common->rank, common->sizes);
  storage->name = view.tensor->storage->name;
  storage->locate = locate_gathered;
  storage->operands = operands;
  storage->count = 1 + arrays->count;
  storage->axis = first;
  return hy_finish_computed(e, storage);
}

/* As in NumPy, the arrays' shape takes their place if they and the numbers all stand together, and else goes first. */
static bool stand_together(const Subscripts *subscripts) {
  int runs = 0;
  bool was_index = false;
  HY_EACH (subscript, *subscripts) {
    bool is_index = subscript->kind == INDEX || subscript->kind == INDEX_ARRAY;
    runs += is_index && !was_index;
    was_index = is_index;
  }
  return runs == 1;
}

/* Whole subscripts */

/* The mask stands for the axes from `first` on. */
static HyObject with_mask(HyEmitter *e, HyObject view, const HyTensor *mask, int first) {
  for (int axis = 0; axis < mask->rank; axis++)
    hy_demand_same_size(e, mask->sizes[axis], view.tensor->sizes[first + axis],
                        "a mask of size {} does not fit an axis of size {}");
  HyReach reaches[HY_MAX_RANK];
  for (int axis = 0; axis < mask->rank; axis++)
    reaches[axis] = hy_whole_reach(first + axis);
  mask = first ? hy_view(e, mask, reaches, first + mask->rank, view.tensor->sizes).tensor : mask;
  HyTensor *masked = hy_copy(&e->pass.arena, view.tensor, sizeof *masked);
  masked->mask = mask;
  return hy_tensor_object(masked);
}

static int axes_taken(const Subscript *subscript) {
  if (subscript->kind == MASK)
    return subscript->parts[0].tensor->rank;
  return subscript->kind != NEW_AXIS && subscript->kind != ELLIPSIS;
}

/* The axes that an ellipsis, or the end of the index, stands for; or -1 after an error. */
static int count_spare_axes(HyEmitter *e, const HyObject *tensor, const Subscripts *subscripts) {
  int taken = 0, ellipses = 0, rank = tensor->tensor->rank, masks = 0, arrays = 0;
  HY_EACH (subscript, *subscripts) {
    taken += axes_taken(subscript);
    ellipses += subscript->kind == ELLIPSIS;
    masks += subscript->kind == MASK;
    arrays += subscript->kind == INDEX_ARRAY;
    rank += (subscript->kind == NEW_AXIS) - (subscript->kind == INDEX);
  }
  if (taken > tensor->tensor->rank)
    hy_refuse(e, NULL, "too many indices: '%s' has rank %d, but %d %s given", hy_spell(e, tensor), tensor->tensor->rank,
              taken, taken == 1 ? "is" : "are");
  else if (ellipses > 1)
    hy_refuse(e, NULL, "an index can have only one '...'");
  else if (masks && masks + arrays > 1)
    hy_refuse(e, NULL, "a mask must be the only array in an index; write np.where(mask, new, old)");
  else if (rank > HY_MAX_RANK)
    hy_refuse(e, NULL, "a tensor has at most %d axes, not %d", HY_MAX_RANK, rank);
  else
    return tensor->tensor->rank - taken;
  return -1;
}

static HyObject apply_subscripts(HyEmitter *e, const HyObject *tensor, const Subscripts *subscripts) {
  int spare = count_spare_axes(e, tensor, subscripts), axis = 0, first = -1;
  bool is_sound = spare >= 0, is_indexed[HY_MAX_RANK] = {0};
  Cut *cut = start_cut(e, tensor);
  HyObjects arrays = {0};
  for (int i = 0; i < subscripts->count && is_sound; i++) {
    const Subscript *subscript = &subscripts->items[i];
    if (subscript->kind == INDEX_ARRAY || subscript->kind == MASK) {
      first = first < 0 ? cut->shape.rank : first;
      is_indexed[cut->shape.rank] = true;
      HY_PUSH(&e->pass.arena, &arrays, subscript->parts[0]);
    }
    if (subscript->kind == INDEX)
      is_sound = fix_axis(e, cut, axis++, subscript->parts[0]);
    else if (subscript->kind == SLICE)
      is_sound = slice_axis(e, cut, axis++, subscript->parts);
    else if (subscript->kind == NEW_AXIS)
      cut->shape.sizes[cut->shape.rank++] = hy_weak_int(1);
    else
      for (int kept = subscript->kind == ELLIPSIS ? spare : axes_taken(subscript); kept > 0; kept--)
        keep_axis(cut, axis++);
  }
  if (!is_sound)
    return HY_FAILED;
  while (axis < tensor->tensor->rank)
    keep_axis(cut, axis++);
  HyObject view = finish_cut(e, cut);
  if (!arrays.count)
    return view;
  if (hy_dtype_of(arrays.items[0].tensor) == HY_BOOL)
    return with_mask(e, view, arrays.items[0].tensor, first);
  first = stand_together(subscripts) ? first : 0;
  view.node = tensor->node;
  view.source = tensor->source;
  return gather(e, with_axes_at(e, &view, is_indexed, first), &arrays, first);
}

static bool add_index(HyEmitter *e, HyObject index, Subscripts *subscripts) {
  Subscript subscript = {index.kind == HY_OBJECT_NONE ? NEW_AXIS : index.kind == HY_OBJECT_ELLIPSIS ? ELLIPSIS : INDEX};
  if (index.kind == HY_OBJECT_TUPLE || hy_is_array(&index)) {
    HyObject array = hy_as_array(e, index);
    HyDtype dtype = hy_failed(array) ? HY_BOOL : hy_dtype_of(array.tensor);
    index = dtype == HY_BOOL || hy_dtype_is_integer(dtype)
                ? array
                : hy_refuse_object(e, &index, "an array of integers or of bools");
    subscript.kind = dtype == HY_BOOL ? MASK : INDEX_ARRAY;
  }
  subscript.parts[0] = index;
  HY_PUSH(&e->pass.arena, subscripts, subscript);
  return !hy_failed(index);
}

static void add_slice(HyEmitter *e, const HyNode *node, Subscripts *subscripts) {
  const HyNode *parts[] = {node->a, node->b, node->c};
  Subscript slice = {SLICE};
  for (int i = 0; i < 3; i++)
    slice.parts[i] = parts[i] ? hy_evaluate(e, parts[i]) : HY_NONE;
  HY_PUSH(&e->pass.arena, subscripts, slice);
}

/* False if one of them failed, since it might have been a tuple. */
static bool evaluate_subscripts(HyEmitter *e, const HyNode *index, Subscripts *subscripts) {
  bool are_several = index->kind == HY_NODE_TUPLE && !index->is_list;
  bool is_sound = true;
  for (const HyNode *item = are_several ? index->a : index; item; item = are_several ? item->next : NULL) {
    if (item->kind == HY_NODE_SLICE) {
      add_slice(e, item, subscripts);
      continue;
    }
    HyObjects values = {0};
    hy_evaluate_into(e, item, &values);
    if (!are_several && !item->is_list && values.items[0].kind == HY_OBJECT_TUPLE)
      values = (HyObjects){(HyObject *)values.items[0].items, values.items[0].count};
    HY_EACH (value, values)
      is_sound &= add_index(e, *value, subscripts);
  }
  return is_sound;
}

HyObject hy_tensor_subscript(HyEmitter *e, HyObject tensor, const HyNode *index, bool is_target) {
  Subscripts subscripts = {0};
  if (!evaluate_subscripts(e, index, &subscripts) || hy_failed(tensor) || hy_failed(hy_as_array(e, tensor)))
    return HY_FAILED;
  HyObject view = apply_subscripts(e, &tensor, &subscripts);
  if (hy_failed(view) || is_target || !hy_is_scatter(view.tensor))
    return view;
  return hy_converted(e, view, hy_dtype_of(view.tensor));
}

HyObject hy_indexed_by(HyEmitter *e, HyObject tensor, const HyObject *indices, int count) {
  Subscripts subscripts = {0};
  for (int i = 0; i < count; i++)
    if (!add_index(e, indices[i], &subscripts))
      return HY_FAILED;
  return apply_subscripts(e, &tensor, &subscripts);
}

HyObject hy_row_at(HyEmitter *e, const HyTensor *tensor, HyObject position) {
  HyObject base = hy_tensor_object(tensor);
  Cut *cut = start_cut(e, &base);
  cut->reaches[0] = hy_fixed_reach(position);
  for (int axis = 1; axis < tensor->rank; axis++)
    keep_axis(cut, axis);
  HyObject row = finish_cut(e, cut);
  return row.tensor->rank ? row : hy_load_at(e, row.tensor, NULL);
}

HyObject hy_part_of(HyEmitter *e, const HyTensor *tensor, int axis, HyObject start, HyObject size) {
  HyObject base = hy_tensor_object(tensor);
  Cut *cut = start_cut(e, &base);
  for (int kept = 0; kept < tensor->rank; kept++)
    keep_axis(cut, kept);
  cut->reaches[axis] = (HyReach){axis, false, start, hy_weak_int(1)};
  cut->shape.sizes[axis] = size;
  return finish_cut(e, cut);
}
