/* The end of a parallel region, for a call that may be stopped. The calling thread cannot poll in libgomp's barrier, so
 * it first waits here for the others. */
#ifndef HY_RUNTIME_JOIN_H
#define HY_RUNTIME_JOIN_H

#include <stdatomic.h>
#include <stdint.h>

/* It starts zeroed, and must last until every thread has left these functions. */
typedef struct HyJoin {
  _Atomic int32_t arrived;
  atomic_bool has_sleeper;
} HyJoin;

/* `helpers` counts the threads but the calling one. Each of them arrives once. */
void hy_join_arrive(HyJoin *join, int32_t helpers);
void hy_join_await(HyJoin *join, int32_t helpers);

#endif
