/* Links an object into this process. */
#ifndef HY_CODEGEN_JIT_H
#define HY_CODEGEN_JIT_H

#include "runtime/abi.h"
#include "support/arena.h"

/* Each has a linker of its own, so none shares state with another and freeing one leaves nothing behind. */
typedef struct HyJit HyJit;

/* Both return NULL on failure, and set `*error` to a text in the arena. */
HyJit *hy_jit_load(HyArena *arena, const void *object, size_t size, const char **error);
void *hy_jit_find(HyArena *arena, HyJit *jit, const char *symbol, const char **error);

void hy_jit_free(HyJit *jit);

#endif
