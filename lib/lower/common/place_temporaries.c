/* Needs: outlined tasks. Leaves: no `memref.alloca`; each is a view of the stack or of memory from the runtime.
 *
 *   %t = memref.alloca() : memref<16xf32>     =>    %t = 64 bytes of the stack
 *   %u = memref.alloca(%n) : memref<?xf32>          %u = 4 * %n bytes from the runtime, until the block ends
 */
#include "lower/common/passes.h"
#include "lower/common/view.h"
#include "runtime/runtime.h"
#include "target/gpu.h"

#include <stddef.h>

/* A caller's thread may have a small stack. Temporaries that could be registers get the larger share of it. */
enum { REGISTER_TILE_BYTES = 2048, REGISTER_TILE_BUDGET = 32768, SMALL_BYTES = 8192, SMALL_BUDGET = 16384 };

typedef struct Frame {
  HyArena *arena;
  MlirOperation function;
  MlirValue scratch; /* The function's HyScratch, made on first use. */
} Frame;

static void call_runtime(HyBuilder *b, const char *name, MlirValue scratch) {
  hy_call_outside(b, name, HY_VALUES(scratch), (MlirType){NULL}, (HyAttrSpan){0});
}

static MlirValue scratch_of(Frame *frame) {
  if (frame->scratch.ptr)
    return frame->scratch;
  HyBuilder b = hy_at_start(frame->arena, hy_body(frame->function));
  frame->scratch = hy_stack_space(&b, sizeof(HyScratch), _Alignof(HyScratch));
  hy_write(&b, hy_zero(&b, hy_int_type(&b, 8 * sizeof(HyScratch))), frame->scratch);
  return frame->scratch;
}

static bool fits_stack(MlirOperation temporary, uint64_t live_bytes) {
  uint64_t bytes = hy_fixed_bytes(hy_result(temporary));
  if (hy_operand_count(temporary) > 0 || bytes > SMALL_BYTES)
    return false;
  return hy_rank(hy_result(temporary)) == 0 ||
         live_bytes + bytes <= (bytes <= REGISTER_TILE_BYTES ? REGISTER_TILE_BUDGET : SMALL_BUDGET);
}

/* The lifetime lets temporaries share stack, and tells LLVM that no value passes from one iteration to the next. */
static MlirValue place_on_stack(HyBuilder *b, MlirValue tensor) {
  uint64_t bytes = hy_fixed_bytes(tensor);
  int alignment = bytes < HY_SCRATCH_ALIGNMENT ? hy_round_up_to_power_of_two((int)bytes) : HY_SCRATCH_ALIGNMENT;
  MlirValue pointer = hy_stack_space(b, bytes ? (int64_t)bytes : 1, alignment);
  hy_build(b, HY_LLVM_INTR_LIFETIME_START, (HyOpParts){.operands = HY_VALUES(pointer)});
  HyBuilder end = hy_at_end(b->arena, b->block);
  hy_build(&end, HY_LLVM_INTR_LIFETIME_END, (HyOpParts){.operands = HY_VALUES(pointer)});
  return pointer;
}

static MlirValue place_on_heap(HyBuilder *b, MlirValue scratch, MlirValue bytes) {
  MlirAttribute fresh = hy_parse_attr(b, "[{llvm.noalias, llvm.align = 64}]");
  MlirValue pointer = hy_call_outside(b, "hy_scratch_acquire", HY_VALUES(scratch, bytes), hy_pointer_type(b),
                                      HY_ATTRS({"res_attrs", fresh}));
  hy_check_allocation(b, pointer, bytes);
  HyBuilder end = hy_at_end(b->arena, b->block);
  call_runtime(&end, "hy_scratch_release", scratch);
  return pointer;
}

static void place(Frame *frame, MlirOperation temporary, bool on_stack) {
  MlirValue tensor = hy_result(temporary);
  MlirValue scratch = on_stack ? HY_NO_VALUE : scratch_of(frame);
  HyBuilder b = hy_before(frame->arena, temporary);
  HyView view = hy_temporary_view(&b, temporary);
  view.pointer = on_stack ? place_on_stack(&b, tensor) : place_on_heap(&b, scratch, hy_tensor_bytes(&b, tensor, &view));
  hy_replace(temporary, hy_view_tensor(&b, tensor, view));
}

static void place_in_block(Frame *frame, MlirBlock block, uint64_t live_bytes) {
  HY_EACH_OP (op, block) {
    if (hy_is(op, HY_MEMREF_ALLOCA)) {
      bool on_stack = fits_stack(op, live_bytes) || hy_is_device_code(op);
      if (on_stack && hy_rank(hy_result(op)) > 0)
        live_bytes += hy_fixed_bytes(hy_result(op));
      place(frame, op, on_stack);
      continue;
    }
    for (int region = 0; region < hy_region_count(op); region++)
      if (hy_block(op, region).ptr)
        place_in_block(frame, hy_block(op, region), live_bytes);
  }
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions) {
    if (!hy_body(*function).ptr)
      continue;
    Frame frame = {.arena = arena, .function = *function};
    place_in_block(&frame, hy_body(*function), 0);
    if (frame.scratch.ptr) {
      /* --hybrid-lower-checks repeats this call on the way out of a fault. */
      HyBuilder end = hy_at_end(arena, hy_body(*function));
      call_runtime(&end, "hy_scratch_close", frame.scratch);
    }
  }
  return true;
}

const HyPass hy_place_temporaries = {.name = "hybrid-place-temporaries",
                                     .summary = "Put each temporary on the stack or the heap",
                                     .anchor = HY_BUILTIN_MODULE,
                                     .run = run};
