#include "support/map.h"

#include <stdint.h>

static HyMapEntry *find(const HyMap *map, const void *key) {
  size_t at = (size_t)(((uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
  for (;; at++) {
    HyMapEntry *entry = &map->entries[at & (map->capacity - 1)];
    if (!entry->key || entry->key == key)
      return entry;
  }
}

static void grow(HyArena *arena, HyMap *map) {
  HyMap old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : 16;
  map->entries = HY_NEW(arena, HyMapEntry, map->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key)
      *find(map, old.entries[i].key) = old.entries[i];
}

void *hy_map_get(const HyMap *map, const void *key) {
  return map->count ? find(map, key)->value : NULL;
}

void hy_map_put(HyArena *arena, HyMap *map, const void *key, const void *value) {
  if (2 * map->count >= map->capacity)
    grow(arena, map);
  HyMapEntry *entry = find(map, key);
  map->count += !entry->key;
  *entry = (HyMapEntry){key, (void *)value};
}
