/* Lets a recursive walk refuse deep input before it overflows the thread's stack, however small that is. */
#ifndef HY_FRONTEND_SYNTAX_STACK_H
#define HY_FRONTEND_SYNTAX_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed guard is ready. It belongs to one thread. */
typedef struct HyStackGuard {
  uintptr_t start, limit;
} HyStackGuard;

bool hy_stack_is_low(HyStackGuard *guard);

#endif
