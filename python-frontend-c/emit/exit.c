/* `return`, `break` and `continue`, and what becomes of the statements after them.
 *
 * A jump sets its flags and ends the iteration: what follows it becomes the other arm of its condition. A `return` in a
 * loop also leaves its value in hidden variables, and each loop around it is followed by `if has_returned: return`. */
#include "python-frontend-c/arrays/array.h"

#include <string.h>

static int count_parts(const HyObject *result) {
  return result->kind == HY_OBJECT_TUPLE ? result->count : 1;
}

static const HyObject *part_of(const HyObject *result, int position) {
  return result->kind == HY_OBJECT_TUPLE ? &result->items[position] : result;
}

static bool are_alike(const HyObject *a, const HyObject *b) {
  if ((a->kind == HY_OBJECT_TUPLE) != (b->kind == HY_OBJECT_TUPLE) || count_parts(a) != count_parts(b))
    return false;
  for (int i = 0; i < count_parts(a); i++) {
    const HyObject *x = part_of(a, i), *y = part_of(b, i);
    if (!(hy_is_array(x) && hy_is_array(y)) && !(hy_is_scalar(x) && hy_is_scalar(y)) &&
        (!hy_same_arrangement(x, y) || (x->kind == HY_OBJECT_TUPLE && hy_has_tensors(x))))
      return false;
  }
  return true;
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
                                   "the other; return the same kinds of thing",
                                   first, strcmp(first, second) == 0 ? "another" : second);
}

/* True if it was there before the arms, so that both can give it with no choice. */
static bool predates_arms(const HyEmitter *e, const HyObject *result) {
  for (int i = 0; result->kind == HY_OBJECT_TUPLE && i < result->count; i++)
    if (!predates_arms(e, &result->items[i]))
      return false;
  return result->kind != HY_OBJECT_TENSOR ||
         (!result->tensor->is_view && result->tensor->storage->branch_depth <= e->pass.branch_depth);
}

static void settle_arrays(HyEmitter *e, HyObject condition, HyExit *exits) {
  if (!hy_has_tensors(&exits[0].result) && !hy_has_tensors(&exits[1].result))
    return;
  if (condition.known && are_alike(&exits[0].result, &exits[1].result))
    exits[condition.integer].result = placeholder_for(e, &exits[!condition.integer].result);
  else if (!hy_same_arrangement(&exits[0].result, &exits[1].result) || !predates_arms(e, &exits[0].result))
    hy_learn(e, &e->pass.frame->slot->stores_result);
}

void hy_join_exits(HyEmitter *e, HyObject condition, HyArm *arms, HyExit *exits, HyExit *joined) {
  bool goes_on[2];
  for (int side = 0; side < 2; side++) {
    goes_on[side] = exits[side].how == HY_FALLS_THROUGH || exits[side].how == HY_RAISES;
    arms[side].has_returned = exits[side].how == HY_RAISES;
  }
  if (goes_on[0] && goes_on[1]) {
    hy_join_arms(e, condition, arms);
    joined->how = arms[0].has_returned && arms[1].has_returned ? HY_RAISES : HY_FALLS_THROUGH;
    return;
  }
  for (int side = 0; side < 2; side++) {
    if (goes_on[side])
      exits[side].result = placeholder_for(e, &exits[!side].result);
    exits[side].how = exits[side].how == HY_RAISES ? HY_RETURNS : exits[side].how;
  }
  hy_match_complex(e, arms, &exits[0].result, &exits[1].result);
  settle_arrays(e, condition, exits);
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

/* The innermost loop that a jump from here must stop by its flag. An unrolled one inside that turns out to be such a
 * loop too, if a run-time condition stands between it and here. */
static HyLoop *loop_to_stop(HyEmitter *e) {
  const HyScope *scope = e->pass.frame->scope;
  for (; scope->loop && !scope->loop->is_guarded; scope = scope->outer)
    if (e->pass.branch_depth > scope->loop->branch_depth)
      hy_learn(e, &scope->loop->slot->has_run_time_jump);
  return scope->loop;
}

static HyScope *function_scope(const HyFrame *frame) {
  HyScope *scope = frame->scope;
  while (scope->outer)
    scope = scope->outer;
  return scope;
}

void hy_leave_for_result(HyEmitter *e, HyExit *exit) {
  HyFrame *frame = e->pass.frame;
  HyLoop *loop = loop_to_stop(e);
  if (loop) {
    if (!frame->has_returned.ptr)
      frame->has_returned = hy_declare_cell(e, function_scope(frame), "has_returned", HY_WEAK_BOOL);
    hy_store_cell(e, frame->has_returned, hy_weak_bool(true));
    hy_store_cell(e, loop->is_stopped, hy_weak_bool(true));
    hy_note_jump(e, loop);
  }
  *exit = (HyExit){HY_RETURNS, .result = HY_NONE};
}

static const HyNode *variable_for_part(HyEmitter *e, int position) {
  return hy_hidden_variable(e, function_scope(e->pass.frame), e->pass.frame->function->name, position, "result");
}

static void store_result(HyEmitter *e, HyObject result) {
  HyFrame *frame = e->pass.frame;
  const HyObject *earlier = frame->stored_result;
  if (earlier && !hy_failed(*earlier) && !hy_failed(result) && !are_alike(earlier, &result))
    result = hy_refuse_type(e, NULL, "the function returns %s here and %s elsewhere; return the same kinds of thing",
                            hy_describe_object(&e->pass.arena, &result), hy_describe_object(&e->pass.arena, earlier));
  if (!earlier || !hy_failed(*earlier))
    frame->stored_result = hy_copy(&e->pass.arena, &result, sizeof result);
  for (int i = 0; i < count_parts(&result); i++)
    hy_assign_variable(e, variable_for_part(e, i), *part_of(&result, i));
}

HyObject hy_function_result(HyEmitter *e, const HyExit *exit) {
  HyFrame *frame = e->pass.frame;
  HyObject result = frame->stored_result                                      ? *frame->stored_result
                    : exit->how == HY_FALLS_THROUGH || exit->how == HY_RAISES ? HY_NONE
                                                                              : exit->result;
  if (exit->how < HY_RETURNS && result.kind != HY_OBJECT_NONE && !hy_failed(result))
    return hy_refuse_type(e, frame->function->name, "'%s' returns %s on some paths and nothing on others",
                          hy_function_name(frame->function), hy_describe_object(&e->pass.arena, &result));
  if (!frame->stored_result || hy_failed(result))
    return result;
  frame->chooses_result = true;
  HyObject *parts = HY_NEW(&e->pass.arena, HyObject, count_parts(&result));
  for (int i = 0; i < count_parts(&result); i++)
    parts[i] = hy_read_stored(e, variable_for_part(e, i));
  return result.kind == HY_OBJECT_TUPLE ? hy_make_tuple(e, parts, result.count) : parts[0];
}

static void run_return(HyEmitter *e, const HyNode *node, HyExit *exit) {
  const HyFrame *frame = e->pass.frame;
  HyObject result = node->a ? hy_evaluate(e, node->a) : HY_NONE;
  if (!frame->caller && !hy_check_returned(e, &result))
    result = HY_FAILED;
  if (loop_to_stop(e))
    hy_learn(e, &frame->slot->stores_result);
  *exit = (HyExit){HY_RETURNS, .result = result};
  if (!frame->slot->stores_result)
    return;
  store_result(e, result);
  hy_leave_for_result(e, exit);
}

void hy_run_jump(HyEmitter *e, const HyNode *node, HyExit *exit) {
  if (node->kind == HY_NODE_RETURN) {
    run_return(e, node, exit);
    return;
  }
  HyLoop *loop = e->pass.frame->scope->loop;
  *exit = (HyExit){HY_RETURNS, .result = HY_NONE};
  if (!loop->is_guarded) {
    if (e->pass.branch_depth > loop->branch_depth)
      hy_learn(e, &loop->slot->has_run_time_jump);
    loop->jump = node->kind;
    return;
  }
  if (node->kind == HY_NODE_BREAK)
    hy_store_cell(e, loop->is_stopped, hy_weak_bool(true));
  if (node->kind == HY_NODE_BREAK && loop->is_broken.ptr)
    hy_store_cell(e, loop->is_broken, hy_weak_bool(true));
  hy_note_jump(e, loop);
}
