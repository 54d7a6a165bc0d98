/* Needs: affine loops without needless zero-filling.
 * Leaves: no output that is only a last copy of a temporary. The work is done in the output instead.
 *
 *   t = allocate((n,)); work(t)             y = output_tensor((n,)); work(y)
 *   for i in range(n): y[i] = t[i]    =>
 */
#include "ir/access.h"
#include "ir/loop.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* True if the nest is only that store, of the same element of a tensor like it, for every element. */
static bool copies_all(HyArena *arena, HyOps nest, const HyAccess *store, HyAccess *load) {
  MlirOperation source = hy_definer(hy_operand(store->op, 0));
  if (nest.count != store->rank || hy_statements(arena, hy_body(nest.items[nest.count - 1])).count != 2 ||
      hy_next(source).ptr != store->op.ptr || !hy_access_of(arena, source, load) ||
      !mlirTypeEqual(hy_type(load->tensor), hy_type(store->tensor)))
    return false;
  for (int axis = 0; axis < store->rank; axis++) {
    HyLinear index = hy_linear_atom(arena, hy_variable(nest.items[axis])), size, own;
    if (!hy_find_size(arena, store->tensor, axis, &size) || !hy_find_size(arena, load->tensor, axis, &own) ||
        !hy_linear_equal(size, own) || !hy_linear_equal(store->index[axis], index) ||
        !hy_linear_equal(load->index[axis], index) ||
        !hy_bounds_equal(hy_bounds(arena, nest.items[axis]), hy_bounds_between(arena, (HyLinear){0}, size, 1)))
      return false;
  }
  return true;
}

static bool is_written_after(HyArena *arena, MlirValue tensor, MlirOperation op) {
  while ((op = hy_next(op)).ptr)
    if (hy_is_written_in(arena, tensor, op))
      return true;
  return false;
}

static bool drop_copy(HyArena *arena, MlirOperation function, MlirOperation output) {
  HyAccesses accesses = hy_accesses_to(arena, hy_result(output), function);
  MlirOperation top = accesses.count == 1 ? hy_statement_in(hy_body(function), accesses.items[0].op) : HY_NO_OP;
  HyAccess load;
  if (!hy_is_loop(top) || !accesses.items[0].writes ||
      !copies_all(arena, hy_perfect_nest(arena, top), accesses.items, &load) ||
      !hy_is(hy_definer(load.tensor), HY_MEMREF_ALLOCA) || is_written_after(arena, load.tensor, top))
    return false;
  MlirOperation temporary = hy_definer(load.tensor);
  for (int i = 0; i < hy_operand_count(output); i++)
    if (!hy_same(hy_operand(output, i), hy_operand(temporary, i)))
      return false;
  if (mlirOperationIsBeforeInBlock(temporary, output))
    mlirOperationMoveBefore(output, temporary);
  hy_erase(top);
  hy_replace(temporary, hy_result(output));
  return true;
}

static bool drop_copies(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps outputs = hy_collect(arena, function, HY_HYBRID_OUTPUT_TENSOR);
  HY_EACH (output, outputs)
    changed |= hy_parent(*output).ptr == function.ptr && drop_copy(arena, function, *output);
  return changed;
}

HY_EDIT_PASS(hy_drop_copies, "hybrid-drop-copies", "Work in an output instead of copying to it", drop_copies, false);
