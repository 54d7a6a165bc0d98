/* Tuning a kernel: the search, and what is kept of its winner. */
#include "api/error.h"
#include "api/kernel.h"
#include "api/tuned.h"
#include "schedule/tune/bench.h"
#include "schedule/tune/search.h"

typedef struct OwnedTuning {
  hybrid_tuning tuning;
  HyArena arena; /* Holds this struct and all its text. */
} OwnedTuning;

static hybrid_status read_tune_options(const hybrid_tune_options *given, hybrid_tune_options *options) {
  *options = (hybrid_tune_options)HYBRID_TUNE_OPTIONS;
  hybrid_status status = hy_read_options(given, options);
  if (!status && !(options->seconds >= 0))
    return hy_fail(HYBRID_VALUE_ERROR, "tuning cannot take %g seconds", options->seconds);
  return status;
}

/* The options of the calls that are to use the winner. */
static hybrid_compile_options without_schedule(hybrid_compile_options options) {
  options.schedule = options.schedule_file = NULL;
  return options;
}

static hybrid_status recall(HyWorkshop *workshop, const hybrid_compile_options *options, const char **schedule) {
  HyJob job;
  hybrid_status status = hy_job_begin(&job, workshop->program, options);
  if (status)
    return status;
  const char *found = hy_tuned_schedule(&job);
  *schedule = found ? hy_format(workshop->arena, "%s", found) : NULL;
  return hy_job_end(&job, HYBRID_OK);
}

static hybrid_status remember(const HySearchRequest *request, const hybrid_compile_options *options,
                              const HySearchOutcome *outcome) {
  HyJob job;
  hybrid_status status = hy_job_begin(&job, request->workshop->program, options);
  if (status)
    return status;
  hy_remember_schedule(&job, outcome->is_default ? NULL : outcome->tuning.schedule,
                       hy_shape_digest(request->arguments, request->count));
  return hy_job_end(&job, HYBRID_OK);
}

static hybrid_status tune(hybrid_kernel *kernel, HySearchRequest *request, hybrid_tuning *tuning) {
  HyWorkshop *workshop = request->workshop;
  hybrid_compile_options later = without_schedule(workshop->options);
  workshop->options.defer_checks = false; /* A candidate's fault must be its own. */
  HySearchOutcome outcome = {0};
  hybrid_status status = recall(workshop, &later, &request->remembered);
  status = status ? status : hy_search(request, &outcome);
  bool is_kept = !status && outcome.is_settled;
  if (is_kept)
    status = remember(request, &later, &outcome);
  if (is_kept && !status)
    hy_kernel_prefer(kernel, request->arguments, request->count, &later, outcome.executable);
  else
    hybrid_executable_destroy(outcome.executable);
  *tuning = outcome.tuning;
  return status;
}

static const char *copy_text(HyArena *arena, const char *text) {
  return hy_format(arena, "%s", text);
}

/* The search's own arena also holds every neighbour that it thought of. */
static hybrid_tuning *copy_tuning(const hybrid_tuning *tuning) {
  HyArena arena = {0};
  OwnedTuning *copy = HY_NEW(&arena, OwnedTuning, 1);
  hybrid_dropped *dropped = HY_NEW(&arena, hybrid_dropped, tuning->dropped_count);
  for (size_t i = 0; i < tuning->dropped_count; i++)
    dropped[i] =
        (hybrid_dropped){copy_text(&arena, tuning->dropped[i].change), copy_text(&arena, tuning->dropped[i].reason),
                         copy_text(&arena, tuning->dropped[i].schedule)};
  copy->tuning = *tuning;
  copy->tuning.dropped = dropped;
  copy->tuning.schedule = copy_text(&arena, tuning->schedule);
  copy->tuning.summary = copy_text(&arena, tuning->summary);
  copy->arena = arena;
  return &copy->tuning;
}

hybrid_status hybrid_kernel_tune(hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                 const hybrid_compile_options *compile_options, const hybrid_tune_options *options,
                                 hybrid_tuning **tuning) {
  if (!hy_clear_result(tuning) || !kernel || (count > 0 && !arguments))
    return HY_FAIL_NULL();
  HyArena arena = {0};
  HyWorkshop workshop = {&arena};
  hybrid_tune_options chosen;
  HySearchRequest request = {&workshop, arguments, count, &chosen, hy_now()};
  hybrid_status status = read_tune_options(options, &chosen);
  status = status ? status : hy_read_compile_options(compile_options, &workshop.options);
  status = status ? status : hybrid_program_from_arguments(kernel, arguments, count, &workshop.program);
  request.given = workshop.options.schedule;
  request.is_exact = kernel->settings.math == HYBRID_MATH_EXACT;
  hybrid_tuning found;
  status = status ? status : tune(kernel, &request, &found);
  if (!status)
    *tuning = copy_tuning(&found);
  hybrid_program_destroy(workshop.program);
  hy_arena_free(&arena);
  return status;
}

void hybrid_tuning_destroy(hybrid_tuning *tuning) {
  if (!tuning)
    return;
  HyArena arena = ((OwnedTuning *)tuning)->arena;
  hy_arena_free(&arena);
}
