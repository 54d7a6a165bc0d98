/* Calls a user's function that has MindSpore's aot signature, and its Init and InferShape. */
#include "api/error.h"
#include "api/values.h"
#include "custom/binding.h"
#include "custom/extra.h"
#include "custom/guard.h"
#include "custom/library.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Users' code counts on MindSpore's allocator, which rounds each workspace up to this. */
enum { WORKSPACE_UNIT = 512, PARAMETERS_ON_STACK = 32 };

typedef int MainFunction(int count, void **params, int *ndims, int64_t **shapes, const char **dtypes, void *stream,
                         void *extra);
typedef int InitFunction(int *ndims, int64_t **shapes, const char **dtypes, HyExtra *extra);

struct hybrid_aot {
  HyArena arena; /* Holds this struct. */
  const char *path, *name;
  MainFunction *main;
  InitFunction *init;
  void *infer_shape;
  HyTraits traits;
  bool is_built_kernel; /* One of ours, which writes every output and reports every failure. */
};

struct hybrid_aot_instance {
  HyArena arena; /* Holds this struct, and all that the user's code is given. */
  hybrid_aot function;
  HyExtra *extra;
  size_t tensor_count, workspace_bytes;
  size_t input_count; /* All the tensors, unless the caller has said. */
  _Atomic bool is_known_to_write;
  DLDataType *types;
  /* The tensors, then the workspaces. */
  HY_LIST(int) ndims;
  HY_LIST(int64_t *) shapes;
  HY_LIST(const char *) dtypes;
  pthread_mutex_t busy; /* Guards the user's kernel data. */
};

hybrid_status hybrid_aot_load(const char *path, const char *function, hybrid_aot **aot) {
  if (!hy_clear_result(aot) || !path || !function)
    return HY_FAIL_NULL();
  HyUserLibrary opened;
  hybrid_status status = hy_open_user_library(path, &opened);
  if (status)
    return status;
  void *library = opened.handle;
  void *main = dlsym(library, function);
  if (!main)
    return hy_fail(HYBRID_RUNTIME_ERROR, "'%s' has no symbol '%s'; in C++, declare it extern \"C\"", path, function);
  HyArena arena = {0};
  *aot = HY_NEW(&arena, hybrid_aot, 1);
  **aot = (hybrid_aot){.path = hy_format(&arena, "%s", path), .name = hy_format(&arena, "%s", function)};
  (*aot)->main = (MainFunction *)main;
  (*aot)->init = (InitFunction *)dlsym(library, hy_format(&arena, "%sInit", function));
  (*aot)->infer_shape = dlsym(library, hy_format(&arena, "%sInferShape", function));
  (*aot)->traits = opened.traits;
  (*aot)->is_built_kernel =
      dlsym(library, hy_format(&arena, "%s_run", function)) && dlsym(library, hy_format(&arena, "%s_shapes", function));
  (*aot)->arena = arena;
  return HYBRID_OK;
}

HyGpuUse hybrid_private_aot_gpu_use(const hybrid_aot *aot) {
  if (aot->traits.uses_cuda)
    return HY_USES_GPU;
  bool has_other_code = !aot->is_built_kernel && (aot->traits.has_own_needs || aot->traits.may_load_more);
  return has_other_code ? HY_MAY_USE_GPU : HY_NEVER_USES_GPU;
}

void hybrid_aot_destroy(hybrid_aot *aot) {
  HyArena arena = aot ? aot->arena : (HyArena){0};
  hy_arena_free(&arena);
}

/* What the user's code is given */

static hybrid_value plain_value(HyArena *arena, const HyConstant *constant, const hybrid_value *value) {
  hybrid_value copy = *value;
  if (value->kind == HYBRID_VALUE_STRING) {
    copy.as.string = constant->text;
  } else if (value->kind == HYBRID_VALUE_SCALAR && hy_dtype_is_float(constant->dtype)) {
    copy = (hybrid_value){.kind = HYBRID_VALUE_FLOAT, .as.real = constant->real};
  } else if (value->kind == HYBRID_VALUE_SCALAR) {
    copy = (hybrid_value){.kind = HYBRID_VALUE_INT, .as.integer = constant->integer};
  } else if (value->kind == HYBRID_VALUE_TUPLE) {
    hybrid_value *items = HY_NEW(arena, hybrid_value, constant->count);
    for (int i = 0; i < constant->count; i++)
      items[i] = plain_value(arena, &constant->items[i], &value->as.tuple.items[i]);
    copy.as.tuple.items = items;
  }
  return copy;
}

static hybrid_status add_extra(hybrid_aot_instance *instance, const hybrid_attribute *given, size_t count) {
  HyArena *arena = &instance->arena;
  hybrid_attribute *attributes = HY_NEW(arena, hybrid_attribute, count);
  for (size_t i = 0; i < count; i++) {
    if (!given[i].name)
      return hy_fail(HYBRID_VALUE_ERROR, "attribute %zu has no name", i);
    HyConstant constant;
    HyRefusal refusal = hy_constant_from_value(arena, &given[i].value, &constant);
    if (refusal.status)
      return hy_fail(refusal.status, "the attribute '%s' %s", given[i].name, refusal.cause);
    attributes[i].name = hy_format(arena, "%s", given[i].name);
    attributes[i].value = plain_value(arena, &constant, &given[i].value);
  }
  instance->extra = hy_extra_create(attributes, count);
  return instance->extra ? HYBRID_OK : hy_fail(HYBRID_MEMORY_ERROR, "there is no memory for the attributes");
}

static void add_parameter(hybrid_aot_instance *instance, int rank, const int64_t *sizes, const char *dtype) {
  HyArena *arena = &instance->arena;
  int64_t *shape = HY_NEW(arena, int64_t, rank + 1); /* Code reads shapes[i][0] whatever the rank. */
  shape[0] = 1;
  for (int axis = 0; axis < rank; axis++)
    shape[axis] = sizes[axis];
  HY_PUSH(arena, &instance->ndims, rank);
  HY_PUSH(arena, &instance->shapes, shape);
  HY_PUSH(arena, &instance->dtypes, dtype);
}

static hybrid_status add_tensors(hybrid_aot_instance *instance, const DLTensor *tensors, size_t count) {
  instance->tensor_count = instance->input_count = count;
  instance->types = HY_NEW(&instance->arena, DLDataType, count);
  for (size_t i = 0; i < count; i++) {
    if (!hybrid_private_foreign_dtype_name(tensors[i].dtype))
      return hy_fail(HYBRID_TYPE_ERROR, "tensor %zu of '%s' has an unsupported dtype", i, instance->function.name);
    if (tensors[i].ndim < 0 || (tensors[i].ndim > 0 && !tensors[i].shape))
      return hy_fail(HYBRID_VALUE_ERROR, "tensor %zu of '%s' has no shape", i, instance->function.name);
    instance->types[i] = tensors[i].dtype;
    add_parameter(instance, tensors[i].ndim, tensors[i].shape, hybrid_private_foreign_dtype_name(tensors[i].dtype));
  }
  return HYBRID_OK;
}

/* Whatever it returns, the instance must be destroyed. */
static hybrid_status create(const hybrid_aot *aot, const DLTensor *tensors, size_t count,
                            const hybrid_attribute *attributes, size_t attribute_count, hybrid_aot_instance **result) {
  HyArena arena = {0};
  hybrid_aot_instance *instance = *result = HY_NEW(&arena, hybrid_aot_instance, 1);
  instance->function = *aot;
  instance->function.path = hy_format(&arena, "%s", aot->path);
  instance->function.name = hy_format(&arena, "%s", aot->name);
  instance->arena = arena;
  pthread_mutex_init(&instance->busy, NULL);
  hybrid_status status = add_tensors(instance, tensors, count);
  return status ? status : add_extra(instance, attributes, attribute_count);
}

void hybrid_aot_instance_destroy(hybrid_aot_instance *instance) {
  if (!instance)
    return;
  hy_extra_destroy(instance->extra);
  pthread_mutex_destroy(&instance->busy);
  HyArena arena = instance->arena;
  hy_arena_free(&arena);
}

/* Calls */

typedef struct Call {
  hybrid_aot_instance *instance;
  void **params, *stream;
  int code;
  size_t rank;
  int64_t *shape;
} Call;

static void call_main(void *data) {
  Call *call = data;
  hybrid_aot_instance *instance = call->instance;
  call->code = instance->function.main(instance->ndims.count, call->params, instance->ndims.items,
                                       instance->shapes.items, instance->dtypes.items, call->stream, instance->extra);
}

static void call_init(void *data) {
  Call *call = data;
  hybrid_aot_instance *instance = call->instance;
  call->code =
      instance->function.init(instance->ndims.items, instance->shapes.items, instance->dtypes.items, instance->extra);
}

static void call_infer_shape(void *data) {
  Call *call = data;
  hybrid_aot_instance *instance = call->instance;
  call->rank = hy_call_infer_shape(instance->function.infer_shape, instance->ndims.items, instance->shapes.items,
                                   instance->extra, call->shape);
}

static hybrid_status make_call(void (*body)(void *), Call *call, const char *suffix) {
  const hybrid_aot *function = &call->instance->function;
  char message[2048];
  if (!hy_catch(body, call, message, sizeof message))
    return hy_fail(HYBRID_RUNTIME_ERROR, "'%s%s' in '%s' threw an exception: %s", function->name, suffix,
                   function->path, message);
  if (call->code != 0)
    return hy_fail(HYBRID_RUNTIME_ERROR, "'%s%s' in '%s' returned %d", function->name, suffix, function->path,
                   call->code);
  return HYBRID_OK;
}

static hybrid_status check_inferred(const hybrid_aot *aot, const Call *call) {
  if (call->rank > HYBRID_MAX_RANK)
    return hy_fail(HYBRID_VALUE_ERROR, "'%sInferShape' gave rank %zu, and the limit is %d", aot->name, call->rank,
                   HYBRID_MAX_RANK);
  for (size_t axis = 0; axis < call->rank; axis++)
    if (call->shape[axis] < 0)
      return hy_fail(HYBRID_VALUE_ERROR, "'%sInferShape' gave the size %" PRId64, aot->name, call->shape[axis]);
  return HYBRID_OK;
}

hybrid_status hybrid_aot_infer(const hybrid_aot *aot, const DLTensor *inputs, size_t count,
                               const hybrid_attribute *attributes, size_t attribute_count, int *ndim, int64_t *shape) {
  if (!aot || (count > 0 && !inputs) || (attribute_count > 0 && !attributes) || !ndim || !shape)
    return HY_FAIL_NULL();
  if (!aot->infer_shape)
    return hy_fail(HYBRID_VALUE_ERROR, "no out_shape was given, and '%s' has no symbol '%sInferShape'", aot->path,
                   aot->name);
  Call call = {0};
  call.shape = shape;
  hybrid_status status = create(aot, inputs, count, attributes, attribute_count, &call.instance);
  if (!status)
    status = make_call(call_infer_shape, &call, "InferShape");
  if (!status)
    status = check_inferred(aot, &call);
  *ndim = status ? 0 : (int)call.rank;
  hybrid_aot_instance_destroy(call.instance);
  return status;
}

static hybrid_status add_workspaces(hybrid_aot_instance *instance) {
  size_t count = 0;
  const size_t *sizes = hy_extra_workspaces(instance->extra, &count);
  for (size_t i = 0; i < count; i++) {
    if (sizes[i] > INT64_MAX / 2 - instance->workspace_bytes)
      return hy_fail(HYBRID_MEMORY_ERROR, "'%sInit' asked for a workspace of %zu bytes", instance->function.name,
                     sizes[i]);
    int64_t bytes =
        sizes[i] ? (int64_t)(sizes[i] + WORKSPACE_UNIT - 1) / WORKSPACE_UNIT * WORKSPACE_UNIT : WORKSPACE_UNIT;
    add_parameter(instance, 1, &bytes, "uint8");
    instance->workspace_bytes += (size_t)bytes;
  }
  return HYBRID_OK;
}

hybrid_status hybrid_aot_instantiate(const hybrid_aot *aot, const DLTensor *tensors, size_t count,
                                     const hybrid_attribute *attributes, size_t attribute_count,
                                     hybrid_aot_instance **instance) {
  if (!hy_clear_result(instance) || !aot || (count > 0 && !tensors) || (attribute_count > 0 && !attributes))
    return HY_FAIL_NULL();
  Call call = {0};
  hybrid_status status = create(aot, tensors, count, attributes, attribute_count, &call.instance);
  if (!status && aot->init)
    status = make_call(call_init, &call, "Init");
  if (!status)
    status = add_workspaces(call.instance);
  if (status)
    hybrid_aot_instance_destroy(call.instance);
  else
    *instance = call.instance;
  return status;
}

void hybrid_private_aot_set_inputs(hybrid_aot_instance *instance, size_t input_count) {
  instance->input_count = input_count;
}

size_t hybrid_aot_instance_workspace(const hybrid_aot_instance *instance) {
  return instance ? instance->workspace_bytes : 0;
}

static bool tensor_fits(const hybrid_aot_instance *instance, size_t position, const DLTensor *tensor) {
  if (tensor->ndim != instance->ndims.items[position] || !hy_same_dlpack(tensor->dtype, instance->types[position]))
    return false;
  for (int axis = 0; axis < tensor->ndim; axis++)
    if (!tensor->shape || tensor->shape[axis] != instance->shapes.items[position][axis])
      return false;
  return hy_tensor_is_contiguous(tensor) && (tensor->data || hy_tensor_is_empty(tensor));
}

static hybrid_status check_tensors(const hybrid_aot_instance *instance, const DLTensor *tensors, size_t count,
                                   bool has_workspace) {
  const char *name = instance->function.name;
  if (count != instance->tensor_count)
    return hy_fail(HYBRID_TYPE_ERROR, "'%s' has %zu tensors, but was given %zu", name, instance->tensor_count, count);
  for (size_t position = 0; position < count; position++) {
    if (!tensor_fits(instance, position, &tensors[position]))
      return hy_fail(HYBRID_VALUE_ERROR, "tensor %zu of '%s' must be C-contiguous, with the instance's dtype and shape",
                     position, name);
    if (!has_workspace && instance->workspace_bytes > 0 && !hy_is_on_host(&tensors[position]))
      return hy_fail(HYBRID_VALUE_ERROR, "'%s' needs a workspace on its tensors' device", name);
  }
  return HYBRID_OK;
}

static hybrid_status run_main(void *call) {
  return make_call(call_main, call, "");
}

static hybrid_status run_guarded(Call *call, const DLTensor *tensors) {
  hybrid_aot_instance *instance = call->instance;
  const hybrid_aot *function = &instance->function;
  bool is_on_gpu = false;
  for (size_t i = 0; i < instance->tensor_count; i++)
    is_on_gpu |= hy_is_on_gpu(&tensors[i]);
  if (function->is_built_kernel) {
    hybrid_status status = run_main(call);
    if (status && function->traits.uses_cuda && !is_on_gpu)
      return hy_fail(status, "'%s' in '%s' returned %d: it was built for a GPU, but its tensors are on the CPU",
                     function->name, function->path, call->code);
    return status;
  }
  return hy_run_guarded(&(HyGuardedCall){
      .run = run_main,
      .data = call,
      .name = function->name,
      .path = function->path,
      .traits = &function->traits,
      .is_on_gpu = is_on_gpu,
      .stream = call->stream,
      .outputs = instance->input_count < instance->tensor_count ? &tensors[instance->input_count] : NULL,
      .output_count = instance->tensor_count - instance->input_count,
      .is_known_to_write = &instance->is_known_to_write});
}

static hybrid_status run(Call *call, const DLTensor *tensors, char *workspace) {
  hybrid_aot_instance *instance = call->instance;
  for (size_t i = 0; i < instance->tensor_count; i++)
    call->params[i] = tensors[i].data ? (char *)tensors[i].data + tensors[i].byte_offset : NULL;
  for (int i = (int)instance->tensor_count; i < instance->ndims.count; i++) {
    call->params[i] = workspace;
    workspace += instance->shapes.items[i][0];
  }
  bool has_data = hy_extra_has_data(instance->extra);
  if (has_data)
    pthread_mutex_lock(&instance->busy);
  hybrid_status status = run_guarded(call, tensors);
  if (has_data)
    pthread_mutex_unlock(&instance->busy);
  return status;
}

hybrid_status hybrid_aot_instance_run(hybrid_aot_instance *instance, const DLTensor *tensors, size_t count,
                                      void *workspace, const hybrid_run_options *options) {
  if (!instance || (count > 0 && !tensors))
    return HY_FAIL_NULL();
  hybrid_run_options chosen = HYBRID_RUN_OPTIONS;
  hybrid_status status = hy_read_options(options, &chosen);
  if (!status)
    status = check_tensors(instance, tensors, count, workspace != NULL);
  if (status)
    return status;
  bool needs_memory = !workspace && instance->workspace_bytes > 0;
  void *own = needs_memory ? aligned_alloc(WORKSPACE_UNIT, instance->workspace_bytes) : NULL;
  if (needs_memory && !own)
    return hy_fail(HYBRID_MEMORY_ERROR, "there is no memory for a workspace of %zu bytes", instance->workspace_bytes);
  HyArena arena = {0};
  void *room[PARAMETERS_ON_STACK];
  Call call = {.instance = instance, .stream = chosen.stream};
  call.params = instance->ndims.count <= PARAMETERS_ON_STACK ? room : HY_NEW(&arena, void *, instance->ndims.count);
  status = run(&call, tensors, own ? own : workspace);
  hy_arena_free(&arena);
  free(own);
  return status;
}
