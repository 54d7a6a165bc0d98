/* Which arrays the variables can hold together, at one place in the finished code. Only for unswitch.c. */
#ifndef HY_FRONTEND_ARRAYS_PATHS_H
#define HY_FRONTEND_ARRAYS_PATHS_H

#include "python-frontend-c/arrays/array.h"

#define HY_UNKNOWN INT64_MIN

/* What is known on one way through the code: the numbers in selectors, and those that were loaded from them. */
typedef struct HyFact {
  MlirValue key;
  int64_t number;
  const struct HyFact *earlier;
} HyFact;

typedef HY_LIST(const HyFact *) HyPaths;

typedef struct HyTracer {
  HyArena *arena;
  int steps; /* Past a limit, it gives up on what loops leave. */
} HyTracer;

bool hy_is_selector(MlirValue memref);
/* The selectors from outside it that it stores to. */
HyValues hy_selectors_changed(HyArena *arena, MlirOperation op);
/* Of a selector, or of a value. */
int64_t hy_number_on_path(const HyFact *path, MlirValue value);
/* The number that it has on all, or HY_UNKNOWN. */
int64_t hy_number_on_paths(HyPaths paths, MlirValue value);
/* Those that may take that arm of an `scf.if`. */
HyPaths hy_paths_into_arm(HyArena *arena, HyPaths paths, MlirOperation branch, int arm);
/* Those that come out of an operation from either list, each once. */
HyPaths hy_join_paths(HyArena *arena, HyPaths first, HyPaths second, MlirOperation op);
/* Those after an operation. For a loop they are also those at the start of any iteration. */
HyPaths hy_paths_after(HyTracer *tracer, HyPaths paths, MlirOperation op);
/* Those after one iteration. */
HyPaths hy_paths_round(HyTracer *tracer, HyPaths paths, MlirOperation loop);

#endif
