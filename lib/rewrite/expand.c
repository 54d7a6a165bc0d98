#include "rewrite/expand.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/range.h"

/* A constant where there is a modest one, which gives the temporary known strides. */
static HyLinear size_for(HyBuilder *b, HyLinear span) {
  enum { MODEST = 1 << 14 };
  int64_t most = hy_range_of(span).high;
  if (most < MODEST)
    return hy_linear_constant(most > 0 ? most : 0);
  return hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_MAXSI, hy_linear_value(b, span), hy_index(b, 0)));
}

MlirValue hy_expand_temporary(HyArena *arena, MlirValue temporary, MlirOperation root) {
  MlirOperation declaration = hy_definer(temporary);
  HyOps loops = hy_loops_around(arena, declaration, root);
  int rank = loops.count + hy_rank(temporary);
  HyLinear *sizes = HY_NEW(arena, HyLinear, rank), *index = HY_NEW(arena, HyLinear, rank);
  HyAccesses accesses = hy_accesses_to(arena, temporary, root);
  for (int i = 0; i < hy_operand_count(declaration); i++)
    if (hy_defined_in(hy_operand(declaration, i), root))
      return HY_NO_VALUE;
  for (int i = 0; i < loops.count; i++) {
    HyLinear variable = hy_linear_atom(arena, hy_variable(loops.items[i])), low = variable, high = variable;
    if (!hy_limit_throughout(arena, root, false, &low) || !hy_limit_throughout(arena, root, true, &high))
      return HY_NO_VALUE;
    index[i] = hy_linear_add(arena, variable, -1, low);
    sizes[i] = hy_linear_shift(hy_linear_add(arena, high, -1, low), 1);
  }
  if (rank > HY_MAX_RANK || accesses.count != hy_users(arena, temporary).count)
    return HY_NO_VALUE;
  HyBuilder b = hy_before(arena, root);
  b.location = mlirValueGetLocation(temporary);
  for (int axis = 0; axis < rank; axis++)
    sizes[axis] = axis < loops.count ? size_for(&b, sizes[axis]) : hy_sizes(&b, temporary)[axis - loops.count];
  MlirValue room = hy_temporary(&b, hy_element_type(hy_type(temporary)), rank, sizes);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access); /* Its index may be the result of one that is already replaced. */
    for (int axis = 0; axis < access->rank; axis++)
      index[loops.count + axis] = access->index[axis];
    hy_redirect(arena, access->op, room, index, true);
  }
  hy_erase(declaration);
  return room;
}
