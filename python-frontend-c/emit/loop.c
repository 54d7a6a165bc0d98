/* Loops. One that can be left early tests a flag, which is all that later passes need to know:
 *
 *   for i in range(n):            is_stopped = False
 *     if x[i] < 0: break    =>    for i in serial(n):
 *     s += x[i]                     if not is_stopped:
 *                                     if x[i] < 0: is_stopped = True
 *                                     else: s += x[i]
 *
 * Lowering then leaves such a loop as soon as its flag is set. */
#include "ir/rounds.h"
#include "python-frontend-c/emit/sequence.h"

/* A `while` runs in rounds, each four times as long as the last, and a round after its end has no iteration. So it is
 * an ordinary nest that costs a few times its own length at most, whatever is done to it, and its tape is bounded. */
enum { ROUNDS = 30, FIRST_ROUND = 8 };

HyObject hy_open_source_loop(HyEmitter *e, const char *op, const char *name, HyObject start, HyObject stop,
                             int64_t step) {
  MlirValue bounds[] = {hy_ir_value(e, start), HY_NO_VALUE};
  bounds[1] = hy_ir_value(e, stop);
  HyBuilder b = hy_here_named(e, name);
  HyOpParts parts = {
      .operands = {bounds, 2}, .attributes = HY_ATTRS({HY_ATTR_STEP, hy_i64_attr(&b, step)}), .regions = 1};
  e->pass.builder.block = hy_add_block(hy_build(&b, op, parts), 0, HY_TYPES(hy_index_type(&b)));
  if (++e->pass.loop_depth > 2 * HY_MAX_NESTING)
    hy_give_up(e, NULL, "loops are nested deeper than the limit of 200 after inlining");
  e->pass.effects++;
  HyObject variable = hy_run_time_number(HY_WEAK_INT, mlirBlockGetArgument(e->pass.builder.block, 0));
  HyInterval first = hy_interval_of(start), last = hy_interval_of(stop);
  if (step > 0 && first.low < last.high)
    variable.interval = (HyInterval){first.low, last.high - 1};
  else if (step < 0 && first.high > last.low)
    variable.interval = (HyInterval){last.low + 1, first.high};
  HY_PUSH(&e->pass.arena, &e->pass.counters, variable);
  return variable;
}

static HyObject open_part(HyEmitter *e, HyLoop *loop, const char *op, const char *name, HyObject start, HyObject stop,
                          int64_t step) {
  e->pass.node = loop->node;
  HyObject variable = hy_open_source_loop(e, loop->is_stopped.ptr ? HY_HYBRID_SERIAL : op, name, start, stop, step);
  loop->first = loop->first.ptr ? loop->first : hy_owner(variable.ir);
  return variable;
}

static HyObject open_counted(HyEmitter *e, HyLoop *loop, const char *op, const char *name, HyObject count) {
  return open_part(e, loop, op, name, hy_weak_int(0), count, 1);
}

static const char *variable_name(const HyNode *target) {
  while (target->kind == HY_NODE_TUPLE && target->a)
    target = target->a;
  return target->kind == HY_NODE_NAME ? target->text : "_";
}

static const char *grid_name(HyEmitter *e, const HyNode *target, int axis) {
  if (target->kind != HY_NODE_TUPLE)
    return hy_format(&e->pass.arena, "%s[%d]", variable_name(target), axis);
  const HyNode *item = target->a;
  for (; item && axis; axis--)
    item = item->next;
  return item ? variable_name(item) : "_";
}

/* Opens the loops and gives the item of the current iteration. With no sequence the header had an error: the body is
 * still checked, in a loop that stands for any. */
static HyObject open_sequence(HyEmitter *e, HyLoop *loop, const HySequence *sequence) {
  const char *name = variable_name(loop->node->a);
  if (!sequence) {
    open_counted(e, loop, HY_HYBRID_FOR, "_", hy_run_time_number(HY_WEAK_INT, hy_ir_value(e, hy_weak_int(0))));
    return HY_FAILED;
  }
  if (sequence->kind == HY_GRID) {
    HyObject *items = HY_NEW(&e->pass.arena, HyObject, sequence->items.count);
    for (int axis = 0; axis < sequence->items.count; axis++)
      items[axis] =
          open_counted(e, loop, HY_HYBRID_FOR, grid_name(e, loop->node->a, axis), sequence->items.items[axis]);
    return hy_grid_item(e, sequence, items);
  }
  if (sequence->kind == HY_RANGE && sequence->step.known && sequence->step.integer && !sequence->is_reversed)
    return open_part(e, loop, sequence->op, name, sequence->start, sequence->stop, sequence->step.integer);
  HyObject length = hy_sequence_length(e, sequence);
  return hy_sequence_item(e, sequence, open_counted(e, loop, sequence->op, name, length));
}

static HyObject goes_on(HyEmitter *e, const HyLoop *loop) {
  return hy_do_not(e, hy_load_cell(e, loop->is_stopped, HY_WEAK_BOOL));
}

static void run_body(HyEmitter *e, HyLoop *loop, const HyObject *item, HyExit *exit) {
  HyScope scope;
  hy_enter_scope(e, &scope, loop);
  if (item)
    hy_unpack_target(e, loop->node->a, *item, hy_bind_loop_variable);
  hy_run_statements(e, loop->node->c, exit);
  hy_leave_scope(e);
  e->pass.node = loop->node;
}

static void run_iteration(HyEmitter *e, HyLoop *loop, HyObject item) {
  HyObject condition = loop->is_stopped.ptr ? goes_on(e, loop) : HY_NONE;
  HyArm *arms = loop->is_stopped.ptr ? hy_open_if(e) : NULL;
  run_body(e, loop, &item, HY_NEW(&e->pass.arena, HyExit, 1));
  if (arms)
    hy_close_if(e, arms, condition);
}

static void start_guarded(HyEmitter *e, HyLoop *loop) {
  const HyNode *node = e->pass.node = loop->node;
  loop->is_guarded = true;
  if (node->has_break || node->has_return || node->kind == HY_NODE_WHILE)
    loop->is_stopped = hy_declare_cell(e, NULL, "is_stopped", HY_WEAK_BOOL);
  if (node->has_break && node->otherwise)
    loop->is_broken = hy_declare_cell(e, NULL, "is_broken", HY_WEAK_BOOL);
}

/* False if its condition is always true. */
static bool run_while(HyEmitter *e, HyLoop *loop) {
  HyObject round = open_counted(e, loop, HY_HYBRID_SERIAL, "round", hy_weak_int(ROUNDS));
  hy_set_flag(hy_owner(round.ir), HY_ENDLESS);
  HyObject length = hy_do(e, HY_DO_SHIFT_LEFT, hy_weak_int(FIRST_ROUND), hy_do(e, HY_DO_ADD, round, round));
  open_counted(e, loop, HY_HYBRID_SERIAL, "while", hy_do_select(e, goes_on(e, loop), length, hy_weak_int(0)));
  HyObject is_running = goes_on(e, loop);
  HyArm *running = hy_open_if(e);
  HyScope scope;
  hy_enter_scope(e, &scope, loop);
  HyObject condition = hy_evaluate_truth(e, loop->node->b);
  hy_leave_scope(e);
  condition = hy_failed(condition) ? hy_unknown_truth(e) : condition;
  bool is_always = condition.known == HY_AT_COMPILE_TIME && condition.integer;
  HyArm *arms = hy_open_if(e);
  if (condition.known != HY_AT_COMPILE_TIME || condition.integer)
    run_body(e, loop, NULL, HY_NEW(&e->pass.arena, HyExit, 1));
  hy_open_else(e, arms, HY_NONE);
  hy_store_cell(e, loop->is_stopped, hy_weak_bool(true));
  /* With no store to its flag, a loop that does nothing for ever would be dropped as dead. */
  bool has_no_exit = is_always && !loop->node->has_break && !loop->node->has_return;
  hy_close_else(e, arms, has_no_exit ? is_running : condition, HY_NONE);
  hy_close_if(e, running, is_running);
  return !is_always;
}

static void run_else(HyEmitter *e, const HyLoop *loop, HyExit *exit) {
  if (!loop->is_broken.ptr) {
    hy_run_statements(e, loop->node->otherwise, exit);
    return;
  }
  HyObject is_broken = hy_load_cell(e, loop->is_broken, HY_WEAK_BOOL);
  HyExit *exits = HY_NEW(&e->pass.arena, HyExit, 2);
  HyArm *arms = hy_open_if(e);
  hy_open_else(e, arms, HY_NONE);
  hy_run_statements(e, loop->node->otherwise, &exits[1]);
  hy_close_arm(e, &arms[1], HY_NONE);
  hy_join_exits(e, is_broken, arms, exits, exit);
}

/* What follows a guarded loop: passing on a `return` from inside it, and its `else`. */
static void finish_guarded(HyEmitter *e, const HyLoop *loop, bool can_end, HyExit *exit) {
  MlirValue flag = loop->node->has_return ? e->pass.frame->has_returned : HY_NO_VALUE;
  if (!can_end && !loop->node->has_break) {
    exit->how = HY_RAISES;
    if (flag.ptr)
      hy_leave_for_result(e, exit);
    return;
  }
  if (!flag.ptr) {
    run_else(e, loop, exit);
    return;
  }
  HyObject has_returned = hy_load_cell(e, flag, HY_WEAK_BOOL);
  HyExit *exits = HY_NEW(&e->pass.arena, HyExit, 2);
  HyArm *arms = hy_open_if(e);
  hy_leave_for_result(e, &exits[0]);
  hy_open_else(e, arms, HY_NONE);
  run_else(e, loop, &exits[1]);
  hy_close_arm(e, &arms[1], HY_NONE);
  hy_join_exits(e, has_returned, arms, exits, exit);
}

/* An unrolled loop with a run-time jump, and a grid of no axes, count as run-time loops although no operation shows it.
 */
static void run_guarded(HyEmitter *e, HyLoop *loop, const HySequence *sequence, int copies, HyExit *exit) {
  HyPassState *pass = &e->pass;
  MlirBlock block = pass->builder.block;
  HyPath *path = pass->path;
  int counters = pass->counters.count;
  bool can_end = true;
  start_guarded(e, loop);
  if (loop->node->kind == HY_NODE_WHILE) {
    can_end = run_while(e, loop);
  } else if (copies < 0) {
    HyObject item = open_sequence(e, loop, sequence);
    pass->loop_depth += pass->loop_depth == loop->loop_depth;
    run_iteration(e, loop, item);
  }
  pass->loop_depth += copies >= 0;
  for (int i = 0; i < copies && !pass->is_stopped; i++) {
    pass->path = hy_child_path(e, loop->node, i);
    run_iteration(e, loop, hy_sequence_item(e, sequence, hy_weak_int(i)));
    pass->path = path;
  }
  pass->builder.block = block;
  pass->loop_depth = loop->loop_depth;
  pass->counters.count = counters;
  hy_end_loop_assignments(e, loop);
  finish_guarded(e, loop, can_end, exit);
}

static void unroll(HyEmitter *e, HyLoop *loop, const HySequence *sequence, int copies, HyExit *exit) {
  HyPath *path = e->pass.path;
  for (int i = 0; i < copies && exit->how == HY_FALLS_THROUGH && loop->jump != HY_NODE_BREAK && !e->pass.is_stopped;
       i++) {
    e->pass.path = hy_child_path(e, loop->node, i);
    loop->jump = HY_NODE_PASS;
    HyObject item = hy_sequence_item(e, sequence, hy_weak_int(i));
    run_body(e, loop, &item, exit);
    e->pass.path = path;
    if (loop->jump != HY_NODE_PASS || exit->how == HY_MAY_RETURN)
      exit->how = HY_FALLS_THROUGH;
  }
  if (loop->jump != HY_NODE_BREAK)
    hy_run_statements(e, loop->node->otherwise, exit);
}

/* How many copies of the body an unrolled sequence makes; -1 after an error. */
static int count_copies(HyEmitter *e, const HyNode *node, const HySequence *sequence) {
  int64_t count = 0;
  if (!hy_as_constant(e, hy_sequence_length(e, sequence), "the length of a loop over a tuple", &count))
    return -1;
  if (count >= 0 && count <= HY_MAX_STATEMENTS - e->pass.statements)
    return (int)count;
  hy_give_up(e, node->b, "unrolling this would pass the limit of 100,000 statements; use range");
  return -1;
}

void hy_run_loop(HyEmitter *e, const HyNode *node, HyExit *exit) {
  HyPassState *pass = &e->pass;
  HyLoop *loop = HY_NEW(&pass->arena, HyLoop, 1);
  const HySequence *sequence = node->kind == HY_NODE_FOR ? hy_read_sequence(e, node->b, &loop->arrays) : NULL;
  int copies = sequence && sequence->is_unrolled ? count_copies(e, node, sequence) : -1;
  sequence = sequence && sequence->is_unrolled && copies < 0 ? NULL : sequence;
  loop->node = node;
  loop->slot = hy_path_slot(e, pass->path, node, sizeof *loop->slot);
  loop->loop_depth = pass->loop_depth;
  loop->branch_depth = pass->branch_depth;
  loop->trail_mark = pass->trail.count;
  hy_declare_lasting(e, loop);
  if (copies >= 0 && !loop->slot->has_run_time_jump)
    unroll(e, loop, sequence, copies, exit);
  else
    run_guarded(e, loop, sequence, copies, exit);
}
