/* A variable whose array depends on the path taken. The IR has no pointers, so it holds a number that selects one of
 * the arrays that it is ever given, and each access tests that number.
 *
 *   for t in range(n):            for t in range(n):
 *     x = step(x)           =>      new = first if x is not first else second
 *                                   new[:] = step(x); x = new
 *
 * An array that is made inside a loop or a branch, and that such a variable carries out, takes one of a few buffers in
 * the variable's scope: any that no variable holds. So nothing is copied, and names alias as they do in Python. */
#include "ir/access.h"
#include "ir/clone.h"
#include "python-frontend-c/arrays/array.h"

/* Scopes */

/* The open scope of that level. `*loop` becomes the outermost run-time loop inside it, or NULL. */
static const HyScope *scope_at(const HyEmitter *e, int level, const HyLoop **loop) {
  *loop = NULL;
  for (const HyFrame *frame = e->pass.frame; frame; frame = frame->caller)
    for (const HyScope *scope = frame->scope; scope; scope = scope->outer) {
      if (scope->level <= level)
        return scope;
      *loop = scope->loop && scope->loop->first.ptr ? scope->loop : *loop;
    }
  HY_ASSERT(!"a kernel's scope is open");
  return NULL;
}

/* In the scope's own block, before the statement that is open. */
static HyBuilder builder_in(HyEmitter *e, const HyScope *scope, const char *name) {
  const HyLoop *loop;
  scope_at(e, scope->level, &loop);
  HyBuilder b = hy_here_named(e, name);
  b.block = scope->block;
  b.before = loop && mlirOperationGetBlock(loop->first).ptr == scope->block.ptr ? loop->first : HY_NO_OP;
  return b;
}

/* True if the builder's place comes after the value is made. */
static bool is_visible(const HyEmitter *e, const HyScope *scope, const HyBuilder *b, MlirValue value) {
  MlirOperation op = hy_definer(value);
  MlirBlock block = op.ptr ? mlirOperationGetBlock(op) : mlirBlockArgumentGetOwner(value);
  if (block.ptr == scope->block.ptr)
    return !op.ptr || !b->before.ptr || mlirOperationIsBeforeInBlock(op, b->before);
  for (; block.ptr; block = op.ptr ? mlirOperationGetBlock(op) : (MlirBlock){NULL}) {
    for (int arm = scope->branch_depth; arm < e->pass.open_arms.count; arm++)
      if (e->pass.open_arms.items[arm].ptr == block.ptr)
        return false;
    op = mlirBlockGetParentRegion(block).ptr ? mlirBlockGetParentOperation(block) : HY_NO_OP;
    if (block.ptr == scope->block.ptr || op.ptr == e->pass.discarded.ptr)
      return false;
  }
  return true;
}

/* The value, computed again at the builder's place if need be. Null if it cannot be. */
static MlirValue hoist(HyEmitter *e, const HyScope *scope, HyBuilder *b, MlirValue value, HyMap *map) {
  if (is_visible(e, scope, b, value) || !hy_same(hy_mapped(map, value), value))
    return hy_mapped(map, value);
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_is_speculatable(op) || !hy_spend(e, 1))
    return HY_NO_VALUE;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!hoist(e, scope, b, hy_operand(op, i), map).ptr)
      return HY_NO_VALUE;
  return hy_result(hy_clone(b, op, map));
}

static MlirValue cell_in(HyEmitter *e, const HyHeld *held, MlirValue *cell) {
  if (!cell->ptr) {
    HyBuilder b = hy_here_named(e, held->name);
    b.block = held->scope->block;
    b.before = mlirBlockGetFirstOperation(b.block);
    MlirType type = mlirMemRefTypeContiguousGet(hy_index_type(&b), 0, NULL, mlirAttributeGetNull());
    *cell = hy_emit_allocate(&b, held->name, type, (HyValueSpan){0});
  }
  return *cell;
}

static MlirValue selector_of(HyEmitter *e, HyHeld *held) {
  hy_set_flag(hy_definer(cell_in(e, held, &held->selector)), HY_SELECTOR);
  e->pass.has_selectors = true;
  return held->selector;
}

/* Buffers */

/* Their open sizes are filled in when the walk reaches the site. */
static void make_buffers(HyEmitter *e, HySite *site, const char *name) {
  const HyLoop *loop;
  const HyScope *home = scope_at(e, site->home_level - 1, &loop);
  HyBuilder b = builder_in(e, home, name);
  HyObject sizes[HY_MAX_RANK];
  MlirValue values[HY_MAX_RANK];
  for (int axis = 0; axis < site->rank; axis++) {
    sizes[axis] = hy_weak_int(site->shape[axis] == HY_DYNAMIC ? 0 : site->shape[axis]);
    values[axis] = hy_ir_value(e, sizes[axis]);
  }
  site->pass = e->pass_number;
  site->buffers = HY_NEW(&e->pass.arena, HyStorage *, HY_MOST_BUFFERS);
  for (int i = 0; i < site->buffer_count; i++) {
    HyStorage *buffer = site->buffers[i] = hy_new_storage(e, HY_IN_MEMORY, site->dtype, site->rank, sizes);
    buffer->name = name;
    buffer->site = site;
    buffer->buffer = i;
    buffer->slack = site->slack;
    buffer->loop_depth = home->loop_depth;
    buffer->branch_depth = home->branch_depth;
    hy_allocate(e, &b, buffer, site->shape, values);
  }
}

/* False if that changes what the site knew. */
static bool describe_site(HySite *site, HyDtype dtype, int rank, const HyObject *sizes) {
  int64_t shape[HY_MAX_RANK];
  hy_static_shape(rank, sizes, shape);
  bool is_same = site->dtype == dtype && site->rank == rank;
  for (int axis = 0; axis < rank; axis++) {
    is_same &= site->shape[axis] == shape[axis];
    site->shape[axis] = shape[axis];
  }
  site->dtype = dtype;
  site->rank = rank;
  return is_same;
}

/* What the buffers need along an open axis: the size itself, if their scope can work that out. */
static HyObject open_size(HyEmitter *e, HySite *site, int axis, HyObject size) {
  const HyLoop *loop;
  const HyScope *home = scope_at(e, site->home_level - 1, &loop);
  HyBuilder b = hy_before(&e->pass.arena, hy_definer(site->buffers[0]->memref));
  MlirValue value = hoist(e, home, &b, hy_ir_value(e, size), &(HyMap){0});
  int slack = value.ptr ? site->slack & ~(1 << axis) : site->slack | 1 << axis;
  e->pass.must_repeat |= slack != site->slack;
  site->slack = slack;
  if (value.ptr)
    return hy_computed(HY_WEAK_INT, hy_binary(&b, HY_ARITH_MAXSI, value, hy_ir_value(e, hy_weak_int(0))), size);
  HyRoom room = hy_make_room(e, &b, size, site->buffers[0]->name);
  HY_PUSH(&e->pass.arena, &e->pass.open_rooms, room);
  return hy_run_time_number(HY_WEAK_INT, room.most);
}

static void size_buffers(HyEmitter *e, HySite *site, const HyObject *sizes) {
  for (int axis = 0, open = 0; axis < site->rank; axis++) {
    bool is_open = site->shape[axis] == HY_DYNAMIC;
    HyObject size = is_open ? open_size(e, site, axis, sizes[axis]) : sizes[axis];
    for (int i = 0; i < site->buffer_count && site->buffers[i]; i++) {
      ((HyObject *)site->buffers[i]->sizes)[axis] = size;
      if (is_open)
        mlirOperationSetOperand(hy_definer(site->buffers[i]->memref), open, size.ir);
    }
    open += is_open;
  }
}

/* For each buffer of a site, whether something holds it; and how many things might. */
typedef struct Uses {
  const HySite *site;
  HyObject is_held[HY_MOST_BUFFERS];
  int holders;
} Uses;

static void note_use(HyEmitter *e, Uses *uses, int buffer, HyObject selector, int number) {
  uses->is_held[buffer] = hy_do(e, HY_DO_OR, uses->is_held[buffer], hy_do_test(e, selector, HY_EQUAL, number));
}

static void note_value(HyEmitter *e, Uses *uses, const HyObject *value) {
  for (int i = 0; value->kind == HY_OBJECT_TUPLE && i < value->count; i++)
    note_value(e, uses, &value->items[i]);
  if (value->kind != HY_OBJECT_TENSOR)
    return;
  const HyStorage *storage = hy_beneath_reshapes(value->tensor);
  bool holds = false;
  HY_EACH (option, storage->options) {
    const HyStorage *memory = hy_beneath_reshapes(option->tensor);
    if (memory->site == uses->site)
      note_use(e, uses, memory->buffer, storage->selector, option->number);
    holds |= memory->site == uses->site;
  }
  uses->holders += holds;
}

static void note_held(HyEmitter *e, Uses *uses, HyHeld *held) {
  HyObject selector = HY_NONE;
  HY_EACH (form, held->slot->forms) {
    if (form->site != uses->site)
      continue;
    selector = selector.kind == HY_OBJECT_NONE ? hy_load_cell(e, selector_of(e, held), HY_WEAK_INT) : selector;
    note_use(e, uses, form->buffer, selector, form->number);
  }
  uses->holders += selector.kind != HY_OBJECT_NONE;
}

static Uses *find_uses(HyEmitter *e, const HySite *site) {
  Uses *uses = HY_NEW(&e->pass.arena, Uses, 1);
  uses->site = site;
  for (int i = 0; i < HY_MOST_BUFFERS; i++)
    uses->is_held[i] = hy_weak_bool(false);
  HyObjects values = {0};
  HyHelds helds = {0};
  if (site->loop)
    hy_find_holders(e, &values, &helds);
  HY_EACH (value, values)
    note_value(e, uses, value);
  HY_EACH (held, helds)
    note_held(e, uses, *held);
  return uses;
}

static HyObject finish_choice(HyEmitter *e, HyStorage *choice) {
  if (choice->options.count == 1)
    return hy_tensor_object(choice->options.items[0].tensor);
  HY_EACH (option, choice->options)
    choice->is_contiguous &= hy_is_contiguous(option->tensor);
  return hy_whole_tensor(e, choice);
}

HyObject hy_free_buffer(HyEmitter *e, HySite *site, HyDtype dtype, int rank, const HyObject *sizes) {
  bool is_same = describe_site(site, dtype, rank, sizes);
  e->pass.must_repeat |= !is_same;
  if (site->pass != e->pass_number || !is_same)
    make_buffers(e, site, e->pass.tensor_name);
  size_buffers(e, site, sizes);
  const Uses *uses = find_uses(e, site);
  if (uses->holders >= HY_MOST_BUFFERS)
    return hy_refuse(e, NULL, "more than %d names may hold this array from earlier iterations", HY_MOST_BUFFERS - 1);
  HyStorage *choice = hy_new_storage(e, HY_CHOSEN, dtype, rank, sizes);
  for (int i = site->buffer_count - 1; i >= 0; i--) {
    HyObject number = hy_weak_int(site->number + i);
    choice->selector = choice->options.count ? hy_do_select(e, uses->is_held[i], choice->selector, number) : number;
    HyTensor *buffer = (HyTensor *)hy_whole_tensor(e, site->buffers[i]).tensor;
    buffer->sizes = choice->sizes;
    HY_PUSH(&e->pass.arena, &choice->options, (HyOption){site->number + i, buffer});
  }
  if (uses->holders >= site->buffer_count) {
    site->buffer_count = uses->holders + 1;
    e->pass.must_repeat = true;
  }
  return finish_choice(e, choice);
}

/* Variables */

/* Moves the memory to the variable's scope, unless it lasts that long already. */
static void outlive(HyEmitter *e, const HyHeld *held, HyStorage *memory) {
  if (memory->loop_depth <= held->scope->loop_depth && memory->branch_depth <= held->scope->branch_depth)
    return;
  HySite *site = memory->site;
  const HyLoop *loop;
  scope_at(e, held->scope->level, &loop);
  site->home_level = held->scope->level + 1;
  site->loop = loop && memory->loop_depth > loop->loop_depth ? loop->slot : site->loop;
  site->buffer_count = site->buffer_count ? site->buffer_count : 1;
  describe_site(site, memory->dtype, memory->rank, memory->sizes);
  /* For the rest of this pass too, or a later loop that passes it on would be taken for the one that makes it. */
  memory->loop_depth = held->scope->loop_depth;
  memory->branch_depth = held->scope->branch_depth;
  e->pass.must_repeat = true;
}

static bool is_same_form(const HyForm *a, const HyForm *b) {
  bool is_same = a->site == b->site && a->buffer == b->buffer && a->is_whole == b->is_whole &&
                 a->storage_rank == b->storage_rank && a->is_strided == b->is_strided &&
                 a->is_contiguous == b->is_contiguous;
  for (int axis = 0; is_same && axis < a->storage_rank; axis++)
    is_same = a->along[axis] == b->along[axis] && a->has_step[axis] == b->has_step[axis];
  return is_same;
}

static int number_of_form(HyEmitter *e, const HyHeld *held, HyForm form) {
  HY_EACH (known, held->slot->forms)
    if (is_same_form(known, &form))
      return known->number;
  form.number = form.is_whole ? form.site->number + form.buffer : ++e->forms;
  HY_PUSH(&e->arena, &held->slot->forms, form);
  e->pass.must_repeat = true;
  return form.number;
}

static void hold_view(HyEmitter *e, HyHeld *held, const HyTensor *view) {
  HyStorage *memory = view->storage;
  outlive(e, held, memory);
  HyForm form = {0, memory->site, memory->buffer, memory->rank, hy_is_whole_view(view)};
  for (int axis = 0; axis < memory->rank && !form.is_whole; axis++) {
    form.along[axis] = view->axes[axis].along;
    form.has_step[axis] = form.along[axis] >= 0 && !hy_equals_int(view->axes[axis].step, 1);
    hy_store_cell(e, cell_in(e, held, &held->starts[axis]), view->axes[axis].start);
    hy_store_cell(e, cell_in(e, held, &held->steps[axis]), view->axes[axis].step);
  }
  form.is_contiguous = hy_is_contiguous(view);
  hy_store_cell(e, selector_of(e, held), hy_weak_int(number_of_form(e, held, form)));
}

/* The first of the starts is its offset, and the others are the sizes of its memory. */
static void hold_strided(HyEmitter *e, HyHeld *held, const HyTensor *view, const HyTensor *chosen) {
  const HyStrides *strides = hy_strides_of(e, view, chosen);
  HyStorage *memory = strides->memory;
  if (!memory) {
    hy_refuse(e, NULL,
              "'%s' cannot carry this view through a loop or a run-time condition, since its elements may not be "
              "evenly spaced; give it a .copy()",
              held->name);
    return;
  }
  outlive(e, held, memory);
  HyForm form = {0, memory->site, memory->buffer, memory->rank, false, true, hy_is_contiguous(view)};
  hy_store_cell(e, selector_of(e, held), hy_weak_int(number_of_form(e, held, form)));
  for (int axis = 0; axis < memory->rank || !axis; axis++)
    hy_store_cell(e, cell_in(e, held, &held->starts[axis]), axis ? strides->extents[axis] : strides->offset);
  for (int axis = 0; axis < view->rank && !form.is_contiguous; axis++)
    hy_store_cell(e, cell_in(e, held, &held->steps[axis]), strides->steps[axis]);
}

static void hold_choice(HyEmitter *e, HyHeld *held, const HyTensor *tensor, const HyStorage *choice) {
  HY_EACH (option, choice->options) {
    HyObject is_chosen = hy_do_test(e, choice->selector, HY_EQUAL, option->number);
    HyArm *arms = hy_open_if(e);
    if (tensor->storage == choice && option->tensor->storage->kind == HY_IN_MEMORY)
      hold_view(e, held, hy_view(e, option->tensor, tensor->axes, tensor->rank, tensor->sizes).tensor);
    else
      hold_strided(e, held, tensor, option->tensor);
    hy_close_if(e, arms, is_chosen);
  }
}

/* A size stays a plain value for as long as every array that the variable is given has it. */
static void hold_size(HyEmitter *e, HyHeld *held, int axis, HyObject size, bool is_first) {
  HyObject *usual = &held->shape.sizes[axis];
  bool *varies = &held->slot->size_varies[axis];
  if (is_first) {
    *usual = size;
    HyBuilder b = builder_in(e, held->scope, held->name);
    if (!size.known && !*varies)
      usual->ir = hoist(e, held->scope, &b, size.ir, &(HyMap){0});
  }
  if (!*varies && ((!usual->known && !usual->ir.ptr) || !hy_same_number(e, *usual, size)))
    hy_learn(e, varies);
  if (*varies)
    hy_store_cell(e, cell_in(e, held, &held->sizes[axis]), size);
}

void hy_hold(HyEmitter *e, HyHeld *held, const HyTensor *tensor) {
  bool is_first = !held->is_assigned;
  if (is_first) {
    held->dtype = hy_dtype_of(tensor);
    held->shape.rank = tensor->rank;
    held->is_assigned = true;
  }
  for (int axis = 0; axis < tensor->rank; axis++)
    hold_size(e, held, axis, tensor->sizes[axis], is_first);
  const HyStorage *beneath = hy_beneath_reshapes(tensor);
  if (beneath->kind == HY_COMPUTED)
    hy_keep_in_memory(e, tensor);
  else if (beneath->kind == HY_CHOSEN)
    hold_choice(e, held, tensor, beneath);
  else if (beneath == tensor->storage)
    hold_view(e, held, tensor);
  else
    hold_strided(e, held, tensor, NULL);
}

/* NULL if the variable cannot hold it here, since its site is yet to run. */
static HyStorage *memory_of(HyEmitter *e, const HyHeld *held, const HyForm *form) {
  HySite *site = form->site;
  if (site->pass != e->pass_number && site->loop) {
    const HyLoop *loop;
    scope_at(e, site->home_level - 1, &loop);
    if (loop && loop->slot == site->loop)
      make_buffers(e, site, held->name);
  }
  bool exists = site->pass == e->pass_number && (!form->buffer || form->buffer < site->buffer_count);
  HyStorage *memory = exists ? site->buffers[form->buffer] : NULL;
  return memory && memory->dtype == held->dtype && memory->rank == form->storage_rank ? memory : NULL;
}

static const HyTensor *strided_in_form(HyEmitter *e, HyHeld *held, const HyForm *form, HyStorage *memory,
                                       const HyObject *sizes) {
  HyStrides *strides = hy_contiguous_strides(e, held->shape.rank, sizes);
  strides->memory = memory;
  strides->offset = hy_load_cell(e, cell_in(e, held, &held->starts[0]), HY_WEAK_INT);
  for (int axis = 1; axis < memory->rank; axis++)
    strides->extents[axis] = hy_static_size(memory->memref, axis) >= 0
                                 ? memory->sizes[axis]
                                 : hy_load_cell(e, cell_in(e, held, &held->starts[axis]), HY_WEAK_INT);
  for (int axis = 0; axis < held->shape.rank && !form->is_contiguous; axis++)
    strides->steps[axis] = hy_load_cell(e, cell_in(e, held, &held->steps[axis]), HY_WEAK_INT);
  return hy_strided(e, strides, held->shape.rank, sizes, form->is_contiguous).tensor;
}

static const HyTensor *view_in_form(HyEmitter *e, HyHeld *held, const HyForm *form, HyStorage *memory,
                                    const HyObject *sizes) {
  if (form->is_strided)
    return strided_in_form(e, held, form, memory, sizes);
  HyReach *axes = HY_NEW(&e->pass.arena, HyReach, memory->rank);
  for (int axis = 0, last = -1; axis < memory->rank; last = form->along[axis++]) {
    axes[axis] = hy_whole_reach(form->is_whole ? axis : form->along[axis]);
    axes[axis].is_whole = form->is_whole || (form->is_contiguous && last >= 0);
    if (!axes[axis].is_whole)
      axes[axis].start = hy_load_cell(e, cell_in(e, held, &held->starts[axis]), HY_WEAK_INT);
    if (form->has_step[axis])
      axes[axis].step = hy_load_cell(e, cell_in(e, held, &held->steps[axis]), HY_WEAK_INT);
  }
  HyTensor view = {memory, axes, held->shape.rank, sizes, !form->is_whole};
  return hy_copy(&e->pass.arena, &view, sizeof view);
}

HyObject hy_read_held(HyEmitter *e, HyHeld *held) {
  HyStorage *choice = hy_new_storage(e, HY_CHOSEN, held->dtype, held->shape.rank, held->shape.sizes);
  HyObject *sizes = (HyObject *)choice->sizes;
  for (int axis = 0; axis < choice->rank; axis++) {
    if (!held->slot->size_varies[axis])
      continue;
    sizes[axis] = hy_load_cell(e, cell_in(e, held, &held->sizes[axis]), HY_WEAK_INT);
    sizes[axis].interval.low = 0;
  }
  choice->name = held->name;
  choice->selector = hy_load_cell(e, selector_of(e, held), HY_WEAK_INT);
  HY_EACH (form, held->slot->forms) {
    HyStorage *memory = memory_of(e, held, form);
    bool fits = !form->is_whole || form->storage_rank == choice->rank;
    for (int axis = 0; axis < form->storage_rank; axis++)
      fits &= form->along[axis] < choice->rank || form->is_strided;
    if (!memory || !fits)
      continue;
    memory->reads++;
    HY_PUSH(&e->pass.arena, &choice->options, (HyOption){form->number, view_in_form(e, held, form, memory, sizes)});
  }
  /* With no option yet, this pass will be repeated. */
  return choice->options.count ? finish_choice(e, choice) : hy_stand_in(e, held->dtype, choice->rank, sizes);
}

static bool may_be_in(const HyObject *value, const HyStorage *memory) {
  for (int i = 0; value->kind == HY_OBJECT_TUPLE && i < value->count; i++)
    if (may_be_in(&value->items[i], memory))
      return true;
  if (value->kind != HY_OBJECT_TENSOR)
    return false;
  const HyStorage *storage = hy_beneath_reshapes(value->tensor);
  HY_EACH (option, storage->options)
    if (hy_beneath_reshapes(option->tensor) == memory)
      return true;
  return storage == memory;
}

HyStorage *hy_own_memory(HyEmitter *e, const HyHeld *held, const HyTensor *tensor) {
  const HyForm *form = held->slot->forms.items;
  HyStorage *memory = held->is_assigned && held->slot->forms.count == 1 ? memory_of(e, held, form) : NULL;
  bool is_own = memory && form->is_whole && memory->parameter < 0 && !memory->site->home_level &&
                memory->dtype == hy_dtype_of(tensor) && memory->rank == tensor->rank;
  for (int axis = 0; is_own && axis < tensor->rank; axis++)
    is_own = hy_same_number(e, memory->sizes[axis], tensor->sizes[axis]);
  HyObjects values = {0};
  HyHelds helds = {0};
  if (is_own)
    hy_find_holders(e, &values, &helds);
  HY_EACH (value, values)
    is_own &= !may_be_in(value, memory);
  HY_EACH (other, helds)
    HY_EACH (shared, (*other)->slot->forms)
      is_own &= *other == held || shared->site != form->site;
  return is_own ? memory : NULL;
}

/* The number of the whole buffer that it is, or a failure. */
static HyObject identity_of(HyEmitter *e, const HyTensor *tensor) {
  const HyStorage *storage = tensor->storage;
  hy_keep_in_memory(e, tensor);
  bool is_whole = hy_is_whole_view(tensor) && !tensor->is_view && storage->kind != HY_RESHAPED;
  HY_EACH (option, storage->options)
    is_whole &= !option->tensor->is_view;
  if (!is_whole)
    return hy_refuse(e, NULL, "'is' compares whole arrays, but not views; keep a flag that says which is which");
  return storage->kind == HY_CHOSEN ? storage->selector : hy_weak_int(storage->site->number + storage->buffer);
}

/* A bit for each that it may be. */
static uint64_t arguments_in(const HyStorage *storage) {
  uint64_t arguments = storage->parameter >= 0 ? hy_parameter_bit(storage->parameter) : 0;
  HY_EACH (option, storage->options)
    arguments |= arguments_in(option->tensor->storage);
  return arguments;
}

void hy_check_identities(HyEmitter *e) {
  HY_EACH (test, e->pass.identities) {
    int unwritten = 0;
    for (int i = 0; i < hy_parameter_count(e->request->kernel); i++)
      unwritten += (test->arguments & hy_parameter_bit(i)) && !e->parameters[i].is_written;
    if (unwritten > 1)
      hy_diagnose(
          &e->pass.diagnostics, "ValueError", test->source, test->node->start, test->node->end,
          "'is' cannot tell whether two arguments are one array; test that outside the kernel, and pass a flag");
  }
}

HyObject hy_is_same_array(HyEmitter *e, const HyTensor *x, const HyTensor *y) {
  HyObject first = identity_of(e, x), second = identity_of(e, y);
  if (hy_failed(first) || hy_failed(second))
    return HY_FAILED;
  HyIdentity test = {arguments_in(x->storage) | arguments_in(y->storage), e->pass.node,
                     e->pass.frame->function->source};
  if (arguments_in(x->storage) && arguments_in(y->storage) && hy_dtype_of(x) == hy_dtype_of(y) && x->rank == y->rank)
    HY_PUSH(&e->pass.arena, &e->pass.identities, test);
  /* A variable that a loop changes looks fixed until the walk has found that out. */
  HyObject answer = hy_do_compare(e, HY_EQUAL, first, second);
  answer.known = answer.known ? HY_WHEN_SPECIALISED : answer.known;
  return answer;
}
