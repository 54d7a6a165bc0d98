/* LLVM IR for the user's own llc, to be linked with libhybrid_runtime.a. */
#ifndef HY_CODEGEN_STANDALONE_H
#define HY_CODEGEN_STANDALONE_H

#include "codegen/codegen_llvm.h"

/* Gives each function of the runtime that the module calls the name that the runtime defines. */
void hy_use_runtime_names(HyCodegen *codegen);

/* For a module of any origin. One that our lowering made is also tidied as the JIT's is. */
bool hy_make_standalone(HyCodegen *codegen, MlirOperation module);

#endif
