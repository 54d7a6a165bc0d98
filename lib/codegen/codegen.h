/* From a module in the LLVM dialect to machine code. */
#ifndef HY_CODEGEN_CODEGEN_H
#define HY_CODEGEN_CODEGEN_H

#include "ir/ir.h"

typedef enum HyCodeKind {
  HY_CODE_TRANSLATED, /* LLVM IR as text, before LLVM's passes. */
  HY_CODE_OPTIMIZED,  /* LLVM IR as text, after them. */
  HY_CODE_ASSEMBLY,
  HY_CODE_OBJECT /* Relocatable and position-independent. */
} HyCodeKind;

typedef struct HyCode {
  const char *data; /* Followed by a NUL that `size` does not count. */
  size_t size;
} HyCode;

/* `module` has been through a pipeline, and is left as it is. Its `hybrid.cpu` attribute picks the CPU. For a GPU
 * this is the host code, with the PTX inside it.
 * The code lives in the arena. False means that an error went to the context's diagnostic handlers. */
bool hy_generate_code(HyArena *arena, MlirOperation module, HyCodeKind kind, HyCode *code);

#endif
