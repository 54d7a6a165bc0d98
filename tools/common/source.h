/* Kernel files. A function that fails has said why. */
#ifndef HY_TOOLS_COMMON_SOURCE_H
#define HY_TOOLS_COMMON_SOURCE_H

#include <hybrid/hybrid.h>

/* What messages call the file at `path`, which may be "-". */
const char *display_name(const char *path);

typedef struct Source {
  hybrid_kernel *kernel;
  hybrid_library *library; /* NULL, or what the kernel is borrowed from. */
  bool is_mlir;            /* Then it declares its own types. */
} Source;

/* `name` may be NULL, for the only kernel in the file, and so may `math` and `language`, the values of those options.
 */
bool load_kernel(const char *path, const char *name, const char *math, const char *language, Source *kernel);

void close_kernel(Source source);

/* `signature` is NULL if the user left the option out. */
bool specialise(Source source, const char *signature, hybrid_program **program);

#endif
