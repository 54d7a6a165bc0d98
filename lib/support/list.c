#include "support/list.h"

#include <string.h>

void *hy_list_reserve(HyArena *arena, void *items, int count, int *capacity, size_t item_bytes) {
  if (count < *capacity)
    return items;
  *capacity = count ? 2 * count : 4;
  void *larger = hy_alloc(arena, (size_t)*capacity * item_bytes);
  return count ? memcpy(larger, items, (size_t)count * item_bytes) : larger;
}
