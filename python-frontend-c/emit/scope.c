/* Where variables live. One belongs to the loop body that first assigns it, so that each iteration has its own, unless
 * it is read outside an iteration that has assigned it. */
#include "python-frontend-c/emit/variable.h"

/* A node can be the key of several slots in one path. */
enum { AS_LASTING = 1, AS_HIDDEN };

void hy_enter_scope(HyEmitter *e, HyScope *scope, HyLoop *loop) {
  HyFrame *frame = e->pass.frame;
  const HyFrame *around = frame;
  while (around && !around->scope)
    around = around->caller;
  *scope = (HyScope){.block = e->pass.builder.block,
                     .loop = loop,
                     .loop_depth = e->pass.loop_depth,
                     .branch_depth = e->pass.branch_depth,
                     .path = e->pass.path,
                     .level = around ? around->scope->level + 1 : 0,
                     .outer = frame->scope};
  frame->scope = scope;
}

static bool is_lasting(const HyLoop *loop, const HyNode *name) {
  HY_EACH (lasting, loop->slot->lasting)
    if ((*lasting)->text == name->text)
      return true;
  return false;
}

static void make_lasting(HyEmitter *e, const HyLoop *loop, const HyNode *name) {
  if (is_lasting(loop, name))
    return;
  HY_PUSH(&e->arena, &loop->slot->lasting, name);
  e->pass.must_repeat = true;
}

void hy_leave_scope(HyEmitter *e) {
  HyFrame *frame = e->pass.frame;
  const HyLoop *loop = frame->scope->loop;
  HY_EACH (variable, frame->scope->variables) {
    (*variable)->scope = NULL;
    (*variable)->ended_loop = loop;
    HyVariable *hidden = (*variable)->hidden;
    if (!hidden)
      continue;
    hy_map_put(&e->pass.arena, &frame->variables, hidden->declaration->text, hidden);
    if (!is_lasting(loop, hidden->declaration))
      hy_set_state(e, hidden, (HyVariableState){HY_ON_SOME_PATHS});
    hidden->taken_by = is_lasting(loop, hidden->declaration) ? hidden->taken_by : loop;
  }
  frame->scope = frame->scope->outer;
}

bool hy_is_local(const HyEmitter *e, const char *name) {
  return !e->pass.frame->host_offset && hy_map_get(&e->pass.frame->function->bindings, name);
}

bool hy_is_bound_in(const HyEmitter *e, const char *name, int start, int end, bool is_array) {
  const HyBinding *binding = hy_map_get(&e->pass.frame->function->bindings, name);
  while (binding && (binding->offset > end || (is_array && (binding->is_edit || binding->is_update))))
    binding = binding->earlier;
  return binding && binding->offset > start;
}

static HyVariable *live_variable(const HyEmitter *e, const HyNode *name) {
  HyVariable *variable = hy_map_get(&e->pass.frame->variables, name->text);
  return variable && variable->scope ? variable : NULL;
}

static HyVariable *declare(HyEmitter *e, HyScope *scope, const HyNode *name, const void *key) {
  HyVariableSlot *slot = hy_path_slot(e, scope->path, key, sizeof *slot);
  HyVariable *variable = HY_NEW(&e->pass.arena, HyVariable, 1);
  variable->declaration = name;
  variable->bound_as = name->text;
  variable->scope = scope;
  variable->slot = slot;
  variable->model = HY_NONE;
  variable->held.slot = &slot->held;
  variable->held.scope = scope;
  variable->held.name = name->text;
  HY_PUSH(&e->pass.arena, &scope->variables, variable);
  hy_map_put(&e->pass.arena, &e->pass.frame->variables, name->text, variable);
  return variable;
}

/* Where every path passes, a name for an array starts afresh, with any rank and dtype. */
HyVariable *hy_variable_to_assign(HyEmitter *e, const HyNode *name, const HyObject *value) {
  HyScope *scope = e->pass.frame->scope;
  HyVariable *old = live_variable(e, name);
  if (old && (old->scope != scope || scope->branch_depth != e->pass.branch_depth || old->is_hidden ||
              old->declaration == name || (value->kind != HY_OBJECT_TENSOR && old->model.kind != HY_OBJECT_TENSOR)))
    return old;
  HyVariable *variable = declare(e, scope, name, name);
  if (old) {
    variable->hidden = old->hidden;
    old->hidden = NULL;
    old->scope = NULL;
  }
  return variable;
}

void hy_declare_lasting(HyEmitter *e, const HyLoop *loop) {
  HY_EACH (name, loop->slot->lasting) {
    HyVariable *variable = live_variable(e, *name);
    variable = variable ? variable : declare(e, e->pass.frame->scope, *name, (const char *)*name + AS_LASTING);
    variable->is_lasting = true;
  }
}

/* The body reads a variable of its own, which is a plain index. If the name lasts, the outer one follows it. */
void hy_bind_loop_variable(HyEmitter *e, const HyNode *name, HyObject value) {
  if (name->kind != HY_NODE_NAME) {
    hy_refuse(e, name, "a loop's variable must be a name");
    return;
  }
  HyScope *scope = e->pass.frame->scope;
  const HyLoop *loop = scope->loop;
  HyVariable *outer = live_variable(e, name);
  if (outer && outer->was_read && outer->state.assigned > HY_ON_SOME_PATHS &&
      outer->state.loop_depth < loop->loop_depth)
    make_lasting(e, loop, name); /* A loop between the two has read it. */
  bool is_rebound = hy_is_bound_in(e, name->text, loop->node->b->end, loop->node->end, hy_is_array(&value));
  if (outer && is_lasting(loop, name)) {
    hy_assign_variable(e, name, value);
    if (is_rebound)
      return;
  }
  HyVariable *variable = declare(e, scope, name, name);
  variable->hidden = outer && outer->scope == scope ? outer->hidden : outer;
  variable->is_loop_variable = true;
  if (is_rebound) {
    hy_assign_variable(e, name, hy_without_literals(e, value));
    return;
  }
  variable->was_assigned = true;
  variable->model = value;
  variable->state = (HyVariableState){HY_ASSIGNED, .loop_depth = e->pass.loop_depth, .value = value};
}

const HyNode *hy_hidden_variable(HyEmitter *e, HyScope *scope, const HyNode *node, int number, const char *shown) {
  HY_LIST(const HyNode *) *names = hy_path_slot(e, scope->path, (const char *)node + AS_HIDDEN, sizeof *names);
  while (names->count <= number) {
    HyNode name = {HY_NODE_NAME, .start = node->start, .end = node->end, .text = hy_format(&e->arena, "%s", shown)};
    HY_PUSH(&e->arena, names, hy_copy(&e->arena, &name, sizeof name));
  }
  const HyNode *name = names->items[number];
  if (!live_variable(e, name))
    declare(e, scope, name, name)->is_hidden = true;
  return name;
}

HyObject hy_read_stored(HyEmitter *e, const HyNode *name) {
  return hy_load_variable(e, live_variable(e, name));
}

/* In MindSpore's subset, a scalar of a loop that always runs to its end must be given a value before that loop. */
static bool may_outlive(const HyEmitter *e, const HyVariable *variable, const HyLoop *loop) {
  return !e->request->is_mindspore || variable->is_loop_variable || variable->scope || !loop->first.ptr ||
         loop->is_stopped.ptr || !hy_is_scalar(&variable->model);
}

HyObject hy_refuse_unassigned(HyEmitter *e, const HyNode *name, const HyVariable *variable) {
  const HyFrame *frame = e->pass.frame;
  if (frame->has_skipped_code)
    return HY_FAILED;
  const HyLoop *ended = !variable ? NULL : variable->scope ? variable->taken_by : variable->ended_loop;
  if (ended) {
    if (may_outlive(e, variable, ended))
      make_lasting(e, ended, variable->declaration);
    return hy_refuse(e, name, "'%s' lives only in the loop on line %d; to use it here, assign it before that loop",
                     name->text, hy_line_of(e, ended->node));
  }
  const HyLoop *assigns = NULL; /* Under a condition, the read may be for later iterations. */
  for (const HyScope *scope = frame->scope; scope->loop; scope = scope->outer)
    if (hy_is_bound_in(e, name->text, name->end, scope->loop->node->end, true))
      assigns = scope->loop;
  if (assigns && e->pass.branch_depth > frame->scope->branch_depth)
    make_lasting(e, assigns, name);
  HyObject intrinsic;
  bool hides = hy_find_intrinsic(name->text, false, &intrinsic);
  return hy_refuse(e, name, "'%s' is read before it is assigned%s", name->text,
                   hides ? "; assigning it anywhere in a function hides the built-in of that name" : "");
}

void hy_find_holders(HyEmitter *e, HyObjects *values, HyHelds *helds) {
  for (const HyFrame *frame = e->pass.frame; frame; frame = frame->caller)
    for (const HyScope *scope = frame->scope; scope; scope = scope->outer) {
      for (int i = 0; scope->loop && i < scope->loop->arrays.count; i++)
        HY_PUSH(&e->pass.arena, values, scope->loop->arrays.items[i]);
      HY_EACH (variable, scope->variables) {
        if ((*variable)->scope && (*variable)->held.slot->forms.count)
          HY_PUSH(&e->pass.arena, helds, &(*variable)->held);
        if ((*variable)->scope && (*variable)->state.assigned != HY_NEEDS_MEMORY &&
            (!(*variable)->held.is_assigned || (*variable)->state.apart))
          HY_PUSH(&e->pass.arena, values, (*variable)->state.value);
      }
    }
}
