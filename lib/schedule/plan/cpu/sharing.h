/* When work is cut finely enough for threads. */
#ifndef HY_SCHEDULE_PLAN_CPU_SHARING_H
#define HY_SCHEDULE_PLAN_CPU_SHARING_H

#include "target/cpu.h"

#include <math.h>

/* True if so many equal pieces keep every core about equally busy. */
static inline bool hy_shares_evenly(const HyCpu *cpu, double pieces) {
  return pieces >= cpu->cores && pieces / (ceil(pieces / cpu->cores) * cpu->cores) > 0.93;
}

#endif
