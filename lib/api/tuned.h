/* The schedules that tuning has found on this machine, for a kernel and its arguments' types. */
#ifndef HY_API_TUNED_H
#define HY_API_TUNED_H

#include "api/program.h"

/* NULL if the job's program has not been tuned for its target, or the planner's own schedule won. The job's module must
 * still be as it began, as it must for the next function. */
const char *hy_tuned_schedule(HyJob *job);
/* `schedule` is NULL for the planner's own, and `shape` is from hy_shape_digest. */
void hy_remember_schedule(HyJob *job, const char *schedule, uint64_t shape);

typedef HY_LIST(uint64_t) HyShapeDigests;

/* A hash of the sizes and integers among some arguments. */
uint64_t hy_shape_digest(const hybrid_value *values, size_t count);
/* Those for which any kernel of that name has been tuned. */
HyShapeDigests hy_tuned_shapes(HyArena *arena, const char *name);
bool hy_is_among_shapes(HyShapeDigests shapes, const hybrid_value *values, size_t count);

#endif
