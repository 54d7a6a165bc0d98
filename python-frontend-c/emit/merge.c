/* The states of variables where paths meet: after two arms, and after a loop. */
#include "python-frontend-c/emit/variable.h"

HyChanges hy_undo_assignments(HyEmitter *e, int mark) {
  HyChanges changes = {0};
  const void *visitor = hy_alloc(&e->pass.arena, 1);
  while (e->pass.trail.count > mark) {
    HyChange earlier = e->pass.trail.items[--e->pass.trail.count];
    HyVariable *variable = earlier.variable;
    if (variable->scope && variable->visitor != visitor)
      HY_PUSH(&e->pass.arena, &changes, (HyChange){variable, variable->state});
    variable->visitor = visitor;
    variable->state = earlier.state;
  }
  return changes;
}

/* Only scalars and tuples whose types agree can be selected: an interpreter converts nothing else. */
static bool select_numbers(HyEmitter *e, HyVariable *variable, HyObject condition, const HyObject *other,
                           HyObject *value) {
  HyObjects numbers[2] = {0};
  hy_collect_numbers(e, value, &numbers[0]);
  hy_collect_numbers(e, other, &numbers[1]);
  for (int i = 0; i < numbers[0].count; i++) {
    HyNumberType type = hy_has_items(value) ? numbers[0].items[i].type : hy_lifetime_of(e, variable, 0)->type;
    if (hy_has_items(value) && !hy_same_type(type, numbers[1].items[i].type))
      return false;
    if (hy_exceeds_int64(numbers[0].items[i]) || hy_exceeds_int64(numbers[1].items[i]))
      return false;
    if (condition.known) { /* The other arm may be gone. */
      HyObject *unused = &numbers[condition.integer].items[i];
      *unused = hy_made_from(hy_small_number(type, 0), *unused);
    }
    HyObject chosen = hy_cast_number(e, numbers[0].items[i], type);
    numbers[0].items[i] = hy_do_select(e, condition, chosen, hy_cast_number(e, numbers[1].items[i], type));
  }
  const HyObject *next = numbers[0].items;
  *value = hy_replace_numbers(e, value, &next);
  return true;
}

static HyVariableState merge_arrays(HyVariableState a, HyVariableState b, HyVariableState merged,
                                    const HyObject *condition) {
  if (condition->known)
    return condition->integer ? a : b;
  if (a.assigned != HY_ASSIGNED || b.assigned != HY_ASSIGNED || a.value.tensor != b.value.tensor)
    merged.assigned = HY_NEEDS_MEMORY;
  return merged;
}

static HyVariableState merge_states(HyEmitter *e, HyVariable *variable, HyVariableState a, HyVariableState b,
                                    const HyObject *condition, bool selects) {
  if (a.apart && a.apart == b.apart && a.value.tensor == b.value.tensor)
    return a;
  if (a.apart || b.apart)
    return (HyVariableState){HY_ASSIGNED, .value = hy_refuse_apart(e, variable, a.apart ? &a : &b)};
  if (a.assigned <= HY_ON_SOME_PATHS || b.assigned <= HY_ON_SOME_PATHS)
    return (HyVariableState){HY_ON_SOME_PATHS};
  HyVariableState merged = {HY_ASSIGNED, .is_uniform = a.is_uniform && b.is_uniform && hy_is_uniform(*condition),
                            .loop_depth = a.loop_depth < b.loop_depth ? a.loop_depth : b.loop_depth, .value = a.value};
  bool are_values = a.assigned == HY_ASSIGNED && b.assigned == HY_ASSIGNED;
  if (hy_failed(a.value) || hy_failed(b.value))
    merged.value = HY_FAILED;
  else if (a.value.kind == HY_OBJECT_TENSOR && b.value.kind == HY_OBJECT_TENSOR && a.assigned != HY_AMBIGUOUS &&
           b.assigned != HY_AMBIGUOUS)
    return merge_arrays(a, b, merged, condition);
  else if (a.assigned == HY_AMBIGUOUS || b.assigned == HY_AMBIGUOUS || !hy_same_arrangement(&a.value, &b.value))
    merged.assigned = HY_AMBIGUOUS;
  else if (a.assigned == HY_STORED && b.assigned == HY_STORED)
    merged.assigned = HY_STORED;
  else if (!are_values || !(hy_identical(&a.value, &b.value) ||
                            (selects && select_numbers(e, variable, *condition, &b.value, &merged.value))))
    merged.assigned = HY_NEEDS_MEMORY;
  return merged;
}

/* The state after an arm whose twin has returned. Values made inside the arm cannot be used beyond it. */
static HyVariableState sole_state(HyEmitter *e, const HyVariable *variable, HyVariableState state, bool selects) {
  state.is_current = false;
  if (state.assigned != HY_ASSIGNED || selects || hy_is_constant_object(&state.value))
    return state;
  if (state.apart)
    return (HyVariableState){HY_ASSIGNED, .value = hy_refuse_apart(e, variable, &state)};
  bool has_inner_tensors = state.value.kind == HY_OBJECT_TUPLE && hy_has_tensors(&state.value);
  state.assigned = has_inner_tensors ? HY_AMBIGUOUS : HY_NEEDS_MEMORY;
  return state;
}

void hy_merge_assignments(HyEmitter *e, const HyArm *arms, const HyObject *condition, bool selects) {
  if (arms[0].has_returned || arms[1].has_returned) {
    const HyChanges *changes = &arms[arms[0].has_returned].changes;
    bool is_spliced = condition->known && condition->integer != arms[0].has_returned;
    HY_EACH (change, *changes)
      hy_set_state(e, change->variable,
                   sole_state(e, change->variable, change->state,
                              selects || (is_spliced && hy_has_tensors(&change->state.value))));
    return;
  }
  const HyChanges *first = &arms[0].changes;
  const HyChanges *second = &arms[1].changes;
  const void *visitor = hy_alloc(&e->pass.arena, 1);
  for (int i = 0; i < second->count; i++) {
    second->items[i].variable->visitor = visitor;
    second->items[i].variable->place = i;
  }
  for (int i = 0; i < first->count; i++) {
    HyVariable *variable = first->items[i].variable;
    HyVariableState other = variable->visitor == visitor ? second->items[variable->place].state : variable->state;
    variable->visitor = NULL;
    hy_set_state(e, variable, merge_states(e, variable, first->items[i].state, other, condition, selects));
  }
  for (int i = 0; i < second->count; i++) {
    HyVariable *variable = second->items[i].variable;
    if (variable->visitor == visitor)
      hy_set_state(e, variable, merge_states(e, variable, variable->state, second->items[i].state, condition, selects));
  }
}

void hy_note_jump(HyEmitter *e, HyLoop *loop) {
  for (int i = loop->trail_mark; i < e->pass.trail.count && hy_spend(e, 1); i++) {
    HyVariable *variable = e->pass.trail.items[i].variable;
    if (variable->scope && variable->scope->loop_depth <= loop->loop_depth)
      HY_PUSH(&e->pass.arena, &loop->left, (HyChange){variable, variable->state});
  }
}

void hy_end_loop_assignments(HyEmitter *e, const HyLoop *loop) {
  HyArm *arms = HY_NEW(&e->pass.arena, HyArm, 2);
  arms[0].changes = hy_undo_assignments(e, loop->trail_mark);
  HyObject runs = hy_unknown_truth(e);
  hy_merge_assignments(e, arms, &runs, false);
  HY_EACH (change, loop->left)
    hy_set_state(e, change->variable,
                 merge_states(e, change->variable, change->variable->state, change->state, &runs, false));
}
