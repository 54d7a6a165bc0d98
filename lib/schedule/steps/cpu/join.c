/* join j: one long loop for `j` and the loop around it, which walk over rows that lie end to end. The tensors lose an
 * axis: a temporary is declared anew, and any other is reached only through a `memref.collapse_shape`.
 *
 *   for i in range(7):
 *     for j in range(7): s += x[i, j]    =>    for j in range(49): s += flat_x[j]
 */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/short_rows.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

/* The tensor with `axis` joined to the one before it. */
static MlirValue declare_joined(HyArena *arena, MlirValue tensor, int axis) {
  HyBuilder b = hy_definer(tensor).ptr ? hy_after(arena, hy_definer(tensor))
                                       : hy_at_start(arena, mlirBlockArgumentGetOwner(tensor));
  /* The arguments' sizes stay at the head of the function. */
  while (!hy_definer(tensor).ptr && (hy_is(b.before, HY_MEMREF_DIM) || hy_is(b.before, HY_ARITH_CONSTANT)))
    b = hy_after(arena, b.before);
  b.location = mlirValueGetLocation(tensor);
  int rank = hy_rank(tensor) - 1;
  int64_t *shape = HY_NEW(arena, int64_t, rank);
  HyLinear *sizes = HY_NEW(arena, HyLinear, rank);
  MlirAttribute *groups = HY_NEW(arena, MlirAttribute, rank);
  for (int i = 0; i < rank; i++) {
    int first = i + (i >= axis);
    bool joins = i == axis - 1;
    shape[i] = hy_static_size(tensor, first) * (joins ? hy_static_size(tensor, axis) : 1);
    sizes[i] = hy_linear_constant(shape[i]);
    groups[i] =
        mlirArrayAttrGet(b.context, 1 + joins, (MlirAttribute[]){hy_i64_attr(&b, first), hy_i64_attr(&b, first + 1)});
  }
  MlirType element = mlirShapedTypeGetElementType(hy_type(tensor));
  if (hy_is_temporary(tensor))
    return hy_temporary(&b, element, rank, sizes);
  HyOpParts parts = {.operands = HY_VALUES(tensor),
                     .results = HY_TYPES(mlirMemRefTypeContiguousGet(element, rank, shape, (MlirAttribute){NULL})),
                     .attributes = HY_ATTRS({HY_ATTR_REASSOCIATION, mlirArrayAttrGet(b.context, rank, groups)})};
  return hy_build_value(&b, HY_MEMREF_COLLAPSE_SHAPE, parts);
}

static void join_axes(HyArena *arena, MlirValue tensor, int axis) {
  HyOps users = hy_users(arena, tensor);
  MlirValue joined = declare_joined(arena, tensor, axis);
  HY_EACH (user, users) {
    HyAccess access;
    if (!hy_access_of(arena, *user, &access))
      continue;
    HyLinear *index = HY_NEW(arena, HyLinear, access.rank);
    for (int i = 0; i < access.rank - 1; i++)
      index[i] = access.index[i + (i >= axis)];
    index[axis - 1] = hy_linear_add(arena, access.index[axis], hy_static_size(tensor, axis), access.index[axis - 1]);
    hy_redirect(arena, *user, joined, index, hy_name_starts(*user, "affine."));
  }
}

/* False once no access in the loop has separate axes for its row and its column. */
static bool join_one_tensor(HyArena *arena, MlirOperation inner) {
  HyAccesses accesses = hy_accesses_in(arena, inner);
  HY_EACH (access, accesses) {
    int axis = hy_row_axis(arena, access, inner);
    if (axis > 0) {
      join_axes(arena, access->tensor, axis);
      return true;
    }
  }
  return false;
}

/* True if every index depends on the two variables only through `row * columns + column`. */
static bool is_flat(HyArena *arena, MlirOperation inner, int64_t columns) {
  MlirValue row = hy_variable(hy_parent(inner)), column = hy_variable(inner);
  HyLinear moved = hy_linear_add(arena, hy_linear_atom(arena, column), -columns, hy_linear_atom(arena, row));
  HyAccesses accesses = hy_accesses_in(arena, inner);
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank; axis++)
      if (hy_linear_uses(hy_linear_substitute(arena, access->index[axis], column, moved), row))
        return false;
  return true;
}

static const char *join(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation inner = step->operands.items[0].op;
  MlirOperation outer = hy_parent(inner);
  if (!hy_is_row_pair(arena, inner) || hy_has_attr(outer, HY_THREADS) || hy_is_marked(outer))
    return "it and the plain loop around it must be a perfect nest of known lengths, whose variables are only indices";
  int64_t rows = hy_trip_count(hy_bounds(arena, outer)), columns = hy_trip_count(hy_bounds(arena, inner));
  while (join_one_tensor(arena, inner))
    continue;
  if (!is_flat(arena, inner, columns))
    return "their rows do not lie end to end";
  hy_remark(outer, "joined", "it runs as one loop with '%s', since their rows lie end to end", hy_loop_name(inner));
  HyBuilder b = hy_before(arena, outer);
  mlirValueReplaceAllUsesOfWith(hy_variable(outer), hy_index(&b, 0));
  hy_set_bounds(arena, inner, hy_bounds_between(arena, hy_linear_constant(0), hy_linear_constant(rows * columns), 1));
  hy_insert(&b, inner);
  hy_erase(outer);
  return NULL;
}

const HyStepKind hy_join_step = {"join", "INNER", "l", HY_CPU_ONLY, join};
