#include "export/short_sizes.h"

#include "analysis/estimate.h"
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "pipeline/passes.h"
#include "rewrite/fold.h"
#include "rewrite/tidy.h"

/* A kernel with more operations gets no versions, since each takes as long to compile as the first. */
enum { MOST_OPERATIONS = 400, LONGEST_ROW = 8 };

typedef struct Axes {
  HyArena *arena;
  MlirOperation function;
  int places;
  bool *chosen;
} Axes;

static int place_of(MlirValue tensor, int axis) {
  return hy_definer(tensor).ptr || hy_static_size(tensor, axis) >= 0
             ? -1
             : (int)(mlirBlockArgumentGetArgNumber(tensor) * HY_MAX_RANK) + axis;
}

/* The place of the open size that the loop counts up to, or -1. */
static int place_of_bound(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear upper = bounds.upper.items[0];
  return bounds.upper.count == 1 && upper.count == 1 && upper.items[0].value.ptr && upper.items[0].scale == 1 &&
                 !upper.constant
             ? hy_place_of_guess(upper.items[0].value)
             : -1;
}

/* The axes that the loop walks have its size in any call that is worth a version. */
static void choose_loop(const Axes *a, MlirOperation loop) {
  a->chosen[place_of_bound(a->arena, loop)] = true;
  HyAccesses accesses = hy_accesses_in(a->arena, loop);
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank; axis++)
      if (place_of(access->tensor, axis) >= 0 &&
          hy_linear_equal(access->index[axis], hy_linear_atom(a->arena, hy_variable(loop))))
        a->chosen[place_of(access->tensor, axis)] = true;
}

/* In `x[i + p]`, the inner of the two loops runs over a window. */
static bool choose_windows(const Axes *a, HyAccesses accesses) {
  bool found = false;
  HY_EACH (access, accesses)
    for (int axis = 0; access->rank > 1 && axis < access->rank; axis++) {
      MlirOperation inner = HY_NO_OP;
      int loops = 0;
      HY_EACH (term, access->index[axis]) {
        MlirOperation loop = term->value.ptr ? hy_loop_of(term->value) : HY_NO_OP;
        loops += loop.ptr != NULL;
        inner = loop.ptr && (!inner.ptr || hy_contains(inner, loop)) ? loop : inner;
      }
      if (loops == 2 && place_of_bound(a->arena, inner) >= 0) {
        choose_loop(a, inner);
        found = true;
      }
    }
  return found;
}

static bool is_in_product(HyArena *arena, MlirOperation loop) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_PUSH(arena, &around, loop);
  HY_EACH (first, around)
    for (const MlirOperation *second = around.items; second < first; second++)
      if (around.count > 2 && hy_has_outer_product(arena, *first, *first, *second))
        return true;
  return false;
}

/* The rows of a tensor of rank 2 or more, or its last two axes where both are summed, as an image's are. A product has
 * other loops to put in lanes. */
static bool choose_rows(const Axes *a, HyAccesses accesses) {
  HY_EACH (access, accesses) {
    HyLinear last =
        access->rank > 1 && !hy_definer(access->tensor).ptr ? access->index[access->rank - 1] : (HyLinear){0};
    MlirOperation loop = last.count == 1 && last.items[0].value.ptr ? hy_loop_of(last.items[0].value) : HY_NO_OP;
    if (!loop.ptr || place_of_bound(a->arena, loop) < 0 || !hy_is_loop(hy_parent(loop)) ||
        is_in_product(a->arena, loop))
      continue;
    choose_loop(a, loop);
    MlirOperation outer = hy_parent(loop);
    bool is_summed = access->rank > 2 && hy_only_child(outer).ptr && place_of_bound(a->arena, outer) >= 0;
    HY_EACH (store, accesses)
      is_summed &= !store->writes || !hy_contains(outer, store->op) || !hy_address_inside(store, outer);
    if (is_summed)
      choose_loop(a, outer);
    return true;
  }
  return false;
}

static void add_version(const Axes *a, int64_t size, HyFixedSizes *versions) {
  int64_t *sizes = HY_NEW(a->arena, int64_t, a->places);
  for (int place = 0; place < a->places; place++)
    sizes[place] = a->chosen[place] ? size : 0;
  HY_PUSH(a->arena, versions, sizes);
}

static HyFixedSizes choose(HyArena *arena, MlirOperation function) {
  static const int64_t windows[] = {1, 3, 5, 7};
  HyFixedSizes versions = {0};
  int places = (int)mlirBlockGetNumArguments(hy_body(function)) * HY_MAX_RANK;
  Axes a = {arena, function, places, HY_NEW(arena, bool, places)};
  HyAccesses accesses = hy_accesses_in(arena, function);
  if (choose_windows(&a, accesses))
    for (int i = 0; i < HY_COUNT(windows); i++)
      add_version(&a, windows[i], &versions);
  else if (choose_rows(&a, accesses))
    for (int size = 1; size <= LONGEST_ROW; size++)
      add_version(&a, size, &versions);
  return versions;
}

HyFixedSizes hy_short_sizes(HyArena *arena, MlirOperation module) {
  MlirOperation copy = mlirOperationClone(module), function = mlirBlockGetFirstOperation(hy_body(copy));
  HyFixedSizes versions = {0};
  if (hy_collect(arena, function, NULL).count <= MOST_OPERATIONS && hy_convert_to_affine.run(arena, function) &&
      hy_can_edit(arena, function, false)) {
    HyOps checks = hy_collect(arena, function, HY_HYBRID_CHECK_INDEX);
    HY_EACH (check, checks)
      hy_replace(*check, hy_operand(*check, 0));
    hy_open_scopes(arena, function);
    hy_simplify(function);
    versions = choose(arena, function);
  }
  mlirOperationDestroy(copy);
  return versions;
}

static MlirType with_sizes(MlirValue tensor, const int64_t *sizes) {
  MlirType type = hy_type(tensor);
  return mlirMemRefTypeContiguousGet(hy_element_type(type), hy_rank(tensor), sizes, mlirMemRefTypeGetMemorySpace(type));
}

static void fix_allocation(HyArena *arena, MlirOperation op) {
  MlirValue tensor = hy_result(op);
  int64_t sizes[HY_MAX_RANK];
  HyValues open = {0};
  for (int axis = 0, next = 0; axis < hy_rank(tensor); axis++) {
    MlirValue size = (sizes[axis] = hy_static_size(tensor, axis)) < 0 ? hy_operand(op, next++) : HY_NO_VALUE;
    if (size.ptr && (!hy_constant_int(size, &sizes[axis]) || sizes[axis] < 0)) {
      sizes[axis] = mlirShapedTypeGetDynamicSize();
      HY_PUSH(arena, &open, size);
    }
  }
  mlirOperationSetOperands(op, open.count, open.items);
  mlirValueSetType(tensor, with_sizes(tensor, sizes));
}

void hy_fix_sizes(HyArena *arena, MlirOperation module, const int64_t *sizes) {
  MlirOperation function = mlirBlockGetFirstOperation(hy_body(module));
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(hy_body(function)); i++, sizes += HY_MAX_RANK) {
    MlirValue tensor = mlirBlockGetArgument(hy_body(function), i);
    int64_t own[HY_MAX_RANK];
    bool changes = false;
    for (int axis = 0; mlirTypeIsAMemRef(hy_type(tensor)) && axis < hy_rank(tensor); axis++) {
      own[axis] = sizes[axis] ? sizes[axis] : mlirShapedTypeGetDimSize(hy_type(tensor), axis);
      changes |= sizes[axis] != 0;
    }
    if (changes)
      mlirValueSetType(tensor, with_sizes(tensor, own));
  }
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops) {
    HyBuilder b = hy_before(arena, *op);
    MlirValue folded =
        hy_is_pure(*op) && hy_result_count(*op) == 1 && !hy_is(*op, HY_ARITH_CONSTANT) ? hy_fold(&b, *op) : HY_NO_VALUE;
    if (folded.ptr)
      hy_replace(*op, folded);
    else if ((hy_is(*op, HY_HYBRID_OUTPUT_TENSOR) || hy_is(*op, HY_HYBRID_ALLOCATE)) && hy_operand_count(*op))
      fix_allocation(arena, *op);
  }
  hy_update_function_type(arena, function);
}
