#include "api/standard.h"

#include "api/error.h"
#include "api/fork.h"
#include "api/program.h"
#include "import/import.h"
#include "ir/diagnostics.h"

hybrid_status hy_parse_into(hybrid_program *program, const char *text, size_t length, const char *file) {
  HyPrototype *prototype = program->prototype;
  HySharedSource *source = hy_share_text(file, text, length);
  hy_sources_add(&prototype->arena, &prototype->sources, source);
  hy_source_release(source);
  HyArena arena = {0};
  HyMessages messages = {.arena = &arena};
  hy_messages_listen(&messages, program->context);
  program->module = hy_parse_standard(program->context, text, length, file);
  hybrid_status status =
      program->module.ptr ? HYBRID_OK : hy_messages_fail(&messages, &prototype->sources, HYBRID_SYNTAX_ERROR);
  hy_messages_stop(&messages, program->context);
  hy_arena_free(&arena);
  return status;
}

static hybrid_status choose(HyArena *arena, hybrid_program *program, const char *name, HyKernelChoice choice,
                            MlirOperation *function) {
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, program->context);
  *function = hy_choose_function(arena, program->module, name, choice);
  if (function->ptr && hy_targets_gpu(program->module)) {
    hy_error(mlirOperationGetLocation(*function),
             "the options of a compilation choose its target; remove 'hybrid.gpu'");
    *function = HY_NO_OP;
  }
  hy_messages_stop(&messages, program->context);
  return function->ptr ? HYBRID_OK : hy_messages_fail(&messages, &program->prototype->sources, HYBRID_VALUE_ERROR);
}

static void read_results(HyPrototype *prototype, MlirOperation function) {
  MlirOperation end = mlirBlockGetTerminator(hy_body(function));
  for (int position = 0; position < hy_operand_count(end); position++) {
    MlirValue value = hy_operand(end, position);
    HyReturned result = {.rank = hy_rank(value), .argument = -1};
    hy_read_dtype(hy_element_type(hy_type(value)),
                  hy_signature_attr(function, HY_ATTR_RES_ATTRS, position, HY_ATTR_DTYPE), &result.dtype);
    HY_EACH (formal, prototype->formals)
      if (mlirValueIsABlockArgument(value) && formal->slot == mlirBlockArgumentGetArgNumber(value)) {
        result.argument = (int)(formal - prototype->formals.items);
        result.dtype = formal->type.dtype;
      }
    while (!hy_same(hy_operand(end, result.same_as), value))
      result.same_as++;
    HY_PUSH(&prototype->arena, &prototype->results, result);
  }
  prototype->returns_tuple = prototype->results.count > 1;
}

static void read_prototype(HyPrototype *prototype, MlirOperation function, HyArguments arguments, const char **names) {
  for (int position = 0, slot = 0; position < arguments.count; position++) {
    HyFormal formal = {names[position], hy_argument_copy(&prototype->arena, &arguments.items[position]), -1};
    if (formal.type.kind != HY_ARGUMENT_CONSTANT) {
      formal.is_written = hy_signature_attr(function, HY_ATTR_ARG_ATTRS, slot, HY_ATTR_WRITTEN).ptr != NULL;
      formal.slot = slot++;
    }
    HY_PUSH(&prototype->arena, &prototype->formals, formal);
  }
  read_results(prototype, function);
  prototype->name = hy_format(&prototype->arena, "%s", hy_text_attr(function, HY_ATTR_SYM_NAME));
  const char *file = "";
  hy_location_place(mlirOperationGetLocation(function), &file, &prototype->line, &(int){0});
  prototype->file = hy_format(&prototype->arena, "%s", file);
  hy_prototype_finish(prototype);
}

static const char **name_arguments(HyArena *arena, MlirOperation function) {
  const char **names = HY_NEW(arena, const char *, mlirBlockGetNumArguments(hy_body(function)));
  for (int position = 0; position < mlirBlockGetNumArguments(hy_body(function)); position++)
    names[position] = hy_argument_name(arena, function, position);
  return names;
}

static hybrid_status import_function(HyArena *arena, hybrid_program *program, MlirOperation function,
                                     HyArguments arguments) {
  HyPrototype *prototype = program->prototype;
  const char **names = name_arguments(&prototype->arena, function);
  HyImport import = {0};
  HY_EACH (argument, arguments)
    HY_PUSH(arena, &import.arguments, *argument);
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, program->context);
  bool done = hy_import(arena, program->module, function, &import) && mlirOperationVerify(program->module);
  hy_messages_stop(&messages, program->context);
  if (!done)
    return hy_messages_fail(&messages, &prototype->sources,
                            import.is_type_error ? HYBRID_TYPE_ERROR : HYBRID_VALUE_ERROR);
  read_prototype(prototype, mlirBlockGetFirstOperation(hy_body(program->module)), import.arguments, names);
  return HYBRID_OK;
}

hybrid_status hy_import_into(hybrid_program *program, const hybrid_kernel *kernel, HyArguments arguments) {
  const HyOutline *source = kernel->outline;
  if (!source->text)
    return hybrid_private_kernel_fail(kernel, HYBRID_TYPE_ERROR,
                                      "a built library's kernel has no source, so it can only be called");
  HyArena arena = {0};
  MlirOperation function;
  hybrid_status status = hy_parse_into(program, source->text, source->length, source->file);
  status = status ? status : choose(&arena, program, source->name, HY_ONLY_KERNEL, &function);
  status = status ? status : import_function(&arena, program, function, arguments);
  hy_arena_free(&arena);
  return status;
}

/* A module that has been parsed, and the function that is meant. */
typedef struct Parsed {
  HyArena arena;
  hybrid_source_options options;
  hybrid_program *program;
  MlirOperation function;
} Parsed;

/* Whatever it returns, end_parse must follow. Forks are blocked until then. */
static hybrid_status begin_parse(Parsed *parsed, const char *text, size_t length, const hybrid_source_options *given,
                                 HyKernelChoice choice, bool takes_any_name) {
  *parsed = (Parsed){0};
  hy_block_fork();
  hybrid_status status = hy_read_source_options(given, &parsed->options);
  if (status)
    return status;
  parsed->program = hy_program_create();
  status = hy_parse_into(parsed->program, text, length, parsed->options.file);
  if (status)
    return status;
  MlirOperation first = mlirBlockGetFirstOperation(hy_body(parsed->program->module));
  const char *name = takes_any_name && first.ptr && !hy_next(first).ptr ? NULL : parsed->options.name;
  return choose(&parsed->arena, parsed->program, name, choice, &parsed->function);
}

static hybrid_status end_parse(Parsed *parsed, hybrid_status status) {
  hy_allow_fork();
  hybrid_program_destroy(parsed->program);
  hy_arena_free(&parsed->arena);
  return status;
}

hybrid_status hybrid_program_from_dialect(const char *text, size_t length, const hybrid_source_options *given,
                                          hybrid_program **program) {
  if (!hy_clear_result(program) || !text)
    return HY_FAIL_NULL();
  Parsed parsed;
  /* Release 0.1.0 took a module of one function whatever the name in the options was. */
  hybrid_status status = begin_parse(&parsed, text, length, given, HY_ONLY_KERNEL, true);
  status = status ? status : import_function(&parsed.arena, parsed.program, parsed.function, (HyArguments){0});
  if (!status) {
    hy_record_settings(parsed.program->module, &(HyKernelSettings){.math = parsed.options.math});
    *program = parsed.program;
    parsed.program = NULL;
  }
  return end_parse(&parsed, status);
}

static hybrid_kernel *make_kernel(const hybrid_program *parsed, MlirOperation function, const char *text, size_t length,
                                  const hybrid_source_options *options) {
  HySharedSource *shared = parsed->prototype->sources.items[0];
  HyArena *arena = hy_source_arena(shared);
  HyOutline *source = HY_NEW(arena, HyOutline, 1);
  *source = (HyOutline){.text = hy_copy_text(arena, text, length),
                        .file = hy_format(arena, "%s", options->file),
                        .length = length,
                        .name = hy_format(arena, "%s", hy_text_attr(function, HY_ATTR_SYM_NAME)),
                        .parameters = name_arguments(arena, function),
                        .parameter_count = (int)mlirBlockGetNumArguments(hy_body(function)),
                        .place = ""};
  hy_location_place(mlirOperationGetLocation(function), &source->place, &source->line, &(int){0});
  source->place = hy_format(arena, "%s", source->place);
  return hybrid_private_kernel_configure(&(hybrid_kernel){.source = shared, .outline = source},
                                         &(HyKernelSettings){.math = options->math});
}

static hybrid_status create_kernel(const char *text, size_t length, const hybrid_source_options *given,
                                   HyKernelChoice choice, hybrid_kernel **kernel) {
  Parsed parsed;
  hybrid_status status = begin_parse(&parsed, text, length, given, choice, false);
  if (!status)
    *kernel = make_kernel(parsed.program, parsed.function, text, length, &parsed.options);
  return end_parse(&parsed, status);
}

hybrid_status hybrid_kernel_from_mlir(const char *text, size_t length, const hybrid_source_options *options,
                                      hybrid_kernel **kernel) {
  return hy_clear_result(kernel) && text ? create_kernel(text, length, options, HY_ONLY_KERNEL, kernel)
                                         : HY_FAIL_NULL();
}

hybrid_status hybrid_private_kernel_from_mlir(const char *text, size_t length, const hybrid_source_options *options,
                                              hybrid_kernel **kernel) {
  *kernel = NULL;
  return create_kernel(text, length, options, HY_LAST_FUNCTION, kernel);
}
