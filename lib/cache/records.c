#include "cache/records.h"

#include "cache/cache.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct Kept {
  const struct Kept *older;
  uint8_t key[HY_HASH_BYTES];
  size_t length;
  char content[];
} Kept;

/* The records that the disk did not take. They are never changed or freed, so a reader needs no lock. */
static const Kept *_Atomic newest;

/* Records are evicted apart from code, so no amount of compiling pushes one out. */
static bool choose(HyArena *arena, HyText subject, HyCache *cache) {
  bool has_folder = hy_cache_open(arena, cache);
  cache->suffix = ".tuned";
  hy_cache_choose(cache, subject);
  return has_folder;
}

static const Kept *find_kept(const HyCache *cache) {
  const Kept *kept = newest;
  while (kept && memcmp(kept->key, cache->key, sizeof kept->key) != 0)
    kept = kept->older;
  return kept;
}

static void keep(const HyCache *cache, HyText content) {
  Kept *kept = malloc(sizeof *kept + content.length);
  if (!kept)
    return;
  *kept = (Kept){.older = newest, .length = content.length};
  memcpy(kept->key, cache->key, sizeof kept->key);
  memcpy(kept->content, content.data, content.length);
  while (!atomic_compare_exchange_weak(&newest, &kept->older, kept))
    continue;
}

bool hy_record_read(HyArena *arena, HyText subject, HyText *content) {
  HyCache cache;
  bool has_folder = choose(arena, subject, &cache);
  const Kept *kept = find_kept(&cache);
  if (kept)
    *content = (HyText){arena, hy_copy_text(arena, kept->content, kept->length), kept->length};
  return kept || (has_folder && hy_cache_read(&cache, content));
}

void hy_record_write(HyArena *arena, HyText subject, HyText content) {
  HyCache cache;
  bool is_stored = choose(arena, subject, &cache) && hy_cache_write(&cache, content);
  if (!is_stored || find_kept(&cache))
    keep(&cache, content);
}
