/* Kernels and programs whose source is MLIR. */
#ifndef HY_API_STANDARD_H
#define HY_API_STANDARD_H

#include "api/kernel.h"

/* A module's text, and the outline of the function that was chosen. It lives as long as its shared source. */
typedef struct HyStandardSource {
  const char *text, *file; /* The first may be bytecode. */
  size_t length;
  const char *name;
  const char **parameters;
  int parameter_count;
  const char *place; /* The file that the function's location names. */
  int line;
} HyStandardSource;

/* Parses into the program's module, and lets messages quote the text. */
hybrid_status hy_parse_into(hybrid_program *program, const char *text, size_t length, const char *file);

/* The front end's part of hy_kernel_emit, for such a kernel. */
hybrid_status hy_import_into(hybrid_program *program, const hybrid_kernel *kernel, HyArguments arguments);

#endif
