/* Needs: every tensor from outside a launch a view. Leaves: each `gpu.launch` as a function in one `gpu.module`, and a
 * call of the runtime. The function takes the fault's flag and record, then numbers, pointers and tensor maps.
 *
 * Wide accesses need aligned addresses, and cheap indexing needs sizes of 31 bits. Where only the call knows these, a
 * launch gets two functions and the host chooses. So the fast one, marked `hybrid.aligned`, has no test in it.
 *
 *   gpu.launch {              gpu.module { func @f_0(%flag, %record, %x) { ... } }
 *     ... %x[%i] ...    =>    the runtime launches @f_0
 *   }
 */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "lower/common/outlining.h"
#include "lower/gpu/passes.h"
#include "runtime/cuda_call.h"
#include "target/gpu.h"

#include <ctype.h>
#include <string.h>

/* Positions among a launch's operands. */
enum { GRID_OPERAND = 0, BLOCK_OPERAND = 3, AXES = 3 };

typedef struct Launch {
  HyArena *arena;
  MlirOperation op;
  int64_t threads;
  bool is_guarded;
  HyValues passed;
  HyValues maps; /* The host's addresses of tensor maps. The function takes the maps themselves, last. */
  HyOps copied;  /* Constants and views from outside, each after what it uses. */
  HyMap seen;
  HyMap sizes; /* Those of the passed values that are nearly always small. */
} Launch;

static bool is_view(MlirValue value) {
  return mlirTypeIsAMemRef(hy_type(value)) && hy_is(hy_definer(value), HY_BUILTIN_UNREALIZED_CONVERSION_CAST);
}

/* True for a loop's variable, a size, or arithmetic on those. A number parameter may well be negative or huge. */
static bool follows_from_sizes(MlirValue value, int *budget) {
  MlirOperation op = hy_owner(value);
  if (hy_is(op, HY_MEMREF_DIM) || (hy_is(op, HY_SCF_FOR) && !hy_definer(value).ptr))
    return true;
  bool follows = hy_name_starts(op, "arith.") && --*budget > 0;
  for (int i = 0; follows && i < hy_operand_count(op); i++)
    follows = follows_from_sizes(hy_operand(op, i), budget);
  return follows;
}

static void note_size(Launch *launch, MlirValue value) {
  if (!hy_has_attr(launch->op, HY_ATTR_ANY_SIZES))
    hy_map_put(launch->arena, &launch->sizes, value.ptr, value.ptr);
}

static void capture(Launch *launch, MlirValue value) {
  if (hy_defined_in(value, launch->op) || hy_map_get(&launch->seen, value.ptr))
    return;
  hy_map_put(launch->arena, &launch->seen, value.ptr, value.ptr);
  MlirOperation definer = hy_definer(value);
  if (definer.ptr && hy_has_attr(definer, HY_ATTR_TENSOR_MAP)) {
    HY_PUSH(launch->arena, &launch->maps, value);
    return;
  }
  if (!is_view(value) && !hy_is(definer, HY_ARITH_CONSTANT)) {
    HY_PUSH(launch->arena, &launch->passed, value);
    if (mlirTypeIsAIndex(hy_type(value)) && follows_from_sizes(value, &(int){200}))
      note_size(launch, value);
    return;
  }
  for (int i = 0; i < hy_operand_count(definer); i++) {
    capture(launch, hy_operand(definer, i));
    int rank = hy_rank(value); /* The pointer, each size, then each stride. */
    if (i > 0 && (i <= rank || !hy_stride_is_free(value, i - 1 - rank)))
      note_size(launch, hy_operand(definer, i));
  }
  HY_PUSH(launch->arena, &launch->copied, definer);
}

static bool refuse(const Launch *launch, const char *cause) {
  hy_error(mlirOperationGetLocation(launch->op), "%s", cause);
  return false;
}

static bool read_launch(Launch *launch) {
  bool is_flat = hy_operand_count(launch->op) == 2 * AXES && !mlirBlockGetNextInRegion(hy_body(launch->op)).ptr &&
                 mlirBlockGetNumArguments(hy_body(launch->op)) == HY_BLOCK_SIZE + AXES;
  for (int64_t i = 0, size = 0; is_flat && i < BLOCK_OPERAND + AXES; i++)
    is_flat = i % AXES == 0 || (hy_constant_int(hy_operand(launch->op, (int)i), &size) && size == 1);
  if (!is_flat || !hy_constant_int(hy_operand(launch->op, BLOCK_OPERAND), &launch->threads) || launch->threads < 1 ||
      launch->threads > HY_MAX_BLOCK_THREADS)
    return refuse(launch, "a launch must be one-dimensional, with a constant block of 1 to 1024 threads");
  HyOps ops = hy_collect(launch->arena, launch->op, NULL);
  HY_EACH (op, ops)
    for (int i = 0; op->ptr != launch->op.ptr && i < hy_operand_count(*op); i++)
      capture(launch, hy_operand(*op, i));
  size_t bytes = HY_FIXED_ARGUMENTS * sizeof(void *) + (size_t)(launch->maps.count + 1) * sizeof(HyCuTensorMap);
  HY_EACH (value, launch->passed) {
    if (mlirTypeIsAShaped(hy_type(*value)))
      return refuse(launch, "a launch takes only numbers and views from above; run --hybrid-unpack-tensors first");
    bytes += hy_is_pointer(*value) || hy_bits(hy_type(*value)) <= 64 ? 8 : 24; /* With the most padding. */
  }
  return bytes <= HY_CUDA_PARAMETER_BYTES ||
         refuse(launch, "these loops use more tensors and numbers than one GPU kernel can take");
}

/* The function */

static MlirValue read_register(HyBuilder *b, const char *name, int64_t limit) {
  MlirAttribute range = hy_parse_attr(b, hy_format(b->arena, "#llvm.constant_range<i32, 0, %d>", (int)limit));
  HyOpParts parts = {.results = HY_TYPES(hy_int_type(b, 32)), .attributes = HY_ATTRS({"range", range})};
  return hy_convert(b, HY_ARITH_INDEX_CASTUI, hy_build_value(b, name, parts), hy_index_type(b));
}

static MlirValue coordinate(HyBuilder *b, const Launch *launch, int position) {
  int64_t blocks = 0;
  bool is_fixed =
      hy_constant_int(hy_operand(launch->op, GRID_OPERAND), &blocks) && blocks > 0 && blocks < HY_MAX_GRID_X;
  switch (position) {
  case HY_BLOCK_ID:
    return read_register(b, HY_NVVM_READ_PTX_SREG_CTAID_X, is_fixed ? blocks : HY_MAX_GRID_X);
  case HY_THREAD_ID:
    return read_register(b, HY_NVVM_READ_PTX_SREG_TID_X, launch->threads);
  case HY_GRID_SIZE:
    return is_fixed ? hy_index(b, blocks) : read_register(b, HY_NVVM_READ_PTX_SREG_NCTAID_X, INT32_MIN);
  case HY_BLOCK_SIZE:
    return hy_index(b, launch->threads);
  default:
    return hy_index(b, position > HY_GRID_SIZE);
  }
}

/* LLVM would move accesses through a `noalias` pointer across a barrier, so what other threads write is not one.
 * Nor is the target of an atomic update: LLVM crashes on an atomic read that it takes for invariant. */
static bool is_unshared(const Launch *launch, MlirValue pointer, bool has_barriers) {
  HyOps views = hy_users(launch->arena, pointer);
  HY_EACH (view, views) {
    if (hy_result_count(*view) != 1 || !is_view(hy_result(*view)))
      continue;
    HyOps users = hy_users(launch->arena, hy_result(*view));
    HY_EACH (user, users)
      if (hy_contains(launch->op, *user) && !hy_same(hy_operand(*user, 0), hy_result(*view)) &&
          (has_barriers || hy_is(*user, HY_MEMREF_ATOMIC_RMW)))
        return false;
  }
  return true;
}

static void add_arguments(HyBuilder *b, const Launch *launch, bool is_fast, HyMap *map) {
  bool has_barriers = hy_collect(b->arena, launch->op, HY_GPU_BARRIER).count > 0;
  MlirAttribute *attributes =
      HY_NEW(b->arena, MlirAttribute, HY_FIXED_ARGUMENTS + launch->passed.count + launch->maps.count);
  MlirAttribute plain = mlirDictionaryAttrGet(b->context, 0, NULL), unshared = hy_parse_attr(b, "{llvm.noalias}");
  int count = 0;
  while (count < HY_FIXED_ARGUMENTS)
    attributes[count++] = plain;
  HY_EACH (value, launch->passed) {
    MlirType type = hy_type(*value);
    bool is_pointer = hy_is_pointer(*value);
    MlirValue argument = mlirBlockAddArgument(b->block, is_pointer ? type : hy_storage_type(b, type), b->location);
    if (is_fast && hy_map_get(&launch->sizes, value->ptr))
      argument = hy_binary(b, HY_ARITH_ANDI, argument, hy_i64(b, INT32_MAX));
    hy_map_value(b->arena, map, *value, hy_from_storage(b, argument, type));
    attributes[count++] = is_pointer && is_unshared(launch, *value, has_barriers) ? unshared : plain;
  }
  HY_EACH (tensor_map, launch->maps) {
    MlirValue argument = mlirBlockAddArgument(b->block, hy_pointer_type(b), b->location);
    hy_map_value(b->arena, map, *tensor_map, hy_convert(b, HY_LLVM_PTRTOINT, argument, hy_type(*tensor_map)));
    attributes[count++] = plain;
  }
  MlirOperation function = mlirBlockGetParentOperation(b->block);
  if (launch->maps.count > 0)
    hy_set_int_attr(function, HY_ATTR_TENSOR_MAPS, launch->maps.count);
  hy_update_function_type(b->arena, function);
  hy_set_attr(function, HY_ATTR_ARG_ATTRS, mlirArrayAttrGet(b->context, count, attributes));
}

/* PTX has only ASCII names. Profilers show this one. */
static const char *kernel_name(const Launch *launch, int number, bool is_fast) {
  const char *host = hy_text_attr(hy_enclosing(launch->op, HY_FUNC_FUNC), HY_ATTR_SYM_NAME);
  char *name =
      hy_format(launch->arena, "hybrid_%.*s_%d%s", (int)strcspn(host, "."), host, number, is_fast ? "" : "_general");
  for (char *at = name; *at; at++)
    if ((unsigned char)*at >= 0x80 || !isalnum((unsigned char)*at))
      *at = '_';
  return name;
}

static void add_kernel(const Launch *launch, MlirOperation device, int number, bool is_fast) {
  HyBuilder b = hy_at_end(launch->arena, hy_body(device));
  b.location = mlirOperationGetLocation(launch->op);
  MlirType pointer = hy_pointer_type(&b);
  MlirOperation function = hy_add_function(&b, kernel_name(launch, number, is_fast), HY_TYPES(pointer, pointer), true);
  hy_set_attr(function, HY_NVVM_MAXNTID,
              mlirDenseI32ArrayGet(b.context, AXES, (int32_t[]){(int)launch->threads, 1, 1}));
  if (is_fast)
    hy_set_flag(function, HY_ATTR_ALIGNED);
  /* Single elements take more registers, and a spill is worse than a lower occupancy. */
  int64_t blocks = hy_int_attr(launch->op, HY_ATTR_BLOCKS_PER_SM, 0);
  if (blocks > 0)
    hy_set_attr(function, HY_NVVM_MINCTASM, hy_i32_attr(&b, is_fast ? (int32_t)blocks : 1));
  if (launch->is_guarded)
    hy_set_flag(function, HY_ATTR_GUARDED);
  if (hy_has_attr(launch->op, HY_ATTR_WARP_GROUPS))
    hy_set_flag(device, HY_ATTR_WARP_GROUPS);
  b = hy_at_end(launch->arena, hy_body(function));
  HyMap map = {0};
  add_arguments(&b, launch, is_fast, &map);
  HY_EACH (op, launch->copied)
    hy_clone(&b, *op, &map);
  for (int position = 0; position < HY_BLOCK_SIZE + AXES; position++) {
    MlirValue argument = mlirBlockGetArgument(hy_body(launch->op), position);
    if (hy_is_used(argument))
      hy_map_value(launch->arena, &map, argument, coordinate(&b, launch, position));
  }
  hy_clone_block(&b, hy_body(launch->op), &map);
}

/* The call */

/* Joins those bits of `number` that must be zero to `all`, which may be null. */
static MlirValue join_bits(HyBuilder *b, MlirValue all, MlirValue number, int64_t mask) {
  MlirValue bits = hy_binary(b, HY_ARITH_ANDI, hy_resize_integer(b, number, 64), hy_i64(b, mask));
  return all.ptr ? hy_binary(b, HY_ARITH_ORI, all, bits) : bits;
}

/* Zero if the sizes fit 31 bits. Null if they always do, or if the call has ended otherwise. */
static MlirValue large_sizes(HyBuilder *b, const Launch *launch) {
  MlirValue all = HY_NO_VALUE;
  HY_EACH (value, launch->passed)
    if (hy_map_get(&launch->sizes, value->ptr))
      all = join_bits(b, all, *value, ~(int64_t)INT32_MAX);
  if (!all.ptr || !hy_has_attr(launch->op, HY_ATTR_SMALL_SIZES))
    return all;
  hy_check(b, hy_cmpi(b, HY_EQ, all, hy_i64(b, 0)), "RuntimeError",
           "this schedule for a GPU needs sizes and strides from 0 to 2147483647", (HyValueSpan){0}, 0);
  return HY_NO_VALUE;
}

/* Zero if the fast function will do. Null if it always will. */
static MlirValue obstacles(HyBuilder *b, const Launch *launch) {
  MlirValue all = large_sizes(b, launch);
  HyOps ops = hy_collect(b->arena, launch->op, NULL);
  HY_EACH (op, ops) {
    int bytes = hy_has_attr(*op, HY_ATTR_ALIGNED) ? 0 : hy_contiguous_bytes(*op);
    MlirValue tensor = bytes > 0 ? hy_accessed_tensor(*op) : HY_NO_VALUE;
    HyView view;
    if (bytes == 0 || hy_defined_in(tensor, launch->op) || !hy_view_of(b->arena, tensor, &view) ||
        hy_has_attr(hy_definer(tensor), HY_ATTR_ALIGNED))
      continue;
    if (!hy_is(hy_definer(view.pointer), HY_LLVM_CALL)) /* A temporary is aligned. */
      all = join_bits(b, all, hy_convert(b, HY_LLVM_PTRTOINT, view.pointer, hy_int_type(b, 64)), bytes - 1);
    for (int64_t axis = 0, stride = 0; axis < hy_rank(tensor); axis++)
      if (!hy_static_stride(tensor, (int)axis, &stride))
        all = join_bits(b, all, view.strides[axis], bytes / hy_bytes(hy_element_type(hy_type(tensor))) - 1);
  }
  return all;
}

static void call_kernel(HyBuilder *b, const Launch *launch, MlirValue call, MlirValue kernel) {
  int count = launch->passed.count + launch->maps.count;
  MlirValue cells = hy_stack_space(b, (count + 1) * (int64_t)sizeof(HyCudaCell), _Alignof(HyCudaCell));
  /* With lifetimes, the launches of a long kernel share one piece of stack. */
  hy_build(b, HY_LLVM_INTR_LIFETIME_START, (HyOpParts){.operands = HY_VALUES(cells)});
  for (int i = 0; i < count; i++) {
    MlirValue value = i < launch->passed.count ? launch->passed.items[i] : launch->maps.items[i - launch->passed.count];
    hy_write(b, hy_is_pointer(value) ? value : hy_to_storage(b, value),
             hy_field(b, cells, (size_t)i * sizeof(HyCudaCell)));
  }
  MlirValue blocks = hy_resize_integer(b, hy_operand(launch->op, GRID_OPERAND), 64);
  HyValueSpan arguments = HY_VALUES(call, kernel, blocks, hy_i64(b, launch->threads), cells, hy_i64(b, count));
  hy_call_outside(b, "hy_cuda_launch", arguments, (MlirType){NULL}, (HyAttrSpan){0});
  hy_build(b, HY_LLVM_INTR_LIFETIME_END, (HyOpParts){.operands = HY_VALUES(cells)});
  hy_return_if_failed(b, call);
}

/* `kernels` counts the functions so far, which the runtime knows by their order. */
static bool outline(Launch *launch, MlirOperation device, int number, int *kernels) {
  MlirValue call = hy_call_state(launch->op);
  if (!call.ptr || !read_launch(launch))
    return false;
  HyBuilder b = hy_before(launch->arena, launch->op);
  add_kernel(launch, device, number, true);
  MlirValue kernel = hy_i64(&b, (*kernels)++), obstacle = obstacles(&b, launch);
  if (obstacle.ptr) {
    add_kernel(launch, device, number, false);
    kernel = hy_select(&b, hy_cmpi(&b, HY_EQ, obstacle, hy_i64(&b, 0)), kernel, hy_i64(&b, (*kernels)++));
  }
  call_kernel(&b, launch, call, kernel);
  hy_erase(launch->op);
  return true;
}

/* The launch, or the outermost loop around it. */
static MlirOperation repeated_part(MlirOperation launch) {
  MlirOperation part = launch;
  for (MlirOperation op = launch; op.ptr; op = hy_parent(op))
    if (hy_is(op, HY_SCF_FOR) || hy_is(op, HY_SCF_WHILE))
      part = op;
  return part;
}

static bool has_checks(HyArena *arena, MlirOperation root) {
  HyOps checks = hy_collect(arena, root, HY_HYBRID_CHECK);
  HY_EACH (check, checks)
    if (hy_is_device_code(*check))
      return true;
  return false;
}

static bool resolve_addresses(HyArena *arena, MlirOperation module) {
  HyOps casts = hy_collect(arena, module, HY_BUILTIN_UNREALIZED_CONVERSION_CAST);
  HY_EACH (cast, casts) {
    HyView view;
    if (hy_result_count(*cast) != 1 || hy_operand_count(*cast) != 1 || !hy_is_pointer(hy_result(*cast)) ||
        !mlirTypeIsAMemRef(hy_type(hy_operand(*cast, 0))))
      continue;
    if (!hy_view_of(arena, hy_operand(*cast, 0), &view))
      return false;
    hy_replace(*cast, view.pointer);
  }
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps launches = hy_collect(arena, module, HY_GPU_LAUNCH);
  HyBuilder b = hy_at_end(arena, hy_body(module));
  HyOpParts parts = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(&b, HY_ATTR_KERNELS)}), .regions = 1};
  MlirOperation device = hy_build(&b, HY_GPU_MODULE, parts);
  hy_add_block(device, 0, (HyTypeSpan){0});
  bool may_have_failed = false;
  for (int number = 0, kernels = 0; number < launches.count; number++) {
    Launch launch = {.arena = arena, .op = launches.items[number], .is_guarded = may_have_failed};
    MlirOperation part = repeated_part(launch.op);
    may_have_failed = may_have_failed || has_checks(arena, part);
    launch.is_guarded |= may_have_failed && part.ptr != launch.op.ptr;
    if (!outline(&launch, device, number, &kernels))
      return false;
  }
  return resolve_addresses(arena, module);
}

const HyPass hy_gpu_outline = {.name = "hybrid-gpu-outline",
                               .summary = "Move each launch to a gpu.module, and call it through the CUDA runtime",
                               .anchor = HY_BUILTIN_MODULE,
                               .run = run};
