/* Statements other than loops. */
#include "python-frontend-c/emit/emitter.h"

#include <string.h>

void hy_unpack_target(HyEmitter *e, const HyNode *target, HyObject value,
                      void (*assign)(HyEmitter *, const HyNode *, HyObject)) {
  if (target->kind == HY_NODE_STARRED) {
    hy_unpack_target(e, target->a, HY_FAILED, assign);
    return;
  }
  if (target->kind != HY_NODE_TUPLE) {
    assign(e, target, value);
    return;
  }
  for (const HyNode *item = target->a; item; item = item->next)
    if (item->kind == HY_NODE_STARRED)
      value = hy_refuse_type(e, item, "a starred target is not supported in a kernel; take a slice of the tuple");
  int count = hy_list_length(target->a);
  if (!hy_failed(value) && (value.kind != HY_OBJECT_TUPLE || value.count != count))
    value = hy_refuse(e, target, "cannot unpack %s into %d name%s", hy_describe_object(&e->pass.arena, &value), count,
                      count == 1 ? "" : "s");
  int position = 0;
  for (const HyNode *item = target->a; item && hy_spend(e, 1); item = item->next)
    hy_unpack_target(e, item, hy_failed(value) ? value : value.items[position++], assign);
}

static bool evaluate_element(HyEmitter *e, const HyNode *target, HyElement *element) {
  if (target->kind == HY_NODE_ATTRIBUTE) {
    hy_refuse(e, target, "cannot assign to an attribute");
    return false;
  }
  HyObject place = hy_evaluate_place(e, target);
  if (hy_failed(place))
    return false;
  if (place.kind != HY_OBJECT_TENSOR || !place.tensor->is_view) {
    hy_refuse(e, target, "cannot assign to an item of a tuple or list; for values that change, use allocate");
    return false;
  }
  int rank = place.tensor->rank;
  if (rank)
    hy_refuse(e, target, "cannot store to a whole view; a kernel works on single elements, so this needs %d more %s",
              rank, rank == 1 ? "index" : "indices");
  else
    *element = hy_element_of(e, place.tensor);
  return !rank;
}

static void assign(HyEmitter *e, const HyNode *target, HyObject value) {
  HyElement element;
  e->pass.node = target;
  if (target->kind == HY_NODE_NAME)
    hy_assign_variable(e, target, value);
  else if (evaluate_element(e, target, &element))
    hy_store_element(e, element, value);
}

static void run_assignment(HyEmitter *e, const HyNode *node) {
  if (node->a->kind == HY_NODE_NAME)
    e->pass.tensor_name = node->a->text;
  HyObject value = hy_evaluate(e, node->b);
  for (const HyNode *target = node->a; target; target = target->next)
    hy_unpack_target(e, target, value, assign);
}

static void run_augmented(HyEmitter *e, const HyNode *node) {
  HyElement element = {0};
  HyObject old = HY_FAILED;
  if (node->a->kind == HY_NODE_NAME) {
    old = hy_evaluate(e, node->a);
  } else if (evaluate_element(e, node->a, &element)) {
    old = hy_load_element(e, element);
    old.node = node->a;
    old.source = e->pass.frame->function->source;
  }
  HyObject operand = hy_evaluate(e, node->b);
  /* The target cannot be cast, so the operand is the one to change. */
  if (old.kind == HY_OBJECT_NUMBER && operand.kind == HY_OBJECT_NUMBER && !old.type.is_weak && !operand.type.is_weak &&
      old.type.dtype != operand.type.dtype)
    operand =
        hy_refuse(e, node->b, "cannot apply '%s=' to %s and %s; write %s(%s)", hy_operator_text(node->op),
                  hy_type_name(old.type), hy_type_name(operand.type), hy_type_name(old.type), hy_spell(e, &operand));
  HyObject value = hy_apply_binary(e, node->op, old, operand);
  value.node = NULL;
  if (element.storage)
    hy_store_element(e, element, value);
  else if (node->a->kind == HY_NODE_NAME)
    hy_assign_variable(e, node->a, value);
}

/* What is not a constant string is shown as it was written. */
static const char *assertion_message(HyEmitter *e, const HyNode *node) {
  enum { LONGEST = 1000 };
  const HyNode *shown = node->b ? node->b : node->a;
  bool may_be_text = node->b && (shown->kind == HY_NODE_STRING || shown->kind == HY_NODE_NAME);
  HyObject given = may_be_text ? hy_evaluate(e, shown) : HY_NONE;
  if (given.kind == HY_OBJECT_STRING)
    return given.text;
  const char *text = e->pass.frame->function->source->text + shown->start;
  int length = shown->end - shown->start;
  if (length > LONGEST)
    return "assertion failed";
  return hy_format(&e->pass.arena, "%s%.*s", node->b ? "" : "assertion failed: ", length, text);
}

/* In the message of a check, `{}` stands for a value. */
static const char *with_braces_doubled(HyEmitter *e, const char *text) {
  size_t length = strlen(text);
  char *doubled = hy_alloc(&e->pass.arena, (2 * length) + 1);
  for (size_t i = 0, written = 0; i < length; i++) {
    doubled[written++] = text[i];
    if (text[i] == '{' || text[i] == '}')
      doubled[written++] = text[i];
  }
  hy_spend(e, (int64_t)length / 64);
  return doubled;
}

static void run_assertion(HyEmitter *e, const HyNode *node, HyExit *exit) {
  HyObject holds = hy_evaluate_truth(e, node->a);
  if (hy_failed(holds))
    return;
  const char *message = assertion_message(e, node);
  /* One about a rank or a dtype that is sure to fail is the error, rather than whatever it was there to prevent. */
  if (holds.known == HY_AT_COMPILE_TIME && !holds.integer && !e->pass.loop_depth && !e->pass.branch_depth)
    *exit = (HyExit){HY_RETURNS, .result = hy_refuse_as(e, "AssertionError", "%s", message)};
  else
    hy_demand(e, holds, "AssertionError", with_braces_doubled(e, message), NULL);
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
  bool is_ellipsis = node->kind == HY_NODE_UNSUPPORTED && strcmp(node->text, "ellipses") == 0;
  if (!is_ellipsis && !(e->request->report_types && is_debugging_call(e, node)))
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

static void run_return(HyEmitter *e, const HyNode *node, HyExit *exit) {
  const HyFrame *frame = e->pass.frame;
  HyObject result = node->a ? hy_evaluate(e, node->a) : HY_NONE;
  if (e->pass.loop_depth > frame->loop_depth)
    result = hy_refuse_type(e, node, "'return' cannot stand inside a loop");
  else if (!frame->caller && !hy_check_returned(e, &result))
    result = HY_FAILED;
  exit->how = HY_RETURNS;
  exit->result = result;
}

static void refuse_statement(HyEmitter *e, const HyNode *node) {
  static const char *const hints[][2] = {
      {"while", "; use a 'for' loop to an upper bound, with an 'if' inside"},
      {"break", "; keep a flag, and test it with 'if'"},
      {"continue", "; put the rest of the body under an 'if'"},
      {"raise", "; use 'assert'"},
      {"def", "; define the helper outside the kernel"},
  };
  if (e->request->report_types && strcmp(node->text, "import") == 0)
    return; /* For a debugger. */
  const char *hint = "";
  for (int i = 0; i < HY_COUNT(hints); i++)
    if (strcmp(hints[i][0], node->text) == 0)
      hint = hints[i][1];
  hy_refuse_type(e, node, "'%s' is not supported in a kernel%s", node->text, hint);
  e->pass.frame->has_skipped_code = true;
}

/* A stand-in, of the same types, for the result on a path that has not returned. */
static HyObject placeholder_for(HyEmitter *e, const HyObject *result) {
  HyObjects numbers = {0};
  hy_collect_numbers(e, result, &numbers);
  HY_EACH (number, numbers)
    *number = hy_small_number(number->type, 0);
  const HyObject *next = numbers.items;
  return hy_replace_numbers(e, result, &next);
}

static void check_results_agree(HyEmitter *e, HyExit *exits) {
  const HyObject *a = &exits[0].result;
  const HyObject *b = &exits[1].result;
  if (hy_failed(*a) || hy_failed(*b) || hy_same_arrangement(a, b))
    return;
  const char *first = hy_describe_object(&e->pass.arena, a);
  const char *second = hy_describe_object(&e->pass.arena, b);
  exits[0].result = hy_refuse_type(e, NULL,
                                   "the function returns %s on one side of this run-time condition and %s on "
                                   "the other; only numbers may differ",
                                   first, strcmp(first, second) == 0 ? "another" : second);
}

/* Joins two closed arms. Whether they returned, and what, are chosen between like any other values. */
static void join_exits(HyEmitter *e, HyObject condition, HyArm *arms, HyExit *exits, HyExit *joined) {
  if (exits[0].how == HY_FALLS_THROUGH && exits[1].how == HY_FALLS_THROUGH) {
    hy_join_arms(e, condition, arms);
    joined->how = HY_FALLS_THROUGH;
    return;
  }
  for (int side = 0; side < 2; side++)
    if (exits[side].how == HY_FALLS_THROUGH)
      exits[side].result = placeholder_for(e, &exits[!side].result);
  check_results_agree(e, exits);
  bool always = exits[0].how == HY_RETURNS && exits[1].how == HY_RETURNS;
  for (int side = 0; side < 2; side++) {
    HyObject *pair = HY_NEW(&e->pass.arena, HyObject, 2);
    arms[side].has_returned = exits[side].how == HY_RETURNS;
    pair[0] = exits[side].result;
    pair[1] = exits[side].how == HY_MAY_RETURN ? exits[side].has_returned : hy_weak_bool(arms[side].has_returned);
    arms[side].value = hy_make_tuple(e, pair, always ? 1 : 2);
  }
  HyObject pair = hy_join_arms(e, condition, arms);
  e->pass.frame->chooses_result = true;
  joined->how = always ? HY_RETURNS : HY_MAY_RETURN;
  joined->result = hy_failed(pair) ? pair : pair.items[0];
  joined->has_returned = hy_failed(pair) || always ? hy_unknown_truth(e) : pair.items[1];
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
  join_exits(e, exit->has_returned, arms, exits, exit);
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
  join_exits(e, condition, arms, exits, exit);
  return exits[0].how == HY_RETURNS ? NULL : rest;
}

static const HyNode *run_statement(HyEmitter *e, const HyNode *node, HyExit *exit) {
  switch (node->kind) {
  case HY_NODE_IF:
    return run_if(e, node, exit);
  case HY_NODE_FOR:
    hy_run_loop(e, node, exit);
    break;
  case HY_NODE_WITH:
    run_with(e, node, exit);
    break;
  case HY_NODE_RETURN:
    run_return(e, node, exit);
    break;
  case HY_NODE_ASSIGN:
    run_assignment(e, node);
    break;
  case HY_NODE_AUGMENT:
    run_augmented(e, node);
    break;
  case HY_NODE_ASSERT:
    run_assertion(e, node, exit);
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
  for (const HyNode *node = first; node && exit->how != HY_RETURNS;) {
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
