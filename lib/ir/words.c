#include "ir/words.h"

MlirValue hy_word(HyBuilder *b, HyValueSpan parts) {
  MlirType type = hy_shaped_like(hy_int_type(b, HY_WORD_BITS), hy_type(parts.items[0]));
  return hy_build_value(b, HY_HYBRID_WORD, (HyOpParts){.operands = parts, .results = HY_TYPES(type)});
}

MlirValue hy_dot(HyBuilder *b, const char *kind, MlirValue x, MlirValue y) {
  MlirType type = kind[0] == 'b' ? hy_shaped_like(mlirF32TypeGet(b->context), hy_type(x)) : hy_type(x);
  HyOpParts parts = {HY_VALUES(x, y), HY_TYPES(type), HY_ATTRS({HY_ATTR_KIND, hy_string_attr(b, kind)})};
  return hy_build_value(b, HY_HYBRID_DOT, parts);
}

static bool is_bfloat16(MlirValue value) {
  return mlirTypeIsABF16(hy_element_type(hy_type(value)));
}

MlirValue hy_bare_part(MlirValue part, int bits) {
  MlirOperation op = hy_definer(part);
  if (!op.ptr || hy_operand_count(op) != 1)
    return part;
  MlirValue source = hy_operand(op, 0);
  bool resizes = hy_is(op, HY_ARITH_EXTSI) || hy_is(op, HY_ARITH_EXTUI) || hy_is(op, HY_ARITH_TRUNCI) ||
                 hy_is(op, HY_ARITH_INDEX_CAST) || hy_is(op, HY_ARITH_INDEX_CASTUI);
  if (resizes ? hy_bits(hy_type(source)) >= bits : hy_is(op, HY_ARITH_EXTF) && is_bfloat16(source))
    return hy_bare_part(source, bits);
  bool rounds = hy_is(op, HY_ARITH_TRUNCF) && is_bfloat16(part) && hy_bits(hy_type(source)) == 32;
  return rounds && !hy_has_attr(op, HY_ATTR_ROUNDINGMODE) ? source : part;
}

/* The indices of a scalar load, or those of a vector load's first lane. Null if a lane has its own. */
static const HyLinear *first_indices(HyArena *arena, MlirOperation load) {
  HyAccess access;
  if (hy_is_load(load))
    return hy_access_of(arena, load, &access) ? access.index : NULL;
  if (!hy_is(load, HY_HYBRID_VECTOR_LOAD))
    return NULL;
  int rank = hy_rank(hy_operand(load, 0));
  HyLinear *indices = HY_NEW(arena, HyLinear, rank + 1);
  for (int axis = 0; axis < rank; axis++) {
    if (mlirTypeIsAVector(hy_type(hy_operand(load, 1 + axis))))
      return NULL;
    indices[axis] = hy_linear_of(arena, hy_operand(load, 1 + axis));
  }
  return indices;
}

static int unit_axis(MlirValue tensor) {
  int64_t stride = 0;
  int axis = hy_rank(tensor) - 1;
  while (axis >= 0 && !(hy_static_stride(tensor, axis, &stride) && stride == 1 && hy_static_size(tensor, axis) != 1))
    axis--;
  return axis;
}

/* True if the load reads what the run's first one does, but so many elements further. */
static bool lies_after(HyArena *arena, const HyRun *run, MlirOperation load, int elements) {
  MlirOperation first = run->first;
  const HyLinear *origin = first_indices(arena, first);
  const HyLinear *index = first_indices(arena, load);
  int rank = hy_rank(hy_operand(first, 0));
  if (!index || !hy_same(hy_operand(load, 0), hy_operand(first, 0)))
    return false;
  if (!hy_is_load(load) &&
      (!hy_same_form(load, first) ||
       (hy_operand_count(load) > rank + 1 && !hy_same(hy_operand(load, rank + 1), hy_operand(first, rank + 1)))))
    return false;
  for (int axis = 0; axis < rank; axis++)
    if (!hy_linear_equal(index[axis], hy_linear_shift(origin[axis], axis == run->axis ? elements : 0)))
      return false;
  return true;
}

static bool is_written_between(MlirOperation first, MlirOperation last) {
  enum { FARTHEST = 512 };
  MlirOperation op = first;
  for (int steps = 0; op.ptr && op.ptr != last.ptr && steps < FARTHEST; steps++, op = hy_next(op)) {
    bool writes = false;
    if (hy_region_count(op) || (hy_same(hy_touched_tensor(op, &writes), hy_operand(first, 0)) && writes))
      return true;
  }
  return op.ptr != last.ptr;
}

bool hy_read_run(HyArena *arena, MlirOperation word, HyRun *run) {
  MlirOperation first = hy_definer(hy_operand(word, 0));
  if (!first_indices(arena, first) || hy_bits(hy_type(hy_result(first))) * hy_operand_count(word) != HY_WORD_BITS)
    return false;
  *run = (HyRun){first, unit_axis(hy_operand(first, 0))};
  for (int i = 1; i < hy_operand_count(word); i++)
    if (run->axis < 0 || !lies_after(arena, run, hy_definer(hy_operand(word, i)), i) ||
        is_written_between(first, hy_definer(hy_operand(word, i))))
      return false;
  return true;
}
