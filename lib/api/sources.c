#include "api/sources.h"

#include <stdatomic.h>
#include <string.h>

struct HySharedSource {
  HyArena arena; /* Holds this struct too. */
  atomic_int references;
  HySource *python;
  const char *file, *text;
};

static HySharedSource *create(void) {
  HyArena arena = {0};
  HySharedSource *source = HY_NEW(&arena, HySharedSource, 1);
  source->arena = arena;
  atomic_init(&source->references, 1);
  return source;
}

HySharedSource *hy_share_python(HySource *source) {
  HySharedSource *shared = create();
  shared->python = source;
  shared->file = hy_source_file(source);
  return shared;
}

HySharedSource *hy_share_text(const char *file, const char *text, size_t length) {
  HySharedSource *shared = create();
  shared->file = hy_copy_text(&shared->arena, file, strlen(file));
  shared->text = hy_copy_text(&shared->arena, text, length);
  return shared;
}

HyArena *hy_source_arena(HySharedSource *source) {
  return &source->arena;
}

HySharedSource *hy_source_retain(HySharedSource *source) {
  atomic_fetch_add(&source->references, 1);
  return source;
}

void hy_source_release(HySharedSource *source) {
  if (atomic_fetch_sub(&source->references, 1) > 1)
    return;
  if (source->python)
    hy_source_free(source->python);
  HyArena arena = source->arena;
  hy_arena_free(&arena);
}

void hy_sources_add(HyArena *arena, HySources *sources, HySharedSource *source) {
  HY_EACH (known, *sources)
    if (*known == source)
      return;
  HY_PUSH(arena, sources, hy_source_retain(source));
}

void hy_sources_release(HySources *sources) {
  HY_EACH (source, *sources)
    hy_source_release(*source);
  sources->count = 0;
}

static const char *line_of_text(HyArena *arena, const char *text, int line) {
  for (; line > 1; line--) {
    text = strchr(text, '\n');
    if (!text)
      return NULL;
    text++;
  }
  return hy_copy_text(arena, text, strcspn(text, "\r\n"));
}

const char *hy_sources_line(HyArena *arena, const HySources *sources, const char *file, int line) {
  const char *blank = NULL;
  for (int i = 0; i < sources->count; i++) {
    const HySharedSource *source = sources->items[i];
    if (line < 1 || strcmp(source->file, file) != 0)
      continue;
    const char *text =
        source->python ? hy_source_line(arena, source->python, line) : line_of_text(arena, source->text, line);
    /* The empty end of one function's text may have the number of the next function's first line. */
    if (text && *text)
      return text;
    blank = blank ? blank : text;
  }
  return blank;
}

HyDiagnostic hy_sources_diagnostic(HyArena *arena, const HySources *sources, const char *file, int line, int column) {
  if (!file || !*file || line < 1)
    return (HyDiagnostic){0};
  const char *text = hy_sources_line(arena, sources, file, line);
  if (column == 0)
    column = 1 + (text ? (int)strspn(text, " \t") : 0);
  return (HyDiagnostic){.file = file, .line = line, .column = column, .source_line = text};
}
