/* A run of neighbouring elements is one access of the `vector` dialect. Anything else goes lane by lane. */
#include "lower/common/emit.h"
#include "lower/standard/passes.h"

typedef struct Access {
  MlirValue stored, tensor, mask; /* The first and the last may be null. */
  const MlirValue *indices;
  MlirAttribute steps;
  MlirType type;
} Access;

static bool is_contiguous(const Access *access) {
  int rank = hy_rank(access->tensor);
  int64_t stride = 0;
  for (int axis = 0; axis < rank; axis++)
    if (hy_is_vector(access->indices[axis]) || mlirDenseI64ArrayGetElement(access->steps, axis) != (axis == rank - 1))
      return false;
  /* A vector of bools packs them into bits. */
  return rank && hy_static_stride(access->tensor, rank - 1, &stride) && stride == 1 && hy_bits(access->type) > 1;
}

static HyValues address(HyArena *arena, MlirValue first, MlirValue tensor, const MlirValue *indices) {
  HyValues operands = {0};
  if (first.ptr)
    HY_PUSH(arena, &operands, first);
  HY_PUSH(arena, &operands, tensor);
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    HY_PUSH(arena, &operands, indices[axis]);
  return operands;
}

static MlirOperation access_at_once(HyBuilder *b, const Access *access) {
  bool writes = access->stored.ptr != NULL;
  HyValues operands =
      address(b->arena, access->mask.ptr ? HY_NO_VALUE : access->stored, access->tensor, access->indices);
  const char *name = writes ? HY_VECTOR_STORE : HY_VECTOR_LOAD;
  if (access->mask.ptr) {
    HY_PUSH(b->arena, &operands, access->mask);
    HY_PUSH(b->arena, &operands, writes ? access->stored : hy_zero(b, access->type));
    name = writes ? HY_VECTOR_MASKEDSTORE : HY_VECTOR_MASKEDLOAD;
  }
  return hy_build(b, name, (HyOpParts){HY_SPAN_OF(HyValueSpan, operands), {&access->type, !writes}});
}

/* Null for a store. */
static MlirValue access_lane(HyBuilder *outside, const Access *access, int lane) {
  bool writes = access->stored.ptr != NULL;
  MlirType element = hy_element_type(access->type);
  HyTypeSpan results = {&element, !writes};
  MlirOperation guard =
      access->mask.ptr ? hy_if(outside, hy_get_lane(outside, access->mask, lane), results, !writes) : HY_NO_OP;
  HyBuilder b = guard.ptr ? hy_at_end(outside->arena, hy_body(guard)) : *outside;
  MlirValue *indices = HY_NEW(b.arena, MlirValue, hy_rank(access->tensor));
  for (int axis = 0; axis < hy_rank(access->tensor); axis++) {
    MlirValue start = access->indices[axis];
    start = hy_is_vector(start) ? hy_get_lane(&b, start, lane) : start;
    indices[axis] =
        hy_binary(&b, HY_ARITH_ADDI, start, hy_index(&b, lane * mlirDenseI64ArrayGetElement(access->steps, axis)));
  }
  HyValues operands =
      address(b.arena, writes ? hy_get_lane(&b, access->stored, lane) : HY_NO_VALUE, access->tensor, indices);
  MlirOperation op =
      hy_build(&b, writes ? HY_MEMREF_STORE : HY_MEMREF_LOAD, (HyOpParts){HY_SPAN_OF(HyValueSpan, operands), results});
  if (writes || !guard.ptr)
    return writes ? HY_NO_VALUE : hy_result(op);
  hy_yield(&b, HY_VALUES(hy_result(op)));
  b = hy_at_end(b.arena, hy_block(guard, 1));
  hy_yield(&b, HY_VALUES(hy_zero(&b, element)));
  return hy_result(guard);
}

void hy_convert_vector_access(HyArena *arena, MlirOperation op) {
  bool writes = hy_is(op, HY_HYBRID_VECTOR_STORE);
  HyValues operands = hy_operand_list(arena, op);
  Access access = {.stored = writes ? operands.items[0] : HY_NO_VALUE,
                   .tensor = operands.items[writes],
                   .indices = operands.items + writes + 1,
                   .steps = hy_attr(op, HY_ATTR_STEPS),
                   .type = hy_type(writes ? operands.items[0] : hy_result(op))};
  if (operands.count > writes + 1 + hy_rank(access.tensor))
    access.mask = operands.items[operands.count - 1];
  HyBuilder b = hy_before(arena, op);
  MlirValue loaded = HY_NO_VALUE;
  if (is_contiguous(&access)) {
    MlirOperation whole = access_at_once(&b, &access);
    loaded = writes ? loaded : hy_result(whole);
  } else {
    MlirValue *lanes = HY_NEW(arena, MlirValue, hy_lanes(access.type));
    for (int lane = 0; lane < hy_lanes(access.type); lane++)
      lanes[lane] = access_lane(&b, &access, lane);
    loaded = writes ? loaded : hy_from_lanes(&b, lanes, hy_lanes(access.type));
  }
  if (writes)
    hy_erase(op);
  else
    hy_replace(op, loaded);
}
