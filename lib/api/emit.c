/* Programs from kernels: the front end, run for one set of argument types. */
#include "api/error.h"
#include "api/fork.h"
#include "api/gradient.h"
#include "api/kernel.h"
#include "api/program.h"
#include "api/standard.h"
#include "call/aliases.h"
#include "call/devices.h"
#include "target/machine.h"

typedef struct Emission {
  const hybrid_kernel *kernel;
  HyPrototype *prototype;
  bool resolver_failed;
} Emission;

struct HyLookup {
  Emission *emission;
  HyArena *arena;
  HyConstant *constant;
  bool is_answered;
};

static void answer_value(HyLookup *lookup, const hybrid_value *value) {
  if (hy_constant_from_value(lookup->arena, value, lookup->constant).status)
    *lookup->constant = (HyConstant){.kind = HY_CONSTANT_UNSUPPORTED, .text = "a value that a kernel cannot hold"};
}

void hybrid_private_answer(HyLookup *lookup, const HySymbol *symbol) {
  static const HyConstantKind kinds[] = {
      [HY_SYMBOL_LIBRARY] = HY_CONSTANT_LIBRARY,         [HY_SYMBOL_INTRINSIC] = HY_CONSTANT_INTRINSIC,
      [HY_SYMBOL_NAMESPACE] = HY_CONSTANT_NAMESPACE,     [HY_SYMBOL_FUNCTION] = HY_CONSTANT_FUNCTION,
      [HY_SYMBOL_UNSUPPORTED] = HY_CONSTANT_UNSUPPORTED, [HY_SYMBOL_BIG_INT] = HY_CONSTANT_BIG_INT,
      [HY_SYMBOL_PARAMETER] = HY_CONSTANT_PARAMETER,
  };
  HyConstant *constant = lookup->constant;
  *constant = (HyConstant){0};
  lookup->is_answered = true;
  if (symbol->kind == HY_SYMBOL_VALUE || symbol->kind == HY_SYMBOL_FUNCTION)
    answer_value(lookup, &symbol->value);
  if (symbol->kind == HY_SYMBOL_VALUE || constant->kind == HY_CONSTANT_UNSUPPORTED)
    return;
  constant->kind = kinds[symbol->kind];
  constant->scope = symbol->scope;
  if (symbol->text)
    constant->text = hy_format(lookup->arena, "%s", symbol->text);
  if (symbol->function) {
    HyPrototype *prototype = lookup->emission->prototype;
    hy_sources_add(&prototype->arena, &prototype->sources, symbol->function->source);
    constant->function = symbol->function->function;
  }
}

static bool resolve(void *user, void *scope, const char *name, HyArena *arena, HyConstant *constant) {
  Emission *emission = user;
  const HyKernelSettings *settings = &emission->kernel->settings;
  HyLookup lookup = {emission, arena, constant, false};
  hy_allow_fork();
  if (!emission->resolver_failed && !settings->resolve(settings->user, scope, name, &lookup))
    emission->resolver_failed = true;
  hy_block_fork();
  return lookup.is_answered;
}

/* Fixes a number, or a tensor's sizes. False if nothing was open. */
static bool fix_argument(HyArena *arena, HyArgument *argument, const hybrid_value *value) {
  if (argument->kind == HY_ARGUMENT_WEAK || argument->kind == HY_ARGUMENT_SCALAR || argument->is_specialised) {
    *argument = (HyArgument){.kind = HY_ARGUMENT_CONSTANT};
    hy_constant_from_value(arena, value, &argument->constant);
    return true;
  }
  bool was_open = false;
  for (int axis = 0; axis < argument->rank; axis++) {
    was_open |= argument->sizes[axis] == HY_DYNAMIC;
    argument->sizes[axis] = value->as.tensor->shape[axis];
    argument->size_names[axis] = NULL;
  }
  return was_open;
}

/* True if the front end asked for something at compile time, and can now have it. */
static bool fix_numbers(HyArena *arena, const HyEmitted *emitted, HyArguments arguments, const hybrid_value *values) {
  bool changed = false;
  for (int position = 0; values && emitted->parameters && position < arguments.count; position++)
    if (emitted->parameters[position].must_be_constant)
      changed |= fix_argument(arena, &arguments.items[position], &values[position]);
  return changed;
}

static void fill_prototype(HyPrototype *prototype, const HyFunction *function, HyArguments arguments,
                           HyEmitted *emitted) {
  prototype->name = hy_function_name(function);
  prototype->file = hy_source_file(hy_function_source(function));
  prototype->line = hy_function_line(function);
  for (int position = 0; position < hy_parameter_count(function); position++) {
    HyFormal formal = {.name = hy_parameter(function, position).name,
                       .type = {.kind = HY_ARGUMENT_DEFAULT},
                       .slot = emitted->parameters[position].position,
                       .is_written = emitted->parameters[position].is_written};
    if (position < arguments.count)
      formal.type = hy_argument_copy(&prototype->arena, &arguments.items[position]);
    HY_PUSH(&prototype->arena, &prototype->formals, formal);
  }
  HY_EACH (result, emitted->results)
    HY_PUSH(&prototype->arena, &prototype->results, *result);
  prototype->returns_tuple = emitted->returns_tuple;
  hy_prototype_finish(prototype);
}

static void keep_types(hybrid_program *program, HyEmitted *emitted) {
  HY_EACH (entry, emitted->types) {
    HyTypeEntry copy = *entry;
    copy.path = hy_format(&program->arena, "%s", entry->path);
    HY_PUSH(&program->arena, &program->types, copy);
  }
}

void hy_record_settings(MlirOperation module, const HyKernelSettings *settings) {
  if (settings->machine)
    hy_set_text_attr(module, HY_ATTR_MACHINE, settings->machine);
  if (settings->math != HYBRID_MATH_DEFAULT)
    hy_set_text_attr(module, HY_ATTR_MATH, settings->math == HYBRID_MATH_EXACT ? "exact" : "fast");
}

static hybrid_status emit_into(hybrid_program *program, const hybrid_kernel *kernel, HyArguments arguments,
                               const hybrid_value *values, bool report_types) {
  Emission emission = {kernel, program->prototype, false};
  HyEmitRequest request = {program->context,
                           kernel->function,
                           arguments.items,
                           arguments.count,
                           {0},
                           report_types,
                           kernel->settings.language == HYBRID_LANGUAGE_MINDSPORE};
  request.can_specialise = values != NULL;
  if (kernel->settings.resolve)
    request.resolver = (HyResolver){resolve, &emission, kernel->settings.scope};
  HyArena arena = {0};
  HyDiagnostics diagnostics;
  HyEmitted emitted;
  HyArguments items;
  bool succeeded;
  do {
    items = hy_item_arguments(&arena, kernel->derivation, arguments);
    request.arguments = items.items;
    diagnostics = (HyDiagnostics){.arena = &arena};
    emitted = (HyEmitted){0};
    succeeded = hy_emit(&request, &emitted, &diagnostics);
  } while (!succeeded && fix_numbers(&arena, &emitted, arguments, values));
  if (succeeded) {
    program->module = mlirModuleGetOperation(emitted.module);
    fill_prototype(program->prototype, kernel->function, items, &emitted);
    keep_types(program, &emitted);
  }
  hybrid_status status = succeeded ? HYBRID_OK : hy_fail_with(&diagnostics);
  hy_arena_free(&arena);
  return emission.resolver_failed ? hy_fail(HYBRID_RUNTIME_ERROR, "an outside name could not be read") : status;
}

hybrid_status hy_kernel_emit(const hybrid_kernel *kernel, HyArguments arguments, const hybrid_value *values,
                             bool report_types, hybrid_program **program) {
  hy_block_fork();
  hybrid_program *created = hy_program_create();
  hy_sources_add(&created->prototype->arena, &created->prototype->sources, kernel->source);
  HyArguments own = arguments;
  if (kernel->derivation && own.count > hy_own_parameter_count(kernel))
    own.count = hy_own_parameter_count(kernel);
  hybrid_status status =
      kernel->outline ? hy_import_into(created, kernel, hy_item_arguments(&created->arena, kernel->derivation, own))
                      : emit_into(created, kernel, own, values, report_types);
  if (!status)
    hy_record_settings(created->module, &kernel->settings);
  if (!status && kernel->derivation)
    status = hy_derive(created, kernel->derivation, arguments);
  hy_allow_fork();
  if (status)
    hybrid_program_destroy(created);
  else
    *program = created;
  return status;
}

/* Only the kernel as it was written says through which of its names an array is written. */
hybrid_status hy_kernel_emit_for_call(const hybrid_kernel *kernel, HyArguments arguments, const hybrid_value *values,
                                      bool report_types, hybrid_program **program) {
  hybrid_status status = hy_kernel_emit(kernel, arguments, values, report_types, program);
  if (status || !hy_kernel_takes_aliases(kernel) || hy_aliases_fit((*program)->prototype, values))
    return status;
  hybrid_program *apart = *program;
  *program = NULL;
  for (int position = 0; position < arguments.count; position++)
    arguments.items[position].alias_distance = hy_alias_distance(apart->prototype, values, position);
  status = hy_kernel_emit(kernel, arguments, values, report_types, program);
  for (int position = 0; !status && position < arguments.count; position++) {
    int first = position - arguments.items[position].alias_distance;
    HyFormal *formals = (*program)->prototype->formals.items;
    if (first != position) {
      formals[first].is_written = apart->prototype->formals.items[first].is_written;
      formals[position].is_written = apart->prototype->formals.items[position].is_written;
    }
  }
  hybrid_program_destroy(apart);
  return status;
}

hybrid_status hy_kernel_emit_for_any_size(const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                          hybrid_program **program) {
  HyArena arena = {0};
  HyArguments types = {0};
  hybrid_status status = hy_kernel_describe(&arena, kernel, values, count, &types);
  if (!status) {
    hy_forget_numbers(types);
    status = hy_kernel_emit(kernel, types, values, false, program);
  }
  hy_arena_free(&arena);
  return status;
}

hybrid_status hybrid_program_from_signature(const hybrid_kernel *kernel, const char *signature,
                                            hybrid_program **program) {
  if (!hy_clear_result(program) || !kernel || !signature)
    return HY_FAIL_NULL();
  HyArena arena = {0};
  HyDiagnostics diagnostics = {.arena = &arena};
  HyArguments arguments = {0};
  hybrid_status status = hy_parse_signature(signature, &arguments, &diagnostics)
                             ? hy_kernel_emit(kernel, arguments, NULL, false, program)
                             : hy_fail_with(&diagnostics);
  hy_arena_free(&arena);
  return status;
}

static hybrid_status from_values(const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                 bool is_for_call, bool report_types, hybrid_program **program) {
  HyArena arena = {0};
  HyArguments arguments = {0};
  hybrid_status status = hy_kernel_describe(&arena, kernel, values, count, &arguments);
  if (!status && kernel->settings.is_dynamic)
    hy_forget_numbers(arguments);
  if (!status)
    status = is_for_call ? hy_kernel_emit_for_call(kernel, arguments, values, report_types, program)
                         : hy_kernel_emit(kernel, arguments, values, false, program);
  if (!status)
    (*program)->device = hy_device_of_values(values, count);
  hy_arena_free(&arena);
  return status;
}

hybrid_status hybrid_program_from_arguments(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                            hybrid_program **program) {
  if (!hy_clear_result(program) || !kernel || (count > 0 && !arguments))
    return HY_FAIL_NULL();
  return from_values(kernel, arguments, count, false, false, program);
}

hybrid_status hybrid_private_program_for_call(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                              bool report_types, hybrid_program **program) {
  *program = NULL;
  return from_values(kernel, arguments, count, true, report_types, program);
}

bool hybrid_private_program_type(const hybrid_program *program, size_t position, HyTypedSite *site) {
  static const char *const site_names[] = {[HY_SITE_ASSIGNMENT] = "assignment",
                                           [HY_SITE_CHOICE] = "choice",
                                           [HY_SITE_RESULT] = "result",
                                           [HY_SITE_EXACT] = "exact"};
  if (position >= (size_t)program->types.count)
    return false;
  const HyTypeEntry *entry = &program->types.items[position];
  *site = (HyTypedSite){site_names[entry->site], entry->path,     hy_dtype_name(entry->dtype), entry->line,
                        entry->column,           entry->end_line, entry->end_column,           entry->leaf,
                        entry->is_weak};
  return true;
}
