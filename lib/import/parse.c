/* MLIR's parser forgets the names of values. Messages and schedules need some, so they are read back from the text. */
#include "dialect/standard.h"
#include "import/import.h"
#include "ir/diagnostics.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

/* MLIR's parser recurses for each bracket, and for each operator of an affine expression. */
enum { DEEPEST_BRACKET = 128, MOST_OPERATORS = 512 };

typedef struct Text {
  HyArena *arena;
  const char *file;
  HY_LIST(const char *) lines;
} Text;

static const char *skip_string(const char *at) {
  for (at++; *at && *at != '"' && *at != '\n'; at++)
    at += *at == '\\' && at[1];
  return *at ? at : at - 1;
}

static bool is_operator(const char *at) {
  return (*at == '-' && at[1] != '>') || *at == '+' || *at == '*' || !strncmp(at, " mod ", 5) ||
         !strncmp(at, "div ", 4);
}

static const char *skip_spaces(const char *at) {
  return at + strspn(at, " \t\r\n");
}

static bool is_list_of_axes(const char *at) {
  if (*at != '[')
    return false;
  if (*skip_spaces(at + 1) == ']')
    return true;
  do {
    at = skip_spaces(at + 1);
    size_t digits = strspn(at, "0123456789");
    if (digits < 1 || digits > 9)
      return false;
    at = skip_spaces(at + digits);
  } while (*at == ',');
  return *at == ']';
}

/* Upstream's parser of `linalg` goes on with a null attribute if the list that follows the operands is malformed. */
static bool ends_before_bad_axes(const char *at) {
  if (*at != ')')
    return false;
  at = skip_spaces(at + 1);
  size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz");
  bool names_axes = length && (!strncmp(at, "dimensions", length) || !strncmp(at, "permutation", length));
  at = skip_spaces(at + length);
  return names_axes && *at == '=' && !is_list_of_axes(skip_spaces(at + 1));
}

/* The first place at which the parser would end the process, or null. */
static const char *find_hazard(const char *text, const char **cause) {
  int depth = 0, operators = 0;
  for (const char *at = text; *at; at++) {
    if (*at == '"')
      at = skip_string(at);
    else if (*at == '/' && at[1] == '/')
      at += strcspn(at, "\n") - 1;
    else if (strchr("([{<", *at))
      depth += *at != '<' || at[1] != '=';
    else if (strchr(")]}>", *at) && depth > 0)
      depth -= *at != '>' || (at[-1] != '-' && at[1] != '=');
    operators = strchr(",:=", *at) ? 0 : operators + is_operator(at);
    bool is_deep = depth > DEEPEST_BRACKET || operators > MOST_OPERATORS;
    *cause = is_deep ? "this nests too deeply" : "expected a list of axes after this, such as [0, 1]";
    if (is_deep || ends_before_bad_axes(at))
      return at;
  }
  return NULL;
}

static bool is_safe_to_parse(MlirContext context, const Text *text) {
  const char *cause = NULL, *hazard = find_hazard(text->lines.items[0], &cause);
  if (!hazard)
    return true;
  int line = text->lines.count;
  while (text->lines.items[line - 1] > hazard)
    line--;
  unsigned column = (unsigned)(hazard - text->lines.items[line - 1]) + 1;
  hy_error(mlirLocationFileLineColGet(context, hy_ref(text->file), (unsigned)line, column), "%s", cause);
  return false;
}

/* Null for a location that the text itself gave, with `loc(...)`, if that is in another file. */
static const char *text_at(const Text *text, MlirLocation location, const char **line_start) {
  const char *file = NULL;
  int line = 0, column = 0;
  if (!mlirLocationIsAFileLineColRange(location) || !hy_location_place(location, &file, &line, &column) ||
      strcmp(file, text->file) != 0 || line < 1 || line > text->lines.count || column < 1)
    return NULL;
  *line_start = text->lines.items[line - 1];
  return strnlen(*line_start, (size_t)column) == (size_t)column ? *line_start + column - 1 : NULL;
}

/* Null unless a value's name starts there, and would do as a Python name. */
static const char *name_at(const Text *text, const char *at) {
  if (!at || *at != '%' || isdigit((unsigned char)at[1]))
    return NULL;
  size_t length = 0;
  while (isalnum((unsigned char)at[1 + length]) || at[1 + length] == '_')
    length++;
  return length && !isalnum((unsigned char)at[1 + length]) && (!at[1 + length] || !strchr(".$-", at[1 + length]))
             ? hy_copy_text(text->arena, at + 1, length)
             : NULL;
}

static MlirLocation with_name(MlirLocation location, const char *name) {
  return name ? mlirLocationNameGet(mlirLocationGetContext(location), hy_ref(name), location) : location;
}

static const char *name_of_argument(const Text *text, MlirValue argument) {
  return name_at(text, text_at(text, mlirValueGetLocation(argument), &(const char *){NULL}));
}

static void name_arguments(const Text *text, MlirBlock block) {
  for (int i = 0; i < mlirBlockGetNumArguments(block); i++) {
    MlirValue argument = mlirBlockGetArgument(block, i);
    mlirBlockArgumentSetLocation(argument, with_name(mlirValueGetLocation(argument), name_of_argument(text, argument)));
  }
}

/* The name goes on the loop itself, which upstream's passes may rebuild. A loop of several variables gets "i,j". */
static void name_loop(const Text *text, MlirOperation loop) {
  MlirLocation location = mlirOperationGetLocation(loop);
  bool has_one = hy_is(loop, HY_SCF_FOR) || hy_is(loop, HY_AFFINE_FOR);
  HyText names = {.arena = text->arena};
  for (int i = 0; i < (has_one ? 1 : mlirBlockGetNumArguments(hy_body(loop))); i++) {
    const char *name = name_of_argument(text, mlirBlockGetArgument(hy_body(loop), i));
    hy_append(&names, "%s%s", i ? "," : "", name ? name : "");
  }
  if (names.length && !hy_location_name(location))
    mlirOperationSetLocation(loop, with_name(location, names.data));
}

static void name_result(const Text *text, MlirOperation op) {
  const char *start = NULL;
  const char *at = text_at(text, mlirOperationGetLocation(op), &start);
  while (at && at > start && *at != '%')
    at--;
  mlirOperationSetLocation(op, with_name(mlirOperationGetLocation(op), name_at(text, at)));
}

static bool is_a_loop(MlirOperation op) {
  static const char *const names[] = {HY_AFFINE_FOR,       HY_AFFINE_PARALLEL, HY_SCF_FOR,       HY_SCF_PARALLEL,
                                      HY_OMP_LOOP_NEST,    HY_HYBRID_FOR,      HY_HYBRID_SERIAL, HY_HYBRID_PARALLEL,
                                      HY_HYBRID_VECTORIZE, HY_HYBRID_REDUCE};
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      return true;
  return false;
}

static void restore_names(const Text *text, MlirOperation module) {
  HyOps ops = hy_collect(text->arena, module, NULL);
  HY_EACH (op, ops) {
    if (hy_is(*op, HY_FUNC_FUNC) && hy_body(*op).ptr)
      name_arguments(text, hy_body(*op));
    else if (is_a_loop(*op))
      name_loop(text, *op);
    else if (hy_is(*op, HY_MEMREF_ALLOC) || hy_is(*op, HY_MEMREF_ALLOCA) || hy_is(*op, HY_TENSOR_EMPTY))
      name_result(text, *op);
  }
}

static MlirOperation parse(MlirContext context, const char *text, size_t length, const char *file) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  hy_register_standard_dialects(registry);
  mlirContextAppendDialectRegistry(context, registry);
  mlirDialectRegistryDestroy(registry);
  return hy_parse_mlir(context, mlirStringRefCreate(text, length), file);
}

MlirOperation hy_parse_standard(MlirContext context, const char *text, size_t length, const char *file) {
  HyArena arena = {0};
  const char *terminated = hy_copy_text(&arena, text, length); /* The parser reads one byte past the end. */
  bool is_bytecode = strncmp(terminated, "ML\xefR", 4) == 0;
  Text source = {&arena, file};
  for (const char *line = terminated; line && !is_bytecode; line = strchr(line, '\n'), line += line != NULL)
    HY_PUSH(&arena, &source.lines, line);
  MlirOperation module =
      is_bytecode || is_safe_to_parse(context, &source) ? parse(context, terminated, length, file) : HY_NO_OP;
  if (module.ptr)
    restore_names(&source, module);
  hy_arena_free(&arena);
  return module;
}

const char *hy_argument_name(HyArena *arena, MlirOperation function, int position) {
  const char *name = hy_location_name(mlirValueGetLocation(mlirBlockGetArgument(hy_body(function), position)));
  for (int earlier = 0; name && earlier < position; earlier++) {
    const char *other = hy_location_name(mlirValueGetLocation(mlirBlockGetArgument(hy_body(function), earlier)));
    name = other && strcmp(other, name) == 0 ? NULL : name;
  }
  return name ? hy_format(arena, "%s", name) : hy_format(arena, "arg%d", position);
}
