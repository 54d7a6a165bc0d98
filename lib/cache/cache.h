/* The disk cache: bytes stored under a hash. It never fails; at worst it has nothing. */
#ifndef HY_CACHE_CACHE_H
#define HY_CACHE_CACHE_H

#include "support/text.h"

#include <stdbool.h>
#include <stdint.h>

enum { HY_HASH_BYTES = 32 };

/* One entry of the cache. Its text lives in the arena. */
typedef struct HyCache {
  HyArena *arena;
  char *folder;
  const char *suffix; /* Of the file's name. Each kind of entry has the cache's whole space. */
  uint8_t key[HY_HASH_BYTES];
  const char *name, *path;
} HyCache;

/* False if the cache is turned off. The entry is one of code, until its suffix is changed. */
bool hy_cache_open(HyArena *arena, HyCache *cache);
/* Picks the entry for this description and this build of the compiler. */
void hy_cache_choose(HyCache *cache, HyText description);

/* True only with the very bytes that this user wrote for this entry. */
bool hy_cache_read(const HyCache *cache, HyText *content);
/* False if the entry could not be stored. */
bool hy_cache_write(const HyCache *cache, HyText content);

#endif
