/* Recording and showing diagnostics. */
#include "python-frontend-c/syntax/syntax.h"
#include "python-frontend-c/syntax/unicode.h"

#include <ctype.h>
#include <string.h>

enum { TAB_STOP = 8, CONTEXT_BYTES = 120, LONGEST_SPELLING = 64 };

typedef HY_LIST(char) Text;

static void append(HyArena *arena, Text *text, const char *bytes, size_t length) {
  for (size_t i = 0; i < length; i++)
    HY_PUSH(arena, text, bytes[i]);
}

static void repeat(HyArena *arena, Text *text, char character, int count) {
  for (int i = 0; i < count; i++)
    HY_PUSH(arena, text, character);
}

static char *finish(HyArena *arena, Text *text) {
  HY_PUSH(arena, text, '\0');
  return text->items;
}

void hy_diagnose(HyDiagnostics *diagnostics, const char *error, const HySource *source, int start, int end,
                 const char *message) {
  HyArena *arena = diagnostics->arena;
  HyDiagnostic diagnostic = {.error = error, .message = hy_format(arena, "%s", message)};
  if (source) {
    HyPlace place = hy_source_place(source, start);
    diagnostic.file = hy_format(arena, "%s", source->file);
    diagnostic.line = place.line;
    diagnostic.column = place.column + 1;
    diagnostic.length = end - start;
    diagnostic.source_line = hy_source_line(arena, source, place.line);
  }
  HY_PUSH(arena, &diagnostics->list, diagnostic);
}

static bool continues_character(char byte) {
  return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Copies one character as it should be shown, steps past it, and gives the columns that it takes. */
static int show_character(HyArena *arena, Text *shown, const char *line, int *at, int column) {
  uint32_t character = 0;
  int bytes = hy_utf8_read(line + *at, &character);
  int width = character == '\t' ? TAB_STOP - (column % TAB_STOP) : hy_character_width(character);
  if (!bytes || character < ' ' || (character >= 0x7F && character < 0xA0))
    repeat(arena, shown, bytes ? ' ' : '?', width);
  else
    append(arena, shown, line + *at, (size_t)bytes);
  *at += bytes ? bytes : 1;
  return width;
}

/* The line, cut down to what is near the caret, and the marks beneath it. */
static char *excerpt(HyArena *arena, const char *line, int caret, int length) {
  Text shown = {0};
  Text marks = {0};
  int at = caret > CONTEXT_BYTES ? caret - CONTEXT_BYTES : 0;
  while (at < caret && continues_character(line[at]))
    at++;
  repeat(arena, &shown, '.', at ? 3 : 0);
  repeat(arena, &marks, ' ', at ? 3 : 0);
  while (at < caret)
    repeat(arena, &marks, ' ', show_character(arena, &shown, line, &at, marks.count));
  int before = marks.count;
  int column = before;
  int underlined = 1;
  while (line[at] && at < caret + CONTEXT_BYTES) {
    column += show_character(arena, &shown, line, &at, column);
    if (at - caret <= length)
      underlined = column - before;
  }
  repeat(arena, &shown, '.', line[at] ? 3 : 0);
  HY_PUSH(arena, &marks, '^');
  repeat(arena, &marks, '~', underlined - 1);
  return hy_format(arena, "%s\n%s\n", finish(arena, &shown), finish(arena, &marks));
}

char *hy_render_diagnostic(HyArena *arena, const HyDiagnostic *diagnostic, const char *severity) {
  if (!diagnostic->file)
    return hy_format(arena, "%s: %s\n", severity, diagnostic->message);
  const char *line = diagnostic->source_line;
  int column = diagnostic->column;
  const char *shown = "";
  if (line) {
    int caret = 0;
    for (column = 1; caret < diagnostic->column - 1 && line[caret]; caret++)
      column += !continues_character(line[caret]);
    shown = excerpt(arena, line, caret, diagnostic->length);
  }
  return hy_format(arena, "%s:%d:%d: %s: %s\n%s", diagnostic->file, diagnostic->line, column, severity,
                   diagnostic->message, shown);
}

char *hy_render_diagnostics(HyArena *arena, const HyDiagnostics *diagnostics) {
  Text all = {0};
  for (int i = 0; i < diagnostics->list.count; i++) {
    const HyDiagnostic *diagnostic = &diagnostics->list.items[i];
    char *one = hy_render_diagnostic(arena, diagnostic, strcmp(diagnostic->error, "note") == 0 ? "note" : "error");
    append(arena, &all, one, strlen(one));
  }
  return finish(arena, &all);
}

static int least(int a, int b) {
  return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. A change of case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int rows[3][LONGEST_SPELLING + 1] = {0};
  for (int i = 0; i <= a_length; i++) {
    int *row = rows[i % 3];
    const int *above = rows[(i + 2) % 3];
    for (int j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        row[j] = i + j;
        continue;
      }
      bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
      row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + differ);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = least(row[j], rows[(i + 1) % 3][j - 2] + 1);
    }
  }
  return rows[a_length % 3][b_length];
}

void hy_consider_spelling(HySpelling *spelling, const char *candidate) {
  int length = (int)strnlen(spelling->name, LONGEST_SPELLING + 1);
  int candidate_length = (int)strnlen(candidate, LONGEST_SPELLING + 1);
  if (length > LONGEST_SPELLING || candidate_length > LONGEST_SPELLING || strcmp(candidate, spelling->name) == 0)
    return;
  int distance = edit_distance(spelling->name, length, candidate, candidate_length);
  if (distance > (length + 1) / 3)
    return;
  /* Ties go by the alphabet, as candidates come in no fixed order. */
  if (!spelling->best || distance < spelling->distance ||
      (distance == spelling->distance && strcmp(candidate, spelling->best) < 0)) {
    spelling->best = candidate;
    spelling->distance = distance;
  }
}

const char *hy_spelling_hint(HyArena *arena, const HySpelling *spelling) {
  return spelling->best ? hy_format(arena, "; did you mean '%s'?", spelling->best) : "";
}
