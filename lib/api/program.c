/* Programs, the jobs that work on them, and their text at each stage. */
#include "api/program.h"

#include "api/error.h"
#include "api/fork.h"
#include "call/devices.h"
#include "codegen/codegen.h"
#include "codegen/ptx.h"
#include "pipeline/pipelines.h"
#include "pipeline/registry.h"

#include <string.h>

hybrid_program *hy_program_create(void) {
  HyArena arena = {0};
  hybrid_program *program = HY_NEW(&arena, hybrid_program, 1);
  program->arena = arena;
  pthread_mutex_init(&program->busy, NULL);
  program->context = hy_context_create();
  program->prototype = hy_prototype_create();
  return program;
}

void hybrid_program_destroy(hybrid_program *program) {
  if (!program)
    return;
  hy_block_fork();
  if (program->module.ptr)
    mlirOperationDestroy(program->module);
  mlirContextDestroy(program->context);
  hy_allow_fork();
  hy_prototype_release(program->prototype);
  pthread_mutex_destroy(&program->busy);
  HyArena arena = program->arena;
  hy_arena_free(&arena);
}

hybrid_status hybrid_private_program_check_writes(const hybrid_program *program, const hybrid_value *arguments) {
  return hy_prototype_check_writes(program->prototype, arguments, NULL, true, true);
}

/* A caller built for 0.1.0 may have left anything in the padding that ended its struct. */
_Static_assert(offsetof(hybrid_compile_options, schedule) % _Alignof(size_t) == 0,
               "a new field must start past the padding");

hybrid_status hy_read_compile_options(const hybrid_compile_options *given, hybrid_compile_options *options) {
  *options = (hybrid_compile_options)HYBRID_COMPILE_OPTIONS;
  hybrid_status status = hy_read_options(given, options);
  if (!status && options->target != HYBRID_TARGET_CPU && options->target != HYBRID_TARGET_CUDA)
    return hy_fail(HYBRID_VALUE_ERROR, "there is no target %d", (int)options->target);
  return status;
}

static bool choose_processor(HyJob *job) {
  const char *name = job->options.processor;
  if (job->options.target == HYBRID_TARGET_CUDA) {
    hy_set_text_attr(job->module, HY_ATTR_GPU, name ? name : hy_architecture_for(job->program->device));
    hy_note_device(&job->arena, job->module, job->program->device);
    if (job->options.deterministic)
      hy_set_flag(job->module, HY_ATTR_DETERMINISTIC);
    name = HY_PLAIN_CPU; /* Host code only launches. */
  }
  if (name)
    hy_set_text_attr(job->module, HY_ATTR_CPU, name);
  return hy_cpu_of(job->module, &job->cpu) && hy_gpu_of(job->module, &job->gpu);
}

hybrid_status hy_job_begin(HyJob *job, hybrid_program *program, const hybrid_compile_options *options) {
  *job = (HyJob){.program = program, .messages = {.arena = &job->arena}};
  hybrid_status status = hy_read_compile_options(options, &job->options);
  if (status)
    return status;
  hy_block_fork();
  pthread_mutex_lock(&program->busy);
  hy_messages_listen(&job->messages, program->context);
  job->module = mlirOperationClone(program->module);
  HY_EACH (source, program->prototype->sources)
    hy_sources_add(&job->arena, &job->sources, *source);
  status = choose_processor(job) ? hy_job_take_schedule(job) : hy_job_fail(job);
  return status ? hy_job_end(job, status) : HYBRID_OK;
}

MlirOperation hy_job_function(const HyJob *job) {
  return mlirBlockGetFirstOperation(hy_body(job->module));
}

hybrid_status hy_job_fail(HyJob *job) {
  return hy_messages_fail(&job->messages, &job->sources, HYBRID_VALUE_ERROR);
}

hybrid_status hy_job_end(HyJob *job, hybrid_status status) {
  mlirOperationDestroy(job->module);
  hy_messages_stop(&job->messages, job->program->context);
  pthread_mutex_unlock(&job->program->busy);
  hy_allow_fork();
  if (!status)
    hy_messages_warn(&job->messages, &job->sources, &job->options);
  hy_sources_release(&job->sources);
  hy_arena_free(&job->arena);
  return status;
}

HyText hy_job_print(HyJob *job, bool locations) {
  HyText text = {.arena = &job->arena};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, locations, false);
  mlirOperationPrintWithFlags(job->module, flags, hy_append_callback, &text);
  mlirOpPrintingFlagsDestroy(flags);
  return text;
}

hybrid_status hy_return_text(const char *text, char **result) {
  *result = strdup(text);
  return *result ? HYBRID_OK : hy_fail(HYBRID_MEMORY_ERROR, "there is no memory for the text");
}

static hybrid_status emit_stage(HyJob *job, hybrid_stage stage, bool locations, char **text) {
  static const HyPipelineStage pipeline_stages[] = {
      [HYBRID_STAGE_HYBRID] = HY_PIPELINE_HYBRID,
      [HYBRID_STAGE_AFFINE] = HY_PIPELINE_AFFINE,
      [HYBRID_STAGE_SCHEDULED] = HY_PIPELINE_SCHEDULED,
      [HYBRID_STAGE_LLVM] = HY_PIPELINE_LLVM,
      [HYBRID_STAGE_ASM] = HY_PIPELINE_LLVM,
      [HYBRID_STAGE_PTX] = HY_PIPELINE_LLVM,
  };
  if ((unsigned)stage >= (unsigned)HY_COUNT(pipeline_stages))
    return hy_fail(HYBRID_VALUE_ERROR, "there is no stage %d", (int)stage);
  if (stage != HYBRID_STAGE_HYBRID)
    hy_job_take_tuning(job);
  if (!hy_job_run(job, pipeline_stages[stage]))
    return hy_job_fail(job);
  if (pipeline_stages[stage] != HY_PIPELINE_LLVM)
    return hy_return_text(hy_job_print(job, locations).data, text);
  HyCode code;
  HyCodeKind kind = stage == HYBRID_STAGE_LLVM ? HY_CODE_OPTIMIZED : HY_CODE_ASSEMBLY;
  if (!(hy_targets_gpu(job->module) ? hy_generate_gpu_code : hy_generate_code)(&job->arena, job->module, kind, &code))
    return hy_job_fail(job);
  return hy_return_text(code.data, text);
}

hybrid_status hybrid_program_emit(hybrid_program *program, hybrid_stage stage, bool locations,
                                  const hybrid_compile_options *options, char **text) {
  if (!hy_clear_result(text) || !program)
    return HY_FAIL_NULL();
  hybrid_compile_options chosen;
  hybrid_status status = hy_read_compile_options(options, &chosen);
  if (stage == HYBRID_STAGE_PTX && chosen.target == HYBRID_TARGET_CPU) {
    chosen.target = HYBRID_TARGET_CUDA;
    HyGpu gpu;
    if (chosen.processor && !hy_gpu_named(chosen.processor, &gpu))
      chosen.processor = NULL;
  }
  HyJob job;
  status = status ? status : hy_job_begin(&job, program, &chosen);
  return status ? status : hy_job_end(&job, emit_stage(&job, stage, locations, text));
}
