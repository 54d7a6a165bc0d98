/* What the GPU's lowering passes build with. */
#include "lower/gpu/passes.h"

#include <mlir-c/Dialect/LLVM.h>

/* LLVM's numbers for an atomic operation and an ordering. */
enum { SWAP = 0, RELAXED = 2 };

HyOps hy_gpu_kernels(HyArena *arena, MlirOperation module) {
  HyOps kernels = {0};
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions)
    if (hy_is(hy_parent(*function), HY_GPU_MODULE) && hy_body(*function).ptr)
      HY_PUSH(arena, &kernels, *function);
  return kernels;
}

bool hy_in_shared_memory(MlirValue tensor) {
  return mlirMemRefTypeGetMemorySpace(hy_type(tensor)).ptr != NULL;
}

MlirValue hy_gpu_i32(HyBuilder *b, int64_t value) {
  return hy_int(b, hy_int_type(b, 32), value);
}

MlirValue hy_in_space(HyBuilder *b, MlirValue pointer, unsigned space) {
  return hy_convert(b, HY_LLVM_ADDRSPACECAST, pointer, mlirLLVMPointerTypeGet(b->context, space));
}

MlirValue hy_struct_field(HyBuilder *b, MlirValue value, int position) {
  HyOpParts parts = {.operands = HY_VALUES(value),
                     .results = HY_TYPES(mlirLLVMStructTypeGetElementType(hy_type(value), position)),
                     .attributes = HY_ATTRS({"position", mlirDenseI64ArrayGet(b->context, 1, (int64_t[]){position})})};
  return hy_build_value(b, HY_LLVM_EXTRACTVALUE, parts);
}

MlirOperation hy_align(MlirOperation access, int alignment) {
  hy_set_int_attr(access, HY_ATTR_ALIGNMENT, alignment);
  return access;
}

static MlirValue in_device_scope(HyBuilder *b, MlirOperation op, const char *ordering, MlirType type) {
  hy_set_attr(op, ordering, hy_i64_attr(b, RELAXED));
  hy_set_text_attr(op, HY_ATTR_SYNCSCOPE, "device");
  return hy_result(hy_align(op, hy_bytes(type)));
}

MlirValue hy_atomic_read(HyBuilder *b, MlirValue pointer, MlirType type) {
  return in_device_scope(b, hy_definer(hy_read(b, pointer, type)), "ordering", type);
}

MlirValue hy_atomic_swap(HyBuilder *b, MlirValue pointer, MlirValue value) {
  HyOpParts parts = {.operands = HY_VALUES(pointer, value),
                     .results = HY_TYPES(hy_type(value)),
                     .attributes = HY_ATTRS({HY_ATTR_BIN_OP, hy_i64_attr(b, SWAP)})};
  return in_device_scope(b, hy_build(b, HY_LLVM_ATOMICRMW, parts), "ordering", hy_type(value));
}

MlirValue hy_atomic_exchange(HyBuilder *b, MlirValue pointer, MlirValue expected, MlirValue value) {
  MlirType fields[] = {hy_type(value), hy_int_type(b, 1)};
  HyOpParts parts = {.operands = HY_VALUES(pointer, expected, value),
                     .results = HY_TYPES(mlirLLVMStructTypeLiteralGet(b->context, HY_COUNT(fields), fields, false)),
                     .attributes = HY_ATTRS({HY_ATTR_FAILURE_ORDERING, hy_i64_attr(b, RELAXED)})};
  return in_device_scope(b, hy_build(b, HY_LLVM_CMPXCHG, parts), "success_ordering", hy_type(value));
}

MlirValue hy_accessed_tensor(MlirOperation access) {
  return hy_operand(access, mlirTypeIsAMemRef(hy_type(hy_operand(access, 0))) ? 0 : 1);
}

bool hy_steps_along(MlirOperation access, int axis) {
  return mlirDenseI64ArrayGetElement(hy_attr(access, HY_ATTR_STEPS), axis) != 0;
}

int hy_contiguous_bytes(MlirOperation access) {
  bool is_store = hy_is(access, HY_HYBRID_VECTOR_STORE);
  if (!is_store && !hy_is(access, HY_HYBRID_VECTOR_LOAD))
    return 0;
  MlirValue tensor = hy_accessed_tensor(access);
  int rank = hy_rank(tensor), stepping = 0;
  if (hy_operand_count(access) != is_store + 1 + rank)
    return 0;
  for (int axis = 0; axis < rank; axis++) {
    int64_t step = mlirDenseI64ArrayGetElement(hy_attr(access, HY_ATTR_STEPS), axis), stride = 0;
    bool is_unit = step == 1 && hy_static_stride(tensor, axis, &stride) && stride == 1;
    if ((step != 0 && !is_unit) || hy_is_vector(hy_operand(access, is_store + 1 + axis)))
      return 0;
    stepping += is_unit;
  }
  MlirType type = hy_type(is_store ? hy_operand(access, 0) : hy_result(access));
  return stepping == 1 ? hy_lanes(type) * hy_bytes(hy_element_type(type)) : 0;
}
