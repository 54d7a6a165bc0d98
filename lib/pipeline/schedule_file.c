/* Needs: functions that have not been scheduled.
 * Leaves: on each, the text of a schedule file, which the pipelines then follow.
 *
 *   func.func @f(...) {    =>    func.func @f(...) attributes {hybrid.schedule = "split i 64 io ii\0A",
 *                                                              hybrid.schedule_file = "k.schedule"} {
 */
#include "pipeline/schedule_file.h"

#include "ir/diagnostics.h"
#include "schedule/apply.h"
#include "support/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Ten thousand steps take a small part of this. It ends the reading of a device. */
enum { MOST_BYTES = 64 << 20 };

/* 0, or the reason as an errno. */
static int read_all(const char *path, HyText *text) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return errno;
  char block[4096];
  while (!feof(file) && !ferror(file) && text->length <= MOST_BYTES)
    hy_append_bytes(text, block, fread(block, 1, sizeof block, file));
  int error = ferror(file) ? errno : text->length > MOST_BYTES ? EFBIG : 0;
  fclose(file);
  return error;
}

bool hy_set_schedule(MlirOperation module, const char *path) {
  HyArena arena = {0};
  HyText text = {.arena = &arena};
  int error = read_all(path, &text);
  if (!*path)
    hy_error(mlirOperationGetLocation(module), "name the schedule, as in --hybrid-set-schedule=file=k.schedule");
  else if (error)
    hy_error(mlirOperationGetLocation(module), "cannot read '%s': %s", path, strerror(error));
  HyOps functions = error ? (HyOps){0} : hy_collect(&arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions) {
    MlirStringRef bytes = mlirStringRefCreate(hy_text_of(&text), text.length);
    hy_set_attr(*function, HY_ATTR_SCHEDULE, mlirStringAttrGet(mlirOperationGetContext(module), bytes));
    hy_set_text_attr(*function, HY_ATTR_SCHEDULE_FILE, path);
  }
  hy_arena_free(&arena);
  return !error;
}
