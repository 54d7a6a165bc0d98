/* Growing arrays in an arena. A zeroed list is empty. */
#ifndef HY_SUPPORT_LIST_H
#define HY_SUPPORT_LIST_H

#include "support/arena.h"

#define HY_LIST(Type)                                                                                                  \
  struct {                                                                                                             \
    __typeof__(Type) *items;                                                                                           \
    int count, capacity;                                                                                               \
  }

/* Returns `items`, or a larger copy if there is no room for one more. */
void *hy_list_reserve(HyArena *arena, void *items, int count, int *capacity, size_t item_bytes);

/* The item is evaluated first, so it may read the list. `list` is evaluated several times. */
#define HY_PUSH(arena, list, ...)                                                                                      \
  do {                                                                                                                 \
    __typeof__(*(list)->items) hy_pushed = __VA_ARGS__;                                                                \
    (list)->items = (__typeof__((list)->items))hy_list_reserve(arena, (void *)(list)->items, (list)->count,            \
                                                               &(list)->capacity, sizeof(__typeof__(hy_pushed)));      \
    (list)->items[(list)->count++] = hy_pushed;                                                                        \
  } while (0)

/* Points `item` at each element in turn. The list must not grow meanwhile. */
#define HY_EACH(item, list)                                                                                            \
  for (__typeof__ (&*(list).items)(item) = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

#endif
