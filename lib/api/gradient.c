/* Gradients of programs and of kernels. */
#include "api/gradient.h"

#include "api/error.h"
#include "api/fork.h"
#include "api/kernel.h"
#include "ir/diagnostics.h"
#include "pipeline/pipelines.h"

#include <string.h>

static MlirOperation function_of(const hybrid_program *program) {
  return mlirBlockGetFirstOperation(hy_body(program->module));
}

static bool is_float_tensor(const HyArgument *type) {
  return type->kind == HY_ARGUMENT_TENSOR && hy_dtype_is_float(type->dtype);
}

/* From the positions of parameters to those of the function's arguments. */
static hybrid_status find_wanted(HyArena *arena, const HyPrototype *prototype, const HyVjpRequest *asked,
                                 HyVjpRequest *request) {
  HY_EACH (position, asked->wanted) {
    if (*position < 0 || *position >= prototype->formals.count)
      return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' has no parameter at position %d", prototype->name,
                               *position);
    const HyFormal *formal = &prototype->formals.items[*position];
    if (!is_float_tensor(&formal->type))
      return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, "'%s' is not a tensor of floats, so it has no gradient",
                               formal->name);
    HY_EACH (earlier, request->wanted)
      if (*earlier == formal->slot)
        return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "the gradient of '%s' is asked for twice",
                                 formal->name);
    HY_PUSH(arena, &request->wanted, formal->slot);
  }
  return HYBRID_OK;
}

static hybrid_status refuse_companion(HyArena *arena, const HyPrototype *prototype, const char *name,
                                      const HyArgument *given, HyReturned due) {
  HyText text = {.arena = arena};
  hy_append_argument(&text, given);
  return hy_prototype_fail(prototype, given->kind == HY_ARGUMENT_TENSOR ? HYBRID_VALUE_ERROR : HYBRID_TYPE_ERROR,
                           "'%s' must be a %s tensor of rank %d, as the result is, but it is %s", name,
                           hy_dtype_name(due.dtype), due.rank,
                           given->kind == HY_ARGUMENT_DEFAULT ? "missing" : text.data);
}

/* Numbers the companion's tensor as the function does, and gives it the type of its argument. */
static hybrid_status find_companion(HyArena *arena, const hybrid_program *program, const char *name,
                                    const HyArgument *given, HyCompanion *companion) {
  const HyPrototype *prototype = program->prototype;
  MlirBlock body = hy_body(function_of(program));
  int position = companion->tensor;
  if (position < 0
          ? ~position >= prototype->formals.count || prototype->formals.items[~position].type.kind != HY_ARGUMENT_TENSOR
          : position >= prototype->results.count)
    return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' has no tensor that goes with '%s'", prototype->name,
                             name);
  const HyFormal *formal = position < 0 ? &prototype->formals.items[~position] : NULL;
  HyReturned due = formal ? (HyReturned){formal->type.dtype, formal->type.rank} : prototype->results.items[position];
  if (!hy_dtype_is_float(due.dtype))
    return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, "'%s' must be None, since the result holds %s", name,
                             hy_dtype_name(due.dtype));
  if (given->kind != HY_ARGUMENT_TENSOR || given->dtype != due.dtype || given->rank != due.rank)
    return refuse_companion(arena, prototype, name, given, due);
  MlirValue tensor =
      formal ? mlirBlockGetArgument(body, formal->slot) : hy_operand(mlirBlockGetTerminator(body), position);
  MlirAttribute layout = given->is_strided && given->rank
                             ? mlirStridedLayoutAttrGet(program->context, 0, given->rank, given->strides)
                             : (MlirAttribute){NULL};
  companion->tensor = formal ? ~formal->slot : position;
  companion->type =
      mlirMemRefTypeGet(hy_element_type(hy_type(tensor)), given->rank, given->sizes, layout, (MlirAttribute){NULL});
  return HYBRID_OK;
}

/* Replaces the function, and updates all of the prototype but the new parameters. */
static hybrid_status differentiate(HyArena *arena, hybrid_program *program, const HyVjpRequest *request) {
  HyPrototype *prototype = program->prototype;
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, program->context);
  MlirOperation gradient = hy_vjp(arena, function_of(program), request);
  bool is_made = gradient.ptr && (!hy_verifies_passes() || mlirOperationVerify(gradient));
  hy_messages_stop(&messages, program->context);
  if (!is_made)
    return hy_messages_fail(&messages, &prototype->sources, HYBRID_VALUE_ERROR);
  prototype->name = hy_format(&prototype->arena, "%s", hy_text_attr(gradient, HY_ATTR_SYM_NAME));
  prototype->results.count = 0;
  prototype->returns_tuple = true;
  HY_EACH (slot, request->wanted)
    HY_EACH (formal, prototype->formals)
      if (formal->slot == *slot)
        HY_PUSH(&prototype->arena, &prototype->results,
                (HyReturned){formal->type.dtype, formal->type.rank, -1, prototype->results.count});
  HY_EACH (formal, prototype->formals)
    formal->is_written = false;
  return HYBRID_OK;
}

static hybrid_status take_step(HyArena *arena, hybrid_program *program, const HyDerivation *step,
                               const HyArgument *given) {
  HyPrototype *prototype = program->prototype;
  if (step->result_count >= 0 && step->result_count != prototype->results.count)
    return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' returns %d tensor%s, but 'dout' holds %d",
                             prototype->name, prototype->results.count, prototype->results.count == 1 ? "" : "s",
                             step->result_count);
  HyVjpRequest request = {0};
  hybrid_status status = find_wanted(arena, prototype, &step->request, &request);
  int seeds = step->request.seeds.count;
  for (int i = 0; !status && i < step->count; i++) {
    HyCompanion companion = i < seeds ? step->request.seeds.items[i] : step->request.saved.items[i - seeds];
    status = find_companion(arena, program, step->names[i], &given[i], &companion);
    HY_PUSH(arena, i < seeds ? &request.seeds : &request.saved, companion);
  }
  status = status ? status : differentiate(arena, program, &request);
  for (int i = 0; !status && i < step->count; i++)
    HY_PUSH(&prototype->arena, &prototype->formals,
            (HyFormal){hy_format(&prototype->arena, "%s", step->names[i]),
                       hy_argument_copy(&prototype->arena, &given[i]), prototype->argument_slots + i});
  hy_prototype_finish(prototype);
  return status;
}

hybrid_status hy_derive(hybrid_program *program, const HyDerivation *derivation, HyArguments arguments) {
  hybrid_status status = derivation->earlier ? hy_derive(program, derivation->earlier, arguments) : HYBRID_OK;
  if (status)
    return status;
  HyArena arena = {0};
  HyArgument *given = HY_NEW(&arena, HyArgument, derivation->count);
  for (int i = 0, at = derivation->first; i < derivation->count; i++, at++)
    given[i] = at < arguments.count ? arguments.items[at] : (HyArgument){.kind = HY_ARGUMENT_DEFAULT};
  status = take_step(&arena, program, derivation, given);
  hy_arena_free(&arena);
  return status;
}

bool hybrid_private_program_reads(const hybrid_program *program, size_t position) {
  HyArena arena = {0};
  MlirValue argument =
      mlirBlockGetArgument(hy_body(function_of(program)), program->prototype->formals.items[position].slot);
  HyOps users = hy_users(&arena, argument);
  bool reads = false;
  HY_EACH (user, users)
    reads |= hy_is(*user, HY_HYBRID_LOAD);
  hy_arena_free(&arena);
  return reads;
}

/* Kernels */

static HyDerivation *copy_derivation(HyArena *arena, const HyDerivation *source) {
  HyDerivation *copy = hy_copy(arena, source, sizeof *source);
  copy->earlier = source->earlier ? copy_derivation(arena, source->earlier) : NULL;
  copy->request = (HyVjpRequest){0};
  HY_EACH (position, source->request.wanted)
    HY_PUSH(arena, &copy->request.wanted, *position);
  HY_EACH (seed, source->request.seeds)
    HY_PUSH(arena, &copy->request.seeds, *seed);
  HY_EACH (saved, source->request.saved)
    HY_PUSH(arena, &copy->request.saved, *saved);
  copy->name = hy_format(arena, "%s", source->name);
  copy->names = HY_NEW(arena, const char *, copy->count);
  for (int i = 0; i < copy->count; i++)
    copy->names[i] = hy_companion_name(arena, &copy->request, i);
  return copy;
}

hybrid_kernel *hybrid_private_kernel_vjp(const hybrid_kernel *kernel, const HyGradientChoice *choice) {
  HyArena arena = {0};
  HyDerivation step = {.earlier = kernel->derivation,
                       .result_count = choice->result_count,
                       .first = (int)hybrid_kernel_parameter_count(kernel),
                       .count = choice->seeds.count + choice->saved.count,
                       .name = hy_format(&arena, "%s_vjp", hybrid_kernel_name(kernel))};
  HY_EACH (position, choice->wanted)
    HY_PUSH(&arena, &step.request.wanted, *position);
  HY_EACH (tensor, choice->seeds)
    HY_PUSH(&arena, &step.request.seeds, (HyCompanion){*tensor});
  HY_EACH (tensor, choice->saved)
    HY_PUSH(&arena, &step.request.saved, (HyCompanion){*tensor});
  hybrid_kernel *gradient = hybrid_private_kernel_configure(kernel, &kernel->settings);
  gradient->derivation = copy_derivation(&gradient->arena, &step);
  hy_arena_free(&arena);
  return gradient;
}

/* Programs */

static void copy_prototype(HyPrototype *copy, const HyPrototype *source) {
  copy->name = hy_format(&copy->arena, "%s", source->name);
  copy->file = hy_format(&copy->arena, "%s", source->file);
  copy->line = source->line;
  HY_EACH (shared, source->sources)
    hy_sources_add(&copy->arena, &copy->sources, *shared);
  HY_EACH (formal, source->formals)
    HY_PUSH(&copy->arena, &copy->formals,
            (HyFormal){hy_format(&copy->arena, "%s", formal->name), hy_argument_copy(&copy->arena, &formal->type),
                       formal->slot});
  hy_prototype_finish(copy);
}

/* The copy has a context of its own, which the module reaches as text. */
static hybrid_status copy_program(hybrid_program *program, hybrid_program *copy) {
  char *text = NULL;
  hybrid_status status = hybrid_program_emit(program, HYBRID_STAGE_HYBRID, true, NULL, &text);
  if (status)
    return status;
  hy_block_fork();
  copy->module = mlirOperationCreateParse(copy->context, hy_ref(text), hy_ref(program->prototype->file));
  hy_allow_fork();
  hybrid_text_destroy(text);
  copy_prototype(copy->prototype, program->prototype);
  return copy->module.ptr ? HYBRID_OK : hy_fail(HYBRID_RUNTIME_ERROR, "the program could not be copied");
}

static hybrid_status differentiate_as_asked(HyArena *arena, hybrid_program *program,
                                            const hybrid_vjp_options *options) {
  HyPrototype *prototype = program->prototype;
  HyVjpRequest request = hy_whole_request(arena, function_of(program));
  hybrid_status status = HYBRID_OK;
  if (options->wanted) {
    HyVjpRequest asked = {0};
    for (size_t i = 0; i < options->wanted_count; i++)
      HY_PUSH(arena, &asked.wanted, options->wanted[i] > INT32_MAX ? INT32_MAX : (int)options->wanted[i]);
    request.wanted.count = 0;
    status = find_wanted(arena, prototype, &asked, &request);
  }
  status = status ? status : differentiate(arena, program, &request);
  for (int i = 0; !status && i < request.seeds.count; i++)
    hy_read_formal(prototype, arena, function_of(program), prototype->argument_slots + i);
  hy_prototype_finish(prototype);
  return status;
}

hybrid_status hybrid_program_vjp(hybrid_program *program, const hybrid_vjp_options *options,
                                 hybrid_program **gradient) {
  if (!hy_clear_result(gradient) || !program)
    return HY_FAIL_NULL();
  hybrid_vjp_options chosen = HYBRID_VJP_OPTIONS;
  hybrid_status status = hy_read_options(options, &chosen);
  if (status)
    return status;
  hy_block_fork();
  hybrid_program *created = hy_program_create();
  hy_allow_fork();
  status = copy_program(program, created);
  if (!status) {
    HyArena arena = {0};
    hy_block_fork();
    status = differentiate_as_asked(&arena, created, &chosen);
    hy_allow_fork();
    hy_arena_free(&arena);
  }
  if (status)
    hybrid_program_destroy(created);
  else
    *gradient = created;
  return status;
}
