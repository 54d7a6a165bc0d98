/* Integers must be equal. A float may be off by a small part of its own size plus its tensor's typical size, since a
 * sum that nearly cancels keeps the rounding errors of its larger terms. */
#include "schedule/tune/agreement.h"

#include "support/dtype.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct Cursor {
  const DLTensor *layout;
  int64_t index[HYBRID_MAX_RANK];
  int64_t offset; /* In bytes. */
} Cursor;

/* False past the last element. */
static bool advance(Cursor *cursor) {
  const DLTensor *layout = cursor->layout;
  for (int axis = layout->ndim - 1; axis >= 0; axis--) {
    int64_t step = layout->strides[axis] * (layout->dtype.bits / 8);
    if (++cursor->index[axis] < layout->shape[axis]) {
      cursor->offset += step;
      return true;
    }
    cursor->offset -= step * (layout->shape[axis] - 1);
    cursor->index[axis] = 0;
  }
  return false;
}

/* HY_BOOL for what is compared bit for bit. */
static HyDtype float_dtype(DLDataType type) {
  switch (type.code) {
  case kDLFloat:
    return type.bits == 16 ? HY_FLOAT16 : type.bits == 32 ? HY_FLOAT32 : HY_FLOAT64;
  case kDLBfloat:
    return HY_BFLOAT16;
  case HYBRID_DL_FLOAT8_E4M3FN:
    return HY_FLOAT8_E4M3FN;
  case HYBRID_DL_FLOAT8_E5M2:
    return HY_FLOAT8_E5M2;
  default:
    return HY_BOOL;
  }
}

static bool is_float(DLDataType dtype) {
  return float_dtype(dtype) != HY_BOOL;
}

static uint64_t bits_at(const char *element, DLDataType dtype) {
  uint64_t bits = 0;
  memcpy(&bits, element, dtype.bits / 8);
  return bits;
}

static double float_at(const char *element, DLDataType dtype) {
  return hy_dtype_decode(float_dtype(dtype), bits_at(element, dtype));
}

static double tolerance_of(DLDataType dtype) {
  if (dtype.bits == 8)
    return ldexp(1, -hy_float_format(float_dtype(dtype)).fraction_bits);
  return dtype.code == kDLBfloat ? 0x1p-5 : dtype.bits == 16 ? 0x1p-7 : dtype.bits == 32 ? 0x1p-10 : 0x1p-26;
}

/* The geometric mean of the finite elements other than 0, which a few huge ones, such as a mask's, do not sway. */
static double typical_size(const DLTensor *layout, const char *first) {
  double exponents = 0, count = 0;
  Cursor cursor = {layout};
  do {
    double value = float_at(first + cursor.offset, layout->dtype);
    if (isfinite(value) && value != 0) {
      exponents += ilogb(value) + 1;
      count++;
    }
  } while (advance(&cursor));
  return count > 0 ? exp2(exponents / count) : 0;
}

static bool are_close(double due, double found, double tolerance, double typical) {
  if (!isfinite(due) || !isfinite(found))
    return due == found || (isnan(due) && isnan(found));
  return fabs(due - found) <= (tolerance * fabs(due)) + (tolerance * typical);
}

static void append_element(HyText *text, const char *element, DLDataType dtype) {
  int unused = 64 - dtype.bits;
  if (is_float(dtype))
    hy_append(text, "%.9g", float_at(element, dtype));
  else if (dtype.code == kDLInt)
    hy_append(text, "%" PRId64, (int64_t)(bits_at(element, dtype) << unused) >> unused);
  else
    hy_append(text, "%" PRIu64, bits_at(element, dtype));
}

static const char *describe(HyArena *arena, const Cursor *cursor, const char *due, const char *found) {
  HyText text = {.arena = arena};
  for (int axis = 0; axis < cursor->layout->ndim; axis++)
    hy_append(&text, "%s%" PRId64, axis ? ", " : "[", cursor->index[axis]);
  hy_append(&text, "%s is ", cursor->layout->ndim ? "]" : "");
  append_element(&text, found + cursor->offset, cursor->layout->dtype);
  hy_append(&text, ", not ");
  append_element(&text, due + cursor->offset, cursor->layout->dtype);
  return text.data;
}

const char *hy_first_difference(HyArena *arena, const DLTensor *layout, const char *due, const char *found,
                                bool is_exact) {
  DLDataType dtype = layout->dtype;
  double tolerance = is_exact ? 0 : tolerance_of(dtype);
  double typical = is_float(dtype) && !is_exact ? typical_size(layout, due) : 0;
  Cursor cursor = {layout};
  do {
    const char *a = due + cursor.offset, *b = found + cursor.offset;
    if (is_float(dtype) ? !are_close(float_at(a, dtype), float_at(b, dtype), tolerance, typical)
                        : bits_at(a, dtype) != bits_at(b, dtype))
      return describe(arena, &cursor, due, found);
  } while (advance(&cursor));
  return NULL;
}
