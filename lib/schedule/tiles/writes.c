/* It runs each body once, on formulas. When a loop ends, what it wrote either gains the loop as a run or, if the loop
 * carries it, becomes a fold. */
#include "schedule/tiles/writes.h"

#include "analysis/dependence.h"
#include "analysis/ragged.h"
#include "ir/clone.h"
#include "ir/math_mode.h"
#include "ir/range.h"
#include "lower/common/emit.h"
#include "schedule/tiles/casts.h"
#include "schedule/tiles/evaluate.h"
#include "schedule/tiles/places.h"
#include "schedule/tiles/reader.h"
#include "schedule/tiles/strips.h"

enum { MOST_OPERATIONS = 3000, LONGEST_FORESIGHT = 32 };

static HyValues index_of(HyReader *r, const HyAccess *access) {
  HyValues index = {0};
  for (int axis = 0; axis < access->rank; axis++) {
    HY_PUSH(r->a->arena, &index,
            hy_linear_formula(r->a, hy_read_linear(r, hy_through_casts(r->a->arena, access->index[axis]))));
    if (hy_holds_fold(r->a, index.items[axis]) && !r->gathers)
      hy_refuse_nest(r, "has an index that a loop computes", access->tensor);
  }
  return index;
}

/* Loops */

static void run_statement(HyReader *r, MlirOperation op);

/* Finds the formula of a value in the loop before its body runs. False if it needs an inner loop, or what is written.
 */
static bool foresee(HyReader *r, MlirValue value, MlirOperation loop, int *budget) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  if (!hy_defined_in(value, loop) || hy_same(value, hy_variable(loop)))
    return true;
  bool can = op.ptr && (*budget)-- > 0 &&
             (hy_is_pure(op) || (hy_is_load(op) && !hy_is_nests_own(r, hy_operand(op, 0)) &&
                                 !hy_is_written_in(r->a->arena, hy_operand(op, 0), r->a->root)));
  for (int i = 0; can && i < hy_operand_count(op); i++)
    can = foresee(r, hy_operand(op, i), loop, budget);
  if (can)
    run_statement(r, op);
  return can;
}

/* Null unless it has another value in each iteration. */
static MlirValue moving_index(HyReader *r, HyLinear index, HyRun run) {
  HyAlgebra *a = r->a;
  HyValues values = {0};
  hy_linear_values(a->arena, index = hy_through_casts(a->arena, index), &values);
  HY_EACH (value, values)
    if (!foresee(r, *value, run.loop, &(int){LONGEST_FORESIGHT}))
      return HY_NO_VALUE;
  index = hy_read_linear(r, index);
  int64_t scale = hy_linear_scale_of(index, a->variables[run.variable]);
  HyLinear rest = hy_linear_add(a->arena, index, -scale, hy_linear_atom(a->arena, a->variables[run.variable]));
  return scale && !(hy_follows(a, hy_linear_formula(a, rest)) & HY_BIT(run.variable)) ? hy_linear_formula(a, index)
                                                                                      : HY_NO_VALUE;
}

static bool has_own_elements(HyReader *r, HyRun run, HyAccesses accesses) {
  bool moves = false;
  for (int axis = 0; axis < accesses.items[0].rank; axis++) {
    MlirValue index = moving_index(r, accesses.items[0].index[axis], run);
    bool is_own = index.ptr != NULL;
    for (int i = 1; is_own && i < accesses.count; i++)
      is_own = hy_same(moving_index(r, accesses.items[i].index[axis], run), index);
    if (is_own)
      return true;
    moves |= hy_linear_inside(accesses.items[0].index[axis], run.loop);
  }
  return moves && hy_dependences_among(r->a->arena, run.loop, accesses).carry == HY_INDEPENDENT;
}

static HyValues carried_tensors(HyReader *r, HyRun run) {
  HyValues tensors = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(r->a->arena, run.loop);
  HY_EACH (group, groups) {
    bool writes = false;
    HY_EACH (access, *group)
      writes |= access->writes;
    if (writes && !hy_defined_in(group->items[0].tensor, run.loop) && !has_own_elements(r, run, *group))
      HY_PUSH(r->a->arena, &tensors, group->items[0].tensor);
  }
  return tensors;
}

static MlirValue extreme(HyReader *r, const char *name, HyLinears bounds) {
  MlirValue result = HY_NO_VALUE;
  HY_EACH (bound, bounds) {
    MlirValue own = hy_linear_formula(r->a, hy_read_linear(r, *bound));
    result = result.ptr ? hy_formula_of(r->a, name, result, own) : own;
  }
  return result;
}

/* A loop with a step is counted from 0. */
static HyRun open_run(HyReader *r, MlirOperation loop, int variable) {
  HyAlgebra *a = r->a;
  HyBounds bounds = hy_bounds(a->arena, loop);
  HyRun run = {variable, extreme(r, HY_ARITH_MAXSI, bounds.lower), extreme(r, HY_ARITH_MINSI, bounds.upper), loop};
  HyLinear value = hy_linear_atom(a->arena, a->variables[variable]);
  HyLinear first = hy_linear_of(a->arena, run.lower), stop = hy_linear_of(a->arena, run.upper);
  if (hy_holds_fold(a, run.lower) || hy_holds_fold(a, run.upper) ||
      (bounds.step != 1 && (!hy_linear_fits(first) || !hy_linear_fits(stop))))
    hy_refuse_nest(r, "a loop's iterations cannot be counted beforehand", HY_NO_VALUE);
  if (bounds.step != 1) {
    HyLinear span = hy_linear_shift(hy_linear_add(a->arena, stop, -1, first), bounds.step - 1);
    run.lower = hy_linear_formula(a, hy_linear_constant(0));
    run.upper = hy_linear_formula(a, hy_linear_floordiv(a->arena, span, bounds.step));
    value = hy_linear_add(a->arena, first, bounds.step, value);
  }
  hy_map_value(a->arena, &r->formulas, hy_variable(loop), hy_linear_formula(a, value));
  return run;
}

/* Gives the variables of the runs the numbers of one depth less, since the loop around them is gone. */
static MlirValue moved_outward(HyAlgebra *a, MlirValue formula, HyRuns runs) {
  HyMap names = {0};
  HY_EACH (run, runs)
    hy_map_value(a->arena, &names, a->variables[run->variable], a->variables[run->variable - 1]);
  return runs.count ? hy_rewrite(a, formula, &names, hy_variables_of(runs)) : formula;
}

/* The same elements, outside the loop, with the values that they have before it. */
static HyWrite start_of(HyReader *r, const HyWrite *write) {
  HyAlgebra *a = r->a;
  HyWrite start = {write->tensor, .condition = a->no, .may_be_idle = write->may_be_idle};
  int known = r->facts.count;
  HY_EACH (index, write->index)
    HY_PUSH(a->arena, &start.index, moved_outward(a, *index, write->runs));
  HY_EACH (run, write->runs) {
    HyRun moved = {run->variable - 1, moved_outward(a, run->lower, write->runs),
                   moved_outward(a, run->upper, write->runs), run->loop};
    HY_PUSH(a->arena, &start.runs, moved);
    hy_add_fact(r, hy_in_run(a, moved, a->variables[moved.variable]));
  }
  start.value = hy_recall_element(r, r->frame, start.tensor, start.index);
  r->facts.count = known;
  return start;
}

/* Until the only iteration in which a condition can hold, what is written only under that too has its first value. */
static MlirValue before_only_iteration(HyReader *r, HyLoopBody *frame, MlirValue condition) {
  HyAlgebra *a = r->a;
  HyMap starts = {0};
  HyValues tests = hy_conjuncts(a, condition);
  HY_EACH (test, tests)
    HY_EACH (write, frame->writes)
      if (!write->runs.count && !write->index.count && hy_has_value(frame->tensors, write->tensor) &&
          hy_has_value(hy_conjuncts(a, write->condition), *test) &&
          hy_only_iteration(a, frame->run, *test).variable.ptr)
        hy_map_value(a->arena, &starts, hy_carried_element(r, frame, write->tensor, write->index),
                     start_of(r, write).value);
  return hy_rewrite(a, condition, &starts, HY_CARRIED);
}

/* The value that the loop leaves in an element that one iteration at most sets: the one whose variable has some value,
 * or the one that set the best value which the element comes with. Null for any other. */
static MlirValue chosen_value(HyReader *r, HyLoopBody *frame, const HyWrite *write, MlirValue start) {
  HyAlgebra *a = r->a;
  if (write->runs.count || hy_follows(a, write->value) & HY_CARRIED)
    return HY_NO_VALUE;
  HyChoice choice = hy_only_iteration(a, frame->run, before_only_iteration(r, frame, write->condition));
  HY_EACH (best, frame->writes)
    if (!choice.variable.ptr && best != write && !best->runs.count && hy_same(best->condition, write->condition) &&
        hy_has_value(frame->tensors, best->tensor) && !hy_holds_fold(a, write->value))
      choice = hy_best_iteration(
          a, frame->run,
          hy_choice(a, best->condition, best->value, hy_carried_element(r, frame, best->tensor, best->index)),
          hy_carried_element(r, frame, best->tensor, best->index), start_of(r, best).value);
  if (!choice.variable.ptr)
    return HY_NO_VALUE;
  return hy_choice(a, choice.exists, hy_with_variable(a, write->value, frame->run.variable, choice.variable), start);
}

/* What a write to a carried tensor comes to after the loop. */
static HyWrite reduce(HyReader *r, HyLoopBody *frame, const HyWrite *write) {
  HyAlgebra *a = r->a;
  HyRun run = frame->run;
  MlirValue carried = hy_carried_element(r, frame, write->tensor, write->index);
  HyFolds folds = {0};
  bool is_fixed = hy_stays_in_place(a, frame, write);
  HyWrite result = is_fixed ? start_of(r, write) : *write;
  if (!is_fixed || !hy_read_terms(a, hy_choice(a, write->condition, write->value, carried), carried, run, &folds)) {
    result.value = is_fixed ? chosen_value(r, frame, write, result.value) : HY_NO_VALUE;
    result.condition = a->yes;
    result.may_be_idle = true;
    if (!result.value.ptr)
      hy_refuse_nest(r, "is carried by a loop, and is no sum, maximum or minimum", write->tensor);
    return result;
  }
  if (hy_is_float(hy_type(carried)) && hy_math_mode(run.loop) == HY_MATH_EXACT)
    hy_refuse_nest(r, "must be reduced in order in this math mode", write->tensor);
  folds = r->gathers ? hy_part_folds(a, folds, write->runs) : folds;
  HY_EACH (fold, folds) {
    MlirValue folded = r->gathers ? hy_only_term(a, fold) : HY_NO_VALUE;
    MlirValue fixed = moved_outward(a, hy_part_of_guard(a, fold->guard, run.variable, false), write->runs);
    fold->guard = hy_part_of_guard(a, fold->guard, run.variable, true);
    folded = folded.ptr || !r->gathers ? folded : hy_join_folded_strips(a, *fold);
    folded = folded.ptr ? folded : hy_make_fold(a, *fold);
    if (!folded.ptr) {
      hy_refuse_nest(r, "is reduced by too many loops", write->tensor);
      return result;
    }
    folded = hy_join_start(a, fold->combiner, result.value, moved_outward(a, folded, write->runs));
    result.value = hy_choice(a, fixed, folded, result.value);
    result.condition = hy_formula_of(a, HY_ARITH_ORI, result.condition, fixed);
    result.may_be_idle |= !hy_same(fold->guard, a->yes);
  }
  result.condition = r->gathers || hy_is_nests_own(r, write->tensor)
                         ? a->yes
                         : hy_joint(a, result.condition, hy_cmpi(&a->b, HY_SLT, run.lower, run.upper));
  return result;
}

static void run_block(HyReader *r, MlirBlock block);

static void run_loop(HyReader *r, MlirOperation loop) {
  HyAlgebra *a = r->a;
  int variable = r->frame->run.variable + 1;
  if (hy_has_hint(loop, "serial") || variable >= HY_FIRST_LOOP + HY_DEEPEST_NEST) {
    hy_refuse_nest(r, hy_has_hint(loop, "serial") ? "a loop is 'serial'" : "its loops nest too deep", HY_NO_VALUE);
    return;
  }
  HyLoopBody frame = {r->frame, open_run(r, loop, variable), a->yes};
  frame.tensors = carried_tensors(r, frame.run);
  int known = r->facts.count;
  hy_add_fact(r, hy_in_run(a, frame.run, a->variables[variable]));
  for (const HyLoopBody *outer = r->frame; r->gathers && outer->outer; outer = outer->outer) {
    HyRun whole = frame.run;
    if (hy_join_strips(a, outer->run, &whole))
      hy_add_fact(r, hy_in_run(a, whole, a->variables[variable]));
  }
  r->frame = &frame;
  run_block(r, hy_body(loop));
  if (r->gathers && !r->obstacle)
    hy_gather_scatters(r, &frame);
  r->frame = frame.outer;
  r->facts.count = known;
  HyWrites results = {0};
  HY_EACH (each, frame.writes) {
    HyWrite write = *each;
    if (hy_defined_in(write.tensor, loop) || r->obstacle)
      continue;
    if (hy_has_value(frame.tensors, write.tensor)) {
      HY_PUSH(a->arena, &results, reduce(r, &frame, each));
      continue;
    }
    HyFollows follows = hy_place_follows(a, each) | hy_follows(a, write.value) | hy_follows(a, write.condition);
    if (follows & HY_BIT(HY_FIRST_CARRIED + variable - HY_FIRST_LOOP))
      hy_refuse_nest(r, "takes a value that a loop carries", write.tensor);
    if (!r->gathers || !hy_join_written_strips(r, &frame, &write)) {
      write.runs = (HyRuns){0};
      HY_PUSH(a->arena, &write.runs, frame.run);
      HY_EACH (run, each->runs)
        HY_PUSH(a->arena, &write.runs, *run);
    }
    HY_PUSH(a->arena, &results, write);
  }
  for (int i = 0; i < results.count && !r->obstacle; i++)
    hy_add_write(r, results.items[i]);
}

/* Statements */

static void run_branch(HyReader *r, MlirOperation branch) {
  HyAlgebra *a = r->a;
  MlirValue condition = hy_read_value(r, hy_operand(branch, 0)), path = r->frame->path;
  int known = r->facts.count;
  for (int arm = 0; arm < 2 && hy_block(branch, arm).ptr; arm++) {
    MlirValue taken = arm ? hy_formula(a, hy_not(&a->b, condition)) : condition;
    r->frame->path = hy_joint(a, path, taken);
    hy_add_fact(r, taken);
    run_block(r, hy_block(branch, arm));
    r->facts.count = known;
  }
  r->frame->path = path;
  for (int i = 0; i < hy_result_count(branch) && !r->obstacle; i++) {
    MlirValue first = hy_read_value(r, hy_operand(mlirBlockGetTerminator(hy_block(branch, 0)), i));
    MlirValue second = hy_read_value(r, hy_operand(mlirBlockGetTerminator(hy_block(branch, 1)), i));
    hy_map_value(a->arena, &r->formulas, mlirOperationGetResult(branch, i), hy_choice(a, condition, first, second));
  }
}

static void run_statement(HyReader *r, MlirOperation op) {
  HyAlgebra *a = r->a;
  HyAccess access;
  if (hy_is_loop(op)) {
    run_loop(r, op);
  } else if (hy_has_attr(op, HY_SPARE_GUARD)) {
    run_block(r, hy_body(op));
    hy_map_value(a->arena, &r->formulas, hy_result(op),
                 hy_read_value(r, hy_operand(mlirBlockGetTerminator(hy_body(op)), 0)));
  } else if (hy_is(op, HY_SCF_IF)) {
    run_branch(r, op);
  } else if (hy_access_of(a->arena, op, &access)) {
    HyValues index = index_of(r, &access);
    if (access.writes) {
      hy_add_write(r, (HyWrite){access.tensor, index, a->yes, hy_read_value(r, hy_operand(op, 0))});
      HY_PUSH(a->arena, &r->stores, op);
      return;
    }
    MlirValue value = hy_recall_element(r, r->frame, access.tensor, index);
    hy_map_value(a->arena, &r->formulas, hy_result(op),
                 r->gathers ? hy_keep_or_inline(r, &access, index, value) : value);
  } else if (hy_is_pure(op) && hy_result_count(op) == 1 &&
             !(hy_is(op, HY_MEMREF_DIM) && hy_is_nests_own(r, hy_operand(op, 0)))) {
    HyValues operands = hy_operand_list(a->arena, op);
    HY_EACH (operand, operands)
      *operand = hy_read_value(r, *operand);
    MlirOperation copy = hy_rebuild(&a->b, op, HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(hy_type(hy_result(op))));
    hy_map_value(a->arena, &r->formulas, hy_result(op), hy_formula(a, hy_result(copy)));
  } else if (!hy_is(op, HY_MEMREF_ALLOCA) && !hy_is(op, HY_HYBRID_CHECK)) {
    hy_refuse_nest(r, "it holds a statement that is no loop, branch, access or arithmetic", HY_NO_VALUE);
  }
}

static void run_block(HyReader *r, MlirBlock block) {
  HyOps statements = hy_statements(r->a->arena, block);
  for (int i = 0; i < statements.count && !r->obstacle; i++)
    run_statement(r, statements.items[i]);
}

/* Whether the points are independent */

/* An old value may be read only at the point that replaces it. */
static bool reads_own_elements(HyAlgebra *a, HyWrites writes, const HyWrite *reader, MlirValue formula) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    if (!(hy_follows(a, *part) & HY_BIT(HY_STORED)) || (!hy_is_fold(*part) && !hy_is_load(op)))
      continue;
    bool is_own = false, is_replaced = false;
    HyValues index = hy_operand_list(a->arena, op);
    HY_EACH (write, writes) {
      is_replaced |= hy_same(write->tensor, index.items[0]);
      is_own |= hy_same(write->tensor, index.items[0]) && hy_same_runs(write->runs, reader->runs) &&
                hy_same_index(write->index, (HyValues){index.items + 1, index.count - 1, 0});
    }
    if (hy_is_fold(*part) || (is_replaced && !is_own))
      return false;
  }
  return true;
}

static bool have_same_loops(HyRuns x, HyRuns y) {
  for (int i = 0; i < x.count && x.count == y.count; i++)
    if (x.items[i].loop.ptr != y.items[i].loop.ptr)
      return false;
  return x.count == y.count;
}

static void check_independence(HyReader *r, HyWrites writes) {
  HY_EACH (write, writes) {
    bool is_free = !(hy_place_follows(r->a, write) & HY_BIT(HY_STORED)) &&
                   (!write->may_be_idle || hy_is_injective(r->a, write)) &&
                   reads_own_elements(r->a, writes, write, write->value) &&
                   reads_own_elements(r->a, writes, write, write->condition);
    HY_EACH (other, writes)
      is_free &= !hy_same(other->tensor, write->tensor) || have_same_loops(other->runs, write->runs);
    if (!is_free)
      hy_refuse_nest(r, "is written or read in an order that matters", write->tensor);
  }
}

const char *hy_read_writes(HyAlgebra *a, HyWrites *writes) {
  if (hy_collect(a->arena, a->root, NULL).count > MOST_OPERATIONS)
    return "it is too long";
  HyLoopBody outside = {.run.variable = HY_FIRST_LOOP - 1, .path = a->yes};
  HyReader r = {a, &outside};
  run_loop(&r, a->root);
  if (!r.obstacle)
    check_independence(&r, outside.writes);
  *writes = outside.writes;
  return r.obstacle;
}

static bool reads_only_itself(HyAlgebra *a, const HyWrite *write) {
  HyMap own = {0};
  hy_map_value(a->arena, &own, hy_element(a, write->tensor, write->index), hy_new_symbol(a, hy_type(write->value), 0));
  return !(hy_follows(a, hy_rewrite(a, write->value, &own, HY_BIT(HY_STORED))) & HY_BIT(HY_STORED));
}

const char *hy_read_tensors(HyAlgebra *a, HyValues own, HyWrites *writes) {
  if (hy_collect(a->arena, a->root, NULL).count > MOST_OPERATIONS)
    return "it is too long";
  HyLoopBody outside = {.run.variable = HY_FIRST_LOOP - 1, .path = a->yes};
  HyReader r = {a, &outside, .gathers = true, .own = own};
  run_block(&r, hy_body(a->root));
  for (int i = 0; i < r.stores.count && !r.obstacle; i++) {
    MlirValue tensor = hy_operand(r.stores.items[i], 1);
    bool is_due = !hy_is_nests_own(&r, tensor) || hy_has_value(r.kept, tensor);
    for (int later = i + 1; later < r.stores.count && is_due; later++)
      is_due = !hy_same(hy_operand(r.stores.items[later], 1), tensor);
    if (is_due)
      HY_PUSH(a->arena, writes, hy_gathered(&r, &outside, &(HyWrite){tensor}, true));
  }
  HY_EACH (write, *writes) {
    if (!r.obstacle && !reads_only_itself(a, write))
      hy_refuse_nest(&r, "is written or read in an order that matters", write->tensor);
  }
  return r.obstacle;
}
