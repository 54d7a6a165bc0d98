/* `for` statements. */
#include "python-frontend-c/emit/emitter.h"

#include <string.h>

typedef struct Range {
  HyObject start, stop, step;
} Range;

static HyObject unknown_index(HyEmitter *e) {
  return hy_run_time_number(HY_WEAK_INT, hy_ir_value(e, hy_weak_int(0)));
}

static bool read_range(HyEmitter *e, const HyObjects *arguments, Range *range) {
  int count = arguments->count;
  if (count > 1 && arguments->items[0].is_huge)
    hy_adopt_type(e, hy_must_fit(arguments->items[0]), HY_WEAK_INT); /* Only a stop or a step may saturate. */
  range->start = count > 1 ? hy_as_index(e, arguments->items[0], "a loop bound") : hy_weak_int(0);
  range->stop = hy_as_index(e, arguments->items[count > 1], "a loop bound");
  range->step = count > 2 ? hy_as_index(e, arguments->items[2], "a loop's step") : hy_weak_int(1);
  if (hy_failed(range->start) || hy_failed(range->stop) || hy_failed(range->step))
    return false;
  if (range->step.varies)
    hy_ask_to_specialise(e, &range->step);
  if (range->step.varies)
    hy_refuse(e, hy_node_of(e, &range->step),
              "a loop's step must be constant: it cannot depend on tensor data or on "
              "an outer loop");
  else if (range->step.known == HY_AT_COMPILE_TIME && !range->step.integer)
    hy_refuse(e, hy_node_of(e, &range->step), "a loop's step cannot be 0");
  else
    return true;
  return false;
}

/* Opens a loop with a constant step and gives its variable. */
static HyObject open_loop(HyEmitter *e, const char *op_name, const char *name, const Range *range) {
  MlirValue bounds[] = {hy_ir_value(e, range->start), HY_NO_VALUE};
  bounds[1] = hy_ir_value(e, range->stop);
  HyBuilder b = hy_here_named(e, name);
  HyOpParts parts = {.operands = {bounds, 2},
                     .attributes = HY_ATTRS({HY_ATTR_STEP, hy_i64_attr(&b, range->step.integer)}),
                     .regions = 1};
  e->pass.builder.block = hy_add_block(hy_build(&b, op_name, parts), 0, HY_TYPES(hy_index_type(&b)));
  e->pass.loop_depth++;
  e->pass.effects++;
  HyObject variable = hy_run_time_number(HY_WEAK_INT, mlirBlockGetArgument(e->pass.builder.block, 0));
  HyInterval start = hy_interval_of(range->start);
  HyInterval stop = hy_interval_of(range->stop);
  if (range->step.integer > 0 && start.low < stop.high)
    variable.interval = (HyInterval){start.low, stop.high - 1};
  else if (range->step.integer < 0 && start.high > stop.low)
    variable.interval = (HyInterval){stop.low + 1, start.high};
  return variable;
}

/* The distance between the bounds is unsigned, as it may not fit an int64. */
static HyObject count_trips(HyEmitter *e, HyObject start, HyObject stop, HyObject step) {
  HyObject one = hy_weak_int(1);
  HyObject ascends = hy_do_test(e, step, HY_GREATER, 0);
  HyObject low = hy_do_select(e, ascends, start, stop);
  HyObject high = hy_do_select(e, ascends, stop, start);
  HyObject stride = hy_cast_number(e, hy_do_select(e, ascends, step, hy_do_negate(e, step)), hy_typed(HY_UINT64));
  HyObject reach = hy_cast_number(e, hy_do(e, HY_DO_SUBTRACT, hy_do(e, HY_DO_SUBTRACT, high, low), one), stride.type);
  HyObject trips = hy_do(e, HY_DO_ADD, hy_cast_number(e, hy_do(e, HY_DO_DIVIDE, reach, stride), HY_WEAK_INT), one);
  return hy_do_select(e, hy_do_compare(e, HY_LESS, low, high), trips, hy_weak_int(0));
}

/* A step that comes from a parameter or a size is known only at run time, so that loop counts its iterations. */
static HyObject open_range(HyEmitter *e, const char *op_name, const char *name, Range *range) {
  if (range->step.known && range->step.integer)
    return open_loop(e, op_name, name, range);
  HyObject step =
      hy_guard(e, hy_do_test(e, range->step, HY_NOT_EQUAL, 0), "ValueError", "a loop's step cannot be 0", range->step);
  HyObject trips = count_trips(e, range->start, range->stop, step);
  HyObject trip = open_loop(e, op_name, name, &(Range){hy_weak_int(0), trips, hy_weak_int(1)});
  HyObject variable = hy_do(e, HY_DO_ADD, range->start, hy_do(e, HY_DO_MULTIPLY, trip, step));
  variable.influence = NULL;
  return variable;
}

static const char *variable_name(const HyNode *target) {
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

static HyObject open_grid(HyEmitter *e, const HyNode *loop, const HyObject *shape) {
  if (shape->kind != HY_OBJECT_TUPLE)
    return hy_refuse_object(e, shape, "a tuple of sizes");
  if (shape->count > HY_MAX_NESTING)
    return hy_refuse(e, hy_node_of(e, shape), "a grid has at most %d axes", HY_MAX_NESTING);
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, shape->count);
  for (int axis = 0; axis < shape->count; axis++) {
    items[axis] = hy_as_index(e, shape->items[axis], "a loop bound");
    if (hy_failed(items[axis]))
      return HY_FAILED;
  }
  e->pass.node = loop;
  for (int axis = 0; axis < shape->count; axis++)
    items[axis] =
        open_loop(e, HY_HYBRID_FOR, grid_name(e, loop->a, axis), &(Range){hy_weak_int(0), items[axis], hy_weak_int(1)});
  return hy_make_tuple(e, items, shape->count);
}

static void run_body(HyEmitter *e, const HyNode *loop, HyObject value, int loop_count, HyExit *exit) {
  HyScope scope;
  hy_enter_scope(e, &scope, loop);
  scope.loop_count = loop_count;
  hy_unpack_target(e, loop->a, value, hy_bind_loop_variable);
  hy_run_statements(e, loop->c, exit);
  hy_leave_scope(e);
}

/* With no iterator, the header had an error: the body is still checked, in a loop that stands for any. */
static void run_at_run_time(HyEmitter *e, const HyNode *loop, const HyIntrinsic *iterator, const HyObjects *arguments) {
  HyPassState *pass = &e->pass;
  MlirBlock outer_block = pass->builder.block;
  int outer_depth = pass->loop_depth;
  int mark = pass->trail.count;
  HyObject value = HY_FAILED;
  Range *range = HY_NEW(&pass->arena, Range, 1);
  if (iterator && strcmp(iterator->name, "grid") == 0) {
    value = open_grid(e, loop, &arguments->items[0]);
  } else if (iterator && read_range(e, arguments, range)) {
    pass->node = loop;
    value = open_range(e, iterator->op, variable_name(loop->a), range);
  }
  if (hy_failed(value))
    open_loop(e, HY_HYBRID_FOR, "_", &(Range){hy_weak_int(0), unknown_index(e), hy_weak_int(1)});
  int loop_count = pass->loop_depth - outer_depth;
  pass->loop_depth += !loop_count; /* A grid of no axes runs once, but its body is checked as any loop's is. */
  if (pass->loop_depth > 2 * HY_MAX_NESTING)
    hy_give_up(e, loop, "loops are nested deeper than the limit of 200 after inlining");
  HyExit *exit = HY_NEW(&pass->arena, HyExit, 1);
  run_body(e, loop, value, pass->loop_depth - outer_depth, exit);
  pass->builder.block = outer_block;
  pass->loop_depth = outer_depth;
  HyArm *arms = HY_NEW(&pass->arena, HyArm, 2);
  arms[0].changes = hy_undo_assignments(e, mark);
  HyObject runs = hy_unknown_truth(e);
  hy_merge_assignments(e, arms, &runs, false);
}

/* Runs a copy of the body for each item of `items`, or, if that is NULL, for each of `count` steps from `start`. */
static void unroll(HyEmitter *e, const HyNode *loop, const HyObject *items, const int64_t *start_and_step, int count,
                   HyExit *exit) {
  HyPath *path = e->pass.path;
  for (int i = 0; i < count && exit->how == HY_FALLS_THROUGH && !e->pass.is_stopped; i++) {
    e->pass.path = hy_child_path(e, loop, i);
    run_body(e, loop, items ? items[i] : hy_weak_int((int64_t)(start_and_step[0] + ((__int128)i * start_and_step[1]))),
             0, exit);
    e->pass.path = path;
  }
  if (exit->how == HY_MAY_RETURN) {
    exit->result = hy_refuse_type(e, loop, "'return' cannot stand under a run-time condition inside a loop");
    exit->how = HY_RETURNS;
  }
}

static bool run_const_range(HyEmitter *e, const HyNode *loop, const HyObjects *arguments, HyExit *exit) {
  int64_t bounds[3] = {0, 0, 1};
  for (int i = 0; i < arguments->count; i++)
    if (!hy_as_constant(e, arguments->items[i], "a bound of const_range", &bounds[arguments->count == 1 ? 1 : i]))
      return false;
  int64_t step = bounds[2];
  if (!step) {
    hy_refuse(e, hy_node_of(e, &arguments->items[2]), "a loop's step cannot be 0");
    return false;
  }
  __int128 count = ((__int128)bounds[1] - bounds[0] + step - (step > 0 ? 1 : -1)) / step;
  if (count > HY_MAX_STATEMENTS - e->pass.statements)
    hy_give_up(e, loop->b, "unrolling this would pass the limit of 100,000 statements; use range");
  else
    unroll(e, loop, NULL, (int64_t[]){bounds[0], step}, count > 0 ? (int)count : 0, exit);
  return true;
}

static bool run_over_tuple(HyEmitter *e, const HyNode *loop, HyExit *exit) {
  HyObject tuple = hy_evaluate(e, loop->b);
  if (tuple.kind == HY_OBJECT_TUPLE)
    unroll(e, loop, tuple.items, NULL, tuple.count, exit);
  else if (tuple.kind == HY_OBJECT_TENSOR)
    hy_refuse(e, loop->b, "cannot loop over a tensor; loop over range(len(%s)) and index it", hy_spell(e, &tuple));
  else
    hy_refuse_object(e, &tuple, "range, grid or a tuple");
  return tuple.kind == HY_OBJECT_TUPLE;
}

void hy_run_loop(HyEmitter *e, const HyNode *loop, HyExit *exit) {
  e->pass.node = loop->b;
  HyObject callee = loop->b->kind == HY_NODE_CALL ? hy_evaluate_callee(e, loop->b->a) : HY_NONE;
  const HyIntrinsic *iterator =
      callee.kind == HY_OBJECT_INTRINSIC && callee.intrinsic->use == HY_FOR_LOOP ? callee.intrinsic : NULL;
  HyObjects arguments = {0};
  if (!iterator && run_over_tuple(e, loop, exit))
    return;
  if (iterator && !hy_intrinsic_arguments(e, iterator, loop->b, &arguments))
    iterator = NULL;
  if (iterator && !iterator->op && run_const_range(e, loop, &arguments, exit))
    return;
  run_at_run_time(e, loop, iterator && iterator->op ? iterator : NULL, &arguments);
}
