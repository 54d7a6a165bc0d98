/* What hybrid-opt and hybrid-translate need of MLIR, which is hidden in the library. Not part of the public API. */
#ifndef HY_API_TOOL_SUPPORT_H
#define HY_API_TOOL_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

/* See hy_run_opt. */
int hybrid_private_opt(int argc, char **argv, const char *overview, const char *version,
                       bool (*save)(const char *path, const void *data, size_t bytes));

#endif
