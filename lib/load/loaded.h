/* A built library's kernels, called through the C functions of its header, which every release exports alike. */
#ifndef HY_LOAD_LOADED_H
#define HY_LOAD_LOADED_H

#include "api/program.h"
#include "runtime/library.h"

typedef struct HyLoadedCode {
  const HyPrototype *prototype;
  void *shapes, *run;
  const HyLastFault *(*last_fault)(void); /* NULL for release 0.1.0. */
  int (*take_fault)(void);                /* Likewise, and for a CPU. If there is one, `run` is NAME_run_with. */
} HyLoadedCode;

/* foreign_call.c: as hy_executable_shapes, and as hy_executable_run or, with a launch, hy_executable_launch. */
bool hy_loaded_shapes(const HyLoadedCode *code, HySlot *slots, HyFault *fault);
bool hy_loaded_run(const HyLoadedCode *code, const HySlot *slots, const HyLaunch *launch, HyFault *fault);
/* As hy_executable_take_deferred. It does not read the prototype. */
bool hy_loaded_take_deferred(const HyLoadedCode *code, HyFault *fault);

/* first_release.c: the manifest that a library of release 0.1.0 would have had. Empty if it is no such library. */
HyText hy_recover_manifest(HyArena *arena, const char *path, void *handle);

/* load.c: NULL if no signature fits. */
const hybrid_executable *hy_find_loaded(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                        hybrid_target target);
/* The failure that says so. */
hybrid_status hy_refuse_loaded(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count);

#endif
