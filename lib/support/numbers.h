/* Small integer helpers. Divisors are positive. */
#ifndef HY_SUPPORT_NUMBERS_H
#define HY_SUPPORT_NUMBERS_H

#include <stdint.h>

static inline int64_t hy_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t hy_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t hy_floor_div(int64_t a, int64_t divisor) {
  return (a / divisor) - (a % divisor < 0);
}

static inline int64_t hy_ceil_div(int64_t a, int64_t divisor) {
  return (a / divisor) + (a % divisor > 0);
}

static inline int64_t hy_round_up(int64_t a, int64_t multiple) {
  return hy_ceil_div(a, multiple) * multiple;
}

#endif
