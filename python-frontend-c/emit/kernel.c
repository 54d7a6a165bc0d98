/* The kernel as a whole: its arguments, its results, and the passes over its body. */
#include "python-frontend-c/arrays/array.h"
#include "python-frontend-c/emit/counting.h"

#include <string.h>

enum { MOST_PASSES = 64 };

/* A module in the making. */
typedef struct Kernel {
  MlirModule module;
  MlirOperation function;
  MlirBlock body;
  HyMap named_sizes;
  HyResults results;
  bool returns_tuple;
} Kernel;

static const HyArgument *argument_at(const HyEmitter *e, int position) {
  static const HyArgument missing = {.kind = HY_ARGUMENT_DEFAULT};
  return position < e->request->argument_count ? &e->request->arguments[position] : &missing;
}

static bool can_be_specialised(const HyArgument *argument) {
  for (int axis = 0; argument->kind == HY_ARGUMENT_TENSOR && axis < argument->rank; axis++)
    if (argument->sizes[axis] == HY_DYNAMIC)
      return true;
  return argument->kind == HY_ARGUMENT_WEAK;
}

/* A number that has been through memory does not say what it came from, and with constants it might not have been. */
void hy_ask_to_specialise(HyEmitter *e, const HyObject *number) {
  uint64_t wanted = !number || number->varies ? UINT64_MAX : number->parameters;
  for (int i = 0; i < hy_parameter_count(e->request->kernel); i++)
    if ((wanted & hy_parameter_bit(i)) && can_be_specialised(argument_at(e, i)))
      e->parameters[i].must_be_constant = true;
}

static MlirValue add_argument(HyEmitter *e, Kernel *kernel, int position, MlirType type) {
  e->parameters[position].position = (int)mlirBlockGetNumArguments(kernel->body);
  return mlirBlockAddArgument(kernel->body, type, hy_here_named(e, e->pass.node->text).location);
}

static HyObject argument_size(HyEmitter *e, Kernel *kernel, const HyStorage *storage, int axis) {
  const HyArgument *argument = argument_at(e, storage->parameter);
  HyObject size = hy_weak_int(argument->sizes[axis]);
  size.known = HY_WHEN_SPECIALISED;
  if (argument->sizes[axis] == HY_DYNAMIC) {
    const char *name = argument->size_names[axis];
    name = name ? hy_intern(&e->arena, &e->names, name, strlen(name)) : NULL;
    MlirValue value = {name ? hy_map_get(&kernel->named_sizes, name) : NULL};
    if (!value.ptr) {
      HyOpParts parts = {HY_VALUES(storage->memref, hy_ir_value(e, hy_weak_int(axis))),
                         HY_TYPES(hy_ir_type(e, HY_WEAK_INT))};
      value = hy_build_value(hy_here(e), HY_MEMREF_DIM, parts);
    }
    if (name)
      hy_map_put(&e->pass.arena, &kernel->named_sizes, name, value.ptr);
    size = hy_computed(HY_WEAK_INT, value, size);
    size.interval = (HyInterval){0, INT64_MAX};
  }
  size.parameters = hy_parameter_bit(storage->parameter);
  return size;
}

static HyObject tensor_argument(HyEmitter *e, Kernel *kernel, int position) {
  const HyArgument *argument = argument_at(e, position);
  if (argument->rank < 0 || argument->rank > HY_MAX_RANK)
    return hy_refuse(e, NULL, "a tensor has at most %d axes, not %d", HY_MAX_RANK, argument->rank);
  for (int axis = 0; axis < argument->rank; axis++)
    if (argument->sizes[axis] < 0 && argument->sizes[axis] != HY_DYNAMIC)
      return hy_refuse(e, NULL, "this argument has a negative size");
  if (argument->rank == HY_MAX_RANK && hy_dtype_is_complex(argument->dtype))
    return hy_refuse(e, NULL, "a complex tensor has at most %d axes", HY_MAX_RANK - 1);
  MlirType type = hy_memory_type(e, argument->dtype, argument->rank, argument->sizes,
                                 argument->is_strided ? argument->strides : NULL);
  if (argument->alias_distance) {
    add_argument(e, kernel, position, type);
    return e->pass.arguments[position - argument->alias_distance];
  }
  HyObject *sizes = HY_NEW(&e->pass.arena, HyObject, argument->rank);
  HyStorage *storage = hy_new_storage(e, HY_IN_MEMORY, argument->dtype, argument->rank, sizes);
  storage->memref = add_argument(e, kernel, position, type);
  storage->parameter = position;
  storage->name = e->pass.node->text;
  storage->is_contiguous = !argument->is_strided;
  storage->sizes = sizes;
  for (int axis = 0; axis < argument->rank; axis++)
    sizes[axis] = argument_size(e, kernel, storage, axis);
  hy_place_at_site(e, storage, hy_new_site(e));
  return hy_whole_tensor(e, storage);
}

/* A constant in place of a number that could have been given at run time. */
static HyObject specialised(HyEmitter *e, HyObject value, int position) {
  uint64_t bit = hy_parameter_bit(position);
  if (value.kind != HY_OBJECT_NUMBER || value.type.dtype == HY_BOOL || (e->fixed_parameters & bit))
    return value;
  e->pass.specialised_parameters |= bit;
  value.known = HY_WHEN_SPECIALISED;
  value.parameters = bit;
  return value;
}

static HyObject argument_object(HyEmitter *e, Kernel *kernel, int position) {
  const HyFunction *function = e->request->kernel;
  const HyArgument *argument = argument_at(e, position);
  HyObject value;
  switch (argument->kind) {
  case HY_ARGUMENT_TENSOR:
    return tensor_argument(e, kernel, position);
  case HY_ARGUMENT_CONSTANT:
    value = hy_constant_object(e, &argument->constant);
    return argument->is_specialised ? specialised(e, value, position) : value;
  case HY_ARGUMENT_DEFAULT:
    if (!hy_parameter(function, position).has_default)
      return hy_refuse_type(e, NULL, "%s() is missing the argument '%s'", hy_function_name(function),
                            e->pass.node->text);
    value = hy_default_value(e, &(HyConstant){.function = function, .scope = e->request->resolver.scope}, position);
    return specialised(e, value, position);
  default: {
    if (hy_dtype_is_complex(argument->dtype))
      return hy_refuse_type(e, NULL, "a complex number is passed as a tensor of rank 0, as in %s[]",
                            hy_dtype_name(argument->dtype));
    HyNumberType type = {argument->dtype, argument->kind == HY_ARGUMENT_WEAK || argument->dtype == HY_BOOL};
    value = hy_run_time_number(type, add_argument(e, kernel, position, hy_ir_type(e, type)));
    value.varies = false;
    value.parameters = hy_parameter_bit(position);
    return value;
  }
  }
}

const HyObject *hy_kernel_argument(const HyEmitter *e, const char *name) {
  for (int i = 0; i < hy_parameter_count(e->request->kernel); i++)
    if (strcmp(hy_parameter(e->request->kernel, i).name, name) == 0)
      return &e->pass.arguments[i];
  return NULL;
}

static void start_module(HyEmitter *e, Kernel *kernel) {
  HyPassState *pass = &e->pass;
  MlirLocation location = hy_node_location(e, pass->node);
  *kernel = (Kernel){.module = mlirModuleCreateEmpty(location)};
  HyBuilder b = {&pass->arena, e->request->context, mlirModuleGetBody(kernel->module), HY_NO_OP, location};
  HyOpParts parts = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(&b, pass->node->text)}), .regions = 1};
  kernel->function = hy_build(&b, HY_FUNC_FUNC, parts);
  pass->discarded = hy_build(&b, HY_BUILTIN_MODULE, (HyOpParts){.regions = 1});
  b.block = kernel->body = hy_add_block(kernel->function, 0, (HyTypeSpan){0});
  pass->builder = pass->constants = b;
  pass->constants.before = hy_definer(hy_index(&b, 0));
}

static void run_pass(HyEmitter *e, Kernel *kernel, HyFrame *frame, HyPath *root) {
  const HyFunction *function = e->request->kernel;
  int count = function->parameters.count;
  e->pass_number++;
  *frame = (HyFrame){.function = function, .outside_scope = e->request->resolver.scope};
  e->pass = (HyPassState){.diagnostics.arena = &e->pass.arena, .node = function->name, .frame = frame, .path = root};
  start_module(e, kernel);
  if (e->request->argument_count > count && !function->unsupported)
    hy_refuse_type(e, NULL, "%s() takes %d argument%s, but %d are given", hy_function_name(function), count,
                   count == 1 ? "" : "s", e->request->argument_count);
  HyObject *arguments = HY_NEW(&e->pass.arena, HyObject, count);
  e->pass.arguments = arguments;
  for (int i = 0; i < count && !function->unsupported; i++) {
    e->parameters[i] = (HyArgumentUse){.position = -1};
    e->pass.node = function->parameters.items[i].node;
    arguments[i] = argument_object(e, kernel, i);
  }
  HyObject result = e->pass.diagnostics.list.count ? HY_FAILED : hy_run_function(e, arguments);
  e->pass.node = function->name;
  kernel->returns_tuple = result.kind == HY_OBJECT_TUPLE;
  if (!hy_failed(result))
    kernel->results = hy_collect_results(e, &result);
  hy_spread_types(e);
  uint64_t newly_fixed = e->pass.specialised_parameters & e->pass.needed_parameters;
  if (newly_fixed) { /* Other arms will be dropped, so what was learnt from them must go. */
    e->fixed_parameters |= newly_fixed;
    *root = (HyPath){.text = ""};
    e->pass.must_repeat = true;
  }
  if (e->pass.must_repeat && e->pass_number == MOST_PASSES)
    hy_give_up(e, NULL, "the types of this kernel's variables do not settle; start each from a typed value");
}

static void make_output(HyEmitter *e, HyStorage *storage) {
  MlirOperation allocate = hy_definer(storage->memref);
  MlirValue sizes[HY_MAX_RANK];
  for (int i = 0; i < hy_operand_count(allocate); i++)
    sizes[i] = hy_operand(allocate, i);
  HyBuilder b = hy_before(&e->pass.arena, allocate);
  HyOpParts parts = {{sizes, hy_operand_count(allocate)},
                     HY_TYPES(hy_type(storage->memref)),
                     HY_ATTRS({HY_ATTR_NAME, hy_attr(allocate, HY_ATTR_NAME)})};
  storage->memref = hy_build_value(&b, HY_HYBRID_OUTPUT_TENSOR, parts);
  hy_replace(allocate, storage->memref);
}

static MlirNamedAttribute named(HyBuilder *b, const char *name, MlirAttribute value) {
  return mlirNamedAttributeGet(mlirIdentifierGet(b->context, hy_ref(name)), value);
}

/* The attributes of an argument, or, with no `argument`, of a result. */
static MlirAttribute describe(HyBuilder *b, HyDtype dtype, const HyArgument *argument, bool is_written) {
  MlirNamedAttribute entries[3];
  int count = 0;
  if (hy_dtype_is_unsigned(dtype))
    entries[count++] = named(b, HY_ATTR_DTYPE, hy_string_attr(b, hy_dtype_name(dtype)));
  if (is_written)
    entries[count++] = named(b, HY_ATTR_WRITTEN, mlirUnitAttrGet(b->context));
  MlirAttribute names[HY_MAX_RANK + 1];
  bool has_names = false;
  int rank = argument && argument->kind == HY_ARGUMENT_TENSOR ? argument->rank : 0;
  for (int axis = 0; axis < rank; axis++) {
    bool is_named = argument->sizes[axis] == HY_DYNAMIC && argument->size_names[axis];
    names[axis] = hy_string_attr(b, is_named ? argument->size_names[axis] : "");
    has_names |= is_named;
  }
  if (hy_dtype_is_complex(dtype))
    names[rank++] = hy_string_attr(b, "");
  if (has_names)
    entries[count++] = named(b, HY_ATTR_SIZES, mlirArrayAttrGet(b->context, rank, names));
  return mlirDictionaryAttrGet(b->context, count, entries);
}

static void finish_function(HyEmitter *e, const Kernel *kernel) {
  HyBuilder *b = hy_here(e);
  int inputs = (int)mlirBlockGetNumArguments(kernel->body);
  int outputs = kernel->results.count;
  MlirType *types = HY_NEW(b->arena, MlirType, inputs + outputs);
  MlirAttribute *attributes = HY_NEW(b->arena, MlirAttribute, inputs + outputs);
  MlirValue *returned = HY_NEW(b->arena, MlirValue, outputs);
  for (int i = 0; i < hy_parameter_count(e->request->kernel); i++) {
    HyArgumentUse use = e->parameters[i];
    if (use.position < 0)
      continue;
    types[use.position] = hy_type(mlirBlockGetArgument(kernel->body, use.position));
    attributes[use.position] = describe(b, argument_at(e, i)->dtype, argument_at(e, i), use.is_written);
  }
  for (int i = 0; i < outputs; i++) {
    HyStorage *storage = kernel->results.items[i].storage;
    if (storage->parameter < 0 && storage->result == i)
      make_output(e, storage);
    returned[i] = storage->memref;
    types[inputs + i] = hy_type(storage->memref);
    attributes[inputs + i] = describe(b, storage->dtype, NULL, false);
  }
  hy_build(b, HY_FUNC_RETURN, (HyOpParts){.operands = {returned, outputs}});
  MlirType type = mlirFunctionTypeGet(b->context, inputs, types, outputs, types + inputs);
  hy_set_attr(kernel->function, HY_ATTR_FUNCTION_TYPE, mlirTypeAttrGet(type));
  hy_set_attr(kernel->function, HY_ATTR_ARG_ATTRS, mlirArrayAttrGet(b->context, inputs, attributes));
  hy_set_attr(kernel->function, HY_ATTR_RES_ATTRS, mlirArrayAttrGet(b->context, outputs, attributes + inputs));
}

/* Operators emit whatever they might need. Going backwards removes whole chains of what they did not. */
static void sweep(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  while (ops.count) {
    MlirOperation op = ops.items[--ops.count];
    if ((hy_name_starts(op, "arith.") || hy_name_starts(op, "math.") || hy_is(op, HY_MEMREF_DIM)) &&
        !hy_is_used(hy_result(op)))
      hy_erase(op);
  }
}

static const char *copy_of(HyArena *arena, const char *text) {
  return text ? hy_copy_text(arena, text, strlen(text)) : NULL;
}

static void publish(HyEmitter *e, const Kernel *kernel, HyEmitted *emitted, HyArena *arena) {
  emitted->module = kernel->module;
  emitted->returns_tuple = kernel->returns_tuple;
  HY_EACH (result, kernel->results)
    HY_PUSH(arena, &emitted->results, result->shown);
  HY_EACH (entry, e->pass.types) {
    entry->path = copy_of(arena, entry->path);
    HY_PUSH(arena, &emitted->types, *entry);
  }
}

static void publish_errors(HyEmitter *e, HyDiagnostics *diagnostics) {
  HY_EACH (diagnostic, e->pass.diagnostics.list) {
    diagnostic->file = copy_of(diagnostics->arena, diagnostic->file);
    diagnostic->message = copy_of(diagnostics->arena, diagnostic->message);
    diagnostic->source_line = copy_of(diagnostics->arena, diagnostic->source_line);
    HY_PUSH(diagnostics->arena, &diagnostics->list, *diagnostic);
  }
}

bool hy_emit(const HyEmitRequest *request, HyEmitted *emitted, HyDiagnostics *diagnostics) {
  *emitted = (HyEmitted){.parameters = HY_NEW(diagnostics->arena, HyArgumentUse, hy_parameter_count(request->kernel))};
  HyEmitter emitter = {.request = request, .parameters = emitted->parameters};
  HyEmitter *e = &emitter;
  HyPath root = {.text = ""};
  HyFrame frame;
  Kernel kernel;
  for (run_pass(e, &kernel, &frame, &root); e->pass.must_repeat && !e->pass.is_stopped;
       run_pass(e, &kernel, &frame, &root)) {
    mlirModuleDestroy(kernel.module);
    hy_arena_free(&e->pass.arena);
  }
  bool is_sound = !e->pass.diagnostics.list.count;
  if (is_sound) {
    hy_unswitch_choices(e);
    finish_function(e, &kernel);
    hy_count_whiles(&e->pass.arena, kernel.function);
    sweep(&e->pass.arena, kernel.function);
    publish(e, &kernel, emitted, diagnostics->arena);
  } else {
    publish_errors(e, diagnostics);
    mlirModuleDestroy(kernel.module);
  }
  hy_arena_free(&e->pass.arena);
  hy_arena_free(&e->arena);
  return is_sound;
}
