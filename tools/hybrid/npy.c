#include "tools/hybrid/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, VERSION_BYTES = 2, HEADER_ALIGNMENT = 64 };

static const struct {
  const char *code;
  DLDataType dtype;
} types[] = {
    {"b1", {HYBRID_DL_BOOL, 8, 1}},
    {"i1", {kDLInt, 8, 1}},
    {"i2", {kDLInt, 16, 1}},
    {"i4", {kDLInt, 32, 1}},
    {"i8", {kDLInt, 64, 1}},
    {"u1", {kDLUInt, 8, 1}},
    {"u2", {kDLUInt, 16, 1}},
    {"u4", {kDLUInt, 32, 1}},
    {"u8", {kDLUInt, 64, 1}},
    {"f2", {kDLFloat, 16, 1}},
    {"f4", {kDLFloat, 32, 1}},
    {"f8", {kDLFloat, 64, 1}},
    {"V2", {kDLBfloat, 16, 1}},
    {"c8", {kDLComplex, 64, 1}},
    {"c16", {kDLComplex, 128, 1}},
    {"V1", {HYBRID_DL_FLOAT8_E4M3FN, 8, 1}},
    {"f1", {HYBRID_DL_FLOAT8_E5M2, 8, 1}},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

typedef struct Reader {
  const char *at, *end; /* What is left of the header. */
  Array *array;
  bool big_endian;
  char *problem;
} Reader;

/* Keeps the first problem, which is the most exact. */
__attribute__((format(printf, 2, 3))) static bool refuse(Reader *reader, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!reader->problem[0])
    vsnprintf(reader->problem, NPY_MAX_PROBLEM, format, arguments);
  va_end(arguments);
  return false;
}

static void skip_space(Reader *reader) {
  while (reader->at < reader->end && isspace((unsigned char)*reader->at))
    reader->at++;
}

static bool take(Reader *reader, const char *text) {
  skip_space(reader);
  size_t length = strlen(text);
  if ((size_t)(reader->end - reader->at) < length || memcmp(reader->at, text, length) != 0)
    return false;
  reader->at += length;
  return true;
}

enum { MAX_STRING = 32 };

static bool take_string(Reader *reader, char text[MAX_STRING]) {
  if (!take(reader, "'") && !take(reader, "\""))
    return false;
  char quote = reader->at[-1];
  for (int length = 0; length < MAX_STRING && reader->at < reader->end; length++) {
    text[length] = *reader->at++;
    if (text[length] == quote) {
      text[length] = '\0';
      return true;
    }
    if (!isprint((unsigned char)text[length]))
      break;
  }
  return false;
}

static bool take_size(Reader *reader, int64_t *size) {
  skip_space(reader);
  const char *start = reader->at;
  for (*size = 0; reader->at < reader->end && isdigit((unsigned char)*reader->at); reader->at++)
    if (__builtin_mul_overflow(*size, 10, size) || __builtin_add_overflow(*size, *reader->at - '0', size))
      return refuse(reader, "its shape is too large");
  if (reader->at == start)
    return false;
  take(reader, "L"); /* Python 2 wrote that. */
  return true;
}

static bool take_shape(Reader *reader) {
  Array *array = reader->array;
  if (!take(reader, "("))
    return false;
  while (!take(reader, ")")) {
    if (array->rank == HYBRID_MAX_RANK)
      return refuse(reader, "it has more than %d axes", HYBRID_MAX_RANK);
    if (!take_size(reader, &array->shape[array->rank++]))
      return false;
    if (!take(reader, ","))
      return take(reader, ")");
  }
  return true;
}

static bool take_dtype(Reader *reader) {
  char text[MAX_STRING];
  if (take(reader, "["))
    return refuse(reader, "it holds records; save one field of them");
  if (!take_string(reader, text))
    return false;
  reader->big_endian = text[0] == '>';
  const char *code = text[0] && strchr("<>|=", text[0]) ? text + 1 : text;
  for (int i = 0; i < TYPE_COUNT; i++) {
    if (strcmp(types[i].code, code) == 0) {
      reader->array->dtype = types[i].dtype;
      return true;
    }
  }
  return refuse(reader, "its dtype, '%s', is not a bool, an integer or a float of up to 64 bits, or a pair of floats",
                text);
}

static bool take_order(Reader *reader) {
  reader->array->column_major = take(reader, "True");
  return reader->array->column_major || take(reader, "False");
}

/* {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, in any order. */
static bool take_dictionary(Reader *reader) {
  enum { FIELD_COUNT = 3 };
  struct {
    const char *key;
    bool (*take_value)(Reader *);
    bool seen;
  } fields[FIELD_COUNT] = {{"descr", take_dtype}, {"fortran_order", take_order}, {"shape", take_shape}};
  for (int i = 0; i < FIELD_COUNT; i++) {
    char key[MAX_STRING];
    if (!take(reader, i == 0 ? "{" : ",") || !take_string(reader, key) || !take(reader, ":"))
      return false;
    int field = 0;
    while (field < FIELD_COUNT && strcmp(fields[field].key, key) != 0)
      field++;
    if (field == FIELD_COUNT || fields[field].seen || !fields[field].take_value(reader))
      return false;
    fields[field].seen = true;
  }
  take(reader, ",");
  return take(reader, "}");
}

static bool find_header(Reader *reader, const char *file, size_t size) {
  const unsigned char *bytes = (const unsigned char *)file;
  if (size >= 2 && memcmp(file, "PK", 2) == 0)
    return refuse(reader, "it is a zip archive, such as .npz; save one array with numpy.save");
  if (size < MAGIC_BYTES + VERSION_BYTES || memcmp(file, magic, MAGIC_BYTES) != 0)
    return refuse(reader, size == 0 ? "it is empty" : "it is not a .npy file; make one with numpy.save");
  int major = bytes[MAGIC_BYTES];
  if (major < 1 || major > 3)
    return refuse(reader, "it has version %d of the .npy format, and only 1 to 3 are known", major);
  size_t start = MAGIC_BYTES + VERSION_BYTES + (major == 1 ? 2 : 4);
  size_t length = 0;
  if (size >= start)
    memcpy(&length, file + MAGIC_BYTES + VERSION_BYTES, major == 1 ? 2 : 4);
  if (size < start || length > size - start)
    return refuse(reader, "it ends inside its header");
  reader->at = file + start;
  reader->end = reader->at + length;
  return true;
}

static void copy_data(Array *array, const char *data, bool big_endian) {
  size_t last_byte = array_part_type(array).bits / 8 - 1U;
  if (array->dtype.code == HYBRID_DL_BOOL) {
    for (size_t i = 0; i < array->bytes; i++)
      array->data[i] = (char)(data[i] != 0);
  } else if (big_endian) {
    for (size_t i = 0; i < array->bytes; i++)
      array->data[i] = data[i ^ last_byte];
  } else {
    memcpy(array->data, data, array->bytes);
  }
}

bool npy_read(const char *file, size_t size, Array *array, char problem[NPY_MAX_PROBLEM]) {
  *array = (Array){0};
  problem[0] = '\0';
  Reader reader = {.array = array, .problem = problem};
  if (!find_header(&reader, file, size) || !take_dictionary(&reader))
    return refuse(&reader, "its header is damaged");
  if (!array_measure(array))
    return refuse(&reader, "its shape is too large");
  size_t present = (size_t)(file + size - reader.end);
  if (present < array->bytes)
    return refuse(&reader, "it is cut short: it has %zu bytes of data, and its shape needs %zu", present, array->bytes);
  if (!array_allocate(array))
    return refuse(&reader, "there is not enough memory for its %zu bytes", array->bytes);
  copy_data(array, reader.end, reader.big_endian);
  return true;
}

static const char *type_code(DLDataType dtype) {
  int i = 0;
  while (types[i].dtype.code != dtype.code || types[i].dtype.bits != dtype.bits)
    i++;
  return types[i].code;
}

size_t npy_write_header(const Array *array, char header[NPY_MAX_HEADER]) {
  enum { START = MAGIC_BYTES + VERSION_BYTES + 2 };
  char *at = header + START;
  at += sprintf(at, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (", array->dtype.bits == 8 ? '|' : '<',
                type_code(array->dtype), array->column_major ? "True" : "False");
  for (int axis = 0; axis < array->rank; axis++)
    at += sprintf(at, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
  at += sprintf(at, "%s), }", array->rank == 1 ? "," : "");
  while ((at + 1 - header) % HEADER_ALIGNMENT != 0)
    *at++ = ' ';
  *at++ = '\n';
  uint16_t length = (uint16_t)(at - header - START);
  memcpy(header, magic, MAGIC_BYTES);
  memcpy(header + MAGIC_BYTES, (char[]){1, 0}, VERSION_BYTES);
  memcpy(header + MAGIC_BYTES + VERSION_BYTES, &length, sizeof length);
  return (size_t)(at - header);
}
