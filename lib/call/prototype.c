#include "call/prototype.h"

#include "api/error.h"
#include "call/aliases.h"
#include "call/overlap.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

HyPrototype *hy_prototype_create(void) {
  HyArena arena = {0};
  HyPrototype *prototype = HY_NEW(&arena, HyPrototype, 1);
  prototype->arena = arena;
  atomic_init(&prototype->references, 1);
  return prototype;
}

static HyAxis first_with_same_name(const HyPrototype *prototype, HyAxis own) {
  const char *name = prototype->formals.items[own.formal].type.size_names[own.axis];
  for (int formal = 0; name && formal <= own.formal; formal++) {
    const HyArgument *type = &prototype->formals.items[formal].type;
    for (int axis = 0; axis < type->rank; axis++)
      if (type->size_names[axis] && strcmp(type->size_names[axis], name) == 0)
        return (HyAxis){formal, axis};
  }
  return own;
}

void hy_prototype_finish(HyPrototype *prototype) {
  prototype->argument_slots = 0;
  for (int position = 0; position < prototype->formals.count; position++) {
    HyFormal *formal = &prototype->formals.items[position];
    formal->dtype = hy_dtype_to_dlpack(formal->type.dtype);
    for (int axis = 0; axis < formal->type.rank; axis++)
      formal->equal_to[axis] = first_with_same_name(prototype, (HyAxis){position, axis});
    prototype->argument_slots += formal->slot >= 0;
  }
}

HyPrototype *hy_prototype_retain(HyPrototype *prototype) {
  atomic_fetch_add(&prototype->references, 1);
  return prototype;
}

void hy_prototype_release(HyPrototype *prototype) {
  if (atomic_fetch_sub(&prototype->references, 1) > 1)
    return;
  hy_sources_release(&prototype->sources);
  HyArena arena = prototype->arena;
  hy_arena_free(&arena);
}

hybrid_status hy_prototype_fail(const HyPrototype *prototype, hybrid_status status, const char *format, ...) {
  HyArena arena = {0};
  HyDiagnostic diagnostic = hy_sources_diagnostic(&arena, &prototype->sources, prototype->file, prototype->line, 0);
  diagnostic.error = hybrid_status_name(status);
  va_list arguments;
  va_start(arguments, format);
  diagnostic.message = hy_vformat(&arena, format, arguments);
  va_end(arguments);
  hy_fail_one(diagnostic);
  hy_arena_free(&arena);
  return status;
}

/* Types */

const hybrid_value *hy_value_at(const hybrid_value *values, size_t count, int position) {
  static const hybrid_value absent = {.kind = HYBRID_VALUE_DEFAULT};
  return (size_t)position < count ? &values[position] : &absent;
}

static bool strides_fit(const HyArgument *type, const DLTensor *tensor) {
  uint64_t dense = 1;
  for (int axis = type->rank - 1; axis >= 0; axis--) {
    int64_t stride = tensor->strides ? tensor->strides[axis] : (int64_t)dense;
    if (type->strides[axis] != HY_DYNAMIC && type->strides[axis] != stride && tensor->shape[axis] != 1)
      return hy_tensor_is_empty(tensor);
    dense *= (uint64_t)tensor->shape[axis];
  }
  return true;
}

static bool tensor_fits(const HyFormal *formal, const DLTensor *tensor) {
  const HyArgument *type = &formal->type;
  if (!tensor || tensor->ndim != type->rank || !hy_same_dlpack(tensor->dtype, formal->dtype) ||
      (!hy_is_on_host(tensor) && !hy_is_on_gpu(tensor)) || (type->rank > 0 && !tensor->shape))
    return false;
  for (int axis = 0; axis < type->rank; axis++)
    if (type->sizes[axis] == HY_DYNAMIC ? tensor->shape[axis] < 0 : tensor->shape[axis] != type->sizes[axis])
      return false;
  return type->is_strided ? strides_fit(type, tensor) : hy_tensor_is_contiguous(tensor);
}

static hybrid_value_kind weak_kind(HyDtype dtype) {
  if (dtype == HY_BOOL)
    return HYBRID_VALUE_BOOL;
  return dtype == HY_INT64 ? HYBRID_VALUE_INT : HYBRID_VALUE_FLOAT;
}

bool hy_formal_accepts(const HyFormal *formal, const hybrid_value *value) {
  switch (formal->type.kind) {
  case HY_ARGUMENT_TENSOR:
    return value->kind == HYBRID_VALUE_TENSOR && tensor_fits(formal, value->as.tensor);
  case HY_ARGUMENT_WEAK:
    return value->kind == weak_kind(formal->type.dtype);
  case HY_ARGUMENT_SCALAR:
    return value->kind == HYBRID_VALUE_SCALAR && hy_same_dlpack(value->as.scalar.dtype, formal->dtype);
  case HY_ARGUMENT_CONSTANT:
    return hy_constant_equals(&formal->type.constant, value);
  default:
    return value->kind == HYBRID_VALUE_DEFAULT;
  }
}

static int64_t size_of(const hybrid_value *arguments, HyAxis axis) {
  return arguments[axis.formal].as.tensor->shape[axis.axis];
}

/* False with the first argument that does not fit, and the axis at fault if a named size is, or else -1. */
static bool fits(const HyPrototype *prototype, const hybrid_value *arguments, size_t count, HyAxis *misfit) {
  for (int position = 0; position < prototype->formals.count; position++) {
    const HyFormal *formal = &prototype->formals.items[position];
    *misfit = (HyAxis){position, -1};
    if (!hy_formal_accepts(formal, hy_value_at(arguments, count, position)))
      return false;
    for (misfit->axis = 0; misfit->axis < formal->type.rank; misfit->axis++)
      if (formal->type.size_names[misfit->axis] &&
          size_of(arguments, *misfit) != size_of(arguments, formal->equal_to[misfit->axis]))
        return false;
  }
  return true;
}

bool hy_prototype_accepts(const HyPrototype *prototype, const hybrid_value *arguments, size_t count) {
  HyAxis misfit;
  return count <= (size_t)prototype->formals.count && fits(prototype, arguments, count, &misfit);
}

static hybrid_status refuse_type(const HyPrototype *prototype, const HyFormal *formal, const hybrid_value *value) {
  HyArena arena = {0};
  HyArgument given;
  HyRefusal refusal = hy_argument_from_value(&arena, value, &given);
  if (!refusal.status) {
    HyText text = {.arena = &arena};
    hy_append(&text, "was compiled as ");
    hy_append_argument(&text, &formal->type);
    hy_append(&text, ", but is %s", given.kind == HY_ARGUMENT_DEFAULT ? "missing" : "");
    if (given.kind != HY_ARGUMENT_DEFAULT)
      hy_append_argument(&text, &given);
    bool is_same_kind = given.kind == formal->type.kind && given.kind != HY_ARGUMENT_WEAK;
    refusal = (HyRefusal){is_same_kind ? HYBRID_VALUE_ERROR : HYBRID_TYPE_ERROR, text.data};
  }
  hy_prototype_fail(prototype, refusal.status, "argument '%s' %s", formal->name, refusal.cause);
  hy_arena_free(&arena);
  return refusal.status;
}

hybrid_status hy_prototype_check(const HyPrototype *prototype, const hybrid_value *arguments, size_t count) {
  if (count > (size_t)prototype->formals.count)
    return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, "'%s' takes %d arguments, but %zu were given",
                             prototype->name, prototype->formals.count, count);
  HyAxis misfit;
  if (fits(prototype, arguments, count, &misfit))
    return HYBRID_OK;
  const HyFormal *formal = &prototype->formals.items[misfit.formal];
  if (misfit.axis < 0)
    return refuse_type(prototype, formal, hy_value_at(arguments, count, misfit.formal));
  HyAxis first = formal->equal_to[misfit.axis];
  return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "size %s is %" PRId64 " in '%s', but %" PRId64 " in '%s'",
                           formal->type.size_names[misfit.axis], size_of(arguments, first),
                           prototype->formals.items[first.formal].name, size_of(arguments, misfit), formal->name);
}

/* Writes */

/* The tensors of a call, numbered: the parameters, then the results. */
typedef struct Tensors {
  const HyPrototype *prototype;
  const hybrid_value *arguments;
  const DLTensor *outputs;
  bool strides_count_bytes;
} Tensors;

/* False if there is no tensor with that number. */
static bool find_footprint(const Tensors *tensors, int number, HyFootprint *footprint) {
  int result = number - tensors->prototype->formals.count;
  if (result < 0 ? tensors->prototype->formals.items[number].type.kind != HY_ARGUMENT_TENSOR
                 : !hy_result_is_new(tensors->prototype, result))
    return false;
  const DLTensor *tensor = result < 0 ? tensors->arguments[number].as.tensor : &tensors->outputs[result];
  hy_footprint_of(tensor, tensors->strides_count_bytes ? 1 : tensor->dtype.bits / 8, footprint);
  return true;
}

static const char *describe(HyArena *arena, const HyPrototype *prototype, int number) {
  if (number < prototype->formals.count)
    return hy_format(arena, "argument '%s'", prototype->formals.items[number].name);
  return hy_format(arena, "output %d", number - prototype->formals.count);
}

static hybrid_status refuse_overlap(const HyPrototype *prototype, int written, int other, HyOverlap overlap) {
  HyArena arena = {0};
  const char *verb = overlap == HY_OVERLAPS ? "overlaps" : "has strides too intricate to rule out an overlap with";
  hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "%s is written, but %s %s; pass a copy",
                    describe(&arena, prototype, written), verb,
                    other == written ? "itself" : describe(&arena, prototype, other));
  hy_arena_free(&arena);
  return HYBRID_VALUE_ERROR;
}

/* The number of the first tensor that is the same array. */
static int original_of(const HyPrototype *prototype, int number) {
  return number < prototype->formals.count ? number - prototype->formals.items[number].type.alias_distance : number;
}

static hybrid_status check_aliases(const HyPrototype *prototype, const hybrid_value *arguments) {
  for (int position = 0; position < prototype->formals.count; position++) {
    int first = original_of(prototype, position);
    if (first != position && !hy_are_one_array(arguments[first].as.tensor, arguments[position].as.tensor))
      return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR,
                               "this code was selected for one array as both '%s' and '%s'; select again for two",
                               prototype->formals.items[first].name, prototype->formals.items[position].name);
  }
  return HYBRID_OK;
}

hybrid_status hy_prototype_check_writes(const HyPrototype *prototype, const hybrid_value *arguments,
                                        const DLTensor *outputs, bool strides_count_bytes, bool allows_aliases) {
  Tensors tensors = {prototype, arguments, outputs, strides_count_bytes};
  int count = prototype->formals.count + (outputs ? prototype->results.count : 0);
  for (int written = 0; written < count; written++) {
    bool is_argument = written < prototype->formals.count;
    HyFootprint footprint, other_footprint;
    if ((is_argument && !prototype->formals.items[written].is_written) ||
        !find_footprint(&tensors, written, &footprint))
      continue;
    if (is_argument && arguments[written].read_only)
      return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "argument '%s' is written, but is read-only; pass a copy",
                               prototype->formals.items[written].name);
    for (int other = 0; other < count; other++) {
      HyOverlap overlap = HY_DISJOINT;
      if (other == written)
        overlap = hy_self_overlap(&footprint);
      else if ((!allows_aliases || original_of(prototype, other) != original_of(prototype, written)) &&
               find_footprint(&tensors, other, &other_footprint))
        overlap = hy_overlap(&footprint, &other_footprint);
      if (overlap != HY_DISJOINT)
        return refuse_overlap(prototype, written, other, overlap);
    }
  }
  return allows_aliases ? check_aliases(prototype, arguments) : HYBRID_OK;
}
