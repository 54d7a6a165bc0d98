/* Gradients, tangents and batches of programs. */
#include "api/gradient.h"

#include "api/error.h"
#include "api/fork.h"
#include "autodiff/batch.h"
#include "ir/diagnostics.h"
#include "pipeline/pipelines.h"

MlirOperation hy_program_function(const hybrid_program *program) {
  return mlirBlockGetFirstOperation(hy_body(program->module));
}

hybrid_status hy_vary_parameter(HyArena *arena, const HyPrototype *prototype, int position, HyVjpRequest *request) {
  if (position < 0 || position >= prototype->formals.count)
    return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "'%s' has no parameter at position %d", prototype->name,
                             position);
  const HyFormal *formal = &prototype->formals.items[position];
  if (formal->type.kind != HY_ARGUMENT_TENSOR || !hy_has_gradient(formal->type.dtype))
    return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, "'%s' is not a tensor of floats, so it has no gradient",
                             formal->name);
  HY_EACH (earlier, request->wanted)
    if (*earlier == formal->slot)
      return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "the gradient of '%s' is asked for twice", formal->name);
  HY_PUSH(arena, &request->wanted, formal->slot);
  return HYBRID_OK;
}

/* Ends a step, to which `messages` has been listening. */
static hybrid_status finish_step(hybrid_program *program, HyMessages *messages, bool is_made) {
  HyPrototype *prototype = program->prototype;
  is_made = is_made && (!hy_verifies_passes() || mlirOperationVerify(hy_program_function(program)));
  hy_messages_stop(messages, program->context);
  if (!is_made)
    return hy_messages_fail(messages, &prototype->sources, HYBRID_VALUE_ERROR);
  prototype->name = hy_format(&prototype->arena, "%s", hy_text_attr(hy_program_function(program), HY_ATTR_SYM_NAME));
  return HYBRID_OK;
}

/* A derivative writes nothing, and returns a new tensor like each of these, which are numbered as in HyCompanion. */
static void describe_derivatives(HyPrototype *prototype, const int *models, int count) {
  const HyReturned *old = prototype->results.items;
  prototype->results = (__typeof__(prototype->results)){0};
  prototype->returns_tuple = true;
  for (int i = 0; i < count; i++) {
    HyReturned model = models[i] < 0 ? (HyReturned){0} : old[models[i]];
    HY_EACH (formal, prototype->formals)
      if (models[i] < 0 && formal->slot == ~models[i])
        model = (HyReturned){formal->type.dtype, formal->type.rank};
    HY_PUSH(&prototype->arena, &prototype->results, (HyReturned){model.dtype, model.rank, -1, i});
  }
  HY_EACH (formal, prototype->formals)
    formal->is_written = false;
}

hybrid_status hy_take_gradient(HyArena *arena, hybrid_program *program, const HyVjpRequest *request) {
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, program->context);
  hybrid_status status = finish_step(program, &messages, hy_vjp(arena, hy_program_function(program), request).ptr);
  int *models = HY_NEW(arena, int, request->wanted.count);
  for (int i = 0; i < request->wanted.count; i++)
    models[i] = ~request->wanted.items[i];
  describe_derivatives(program->prototype, models, request->wanted.count);
  return status;
}

/* The tangent of a result that is cut is cut alike, so the shapes follow the tangents. */
hybrid_status hy_take_tangent(HyArena *arena, hybrid_program *program, const HyJvpRequest *request) {
  HyPrototype *prototype = program->prototype;
  HyJvpRequest full = {request->tangents};
  int count = request->wanted.count, *cuts = HY_NEW(arena, int, count);
  HY_EACH (position, request->wanted)
    HY_PUSH(arena, &full.wanted, *position);
  for (int i = 0; i < count; i++) {
    int position = request->wanted.items[i];
    if (position >= 0 && prototype->results.items[position].cut_to) {
      cuts[i] = full.wanted.count;
      HY_PUSH(arena, &full.wanted, prototype->results.items[position].cut_to);
    }
  }
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, program->context);
  hybrid_status status = finish_step(program, &messages, hy_jvp(arena, hy_program_function(program), &full));
  describe_derivatives(prototype, full.wanted.items, full.wanted.count);
  for (int i = 0; i < count; i++)
    if ((prototype->results.items[i].cut_to = cuts[i]))
      prototype->results.items[cuts[i]].role = HY_RETURNS_SHAPE;
  return status;
}

void hy_take_whole_results(hybrid_program *program) {
  HY_EACH (result, program->prototype->results) {
    result->cut_to = 0;
    result->role = result->role == HY_RETURNS_SHAPE ? HY_RETURNS_TENSOR : result->role;
  }
  program->prototype->returns_tuple = true;
}

hybrid_status hy_take_batch(HyArena *arena, hybrid_program *program, HyCompanions mapped) {
  HyPrototype *prototype = program->prototype;
  HY_EACH (result, prototype->results)
    if (result->cut_to)
      return hy_prototype_fail(prototype, HYBRID_TYPE_ERROR, HY_CUT_RESULT_CAUSE);
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, program->context);
  HY_EACH (result, prototype->results) {
    result->rank = result->argument < 0 ? result->rank + 1 : prototype->formals.items[result->argument].type.rank;
    result->role = HY_RETURNS_TENSOR;
  }
  return finish_step(program, &messages, hy_batch(arena, hy_program_function(program), mapped));
}

bool hybrid_private_program_reads(const hybrid_program *program, size_t position) {
  HyArena arena = {0};
  MlirValue argument =
      mlirBlockGetArgument(hy_body(hy_program_function(program)), program->prototype->formals.items[position].slot);
  HyOps users = hy_users(&arena, argument);
  bool reads = false;
  HY_EACH (user, users)
    reads |= hy_is(*user, HY_HYBRID_LOAD);
  hy_arena_free(&arena);
  return reads;
}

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
  HY_EACH (result, source->results)
    HY_PUSH(&copy->arena, &copy->results, *result);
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

static HyDtype dtype_in_slot(const HyPrototype *prototype, int slot) {
  const HyFormal *formal = prototype->formals.items;
  while (formal->slot != slot)
    formal++;
  return formal->type.dtype;
}

/* The function's argument says all but whether its last axis holds the parts of complex numbers. */
static void read_companion(HyArena *arena, hybrid_program *program, int slot, HyDtype dtype) {
  HyPrototype *prototype = program->prototype;
  hy_read_formal(prototype, arena, hy_program_function(program), slot);
  HyArgument *type = &prototype->formals.items[prototype->formals.count - 1].type;
  type->dtype = dtype;
  type->rank -= hy_dtype_is_complex(dtype);
}

static hybrid_status differentiate_as_asked(HyArena *arena, hybrid_program *program, const hybrid_vjp_options *options,
                                            bool is_forward) {
  HyPrototype *prototype = program->prototype;
  HyVjpRequest request = hy_whole_request(arena, hy_program_function(program));
  hybrid_status status = HYBRID_OK;
  const HyReturned *results = prototype->results.items;
  if (options->wanted)
    request.wanted.count = 0;
  for (size_t i = 0; !status && options->wanted && i < options->wanted_count; i++)
    status = hy_vary_parameter(arena, prototype, options->wanted[i] > INT32_MAX ? INT32_MAX : (int)options->wanted[i],
                               &request);
  if (!status && is_forward) {
    HyJvpRequest mirrored = hy_mirror_request(arena, &request);
    status = hy_take_tangent(arena, program, &mirrored);
  } else if (!status) {
    status = hy_take_gradient(arena, program, &request);
  }
  for (int i = 0; !status && i < (is_forward ? request.wanted.count : request.seeds.count); i++)
    read_companion(arena, program, prototype->argument_slots + i,
                   is_forward ? dtype_in_slot(prototype, request.wanted.items[i])
                              : results[request.seeds.items[i].tensor].dtype);
  hy_prototype_finish(prototype);
  return status;
}

static hybrid_status differentiate(hybrid_program *program, const hybrid_vjp_options *options, bool is_forward,
                                   hybrid_program **derivative) {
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
    status = differentiate_as_asked(&arena, created, &chosen, is_forward);
    hy_allow_fork();
    hy_arena_free(&arena);
  }
  if (status)
    hybrid_program_destroy(created);
  else
    *derivative = created;
  return status;
}

hybrid_status hybrid_program_vjp(hybrid_program *program, const hybrid_vjp_options *options,
                                 hybrid_program **gradient) {
  return hy_clear_result(gradient) && program ? differentiate(program, options, false, gradient) : HY_FAIL_NULL();
}

hybrid_status hybrid_program_jvp(hybrid_program *program, const hybrid_vjp_options *options, hybrid_program **tangent) {
  return hy_clear_result(tangent) && program ? differentiate(program, options, true, tangent) : HY_FAIL_NULL();
}
