/* Declares, copies and measures tensors, for the other steps. */
#include "analysis/estimate.h"
#include "analysis/reduction.h"
#include "autodiff/steps.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"

#include <string.h>

MlirLocation hy_named_after(HyBuilder *b, const char *prefix, MlirValue tensor) {
  const char *name = hy_format(b->arena, "%s%s", prefix, hy_tensor_name(b->arena, tensor));
  return mlirLocationNameGet(b->context, hy_ref(name), hy_unnamed(b->location));
}

MlirType hy_contiguous_like(HyArena *arena, MlirValue model, MlirType element) {
  int64_t *shape = HY_NEW(arena, int64_t, hy_rank(model));
  for (int axis = 0; axis < hy_rank(model); axis++)
    shape[axis] = mlirShapedTypeGetDimSize(hy_type(model), axis);
  return mlirMemRefTypeContiguousGet(element, hy_rank(model), shape, (MlirAttribute){NULL});
}

static HyValueSpan operands_of(HyArena *arena, MlirOperation op) {
  MlirValue *operands = HY_NEW(arena, MlirValue, hy_operand_count(op));
  for (int i = 0; i < hy_operand_count(op); i++)
    operands[i] = hy_operand(op, i);
  return (HyValueSpan){operands, hy_operand_count(op)};
}

MlirValue hy_temporary_like(HyBuilder *b, const char *prefix, MlirValue model, MlirType element) {
  HyBuilder named = *b;
  named.location = mlirValueGetLocation(model);
  named.location = hy_named_after(&named, prefix, model);
  HyValueSpan sizes = operands_of(b->arena, hy_definer(model));
  HyOpParts parts = {sizes, HY_TYPES(hy_contiguous_like(b->arena, model, element)),
                     HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 2, (int32_t[]){sizes.count, 0})})};
  return hy_build_value(&named, HY_MEMREF_ALLOCA, parts);
}

MlirValue hy_output(HyBuilder *b, const char *name, MlirType element, int rank, const HyLinear *sizes) {
  MlirOperation model = hy_definer(hy_temporary(b, element, rank, sizes));
  HyOpParts parts = {operands_of(b->arena, model), HY_TYPES(hy_type(hy_result(model))),
                     HY_ATTRS({HY_ATTR_NAME, hy_string_attr(b, name)})};
  hy_erase(model);
  return hy_build_value(b, HY_HYBRID_OUTPUT_TENSOR, parts);
}

MlirType hy_working_type(MlirType type) {
  MlirType element = hy_element_type(type);
  return hy_is_float(element) && hy_bits(element) < 32 ? mlirF32TypeGet(mlirTypeGetContext(type)) : element;
}

MlirValue hy_as_float(HyBuilder *b, MlirValue x, MlirType type) {
  if (mlirTypeEqual(hy_type(x), type))
    return x;
  return hy_convert(b, hy_bits(hy_type(x)) < hy_bits(type) ? HY_ARITH_EXTF : HY_ARITH_TRUNCF, x, type);
}

void hy_add_to(HyBuilder *b, MlirValue x, MlirValue tensor, const HyLinear *index) {
  hy_store(b, hy_binary(b, HY_ARITH_ADDF, hy_load(b, tensor, index), x), tensor, index);
}

void hy_transfer(HyBuilder b, MlirValue from, MlirValue to, const HyLinear *sizes, bool adds) {
  HyLinear *index = HY_NEW(b.arena, HyLinear, hy_rank(to));
  b.location = hy_unnamed(b.location);
  hy_open_box(&b, hy_rank(to), NULL, sizes, index);
  MlirValue x = hy_as_float(&b, hy_load(&b, from, index), hy_element_type(hy_type(to)));
  if (adds)
    hy_add_to(&b, x, to, index);
  else
    hy_store(&b, x, to, index);
}

void hy_retarget(const HyAccess *access, MlirValue tensor) {
  mlirOperationSetOperand(access->op, access->writes, tensor);
}

HyMap hy_accumulations(HyArena *arena, HyAccesses accesses) {
  HyMap found = {0};
  HY_EACH (access, accesses) {
    HyUpdate update;
    if (access->writes && hy_update_of(arena, access, &update) && update.combiner &&
        strcmp(update.combiner, HY_ARITH_ADDF) == 0) {
      hy_map_put(arena, &found, update.load.op.ptr, access->op.ptr);
      hy_map_put(arena, &found, access->op.ptr, update.load.op.ptr);
    }
  }
  return found;
}

double hy_typical_elements(HyArena *arena, MlirValue tensor) {
  return hy_typical_bytes(arena, tensor) / hy_bytes(hy_type(tensor));
}

double hy_typical_argument_bytes(HyArena *arena, MlirOperation function) {
  double bytes = 0;
  for (int i = 0; i < mlirBlockGetNumArguments(hy_body(function)); i++) {
    MlirValue argument = mlirBlockGetArgument(hy_body(function), i);
    bytes += mlirTypeIsAMemRef(hy_type(argument)) ? hy_typical_bytes(arena, argument) : 0;
  }
  return bytes;
}
