/* Needs: the LLVM dialect. Leaves: `nvvm.kernel` on each outlined launch, which NVVM allows on no earlier function.
 *
 *   gpu.module { llvm.func @f_0(...) }    =>    gpu.module { llvm.func @f_0(...) attributes {nvvm.kernel} }
 */
#include "lower/gpu/passes.h"

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_LLVM_FUNC);
  HY_EACH (function, functions)
    if (hy_has_attr(*function, HY_NVVM_MAXNTID))
      hy_set_flag(*function, HY_NVVM_KERNEL);
  return true;
}

const HyPass hy_gpu_mark_kernels = {.name = "hybrid-gpu-mark-kernels",
                                    .summary = "Make each outlined launch an entry point of the PTX",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
