#include "tools/hybrid/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A cache line, so that --bench does not depend on the luck of malloc. */
enum { ALIGNMENT = 64 };

/* On a little-endian machine the first bytes of `bits` are the element, whatever its width. */
typedef union Element {
  uint64_t bits;
  _Float16 half;
  float single;
  double wide;
} Element;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the tools assume a little-endian machine");

bool array_measure(Array *array) {
  int64_t stride = 1;
  bool empty = false;
  for (int i = 0; i < array->rank; i++) {
    int axis = array->column_major ? i : array->rank - 1 - i;
    array->strides[axis] = stride;
    if (array->shape[axis] == 0)
      empty = true;
    else if (__builtin_mul_overflow(stride, array->shape[axis], &stride))
      return false;
  }
  int64_t bytes;
  if (__builtin_mul_overflow(stride, array->dtype.bits / 8, &bytes))
    return false;
  array->bytes = empty ? 0 : (size_t)bytes;
  return true;
}

bool array_allocate(Array *array) {
  void *data = NULL;
  if (posix_memalign(&data, ALIGNMENT, array->bytes ? array->bytes : 1) != 0)
    return false;
  array->data = data;
  return true;
}

bool array_cut(const Array *array, const int64_t *shape, Array *corner) {
  *corner = (Array){.dtype = array->dtype, .rank = array->rank};
  memcpy(corner->shape, shape, sizeof *shape * (size_t)array->rank);
  if (!array_measure(corner) || !array_allocate(corner))
    return false;
  size_t width = array->dtype.bits / 8;
  for (size_t at = 0; at < corner->bytes / width; at++) {
    int64_t from = 0;
    for (int axis = 0; axis < array->rank; axis++)
      from += (int64_t)at / corner->strides[axis] % shape[axis] * array->strides[axis];
    memcpy(corner->data + at * width, array->data + (size_t)from * width, width);
  }
  return true;
}

DLTensor array_as_tensor(Array *array) {
  return (DLTensor){.data = array->data,
                    .device = {kDLCPU, 0},
                    .ndim = array->rank,
                    .dtype = array->dtype,
                    .shape = array->shape,
                    .strides = array->strides};
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
  uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
  mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
  return mixed ^ mixed >> 31;
}

/* With no more bits than the type holds, so that it is never rounded up to 1. */
static double fraction(uint64_t random, int bits) {
  return (double)(random >> (64 - bits)) / (double)(UINT64_C(1) << bits);
}

static bool is_float8(DLDataType dtype) {
  return dtype.code == HYBRID_DL_FLOAT8_E4M3FN || dtype.code == HYBRID_DL_FLOAT8_E5M2;
}

/* A float8_e5m2 is the top of a float16. A float8_e4m3fn, one bit further down, is 256 times that float16. */
static float float8_value(DLDataType dtype, uint64_t bits) {
  if (dtype.code == HYBRID_DL_FLOAT8_E5M2)
    return (float)(Element){bits << 8}.half;
  return (bits & 0x7F) == 0x7F ? NAN : 256 * (float)(Element){(bits & 0x80) << 8 | (bits & 0x7F) << 7}.half;
}

static Element random_element(DLDataType dtype, uint64_t random) {
  Element element = {0};
  if (is_float8(dtype)) {
    bool is_e5m2 = dtype.code == HYBRID_DL_FLOAT8_E5M2;
    element.half = (_Float16)(fraction(random, 11) / (is_e5m2 ? 1 : 256));
    element.bits >>= is_e5m2 ? 8 : 7;
  } else if (dtype.code == kDLBfloat) {
    element.single = (float)fraction(random, 8);
    element.bits >>= 16;
  } else if (dtype.code != kDLFloat) {
    element.bits = random % (dtype.code == HYBRID_DL_BOOL ? 2 : 10);
  } else if (dtype.bits == 16) {
    element.half = (_Float16)fraction(random, 11);
  } else if (dtype.bits == 32) {
    element.single = (float)fraction(random, 24);
  } else {
    element.wide = fraction(random, 53);
  }
  return element;
}

DLDataType array_part_type(const Array *array) {
  DLDataType dtype = array->dtype;
  return dtype.code == kDLComplex ? (DLDataType){kDLFloat, dtype.bits / 2, 1} : dtype;
}

void array_fill_randomly(Array *array, uint64_t seed) {
  DLDataType dtype = array_part_type(array);
  size_t width = dtype.bits / 8;
  uint64_t state = next_random(&seed);
  for (size_t at = 0; at < array->bytes; at += width) {
    Element element = random_element(dtype, next_random(&state));
    memcpy(array->data + at, &element, width);
  }
}

/* The fewest digits that read back as the same float32, or float64 if it is `wide`. */
static void print_float(double value, bool wide, FILE *stream) {
  char text[32] = "nan";
  for (int digits = 6; digits <= 17 && !isnan(value); digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    if ((wide ? strtod(text, NULL) : strtof(text, NULL)) == value)
      break;
  }
  fputs(text, stream);
}

static void print_part(const Array *array, int64_t position, FILE *stream) {
  DLDataType dtype = array_part_type(array);
  Element element = {0};
  memcpy(&element, array->data + position * (dtype.bits / 8), dtype.bits / 8);
  int unused_bits = 64 - dtype.bits;
  if (dtype.code == HYBRID_DL_BOOL)
    fputs(element.bits ? "True" : "False", stream);
  else if (dtype.code == kDLUInt)
    fprintf(stream, "%" PRIu64, element.bits);
  else if (dtype.code == kDLInt)
    fprintf(stream, "%" PRId64, (int64_t)(element.bits << unused_bits) >> unused_bits);
  else if (is_float8(dtype))
    print_float(float8_value(dtype, element.bits), false, stream);
  else if (dtype.code == kDLBfloat)
    print_float((Element){element.bits << 16}.single, false, stream);
  else if (dtype.bits == 64)
    print_float(element.wide, true, stream);
  else
    print_float(dtype.bits == 16 ? (float)element.half : element.single, false, stream);
}

static void print_element(const Array *array, int64_t position, FILE *stream) {
  if (array->dtype.code != kDLComplex) {
    print_part(array, position, stream);
    return;
  }
  fputs("complex(", stream);
  print_part(array, 2 * position, stream);
  fputs(", ", stream);
  print_part(array, 2 * position + 1, stream);
  fputc(')', stream);
}

static void print_axis(const Array *array, int axis, int64_t position, FILE *stream) {
  enum { EDGE = 3, MOST_SHOWN_WHOLE = 256 };
  if (axis == array->rank) {
    print_element(array, position, stream);
    return;
  }
  int64_t size = array->shape[axis];
  bool shortened = array->bytes / (array->dtype.bits / 8) > MOST_SHOWN_WHOLE && size > 2 * EDGE;
  fputc('[', stream);
  for (int64_t i = 0; i < size; i++) {
    if (i > 0 && axis == array->rank - 1)
      fputs(", ", stream);
    else if (i > 0)
      fprintf(stream, ",\n%*s", axis + 1, "");
    if (shortened && i == EDGE) {
      fputs("...", stream);
      i = size - EDGE - 1;
    } else {
      print_axis(array, axis + 1, position + i * array->strides[axis], stream);
    }
  }
  fputc(']', stream);
}

void array_print(const Array *array, FILE *stream) {
  fprintf(stream, "%s[", hybrid_dtype_name(array->dtype));
  for (int axis = 0; axis < array->rank; axis++)
    fprintf(stream, "%s%" PRId64, axis ? "," : "", array->shape[axis]);
  fputs("]\n", stream);
  if (array->bytes == 0)
    fputs("[]", stream);
  else
    print_axis(array, 0, 0, stream);
  fputc('\n', stream);
}
