/* settle j: finds the final value of a running maximum in a pass of its own, so that the sums which it scales are
 * corrected once and are then plain sums. After `split`, that happens once for each block.
 *
 *   for j:                                      old = top
 *     s = score(j)                              for j:
 *     new = max(top, s)                           kept[j] = score(j)
 *     total = total * exp(top - new)     =>       top = max(top, kept[j])
 *     total += exp(s - new)                     if top > old: total *= exp(old - top)
 *     top = new                                 for j:
 *                                                 total += exp(kept[j] - top)
 */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "lower/common/emit.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "rewrite/scaled_sums.h"
#include "rewrite/tidy.h"
#include "schedule/steps/steps.h"
#include "target/gpu.h"

#include <math.h>

/* The most weight that is computed in both passes rather than kept. */
enum { RECOMPUTED_WEIGHT = 6, RECOMPUTED_OPERATIONS = 32 };

typedef struct Passes {
  HyArena *arena;
  MlirOperation loop;
  HyRescaling state;
  HyMap repeated; /* The operations that the second pass runs again. */
  HyValues kept;  /* The values that it loads, from `rooms`. */
  HyMap rooms;
  HyLinear origin;
  MlirValue top; /* The final one. */
  HyMap map;     /* From the first pass to the second. */
} Passes;

/* What the second pass needs of the first */

static bool can_repeat(const Passes *p, MlirOperation op) {
  return hy_is_load(op) ? !hy_is_written_in(p->arena, hy_operand(op, 0), p->loop)
                        : hy_is_pure(op) || hy_is(op, HY_HYBRID_CHECK);
}

static bool is_cheap(const Passes *p, MlirValue value, double *weight, int *operations) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_defined_in(value, p->loop))
    return true;
  *weight += hy_operation_weight(op);
  bool cheap = can_repeat(p, op) && *weight <= RECOMPUTED_WEIGHT && ++*operations <= RECOMPUTED_OPERATIONS;
  for (int i = 0; cheap && i < hy_operand_count(op); i++)
    cheap = is_cheap(p, hy_operand(op, i), weight, operations);
  return cheap;
}

static bool need_operands(Passes *p, MlirOperation op);

/* The first pass has no single value for what lies in a row, or in a branch on the top. */
static bool need(Passes *p, MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_defined_in(value, p->loop) || hy_influences(&p->state.influence, value) ||
      hy_map_get(&p->repeated, op.ptr) || hy_map_get(&p->rooms, value.ptr))
    return true;
  bool can_keep = hy_enclosing(hy_parent(op), HY_AFFINE_FOR).ptr == p->loop.ptr &&
                  !hy_influenced_control(&p->state.influence, op).ptr;
  /* With an index or a condition that was kept, the second pass's checks could not run before the first. */
  double weight = hy_targets_gpu(op) && !hy_is_float(hy_type(value)) ? -INFINITY : 0;
  if (can_keep && !hy_is_temporary(value) && !is_cheap(p, value, &weight, &(int){0})) {
    HY_PUSH(p->arena, &p->kept, value);
    hy_map_value(p->arena, &p->rooms, value, value);
    return true;
  }
  hy_map_put(p->arena, &p->repeated, op.ptr, op.ptr);
  return (can_repeat(p, op) || hy_is_temporary(value)) && need_operands(p, op);
}

static bool need_operands(Passes *p, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!need(p, hy_operand(op, i)))
      return false;
  return true;
}

static bool find_needs(Passes *p) {
  HY_EACH (op, p->state.influence.ops) {
    bool is_involved_yield = hy_is(*op, HY_SCF_YIELD) && hy_is_involved(&p->state, hy_parent(*op));
    if ((hy_is_involved(&p->state, *op) || is_involved_yield) && !need_operands(p, *op))
      return false;
  }
  return true;
}

static HyLinear place_in(const Passes *p, MlirValue variable) {
  return hy_linear_add(p->arena, hy_linear_atom(p->arena, variable), -1, p->origin);
}

/* The most iterations that the loop has anywhere in its nest, as `n` for `range(i + 1)`. False if that is not known. */
static bool find_longest_in_nest(Passes *p, HyLinear *count) {
  HyBounds bounds = hy_bounds(p->arena, p->loop);
  HyOps around = hy_loops_around(p->arena, p->loop, HY_NO_OP);
  if (!around.count)
    return false;
  HyBuilder b = hy_before(p->arena, around.items[0]);
  if (bounds.lower.count > 1 || bounds.upper.count > 1)
    return hy_longest_run(&b, p->loop, around.items[0], &p->origin, count);
  p->origin = bounds.lower.items[0];
  HyLinear span = hy_linear_add(p->arena, bounds.upper.items[0], -1, p->origin);
  for (int i = around.count - 1; i >= 0 && hy_linear_fits(span); i--) {
    MlirValue variable = hy_variable(around.items[i]);
    HyBounds outer = hy_bounds(p->arena, around.items[i]);
    int64_t scale = hy_linear_scale_of(span, variable);
    HyLinear extreme = scale > 0 ? hy_linear_shift(outer.upper.items[0], -1) : outer.lower.items[0];
    span =
        hy_linear_add(p->arena, span, scale, hy_linear_add(p->arena, extreme, -1, hy_linear_atom(p->arena, variable)));
  }
  if (hy_linear_inside(span, around.items[0]) || !hy_linear_fits(span))
    return false;
  *count = hy_linear_of(p->arena, hy_binary(&b, HY_ARITH_MAXSI, hy_linear_value(&b, span), hy_index(&b, 0)));
  if (hy_known_nonnegative(p->arena, span))
    *count = span;
  return true;
}

/* Rooms that have one size throughout the nest let its outer loops be distributed. */
static void make_rooms(Passes *p, HyBuilder *b) {
  HyLinear count;
  if (p->kept.count && !find_longest_in_nest(p, &count))
    hy_longest_run(b, p->loop, p->loop, &p->origin, &count);
  HY_EACH (value, p->kept)
    hy_map_value(p->arena, &p->rooms, *value, hy_temporary(b, hy_type(*value), 1, &count));
}

/* The second pass, which is the body as it runs when the top does not rise */

static void emit_block(Passes *p, HyBuilder *b, MlirBlock block);

static HyValueSpan emit_arm(Passes *p, HyBuilder *b, MlirBlock arm) {
  emit_block(p, b, arm);
  MlirOperation yield = mlirBlockGetTerminator(arm);
  MlirValue *values = HY_NEW(p->arena, MlirValue, hy_operand_count(yield) + 1);
  for (int i = 0; i < hy_operand_count(yield); i++)
    values[i] = hy_mapped(&p->map, hy_operand(yield, i));
  return (HyValueSpan){values, hy_operand_count(yield)};
}

static void emit_branch(Passes *p, HyBuilder *b, MlirOperation branch) {
  HySettled condition = hy_settled(&p->state, hy_operand(branch, 0));
  int count = hy_result_count(branch);
  if (condition != HY_UNSETTLED) {
    MlirBlock arm = hy_block(branch, condition == HY_FAILS);
    HyValueSpan results = arm.ptr ? emit_arm(p, b, arm) : (HyValueSpan){0};
    for (int i = 0; i < results.count; i++)
      hy_map_value(p->arena, &p->map, mlirOperationGetResult(branch, i), results.items[i]);
    return;
  }
  MlirType *types = HY_NEW(p->arena, MlirType, count + 1);
  for (int i = 0; i < count; i++)
    types[i] = hy_type(mlirOperationGetResult(branch, i));
  MlirOperation copy =
      hy_if(b, hy_mapped(&p->map, hy_operand(branch, 0)), (HyTypeSpan){types, count}, hy_block(branch, 1).ptr);
  for (int arm = 0; arm < 2 && hy_block(branch, arm).ptr; arm++) {
    HyBuilder inside = hy_at_end(p->arena, hy_block(copy, arm));
    HyValueSpan results = emit_arm(p, &inside, hy_block(branch, arm));
    if (count)
      hy_yield(&inside, results);
  }
  for (int i = 0; i < count; i++)
    hy_map_value(p->arena, &p->map, mlirOperationGetResult(branch, i), mlirOperationGetResult(copy, i));
}

static MlirValue emit_value(Passes *p, HyBuilder *b, MlirOperation op) {
  HySettled settled = hy_settled(&p->state, hy_result(op));
  if (settled == HY_THE_TOP || settled == HY_UNITY)
    return settled == HY_THE_TOP ? p->top : hy_float(b, hy_type(hy_result(op)), 1);
  if (settled != HY_UNSETTLED)
    return hy_bool(b, settled == HY_HOLDS);
  for (int side = 0; side < 2 && hy_is(op, HY_ARITH_MULF); side++)
    if (hy_settled(&p->state, hy_operand(op, side)) == HY_UNITY)
      return hy_mapped(&p->map, hy_operand(op, 1 - side));
  if (hy_is(op, HY_ARITH_SUBF) && p->state.skips_tie && hy_settled(&p->state, hy_operand(op, 1)) == HY_THE_TOP)
    return hy_tied_difference(b, hy_mapped(&p->map, hy_operand(op, 0)), p->top);
  return hy_result(hy_clone(b, op, &p->map));
}

static void emit_loop(Passes *p, HyBuilder *b, MlirOperation loop) {
  HyBuilder inside = hy_at_end(p->arena, hy_body(hy_clone_empty_loop(b, loop, &p->map)));
  emit_block(p, &inside, hy_body(loop));
}

static void emit_statement(Passes *p, HyBuilder *b, MlirOperation op) {
  if (hy_is_loop(op))
    emit_loop(p, b, op);
  else if (hy_is(op, HY_SCF_IF))
    emit_branch(p, b, op);
  else if (!hy_is_store(op))
    hy_map_value(p->arena, &p->map, hy_result(op), emit_value(p, b, op));
  else if (!hy_is_idle(&p->state, op) && !hy_same(hy_operand(op, 1), p->state.top.tensor))
    hy_clone(b, op, &p->map);
}

static void emit_block(Passes *p, HyBuilder *b, MlirBlock block) {
  HY_EACH_OP (op, block) {
    b->location = mlirOperationGetLocation(op);
    if (hy_is_involved(&p->state, op))
      emit_statement(p, b, op);
    else if (hy_map_get(&p->repeated, op.ptr))
      hy_clone(b, op, &p->map);
    for (int i = 0; i < hy_result_count(op); i++) {
      MlirValue value = mlirOperationGetResult(op, i);
      if (!hy_map_get(&p->rooms, value.ptr))
        continue;
      HyLinear place = place_in(p, hy_mapped(&p->map, hy_variable(p->loop)));
      hy_map_value(p->arena, &p->map, value, hy_load(b, hy_mapped(&p->rooms, value), &place));
    }
  }
}

static MlirOperation emit_second_pass(Passes *p, HyBuilder *b) {
  emit_loop(p, b, p->loop);
  MlirOperation second = hy_owner(hy_mapped(&p->map, hy_variable(p->loop)));
  hy_drop_dead_code(p->arena, second);
  HyAccesses accesses = hy_accesses_in(p->arena, second);
  HY_EACH (access, accesses) {
    HyUpdate update;
    if (access->writes && hy_update_of(p->arena, access, &update) && hy_combines_by(&update, HY_ARITH_ADDF))
      hy_fuse_terms(p->arena, &update);
  }
  return second;
}

static bool starts_from_zero(const Passes *p, MlirValue tensor) {
  if (!hy_is_temporary(tensor) || mlirOperationGetBlock(hy_definer(tensor)).ptr != mlirOperationGetBlock(p->loop).ptr)
    return false;
  for (MlirOperation op = hy_definer(tensor); op.ptr != p->loop.ptr; op = hy_next(op)) {
    HyAccesses accesses = hy_accesses_to(p->arena, tensor, op);
    double constant = 0;
    HY_EACH (access, accesses)
      if (access->writes && (!hy_uniform_float(hy_operand(access->op, 0), &constant) || constant != 0))
        return false;
  }
  return true;
}

static void emit_correction(const Passes *p, HyBuilder b, MlirValue old) {
  MlirValue fade = HY_NO_VALUE;
  HY_EACH (sum, p->state.sums) {
    if (starts_from_zero(p, sum->element.tensor))
      continue;
    fade = fade.ptr ? fade : hy_open_correction(&b, &p->state, old, p->top);
    HyBuilder inside = b;
    const HyLinear *index = hy_open_sum(&inside, sum);
    MlirValue faded = hy_binary(&inside, HY_ARITH_MULF, hy_load(&inside, sum->element.tensor, index), fade);
    hy_store(&inside, faded, sum->element.tensor, index);
  }
}

/* The first pass, which is the loop without its sums */

static void emit_maximum(const Passes *p) {
  const HyRescaling *state = &p->state;
  HyBuilder b = hy_before(p->arena, state->anchor);
  MlirValue top = hy_load(&b, state->top.tensor, state->top.index);
  if (state->preference.better) {
    MlirValue rises = hy_prefers(&b, state->preference, state->score, top);
    b = hy_at_end(p->arena, hy_body(hy_if(&b, rises, (HyTypeSpan){0}, false)));
  }
  top = state->preference.better ? state->score : hy_binary(&b, HY_ARITH_MAXIMUMF, top, state->score);
  hy_store(&b, top, state->top.tensor, state->top.index);
}

static void leave_first_pass(const Passes *p) {
  const HyInfluence *influence = &p->state.influence;
  HyLinear place = place_in(p, hy_variable(p->loop));
  HY_EACH (value, p->kept) {
    HyBuilder b = hy_after(p->arena, hy_definer(*value));
    hy_store(&b, *value, hy_mapped(&p->rooms, *value), &place);
  }
  emit_maximum(p);
  HY_EACH (op, influence->ops)
    if (hy_is_store(*op) && (hy_influences_operands(influence, *op) || hy_influenced_control(influence, *op).ptr))
      hy_erase(*op);
  hy_drop_dead_code(p->arena, p->loop);
}

static const char *settle(HyStep *step) {
  HyArena *arena = step->arena;
  Passes p = {arena, step->operands.items[0].op};
  const char *obstacle = hy_find_running_top(arena, p.loop, &p.state);
  if (obstacle)
    return obstacle;
  if (!find_needs(&p))
    return "its sums need a value that can be neither kept nor computed again";
  if (p.kept.count && (hy_bounds(arena, p.loop).step != 1 || !hy_has_longest_run(arena, p.loop, p.loop)))
    return "its scores must be kept, and their number is not known before the loop";
  hy_remark(p.loop, "settled", "'%s' is found first, and the sums that it scales in a second pass",
            hy_tensor_name(arena, p.state.top.tensor));
  HyBuilder b = hy_before(arena, p.loop);
  b.location = hy_unnamed(b.location);
  make_rooms(&p, &b);
  MlirValue old = hy_load(&b, p.state.top.tensor, p.state.top.index);
  b = hy_after(arena, p.loop);
  p.top = hy_load(&b, p.state.top.tensor, p.state.top.index);
  emit_correction(&p, b, old);
  HY_PUSH(arena, &step->made, emit_second_pass(&p, &b));
  leave_first_pass(&p);
  return NULL;
}

const HyStepKind hy_settle_step = {"settle", "LOOP", "l", HY_ANY_TARGET, settle};
