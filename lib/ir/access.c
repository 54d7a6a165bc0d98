#include "ir/access.h"

#include "dialect/shim.h"
#include "support/map.h"

bool hy_is_load(MlirOperation op) {
  return hy_is(op, HY_AFFINE_LOAD) || hy_is(op, HY_MEMREF_LOAD);
}

bool hy_is_store(MlirOperation op) {
  return hy_is(op, HY_AFFINE_STORE) || hy_is(op, HY_MEMREF_STORE);
}

bool hy_access_of(HyArena *arena, MlirOperation op, HyAccess *access) {
  bool writes = hy_is_store(op);
  if (!writes && !hy_is_load(op))
    return false;
  MlirValue tensor = hy_operand(op, writes);
  int rank = hy_rank(tensor);
  HyLinear *index = HY_NEW(arena, HyLinear, rank);
  *access = (HyAccess){op, tensor, writes, rank, index};
  MlirAttribute map = rank && hy_name_starts(op, "affine.") ? hy_attr(op, HY_ATTR_MAP) : (MlirAttribute){NULL};
  for (int axis = 0; axis < rank; axis++) {
    if (!map.ptr)
      index[axis] = hy_linear_of(arena, hy_operand(op, writes + 1 + axis));
    else if (!hy_linear_of_map(arena, mlirAffineMapAttrGetValue(map), axis, op, writes + 1, &index[axis]))
      return false;
  }
  return true;
}

static HyAccesses accesses_where(HyArena *arena, MlirOperation root, MlirValue only) {
  HyAccesses accesses = {0};
  HyOps ops = hy_collect(arena, root, NULL);
  HY_PUSH(arena, &ops, root);
  HY_EACH (op, ops) {
    HyAccess access;
    bool writes = false;
    if ((!only.ptr || hy_same(hy_touched_tensor(*op, &writes), only)) && hy_access_of(arena, *op, &access))
      HY_PUSH(arena, &accesses, access);
  }
  return accesses;
}

HyAccesses hy_accesses_in(HyArena *arena, MlirOperation root) {
  return accesses_where(arena, root, HY_NO_VALUE);
}

HyAccesses hy_accesses_to(HyArena *arena, MlirValue tensor, MlirOperation root) {
  return accesses_where(arena, root, tensor);
}

bool hy_is_read_in(HyArena *arena, MlirValue tensor, MlirOperation root) {
  HyAccesses accesses = hy_accesses_to(arena, tensor, root);
  HY_EACH (access, accesses)
    if (!access->writes)
      return true;
  return false;
}

HyAccessGroups hy_accesses_by_tensor(HyArena *arena, MlirOperation root) {
  HyAccessGroups groups = {0};
  HyMap positions = {0};
  HyAccesses all = hy_accesses_in(arena, root);
  HY_EACH (access, all) {
    const int *position = hy_map_get(&positions, access->tensor.ptr);
    if (!position) {
      position = hy_copy(arena, &groups.count, sizeof groups.count);
      hy_map_put(arena, &positions, access->tensor.ptr, position);
      HY_PUSH(arena, &groups, (HyAccesses){0});
    }
    HY_PUSH(arena, &groups.items[*position], *access);
  }
  return groups;
}

bool hy_is_written_in(HyArena *arena, MlirValue tensor, MlirOperation root) {
  HyOps users = hy_users(arena, tensor);
  bool writes = false;
  HY_EACH (user, users)
    if (hy_touched_tensor(*user, &writes).ptr && writes && hy_contains(root, *user))
      return true;
  return false;
}

MlirValue hy_touched_tensor(MlirOperation op, bool *writes) {
  *writes = hy_is_store(op) || hy_is(op, HY_HYBRID_VECTOR_STORE) || hy_is(op, HY_MEMREF_ATOMIC_RMW);
  bool reads = !*writes && (hy_is_load(op) || hy_is(op, HY_HYBRID_VECTOR_LOAD) || hy_is(op, HY_HYBRID_MATRIX_LOAD) ||
                            hy_is(op, HY_HYBRID_ALIGN));
  return *writes || reads ? hy_operand(op, *writes) : HY_NO_VALUE;
}

bool hy_same_address(const HyAccess *a, const HyAccess *b) {
  if (!hy_same(a->tensor, b->tensor))
    return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (!hy_linear_equal(a->index[axis], b->index[axis]))
      return false;
  return true;
}

bool hy_distinct_address(const HyAccess *a, const HyAccess *b) {
  if (!hy_same(a->tensor, b->tensor))
    return true;
  for (int axis = 0; axis < a->rank; axis++) {
    int64_t distance = 0;
    if (hy_linear_distance(a->index[axis], b->index[axis], &distance) && distance)
      return true;
  }
  return false;
}

bool hy_address_uses(const HyAccess *access, MlirValue value) {
  for (int axis = 0; axis < access->rank; axis++)
    if (hy_linear_uses(access->index[axis], value))
      return true;
  return false;
}

bool hy_address_inside(const HyAccess *access, MlirOperation op) {
  for (int axis = 0; axis < access->rank; axis++)
    if (hy_linear_inside(access->index[axis], op))
      return true;
  return hy_defined_in(access->tensor, op);
}

/* A load if there is no value. */
static MlirOperation build_access(HyBuilder *b, MlirValue value, MlirValue tensor, const HyLinear *index, bool affine) {
  static const char *const names[2][2] = {{HY_MEMREF_LOAD, HY_MEMREF_STORE}, {HY_AFFINE_LOAD, HY_AFFINE_STORE}};
  HyValues operands = {0};
  if (value.ptr)
    HY_PUSH(b->arena, &operands, value);
  HY_PUSH(b->arena, &operands, tensor);
  HyAttr map = {.name = "map"};
  if (affine)
    map.value = mlirAffineMapAttrGet(hy_linear_map(b->arena, b->context, index, hy_rank(tensor), &operands));
  for (int axis = 0; !affine && axis < hy_rank(tensor); axis++)
    HY_PUSH(b->arena, &operands, hy_linear_value(b, index[axis]));
  MlirType element = hy_element_type(hy_type(tensor));
  HyOpParts parts = {{operands.items, operands.count}, {&element, !value.ptr}, {&map, affine}, 0};
  return hy_build(b, names[affine][value.ptr != NULL], parts);
}

MlirValue hy_load(HyBuilder *b, MlirValue tensor, const HyLinear *index) {
  return hy_result(build_access(b, HY_NO_VALUE, tensor, index, true));
}

MlirOperation hy_store(HyBuilder *b, MlirValue value, MlirValue tensor, const HyLinear *index) {
  HY_ASSERT(mlirTypeEqual(hy_type(value), mlirShapedTypeGetElementType(hy_type(tensor))));
  return build_access(b, value, tensor, index, true);
}

MlirOperation hy_redirect(HyArena *arena, MlirOperation op, MlirValue tensor, const HyLinear *index, bool affine) {
  HyBuilder b = hy_before(arena, op);
  bool writes = !hy_result_count(op);
  MlirOperation moved = build_access(&b, writes ? hy_operand(op, 0) : HY_NO_VALUE, tensor, index, affine);
  hy_copy_discardable_attributes(op, moved);
  if (writes)
    hy_erase(op);
  else
    hy_replace(op, hy_result(moved));
  return moved;
}

bool hy_is_temporary(MlirValue tensor) {
  return hy_is(hy_definer(tensor), HY_MEMREF_ALLOCA);
}

MlirValue hy_temporary(HyBuilder *b, MlirType element, int rank, const HyLinear *sizes) {
  int64_t *shape = HY_NEW(b->arena, int64_t, rank);
  HyValues dynamic = {0};
  for (int axis = 0; axis < rank; axis++) {
    bool known = !sizes[axis].count && sizes[axis].constant >= 0;
    shape[axis] = known ? sizes[axis].constant : mlirShapedTypeGetDynamicSize();
    if (!known)
      HY_PUSH(b->arena, &dynamic, hy_linear_value(b, sizes[axis]));
  }
  HyOpParts parts = {
      .operands = {dynamic.items, dynamic.count},
      .results = HY_TYPES(mlirMemRefTypeContiguousGet(element, rank, shape, (MlirAttribute){NULL})),
      .attributes = HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 2, (int32_t[]){dynamic.count, 0})})};
  return hy_build_value(b, HY_MEMREF_ALLOCA, parts);
}

bool hy_find_size(HyArena *arena, MlirValue tensor, int axis, HyLinear *size) {
  *size = hy_linear_constant(hy_static_size(tensor, axis));
  if (size->constant >= 0)
    return true;
  if (hy_definer(tensor).ptr) {
    HyBuilder unused = hy_before(arena, hy_definer(tensor)); /* The size is an operand of the declaration. */
    *size = hy_linear_exact(arena, hy_size(&unused, tensor, axis));
    return true;
  }
  HY_EACH_OP (op, mlirBlockArgumentGetOwner(tensor)) {
    int64_t which = 0;
    if (hy_is(op, HY_MEMREF_DIM) && hy_same(hy_operand(op, 0), tensor) && hy_constant_int(hy_operand(op, 1), &which) &&
        which == axis) {
      *size = hy_linear_atom(arena, hy_result(op));
      return true;
    }
    if (!hy_is(op, HY_MEMREF_DIM) && !hy_is(op, HY_ARITH_CONSTANT))
      break;
  }
  return false;
}

HyLinear *hy_sizes(HyBuilder *b, MlirValue tensor) {
  HyLinear *sizes = HY_NEW(b->arena, HyLinear, hy_rank(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    if (!hy_find_size(b->arena, tensor, axis, &sizes[axis]))
      sizes[axis] = hy_linear_atom(b->arena, hy_size(b, tensor, axis));
  return sizes;
}

int64_t hy_known_bytes(MlirValue tensor) {
  MlirType element = hy_element_type(hy_type(tensor));
  int64_t bytes = hy_bytes(element) * hy_lanes(element);
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    if (hy_static_size(tensor, axis) < 0 || __builtin_mul_overflow(bytes, hy_static_size(tensor, axis), &bytes))
      return -1;
  return bytes;
}

bool hy_is_pure(MlirOperation op) {
  static const char *const others[] = {
      HY_MEMREF_DIM,       HY_AFFINE_APPLY,     HY_HYBRID_CHECK_INDEX, HY_HYBRID_THREAD_COUNT, HY_VECTOR_STEP,
      HY_VECTOR_BROADCAST, HY_VECTOR_REDUCTION, HY_VECTOR_SHUFFLE,     HY_VECTOR_EXTRACT,      HY_VECTOR_FROM_ELEMENTS,
      HY_HYBRID_GAMMA,     HY_HYBRID_LGAMMA,    HY_HYBRID_BUILTIN,     HY_HYBRID_WORD,         HY_HYBRID_DOT,
      HY_HYBRID_ADDRESS,   HY_HYBRID_TABLE,     HY_HYBRID_RECORD};
  if (hy_name_starts(op, "arith.") || hy_name_starts(op, "math."))
    return true;
  if (hy_is(op, HY_HYBRID_PTX))
    return hy_has_attr(op, HY_ATTR_PURE);
  for (int i = 0; i < HY_COUNT(others); i++)
    if (hy_is(op, others[i]))
      return true;
  return false;
}

bool hy_is_speculatable(MlirOperation op) {
  if (!hy_is_pure(op) || hy_is(op, HY_HYBRID_CHECK_INDEX) || hy_is(op, HY_HYBRID_RECORD))
    return false;
  bool divides = hy_name_starts(op, "arith.div") || hy_name_starts(op, "arith.rem") ||
                 hy_name_starts(op, "arith.floordiv") || hy_name_starts(op, "arith.ceildiv");
  int64_t divisor = 0;
  return !divides || hy_is_float(hy_type(hy_result(op))) ||
         (hy_constant_int(hy_operand(op, 1), &divisor) && divisor != 0 && divisor != -1);
}
