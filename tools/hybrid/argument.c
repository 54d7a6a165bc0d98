#include "tools/hybrid/argument.h"

#include "tools/common/files.h"
#include "tools/common/report.h"
#include "tools/hybrid/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *skip_space(const char *text) {
  return text + strspn(text, " \t");
}

/* The end of the number at the start of `text`, or NULL if there is none that fits in 64 bits. */
static const char *take_number(const char *text, hybrid_value *value) {
  char *integer_end;
  char *real_end;
  double real = strtod(text, &real_end);
  errno = 0;
  int64_t integer = strtoll(text, &integer_end, 10);
  if (real_end == text || strpbrk(text, "xX"))
    return NULL;
  if (real_end == integer_end)
    *value = (hybrid_value){.kind = HYBRID_VALUE_INT, .as.integer = integer};
  else
    *value = (hybrid_value){.kind = HYBRID_VALUE_FLOAT, .as.real = real};
  return real_end == integer_end && errno == ERANGE ? NULL : real_end;
}

/* Numbers with commas between them, up to `closer`, which ends the text. Gives the count, or -1. */
static int parse_numbers(const char *text, char closer, hybrid_value *numbers, int capacity) {
  int count = 0;
  for (text = skip_space(text); *text != closer; text = skip_space(text)) {
    if (count == capacity)
      return -1;
    text = take_number(text, &numbers[count++]);
    if (!text)
      return -1;
    text = skip_space(text);
    if (*text == ',')
      text++;
    else if (*text != closer)
      return -1;
  }
  return text[1] == '\0' ? count : -1;
}

static bool parse_literal(const char *text, Argument *argument, hybrid_value *value) {
  const char *end = take_number(text, value);
  if (end && *end == '\0')
    return true;
  if (strcmp(text, "True") == 0 || strcmp(text, "False") == 0) {
    *value = (hybrid_value){.kind = HYBRID_VALUE_BOOL, .as.boolean = text[0] == 'T'};
    return true;
  }
  if (strcmp(text, "None") == 0) {
    *value = (hybrid_value){.kind = HYBRID_VALUE_NONE};
    return true;
  }
  int count = text[0] == '(' ? parse_numbers(text + 1, ')', argument->items, MAX_TUPLE_ITEMS) : -1;
  if (count >= 0) {
    *value = (hybrid_value){.kind = HYBRID_VALUE_TUPLE, .as.tuple = {argument->items, (size_t)count}};
    return true;
  }
  *value = (hybrid_value){.kind = HYBRID_VALUE_DTYPE};
  return hybrid_dtype_from_name(text, &value->as.dtype);
}

static bool make_random(const char *text, uint64_t seed, Array *array) {
  int name_length = (int)strcspn(text, "[");
  char name[16];
  snprintf(name, sizeof name, "%.*s", name_length, text);
  if (!hybrid_dtype_from_name(name, &array->dtype))
    return fail("unknown dtype '%.*s' in '%s'; the names are NumPy's, such as float32", name_length, text, text);
  hybrid_value sizes[HYBRID_MAX_RANK];
  array->rank = parse_numbers(text + name_length + 1, ']', sizes, HYBRID_MAX_RANK);
  bool valid = array->rank >= 0;
  for (int axis = 0; axis < array->rank; axis++) {
    array->shape[axis] = sizes[axis].as.integer;
    valid = valid && sizes[axis].kind == HYBRID_VALUE_INT && array->shape[axis] >= 0;
  }
  if (!valid)
    return fail("'%s' needs up to %d whole sizes, as in %s[512,512]", text, HYBRID_MAX_RANK, name);
  if (!array_measure(array) || !array_allocate(array))
    return fail("there is not enough memory for %s", text);
  array_fill_randomly(array, seed);
  return true;
}

static bool load(const char *path, Array *array) {
  if (!strchr(path, '/') && !strcasestr(path, ".npy") && strcmp(path, "-") != 0 && access(path, F_OK) != 0)
    return fail("'%s' is not a .npy file, a 64-bit number or a type such as float32[512,512]", path);
  Bytes file;
  if (!read_file(path, &file))
    return false;
  char problem[NPY_MAX_PROBLEM];
  bool done = npy_read(file.data, file.size, array, problem) || fail("cannot read '%s': %s", path, problem);
  free(file.data);
  return done;
}

bool parse_argument(const char *text, uint64_t seed, Argument *argument, hybrid_value *value) {
  if (parse_literal(text, argument, value))
    return true;
  bool is_type = strchr(text, '[') && text[strlen(text) - 1] == ']';
  if (!(is_type ? make_random(text, seed, &argument->array) : load(text, &argument->array)))
    return false;
  argument->tensor = array_as_tensor(&argument->array);
  *value = (hybrid_value){.kind = HYBRID_VALUE_TENSOR, .as.tensor = &argument->tensor};
  return true;
}
