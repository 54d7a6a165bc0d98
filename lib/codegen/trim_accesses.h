/* Keeps a GPU's loads and stores to the bytes that the kernel names. */
#ifndef HY_CODEGEN_TRIM_ACCESSES_H
#define HY_CODEGEN_TRIM_ACCESSES_H

#include <llvm-c/Core.h>

void hy_trim_accesses(LLVMModuleRef module);

#endif
