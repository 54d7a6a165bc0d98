/* Needs: every tensor of host code a view, and launches that are not yet outlined.
 * Leaves: each `hybrid.align` as a view of the tensor or of a copy, and each `hybrid.tensor_map` as a call of the
 * runtime.
 *
 *                                      %fits = the address and the strides of %a are multiples of 16 bytes
 *   %b = hybrid.align %a axis 1   =>   %copy = call @hy_cuda_acquire(%call, %fits ? 0 : bytes)
 *                                      gpu.launch (%fits ? 0 : blocks) { %copy[%i, %j] = %a[%i, %j] }
 *                                      %b = %fits ? %a : %copy
 */
#include "ir/alignment.h"
#include "ir/diagnostics.h"
#include "lower/common/outlining.h"
#include "lower/gpu/passes.h"
#include "runtime/cuda_call.h"
#include "schedule/gpu/launch.h"

#include <stddef.h>

/* The engine for bulk copies takes no stride of 2^40 bytes. */
enum { COPY_THREADS = 256, STRIDE_BITS = 40 };

typedef struct Copy {
  MlirValue tensor, aligned;
  HyView from, padded;
  int rank, axis;
  int lanes;         /* The elements in one aligned piece of a row. A thread moves one piece. */
  MlirValue fits;    /* No copy is needed. */
  MlirValue *pieces; /* How many there are along each axis. */
} Copy;

static MlirValue with_i64(HyBuilder *b, const char *name, MlirValue x, int64_t constant) {
  return hy_binary(b, name, x, hy_i64(b, constant));
}

static MlirValue ceil_divide(HyBuilder *b, MlirValue x, int64_t divisor) {
  return with_i64(b, HY_ARITH_DIVUI, with_i64(b, HY_ARITH_ADDI, x, divisor - 1), divisor);
}

static MlirValue as_index(HyBuilder *b, MlirValue x) {
  return hy_convert(b, HY_ARITH_INDEX_CAST, x, hy_index_type(b));
}

static MlirValue size_of(HyBuilder *b, const Copy *copy, int axis) {
  int64_t size = hy_static_size(copy->tensor, axis);
  return size < 0 ? copy->from.sizes[axis] : hy_i64(b, size);
}

/* Lays the copy out, and gives its elements. */
static MlirValue pad(HyBuilder *b, Copy *copy) {
  MlirValue row = ceil_divide(b, size_of(b, copy, copy->axis), copy->lanes);
  MlirValue stride = with_i64(b, HY_ARITH_MULI, with_i64(b, HY_ARITH_MAXSI, row, 1), copy->lanes);
  copy->padded.strides[copy->axis] = hy_i64(b, 1);
  for (int axis = copy->rank - 1; axis >= 0; axis--) {
    copy->padded.sizes[axis] = copy->from.sizes[axis];
    copy->pieces[axis] = axis == copy->axis ? row : size_of(b, copy, axis);
    if (axis == copy->axis)
      continue;
    copy->padded.strides[axis] = stride;
    stride = hy_binary(b, HY_ARITH_MULI, stride, with_i64(b, HY_ARITH_MAXSI, copy->pieces[axis], 1));
  }
  return stride;
}

/* An axis with one element may have any stride, and takes the copy's. */
static MlirValue stride_in_place(HyBuilder *b, const Copy *copy, int axis) {
  MlirValue steps = hy_cmpi(b, HY_SGT, copy->from.sizes[axis], hy_i64(b, 1));
  return hy_select(b, steps, copy->from.strides[axis], copy->padded.strides[axis]);
}

static MlirValue fits_in_place(HyBuilder *b, const Copy *copy) {
  MlirValue address = hy_convert(b, HY_LLVM_PTRTOINT, copy->from.pointer, hy_int_type(b, 64));
  MlirValue fits = hy_cmpi(b, HY_EQ, with_i64(b, HY_ARITH_ANDI, address, HY_ROW_ALIGNMENT - 1), hy_i64(b, 0));
  int64_t good_bits = (INT64_C(1) << STRIDE_BITS) / HY_ROW_ALIGNMENT * copy->lanes - copy->lanes;
  for (int axis = 0; axis < copy->rank; axis++) {
    MlirValue stride = stride_in_place(b, copy, axis), wanted = copy->padded.strides[axis];
    if (!hy_static_stride(copy->aligned, axis, &(int64_t){0}))
      wanted = with_i64(b, HY_ARITH_MAXSI, with_i64(b, HY_ARITH_ANDI, stride, good_bits), copy->lanes);
    fits = hy_binary(b, HY_ARITH_ANDI, fits, hy_cmpi(b, HY_EQ, stride, wanted));
  }
  return fits;
}

/* The indices of a piece's first element. Neighbouring threads are neighbours in the tensor, if its type shows how. */
static MlirValue *place_of_piece(HyBuilder *b, const Copy *copy, MlirValue number) {
  int fastest = copy->axis;
  for (int axis = 0; axis < copy->rank; axis++) {
    int64_t stride = 0;
    if (hy_static_size(copy->tensor, axis) != 1 && hy_static_stride(copy->tensor, axis, &stride) && stride == 1)
      fastest = axis;
  }
  MlirValue *place = HY_NEW(b->arena, MlirValue, copy->rank);
  for (int turn = copy->rank; turn >= 0; turn--) {
    int axis = turn == copy->rank ? fastest : turn;
    if (turn == fastest)
      continue;
    MlirValue count = size_of(b, copy, axis);
    count = axis == copy->axis ? ceil_divide(b, count, copy->lanes) : count;
    MlirValue index = hy_binary(b, HY_ARITH_REMUI, number, count);
    place[axis] = as_index(b, axis == copy->axis ? with_i64(b, HY_ARITH_MULI, index, copy->lanes) : index);
    number = hy_binary(b, HY_ARITH_DIVUI, number, count);
  }
  return place;
}

/* A store if there is a value. An access of a vector goes along the aligned axis. */
static MlirValue move(HyBuilder *b, const Copy *copy, MlirValue tensor, const MlirValue *place, MlirValue value,
                      MlirType type) {
  HyValues operands = {0};
  if (value.ptr)
    HY_PUSH(b->arena, &operands, value);
  HY_PUSH(b->arena, &operands, tensor);
  int64_t *steps = HY_NEW(b->arena, int64_t, copy->rank);
  steps[copy->axis] = 1;
  for (int axis = 0; axis < copy->rank; axis++)
    HY_PUSH(b->arena, &operands, place[axis]);
  int32_t segments[] = {1, 1, copy->rank, 0}, is_load = !value.ptr;
  HyOpParts parts = {.operands = HY_SPAN_OF(HyValueSpan, operands), .results = {&type, is_load}};
  HyAttrSpan wide = HY_ATTRS({HY_ATTR_STEPS, mlirDenseI64ArrayGet(b->context, copy->rank, steps)},
                             {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 4 - is_load, segments + is_load)});
  const char *name = is_load ? HY_MEMREF_LOAD : HY_MEMREF_STORE;
  if (mlirTypeIsAVector(type)) {
    parts.attributes = wide;
    name = is_load ? HY_HYBRID_VECTOR_LOAD : HY_HYBRID_VECTOR_STORE;
  }
  MlirOperation op = hy_build(b, name, parts);
  return is_load ? hy_result(op) : HY_NO_VALUE;
}

/* A row's last element fills its padding. */
static void move_piece(HyBuilder *b, const Copy *copy, MlirValue *place, bool is_back) {
  MlirType element = mlirShapedTypeGetElementType(hy_type(copy->tensor)), piece = hy_vector_type(element, copy->lanes);
  MlirValue first = place[copy->axis], end = as_index(b, size_of(b, copy, copy->axis));
  MlirValue last = hy_binary(b, HY_ARITH_SUBI, end, hy_index(b, 1)), lanes[HY_ROW_ALIGNMENT];
  MlirValue whole = is_back ? move(b, copy, copy->aligned, place, HY_NO_VALUE, piece) : HY_NO_VALUE;
  for (int lane = 0; lane < copy->lanes; lane++) {
    MlirValue index = hy_binary(b, HY_ARITH_ADDI, first, hy_index(b, lane));
    place[copy->axis] = is_back ? index : hy_binary(b, HY_ARITH_MINUI, index, last);
    if (is_back) {
      HyBuilder inside = hy_open_guard(b, hy_cmpi(b, HY_ULT, index, end));
      move(&inside, copy, copy->tensor, place, hy_get_lane(&inside, whole, lane), element);
    } else {
      lanes[lane] = move(b, copy, copy->tensor, place, HY_NO_VALUE, element);
    }
  }
  place[copy->axis] = first;
  if (!is_back)
    move(b, copy, copy->aligned, place, hy_from_lanes(b, lanes, copy->lanes), piece);
}

static void launch_copy(HyBuilder *host, const Copy *copy, bool is_back) {
  MlirValue count = hy_select(host, copy->fits, hy_i64(host, 0), hy_i64(host, 1));
  for (int axis = 0; axis < copy->rank; axis++)
    count = hy_binary(host, HY_ARITH_MULI, count, copy->pieces[axis]);
  MlirValue blocks = as_index(host, ceil_divide(host, count, COPY_THREADS));
  MlirOperation launch = hy_launch(host);
  hy_size_launch(host->arena, launch, hy_linear_atom(host->arena, blocks), COPY_THREADS);
  hy_set_flag(launch, HY_ATTR_ANY_SIZES);
  HyBuilder b = hy_at_end(host->arena, hy_body(launch));
  MlirValue block = hy_resize_integer(&b, mlirBlockGetArgument(b.block, HY_BLOCK_ID), 64);
  MlirValue thread = hy_resize_integer(&b, mlirBlockGetArgument(b.block, HY_THREAD_ID), 64);
  MlirValue number = hy_binary(&b, HY_ARITH_ADDI, with_i64(&b, HY_ARITH_MULI, block, COPY_THREADS), thread);
  b = hy_open_guard(&b, hy_cmpi(&b, HY_ULT, number, count));
  move_piece(&b, copy, place_of_piece(&b, copy, number), is_back);
}

/* The last operation of its block that uses the result of `op`, or a map of it. */
static MlirOperation last_user(HyArena *arena, MlirOperation op) {
  MlirOperation last = op;
  HyOps users = hy_users(arena, hy_result(op));
  HY_EACH (each, users) {
    MlirOperation user = hy_is(*each, HY_HYBRID_TENSOR_MAP) ? last_user(arena, *each) : *each;
    while (mlirOperationGetBlock(user).ptr != mlirOperationGetBlock(op).ptr)
      user = hy_parent(user);
    last = mlirOperationIsBeforeInBlock(last, user) ? user : last;
  }
  return last;
}

static bool has_padded_strides(const Copy *copy) {
  for (int axis = 0; axis < copy->rank; axis++) {
    int64_t stride = 0;
    if (hy_static_stride(copy->aligned, axis, &stride) && stride != hy_padded_stride(copy->tensor, copy->axis, axis))
      return false;
  }
  return true;
}

static void write_field(HyBuilder *b, MlirValue layout, size_t offset, int position, MlirValue value) {
  hy_write(b, value, hy_field(b, layout, offset + (size_t)position * sizeof(int64_t)));
}

static void describe(HyBuilder *b, MlirValue call, const Copy *copy, MlirOperation map) {
  HyView view;
  hy_view_of(b->arena, copy->aligned, &view);
  MlirValue layout = hy_stack_space(b, sizeof(HyCudaLayout), _Alignof(HyCudaLayout));
  hy_write(b, view.pointer, layout);
  write_field(b, layout, offsetof(HyCudaLayout, rank), 0, hy_i64(b, copy->rank));
  write_field(b, layout, offsetof(HyCudaLayout, element_bytes), 0, hy_i64(b, HY_ROW_ALIGNMENT / copy->lanes));
  write_field(b, layout, offsetof(HyCudaLayout, swizzle_bytes), 0, hy_i64(b, hy_int_attr(map, HY_ATTR_SWIZZLE, 0)));
  for (int axis = copy->rank - 1, next = 1; axis >= 0; axis--) {
    int64_t box = mlirDenseI64ArrayGetElement(hy_attr(map, HY_ATTR_BOX), axis);
    int64_t step = mlirDenseI64ArrayGetElement(hy_attr(map, HY_ATTR_STEPS), axis);
    MlirValue fields[] = {view.sizes[axis], view.strides[axis], hy_i64(b, box), hy_i64(b, step)};
    size_t offset = offsetof(HyCudaLayout, axes) + (size_t)(axis == copy->axis ? 0 : next++) * sizeof(HyCudaAxis);
    for (int i = 0; i < HY_COUNT(fields); i++)
      write_field(b, layout, offset, i, fields[i]);
  }
  MlirValue encoded = hy_stack_space(b, sizeof(HyCuTensorMap), _Alignof(HyCuTensorMap));
  hy_call_outside(b, "hy_cuda_map_tensor", HY_VALUES(call, layout, encoded), (MlirType){NULL}, (HyAttrSpan){0});
  hy_return_if_failed(b, call);
  MlirValue address = hy_convert(b, HY_LLVM_PTRTOINT, encoded, hy_int_type(b, 64));
  hy_set_flag(hy_definer(address), HY_ATTR_TENSOR_MAP);
  hy_replace(map, address);
}

static MlirValue choose_memory(HyBuilder *b, MlirValue call, Copy *copy) {
  MlirValue bytes = with_i64(b, HY_ARITH_MULI, pad(b, copy), HY_ROW_ALIGNMENT / copy->lanes);
  copy->fits = fits_in_place(b, copy);
  MlirValue memory = hy_device_temporary(b, call, hy_select(b, copy->fits, hy_i64(b, 0), bytes));
  HyView view = hy_new_view(b->arena, copy->aligned);
  HyOpParts choice = {.operands = HY_VALUES(copy->fits, copy->from.pointer, memory),
                      .results = HY_TYPES(hy_type(memory))};
  view.pointer = hy_build_value(b, HY_LLVM_SELECT, choice);
  for (int axis = 0; axis < copy->rank; axis++) {
    view.sizes[axis] = copy->from.sizes[axis];
    view.strides[axis] = hy_select(b, copy->fits, stride_in_place(b, copy, axis), copy->padded.strides[axis]);
  }
  MlirValue aligned = hy_view_tensor(b, copy->aligned, view);
  hy_set_flag(hy_definer(aligned), HY_ATTR_ALIGNED);
  return aligned;
}

static bool align(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  MlirValue call = hy_call_state(op), tensor = hy_operand(op, 0);
  Copy copy = {.tensor = tensor,
               .aligned = hy_result(op),
               .padded = hy_new_view(arena, tensor),
               .rank = hy_rank(tensor),
               .axis = (int)hy_int_attr(op, HY_ATTR_AXIS, 0),
               .lanes = HY_ROW_ALIGNMENT / hy_bytes(mlirShapedTypeGetElementType(hy_type(tensor))),
               .pieces = HY_NEW(arena, MlirValue, hy_rank(tensor))};
  if (!call.ptr || !hy_view_of(arena, tensor, &copy.from))
    return false;
  if (hy_is_device_code(op) || !has_padded_strides(&copy)) {
    hy_error(b.location, "a 'hybrid.align' must stand in host code, and fix only strides that a padded copy has");
    return false;
  }
  copy.aligned = choose_memory(&b, call, &copy);
  launch_copy(&b, &copy, false);
  HyBuilder after = hy_after(arena, last_user(arena, op));
  if (hy_has_attr(op, HY_ATTR_IS_WRITTEN))
    launch_copy(&after, &copy, true);
  HyOps users = hy_users(arena, hy_result(op));
  hy_replace(op, copy.aligned);
  HY_EACH (user, users) {
    b = hy_before(arena, *user);
    if (hy_is(*user, HY_HYBRID_TENSOR_MAP))
      describe(&b, call, &copy, *user);
  }
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, HY_HYBRID_ALIGN);
  HY_EACH (op, ops)
    if (!align(arena, *op))
      return false;
  return true;
}

const HyPass hy_gpu_align_tensors = {.name = "hybrid-gpu-align-tensors",
                                     .summary = "Copy the tensors that wide copies cannot read in place, and map them",
                                     .anchor = HY_BUILTIN_MODULE,
                                     .run = run};
