/* A compiled kernel, loaded into this process. It needs no MLIR context, and any threads may run it at once. */
#ifndef HY_CALL_EXECUTABLE_H
#define HY_CALL_EXECUTABLE_H

#include "runtime/fault.h"
#include "support/arena.h"

#include <stdbool.h>

typedef struct HyExecutable HyExecutable;

/* Loads a copy of what hy_generate_code gave as HY_CODE_OBJECT for this machine. The bytes must be intact, as they
 * are run. On failure it returns NULL and sets `*error`, which lives in the arena; the executable does not. */
HyExecutable *hy_executable_load(HyArena *arena, const void *object, size_t size, const char **error);

/* The next step, for an object that was compiled for a GPU. It needs no driver. */
bool hy_executable_load_gpu_code(HyArena *arena, HyExecutable *executable, const char **error);

/* One that lives in the arena, and is never freed. It heeds neither a count of threads nor a stop. */
struct HyLoadedCode;
HyExecutable *hy_executable_of_library(HyArena *arena, const struct HyLoadedCode *code);

/* Accepts NULL. No call may be running. */
void hy_executable_free(HyExecutable *executable);

/* Reads the arguments' sizes and the numbers, but no tensor's data. Sets `same_as`, `sizes` and `strides` in each
 * result's slot; a new result is C-contiguous, and its size in bytes fits an int64_t. False means a fault. */
bool hy_executable_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault);

/* Runs the kernel. Each result's slot is as hy_executable_shapes left it for the same sizes and numbers, with `data`
 * pointing at uninitialised memory where `same_as` is -1. The caller has checked the arguments against the function's
 * types, and that a written one shares no element with another. The slots are not changed.
 * `threads` is 0 for OpenMP's setting, which OMP_NUM_THREADS gives. False means a fault or a stop. */
bool hy_executable_run(const HyExecutable *executable, HySlot *slots, int threads, HyStop stop, HyFault *fault);

typedef struct HyLaunch {
  int device;
  void *stream;
  bool defers_checks;
  HyStop stop;
  const struct hybrid_allocator *allocator; /* May be NULL. */
  struct HyPrototype *prototype;            /* For hybrid_synchronize to locate a fault. May be NULL. */
} HyLaunch;

/* The same for a GPU, where the work may only have been queued. */
bool hy_executable_launch(const HyExecutable *executable, HySlot *slots, HyLaunch launch, HyFault *fault);

/* True, once, if a launch that deferred its checks is now known to have failed. */
bool hy_executable_take_deferred(const HyExecutable *executable, HyFault *fault);

#endif
