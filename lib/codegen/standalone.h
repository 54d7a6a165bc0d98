/* LLVM IR for the user's own llc, to be linked with libhybrid_runtime.a. */
#ifndef HY_CODEGEN_STANDALONE_H
#define HY_CODEGEN_STANDALONE_H

#include "codegen/codegen_llvm.h"

/* For a module of any origin. One that our lowering made is also tidied as the JIT's is. */
bool hy_make_standalone(HyCodegen *codegen, MlirOperation module);

#endif
