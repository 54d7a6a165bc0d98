/* What compiled code calls. */
#ifndef HY_RUNTIME_RUNTIME_H
#define HY_RUNTIME_RUNTIME_H

#include "runtime/abi.h"

/* Readies a call. `threads` is 0 for OpenMP's setting, within the control groups' quota. */
void hy_call_start(HyCall *call, int threads);

/* Runs compiled code, and gives back the threads that it used. */
void hy_call_entry(HyEntry *entry, HyCall *call, HySlot *slots);

/* The same, for an entry that polls. It is the thread's current call until it returns. */
void hy_call_watched(HyEntry *entry, HyCall *call, HySlot *slots);
/* NULL in a built library, whose calls nobody stops. */
HyCall *hy_call_current(void);
/* For a thread that helps with another's call, and with NULL once it has done so. */
void hy_call_adopt(HyCall *call);
/* 0 if the current call has failed or been stopped. On the calling thread it asks HyStop now and then. */
int32_t hy_call_poll(void);

/* Records a fault unless the call already has one. */
void hy_call_fail(HyCall *call, const char *site, const __int128 *values);

typedef struct HyBuffer HyBuffer;

/* The heap temporaries of one run of one function. It starts zeroed. */
typedef struct HyScratch {
  HyBuffer *live; /* The newest first. */
  HyBuffer *spare;
} HyScratch;

enum { HY_SCRATCH_ALIGNMENT = 64 };

/* Uninitialised memory, or NULL. */
void *hy_scratch_acquire(HyScratch *scratch, uint64_t bytes);
/* Releases the newest temporary. */
void hy_scratch_release(HyScratch *scratch);
/* Releases everything, before the function returns. */
void hy_scratch_close(HyScratch *scratch);
/* Frees the buffers that wait for later calls. */
void hy_scratch_empty_pool(void);

/* The part of LLVM's OpenMP runtime that the `omp` dialect needs for `hybrid.tasks`, on libgomp. */
typedef void HyRegionBody(int32_t *thread, int32_t *zero, void *captured);
int32_t hy_omp_thread_number(void *place);
void hy_omp_request_threads(void *place, int32_t thread, int32_t count);
void hy_omp_fork(void *place, int32_t count, HyRegionBody *body, ...);
void hy_omp_loop_start(void *place, int32_t thread, int32_t schedule, uint64_t first, uint64_t last, int64_t step,
                       int64_t chunk);
int32_t hy_omp_loop_next(void *place, int32_t thread, int32_t *is_last, uint64_t *first, uint64_t *last,
                         uint64_t *stride);

/* Each name that compiled code uses, and its function. Ours do not bear the __kmpc names, which another OpenMP runtime
 * in the same program may define. */
#define HY_RUNTIME_SYMBOLS(X)                                                                                          \
  X("hy_call_fail", hy_call_fail)                                                                                      \
  X("hy_call_poll", hy_call_poll)                                                                                      \
  X("hy_print", hy_print)                                                                                              \
  X("hy_scratch_acquire", hy_scratch_acquire)                                                                          \
  X("hy_scratch_release", hy_scratch_release)                                                                          \
  X("hy_scratch_close", hy_scratch_close)                                                                              \
  X("__kmpc_global_thread_num", hy_omp_thread_number)                                                                  \
  X("__kmpc_push_num_threads", hy_omp_request_threads)                                                                 \
  X("__kmpc_fork_call", hy_omp_fork)                                                                                   \
  X("__kmpc_dispatch_init_8u", hy_omp_loop_start)                                                                      \
  X("__kmpc_dispatch_next_8u", hy_omp_loop_next)

#endif
