/* Schedules as text, into a job and out of it. */
#include "api/error.h"
#include "api/program.h"
#include "api/tuned.h"
#include "schedule/apply.h"
#include "schedule/text.h"

#include <string.h>

static const char *name_of(const char *file) {
  return file && *file ? file : "<schedule>";
}

static void add_text(HyArena *arena, HySources *sources, const char *file, const char *text, size_t length) {
  HySharedSource *source = hy_share_text(name_of(file), text, length);
  hy_sources_add(arena, sources, source);
  hy_source_release(source);
}

hybrid_status hybrid_schedule_check(const char *text, size_t length, const char *file) {
  if (!text)
    return HY_FAIL_NULL();
  HyArena arena = {0};
  HyScheduleError error = hy_parse_schedule(&arena, text, length, &(HyStepLines){0});
  if (error.message) {
    HySources sources = {0};
    add_text(&arena, &sources, file, text, length);
    HyDiagnostic diagnostic = hy_sources_diagnostic(&arena, &sources, name_of(file), error.line, error.column);
    diagnostic.error = hybrid_status_name(HYBRID_VALUE_ERROR);
    diagnostic.message = error.message;
    hy_fail_one(diagnostic);
    hy_sources_release(&sources);
  }
  hy_arena_free(&arena);
  return error.message ? HYBRID_VALUE_ERROR : HYBRID_OK;
}

hybrid_status hy_job_take_schedule(HyJob *job) {
  const char *text = job->options.schedule, *file = job->options.schedule_file;
  if (!text)
    return HYBRID_OK;
  add_text(&job->arena, &job->sources, file, text, strlen(text));
  hy_set_text_attr(hy_job_function(job), HY_ATTR_SCHEDULE, text);
  hy_remove_attr(hy_job_function(job), HY_ATTR_SCHEDULE_FILE);
  if (file && *file)
    hy_set_text_attr(hy_job_function(job), HY_ATTR_SCHEDULE_FILE, file);
  return hybrid_schedule_check(text, strlen(text), file);
}

void hy_job_take_tuning(HyJob *job) {
  const char *text = hy_has_attr(hy_job_function(job), HY_ATTR_SCHEDULE) ? NULL : hy_tuned_schedule(job);
  job->is_tuned = text != NULL;
  if (text)
    hy_set_text_attr(hy_job_function(job), HY_ATTR_SCHEDULE, text);
}

/* The user never wrote a tuned schedule, so one that is refused gives way to the planner's. */
bool hy_job_run(HyJob *job, HyPipelineStage stage) {
  if (!job->is_tuned)
    return hy_run_pipeline(job->module, HY_PIPELINE_HYBRID, stage);
  MlirOperation spare = mlirOperationClone(job->module);
  if (hy_run_pipeline(job->module, HY_PIPELINE_HYBRID, stage)) {
    mlirOperationDestroy(spare);
    return true;
  }
  mlirOperationDestroy(job->module);
  job->module = spare;
  job->is_tuned = false;
  job->messages.list.count = 0;
  hy_remove_attr(hy_job_function(job), HY_ATTR_SCHEDULE);
  return hy_job_run(job, stage);
}

static hybrid_status record(HyJob *job, char **text) {
  hy_job_take_tuning(job);
  hy_set_flag(hy_job_function(job), HY_ATTR_RECORD);
  if (!hy_job_run(job, HY_PIPELINE_SCHEDULED))
    return hy_job_fail(job);
  return hy_return_text(hy_recorded_schedule(&job->arena, hy_job_function(job)), text);
}

hybrid_status hybrid_program_schedule(hybrid_program *program, const hybrid_compile_options *options, char **text) {
  if (!hy_clear_result(text) || !program)
    return HY_FAIL_NULL();
  HyJob job;
  hybrid_status status = hy_job_begin(&job, program, options);
  return status ? status : hy_job_end(&job, record(&job, text));
}
