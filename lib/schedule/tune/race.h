/* Two executables timed in turns, so that whatever else the machine is doing slows both alike. */
#ifndef HY_SCHEDULE_TUNE_RACE_H
#define HY_SCHEDULE_TUNE_RACE_H

#include "schedule/tune/bench.h"

typedef struct HyTrack {
  HyBench *bench;
  double seconds; /* About how long a run takes. */
  HyStop stop;    /* Asked between runs. Once it says true, the status is HYBRID_INTERRUPTED. */
} HyTrack;

typedef struct HyRace {
  bool is_won;           /* The challenger was faster by a margin, and in nearly every round. */
  double ratio;          /* Its time over the holder's: the median of the rounds. */
  double holder_seconds; /* The median too. */
} HyRace;

hybrid_status hy_race(const HyTrack *track, const hybrid_executable *challenger, const hybrid_executable *holder,
                      HyRace *race);

/* Runs for a moment, and lowers `*seconds` to the shortest time seen. */
hybrid_status hy_warm_up(const HyTrack *track, const hybrid_executable *executable, double *seconds);

#endif
