#include "schedule/expand/cpu/lanes.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "analysis/variation.h"
#include "ir/checked.h"
#include "ir/clone.h"
#include "ir/math_mode.h"
#include "ir/range.h"
#include "ir/rounds.h"
#include "schedule/expand/cpu/prefixes.h"
#include "schedule/marks.h"

#include <math.h>

/* An arm that costs more than this is skipped when no lane takes it. */
static const double WORTH_SKIPPING = 60;

typedef struct Lanes {
  HyArena *arena;
  MlirOperation loop;
  HyVariation variation;
  int count;
  HyLinear first;
  MlirValue active;
  HyMap values; /* A vector for each value that varies, and a scalar for each other one made in the loop. */
  HyMap masks;  /* The mask under which each temporary was declared. */
} Lanes;

static void emit_block(Lanes *l, HyBuilder *b, MlirBlock block, MlirValue mask);

static MlirValue vector_of(Lanes *l, HyBuilder *b, MlirValue value) {
  MlirValue mapped = hy_mapped(&l->values, value);
  return hy_varies(&l->variation, value) ? mapped : hy_broadcast(b, mapped, l->count);
}

static MlirType widened(const Lanes *l, MlirType type) {
  return hy_vector_type(type, l->count);
}

/* Splits an index into its value in lane 0 and a step for each lane. False if it has no such form. */
static bool as_progression(Lanes *l, HyLinear index, HyLinear *start, int64_t *step) {
  MlirValue variable = hy_variable(l->loop);
  *step = hy_linear_scale_of(index, variable);
  HyLinear rest = hy_linear_add(l->arena, index, -*step, hy_linear_atom(l->arena, variable));
  if (hy_linear_varies(&l->variation, rest) || *step < -INT32_MAX || *step > INT32_MAX)
    return false;
  HyValues values = {0};
  hy_linear_values(l->arena, rest, &values);
  HY_EACH (value, values)
    rest = hy_linear_substitute(l->arena, rest, *value, hy_linear_atom(l->arena, hy_mapped(&l->values, *value)));
  *start = hy_linear_add(l->arena, rest, *step, l->first);
  return true;
}

static bool fits_32_bits(HyLinear index) {
  HyRange range = hy_range_of(index);
  return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

/* In 32-bit lanes where the values allow, which LLVM then keeps for comparisons and conversions. */
static MlirValue emit_progression(Lanes *l, HyBuilder *b, HyLinear start, int64_t step, bool narrow) {
  MlirValue base = hy_linear_value(b, start);
  narrow &= step > -(1 << 20) && step < 1 << 20;
  if (narrow)
    base = hy_convert(b, HY_ARITH_INDEX_CAST, base, hy_int_type(b, 32));
  MlirValue sum =
      hy_binary(b, HY_ARITH_ADDI, hy_broadcast(b, base, l->count), hy_lane_numbers(b, widened(l, hy_type(base)), step));
  return narrow ? hy_convert(b, HY_ARITH_INDEX_CAST, sum, widened(l, hy_index_type(b))) : sum;
}

static MlirValue emit_index_vector(Lanes *l, HyBuilder *b, HyLinear index) {
  MlirType type = widened(l, hy_index_type(b));
  MlirValue sum = index.constant || !index.count ? hy_int(b, type, index.constant) : HY_NO_VALUE;
  HY_EACH (term, index) {
    MlirValue part = term->value.ptr ? vector_of(l, b, term->value) : emit_index_vector(l, b, *term->numerator);
    if (!term->value.ptr)
      part = hy_binary(b, HY_ARITH_FLOORDIVSI, part, hy_int(b, type, term->divisor));
    if (term->scale != 1)
      part = hy_binary(b, HY_ARITH_MULI, part, hy_int(b, type, term->scale));
    sum = sum.ptr ? hy_binary(b, HY_ARITH_ADDI, sum, part) : part;
  }
  return sum;
}

/* Never `and`, since a lane that is off may hold poison. */
static MlirValue narrow_mask(HyBuilder *b, MlirValue mask, MlirValue condition) {
  return mask.ptr ? hy_select(b, mask, condition, hy_zero(b, hy_type(mask))) : condition;
}

static void emit_private_access(Lanes *l, HyBuilder *b, const HyAccess *access, MlirValue mask) {
  HyLinear *index = HY_NEW(l->arena, HyLinear, access->rank);
  for (int axis = 0; axis < access->rank; axis++)
    as_progression(l, access->index[axis], &index[axis], &(int64_t){0});
  MlirValue tensor = hy_mapped(&l->values, access->tensor);
  if (!access->writes) {
    hy_map_value(l->arena, &l->values, hy_result(access->op), hy_load(b, tensor, index));
    return;
  }
  MlirValue value = vector_of(l, b, hy_operand(access->op, 0));
  if (mask.ptr != hy_map_get(&l->masks, access->tensor.ptr))
    value = hy_select(b, mask, value, hy_load(b, tensor, index));
  else if (mask.ptr && hy_bits(hy_type(value)) == 1) /* A loop ends once every lane has set its flag, idle ones too. */
    value = hy_select(b, mask, value, hy_int(b, hy_type(value), 1));
  hy_store(b, value, tensor, index);
}

/* A load if `value` is null. */
static MlirOperation emit_vector_access(Lanes *l, HyBuilder *b, const HyAccess *access, MlirValue value,
                                        MlirValue mask) {
  bool writes = value.ptr != NULL;
  HyValues operands = {0};
  if (writes)
    HY_PUSH(l->arena, &operands, value);
  HY_PUSH(l->arena, &operands, access->tensor);
  int64_t *steps = HY_NEW(l->arena, int64_t, access->rank);
  for (int axis = 0; axis < access->rank; axis++) {
    HyLinear start;
    bool regular = as_progression(l, access->index[axis], &start, &steps[axis]);
    steps[axis] = regular ? steps[axis] : 0;
    HY_PUSH(l->arena, &operands, regular ? hy_linear_value(b, start) : emit_index_vector(l, b, access->index[axis]));
  }
  if (mask.ptr)
    HY_PUSH(l->arena, &operands, mask);
  int32_t segments[] = {1, 1, access->rank, mask.ptr != NULL};
  MlirType type = widened(l, hy_element_type(hy_type(access->tensor)));
  HyOpParts parts = {
      .operands = {operands.items, operands.count},
      .results = {&type, !writes},
      .attributes = HY_ATTRS({"steps", mlirDenseI64ArrayGet(b->context, access->rank, steps)},
                             {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 3 + writes, segments + !writes)})};
  return hy_build(b, writes ? HY_HYBRID_VECTOR_STORE : HY_HYBRID_VECTOR_LOAD, parts);
}

/* True if lanes that a branch has switched off may touch their elements, and each has its own. An index that is no
 * progression may be poison in those lanes. */
static bool may_ignore_branches(Lanes *l, const HyAccess *access) {
  bool moves = false;
  for (int axis = 0; axis < access->rank; axis++) {
    int64_t step = 0;
    if (!as_progression(l, access->index[axis], &(HyLinear){0}, &step))
      return false;
    moves |= step != 0;
  }
  bool is_own = hy_is_temporary(access->tensor) && hy_enclosing(hy_definer(access->tensor), HY_HYBRID_TASKS).ptr ==
                                                       hy_enclosing(l->loop, HY_HYBRID_TASKS).ptr;
  return (!access->writes || (moves && is_own)) && hy_known_in_range(l->arena, access);
}

/* A store to a temporary that no other thread sees is a blend, which keeps partial results in registers. */
static void emit_shared_access(Lanes *l, HyBuilder *b, const HyAccess *access, MlirValue mask) {
  MlirValue needed = mask.ptr != l->active.ptr && may_ignore_branches(l, access) ? l->active : mask;
  /* No later pass moves a contiguous access, so it stays behind its checks without waiting for their results. */
  HyAccess plain = hy_without_checks(l->arena, access);
  if (fabs(hy_stride(l->arena, access, hy_variable(l->loop))) == 1)
    access = &plain;
  if (!access->writes) {
    MlirValue loaded = hy_result(emit_vector_access(l, b, access, HY_NO_VALUE, needed));
    hy_map_value(l->arena, &l->values, hy_result(access->op), loaded);
    return;
  }
  MlirValue value = vector_of(l, b, hy_operand(access->op, 0));
  if (needed.ptr != mask.ptr)
    value = hy_select(b, mask, value, hy_result(emit_vector_access(l, b, access, HY_NO_VALUE, needed)));
  emit_vector_access(l, b, access, value, needed);
}

/* True if the operand is loaded from a temporary, to which the result goes back. */
static bool is_accumulator(HyArena *arena, MlirOperation op, int position) {
  MlirOperation load = hy_definer(hy_operand(op, position));
  if (!hy_is_load(load) || !hy_is_temporary(hy_operand(load, 0)))
    return false;
  HyOps users = hy_users(arena, hy_result(op));
  HY_EACH (user, users)
    if (hy_is_store(*user) && hy_same(hy_operand(*user, 1), hy_operand(load, 0)))
      return true;
  return !hy_rank(hy_operand(load, 0));
}

/* Operands that need care: a divisor that must not trap, a check that must not fail, or indices that compare faster
 * in 32 bits. */
static void adjust_operands(Lanes *l, HyBuilder *b, MlirOperation op, MlirValue *operands, MlirValue mask) {
  if (hy_is(op, HY_HYBRID_CHECK) && mask.ptr) {
    operands[0] = hy_select(b, mask, operands[0], hy_int(b, hy_type(mask), 1));
  } else if (hy_is_pure(op) && !hy_is_speculatable(op) && mask.ptr) {
    operands[1] = hy_select(b, mask, operands[1], hy_int(b, hy_type(operands[1]), 1));
  } else if (hy_is(op, HY_ARITH_CMPI) && mlirTypeIsAIndex(hy_type(hy_operand(op, 0))) &&
             fits_32_bits(hy_linear_of(l->arena, hy_operand(op, 0))) &&
             fits_32_bits(hy_linear_of(l->arena, hy_operand(op, 1)))) {
    for (int i = 0; i < 2; i++)
      operands[i] = hy_convert(b, HY_ARITH_INDEX_CAST, operands[i], widened(l, hy_int_type(b, 32)));
  }
}

static void emit_elementwise(Lanes *l, HyBuilder *b, MlirOperation op, MlirValue mask) {
  HyLinear start;
  int64_t step = 0;
  if (hy_is_pure(op) && mlirTypeIsAIndex(hy_type(hy_result(op)))) {
    HyLinear index = hy_linear_of(l->arena, hy_result(op));
    if (as_progression(l, index, &start, &step)) {
      hy_map_value(l->arena, &l->values, hy_result(op), emit_progression(l, b, start, step, fits_32_bits(index)));
      return;
    }
  }
  MlirValue *operands = HY_NEW(l->arena, MlirValue, hy_operand_count(op));
  MlirType *types = HY_NEW(l->arena, MlirType, hy_result_count(op));
  /* A running minimum or maximum is faster with the old value first, and with either sign of a zero. */
  bool extremum = hy_is(op, HY_ARITH_MAXIMUMF) || hy_is(op, HY_ARITH_MINIMUMF);
  bool swap = extremum && is_accumulator(l->arena, op, 1);
  for (int i = 0; i < hy_operand_count(op); i++)
    operands[i] = vector_of(l, b, hy_operand(op, swap ? 1 - i : i));
  for (int i = 0; i < hy_result_count(op); i++)
    types[i] = widened(l, hy_type(mlirOperationGetResult(op, i)));
  adjust_operands(l, b, op, operands, mask);
  MlirOperation wide =
      hy_rebuild(b, op, (HyValueSpan){operands, hy_operand_count(op)}, (HyTypeSpan){types, hy_result_count(op)});
  if (extremum && is_accumulator(l->arena, op, swap) && hy_math_mode(op) != HY_MATH_EXACT)
    hy_set_attr(wide, HY_ATTR_FASTMATH, mlirAttributeParseGet(b->context, hy_ref("#arith.fastmath<nsz>")));
  for (int i = 0; i < hy_result_count(op); i++)
    hy_map_value(l->arena, &l->values, mlirOperationGetResult(op, i), mlirOperationGetResult(wide, i));
}

/* True if the arm must not run, or is not worth running, when no lane takes it. */
static bool needs_a_lane(Lanes *l, MlirBlock arm) {
  double work = 0;
  HY_EACH_OP (statement, arm) {
    work += hy_typical_work(l->arena, statement);
    HyOps ops = hy_collect(l->arena, statement, NULL);
    HY_PUSH(l->arena, &ops, statement);
    HY_EACH (op, ops) {
      HyAccess access;
      bool touches = hy_access_of(l->arena, *op, &access);
      bool unmasked =
          touches ? hy_varies(&l->variation, access.tensor) || (!access.writes && !hy_operands_vary(&l->variation, *op))
                  : !hy_operands_vary(&l->variation, *op) &&
                        (hy_is(*op, HY_HYBRID_CHECK) || (hy_is_pure(*op) && !hy_is_speculatable(*op)));
      if (hy_is_loop(*op) || (unmasked && !(touches && hy_known_in_range(l->arena, &access))))
        return true;
    }
  }
  return work > WORTH_SKIPPING;
}

static HyValueSpan emit_arm(Lanes *l, HyBuilder *b, MlirOperation branch, int arm, MlirValue mask) {
  emit_block(l, b, hy_block(branch, arm), mask);
  MlirOperation yield = mlirBlockGetTerminator(hy_block(branch, arm));
  MlirValue *values = HY_NEW(l->arena, MlirValue, hy_result_count(branch));
  for (int i = 0; i < hy_result_count(branch); i++)
    values[i] = hy_varies(&l->variation, hy_result(branch)) ? vector_of(l, b, hy_operand(yield, i))
                                                            : hy_mapped(&l->values, hy_operand(yield, i));
  return (HyValueSpan){values, hy_result_count(branch)};
}

static HyTypeSpan result_types(Lanes *l, MlirOperation branch) {
  MlirType *types = HY_NEW(l->arena, MlirType, hy_result_count(branch));
  for (int i = 0; i < hy_result_count(branch); i++) {
    MlirValue result = mlirOperationGetResult(branch, i);
    types[i] = hy_varies(&l->variation, result) ? widened(l, hy_type(result)) : hy_type(result);
  }
  return (HyTypeSpan){types, hy_result_count(branch)};
}

static MlirValue in_any_lane(HyBuilder *b, MlirValue mask) {
  HyOpParts parts = {.operands = HY_VALUES(mask),
                     .results = HY_TYPES(hy_int_type(b, 1)),
                     .attributes =
                         HY_ATTRS({HY_ATTR_KIND, mlirAttributeParseGet(b->context, hy_ref("#vector.kind<or>"))})};
  return hy_build_value(b, HY_VECTOR_REDUCTION, parts);
}

static HyValueSpan emit_masked_arm(Lanes *l, HyBuilder *b, MlirOperation branch, int arm, MlirValue mask) {
  if (!needs_a_lane(l, hy_block(branch, arm)))
    return emit_arm(l, b, branch, arm, mask);
  HyTypeSpan types = result_types(l, branch);
  MlirOperation guard = hy_if(b, in_any_lane(b, mask), types, types.count > 0);
  HyBuilder inside = hy_at_end(l->arena, hy_body(guard));
  HyValueSpan values = emit_arm(l, &inside, branch, arm, mask);
  if (!types.count)
    return values;
  hy_yield(&inside, values);
  inside = hy_at_end(l->arena, hy_block(guard, 1));
  MlirValue *results = HY_NEW(l->arena, MlirValue, types.count);
  for (int i = 0; i < types.count; i++)
    results[i] = hy_zero(&inside, types.items[i]);
  hy_yield(&inside, (HyValueSpan){results, types.count});
  for (int i = 0; i < types.count; i++)
    results[i] = mlirOperationGetResult(guard, i);
  return (HyValueSpan){results, types.count};
}

static void emit_branch(Lanes *l, HyBuilder *b, MlirOperation branch, MlirValue mask) {
  MlirValue condition = hy_mapped(&l->values, hy_operand(branch, 0));
  int arms = hy_block(branch, 1).ptr ? 2 : 1;
  if (hy_varies(&l->variation, hy_operand(branch, 0))) {
    HyValueSpan values[2] = {0};
    for (int arm = 0; arm < arms; arm++)
      values[arm] = emit_masked_arm(l, b, branch, arm, narrow_mask(b, mask, arm ? hy_not(b, condition) : condition));
    for (int i = 0; i < hy_result_count(branch); i++)
      hy_map_value(l->arena, &l->values, mlirOperationGetResult(branch, i),
                   hy_select(b, condition, values[0].items[i], values[1].items[i]));
    return;
  }
  MlirOperation copy = hy_if(b, condition, result_types(l, branch), arms == 2);
  for (int arm = 0; arm < arms; arm++) {
    HyBuilder inside = hy_at_end(l->arena, hy_block(copy, arm));
    HyValueSpan values = emit_arm(l, &inside, branch, arm, mask);
    if (values.count)
      hy_yield(&inside, values);
  }
  for (int i = 0; i < hy_result_count(branch); i++)
    hy_map_value(l->arena, &l->values, mlirOperationGetResult(branch, i), mlirOperationGetResult(copy, i));
}

/* A gated loop runs if any lane opens it, with the others off. */
static void emit_loop(Lanes *l, HyBuilder *b, MlirOperation loop, MlirValue mask) {
  HyGate gate;
  MlirOperation copy = HY_NO_OP;
  if (hy_operands_vary(&l->variation, loop) && hy_read_gate(l->arena, loop, &gate)) {
    mask = narrow_mask(b, mask, vector_of(l, b, gate.is_open));
    MlirValue length = hy_select(b, in_any_lane(b, mask), hy_mapped(&l->values, gate.length), hy_index(b, 0));
    copy =
        hy_loop_like(b, loop, hy_bounds_between(l->arena, hy_linear_constant(0), hy_linear_atom(l->arena, length), 1));
    hy_map_value(l->arena, &l->values, hy_variable(loop), hy_variable(copy));
  } else {
    copy = hy_clone_empty_loop(b, loop, &l->values);
  }
  HyBuilder inside = hy_at_end(l->arena, hy_body(copy));
  emit_block(l, &inside, hy_body(loop), mask);
}

/* The first lane's line stands for them all. */
static void emit_prefetch(Lanes *l, HyBuilder *b, MlirOperation op) {
  MlirValue *operands = HY_NEW(l->arena, MlirValue, hy_operand_count(op));
  operands[0] = hy_operand(op, 0);
  for (int i = 1; i < hy_operand_count(op); i++) {
    HyLinear start;
    if (!as_progression(l, hy_linear_of(l->arena, hy_operand(op, i)), &start, &(int64_t){0}))
      return;
    operands[i] = hy_linear_value(b, start);
  }
  hy_rebuild(b, op, (HyValueSpan){operands, hy_operand_count(op)}, (HyTypeSpan){0});
}

static void emit_statement(Lanes *l, HyBuilder *b, MlirOperation op, MlirValue mask) {
  HyAccess access;
  bool touches = hy_access_of(l->arena, op, &access);
  b->location = mlirOperationGetLocation(op);
  if (hy_is_loop(op)) {
    emit_loop(l, b, op, mask);
  } else if (hy_is(op, HY_SCF_IF)) {
    emit_branch(l, b, op, mask);
  } else if (hy_is(op, HY_HYBRID_PREFETCH)) {
    emit_prefetch(l, b, op);
  } else if (hy_is(op, HY_MEMREF_ALLOCA)) {
    MlirValue tensor = hy_result(op);
    MlirValue wide =
        hy_temporary(b, widened(l, hy_element_type(hy_type(tensor))), hy_rank(tensor), hy_sizes(b, tensor));
    hy_map_value(l->arena, &l->values, tensor, wide);
    hy_map_put(l->arena, &l->masks, tensor.ptr, mask.ptr);
  } else if (touches && hy_varies(&l->variation, access.tensor)) {
    emit_private_access(l, b, &access, mask);
  } else if (touches && (access.writes || hy_operands_vary(&l->variation, op))) {
    emit_shared_access(l, b, &access, mask);
  } else if (hy_operands_vary(&l->variation, op)) {
    emit_elementwise(l, b, op, mask);
  } else {
    hy_clone(b, op, &l->values);
  }
}

static void emit_block(Lanes *l, HyBuilder *b, MlirBlock block, MlirValue mask) {
  HyOps statements = hy_statements(l->arena, block);
  HY_EACH (op, statements)
    emit_statement(l, b, *op, mask);
}

static void emit_prefix(Lanes *l, HyBuilder *b, const HyPrefix *prefix, HyMap *done) {
  HY_EACH (op, prefix->needs)
    emit_statement(l, b, *op, l->active);
  HyRunning running = hy_emit_running(b, prefix, vector_of(l, b, prefix->term), l->active);
  hy_map_value(l->arena, &l->values, hy_result(prefix->load), running.before);
  hy_map_value(l->arena, &l->values, hy_result(prefix->combine), running.after);
  MlirOperation own[] = {prefix->load, prefix->combine, prefix->store};
  for (int i = 0; i < HY_COUNT(own); i++)
    hy_map_put(l->arena, done, own[i].ptr, prefix);
}

void hy_emit_lanes(HyBuilder *b, MlirOperation loop, HyLinear first, int lanes, MlirValue active) {
  Lanes l = {b->arena, loop, hy_variation(b->arena, loop), lanes, first, active};
  bool narrow = fits_32_bits(hy_linear_atom(b->arena, hy_variable(loop)));
  hy_map_value(b->arena, &l.values, hy_variable(loop), emit_progression(&l, b, first, 1, narrow));
  HyMap done = {0};
  HyPrefixes prefixes = hy_find_prefixes(b->arena, loop);
  HY_EACH (prefix, prefixes)
    emit_prefix(&l, b, prefix, &done);
  HyOps statements = hy_statements(b->arena, hy_body(loop));
  HY_EACH (op, statements)
    if (!hy_map_get(&done, op->ptr))
      emit_statement(&l, b, *op, active);
}
