/* Needs: the LLVM dialect. Leaves: `nvvm.kernel` on each outlined launch, which NVVM allows on no earlier function.
 *
 *   gpu.module { llvm.func @f_0(...) }    =>    gpu.module { llvm.func @f_0(...) attributes {nvvm.kernel} }
 */
#include "lower/gpu/passes.h"
#include "runtime/cuda_driver.h"

/* A tensor map must be read where the launch put it, and not from a copy on the stack. */
static void pin_tensor_maps(HyArena *arena, MlirOperation function) {
  int maps = (int)hy_int_attr(function, HY_ATTR_TENSOR_MAPS, 0);
  if (maps == 0)
    return;
  HyBuilder b = hy_before(arena, function);
  MlirAttribute old = hy_attr(function, HY_ATTR_ARG_ATTRS);
  int count = (int)mlirArrayAttrGetNumElements(old);
  MlirAttribute pinned =
      hy_parse_attr(&b, hy_format(arena, "{llvm.byval = !llvm.array<%zu x i8>, llvm.align = %zu, nvvm.grid_constant}",
                                  sizeof(HyCuTensorMap), _Alignof(HyCuTensorMap)));
  MlirAttribute *attributes = HY_NEW(arena, MlirAttribute, count);
  for (int i = 0; i < count; i++)
    attributes[i] = i < count - maps ? mlirArrayAttrGetElement(old, i) : pinned;
  hy_set_attr(function, HY_ATTR_ARG_ATTRS, mlirArrayAttrGet(b.context, count, attributes));
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_LLVM_FUNC);
  HY_EACH (function, functions)
    if (hy_has_attr(*function, HY_NVVM_MAXNTID)) {
      hy_set_flag(*function, HY_NVVM_KERNEL);
      pin_tensor_maps(arena, *function);
    }
  return true;
}

const HyPass hy_gpu_mark_kernels = {.name = "hybrid-gpu-mark-kernels",
                                    .summary = "Make each outlined launch an entry point of the PTX",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
