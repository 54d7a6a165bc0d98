/* The threads of one call. They are borrowed from libgomp at the call's first parallel loop and given back at its end,
 * so that no loop in between meets libgomp's barriers, which wait for every thread and never yield.
 *
 * A job has a seat for each thread. The calling thread takes over any seat whose helper has not turned up, so a helper
 * that is waiting for a processor holds nobody up. */
#ifndef HY_RUNTIME_CREW_H
#define HY_RUNTIME_CREW_H

#include <stdint.h>

typedef struct HySeat HySeat;

typedef void HyJob(void *data, int32_t seat, int32_t seats);

/* It starts zeroed. Only the calling thread uses these functions. */
typedef struct HyCrew {
  HySeat *seats; /* NULL while it has no helpers. */
  int32_t size;
  int64_t lost; /* Nanoseconds that it took to gather them. */
} HyCrew;

/* Runs the job once for each seat, of which there are at most `threads`, and returns when all are done. */
void hy_crew_run(HyCrew *crew, int32_t threads, HyJob *job, void *data);
void hy_crew_dismiss(HyCrew *crew);

#endif
