/* Built libraries: a kernel as an object or a shared library that needs no part of the compiler. */
#ifndef HY_DRIVER_EXPORT_H
#define HY_DRIVER_EXPORT_H

#include "driver/codegen.h"

/* A kernel's name, arguments and results, which lowering forgets. */
typedef struct HyInterface HyInterface;

/* Reads a module at stage `hybrid`. The result lives in the arena. NULL means that an error went to the context's
 * diagnostic handlers. */
const HyInterface *hy_export_interface(HyArena *arena, MlirOperation module);

/* The C header that declares the library's entry points. */
const char *hy_export_header(HyArena *arena, const HyInterface *interface);

/* A relocatable object, from the same module after the CPU pipeline. Errors are as for hy_generate_code. */
bool hy_export_object(HyArena *arena, const HyInterface *interface, MlirOperation module, HyCode *object);

/* Links such an object with $CC or cc, in a temporary folder, and gives the bytes of the shared library.
 * On failure it sets `*error`, which holds what the linker said. */
bool hy_export_link(HyArena *arena, HyCode object, HyCode *library, const char **error);

#endif
