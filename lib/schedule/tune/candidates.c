/* Candidates go past the disk cache, which hundreds of losers would only fill. */
#include "schedule/tune/candidates.h"

#include "analysis/estimate.h"
#include "api/error.h"
#include "pipeline/pipelines.h"
#include "schedule/apply.h"
#include "schedule/step.h"
#include "support/hash.h"

#include <string.h>

/* LLVM cannot be stopped, so it is not given code that is both long and far longer than the default's. */
enum { MANY_OPERATIONS = 4000, MOST_GROWTH = 4 };

/* The attributes that go say how the code was reached, and are no part of it. */
static uint64_t hash_code(HyJob *job) {
  hy_remove_attr(hy_job_function(job), HY_ATTR_TAKEN_STEPS);
  hy_remove_attr(job->module, HY_ATTR_CANDIDATE);
  HyText text = hy_job_print(job, false);
  return hy_hash_text(text.data, text.length);
}

static bool is_seen(const HyWorkshop *workshop, uint64_t hash) {
  HY_EACH (seen, workshop->seen)
    if (*seen == hash)
      return true;
  return false;
}

static double work_of(HyArena *arena, MlirOperation op) {
  double inner = 0;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (statement, hy_block(op, region))
      inner += work_of(arena, statement);
  return 1 + (hy_is_loop(op) ? inner * hy_typical_trips(arena, op) : inner);
}

static hybrid_status compile(HyWorkshop *workshop, HyJob *job, HyCandidate *candidate) {
  int operations = hy_collect(&job->arena, job->module, NULL).count;
  double work = hy_targets_gpu(job->module) ? work_of(&job->arena, hy_job_function(job)) : 1;
  if (!workshop->first_operations) {
    workshop->first_operations = operations;
    workshop->first_thread_work = work;
  }
  candidate->thread_work = work / workshop->first_thread_work;
  if (operations > MANY_OPERATIONS && operations / MOST_GROWTH > workshop->first_operations)
    return hy_fail(HYBRID_VALUE_ERROR, "its code would be %d times as long as the default's",
                   operations / workshop->first_operations);
  return hy_job_compile_scheduled(job, &candidate->executable);
}

/* With `is_final`, or if the text was complete, new code is compiled. Otherwise `*must_replay` is set. */
static hybrid_status schedule_job(HyWorkshop *workshop, HyJob *job, bool is_final, HyCandidate *candidate,
                                  bool *must_replay) {
  hy_set_flag(hy_job_function(job), HY_ATTR_RECORD);
  if (!hy_run_pipeline(job->module, HY_PIPELINE_HYBRID, HY_PIPELINE_SCHEDULED))
    return hy_job_fail(job);
  candidate->schedule = hy_recorded_schedule(workshop->arena, hy_job_function(job));
  uint64_t hash = hash_code(job);
  if (is_seen(workshop, hash))
    return HYBRID_OK;
  *must_replay = !is_final && strcmp(candidate->schedule, job->options.schedule) != 0;
  if (*must_replay)
    return HYBRID_OK;
  HY_PUSH(workshop->arena, &workshop->seen, hash);
  return compile(workshop, job, candidate);
}

static hybrid_status build(HyWorkshop *workshop, const char *text, int rank, bool is_final, HyCandidate *candidate) {
  hybrid_compile_options options = workshop->options;
  options.schedule = text;
  HyJob job;
  hybrid_status status = hy_job_begin(&job, workshop->program, &options);
  if (status)
    return status;
  if (rank)
    hy_set_int_attr(job.module, HY_ATTR_CANDIDATE, rank);
  bool must_replay = false;
  status = hy_job_end(&job, schedule_job(workshop, &job, is_final, candidate, &must_replay));
  return must_replay ? build(workshop, candidate->schedule, 0, true, candidate) : status;
}

/* A later process gets a winner's code from its text, so that is the code to check and to time. */
hybrid_status hy_build_candidate(HyWorkshop *workshop, const char *text, int rank, HyCandidate *candidate) {
  *candidate = (HyCandidate){.schedule = text};
  return build(workshop, text, rank, !*text && !rank, candidate);
}
