/* prefetch i table 8: each load of the tensor inside the loop also asks the caches for what it will read so many
 * iterations later. That can change no result, so the place need not exist. An index that is itself loaded is read from
 * the nearest element that does.
 *
 *   for i:                               for i:
 *     for d: s[d] += t[at[i], d]    =>     for d: prefetch t[at[min(i + 8, len(at) - 1)], d]; s[d] += t[at[i], d]
 */
#include "analysis/ragged.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "schedule/steps/cpu/pack.h"
#include "schedule/steps/steps.h"

enum { DEEPEST_INDEX = 12, MOST_LOADS = 128 };

typedef struct Ahead {
  HyBuilder b;
  MlirOperation loop;
  HyMap values;
  bool moves;
} Ahead;

static bool can_look_ahead(Ahead *a, MlirValue value, int depth) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  a->moves |= hy_same(value, hy_variable(a->loop));
  if (!op.ptr || !hy_contains(a->loop, op))
    return true;
  if (!depth || (hy_is_load(op) ? hy_is_written_in(a->b.arena, hy_operand(op, 0), a->loop) : !hy_is_speculatable(op)))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!can_look_ahead(a, hy_operand(op, i), depth - 1))
      return false;
  return true;
}

static MlirValue value_ahead(Ahead *a, MlirValue value);

static HyLinear *index_ahead(Ahead *a, const HyAccess *access) {
  HyArena *arena = a->b.arena;
  HyLinear *index = hy_copy(arena, access->index, sizeof(HyLinear) * (size_t)access->rank);
  for (int axis = 0; axis < access->rank; axis++) {
    HyValues values = {0};
    hy_linear_values(arena, access->index[axis], &values);
    HyLinear ahead = access->index[axis];
    HY_EACH (value, values)
      ahead = hy_linear_substitute(arena, ahead, *value, hy_linear_atom(arena, value_ahead(a, *value)));
    index[axis] = ahead;
  }
  return index;
}

/* The load itself has run by now, so the tensor is not empty. */
static MlirValue load_ahead(Ahead *a, const HyAccess *load) {
  HyBuilder *b = &a->b;
  HyLinear *index = index_ahead(a, load);
  for (int axis = 0; axis < load->rank; axis++) {
    MlirValue last = hy_binary(b, HY_ARITH_SUBI, hy_size(b, load->tensor, axis), hy_index(b, 1));
    index[axis] = hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_MINUI, hy_linear_value(b, index[axis]), last));
  }
  return hy_load(b, load->tensor, index);
}

static MlirValue value_ahead(Ahead *a, MlirValue value) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  HyAccess load;
  if (!op.ptr || !hy_contains(a->loop, op) || hy_map_get(&a->values, value.ptr))
    return hy_mapped(&a->values, value);
  if (hy_access_of(a->b.arena, op, &load)) {
    hy_map_value(a->b.arena, &a->values, value, load_ahead(a, &load));
  } else {
    for (int i = 0; i < hy_operand_count(op); i++)
      hy_map_value(a->b.arena, &a->values, hy_operand(op, i), value_ahead(a, hy_operand(op, i)));
    hy_clone(&a->b, op, &a->values);
  }
  return hy_mapped(&a->values, value);
}

static bool prefetch_for(HyArena *arena, MlirOperation loop, const HyAccess *load, int64_t distance) {
  Ahead a = {hy_before(arena, load->op), loop};
  for (int i = 1; i < hy_operand_count(load->op); i++)
    if (!can_look_ahead(&a, hy_operand(load->op, i), DEEPEST_INDEX))
      return false;
  if (!a.moves || hy_is_temporary(load->tensor))
    return false;
  HyBuilder *b = &a.b;
  MlirValue step = hy_binary(b, HY_ARITH_MULI, hy_index(b, distance), hy_index(b, hy_bounds(arena, loop).step));
  hy_map_value(arena, &a.values, hy_variable(loop), hy_binary(b, HY_ARITH_ADDI, hy_variable(loop), step));
  HyLinear *index = index_ahead(&a, load);
  HyValues operands = {0};
  HY_PUSH(arena, &operands, load->tensor);
  for (int axis = 0; axis < load->rank; axis++)
    HY_PUSH(arena, &operands, hy_linear_value(b, index[axis]));
  hy_build(b, HY_HYBRID_PREFETCH, (HyOpParts){.operands = {operands.items, operands.count}});
  return true;
}

/* Of the points of a stencil, only the foremost meets new lines. */
static bool trails(const HyAccess *a, const HyAccess *b) {
  enum { NEAR = 8 };
  int64_t lead = 0;
  for (int axis = 0; hy_same(a->tensor, b->tensor) && axis < a->rank; axis++) {
    int64_t apart = 0;
    if (!hy_linear_distance(b->index[axis], a->index[axis], &apart) || apart > NEAR || apart < -NEAR)
      return false;
    lead = lead ? lead : apart;
  }
  return hy_same(a->tensor, b->tensor) && (lead > 0 || (!lead && b < a)) &&
         hy_enclosing(a->op, HY_AFFINE_FOR).ptr == hy_enclosing(b->op, HY_AFFINE_FOR).ptr;
}

static const char *prefetch(HyStep *step) {
  const HyStepOperand *operands = step->operands.items;
  HyAccesses loads = hy_loads_called(step->arena, operands[0].op, operands[1].word);
  bool taken = false;
  for (int i = 0; i < loads.count && loads.count <= MOST_LOADS; i++) {
    bool is_new = true;
    for (int j = 0; j < loads.count; j++)
      is_new &= !trails(&loads.items[i], &loads.items[j]);
    taken |= is_new && prefetch_for(step->arena, operands[0].op, &loads.items[i], operands[2].number);
  }
  if (taken)
    hy_remark(operands[0].op, "prefetched", "'%s' is fetched %d iterations ahead", operands[1].word,
              (int)operands[2].number);
  return taken ? NULL : "no load of such an argument moves with the loop in a way that can be foreseen";
}

const HyStepKind hy_prefetch_step = {"prefetch", "LOOP TENSOR DISTANCE", "lwn", HY_CPU_ONLY, prefetch};
