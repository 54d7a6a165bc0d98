/* Statements other than loops. */
#include "python-frontend-c/arrays/array.h"

#include <string.h>

HyObject hy_rows_of(HyEmitter *e, HyObject array, int count) {
  if (hy_failed(hy_as_array(e, array)))
    return HY_FAILED;
  hy_keep_in_memory(e, array.tensor);
  hy_demand_same_size(e, array.tensor->sizes[0], hy_weak_int(count), "cannot unpack {} items into {} names");
  HyObject *rows = HY_NEW(&e->pass.arena, HyObject, count);
  for (int i = 0; i < count; i++)
    rows[i] = hy_row_at(e, array.tensor, hy_weak_int(i));
  return hy_make_tuple(e, rows, count);
}

/* The tuple with one item for each of `count` targets, of which one has a star. */
static HyObject with_rest_packed(HyEmitter *e, HyObject tuple, int star, int count) {
  if (tuple.kind != HY_OBJECT_TUPLE || tuple.count < count - 1)
    return hy_refuse_object(e, &tuple, hy_format(&e->pass.arena, "a tuple of at least %d", count - 1));
  int rest = tuple.count - count + 1;
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, count);
  for (int i = 0; i < count; i++)
    items[i] = i == star ? hy_make_tuple(e, tuple.items + star, rest) : tuple.items[i < star ? i : i + rest - 1];
  return hy_make_tuple(e, items, count);
}

void hy_unpack_target(HyEmitter *e, const HyNode *target, HyObject value,
                      void (*assign)(HyEmitter *, const HyNode *, HyObject)) {
  if (target->kind == HY_NODE_STARRED) {
    hy_unpack_target(e, target->a, value, assign);
    return;
  }
  if (target->kind != HY_NODE_TUPLE) {
    assign(e, target, value);
    return;
  }
  int count = 0, star = -1;
  for (const HyNode *item = target->a; item; item = item->next, count++)
    star = item->kind == HY_NODE_STARRED ? count : star;
  value = star < 0 ? value : with_rest_packed(e, value, star, count);
  value = hy_is_array(&value) ? hy_rows_of(e, value, count) : value;
  if (!hy_failed(value) && (value.kind != HY_OBJECT_TUPLE || value.count != count))
    value = hy_refuse(e, target, "cannot unpack %s into %d name%s", hy_describe_object(&e->pass.arena, &value), count,
                      count == 1 ? "" : "s");
  int position = 0;
  for (const HyNode *item = target->a; item && hy_spend(e, 1); item = item->next)
    hy_unpack_target(e, item, hy_failed(value) ? value : value.items[position++], assign);
}

/* The view that a store goes to. */
static HyObject evaluate_target(HyEmitter *e, const HyNode *target) {
  if (target->kind == HY_NODE_ATTRIBUTE)
    return hy_refuse(e, target, "cannot assign to an attribute%s",
                     strcmp(target->text, "shape") ? "; store to its elements, as in z.real[:] = x"
                                                   : "; write x = x.reshape(...)");
  return hy_evaluate_place(e, target);
}

static void store(HyEmitter *e, const HyTensor *place, HyObject value) {
  if (place->rank)
    hy_store_array(e, place, value);
  else
    hy_store_at(e, place, NULL, value);
}

static void assign(HyEmitter *e, const HyNode *target, HyObject value) {
  e->pass.node = target;
  if (target->kind == HY_NODE_NAME) {
    hy_assign_variable(e, target, value);
    return;
  }
  HyObject place = evaluate_target(e, target);
  if (!hy_failed(place))
    store(e, place.tensor, value);
}

static void run_assignment(HyEmitter *e, const HyNode *node) {
  if (node->a->kind == HY_NODE_NAME)
    e->pass.tensor_name = node->a->text;
  HyObject value = hy_evaluate(e, node->b);
  if (node->a->kind == HY_NODE_NAME && !node->a->next)
    value = hy_reuse_array(e, node->a, value);
  for (const HyNode *target = node->a; target; target = target->next)
    hy_unpack_target(e, target, value, assign);
}

/* An array is changed in place, whatever other names it has. */
static void run_augmented(HyEmitter *e, const HyNode *node) {
  bool is_name = node->a->kind == HY_NODE_NAME;
  HyObject place = is_name ? hy_evaluate(e, node->a) : evaluate_target(e, node->a);
  HyObject old = place.kind == HY_OBJECT_TENSOR && !place.tensor->rank ? hy_as_scalar(e, place) : place;
  HyObject operand = hy_evaluate(e, node->b);
  HyObject value =
      hy_subset_refuses_update(e, node, &old, &operand) ? HY_FAILED : hy_apply_binary(e, node->op, old, operand);
  value.node = NULL;
  if (place.kind == HY_OBJECT_TENSOR)
    store(e, place.tensor, value);
  else if (is_name)
    hy_assign_variable(e, node->a, value);
}

static bool is_outside_name(const HyEmitter *e, const HyNode *node, const char *name) {
  return node->kind == HY_NODE_NAME && strcmp(node->text, name) == 0 && !hy_is_local(e, node->text);
}

static bool is_debugging_call(const HyEmitter *e, const HyNode *node) {
  if (node->kind != HY_NODE_CALL)
    return false;
  const HyNode *callee = node->a;
  return is_outside_name(e, callee, "print") || is_outside_name(e, callee, "breakpoint") ||
         (callee->kind == HY_NODE_ATTRIBUTE && strcmp(callee->text, "set_trace") == 0);
}

static void run_expression(HyEmitter *e, const HyNode *node) {
  if (e->request->report_types && is_debugging_call(e, node))
    return;
  if (node->kind == HY_NODE_CALL && is_outside_name(e, node->a, "print"))
    hy_run_print(e, node);
  else
    hy_evaluate(e, node);
}

static bool is_annotation(const HyNode *item) {
  HyObject callee;
  return item->kind == HY_NODE_CALL && (item->a->kind == HY_NODE_NAME || item->a->kind == HY_NODE_ATTRIBUTE) &&
         hy_find_intrinsic(item->a->text, false, &callee) && callee.kind == HY_OBJECT_INTRINSIC &&
         callee.intrinsic->use == HY_FOR_WITH;
}

static void run_with(HyEmitter *e, const HyNode *node, HyExit *exit) {
  for (const HyNode *item = node->a; item; item = item->next)
    if (!is_annotation(item))
      hy_refuse_type(e, item, "'with' takes only attr(...) or block_realize(...) in a kernel");
  hy_run_statements(e, node->b, exit);
}

static void refuse_statement(HyEmitter *e, const HyNode *node) {
  if (e->request->report_types && strcmp(node->text, "import") == 0)
    return; /* For a debugger. */
  hy_refuse_type(e, node, "'%s' is not supported in a kernel%s", node->text, hy_advice_for(node->text));
  e->pass.frame->has_skipped_code = true;
}

/* Runs the statements only where the function has not returned. */
static void run_unless_returned(HyEmitter *e, const HyNode *first, HyExit *exit) {
  HyArm *arms = HY_NEW(&e->pass.arena, HyArm, 2);
  HyExit *exits = HY_NEW(&e->pass.arena, HyExit, 2);
  exits[0] = (HyExit){HY_RETURNS, .result = exit->result};
  for (int side = 0; side < 2; side++) {
    hy_open_arm(e, &arms[side]);
    hy_run_statements(e, first, &exits[side]);
    hy_close_arm(e, &arms[side], HY_NONE);
  }
  e->pass.node = first;
  hy_join_exits(e, exit->has_returned, arms, exits, exit);
}

/* Gives the statement to run next. When the first arm returns, those after the `if` become part of the second. */
static const HyNode *run_if(HyEmitter *e, const HyNode *node, HyExit *exit) {
  const HyNode *rest = node->next;
  HyObject condition = hy_evaluate_truth(e, node->a);
  while (condition.known == HY_AT_COMPILE_TIME && !condition.integer && node->c && node->c->kind == HY_NODE_IF &&
         !node->c->next && !node->c->has_too_many_operators) {
    node = node->c;
    condition = hy_evaluate_truth(e, node->a);
  }
  if (hy_failed(condition))
    condition = hy_unknown_truth(e);
  if (condition.known == HY_AT_COMPILE_TIME) {
    hy_run_statements(e, condition.integer ? node->b : node->c, exit);
    return rest;
  }
  HyArm *arms = HY_NEW(&e->pass.arena, HyArm, 2);
  HyExit *exits = HY_NEW(&e->pass.arena, HyExit, 2);
  for (int side = 0; side < 2; side++) {
    hy_open_arm(e, &arms[side]);
    hy_run_statements(e, side ? node->c : node->b, &exits[side]);
    if (side && exits[0].how == HY_RETURNS)
      hy_run_statements(e, rest, &exits[side]);
    hy_close_arm(e, &arms[side], HY_NONE);
  }
  e->pass.node = node;
  hy_join_exits(e, condition, arms, exits, exit);
  return exits[0].how == HY_RETURNS ? NULL : rest;
}

static const HyNode *run_statement(HyEmitter *e, const HyNode *node, HyExit *exit) {
  if (hy_subset_refuses_statement(e, node))
    return node->next;
  switch (node->kind) {
  case HY_NODE_IF:
    return run_if(e, node, exit);
  case HY_NODE_FOR:
  case HY_NODE_WHILE:
    hy_run_loop(e, node, exit);
    break;
  case HY_NODE_WITH:
    run_with(e, node, exit);
    break;
  case HY_NODE_RAISE:
    hy_run_raise(e, node, exit);
    break;
  case HY_NODE_RETURN:
  case HY_NODE_BREAK:
  case HY_NODE_CONTINUE:
    hy_run_jump(e, node, exit);
    break;
  case HY_NODE_ASSIGN:
    run_assignment(e, node);
    break;
  case HY_NODE_AUGMENT:
    run_augmented(e, node);
    break;
  case HY_NODE_ASSERT:
    hy_run_assertion(e, node, exit);
    break;
  case HY_NODE_EVALUATE:
    run_expression(e, node->a);
    break;
  case HY_NODE_HOST:
    refuse_statement(e, node);
    break;
  default:
    break;
  }
  return node->next;
}

void hy_run_statements(HyEmitter *e, const HyNode *first, HyExit *exit) {
  HyPassState *pass = &e->pass;
  for (const HyNode *node = first; node && exit->how < HY_RETURNS;) {
    pass->node = node;
    if (node->has_too_many_operators)
      hy_give_up(e, node, "this statement is past the limit of 10,000 operators in one expression");
    if (!hy_spend(e, 1))
      return;
    if (exit->how == HY_MAY_RETURN) {
      run_unless_returned(e, node, exit);
      return;
    }
    if (++pass->statements > HY_MAX_STATEMENTS)
      hy_give_up(e, node, "the kernel is past the limit of 100,000 statements after inlining and unrolling");
    pass->tensor_name = "tensor";
    pass->first_half = HY_FAILED;
    node = run_statement(e, node, exit);
  }
}
