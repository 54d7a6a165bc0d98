/* What a parsed source tells its users: lines, names and functions. */
#include "python-frontend-c/syntax/syntax.h"

#include "support/hash.h"

#include <string.h>

HySource *hy_source_parse(HySourceText text, HyDiagnostics *diagnostics) {
  HyArena arena = {0};
  HySource *source = HY_NEW(&arena, HySource, 1);
  source->arena = arena;
  source->file = hy_format(&source->arena, "%s", text.file ? text.file : "<source>");
  source->first_line = text.first_line > 0 ? text.first_line : 1;
  source->module.source = source;
  if (hy_decode_source(source, text, diagnostics) && hy_parse_module(source, diagnostics))
    return source;
  hy_source_free(source);
  return NULL;
}

void hy_source_free(HySource *source) {
  if (!source)
    return;
  HyArena arena = source->arena;
  hy_arena_free(&arena);
}

const char *hy_source_file(const HySource *source) {
  return source->file;
}

char *hy_source_line(HyArena *arena, const HySource *source, int line) {
  if (line < source->first_line || line - source->first_line >= source->line_starts.count)
    return NULL;
  const char *start = source->text + source->line_starts.items[line - source->first_line];
  return hy_copy_text(arena, start, strcspn(start, "\n"));
}

HyPlace hy_source_place(const HySource *source, int offset) {
  int low = 0;
  int high = source->line_starts.count;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (source->line_starts.items[middle] <= offset)
      low = middle;
    else
      high = middle;
  }
  return (HyPlace){source->first_line + low, offset - source->line_starts.items[low]};
}

static const char **name_slot(const HyNames *names, const char *text, size_t length) {
  uint64_t hash = hy_hash_text(text, length);
  for (hash ^= hash >> 32;; hash++) {
    const char **slot = &names->slots[hash & (names->capacity - 1)];
    if (!*slot || (strncmp(*slot, text, length) == 0 && !(*slot)[length]))
      return slot;
  }
}

const char *hy_intern(HyArena *arena, HyNames *names, const char *text, size_t length) {
  if (2 * names->count >= names->capacity) {
    const char **old = names->slots;
    size_t old_capacity = names->capacity;
    names->capacity = old_capacity ? 2 * old_capacity : 128;
    names->slots = HY_NEW(arena, const char *, names->capacity);
    for (size_t i = 0; i < old_capacity; i++)
      if (old[i])
        *name_slot(names, old[i], strlen(old[i])) = old[i];
  }
  const char **slot = name_slot(names, text, length);
  if (!*slot) {
    *slot = hy_copy_text(arena, text, length);
    names->count++;
  }
  return *slot;
}

int hy_list_length(const HyNode *first) {
  int length = 0;
  for (; first; first = first->next)
    length++;
  return length;
}

static int function_depth(const HyFunction *function) {
  int depth = 0;
  for (; function->parent; function = function->parent)
    depth++;
  return depth;
}

/* The last of the least nested functions with that name, or with any. */
static const HyFunction *last_function(const HySource *source, const char *name) {
  const HyFunction *found = NULL;
  for (int i = 0; i < source->functions.count; i++) {
    const HyFunction *function = source->functions.items[i];
    if ((!name || strcmp(hy_function_name(function), name) == 0) &&
        (!found || function_depth(function) <= function_depth(found)))
      found = function;
  }
  return found;
}

static const HyFunction *refuse(HyDiagnostics *diagnostics, const char *message) {
  hy_diagnose(diagnostics, "ValueError", NULL, 0, 0, message);
  return NULL;
}

static const HyFunction *only_kernel(const HySource *source, HyDiagnostics *diagnostics) {
  enum { MOST_NAMED = 20 };
  const HyFunction *found = NULL;
  const char *names = "";
  int count = 0;
  for (int i = 0; i < source->functions.count; i++) {
    const HyFunction *function = source->functions.items[i];
    if (!function->is_decorated_kernel)
      continue;
    bool redefines = found && found->name->text == function->name->text && found->parent == function->parent;
    found = function;
    if (!redefines && count++ <= MOST_NAMED)
      names = hy_format(diagnostics->arena, "%s%s%s", names, count > 1 ? ", " : "",
                        count > MOST_NAMED ? "..." : hy_function_name(found));
  }
  if (count > 1)
    return refuse(diagnostics,
                  hy_format(diagnostics->arena, "%s has %d kernels, so name one: %s", source->file, count, names));
  return found ? found : last_function(source, NULL);
}

const HyFunction *hy_find_kernel(const HySource *source, const char *name, HyKernelChoice choice,
                                 HyDiagnostics *diagnostics) {
  if (!source->functions.count)
    return refuse(diagnostics, hy_format(diagnostics->arena, "%s has no function to use as a kernel", source->file));
  if (!name && choice == HY_ONLY_KERNEL)
    return only_kernel(source, diagnostics);
  const HyFunction *found = last_function(source, name);
  if (found)
    return found;
  HySpelling spelling = {.name = name};
  for (int i = 0; i < source->functions.count; i++)
    hy_consider_spelling(&spelling, hy_function_name(source->functions.items[i]));
  return refuse(diagnostics, hy_format(diagnostics->arena, "%s has no function named '%s'%s", source->file, name,
                                       hy_spelling_hint(diagnostics->arena, &spelling)));
}

const char *hy_function_name(const HyFunction *function) {
  return function->name->text;
}

const HySource *hy_function_source(const HyFunction *function) {
  return function->source;
}

int hy_function_line(const HyFunction *function) {
  return hy_source_place(function->source, function->offset).line;
}

int hy_parameter_count(const HyFunction *function) {
  return function->parameters.count;
}

HyParameter hy_parameter(const HyFunction *function, int position) {
  return function->parameters.items[position].shown;
}
