/* Built libraries: kernels as an object or a shared library that needs no part of the compiler. */
#ifndef HY_EXPORT_EXPORT_H
#define HY_EXPORT_EXPORT_H

#include "call/prototype.h"
#include "codegen/codegen_llvm.h"
#include "runtime/library.h"

/* An argument of an exported function. */
typedef struct HyCArgument {
  const char *name;
  HyDtype dtype;
  bool is_pointer, is_const;
  const char *type; /* In C, if it has no dtype. */
} HyCArgument;

typedef HY_LIST(HyCArgument) HyCArguments;

/* One version of a signature's code, whose symbols in the object end in ".NUMBER". */
typedef struct HyVersion {
  int number;
  const int64_t *fixed; /* NULL, or what short_sizes.h gives. The version then serves the last one without. */
  int general;          /* That one's number. */
  uint32_t x86_features[HY_CPUID_LEAVES][HY_CPUID_REGISTERS];
} HyVersion;

/* One signature of a kernel. */
typedef struct HyInterface {
  const char *name;
  const char *symbol;    /* The name, with a number if the kernel has several signatures. */
  const char *signature; /* For people. */
  HyLibrary *library;
  bool is_for_gpu;
  HyCArguments run, shapes;    /* Those of SYMBOL_run and SYMBOL_shapes, */
  HyCArguments run_with;       /* and for a GPU of SYMBOL_run_with. */
  HY_LIST(HyVersion) versions; /* The most demanding first. */
} HyInterface;

typedef HY_LIST(HyInterface *) HyInterfaces;

/* The result lives in the arena. NULL means that an error, placed at the module, went to the diagnostic handlers. */
HyInterface *hy_export_interface(HyArena *arena, const HyPrototype *prototype, const char *name, const char *symbol,
                                 MlirOperation module);

/* The C header that declares the library's entry points. */
const char *hy_export_header(HyArena *arena, HyInterfaces interfaces);

/* An object in the making. Set `arena`, leave the rest zero, and end with hy_export_close. */
typedef struct HyObject {
  HyArena *arena;
  HyCodegen codegen;
  int versions, general;
} HyObject;

/* Adds a module that has been lowered, as a version of the interface. Errors are as for hy_generate_code. */
bool hy_export_version(HyObject *object, HyInterface *interface, MlirOperation module, const int64_t *fixed);
/* The relocatable object. The manifest may be empty. The last module's context must still be there, for errors. */
bool hy_export_finish(HyObject *object, HyInterfaces interfaces, HyText manifest, HyCode *code);
void hy_export_close(HyObject *object);

/* Links such an object with $CC or cc, in a temporary folder, and gives the bytes of the shared library.
 * On failure it sets `*error`, which holds what the linker said. */
bool hy_export_link(HyArena *arena, HyCode object, HyCode *library, const char **error);

#endif
