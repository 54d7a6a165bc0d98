/* Attributes of arrays, and the functions that give their elements other places. */
#include "python-frontend-c/library/library.h"

bool hy_read_axes(HyEmitter *e, HyObject given, int rank, bool *is_given) {
  bool is_tuple = given.kind == HY_OBJECT_TUPLE;
  for (int axis = 0; axis < rank; axis++)
    is_given[axis] = hy_is_none(given);
  for (int i = 0, axis; !hy_is_none(given) && i < (is_tuple ? given.count : 1); i++) {
    if (!hy_as_axis(e, is_tuple ? given.items[i] : given, rank, &axis))
      return false;
    if (is_given[axis])
      return !hy_failed(hy_refuse(e, hy_node_of(e, &given), "axis %d is given twice", axis));
    is_given[axis] = true;
  }
  return true;
}

HyObject hy_array_along(HyEmitter *e, HyObject given, HyObject given_axis, int *axis) {
  *axis = 0;
  if (hy_is_none(given_axis))
    return HY_CALL(e, "reshape", given, hy_weak_int(-1));
  HyObject array = hy_as_array(e, given);
  return hy_failed(array) || hy_as_axis(e, given_axis, array.tensor->rank, axis) ? array : HY_FAILED;
}

/* A view whose axis `i` is the tensor's `sources[i]`, or a new one if that is -1. Any other axis has size 1. */
static HyObject rearrange(HyEmitter *e, const HyTensor *tensor, const int *sources, int rank) {
  HyReach *reaches = HY_NEW(&e->pass.arena, HyReach, tensor->rank);
  HyObject *sizes = HY_NEW(&e->pass.arena, HyObject, rank);
  for (int axis = 0; axis < tensor->rank; axis++)
    reaches[axis] = hy_fixed_reach(hy_weak_int(0));
  for (int axis = 0; axis < rank; axis++) {
    sizes[axis] = sources[axis] < 0 ? hy_weak_int(1) : tensor->sizes[sources[axis]];
    if (sources[axis] >= 0)
      reaches[sources[axis]] = hy_whole_reach(axis);
  }
  return hy_view(e, tensor, reaches, rank, sizes);
}

HyObject hy_with_new_axis(HyEmitter *e, HyObject array, int axis) {
  if (hy_failed(array) || array.tensor->rank == HY_MAX_RANK)
    return hy_failed(array) ? array : hy_refuse(e, NULL, "a tensor has at most %d axes", HY_MAX_RANK);
  int sources[HY_MAX_RANK];
  for (int i = 0; i <= array.tensor->rank; i++)
    sources[i] = i == axis ? -1 : i - (i > axis);
  return rearrange(e, array.tensor, sources, array.tensor->rank + 1);
}

HY_INTRINSIC(expand_dims) {
  HyObject array = hy_as_array(e, arguments[0]);
  int axis = 0;
  return !hy_failed(array) && hy_as_axis(e, arguments[1], array.tensor->rank + 1, &axis)
             ? hy_with_new_axis(e, array, axis)
             : HY_FAILED;
}

/* The rank must not depend on a size, so the axes must be named. */
HY_INTRINSIC(squeeze) {
  HyObject array = hy_as_array(e, arguments[0]);
  bool goes[HY_MAX_RANK];
  if (hy_failed(array) || !hy_read_axes(e, arguments[1], array.tensor->rank, goes))
    return HY_FAILED;
  int sources[HY_MAX_RANK], rank = 0;
  for (int axis = 0; axis < array.tensor->rank; axis++) {
    int64_t size = 1;
    if (hy_is_none(arguments[1]) &&
        !hy_as_constant(e, array.tensor->sizes[axis], "a size, for squeeze() with no axis,", &size))
      return HY_FAILED;
    if (goes[axis] && size == 1)
      hy_demand_same_size(e, array.tensor->sizes[axis], hy_weak_int(1),
                          "cannot squeeze an axis of size {}, which is not {}");
    else
      sources[rank++] = axis;
  }
  return rearrange(e, array.tensor, sources, rank);
}

HY_INTRINSIC(transpose) {
  HyObject array = hy_as_array(e, arguments[0]), order = arguments[1];
  bool is_given[HY_MAX_RANK];
  if (hy_failed(array) || !hy_read_axes(e, order, array.tensor->rank, is_given))
    return HY_FAILED;
  int sources[HY_MAX_RANK], rank = array.tensor->rank;
  for (int axis = 0; axis < rank; axis++)
    if (!is_given[axis])
      return hy_refuse(e, hy_node_of(e, &order), "transpose() needs each of the %d axes once", rank);
  for (int axis = 0; axis < rank; axis++) {
    sources[axis] = rank - 1 - axis;
    if (order.kind == HY_OBJECT_TUPLE)
      hy_as_axis(e, order.items[axis], rank, &sources[axis]);
  }
  return rearrange(e, array.tensor, sources, rank);
}

HY_INTRINSIC(move_axis) {
  HyObject array = hy_as_array(e, arguments[0]);
  int from = 0, to = 0, sources[HY_MAX_RANK];
  if (hy_failed(array) || !hy_as_axis(e, arguments[1], array.tensor->rank, &from) ||
      !hy_as_axis(e, arguments[2], array.tensor->rank, &to))
    return HY_FAILED;
  for (int axis = 0; axis < array.tensor->rank; axis++) {
    int other = axis - (axis > to);
    sources[axis] = axis == to ? from : self->variant ? (axis == from ? to : axis) : other + (other >= from);
  }
  return rearrange(e, array.tensor, sources, array.tensor->rank);
}

HY_INTRINSIC(flip) {
  HyObject array = hy_as_array(e, arguments[0]);
  bool turns[HY_MAX_RANK];
  if (hy_failed(array) ||
      !hy_read_axes(e, count > 1 ? arguments[1] : hy_weak_int(self->variant), array.tensor->rank, turns))
    return HY_FAILED;
  HyReach *reaches = HY_NEW(&e->pass.arena, HyReach, array.tensor->rank);
  for (int axis = 0; axis < array.tensor->rank; axis++) {
    reaches[axis] = hy_whole_reach(axis);
    if (turns[axis])
      reaches[axis] = (HyReach){axis, false, hy_minus(e, array.tensor->sizes[axis], hy_weak_int(1)), hy_weak_int(-1)};
  }
  return hy_view(e, array.tensor, reaches, array.tensor->rank, array.tensor->sizes);
}

static HyObject read_only(HyObject view) {
  ((HyTensor *)view.tensor)->is_read_only = true;
  return view;
}

HY_INTRINSIC(diagonal) {
  HyObject array = hy_as_array(e, arguments[0]), zero = hy_weak_int(0);
  HyObject offset = hy_as_index(e, hy_or_else(arguments[1], zero), "a diagonal");
  if (hy_failed(array) || hy_failed(offset) || array.tensor->rank != 2)
    return hy_failed(offset) ? offset : hy_refuse_object(e, &array, "a matrix");
  HyReach reaches[2];
  HyObject lengths[2];
  for (int axis = 0; axis < 2; axis++) {
    reaches[axis] = (HyReach){0, false, hy_extreme_size(e, HY_DO_MAX, axis ? offset : hy_do_negate(e, offset), zero),
                              hy_weak_int(1)};
    lengths[axis] = hy_minus(e, array.tensor->sizes[axis], reaches[axis].start);
  }
  HyObject size = hy_size_of_span(e, hy_extreme_size(e, HY_DO_MIN, lengths[0], lengths[1]));
  return read_only(hy_view(e, array.tensor, reaches, 1, &size));
}

HY_INTRINSIC(broadcast_to) {
  HyObject array = hy_as_array(e, arguments[0]);
  const HyShape *shape = hy_as_shape(e, arguments[1], true);
  if (hy_failed(array) || !shape)
    return HY_FAILED;
  if (shape->rank < array.tensor->rank)
    return hy_refuse(e, NULL, "an array of rank %d cannot be broadcast to rank %d", array.tensor->rank, shape->rank);
  return read_only(hy_broadcast_to(e, array.tensor, shape->rank, shape->sizes));
}

/* Reshaping */

typedef const HyObject *Locator(HyEmitter *e, const HyStorage *self, const HyObject *index);

static HyStorage *relocated(HyEmitter *e, HyStorageKind kind, const HyShape *shape, Locator *locate,
                            const HyObject *operands, int count) {
  HyStorage *storage = hy_new_storage(e, kind, hy_dtype_of(operands[0].tensor), shape->rank, shape->sizes);
  storage->locate = locate;
  storage->operands = hy_copy(&e->pass.arena, operands, sizeof *operands * (size_t)count);
  storage->count = count;
  return storage;
}

/* False unless the shapes differ only in sizes of 1. */
static bool match_axes(HyEmitter *e, const HyTensor *tensor, const HyShape *shape, int *sources) {
  int next = 0;
  for (int axis = 0; axis <= shape->rank; axis++) {
    while (next < tensor->rank && hy_equals_int(tensor->sizes[next], 1))
      next++;
    if (axis == shape->rank)
      break;
    sources[axis] = hy_equals_int(shape->sizes[axis], 1) ? -1 : next++;
    if (sources[axis] >= tensor->rank ||
        (sources[axis] >= 0 && !hy_same_number(e, shape->sizes[axis], tensor->sizes[sources[axis]])))
      return false;
  }
  return next == tensor->rank;
}

/* Works out a size of -1, and checks the others. */
static void settle_sizes(HyEmitter *e, HyShape *shape, HyObject total) {
  HyObject *open = NULL;
  for (HyObject *size = shape->sizes; size < shape->sizes + shape->rank; size++) {
    if (!open && hy_equals_int(*size, -1)) {
      open = size;
      *size = hy_weak_int(1);
    }
    hy_demand(e, hy_do_test(e, *size, HY_GREATER_EQUAL, 0), "ValueError", "a size cannot be negative, but this is {}",
              size);
  }
  if (open)
    *open = hy_do(e, HY_DO_DIVIDE, total, hy_divisor_for(e, hy_product_of(e, shape->sizes, shape->rank)));
  hy_demand_same_size(e, total, hy_product_of(e, shape->sizes, shape->rank),
                      "cannot reshape {} elements into a shape that holds {}");
}

/* Nothing else can see it, so a copy is as good as a view. */
static bool is_unnamed(const HyTensor *tensor) {
  const HyStorage *storage = tensor->storage;
  return (storage->kind == HY_COMPUTED || storage->kind == HY_IN_MEMORY) && storage->parameter < 0 && !storage->reads;
}

/* True if NumPy does not find it contiguous, unless an axis is too short to show that. */
static bool is_scattered(HyEmitter *e, const HyTensor *tensor) {
  const HyStorage *storage = tensor->storage;
  int last = -1;
  for (int axis = 0; axis < storage->rank && storage->is_contiguous; axis++) {
    const HyReach *reach = &tensor->axes[axis];
    HyObject size = reach->along < 0 ? hy_weak_int(1) : tensor->sizes[reach->along];
    if (last >= 0 && hy_equals_int(hy_is_at_most(e, hy_plus(e, size, hy_weak_int(1)), storage->sizes[axis]), 1))
      return true;
    if (hy_equals_int(size, 1))
      continue;
    if (reach->along < last || (reach->step.known && reach->step.integer != 1))
      return true;
    last = reach->along;
  }
  return storage->parameter >= 0 && !storage->is_contiguous && hy_is_whole_view(tensor);
}

enum { RESHAPE, RAVEL, FLATTEN };

HY_INTRINSIC(reshape) {
  HyObject array = hy_as_array(e, arguments[0]);
  HyShape *shape = hy_as_shape(e, count > 1 ? arguments[1] : hy_weak_int(-1), false);
  if (hy_failed(array) || !shape)
    return HY_FAILED;
  const HyTensor *tensor = array.tensor;
  settle_sizes(e, shape, hy_product_of(e, tensor->sizes, tensor->rank));
  bool is_contiguous = hy_is_contiguous(tensor);
  bool is_new = self->variant == FLATTEN || is_unnamed(tensor) || (self->variant == RAVEL && is_scattered(e, tensor));
  int sources[HY_MAX_RANK];
  bool may_be_copied = !is_contiguous && (tensor->rank > 1 || self->variant == RAVEL);
  if (!is_new && (is_contiguous || self->variant == RESHAPE) && match_axes(e, tensor, shape, sources))
    return rearrange(e, tensor, sources, shape->rank);
  HyStorage *storage = relocated(e, is_new ? HY_COMPUTED : HY_RESHAPED, shape, hy_locate_reshaped, &array, 1);
  storage->name = is_new ? storage->name : tensor->storage->name;
  storage->is_contiguous = is_new || is_contiguous;
  storage->is_doubtful = !is_new && may_be_copied;
  return hy_finish_computed(e, storage);
}

/* Repeating. The second operand is a count or a shift along `axis`. */

enum { REPEAT, TILE, ROLL };

static const HyObject *locate_along(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  HyObject *inner = hy_copy(&e->pass.arena, index, sizeof *index * (size_t)self->rank), *moved = &inner[self->axis];
  HyObject size = self->operands[0].tensor->sizes[self->axis], given = self->operands[1];
  if (self->function->variant == ROLL) {
    *moved = hy_minus(e, *moved, given);
    *moved = hy_do_select(e, hy_do_test(e, *moved, HY_LESS, 0), hy_plus(e, *moved, size), *moved);
  } else if (self->function->variant == TILE) {
    *moved = hy_minus(e, *moved, hy_times(e, hy_do(e, HY_DO_DIVIDE, *moved, hy_divisor_for(e, size)), size));
  } else {
    *moved = hy_do(e, HY_DO_DIVIDE, *moved, hy_divisor_for(e, given));
  }
  return inner;
}

static HyObject along_axis(HyEmitter *e, const HyIntrinsic *self, HyObject array, int axis, HyObject given) {
  given = hy_as_index(e, given, "a count");
  if (hy_failed(array) || hy_failed(given))
    return HY_FAILED;
  HyShape *shape = hy_shape_of(e, array.tensor);
  if (self->variant == ROLL) {
    given = hy_apply_binary(e, HY_MODULO, given, hy_divisor_for(e, shape->sizes[axis]));
  } else {
    hy_demand(e, hy_do_test(e, given, HY_GREATER_EQUAL, 0), "ValueError", "a count cannot be negative, but this is {}",
              &given);
    shape->sizes[axis] = hy_size_of_span(e, hy_times(e, shape->sizes[axis], given));
    hy_keep_in_memory(e, array.tensor);
  }
  HyStorage *storage = relocated(e, HY_COMPUTED, shape, locate_along, (HyObject[]){array, given}, 2);
  storage->function = self;
  storage->axis = axis;
  return hy_finish_computed(e, storage);
}

HY_INTRINSIC(repeat_or_roll) {
  int axis = 0;
  HyObject given = hy_as_array(e, arguments[0]), array = hy_array_along(e, given, arguments[2], &axis);
  array = along_axis(e, self, array, axis, arguments[1]);
  if (self->variant != ROLL || !hy_is_none(arguments[2]) || hy_failed(array))
    return array;
  return HY_CALL(e, "reshape", array, hy_make_tuple(e, given.tensor->sizes, given.tensor->rank));
}

HY_INTRINSIC(tile) {
  HyObject array = hy_as_array(e, arguments[0]);
  const HyShape *counts = hy_as_shape(e, arguments[1], true);
  while (counts && !hy_failed(array) && array.tensor->rank < counts->rank)
    array = hy_with_new_axis(e, array, 0);
  for (int i = 0; counts && i < counts->rank && !hy_failed(array); i++)
    array = along_axis(e, self, array, array.tensor->rank - counts->rank + i, counts->sizes[i]);
  return counts ? array : HY_FAILED;
}

HY_INTRINSIC(take) {
  int axis = 0;
  HyObject array = hy_array_along(e, arguments[0], arguments[2], &axis);
  if (hy_failed(array) || axis)
    return hy_failed(array) ? array
                            : hy_refuse(e, NULL, "take() works along the first axis in a kernel; write x[:, indices]");
  HyObject taken = hy_indexed_by(e, array, &arguments[1], 1);
  return hy_is_array(&taken) ? HY_CALL(e, "copy", taken) : hy_as_scalar(e, taken);
}

/* Attributes */

static HyObject compute_part(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  return hy_load_at(e, self->operands[0].tensor, index).items[self->axis];
}

HY_INTRINSIC(part_of_complex) {
  HyObject x = hy_is_array(&arguments[0]) ? hy_as_array(e, arguments[0]) : hy_as_scalar(e, arguments[0]);
  if (x.kind == HY_OBJECT_COMPLEX || hy_failed(x))
    return hy_failed(x) ? x : x.items[self->variant];
  if (x.kind == HY_OBJECT_NUMBER || !hy_dtype_is_complex(hy_dtype_of(x.tensor)))
    return !self->variant ? x : x.kind == HY_OBJECT_NUMBER ? hy_small_number(x.type, 0) : HY_CALL(e, "zeros_like", x);
  HyStorage *storage = relocated(e, HY_RESHAPED, hy_shape_of(e, x.tensor), NULL, &x, 1);
  storage->dtype = hy_dtype_of_parts(storage->dtype);
  storage->compute = compute_part;
  storage->axis = self->variant;
  storage->is_contiguous = false;
  return hy_finish_computed(e, storage);
}

HY_INTRINSIC(attribute) {
  HyObject value, array = hy_as_array(e, arguments[0]);
  return !hy_failed(array) && hy_array_attribute(e, array, self->name, &value) ? value : HY_FAILED;
}

HY_INTRINSIC(item) {
  HyObject x = arguments[0];
  if (hy_is_array(&x) && !hy_failed(hy_as_array(e, x))) {
    hy_demand_same_size(e, hy_product_of(e, x.tensor->sizes, x.tensor->rank), hy_weak_int(1),
                        "item() is given {} elements, not {}");
    x = rearrange(e, x.tensor, NULL, 0);
  }
  x = hy_as_scalar(e, x);
  if (x.kind != HY_OBJECT_NUMBER || x.type.is_weak)
    return x;
  return hy_cast_number(e, x, hy_is_real(x) ? HY_WEAK_FLOAT : HY_WEAK_INT);
}

static bool is(const char *name, const char *wanted) {
  return strcmp(name, wanted) == 0;
}

static bool tensor_attribute(HyEmitter *e, HyObject array, const char *name, HyObject *value) {
  const HyTensor *tensor = array.tensor;
  if (is(name, "dtype"))
    *value = hy_dtype_object(hy_dtype_of(tensor));
  else if (hy_failed(hy_as_array(e, array)))
    *value = HY_FAILED;
  else if (is(name, "shape"))
    *value = hy_make_tuple(e, tensor->sizes, tensor->rank);
  else if (is(name, "ndim"))
    *value = hy_weak_int(tensor->rank);
  else if (is(name, "size"))
    *value = hy_product_of(e, tensor->sizes, tensor->rank);
  else if (is(name, "itemsize"))
    *value = hy_weak_int(hy_dtype_bytes(hy_dtype_of(tensor)));
  else if (is(name, "T"))
    *value = HY_CALL(e, "transpose", array);
  else if (is(name, "flat"))
    *value = HY_CALL(e, "reshape", array, hy_weak_int(-1));
  else
    return false;
  return true;
}

bool hy_array_attribute(HyEmitter *e, HyObject owner, const char *name, HyObject *value) {
  if (owner.kind == HY_OBJECT_DTYPE && (is(name, "type") || is(name, "itemsize")))
    *value = is(name, "type") ? owner : hy_weak_int(hy_dtype_bytes(owner.type.dtype));
  else if ((owner.kind == HY_OBJECT_TENSOR || hy_is_scalar(&owner)) && (is(name, "real") || is(name, "imag")))
    *value = HY_CALL(e, name, owner);
  else if (hy_is_scalar(&owner) && (!owner.type.is_weak || hy_is_real(owner)) && is(name, "dtype"))
    *value = hy_dtype_object(hy_dtype_of_scalar(&owner));
  else
    return owner.kind == HY_OBJECT_TENSOR && tensor_attribute(e, owner, name, value);
  return true;
}

const HyIntrinsic hy_shape_functions[] = {
    {"shape", attribute, 1, 1},
    {"size", attribute, 1, 1},
    {"ndim", attribute, 1, 1},
    {"real", part_of_complex, 1, 1},
    {"imag", part_of_complex, 1, 1, .variant = 1},
    {"item", item, 1, 1, HY_METHOD},
    {"expand_dims", expand_dims, 2, 2, HY_KEYWORDS("a", "axis")},
    {"squeeze", squeeze, 1, 2, HY_KEYWORDS("a", "axis"), HY_METHOD},
    {"transpose", transpose, 1, 2, HY_KEYWORDS("a", "axes"), HY_METHOD},
    {"moveaxis", move_axis, 3, 3, HY_KEYWORDS("a", "source", "destination")},
    {"swapaxes", move_axis, 3, 3, HY_KEYWORDS("a", "axis1", "axis2"), HY_METHOD, .variant = true},
    {"flip", flip, 1, 2, HY_KEYWORDS("m", "axis")},
    {"flipud", flip, 1, 1},
    {"fliplr", flip, 1, 1, .variant = 1},
    {"diagonal", diagonal, 1, 2, HY_KEYWORDS("a", "offset"), HY_METHOD},
    {"broadcast_to", broadcast_to, 2, 2, HY_KEYWORDS("array", "shape")},
    {"reshape", reshape, 2, 2, HY_KEYWORDS("a", "shape"), HY_METHOD},
    {"ravel", reshape, 1, 1, HY_METHOD, .variant = RAVEL},
    {"flatten", reshape, 1, 1, HY_METHOD, .variant = FLATTEN},
    {"repeat", repeat_or_roll, 2, 3, HY_KEYWORDS("a", "repeats", "axis"), HY_METHOD},
    {"roll", repeat_or_roll, 2, 3, HY_KEYWORDS("a", "shift", "axis"), .variant = ROLL},
    {"tile", tile, 2, 2, HY_KEYWORDS("A", "reps"), .variant = TILE},
    {"take", take, 2, 3, HY_KEYWORDS("a", "indices", "axis"), HY_METHOD},
    {0},
};
