/* What a kernel returns. Compiled code gives back only whole tensors whose shapes are known before it runs. So a scalar
 * goes in a tensor of rank 0, a view is copied, and an array of a computed shape goes in the corner of one that is
 * surely large enough, with its shape in a further result. */
#include "python-frontend-c/arrays/array.h"

static bool check_part(HyEmitter *e, const HyObject *part) {
  if (part->kind == HY_OBJECT_TENSOR || hy_is_scalar(part))
    return !hy_failed(hy_is_scalar(part) ? *part : hy_as_array(e, *part));
  hy_refuse_type(e, hy_node_of(e, part), "a kernel returns arrays and numbers, or one tuple of them, but not %s",
                 hy_describe_object(&e->pass.arena, part));
  return false;
}

bool hy_check_returned(HyEmitter *e, const HyObject *result) {
  if (result->kind != HY_OBJECT_TUPLE)
    return !hy_failed(*result) && (result->kind == HY_OBJECT_NONE || check_part(e, result));
  bool is_sound = true;
  for (int i = 0; i < result->count; i++)
    is_sound &= check_part(e, &result->items[i]);
  return is_sound;
}

static bool can_be_returned(const HyEmitter *e, const HyStorage *storage) {
  if (storage->kind != HY_IN_MEMORY)
    return false;
  for (int axis = 0; axis < storage->rank; axis++)
    if (storage->sizes[axis].varies)
      return false;
  return storage->parameter >= 0 || mlirOperationGetBlock(hy_definer(storage->memref)).ptr == e->pass.builder.block.ptr;
}

/* True if it is the corner of a new array, of a computed shape, and no other result is part of that array. */
static bool is_own_corner(const HyObject *parts, int count, int position) {
  const HyTensor *tensor = parts[position].tensor;
  bool is_corner = tensor->storage->parameter < 0 && tensor->rank == tensor->storage->rank, varies = false;
  for (int axis = 0; axis < tensor->rank && is_corner; axis++) {
    const HyReach *reach = &tensor->axes[axis];
    is_corner = reach->along == axis && hy_equals_int(reach->start, 0) && hy_equals_int(reach->step, 1);
    varies |= tensor->sizes[axis].varies;
  }
  for (int i = 0; i < count; i++)
    is_corner &= i == position || parts[i].kind != HY_OBJECT_TENSOR || parts[i].tensor->storage != tensor->storage;
  return is_corner && varies;
}

/* The size of the memory that an axis runs along, if that is known before the kernel runs. Otherwise it fails. */
static HyObject size_beneath(HyEmitter *e, const HyTensor *tensor, int axis) {
  const HyStorage *storage = tensor->storage;
  for (int inner = 0; inner < storage->rank; inner++)
    if (tensor->axes[inner].along == axis && !storage->sizes[inner].varies)
      return storage->sizes[inner];
  HyObject room = storage->options.count ? hy_weak_int(0) : HY_FAILED;
  HY_EACH (option, storage->options) {
    HyObject own = hy_is_whole_view(tensor) && !hy_failed(room) ? size_beneath(e, option->tensor, axis) : HY_FAILED;
    room = hy_failed(own) ? own : hy_do(e, HY_DO_MAX, room, own);
  }
  return room;
}

static HyObject room_for(HyEmitter *e, const HyObject *array, int axis) {
  HyObject size = size_beneath(e, array->tensor, axis);
  if (!hy_failed(size))
    return size;
  HyRoom room = hy_make_room(e, hy_here(e), array->tensor->sizes[axis],
                             hy_node_of(e, array) ? hy_spell(e, array) : array->tensor->storage->name);
  room.node = hy_node_of(e, array) ? array->node : room.node;
  hy_settle_room(e, &room, true);
  return hy_computed(HY_WEAK_INT, room.most, hy_weak_int(0));
}

/* The new tensor holds the array's elements in its corner. NULL after an error. */
static HyStorage *copy_out(HyEmitter *e, const HyObject *array, bool *is_cut) {
  const HyTensor *tensor = array->tensor;
  HyShape *room = hy_shape_of(e, tensor);
  for (int axis = 0; axis < tensor->rank; axis++) {
    *is_cut |= room->sizes[axis].varies;
    room->sizes[axis] = room->sizes[axis].varies ? room_for(e, array, axis) : room->sizes[axis];
  }
  HyObject whole = hy_new_array(e, hy_dtype_of(tensor), room->rank, room->sizes), corner = whole;
  for (int axis = 0; axis < tensor->rank && !hy_failed(whole); axis++)
    corner = hy_part_of(e, corner.tensor, axis, hy_weak_int(0), tensor->sizes[axis]);
  if (hy_failed(whole))
    return NULL;
  hy_store_array(e, corner.tensor, *array);
  return whole.tensor->storage;
}

static void add_result(HyEmitter *e, HyResults *results, HyStorage *storage, int role) {
  storage->result = storage->result < 0 ? results->count : storage->result;
  HY_PUSH(&e->pass.arena, results,
          (HyResult){storage, {storage->dtype, storage->rank, storage->parameter, storage->result, role}});
}

static void add_scalar(HyEmitter *e, HyResults *results, HyObject scalar) {
  HyObject cell = hy_new_array(e, hy_dtype_of_scalar(&scalar), 0, NULL);
  hy_store_at(e, cell.tensor, NULL, scalar);
  add_result(e, results, cell.tensor->storage, scalar.type.is_weak ? HY_RETURNS_WEAK : HY_RETURNS_SCALAR);
}

static void add_shape(HyEmitter *e, HyResults *results, int position, const HyTensor *tensor) {
  HyObject rank = hy_weak_int(tensor->rank), shape = hy_new_array(e, HY_INT64, 1, &rank);
  for (int axis = 0; axis < tensor->rank; axis++)
    hy_store_at(e, shape.tensor, (HyObject[]){hy_weak_int(axis)}, tensor->sizes[axis]);
  results->items[position].shown.cut_to = results->count;
  add_result(e, results, shape.tensor->storage, HY_RETURNS_SHAPE);
}

static void check_outputs(HyEmitter *e) {
  HY_EACH (output, e->pass.outputs)
    if ((*output)->result < 0)
      hy_refuse_type(e, (*output)->declaration,
                     "the output '%s' is not returned; return it, or declare it with allocate", (*output)->name);
}

HyResults hy_collect_results(HyEmitter *e, const HyObject *result) {
  const HyObject *parts = result->kind == HY_OBJECT_TUPLE ? result->items : result;
  int count = result->kind == HY_OBJECT_TUPLE ? result->count : result->kind != HY_OBJECT_NONE;
  bool *is_cut = HY_NEW(&e->pass.arena, bool, count), has_copies = false;
  HyResults results = {0};
  hy_check_identities(e);
  HY_EACH (room, e->pass.open_rooms)
    hy_settle_room(e, room, false);
  e->pass.tensor_name = "result";
  for (int i = 0; i < count; i++) {
    if (hy_is_scalar(&parts[i])) {
      add_scalar(e, &results, parts[i]);
      continue;
    }
    bool is_itself = can_be_returned(e, parts[i].tensor->storage);
    is_cut[i] = is_itself && is_own_corner(parts, count, i);
    is_itself &= is_cut[i] || hy_is_whole_view(parts[i].tensor);
    HyStorage *storage = is_itself ? parts[i].tensor->storage : copy_out(e, &parts[i], &is_cut[i]);
    if (!storage)
      return (HyResults){0};
    has_copies |= !is_itself;
    add_result(e, &results, storage, HY_RETURNS_TENSOR);
  }
  for (int i = 0; i < count; i++)
    if (is_cut[i])
      add_shape(e, &results, i, parts[i].tensor);
  if (!has_copies && !e->pass.diagnostics.list.count)
    check_outputs(e);
  return results;
}
