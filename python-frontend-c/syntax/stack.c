#include "python-frontend-c/syntax/stack.h"

#include <pthread.h>

enum {
  FREE_BYTES = 16 << 10,    /* Asking for the stack's bounds is slow, so a shallow walk never does. */
  RESERVE_BYTES = 40 << 10, /* For MLIR and the resolver, which the deepest frame may call. */
  ASSUMED_BYTES = 128 << 10,
  MOST_BYTES = 6 << 20,
};

static uintptr_t find_limit(uintptr_t start) {
  pthread_attr_t attributes;
  void *bottom = NULL;
  size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &bytes);
    pthread_attr_destroy(&attributes);
  }
  uintptr_t room = start - (uintptr_t)bottom;
  if (room > bytes) /* A coroutine's stack, which the thread knows nothing of. */
    return start - ASSUMED_BYTES;
  return start - (room < MOST_BYTES ? room : MOST_BYTES) + RESERVE_BYTES;
}

bool hy_stack_is_low(HyStackGuard *guard) {
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (!guard->start)
    guard->start = here;
  if (here + FREE_BYTES > guard->start)
    return false;
  if (!guard->limit)
    guard->limit = find_limit(guard->start);
  return here < guard->limit;
}
