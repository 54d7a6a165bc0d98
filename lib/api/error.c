#include "api/error.h"

#include "api/binding.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char *const status_names[] = {
    [HYBRID_OK] = "OK",
    [HYBRID_SYNTAX_ERROR] = "SyntaxError",
    [HYBRID_TYPE_ERROR] = "TypeError",
    [HYBRID_VALUE_ERROR] = "ValueError",
    [HYBRID_INDEX_ERROR] = "IndexError",
    [HYBRID_ZERO_DIVISION_ERROR] = "ZeroDivisionError",
    [HYBRID_ASSERTION_ERROR] = "AssertionError",
    [HYBRID_MEMORY_ERROR] = "MemoryError",
    [HYBRID_RUNTIME_ERROR] = "RuntimeError",
    [HYBRID_OS_ERROR] = "OSError",
    [HYBRID_INTERRUPTED] = "KeyboardInterrupt",
};

static _Thread_local hybrid_error last_error = {.message = "", .cause = "", .file = "", .source_line = ""};
static _Thread_local HyArena last_error_text;

/* Its destructor frees the text when a thread ends. */
static pthread_key_t text_key;
static bool has_text_key;
static pthread_once_t text_key_once = PTHREAD_ONCE_INIT;

static void free_text(void *arena) {
  hy_arena_free(arena);
}

static void create_text_key(void) {
  has_text_key = pthread_key_create(&text_key, free_text) == 0;
}

/* Takes the arena, which holds the error's text. */
static hybrid_status record(HyArena text, hybrid_error error) {
  pthread_once(&text_key_once, create_text_key);
  if (has_text_key)
    pthread_setspecific(text_key, &last_error_text);
  hy_arena_free(&last_error_text);
  last_error_text = text;
  last_error = error;
  return error.status;
}

const hybrid_error *hybrid_last_error(void) {
  return &last_error;
}

const char *hybrid_status_name(hybrid_status status) {
  return (unsigned)status < (unsigned)HY_COUNT(status_names) ? status_names[status] : "unknown status";
}

static hybrid_status status_named(const char *name) {
  for (int status = HYBRID_OK + 1; name && status < HY_COUNT(status_names); status++)
    if (strcmp(status_names[status], name) == 0)
      return (hybrid_status)status;
  return HYBRID_RUNTIME_ERROR;
}

hybrid_status hy_fail(hybrid_status status, const char *format, ...) {
  HyArena text = {0};
  va_list arguments;
  va_start(arguments, format);
  const char *cause = hy_vformat(&text, format, arguments);
  va_end(arguments);
  hybrid_error error = {.status = status, .message = cause, .cause = cause, .file = "", .source_line = ""};
  return record(text, error);
}

hybrid_status hybrid_private_fail(hybrid_status status, const char *message) {
  return hy_fail(status, "%s", message);
}

static char *without_final_newline(char *text) {
  size_t length = strlen(text);
  if (length > 0 && text[length - 1] == '\n')
    text[length - 1] = '\0';
  return text;
}

static int column_in_characters(const HyDiagnostic *diagnostic) {
  int column = diagnostic->column;
  const char *line = diagnostic->source_line;
  for (int byte = 0; line && line[byte] && byte < diagnostic->column - 1; byte++)
    column -= ((unsigned char)line[byte] & 0xC0) == 0x80;
  return column;
}

static const char *copy_or_empty(HyArena *arena, const char *text) {
  return text ? hy_copy_text(arena, text, strlen(text)) : "";
}

hybrid_status hy_fail_with(const HyDiagnostics *diagnostics) {
  const HyDiagnostic *first = &diagnostics->list.items[0];
  HyArena text = {0};
  hybrid_error error = {.status = status_named(first->error), .line = first->line};
  error.message = without_final_newline(hy_render_diagnostics(&text, diagnostics));
  error.cause = copy_or_empty(&text, first->message);
  error.file = copy_or_empty(&text, first->file);
  error.source_line = copy_or_empty(&text, first->source_line);
  error.column = column_in_characters(first);
  return record(text, error);
}

hybrid_status hy_fail_one(HyDiagnostic diagnostic) {
  HyDiagnostics diagnostics = {.list = {&diagnostic, 1, 1}};
  return hy_fail_with(&diagnostics);
}

hybrid_status hy_fail_null(const char *function) {
  return hy_fail(HYBRID_VALUE_ERROR, "%s was given a null pointer", function);
}

bool hy_clear_result(void *pointer_to_result) {
  if (pointer_to_result)
    memset(pointer_to_result, 0, sizeof(void *));
  return pointer_to_result != NULL;
}

hybrid_status hy_read_options(const void *given, void *defaults) {
  if (!given)
    return HYBRID_OK;
  size_t known = *(const size_t *)defaults;
  size_t size = *(const size_t *)given;
  if (size < sizeof(size_t))
    return hy_fail(HYBRID_VALUE_ERROR, "the options have no struct_size; start from a HYBRID_..._OPTIONS initialiser");
  memcpy(defaults, given, size < known ? size : known);
  return HYBRID_OK;
}

char *hy_render_warning(HyArena *arena, const HyDiagnostic *diagnostic) {
  return without_final_newline(hy_render_diagnostic(arena, diagnostic, "warning"));
}
