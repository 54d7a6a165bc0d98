/* Needs: outlined kernels. Leaves: NVVM's barriers and shuffles, and each shared tensor a view of a global.
 *
 *   %t = memref.alloca() : memref<64xf32, 3>    =>    %t = the address of a global in shared memory
 *   gpu.barrier                                       nvvm.barrier0
 */
#include "ir/diagnostics.h"
#include "lower/gpu/passes.h"
#include "target/gpu.h"

#include <mlir-c/Dialect/LLVM.h>

/* More would have to be asked for at each launch. */
enum { STATIC_SHARED_BYTES = 48 << 10 };

typedef struct Kernel {
  MlirOperation function;
  int shared_tensors;
  uint64_t shared_bytes;
} Kernel;

static bool place_in_shared_memory(HyBuilder *b, Kernel *kernel, MlirOperation temporary) {
  MlirValue tensor = hy_result(temporary);
  uint64_t bytes = hy_fixed_bytes(tensor);
  if (bytes > STATIC_SHARED_BYTES - kernel->shared_bytes) {
    hy_error(b->location, "a block has only %d bytes of shared memory", STATIC_SHARED_BYTES);
    return false;
  }
  kernel->shared_bytes += (bytes + HY_WIDEST_GPU_ACCESS - 1) / HY_WIDEST_GPU_ACCESS * HY_WIDEST_GPU_ACCESS;
  const char *name =
      hy_format(b->arena, "%s_shared%d", hy_text_attr(kernel->function, HY_ATTR_SYM_NAME), kernel->shared_tensors++);
  HyBuilder outside = hy_before(b->arena, kernel->function);
  MlirType type = mlirLLVMArrayTypeGet(hy_int_type(b, 8), bytes ? (unsigned)bytes : 1);
  HyOpParts global = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(b, name)},
                                             {HY_ATTR_GLOBAL_TYPE, mlirTypeAttrGet(type)},
                                             {HY_ATTR_ADDR_SPACE, hy_i32_attr(b, HY_SHARED_SPACE)},
                                             {HY_ATTR_ALIGNMENT, hy_i64_attr(b, HY_WIDEST_GPU_ACCESS)},
                                             {HY_ATTR_LINKAGE, hy_parse_attr(b, "#llvm.linkage<internal>")}),
                      .regions = 1};
  hy_build(&outside, HY_LLVM_MLIR_GLOBAL, global);
  HyOpParts address = {.results = HY_TYPES(mlirLLVMPointerTypeGet(b->context, HY_SHARED_SPACE)),
                       .attributes =
                           HY_ATTRS({HY_ATTR_GLOBAL_NAME, mlirFlatSymbolRefAttrGet(b->context, hy_ref(name))})};
  HyView view = hy_new_view(b->arena, tensor);
  view.pointer = hy_in_space(b, hy_build_value(b, HY_LLVM_MLIR_ADDRESSOF, address), 0);
  hy_replace(temporary, hy_view_tensor(b, tensor, view));
  return true;
}

static bool lower_shuffle(HyBuilder *b, MlirOperation op) {
  int64_t width = 0;
  MlirValue value = hy_operand(op, 0);
  if (!mlirAttributeEqual(hy_attr(op, HY_ATTR_MODE), hy_parse_attr(b, "#gpu<shuffle_mode xor>")) ||
      hy_is_vector(value) || hy_bits(hy_type(value)) != 32 || !hy_constant_int(hy_operand(op, 2), &width) ||
      width != HY_WARP_THREADS) {
    hy_error(b->location, "a shuffle must be an 'xor' of 32 bits across a whole warp");
    return false;
  }
  HyOpParts parts = {.operands = HY_VALUES(hy_gpu_i32(b, -1), value, hy_operand(op, 1), hy_gpu_i32(b, width - 1)),
                     .results = HY_TYPES(hy_type(value)),
                     .attributes = HY_ATTRS({HY_ATTR_KIND, hy_parse_attr(b, "#nvvm<shfl_kind bfly>")})};
  mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, 0), hy_build_value(b, HY_NVVM_SHFL_SYNC, parts));
  mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, 1), hy_bool(b, true));
  hy_erase(op);
  return true;
}

static void ask_for_unrolling(HyBuilder *b, MlirOperation wish) {
  int count = (int)hy_int_attr(wish, "hybrid.unroll", 1);
  const char *how = count > 1 ? hy_format(b->arena, "count = %d : i32", count) : "disable = true";
  hy_set_attr(hy_parent(wish), "llvm.loop_annotation",
              hy_parse_attr(b, hy_format(b->arena, "#llvm.loop_annotation<unroll = <%s>>", how)));
  hy_erase(wish);
}

static bool lower(HyBuilder *b, Kernel *kernel, MlirOperation op) {
  if (hy_is(op, HY_MEMREF_ALLOCA) && hy_operand_count(op) > 0) {
    hy_error(b->location, "a temporary inside a launch must have a constant size");
    return false;
  }
  if (hy_is(op, HY_MEMREF_ALLOCA) && hy_in_shared_memory(hy_result(op)))
    return place_in_shared_memory(b, kernel, op);
  if (hy_is(op, HY_GPU_SHUFFLE))
    return lower_shuffle(b, op);
  if (hy_is(op, HY_GPU_BARRIER)) {
    hy_build(b, HY_NVVM_BARRIER0, (HyOpParts){0});
    hy_erase(op);
  } else if (hy_is(op, HY_HYBRID_SCOPE) && hy_has_attr(op, "hybrid.unroll")) {
    ask_for_unrolling(b, op);
  }
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps kernels = hy_gpu_kernels(arena, module);
  HY_EACH (function, kernels) {
    Kernel kernel = {.function = *function};
    HyOps ops = hy_collect(arena, *function, NULL);
    HY_EACH (op, ops) {
      HyBuilder b = hy_before(arena, *op);
      if (!lower(&b, &kernel, *op))
        return false;
    }
  }
  return true;
}

const HyPass hy_gpu_lower_threads = {.name = "hybrid-gpu-lower-threads",
                                     .summary = "Turn barriers, shuffles and shared tensors into NVVM's",
                                     .anchor = HY_BUILTIN_MODULE,
                                     .run = run};
