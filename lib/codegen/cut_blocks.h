#ifndef HY_CODEGEN_CUT_BLOCKS_H
#define HY_CODEGEN_CUT_BLOCKS_H

#include <llvm-c/Core.h>

/* Cuts each block into a chain of blocks with a few hundred loads and stores each. */
void hy_cut_long_blocks(LLVMModuleRef module);

#endif
