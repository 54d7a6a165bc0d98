/* Needs: affine loops without needless zero-filling.
 * Leaves: each temporary declared in the innermost loop across whose iterations it carries nothing, without the axes
 * that are fixed there; and scalars for a small one whose indices are all constants.
 *
 *   t = allocate((n, m))               for i in range(n):
 *   for i in range(n):           =>      t = allocate((m,))
 *     for j: t[i, j] = ...               for j: t[j] = ...
 *     for j: ... = t[i, j]               for j: ... = t[j]
 */
#include "analysis/coverage.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

enum { MOST_SCALARS = 32 };

/* True if every access has one index there, which within an iteration does not change. */
static bool is_fixed(HyArena *arena, HyAccesses accesses, int axis, MlirOperation loop) {
  HyLinear index = accesses.items[0].index[axis];
  HY_EACH (access, accesses)
    if (!hy_linear_equal(access->index[axis], index))
      return false;
  return !hy_linear_inside(hy_linear_substitute(arena, index, hy_variable(loop), hy_linear_constant(0)), loop);
}

static bool tells_iterations_apart(HyArena *arena, HyLinear index, MlirOperation loop) {
  int64_t scale = hy_linear_scale_of(index, hy_variable(loop));
  return scale &&
         !hy_linear_inside(hy_linear_add(arena, index, -scale, hy_linear_atom(arena, hy_variable(loop))), loop);
}

static HyLinears without_fixed(HyArena *arena, const HyLinear *all, const bool *fixed, int rank) {
  HyLinears kept = {0};
  for (int axis = 0; axis < rank; axis++)
    if (!fixed[axis])
      HY_PUSH(arena, &kept, all[axis]);
  return kept;
}

/* Moves the temporary one loop inward and updates the accesses, or returns false. */
static bool sink(HyArena *arena, HyAccesses accesses) {
  MlirValue tensor = accesses.items[0].tensor;
  MlirOperation loop = hy_statement_in(mlirOperationGetBlock(hy_definer(tensor)), accesses.items[0].op);
  if (!hy_is_loop(loop) || !hy_contains(loop, accesses.items[accesses.count - 1].op))
    return false;
  int rank = hy_rank(tensor);
  bool *fixed = HY_NEW(arena, bool, rank);
  bool partitioned = false;
  for (int axis = 0; axis < rank; axis++) {
    fixed[axis] = is_fixed(arena, accesses, axis, loop);
    partitioned |= fixed[axis] && tells_iterations_apart(arena, accesses.items[0].index[axis], loop);
  }
  if (!partitioned && !hy_reads_follow_writes(arena, accesses, loop))
    return false;
  HyBuilder outside = hy_before(arena, loop);
  HyLinears sizes = without_fixed(arena, hy_sizes(&outside, tensor), fixed, rank);
  for (int axis = 0; axis < sizes.count; axis++)
    if (sizes.items[axis].count)
      sizes.items[axis] = hy_linear_atom(arena, hy_linear_value(&outside, sizes.items[axis]));
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  b.location = mlirValueGetLocation(tensor);
  MlirValue smaller = hy_temporary(&b, hy_element_type(hy_type(tensor)), sizes.count, sizes.items);
  if (rank)
    hy_remark(loop, "shrunk", "'%s' is kept for one iteration only", hy_tensor_name(arena, tensor));
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access);
    access->op = hy_redirect(arena, access->op, smaller, without_fixed(arena, access->index, fixed, rank).items, true);
  }
  HY_EACH (access, accesses)
    hy_access_of(arena, access->op, access);
  return true;
}

/* The element's position, or -1 unless it is a constant within the tensor. */
static int64_t constant_position(const HyAccess *access) {
  int64_t position = 0;
  for (int axis = 0; axis < access->rank; axis++) {
    HyLinear index = access->index[axis];
    if (index.count || index.constant < 0 || index.constant >= hy_static_size(access->tensor, axis))
      return -1;
    position = (position * hy_static_size(access->tensor, axis)) + index.constant;
  }
  return position;
}

static bool split_into_scalars(HyArena *arena, HyAccesses accesses) {
  MlirValue tensor = accesses.items[0].tensor;
  int64_t bytes = hy_known_bytes(tensor);
  if (!hy_rank(tensor) || bytes < 0 || bytes > MOST_SCALARS * hy_bytes(hy_type(tensor)))
    return false;
  HY_EACH (access, accesses)
    if (constant_position(access) < 0)
      return false;
  MlirValue scalars[MOST_SCALARS] = {0};
  HyBuilder b = hy_before(arena, hy_definer(tensor));
  HY_EACH (access, accesses) {
    MlirValue *scalar = &scalars[constant_position(access)];
    if (!scalar->ptr)
      *scalar = hy_temporary(&b, hy_element_type(hy_type(tensor)), 0, NULL);
    hy_redirect(arena, access->op, *scalar, NULL, true);
  }
  return true;
}

static bool shrink_temporaries(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
  HY_EACH (group, groups) {
    if (!hy_is_temporary(group->items[0].tensor))
      continue;
    HY_EACH (access, *group)
      hy_access_of(arena, access->op, access); /* An index may have been loaded from a temporary that has moved. */
    while (sink(arena, *group))
      changed = true;
    changed |= split_into_scalars(arena, *group);
  }
  return changed;
}

HY_EDIT_PASS(hy_shrink_temporaries, "hybrid-shrink-temporaries", "Make temporaries private to loops, and smaller",
             shrink_temporaries, false);
