/* A hash map from pointers to pointers, in an arena. A zeroed map is empty. */
#ifndef HY_SUPPORT_MAP_H
#define HY_SUPPORT_MAP_H

#include "support/arena.h"

typedef struct HyMapEntry {
  const void *key;
  void *value;
} HyMapEntry;

typedef struct HyMap {
  HyMapEntry *entries;
  size_t count, capacity;
} HyMap;

/* NULL if the key is absent. */
void *hy_map_get(const HyMap *map, const void *key);

/* Adds or replaces. The key must not be NULL. */
void hy_map_put(HyArena *arena, HyMap *map, const void *key, const void *value);

#endif
