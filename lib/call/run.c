/* Calls of an executable: from checked values to slots, and from a fault to an error. */
#include "api/error.h"
#include "api/kernel.h"
#include "api/program.h"
#include "call/deferred.h"
#include "call/devices.h"
#include "runtime/runtime.h"

#include <string.h>

enum { SLOTS_ON_STACK = 16 };

typedef struct Call {
  const hybrid_executable *executable;
  const HyPrototype *prototype;
  HySlot *slots, *result_slots;
  int device;
  HyArena arena; /* Unused, unless the slots outgrow the stack. */
  HySlot room[SLOTS_ON_STACK];
} Call;

HyOutput hybrid_private_redirect_output(HyOutput output) {
  return hy_redirect_output(output);
}

void hybrid_private_release_scratch(void) {
  hy_scratch_empty_pool();
}

size_t hybrid_executable_result_count(const hybrid_executable *executable) {
  return executable ? (size_t)executable->prototype->results.count : 0;
}

bool hybrid_executable_returns_tuple(const hybrid_executable *executable) {
  return executable && executable->prototype->returns_tuple;
}

HyPresentation hybrid_private_executable_presentation(const hybrid_executable *executable, size_t position) {
  const HyReturned *result = &executable->prototype->results.items[position];
  bool is_weak = result->role == HY_RETURNS_WEAK;
  return (HyPresentation){is_weak || result->role == HY_RETURNS_SCALAR, is_weak, result->role == HY_RETURNS_SHAPE,
                          result->cut_to};
}

bool hybrid_executable_writes(const hybrid_executable *executable, size_t position) {
  return executable && position < (size_t)executable->prototype->formals.count &&
         executable->prototype->formals.items[position].is_written;
}

/* Its callers go on to work on copies, which would part one array into two. */
hybrid_status hybrid_private_executable_check_writes(const hybrid_executable *executable,
                                                     const hybrid_value *arguments) {
  return hy_prototype_check_writes(executable->prototype, arguments, NULL, true, false);
}

static void *first_element(const DLTensor *tensor) {
  return tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
}

static void fill_tensor_slot(HySlot *slot, const DLTensor *tensor) {
  slot->data = first_element(tensor);
  uint64_t dense = 1;
  for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
    slot->sizes[axis] = tensor->shape[axis];
    slot->strides[axis] = tensor->strides && tensor->shape[axis] > 1 ? tensor->strides[axis] : (int64_t)dense;
    slot->strides[axis] *= tensor->dtype.code == kDLComplex ? 2 : 1; /* The code sees pairs of floats. */
    dense *= (uint64_t)tensor->shape[axis];
  }
}

static void fill_slot(HySlot *slot, const hybrid_value *value) {
  switch (value->kind) {
  case HYBRID_VALUE_TENSOR:
    fill_tensor_slot(slot, value->as.tensor);
    break;
  case HYBRID_VALUE_FLOAT:
    slot->real = value->as.real;
    break;
  case HYBRID_VALUE_BOOL:
    slot->integer = value->as.boolean;
    break;
  case HYBRID_VALUE_SCALAR:
    slot->integer = (int64_t)value->as.scalar.bits;
    break;
  default:
    slot->integer = value->as.integer;
  }
}

/* Checks the arguments and finds the results' shapes. Whatever it returns, end_call must follow. */
static hybrid_status begin_call(Call *call, const hybrid_executable *executable, const hybrid_value *arguments,
                                size_t count) {
  const HyPrototype *prototype = executable->prototype;
  int slot_count = prototype->argument_slots + prototype->results.count;
  call->executable = executable;
  call->prototype = prototype;
  call->arena = (HyArena){0};
  call->slots = slot_count <= SLOTS_ON_STACK ? call->room : HY_NEW(&call->arena, HySlot, slot_count);
  call->result_slots = call->slots + prototype->argument_slots;
  hybrid_status status = hy_prototype_check(prototype, arguments, count);
  if (status)
    return status;
  for (size_t position = 0; position < count; position++)
    if (prototype->formals.items[position].slot >= 0)
      fill_slot(&call->slots[prototype->formals.items[position].slot], &arguments[position]);
  HyFault fault;
  return hy_executable_shapes(executable->code, call->slots, &fault) ? HYBRID_OK : hy_raise_fault(prototype, &fault);
}

static hybrid_status end_call(Call *call, hybrid_status status) {
  if (call->slots != call->room)
    hy_arena_free(&call->arena);
  return status;
}

static void describe_result(const Call *call, int position, hybrid_result *result) {
  const HyReturned *returned = &call->prototype->results.items[position];
  *result = (hybrid_result){.dtype = hy_dtype_to_dlpack(returned->dtype),
                            .ndim = returned->rank,
                            .argument = returned->argument,
                            .same_as = returned->same_as};
  result->bytes = hy_result_is_new(call->prototype, position) ? result->dtype.bits / 8 : 0;
  for (int axis = 0; axis < returned->rank; axis++) {
    result->shape[axis] = call->result_slots[position].sizes[axis];
    result->bytes *= (size_t)result->shape[axis];
  }
}

hybrid_status hybrid_executable_infer(const hybrid_executable *executable, const hybrid_value *arguments, size_t count,
                                      hybrid_result *results) {
  if (!executable || (count > 0 && !arguments) || (executable->prototype->results.count > 0 && !results))
    return HY_FAIL_NULL();
  Call call;
  hybrid_status status = begin_call(&call, executable, arguments, count);
  for (int position = 0; !status && position < call.prototype->results.count; position++)
    describe_result(&call, position, &results[position]);
  return end_call(&call, status);
}

static const char *formal_name(const void *prototype, size_t position) {
  return ((const HyPrototype *)prototype)->formals.items[position].name;
}

/* Without tensors among the arguments, the outputs choose. */
static hybrid_status choose_device(Call *call, const hybrid_value *arguments, size_t count, const DLTensor *outputs) {
  const HyPrototype *prototype = call->prototype;
  bool is_for_gpu = call->executable->is_for_gpu;
  call->device = hy_device_of_values(arguments, count);
  if (!is_for_gpu && call->device < 0) {
    call->device = HY_ON_HOST;
    return HYBRID_OK;
  }
  for (int position = 0; call->device == HY_NOWHERE && position < prototype->results.count; position++)
    if (hy_result_is_new(prototype, position) && hy_is_on_gpu(&outputs[position]))
      call->device = hy_device_of(&outputs[position]);
  call->device = call->device == HY_NOWHERE ? 0 : call->device;
  HyArena arena = {0};
  const char *cause = hy_mixed_devices(&arena, arguments, count, formal_name, prototype);
  if (!cause && is_for_gpu != (call->device >= 0))
    cause = hy_format(&arena, "the kernel was compiled for %s, but its tensors are on %s",
                      is_for_gpu ? "a GPU" : "the CPU", hy_device_name(&arena, call->device));
  hybrid_status status = cause ? hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "%s", cause) : HYBRID_OK;
  hy_arena_free(&arena);
  return status;
}

/* A GPU that met such an address would refuse all further work. */
static bool is_misaligned(const DLTensor *tensor) {
  return hy_is_on_gpu(tensor) && (uintptr_t)first_element(tensor) % (tensor->dtype.bits / 8) != 0;
}

static bool output_fits(const DLTensor *output, const HyReturned *returned, const HySlot *slot, int device) {
  if (output->ndim != returned->rank || !hy_same_dlpack(output->dtype, hy_dtype_to_dlpack(returned->dtype)) ||
      (device < 0 ? !hy_is_on_host(output) : hy_device_of(output) != device) || is_misaligned(output))
    return false;
  for (int axis = 0; axis < returned->rank; axis++)
    if (!output->shape || output->shape[axis] != slot->sizes[axis])
      return false;
  return hy_tensor_is_contiguous(output) && (output->data || hy_tensor_is_empty(output));
}

static hybrid_status refuse_output(Call *call, int position) {
  const HyReturned *returned = &call->prototype->results.items[position];
  HyArgument type = {.kind = HY_ARGUMENT_TENSOR, .dtype = returned->dtype, .rank = returned->rank};
  memcpy(type.sizes, call->result_slots[position].sizes, sizeof *type.sizes * (size_t)type.rank);
  HyArena arena = {0};
  HyText text = {.arena = &arena};
  hy_append_argument(&text, &type);
  hy_prototype_fail(call->prototype, HYBRID_VALUE_ERROR, "output %d must be a C-contiguous %s%s on %s", position,
                    text.data, call->device < 0 ? "" : ", aligned to its elements,",
                    hy_device_name(&arena, call->device));
  hy_arena_free(&arena);
  return HYBRID_VALUE_ERROR;
}

static hybrid_status attach_memory(Call *call, const hybrid_value *arguments, size_t count, const DLTensor *outputs,
                                   size_t output_count) {
  const HyPrototype *prototype = call->prototype;
  if (output_count != (size_t)prototype->results.count)
    return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, "'%s' has %d results, but %zu outputs were given",
                             prototype->name, prototype->results.count, output_count);
  hybrid_status status = choose_device(call, arguments, count, outputs);
  if (status)
    return status;
  for (size_t position = 0; position < count; position++) {
    const hybrid_value *value = &arguments[position];
    if (value->kind == HYBRID_VALUE_TENSOR && !value->as.tensor->data && !hy_tensor_is_empty(value->as.tensor))
      return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "argument '%s' has no data",
                               prototype->formals.items[position].name);
    if (value->kind == HYBRID_VALUE_TENSOR && is_misaligned(value->as.tensor))
      return hy_prototype_fail(
          prototype, HYBRID_VALUE_ERROR,
          "argument '%s' is on a GPU, so its address must be a multiple of its elements' size; pass a copy",
          prototype->formals.items[position].name);
  }
  for (int position = 0; (size_t)position < output_count; position++) {
    if (!hy_result_is_new(prototype, position))
      continue;
    if (!output_fits(&outputs[position], &prototype->results.items[position], &call->result_slots[position],
                     call->device))
      return refuse_output(call, position);
    call->result_slots[position].data = first_element(&outputs[position]);
  }
  return hy_prototype_check_writes(prototype, arguments, outputs, false, true);
}

/* A deferred fault is raised by the kernel's next call, whatever code that gets. */
static hybrid_status launch(const Call *call, const hybrid_run_options *options, bool may_defer) {
  const hybrid_executable *executable = call->executable;
  bool defers = false;
  hybrid_status status = may_defer ? hy_defers_all_checks(&defers) : HYBRID_OK;
  if (status)
    return status;
  if (options->allocator && (!options->allocator->allocate || !options->allocator->release))
    return hy_fail(HYBRID_VALUE_ERROR, "an allocator needs both of its functions");
  HyFault fault;
  for (const HyVariant *variant = executable->owner ? executable->owner->variants : NULL; variant;
       variant = variant->next)
    if (hy_executable_take_deferred(variant->executable->code, &fault))
      return hy_raise_fault(variant->executable->prototype, &fault);
  HyLaunch where = {call->device,
                    options->stream,
                    defers || executable->defers_checks,
                    {options->should_stop, options->user},
                    options->allocator,
                    executable->prototype};
  return hy_executable_launch(executable->code, call->slots, where, &fault) ? HYBRID_OK
                                                                            : hy_raise_fault(call->prototype, &fault);
}

hybrid_status hy_run_executable(const hybrid_executable *executable, const hybrid_value *arguments, size_t count,
                                const DLTensor *outputs, size_t output_count, const hybrid_run_options *options,
                                bool may_defer) {
  if (!executable || (count > 0 && !arguments) || (output_count > 0 && !outputs))
    return HY_FAIL_NULL();
  hybrid_run_options chosen = HYBRID_RUN_OPTIONS;
  hybrid_status status = hy_read_options(options, &chosen);
  if (status)
    return status;
  if (chosen.threads < 0)
    return hy_fail(HYBRID_VALUE_ERROR, "a kernel cannot run on %d threads", chosen.threads);
  Call call;
  status = begin_call(&call, executable, arguments, count);
  if (!status)
    status = attach_memory(&call, arguments, count, outputs, output_count);
  HyFault fault;
  HyStop stop = {chosen.should_stop, chosen.user};
  if (!status && executable->is_for_gpu)
    status = launch(&call, &chosen, may_defer);
  else if (!status && !hy_executable_run(executable->code, call.slots, chosen.threads, stop, &fault))
    status = hy_raise_fault(call.prototype, &fault);
  return end_call(&call, status);
}

hybrid_status hybrid_executable_run(const hybrid_executable *executable, const hybrid_value *arguments, size_t count,
                                    const DLTensor *outputs, size_t output_count, const hybrid_run_options *options) {
  return hy_run_executable(executable, arguments, count, outputs, output_count, options, true);
}
