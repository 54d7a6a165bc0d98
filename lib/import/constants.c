/* Constant tensors, which bufferization has made into globals. Unless all of its elements are equal, each becomes a
 * temporary that is filled at the head of the function. */
#include "dialect/standard.h"
#include "import/raiser.h"

/* Up to here each element is a store of its own, which later passes can fold. */
enum { MOST_STORES = 32 };

static MlirValue element_at(HyRaiser *r, MlirAttribute elements, uint64_t *index, int rank, MlirType type) {
  MlirAttribute element = mlirElementsAttrGetValue(elements, rank, index);
  if (mlirAttributeIsAInteger(element) && !mlirTypeEqual(mlirAttributeGetType(element), type))
    element = mlirIntegerAttrGet(type, mlirIntegerAttrGetValueInt(element));
  return hy_shared_constant(r, type, element);
}

static void store_each(HyRaiser *r, const HyMemory *whole, MlirAttribute elements, MlirType type) {
  for (int64_t number = 0; number < mlirElementsAttrGetNumElements(elements); number++) {
    uint64_t position[HY_MAX_RANK];
    MlirValue index[HY_MAX_RANK];
    int64_t rest = number;
    for (int axis = whole->rank - 1; axis >= 0; rest /= hy_static_size(whole->value, axis--)) {
      position[axis] = (uint64_t)(rest % hy_static_size(whole->value, axis));
      index[axis] = hy_known_index(r, (int64_t)position[axis]);
    }
    hy_write_element(r, whole, index, element_at(r, elements, position, whole->rank, type));
  }
}

static void copy_from_table(HyRaiser *r, const HyMemory *whole, MlirAttribute bytes, MlirType type) {
  HyBuilder *b = &r->b;
  MlirValue index[HY_MAX_RANK];
  for (int axis = 0; axis < whole->rank; axis++)
    index[axis] =
        hy_enter_loop(r, HY_NO_OP, axis, (HyLoopRange){hy_known_index(r, 0), whole->sizes[axis], hy_known_index(r, 1)});
  HyOpParts parts = {.operands = HY_VALUES(hy_element_number(r, whole, index)),
                     .results = HY_TYPES(hy_int_type(b, 8 * hy_bytes(type))),
                     .attributes = HY_ATTRS({HY_ATTR_BYTES, bytes})};
  MlirValue element = hy_build_value(b, HY_HYBRID_TABLE, parts);
  if (hy_is_float(type) || hy_bits(type) == 1)
    element = hy_convert(b, hy_is_float(type) ? HY_ARITH_BITCAST : HY_ARITH_TRUNCI, element, type);
  hy_write_element(r, whole, index, element);
}

/* Null if the elements are not there. */
static const HyMemory *write_out(HyRaiser *r, MlirOperation op, MlirAttribute elements) {
  MlirValue old = hy_result(op), *sizes = HY_NEW(r->arena, MlirValue, hy_rank(old));
  MlirType type = hy_number_type(hy_element_type(hy_type(old)));
  for (int axis = 0; axis < hy_rank(old); axis++)
    sizes[axis] = hy_known_index(r, hy_static_size(old, axis));
  int64_t count = mlirElementsAttrGetNumElements(elements);
  bool is_dense = mlirAttributeIsADenseElements(elements);
  if (is_dense && count && mlirDenseElementsAttrIsSplat(elements)) {
    HyMemory *splat = hy_new_memory(r, HY_MEMORY_SPLAT, hy_rank(old), NULL);
    splat->sizes = sizes;
    splat->value = element_at(r, elements, (uint64_t[HY_MAX_RANK]){0}, splat->rank, type);
    splat->is_constant = true;
    return splat;
  }
  HyMemory *whole = hy_declare(r, HY_HYBRID_ALLOCATE, hy_symbol_attr(op, HY_ATTR_NAME), type, hy_rank(old), sizes);
  MlirAttribute bytes = hy_element_bytes(elements);
  if (is_dense && count <= MOST_STORES)
    store_each(r, whole, elements, type);
  else if (bytes.ptr && (int64_t)mlirStringAttrGetValue(bytes).length == count * hy_bytes(type))
    copy_from_table(r, whole, bytes, type);
  else
    return NULL;
  whole->is_constant = true;
  return whole;
}

bool hy_raise_global(HyRaiser *r, MlirOperation op) {
  MlirOperation global = hy_find_symbol(hy_parent(r->old), hy_symbol_attr(op, HY_ATTR_NAME));
  MlirAttribute elements = global.ptr ? hy_attr(global, HY_ATTR_INITIAL_VALUE) : (MlirAttribute){NULL};
  if (hy_rank(hy_result(op)) > HY_MAX_RANK)
    return hy_refuse_op(op, "a tensor can have at most %d axes", HY_MAX_RANK);
  if (elements.ptr && mlirAttributeIsAElements(elements) && !hy_map_get(&r->memories, global.ptr)) {
    HyBuilder here = r->b;
    for (MlirOperation owner; (owner = mlirBlockGetParentOperation(r->b.block)).ptr != r->function.ptr;)
      r->b = hy_before(r->arena, owner);
    r->b.location = here.location;
    hy_map_put(r->arena, &r->memories, global.ptr, write_out(r, op, elements));
    r->b = here;
  }
  const HyMemory *memory = elements.ptr ? hy_map_get(&r->memories, global.ptr) : NULL;
  return memory ? hy_bind_memory(r, hy_result(op), memory)
                : hy_refuse_op(op, "the module does not list the elements of this constant; pass it as an argument");
}
