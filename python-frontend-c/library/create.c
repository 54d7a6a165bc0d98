/* The functions that make arrays. */
#include "python-frontend-c/library/library.h"

bool hy_optional_dtype(HyEmitter *e, HyObject given, HyDtype *dtype) {
  return hy_is_none(given) || hy_as_dtype(e, given, dtype);
}

bool hy_read_flag(HyEmitter *e, HyObject given, const char *role, bool *flag) {
  int64_t value = *flag;
  bool is_sound = hy_is_none(given) || hy_as_constant(e, given, role, &value);
  *flag = value;
  return is_sound;
}

/* A shape that depends on data has no room to be copied to, so this output must be returned as it is. */
static bool can_be_output(HyEmitter *e, const HyShape *shape) {
  for (const HyObject *size = shape->sizes; size < shape->sizes + shape->rank; size++)
    if (size->varies) {
      hy_ask_to_specialise(e, size);
      hy_refuse(e, hy_node_of(e, size),
                "the shape of an output cannot depend on tensor data, or on a loop other than const_range");
      return false;
    }
  return true;
}

HyObject hy_declare_tensor(HyEmitter *e, HyObject given, HyDtype dtype, bool is_output) {
  is_output &= !e->pass.frame->caller;
  if (is_output && e->pass.loop_depth)
    return hy_refuse(e, NULL, "an output cannot be declared in a loop; for a temporary, use allocate");
  const HyShape *shape = hy_as_shape(e, given, true);
  if (!shape || (is_output && !can_be_output(e, shape)))
    return HY_FAILED;
  HyObject tensor = hy_new_array(e, dtype, shape->rank, shape->sizes);
  if (is_output && !e->pass.branch_depth && !hy_failed(tensor))
    HY_PUSH(&e->pass.arena, &e->pass.outputs, tensor.tensor->storage);
  return tensor;
}

/* A fill of None gives zeros. */
static HyObject make_filled(HyEmitter *e, const HyShape *shape, HyObject fill, HyDtype dtype) {
  if (!shape || hy_is_none(fill))
    return shape ? hy_new_array(e, dtype, shape->rank, shape->sizes) : HY_FAILED;
  if (!hy_is_array(&fill) && fill.kind != HY_OBJECT_TUPLE)
    return hy_filled(e, hy_cast_scalar(e, fill, dtype), shape->rank, shape->sizes);
  HyObject array = hy_new_array(e, dtype, shape->rank, shape->sizes);
  if (!hy_failed(array))
    hy_store_array(e, array.tensor, hy_converted(e, fill, dtype));
  return array;
}

enum { ZEROS, ONES, FULL };

static HyObject fill_for(const HyIntrinsic *self, const HyObject *arguments) {
  return self->variant == FULL ? arguments[1] : self->variant == ONES ? hy_weak_int(1) : HY_NONE;
}

static bool is_in_c_order(HyEmitter *e, HyObject order) {
  return hy_is_none(order) || (order.kind == HY_OBJECT_STRING && strcmp(order.text, "C") == 0) ||
         !hy_failed(hy_refuse(e, hy_node_of(e, &order),
                              "an array is made only in the order \"C\"; make its transpose, and take .T"));
}

HY_INTRINSIC(of_shape) {
  HyObject fill = fill_for(self, arguments);
  fill = fill.kind == HY_OBJECT_TUPLE ? hy_as_array(e, fill) : fill;
  HyDtype dtype = HY_FLOAT64;
  if (self->variant == FULL)
    dtype = fill.kind == HY_OBJECT_TENSOR ? hy_dtype_of(fill.tensor) : hy_dtype_of_scalar(&fill);
  if (!hy_optional_dtype(e, arguments[count - 2], &dtype) || !is_in_c_order(e, arguments[count - 1]))
    return HY_FAILED;
  return make_filled(e, hy_as_shape(e, arguments[0], true), fill, dtype);
}

HY_INTRINSIC(like) {
  HyObject model = hy_as_array(e, arguments[0]), given = arguments[count - 1];
  HyDtype dtype = hy_failed(model) ? HY_BOOL : hy_dtype_of(model.tensor);
  if (hy_failed(model) || !hy_optional_dtype(e, arguments[1 + (self->variant == FULL)], &dtype))
    return HY_FAILED;
  const HyShape *shape = hy_is_none(given) ? hy_shape_of(e, model.tensor) : hy_as_shape(e, given, true);
  return hy_with_order(make_filled(e, shape, fill_for(self, arguments), dtype), hy_is_in_order(model.tensor));
}

HY_INTRINSIC(fill) {
  HyObject target = hy_as_array(e, arguments[0]);
  if (!hy_failed(target))
    hy_store_array(e, target.tensor, arguments[1]);
  return hy_failed(target) ? target : HY_NONE;
}

/* Counting */

static HyObject count_steps(HyEmitter *e, HyObject start, HyObject stop, HyObject step) {
  hy_demand(e, hy_apply_comparison(e, HY_NOT_EQUAL, step, hy_weak_int(0)), "ZeroDivisionError",
            "arange() cannot have a step of 0", NULL);
  HyObject span = hy_minus(e, stop, start);
  HyObject steps = hy_is_real(span) || hy_is_real(step) ? HY_CALL(e, "ceil", hy_over(e, span, step))
                   : hy_equals_int(step, 1)             ? span
                                                        : hy_ceil_divide(e, span, step);
  return hy_size_of_span(e, hy_as_index(e, steps, "a size"));
}

HY_INTRINSIC(arange) {
  bool has_start = !hy_is_none(arguments[1]);
  HyObject parts[] = {has_start ? arguments[0] : hy_weak_int(0), arguments[has_start],
                      hy_or_else(arguments[2], hy_weak_int(1))};
  HyDtype dtype = HY_INT64;
  for (int i = 0; i < 3; i++) {
    parts[i] = hy_as_number(e, parts[i]);
    if (hy_failed(parts[i]))
      return HY_FAILED;
    dtype = hy_is_real(parts[i]) ? HY_FLOAT64 : dtype;
    parts[i] = hy_explicit_cast(e, parts[i], hy_is_real(parts[i]) ? HY_WEAK_FLOAT : HY_WEAK_INT);
    parts[i] = hy_adopt_type(e, hy_must_fit(parts[i]), parts[i].type);
  }
  HyObject size = count_steps(e, parts[0], parts[1], parts[2]);
  if (!hy_optional_dtype(e, arguments[3], &dtype))
    return HY_FAILED;
  /* NumPy rounds the first two elements to the dtype, and goes on by their difference. */
  HyObject first = hy_cast_scalar(e, parts[0], dtype);
  HyObject step = hy_minus(e, hy_cast_scalar(e, hy_plus(e, parts[0], parts[2]), dtype), first);
  return hy_plus(e, hy_times(e, hy_converted(e, hy_positions(e, 1, &size, 0), dtype), step), first);
}

HY_INTRINSIC(linspace) {
  HyObject start = hy_as_real(e, arguments[0]), stop = hy_as_real(e, arguments[1]);
  const HyShape *shape = hy_as_shape(e, hy_as_index(e, hy_or_else(arguments[2], hy_weak_int(50)), "a size"), true);
  bool has_end = true, gives_step = false;
  if (!shape || !hy_meet(e, &start, &stop, "step between") || !hy_read_flag(e, arguments[3], "'endpoint'", &has_end) ||
      !hy_read_flag(e, arguments[4], "'retstep'", &gives_step))
    return HY_FAILED;
  HyDtype dtype = start.type.dtype;
  HyObject gaps = hy_extreme_size(e, HY_DO_MAX, hy_minus(e, shape->sizes[0], hy_weak_int(has_end)), hy_weak_int(1));
  HyObject step = hy_over(e, hy_minus(e, stop, start), gaps), positions = hy_positions(e, 1, shape->sizes, 0);
  HyObject is_last = hy_apply_comparison(e, HY_EQUAL, positions, gaps);
  HyObject values =
      HY_CALL(e, "where", is_last, stop, hy_plus(e, hy_times(e, hy_converted(e, positions, dtype), step), start));
  if (!hy_optional_dtype(e, arguments[5], &dtype))
    return HY_FAILED;
  values = hy_converted(e, hy_dtype_is_integer(dtype) ? HY_CALL(e, "floor", values) : values, dtype);
  return gives_step ? hy_make_tuple(e, hy_copy(&e->pass.arena, (HyObject[]){values, step}, 2 * sizeof step), 2)
                    : values;
}

/* Compares `column - row` with `offset`, for each element of the last two axes. */
static HyObject by_diagonal(HyEmitter *e, int rank, const HyObject *sizes, HyOperator op, HyObject offset) {
  HyObject rows = hy_positions(e, rank, sizes, rank - 2);
  HyObject diagonals = hy_minus(e, hy_positions(e, rank, sizes, rank - 1), rows);
  return hy_apply_comparison(e, op, diagonals, hy_as_index(e, hy_or_else(offset, hy_weak_int(0)), "a diagonal"));
}

HY_INTRINSIC(eye) {
  HyObject sizes[] = {arguments[0], self->variant ? arguments[0] : hy_or_else(arguments[1], arguments[0])};
  const HyShape *shape = hy_as_shape(e, hy_make_tuple(e, sizes, 2), true);
  HyDtype dtype = HY_FLOAT64;
  if (!shape || !hy_optional_dtype(e, arguments[count - 1], &dtype))
    return HY_FAILED;
  return hy_converted(e, by_diagonal(e, 2, shape->sizes, HY_EQUAL, self->variant ? HY_NONE : arguments[2]), dtype);
}

static HyObject keep_diagonals(HyEmitter *e, const HyTensor *tensor, HyOperator op, HyObject offset) {
  HyObject is_kept = by_diagonal(e, tensor->rank, tensor->sizes, op, offset);
  return HY_CALL(e, "where", is_kept, hy_tensor_object(tensor), hy_cast_scalar(e, hy_weak_int(0), hy_dtype_of(tensor)));
}

HY_INTRINSIC(triangle) {
  HyObject array = hy_as_array(e, arguments[0]);
  if (hy_failed(array) || array.tensor->rank < 2)
    return hy_refuse_object(e, &array, "a matrix");
  return keep_diagonals(e, array.tensor, (HyOperator)self->variant, arguments[1]);
}

HY_INTRINSIC(diag) {
  HyObject array = hy_as_array(e, arguments[0]);
  if (hy_failed(array) || array.tensor->rank != 1)
    return HY_CALL(e, "diagonal", array, arguments[1]);
  if (!hy_is_none(arguments[1]))
    return hy_refuse(e, NULL, "diag() of a vector takes no 'k' in a kernel; store the elements in a loop");
  HyObject sizes[] = {array.tensor->sizes[0], array.tensor->sizes[0]};
  return keep_diagonals(e, hy_broadcast_to(e, array.tensor, 2, sizes).tensor, HY_EQUAL, HY_NONE);
}

/* Each array spread along an axis of its own. */
static HyObject mesh(HyEmitter *e, const HyObject *vectors, int count, bool swaps) {
  if (count > HY_MAX_RANK)
    return hy_refuse(e, NULL, "a tensor has at most %d axes, not %d", HY_MAX_RANK, count);
  HyObject *grids = HY_NEW(&e->pass.arena, HyObject, 2 * count), *sizes = grids + count;
  for (int i = 0; i < count; i++) {
    grids[i] = HY_CALL(e, "ravel", vectors[i]);
    if (hy_failed(grids[i]))
      return HY_FAILED;
    sizes[swaps && i < 2 ? !i : i] = grids[i].tensor->sizes[0];
  }
  for (int i = 0; i < count; i++) {
    HyReach reach = hy_whole_reach(swaps && i < 2 ? !i : i);
    grids[i] = hy_converted(e, hy_view(e, grids[i].tensor, &reach, count, sizes), hy_dtype_of(grids[i].tensor));
  }
  return hy_make_tuple(e, grids, count);
}

HY_INTRINSIC(meshgrid) {
  bool is_ij = arguments[3].kind == HY_OBJECT_STRING && strcmp(arguments[3].text, "ij") == 0;
  if (!is_ij && !hy_is_none(arguments[3]) &&
      (arguments[3].kind != HY_OBJECT_STRING || strcmp(arguments[3].text, "xy") != 0))
    return hy_refuse(e, NULL, "meshgrid() takes two or three arrays, and indexing=\"xy\" or \"ij\"");
  return mesh(e, arguments, hy_is_none(arguments[2]) ? 2 : 3, !is_ij);
}

HyObject hy_mesh_subscript(HyEmitter *e, const HyNode *index) {
  HyObjects vectors = {0};
  for (const HyNode *slice = index->kind == HY_NODE_TUPLE ? index->a : index; slice; slice = slice->next) {
    if (slice->kind != HY_NODE_SLICE || !slice->b)
      return hy_refuse(e, slice, "mgrid takes slices that have a stop");
    HyObject start = slice->a ? hy_evaluate(e, slice->a) : hy_weak_int(0), stop = hy_evaluate(e, slice->b);
    HY_PUSH(&e->pass.arena, &vectors, HY_CALL(e, "arange", start, stop, slice->c ? hy_evaluate(e, slice->c) : HY_NONE));
  }
  return vectors.count == 1 ? vectors.items[0] : HY_CALL(e, "stack", mesh(e, vectors.items, vectors.count, false));
}

HY_INTRINSIC(refuse_call) {
  return hy_refuse_object(e, &arguments[0], "a slice in square brackets");
}

/* From other values */

HyObject hy_array_of_tuple(HyEmitter *e, HyObject tuple, HyObject given_dtype) {
  HyDtype dtype = tuple.count ? HY_BOOL : HY_FLOAT64;
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, tuple.count);
  bool are_rows = tuple.count && (tuple.items[0].kind == HY_OBJECT_TUPLE || hy_is_array(&tuple.items[0]));
  for (int i = 0; i < tuple.count; i++) {
    items[i] = are_rows ? HY_CALL(e, "asarray", tuple.items[i], given_dtype) : hy_as_scalar(e, tuple.items[i]);
    if (hy_failed(items[i]))
      return HY_FAILED;
    dtype = hy_dtype_promote(dtype, hy_dtype_of_scalar(&items[i]));
  }
  if (are_rows)
    return HY_CALL(e, "stack", hy_make_tuple(e, items, tuple.count));
  HyObject size = hy_weak_int(tuple.count);
  HyObject array = hy_optional_dtype(e, given_dtype, &dtype) ? hy_new_array(e, dtype, 1, &size) : HY_FAILED;
  for (int i = 0; i < tuple.count && !hy_failed(array); i++) {
    HyObject position = hy_weak_int(i);
    hy_store_at(e, array.tensor, &position, hy_cast_scalar(e, hy_must_fit(items[i]), dtype));
  }
  return array;
}

enum { ALWAYS_COPIES, MAY_SHARE, SHARES_IF_CONTIGUOUS };

HY_INTRINSIC(to_array) {
  if (arguments[0].kind == HY_OBJECT_TUPLE)
    return hy_array_of_tuple(e, arguments[0], arguments[1]);
  HyObject array = hy_as_array(e, arguments[0]);
  HyDtype dtype = hy_failed(array) ? HY_BOOL : hy_dtype_of(array.tensor);
  bool copies = self->variant == ALWAYS_COPIES;
  if (hy_failed(array) || !hy_optional_dtype(e, arguments[1], &dtype) ||
      (count > 2 && !hy_read_flag(e, arguments[2], "'copy'", &copies)))
    return HY_FAILED;
  copies |=
      dtype != hy_dtype_of(array.tensor) || (self->variant == SHARES_IF_CONTIGUOUS && !hy_is_contiguous(array.tensor));
  array = copies ? hy_converted(e, array, dtype) : array;
  return self->variant == SHARES_IF_CONTIGUOUS && copies ? hy_with_order(array, true) : array;
}

HY_INTRINSIC(astype) {
  HyDtype dtype;
  if (hy_is_scalar(&arguments[0]))
    return hy_as_dtype(e, arguments[1], &dtype) ? hy_cast_scalar(e, arguments[0], dtype) : HY_FAILED;
  return to_array(e, self, arguments, count);
}

HY_INTRINSIC(copy) {
  return hy_is_scalar(&arguments[0]) ? arguments[0] : hy_with_order(HY_CALL(e, "array", arguments[0]), true);
}

/* Joining */

static HyObject join(HyEmitter *e, const HyObjects *parts, int axis) {
  HyShape *shape = hy_shape_of(e, parts->items[0].tensor);
  HyDtype dtype = HY_BOOL;
  shape->sizes[axis] = hy_weak_int(0);
  HY_EACH (part, *parts) {
    if (part->tensor->rank != shape->rank)
      return hy_refuse(e, NULL, "arrays of rank %d and %d cannot be joined", shape->rank, part->tensor->rank);
    for (int other = 0; other < shape->rank; other++)
      if (other != axis)
        hy_demand_same_size(e, shape->sizes[other], part->tensor->sizes[other],
                            "arrays with sizes {} and {} across the join cannot be joined");
    shape->sizes[axis] = hy_plus(e, shape->sizes[axis], part->tensor->sizes[axis]);
    dtype = hy_dtype_promote(dtype, hy_dtype_of(part->tensor));
  }
  HyObject whole = hy_new_array(e, dtype, shape->rank, shape->sizes), start = hy_weak_int(0);
  for (int i = 0; i < parts->count && !hy_failed(whole); i++) {
    HyTensor *part = hy_copy(&e->pass.arena, parts->items[i].tensor, sizeof *part);
    const HyTensor *place = hy_part_of(e, whole.tensor, axis, start, part->sizes[axis]).tensor;
    part->sizes = place->sizes;
    hy_store_array(e, place, hy_tensor_object(part));
    start = hy_plus(e, start, part->sizes[axis]);
  }
  return whole;
}

enum { CONCATENATE, STACK, HSTACK, VSTACK, COLUMN_STACK };

HY_INTRINSIC(concatenate) {
  if (arguments[0].kind != HY_OBJECT_TUPLE || !arguments[0].count)
    return hy_refuse_object(e, &arguments[0], "a tuple of arrays");
  static const int least_ranks[] = {[HSTACK] = 1, [VSTACK] = 2, [COLUMN_STACK] = 2};
  HyObjects parts = {0};
  int axis = 0;
  for (int i = 0; i < arguments[0].count; i++) {
    HyObject part = hy_as_array(e, arguments[0].items[i]);
    if (hy_failed(part) || (count > 1 && !hy_as_axis(e, hy_or_else(arguments[1], hy_weak_int(0)),
                                                     part.tensor->rank + (self->variant == STACK), &axis)))
      return HY_FAILED;
    part = self->variant == STACK ? hy_with_new_axis(e, part, axis) : part;
    while (!hy_failed(part) && part.tensor->rank < least_ranks[self->variant])
      part = hy_with_new_axis(e, part, self->variant == COLUMN_STACK ? part.tensor->rank : 0);
    if (hy_failed(part))
      return part;
    HY_PUSH(&e->pass.arena, &parts, part);
  }
  bool is_across = (self->variant == HSTACK || self->variant == COLUMN_STACK) && parts.items[0].tensor->rank > 1;
  return join(e, &parts, is_across ? 1 : axis);
}

const HyIntrinsic hy_array_makers[] = {
    {"zeros", of_shape, 1, 3, HY_KEYWORDS("shape", "dtype", "order")},
    {"empty", of_shape, 1, 3, HY_KEYWORDS("shape", "dtype", "order")},
    {"ones", of_shape, 1, 3, HY_KEYWORDS("shape", "dtype", "order"), .variant = ONES},
    {"full", of_shape, 2, 4, HY_KEYWORDS("shape", "fill_value", "dtype", "order"), .variant = FULL},
    {"zeros_like", like, 1, 3, HY_KEYWORDS("a", "dtype", "shape")},
    {"empty_like", like, 1, 3, HY_KEYWORDS("a", "dtype", "shape")},
    {"ones_like", like, 1, 3, HY_KEYWORDS("a", "dtype", "shape"), .variant = ONES},
    {"full_like", like, 2, 4, HY_KEYWORDS("a", "fill_value", "dtype", "shape"), .variant = FULL},
    {"fill", fill, 2, 2, HY_METHOD},
    {"copyto", fill, 2, 2},
    {"arange", arange, 1, 4, HY_KEYWORDS("start", "stop", "step", "dtype")},
    {"linspace", linspace, 2, 6, HY_KEYWORDS("start", "stop", "num", "endpoint", "retstep", "dtype")},
    {"eye", eye, 1, 4, HY_KEYWORDS("N", "M", "k", "dtype")},
    {"identity", eye, 1, 2, HY_KEYWORDS("n", "dtype"), .variant = true},
    {"triu", triangle, 1, 2, HY_KEYWORDS("m", "k"), .variant = HY_GREATER_EQUAL},
    {"tril", triangle, 1, 2, HY_KEYWORDS("m", "k"), .variant = HY_LESS_EQUAL},
    {"diag", diag, 1, 2, HY_KEYWORDS("v", "k")},
    {"meshgrid", meshgrid, 2, 4, HY_KEYWORDS("x", "y", "z", "indexing")},
    {"mgrid", refuse_call, 1, INT_MAX},
    {"array", to_array, 1, 3, HY_KEYWORDS("object", "dtype", "copy")},
    {"asarray", to_array, 1, 2, HY_KEYWORDS("a", "dtype"), .variant = MAY_SHARE},
    {"ascontiguousarray", to_array, 1, 2, HY_KEYWORDS("a", "dtype"), .variant = SHARES_IF_CONTIGUOUS},
    {"astype", astype, 2, 3, HY_KEYWORDS("x", "dtype", "copy"), HY_METHOD},
    {"copy", copy, 1, 1, HY_METHOD},
    {"concatenate", concatenate, 1, 2, HY_KEYWORDS("arrays", "axis")},
    {"stack", concatenate, 1, 2, HY_KEYWORDS("arrays", "axis"), .variant = STACK},
    {"hstack", concatenate, 1, 1, .variant = HSTACK},
    {"vstack", concatenate, 1, 1, .variant = VSTACK},
    {"column_stack", concatenate, 1, 1, .variant = COLUMN_STACK},
    {0},
};
