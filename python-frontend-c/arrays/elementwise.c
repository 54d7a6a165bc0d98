/* Operations on each element: broadcasting, the loops, and stores to whole views.
 *
 *   y[1:] = 2 * x[:-1]    =>    for i in range(len(y) - 1): y[1 + i] = 2 * x[i]
 */
#include "python-frontend-c/arrays/array.h"

/* Loops */

/* A loop needs no `max(size, 0)`, which would hide its bound from the analysis. */
static HyObject loop_bound(HyObject size) {
  MlirOperation op = size.known ? HY_NO_OP : hy_definer(size.ir);
  int64_t least = 1;
  if (hy_is(op, HY_ARITH_MAXSI) && hy_constant_int(hy_operand(op, 1), &least) && !least)
    size.ir = hy_operand(op, 0);
  return size;
}

static void emit_nest(HyEmitter *e, const HyTensor *like, HyVisit *visit, const void *data) {
  HyPassState *pass = &e->pass;
  MlirBlock block = pass->builder.block;
  int depth = pass->loop_depth, counters = pass->counters.count;
  HyObject *index = HY_NEW(&pass->arena, HyObject, like->rank);
  pass->nest = HY_NO_OP;
  for (int axis = 0; axis < like->rank; axis++) {
    index[axis] = hy_weak_int(0);
    if (hy_equals_int(like->sizes[axis], 1))
      continue;
    const char *name = hy_format(&pass->arena, "axis%d", axis);
    index[axis] = hy_open_source_loop(e, HY_HYBRID_FOR, name, index[axis], loop_bound(like->sizes[axis]), 1);
    pass->nest = pass->nest.ptr ? pass->nest : hy_owner(index[axis].ir);
  }
  visit(e, index, data);
  pass->builder.block = block;
  pass->loop_depth = depth;
  pass->counters.count = counters;
}

void hy_sweep(HyEmitter *e, const HyTensor *like, HyObject is_even, HyVisit *visit, const void *data) {
  HyArm *arms = is_even.known ? NULL : hy_open_if(e);
  e->pass.is_even = !hy_equals_int(is_even, 0);
  emit_nest(e, like, visit, data);
  e->pass.is_even = false;
  if (!arms)
    return;
  hy_open_else(e, arms, HY_NONE);
  bool was_repeat = e->pass.is_repeat;
  e->pass.is_repeat = true;
  emit_nest(e, like, visit, data);
  e->pass.is_repeat = was_repeat;
  hy_close_else(e, arms, is_even, HY_NONE);
}

/* Broadcasting */

void hy_widen_shape(HyEmitter *e, HyShape *shape, const HyTensor *tensor) {
  int added = tensor->rank > shape->rank ? tensor->rank - shape->rank : 0;
  shape->rank += added;
  for (int axis = shape->rank - 1; added && axis >= 0; axis--)
    shape->sizes[axis] = axis < added ? hy_weak_int(1) : shape->sizes[axis - added];
  for (int axis = 0; axis < tensor->rank; axis++) {
    HyObject *size = &shape->sizes[shape->rank - tensor->rank + axis];
    HyObject other = tensor->sizes[axis];
    if (hy_same_number(e, *size, other)) {
      *size = size->varies && !other.varies ? other : *size;
      continue;
    }
    HyObject is_one = hy_do_test(e, *size, HY_EQUAL, 1), other_is_one = hy_do_test(e, other, HY_EQUAL, 1);
    if (is_one.known)
      *size = is_one.integer ? other : *size;
    else if (other_is_one.known)
      *size = other_is_one.integer ? *size : other;
    else
      *size = hy_do_select(e, is_one, other, *size);
  }
}

static const HyObject *locate_stretched(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  const HyTensor *base = self->operands[0].tensor;
  HyObject *inner = hy_copy(&e->pass.arena, index, sizeof *index * (size_t)self->rank);
  for (int axis = 0; axis < self->rank && !e->pass.is_even; axis++)
    if (self->axis >> axis & 1)
      inner[axis] = hy_do_select(e, hy_do_test(e, base->sizes[axis], HY_EQUAL, 1), hy_weak_int(0), index[axis]);
  return inner;
}

/* As that of `x[:1]` is. Wherever it has an element, the index is 0. */
static bool is_at_most_one(HyObject size) {
  return size.known ? size.integer == 1 : size.interval.high <= 1;
}

/* Deals with the sizes that only the run will show to be either 1 or right. */
static const HyTensor *stretch(HyEmitter *e, const HyTensor *tensor, const HyObject *sizes) {
  HyStorage *storage = hy_new_storage(e, HY_RESHAPED, hy_dtype_of(tensor), tensor->rank, tensor->sizes);
  HyObject *stretched = (HyObject *)storage->sizes;
  for (int axis = 0; axis < tensor->rank; axis++) {
    HyObject own = tensor->sizes[axis];
    if (hy_equals_int(own, 1) || hy_same_number(e, own, sizes[axis]))
      continue;
    HyObject is_equal = hy_do_compare(e, HY_EQUAL, own, sizes[axis]), is_one = hy_do_test(e, own, HY_EQUAL, 1);
    hy_demand_of_sizes(e, hy_do(e, HY_DO_OR, is_equal, is_one), "a size of {} cannot be broadcast to {}", own,
                       sizes[axis]);
    if (is_one.known || is_at_most_one(own))
      continue;
    storage->axis |= 1 << axis;
    storage->is_even = hy_do(e, HY_DO_AND, storage->is_even, is_equal);
    stretched[axis] = sizes[axis];
  }
  if (!storage->axis)
    return tensor;
  HyObject base = hy_tensor_object(tensor);
  storage->locate = locate_stretched;
  storage->is_contiguous = false;
  storage->operands = hy_copy(&e->pass.arena, &base, sizeof base);
  storage->count = 1;
  return hy_finish_computed(e, storage).tensor;
}

HyObject hy_broadcast_to(HyEmitter *e, const HyTensor *tensor, int rank, const HyObject *sizes) {
  int added = rank - tensor->rank;
  tensor = stretch(e, tensor, sizes + added);
  HyReach *reaches = HY_NEW(&e->pass.arena, HyReach, tensor->rank);
  for (int axis = 0; axis < tensor->rank; axis++)
    reaches[axis] = is_at_most_one(tensor->sizes[axis]) ? hy_fixed_reach(hy_weak_int(0)) : hy_whole_reach(added + axis);
  return hy_view(e, tensor, reaches, rank, sizes);
}

/* An element that would be worked out again and again is better kept. */
static void keep_if_repeated(HyEmitter *e, const HyTensor *tensor, int rank, const HyObject *sizes) {
  for (int axis = 0, own = tensor->rank - rank; axis < rank; axis++, own++)
    if ((own < 0 || hy_equals_int(tensor->sizes[own], 1)) && !hy_equals_int(sizes[axis], 1))
      hy_keep_in_memory(e, tensor);
}

/* Masks */

static HyObject refuse_selection(HyEmitter *e, const HyObject *object) {
  return hy_refuse(e, hy_node_of(e, object),
                   "selecting by a mask is not supported, except on both sides of a store such as x[m] = f(x[m]); "
                   "write np.where(mask, x, 0), or a loop that counts what it keeps");
}

HyObject hy_as_array(HyEmitter *e, HyObject object) {
  if (object.kind == HY_OBJECT_TENSOR)
    return object.tensor->mask ? refuse_selection(e, &object) : object;
  if (object.kind == HY_OBJECT_TUPLE)
    return hy_array_of_tuple(e, object, HY_NONE);
  return hy_is_scalar(&object) ? hy_filled(e, object, 0, NULL) : hy_refuse_object(e, &object, "an array");
}

/* False, after an error, unless the array's elements line up with those that the mask selects from `rank` axes. */
static bool fits_mask(HyEmitter *e, const HyObject *array, const HyTensor *mask, int rank) {
  const HyTensor *own = array->tensor->mask;
  if (!mask && !own)
    return true;
  if (!mask || (own ? own->rank != mask->rank || array->tensor->rank != rank : array->tensor->rank > rank - mask->rank))
    return !hy_failed(refuse_selection(e, array));
  if (own && !(own->storage == mask->storage && hy_is_whole_view(own) && hy_is_whole_view(mask))) {
    HyObject agree = HY_CALL(e, "all", hy_apply_comparison(e, HY_EQUAL, hy_tensor_object(own), hy_tensor_object(mask)));
    hy_demand(e, agree, "ValueError", "arrays that are selected by different masks cannot be combined", NULL);
  }
  return true;
}

/* Computed arrays */

static HyObject apply_as_on_arrays(HyEmitter *e, const HyIntrinsic *function, const HyObject *numbers, int count) {
  bool was_on_arrays = e->pass.on_arrays;
  e->pass.on_arrays = true;
  HyObject value = hy_apply_to_numbers(e, function, numbers, count);
  e->pass.on_arrays = was_on_arrays;
  return value;
}

static HyObject compute_mapped(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  HyObject *numbers = HY_NEW(&e->pass.arena, HyObject, self->count);
  for (int i = 0; i < self->count; i++)
    numbers[i] = hy_is_array(&self->operands[i]) ? hy_load_at(e, self->operands[i].tensor, index) : self->operands[i];
  return hy_cast_scalar(e, apply_as_on_arrays(e, self->function, numbers, self->count), self->dtype);
}

/* Applies the function once, in code that is dropped, to learn its type and to report its errors here. */
static HyObject try_function(HyEmitter *e, const HyIntrinsic *function, const HyObject *operands, int count) {
  HyArm *arm = hy_open_if(e);
  HyObject *numbers = hy_copy(&e->pass.arena, operands, sizeof *operands * (size_t)count);
  for (int i = 0; i < count; i++) {
    numbers[i] = hy_is_array(&operands[i]) ? hy_some_element(e, hy_dtype_of(operands[i].tensor)) : operands[i];
    numbers[i].node = operands[i].node;
    numbers[i].source = operands[i].source;
  }
  HyObject value = apply_as_on_arrays(e, function, numbers, count);
  hy_close_arm(e, arm, hy_failed(value) ? value : hy_as_scalar(e, value));
  hy_discard_arm(e, arm);
  e->pass.effects = arm->effects;
  return arm->value;
}

HyObject hy_map(HyEmitter *e, const HyIntrinsic *function, const HyObject *given, int count) {
  HyObject *operands = hy_copy(&e->pass.arena, given, sizeof *given * (size_t)count);
  HyShape *shape = HY_NEW(&e->pass.arena, HyShape, 1);
  const HyTensor *mask = NULL;
  bool is_in_order = true;
  for (HyObject *operand = operands; operand < operands + count; operand++) {
    if (operand->kind == HY_OBJECT_TUPLE)
      *operand = hy_as_array(e, *operand);
    if (operand->kind == HY_OBJECT_TENSOR && !operand->tensor->rank)
      *operand = hy_as_scalar(e, *operand);
    if (hy_failed(*operand))
      return HY_FAILED;
    if (hy_is_array(operand)) {
      hy_widen_shape(e, shape, operand->tensor);
      mask = mask ? mask : operand->tensor->mask;
      is_in_order &= hy_is_in_order(operand->tensor);
    }
  }
  HyObject sample = try_function(e, function, operands, count);
  for (HyObject *operand = operands; operand < operands + count && !hy_failed(sample); operand++) {
    if (!hy_is_array(operand))
      continue;
    if (!fits_mask(e, operand, mask, shape->rank))
      return HY_FAILED;
    keep_if_repeated(e, operand->tensor, shape->rank, shape->sizes);
    *operand = hy_broadcast_to(e, operand->tensor, shape->rank, shape->sizes);
  }
  if (hy_failed(sample))
    return sample;
  HyStorage *storage = hy_new_storage(e, HY_COMPUTED, hy_dtype_of_scalar(&sample), shape->rank, shape->sizes);
  storage->compute = compute_mapped;
  storage->is_contiguous = is_in_order;
  storage->function = hy_copy(&e->pass.arena, function, sizeof *function);
  storage->operands = operands;
  storage->count = count;
  HyObject array = hy_finish_computed(e, storage);
  if (!hy_failed(array))
    ((HyTensor *)array.tensor)->mask = mask;
  return array;
}

HyObject hy_call_operator(HyEmitter *e, const HyIntrinsic *self, const HyObject *arguments, int count) {
  HyOperator op = (HyOperator)self->variant;
  if (count == 1)
    return hy_apply_unary(e, op, arguments[0]);
  return (op >= HY_EQUAL ? hy_apply_comparison : hy_apply_binary)(e, op, arguments[0], arguments[1]);
}

HyObject hy_map_operator(HyEmitter *e, HyOperator op, const HyObject *operands, int count) {
  return hy_map(e, &(HyIntrinsic){hy_operator_text(op), hy_call_operator, .variant = op}, operands, count);
}

HY_INTRINSIC(convert) {
  return hy_cast_scalar(e, arguments[0], (HyDtype)self->variant);
}

HyObject hy_converted(HyEmitter *e, HyObject array, HyDtype dtype) {
  return hy_map(e, &(HyIntrinsic){"astype", convert, .variant = dtype}, &array, 1);
}

static HyObject compute_position(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  return hy_cast_number(e, index[self->axis], hy_typed(HY_INT64));
}

HyObject hy_positions(HyEmitter *e, int rank, const HyObject *sizes, int axis) {
  HyStorage *storage = hy_new_storage(e, HY_COMPUTED, HY_INT64, rank, sizes);
  storage->compute = compute_position;
  storage->axis = axis;
  return hy_finish_computed(e, storage);
}

static HyObject compute_constant(HyEmitter *e, const HyStorage *self, __attribute__((unused)) const HyObject *index) {
  return hy_cast_scalar(e, self->operands[0], self->dtype);
}

HyObject hy_filled(HyEmitter *e, HyObject scalar, int rank, const HyObject *sizes) {
  if (hy_failed(scalar))
    return scalar;
  HyStorage *storage = hy_new_storage(e, HY_COMPUTED, hy_dtype_of_scalar(&scalar), rank, sizes);
  storage->compute = compute_constant;
  storage->operands = hy_copy(&e->pass.arena, &scalar, sizeof scalar);
  storage->count = 1;
  return hy_finish_computed(e, storage);
}

/* Stores */

typedef struct Store {
  const HyTensor *target, *mask;
  HyObject value;
} Store;

static void store_element(HyEmitter *e, const HyObject *index, const void *data) {
  const Store *store = data;
  HyObject is_selected = store->mask ? hy_load_at(e, store->mask, index) : HY_NONE;
  HyArm *arms = store->mask ? hy_open_if(e) : NULL;
  bool is_array = store->value.kind == HY_OBJECT_TENSOR;
  hy_store_at(e, store->target, index, is_array ? hy_load_at(e, store->value.tensor, index) : store->value);
  if (arms)
    hy_close_if(e, arms, is_selected);
}

static bool moves_in(HyObject position, MlirOperation nest) {
  return !position.known && hy_defined_in(position.ir, nest);
}

/* A load cannot see another iteration's store if, along each axis, the two move together or both stand still. */
static bool may_see(HyEmitter *e, const HyTouch *load, const HyTouch *store, bool is_scatter) {
  if (load->is_store || !store->is_store || load->storage != store->storage || !load->nest.ptr ||
      load->nest.ptr != store->nest.ptr)
    return false;
  for (int axis = 0; axis < load->storage->rank; axis++)
    if ((moves_in(load->index[axis], load->nest) || moves_in(store->index[axis], load->nest)) &&
        (is_scatter || !hy_same_number(e, load->index[axis], store->index[axis])))
      return true;
  return false;
}

static bool is_same_choice(const HyChosen *a, const HyChosen *b) {
  for (; a && b && a->number == b->number && hy_identical(&a->selector, &b->selector); b = b->outer)
    a = a->outer;
  return !a && !b;
}

/* It may depend on which arrays the variables hold. */
static HyObject sides_overlap(HyEmitter *e, const HyTouches *touches, bool is_scatter) {
  HyObject overlaps = hy_weak_bool(false);
  HY_EACH (store, *touches) {
    const HyTouch *latest = NULL;
    for (int i = 0; store->is_store && i < touches->count && !hy_equals_int(overlaps, 1); i++) {
      const HyTouch *load = &touches->items[i];
      if (!may_see(e, load, store, is_scatter) || (latest && is_same_choice(latest->chosen, load->chosen)))
        continue;
      HyObject meets = hy_weak_bool(true);
      for (int side = 0; side < 2; side++)
        for (const HyChosen *chosen = (side ? load : store)->chosen; chosen; chosen = chosen->outer)
          meets = hy_do(e, HY_DO_AND, meets, hy_do_test(e, chosen->selector, HY_EQUAL, chosen->number));
      overlaps = hy_equals_int(meets, 1) ? meets : hy_do(e, HY_DO_OR, overlaps, meets);
      latest = load;
    }
  }
  return overlaps;
}

/* NumPy drops the value's leading axes of size 1. */
static HyObject with_rank_at_most(HyEmitter *e, HyObject value, int rank) {
  while (value.kind == HY_OBJECT_TENSOR && value.tensor->rank > rank && !value.tensor->mask) {
    hy_demand_same_size(e, value.tensor->sizes[0], hy_weak_int(1), "a size of {} cannot be broadcast to {}");
    value = hy_row_at(e, value.tensor, hy_weak_int(0));
  }
  return value;
}

static HyObject prepare_value(HyEmitter *e, const HyTensor *target, HyObject value) {
  value =
      with_rank_at_most(e, value.kind == HY_OBJECT_TUPLE ? hy_array_of_tuple(e, value, HY_NONE) : value, target->rank);
  if (!hy_is_array(&value))
    return hy_as_element(e, value, hy_dtype_of(target), target->storage->name);
  if (!fits_mask(e, &value, target->mask, target->rank))
    return HY_FAILED;
  HyDtype dtype = hy_dtype_of(value.tensor), wanted = hy_dtype_of(target);
  if (hy_dtype_is_complex(dtype) && !hy_dtype_is_complex(wanted))
    return hy_refuse(e, NULL, "cannot store complex numbers in '%s', which holds %s; take their .real or their abs()",
                     target->storage->name, hy_dtype_name(wanted));
  if (hy_dtype_is_float(dtype) && hy_dtype_is_integer(wanted))
    return hy_refuse(e, NULL, "cannot store floats in '%s', which holds %s; convert them with .astype(np.%s)",
                     target->storage->name, hy_dtype_name(wanted), hy_dtype_name(wanted));
  keep_if_repeated(e, value.tensor, target->rank, target->sizes);
  HyObject copy = hy_converted(e, value, dtype);
  return hy_failed(copy) ? copy : hy_broadcast_to(e, copy.tensor, target->rank, target->sizes);
}

static void run_store(HyEmitter *e, const Store *store) {
  HyObject is_even = store->target->storage->is_even;
  if (hy_is_array(&store->value))
    is_even = hy_do(e, HY_DO_AND, is_even, store->value.tensor->storage->is_even);
  if (store->mask)
    is_even = hy_do(e, HY_DO_AND, is_even, store->mask->storage->is_even);
  hy_sweep(e, store->target, is_even, store_element, store);
}

static void store_from_copies(HyEmitter *e, Store store) {
  e->pass.is_repeat = true;
  if (hy_is_array(&store.value))
    store.value.tensor = hy_temporary_copy(e, store.value.tensor);
  store.mask = store.mask ? hy_temporary_copy(e, store.mask) : NULL;
  store.target = hy_with_copied_indices(e, store.target);
  run_store(e, &store);
  e->pass.is_repeat = false;
}

/* The plain loops come first, since they show what is read. */
bool hy_store_array(HyEmitter *e, const HyTensor *target, HyObject value) {
  Store store = {target, target->mask, prepare_value(e, target, value)};
  if (hy_failed(store.value))
    return false;
  HyTouches touches = {0};
  HyArm *arms = hy_open_if(e);
  e->pass.touches = &touches;
  run_store(e, &store);
  e->pass.touches = NULL;
  hy_close_arm(e, &arms[0], HY_NONE);
  HyObject is_safe = hy_do_not(e, sides_overlap(e, &touches, hy_is_scatter(target)));
  hy_open_arm(e, &arms[1]);
  if (!hy_equals_int(is_safe, 1))
    store_from_copies(e, store);
  hy_close_else(e, arms, is_safe, HY_NONE);
  return !hy_equals_int(is_safe, 1);
}
