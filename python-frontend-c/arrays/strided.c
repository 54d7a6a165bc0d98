/* Reshapes, and views of them as NumPy keeps every view: an offset and a step for each axis. A variable carries them in
 * that form, which stays the same however often a loop reshapes them. */
#include "python-frontend-c/arrays/array.h"

bool hy_is_contiguous(const HyTensor *tensor) {
  int last = -1, reached = 0;
  for (const HyReach *reach = tensor->axes; reach < tensor->axes + tensor->storage->rank; reach++) {
    if (last >= 0 ? !reach->is_whole || reach->along <= last : reach->along >= 0 && !hy_equals_int(reach->step, 1))
      return false;
    last = reach->along;
    reached |= last < 0 ? 0 : 1 << last;
  }
  for (int axis = 0; axis < tensor->rank; axis++)
    if (!(reached >> axis & 1) && !hy_equals_int(tensor->sizes[axis], 1))
      return false;
  return tensor->storage->is_contiguous;
}

bool hy_is_in_order(const HyTensor *tensor) {
  const HyStorage *storage = tensor->storage;
  int last = -1, axes = 0;
  bool ascends = true;
  for (const HyReach *reach = tensor->axes; reach < tensor->axes + storage->rank; reach++) {
    ascends &= reach->along < 0 || reach->along > last;
    axes += reach->along >= 0;
    last = reach->along > last ? reach->along : last;
  }
  HY_EACH (option, storage->options)
    ascends &= hy_is_in_order(option->tensor);
  return axes < 2 || (ascends && (storage->is_contiguous || storage->options.count));
}

HyObject hy_divisor_for(HyEmitter *e, HyObject size) {
  return hy_extreme_size(e, HY_DO_MAX, size, hy_weak_int(1));
}

/* The index, along the axes from `first` to `last`, of the element at that place in C's order. */
static void count_through(HyEmitter *e, HyObject flat, const HyObject *sizes, int first, int last, HyObject *index) {
  for (int axis = last; axis > first; axis--) {
    HyObject size = hy_divisor_for(e, sizes[axis]), above = hy_do(e, HY_DO_DIVIDE, flat, size);
    index[axis] = hy_do(e, HY_DO_SUBTRACT, flat, hy_do(e, HY_DO_MULTIPLY, above, size));
    flat = above;
  }
  if (first <= last)
    index[first] = flat;
}

/* Sizes that the two shapes share at either end keep their indices, and only those between are counted through. */
const HyObject *hy_locate_reshaped(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  const HyTensor *base = self->operands[0].tensor;
  HyObject *inner = HY_NEW(&e->pass.arena, HyObject, base->rank);
  int first = 0, last = self->rank - 1, base_last = base->rank - 1;
  for (; first <= last && first <= base_last && hy_same_number(e, self->sizes[first], base->sizes[first]); first++)
    inner[first] = index[first];
  for (; first <= last && first <= base_last && hy_same_number(e, self->sizes[last], base->sizes[base_last]); last--)
    inner[base_last--] = index[last];
  HyObject flat = hy_weak_int(0);
  for (int axis = first; axis <= last; axis++)
    flat = hy_do(e, HY_DO_ADD, hy_do(e, HY_DO_MULTIPLY, flat, self->sizes[axis]), index[axis]);
  count_through(e, flat, base->sizes, first, base_last, inner);
  return inner;
}

static const HyObject *locate_strided(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  const HyStrides *strides = self->strides;
  HyObject *inner = HY_NEW(&e->pass.arena, HyObject, strides->memory->rank), flat = strides->offset;
  for (int axis = 0; axis < self->rank; axis++)
    flat = hy_do(e, HY_DO_ADD, flat, hy_do(e, HY_DO_MULTIPLY, index[axis], strides->steps[axis]));
  count_through(e, flat, strides->extents, 0, strides->memory->rank - 1, inner);
  return inner;
}

HyObject hy_strided(HyEmitter *e, const HyStrides *strides, int rank, const HyObject *sizes, bool is_contiguous) {
  HyStorage *storage = hy_new_storage(e, HY_RESHAPED, strides->memory->dtype, rank, sizes);
  HyObject memory = hy_whole_tensor(e, strides->memory);
  storage->name = strides->memory->name;
  storage->locate = locate_strided;
  storage->strides = strides;
  storage->operands = hy_copy(&e->pass.arena, &memory, sizeof memory);
  storage->count = 1;
  storage->is_contiguous = is_contiguous;
  HyObject view = hy_whole_tensor(e, storage);
  ((HyTensor *)view.tensor)->is_view = true;
  return view;
}

HyStrides *hy_contiguous_strides(HyEmitter *e, int rank, const HyObject *sizes) {
  HyStrides *strides = HY_NEW(&e->pass.arena, HyStrides, 1);
  strides->offset = hy_weak_int(0);
  for (int axis = 0; axis < rank; axis++)
    strides->steps[axis] = hy_product_of(e, sizes + axis + 1, rank - axis - 1);
  return strides;
}

/* A buffer does not know its open sizes until the walk reaches its site. */
static HyObject extent_of(HyEmitter *e, const HyStorage *memory, int axis) {
  if (hy_static_size(memory->memref, axis) >= 0 || !memory->site->home_level)
    return memory->sizes[axis];
  HyOpParts parts = {HY_VALUES(memory->memref, hy_ir_value(e, hy_weak_int(axis))),
                     HY_TYPES(hy_ir_type(e, HY_WEAK_INT))};
  return hy_run_time_number(HY_WEAK_INT, hy_build_value(hy_here(e), HY_MEMREF_DIM, parts));
}

static HyStrides *strides_of_memory(HyEmitter *e, HyStorage *memory) {
  HyObject *sizes = HY_NEW(&e->pass.arena, HyObject, memory->rank);
  for (int axis = 1; axis < memory->rank; axis++)
    sizes[axis] = extent_of(e, memory, axis);
  HyStrides *strides = hy_contiguous_strides(e, memory->rank, sizes);
  strides->memory = memory->slack > 1 ? NULL : memory;
  for (int axis = 1; axis < memory->rank; axis++)
    strides->extents[axis] = sizes[axis];
  return strides;
}

static HyStrides *strides_of_storage(HyEmitter *e, HyStorage *storage, const HyTensor *chosen) {
  if (storage->kind == HY_IN_MEMORY)
    return strides_of_memory(e, storage);
  if (storage->kind == HY_CHOSEN)
    return hy_strides_of(e, chosen, NULL);
  if (storage->strides)
    return hy_copy(&e->pass.arena, storage->strides, sizeof(HyStrides));
  const HyTensor *base = storage->operands[0].tensor;
  HyStrides *strides = hy_strides_of(e, base, chosen);
  HyObject unit = base->rank == 1 ? strides->steps[0] : hy_weak_int(1);
  const HyStrides *own = hy_contiguous_strides(e, storage->rank, storage->sizes);
  for (int axis = 0; axis < storage->rank; axis++)
    strides->steps[axis] = hy_do(e, HY_DO_MULTIPLY, own->steps[axis], unit);
  strides->memory = storage->locate == hy_locate_reshaped && !storage->is_doubtful ? strides->memory : NULL;
  return strides;
}

HyStrides *hy_strides_of(HyEmitter *e, const HyTensor *tensor, const HyTensor *chosen) {
  const HyStrides *inner = strides_of_storage(e, tensor->storage, chosen);
  HyStrides *strides = hy_copy(&e->pass.arena, inner, sizeof *inner);
  for (int axis = 0; axis < tensor->rank; axis++)
    strides->steps[axis] = hy_weak_int(0);
  for (int axis = 0; axis < tensor->storage->rank; axis++) {
    const HyReach *reach = &tensor->axes[axis];
    strides->offset = hy_do(e, HY_DO_ADD, strides->offset, hy_do(e, HY_DO_MULTIPLY, reach->start, inner->steps[axis]));
    if (reach->along >= 0)
      strides->steps[reach->along] =
          hy_do(e, HY_DO_ADD, strides->steps[reach->along], hy_do(e, HY_DO_MULTIPLY, reach->step, inner->steps[axis]));
  }
  return strides;
}
