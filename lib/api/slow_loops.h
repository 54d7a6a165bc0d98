/* The loops that scheduling has left slow, with the edits that would help. */
#ifndef HY_API_SLOW_LOOPS_H
#define HY_API_SLOW_LOOPS_H

#include "api/program.h"

typedef HY_LIST(HyRemark) HyRemarks;

/* `loops` says what became of each loop in the job. The remarks have the topic "advice", and live in the arena. */
HyRemarks hy_advise(HyArena *arena, HyJob *job, const hybrid_loop *loops, int count);

#endif
