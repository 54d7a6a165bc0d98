/* Needs: every tensor of a kernel a view. Leaves: each `hybrid.ptx` as LLVM's inline assembly, and each
 * `hybrid.address` as a number.
 *
 *   %y = hybrid.ptx "ex2.approx.f32 $0, $1;" (%x) : (f32) -> f32    =>    %y = llvm.inline_asm "ex2...", "=f,f" %x
 */
#include "ir/diagnostics.h"
#include "lower/gpu/passes.h"
#include "support/text.h"
#include "target/gpu.h"

#include <mlir-c/Dialect/LLVM.h>

static char register_class(MlirType type) {
  if (hy_is_float(type))
    return 'f';
  return (char)(hy_bits(type) == 1 ? 'b' : hy_bits(type) == 32 ? 'r' : 'l');
}

static void lower_ptx(HyBuilder *b, MlirOperation op) {
  int count = hy_result_count(op);
  bool is_pure = hy_has_attr(op, HY_ATTR_PURE);
  HyText constraints = {.arena = b->arena};
  MlirType *types = HY_NEW(b->arena, MlirType, count + 1);
  for (int i = 0; i < count; i++) {
    types[i] = hy_type(mlirOperationGetResult(op, i));
    hy_append(&constraints, ",=%c", register_class(types[i]));
  }
  for (int i = 0; i < hy_operand_count(op); i++) {
    if (i < hy_int_attr(op, HY_ATTR_TIED, 0))
      hy_append(&constraints, ",%d", i);
    else
      hy_append(&constraints, ",%c", register_class(hy_type(hy_operand(op, i))));
  }
  hy_append(&constraints, "%s", is_pure ? "" : ",~{memory}");
  MlirType result = count > 1 ? mlirLLVMStructTypeLiteralGet(b->context, count, types, false) : types[0];
  HyValues operands = hy_operand_list(b->arena, op);
  const char *listed = hy_text_of(&constraints);
  HyOpParts parts = {HY_SPAN_OF(HyValueSpan, operands),
                     {&result, count > 0},
                     HY_ATTRS({HY_ATTR_ASM_STRING, hy_attr(op, HY_ATTR_TEXT)},
                              {HY_ATTR_CONSTRAINTS, hy_string_attr(b, listed + (*listed != 0))})};
  MlirOperation assembly = hy_build(b, HY_LLVM_INLINE_ASM, parts);
  if (!is_pure)
    hy_set_flag(assembly, HY_ATTR_HAS_SIDE_EFFECTS);
  for (int i = 0; i < count; i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i),
                                  count > 1 ? hy_struct_field(b, hy_result(assembly), i) : hy_result(assembly));
  hy_erase(op);
}

static bool lower_address(HyBuilder *b, MlirOperation op) {
  MlirValue tensor = hy_operand(op, 0);
  MlirValue pointer = hy_element_address(b, tensor, hy_operand_list(b->arena, op).items + 1);
  if (!pointer.ptr)
    return false;
  pointer = hy_in_space(b, pointer, hy_in_shared_memory(tensor) ? HY_SHARED_SPACE : HY_GLOBAL_SPACE);
  hy_replace(op, hy_convert(b, HY_LLVM_PTRTOINT, pointer, hy_type(hy_result(op))));
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (!hy_is(*op, HY_HYBRID_PTX) && !hy_is(*op, HY_HYBRID_ADDRESS))
      continue;
    HyBuilder b = hy_before(arena, *op);
    if (!hy_is_device_code(*op)) {
      hy_error(b.location, "this operation must stand in a launch");
      return false;
    }
    if (hy_is(*op, HY_HYBRID_PTX))
      lower_ptx(&b, *op);
    else if (!lower_address(&b, *op))
      return false;
  }
  return true;
}

const HyPass hy_gpu_lower_instructions = {.name = "hybrid-gpu-lower-instructions",
                                          .summary = "Turn instructions of PTX into inline assembly",
                                          .anchor = HY_BUILTIN_MODULE,
                                          .run = run};
