#include "rewrite/short_rows.h"

/* A row that is longer, or is whole vectors, wastes few lanes. Fewer elements in all are better written out. */
enum { LONGEST_ROW = 100, WHOLE_VECTOR = 16, FEWEST_ELEMENTS = 24 };

static bool can_be_viewed(MlirValue tensor) {
  MlirAttribute layout = mlirMemRefTypeGetLayout(hy_type(tensor));
  return hy_known_bytes(tensor) > 0 && mlirAttributeIsAAffineMap(layout) &&
         mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout));
}

int hy_row_axis(HyArena *arena, const HyAccess *access, MlirOperation inner) {
  MlirValue row = hy_variable(hy_parent(inner)), column = hy_variable(inner);
  int found = -1;
  for (int axis = 1; axis < access->rank; axis++)
    if (hy_linear_equal(access->index[axis], hy_linear_atom(arena, column)))
      found = axis;
  if (found < 0 || !can_be_viewed(access->tensor) ||
      hy_static_size(access->tensor, found) != hy_trip_count(hy_bounds(arena, inner)))
    return -1;
  for (int axis = 0; axis < access->rank; axis++) {
    HyLinear rest = hy_linear_add(arena, access->index[axis], axis == found - 1 ? -1 : 0, hy_linear_atom(arena, row));
    if (axis != found && (hy_linear_uses(rest, row) || hy_linear_uses(rest, column)))
      return -1;
  }
  return found;
}

static bool counts_from_zero(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  int64_t trips = hy_trip_count(bounds);
  return bounds.step == 1 && trips > 1 && trips <= INT32_MAX && bounds.lower.count == 1 &&
         hy_linear_equal(bounds.lower.items[0], hy_linear_constant(0)) && !hy_has_hint(loop, "serial");
}

static bool is_short(HyArena *arena, MlirOperation inner) {
  int64_t columns = hy_trip_count(hy_bounds(arena, inner));
  double elements = (double)columns * (double)hy_trip_count(hy_bounds(arena, hy_parent(inner)));
  return columns <= LONGEST_ROW && columns % WHOLE_VECTOR != 0 && elements >= FEWEST_ELEMENTS;
}

static bool only_indexes(HyArena *arena, MlirValue variable) {
  HyOps users = hy_users(arena, variable);
  HY_EACH (user, users)
    if (!hy_access_of(arena, *user, &(HyAccess){0}) || hy_same(hy_operand(*user, 0), variable))
      return false;
  return true;
}

bool hy_is_row_pair(HyArena *arena, MlirOperation inner) {
  MlirOperation outer = hy_parent(inner);
  return hy_is_loop(outer) && hy_only_child(outer).ptr == inner.ptr && counts_from_zero(arena, outer) &&
         counts_from_zero(arena, inner) && only_indexes(arena, hy_variable(outer)) &&
         only_indexes(arena, hy_variable(inner));
}

/* The accesses that a short pair moves. None, if either variable is used in any other way. */
static HyAccesses walked_accesses(HyArena *arena, MlirOperation inner) {
  HyAccesses walked = {0};
  if (!hy_is_row_pair(arena, inner) || !is_short(arena, inner))
    return walked;
  MlirValue variables[] = {hy_variable(hy_parent(inner)), hy_variable(inner)};
  for (int i = 0; i < HY_COUNT(variables); i++) {
    HyOps users = hy_users(arena, variables[i]);
    HY_EACH (user, users) {
      HyAccess access;
      if (!hy_access_of(arena, *user, &access) || hy_row_axis(arena, &access, inner) < 0)
        return (HyAccesses){0};
      HY_PUSH(arena, &walked, access);
    }
  }
  return walked;
}

HyOps hy_short_row_loops(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HyAccesses *walked = HY_NEW(arena, HyAccesses, loops.count);
  HyMap in_pair = {0}; /* Accesses and outer loops. */
  for (int i = loops.count - 1; i >= 0; i--) {
    if (!hy_map_get(&in_pair, loops.items[i].ptr))
      walked[i] = walked_accesses(arena, loops.items[i]);
    HY_EACH (access, walked[i]) {
      hy_map_put(arena, &in_pair, access->op.ptr, &in_pair);
      hy_map_put(arena, &in_pair, hy_parent(loops.items[i]).ptr, &in_pair);
    }
  }
  HyMap needs_its_axes = {0};
  HyAccesses all = in_pair.count ? hy_accesses_in(arena, function) : (HyAccesses){0};
  HY_EACH (access, all)
    if (!hy_map_get(&in_pair, access->op.ptr))
      hy_map_put(arena, &needs_its_axes, access->tensor.ptr, &needs_its_axes);
  HyOps found = {0};
  for (int i = 0; i < loops.count; i++) {
    bool suits = walked[i].count > 0;
    HY_EACH (access, walked[i])
      suits &= !hy_map_get(&needs_its_axes, access->tensor.ptr);
    if (suits)
      HY_PUSH(arena, &found, loops.items[i]);
  }
  return found;
}
