/* Kernels: parsed source and its parameters. */
#include "api/kernel.h"

#include "api/error.h"
#include "api/gradient.h"
#include "api/program.h"
#include "api/values.h"
#include "call/devices.h"

#include <stdlib.h>

const char *hybrid_version(void) {
  return HYBRID_VERSION;
}

void hybrid_text_destroy(char *text) {
  free(text);
}

/* A caller built for 0.1.0 may have left anything in the padding that ended its struct. */
_Static_assert(offsetof(hybrid_source_options, math) % _Alignof(size_t) == 0,
               "a new field must start past the padding");

hybrid_status hy_read_source_options(const hybrid_source_options *given, hybrid_source_options *options) {
  *options = (hybrid_source_options)HYBRID_SOURCE_OPTIONS;
  hybrid_status status = hy_read_options(given, options);
  if (!options->file)
    options->file = "<string>";
  if (!status && (options->first_line < 1 || options->first_line > 1 << 30))
    return hy_fail(HYBRID_VALUE_ERROR, "the first line cannot be number %d", options->first_line);
  if (!status && (unsigned)options->math > HYBRID_MATH_FAST)
    return hy_fail(HYBRID_VALUE_ERROR, "there is no math mode %d", (int)options->math);
  if (!status && (unsigned)options->language > HYBRID_LANGUAGE_MINDSPORE)
    return hy_fail(HYBRID_VALUE_ERROR, "there is no language %d", (int)options->language);
  return status;
}

static hybrid_kernel *create(HySharedSource *source, const HyFunction *function, HyKernelSettings settings) {
  HyArena arena = {0};
  hybrid_kernel *kernel = HY_NEW(&arena, hybrid_kernel, 1);
  kernel->arena = arena;
  kernel->source = hy_source_retain(source);
  kernel->function = function;
  kernel->settings = settings;
  if (settings.machine)
    kernel->settings.machine = hy_format(&kernel->arena, "%s", settings.machine);
  pthread_mutex_init(&kernel->compiling, NULL);
  return kernel;
}

static hybrid_status parse(const char *text, size_t length, const hybrid_source_options *given, HyKernelChoice choice,
                           hybrid_kernel **kernel) {
  hybrid_source_options options;
  hybrid_status status = hy_read_source_options(given, &options);
  if (status)
    return status;
  HyArena arena = {0};
  HyDiagnostics diagnostics = {.arena = &arena};
  HySourceText source_text = {options.file, text, length, options.first_line, !options.is_decoded};
  HySource *source = hy_source_parse(source_text, &diagnostics);
  if (source) {
    HySharedSource *shared = hy_share_python(source);
    const HyFunction *function = hy_find_kernel(source, options.name, choice, &diagnostics);
    if (function)
      *kernel = create(shared, function, (HyKernelSettings){.math = options.math, .language = options.language});
    hy_source_release(shared);
  }
  status = *kernel ? HYBRID_OK : hy_fail_with(&diagnostics);
  hy_arena_free(&arena);
  return status;
}

hybrid_status hybrid_kernel_create(const char *source, size_t length, const hybrid_source_options *options,
                                   hybrid_kernel **kernel) {
  if (!hy_clear_result(kernel) || !source)
    return HY_FAIL_NULL();
  return parse(source, length, options, HY_ONLY_KERNEL, kernel);
}

hybrid_status hybrid_private_kernel_create(const char *source, size_t length, const hybrid_source_options *options,
                                           hybrid_kernel **kernel) {
  *kernel = NULL;
  return parse(source, length, options, HY_LAST_FUNCTION, kernel);
}

hybrid_kernel *hybrid_private_kernel_configure(const hybrid_kernel *kernel, const HyKernelSettings *settings) {
  hybrid_kernel *copy = create(kernel->source, kernel->function, *settings);
  copy->outline = kernel->outline;
  return copy;
}

void hybrid_kernel_destroy(hybrid_kernel *kernel) {
  if (!kernel)
    return;
  for (const HyVariant *variant = kernel->variants; variant; variant = variant->next)
    hybrid_executable_destroy(variant->executable);
  hy_source_release(kernel->source);
  pthread_mutex_destroy(&kernel->compiling);
  HyArena arena = kernel->arena;
  hy_arena_free(&arena);
}

const char *hybrid_kernel_name(const hybrid_kernel *kernel) {
  if (kernel && kernel->derivation)
    return kernel->derivation->name;
  if (kernel && kernel->outline)
    return kernel->outline->name;
  return kernel ? hy_function_name(kernel->function) : NULL;
}

int hy_own_parameter_count(const hybrid_kernel *kernel) {
  return kernel->outline ? kernel->outline->parameter_count : hy_parameter_count(kernel->function);
}

size_t hybrid_kernel_parameter_count(const hybrid_kernel *kernel) {
  if (kernel && kernel->derivation)
    return (size_t)kernel->derivation->first + (size_t)kernel->derivation->count;
  return kernel ? (size_t)hy_own_parameter_count(kernel) : 0;
}

const char *hybrid_kernel_parameter_name(const hybrid_kernel *kernel, size_t position) {
  if (position >= hybrid_kernel_parameter_count(kernel))
    return NULL;
  for (const HyDerivation *step = kernel->derivation; step; step = step->earlier)
    if ((int)position >= step->first)
      return step->names[(int)position - step->first];
  return kernel->outline ? kernel->outline->parameters[position] : hy_parameter(kernel->function, (int)position).name;
}

static bool is_built_with_default(const HyOutline *outline, size_t position) {
  HY_EACH (executable, outline->loaded) {
    const HyPrototype *prototype = (*executable)->prototype;
    if ((int)position >= prototype->formals.count ||
        prototype->formals.items[position].type.kind == HY_ARGUMENT_DEFAULT)
      return true;
  }
  return false;
}

HyPassing hybrid_private_kernel_passing(const hybrid_kernel *kernel, size_t position) {
  if (kernel->derivation)
    return (HyPassing){.positional_only = true};
  if (kernel->outline)
    return (HyPassing){.has_default = is_built_with_default(kernel->outline, position)};
  HyParameter parameter = hy_parameter(kernel->function, (int)position);
  return (HyPassing){parameter.has_default, parameter.positional_only, parameter.keyword_only};
}

hybrid_status hybrid_private_kernel_fail(const hybrid_kernel *kernel, hybrid_status status, const char *cause) {
  HyArena arena = {0};
  HySharedSource *source = kernel->source;
  HySources sources = {&source, 1, 1};
  const char *file = kernel->outline ? kernel->outline->place : hy_source_file(hy_function_source(kernel->function));
  int line = kernel->outline ? kernel->outline->line : hy_function_line(kernel->function);
  HyDiagnostic diagnostic = hy_sources_diagnostic(&arena, &sources, file, line, 0);
  diagnostic.error = hybrid_status_name(status);
  diagnostic.message = cause;
  hy_fail_one(diagnostic);
  hy_arena_free(&arena);
  return status;
}

static const char *parameter_name(const void *kernel, size_t position) {
  return hybrid_kernel_parameter_name(kernel, position);
}

hybrid_status hy_kernel_describe(HyArena *arena, const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                 HyArguments *arguments) {
  size_t parameters = hybrid_kernel_parameter_count(kernel);
  if (count > parameters)
    return hybrid_private_kernel_fail(kernel, HYBRID_TYPE_ERROR,
                                      hy_format(arena, "'%s' takes %zu arguments, but %zu were given",
                                                hybrid_kernel_name(kernel), parameters, count));
  for (size_t position = 0; position < parameters; position++) {
    HyArgument argument = {.kind = HY_ARGUMENT_DEFAULT};
    HyRefusal refusal = position < count ? hy_argument_from_value(arena, &values[position], &argument) : (HyRefusal){0};
    if (refusal.status)
      return hybrid_private_kernel_fail(
          kernel, refusal.status,
          hy_format(arena, "argument '%s' %s", hybrid_kernel_parameter_name(kernel, position), refusal.cause));
    HY_PUSH(arena, arguments, argument);
  }
  const char *mixed = hy_mixed_devices(arena, values, count, parameter_name, kernel);
  return mixed ? hybrid_private_kernel_fail(kernel, HYBRID_VALUE_ERROR, mixed) : HYBRID_OK;
}
