/* Copies of a call's tensors, on which any executable of its program can be run, checked and timed. The caller's own
 * tensors are only ever read. */
#ifndef HY_SCHEDULE_TUNE_BENCH_H
#define HY_SCHEDULE_TUNE_BENCH_H

#include "api/program.h"

typedef struct HyBench HyBench;

/* The arguments must last until hy_bench_close, which must follow whatever this returns. */
hybrid_status hy_bench_open(const hybrid_executable *executable, const hybrid_value *arguments, size_t count,
                            const hybrid_run_options *options, HyBench **result);
/* Accepts NULL. */
void hy_bench_close(HyBench *bench);

/* One run, on outputs that hold nothing of an earlier one. */
hybrid_status hy_bench_run(HyBench *bench, const hybrid_executable *executable, double *seconds);
/* Takes what that run left as the right result. */
hybrid_status hy_bench_keep_result(HyBench *bench);
/* Sets `*difference` to NULL, or to where what that run left departs from the right result. */
hybrid_status hy_bench_compare(HyBench *bench, HyArena *arena, bool is_exact, const char **difference);

/* The mean time of so many runs, each of which starts from the caller's values. */
hybrid_status hy_bench_time(HyBench *bench, const hybrid_executable *executable, int runs, double *seconds);

/* Seconds on a clock that never goes back. */
double hy_now(void);

#endif
