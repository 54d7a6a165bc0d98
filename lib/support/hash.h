#ifndef HY_SUPPORT_HASH_H
#define HY_SUPPORT_HASH_H

#include <stddef.h>
#include <stdint.h>

/* FNV-1a: quick, the same in every process, and no defence against text that was made to collide. */
static inline uint64_t hy_hash_text(const char *text, size_t length) {
  uint64_t hash = UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < length; i++)
    hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
  return hash;
}

#endif
