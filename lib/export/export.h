/* Built libraries: a kernel as an object or a shared library that needs no part of the compiler. */
#ifndef HY_EXPORT_EXPORT_H
#define HY_EXPORT_EXPORT_H

#include "call/prototype.h"
#include "codegen/codegen.h"
#include "runtime/library.h"

/* An argument of an exported function. */
typedef struct HyCArgument {
  const char *name;
  HyDtype dtype;
  bool is_pointer, is_const, is_untyped;
} HyCArgument;

typedef HY_LIST(HyCArgument) HyCArguments;

typedef struct HyInterface {
  const char *name;
  const char *signature; /* For people. */
  HyLibrary *library;
  bool is_for_gpu;
  HyCArguments run, shapes; /* Those of NAME_run and NAME_shapes. */
} HyInterface;

/* The result lives in the arena. NULL means that an error, placed at the module, went to the diagnostic handlers. */
const HyInterface *hy_export_interface(HyArena *arena, const HyPrototype *prototype, MlirOperation module);

/* The C header that declares the library's entry points. */
const char *hy_export_header(HyArena *arena, const HyInterface *interface);

/* A relocatable object, from the same module after the CPU pipeline. `portable` is null, or the same kernel for the
 * GPUs that cannot run the first. Errors are as for hy_generate_code. */
bool hy_export_object(HyArena *arena, const HyInterface *interface, MlirOperation module, MlirOperation portable,
                      HyCode *object);

/* Links such an object with $CC or cc, in a temporary folder, and gives the bytes of the shared library.
 * On failure it sets `*error`, which holds what the linker said. */
bool hy_export_link(HyArena *arena, HyCode object, HyCode *library, const char **error);

#endif
