/* Makes a CPU's branches on a float's being zero cheap. */
#ifndef HY_CODEGEN_ZERO_TESTS_H
#define HY_CODEGEN_ZERO_TESTS_H

#include <llvm-c/Core.h>

void hy_test_zeros_by_bits(LLVMValueRef function);

#endif
