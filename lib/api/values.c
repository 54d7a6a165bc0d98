#include "api/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TUPLE_DEPTH = 100, MAX_TUPLE_LENGTH = 1 << 24 };

static const HyRefusal accepted = {HYBRID_OK, NULL};

static const DLDataType dlpack_types[HY_DTYPE_COUNT] = {
    [HY_BOOL] = {HYBRID_DL_BOOL, 8, 1},
    [HY_INT8] = {kDLInt, 8, 1},
    [HY_INT16] = {kDLInt, 16, 1},
    [HY_INT32] = {kDLInt, 32, 1},
    [HY_INT64] = {kDLInt, 64, 1},
    [HY_UINT8] = {kDLUInt, 8, 1},
    [HY_UINT16] = {kDLUInt, 16, 1},
    [HY_UINT32] = {kDLUInt, 32, 1},
    [HY_UINT64] = {kDLUInt, 64, 1},
    [HY_FLOAT16] = {kDLFloat, 16, 1},
    [HY_BFLOAT16] = {kDLBfloat, 16, 1},
    [HY_FLOAT32] = {kDLFloat, 32, 1},
    [HY_FLOAT64] = {kDLFloat, 64, 1},
    [HY_COMPLEX64] = {kDLComplex, 64, 1},
    [HY_COMPLEX128] = {kDLComplex, 128, 1},
    [HY_FLOAT8_E4M3FN] = {HYBRID_DL_FLOAT8_E4M3FN, 8, 1},
    [HY_FLOAT8_E5M2] = {HYBRID_DL_FLOAT8_E5M2, 8, 1},
};

DLDataType hy_dtype_to_dlpack(HyDtype dtype) {
  return dlpack_types[dtype];
}

bool hy_dtype_from_dlpack(DLDataType type, HyDtype *dtype) {
  for (int candidate = 0; candidate < HY_DTYPE_COUNT; candidate++)
    if (hy_same_dlpack(type, dlpack_types[candidate])) {
      *dtype = (HyDtype)candidate;
      return true;
    }
  return false;
}

const char *hybrid_dtype_name(DLDataType dtype) {
  HyDtype known;
  return hy_dtype_from_dlpack(dtype, &known) ? hy_dtype_name(known) : NULL;
}

bool hybrid_dtype_from_name(const char *name, DLDataType *dtype) {
  HyDtype known;
  if (!name || !dtype || !hy_dtype_from_name(name, strlen(name), &known))
    return false;
  *dtype = dlpack_types[known];
  return true;
}

static HyRefusal read_dtype(HyArena *arena, DLDataType type, HyDtype *dtype) {
  if (hy_dtype_from_dlpack(type, dtype))
    return accepted;
  return (HyRefusal){HYBRID_TYPE_ERROR, hy_format(arena, "has an unsupported dtype (DLPack code %d, %d bits, %d lanes)",
                                                  type.code, type.bits, type.lanes)};
}

/* Tensors */

bool hy_tensor_is_empty(const DLTensor *tensor) {
  for (int axis = 0; axis < tensor->ndim; axis++)
    if (tensor->shape[axis] == 0)
      return true;
  return false;
}

bool hy_tensor_is_contiguous(const DLTensor *tensor) {
  uint64_t dense = 1;
  for (int axis = tensor->ndim - 1; tensor->strides && axis >= 0; axis--) {
    if (tensor->shape[axis] != 1 && (uint64_t)tensor->strides[axis] != dense)
      return hy_tensor_is_empty(tensor);
    dense *= (uint64_t)tensor->shape[axis];
  }
  return true;
}

/* An axis of one element may come with any stride. Giving it a fixed one lets equal layouts share their code. */
static void read_strides(const DLTensor *tensor, HyArgument *argument) {
  for (int axis = 0; axis < tensor->ndim; axis++)
    argument->strides[axis] = tensor->shape[axis] == 1 ? 0 : tensor->strides[axis];
}

static HyRefusal read_tensor(HyArena *arena, const DLTensor *tensor, HyArgument *argument) {
  if (!tensor || (tensor->ndim > 0 && !tensor->shape))
    return (HyRefusal){HYBRID_VALUE_ERROR, "is a null tensor or has a null shape"};
  if (tensor->ndim < 0 || tensor->ndim > HY_MAX_RANK)
    return (HyRefusal){HYBRID_VALUE_ERROR,
                       hy_format(arena, "has rank %d, and the limit is %d", tensor->ndim, HY_MAX_RANK)};
  if (!hy_is_on_host(tensor) && !hy_is_on_gpu(tensor))
    return (HyRefusal){HYBRID_VALUE_ERROR,
                       hy_format(arena, "is on neither the CPU nor an NVIDIA GPU (DLPack device type %d)",
                                 (int)tensor->device.device_type)};
  argument->kind = HY_ARGUMENT_TENSOR;
  argument->rank = tensor->ndim;
  int64_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; axis++) {
    int64_t size = argument->sizes[axis] = tensor->shape[axis];
    if (size < 0 || __builtin_mul_overflow(bytes, size ? size : 1, &bytes))
      return (HyRefusal){HYBRID_VALUE_ERROR, hy_format(arena, "has the impossible size %" PRId64, size)};
  }
  argument->is_strided = !hy_tensor_is_contiguous(tensor);
  if (argument->is_strided)
    read_strides(tensor, argument);
  return read_dtype(arena, tensor->dtype, &argument->dtype);
}

/* Constants */

static HyConstant scalar_constant(HyDtype dtype, uint64_t bits) {
  HyConstant constant = {.kind = HY_CONSTANT_SCALAR, .dtype = dtype};
  if (hy_dtype_is_float(dtype))
    constant.real = hy_dtype_decode(dtype, bits);
  else
    constant.integer = dtype == HY_BOOL ? (uint8_t)bits != 0 : hy_dtype_wrap(dtype, (int64_t)bits);
  return constant;
}

static HyRefusal read_constant(HyArena *arena, const hybrid_value *value, int depth, HyConstant *constant);

static HyRefusal read_tuple(HyArena *arena, const hybrid_value *value, int depth, HyConstant *constant) {
  size_t count = value->as.tuple.count;
  if (depth >= MAX_TUPLE_DEPTH || count > MAX_TUPLE_LENGTH)
    return (HyRefusal){HYBRID_VALUE_ERROR, "is a tuple that is too long or too deeply nested"};
  if (count > 0 && !value->as.tuple.items)
    return (HyRefusal){HYBRID_VALUE_ERROR, "is a tuple with null items"};
  HyConstant *items = HY_NEW(arena, HyConstant, count);
  *constant = (HyConstant){.kind = HY_CONSTANT_TUPLE, .items = items, .count = (int)count};
  HyRefusal refusal = accepted;
  for (size_t i = 0; i < count && !refusal.status; i++)
    refusal = read_constant(arena, &value->as.tuple.items[i], depth + 1, &items[i]);
  return refusal;
}

static HyRefusal read_constant(HyArena *arena, const hybrid_value *value, int depth, HyConstant *constant) {
  *constant = (HyConstant){.kind = HY_CONSTANT_NONE};
  switch (value->kind) {
  case HYBRID_VALUE_NONE:
    return accepted;
  case HYBRID_VALUE_BOOL:
    *constant = (HyConstant){.kind = HY_CONSTANT_BOOL, .integer = value->as.boolean};
    return accepted;
  case HYBRID_VALUE_INT:
    *constant = (HyConstant){.kind = HY_CONSTANT_INT, .integer = value->as.integer};
    return accepted;
  case HYBRID_VALUE_FLOAT:
    *constant = (HyConstant){.kind = HY_CONSTANT_FLOAT, .real = value->as.real};
    return accepted;
  case HYBRID_VALUE_SCALAR: {
    HyRefusal refusal = read_dtype(arena, value->as.scalar.dtype, &constant->dtype);
    if (!refusal.status)
      *constant = scalar_constant(constant->dtype, value->as.scalar.bits);
    return refusal;
  }
  case HYBRID_VALUE_STRING:
    if (!value->as.string)
      return (HyRefusal){HYBRID_VALUE_ERROR, "is a null string"};
    *constant = (HyConstant){.kind = HY_CONSTANT_STRING, .text = hy_format(arena, "%s", value->as.string)};
    return accepted;
  case HYBRID_VALUE_DTYPE:
    constant->kind = HY_CONSTANT_DTYPE;
    return read_dtype(arena, value->as.dtype, &constant->dtype);
  case HYBRID_VALUE_TUPLE:
    return read_tuple(arena, value, depth, constant);
  case HYBRID_VALUE_TENSOR:
  case HYBRID_VALUE_DEFAULT:
    return (HyRefusal){HYBRID_TYPE_ERROR, "is a tuple of something other than numbers, strings, dtypes and None"};
  }
  return (HyRefusal){HYBRID_TYPE_ERROR, hy_format(arena, "has the unknown kind %d", (int)value->kind)};
}

HyRefusal hy_constant_from_value(HyArena *arena, const hybrid_value *value, HyConstant *constant) {
  return read_constant(arena, value, 0, constant);
}

static bool same_bits(double a, double b) {
  union {
    double real;
    uint64_t bits;
  } x = {.real = a}, y = {.real = b};
  return x.bits == y.bits;
}

static bool scalar_equals(const HyConstant *constant, const hybrid_value *value) {
  if (!hy_same_dlpack(value->as.scalar.dtype, dlpack_types[constant->dtype]))
    return false;
  HyConstant other = scalar_constant(constant->dtype, value->as.scalar.bits);
  return other.integer == constant->integer && same_bits(other.real, constant->real);
}

static bool tuple_equals(const HyConstant *constant, const hybrid_value *value) {
  if (value->as.tuple.count != (size_t)constant->count)
    return false;
  for (int i = 0; i < constant->count; i++)
    if (!value->as.tuple.items || !hy_constant_equals(&constant->items[i], &value->as.tuple.items[i]))
      return false;
  return true;
}

bool hy_constant_equals(const HyConstant *constant, const hybrid_value *value) {
  switch (constant->kind) {
  case HY_CONSTANT_NONE:
    return value->kind == HYBRID_VALUE_NONE;
  case HY_CONSTANT_BOOL:
    return value->kind == HYBRID_VALUE_BOOL && value->as.boolean == (constant->integer != 0);
  case HY_CONSTANT_INT:
    return value->kind == HYBRID_VALUE_INT && value->as.integer == constant->integer;
  case HY_CONSTANT_FLOAT:
    return value->kind == HYBRID_VALUE_FLOAT && same_bits(value->as.real, constant->real);
  case HY_CONSTANT_SCALAR:
    return value->kind == HYBRID_VALUE_SCALAR && scalar_equals(constant, value);
  case HY_CONSTANT_STRING:
    return value->kind == HYBRID_VALUE_STRING && value->as.string && strcmp(value->as.string, constant->text) == 0;
  case HY_CONSTANT_DTYPE:
    return value->kind == HYBRID_VALUE_DTYPE && hy_same_dlpack(value->as.dtype, dlpack_types[constant->dtype]);
  case HY_CONSTANT_TUPLE:
    return value->kind == HYBRID_VALUE_TUPLE && tuple_equals(constant, value);
  default:
    return false;
  }
}

/* Arguments */

HyRefusal hy_argument_from_value(HyArena *arena, const hybrid_value *value, HyArgument *argument) {
  *argument = (HyArgument){.kind = HY_ARGUMENT_DEFAULT};
  switch (value->kind) {
  case HYBRID_VALUE_DEFAULT:
    return accepted;
  case HYBRID_VALUE_TENSOR:
    return read_tensor(arena, value->as.tensor, argument);
  case HYBRID_VALUE_FLOAT:
    *argument = (HyArgument){.kind = HY_ARGUMENT_WEAK, .dtype = HY_FLOAT64};
    return accepted;
  case HYBRID_VALUE_SCALAR:
    argument->kind = HY_ARGUMENT_SCALAR;
    return read_dtype(arena, value->as.scalar.dtype, &argument->dtype);
  default:
    *argument = (HyArgument){.kind = HY_ARGUMENT_CONSTANT, .is_specialised = value->kind == HYBRID_VALUE_INT};
    return hy_constant_from_value(arena, value, &argument->constant);
  }
}

static HyConstant copy_constant(HyArena *arena, HyConstant constant) {
  if (constant.text)
    constant.text = hy_format(arena, "%s", constant.text);
  HyConstant *items = constant.count ? HY_NEW(arena, HyConstant, constant.count) : NULL;
  for (int i = 0; i < constant.count; i++)
    items[i] = copy_constant(arena, constant.items[i]);
  constant.items = items;
  return constant;
}

HyArgument hy_argument_copy(HyArena *arena, const HyArgument *argument) {
  HyArgument copy = *argument;
  for (int axis = 0; axis < copy.rank; axis++)
    if (copy.size_names[axis])
      copy.size_names[axis] = hy_format(arena, "%s", copy.size_names[axis]);
  copy.constant = copy_constant(arena, copy.constant);
  return copy;
}

/* The shortest text that reads back as that float. */
static void append_float(HyText *text, double real) {
  char digits[32];
  for (int precision = 1; precision <= 17; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, real);
    if (strtod(digits, NULL) == real)
      break;
  }
  hy_append(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

static void append_constant(HyText *text, const HyConstant *constant) {
  switch (constant->kind) {
  case HY_CONSTANT_BOOL:
    hy_append(text, "%s", constant->integer ? "True" : "False");
    break;
  case HY_CONSTANT_INT:
    hy_append(text, "%" PRId64, constant->integer);
    break;
  case HY_CONSTANT_FLOAT:
    append_float(text, constant->real);
    break;
  case HY_CONSTANT_STRING:
    hy_append(text, "'%s'", constant->text);
    break;
  case HY_CONSTANT_SCALAR:
  case HY_CONSTANT_DTYPE:
    hy_append(text, "%s", hy_dtype_name(constant->dtype));
    break;
  case HY_CONSTANT_TUPLE:
    hy_append(text, "(");
    for (int i = 0; i < constant->count; i++) {
      hy_append(text, "%s", i ? ", " : "");
      append_constant(text, &constant->items[i]);
    }
    hy_append(text, "%s)", constant->count == 1 ? "," : "");
    break;
  default:
    hy_append(text, "None");
  }
}

static void append_numbers(HyText *text, int count, const int64_t *numbers, const char *const *names) {
  hy_append(text, "[");
  for (int i = 0; i < count; i++)
    if (numbers[i] != HY_DYNAMIC)
      hy_append(text, "%s%" PRId64, i ? "," : "", numbers[i]);
    else
      hy_append(text, "%s%s", i ? "," : "", names && names[i] ? names[i] : "?");
  hy_append(text, "]");
}

void hy_append_argument(HyText *text, const HyArgument *argument) {
  if (argument->kind == HY_ARGUMENT_CONSTANT)
    append_constant(text, &argument->constant);
  else if (argument->kind == HY_ARGUMENT_DEFAULT)
    hy_append(text, "its default");
  else if (argument->kind == HY_ARGUMENT_WEAK && argument->dtype != HY_BOOL)
    hy_append(text, "%s", argument->dtype == HY_INT64 ? "int" : "float");
  else
    hy_append(text, "%s", hy_dtype_name(argument->dtype));
  if (argument->kind != HY_ARGUMENT_TENSOR)
    return;
  append_numbers(text, argument->rank, argument->sizes, argument->size_names);
  if (argument->is_strided) {
    hy_append(text, " with strides ");
    append_numbers(text, argument->rank, argument->strides, NULL);
  }
}
