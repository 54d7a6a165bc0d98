#ifndef HY_CODEGEN_WIDEN_HALVES_H
#define HY_CODEGEN_WIDEN_HALVES_H

#include <llvm-c/Core.h>

/* Widens each `bfloat16` of a vector straight from the word that holds it. */
void hy_widen_halves_in_words(LLVMModuleRef module);

#endif
