/* Kernels and programs whose source is MLIR. */
#ifndef HY_API_STANDARD_H
#define HY_API_STANDARD_H

#include "api/kernel.h"

/* Parses into the program's module, and lets messages quote the text. */
hybrid_status hy_parse_into(hybrid_program *program, const char *text, size_t length, const char *file);

/* The front end's part of hy_kernel_emit, for such a kernel. */
hybrid_status hy_import_into(hybrid_program *program, const hybrid_kernel *kernel, HyArguments arguments);

#endif
