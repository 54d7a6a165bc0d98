#include "python-frontend-c/check/object.h"

#include <string.h>

HyObject hy_integer_object(HyNumberType type, int64_t value) {
  return (HyObject){
      .kind = HY_OBJECT_NUMBER, .known = HY_AT_COMPILE_TIME, .type = type, .integer = hy_dtype_wrap(type.dtype, value)};
}

HyObject hy_real_object(HyNumberType type, double value) {
  return (HyObject){
      .kind = HY_OBJECT_NUMBER, .known = HY_AT_COMPILE_TIME, .type = type, .real = hy_dtype_round(type.dtype, value)};
}

HyObject hy_small_number(HyNumberType type, int value) {
  return hy_dtype_is_float(type.dtype) ? hy_real_object(type, value) : hy_integer_object(type, value);
}

HyObject hy_weak_int(int64_t value) {
  return hy_integer_object(HY_WEAK_INT, value);
}

HyObject hy_weak_bool(bool value) {
  return hy_integer_object(HY_WEAK_BOOL, value);
}

HyObject hy_dtype_object(HyDtype dtype) {
  return (HyObject){.kind = HY_OBJECT_DTYPE, .type = hy_typed(dtype)};
}

HyObject hy_tensor_object(const HyTensor *tensor) {
  return (HyObject){.kind = HY_OBJECT_TENSOR, .tensor = tensor};
}

HyObject hy_run_time_number(HyNumberType type, MlirValue value) {
  HyObject number = {.kind = HY_OBJECT_NUMBER, .varies = true, .type = type, .ir = value};
  number.interval = (HyInterval){INT64_MIN, INT64_MAX};
  return number;
}

bool hy_is_real(HyObject number) {
  return hy_dtype_is_float(number.type.dtype);
}

bool hy_equals_int(HyObject number, int64_t value) {
  return number.known && !hy_is_real(number) && number.integer == value;
}

HyInterval hy_interval_of(HyObject number) {
  if (number.known)
    return (HyInterval){number.integer, number.integer};
  int bits = hy_dtype_bits(number.type.dtype);
  if (bits == 64)
    return number.type.is_weak ? number.interval : (HyInterval){INT64_MIN, INT64_MAX};
  int64_t values = INT64_C(1) << bits;
  return hy_dtype_is_signed(number.type.dtype) ? (HyInterval){-values / 2, (values / 2) - 1}
                                               : (HyInterval){0, values - 1};
}

static bool identical_outside(const HyConstant *a, const HyConstant *b) {
  return a == b || (a->kind == HY_CONSTANT_FUNCTION && a->function == b->function && a->scope == b->scope);
}

static bool same_exact_value(const HyObject *a, const HyObject *b) {
  return a->exact.count == b->exact.count && (!a->exact.count || !hy_big_compare(a->exact, b->exact));
}

bool hy_identical(const HyObject *a, const HyObject *b) {
  if (a->kind != b->kind)
    return false;
  switch (a->kind) {
  case HY_OBJECT_NUMBER:
    if (!hy_same_type(a->type, b->type) || a->known != b->known || a->known == HY_WHEN_SPECIALISED)
      return false;
    return a->known ? a->integer == b->integer && same_exact_value(a, b) : hy_same(a->ir, b->ir);
  case HY_OBJECT_TUPLE:
  case HY_OBJECT_COMPLEX:
    for (int i = 0; i < a->count && a->count == b->count && a->items != b->items; i++)
      if (!hy_identical(&a->items[i], &b->items[i]))
        return false;
    return a->count == b->count;
  case HY_OBJECT_TENSOR:
    return a->tensor == b->tensor;
  case HY_OBJECT_STRING:
    return strcmp(a->text, b->text) == 0;
  case HY_OBJECT_DTYPE:
    return a->type.dtype == b->type.dtype;
  case HY_OBJECT_INTRINSIC:
    return a->intrinsic == b->intrinsic;
  case HY_OBJECT_OUTSIDE:
    return identical_outside(a->outside, b->outside);
  default:
    return true;
  }
}

bool hy_is_constant_object(const HyObject *object) {
  for (int i = 0; hy_has_items(object) && i < object->count; i++)
    if (!hy_is_constant_object(&object->items[i]))
      return false;
  return object->kind == HY_OBJECT_NUMBER ? object->known != HY_AT_RUN_TIME : object->kind != HY_OBJECT_TENSOR;
}

const char *hy_type_name(HyNumberType type) {
  if (!type.is_weak || type.dtype == HY_BOOL)
    return hy_dtype_name(type.dtype);
  return type.dtype == HY_INT64 ? "int" : "float";
}

const char *hy_describe_object(HyArena *arena, const HyObject *object) {
  switch (object->kind) {
  case HY_OBJECT_NUMBER:
    return hy_format(arena, "%s %s", hy_dtype_is_signed(object->type.dtype) ? "an" : "a", hy_type_name(object->type));
  case HY_OBJECT_TUPLE:
    return hy_format(arena, "a tuple of %d", object->count);
  case HY_OBJECT_TENSOR:
    return hy_format(arena, "a %s of rank %d", object->tensor->is_view ? "view" : "tensor", object->tensor->rank);
  case HY_OBJECT_COMPLEX:
    return "a complex number";
  case HY_OBJECT_ELLIPSIS:
    return "an ellipsis";
  case HY_OBJECT_STRING:
    return "a string";
  case HY_OBJECT_DTYPE:
    return "a dtype";
  case HY_OBJECT_INTRINSIC:
    return "a function";
  case HY_OBJECT_OUTSIDE:
    if (object->outside->kind == HY_CONSTANT_UNSUPPORTED)
      return object->outside->text;
    return object->outside->kind == HY_CONSTANT_FUNCTION ? "a function" : "a module or object";
  default:
    return "None";
  }
}

const char *hy_spell_object(HyArena *arena, const HyObject *object) {
  enum { LONGEST = 60 };
  if (!object->node)
    return "...";
  const char *text = object->source->text + object->node->start;
  size_t length = (size_t)(object->node->end - object->node->start);
  return length > LONGEST || memchr(text, '\n', length) ? "..." : hy_copy_text(arena, text, length);
}
