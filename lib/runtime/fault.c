#include "runtime/fault.h"

#include "runtime/system.h"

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

void hy_read_fault(const char *site, const __int128 *values, HyFault *fault) {
  const char *format = next_string(site);
  fault->error = site;
  fault->file = next_string(format);
  const char *line = next_string(fault->file);
  fault->line = (int)strtol(line, NULL, 10);
  fault->column = (int)strtol(next_string(line), NULL, 10);
  format_message(fault, format, values);
}

void hy_describe_cuda_error(const HyCudaError *error, char *text, size_t capacity) {
  if (error->name)
    snprintf(text, capacity, "CUDA's %s failed with %s: %s", error->what, error->name, error->meaning);
  else
    snprintf(text, capacity, "%s", error->what);
}
