#include "schedule/tune/race.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 15, MOST_RUNS_IN_A_SAMPLE = 256, WARM_UP_SAMPLES = 8 };

/* A sample is long enough for the clock, and for a GPU's wait to be a small part of it. */
static const double SAMPLE_SECONDS = 5e-4, RACE_SECONDS = 0.3;
/* A winner takes at most this part of the holder's time, and loses at most that part of the rounds. */
static const double MARGIN = 0.97, LOST_SHARE = 0.25;

static hybrid_status sample(const HyTrack *track, const hybrid_executable *executable, double *seconds) {
  if (track->stop.is_wanted(track->stop.user))
    return HYBRID_INTERRUPTED;
  int runs = (int)fmax(1, fmin(SAMPLE_SECONDS / track->seconds, MOST_RUNS_IN_A_SAMPLE));
  return hy_bench_time(track->bench, executable, runs, seconds);
}

static int ascending(const void *first, const void *second) {
  double a = *(const double *)first, b = *(const double *)second;
  return (a > b) - (a < b);
}

/* The lower of the two in the middle, since noise only ever adds time. */
static double median(double *numbers, int count) {
  qsort(numbers, (size_t)count, sizeof *numbers, ascending);
  return numbers[(count - 1) / 2];
}

/* The two take turns to go first. The race ends as soon as the challenger cannot win it. */
hybrid_status hy_race(const HyTrack *track, const hybrid_executable *challenger, const hybrid_executable *holder,
                      HyRace *race) {
  int rounds = (int)fmax(FEWEST_ROUNDS, fmin(RACE_SECONDS / (2 * track->seconds), MOST_ROUNDS));
  const hybrid_executable *runners[] = {challenger, holder};
  double ratios[MOST_ROUNDS], held[MOST_ROUNDS];
  int round = 0, lost = 0;
  for (; round < rounds && lost <= LOST_SHARE * rounds; round++) {
    double times[2] = {0};
    for (int turn = round; turn < round + 2; turn++) {
      hybrid_status status = sample(track, runners[turn % 2], &times[turn % 2]);
      if (status)
        return status;
    }
    ratios[round] = times[0] / times[1];
    held[round] = times[1];
    lost += times[0] >= times[1];
  }
  *race = (HyRace){.ratio = median(ratios, round), .holder_seconds = median(held, round)};
  race->is_won = lost <= LOST_SHARE * rounds && race->ratio <= MARGIN;
  return HYBRID_OK;
}

hybrid_status hy_warm_up(const HyTrack *track, const hybrid_executable *executable, double *seconds) {
  HyTrack own = *track;
  double start = hy_now();
  for (int i = 0; i < WARM_UP_SAMPLES && hy_now() - start < RACE_SECONDS; i++) {
    double time = 0;
    hybrid_status status = sample(&own, executable, &time);
    if (status)
      return status;
    own.seconds = *seconds = fmin(*seconds, time);
  }
  return HYBRID_OK;
}
