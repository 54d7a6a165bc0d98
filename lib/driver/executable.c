#include "driver/executable.h"

#include "driver/jit.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

struct HyExecutable {
  HyJit *jit;
  HyEntry *shapes, *run;
};

HyExecutable *hy_executable_load(HyArena *arena, const void *object, size_t size, const char **error) {
  HyExecutable *executable = calloc(1, sizeof *executable);
  if (!executable) {
    *error = "out of memory";
    return NULL;
  }
  executable->jit = hy_jit_load(arena, object, size, error);
  if (executable->jit)
    executable->shapes = hy_jit_find(arena, executable->jit, HY_SHAPES_SYMBOL, error);
  if (executable->shapes)
    executable->run = hy_jit_find(arena, executable->jit, HY_RUN_SYMBOL, error);
  if (executable->run)
    return executable;
  hy_executable_free(executable);
  return NULL;
}

void hy_executable_free(HyExecutable *executable) {
  if (executable)
    hy_jit_free(executable->jit);
  free(executable);
}

/* What does not fit is dropped. */
static void append(HyFault *fault, size_t *length, char character) {
  if (*length + 1 < sizeof fault->message)
    fault->message[(*length)++] = character;
}

/* printf has no conversion for 128 bits. */
static void append_number(HyFault *fault, size_t *length, __int128 number) {
  unsigned __int128 rest = number < 0 ? -(unsigned __int128)number : (unsigned __int128)number;
  char digits[40];
  int count = 0;
  do {
    digits[count++] = (char)('0' + rest % 10);
    rest /= 10;
  } while (rest);
  if (number < 0)
    append(fault, length, '-');
  while (count)
    append(fault, length, digits[--count]);
}

static void format_message(HyFault *fault, const char *format, const __int128 *values) {
  size_t length = 0;
  int used = 0;
  const char *at = format;
  for (; *at && length + 1 < sizeof fault->message; at++) {
    if (at[0] == '{' && at[1] == '}' && used < HY_FAULT_VALUES) {
      append_number(fault, &length, values[used++]);
      at++;
    } else {
      append(fault, &length, *at);
      at += (at[0] == '{' || at[0] == '}') && at[1] == at[0];
    }
  }
  /* A message that was cut short must not end inside a UTF-8 character. */
  for (; (*at & 0xC0) == 0x80 && length > 0; at--)
    length--;
  fault->message[length] = '\0';
}

static const char *next_string(const char *text) {
  return text + strlen(text) + 1;
}

#ifdef __clang__
/* That sanitizer reads a tag from just before the callee, where compiled code may have no page. */
__attribute__((no_sanitize("function")))
#endif
static bool enter(HyEntry *entry, HySlot *slots, int threads, HyFault *fault) {
  HyCall call;
  hy_call_start(&call, threads);
  entry(&call, slots);
  if (!call.site)
    return true;
  const char *format = next_string(call.site);
  fault->error = call.site;
  fault->file = next_string(format);
  const char *line = next_string(fault->file);
  fault->line = (int)strtol(line, NULL, 10);
  fault->column = (int)strtol(next_string(line), NULL, 10);
  format_message(fault, format, call.values);
  return false;
}

bool hy_executable_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault) {
  return enter(executable->shapes, slots, 1, fault);
}

bool hy_executable_run(const HyExecutable *executable, HySlot *slots, int threads, HyFault *fault) {
  return enter(executable->run, slots, threads, fault);
}
