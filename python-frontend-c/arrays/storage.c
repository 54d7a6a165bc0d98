/* Making storages and views, and reading and writing their elements. */
#include "python-frontend-c/arrays/array.h"

#include "ir/tensor_type.h"

/* The sites of one node, in the order in which it makes arrays. */
typedef struct Sites {
  HY_LIST(HySite *) list;
  int pass, used;
} Sites;

HySite *hy_new_site(HyEmitter *e) {
  Sites *sites = hy_map_get(&e->pass.path->sites, e->pass.node);
  if (!sites) {
    sites = HY_NEW(&e->arena, Sites, 1);
    hy_map_put(&e->arena, &e->pass.path->sites, e->pass.node, sites);
  }
  sites->used = sites->pass == e->pass_number ? sites->used + 1 : 1;
  sites->pass = e->pass_number;
  if (sites->list.count < sites->used) {
    HY_PUSH(&e->arena, &sites->list, hy_copy(&e->arena, &(HySite){.number = e->forms + 1}, sizeof(HySite)));
    e->forms += HY_MOST_BUFFERS;
  }
  return sites->list.items[sites->used - 1];
}

static const HyObject *copy_of_sizes(HyEmitter *e, int rank, const HyObject *sizes) {
  HyObject *copy = HY_NEW(&e->pass.arena, HyObject, rank);
  for (int axis = 0; axis < rank; axis++)
    copy[axis] = sizes[axis];
  return copy;
}

HyStorage *hy_new_storage(HyEmitter *e, HyStorageKind kind, HyDtype dtype, int rank, const HyObject *sizes) {
  HyStorage *storage = HY_NEW(&e->pass.arena, HyStorage, 1);
  hy_spend(e, 1 + rank);
  *storage = (HyStorage){kind,
                         dtype,
                         rank,
                         copy_of_sizes(e, rank, sizes),
                         e->pass.tensor_name ? e->pass.tensor_name : "tensor",
                         .is_contiguous = true,
                         .loop_depth = e->pass.loop_depth,
                         .branch_depth = e->pass.branch_depth,
                         .made = e->pass.stores,
                         .parameter = -1,
                         .result = -1,
                         .declaration = e->pass.node,
                         .is_even = hy_weak_bool(true)};
  return storage;
}

HyReach hy_whole_reach(int along) {
  return (HyReach){along, true, hy_weak_int(0), hy_weak_int(1)};
}

HyReach hy_fixed_reach(HyObject position) {
  position.influence = NULL;
  return (HyReach){-1, false, position, hy_weak_int(0)};
}

static HyObject tensor_object(HyEmitter *e, HyTensor tensor) {
  return hy_tensor_object(hy_copy(&e->pass.arena, &tensor, sizeof tensor));
}

HyObject hy_whole_tensor(HyEmitter *e, HyStorage *storage) {
  HyReach *axes = HY_NEW(&e->pass.arena, HyReach, storage->rank);
  for (int axis = 0; axis < storage->rank; axis++)
    axes[axis] = hy_whole_reach(axis);
  return tensor_object(e, (HyTensor){storage, axes, storage->rank, storage->sizes});
}

static HyObject reached(HyEmitter *e, const HyReach *reach, HyObject position) {
  return hy_do(e, HY_DO_ADD, reach->start, hy_do(e, HY_DO_MULTIPLY, position, reach->step));
}

HyObject hy_view(HyEmitter *e, const HyTensor *base, const HyReach *reaches, int rank, const HyObject *sizes) {
  HyReach *axes = HY_NEW(&e->pass.arena, HyReach, base->storage->rank);
  for (int axis = 0; axis < base->storage->rank; axis++) {
    const HyReach *inner = &base->axes[axis];
    const HyReach *outer = inner->along < 0 ? NULL : &reaches[inner->along];
    axes[axis] = *inner;
    if (outer)
      axes[axis] = (HyReach){outer->along, inner->is_whole && outer->is_whole, reached(e, inner, outer->start),
                             hy_do(e, HY_DO_MULTIPLY, inner->step, outer->step)};
  }
  return tensor_object(e, (HyTensor){base->storage, axes, rank, copy_of_sizes(e, rank, sizes), true,
                                     .is_read_only = base->is_read_only});
}

bool hy_is_whole_view(const HyTensor *tensor) {
  for (int axis = 0; axis < tensor->storage->rank; axis++)
    if (!tensor->axes[axis].is_whole || tensor->axes[axis].along != axis)
      return false;
  return tensor->rank == tensor->storage->rank;
}

/* Memory */

MlirType hy_memory_type(HyEmitter *e, HyDtype dtype, int rank, const int64_t *shape, const int64_t *strides) {
  return hy_tensor_type(hy_ir_type(e, hy_typed(hy_dtype_of_parts(dtype))), dtype, rank, shape, strides);
}

/* A size that cannot be, alone or with those before it, is left to fail at run time: the code may never run. */
void hy_static_shape(int rank, const HyObject *sizes, int64_t *shape) {
  int64_t room = INT64_MAX / 64;
  for (int axis = 0; axis < rank; axis++) {
    bool is_static = sizes[axis].known && sizes[axis].integer >= 0 && sizes[axis].integer <= room;
    shape[axis] = is_static ? sizes[axis].integer : HY_DYNAMIC;
    if (is_static && shape[axis])
      room /= shape[axis];
  }
}

void hy_allocate(HyEmitter *e, HyBuilder *b, HyStorage *storage, const int64_t *shape, const MlirValue *sizes) {
  MlirValue dynamic[HY_MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < storage->rank; axis++)
    if (shape[axis] == HY_DYNAMIC)
      dynamic[count++] = sizes[axis];
  MlirType type = hy_memory_type(e, storage->dtype, storage->rank, shape, NULL);
  storage->memref = hy_emit_allocate(b, storage->name, type, (HyValueSpan){dynamic, count});
}

void hy_place_at_site(HyEmitter *e, HyStorage *storage, HySite *site) {
  storage->site = site;
  site->pass = e->pass_number;
  site->buffers = HY_NEW(&e->pass.arena, HyStorage *, HY_MOST_BUFFERS);
  site->buffers[0] = storage;
}

/* Everything starts as an `allocate`; those that the kernel returns become outputs at the end. */
static HyObject memory_for(HyEmitter *e, HySite *site, HyDtype dtype, int rank, const HyObject *sizes) {
  if (rank == HY_MAX_RANK && hy_dtype_is_complex(dtype))
    return hy_refuse(e, NULL, "a complex tensor has at most %d axes", HY_MAX_RANK - 1);
  e->pass.effects++;
  if (site->home_level)
    return hy_free_buffer(e, site, dtype, rank, sizes);
  HyStorage *storage = hy_new_storage(e, HY_IN_MEMORY, dtype, rank, sizes);
  int64_t shape[HY_MAX_RANK];
  MlirValue values[HY_MAX_RANK];
  hy_static_shape(rank, sizes, shape);
  for (int axis = 0; axis < rank; axis++)
    values[axis] = shape[axis] == HY_DYNAMIC ? hy_ir_value(e, sizes[axis]) : HY_NO_VALUE;
  HyBuilder b = hy_here_named(e, storage->name);
  hy_allocate(e, &b, storage, shape, values);
  hy_place_at_site(e, storage, site);
  return hy_whole_tensor(e, storage);
}

HyObject hy_new_array(HyEmitter *e, HyDtype dtype, int rank, const HyObject *sizes) {
  HySite *site = hy_new_site(e);
  HyObject array = memory_for(e, site, dtype, rank, sizes);
  if (site->loop && !hy_failed(array))
    hy_store_array(e, array.tensor, hy_cast_scalar(e, hy_weak_int(0), dtype));
  return array;
}

static void copy_element(HyEmitter *e, const HyObject *index, const void *data) {
  const HyObject *to_and_from = data;
  hy_store_at(e, to_and_from[0].tensor, index, hy_load_at(e, to_and_from[1].tensor, index));
}

HyObject hy_with_order(HyObject array, bool is_in_order) {
  if (hy_is_array(&array))
    array.tensor->storage->is_contiguous = is_in_order;
  return array;
}

static HyObject copy_to(HyEmitter *e, HySite *site, const HyTensor *tensor) {
  HyObject array = memory_for(e, site, hy_dtype_of(tensor), tensor->rank, tensor->sizes);
  if (!hy_failed(array))
    hy_sweep(e, tensor, tensor->storage->is_even, copy_element, (HyObject[]){array, hy_tensor_object(tensor)});
  return array;
}

const HyTensor *hy_temporary_copy(HyEmitter *e, const HyTensor *tensor) {
  HyObject copy = copy_to(e, HY_NEW(&e->pass.arena, HySite, 1), tensor);
  return hy_failed(copy) ? tensor : copy.tensor;
}

HyObject hy_stand_in(HyEmitter *e, HyDtype dtype, int rank, const HyObject *sizes) {
  HyStorage *storage = hy_new_storage(e, HY_COMPUTED, dtype, rank, sizes);
  storage->site = hy_copy(&e->pass.arena, &(HySite){.needs_memory = true}, sizeof(HySite));
  return hy_whole_tensor(e, storage);
}

HyObject hy_finish_computed(HyEmitter *e, HyStorage *storage) {
  for (int i = 0; i < storage->count; i++)
    if (storage->operands[i].kind == HY_OBJECT_TENSOR)
      storage->is_even = hy_do(e, HY_DO_AND, storage->is_even, storage->operands[i].tensor->storage->is_even);
  HyObject computed = hy_whole_tensor(e, storage);
  if (storage->kind != HY_COMPUTED)
    return computed;
  HySite *site = hy_new_site(e);
  if (!site->needs_memory) {
    storage->site = site;
    return computed;
  }
  return hy_with_order(copy_to(e, site, computed.tensor), storage->is_contiguous);
}

HyStorage *hy_beneath_reshapes(const HyTensor *tensor) {
  while (tensor->storage->kind == HY_RESHAPED)
    tensor = tensor->storage->operands[0].tensor;
  return tensor->storage;
}

void hy_keep_in_memory(HyEmitter *e, const HyTensor *tensor) {
  HyStorage *storage = hy_beneath_reshapes(tensor);
  if (storage->kind == HY_COMPUTED)
    hy_learn(e, &storage->site->needs_memory);
}

void hy_note_read(HyEmitter *e, const HyTensor *tensor) {
  for (HyStorage *outer = tensor->storage; outer->kind == HY_RESHAPED; outer = outer->operands[0].tensor->storage)
    outer->is_frozen |= outer->loop_depth < e->pass.loop_depth;
  HyStorage *storage = hy_beneath_reshapes(tensor);
  if (++storage->reads > 1 || storage->loop_depth < e->pass.loop_depth)
    hy_keep_in_memory(e, tensor);
}

/* Elements */

HyObject hy_some_element(HyEmitter *e, HyDtype dtype) {
  HyNumberType type = hy_typed(hy_dtype_of_parts(dtype));
  HyObject part = hy_run_time_number(type, hy_ir_value(e, hy_small_number(type, 1)));
  return hy_dtype_is_complex(dtype) ? hy_make_complex(e, part, part) : part;
}

static const HyObject *index_in_storage(HyEmitter *e, const HyTensor *tensor, const HyObject *index) {
  HyObject *inner = HY_NEW(&e->pass.arena, HyObject, tensor->storage->rank);
  for (int axis = 0; axis < tensor->storage->rank; axis++) {
    const HyReach *reach = &tensor->axes[axis];
    inner[axis] = reach->along < 0 || !index ? reach->start : reached(e, reach, index[reach->along]);
  }
  return inner;
}

static HyObject refuse_doubtful(HyEmitter *e, const char *name) {
  return hy_refuse(e, NULL,
                   "'%s' is stored to while a reshape of a part or a transpose of it is in use, which NumPy may or may "
                   "not have copied; reshape a .copy()",
                   name);
}

/* An array that is being worked out must see the elements as they were when it was made. */
static void check_unchanged(HyEmitter *e, HyStorage *memory) {
  const HyStorage *stale = NULL;
  for (const HyReading *reading = e->pass.reading; reading && !e->pass.is_repeat; reading = reading->outer) {
    const HyStorage *reader = reading->storage;
    memory->is_frozen |= reader->is_doubtful && reader->is_frozen;
    if (reader->made < memory->written && (reader->site || reader->is_doubtful))
      stale = reader;
  }
  if (stale && stale->site)
    hy_learn(e, &stale->site->needs_memory);
  else if (stale)
    refuse_doubtful(e, memory->name);
}

/* One more than the rank, for the part of a complex number. */
static MlirValue *touch(HyEmitter *e, const HyStorage *storage, const HyObject *index, bool is_store) {
  MlirValue *values = HY_NEW(&e->pass.arena, MlirValue, storage->rank + 1);
  for (int axis = 0; axis < storage->rank; axis++)
    values[axis] = hy_ir_value(e, index[axis]);
  if (e->pass.touches)
    HY_PUSH(&e->pass.arena, e->pass.touches, (HyTouch){storage, index, e->pass.nest, is_store, e->pass.chosen});
  e->pass.effects++;
  return values;
}

static HyObject load_memory(HyEmitter *e, HyStorage *storage, const HyObject *index) {
  check_unchanged(e, storage);
  MlirValue *values = touch(e, storage, index, false);
  HyNumberType type = hy_typed(hy_dtype_of_parts(storage->dtype));
  if (!hy_dtype_is_complex(storage->dtype))
    return hy_run_time_number(type, hy_emit_load(e, storage->memref, values));
  HyObject parts[2];
  for (int part = 0; part < 2; part++) {
    values[storage->rank] = hy_ir_value(e, hy_weak_int(part));
    parts[part] = hy_run_time_number(type, hy_emit_load(e, storage->memref, values));
  }
  return hy_make_complex(e, parts[0], parts[1]);
}

static void store_memory(HyEmitter *e, HyStorage *storage, const HyObject *index, HyObject value) {
  if (storage->is_frozen)
    refuse_doubtful(e, storage->name);
  if (storage->parameter >= 0)
    e->parameters[storage->parameter].is_written = true;
  storage->written = ++e->pass.stores;
  MlirValue *values = touch(e, storage, index, true);
  if (value.kind == HY_OBJECT_NUMBER)
    hy_emit_store(e, hy_ir_value(e, value), storage->memref, values);
  for (int part = 0; value.kind == HY_OBJECT_COMPLEX && part < 2; part++) {
    values[storage->rank] = hy_ir_value(e, hy_weak_int(part));
    hy_emit_store(e, hy_ir_value(e, value.items[part]), storage->memref, values);
  }
}

/* Loads from the option that is chosen, among `first` and those after it; or, given a value, stores to it. */
static HyObject access_option(HyEmitter *e, const HyStorage *storage, int first, const HyObject *index,
                              const HyObject *value) {
  const HyOption *option = &storage->options.items[first];
  HyArm *arms = first + 1 < storage->options.count ? hy_open_if(e) : NULL;
  const HyChosen *outer = e->pass.chosen;
  e->pass.chosen = hy_copy(&e->pass.arena, &(HyChosen){storage->selector, option->number, outer}, sizeof *outer);
  if (value)
    hy_store_at(e, option->tensor, index, *value);
  HyObject loaded = value ? HY_NONE : hy_load_at(e, option->tensor, index);
  e->pass.chosen = outer;
  if (!arms)
    return loaded;
  hy_open_else(e, arms, loaded);
  loaded = access_option(e, storage, first + 1, index, value);
  hy_close_arm(e, &arms[1], loaded);
  return hy_join_arms(e, hy_do_test(e, storage->selector, HY_EQUAL, option->number), arms);
}

static HyObject work_out(HyEmitter *e, HyStorage *storage, const HyObject *index) {
  if (storage->site && storage->site->needs_memory) /* This pass will be repeated. */
    return hy_some_element(e, storage->dtype);
  HyReading reading = {storage, e->pass.reading};
  e->pass.reading = &reading;
  HyObject value = storage->compute ? storage->compute(e, storage, index)
                                    : hy_load_at(e, storage->operands[0].tensor, storage->locate(e, storage, index));
  e->pass.reading = reading.outer;
  return value;
}

HyObject hy_load_at(HyEmitter *e, const HyTensor *tensor, const HyObject *index) {
  HyStorage *storage = tensor->storage;
  if (storage->kind != HY_IN_MEMORY && !hy_spend(e, 1))
    return hy_some_element(e, storage->dtype);
  index = index_in_storage(e, tensor, index);
  if (storage->kind == HY_IN_MEMORY)
    return load_memory(e, storage, index);
  HyObject value = storage->kind == HY_CHOSEN ? access_option(e, storage, 0, index, NULL) : work_out(e, storage, index);
  return hy_failed(value) ? hy_some_element(e, storage->dtype) : value;
}

/* The storage is the real or the imaginary part of its operand. */
static void store_part(HyEmitter *e, const HyStorage *storage, const HyObject *index, HyObject value) {
  const HyTensor *whole = storage->operands[0].tensor;
  HyObject other = hy_load_at(e, whole, index).items[!storage->axis];
  hy_store_at(e, whole, index, hy_make_complex(e, storage->axis ? other : value, storage->axis ? value : other));
}

void hy_store_at(HyEmitter *e, const HyTensor *tensor, const HyObject *index, HyObject value) {
  HyStorage *storage = tensor->storage;
  value = hy_as_element(e, value, storage->dtype, storage->name);
  if (tensor->is_read_only)
    value = hy_refuse(
        e, NULL, "a diagonal or a broadcast array is read-only, as in NumPy; store to a .copy(), or to '%s' itself",
        storage->name);
  if (hy_failed(value))
    return;
  index = index_in_storage(e, tensor, index);
  if (storage->kind == HY_IN_MEMORY)
    store_memory(e, storage, index, value);
  else if (storage->kind == HY_CHOSEN)
    access_option(e, storage, 0, index, &value);
  else if (storage->kind == HY_COMPUTED)
    hy_keep_in_memory(e, tensor);
  else if (storage->is_doubtful)
    refuse_doubtful(e, hy_beneath_reshapes(tensor)->name);
  else if (!storage->locate)
    store_part(e, storage, index, value);
  else
    hy_store_at(e, storage->operands[0].tensor, storage->locate(e, storage, index), value);
}
