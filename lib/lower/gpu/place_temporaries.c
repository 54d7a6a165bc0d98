/* Needs: entry points, and launches that are not yet outlined.
 * Leaves: host code that gets its temporaries from the runtime, and reads the device's memory only through it.
 *
 *   %t = memref.alloca() : memref<index>    =>    %t = call @hy_cuda_acquire(%call, 8)
 *   %n = memref.load %t[]                         %n = call @hy_cuda_fetch(%call, %t)
 */
#include "ir/diagnostics.h"
#include "lower/common/outlining.h"
#include "lower/gpu/passes.h"
#include "target/gpu.h"

static void call_runtime(HyBuilder *b, const char *name, HyValueSpan arguments) {
  hy_call_outside(b, name, arguments, (MlirType){NULL}, (HyAttrSpan){0});
}

/* The runtime releases what a failed call leaves. */
MlirValue hy_device_temporary(HyBuilder *b, MlirValue call, MlirValue bytes) {
  MlirValue memory = hy_call_outside(b, "hy_cuda_acquire", HY_VALUES(call, bytes), hy_pointer_type(b), (HyAttrSpan){0});
  hy_check_allocation(b, memory, bytes);
  HyBuilder end = hy_at_end(b->arena, b->block);
  call_runtime(&end, "hy_cuda_release", HY_VALUES(call));
  return memory;
}

static void place(HyBuilder *b, MlirValue call, MlirOperation temporary) {
  MlirValue tensor = hy_result(temporary);
  HyView view = hy_temporary_view(b, temporary);
  view.pointer = hy_device_temporary(b, call, hy_tensor_bytes(b, tensor, &view));
  hy_replace(temporary, hy_view_tensor(b, tensor, view));
}

/* The cast stands for the tensor's address until the function's arguments are views. */
static void fetch(HyBuilder *b, MlirValue call, MlirOperation load) {
  MlirType type = hy_type(hy_result(load));
  MlirValue from = hy_convert(b, HY_BUILTIN_UNREALIZED_CONVERSION_CAST, hy_operand(load, 0), hy_pointer_type(b));
  MlirValue cell = hy_stack_space(b, hy_bytes(type), hy_bytes(type));
  call_runtime(b, "hy_cuda_fetch", HY_VALUES(call, cell, from, hy_i64(b, hy_bytes(type))));
  hy_return_if_failed(b, call);
  hy_replace(load, hy_from_storage(b, hy_read(b, cell, hy_storage_type(b, type)), type));
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    bool is_temporary = hy_is(*op, HY_MEMREF_ALLOCA);
    bool is_access =
        hy_name_starts(*op, "hybrid.vector_") || (hy_name_starts(*op, "memref.") && !hy_is(*op, HY_MEMREF_DIM));
    if (!is_access || hy_is_device_code(*op))
      continue;
    HyBuilder b = hy_before(arena, *op);
    if (!is_temporary && (!hy_is(*op, HY_MEMREF_LOAD) || hy_operand_count(*op) != 1)) {
      hy_error(b.location, "host code cannot touch this tensor; run --hybrid-gpu-scheduling-pipeline first");
      return false;
    }
    MlirValue call = hy_call_state(*op);
    if (!call.ptr)
      return false;
    if (is_temporary)
      place(&b, call, *op);
    else
      fetch(&b, call, *op);
  }
  return true;
}

const HyPass hy_gpu_place_temporaries = {.name = "hybrid-gpu-place-temporaries",
                                         .summary = "Get the temporaries of host code from the CUDA runtime",
                                         .anchor = HY_BUILTIN_MODULE,
                                         .run = run};
