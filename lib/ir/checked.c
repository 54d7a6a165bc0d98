#include "ir/checked.h"

MlirValue hy_unchecked(MlirValue value) {
  while (hy_is(hy_definer(value), HY_HYBRID_CHECK))
    value = hy_operand(hy_definer(value), 1 + (int)mlirOpResultGetResultNumber(value));
  return value;
}

HyAccess hy_without_checks(HyArena *arena, const HyAccess *access) {
  HyAccess plain = *access;
  for (int axis = 0; axis < access->rank; axis++) {
    MlirValue value = access->index[axis].count == 1 ? access->index[axis].items[0].value : HY_NO_VALUE;
    if (!value.ptr || !hy_is(hy_definer(value), HY_HYBRID_CHECK))
      continue;
    HyLinear *index = hy_copy(arena, plain.index, (size_t)access->rank * sizeof *index);
    index[axis] = hy_linear_substitute(arena, index[axis], value, hy_linear_exact(arena, hy_unchecked(value)));
    plain.index = index;
  }
  return plain;
}
