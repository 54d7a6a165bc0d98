/* Memory that is freed all at once. An arena belongs to one thread at a time. */
#ifndef HY_SUPPORT_ARENA_H
#define HY_SUPPORT_ARENA_H

#include <stdarg.h>
#include <stddef.h>

typedef struct HyArenaChunk HyArenaChunk;

/* A zeroed HyArena is empty and ready. */
typedef struct HyArena {
  HyArenaChunk *chunks;
  char *next;
  size_t left;
} HyArena;

/* Zeroed, aligned for any type, and never NULL. */
void *hy_alloc(HyArena *arena, size_t bytes);
void *hy_copy(HyArena *arena, const void *data, size_t bytes);
char *hy_copy_text(HyArena *arena, const char *text, size_t length);
char *hy_format(HyArena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *hy_vformat(HyArena *arena, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));

/* Frees everything and leaves the arena empty. */
void hy_arena_free(HyArena *arena);

#define HY_NEW(arena, Type, count) ((Type *)hy_alloc(arena, sizeof(Type) * (size_t)(count)))
#define HY_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
