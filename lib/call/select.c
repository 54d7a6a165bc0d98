/* Which code a call gets: code for its own shapes at first, and more general code once they keep changing. */
#include "api/error.h"
#include "api/fork.h"
#include "api/kernel.h"
#include "api/program.h"
#include "call/aliases.h"
#include "call/devices.h"
#include "load/loaded.h"

#include <string.h>

/* How many members of a family get code of their own. A family is the calls that differ only in sizes, in strides other
 * than 1, and in integers. */
enum { SPECIALISED_VARIANTS = 6 };

/* Code for open sizes takes them for long ones. So in a large call a short axis, other than the first, stays fixed
 * until the family has grown to MOST_VARIANTS. */
enum { SHORT_AXIS = 16, LARGE_TENSOR = 1 << 16, MOST_VARIANTS = 32 };

typedef HY_LIST(const HyPrototype *) Family;

static const HyArgument weak_integer = {.kind = HY_ARGUMENT_WEAK, .dtype = HY_INT64};

static bool has_options(const HyVariant *variant, const hybrid_compile_options *options) {
  if (variant->target != options->target || variant->is_deterministic != options->deterministic ||
      variant->executable->defers_checks != options->defer_checks)
    return false;
  if (variant->schedule && options->schedule ? strcmp(variant->schedule, options->schedule) != 0
                                             : variant->schedule != options->schedule)
    return false;
  return options->processor ? strcmp(variant->processor, options->processor) == 0 : !*variant->processor;
}

/* Code that does not know of a unit stride would be right, but much slower. */
static bool hides_unit_stride(const HyPrototype *prototype, const hybrid_value *arguments) {
  for (int position = 0; position < prototype->formals.count; position++) {
    const HyArgument *type = &prototype->formals.items[position].type;
    for (int axis = 0; type->is_strided && axis < type->rank; axis++) {
      const DLTensor *tensor = arguments[position].as.tensor;
      if (!tensor->strides ||
          (type->strides[axis] == HY_DYNAMIC && tensor->strides[axis] == 1 && tensor->shape[axis] > 1))
        return true;
    }
  }
  return false;
}

static bool is_large_call(const hybrid_value *values, size_t count) {
  for (size_t position = 0; position < count; position++) {
    const DLTensor *tensor = values[position].kind == HYBRID_VALUE_TENSOR ? values[position].as.tensor : NULL;
    double elements = 1;
    for (int axis = 0; tensor && axis < tensor->ndim; axis++)
      elements *= (double)tensor->shape[axis];
    if (elements >= LARGE_TENSOR)
      return true;
  }
  return false;
}

static bool hides_short_axis(const HyPrototype *prototype, const hybrid_value *arguments, size_t count) {
  for (int position = 0; position < prototype->formals.count; position++) {
    const HyArgument *type = &prototype->formals.items[position].type;
    for (int axis = 1; axis < type->rank; axis++)
      if (type->sizes[axis] == HY_DYNAMIC && arguments[position].as.tensor->shape[axis] <= SHORT_AXIS)
        return is_large_call(arguments, count);
  }
  return false;
}

/* The GPUs of one machine need not be alike. */
static hybrid_compile_options for_device(hybrid_compile_options options, const hybrid_value *arguments, size_t count) {
  if (options.target == HYBRID_TARGET_CUDA && !options.processor)
    options.processor = hy_architecture_for(hy_device_of_values(arguments, count));
  return options;
}

static bool is_loaded(const hybrid_kernel *kernel) {
  return kernel->outline && kernel->outline->loaded.count && !kernel->derivation;
}

const hybrid_executable *hybrid_private_kernel_find(const hybrid_kernel *kernel, const hybrid_value *arguments,
                                                    size_t count, const hybrid_compile_options *options) {
  if (is_loaded(kernel) && !options->schedule)
    return hy_find_loaded(kernel, arguments, count, options->target);
  hybrid_compile_options chosen = for_device(*options, arguments, count);
  for (const HyVariant *variant = kernel->variants; variant; variant = variant->next) {
    const HyPrototype *prototype = variant->executable->prototype;
    if (hy_prototype_accepts(prototype, arguments, count) && has_options(variant, &chosen) &&
        !hides_unit_stride(prototype, arguments) &&
        (!hy_kernel_takes_aliases(kernel) || hy_aliases_fit(prototype, arguments)) &&
        (variant->takes_short_axes || !hides_short_axis(prototype, arguments, count)) &&
        (!variant->tuned.count || !hy_is_among_shapes(variant->tuned, arguments, count)))
      return variant->executable;
  }
  return NULL;
}

static bool same_layout(const HyArgument *a, const HyArgument *b) {
  if (a->kind != b->kind || a->dtype != b->dtype || a->rank != b->rank || a->is_strided != b->is_strided)
    return false;
  for (int axis = 0; a->is_strided && axis < a->rank; axis++)
    if ((a->strides[axis] == 1) != (b->strides[axis] == 1))
      return false;
  return true;
}

static bool is_related(const HyPrototype *prototype, HyArguments arguments, const hybrid_value *values, size_t count) {
  for (int position = 0; position < arguments.count; position++) {
    const HyFormal *formal = &prototype->formals.items[position];
    const HyArgument *argument = &arguments.items[position];
    bool related = argument->kind == HY_ARGUMENT_TENSOR
                       ? same_layout(&formal->type, argument)
                       : (formal->type.is_specialised && argument->is_specialised) ||
                             hy_formal_accepts(formal, hy_value_at(values, count, position));
    if (!related)
      return false;
  }
  return true;
}

/* Leaves to run time whatever differs from an earlier call's. */
static void widen(HyArgument *argument, const HyArgument *earlier, bool keeps_short) {
  if (argument->is_specialised &&
      (earlier->kind == HY_ARGUMENT_WEAK || earlier->constant.integer != argument->constant.integer))
    *argument = weak_integer;
  for (int axis = 0; axis < argument->rank; axis++) {
    if (argument->sizes[axis] != earlier->sizes[axis] && !(keeps_short && axis && argument->sizes[axis] <= SHORT_AXIS))
      argument->sizes[axis] = HY_DYNAMIC;
    if (argument->is_strided && argument->strides[axis] != earlier->strides[axis])
      argument->strides[axis] = HY_DYNAMIC;
  }
}

static bool always_equal(Family family, const hybrid_value *values, HyAxis a, HyAxis b) {
  HY_EACH (member, family) {
    const HyFormal *first = &(*member)->formals.items[a.formal], *second = &(*member)->formals.items[b.formal];
    int64_t size = first->type.sizes[a.axis];
    HyAxis x = first->equal_to[a.axis], y = second->equal_to[b.axis];
    if (size != second->type.sizes[b.axis] || (size == HY_DYNAMIC && (x.formal != y.formal || x.axis != y.axis)))
      return false;
  }
  return values[a.formal].as.tensor->shape[a.axis] == values[b.formal].as.tensor->shape[b.axis];
}

/* Sizes that have changed together get one name, from which the compiler can prove indices and fuse loops. */
static void name_sizes(HyArena *arena, Family family, HyArguments arguments, const hybrid_value *values) {
  HY_LIST(HyAxis) named = {0};
  for (int position = 0; position < arguments.count; position++)
    for (int axis = 0; axis < arguments.items[position].rank; axis++) {
      if (arguments.items[position].sizes[axis] != HY_DYNAMIC)
        continue;
      HyAxis own = {position, axis};
      int name = 0;
      while (name < named.count && !always_equal(family, values, named.items[name], own))
        name++;
      if (name == named.count)
        HY_PUSH(arena, &named, own);
      arguments.items[position].size_names[axis] = hy_format(arena, "N%d", name);
    }
}

/* False while the family is still small, and for a shape that has been tuned. It sets `*tuned` to all such shapes. */
static bool generalise(HyArena *arena, const hybrid_kernel *kernel, const hybrid_compile_options *options,
                       HyArguments arguments, const hybrid_value *values, size_t count, HyShapeDigests *tuned) {
  Family family = {0};
  for (const HyVariant *variant = kernel->variants; variant; variant = variant->next)
    if (has_options(variant, options) && is_related(variant->executable->prototype, arguments, values, count))
      HY_PUSH(arena, &family, variant->executable->prototype);
  if (family.count < SPECIALISED_VARIANTS)
    return false;
  HyShapeDigests shapes = options->schedule ? (HyShapeDigests){0} : hy_tuned_shapes(arena, hybrid_kernel_name(kernel));
  if (hy_is_among_shapes(shapes, values, count))
    return false;
  *tuned = shapes;
  HY_EACH (member, family)
    for (int position = 0; position < arguments.count; position++)
      widen(&arguments.items[position], &(*member)->formals.items[position].type,
            family.count < MOST_VARIANTS && is_large_call(values, count));
  name_sizes(arena, family, arguments, values);
  return true;
}

void hy_forget_numbers(HyArguments arguments) {
  HY_EACH (argument, arguments) {
    if (argument->is_specialised)
      *argument = weak_integer;
    for (int axis = 0; axis < argument->rank; axis++) {
      argument->sizes[axis] = HY_DYNAMIC;
      if (argument->strides[axis] != 1)
        argument->strides[axis] = HY_DYNAMIC;
    }
  }
}

static HyVariant *new_variant(hybrid_kernel *kernel, const hybrid_compile_options *options,
                              hybrid_executable *executable) {
  HyVariant *variant = HY_NEW(&kernel->arena, HyVariant, 1);
  variant->target = options->target;
  variant->is_deterministic = options->deterministic;
  variant->processor = hy_format(&kernel->arena, "%s", options->processor ? options->processor : "");
  variant->schedule = options->schedule ? hy_format(&kernel->arena, "%s", options->schedule) : NULL;
  variant->executable = executable;
  executable->owner = kernel;
  return variant;
}

void hy_kernel_prefer(hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                      const hybrid_compile_options *options, hybrid_executable *executable) {
  hybrid_compile_options chosen = for_device(*options, arguments, count);
  executable->defers_checks = options->defer_checks;
  hy_block_fork();
  pthread_mutex_lock(&kernel->compiling);
  HyVariant *variant = new_variant(kernel, &chosen, executable);
  variant->next = kernel->variants;
  kernel->variants = variant;
  pthread_mutex_unlock(&kernel->compiling);
  hy_allow_fork();
}

static void add_variant(hybrid_kernel *kernel, const hybrid_compile_options *options, HyShapeDigests tuned,
                        hybrid_executable *executable, bool takes_short_axes) {
  HyVariant *variant = new_variant(kernel, options, executable);
  variant->takes_short_axes = takes_short_axes;
  HY_EACH (shape, tuned)
    HY_PUSH(&kernel->arena, &variant->tuned, *shape);
  HyVariant *_Atomic *end = &kernel->variants;
  while (*end)
    end = &(*end)->next;
  *end = variant;
}

/* Threads that need the same code at once wait for the first, and share its result. */
static hybrid_status compile_variant(hybrid_kernel *kernel, hybrid_program *program, const hybrid_value *arguments,
                                     size_t count, const hybrid_compile_options *options, HyShapeDigests tuned,
                                     const hybrid_executable **executable) {
  HyJob job;
  hybrid_status status = hy_job_begin(&job, program, options);
  if (status)
    return status;
  pthread_mutex_lock(&kernel->compiling);
  *executable = hybrid_private_kernel_find(kernel, arguments, count, options);
  if (!*executable) {
    hybrid_executable *compiled = NULL;
    status = hy_job_compile(&job, &compiled);
    if (!status)
      add_variant(kernel, options, tuned, compiled,
                  kernel->settings.is_dynamic || hides_short_axis(compiled->prototype, arguments, count));
    *executable = compiled;
  }
  pthread_mutex_unlock(&kernel->compiling);
  return hy_job_end(&job, status);
}

/* `is_general` says whether sizes may be left to run time, and then whether they were. */
static hybrid_status make_variant(hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                  const hybrid_compile_options *options, bool *is_general,
                                  const hybrid_executable **executable) {
  HyArena arena = {0};
  HyArguments types = {0};
  HyShapeDigests tuned = {0};
  hybrid_program *program = NULL;
  hybrid_status status = hy_kernel_describe(&arena, kernel, arguments, count, &types);
  if (!status && kernel->settings.is_dynamic)
    hy_forget_numbers(types);
  *is_general = *is_general && !status && !kernel->settings.is_dynamic &&
                generalise(&arena, kernel, options, types, arguments, count, &tuned);
  if (!status)
    status = hy_kernel_emit_for_call(kernel, types, arguments, false, &program);
  if (!status) {
    program->device = hy_device_of_values(arguments, count);
    status = compile_variant(kernel, program, arguments, count, options, tuned, executable);
  }
  hybrid_program_destroy(program);
  hy_arena_free(&arena);
  return status;
}

hybrid_status hybrid_kernel_select(hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                   const hybrid_compile_options *options, const hybrid_executable **executable) {
  if (!hy_clear_result(executable) || !kernel || (count > 0 && !arguments))
    return HY_FAIL_NULL();
  hybrid_compile_options chosen;
  hybrid_status status = hy_read_compile_options(options, &chosen);
  if (status)
    return status;
  chosen = for_device(chosen, arguments, count);
  *executable = hybrid_private_kernel_find(kernel, arguments, count, &chosen);
  if (*executable)
    return HYBRID_OK;
  if (is_loaded(kernel) && !chosen.schedule)
    return hy_refuse_loaded(kernel, arguments, count);
  bool is_general = true;
  status = make_variant(kernel, arguments, count, &chosen, &is_general, executable);
  /* A step may be legal only for the sizes at hand. Each shape then keeps getting code of its own. */
  if (status == HYBRID_VALUE_ERROR && is_general && chosen.schedule)
    status = make_variant(kernel, arguments, count, &chosen, &(bool){false}, executable);
  return status;
}
