/* Local names. A variable is just the value last assigned to it, until a loop carries it or two paths give it different
 * values; from then on its numbers live in memory. */
#include "python-frontend-c/emit/emitter.h"

/* What the passes have learnt about one variable. */
typedef struct Slot {
  bool in_memory;
  HY_LIST(HyLifetime *) lifetimes; /* The first is for a scalar, and the rest for the numbers of a tuple. */
} Slot;

struct HyVariable {
  const HyNode *declaration;
  HyScope *scope;           /* NULL once that has ended. */
  const HyNode *ended_loop; /* The loop that took it, or its name, away. */
  HyVariable *hidden;       /* The variable that its loop took the name from. */
  Slot *slot;
  HyVariableState state;
  HyValues cells; /* One for each lifetime. */
  bool is_loop_variable, was_read, held_number, is_declared_weak;
  const void *visitor; /* Marks it as seen during one undo or merge. */
  int place;           /* Its place in the visitor's list. */
};

void hy_enter_scope(HyEmitter *e, HyScope *scope, const HyNode *loop) {
  *scope = (HyScope){
      .block = e->pass.builder.block, .loop = loop, .loop_depth = e->pass.loop_depth, .outer = e->pass.frame->scope};
  e->pass.frame->scope = scope;
}

static void set_state(HyEmitter *e, HyVariable *variable, HyVariableState state) {
  if (e->pass.loop_depth || e->pass.branch_depth)
    HY_PUSH(&e->pass.arena, &e->pass.trail, (HyChange){variable, variable->state});
  variable->state = state;
}

void hy_leave_scope(HyEmitter *e) {
  HyFrame *frame = e->pass.frame;
  HY_EACH (variable, frame->scope->variables) {
    (*variable)->scope = NULL;
    (*variable)->ended_loop = frame->scope->loop;
    HyVariable *hidden = (*variable)->hidden;
    if (!hidden)
      continue;
    hidden->ended_loop = frame->scope->loop;
    set_state(e, hidden, (HyVariableState){HY_ON_SOME_PATHS});
    hy_map_put(&e->pass.arena, &frame->variables, hidden->declaration->text, hidden);
  }
  frame->scope = frame->scope->outer;
}

bool hy_is_local(const HyEmitter *e, const char *name) {
  return !e->pass.frame->host_offset && hy_map_get(&e->pass.frame->function->bindings, name);
}

static HyVariable *live_variable(const HyEmitter *e, const HyNode *name) {
  HyVariable *variable = hy_map_get(&e->pass.frame->variables, name->text);
  return variable && variable->scope ? variable : NULL;
}

static HyVariable *declare(HyEmitter *e, const HyNode *name) {
  HyFrame *frame = e->pass.frame;
  Slot *slot = hy_map_get(&e->pass.path->slots, name);
  if (!slot) {
    slot = HY_NEW(&e->arena, Slot, 1);
    hy_map_put(&e->arena, &e->pass.path->slots, name, slot);
  }
  HyVariable *variable = HY_NEW(&e->pass.arena, HyVariable, 1);
  *variable = (HyVariable){.declaration = name, .scope = frame->scope, .slot = slot};
  HY_PUSH(&e->pass.arena, &frame->scope->variables, variable);
  hy_map_put(&e->pass.arena, &frame->variables, name->text, variable);
  return variable;
}

static int first_leaf(const HyObject *value) {
  return value->kind == HY_OBJECT_TUPLE;
}

static HyLifetime *lifetime_of(HyEmitter *e, HyVariable *variable, int leaf) {
  while (variable->slot->lifetimes.count <= leaf)
    HY_PUSH(&e->arena, &variable->slot->lifetimes, hy_new_lifetime(e));
  return variable->slot->lifetimes.items[leaf];
}

/* An `if` between here and the variable's scope is still unattached, so the end of that block comes before it. A loop
 * is attached already. */
static MlirValue cell_of(HyEmitter *e, HyVariable *variable, int leaf) {
  while (variable->cells.count <= leaf)
    HY_PUSH(&e->pass.arena, &variable->cells, HY_NO_VALUE);
  if (!variable->cells.items[leaf].ptr) {
    const char *name = variable->declaration->text;
    HyBuilder b = hy_here_named(e, name);
    b.block = variable->scope->block;
    if (variable->scope->loop_depth < e->pass.loop_depth)
      b.before = mlirBlockGetFirstOperation(b.block);
    MlirType element = hy_ir_type(e, lifetime_of(e, variable, leaf)->type);
    MlirType type = mlirMemRefTypeContiguousGet(element, 0, NULL, mlirAttributeGetNull());
    variable->cells.items[leaf] = hy_emit_allocate(&b, name, type, (HyValueSpan){0});
  }
  return variable->cells.items[leaf];
}

static void need_memory(HyEmitter *e, HyVariable *variable) {
  e->pass.must_repeat |= !variable->slot->in_memory;
  variable->slot->in_memory = true;
}

/* Reading a cell cannot fail, so it is no effect. */
static HyObject load(HyEmitter *e, HyVariable *variable, bool is_uniform) {
  const HyObject *model = &variable->state.value;
  HyObjects numbers = {0};
  hy_collect_numbers(e, model, &numbers);
  for (int i = 0; i < numbers.count; i++) {
    int leaf = first_leaf(model) + i;
    const HyLifetime *lifetime = lifetime_of(e, variable, leaf);
    /* A tuple that has only now turned out to need memory has no types yet. This pass will be repeated. */
    bool has_type = lifetime->pass == e->pass_number;
    HyNumberType type = has_type ? lifetime->type : numbers.items[i].type;
    numbers.items[i] = hy_run_time_number(type, hy_emit_load(e, cell_of(e, variable, leaf), NULL));
    numbers.items[i].is_steady = is_uniform;
    numbers.items[i].influence = has_type && type.is_weak ? lifetime->influence : NULL;
  }
  const HyObject *next = numbers.items;
  return hy_replace_numbers(e, model, &next);
}

static HyObject refuse_unassigned(HyEmitter *e, const HyNode *name, const HyVariable *variable) {
  if (e->pass.frame->has_skipped_code)
    return HY_FAILED;
  if (variable && variable->ended_loop) {
    int line = hy_line_of(e, variable->ended_loop);
    if (variable->is_loop_variable || variable->scope)
      return hy_refuse(e, name, "'%s' is the variable of the loop on line %d, and cannot be read outside it",
                       name->text, line);
    return hy_refuse(e, name, "'%s' lives only in the loop on line %d; to use it here, assign it before that loop",
                     name->text, line);
  }
  if (variable && variable->state.assigned == HY_ON_SOME_PATHS)
    return hy_refuse(e, name, "'%s' is not assigned on every path to here; give it a value before line %d", name->text,
                     hy_line_of(e, variable->declaration));
  HyObject intrinsic;
  bool hides = hy_find_intrinsic(name->text, false, &intrinsic);
  return hy_refuse(e, name, "'%s' is read before it is assigned%s", name->text,
                   hides ? "; assigning it anywhere in a function hides the built-in of that name" : "");
}

/* True if the value comes from before a run-time loop that is open here and that assigns the name somewhere. */
static bool may_be_carried(const HyEmitter *e, const HyVariable *variable) {
  const HyNode *loop = NULL;
  for (const HyScope *scope = e->pass.frame->scope; scope->loop && scope->loop_depth > variable->state.loop_depth;
       scope = scope->outer)
    loop = scope->loop;
  const HyBinding *binding = hy_map_get(&e->pass.frame->function->bindings, variable->declaration->text);
  while (loop && binding && binding->offset > loop->end)
    binding = binding->earlier;
  return loop && binding && binding->offset > loop->start;
}

/* Until the walk reaches that assignment the value looks constant, but it must not drop the arm of a condition. */
static HyObject without_certainty(HyEmitter *e, const HyObject *value) {
  HyObjects numbers = {0};
  hy_collect_numbers(e, value, &numbers);
  HY_EACH (number, numbers)
    if (number->known)
      number->known = HY_WHEN_SPECIALISED;
  const HyObject *next = numbers.items;
  return hy_replace_numbers(e, value, &next);
}

HyObject hy_read_variable(HyEmitter *e, const HyNode *name) {
  HyVariable *variable = hy_map_get(&e->pass.frame->variables, name->text);
  if (!variable || !variable->scope || variable->state.assigned <= HY_ON_SOME_PATHS)
    return refuse_unassigned(e, name, variable);
  variable->was_read = true;
  const HyVariableState *state = &variable->state;
  if (state->assigned == HY_AMBIGUOUS)
    return hy_refuse(e, name, "what '%s' is here depends on a run-time condition, which only numbers may", name->text);
  if (state->assigned == HY_ASSIGNED && state->value.kind != HY_OBJECT_TENSOR && may_be_carried(e, variable))
    return without_certainty(e, &state->value);
  if (state->assigned == HY_ASSIGNED || (state->is_current && !e->pass.loop_depth))
    return state->value;
  need_memory(e, variable);
  return load(e, variable, state->is_uniform && !may_be_carried(e, variable));
}

static bool can_be_stored(const HyObject *value) {
  return value->kind == HY_OBJECT_NUMBER || value->kind == HY_OBJECT_TUPLE;
}

/* Gives each number its type for life, and stores it if need be. A tuple outside memory keeps its own types.
 * `origin` is marked as made from them all. */
static HyObject settle_numbers(HyEmitter *e, HyVariable *variable, const HyNode *name, HyObject value,
                               HyObject *origin) {
  bool is_typed = variable->slot->in_memory || value.kind == HY_OBJECT_NUMBER;
  if (value.kind == HY_OBJECT_NUMBER && !variable->held_number) {
    variable->held_number = true;
    variable->is_declared_weak = value.type.is_weak;
  }
  HyObjects numbers = {0};
  hy_collect_numbers(e, &value, &numbers);
  for (int i = 0; i < numbers.count; i++) {
    HyObject *number = &numbers.items[i];
    int leaf = first_leaf(&value) + i;
    if (is_typed)
      *number = hy_fit_lifetime(e, lifetime_of(e, variable, leaf), *number, name->text, variable->is_declared_weak);
    if (hy_failed(*number))
      return HY_FAILED;

    *origin = hy_made_from(*origin, *number);
    if (variable->slot->in_memory) {
      *number = hy_adopt_type(e, *number, number->type); /* Memory holds only 64 bits of a huge constant. */
      hy_emit_store(e, hy_ir_value(e, *number), cell_of(e, variable, leaf), NULL);
    }
  }
  const HyObject *next = numbers.items;
  value = hy_without_literals(e, hy_replace_numbers(e, &value, &next));
  if (is_typed && !hy_exceeds_int64(value))
    hy_report_types(e, HY_SITE_ASSIGNMENT, name, &value);
  return value;
}

static bool holds_value(const HyVariableState *state) {
  return (state->assigned == HY_ASSIGNED || state->assigned == HY_STORED) && !hy_failed(state->value);
}

static bool may_assign(HyEmitter *e, const HyVariable *variable, const HyNode *name) {
  const HyObject *old = &variable->state.value;
  if (variable->is_loop_variable)
    hy_refuse(e, name, "cannot assign to '%s', the variable of the loop on line %d", name->text,
              hy_line_of(e, variable->declaration));
  else if (holds_value(&variable->state) && old->kind == HY_OBJECT_TENSOR && !old->tensor->is_view)
    hy_refuse(e, name, "cannot assign to '%s', which names a tensor; assign its elements, or use a new name",
              name->text);
  else
    return true;
  return false;
}

/* True if the name is given a value more than once in its function. */
static bool is_reassigned(const HyEmitter *e, const HyNode *name) {
  const HyBinding *binding = hy_map_get(&e->pass.frame->function->bindings, name->text);
  while (binding->is_edit)
    binding = binding->earlier;
  return binding->earlier;
}

void hy_assign_variable(HyEmitter *e, const HyNode *name, HyObject value) {
  HyVariable *variable = live_variable(e, name);
  if (!variable)
    variable = declare(e, name);
  if (!may_assign(e, variable, name))
    return;
  if (value.kind == HY_OBJECT_TENSOR && !value.tensor->rank && value.tensor->storage->parameter >= 0 &&
      is_reassigned(e, name))
    value = hy_as_number(e, value);
  HyVariableState state = {HY_ASSIGNED, .loop_depth = e->pass.loop_depth, .value = value};
  const HyVariableState *old = &variable->state;
  bool had_value = holds_value(old);
  if (had_value && old->loop_depth < e->pass.loop_depth && !hy_failed(value)) {
    state.loop_depth = old->loop_depth;
    if (can_be_stored(&value) && hy_same_arrangement(&old->value, &value))
      need_memory(e, variable);
    else if (!hy_identical(&old->value, &value))
      value = hy_refuse(e, name, "'%s' is %s from before the loop, and a loop can change only numbers; use a new name",
                        name->text, hy_describe_object(&e->pass.arena, &old->value));
  }
  HyObject origin = hy_weak_int(0);
  state.value = can_be_stored(&value) ? settle_numbers(e, variable, name, value, &origin) : value;
  state.is_uniform = hy_is_uniform(origin) && state.loop_depth == e->pass.loop_depth;
  if (variable->slot->in_memory && can_be_stored(&state.value)) {
    state.assigned = HY_STORED;
    state.is_current = !origin.varies && !e->pass.loop_depth;
  }
  /* After an error a scalar keeps its old value, so that what follows is still checked and typed. */
  if (!hy_failed(state.value) || !had_value || old->value.kind != HY_OBJECT_NUMBER)
    set_state(e, variable, state);
  variable->ended_loop = NULL;
}

void hy_bind_loop_variable(HyEmitter *e, const HyNode *name, HyObject value) {
  if (name->kind != HY_NODE_NAME) {
    hy_refuse(e, name, "a loop's variable must be a name");
    return;
  }
  /* The loop takes the name from an outer variable, which is safe unless a loop between the two has read that. */
  HyVariable *outer = live_variable(e, name);
  bool is_placeholder = name->text[0] == '_' && !name->text[1];
  int own_loops = e->pass.frame->scope->loop_count;
  if (outer && (is_placeholder || may_assign(e, outer, name)) && outer->was_read &&
      outer->state.assigned > HY_ON_SOME_PATHS && outer->state.loop_depth < e->pass.loop_depth - own_loops)
    hy_refuse(e, name, "this loop would overwrite '%s' from line %d; give its variable another name", name->text,
              hy_line_of(e, outer->declaration));
  HyVariable *variable = declare(e, name);
  variable->hidden = outer && outer->scope == variable->scope ? outer->hidden : outer;
  variable->is_loop_variable = true;

  variable->state = (HyVariableState){HY_ASSIGNED, .loop_depth = e->pass.loop_depth, .value = value};
}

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
    HyNumberType type = first_leaf(value) ? numbers[0].items[i].type : lifetime_of(e, variable, 0)->type;
    if (first_leaf(value) && !hy_same_type(type, numbers[1].items[i].type))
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

static HyVariableState merge_states(HyEmitter *e, HyVariable *variable, HyVariableState a, HyVariableState b,
                                    const HyObject *condition, bool selects) {
  if (a.assigned <= HY_ON_SOME_PATHS || b.assigned <= HY_ON_SOME_PATHS)
    return (HyVariableState){HY_ON_SOME_PATHS};
  HyVariableState merged = {HY_ASSIGNED, .is_uniform = a.is_uniform && b.is_uniform && hy_is_uniform(*condition),
                            .loop_depth = a.loop_depth < b.loop_depth ? a.loop_depth : b.loop_depth, .value = a.value};
  bool are_values = a.assigned == HY_ASSIGNED && b.assigned == HY_ASSIGNED;
  if (hy_failed(a.value) || hy_failed(b.value))
    merged.value = HY_FAILED;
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
static HyVariableState sole_state(HyVariableState state, bool selects) {
  state.is_current = false;
  if (state.assigned != HY_ASSIGNED || selects || hy_is_constant_object(&state.value))
    return state;
  state.assigned = can_be_stored(&state.value) ? HY_NEEDS_MEMORY : HY_AMBIGUOUS;
  return state;
}

void hy_merge_assignments(HyEmitter *e, const HyArm *arms, const HyObject *condition, bool selects) {
  if (arms[0].has_returned || arms[1].has_returned) {
    const HyChanges *changes = &arms[arms[0].has_returned].changes;
    for (int i = 0; i < changes->count; i++)
      set_state(e, changes->items[i].variable, sole_state(changes->items[i].state, selects));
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
    set_state(e, variable, merge_states(e, variable, first->items[i].state, other, condition, selects));
  }
  for (int i = 0; i < second->count; i++) {
    HyVariable *variable = second->items[i].variable;
    if (variable->visitor == visitor)
      set_state(e, variable, merge_states(e, variable, variable->state, second->items[i].state, condition, selects));
  }
}
