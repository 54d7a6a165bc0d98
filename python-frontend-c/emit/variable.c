/* Local names. A variable is just the value last assigned to it, until a loop carries it or two paths give it different
 * values; from then on its numbers live in memory, or it is a held array. */
#include "python-frontend-c/emit/variable.h"

void hy_set_state(HyEmitter *e, HyVariable *variable, HyVariableState state) {
  if (e->pass.loop_depth || e->pass.branch_depth)
    HY_PUSH(&e->pass.arena, &e->pass.trail, (HyChange){variable, variable->state});
  variable->state = state;
}

static int first_leaf(const HyObject *value) {
  return hy_has_items(value);
}

HyLifetime *hy_lifetime_of(HyEmitter *e, HyVariable *variable, int leaf) {
  while (variable->slot->lifetimes.count <= leaf)
    HY_PUSH(&e->arena, &variable->slot->lifetimes, hy_new_lifetime(e));
  return variable->slot->lifetimes.items[leaf];
}

static MlirValue cell_of(HyEmitter *e, HyVariable *variable, int leaf) {
  while (variable->cells.count <= leaf)
    HY_PUSH(&e->pass.arena, &variable->cells, HY_NO_VALUE);
  if (!variable->cells.items[leaf].ptr)
    variable->cells.items[leaf] =
        hy_declare_cell(e, variable->scope, variable->declaration->text, hy_lifetime_of(e, variable, leaf)->type);
  return variable->cells.items[leaf];
}

static MlirValue flag_of(HyEmitter *e, HyVariable *variable) {
  if (!variable->is_set.ptr)
    variable->is_set = hy_declare_cell(e, variable->scope, variable->declaration->text, HY_WEAK_BOOL);
  return variable->is_set;
}

static void need_memory(HyEmitter *e, HyVariable *variable) {
  hy_learn(e, &variable->slot->in_memory);
}

static HyObject load(HyEmitter *e, HyVariable *variable, const HyObject *model, bool is_uniform) {
  HyObjects numbers = {0};
  hy_collect_numbers(e, model, &numbers);
  for (int i = 0; i < numbers.count; i++) {
    int leaf = first_leaf(model) + i;
    const HyLifetime *lifetime = hy_lifetime_of(e, variable, leaf);
    /* A tuple that has only now turned out to need memory has no types yet. This pass will be repeated. */
    bool has_type = lifetime->pass == e->pass_number;
    HyNumberType type = has_type ? lifetime->type : numbers.items[i].type;
    numbers.items[i] = hy_load_cell(e, cell_of(e, variable, leaf), type);
    numbers.items[i].is_steady = is_uniform;
    numbers.items[i].influence = has_type && type.is_weak ? lifetime->influence : NULL;
  }
  const HyObject *next = numbers.items;
  return hy_replace_numbers(e, model, &next);
}

/* True if the value comes from before a run-time loop that is open here and that assigns the name somewhere. */
static bool may_be_carried(const HyEmitter *e, const HyVariable *variable) {
  const HyLoop *loop = NULL;
  for (const HyScope *scope = e->pass.frame->scope; scope->loop && scope->loop_depth > variable->state.loop_depth;
       scope = scope->outer)
    loop = scope->loop;
  return loop &&
         hy_is_bound_in(e, variable->bound_as, loop->node->start, loop->node->end, hy_is_array(&variable->state.value));
}

/* It is read once, before the loops that cannot change it, so that they can be copied for each array it may hold. */
static HyObject load_array(HyEmitter *e, HyVariable *variable) {
  if (!variable->held.is_assigned) /* This pass will be repeated. */
    return hy_stand_in(e, hy_dtype_of(variable->model.tensor), variable->model.tensor->rank,
                       variable->model.tensor->sizes);
  const HyLoop *loop = NULL;
  for (const HyScope *scope = e->pass.frame->scope; scope != variable->scope && !variable->is_hidden;
       scope = scope->outer)
    if (scope->loop->first.ptr &&
        !hy_is_bound_in(e, variable->bound_as, scope->loop->node->start, scope->loop->node->end, true))
      loop = scope->loop;
  if (!loop)
    return hy_read_held(e, &variable->held);
  if (variable->read_before != loop) {
    MlirBlock block = e->pass.builder.block;
    e->pass.builder.block = mlirOperationGetBlock(loop->first);
    e->pass.builder.before = loop->first;
    variable->read_before = loop;
    variable->as_read = hy_read_held(e, &variable->held);
    e->pass.builder.block = block;
    e->pass.builder.before = HY_NO_OP;
  }
  return variable->as_read;
}

HyObject hy_load_variable(HyEmitter *e, HyVariable *variable) {
  need_memory(e, variable);
  if (hy_failed(variable->model))
    return HY_FAILED;
  return variable->model.kind == HY_OBJECT_TENSOR ? load_array(e, variable)
                                                  : load(e, variable, &variable->model, false);
}

/* As in Python, reading a name that this run has not assigned is an error. */
static HyObject read_checked(HyEmitter *e, HyVariable *variable, const HyNode *name) {
  if (variable->model.kind == HY_OBJECT_NONE && !variable->was_assigned) { /* Only an earlier iteration can have. */
    variable->model = hy_fit_lifetime(e, hy_lifetime_of(e, variable, 0), hy_weak_bool(false), name->text, false);
    variable->is_guessed = true;
  }
  if (variable->is_mixed || (variable->model.kind == HY_OBJECT_TUPLE && hy_has_tensors(&variable->model)))
    return hy_refuse(e, name, "'%s' is not assigned on every path to here; give it a value before line %d", name->text,
                     hy_line_of(e, variable->declaration));
  hy_learn(e, &variable->slot->is_checked);
  const char *message = hy_format(&e->pass.arena, "'%s' is read before it is assigned%s", name->text,
                                  variable->scope->loop ? " in this iteration" : "");
  hy_demand(e, hy_load_cell(e, flag_of(e, variable), HY_WEAK_BOOL), "ValueError", message, NULL);
  return hy_load_variable(e, variable);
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

static HyObject read_array(HyEmitter *e, HyVariable *variable) {
  if (variable->state.apart && may_be_carried(e, variable))
    return hy_refuse_apart(e, variable, &variable->state);
  if (variable->state.assigned != HY_ASSIGNED || may_be_carried(e, variable))
    return hy_load_variable(e, variable);
  hy_note_read(e, variable->state.value.tensor);
  return variable->state.value;
}

static HyObject read_whole(HyEmitter *e, HyVariable *variable, const HyNode *name) {
  if (!variable || !variable->scope ||
      (variable->state.assigned <= HY_ON_SOME_PATHS &&
       (variable->taken_by || (!variable->was_assigned && !variable->is_lasting))))
    return hy_refuse_unassigned(e, name, variable);
  const HyVariableState *state = &variable->state;
  if (state->assigned <= HY_ON_SOME_PATHS)
    return read_checked(e, variable, name);
  variable->was_read = true;
  variable->is_carried |= may_be_carried(e, variable);
  if (state->assigned == HY_AMBIGUOUS)
    return hy_refuse(e, name,
                     "what kind of thing '%s' is here depends on a loop or a run-time condition; give it a number, or "
                     "an array, on every path, and keep a flag in place of None",
                     name->text);
  if (state->value.kind == HY_OBJECT_TENSOR)
    return read_array(e, variable);
  if (state->assigned == HY_ASSIGNED && may_be_carried(e, variable))
    return without_certainty(e, &state->value);
  if (state->assigned == HY_ASSIGNED || (state->is_current && !e->pass.loop_depth))
    return state->value;
  need_memory(e, variable);
  return load(e, variable, &state->value, state->is_uniform && !may_be_carried(e, variable));
}

/* Stands in a split tuple for an array. */
static const HyObject gap = {.kind = HY_OBJECT_ELLIPSIS, .integer = 1};

/* Replaces each array by a gap, and assigns it to a variable of its own; or does the reverse. */
static HyObject exchange_parts(HyEmitter *e, const HyVariable *whole, HyObject value, bool splits, int *count) {
  if (value.kind == HY_OBJECT_TUPLE) {
    HyObject *items = HY_NEW(&e->pass.arena, HyObject, value.count);
    for (int i = 0; i < value.count; i++)
      if (items[i] = exchange_parts(e, whole, value.items[i], splits, count), hy_failed(items[i]))
        return HY_FAILED;
    value.items = items;
    return value;
  }
  if (splits ? value.kind != HY_OBJECT_TENSOR : value.kind != gap.kind || !value.integer)
    return value;
  const HyNode *name = hy_hidden_variable(e, whole->scope, whole->declaration, (*count)++, whole->declaration->text);
  ((HyVariable *)hy_map_get(&e->pass.frame->variables, name->text))->bound_as = whole->bound_as;
  if (!splits)
    return hy_read_variable(e, name);
  hy_assign_variable(e, name, value);
  return gap;
}

HyObject hy_read_variable(HyEmitter *e, const HyNode *name) {
  HyVariable *variable = hy_map_get(&e->pass.frame->variables, name->text);
  HyObject value = read_whole(e, variable, name);
  return !hy_failed(value) && variable->slot->is_split ? exchange_parts(e, variable, value, false, &(int){0}) : value;
}

static bool can_be_stored(const HyObject *value) {
  return value->kind == HY_OBJECT_NUMBER || hy_has_items(value);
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
      *number = hy_fit_lifetime(e, hy_lifetime_of(e, variable, leaf), *number, name->text, variable->is_declared_weak);
    if (hy_failed(*number))
      return HY_FAILED;

    *origin = hy_made_from(*origin, *number);
    if (variable->slot->in_memory) {
      *number = hy_adopt_type(e, *number, number->type); /* Memory holds only 64 bits of a huge constant. */
      hy_store_cell(e, cell_of(e, variable, leaf), *number);
    }
  }
  const HyObject *next = numbers.items;
  value = hy_without_literals(e, hy_replace_numbers(e, &value, &next));
  if (is_typed && !hy_exceeds_int64(value) && !variable->is_hidden)
    hy_report_types(e, HY_SITE_ASSIGNMENT, name, &value);
  return value;
}

static bool holds_value(const HyVariableState *state) {
  return (state->assigned == HY_ASSIGNED || state->assigned == HY_STORED) && !hy_failed(state->value);
}

/* True if the name is given a value more than once in its function. */
static bool is_reassigned(const HyEmitter *e, const HyNode *name) {
  const HyBinding *binding = hy_map_get(&e->pass.frame->function->bindings, name->text);
  while (binding && binding->is_edit)
    binding = binding->earlier;
  return !binding || binding->earlier;
}

static HyObject refuse_change(HyEmitter *e, const HyNode *name, const HyObject *old) {
  const char *advice = old->kind == HY_OBJECT_NONE ? "start it from a number or an array, and keep a flag"
                       : hy_is_scalar(old)         ? "start it from np.zeros(...), or use a new name"
                                                   : "use a new name";
  return hy_refuse(e, name,
                   "'%s' is %s from before the loop, and a loop can change only a number to a number, or an array to "
                   "an array; %s",
                   name->text, hy_describe_object(&e->pass.arena, old), advice);
}

HyObject hy_refuse_apart(HyEmitter *e, const HyVariable *variable, const HyVariableState *state) {
  const HyHeld *held = &variable->held;
  return hy_refuse(e, state->apart,
                   "'%s' is %s of rank %d on one path and %s of rank %d on another, but a loop or a run-time "
                   "condition must keep both; convert one with .astype(), or use a new name",
                   held->name, hy_dtype_name(held->dtype), held->shape.rank,
                   hy_dtype_name(hy_dtype_of(state->value.tensor)), state->value.tensor->rank);
}

/* Otherwise the loop may use the name for something else, and it is an error only to read it afterwards. */
static bool must_keep_kind(const HyVariable *variable) {
  return variable->is_carried || variable->slot->in_memory;
}

/* An array in a tuple may be read any number of times. */
static void keep_arrays(HyEmitter *e, const HyObject *value) {
  for (int i = 0; value->kind == HY_OBJECT_TUPLE && i < value->count; i++) {
    keep_arrays(e, &value->items[i]);
    if (value->items[i].kind != HY_OBJECT_TENSOR)
      continue;
    hy_note_read(e, value->items[i].tensor);
    hy_keep_in_memory(e, value->items[i].tensor);
  }
}

static HyVariableState assign_array(HyEmitter *e, HyVariable *variable, const HyNode *name, HyObject value) {
  const HyVariableState *old = &variable->state;
  if (variable->is_guessed)
    value = hy_refuse(e, name, "'%s' is read earlier in the loop, so give it an array before the loop", name->text);
  else if (holds_value(old) && old->loop_depth < e->pass.loop_depth && old->value.kind != HY_OBJECT_TENSOR &&
           must_keep_kind(variable))
    value = refuse_change(e, name, &old->value);
  HyVariableState state = {HY_ASSIGNED, .loop_depth = e->pass.loop_depth};
  state.value = hy_failed(value) || hy_failed(hy_as_array(e, value)) ? HY_FAILED : value;
  if (hy_failed(state.value) || !variable->slot->in_memory)
    return state;
  const HyHeld *held = &variable->held;
  if (held->is_assigned && (held->dtype != hy_dtype_of(value.tensor) || held->shape.rank != value.tensor->rank))
    state.apart = name;
  else
    hy_hold(e, &variable->held, value.tensor);
  return state;
}

HyObject hy_reuse_array(HyEmitter *e, const HyNode *name, HyObject value) {
  HyVariable *variable = hy_map_get(&e->pass.frame->variables, name->text);
  const HyTensor *tensor = value.tensor;
  if (!hy_is_array(&value) || tensor->storage->kind != HY_COMPUTED || tensor->storage->reads || tensor->is_view ||
      tensor->mask || !variable || !variable->scope || variable->scope->loop_depth == e->pass.loop_depth ||
      !variable->slot->in_memory || variable->slot->held.overlaps || variable->state.apart ||
      variable->state.assigned <= HY_ON_SOME_PATHS)
    return value;
  if (e->pass.must_repeat && !variable->slot->held.forms.count) /* Holding it now would settle the matter. */
    return hy_stand_in(e, hy_dtype_of(tensor), tensor->rank, tensor->sizes);
  HyStorage *memory = hy_own_memory(e, &variable->held, tensor);
  if (!memory)
    return value;
  HyObject own = hy_whole_tensor(e, memory);
  if (hy_store_array(e, own.tensor, value))
    hy_learn(e, &variable->slot->held.overlaps);
  return own;
}

static HyVariableState assign_other(HyEmitter *e, HyVariable *variable, const HyNode *name, HyObject value) {
  if (hy_is_scalar(&value) && hy_is_scalar(&variable->model) && value.kind != variable->model.kind &&
      (variable->is_hidden || e->pass.loop_depth > variable->scope->loop_depth ||
       e->pass.branch_depth > variable->scope->branch_depth))
    hy_learn(e, &variable->slot->is_complex);
  value = variable->slot->is_complex && hy_is_scalar(&value) ? hy_as_complex(e, value) : value;
  keep_arrays(e, &value);
  if (hy_has_tensors(&value) &&
      (e->pass.loop_depth > variable->scope->loop_depth || e->pass.branch_depth > variable->scope->branch_depth))
    hy_learn(e, &variable->slot->is_split);
  value = variable->slot->is_split ? exchange_parts(e, variable, value, true, &(int){0}) : value;
  HyVariableState state = {HY_ASSIGNED, .loop_depth = e->pass.loop_depth};
  const HyVariableState *old = &variable->state;
  if (!hy_failed(value) && (variable->held.is_assigned || (variable->is_guessed && !hy_is_scalar(&value))))
    value = refuse_change(e, name, &variable->model);
  if ((holds_value(old) || old->assigned == HY_NEEDS_MEMORY) && old->loop_depth < e->pass.loop_depth &&
      !hy_failed(value)) {
    state.loop_depth = old->loop_depth;
    if (can_be_stored(&value) && hy_same_arrangement(&old->value, &value))
      need_memory(e, variable);
    else if (!hy_identical(&old->value, &value) && must_keep_kind(variable))
      value = refuse_change(e, name, &old->value);
    else if (!hy_identical(&old->value, &value))
      state.loop_depth = e->pass.loop_depth;
  }
  HyObject origin = hy_weak_int(0);
  state.value = can_be_stored(&value) ? settle_numbers(e, variable, name, value, &origin) : value;
  state.is_uniform = hy_is_uniform(origin) && state.loop_depth == e->pass.loop_depth;
  if (variable->slot->in_memory && can_be_stored(&state.value)) {
    state.assigned = HY_STORED;
    state.is_current = !origin.varies && !e->pass.loop_depth;
  }
  return state;
}

void hy_assign_variable(HyEmitter *e, const HyNode *name, HyObject value) {
  if (value.kind == HY_OBJECT_TENSOR && !value.tensor->rank && value.tensor->storage->parameter >= 0 &&
      is_reassigned(e, name))
    value = hy_as_scalar(e, value);
  HyVariable *variable = hy_variable_to_assign(e, name, &value);
  HyVariableState state = (value.kind == HY_OBJECT_TENSOR ? assign_array : assign_other)(e, variable, name, value);
  if (variable->slot->is_checked)
    hy_store_cell(e, flag_of(e, variable), hy_weak_bool(true));
  /* After an error a scalar keeps its old value, so that what follows is still checked and typed. */
  if (hy_failed(state.value) && holds_value(&variable->state) && variable->state.value.kind == HY_OBJECT_NUMBER)
    return;
  bool are_arrays = state.value.kind == HY_OBJECT_TENSOR && variable->model.kind == HY_OBJECT_TENSOR;
  variable->is_mixed |= variable->was_assigned && !are_arrays && !hy_same_arrangement(&variable->model, &state.value);
  variable->was_assigned = true;
  variable->model = state.value;
  hy_set_state(e, variable, state);
}
