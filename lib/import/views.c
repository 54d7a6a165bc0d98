/* Reads and writes through views, by turning their indices into those of the tensor beneath. */
#include "import/raiser.h"
#include "ir/diagnostics.h"

/* An access is written out once for each tensor that it may reach. */
enum { MOST_CHOICES = 32 };

HyMemory *hy_new_memory(HyRaiser *r, HyMemoryKind kind, int rank, const HyMemory *base) {
  int most = base && base->rank > rank ? base->rank : rank;
  HyMemory *memory = HY_NEW(r->arena, HyMemory, 1);
  *memory = (HyMemory){.kind = kind,
                       .rank = rank,
                       .base = base,
                       .sizes = HY_NEW(r->arena, MlirValue, most),
                       .axes = HY_NEW(r->arena, int, most),
                       .offsets = HY_NEW(r->arena, MlirValue, most),
                       .strides = HY_NEW(r->arena, MlirValue, most)};
  return memory;
}

HyMemory *hy_whole(HyRaiser *r, MlirValue tensor) {
  HyMemory *memory = hy_new_memory(r, HY_MEMORY_WHOLE, hy_rank(tensor), NULL);
  memory->value = tensor;
  memory->is_dense = true;
  for (int axis = 0; axis < memory->rank; axis++)
    memory->sizes[axis] = hy_static_size(tensor, axis) < 0 ? hy_size(&r->b, tensor, axis)
                                                           : hy_known_index(r, hy_static_size(tensor, axis));
  return memory;
}

HyMemory *hy_declare(HyRaiser *r, const char *what, const char *name, MlirType element, int rank,
                     const MlirValue *sizes) {
  int64_t *shape = HY_NEW(r->arena, int64_t, rank);
  HyValues open = {0};
  for (int axis = 0; axis < rank; axis++) {
    if (hy_index_limit(sizes[axis]) < 0)
      hy_require(r, HY_SGE, sizes[axis], hy_known_index(r, 0), "a tensor cannot have a negative size, {}");
    if (hy_constant_int(sizes[axis], &shape[axis]) && shape[axis] >= 0)
      continue;
    shape[axis] = mlirShapedTypeGetDynamicSize();
    HY_PUSH(r->arena, &open, sizes[axis]);
  }
  /* No caller has a dtype for `index`. */
  element = rank && mlirTypeIsAIndex(element) ? hy_int_type(&r->b, 64) : element;
  HyOpParts parts = {.operands = {open.items, open.count},
                     .results = HY_TYPES(mlirMemRefTypeContiguousGet(element, rank, shape, (MlirAttribute){NULL})),
                     .attributes = HY_ATTRS({HY_ATTR_NAME, hy_string_attr(&r->b, name)})};
  return hy_whole(r, hy_build_value(&r->b, what, parts));
}

const HyMemory *hy_root_of(const HyMemory *memory) {
  while (memory && memory->kind != HY_MEMORY_WHOLE)
    memory = memory->kind == HY_MEMORY_CHOICE ? NULL : memory->base;
  return memory;
}

/* Takes the last axis of a group off `*rest`. An empty axis has no element to reach, but must not divide by 0. */
static MlirValue take_axis(HyRaiser *r, MlirValue *rest, MlirValue size) {
  MlirValue index;
  *rest = hy_floor_divide(r, *rest, hy_calculate(r, HY_ARITH_MAXSI, size, hy_known_index(r, 1)), &index);
  return index;
}

static void resolve_collapsed(HyRaiser *r, const HyMemory *view, const MlirValue *index, MlirValue *below) {
  MlirValue rest = HY_NO_VALUE;
  for (int axis = view->base->rank - 1; axis >= 0 && view->axes[axis] >= 0; axis--) {
    rest = rest.ptr ? rest : index[view->axes[axis]];
    bool is_first = !axis || view->axes[axis - 1] != view->axes[axis];
    below[axis] = is_first ? rest : take_axis(r, &rest, view->base->sizes[axis]);
    rest = is_first ? HY_NO_VALUE : rest;
  }
}

static void resolve_flat(HyRaiser *r, const HyMemory *view, const MlirValue *index, MlirValue *below) {
  MlirValue rest = view->value;
  for (int axis = 0; axis < view->rank; axis++)
    rest = hy_scaled(r, index[axis], view->strides[axis], rest);
  for (int axis = view->base->rank - 1; axis >= 0; axis--)
    below[axis] = axis ? take_axis(r, &rest, view->base->sizes[axis]) : rest;
}

/* The index into the view's base. */
static const MlirValue *resolve(HyRaiser *r, const HyMemory *view, const MlirValue *index) {
  MlirValue *below = HY_NEW(r->arena, MlirValue, view->base->rank);
  for (int axis = 0; axis < view->base->rank; axis++)
    below[axis] = hy_known_index(r, 0);
  for (int axis = 0; view->kind == HY_MEMORY_SLICE && axis < view->base->rank; axis++)
    below[axis] = view->axes[axis] < 0
                      ? view->offsets[axis]
                      : hy_scaled(r, index[view->axes[axis]], view->strides[axis], view->offsets[axis]);
  for (int axis = 0; view->kind == HY_MEMORY_EXPANDED && axis < view->rank && view->axes[axis] >= 0; axis++)
    below[view->axes[axis]] = hy_scaled(r, below[view->axes[axis]], view->sizes[axis], index[axis]);
  if (view->kind == HY_MEMORY_COLLAPSED)
    resolve_collapsed(r, view, index, below);
  if (view->kind == HY_MEMORY_FLAT)
    resolve_flat(r, view, index, below);
  return below;
}

/* Goes down to a whole, a choice or a splat. */
static const HyMemory *descend(HyRaiser *r, const HyMemory *memory, const MlirValue **index) {
  for (; memory->base && memory->kind != HY_MEMORY_CHOICE; memory = memory->base)
    *index = resolve(r, memory, *index);
  return memory;
}

MlirValue hy_element_number(HyRaiser *r, const HyMemory *memory, const MlirValue *index) {
  const HyMemory *root = descend(r, memory, &index);
  MlirValue number = hy_known_index(r, 0);
  for (int axis = 0; axis < root->rank; axis++)
    number = hy_scaled(r, number, root->sizes[axis], index[axis]);
  return number;
}

/* A tensor of `index` holds 64-bit integers. */
static MlirValue as_type(HyRaiser *r, MlirValue value, MlirType type) {
  return mlirTypeEqual(hy_type(value), type) ? value : hy_convert(&r->b, HY_ARITH_INDEX_CAST, value, type);
}

static MlirOperation access(HyRaiser *r, const HyMemory *whole, const MlirValue *index, MlirValue stored) {
  MlirType element = hy_element_type(hy_type(whole->value));
  HyValues operands = {0};
  if (stored.ptr)
    HY_PUSH(r->arena, &operands, as_type(r, stored, element));
  HY_PUSH(r->arena, &operands, whole->value);
  for (int axis = 0; axis < whole->rank; axis++)
    HY_PUSH(r->arena, &operands, index[axis]);
  HyOpParts parts = {.operands = {operands.items, operands.count}, .results = {&element, !stored.ptr}};
  return hy_build(&r->b, stored.ptr ? HY_HYBRID_STORE : HY_HYBRID_LOAD, parts);
}

static void enter(HyRaiser *r, MlirBlock block) {
  MlirLocation location = r->b.location;
  r->b = hy_at_end(r->arena, block);
  r->b.location = location;
}

MlirValue hy_read_element(HyRaiser *r, const HyMemory *memory, const MlirValue *index, MlirType type) {
  memory = descend(r, memory, &index);
  if (memory->kind != HY_MEMORY_CHOICE)
    return as_type(
        r, memory->kind == HY_MEMORY_SPLAT ? memory->value : hy_result(access(r, memory, index, HY_NO_VALUE)), type);
  HyBuilder outside = r->b;
  MlirOperation branch = hy_if(&r->b, memory->value, HY_TYPES(type), true);
  for (int arm = 0; arm < 2; arm++) {
    enter(r, hy_block(branch, arm));
    MlirValue element = hy_read_element(r, arm ? memory->other : memory->base, index, type);
    hy_yield(&r->b, HY_VALUES(element));
  }
  r->b = outside;
  return hy_result(branch);
}

bool hy_write_element(HyRaiser *r, const HyMemory *memory, const MlirValue *index, MlirValue value) {
  memory = descend(r, memory, &index);
  if (memory->is_constant) {
    hy_error(r->b.location, "a kernel cannot write to a global");
    return false;
  }
  if (memory->kind == HY_MEMORY_WHOLE)
    return access(r, memory, index, value).ptr != NULL;
  HyBuilder outside = r->b;
  MlirOperation branch = hy_if(&r->b, memory->value, (HyTypeSpan){0}, true);
  for (int arm = 0; arm < 2; arm++) {
    enter(r, hy_block(branch, arm));
    if (!hy_write_element(r, arm ? memory->other : memory->base, index, value))
      return false;
  }
  r->b = outside;
  return true;
}

static bool copy_elements(HyRaiser *r, const HyMemory *from, const HyMemory *to, MlirType element) {
  HyBuilder outside = r->b;
  MlirValue *index = HY_NEW(r->arena, MlirValue, to->rank);
  for (int axis = 0; axis < to->rank; axis++)
    index[axis] =
        hy_enter_loop(r, HY_NO_OP, axis, (HyLoopRange){hy_known_index(r, 0), to->sizes[axis], hy_known_index(r, 1)});
  bool done = hy_write_element(r, to, index, hy_read_element(r, from, index, element));
  r->b = outside;
  return done;
}

static bool may_overlap(const HyMemory *a, const HyMemory *b) {
  while (a->base && a->kind != HY_MEMORY_CHOICE)
    a = a->base;
  while (b->base && b->kind != HY_MEMORY_CHOICE)
    b = b->base;
  if (a->kind == HY_MEMORY_CHOICE)
    return may_overlap(a->base, b) || may_overlap(a->other, b);
  return b->kind == HY_MEMORY_CHOICE ? may_overlap(b, a) : a == b;
}

bool hy_copy_memory(HyRaiser *r, const HyMemory *from, const HyMemory *to, MlirType element) {
  if (from->rank != to->rank) {
    hy_error(r->b.location, "a tensor of rank %d cannot be copied to one of rank %d", from->rank, to->rank);
    return false;
  }
  if (from == to)
    return true;
  for (int axis = 0; axis < to->rank; axis++)
    hy_require(r, HY_EQ, from->sizes[axis], to->sizes[axis], "an axis of size {} cannot be copied to one of size {}");
  if (!may_overlap(from, to))
    return copy_elements(r, from, to, element);
  const HyMemory *between = hy_declare(r, HY_HYBRID_ALLOCATE, "copy", element, to->rank, to->sizes);
  return copy_elements(r, from, between, element) && copy_elements(r, between, to, element);
}

static int count_choices(const HyMemory *memory) {
  while (memory->base && memory->kind != HY_MEMORY_CHOICE)
    memory = memory->base;
  return memory->base ? count_choices(memory->base) + count_choices(memory->other) : 1;
}

const HyMemory *hy_choose_memory(HyRaiser *r, MlirValue condition, const HyMemory *first, const HyMemory *second) {
  if (first == second)
    return first;
  if (first->rank != second->rank || count_choices(first) + count_choices(second) > MOST_CHOICES) {
    hy_error(r->b.location, "a memref may stand for at most %d others, of one rank", MOST_CHOICES);
    return NULL;
  }
  HyMemory *choice = hy_new_memory(r, HY_MEMORY_CHOICE, first->rank, first);
  choice->value = condition;
  choice->other = second;
  for (int axis = 0; axis < choice->rank; axis++)
    choice->sizes[axis] = hy_same(first->sizes[axis], second->sizes[axis])
                              ? first->sizes[axis]
                              : hy_folded(r, hy_select(&r->b, condition, first->sizes[axis], second->sizes[axis]));
  return choice;
}

bool hy_hoist_memory(const HyMemory *memory, MlirOperation op) {
  bool done = true;
  for (; memory; memory = memory->base) {
    for (int axis = 0; axis < memory->rank; axis++)
      done = done && hy_hoist_value(memory->sizes[axis], op) && hy_hoist_value(memory->strides[axis], op);
    for (int axis = 0; memory->kind == HY_MEMORY_SLICE && axis < memory->base->rank; axis++)
      done = done && hy_hoist_value(memory->offsets[axis], op) && hy_hoist_value(memory->strides[axis], op);
    done = done && hy_hoist_value(memory->value, op) && hy_hoist_memory(memory->other, op);
  }
  return done;
}
