/* A part of an axis is shorter than the whole, and starts at 0. The kernel cannot tell if it uses the size only to
 * bound loops from 0 and to size tensors, and those loops' variables only as whole indices. Whatever meets in one of
 * these ways is merged into one factor, and any other use of such a number is an obstacle. */
#include "analysis/factors.h"

#include "ir/access.h"
#include "ir/builder.h"
#include "ir/diagnostics.h"
#include "ir/function.h"
#include "ir/loop.h"

#include <stdarg.h>

/* A set in a union-find forest. Only a root's factor counts. */
typedef struct Node {
  struct Node *parent;
  HyFactor factor;
  MlirOperation reader; /* Uses the size as a number. */
} Node;

typedef struct Search {
  HyArena *arena;
  HY_LIST(Node *) nodes;
  HyMap axes;      /* From a tensor to an array of nodes. */
  HyMap sizes;     /* From a value to the node whose size it is. */
  HyMap positions; /* From a value to the node whose loop's variable it is. */
  HyMap units;     /* From a test for a size of 1, as broadcasting makes, to that size's node. */
} Search;

static Node *root(Node *node) {
  while (node && node->parent)
    node = node->parent;
  return node;
}

static Node *find(const HyMap *map, MlirValue value) {
  return root(hy_map_get(map, value.ptr));
}

static Node *axis_of(Search *search, MlirValue tensor, int axis) {
  Node *nodes = hy_map_get(&search->axes, tensor.ptr);
  if (!nodes) {
    nodes = HY_NEW(search->arena, Node, hy_rank(tensor) + 1);
    hy_map_put(search->arena, &search->axes, tensor.ptr, nodes);
    for (int i = 0; i < hy_rank(tensor); i++) {
      HY_PUSH(search->arena, &nodes[i].factor.axes, (HyTensorAxis){tensor, i});
      HY_PUSH(search->arena, &search->nodes, &nodes[i]);
    }
  }
  return root(&nodes[axis]);
}

static Node *merge(Search *search, Node *a, Node *b) {
  if (a == b)
    return a;
  b->parent = a;
  HY_EACH (axis, b->factor.axes)
    HY_PUSH(search->arena, &a->factor.axes, *axis);
  HY_EACH (loop, b->factor.loops)
    HY_PUSH(search->arena, &a->factor.loops, *loop);
  a->factor.obstacle = a->factor.obstacle ? a->factor.obstacle : b->factor.obstacle;
  a->reader = a->reader.ptr ? a->reader : b->reader;
  return a;
}

static const char *place_of(HyArena *arena, MlirOperation op) {
  const char *file = "?";
  int line = 0, column = 0;
  hy_location_place(mlirOperationGetLocation(op), &file, &line, &column);
  return hy_format(arena, "%s:%d", file, line);
}

void hy_block_factor(HyArena *arena, HyFactor *factor, MlirOperation loop, const char *format, ...) {
  if (factor->obstacle)
    return;
  va_list arguments;
  va_start(arguments, format);
  const char *cause = hy_vformat(arena, format, arguments);
  va_end(arguments);
  factor->obstacle = loop.ptr ? hy_format(arena, "loop '%s' (%s) %s", hy_loop_name(loop), place_of(arena, loop), cause)
                              : hy_format(arena, "the kernel %s", cause);
}

static bool is_source_loop(MlirOperation op) {
  return hy_is(op, HY_HYBRID_FOR) || hy_is(op, HY_HYBRID_SERIAL) || hy_is(op, HY_HYBRID_PARALLEL) ||
         hy_is(op, HY_HYBRID_VECTORIZE) || hy_is(op, HY_HYBRID_REDUCE);
}

MlirOperation hy_factor_loop_around(const HyFactor *factor, MlirOperation op) {
  HY_EACH (loop, factor->loops)
    if (hy_contains(*loop, op))
      return *loop;
  return HY_NO_OP;
}

bool hy_factor_cuts(const HyFactor *factor, MlirValue tensor) {
  HY_EACH (axis, factor->axes)
    if (hy_same(axis->tensor, tensor))
      return true;
  return false;
}

static void use_as_number(Search *search, MlirOperation op, MlirValue value) {
  Node *size = find(&search->sizes, value), *position = find(&search->positions, value);
  size = size ? size : find(&search->units, value);
  if (size && !size->reader.ptr)
    size->reader = op;
  if (position)
    hy_block_factor(search->arena, &position->factor, hy_factor_loop_around(&position->factor, op),
                    "uses its variable for more than a whole index, at %s", place_of(search->arena, op));
}

static bool is_zero(MlirValue value) {
  int64_t constant = 1;
  return hy_constant_int(value, &constant) && constant == 0;
}

static void visit_declaration(Search *search, MlirValue tensor) {
  for (int axis = 0, operand = 0; axis < hy_rank(tensor); axis++) {
    Node *node = axis_of(search, tensor, axis);
    bool is_open = hy_static_size(tensor, axis) < 0;
    if (is_open && !hy_definer(tensor).ptr)
      continue;
    Node *size = is_open ? find(&search->sizes, hy_operand(hy_definer(tensor), operand++)) : NULL;
    if (size)
      merge(search, size, node);
    else
      hy_block_factor(search->arena, &node->factor, HY_NO_OP, "%s the size of axis %d of '%s'",
                      is_open ? "computes" : "fixes", axis, hy_tensor_name(search->arena, tensor));
  }
}

static bool visit_loop(Search *search, MlirOperation loop) {
  Node *size = find(&search->sizes, hy_operand(loop, 1));
  if (size && is_zero(hy_operand(loop, 0)) && hy_int_attr(loop, HY_ATTR_STEP, 1) == 1) {
    HY_PUSH(search->arena, &size->factor.loops, loop);
    hy_map_put(search->arena, &search->positions, hy_variable(loop).ptr, size);
    return true;
  }
  if (size)
    hy_block_factor(search->arena, &size->factor, loop, "does not count from 0 by 1");
  return false;
}

/* The loop whose variable the index is computed from, or else the nearest. */
static MlirOperation loop_behind(HyArena *arena, MlirValue index, MlirOperation access) {
  HyValues values = {0};
  hy_linear_values(arena, hy_linear_of(arena, index), &values);
  HY_EACH (value, values)
    if (is_source_loop(hy_owner(*value)))
      return hy_owner(*value);
  while (access.ptr && !is_source_loop(access))
    access = hy_parent(access);
  return access;
}

static void visit_access(Search *search, MlirOperation op, int first) {
  MlirValue tensor = hy_operand(op, first);
  if (first)
    use_as_number(search, op, hy_operand(op, 0));
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    MlirValue index = hy_operand(op, first + 1 + axis);
    Node *node = axis_of(search, tensor, axis), *position = find(&search->positions, index);
    if (position) {
      merge(search, position, node);
      continue;
    }
    hy_block_factor(search->arena, &node->factor, loop_behind(search->arena, index, op),
                    "picks its own elements of '%s' along axis %d, at %s", hy_tensor_name(search->arena, tensor), axis,
                    place_of(search->arena, op));
    use_as_number(search, op, index);
  }
}

static void alias(Search *search, MlirValue copy, MlirValue original) {
  if (find(&search->sizes, original))
    hy_map_put(search->arena, &search->sizes, copy.ptr, find(&search->sizes, original));
  if (find(&search->positions, original))
    hy_map_put(search->arena, &search->positions, copy.ptr, find(&search->positions, original));
}

/* False unless the first value is in the map and the second is a size. */
static bool merge_with_size(Search *search, const HyMap *map, MlirValue first, MlirValue second) {
  Node *a = find(map, first), *b = find(&search->sizes, second);
  return a && b && merge(search, a, b);
}

/* True if it comes out the same in every part. */
static bool visit_comparison(Search *search, MlirOperation op) {
  MlirValue x = hy_operand(op, 0), y = hy_operand(op, 1);
  int64_t predicate = hy_int_attr(op, HY_ATTR_PREDICATE, -1);
  bool is_bound = predicate == HY_SLT || predicate == HY_SGE || predicate == HY_ULT || predicate == HY_UGE;
  if (find(&search->positions, x))
    return is_bound && (is_zero(y) || merge_with_size(search, &search->positions, x, y));
  if (find(&search->positions, y))
    return false;
  int64_t constant = 0;
  if (predicate == HY_EQ && find(&search->sizes, x) && hy_constant_int(y, &constant) && constant == 1) {
    hy_map_put(search->arena, &search->units, hy_result(op).ptr, find(&search->sizes, x));
    return true;
  }
  return is_zero(x) || is_zero(y) || merge_with_size(search, &search->sizes, x, y);
}

/* True if its result is one of its operands, whichever the sizes are. */
static bool visit_choice(Search *search, MlirOperation op) {
  int first = hy_is(op, HY_ARITH_SELECT);
  MlirValue x = hy_operand(op, first), y = hy_operand(op, first + 1);
  bool is_same = hy_is(op, HY_HYBRID_CHECK_INDEX)
                     ? merge_with_size(search, &search->positions, x, y)
                     : merge_with_size(search, &search->sizes, x, y) || (hy_is(op, HY_ARITH_MAXSI) && is_zero(y));
  if (is_same)
    alias(search, hy_result(op), x);
  return is_same;
}

/* A part may have one element where the whole has more. True if that changes nothing, as the sizes are equal: in
 * `0 if size == 1 else i`, in a choice between two sizes, and in `size == other or size == 1`. */
static bool visit_broadcast(Search *search, MlirOperation op, Node *unit) {
  MlirValue last = hy_operand(op, hy_operand_count(op) - 1);
  Node *other = NULL;
  if (hy_is(op, HY_ARITH_ORI)) {
    MlirOperation test = hy_definer(hy_operand(op, 0));
    if (hy_is(test, HY_ARITH_CMPI) && hy_int_attr(test, HY_ATTR_PREDICATE, -1) == HY_EQ &&
        find(&search->sizes, hy_operand(test, 1)))
      other = find(&search->sizes, hy_operand(test, 0));
  } else if (hy_is(op, HY_ARITH_SELECT) && is_zero(hy_operand(op, 1))) {
    other = find(&search->positions, last);
  } else if (hy_is(op, HY_ARITH_SELECT) && merge_with_size(search, &search->sizes, hy_operand(op, 1), last)) {
    other = find(&search->sizes, last);
  }
  if (!other)
    return false;
  merge(search, other, root(unit));
  alias(search, hy_result(op), last);
  return true;
}

/* False if it uses its operands as numbers. */
static bool visit(Search *search, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (find(&search->units, hy_operand(op, i)) && !hy_is(op, HY_HYBRID_STORE))
      return visit_broadcast(search, op, find(&search->units, hy_operand(op, i)));
  int64_t axis = 0;
  if (is_source_loop(op))
    return visit_loop(search, op);
  if (hy_is(op, HY_ARITH_CMPI))
    return visit_comparison(search, op);
  if (hy_is(op, HY_HYBRID_CHECK_INDEX) || hy_is(op, HY_ARITH_SELECT) || hy_is(op, HY_ARITH_MAXSI) ||
      hy_is(op, HY_ARITH_MINSI))
    return visit_choice(search, op);
  if (hy_is(op, HY_MEMREF_DIM) && hy_constant_int(hy_operand(op, 1), &axis))
    hy_map_put(search->arena, &search->sizes, hy_result(op).ptr, axis_of(search, hy_operand(op, 0), (int)axis));
  else if (hy_is(op, HY_HYBRID_ALLOCATE) || hy_is(op, HY_HYBRID_OUTPUT_TENSOR))
    visit_declaration(search, hy_result(op));
  else if (hy_is(op, HY_HYBRID_LOAD) || hy_is(op, HY_HYBRID_STORE))
    visit_access(search, op, hy_is(op, HY_HYBRID_STORE));
  else if (hy_is(op, HY_HYBRID_CHECK))
    for (int i = 0; i < hy_result_count(op); i++)
      alias(search, mlirOperationGetResult(op, i), hy_operand(op, i + 1));
  else
    return hy_is(op, HY_FUNC_RETURN) || (hy_is_pure(op) && hy_result_count(op) == 1 && !hy_is_used(hy_result(op)));
  return true;
}

static void use_operands(Search *search, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue operand = hy_operand(op, i);
    use_as_number(search, op, operand);
    for (int axis = 0; mlirTypeIsAMemRef(hy_type(operand)) && axis < hy_rank(operand); axis++)
      hy_block_factor(search->arena, &axis_of(search, operand, axis)->factor, HY_NO_OP, "uses '%s' as a whole, at %s",
                      hy_tensor_name(search->arena, operand), place_of(search->arena, op));
  }
}

static void check_factor(HyArena *arena, Node *node) {
  HyFactor *factor = &node->factor;
  MlirOperation first = factor->loops.count ? factor->loops.items[0] : HY_NO_OP;
  HY_EACH (loop, factor->loops)
    if (hy_factor_loop_around(factor, hy_parent(*loop)).ptr)
      hy_block_factor(arena, factor, *loop, "walks the same axis as loop '%s' around it",
                      hy_loop_name(hy_factor_loop_around(factor, hy_parent(*loop))));
  HY_EACH (axis, factor->axes)
    for (const HyTensorAxis *other = factor->axes.items; other < axis; other++)
      if (hy_same(axis->tensor, other->tensor))
        hy_block_factor(arena, factor, first, "ties two axes of '%s' together", hy_tensor_name(arena, axis->tensor));
  if (!factor->obstacle)
    hy_find_factor_sums(arena, factor);
  if (node->reader.ptr)
    hy_block_factor(arena, factor, first, "has a length that is used as a number, at %s",
                    place_of(arena, node->reader));
}

HyFactors hy_factors(HyArena *arena, MlirOperation function) {
  Search search = {arena};
  for (int i = 0; i < hy_function_argument_count(function); i++)
    if (mlirTypeIsAMemRef(hy_type(hy_function_argument(function, i))))
      visit_declaration(&search, hy_function_argument(function, i));
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (!visit(&search, *op))
      use_operands(&search, *op);
  HyFactors factors = {0};
  HY_EACH (node, search.nodes)
    if (!(*node)->parent) {
      check_factor(arena, *node);
      HY_PUSH(arena, &factors, &(*node)->factor);
    }
  return factors;
}
