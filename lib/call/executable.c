#include "call/executable.h"

#include "call/devices.h"
#include "codegen/jit.h"
#include "runtime/cuda_call.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

struct HyExecutable {
  HyJit *jit;
  HyEntry *shapes, *run;
  const HyCudaCode *gpu_code; /* NULL for a CPU. */
  HyCudaState *gpu_state;
};

HyExecutable *hy_executable_load(HyArena *arena, const void *object, size_t size, const char **error) {
  HyExecutable *executable = calloc(1, sizeof *executable);
  if (!executable) {
    *error = "out of memory";
    return NULL;
  }
  executable->jit = hy_jit_load(arena, object, size, error);
  if (executable->jit)
    executable->shapes = (HyEntry *)hy_jit_find(arena, executable->jit, HY_SHAPES_SYMBOL, error);
  if (executable->shapes)
    executable->run = (HyEntry *)hy_jit_find(arena, executable->jit, HY_RUN_SYMBOL, error);
  if (executable->run)
    return executable;
  hy_executable_free(executable);
  return NULL;
}

bool hy_executable_load_gpu_code(HyArena *arena, HyExecutable *executable, const char **error) {
  *error = "out of memory";
  executable->gpu_state = calloc(1, sizeof *executable->gpu_state);
  if (executable->gpu_state)
    executable->gpu_code = hy_jit_find(arena, executable->jit, HY_CUDA_CODE_SYMBOL, error);
  return executable->gpu_code != NULL;
}

void hy_executable_free(HyExecutable *executable) {
  if (!executable)
    return;
  if (executable->gpu_state)
    hy_cuda_unload(executable->gpu_state);
  free(executable->gpu_state);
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

static bool succeeded(const HyCall *call, HyFault *fault) {
  if (!call->site)
    return true;
  const char *format = next_string(call->site);
  fault->error = call->site;
  fault->file = next_string(format);
  const char *line = next_string(fault->file);
  fault->line = (int)strtol(line, NULL, 10);
  fault->column = (int)strtol(next_string(line), NULL, 10);
  format_message(fault, format, call->values);
  return false;
}

bool hy_executable_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault) {
  HyCall call;
  hy_call_start(&call, 1);
  hy_call_entry(executable->shapes, &call, slots);
  return succeeded(&call, fault);
}

bool hy_executable_run(const HyExecutable *executable, HySlot *slots, int threads, HyStop stop, HyFault *fault) {
  HyCall call;
  hy_call_start(&call, threads);
  call.stop = stop;
  hy_call_watched(executable->run, &call, slots);
  return succeeded(&call, fault);
}

bool hy_executable_launch(const HyExecutable *executable, HySlot *slots, HyLaunch launch, HyFault *fault) {
  HyCudaCall call = {.call.stop = launch.stop,
                     .code = executable->gpu_code,
                     .state = executable->gpu_state,
                     .device = launch.device,
                     .stream = launch.stream,
                     .defers_checks = launch.defers_checks};
  hy_cuda_run(&call, executable->run, slots);
  if (succeeded(&call.call, fault))
    return true;
  if (call.error.what) {
    fault->error = call.error.is_out_of_memory ? "MemoryError" : "RuntimeError";
    hy_describe_cuda_error(&call.error, fault->message, sizeof fault->message);
  }
  return false;
}

bool hy_executable_take_deferred(const HyExecutable *executable, HyFault *fault) {
  HyCall call;
  return executable->gpu_code && hy_cuda_take_deferred(executable->gpu_code, executable->gpu_state, &call) &&
         !succeeded(&call, fault);
}
