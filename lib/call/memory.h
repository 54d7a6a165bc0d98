/* Plain memory where a call's tensors live: on the host, or on one GPU in the order of a stream. */
#ifndef HY_CALL_MEMORY_H
#define HY_CALL_MEMORY_H

#include <hybrid/hybrid.h>

typedef struct HyPlace {
  int device; /* A GPU's number, or HY_ON_HOST. */
  void *stream;
} HyPlace;

hybrid_status hy_memory_allocate(HyPlace place, size_t bytes, char **memory);
/* Accepts NULL, and leaves the thread's last error as it is. */
void hy_memory_free(HyPlace place, char *memory);

/* On a GPU these two only queue their work. */
hybrid_status hy_memory_copy(HyPlace place, char *to, const char *from, size_t bytes);
hybrid_status hy_memory_fill(HyPlace place, char *memory, unsigned char byte, size_t bytes);

hybrid_status hy_memory_fetch(HyPlace place, char *host, const char *from, size_t bytes);
hybrid_status hy_memory_wait(HyPlace place);

#endif
