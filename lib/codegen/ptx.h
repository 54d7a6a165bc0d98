/* From the `gpu.module` that the GPU pipeline leaves to PTX. Errors are as for hy_generate_code. */
#ifndef HY_CODEGEN_PTX_H
#define HY_CODEGEN_PTX_H

#include "codegen/codegen_llvm.h"
#include "runtime/cuda_call.h"
#include "target/gpu.h"

/* `module` is the outer one. The kind is HY_CODE_OPTIMIZED for LLVM IR, or HY_CODE_ASSEMBLY for PTX. */
bool hy_generate_gpu_code(HyArena *arena, MlirOperation module, HyCodeKind kind, HyCode *code);

/* For a module that the GPU pipeline has lowered. */
HyCudaNeeds hy_gpu_needs(MlirOperation module, const HyGpu *gpu);

/* Defines the HyCudaCode of runtime/cuda_call.h in the host's code. It does nothing for a CPU's module. */
bool hy_embed_gpu_code(HyCodegen *host, MlirOperation module);

#endif
