/* Choices: `and`, `or`, chained comparisons and conditional expressions, and the arms that `if` shares with them. */
#include "python-frontend-c/emit/emitter.h"

/* Later passes recurse through nested conditions, perhaps on a small stack. */
enum { MOST_OPEN_ARMS = 300, MOST_SELECTING_PASSES = 12 };

void hy_open_arm(HyEmitter *e, HyArm *arm) {
  *arm = (HyArm){.block = mlirBlockCreate(0, NULL, NULL),
                 .outer_block = e->pass.builder.block,
                 .trail_mark = e->pass.trail.count,
                 .effects = e->pass.effects};
  e->pass.builder.block = arm->block;
  HY_PUSH(&e->pass.arena, &e->pass.open_arms, arm->block);
  if (++e->pass.branch_depth > MOST_OPEN_ARMS)
    hy_give_up(e, NULL, "run-time conditions are nested deeper than the limit of 300, with each 'elif' as one level");
}

void hy_close_arm(HyEmitter *e, HyArm *arm, HyObject value) {
  e->pass.builder.block = arm->outer_block;
  e->pass.branch_depth--;
  e->pass.open_arms.count--;
  arm->changes = hy_undo_assignments(e, arm->trail_mark);
  arm->is_pure = e->pass.effects == arm->effects;
  arm->value = value;
}

void hy_discard_arm(HyEmitter *e, HyArm *arm) {
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(e->pass.discarded, 0), arm->block);
}

static void splice(HyEmitter *e, HyArm *arm) {
  HY_EACH_OP (op, arm->block)
    hy_insert(&e->pass.builder, op);
  mlirBlockDestroy(arm->block);
}

/* Converts each pair of numbers to the type in which they meet, each in its own arm. */
static bool meet_in_arms(HyEmitter *e, const HyArm *arms, HyObjects *numbers) {
  MlirBlock outer = e->pass.builder.block;
  bool is_sound = true;
  for (int i = 0; i < numbers[0].count && is_sound; i++) {
    HyNumberType type;
    is_sound = hy_meeting_type(e, &numbers[0].items[i], &numbers[1].items[i], "choose between", &type);
    for (int side = 0; side < 2 && is_sound; side++) {
      e->pass.builder.block = arms[side].block;
      numbers[side].items[i] = hy_adopt_type(e, numbers[side].items[i], type);
      is_sound = !hy_failed(numbers[side].items[i]);
    }
  }
  e->pass.builder.block = outer;
  return is_sound;
}

/* Leaves the results in the first list of numbers. */
static void emit_if(HyEmitter *e, HyObject condition, HyArm *arms, HyObjects *numbers) {
  int count = numbers[0].count;
  MlirType *types = HY_NEW(&e->pass.arena, MlirType, count);
  MlirValue *yielded = HY_NEW(&e->pass.arena, MlirValue, count);
  for (int i = 0; i < count; i++)
    types[i] = hy_ir_type(e, numbers[0].items[i].type);
  HyOpParts parts = {.operands = HY_VALUES(condition.ir), .results = {types, count}, .regions = 2};
  MlirOperation op = hy_build(hy_here(e), HY_SCF_IF, parts);
  for (int side = 0; side < 2; side++) {
    if (side && !count && !mlirBlockGetFirstOperation(arms[side].block).ptr) {
      hy_discard_arm(e, &arms[side]);
      break;
    }
    for (int i = 0; i < count; i++)
      yielded[i] = hy_ir_value(e, numbers[side].items[i]);
    HyBuilder inside = *hy_here(e);
    inside.block = arms[side].block;
    hy_yield(&inside, (HyValueSpan){yielded, count});
    mlirRegionAppendOwnedBlock(mlirOperationGetRegion(op, side), arms[side].block);
  }
  for (int i = 0; i < count; i++) {
    HyObject result = hy_computed(numbers[0].items[i].type, mlirOperationGetResult(op, i), condition);
    for (int side = 0; side < 2; side++) {
      result = hy_made_from(result, numbers[side].items[i]);
      hy_add_influence(e, &result, &numbers[side].items[i]);
    }
    numbers[0].items[i] = result;
  }
}

HyObject hy_join_arms(HyEmitter *e, HyObject condition, HyArm *arms) {
  HyObjects numbers[2] = {0};
  bool is_sound = !hy_failed(arms[0].value) && !hy_failed(arms[1].value);
  for (int side = 0; side < 2 && is_sound; side++)
    hy_collect_numbers(e, &arms[side].value, &numbers[side]);
  is_sound = is_sound && meet_in_arms(e, arms, numbers);
  if (!is_sound)
    numbers[0].count = 0;
  /* A scalar that moves to memory makes its arm impure, which can move another; so selecting stops in the end. */
  bool has_assignments = arms[0].changes.count || arms[1].changes.count;
  bool selects = arms[0].is_pure && arms[1].is_pure && (e->pass_number <= MOST_SELECTING_PASSES || !has_assignments);
  if (selects || condition.known) {
    for (int side = 0; side < 2; side++) {
      if (selects || condition.integer != side)
        splice(e, &arms[side]);
      else
        hy_discard_arm(e, &arms[side]);
    }
    for (int i = 0; i < numbers[0].count; i++)
      numbers[0].items[i] = hy_do_select(e, condition, numbers[0].items[i], numbers[1].items[i]);
  } else {
    emit_if(e, condition, arms, numbers);
  }
  selects |= condition.known && !arms[0].has_returned && !arms[1].has_returned;
  hy_merge_assignments(e, arms, &condition, selects);
  const HyObject *next = numbers[0].items;
  return is_sound ? hy_replace_numbers(e, &arms[0].value, &next) : HY_FAILED;
}

static HyArm *new_arms(HyEmitter *e) {
  return HY_NEW(&e->pass.arena, HyArm, 2);
}

HyArm *hy_open_if(HyEmitter *e) {
  HyArm *arms = new_arms(e);
  hy_open_arm(e, &arms[0]);
  return arms;
}

void hy_open_else(HyEmitter *e, HyArm *arms, HyObject value) {
  hy_close_arm(e, &arms[0], value);
  hy_open_arm(e, &arms[1]);
}

HyObject hy_close_else(HyEmitter *e, HyArm *arms, HyObject condition, HyObject value) {
  hy_close_arm(e, &arms[1], value);
  return hy_join_arms(e, condition, arms);
}

void hy_close_if(HyEmitter *e, HyArm *arms, HyObject condition) {
  hy_open_else(e, arms, HY_NONE);
  hy_close_else(e, arms, condition, HY_NONE);
}

/* At run time a tensor of rank 0 can be chosen only as the number that it holds. */
static HyObject choosable(HyEmitter *e, HyObject value) {
  return value.kind == HY_OBJECT_TENSOR && !value.tensor->rank ? hy_as_scalar(e, value) : value;
}

void hy_match_complex(HyEmitter *e, const HyArm *arms, HyObject *first, HyObject *second) {
  if (first->kind == second->kind || !hy_is_scalar(first) || !hy_is_scalar(second))
    return;
  MlirBlock outer = e->pass.builder.block;
  HyObject *real = first->kind == HY_OBJECT_NUMBER ? first : second;
  e->pass.builder.block = arms[real == second].block;
  *real = hy_as_complex(e, *real);
  e->pass.builder.block = outer;
}

static HyObject join_values(HyEmitter *e, HyObject condition, HyArm *arms) {
  const HyObject *a = &arms[0].value;
  const HyObject *b = &arms[1].value;
  hy_match_complex(e, arms, &arms[0].value, &arms[1].value);
  if (!hy_failed(*a) && !hy_failed(*b) && !hy_same_arrangement(a, b))
    arms[0].value = hy_refuse(e, NULL,
                              "a run-time condition can choose only between numbers, tuples of them, or arrays, and "
                              "not between %s and %s",
                              hy_describe_object(&e->pass.arena, a), hy_describe_object(&e->pass.arena, b));
  return hy_join_arms(e, condition, arms);
}

static const HyNode *variable_for_choice(HyEmitter *e, const HyNode *node) {
  HyObject whole = {.node = node, .source = e->pass.frame->function->source};
  return hy_hidden_variable(e, e->pass.frame->scope, node, 0, hy_spell(e, &whole));
}

HyObject hy_choose_item(HyEmitter *e, HyObject tuple, HyObject position) {
  HyObject count = hy_weak_int(tuple.count), given = position;
  position = hy_do_select(e, hy_do_test(e, given, HY_LESS, 0), hy_do(e, HY_DO_ADD, given, count), given);
  HyObject is_inside =
      hy_do(e, HY_DO_AND, hy_do_test(e, position, HY_GREATER_EQUAL, 0), hy_do_compare(e, HY_LESS, position, count));
  hy_demand(e, is_inside, "IndexError",
            hy_format(&e->pass.arena, "index {} is out of range for a tuple of %d", tuple.count), &given);
  const HyNode *name = variable_for_choice(e, e->pass.node);
  for (int i = 0; i < tuple.count && hy_spend(e, 1); i++) {
    HyObject is_chosen = hy_do_test(e, position, HY_EQUAL, i);
    HyArm *arms = i ? hy_open_if(e) : NULL;
    hy_assign_variable(e, name, choosable(e, tuple.items[i]));
    if (arms)
      hy_close_if(e, arms, is_chosen);
  }
  HyObject item = hy_read_variable(e, name);
  hy_report_types(e, HY_SITE_CHOICE, e->pass.node, &item);
  return item;
}

static HyObject evaluate_choice(HyEmitter *e, const HyNode *node) {
  HyObject condition = hy_evaluate_truth(e, node->a);
  if (hy_failed(condition))
    return condition;
  if (condition.known == HY_AT_COMPILE_TIME)
    return hy_evaluate(e, condition.integer ? node->b : node->c);
  HyArm *arms = new_arms(e);
  int arrays = 0;
  for (int side = 0; side < 2; side++) {
    hy_open_arm(e, &arms[side]);
    HyObject value = choosable(e, hy_evaluate(e, side ? node->c : node->b));
    bool is_array = hy_has_tensors(&value) && e->pass.frame->scope;
    arrays += is_array;
    if (is_array)
      hy_assign_variable(e, variable_for_choice(e, node), value);
    hy_close_arm(e, &arms[side], value);
  }
  if (arrays == 2) {
    arms[0].value = arms[1].value = HY_NONE;
    hy_join_arms(e, condition, arms);
  }
  HyObject value = arrays == 2 ? hy_read_variable(e, variable_for_choice(e, node)) : join_values(e, condition, arms);
  hy_report_types(e, HY_SITE_CHOICE, node, &value);
  return value;
}

/* Starts the arm that runs unless `settled` is the answer already. It is the first arm for `and`. */
static HyArm *open_right_operand(HyEmitter *e, bool is_and, HyObject settled) {
  HyArm *arms = new_arms(e);
  if (settled.kind == HY_OBJECT_NUMBER && settled.type.dtype == HY_BOOL)
    settled = hy_weak_bool(!is_and);
  hy_open_arm(e, &arms[is_and]);
  hy_close_arm(e, &arms[is_and], settled);
  hy_open_arm(e, &arms[!is_and]);
  return arms;
}

static HyObject evaluate_and_or(HyEmitter *e, const HyNode *node, bool as_truth) {
  HyObject (*evaluate)(HyEmitter *, const HyNode *) = as_truth ? hy_evaluate_truth : hy_evaluate;
  bool is_and = node->kind == HY_NODE_AND;
  bool has_chosen = false;
  HyObject value = evaluate(e, node->a);
  for (const HyNode *operand = node->a->next; operand; operand = operand->next) {
    value = choosable(e, value);
    HyObject truth = hy_as_truth(e, value);
    if (hy_failed(truth))
      return truth;
    if (truth.known == HY_AT_COMPILE_TIME) {
      if (truth.integer != is_and)
        break;
      value = evaluate(e, operand);
      continue;
    }
    HyArm *arms = open_right_operand(e, is_and, value);
    hy_close_arm(e, &arms[!is_and], choosable(e, evaluate(e, operand)));
    value = join_values(e, truth, arms);
    /* This changes no value, but shows the left operand to whoever proves indices from an `if`'s condition. */
    if (as_truth && !arms[!is_and].is_pure && !truth.known && !hy_failed(value))
      value = hy_do(e, is_and ? HY_DO_AND : HY_DO_OR, truth, value);
    has_chosen = true;
  }
  if (has_chosen && !as_truth)
    hy_report_types(e, HY_SITE_CHOICE, node, &value);
  return value;
}

static HyObject evaluate_comparisons(HyEmitter *e, HyObject left, const HyNode *link) {
  for (;; link = link->next) {
    HyObject right = hy_evaluate(e, link->a);
    HyObject holds = hy_apply_comparison(e, link->op, left, right);
    if (!link->next || hy_failed(holds) || (holds.known == HY_AT_COMPILE_TIME && !holds.integer))
      return holds;
    if (hy_is_array(&holds))
      return hy_refuse(e, NULL, "comparisons of arrays cannot be chained; join them with '&'");
    if (holds.known != HY_AT_COMPILE_TIME) {
      HyArm *arms = open_right_operand(e, true, holds);
      hy_close_arm(e, &arms[0], hy_as_truth(e, evaluate_comparisons(e, right, link->next)));
      return hy_join_arms(e, holds, arms);
    }
    left = right;
  }
}

HyObject hy_evaluate_truth(HyEmitter *e, const HyNode *node) {
  if (!hy_spend(e, 1))
    return HY_FAILED;
  const HyNode *outer = e->pass.node;
  e->pass.node = node;
  bool is_logical = node->kind == HY_NODE_AND || node->kind == HY_NODE_OR;
  HyObject truth = is_logical ? evaluate_and_or(e, node, true) : hy_as_truth(e, hy_evaluate(e, node));
  e->pass.node = outer;
  return truth;
}

HyObject hy_evaluate_logic(HyEmitter *e, const HyNode *node) {
  if (node->kind == HY_NODE_CHOICE)
    return evaluate_choice(e, node);
  if (node->kind == HY_NODE_COMPARE)
    return evaluate_comparisons(e, hy_evaluate(e, node->a), node->b);
  if (node->kind != HY_NODE_NOT)
    return evaluate_and_or(e, node, false);
  HyObject truth = hy_evaluate_truth(e, node->a);
  return hy_failed(truth) ? truth : hy_do_not(e, truth);
}

HyObject hy_unknown_truth(HyEmitter *e) {
  return hy_run_time_number(HY_WEAK_BOOL, hy_ir_value(e, hy_weak_bool(true)));
}
