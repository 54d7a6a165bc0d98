/* Kernels that are derived from another anew for each set of arguments. */
#include "api/error.h"
#include "api/gradient.h"
#include "api/kernel.h"
#include "ir/tensor_type.h"

static MlirType type_of(MlirValue model, const HyArgument *given) {
  return hy_tensor_type(hy_element_type(hy_type(model)), given->dtype, given->rank, given->sizes,
                        given->is_strided ? given->strides : NULL);
}

static hybrid_status refuse_companion(HyArena *arena, const HyPrototype *prototype, const char *name,
                                      const HyArgument *given, HyReturned due, const char *model) {
  HyText text = {.arena = arena};
  hy_append_argument(&text, given);
  return hy_prototype_fail(prototype, given->kind == HY_ARGUMENT_TENSOR ? HYBRID_VALUE_ERROR : HYBRID_TYPE_ERROR,
                           "'%s' must be a %s tensor of rank %d, as the %s is, but it is %s", name,
                           hy_dtype_name(due.dtype), due.rank, model,
                           given->kind == HY_ARGUMENT_DEFAULT ? "missing" : text.data);
}

/* Numbers a tensor of floats as the function does, and describes it. `name` is what goes with it. */
static hybrid_status find_tensor(const HyPrototype *prototype, const char *name, int *number, HyReturned *type) {
  int position = *number;
  if (position < 0
          ? ~position >= prototype->formals.count || prototype->formals.items[~position].type.kind != HY_ARGUMENT_TENSOR
          : position >= prototype->results.count)
    return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' has no tensor that goes with '%s'", prototype->name,
                             name);
  const HyFormal *formal = position < 0 ? &prototype->formals.items[~position] : NULL;
  *type = formal ? (HyReturned){formal->type.dtype, formal->type.rank} : prototype->results.items[position];
  *number = formal ? ~formal->slot : position;
  if (!hy_has_gradient(type->dtype))
    return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, "'%s' must be None, since the %s holds %s", name,
                             formal ? "argument" : "result", hy_dtype_name(type->dtype));
  return HYBRID_OK;
}

/* Also gives the companion the type of its argument. */
static hybrid_status find_companion(HyArena *arena, const hybrid_program *program, const char *name,
                                    const HyArgument *given, HyCompanion *companion) {
  HyReturned due = {0};
  hybrid_status status = find_tensor(program->prototype, name, &companion->tensor, &due);
  if (status)
    return status;
  int number = companion->tensor;
  if (given->kind != HY_ARGUMENT_TENSOR || given->dtype != due.dtype || given->rank != due.rank)
    return refuse_companion(arena, program->prototype, name, given, due, number < 0 ? "argument" : "result");
  MlirBlock body = hy_body(hy_program_function(program));
  MlirValue tensor =
      number < 0 ? mlirBlockGetArgument(body, ~number) : hy_operand(mlirBlockGetTerminator(body), number);
  companion->type = type_of(tensor, given);
  companion->cut_to = due.cut_to;
  return HYBRID_OK;
}

static hybrid_status step_to_gradient(HyArena *arena, hybrid_program *program, const HyDerivation *step,
                                      const HyArgument *given) {
  const HyDerivedChoice *choice = &step->choice;
  HyPrototype *prototype = program->prototype;
  int shown = 0;
  HY_EACH (result, prototype->results)
    shown += result->role != HY_RETURNS_SHAPE;
  if (choice->result_count >= 0 && choice->result_count != shown)
    return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' returns %d tensor%s, but 'dout' holds %d",
                             prototype->name, shown, shown == 1 ? "" : "s", choice->result_count);
  HyVjpRequest request = {0};
  hybrid_status status = HYBRID_OK;
  for (int i = 0; !status && i < choice->parameters.count; i++)
    status = hy_vary_parameter(arena, prototype, choice->parameters.items[i], &request);
  int seeds = choice->values.count;
  for (int i = 0; !status && i < step->count; i++) {
    HyCompanion companion = {i < seeds ? choice->values.items[i] : choice->saved.items[i - seeds]};
    status = find_companion(arena, program, step->names[i], &given[i], &companion);
    HY_PUSH(arena, i < seeds ? &request.seeds : &request.saved, companion);
  }
  return status ? status : hy_take_gradient(arena, program, &request);
}

static hybrid_status step_to_tangent(HyArena *arena, hybrid_program *program, const HyDerivation *step,
                                     const HyArgument *given) {
  HyJvpRequest request = {0};
  hybrid_status status = HYBRID_OK;
  for (int i = 0; !status && i < step->count; i++) {
    HyCompanion companion = {~step->choice.parameters.items[i]};
    status = find_companion(arena, program, step->names[i], &given[i], &companion);
    HY_PUSH(arena, &request.tangents, companion);
  }
  for (int i = 0; !status && i < step->choice.values.count; i++) {
    int number = step->choice.values.items[i];
    status = find_tensor(program->prototype, "a tangent", &number, &(HyReturned){0});
    HY_PUSH(arena, &request.wanted, number);
  }
  return status ? status : hy_take_tangent(arena, program, &request);
}

static bool has_items(HyArguments arguments, int position) {
  return position < arguments.count && arguments.items[position].kind == HY_ARGUMENT_TENSOR &&
         arguments.items[position].rank > 0;
}

static hybrid_status step_to_batch(HyArena *arena, hybrid_program *program, const HyDerivation *step,
                                   HyArguments arguments) {
  HyPrototype *prototype = program->prototype;
  HyCompanions mapped = {0};
  HY_EACH (position, step->choice.parameters) {
    HyFormal *formal = &prototype->formals.items[*position];
    if (!has_items(arguments, *position))
      return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' has no axis for the batch", formal->name);
    MlirValue item = mlirBlockGetArgument(hy_body(hy_program_function(program)), formal->slot);
    HY_PUSH(arena, &mapped, (HyCompanion){~formal->slot, type_of(item, &arguments.items[*position])});
    formal->type = hy_argument_copy(&prototype->arena, &arguments.items[*position]);
  }
  return hy_take_batch(arena, program, mapped);
}

static void drop_first_axis(HyArgument *type) {
  type->rank--;
  for (int axis = 0; axis < type->rank; axis++) {
    type->sizes[axis] = type->sizes[axis + 1];
    type->size_names[axis] = type->size_names[axis + 1];
    type->strides[axis] = type->strides[axis + 1];
  }
  type->is_strided &= type->rank > 0;
}

/* The arguments as the kernel before this step sees them. */
static HyArguments before_step(HyArena *arena, const HyDerivation *step, HyArguments arguments) {
  if (step->choice.kind != HY_BATCH)
    return arguments;
  HyArguments items = {0};
  HY_EACH (argument, arguments)
    HY_PUSH(arena, &items, *argument);
  HY_EACH (position, step->choice.parameters)
    if (has_items(items, *position))
      drop_first_axis(&items.items[*position]);
  return items;
}

HyArguments hy_item_arguments(HyArena *arena, const HyDerivation *derivation, HyArguments arguments) {
  for (; derivation; derivation = derivation->earlier)
    arguments = before_step(arena, derivation, arguments);
  return arguments;
}

static hybrid_status take_step(HyArena *arena, hybrid_program *program, const HyDerivation *step,
                               HyArguments arguments) {
  if (step->choice.kind == HY_WHOLE) {
    hy_take_whole_results(program);
    return HYBRID_OK;
  }
  HyArgument *given = HY_NEW(arena, HyArgument, step->count);
  for (int i = 0, at = step->first; i < step->count; i++, at++)
    given[i] = at < arguments.count ? arguments.items[at] : (HyArgument){.kind = HY_ARGUMENT_DEFAULT};
  hybrid_status status = step->choice.kind == HY_BATCH     ? step_to_batch(arena, program, step, arguments)
                         : step->choice.kind == HY_TANGENT ? step_to_tangent(arena, program, step, given)
                                                           : step_to_gradient(arena, program, step, given);
  HyPrototype *prototype = program->prototype;
  for (int i = 0; !status && i < step->count; i++)
    HY_PUSH(&prototype->arena, &prototype->formals,
            (HyFormal){hy_format(&prototype->arena, "%s", step->names[i]),
                       hy_argument_copy(&prototype->arena, &given[i]), prototype->argument_slots + i});
  hy_prototype_finish(prototype);
  return status;
}

hybrid_status hy_derive(hybrid_program *program, const HyDerivation *derivation, HyArguments arguments) {
  HyArena arena = {0};
  hybrid_status status = HYBRID_OK;
  if (derivation->earlier)
    status = hy_derive(program, derivation->earlier, before_step(&arena, derivation, arguments));
  status = status ? status : take_step(&arena, program, derivation, arguments);
  hy_arena_free(&arena);
  return status;
}

static HyNumbers copy_numbers(HyArena *arena, HyNumbers numbers) {
  int *items = HY_NEW(arena, int, numbers.count);
  for (int i = 0; i < numbers.count; i++)
    items[i] = numbers.items[i];
  return (HyNumbers){items, numbers.count};
}

static HyDerivation *copy_derivation(HyArena *arena, const HyDerivation *source) {
  HyDerivation *copy = hy_copy(arena, source, sizeof *source);
  copy->earlier = source->earlier ? copy_derivation(arena, source->earlier) : NULL;
  copy->choice.parameters = copy_numbers(arena, source->choice.parameters);
  copy->choice.values = copy_numbers(arena, source->choice.values);
  copy->choice.saved = copy_numbers(arena, source->choice.saved);
  copy->name = hy_format(arena, "%s", source->name);
  copy->names = HY_NEW(arena, const char *, copy->count);
  for (int i = 0; i < copy->count; i++)
    copy->names[i] = hy_format(arena, "%s", source->names[i]);
  return copy;
}

static const char *name_parameter(HyArena *arena, const hybrid_kernel *kernel, const HyDerivedChoice *choice,
                                  int position) {
  if (choice->kind == HY_TANGENT)
    return hy_format(arena, "d%s", hybrid_kernel_parameter_name(kernel, (size_t)choice->parameters.items[position]));
  HyVjpRequest request = {0};
  HY_EACH (tensor, choice->values)
    HY_PUSH(arena, &request.seeds, (HyCompanion){*tensor});
  HY_EACH (tensor, choice->saved)
    HY_PUSH(arena, &request.saved, (HyCompanion){*tensor});
  return hy_companion_name(arena, &request, position);
}

static bool names_parameters(const hybrid_kernel *kernel, const HyDerivedChoice *choice) {
  HY_EACH (position, choice->parameters)
    if (*position < 0 || (size_t)*position >= hybrid_kernel_parameter_count(kernel))
      return false;
  return choice->kind != HY_BATCH || choice->parameters.count > 0;
}

hybrid_status hybrid_private_kernel_derive(const hybrid_kernel *kernel, const HyDerivedChoice *choice,
                                           hybrid_kernel **derived) {
  static const char *const suffixes[] = {
      [HY_GRADIENT] = "_vjp", [HY_TANGENT] = "_jvp", [HY_BATCH] = "_batched", [HY_WHOLE] = ""};
  if ((unsigned)choice->kind > HY_WHOLE || !names_parameters(kernel, choice))
    return hybrid_private_kernel_fail(kernel, HYBRID_VALUE_ERROR, "a kernel cannot be derived from it in this way");
  HyArena arena = {0};
  HyDerivation step = {.earlier = kernel->derivation,
                       .choice = *choice,
                       .first = (int)hybrid_kernel_parameter_count(kernel),
                       .name = hy_format(&arena, "%s%s", hybrid_kernel_name(kernel), suffixes[choice->kind])};
  if (choice->kind != HY_BATCH)
    step.count = choice->kind == HY_TANGENT ? choice->parameters.count : choice->values.count + choice->saved.count;
  step.names = HY_NEW(&arena, const char *, step.count);
  for (int i = 0; i < step.count; i++)
    step.names[i] = name_parameter(&arena, kernel, choice, i);
  *derived = hybrid_private_kernel_configure(kernel, &kernel->settings);
  (*derived)->derivation = copy_derivation(&(*derived)->arena, &step);
  hy_arena_free(&arena);
  return HYBRID_OK;
}
