/* What a built library looks like from C. */
#include "export/export.h"

#include "ir/diagnostics.h"
#include "target/gpu.h"

#include <ctype.h>
#include <string.h>

/* Python names that C or C++ keep for themselves, and the functions that LLVM may call of its own accord. */
static const char reserved[] =
    " alignas alignof and_eq asm auto bitand bitor bool case catch char char16_t char32_t char8_t co_await co_return"
    " co_yield compl concept const const_cast consteval constexpr constinit decltype default delete do double"
    " dynamic_cast enum explicit export extern false float friend goto inline int linux long main mutable namespace new"
    " noexcept not_eq nullptr operator or_eq private protected public register reinterpret_cast requires restrict short"
    " signed sizeof static static_assert static_cast struct switch template this thread_local throw true typedef typeid"
    " typename typeof union unix unsigned using virtual void volatile wchar_t xor xor_eq NULL errno"
    " ceil ceilf floor floorf fmod fmodf memcpy memmove memset roundeven roundevenf trunc truncf ";

static bool is_c_name(HyArena *arena, const char *name) {
  for (const char *at = name; *at; at++)
    if ((unsigned char)*at < 0x80 && *at != '_' && !isalnum((unsigned char)*at))
      return false;
  return *name && !isdigit((unsigned char)*name) && !strstr(reserved, hy_format(arena, " %s ", name));
}

static bool is_taken(const HyCArguments *arguments, const char *name) {
  for (int i = 0; i < arguments->count; i++)
    if (strcmp(arguments->items[i].name, name) == 0)
      return true;
  return false;
}

static void add_argument(HyArena *arena, HyCArguments *arguments, HyCArgument argument) {
  if (!is_c_name(arena, argument.name))
    argument.name = hy_format(arena, "argument%d", arguments->count);
  while (is_taken(arguments, argument.name))
    argument.name = hy_format(arena, "%s_", argument.name);
  HY_PUSH(arena, arguments, argument);
}

static HyLibraryParameter parameter_of(HyDtype dtype, int rank, bool is_written) {
  HyLibraryParameter parameter;
  memset(&parameter, 0, sizeof parameter); /* The padding reaches the object too. */
  memcpy(parameter.dtype, hy_dtype_name(dtype), strlen(hy_dtype_name(dtype)) + 1);
  parameter.element_bytes = hy_dtype_bytes(dtype);
  parameter.rank = rank;
  parameter.is_written = is_written;
  return parameter;
}

/* Adds the sizes that it is the first to mention to `open_sizes`. */
static void add_input(HyArena *arena, HyInterface *interface, const HyPrototype *prototype, int position,
                      HyCArguments *open_sizes) {
  const HyFormal *formal = &prototype->formals.items[position];
  const HyArgument *type = &formal->type;
  HyLibraryParameter *parameters = interface->library->parameters, *input = &parameters[formal->slot];
  *input = parameter_of(type->dtype, type->rank, formal->is_written);
  input->is_number = type->kind != HY_ARGUMENT_TENSOR;
  for (int axis = 0; axis < type->rank; axis++) {
    HyAxis first = formal->equal_to[axis];
    if (type->sizes[axis] != HY_DYNAMIC) {
      input->sizes[axis] = type->sizes[axis];
    } else if (first.formal != position || first.axis != axis) {
      input->sizes[axis] = parameters[prototype->formals.items[first.formal].slot].sizes[first.axis];
    } else {
      input->sizes[axis] = ~open_sizes->count;
      const char *name = type->size_names[axis];
      name = name ? name : hy_format(arena, "%s_size%d", formal->name, axis);
      HY_PUSH(arena, open_sizes, (HyCArgument){.name = name, .dtype = HY_INT64});
    }
  }
  HyCArgument argument = {formal->name, type->dtype, !input->is_number, !input->is_number && !formal->is_written};
  add_argument(arena, &interface->run, argument);
  if (input->is_number)
    add_argument(arena, &interface->shapes, argument);
}

static void add_result(HyArena *arena, HyInterface *interface, const HyPrototype *prototype, int position) {
  const HyReturned *result = &prototype->results.items[position];
  interface->library->parameters[prototype->argument_slots + position] =
      parameter_of(result->dtype, result->rank, true);
  const char *name = prototype->results.count == 1 ? "result" : hy_format(arena, "result%d", position);
  add_argument(arena, &interface->run, (HyCArgument){name, result->dtype, true});
  add_argument(arena, &interface->shapes, (HyCArgument){hy_format(arena, "%s_shape", name), HY_INT64, true});
}

static void add_gpu_arguments(HyArena *arena, HyInterface *interface) {
  add_argument(arena, &interface->run, (HyCArgument){"stream", .is_pointer = true, .type = "void"});
  HY_EACH (argument, interface->run)
    HY_PUSH(arena, &interface->run_with, *argument);
  add_argument(
      arena, &interface->run_with,
      (HyCArgument){"allocator", .is_pointer = true, .is_const = true, .type = "struct hybrid_kernel_allocator"});
}

HyInterface *hy_export_interface(HyArena *arena, const HyPrototype *prototype, const char *name, const char *symbol,
                                 MlirOperation module) {
  MlirLocation location = mlirOperationGetLocation(mlirBlockGetFirstOperation(hy_body(module)));
  if (!is_c_name(arena, name)) {
    hy_error(location, "a C function cannot be named '%s'; rename the kernel", name);
    return NULL;
  }
  HyInterface *interface = HY_NEW(arena, HyInterface, 1);
  interface->name = name;
  interface->symbol = symbol;
  int count = prototype->argument_slots + prototype->results.count;
  interface->library = hy_alloc(arena, sizeof(HyLibrary) + (size_t)count * sizeof(HyLibraryParameter));
  interface->library->inputs = prototype->argument_slots;
  interface->library->results = prototype->results.count;
  HyCArguments open_sizes = {0};
  HyText signature = {.arena = arena};
  for (int position = 0; position < prototype->formals.count; position++) {
    const HyFormal *formal = &prototype->formals.items[position];
    if (formal->slot < 0)
      continue;
    if (formal->type.is_strided) {
      hy_error(location, "a built library takes C-contiguous tensors, but '%s' has strides", formal->name);
      return NULL;
    }
    hy_append(&signature, "%s%s: ", signature.length ? ", " : "", formal->name);
    hy_append_argument(&signature, &formal->type);
    add_input(arena, interface, prototype, position, &open_sizes);
  }
  for (int position = 0; position < prototype->results.count; position++)
    add_result(arena, interface, prototype, position);
  HY_EACH (size, open_sizes) {
    add_argument(arena, &interface->run, *size);
    add_argument(arena, &interface->shapes, *size);
  }
  interface->is_for_gpu = hy_targets_gpu(module);
  if (interface->is_for_gpu)
    add_gpu_arguments(arena, interface);
  interface->library->open_sizes = open_sizes.count;
  interface->signature = hy_text_of(&signature);
  return interface;
}

static const char *c_type(HyArena *arena, HyDtype dtype) {
  if (dtype == HY_BOOL)
    return "bool";
  if (hy_dtype_is_integer(dtype))
    return hy_format(arena, "%s_t", hy_dtype_name(dtype));
  if (hy_dtype_is_half(dtype))
    return hy_dtype_bytes(dtype) == 1 ? "uint8_t" : "uint16_t";
  return hy_dtype_of_parts(dtype) == HY_FLOAT32 ? "float" : "double";
}

static void declare(HyText *text, const char *name, const char *suffix, const HyCArguments *arguments) {
  hy_append(text, "int %s%s(%s", name, suffix, arguments->count ? "" : "void");
  for (int i = 0; i < arguments->count; i++) {
    const HyCArgument *argument = &arguments->items[i];
    hy_append(text, "%s%s%s %s%s", i ? ", " : "", argument->is_const ? "const " : "",
              argument->type ? argument->type : c_type(text->arena, argument->dtype), argument->is_pointer ? "*" : "",
              argument->name);
  }
  hy_append(text, ");\n\n");
}

static void declare_codes(HyText *text) {
#define CODE_TEXTS(name, error, meaning) {#name, meaning},
  static const char *const codes[][2] = {HY_LIBRARY_CODES(CODE_TEXTS)};
  hy_append(text,
            "#ifndef HYBRID_KERNEL_CODES\n#define HYBRID_KERNEL_CODES\n/* What each function returns. */\nenum {\n");
  for (int i = 0; i < HY_COUNT(codes); i++) {
    hy_append(text, "  HYBRID_KERNEL_%s = %d%s", codes[i][0], i, i + 1 < HY_COUNT(codes) ? "," : "");
    hy_append(text, "%s\n", *codes[i][1] ? hy_format(text->arena, " /* %s */", codes[i][1]) : "");
  }
  hy_append(text, "};\n#endif\n\n");
}

/* It is laid out as HyCudaAllocator. */
static const char allocator_type[] =
    "#ifndef HYBRID_KERNEL_ALLOCATOR\n#define HYBRID_KERNEL_ALLOCATOR\n#include <stddef.h>\n"
    "/* Memory on the call's GPU, in the order of its stream. A block is released before the call returns, the last "
    "one\n"
    " * first, when the work that uses it may only have been queued. */\n"
    "struct hybrid_kernel_allocator {\n"
    "  void *(*allocate)(void *user, size_t bytes); /* Aligned to 16 bytes. NULL gives MEMORY_ERROR. */\n"
    "  void (*release)(void *user, void *memory, size_t bytes);\n"
    "  void *user;\n"
    "  bool serves_graphs; /* What it gives while a graph is captured stays that graph's. If not, it is not asked "
    "then. */\n"
    "};\n#endif\n\n";

static void declare_for_gpu(HyText *text, const HyInterface *interface) {
  hy_append(text, "/* The same, with temporaries from the allocator unless that is null. */\n");
  declare(text, interface->symbol, "_run_with", &interface->run_with);
  hy_append(text,
            "/* Returns, once, a fault that has arrived from a call that deferred its checks. It does not wait. */\n");
  declare(text, interface->symbol, "_take_fault", &(HyCArguments){0});
}

static bool is_last_of_kernel(HyInterfaces interfaces, HyInterface *const *interface) {
  for (HyInterface *const *later = interface + 1; later < interfaces.items + interfaces.count; later++)
    if (strcmp((*later)->name, (*interface)->name) == 0)
      return false;
  return true;
}

static void declare_aot(HyText *text, const HyInterface *interface) {
  hy_append(text,
            "/* MindSpore's aot signature: the inputs, with numbers as tensors of rank 0, then the results.%s */\n",
            strcmp(interface->name, interface->symbol) == 0 ? "" : "\n * It runs the first signature that they fit.");
  hy_append(text, "int %s(int nparam, void **params, int *ndims, int64_t **shapes, const char **dtypes, ",
            interface->name);
  hy_append(text, "void *stream, void *extra);\n\n");
}

const char *hy_export_header(HyArena *arena, HyInterfaces interfaces) {
  HyText text = {.arena = arena};
  HY_EACH (each, interfaces)
    hy_append(&text, "%s%s(%s),", each == interfaces.items ? "/* " : "\n * ", (*each)->symbol, (*each)->signature);
  hy_append(&text, " built by hybrid " HYBRID_VERSION ".\n");
  if (interfaces.items[0]->is_for_gpu)
    hy_append(&text, " * It runs on the NVIDIA GPU that holds the tensors, in the order of the stream.\n");
  hy_append(&text, " * Tensors are C-contiguous. Any thread may call. An object file needs -lgomp -lm. */\n");
  const char *guard = interfaces.items[0]->symbol;
  hy_append(&text, "#ifndef HYBRID_KERNEL_%s_H\n#define HYBRID_KERNEL_%s_H\n\n", guard, guard);
  hy_append(&text, "#include <stdbool.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
  declare_codes(&text);
  if (interfaces.items[0]->is_for_gpu)
    hy_append(&text, "%s", allocator_type);
  HY_EACH (each, interfaces) {
    hy_append(&text, "/* Takes the inputs, memory for each result, and the sizes that the signature leaves open. */\n");
    declare(&text, (*each)->symbol, "_run", &(*each)->run);
    if ((*each)->is_for_gpu)
      declare_for_gpu(&text, *each);
    hy_append(&text, "/* Writes the shape of each result. */\n");
    declare(&text, (*each)->symbol, "_shapes", &(*each)->shapes);
    if (is_last_of_kernel(interfaces, each))
      declare_aot(&text, *each);
  }
  hy_append(&text, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
  return hy_text_of(&text);
}
