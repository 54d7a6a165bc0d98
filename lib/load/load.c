/* hybrid_library_load: kernels that have code for a few signatures, and no source. */
#include "api/error.h"
#include "api/kernel.h"
#include "custom/library.h"
#include "export/manifest.h"
#include "load/loaded.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct hybrid_library {
  HySharedSource *source; /* It has no text, but its arena holds this struct and all that the kernels share. */
  HY_LIST(hybrid_kernel *) kernels;
};

typedef struct Reader {
  HyArena *arena;
  const char *next;
  void *handle;
  HY_LIST(HyOutline *) outlines;
} Reader;

static const char *take(Reader *reader) {
  const char *field = hy_format(reader->arena, "%s", reader->next);
  reader->next += strlen(field) + 1;
  return field;
}

static int take_number(Reader *reader) {
  return (int)strtol(take(reader), NULL, 10);
}

static bool take_if(Reader *reader, const char *word) {
  return strcmp(reader->next, word) == 0 && take(reader);
}

/* A fixed value that no signature can spell is one that a call leaves out. */
static bool read_parameter(Reader *reader, HyPrototype *prototype, bool is_for_gpu) {
  const char *use = take(reader);
  HyFormal formal = {.name = take(reader), .type = {.kind = HY_ARGUMENT_DEFAULT}, .slot = -1};
  const char *type = take(reader);
  HyArguments parsed;
  bool is_fixed = strcmp(use, "fixed") == 0, is_passed = !is_fixed && strcmp(use, "default") != 0;
  if (hy_parse_signature(type, &parsed, &(HyDiagnostics){.arena = reader->arena}) && parsed.count == 1 &&
      is_fixed == (parsed.items[0].kind == HY_ARGUMENT_CONSTANT))
    formal.type = parsed.items[0];
  else if (is_passed)
    return false;
  formal.slot = is_passed ? prototype->argument_slots++ : -1;
  formal.is_written = strcmp(use, "written") == 0;
  formal.type.is_strided = formal.type.rank > 0 && !is_for_gpu;
  for (int axis = 0; axis < formal.type.rank; axis++)
    formal.type.strides[axis] = HY_DYNAMIC;
  HY_PUSH(reader->arena, &prototype->formals, formal);
  return true;
}

static bool read_result(Reader *reader, HyPrototype *prototype) {
  const char *dtype = take(reader);
  HyReturned result = {.rank = take_number(reader)};
  result.argument = take_number(reader);
  result.same_as = take_number(reader);
  result.role = take_if(reader, "number")   ? HY_RETURNS_WEAK
                : take_if(reader, "scalar") ? HY_RETURNS_SCALAR
                : take_if(reader, "shape")  ? HY_RETURNS_SHAPE
                                            : HY_RETURNS_TENSOR;
  result.cut_to = take_if(reader, "cut") ? take_number(reader) : 0;
  bool is_known = hy_dtype_from_name(dtype, strlen(dtype), &result.dtype);
  HY_PUSH(reader->arena, &prototype->results, result);
  return is_known;
}

static HyOutline *outline_for(Reader *reader, const HyPrototype *prototype) {
  HY_EACH (outline, reader->outlines)
    if (strcmp((*outline)->name, prototype->name) == 0)
      return *outline;
  HyOutline *outline = HY_NEW(reader->arena, HyOutline, 1);
  *outline = (HyOutline){.name = prototype->name, .place = prototype->file, .line = prototype->line};
  HY_PUSH(reader->arena, &reader->outlines, outline);
  return outline;
}

static void add_signature(Reader *reader, const hybrid_executable *executable) {
  const HyPrototype *prototype = executable->prototype;
  HyOutline *outline = outline_for(reader, prototype);
  if (prototype->formals.count > outline->parameter_count) {
    outline->parameter_count = prototype->formals.count;
    outline->parameters = HY_NEW(reader->arena, const char *, outline->parameter_count);
    for (int position = 0; position < outline->parameter_count; position++)
      outline->parameters[position] = prototype->formals.items[position].name;
  }
  HY_PUSH(reader->arena, &outline->loaded, executable);
}

static bool read_signature(Reader *reader) {
  HyArena *arena = reader->arena;
  HyPrototype *prototype = HY_NEW(arena, HyPrototype, 1);
  prototype->name = take(reader);
  const char *symbol = take(reader);
  bool is_for_gpu = strcmp(take(reader), "cuda") == 0;
  prototype->file = take(reader);
  prototype->line = take_number(reader);
  prototype->returns_tuple = strcmp(take(reader), "tuple") == 0;
  while (*reader->next && strcmp(reader->next, "kernel") != 0)
    if (!(take_if(reader, "result") ? read_result(reader, prototype) : read_parameter(reader, prototype, is_for_gpu)))
      return false;
  hy_prototype_finish(prototype);
  HyLoadedCode *code = HY_NEW(arena, HyLoadedCode, 1);
  *code = (HyLoadedCode){prototype, dlsym(reader->handle, hy_format(arena, "%s_shapes", symbol)),
                         dlsym(reader->handle, hy_format(arena, "%s_run", symbol))};
  *(void **)&code->last_fault = dlsym(reader->handle, HY_LAST_FAULT_SYMBOL);
  if (is_for_gpu && code->last_fault)
    *(void **)&code->take_fault = dlsym(reader->handle, hy_format(arena, "%s_take_fault", symbol));
  if (code->take_fault)
    code->run = dlsym(reader->handle, hy_format(arena, "%s_run_with", symbol));
  hybrid_executable *executable = HY_NEW(arena, hybrid_executable, 1);
  *executable = (hybrid_executable){prototype, hy_executable_of_library(arena, code), is_for_gpu};
  add_signature(reader, executable);
  return code->shapes && code->run;
}

static hybrid_status read_manifest(Reader *reader, const char *path) {
  HyArena scratch = {0};
  reader->next = dlsym(reader->handle, HY_MANIFEST_SYMBOL);
  if (!reader->next)
    reader->next = hy_recover_manifest(&scratch, path, reader->handle).data;
  bool is_ours = reader->next != NULL, is_readable = is_ours && take_if(reader, HY_MANIFEST_FORMAT);
  while (is_readable && take_if(reader, "kernel"))
    is_readable = read_signature(reader);
  hy_arena_free(&scratch);
  if (is_readable)
    return HYBRID_OK;
  return hy_fail(HYBRID_VALUE_ERROR, "'%s' was %s", path,
                 is_ours ? "built by a later release of hybrid" : "not made by 'hybrid build'");
}

hybrid_status hybrid_library_load(const char *path, hybrid_library **library) {
  if (!hy_clear_result(library) || !path)
    return HY_FAIL_NULL();
  if (access(path, R_OK) != 0)
    return hy_fail(HYBRID_OS_ERROR, "cannot read '%s': %m", path);
  HyUserLibrary opened;
  hybrid_status status = hy_open_shared_library(path, &opened);
  if (status)
    return status;
  HySharedSource *source = hy_share_text("", "", 0);
  Reader reader = {.arena = hy_source_arena(source), .handle = opened.handle};
  status = read_manifest(&reader, path);
  if (status) {
    hy_source_release(source);
    return status;
  }
  *library = HY_NEW(reader.arena, hybrid_library, 1);
  (*library)->source = source;
  HY_EACH (outline, reader.outlines)
    HY_PUSH(reader.arena, &(*library)->kernels,
            hybrid_private_kernel_configure(&(hybrid_kernel){.source = source, .outline = *outline},
                                            &(HyKernelSettings){0}));
  return HYBRID_OK;
}

void hybrid_library_destroy(hybrid_library *library) {
  if (!library)
    return;
  HY_EACH (kernel, library->kernels)
    hybrid_kernel_destroy(*kernel);
  hy_source_release(library->source);
}

hybrid_kernel *hybrid_library_kernel(const hybrid_library *library, size_t position) {
  return library && position < (size_t)library->kernels.count ? library->kernels.items[position] : NULL;
}

const hybrid_executable *hy_find_loaded(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                        hybrid_target target) {
  HY_EACH (executable, kernel->outline->loaded)
    if ((*executable)->is_for_gpu == (target == HYBRID_TARGET_CUDA) &&
        hy_prototype_accepts((*executable)->prototype, arguments, count))
      return *executable;
  return NULL;
}

static bool has_dtypes_of(const HyPrototype *prototype, HyArguments arguments) {
  for (int position = 0; position < prototype->formals.count; position++) {
    const HyArgument *type = &prototype->formals.items[position].type, *given = &arguments.items[position];
    if (type->kind == HY_ARGUMENT_TENSOR && (given->kind != type->kind || given->dtype != type->dtype))
      return false;
    if (type->kind != HY_ARGUMENT_DEFAULT && given->kind == HY_ARGUMENT_DEFAULT)
      return false;
  }
  return true;
}

static void append_type(HyText *text, int position, HyArgument type, bool with_strides) {
  type.is_strided &= with_strides;
  hy_append(text, "%s", position ? ", " : "(");
  hy_append_argument(text, &type);
}

hybrid_status hy_refuse_loaded(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count) {
  HyArena arena = {0};
  HyArguments given = {0};
  hybrid_status status = hy_kernel_describe(&arena, kernel, arguments, count, &given), kind = HYBRID_TYPE_ERROR;
  HyText text = {.arena = &arena};
  hy_append(&text, "the library has '%s' for ", kernel->outline->name);
  bool is_for_gpu = kernel->outline->loaded.items[0]->is_for_gpu;
  HY_EACH (executable, kernel->outline->loaded) {
    const HyPrototype *prototype = (*executable)->prototype;
    for (int position = 0; position < prototype->formals.count; position++)
      append_type(&text, position, prototype->formals.items[position].type, false);
    hy_append(&text, "%s), ", prototype->formals.count ? "" : "(");
    kind = !status && has_dtypes_of(prototype, given) ? HYBRID_VALUE_ERROR : kind;
  }
  hy_append(&text, "on %s, and not for ", is_for_gpu ? "a GPU, C-contiguous" : "the CPU");
  for (int position = 0; position < given.count; position++)
    append_type(&text, position, given.items[position], is_for_gpu);
  hy_append(&text, "%s)", given.count ? "" : "(");
  status = status ? status : hybrid_private_kernel_fail(kernel, kind, text.data);
  hy_arena_free(&arena);
  return status;
}
