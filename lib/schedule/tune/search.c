/* Best first: the next candidate is an untried neighbour of the fastest schedule that still has one, in turn with the
 * planner's other choices. A candidate runs once to be checked, and then races the best so far and the default. */
#include "schedule/tune/search.h"

#include "api/error.h"
#include "schedule/tune/neighbours.h"
#include "schedule/tune/race.h"

#include <math.h>
#include <stdio.h>

/* The planner has no more choices once so many ranks in a row give nothing new. */
enum { MOST_RANKS = 64, MOST_BARREN_RANKS = 3 };

/* A candidate that takes so many times as long as the best is dropped, and its neighbours are not tried. */
static const double SLOW = 2;
/* A first run is stopped at so many times the best's, after an allowance for waking threads or loading GPU code. */
static const double HOPELESS = 4, CPU_ALLOWANCE = 0.1, GPU_ALLOWANCE = 5;
/* A first run that takes this long is a fair measure. */
static const double LONG_RUN = 0.05, CLEARLY_SLOWER = 1.3;
/* A launch cannot be stopped, so one is not started if its threads have this much more work and might take this long.
 */
static const double MOST_THREAD_WORK = 8, LONGEST_GAMBLE = 0.25;
static const double PROGRESS_INTERVAL = 0.1;

/* A schedule whose neighbours are worth trying. */
typedef struct Parent {
  const char *schedule;
  double time; /* Where the default's is 1. */
  bool is_expanded;
  HyNeighbours neighbours;
  int next;
} Parent;

typedef struct Search {
  const HySearchRequest *request;
  HyArena *arena;
  HyBench *bench;
  HyCandidate standard, best;
  HY_LIST(Parent) parents;
  HY_LIST(hybrid_dropped) dropped;
  hybrid_tuning tuning;
  int rank, barren_ranks;
  double run_deadline, last_progress;
  char summary[160];
} Search;

/* Reports */

static void format_time(char *text, size_t capacity, double seconds) {
  if (seconds >= 1)
    snprintf(text, capacity, "%.2f s", seconds);
  else
    snprintf(text, capacity, "%.4g %s", seconds * (seconds >= 1e-3 ? 1e3 : 1e6), seconds >= 1e-3 ? "ms" : "us");
}

static void summarise(Search *search) {
  hybrid_tuning *tuning = &search->tuning;
  char best[32];
  format_time(best, sizeof best, tuning->seconds);
  if (isinf(tuning->seconds))
    snprintf(search->summary, sizeof search->summary, "the default has not finished a run");
  else if (search->best.executable == search->standard.executable)
    snprintf(search->summary, sizeof search->summary, "%zu tried, best %s, the default", tuning->tried, best);
  else
    snprintf(search->summary, sizeof search->summary, "%zu tried, best %s, %.2fx the default's speed", tuning->tried,
             best, tuning->default_seconds / tuning->seconds);
  tuning->summary = search->summary;
  tuning->schedule = search->best.schedule;
  tuning->elapsed = hy_now() - search->request->start;
  tuning->dropped = search->dropped.items;
  tuning->dropped_count = (size_t)search->dropped.count;
}

static bool is_over(Search *search) {
  const hybrid_tune_options *options = search->request->options;
  if (!search->tuning.was_stopped && options->on_progress && hy_now() - search->last_progress >= PROGRESS_INTERVAL) {
    summarise(search);
    options->on_progress(options->user, &search->tuning);
    search->last_progress = hy_now();
  }
  if (!search->tuning.was_stopped && options->should_stop)
    search->tuning.was_stopped = options->should_stop(options->user);
  return search->tuning.was_stopped || hy_now() - search->request->start >= options->seconds;
}

static bool should_stop_run(void *user) {
  Search *search = user;
  return is_over(search) || hy_now() > search->run_deadline;
}

static bool should_stop_race(void *search) {
  return is_over(search);
}

/* Candidates */

static void add_parent(Search *search, const char *schedule, double time) {
  HY_PUSH(search->arena, &search->parents, (Parent){schedule, time});
}

static double best_time(const Search *search) {
  return search->tuning.seconds / search->tuning.default_seconds;
}

/* The text is copied, since the next failure replaces it. */
static const char *last_failure(Search *search, const char *what) {
  return hy_format(search->arena, "%s: %s", what, hybrid_last_error()->cause);
}

static const char *as_slow(Search *search, double ratio) {
  return hy_format(search->arena, "slow: it took %.1f times as long as the best", ratio);
}

static void crown(Search *search, HyCandidate *candidate, HyRace race) {
  if (search->best.executable != search->standard.executable)
    hybrid_executable_destroy(search->best.executable);
  search->best = *candidate;
  candidate->executable = NULL;
  search->tuning.default_seconds = race.holder_seconds;
  search->tuning.seconds = race.holder_seconds * race.ratio;
  double time = race.ratio;
  HY_EACH (parent, search->parents)
    time = fmin(time, nextafter(parent->time, 0));
  add_parent(search, search->best.schedule, time);
}

/* NULL, or why the candidate is dropped. If the default is still the best, the second race confirms the first. */
static const char *race(Search *search, HyCandidate *candidate) {
  HyTrack track = {search->bench, search->tuning.seconds, {should_stop_race, search}};
  HyRace first = {0}, second = {0};
  hybrid_status status = hy_race(&track, candidate->executable, search->best.executable, &first);
  if (!status && first.is_won)
    status = hy_race(&track, candidate->executable, search->standard.executable, &second);
  if (status)
    return status == HYBRID_INTERRUPTED ? NULL : last_failure(search, "failed");
  if (second.is_won)
    crown(search, candidate, second);
  else if (first.ratio < SLOW)
    add_parent(search, candidate->schedule, best_time(search) * fmax(first.ratio, nextafter(1, 2)));
  if (search->best.executable == search->standard.executable)
    search->tuning.seconds = search->tuning.default_seconds = fmin(search->tuning.seconds, first.holder_seconds);
  return first.ratio < SLOW ? NULL : as_slow(search, first.ratio);
}

static const char *judge(Search *search, HyCandidate *candidate) {
  double best = search->tuning.seconds, seconds = 0;
  double work = candidate->thread_work / search->best.thread_work;
  if (work > MOST_THREAD_WORK && work * best > LONGEST_GAMBLE)
    return hy_format(search->arena, "slow: each thread would have %.0f times the work, so it was not run", work);
  bool is_for_gpu = candidate->executable->is_for_gpu;
  search->run_deadline = hy_now() + (HOPELESS * best) + (is_for_gpu ? GPU_ALLOWANCE : CPU_ALLOWANCE);
  const char *difference = NULL;
  hybrid_status status = hy_bench_run(search->bench, candidate->executable, &seconds);
  search->run_deadline = INFINITY;
  if (status == HYBRID_INTERRUPTED && is_over(search))
    return NULL;
  search->tuning.tried++;
  if (status == HYBRID_INTERRUPTED)
    return hy_format(search->arena, "slow: it was stopped after %.1f times as long as the best", seconds / best);
  if (status || hy_bench_compare(search->bench, search->arena, search->request->is_exact, &difference))
    return last_failure(search, "failed");
  if (difference)
    return hy_format(search->arena, "differs: %s", difference);
  if (is_for_gpu || best < LONG_RUN || seconds < CLEARLY_SLOWER * best)
    return race(search, candidate);
  if (seconds >= SLOW * best)
    return as_slow(search, seconds / best);
  add_parent(search, candidate->schedule, best_time(search) * seconds / best);
  return NULL;
}

/* Takes a candidate that was built with that status. False if it gave no new code. */
static bool consider(Search *search, hybrid_status status, HyCandidate *candidate, const char *change) {
  bool is_new = candidate->executable != NULL;
  const char *reason = status ? last_failure(search, "refused") : is_new ? judge(search, candidate) : NULL;
  if (reason)
    HY_PUSH(search->arena, &search->dropped, (hybrid_dropped){change, reason, candidate->schedule});
  hybrid_executable_destroy(candidate->executable);
  return is_new;
}

static bool try_text(Search *search, const char *text, int rank, const char *change) {
  HyCandidate candidate;
  hybrid_status status = hy_build_candidate(search->request->workshop, text, rank, &candidate);
  return consider(search, status, &candidate, change);
}

/* Each of the next two is false if it has nothing left to try. */
static bool try_next_rank(Search *search) {
  if (search->rank == MOST_RANKS || search->barren_ranks == MOST_BARREN_RANKS)
    return false;
  search->rank++;
  bool is_new =
      try_text(search, "", search->rank, hy_format(search->arena, "the planner's choice %d", search->rank + 1));
  search->barren_ranks = is_new ? 0 : search->barren_ranks + 1;
  return true;
}

static bool try_next_neighbour(Search *search) {
  Parent *chosen = NULL;
  HY_EACH (parent, search->parents)
    if ((!parent->is_expanded || parent->next < parent->neighbours.edits.count) &&
        (!chosen || parent->time < chosen->time))
      chosen = parent;
  if (!chosen)
    return false;
  if (!chosen->is_expanded) {
    chosen->neighbours = hy_neighbours(search->arena, chosen->schedule);
    chosen->is_expanded = true;
    return true;
  }
  HyStepLines lines = chosen->neighbours.lines;
  HyEditedLine edit = chosen->neighbours.edits.items[chosen->next++];
  try_text(search, hy_edited_schedule(search->arena, lines, edit), 0, hy_describe_edit(search->arena, lines, edit));
  return true;
}

/* The search */

static hybrid_status start_with_default(Search *search) {
  const HySearchRequest *request = search->request;
  hybrid_run_options options = {sizeof options, request->options->stream, request->options->threads, should_stop_run,
                                search};
  hybrid_executable *executable = search->standard.executable;
  double seconds = 0;
  hybrid_status status = hy_bench_open(executable, request->arguments, request->count, &options, &search->bench);
  status = status ? status : hy_bench_run(search->bench, executable, &seconds);
  status = status ? status : hy_bench_keep_result(search->bench);
  if (status)
    return status;
  search->tuning.tried = 1;
  search->tuning.seconds = search->tuning.default_seconds = seconds;
  add_parent(search, search->standard.schedule, 1);
  status = hy_warm_up(&(HyTrack){search->bench, seconds, {should_stop_race, search}}, executable, &seconds);
  search->tuning.seconds = search->tuning.default_seconds = seconds;
  return status;
}

/* `given` is taken, whatever happens. */
static hybrid_status run_search(Search *search, HyCandidate *given, bool *is_settled) {
  hybrid_status status = start_with_default(search);
  const char *remembered = search->request->remembered;
  if (!status && remembered && !is_over(search))
    try_text(search, remembered, 0, "the earlier winner");
  *is_settled = !remembered || !is_over(search);
  if (!status && !is_over(search))
    consider(search, HYBRID_OK, given, "the given schedule");
  else
    hybrid_executable_destroy(given->executable);
  for (bool has_more = !status; has_more && !is_over(search);) {
    has_more = try_next_rank(search);
    has_more |= !is_over(search) && try_next_neighbour(search);
  }
  return status == HYBRID_INTERRUPTED ? HYBRID_OK : status;
}

hybrid_status hy_search(const HySearchRequest *request, HySearchOutcome *outcome) {
  HyWorkshop *workshop = request->workshop;
  Search search = {request, workshop->arena, .run_deadline = INFINITY};
  search.tuning.seconds = search.tuning.default_seconds = INFINITY;
  *outcome = (HySearchOutcome){0};
  HyCandidate given = {0};
  hybrid_status status = hy_build_candidate(workshop, "", 0, &search.standard);
  search.best = search.standard;
  workshop->options.on_warning = NULL; /* Every candidate would repeat the default's. */
  if (!status && request->given)
    status = hy_build_candidate(workshop, request->given, 0, &given);
  workshop->options.schedule_file = NULL;
  status = status ? status : run_search(&search, &given, &outcome->is_settled);
  hy_bench_close(search.bench);
  summarise(&search);
  outcome->tuning = search.tuning;
  outcome->tuning.summary = hy_format(search.arena, "%s", search.summary);
  outcome->executable = search.best.executable;
  outcome->is_default = search.best.executable == search.standard.executable;
  if (!outcome->is_default)
    hybrid_executable_destroy(search.standard.executable);
  return status;
}
