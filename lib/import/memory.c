/* Allocations, views and accesses. */
#include "import/raiser.h"
#include "ir/diagnostics.h"

#include <mlir-c/AffineExpr.h>

static MlirType element_of(MlirValue old) {
  return hy_number_type(mlirShapedTypeGetElementType(hy_type(old)));
}

static const HyMemory *source_of(const HyRaiser *r, MlirOperation op) {
  return hy_memory_of(r, hy_operand(op, 0));
}

/* A list of constants in which a mark stands for the next operand. */
static MlirValue *read_mixed(HyRaiser *r, MlirOperation op, const char *name, int *next) {
  MlirAttribute list = hy_attr(op, name);
  MlirValue *values = HY_NEW(r->arena, MlirValue, mlirDenseArrayGetNumElements(list));
  for (int i = 0; i < mlirDenseArrayGetNumElements(list); i++) {
    int64_t known = mlirDenseI64ArrayGetElement(list, i);
    values[i] = mlirShapedTypeIsDynamicSize(known) ? hy_raised_operand(r, op, (*next)++) : hy_known_index(r, known);
  }
  return values;
}

static MlirValue *declared_sizes(HyRaiser *r, MlirOperation op) {
  MlirValue old = hy_result(op), *sizes = HY_NEW(r->arena, MlirValue, hy_rank(old));
  for (int axis = 0, next = 0; axis < hy_rank(old); axis++)
    sizes[axis] =
        hy_static_size(old, axis) < 0 ? hy_raised_operand(r, op, next++) : hy_known_index(r, hy_static_size(old, axis));
  return sizes;
}

/* For each axis of the finer shape, the axis of the coarser that holds it. */
static void read_groups(MlirOperation reshape, int *axes, int count) {
  MlirAttribute groups = hy_attr(reshape, HY_ATTR_REASSOCIATION);
  for (int axis = 0; axis < count; axis++)
    axes[axis] = -1;
  for (int group = 0, axis = 0; group < mlirArrayAttrGetNumElements(groups); group++)
    for (intptr_t left = mlirArrayAttrGetNumElements(mlirArrayAttrGetElement(groups, group)); left > 0; left--)
      axes[axis++] = group;
}

static HyMemory *collapse(HyRaiser *r, const HyMemory *base, MlirOperation reshape, int rank) {
  HyMemory *view = hy_new_memory(r, HY_MEMORY_COLLAPSED, rank, base);
  read_groups(reshape, view->axes, base->rank);
  for (int axis = 0; axis < rank; axis++)
    view->sizes[axis] = hy_known_index(r, 1);
  for (int axis = 0; axis < base->rank && rank; axis++)
    view->sizes[view->axes[axis]] = hy_calculate(r, HY_ARITH_MULI, view->sizes[view->axes[axis]], base->sizes[axis]);
  return view;
}

/* The output has the shape that is returned, and the allocation is a view of it, so that nothing is copied. */
static bool declare_reshaped_output(HyRaiser *r, MlirOperation op, MlirValue returned, const char *name) {
  MlirOperation reshape = hy_definer(returned);
  MlirValue *sizes = HY_NEW(r->arena, MlirValue, hy_rank(returned));
  for (int axis = 0; axis < hy_rank(returned); axis++)
    sizes[axis] = hy_known_index(r, hy_static_size(returned, axis));
  const HyMemory *output = hy_declare(r, HY_HYBRID_OUTPUT_TENSOR, name, element_of(returned), hy_rank(returned), sizes);
  hy_bind_memory(r, returned, output);
  if (hy_is(reshape, HY_MEMREF_EXPAND_SHAPE))
    return hy_bind_memory(r, hy_result(op), collapse(r, output, reshape, hy_rank(hy_result(op))));
  HyMemory *view = hy_new_memory(r, HY_MEMORY_EXPANDED, hy_rank(hy_result(op)), output);
  read_groups(reshape, view->axes, view->rank);
  view->sizes = declared_sizes(r, op);
  return hy_bind_memory(r, hy_result(op), view);
}

static bool raise_allocation(HyRaiser *r, MlirOperation op) {
  MlirValue old = hy_result(op), returned = {hy_map_get(&r->outputs, op.ptr)};
  if (hy_rank(old) > HY_MAX_RANK)
    return hy_refuse_op(op, "a tensor can have at most %d axes", HY_MAX_RANK);
  const char *name = hy_text_attr(op, HY_ATTR_NAME);
  name = name ? name : hy_location_name(r->b.location);
  name = name ? name : returned.ptr ? "result" : "buffer";
  if (returned.ptr && !hy_same(returned, old))
    return declare_reshaped_output(r, op, returned, name);
  MlirType element = returned.ptr && mlirTypeIsAIndex(element_of(old)) ? hy_int_type(&r->b, 64) : element_of(old);
  HyMemory *whole = hy_declare(r, returned.ptr ? HY_HYBRID_OUTPUT_TENSOR : HY_HYBRID_ALLOCATE, name, element,
                               hy_rank(old), declared_sizes(r, op));
  MlirAttribute layout = mlirMemRefTypeGetLayout(hy_type(old));
  whole->is_dense = mlirAttributeIsAAffineMap(layout) && mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout));
  return hy_bind_memory(r, old, whole);
}

/* Views */

static bool raise_cast(HyRaiser *r, MlirOperation op) {
  for (int i = 0; i < hy_result_count(op); i++) {
    const HyMemory *source = hy_memory_of(r, hy_operand(op, i));
    MlirValue old = mlirOperationGetResult(op, i);
    if (mlirTypeIsAMemRef(hy_type(old)) && hy_rank(old) != source->rank)
      return hy_refuse_op(op, "a tensor of rank %d is cast to rank %d", source->rank, hy_rank(old));
    for (int axis = 0; mlirTypeIsAMemRef(hy_type(old)) && axis < source->rank; axis++)
      if (hy_static_size(old, axis) >= 0)
        hy_require(r, HY_EQ, source->sizes[axis], hy_known_index(r, hy_static_size(old, axis)),
                   "an axis of size {} is cast to size {}");
    hy_bind_memory(r, old, source);
  }
  return true;
}

static bool raise_subview(HyRaiser *r, MlirOperation op) {
  MlirValue old = hy_result(op);
  HyMemory *view = hy_new_memory(r, HY_MEMORY_SLICE, hy_rank(old), source_of(r, op));
  int next = 1;
  view->offsets = read_mixed(r, op, HY_ATTR_STATIC_OFFSETS, &next);
  MlirValue *sizes = read_mixed(r, op, HY_ATTR_STATIC_SIZES, &next);
  view->strides = read_mixed(r, op, HY_ATTR_STATIC_STRIDES, &next);
  for (int axis = 0, own = 0; axis < view->base->rank; axis++) {
    int64_t size = mlirDenseI64ArrayGetElement(hy_attr(op, HY_ATTR_STATIC_SIZES), axis);
    bool is_kept = own < view->rank && (size != 1 || hy_static_size(old, own) == 1);
    view->axes[axis] = is_kept ? own : -1;
    if (is_kept)
      view->sizes[own++] = sizes[axis];
  }
  return hy_bind_memory(r, old, view);
}

static bool raise_transpose(HyRaiser *r, MlirOperation op) {
  HyMemory *view = hy_new_memory(r, HY_MEMORY_SLICE, hy_rank(hy_result(op)), source_of(r, op));
  MlirAffineMap permutation = mlirAffineMapAttrGetValue(hy_attr(op, HY_ATTR_PERMUTATION));
  for (int own = 0; own < view->rank; own++) {
    intptr_t axis = mlirAffineDimExprGetPosition(mlirAffineMapGetResult(permutation, own));
    view->axes[axis] = own;
    view->sizes[own] = view->base->sizes[axis];
    view->offsets[axis] = hy_known_index(r, 0);
    view->strides[axis] = hy_known_index(r, 1);
  }
  return hy_bind_memory(r, hy_result(op), view);
}

/* The reshape of an output is known already, since that was declared. */
static bool raise_collapse(HyRaiser *r, MlirOperation op) {
  return hy_memory_of(r, hy_result(op)) ||
         hy_bind_memory(r, hy_result(op), collapse(r, source_of(r, op), op, hy_rank(hy_result(op))));
}

static bool raise_expand(HyRaiser *r, MlirOperation op) {
  if (hy_memory_of(r, hy_result(op)))
    return true;
  HyMemory *view = hy_new_memory(r, HY_MEMORY_EXPANDED, hy_rank(hy_result(op)), source_of(r, op));
  read_groups(op, view->axes, view->rank);
  view->sizes = read_mixed(r, op, HY_ATTR_STATIC_OUTPUT_SHAPE, &(int){1});
  const HyMemory *again = collapse(r, view, op, view->base->rank);
  for (int axis = 0; axis < again->rank; axis++)
    hy_require(r, HY_EQ, view->base->sizes[axis], again->sizes[axis], "an axis of size {} is expanded to {} elements");
  return hy_bind_memory(r, hy_result(op), view);
}

/* Null after an error. */
static const HyMemory *dense_root(const HyRaiser *r, MlirOperation op) {
  const HyMemory *root = hy_root_of(source_of(r, op));
  if (root && root->is_dense)
    return root;
  hy_refuse_op(op, "this depends on where elements lie, so the tensor beneath must be one that is contiguous");
  return NULL;
}

static bool raise_reinterpretation(HyRaiser *r, MlirOperation op) {
  const HyMemory *root = dense_root(r, op);
  if (!root)
    return false;
  HyMemory *view = hy_new_memory(r, HY_MEMORY_FLAT, hy_rank(hy_result(op)), root);
  int next = 1;
  view->value = hy_calculate(r, HY_ARITH_SUBI, *read_mixed(r, op, HY_ATTR_STATIC_OFFSETS, &next),
                             hy_known_index(r, root->offset));
  MlirValue *sizes = read_mixed(r, op, HY_ATTR_STATIC_SIZES, &next);
  MlirValue *strides = read_mixed(r, op, HY_ATTR_STATIC_STRIDES, &next);
  for (int axis = 0; axis < view->rank; axis++) {
    view->sizes[axis] = sizes[axis];
    view->strides[axis] = strides[axis];
  }
  return hy_bind_memory(r, hy_result(op), view);
}

static bool raise_metadata(HyRaiser *r, MlirOperation op) {
  const HyMemory *root = dense_root(r, op), *source = source_of(r, op);
  if (!root)
    return false;
  HyMemory *base = hy_new_memory(r, HY_MEMORY_FLAT, 0, root);
  base->value = hy_known_index(r, -root->offset);
  hy_bind_memory(r, hy_result(op), base);
  MlirValue *index = HY_NEW(r->arena, MlirValue, source->rank);
  for (int axis = 0; axis < source->rank; axis++)
    index[axis] = hy_known_index(r, 0);
  MlirValue first = hy_element_number(r, source, index);
  hy_bind_value(r, mlirOperationGetResult(op, 1), hy_calculate(r, HY_ARITH_SUBI, first, base->value));
  for (int axis = 0; axis < source->rank; index[axis++] = hy_known_index(r, 0)) {
    index[axis] = hy_known_index(r, 1);
    hy_bind_value(r, mlirOperationGetResult(op, 2 + axis), source->sizes[axis]);
    hy_bind_value(r, mlirOperationGetResult(op, 2 + source->rank + axis),
                  hy_calculate(r, HY_ARITH_SUBI, hy_element_number(r, source, index), first));
  }
  return true;
}

static MlirValue count_elements(HyRaiser *r, const HyMemory *memory) {
  MlirValue count = hy_known_index(r, 1);
  for (int axis = 0; axis < memory->rank; axis++)
    count = hy_calculate(r, HY_ARITH_MULI, count, memory->sizes[axis]);
  return count;
}

static bool raise_reshape(HyRaiser *r, MlirOperation op) {
  MlirValue old = hy_result(op), shape = hy_operand(op, 1), stride = hy_known_index(r, 1);
  if (!mlirTypeIsAMemRef(hy_type(old)))
    return hy_refuse_op(op, "the rank of a tensor must be known");
  HyMemory *view = hy_new_memory(r, HY_MEMORY_FLAT, hy_rank(old), source_of(r, op));
  view->value = hy_known_index(r, 0);
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    MlirValue position = hy_known_index(r, axis);
    view->sizes[axis] =
        hy_static_size(old, axis) >= 0
            ? hy_known_index(r, hy_static_size(old, axis))
            : hy_cast_to_index(r, hy_read_element(r, hy_memory_of(r, shape), &position, element_of(shape)), false);
    view->strides[axis] = stride;
    stride = hy_calculate(r, HY_ARITH_MULI, stride, view->sizes[axis]);
  }
  hy_require(r, HY_EQ, count_elements(r, view->base), stride, "{} elements are reshaped to {}");
  return hy_bind_memory(r, old, view);
}

static bool raise_size(HyRaiser *r, MlirOperation op) {
  const HyMemory *source = source_of(r, op);
  MlirValue axis = hy_raised_operand(r, op, 1), size = hy_known_index(r, 0);
  hy_require(r, HY_ULT, axis, hy_known_index(r, source->rank), "there is no axis {} in a tensor of rank {}");
  int64_t known = 0;
  if (hy_constant_int(axis, &known))
    return hy_bind_value(r, hy_result(op), known >= 0 && known < source->rank ? source->sizes[known] : size);
  for (int each = 0; each < source->rank; each++)
    size = hy_select(&r->b, hy_cmpi(&r->b, HY_EQ, axis, hy_known_index(r, each)), source->sizes[each], size);
  return hy_bind_value(r, hy_result(op), size);
}

static bool raise_rank(HyRaiser *r, MlirOperation op) {
  return hy_bind_value(r, hy_result(op), hy_known_index(r, source_of(r, op)->rank));
}

/* Accesses */

static const MlirValue *index_of(HyRaiser *r, MlirOperation op, int first) {
  if (hy_name_starts(op, "affine."))
    return hy_evaluate_map(r, mlirAffineMapAttrGetValue(hy_attr(op, HY_ATTR_MAP)), op, first);
  return hy_raised_operands(r, op, first, hy_operand_count(op) - first);
}

static MlirValue read_for(HyRaiser *r, MlirOperation op, const HyMemory *memory, const MlirValue *index) {
  return hy_read_element(r, memory, index, hy_number_type(hy_type(hy_result(op))));
}

static bool raise_load(HyRaiser *r, MlirOperation op) {
  return hy_bind_value(r, hy_result(op), read_for(r, op, source_of(r, op), index_of(r, op, 1)));
}

static bool raise_store(HyRaiser *r, MlirOperation op) {
  return hy_write_element(r, hy_memory_of(r, hy_operand(op, 1)), index_of(r, op, 2), hy_raised_operand(r, op, 0));
}

/* The new loops run in order, so an update needs no protection. The analysis finds it again as a reduction. */
static bool raise_atomic(HyRaiser *r, MlirOperation op) {
  const HyMemory *memory = hy_memory_of(r, hy_operand(op, 1));
  const MlirValue *index = index_of(r, op, 2);
  MlirValue before = read_for(r, op, memory, index);
  MlirValue after = hy_combine_by_kind(r, hy_int_attr(op, HY_ATTR_KIND, 0), before, hy_raised_operand(r, op, 0));
  return hy_bind_value(r, hy_result(op), before) && hy_write_element(r, memory, index, after);
}

static bool raise_generic_atomic(HyRaiser *r, MlirOperation op) {
  const MlirValue *index = index_of(r, op, 1);
  MlirValue before = read_for(r, op, source_of(r, op), index);
  hy_bind_value(r, mlirBlockGetArgument(hy_body(op), 0), before);
  return hy_raise_inline(r, op, hy_body(op)) &&
         hy_write_element(r, source_of(r, op), index, hy_raised(r, hy_result(op))) &&
         hy_bind_value(r, hy_result(op), before);
}

static bool raise_copy(HyRaiser *r, MlirOperation op) {
  return hy_copy_memory(r, source_of(r, op), hy_memory_of(r, hy_operand(op, 1)), element_of(hy_operand(op, 0)));
}

static bool raise_clone(HyRaiser *r, MlirOperation op) {
  const HyMemory *source = source_of(r, op);
  MlirType element = element_of(hy_result(op));
  const HyMemory *copy = hy_declare(r, HY_HYBRID_ALLOCATE, "copy", element, source->rank, source->sizes);
  return hy_copy_memory(r, source, copy, element) && hy_bind_memory(r, hy_result(op), copy);
}

static bool raise_reallocation(HyRaiser *r, MlirOperation op) {
  const HyMemory *source = source_of(r, op);
  MlirValue old = hy_result(op);
  MlirValue size = hy_operand_count(op) > 1 ? hy_raised_operand(r, op, 1) : hy_known_index(r, hy_static_size(old, 0));
  const HyMemory *grown = hy_declare(r, HY_HYBRID_ALLOCATE, "buffer", element_of(old), 1, &size);
  HyBuilder outside = r->b;
  MlirValue kept = hy_calculate(r, HY_ARITH_MINSI, size, source->sizes[0]);
  MlirValue index = hy_enter_loop(r, HY_NO_OP, 0, (HyLoopRange){hy_known_index(r, 0), kept, hy_known_index(r, 1)});
  hy_write_element(r, grown, &index, hy_read_element(r, source, &index, element_of(old)));
  r->b = outside;
  return hy_bind_memory(r, old, grown);
}

const HyRule hy_memory_rules[] = {
    {HY_AFFINE_LOAD, raise_load},
    {HY_AFFINE_PREFETCH, hy_raise_nothing},
    {HY_AFFINE_STORE, raise_store},
    {HY_BUFFERIZATION_CLONE, raise_clone},
    {HY_HYBRID_ALLOCATE, raise_allocation},
    {HY_HYBRID_LOAD, raise_load},
    {HY_HYBRID_OUTPUT_TENSOR, raise_allocation},
    {HY_HYBRID_STORE, raise_store},
    {HY_MEMREF_ALLOC, raise_allocation},
    {HY_MEMREF_ALLOCA, raise_allocation},
    {HY_MEMREF_ASSUME_ALIGNMENT, raise_cast},
    {HY_MEMREF_ATOMIC_RMW, raise_atomic},
    {HY_MEMREF_CAST, raise_cast},
    {HY_MEMREF_COLLAPSE_SHAPE, raise_collapse},
    {HY_MEMREF_COPY, raise_copy},
    {HY_MEMREF_DEALLOC, hy_raise_nothing},
    {HY_MEMREF_DIM, raise_size},
    {HY_MEMREF_DISTINCT_OBJECTS, raise_cast},
    {HY_MEMREF_EXPAND_SHAPE, raise_expand},
    {HY_MEMREF_EXTRACT_STRIDED_METADATA, raise_metadata},
    {HY_MEMREF_GENERIC_ATOMIC_RMW, raise_generic_atomic},
    {HY_MEMREF_GET_GLOBAL, hy_raise_global},
    {HY_MEMREF_LOAD, raise_load},
    {HY_MEMREF_MEMORY_SPACE_CAST, raise_cast},
    {HY_MEMREF_PREFETCH, hy_raise_nothing},
    {HY_MEMREF_RANK, raise_rank},
    {HY_MEMREF_REALLOC, raise_reallocation},
    {HY_MEMREF_REINTERPRET_CAST, raise_reinterpretation},
    {HY_MEMREF_RESHAPE, raise_reshape},
    {HY_MEMREF_STORE, raise_store},
    {HY_MEMREF_SUBVIEW, raise_subview},
    {HY_MEMREF_TRANSPOSE, raise_transpose},
    {0},
};
