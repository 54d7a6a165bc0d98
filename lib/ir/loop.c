#include "ir/loop.h"

#include "dialect/shim.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "support/numbers.h"

#include <string.h>

bool hy_is_loop(MlirOperation op) {
  return hy_is(op, HY_AFFINE_FOR);
}

MlirValue hy_variable(MlirOperation loop) {
  HY_ASSERT(hy_region_count(loop) > 0 && mlirBlockGetNumArguments(hy_body(loop)) > 0);
  return mlirBlockGetArgument(hy_body(loop), 0);
}

MlirOperation hy_loop_of(MlirValue value) {
  return mlirValueIsABlockArgument(value) && hy_is_loop(hy_owner(value)) ? hy_owner(value) : HY_NO_OP;
}

const char *hy_loop_name(MlirOperation loop) {
  const char *name = hy_location_name(mlirOperationGetLocation(loop));
  return name ? name : "_";
}

bool hy_has_hint(MlirOperation loop, const char *hint) {
  const char *own = hy_text_attr(loop, HY_ATTR_HINT);
  return own && strcmp(own, hint) == 0;
}

static bool read_side(HyArena *arena, MlirOperation loop, MlirAffineMap map, int first, HyLinears *side) {
  for (int i = 0; i < mlirAffineMapGetNumResults(map); i++) {
    HyLinear bound;
    if (!hy_linear_of_map(arena, map, i, loop, first, &bound))
      return false;
    HY_PUSH(arena, side, bound);
  }
  return true;
}

bool hy_read_bounds(HyArena *arena, MlirOperation loop, HyBounds *bounds) {
  MlirAffineMap lower = mlirAffineMapAttrGetValue(hy_attr(loop, HY_ATTR_LOWER_BOUND_MAP));
  MlirAffineMap upper = mlirAffineMapAttrGetValue(hy_attr(loop, HY_ATTR_UPPER_BOUND_MAP));
  *bounds = (HyBounds){.step = hy_int_attr(loop, HY_ATTR_STEP, 1)};
  return read_side(arena, loop, lower, 0, &bounds->lower) &&
         read_side(arena, loop, upper, (int)mlirAffineMapGetNumInputs(lower), &bounds->upper);
}

HyBounds hy_bounds(HyArena *arena, MlirOperation loop) {
  HyBounds bounds;
  hy_read_bounds(arena, loop, &bounds);
  return bounds;
}

/* Of two bounds a constant apart, only the tighter stays. `sign` is 1 for lower bounds and -1 for upper ones. */
static HyLinears with_bound(HyArena *arena, HyLinears side, HyLinear bound, int sign) {
  HyLinears result = {0};
  bool needed = true;
  HY_EACH (own, side) {
    int64_t distance = 0;
    bool alike = hy_linear_distance(bound, *own, &distance);
    bool tighter = sign > 0 ? bound.constant > own->constant : bound.constant < own->constant;
    HY_PUSH(arena, &result, alike && tighter ? bound : *own);
    needed &= !alike;
  }
  if (needed)
    HY_PUSH(arena, &result, bound);
  return result;
}

HyBounds hy_bounds_from(HyArena *arena, HyBounds bounds, HyLinear lower) {
  bounds.lower = with_bound(arena, bounds.lower, lower, 1);
  return bounds;
}

HyBounds hy_bounds_below(HyArena *arena, HyBounds bounds, HyLinear upper) {
  bounds.upper = with_bound(arena, bounds.upper, upper, -1);
  return bounds;
}

HyBounds hy_bounds_between(HyArena *arena, HyLinear lower, HyLinear upper, int64_t step) {
  return hy_bounds_below(arena, hy_bounds_from(arena, (HyBounds){.step = step}, lower), upper);
}

HyBounds hy_bounds_substitute(HyArena *arena, HyBounds bounds, MlirValue value, HyLinear by) {
  HyBounds result = {.step = bounds.step};
  HY_EACH (lower, bounds.lower)
    result = hy_bounds_from(arena, result, hy_linear_substitute(arena, *lower, value, by));
  HY_EACH (upper, bounds.upper)
    result = hy_bounds_below(arena, result, hy_linear_substitute(arena, *upper, value, by));
  return result;
}

static bool sides_equal(HyLinears a, HyLinears b) {
  for (int i = 0; a.count == b.count && i < a.count; i++)
    if (!hy_linear_equal(a.items[i], b.items[i]))
      return false;
  return a.count == b.count;
}

bool hy_bounds_equal(HyBounds a, HyBounds b) {
  return a.step == b.step && sides_equal(a.lower, b.lower) && sides_equal(a.upper, b.upper);
}

static HyLinear nth_bound(HyBounds bounds, int n) {
  return n < bounds.lower.count ? bounds.lower.items[n] : bounds.upper.items[n - bounds.lower.count];
}

HyValues hy_bounds_values(HyArena *arena, HyBounds bounds) {
  HyValues values = {0};
  for (int n = 0; n < bounds.lower.count + bounds.upper.count; n++)
    hy_linear_values(arena, nth_bound(bounds, n), &values);
  return values;
}

bool hy_bounds_use(HyBounds bounds, MlirValue value) {
  for (int n = 0; n < bounds.lower.count + bounds.upper.count; n++)
    if (hy_linear_uses(nth_bound(bounds, n), value))
      return true;
  return false;
}

bool hy_bounds_inside(HyBounds bounds, MlirOperation op) {
  for (int n = 0; n < bounds.lower.count + bounds.upper.count; n++)
    if (hy_linear_inside(nth_bound(bounds, n), op))
      return true;
  return false;
}

int64_t hy_trip_count(HyBounds bounds) {
  int64_t span = 0;
  if (bounds.lower.count != 1 || bounds.upper.count != 1 ||
      !hy_linear_distance(bounds.upper.items[0], bounds.lower.items[0], &span))
    return -1;
  if (bounds.upper.items[0].constant <= bounds.lower.items[0].constant)
    return 0;
  return span < 0 ? -1 : hy_ceil_div(span, bounds.step);
}

static HyLinear combine(HyBuilder *b, HyLinears side, const char *name) {
  if (side.count == 1)
    return side.items[0];
  MlirValue value = hy_linear_value(b, side.items[0]);
  for (int i = 1; i < side.count; i++)
    value = hy_binary(b, name, value, hy_linear_value(b, side.items[i]));
  return hy_linear_atom(b->arena, value);
}

HyLinear hy_lower_bound(HyBuilder *b, HyBounds bounds) {
  return combine(b, bounds.lower, HY_ARITH_MAXSI);
}

HyLinear hy_upper_bound(HyBuilder *b, HyBounds bounds) {
  return combine(b, bounds.upper, HY_ARITH_MINSI);
}

void hy_set_bounds(HyArena *arena, MlirOperation loop, HyBounds bounds) {
  HY_ASSERT(bounds.lower.count > 0 && bounds.upper.count > 0 && bounds.step > 0);
  HyBuilder b = hy_before(arena, loop);
  HyValues operands = {0};
  MlirAffineMap lower = hy_linear_map(arena, b.context, bounds.lower.items, bounds.lower.count, &operands);
  int32_t lower_count = operands.count;
  MlirAffineMap upper = hy_linear_map(arena, b.context, bounds.upper.items, bounds.upper.count, &operands);
  mlirOperationSetOperands(loop, operands.count, operands.items);
  hy_set_attr(loop, HY_ATTR_LOWER_BOUND_MAP, mlirAffineMapAttrGet(lower));
  hy_set_attr(loop, HY_ATTR_UPPER_BOUND_MAP, mlirAffineMapAttrGet(upper));
  hy_set_attr(loop, HY_ATTR_STEP, mlirIntegerAttrGet(hy_index_type(&b), bounds.step));
  hy_set_attr(loop, HY_ATTR_OPERAND_SEGMENT_SIZES,
              hy_segments_attr(&b, 3, (int32_t[]){lower_count, operands.count - lower_count, 0}));
}

static MlirOperation add_body(HyBuilder *b, MlirOperation loop) {
  HyBuilder inside = hy_at_start(b->arena, hy_add_block(loop, 0, HY_TYPES(hy_index_type(b))));
  hy_build(&inside, HY_AFFINE_YIELD, (HyOpParts){0});
  return loop;
}

MlirOperation hy_loop(HyBuilder *b, HyBounds bounds) {
  MlirOperation loop = add_body(b, hy_build(b, HY_AFFINE_FOR, (HyOpParts){.regions = 1}));
  hy_set_bounds(b->arena, loop, bounds);
  return loop;
}

MlirOperation hy_loop_like(HyBuilder *b, MlirOperation model, HyBounds bounds) {
  HyBuilder here = *b;
  here.location = mlirOperationGetLocation(model);
  MlirOperation loop = hy_loop(&here, bounds);
  hy_copy_discardable_attributes(model, loop);
  hy_remove_attr(loop, HY_APART);
  return loop;
}

MlirOperation hy_clone_empty_loop(HyBuilder *b, MlirOperation loop, HyMap *map) {
  HyValues operands = {0};
  for (int i = 0; i < hy_operand_count(loop); i++)
    HY_PUSH(b->arena, &operands, hy_mapped(map, hy_operand(loop, i)));
  MlirOperation copy = add_body(b, hy_rebuild(b, loop, (HyValueSpan){operands.items, operands.count}, (HyTypeSpan){0}));
  hy_map_value(b->arena, map, hy_variable(loop), hy_variable(copy));
  return copy;
}

HyOps hy_loops_around(HyArena *arena, MlirOperation op, MlirOperation root) {
  HyOps loops = {0};
  while (op.ptr != root.ptr && (op = hy_parent(op)).ptr)
    if (hy_is_loop(op))
      HY_PUSH(arena, &loops, op);
  for (int low = 0, high = loops.count - 1; low < high; low++, high--) {
    MlirOperation inner = loops.items[low];
    loops.items[low] = loops.items[high];
    loops.items[high] = inner;
  }
  return loops;
}

MlirOperation hy_only_child(MlirOperation loop) {
  MlirOperation first = mlirBlockGetFirstOperation(hy_body(loop));
  return hy_is_loop(first) && hy_is(hy_next(first), HY_AFFINE_YIELD) ? first : HY_NO_OP;
}

HyOps hy_perfect_nest(HyArena *arena, MlirOperation loop) {
  HyOps loops = {0};
  for (; loop.ptr; loop = hy_only_child(loop))
    HY_PUSH(arena, &loops, loop);
  return loops;
}

MlirOperation hy_statement_in(MlirBlock block, MlirOperation op) {
  while (op.ptr && mlirOperationGetBlock(op).ptr != block.ptr)
    op = hy_parent(op);
  return op;
}

HyOps hy_statements(HyArena *arena, MlirBlock block) {
  HyOps statements = {0};
  MlirOperation terminator = mlirBlockGetTerminator(block);
  HY_EACH_OP (op, block)
    if (op.ptr != terminator.ptr)
      HY_PUSH(arena, &statements, op);
  return statements;
}

static void find_children(HyArena *arena, MlirOperation parent, HyOps *loops) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      if (hy_is_loop(op))
        HY_PUSH(arena, loops, op);
      else
        find_children(arena, op, loops);
    }
}

HyOps hy_child_loops(HyArena *arena, MlirOperation op) {
  HyOps loops = {0};
  find_children(arena, op, &loops);
  return loops;
}

int hy_loop_depth(MlirOperation op) {
  int64_t depth = 0;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (inner, hy_block(op, region))
      if (hy_region_count(inner))
        depth = hy_max(depth, hy_is_loop(inner) + hy_loop_depth(inner));
  return (int)depth;
}
