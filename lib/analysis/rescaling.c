/* One iteration is run on symbols, twice for each outcome of the conditions that do not depend on the top. If the score
 * does not raise the top, each sum must become `sum + term(top)`, with a term that is proportional to `exp(-top)`. If
 * it does, the sum must become `sum * exp(top - score) + term(score)`. Nothing is asked of how the body is spelt. */
#include "analysis/rescaling.h"

#include "analysis/bounds.h"
#include "analysis/expression.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "ir/math_mode.h"

enum { MOST_CONDITIONS = 4, MOST_CANDIDATES = 8, MOST_SUMS = 64, LARGEST_TERM = 64 };

typedef const HyExpression *Expression;

/* In `settled`, for what differs between runs, and for an idle store. */
static const HyExpression MIXED = {.symbol = &MIXED};
static const HyExpression IDLE = {.symbol = &IDLE};
/* In `settled`, for the top. In a run it is a symbol of the state, as it is here. */
static const HyExpression TOP = {.symbol = &TOP, .has_state = true};
/* The variable of any loop over a row of sums. */
static const HyExpression LANE = {.symbol = &LANE};

typedef struct Reader {
  HyArena *arena;
  HyRescaling *found;
  MlirOperation loop;
  HyExpressions pool;
  HyMap free_values; /* The expressions of values that the top does not influence. */
  HyMap sum_of;      /* From each access to a sum, to the sum. */
  HY_LIST(Expression) conditions;
  HyOps decisions; /* The comparisons or maxima of the top and the score. */
} Reader;

/* One iteration. Bit `i` of `path` is the outcome of condition `i`. */
typedef struct Run {
  Reader *reader;
  unsigned path;
  bool rises, met_anchor;
  HyMap values, contents; /* The latter by sum, or else by tensor. */
} Run;

bool hy_is_involved(const HyRescaling *rescaling, MlirOperation op) {
  return hy_map_get(&rescaling->involved, op.ptr) != NULL;
}

bool hy_is_idle(const HyRescaling *rescaling, MlirOperation store) {
  return hy_map_get(&rescaling->settled, store.ptr) == &IDLE;
}

HySettled hy_settled(const HyRescaling *rescaling, MlirValue value) {
  const Expression kinds[] = {[HY_THE_TOP] = &TOP,
                              [HY_UNITY] = &hy_one_expression,
                              [HY_HOLDS] = &hy_true_expression,
                              [HY_FAILS] = &hy_false_expression};
  for (HySettled kind = HY_THE_TOP; kind <= HY_FAILS; kind++)
    if (hy_map_get(&rescaling->settled, value.ptr) == kinds[kind])
      return kind;
  return HY_UNSETTLED;
}

/* Values */

static bool is_one(MlirOperation op) {
  MlirAttribute value = hy_is(op, HY_ARITH_CONSTANT) ? hy_attr(op, HY_ATTR_VALUE) : (MlirAttribute){NULL};
  return value.ptr && mlirAttributeIsAFloat(value) && mlirFloatAttrGetValueDouble(value) == 1;
}

static Expression free_value(Reader *reader, MlirValue value) {
  Expression known = hy_map_get(&reader->free_values, value.ptr);
  if (known)
    return known;
  MlirOperation op = hy_definer(value);
  bool is_inside = hy_defined_in(value, reader->loop) && hy_owner(value).ptr != reader->loop.ptr;
  if (is_one(op)) {
    known = &hy_one_expression;
  } else if (is_inside && !op.ptr) {
    known = &LANE;
  } else if (is_inside && hy_result_count(op) == 1 && hy_operand_count(op) <= HY_MOST_EXPRESSION_OPERANDS &&
             (hy_is_load(op) ? !hy_is_written_in(reader->arena, hy_operand(op, 0), reader->loop) : hy_is_pure(op))) {
    Expression operands[HY_MOST_EXPRESSION_OPERANDS];
    for (int i = 0; i < hy_operand_count(op); i++)
      operands[i] = free_value(reader, hy_operand(op, i));
    known = hy_applied(&reader->pool, op, operands);
  } else {
    known = hy_symbol(&reader->pool, value.ptr, false);
  }
  hy_map_put(reader->arena, &reader->free_values, value.ptr, known);
  return known;
}

static Expression value_of(Run *run, MlirValue value) {
  return hy_influences(&run->reader->found->influence, value) ? hy_map_get(&run->values, value.ptr)
                                                              : free_value(run->reader, value);
}

static void note(const Run *run, const void *key, Expression expression) {
  HyMap *settled = &run->reader->found->settled;
  Expression before = hy_map_get(settled, key);
  if (!run->rises)
    hy_map_put(run->reader->arena, settled, key, !before || before == expression ? expression : &MIXED);
}

static bool define(Run *run, MlirValue value, Expression expression) {
  hy_map_put(run->reader->arena, &run->values, value.ptr, expression);
  if (expression && hy_influences(&run->reader->found->influence, value))
    note(run, value.ptr, expression);
  return expression != NULL;
}

/* The arm that a condition picks, or -1 if that cannot be said. */
static int pick_arm(Run *run, MlirValue value) {
  Reader *reader = run->reader;
  Expression condition = value_of(run, value);
  if (condition == &hy_true_expression || condition == &hy_false_expression)
    return condition == &hy_false_expression;
  int place = 0;
  while (place < reader->conditions.count && reader->conditions.items[place] != condition)
    place++;
  if (condition->has_state || place == MOST_CONDITIONS)
    return -1;
  if (place == reader->conditions.count)
    HY_PUSH(reader->arena, &reader->conditions, condition);
  return (int)(run->path >> place) & 1;
}

/* The outcome of `max(top, score)` or `score > top`; NULL for any other operation. */
static Expression decide(Run *run, MlirOperation op, const Expression *operands) {
  HyRescaling *found = run->reader->found;
  bool is_compare = hy_is(op, HY_ARITH_CMPF);
  if (!found->anchor.ptr || !(is_compare || hy_is(op, HY_ARITH_MAXIMUMF)))
    return NULL;
  int side = operands[0] == &TOP;
  MlirValue score = hy_operand(op, side);
  int predicate = (int)hy_int_attr(op, HY_ATTR_PREDICATE, 0);
  HyPreference preference = {true, predicate % 2, is_compare ? HY_OGT : 0};
  if (operands[1 - side] != &TOP || hy_influences(&found->influence, score) ||
      (is_compare && predicate - preference.keeps_last != (side ? HY_OLT : HY_OGT)))
    return NULL;
  if (!found->score.ptr) {
    found->score = score;
    found->preference = preference;
  }
  if (operands[side] != free_value(run->reader, found->score) || preference.better != found->preference.better ||
      preference.keeps_last != found->preference.keeps_last)
    return NULL;
  HY_PUSH(run->reader->arena, &run->reader->decisions, op);
  if (is_compare)
    return run->rises ? &hy_true_expression : &hy_false_expression;
  return run->rises ? operands[side] : &TOP;
}

static bool run_arithmetic(Run *run, MlirOperation op) {
  if (!hy_is_pure(op) || hy_result_count(op) != 1 || hy_operand_count(op) > HY_MOST_EXPRESSION_OPERANDS)
    return false;
  Expression operands[HY_MOST_EXPRESSION_OPERANDS] = {0};
  for (int i = 0; i < hy_operand_count(op); i++)
    operands[i] = value_of(run, hy_operand(op, i));
  if (hy_is(op, HY_ARITH_SELECT)) {
    int arm = pick_arm(run, hy_operand(op, 0));
    run->reader->found->skips_tie |= operands[0] == &hy_true_expression && operands[2] != &TOP;
    return arm >= 0 && define(run, hy_result(op), operands[1 + arm]);
  }
  Expression decided = decide(run, op, operands);
  return define(run, hy_result(op), decided ? decided : hy_applied(&run->reader->pool, op, operands));
}

/* Statements */

/* False for an access that the run cannot follow: only sums may differ along a row. */
static bool run_access(Run *run, const HyAccess *access) {
  Reader *reader = run->reader;
  const HyScaledSum *sum = hy_map_get(&reader->sum_of, access->op.ptr);
  const void *key = sum ? (const void *)sum : access->tensor.ptr;
  if (!sum && !hy_same(access->tensor, reader->found->top.tensor) && access->rank)
    return false;
  Expression held = hy_map_get(&run->contents, key);
  if (!access->writes)
    return define(run, hy_result(access->op), held);
  MlirOperation loop = hy_enclosing(access->op, HY_AFFINE_FOR);
  Expression value = value_of(run, hy_operand(access->op, 0));
  note(run, access->op.ptr, value == held ? &IDLE : &MIXED);
  hy_map_put(reader->arena, &run->contents, key, value);
  return loop.ptr == reader->loop.ptr || (sum && sum->row.ptr) || hy_defined_in(access->tensor, loop);
}

static bool run_block(Run *run, MlirBlock block);

static bool run_branch(Run *run, MlirOperation branch) {
  int arm = pick_arm(run, hy_operand(branch, 0));
  MlirBlock block = arm < 0 ? (MlirBlock){NULL} : hy_block(branch, arm);
  if (!block.ptr)
    return arm >= 0;
  run->reader->found->skips_tie |=
      hy_block(branch, 1).ptr && value_of(run, hy_operand(branch, 0)) == &hy_true_expression;
  bool followed = run_block(run, block);
  for (int i = 0; followed && i < hy_result_count(branch); i++)
    define(run, mlirOperationGetResult(branch, i), value_of(run, hy_operand(mlirBlockGetTerminator(block), i)));
  return followed;
}

/* A scalar that it writes is no longer known. False if that could reach back to an earlier element of a row. */
static bool pass_over(Run *run, MlirOperation op) {
  Reader *reader = run->reader;
  MlirOperation loop = hy_enclosing(hy_parent(op), HY_AFFINE_FOR);
  HyAccesses accesses = hy_is_pure(op) ? (HyAccesses){0} : hy_accesses_in(reader->arena, op);
  HY_EACH (access, accesses) {
    if (!access->writes || !hy_influences_tensor(&reader->found->influence, access->tensor))
      continue;
    if (!hy_defined_in(access->tensor, loop))
      return false;
    hy_map_put(reader->arena, &run->contents, access->tensor.ptr, NULL);
  }
  return true;
}

static bool run_statement(Run *run, MlirOperation op) {
  Reader *reader = run->reader;
  HyAccess access;
  run->met_anchor |= op.ptr == reader->found->anchor.ptr;
  if (!hy_is_involved(reader->found, op))
    return pass_over(run, op);
  if (hy_access_of(reader->arena, op, &access))
    return run_access(run, &access);
  if (hy_is_loop(op))
    return hy_enclosing(hy_parent(op), HY_AFFINE_FOR).ptr == reader->loop.ptr &&
           !hy_bounds_inside(hy_bounds(reader->arena, op), reader->loop) && run_block(run, hy_body(op));
  return hy_is(op, HY_SCF_IF) ? run_branch(run, op) : run_arithmetic(run, op);
}

static bool run_block(Run *run, MlirBlock block) {
  HyOps statements = hy_statements(run->reader->arena, block);
  HY_EACH (op, statements)
    if (!run_statement(run, *op))
      return false;
  return true;
}

static bool run_iteration(Run *run) {
  Reader *reader = run->reader;
  hy_map_put(reader->arena, &run->contents, reader->found->top.tensor.ptr, &TOP);
  HY_EACH (sum, reader->found->sums)
    hy_map_put(reader->arena, &run->contents, sum, hy_symbol(&reader->pool, sum, true));
  return run_block(run, hy_body(reader->loop));
}

/* What the runs must show */

static bool is_decayed(HyRescaling *found, Expression e) {
  if (!(hy_expression_is(e, HY_MATH_EXP) || hy_expression_is(e, HY_MATH_EXP2)))
    return false;
  Expression difference = e->operands[0];
  found->decay = found->decay ? found->decay : e->name;
  return hy_expression_is(e, found->decay) && hy_expression_is(difference, HY_ARITH_SUBF) &&
         !difference->operands[0]->has_state && difference->operands[1] == &TOP;
}

/* True if the term is `exp(-top)` times something that does not depend on the state. */
static bool is_scaled(HyRescaling *found, Expression e, int *budget) {
  Expression x = e->operands[0];
  Expression y = e->operands[1];
  if ((*budget)-- <= 0)
    return false;
  if (hy_expression_is(e, HY_ARITH_ADDF) || hy_expression_is(e, HY_ARITH_SUBF))
    return is_scaled(found, x, budget) && is_scaled(found, y, budget);
  if (hy_expression_is(e, HY_ARITH_MULF) && !x->has_state)
    return is_scaled(found, y, budget);
  if (hy_expression_is(e, HY_ARITH_MULF) || hy_expression_is(e, HY_ARITH_DIVF))
    return !y->has_state && is_scaled(found, x, budget);
  if (hy_expression_is(e, HY_ARITH_NEGF) || hy_expression_is(e, HY_ARITH_EXTF) || hy_expression_is(e, HY_ARITH_TRUNCF))
    return is_scaled(found, x, budget);
  return is_decayed(found, e);
}

static bool adds_scaled_terms(HyRescaling *found, Expression e, Expression old, int *budget) {
  bool is_add = hy_expression_is(e, HY_ARITH_ADDF);
  for (int side = 0; side <= is_add && (is_add || hy_expression_is(e, HY_ARITH_SUBF)); side++)
    if (is_scaled(found, e->operands[1 - side], budget))
      return adds_scaled_terms(found, e->operands[side], old, budget);
  return e == old;
}

/* What a sum must become when the top rises, given what it becomes when the top stays. */
static Expression rescaled(Reader *reader, Expression staying, Expression old, const char *decay) {
  HyExpressions *pool = &reader->pool;
  Expression score = free_value(reader, reader->found->score);
  Expression fade = hy_arithmetic(pool, decay, hy_arithmetic(pool, HY_ARITH_SUBF, &TOP, score), NULL);
  return hy_substituted(pool, hy_substituted(pool, staying, &TOP, score), old,
                        hy_arithmetic(pool, HY_ARITH_MULF, old, fade));
}

static bool is_rescaled(Reader *reader, Expression staying, Expression rising, Expression old) {
  static const char *const decays[] = {HY_MATH_EXP, HY_MATH_EXP2};
  for (int i = 0; i < HY_COUNT(decays); i++) {
    const char *decay = reader->found->decay ? reader->found->decay : decays[i];
    if (rising == rescaled(reader, staying, old, decay)) {
      reader->found->decay = decay;
      return true;
    }
  }
  return false;
}

static const char *path_obstacle(Reader *reader, unsigned path) {
  HyRescaling *found = reader->found;
  const char *name = hy_tensor_name(reader->arena, found->top.tensor);
  Run staying = {reader, path, .rises = false};
  Run rising = {reader, path, .rises = true};
  if (!run_iteration(&staying) || !run_iteration(&rising))
    return hy_format(reader->arena, "it uses '%s' for more than to scale sums", name);
  Expression raised = rising.met_anchor && found->score.ptr ? free_value(reader, found->score) : &TOP;
  if (hy_map_get(&staying.contents, found->top.tensor.ptr) != &TOP ||
      hy_map_get(&rising.contents, found->top.tensor.ptr) != raised || (rising.met_anchor && raised == &TOP))
    return hy_format(reader->arena, "'%s' is not a running maximum", name);
  HY_EACH (sum, found->sums) {
    Expression old = hy_symbol(&reader->pool, sum, true);
    Expression stays = hy_map_get(&staying.contents, sum);
    Expression rises = hy_map_get(&rising.contents, sum);
    const char *own = hy_tensor_name(reader->arena, sum->element.tensor);
    if (!adds_scaled_terms(found, stays, old, &(int){LARGEST_TERM}))
      return hy_format(reader->arena, "'%s' is not a sum of terms scaled by exp(x - %s)", own, name);
    if (rising.met_anchor ? !is_rescaled(reader, stays, rises, old) : rises != stays)
      return hy_format(reader->arena, "'%s' is not rescaled by exp(old - new) just when '%s' rises", own, name);
  }
  return NULL;
}

/* The state */

static bool is_wide_float(MlirValue tensor) {
  return hy_is_float(hy_type(tensor)) && hy_bits(hy_type(tensor)) >= 32;
}

/* The access as it would be in the model's loop over the row. */
static HyAccess along_row(HyArena *arena, HyAccess access, MlirOperation row, MlirOperation model) {
  HyLinear *index = HY_NEW(arena, HyLinear, access.rank + 1);
  for (int axis = 0; axis < access.rank; axis++)
    index[axis] = row.ptr && model.ptr ? hy_linear_substitute(arena, access.index[axis], hy_variable(row),
                                                              hy_linear_atom(arena, hy_variable(model)))
                                       : access.index[axis];
  access.index = index;
  return access;
}

/* True if the address is fixed, but for the row's variable, which gives each of its iterations its own element. */
static bool is_fixed_row(HyArena *arena, const HyAccess *access, MlirOperation row, MlirOperation loop) {
  bool moves = false;
  for (int axis = 0; axis < access->rank; axis++) {
    int64_t scale = row.ptr ? hy_linear_scale_of(access->index[axis], hy_variable(row)) : 0;
    HyLinear rest = scale ? hy_linear_add(arena, access->index[axis], -scale, hy_linear_atom(arena, hy_variable(row)))
                          : access->index[axis];
    if (hy_linear_inside(rest, loop))
      return false;
    moves |= scale != 0;
  }
  return moves == (row.ptr != NULL);
}

static bool join_sum(HyArena *arena, HyRescaling *found, const HyAccess *access) {
  MlirOperation loop = found->influence.loop;
  MlirOperation row = hy_enclosing(access->op, HY_AFFINE_FOR);
  row = row.ptr == loop.ptr ? HY_NO_OP : row;
  if (!is_fixed_row(arena, access, row, loop) || hy_is_ordered_by_hint(access->op, loop) ||
      !mlirTypeEqual(hy_element_type(hy_type(access->tensor)), hy_element_type(hy_type(found->top.tensor))))
    return false;
  HY_EACH (sum, found->sums) {
    HyAccess moved = along_row(arena, *access, row, sum->row);
    if (!hy_same(sum->element.tensor, access->tensor))
      continue;
    if (row.ptr || sum->row.ptr ? row.ptr && sum->row.ptr && hy_same_address(&moved, &sum->element) &&
                                      hy_bounds_equal(hy_bounds(arena, row), hy_bounds(arena, sum->row))
                                : hy_same_address(access, &sum->element)) {
      HY_PUSH(arena, &sum->accesses, *access);
      return true;
    }
    if (row.ptr || sum->row.ptr || !hy_distinct_address(access, &sum->element))
      return false;
  }
  HyScaledSum sum = {*access, row};
  HY_PUSH(arena, &sum.accesses, *access);
  HY_PUSH(arena, &found->sums, sum);
  return found->sums.count <= MOST_SUMS;
}

static const char *collect_sums(Reader *reader) {
  HyArena *arena = reader->arena;
  HyRescaling *found = reader->found;
  HyAccesses accesses = hy_accesses_in(arena, reader->loop);
  HY_EACH (access, accesses) {
    if (!hy_influences_tensor(&found->influence, access->tensor) || hy_defined_in(access->tensor, reader->loop))
      continue;
    if (hy_same(access->tensor, found->top.tensor) ? !hy_same_address(access, &found->top)
                                                   : !join_sum(arena, found, access))
      return hy_format(arena, "'%s' depends on '%s', and is neither a sum of its dtype nor a row of them",
                       hy_tensor_name(arena, access->tensor), hy_tensor_name(arena, found->top.tensor));
  }
  HY_EACH (sum, found->sums)
    HY_EACH (access, sum->accesses)
      hy_map_put(arena, &reader->sum_of, access->op.ptr, sum);
  return found->sums.count ? NULL
                           : hy_format(arena, "no sum depends on '%s'", hy_tensor_name(arena, found->top.tensor));
}

/* An inner loop that gives a scalar its value before the top reaches that scalar is left to itself. */
static bool touches_state(const HyInfluence *influence, MlirOperation op) {
  if (hy_is_store(op) && hy_influences_tensor(influence, hy_operand(op, 1)))
    return hy_enclosing(op, HY_AFFINE_FOR).ptr == influence->loop.ptr ||
           !hy_defined_in(hy_operand(op, 1), influence->loop) || hy_influences_operands(influence, op) ||
           hy_influenced_control(influence, op).ptr;
  for (int i = 0; i < hy_result_count(op); i++)
    if (hy_influences(influence, mlirOperationGetResult(op, i)))
      return true;
  return false;
}

static void find_involved(HyArena *arena, HyRescaling *found) {
  HY_EACH (op, found->influence.ops)
    if (touches_state(&found->influence, *op))
      for (MlirOperation at = *op; at.ptr != found->influence.loop.ptr; at = hy_parent(at))
        hy_map_put(arena, &found->involved, at.ptr, at.ptr);
}

/* With `store`, the loop's one store to the top. */
static const char *analyse(HyArena *arena, MlirOperation loop, const HyAccess *top, MlirOperation store,
                           HyRescaling *found) {
  MlirValue tensor = top->tensor;
  *found = (HyRescaling){hy_influence(arena, loop, (HyValues){&tensor, 1, 1}), *top};
  Reader reader = {arena, found, loop, {arena}};
  if (hy_influences_checks(&found->influence))
    return hy_format(arena, "a check depends on '%s'", hy_tensor_name(arena, tensor));
  const char *obstacle = collect_sums(&reader);
  find_involved(arena, found);
  if (store.ptr)
    found->anchor = hy_influenced_control(&found->influence, store);
  found->anchor = found->anchor.ptr ? found->anchor : store;
  for (unsigned path = 0; !obstacle && path < 1U << reader.conditions.count; path++)
    obstacle = path_obstacle(&reader, path);
  HY_EACH (decision, reader.decisions)
    if (!obstacle && hy_settled(found, hy_result(*decision)) == HY_UNSETTLED)
      obstacle = hy_format(arena, "'%s' is not a running maximum", hy_tensor_name(arena, tensor));
  return obstacle || found->decay ? obstacle : "none of its sums is scaled by an exponential";
}

static const char *loop_obstacle(HyArena *arena, MlirOperation loop) {
  if (hy_math_mode(loop) == HY_MATH_EXACT)
    return "the math mode is \"exact\", and its sums would round differently";
  if (hy_has_hint(loop, "serial"))
    return "the loop is 'serial'";
  return hy_collect(arena, loop, NULL).count > HY_LONGEST_INFLUENCED_LOOP ? "its body is too long" : NULL;
}

static bool can_be_top(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  return is_wide_float(access->tensor) && !hy_defined_in(access->tensor, loop) && !hy_address_inside(access, loop) &&
         hy_known_in_range(arena, access);
}

/* True if the score is known wherever the anchor runs. */
static bool reaches_anchor(const HyRescaling *found) {
  MlirOperation definer = hy_definer(found->score);
  if (!hy_defined_in(found->score, found->influence.loop))
    return true;
  MlirOperation statement = hy_statement_in(mlirOperationGetBlock(definer), found->anchor);
  return statement.ptr && mlirOperationIsBeforeInBlock(definer, statement);
}

static bool reaches_exponential(const HyInfluence *influence) {
  HY_EACH (op, influence->ops)
    if ((hy_is(*op, HY_MATH_EXP) || hy_is(*op, HY_MATH_EXP2)) && hy_influences_operands(influence, *op))
      return true;
  return false;
}

/* The store, if the group has just one and is read too. */
static const HyAccess *only_store(HyAccesses group) {
  const HyAccess *store = NULL;
  int stores = 0;
  HY_EACH (access, group) {
    stores += access->writes;
    store = access->writes ? access : store;
  }
  return stores == 1 && group.count > 1 ? store : NULL;
}

const char *hy_find_running_top(HyArena *arena, MlirOperation loop, HyRescaling *rescaling) {
  const char *obstacle = loop_obstacle(arena, loop);
  if (obstacle)
    return obstacle;
  obstacle = "it keeps no running maximum, of float32 or float64, by which it scales sums";
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  int candidates = 0;
  HY_EACH (group, groups) {
    const HyAccess *store = only_store(*group);
    if (!store || !can_be_top(arena, store, loop) || candidates++ >= MOST_CANDIDATES)
      continue;
    const char *own = analyse(arena, loop, store, store->op, rescaling);
    if (!own && rescaling->score.ptr && reaches_anchor(rescaling))
      return NULL;
    if (own && reaches_exponential(&rescaling->influence))
      obstacle = own;
  }
  return obstacle;
}

const char *hy_find_scaled_sums(HyArena *arena, MlirOperation loop, const HyAccess *top, HyRescaling *rescaling) {
  const char *obstacle = loop_obstacle(arena, loop);
  if (!obstacle && (!can_be_top(arena, top, loop) || hy_is_written_in(arena, top->tensor, loop)))
    obstacle = "the maximum must be one element of float32 or float64, which the second loop only reads";
  return obstacle ? obstacle : analyse(arena, loop, top, HY_NO_OP, rescaling);
}
