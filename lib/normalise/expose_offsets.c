/* Needs: affine loops with `hybrid.check_index`.
 * Leaves: an index that adds a loaded offset to loop variables as a sum of indices, with the offset read before those
 * loops. Its check can then move out of them, and the analysis can read it. Loaded sizes move out likewise.
 *
 *   for i:                              first = index(start[b])
 *     ... x[index(start[b] + i)]   =>   for i: ... x[first + i]
 *
 * A sum of int32 may wrap where one of indices does not. It is rewritten only if it cannot wrap all the way back into
 * the tensor, so both forms fail the same checks. */
#include "analysis/bounds.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

enum { DEEPEST = 8 };

static bool is_in_range(HyArena *arena, MlirOperation check) {
  HyLinear index = hy_linear_exact(arena, hy_operand(check, 0));
  return hy_known_nonnegative(arena, index) &&
         hy_known_at_most(arena, hy_linear_shift(index, 1), hy_linear_exact(arena, hy_operand(check, 1)));
}

/* Moves what computes an integer out of the loops that do not change it, as far as it cannot fail there. */
static void hoist(HyArena *arena, MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !depth || hy_is_float(hy_type(value)) || hy_is(op, HY_ARITH_CONSTANT))
    return;
  for (int i = 0; hy_is_load(op) && i < hy_operand_count(op); i++) {
    MlirOperation check = hy_definer(hy_operand(op, i));
    if (hy_is(check, HY_HYBRID_CHECK_INDEX) && is_in_range(arena, check))
      mlirOperationSetOperand(op, i, hy_operand(check, 0));
  }
  HyAccess load;
  bool is_load = hy_access_of(arena, op, &load);
  if (is_load ? !hy_known_in_range(arena, &load) : !hy_is_speculatable(op) || hy_is(op, HY_HYBRID_CHECK_INDEX))
    return;
  for (int i = is_load; i < hy_operand_count(op); i++)
    hoist(arena, hy_operand(op, i), depth - 1);
  for (MlirOperation loop; (loop = hy_enclosing(op, HY_AFFINE_FOR)).ptr;) {
    for (int i = 0; i < hy_operand_count(op); i++)
      if (hy_defined_in(hy_operand(op, i), loop))
        return;
    if (is_load && hy_is_written_in(arena, load.tensor, loop))
      return;
    HyBuilder b = hy_before(arena, loop);
    hy_insert(&b, op);
  }
}

typedef struct Sum {
  HyArena *arena;
  MlirOperation check;
  HyValues offsets;
  bool has_variable, is_narrow;
} Sum;

static HyLinear read_sum(Sum *sum, MlirValue value, int depth) {
  HyArena *arena = sum->arena;
  MlirOperation op = hy_definer(value);
  int64_t factor = 0;
  if (hy_constant_int(value, &factor))
    return hy_linear_constant(factor);
  if (hy_loop_of(value).ptr) {
    sum->has_variable = true;
    return hy_linear_atom(arena, value);
  }
  bool adds = hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBI);
  bool is_cast =
      hy_is(op, HY_ARITH_INDEX_CAST) && hy_bits(hy_type(value)) >= 32 && hy_bits(hy_type(hy_operand(op, 0))) >= 32;
  sum->is_narrow |= op.ptr && hy_bits(hy_type(value)) < 64 && (adds || is_cast || hy_is(op, HY_ARITH_MULI));
  if (depth && is_cast)
    return read_sum(sum, hy_operand(op, 0), depth - 1);
  if (depth && adds) {
    HyLinear first = read_sum(sum, hy_operand(op, 0), depth - 1);
    return hy_linear_add(arena, first, hy_is(op, HY_ARITH_ADDI) ? 1 : -1, read_sum(sum, hy_operand(op, 1), depth - 1));
  }
  for (int i = 0; depth && hy_is(op, HY_ARITH_MULI) && i < 2; i++)
    if (hy_constant_int(hy_operand(op, i), &factor))
      return hy_linear_scale(arena, read_sum(sum, hy_operand(op, !i), depth - 1), factor);
  if (!mlirTypeIsAIndex(hy_type(value))) {
    HyBuilder b = hy_before(arena, sum->check);
    value = hy_convert(&b, HY_ARITH_INDEX_CAST, value, hy_index_type(&b));
    HY_PUSH(arena, &sum->offsets, value);
  }
  return hy_linear_atom(arena, value);
}

/* The bounds of a loop over a range have casts of their own, which the proof must see as the same values. */
static HyLinear with_earlier_casts(const Sum *sum, HyLinear index) {
  HY_EACH (offset, sum->offsets) {
    HyOps users = hy_users(sum->arena, hy_operand(hy_definer(*offset), 0));
    HyOps loops = hy_loops_around(sum->arena, sum->check, HY_NO_OP);
    HY_EACH (cast, users)
      HY_EACH (loop, loops)
        if (hy_same_form(*cast, hy_definer(*offset)) && hy_bounds_use(hy_bounds(sum->arena, *loop), hy_result(*cast)))
          index = hy_linear_substitute(sum->arena, index, *offset, hy_linear_atom(sum->arena, hy_result(*cast)));
  }
  return index;
}

static bool expose_offset(HyArena *arena, MlirOperation check) {
  Sum sum = {arena, check};
  if (!hy_is(hy_definer(hy_operand(check, 0)), HY_ARITH_INDEX_CAST))
    return false;
  HyLinear index = read_sum(&sum, hy_operand(check, 0), DEEPEST);
  if (!sum.has_variable || !sum.offsets.count)
    return sum.offsets.count > 0; /* Tidying drops the casts. */
  index = with_earlier_casts(&sum, index);
  HyRange range = hy_range_of(index);
  if (sum.is_narrow && (range.high > UINT32_MAX || (range.low < INT32_MIN && !hy_known_nonnegative(arena, index))))
    return true;
  HyBuilder b = hy_before(arena, check);
  MlirValue size = hy_operand(check, 1);
  if (sum.is_narrow && hy_value_range(size).high > INT32_MAX) {
    size = hy_binary(&b, HY_ARITH_MINSI, size, hy_index(&b, INT64_C(1) << 31));
    mlirOperationSetOperand(check, 1, size);
  }
  mlirOperationSetOperand(check, 0, hy_linear_value(&b, index));
  HY_EACH (offset, sum.offsets)
    hoist(arena, *offset, DEEPEST);
  hoist(arena, size, DEEPEST);
  return true;
}

static bool expose_offsets(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops) {
    if (hy_is(*op, HY_HYBRID_CHECK_INDEX))
      changed |= expose_offset(arena, *op);
    for (int i = 0; hy_is(*op, HY_MEMREF_ALLOCA) && i < hy_operand_count(*op); i++)
      hoist(arena, hy_operand(*op, i), DEEPEST);
  }
  return changed;
}

HY_EDIT_PASS(hy_expose_offsets, "hybrid-expose-offsets", "Read indices with loaded offsets as sums", expose_offsets,
             false);
