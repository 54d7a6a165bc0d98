#include "schedule/tiles/routes.h"

#include "ir/access.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/tiles/formats.h"
#include "schedule/tiles/roles.h"

enum { MOST_BULK_AXES = 5, LONGEST_BOX = 256 };

HyFollows hy_fast_bit(const HyExtent *extent) {
  return extent->runs.count ? HY_BIT(extent->runs.items[extent->runs.count - 1].variable) : 0;
}

bool hy_starts_aligned(HyAlgebra *a, const HyExtent *extent, int lanes) {
  return extent->runs.count &&
         hy_is_multiple(a->arena, hy_linear_of(a->arena, extent->runs.items[extent->runs.count - 1].lower), lanes);
}

int hy_axis_along(HyAlgebra *a, HyValueSpan index, HyFollows variable) {
  int found = -1;
  for (int axis = 0; axis < index.count; axis++) {
    if (!(hy_follows(a, index.items[axis]) & variable))
      continue;
    HyLinear own = hy_linear_atom(a->arena, a->variables[__builtin_ctzll(variable)]);
    if (found >= 0 ||
        hy_follows(a,
                   hy_linear_formula(a, hy_linear_add(a->arena, hy_linear_of(a->arena, index.items[axis]), -1, own))) &
            variable)
      return -1;
    found = axis;
  }
  return found;
}

HyValueSpan hy_index_of_load(HyArena *arena, MlirOperation load) {
  HyValues operands = hy_operand_list(arena, load);
  return (HyValueSpan){operands.items + 1, operands.count - 1};
}

/* The load that the factor is, if it needs no conversion. */
static MlirOperation plain_load(HyAlgebra *a, const HyFactor *factor) {
  MlirType narrow = hy_matrix_type(a->b.context, factor->kind);
  MlirOperation op = hy_formula_op(a, factor->value);
  if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_EXTSI) || hy_is(op, HY_ARITH_EXTUI))
    op = hy_formula_op(a, hy_operand(op, 0));
  return hy_is_load(op) && factor->pieces == 1 && mlirTypeEqual(hy_type(hy_result(op)), narrow) ? op : HY_NO_OP;
}

/* The axis along which whole chunks of the tensor are whole chunks of the extent, or -1. */
static int chunked_axis(HyAlgebra *a, const HyStaged *staged, const HyExtent *extent) {
  int lanes = HY_CHUNK_BYTES / hy_matrix_format(staged->factor.kind).bytes;
  HyValueSpan index = hy_index_of_load(a->arena, staged->load);
  HyFollows variable = hy_fast_bit(extent);
  int axis = variable ? hy_axis_along(a, index, variable) : -1;
  if (axis < 0 || hy_follows(a, staged->factor.guard) & variable)
    return -1;
  MlirValue start = hy_with_variable(a, index.items[axis], __builtin_ctzll(variable),
                                     extent->runs.items[extent->runs.count - 1].lower);
  return hy_is_multiple(a->arena, hy_linear_of(a->arena, start), lanes) ? axis : -1;
}

/* A box has no end but the tensor's. Past the keys it meets weights of zero, unless what lies there was never written.
 */
static bool may_pass_the_end(HyAlgebra *a, const HyStaged *staged, int axis) {
  HyRun run = staged->depth->runs.items[staged->depth->runs.count - 1];
  if (run.variable == HY_KEY)
    return !hy_holds_load(a, run.upper);
  HyLinear lower = hy_linear_of(a->arena, run.lower), upper = hy_linear_of(a->arena, run.upper), size;
  if (hy_is_multiple(a->arena, hy_linear_add(a->arena, upper, -1, lower), staged->depth->tile) &&
      !((hy_follows(a, run.lower) | hy_follows(a, run.upper)) & ~hy_follows(a, hy_result(staged->load))))
    return true;
  MlirValue end = hy_with_variable(a, hy_operand(staged->load, 1 + axis), run.variable, run.upper);
  return hy_find_size(a->arena, hy_operand(staged->load, 0), axis, &size) &&
         hy_linear_equal(size, hy_linear_of(a->arena, end));
}

static bool is_box(HyAlgebra *a, const HyStaged *staged) {
  HyValueSpan index = hy_index_of_load(a->arena, staged->load);
  if (index.count > MOST_BULK_AXES || staged->side->runs.count != 1 || !hy_same(staged->factor.guard, a->yes) ||
      hy_lines_of(staged)->tile > LONGEST_BOX ||
      (staged->depth->runs.count > 1 && staged->depth->unit != staged->depth->tile))
    return false;
  int across = hy_axis_along(a, index, hy_fast_bit(staged->side)),
      down = hy_axis_along(a, index, hy_fast_bit(staged->depth));
  return across >= 0 && down >= 0 && across != down && may_pass_the_end(a, staged, down);
}

/* True if the largest loads have their neighbours along the side. */
static bool is_read_across(HyAlgebra *a, const HyStaged *staged) {
  HyValues parts = hy_parts_of(a, staged->factor.value);
  HyFollows side = hy_fast_bit(staged->side), depth = hy_fast_bit(staged->depth);
  int votes = 0;
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    if (!hy_is_load(op) || !(hy_follows(a, *part) & side) || !(hy_follows(a, *part) & depth))
      continue;
    HyFollows follows = hy_follows(a, hy_operand(op, 1 + hy_unit_axis(hy_operand(op, 0))));
    votes += follows & depth ? -1 : (follows & side) != 0;
  }
  return votes > 0;
}

/* Lines along another axis than the tensor's own cost a copy of the tensor before the launch. */
void hy_choose_route(const HyTiling *tiling, HyStaged *staged) {
  HyAlgebra *a = tiling->program->a;
  const HyGpu *gpu = &tiling->program->gpu;
  bool can_transpose = hy_matrix_format(staged->factor.kind).can_transpose;
  staged->load = gpu->async_copies ? plain_load(a, &staged->factor) : HY_NO_OP;
  staged->axis = -1;
  if (staged->load.ptr) {
    int across = can_transpose ? chunked_axis(a, staged, staged->side) : -1,
        down = chunked_axis(a, staged, staged->depth);
    staged->is_transposed = across >= 0 && across == hy_unit_axis(hy_operand(staged->load, 0)) && down != across;
    staged->axis = staged->is_transposed ? across : down;
  }
  if (staged->axis < 0) {
    staged->route = HY_THROUGH_REGISTERS;
    staged->is_transposed = can_transpose && is_read_across(a, staged);
  } else {
    staged->route = gpu->bulk_copies && is_box(a, staged) ? HY_IN_BULK : HY_ASYNCHRONOUSLY;
  }
}
