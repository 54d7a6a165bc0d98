/* Needs: outlined kernels. Leaves: NVVM's barriers and shuffles, and each shared tensor a view of a global.
 * Those with `hybrid.offset` share one, the dynamic shared memory.
 *
 *   %t = memref.alloca() : memref<64xf32, 3>    =>    %t = the address of a global in shared memory
 *   gpu.barrier                                       nvvm.barrier0
 */
#include "ir/diagnostics.h"
#include "lower/gpu/passes.h"
#include "support/numbers.h"
#include "target/gpu.h"

#include <mlir-c/Dialect/LLVM.h>

#include <string.h>

static const char dynamic_name[] = "hybrid_dynamic_shared";

typedef struct Kernel {
  MlirOperation function;
  int shared_tensors;
  int64_t static_bytes, dynamic_bytes;
} Kernel;

/* One of no bytes is external, and stands for the launch's dynamic shared memory. */
static void add_global(HyBuilder *b, const char *name, unsigned bytes) {
  MlirType type = mlirLLVMArrayTypeGet(hy_int_type(b, 8), bytes);
  const char *linkage = bytes ? "#llvm.linkage<internal>" : "#llvm.linkage<external>";
  HyOpParts global = {
      .attributes =
          HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(b, name)}, {HY_ATTR_GLOBAL_TYPE, mlirTypeAttrGet(type)},
                   {HY_ATTR_ADDR_SPACE, hy_i32_attr(b, HY_SHARED_SPACE)},
                   {HY_ATTR_ALIGNMENT, hy_i64_attr(b, bytes ? HY_WIDEST_GPU_ACCESS : HY_DYNAMIC_SHARED_ALIGNMENT)},
                   {HY_ATTR_LINKAGE, hy_parse_attr(b, linkage)}),
      .regions = 1};
  hy_build(b, HY_LLVM_MLIR_GLOBAL, global);
}

static void view_global(HyBuilder *b, MlirOperation temporary, const char *name, size_t offset) {
  HyOpParts address = {.results = HY_TYPES(mlirLLVMPointerTypeGet(b->context, HY_SHARED_SPACE)),
                       .attributes =
                           HY_ATTRS({HY_ATTR_GLOBAL_NAME, mlirFlatSymbolRefAttrGet(b->context, hy_ref(name))})};
  HyView view = hy_new_view(b->arena, hy_result(temporary));
  view.pointer = hy_field(b, hy_in_space(b, hy_build_value(b, HY_LLVM_MLIR_ADDRESSOF, address), 0), offset);
  hy_replace(temporary, hy_view_tensor(b, hy_result(temporary), view));
}

static bool place_statically(HyBuilder *b, Kernel *kernel, MlirOperation temporary) {
  uint64_t bytes = hy_fixed_bytes(hy_result(temporary));
  if (bytes > (uint64_t)(HY_SHARED_BYTES - kernel->static_bytes)) {
    hy_error(b->location, "a block has only %d bytes of shared memory for tensors with no '%s'", HY_SHARED_BYTES,
             HY_ATTR_OFFSET);
    return false;
  }
  kernel->static_bytes += hy_round_up((int64_t)bytes, HY_WIDEST_GPU_ACCESS);
  const char *name =
      hy_format(b->arena, "%s_shared%d", hy_text_attr(kernel->function, HY_ATTR_SYM_NAME), kernel->shared_tensors++);
  HyBuilder outside = hy_before(b->arena, kernel->function);
  add_global(&outside, name, bytes ? (unsigned)bytes : 1);
  view_global(b, temporary, name, 0);
  return true;
}

static bool place_dynamically(HyBuilder *b, Kernel *kernel, MlirOperation temporary) {
  uint64_t bytes = hy_fixed_bytes(hy_result(temporary)), offset = (uint64_t)hy_int_attr(temporary, HY_ATTR_OFFSET, -1);
  if (offset > INT32_MAX || bytes > INT32_MAX || offset % HY_WIDEST_GPU_ACCESS != 0) {
    hy_error(b->location, "'%s' must be a multiple of %d within shared memory", HY_ATTR_OFFSET, HY_WIDEST_GPU_ACCESS);
    return false;
  }
  kernel->dynamic_bytes = hy_max(kernel->dynamic_bytes, (int64_t)(offset + bytes));
  MlirBlock module = mlirOperationGetBlock(kernel->function);
  HyBuilder top = hy_at_start(b->arena, module);
  bool is_declared = false;
  HY_EACH_OP (op, module)
    is_declared |= hy_is(op, HY_LLVM_MLIR_GLOBAL) && strcmp(hy_text_attr(op, HY_ATTR_SYM_NAME), dynamic_name) == 0;
  if (!is_declared)
    add_global(&top, dynamic_name, 0);
  view_global(b, temporary, dynamic_name, offset);
  return true;
}

static bool ask_for_shared_memory(const Kernel *kernel, const HyGpu *gpu) {
  if (kernel->dynamic_bytes == 0)
    return true;
  hy_set_int_attr(kernel->function, HY_ATTR_SHARED_BYTES, kernel->dynamic_bytes);
  int64_t bytes = hy_round_up(kernel->static_bytes, HY_DYNAMIC_SHARED_ALIGNMENT) + kernel->dynamic_bytes;
  MlirOperation device = hy_parent(kernel->function);
  hy_set_int_attr(device, HY_ATTR_SHARED_BYTES, hy_max(bytes, hy_int_attr(device, HY_ATTR_SHARED_BYTES, 0)));
  if (bytes > gpu->shared_bytes)
    hy_error(mlirOperationGetLocation(kernel->function),
             "a block has only %d bytes of shared memory on %s, and this one needs %lld", gpu->shared_bytes, gpu->name,
             (long long)bytes);
  return bytes <= gpu->shared_bytes;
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
    return (hy_has_attr(op, HY_ATTR_OFFSET) ? place_dynamically : place_statically)(b, kernel, op);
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
  HyGpu gpu;
  if (!hy_gpu_of(module, &gpu))
    return false;
  HyOps kernels = hy_gpu_kernels(arena, module);
  HY_EACH (function, kernels) {
    Kernel kernel = {.function = *function};
    HyOps ops = hy_collect(arena, *function, NULL);
    HY_EACH (op, ops) {
      HyBuilder b = hy_before(arena, *op);
      if (!lower(&b, &kernel, *op))
        return false;
    }
    if (!ask_for_shared_memory(&kernel, &gpu))
      return false;
  }
  return true;
}

const HyPass hy_gpu_lower_threads = {.name = "hybrid-gpu-lower-threads",
                                     .summary = "Turn barriers, shuffles and shared tensors into NVVM's",
                                     .anchor = HY_BUILTIN_MODULE,
                                     .run = run};
