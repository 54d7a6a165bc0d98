#include "api/messages.h"

#include "api/error.h"
#include "ir/diagnostics.h"
#include "support/text.h"

#include <string.h>

static HyMessage read_message(HyArena *arena, MlirDiagnostic diagnostic) {
  HyMessage message = {.severity = mlirDiagnosticGetSeverity(diagnostic), .file = ""};
  MlirLocation location = mlirDiagnosticGetLocation(diagnostic);
  const char *file = NULL;
  if (hy_location_place(location, &file, &message.line, &message.column))
    message.file = hy_format(arena, "%s", file);
  const char *name = hy_location_name(location);
  message.name = name ? hy_format(arena, "%s", name) : "";
  HyText text = {.arena = arena};
  mlirDiagnosticPrint(diagnostic, hy_append_callback, &text);
  message.text = hy_text_of(&text);
  return message;
}

/* Copies of one loop, made by inlining or by a pass, say the same thing. */
static bool is_repeat(HyMessages *messages, const HyMessage *message) {
  HY_EACH (old, messages->list)
    if (old->line == message->line && old->column == message->column && old->severity == message->severity &&
        strcmp(old->text, message->text) == 0 && strcmp(old->name, message->name) == 0 &&
        strcmp(old->file, message->file) == 0)
      return true;
  return false;
}

static MlirLogicalResult receive(MlirDiagnostic diagnostic, void *user) {
  HyMessages *messages = user;
  HyMessage message = read_message(messages->arena, diagnostic);
  if (is_repeat(messages, &message))
    return mlirLogicalResultSuccess();
  HY_PUSH(messages->arena, &messages->list, message);
  for (intptr_t note = 0; message.severity == MlirDiagnosticError && note < mlirDiagnosticGetNumNotes(diagnostic);
       note++)
    HY_PUSH(messages->arena, &messages->list, read_message(messages->arena, mlirDiagnosticGetNote(diagnostic, note)));
  return mlirLogicalResultSuccess();
}

void hy_messages_listen(HyMessages *messages, MlirContext context) {
  messages->handler = mlirContextAttachDiagnosticHandler(context, receive, messages, NULL);
}

void hy_messages_stop(HyMessages *messages, MlirContext context) {
  mlirContextDetachDiagnosticHandler(context, messages->handler);
}

static HyDiagnostic quote(HyArena *arena, const HySources *sources, const HyMessage *message) {
  HyDiagnostic diagnostic = hy_sources_diagnostic(arena, sources, message->file, message->line, message->column);
  diagnostic.message = message->text;
  return diagnostic;
}

hybrid_status hy_messages_fail(HyMessages *messages, const HySources *sources, hybrid_status status) {
  HyDiagnostics diagnostics = {.arena = messages->arena};
  HY_EACH (message, messages->list) {
    bool is_note = message->severity == MlirDiagnosticNote && diagnostics.list.count > 0;
    if (message->severity != MlirDiagnosticError && !is_note)
      continue;
    HyDiagnostic diagnostic = quote(messages->arena, sources, message);
    diagnostic.error = is_note ? "note" : hybrid_status_name(status);
    HY_PUSH(messages->arena, &diagnostics.list, diagnostic);
  }
  if (diagnostics.list.count == 0)
    return hy_fail(status, "the compiler failed without giving a reason, which is a bug in hybrid");
  return hy_fail_with(&diagnostics);
}

void hy_messages_warn(HyMessages *messages, const HySources *sources, const hybrid_compile_options *options) {
  HY_EACH (message, messages->list)
    if (message->severity == MlirDiagnosticWarning && options->on_warning) {
      HyDiagnostic diagnostic = quote(messages->arena, sources, message);
      options->on_warning(options->user, hy_render_warning(messages->arena, &diagnostic), message->file, message->line);
    }
}
