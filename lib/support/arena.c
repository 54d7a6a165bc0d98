#include "support/arena.h"

#include "support/work.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct HyArenaChunk {
  HyArenaChunk *previous;
  max_align_t data[];
};

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 }; /* One chunk for each allocation, so that overruns are seen. */
#else
enum { CHUNK_BYTES = 32 * 1024 };
#endif

enum { BYTES_IN_A_UNIT_OF_WORK = 16 };

static char *add_chunk(HyArena *arena, size_t bytes) {
  HyArenaChunk *chunk = calloc(1, sizeof(HyArenaChunk) + bytes);
  if (!chunk)
    abort(); /* LLVM, which holds far more of a compilation's memory, does the same. */
  if (!arena->chunks)
    hy_adopt_arena(arena);
  chunk->previous = arena->chunks;
  arena->chunks = chunk;
  return (char *)chunk->data;
}

void *hy_alloc(HyArena *arena, size_t bytes) {
  hy_count_work(1 + (int64_t)(bytes / BYTES_IN_A_UNIT_OF_WORK));
  if (bytes >= CHUNK_BYTES / 4)
    return add_chunk(arena, bytes);
  size_t rounded = (bytes | (alignof(max_align_t) - 1)) + 1;
  if (rounded > arena->left) {
    arena->next = add_chunk(arena, CHUNK_BYTES);
    arena->left = CHUNK_BYTES;
  }
  void *memory = arena->next;
  arena->next += rounded;
  arena->left -= rounded;
  return memory;
}

void *hy_copy(HyArena *arena, const void *data, size_t bytes) {
  void *copy = hy_alloc(arena, bytes);
  return bytes ? memcpy(copy, data, bytes) : copy;
}

char *hy_copy_text(HyArena *arena, const char *text, size_t length) {
  char *copy = hy_alloc(arena, length + 1);
  return length ? memcpy(copy, text, length) : copy;
}

char *hy_vformat(HyArena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t bytes = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = hy_alloc(arena, bytes);
  (void)vsnprintf(text, bytes, format, arguments);
  return text;
}

char *hy_format(HyArena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = hy_vformat(arena, format, arguments);
  va_end(arguments);
  return text;
}

void hy_arena_free(HyArena *arena) {
  hy_disown_arena(arena);
  while (arena->chunks) {
    HyArenaChunk *previous = arena->chunks->previous;
    free(arena->chunks);
    arena->chunks = previous;
  }
  *arena = (HyArena){0};
}
