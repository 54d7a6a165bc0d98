/* Calls of NAME_shapes and NAME_run, whose C types are known only at run time. */
#include "load/loaded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* On x86-64 and AArch64 Linux, integers and floats each fill their own registers, and the rest take a word of the stack
 * each, in order. A function ignores whatever follows its own arguments. */
#ifdef __x86_64__
enum { INTEGER_REGISTERS = 6 };
#else
enum { INTEGER_REGISTERS = 8 };
#endif
enum { FLOAT_REGISTERS = 8, MOST_WORDS = 96 };

typedef struct Frame {
  double floats[FLOAT_REGISTERS];
  int64_t words[MOST_WORDS]; /* The integer registers, then the stack. */
  int float_count, integer_count, stack_count;
} Frame;

static void push(Frame *frame, int64_t bits, bool is_float) {
  if (is_float && frame->float_count < FLOAT_REGISTERS)
    memcpy(&frame->floats[frame->float_count++], &bits, sizeof bits);
  else if (!is_float && frame->integer_count < INTEGER_REGISTERS)
    frame->words[frame->integer_count++] = bits;
  else if (INTEGER_REGISTERS + frame->stack_count++ < MOST_WORDS)
    frame->words[INTEGER_REGISTERS + frame->stack_count - 1] = bits;
}

#define EIGHT(array, n)                                                                                                \
  (array)[n], (array)[(n) + 1], (array)[(n) + 2], (array)[(n) + 3], (array)[(n) + 4], (array)[(n) + 5],                \
      (array)[(n) + 6], (array)[(n) + 7]
#define THIRTY_TWO(array, n) EIGHT(array, n), EIGHT(array, (n) + 8), EIGHT(array, (n) + 16), EIGHT(array, (n) + 24)

#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static int invoke(void *address, const Frame *frame) {
  int (*function)(double, double, double, double, double, double, double, double, ...);
  memcpy((void *)&function, (const void *)&address, sizeof function);
  const int64_t *words = frame->words;
  if (INTEGER_REGISTERS + frame->stack_count > MOST_WORDS)
    return HY_LIBRARY_BAD_ARGUMENT;
  return function(EIGHT(frame->floats, 0), THIRTY_TWO(words, 0), THIRTY_TWO(words, 32), THIRTY_TWO(words, 64));
}

static void push_number(Frame *frame, const HyFormal *formal, const HySlot *slot) {
  push(frame, slot->integer, formal->type.dtype == HY_FLOAT32 || formal->type.dtype == HY_FLOAT64);
}

static void push_open_sizes(Frame *frame, const HyPrototype *prototype, const HySlot *slots) {
  for (int position = 0; position < prototype->formals.count; position++) {
    const HyFormal *formal = &prototype->formals.items[position];
    for (int axis = 0; formal->slot >= 0 && axis < formal->type.rank; axis++)
      if (formal->type.sizes[axis] == HY_DYNAMIC && formal->equal_to[axis].formal == position &&
          formal->equal_to[axis].axis == axis)
        push(frame, slots[formal->slot].sizes[axis], false);
  }
}

static bool refuse(HyFault *fault, const char *error, const char *message) {
  *fault = (HyFault){.error = error, .file = ""};
  snprintf(fault->message, sizeof fault->message, "%s", message);
  return false;
}

static bool succeeded(const HyLoadedCode *code, int outcome, HyFault *fault) {
#define CODE_ERROR(name, error, meaning) error,
  static const char *const errors[] = {HY_LIBRARY_CODES(CODE_ERROR)};
  if (outcome == HY_LIBRARY_OK)
    return true;
  if (outcome == HY_LIBRARY_UNSUPPORTED_CPU)
    return refuse(fault, "RuntimeError", "this CPU lacks instructions that the library was built with");
  if (outcome < HY_LIBRARY_VALUE_ERROR || outcome >= HY_COUNT(errors))
    return refuse(fault, "ValueError", "the library refused these arguments");
  const HyLastFault *last = code->last_fault ? code->last_fault() : NULL;
  if (!last || !last->site)
    return refuse(fault, errors[outcome], "the library's kernel failed");
  hy_read_fault(last->site, last->values, fault);
  return false;
}

bool hy_loaded_shapes(const HyLoadedCode *code, HySlot *slots, HyFault *fault) {
  const HyPrototype *prototype = code->prototype;
  Frame frame = {0};
  HY_EACH (formal, prototype->formals)
    if (formal->slot >= 0 && formal->type.kind != HY_ARGUMENT_TENSOR)
      push_number(&frame, formal, &slots[formal->slot]);
  for (int i = 0; i < prototype->results.count; i++)
    push(&frame, (intptr_t)slots[prototype->argument_slots + i].sizes, false);
  push_open_sizes(&frame, prototype, slots);
  return succeeded(code, invoke(code->shapes, &frame), fault);
}

/* The library takes only C-contiguous tensors, so any other goes by way of a copy. */

/* In elements. A slot counts the parts of complex ones. */
static int64_t stride_of(const HySlot *slot, const HyArgument *type, int axis) {
  return slot->strides[axis] / (hy_dtype_is_complex(type->dtype) ? 2 : 1);
}

static int64_t count_if_scattered(const HySlot *slot, const HyArgument *type) {
  int64_t count = 1;
  bool is_dense = true;
  for (int axis = type->rank - 1; axis >= 0; count *= slot->sizes[axis--])
    is_dense &= slot->sizes[axis] == 1 || stride_of(slot, type, axis) == count;
  return is_dense ? 0 : count;
}

/* Returns the end of the dense elements. */
static char *transfer(char *dense, char *scattered, const HySlot *slot, const HyArgument *type, int axis,
                      bool gathers) {
  int bytes = hy_dtype_bytes(type->dtype);
  if (axis == type->rank) {
    memcpy(gathers ? dense : scattered, gathers ? scattered : dense, (size_t)bytes);
    return dense + bytes;
  }
  for (int64_t i = 0; i < slot->sizes[axis]; i++)
    dense = transfer(dense, scattered + i * stride_of(slot, type, axis) * bytes, slot, type, axis + 1, gathers);
  return dense;
}

static bool push_inputs(Frame *frame, const HyPrototype *prototype, const HySlot *slots, char **copies) {
  HY_EACH (formal, prototype->formals) {
    if (formal->slot < 0)
      continue;
    const HySlot *slot = &slots[formal->slot];
    int64_t count = formal->type.is_strided ? count_if_scattered(slot, &formal->type) : 0;
    if (count) {
      copies[formal->slot] = calloc((size_t)count, (size_t)hy_dtype_bytes(formal->type.dtype));
      if (!copies[formal->slot])
        return false;
      transfer(copies[formal->slot], slot->data, slot, &formal->type, 0, true);
    }
    if (formal->type.kind == HY_ARGUMENT_TENSOR)
      push(frame, (intptr_t)(count ? copies[formal->slot] : slot->data), false);
    else
      push_number(frame, formal, slot);
  }
  return true;
}

bool hy_loaded_run(const HyLoadedCode *code, const HySlot *slots, const HyLaunch *launch, HyFault *fault) {
  const HyPrototype *prototype = code->prototype;
  char *copies[prototype->argument_slots + 1];
  memset((void *)copies, 0, sizeof copies);
  Frame frame = {0};
  bool done = push_inputs(&frame, prototype, slots, copies) ||
              refuse(fault, "MemoryError", "there is no memory for a contiguous copy of an argument");
  for (int i = 0; i < prototype->results.count; i++)
    push(&frame, hy_result_is_new(prototype, i) ? (intptr_t)slots[prototype->argument_slots + i].data : 0, false);
  push_open_sizes(&frame, prototype, slots);
  push(&frame, launch ? (intptr_t)launch->stream : 0, false);
  push(&frame, launch ? (intptr_t)launch->allocator : 0, false);
  done = done && succeeded(code, invoke(code->run, &frame), fault);
  HY_EACH (formal, prototype->formals) {
    char *copy = formal->slot >= 0 ? copies[formal->slot] : NULL;
    if (copy && done && formal->is_written)
      transfer(copy, slots[formal->slot].data, &slots[formal->slot], &formal->type, 0, false);
    free(copy);
  }
  return done;
}

bool hy_loaded_take_deferred(const HyLoadedCode *code, HyFault *fault) {
  return code->take_fault && !succeeded(code, code->take_fault(), fault);
}
