/* The adjoint of a stencil scatters: `dx[i - 1] += dy[i]; dx[i + 1] += dy[i]`. With the element's index as the loop's
 * variable it gathers instead, and its iterations are independent. A single sum over a window, as in a convolution, is
 * left to `--hybrid-gather-updates`. */
#include "analysis/bounds.h"
#include "analysis/estimate.h"

#include "autodiff/steps.h"
#include "ir/clone.h"
#include "ir/range.h"

enum { MOST_TERMS = 32, MOST_OPERATIONS = 1000 };

/* How much longer a loop may become. */
static const double MOST_GROWTH = 4;

/* The longest loop that an index moves with, if that is one element at a time and the loop moves no other index. */
static MlirOperation leading_loop(HyArena *arena, const HyAccess *store, int axis) {
  const HyTerm *longest = NULL;
  HY_EACH (term, store->index[axis]) {
    if (!term->value.ptr)
      return HY_NO_OP;
    if (hy_loop_of(term->value).ptr && !hy_defined_in(store->tensor, hy_loop_of(term->value)) &&
        (!longest ||
         hy_typical_trips(arena, hy_loop_of(term->value)) > hy_typical_trips(arena, hy_loop_of(longest->value))))
      longest = term;
  }
  for (int other = 0; longest && other < store->rank; other++)
    if (other != axis && hy_linear_uses(store->index[other], longest->value))
      return HY_NO_OP;
  return longest && longest->scale == 1 ? hy_loop_of(longest->value) : HY_NO_OP;
}

bool hy_are_neighbours(const HyAccess *a, const HyAccess *b) {
  bool are_neighbours = hy_same(a->tensor, b->tensor);
  for (int axis = 0; are_neighbours && axis < a->rank; axis++)
    are_neighbours = hy_linear_distance(a->index[axis], b->index[axis], &(int64_t){0});
  return are_neighbours;
}

static bool differ_by_constants(HyAccesses stores) {
  HY_EACH (store, stores)
    if (!hy_are_neighbours(store, stores.items))
      return false;
  return stores.count <= MOST_TERMS;
}

/* The loop that slides a window along the axis, or null. */
static MlirOperation slider(HyArena *arena, HyAccesses stores, int axis) {
  int loops = 0;
  HY_EACH (term, stores.items[0].index[axis])
    loops += term->value.ptr && hy_loop_of(term->value).ptr;
  bool overlaps = loops > 1;
  HY_EACH (store, stores)
    overlaps |= !hy_linear_equal(store->index[axis], stores.items[0].index[axis]);
  return overlaps ? leading_loop(arena, &stores.items[0], axis) : HY_NO_OP;
}

MlirOperation hy_sliding_loop(HyArena *arena, HyAccesses stores) {
  MlirOperation outermost = HY_NO_OP;
  const HyAccess *first = &stores.items[0];
  for (int axis = 0; axis < first->rank && differ_by_constants(stores); axis++) {
    if (!slider(arena, stores, axis).ptr)
      continue;
    HY_EACH (term, first->index[axis]) {
      MlirOperation loop = hy_loop_of(term->value);
      if (loop.ptr && !hy_defined_in(first->tensor, loop) && (!outermost.ptr || hy_contains(loop, outermost)))
        outermost = loop;
    }
  }
  return outermost;
}

typedef struct Nest {
  HyArena *arena;
  MlirOperation root;
  HyAccesses stores;
  HyOps loops;
  int *axes;        /* For each loop, the axis whose index becomes its variable, or -1. */
  HyBounds *bounds; /* Its new bounds. */
} Nest;

/* True if the nest is a box of loops in which nothing happens but these sums. */
static bool is_plain(const Nest *nest) {
  HyOps ops = hy_collect(nest->arena, nest->root, NULL);
  HyAccesses own = hy_accesses_to(nest->arena, nest->stores.items[0].tensor, nest->root);
  if (ops.count > MOST_OPERATIONS || hy_accumulations(nest->arena, own).count != (size_t)own.count)
    return false;
  HY_EACH (op, ops) {
    bool is_around = hy_contains(*op, nest->stores.items[0].op);
    bool is_beside = mlirOperationGetBlock(*op).ptr == mlirOperationGetBlock(nest->stores.items[0].op).ptr;
    if (!is_around && !hy_is_pure(*op) && !hy_is_load(*op) && !(hy_is_store(*op) && is_beside) &&
        !hy_is(*op, HY_AFFINE_YIELD) && !hy_is(*op, HY_SCF_YIELD))
      return false;
  }
  HY_EACH (loop, nest->loops) {
    HyBounds bounds = hy_bounds(nest->arena, *loop);
    if (bounds.step != 1 || hy_bounds_inside(bounds, nest->root) || !hy_has_modest_bounds(nest->arena, *loop))
      return false;
  }
  return true;
}

/* The least or the greatest value of an index in the nest. False if it moves with anything but the loops. */
static bool find_limit(const Nest *nest, HyLinear index, bool greatest, HyLinear *limit) {
  *limit = index;
  HY_EACH (term, index) {
    if (!hy_defined_in(term->value, nest->root))
      continue;
    if (!hy_loop_of(term->value).ptr)
      return false;
    HyBounds bounds = hy_bounds(nest->arena, hy_loop_of(term->value));
    HyLinear end = greatest == (term->scale > 0) ? hy_linear_shift(bounds.upper.items[0], -1) : bounds.lower.items[0];
    *limit = hy_linear_substitute(nest->arena, *limit, term->value, end);
  }
  return hy_linear_fits(*limit);
}

/* The loop over every element that the sums may reach along the axis. They reach none outside the tensor. */
static bool span_axis(const Nest *nest, int axis, MlirOperation loop, HyBounds *bounds) {
  HyLinear limits[2] = {nest->stores.items[0].index[axis], nest->stores.items[0].index[axis]};
  HY_EACH (store, nest->stores)
    for (int end = 0; end < 2; end++)
      if ((store->index[axis].constant > limits[end].constant) == end)
        limits[end] = store->index[axis];
  if (!find_limit(nest, limits[0], false, &limits[0]) || !find_limit(nest, limits[1], true, &limits[1]))
    return false;
  HyBuilder b = hy_before(nest->arena, nest->root);
  *bounds = hy_bounds_between(b.arena, limits[0], hy_linear_shift(limits[1], 1), 1);
  *bounds = hy_bounds_from(b.arena, *bounds, hy_linear_constant(0));
  *bounds = hy_bounds_below(b.arena, *bounds, hy_sizes(&b, nest->stores.items[0].tensor)[axis]);
  return hy_typical_value(b.arena, hy_linear_add(b.arena, limits[1], -1, limits[0])) <=
         MOST_GROWTH * hy_typical_trips(b.arena, loop);
}

static bool plan(Nest *nest) {
  nest->axes = HY_NEW(nest->arena, int, nest->loops.count);
  nest->bounds = HY_NEW(nest->arena, HyBounds, nest->loops.count);
  for (int i = 0; i < nest->loops.count; i++) {
    nest->axes[i] = -1;
    nest->bounds[i] = hy_bounds(nest->arena, nest->loops.items[i]);
    for (int axis = 0; axis < nest->stores.items[0].rank; axis++)
      if (slider(nest->arena, nest->stores, axis).ptr == nest->loops.items[i].ptr)
        nest->axes[i] = axis;
    if (nest->axes[i] >= 0 && !span_axis(nest, nest->axes[i], nest->loops.items[i], &nest->bounds[i]))
      return false;
  }
  return true;
}

static void copy_with_inputs(const Nest *nest, HyBuilder *b, MlirOperation op, HyMap *map);

static MlirValue copy_of(const Nest *nest, HyBuilder *b, MlirValue value, HyMap *map) {
  if (hy_defined_in(value, nest->root) && !hy_map_get(map, value.ptr))
    copy_with_inputs(nest, b, hy_definer(value), map);
  return hy_mapped(map, value);
}

static void copy_with_inputs(const Nest *nest, HyBuilder *b, MlirOperation op, HyMap *map) {
  for (int i = 0; i < hy_operand_count(op); i++)
    copy_of(nest, b, hy_operand(op, i), map);
  hy_clone(b, op, map);
}

static void enter_if(HyBuilder *b, MlirValue condition) {
  *b = hy_at_end(b->arena, hy_body(hy_if(b, condition, (HyTypeSpan){0}, false)));
}

/* Enters copies of the branches around `op`, outermost first. */
static void enter_branches(const Nest *nest, HyBuilder *b, MlirOperation op, HyMap *map) {
  if (op.ptr == nest->root.ptr)
    return;
  MlirOperation parent = hy_parent(op);
  enter_branches(nest, b, parent, map);
  if (hy_is_loop(parent))
    return;
  MlirValue condition = copy_of(nest, b, hy_operand(parent, 0), map);
  enter_if(b, mlirOperationGetBlock(op).ptr == hy_body(parent).ptr ? condition : hy_not(b, condition));
}

/* The iteration of the old nest whose store reaches this element, if there is one. */
static void add_term(const Nest *nest, HyBuilder b, const HyAccess *store, const MlirValue *variables) {
  HyArena *arena = nest->arena;
  HyMap map = {0};
  MlirValue exists = hy_bool(&b, true);
  for (int i = 0; i < nest->loops.count; i++) {
    HyLinear old = hy_linear_atom(arena, variables[i]);
    if (nest->axes[i] >= 0) {
      HyLinear offset = store->index[nest->axes[i]];
      for (int k = 0; k < nest->loops.count; k++)
        offset = hy_linear_substitute(arena, offset, hy_variable(nest->loops.items[k]),
                                      k == i ? hy_linear_constant(0) : hy_linear_atom(arena, variables[k]));
      old = hy_linear_add(arena, old, -1, offset);
    }
    MlirValue value = hy_linear_value(&b, old);
    hy_map_value(arena, &map, hy_variable(nest->loops.items[i]), value);
    HyBounds bounds = nest->axes[i] >= 0 ? hy_bounds(arena, nest->loops.items[i]) : (HyBounds){0};
    HY_EACH (lower, bounds.lower)
      exists = hy_binary(&b, HY_ARITH_ANDI, exists, hy_cmpi(&b, HY_SGE, value, hy_linear_value(&b, *lower)));
    HY_EACH (upper, bounds.upper)
      exists = hy_binary(&b, HY_ARITH_ANDI, exists, hy_cmpi(&b, HY_SLT, value, hy_linear_value(&b, *upper)));
  }
  enter_if(&b, exists);
  enter_branches(nest, &b, store->op, &map);
  copy_with_inputs(nest, &b, store->op, &map);
}

static bool gather(HyArena *arena, HyAccesses stores, MlirOperation root) {
  Nest nest = {arena, root, stores, hy_loops_around(arena, stores.items[0].op, root)};
  if (hy_only_stores(arena, hy_accesses_in(arena, root)).count != stores.count || !is_plain(&nest) || !plan(&nest))
    return false;
  HyBuilder b = hy_before(arena, root);
  MlirValue *variables = HY_NEW(arena, MlirValue, nest.loops.count);
  for (int i = 0; i < nest.loops.count; i++) {
    MlirOperation loop = hy_loop_like(&b, nest.loops.items[i], nest.bounds[i]);
    variables[i] = hy_variable(loop);
    b = hy_at_end(arena, hy_body(loop));
  }
  HY_EACH (store, stores)
    add_term(&nest, b, store, variables);
  hy_erase(root);
  return true;
}

void hy_gather_stencils(HyArena *arena, MlirOperation function) {
  HyOps all = hy_collect(arena, function, HY_AFFINE_STORE);
  for (int i = 0; i < all.count;) {
    HyAccesses stores = {0};
    MlirBlock block = mlirOperationGetBlock(all.items[i]);
    for (HyAccess store; i < all.count && mlirOperationGetBlock(all.items[i]).ptr == block.ptr; i++)
      if (hy_access_of(arena, all.items[i], &store))
        HY_PUSH(arena, &stores, store);
    MlirOperation root = hy_sliding_loop(arena, stores);
    if (root.ptr && stores.count > 1)
      gather(arena, stores, root);
  }
}
