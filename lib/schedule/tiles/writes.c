/* It runs each body once, on formulas. When a loop ends, what it wrote either gains the loop as a run or, if the loop
 * carries it, becomes a fold. */
#include "schedule/tiles/writes.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/ragged.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/math_mode.h"
#include "ir/range.h"
#include "lower/common/emit.h"
#include "schedule/tiles/evaluate.h"
#include "schedule/tiles/places.h"
#include "schedule/tiles/strips.h"
#include "schedule/tiles/terms.h"

enum { DEEPEST = HY_FIRST_CARRIED - HY_FIRST_LOOP, MOST_OPERATIONS = 3000, LONGEST_FORESIGHT = 32 };

static const HyFollows CARRIED = HY_BITS(HY_FIRST_CARRIED, HY_KEY);

/* An element as a loop's iteration finds it. */
typedef struct Carried {
  MlirValue tensor, symbol;
  HyValues index;
} Carried;

/* The body of a loop. */
typedef struct Frame {
  struct Frame *outer;
  HyRun run;
  MlirValue path; /* The condition of the branches that are open in it. */
  HyWrites writes;
  HyValues tensors; /* Those that it carries. */
  HY_LIST(Carried) carried;
} Frame;

typedef struct Reader {
  HyAlgebra *a;
  Frame *frame;
  HyMap formulas; /* Of the nest's values. */
  HyValues facts;
  bool gathers; /* See hy_read_tensors. */
  const char *obstacle;
} Reader;

static MlirValue refuse(Reader *r, const char *why, MlirValue tensor) {
  if (!r->obstacle)
    r->obstacle = tensor.ptr ? hy_format(r->a->arena, "'%s' %s", hy_tensor_name(r->a->arena, tensor), why) : why;
  return tensor.ptr ? hy_formula(r->a, hy_zero(&r->a->b, hy_element_type(hy_type(tensor)))) : HY_NO_VALUE;
}

static MlirValue formula_of(Reader *r, MlirValue value) {
  return hy_formula(r->a, hy_mapped(&r->formulas, hy_defined_in(value, r->a->root) ? hy_unchecked(value) : value));
}

static HyLinear mapped_linear(Reader *r, HyLinear linear) {
  HyArena *arena = r->a->arena;
  HyValues values = {0};
  hy_linear_values(arena, linear, &values);
  HY_EACH (value, values) {
    MlirValue formula = formula_of(r, *value);
    if (!mlirTypeIsAIndex(hy_type(formula)))
      formula = hy_formula(r->a, hy_convert(&r->a->b, HY_ARITH_INDEX_CAST, formula, hy_index_type(&r->a->b)));
    linear = hy_linear_substitute(arena, linear, *value, hy_linear_of(arena, formula));
  }
  return linear;
}

/* Its terms may be narrower than an index. */
static HyLinear widened(HyArena *arena, MlirValue value) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  int64_t constant = 0;
  if (mlirTypeIsAIndex(hy_type(value)) && !hy_is(op, HY_ARITH_INDEX_CAST)) {
    HyLinear linear = hy_linear_of(arena, value);
    return hy_linear_equal(linear, hy_linear_atom(arena, value)) ? linear : hy_through_casts(arena, linear);
  }
  if (hy_constant_int(value, &constant))
    return hy_linear_constant(constant);
  if (hy_is(op, HY_ARITH_INDEX_CAST) && hy_bits(hy_type(hy_operand(op, 0))) >= 32 &&
      hy_bits(hy_type(hy_operand(op, 0))) <= 64)
    return widened(arena, hy_operand(op, 0));
  if (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBI))
    return hy_linear_add(arena, widened(arena, hy_operand(op, 0)), hy_is(op, HY_ARITH_ADDI) ? 1 : -1,
                         widened(arena, hy_operand(op, 1)));
  return hy_linear_atom(arena, value);
}

HyLinear hy_through_casts(HyArena *arena, HyLinear index) {
  HyLinear sum = hy_linear_constant(index.constant);
  HY_EACH (term, index)
    sum = term->value.ptr ? hy_linear_add(arena, sum, term->scale, widened(arena, term->value))
                          : hy_linear_add(arena, sum, 1, (HyLinear){0, term, 1});
  return sum;
}

static HyValues index_of(Reader *r, const HyAccess *access) {
  HyValues index = {0};
  for (int axis = 0; axis < access->rank; axis++) {
    HY_PUSH(r->a->arena, &index,
            hy_linear_formula(r->a, mapped_linear(r, hy_through_casts(r->a->arena, access->index[axis]))));
    if (hy_holds_fold(r->a, index.items[axis]))
      refuse(r, "has an index that a loop computes", access->tensor);
  }
  return index;
}

static bool same_index(HyValues x, HyValues y) {
  for (int axis = 0; axis < x.count; axis++)
    if (!hy_same(x.items[axis], y.items[axis]))
      return false;
  return true;
}

static bool is_local(const Reader *r, MlirValue tensor) {
  return hy_defined_in(tensor, r->a->root);
}

static void learn(Reader *r, MlirValue condition) {
  hy_add_operands(r->a, HY_ARITH_ANDI, condition, &r->facts);
}

/* Reading memory */

static MlirValue carried_element(Reader *r, Frame *frame, MlirValue tensor, HyValues index) {
  HY_EACH (each, frame->carried)
    if (hy_same(each->tensor, tensor) && same_index(each->index, index))
      return each->symbol;
  HyFollows follows = HY_BIT(HY_FIRST_CARRIED + frame->run.variable - HY_FIRST_LOOP);
  Carried carried = {tensor, hy_new_symbol(r->a, hy_element_type(hy_type(tensor)), follows), index};
  HY_PUSH(r->a->arena, &frame->carried, carried);
  return carried.symbol;
}

static HyValues moved_index(HyAlgebra *a, HyValues index, const HyMap *point, HyFollows variables) {
  HyValues result = {0};
  HY_EACH (each, index)
    HY_PUSH(a->arena, &result, hy_rewrite(a, *each, point, variables));
  return result;
}

/* Gives variables other values. A carried symbol stands for one index, so it gives way to that for the new index. */
static MlirValue moved(Reader *r, Frame *frame, MlirValue formula, const HyMap *point, HyFollows variables) {
  HyAlgebra *a = r->a;
  if (!variables)
    return formula;
  HyMap symbols = {0};
  HyValues parts = hy_follows(a, formula) & CARRIED ? hy_parts_of(a, formula) : (HyValues){0};
  for (; frame && parts.count; frame = frame->outer)
    for (int i = 0, count = frame->carried.count; i < count; i++) {
      Carried old = frame->carried.items[i];
      if (hy_has_value(parts, old.symbol))
        hy_map_value(a->arena, &symbols, old.symbol,
                     carried_element(r, frame, old.tensor, moved_index(a, old.index, point, variables)));
    }
  return hy_rewrite(a, hy_rewrite(a, formula, point, variables), &symbols, CARRIED);
}

/* What the first `count` writes of the frame, and the frames around it, have left. Null if it is uninitialised. */
static MlirValue recall(Reader *r, Frame *frame, int count, MlirValue tensor, HyValues index) {
  HyAlgebra *a = r->a;
  while (count-- > 0) {
    const HyWrite *write = &frame->writes.items[count];
    if (!hy_same(write->tensor, tensor) || hy_never_meets(a, write, index))
      continue;
    HyFollows all = hy_variables_of(write->runs);
    HySolution found;
    if (!hy_solve(a, write, index, &found) || hy_follows(a, found.matches) & CARRIED)
      return refuse(r, "is read where it cannot be told which store wrote it", tensor);
    MlirValue holds = write->condition;
    HY_EACH (run, write->runs)
      if (!(found.tested & HY_BIT(run->variable)))
        holds = hy_joint(a, holds, hy_in_run(a, *run, a->variables[run->variable]));
    holds = hy_assuming(a, hy_joint(a, moved(r, frame, holds, &found.point, all), found.matches), r->facts);
    MlirValue value = moved(r, frame, write->value, &found.point, all);
    HyValues own = moved_index(a, write->index, &found.point, all);
    if (!same_index(own, index) && (hy_has_value(frame->tensors, tensor) || (!frame->outer && !is_local(r, tensor)))) {
      HyMap name = {0}; /* Where the write counts, the two are one element. */
      hy_map_value(a->arena, &name, recall(r, frame, 0, tensor, own), recall(r, frame, 0, tensor, index));
      value = hy_rewrite(a, value, &name, CARRIED | HY_BIT(HY_STORED));
    }
    MlirValue older = hy_same(holds, a->yes) ? HY_NO_VALUE : recall(r, frame, count, tensor, index);
    return older.ptr ? hy_choice(a, holds, value, older) : value;
  }
  if (hy_has_value(frame->tensors, tensor))
    return carried_element(r, frame, tensor, index);
  if (frame->outer)
    return recall(r, frame->outer, frame->outer->writes.count, tensor, index);
  return is_local(r, tensor) ? HY_NO_VALUE : hy_element(a, tensor, index);
}

static MlirValue read_element(Reader *r, Frame *frame, MlirValue tensor, HyValues index) {
  MlirValue value = recall(r, frame, frame->writes.count, tensor, index);
  return value.ptr ? value : hy_formula(r->a, hy_zero(&r->a->b, hy_element_type(hy_type(tensor))));
}

static void add_write(Reader *r, HyWrite write) {
  HyAlgebra *a = r->a;
  HyWrites *writes = &r->frame->writes;
  write.condition = hy_joint(a, r->frame->path, write.condition);
  HyWrite *last = NULL;
  HY_EACH (each, *writes)
    last = hy_same(each->tensor, write.tensor) && !hy_never_meets(a, each, write.index) ? each : last;
  if (!last || !same_index(last->index, write.index) || !hy_same_runs(last->runs, write.runs)) {
    HY_PUSH(a->arena, writes, write);
    return;
  }
  if (!hy_same(last->condition, write.condition))
    write.value = hy_choice(a, write.condition, write.value, last->value);
  write.may_be_idle = last->may_be_idle || (write.may_be_idle && !hy_same(last->condition, a->yes));
  write.condition = hy_formula_of(a, HY_ARITH_ORI, last->condition, write.condition);
  *last = write;
}

/* Loops */

static void run_statement(Reader *r, MlirOperation op);

/* Finds the formula of a value in the loop before its body runs. False if it needs an inner loop, or what is written.
 */
static bool foresee(Reader *r, MlirValue value, MlirOperation loop, int *budget) {
  MlirOperation op = hy_definer(value = hy_unchecked(value));
  if (!hy_defined_in(value, loop) || hy_same(value, hy_variable(loop)))
    return true;
  bool can = op.ptr && (*budget)-- > 0 &&
             (hy_is_pure(op) || (hy_is_load(op) && !is_local(r, hy_operand(op, 0)) &&
                                 !hy_is_written_in(r->a->arena, hy_operand(op, 0), r->a->root)));
  for (int i = 0; can && i < hy_operand_count(op); i++)
    can = foresee(r, hy_operand(op, i), loop, budget);
  if (can)
    run_statement(r, op);
  return can;
}

/* Null unless it has another value in each iteration. */
static MlirValue moving_index(Reader *r, HyLinear index, HyRun run) {
  HyAlgebra *a = r->a;
  HyValues values = {0};
  hy_linear_values(a->arena, index = hy_through_casts(a->arena, index), &values);
  HY_EACH (value, values)
    if (!foresee(r, *value, run.loop, &(int){LONGEST_FORESIGHT}))
      return HY_NO_VALUE;
  index = mapped_linear(r, index);
  int64_t scale = hy_linear_scale_of(index, a->variables[run.variable]);
  HyLinear rest = hy_linear_add(a->arena, index, -scale, hy_linear_atom(a->arena, a->variables[run.variable]));
  return scale && !(hy_follows(a, hy_linear_formula(a, rest)) & HY_BIT(run.variable)) ? hy_linear_formula(a, index)
                                                                                      : HY_NO_VALUE;
}

static bool has_own_elements(Reader *r, HyRun run, HyAccesses accesses) {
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

static HyValues carried_tensors(Reader *r, HyRun run) {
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

static MlirValue extreme(Reader *r, const char *name, HyLinears bounds) {
  MlirValue result = HY_NO_VALUE;
  HY_EACH (bound, bounds) {
    MlirValue own = hy_linear_formula(r->a, mapped_linear(r, *bound));
    result = result.ptr ? hy_formula_of(r->a, name, result, own) : own;
  }
  return result;
}

/* A loop with a step is counted from 0. */
static HyRun open_run(Reader *r, MlirOperation loop, int variable) {
  HyAlgebra *a = r->a;
  HyBounds bounds = hy_bounds(a->arena, loop);
  HyRun run = {variable, extreme(r, HY_ARITH_MAXSI, bounds.lower), extreme(r, HY_ARITH_MINSI, bounds.upper), loop};
  HyLinear value = hy_linear_atom(a->arena, a->variables[variable]);
  HyLinear first = hy_linear_of(a->arena, run.lower), stop = hy_linear_of(a->arena, run.upper);
  if (hy_holds_fold(a, run.lower) || hy_holds_fold(a, run.upper) ||
      (bounds.step != 1 && (!hy_linear_fits(first) || !hy_linear_fits(stop))))
    refuse(r, "a loop's iterations cannot be counted beforehand", HY_NO_VALUE);
  if (bounds.step != 1) {
    HyLinear span = hy_linear_shift(hy_linear_add(a->arena, stop, -1, first), bounds.step - 1);
    run.lower = hy_linear_formula(a, hy_linear_constant(0));
    run.upper = hy_linear_formula(a, hy_linear_floordiv(a->arena, span, bounds.step));
    value = hy_linear_add(a->arena, first, bounds.step, value);
  }
  hy_map_value(a->arena, &r->formulas, hy_variable(loop), hy_linear_formula(a, value));
  return run;
}

static HyFollows place_follows(const HyAlgebra *a, const HyWrite *write) {
  HyFollows follows = 0;
  HY_EACH (index, write->index)
    follows |= hy_follows(a, *index);
  HY_EACH (run, write->runs)
    follows |= hy_follows(a, run->lower) | hy_follows(a, run->upper);
  return follows;
}

/* Gives the variables of the runs the numbers of one depth less, since the loop around them is gone. */
static MlirValue moved_outward(HyAlgebra *a, MlirValue formula, HyRuns runs) {
  HyMap names = {0};
  HY_EACH (run, runs)
    hy_map_value(a->arena, &names, a->variables[run->variable], a->variables[run->variable - 1]);
  return runs.count ? hy_rewrite(a, formula, &names, hy_variables_of(runs)) : formula;
}

/* The same elements, outside the loop, with the values that they have before it. */
static HyWrite start_of(Reader *r, const HyWrite *write) {
  HyAlgebra *a = r->a;
  HyWrite start = {write->tensor, .condition = a->no, .may_be_idle = write->may_be_idle};
  int known = r->facts.count;
  HY_EACH (index, write->index)
    HY_PUSH(a->arena, &start.index, moved_outward(a, *index, write->runs));
  HY_EACH (run, write->runs) {
    HyRun moved = {run->variable - 1, moved_outward(a, run->lower, write->runs),
                   moved_outward(a, run->upper, write->runs), run->loop};
    HY_PUSH(a->arena, &start.runs, moved);
    learn(r, hy_in_run(a, moved, a->variables[moved.variable]));
  }
  start.value = read_element(r, r->frame, start.tensor, start.index);
  r->facts.count = known;
  return start;
}

/* Until the only iteration in which a condition can hold, what is written only under that too has its first value. */
static MlirValue before_only_iteration(Reader *r, Frame *frame, MlirValue condition) {
  HyAlgebra *a = r->a;
  HyMap starts = {0};
  HyValues tests = hy_conjuncts(a, condition);
  HY_EACH (test, tests)
    HY_EACH (write, frame->writes)
      if (!write->runs.count && !write->index.count && hy_has_value(frame->tensors, write->tensor) &&
          hy_has_value(hy_conjuncts(a, write->condition), *test) &&
          hy_only_iteration(a, frame->run, *test).variable.ptr)
        hy_map_value(a->arena, &starts, carried_element(r, frame, write->tensor, write->index),
                     start_of(r, write).value);
  return hy_rewrite(a, condition, &starts, CARRIED);
}

/* The value that the loop leaves in an element that one iteration at most sets: the one whose variable has some value,
 * or the one that set the best value which the element comes with. Null for any other. */
static MlirValue chosen_value(Reader *r, Frame *frame, const HyWrite *write, MlirValue start) {
  HyAlgebra *a = r->a;
  if (write->runs.count || hy_follows(a, write->value) & CARRIED)
    return HY_NO_VALUE;
  HyChoice choice = hy_only_iteration(a, frame->run, before_only_iteration(r, frame, write->condition));
  HY_EACH (best, frame->writes)
    if (!choice.variable.ptr && best != write && !best->runs.count && hy_same(best->condition, write->condition) &&
        hy_has_value(frame->tensors, best->tensor) && !hy_holds_fold(a, write->value))
      choice = hy_best_iteration(
          a, frame->run,
          hy_choice(a, best->condition, best->value, carried_element(r, frame, best->tensor, best->index)),
          carried_element(r, frame, best->tensor, best->index), start_of(r, best).value);
  if (!choice.variable.ptr)
    return HY_NO_VALUE;
  return hy_choice(a, choice.exists, hy_with_variable(a, write->value, frame->run.variable, choice.variable), start);
}

/* True if every iteration writes the same elements, and writes them only there. */
static bool stays_in_place(HyAlgebra *a, const Frame *frame, const HyWrite *write) {
  bool stays = !(place_follows(a, write) & (HY_BIT(frame->run.variable) | CARRIED));
  HY_EACH (other, frame->writes)
    stays &= other == write || !hy_same(other->tensor, write->tensor) || hy_never_meets(a, other, write->index);
  return stays;
}

/* A loop over sums that an inner loop each gives is as many loops. */
static HyFolds parted(HyAlgebra *a, HyFolds folds, HyRuns runs) {
  HyFolds parts = {0};
  HyValues facts = {0};
  HY_EACH (run, runs)
    hy_add_operands(a, HY_ARITH_ANDI, hy_in_run(a, *run, a->variables[run->variable]), &facts);
  for (int i = 0; i < folds.count; i++) {
    HyFold fold = folds.items[i];
    hy_keep_to_group(a, &fold);
    fold.guard = hy_assuming(a, fold.guard, facts);
    MlirOperation op = hy_formula_op(a, fold.term);
    bool is_pair = hy_is(op, HY_ARITH_ADDF) && hy_is_sum(fold.combiner) &&
                   (hy_is_fold(hy_operand(op, 0)) || hy_is_fold(hy_operand(op, 1)));
    for (int side = 0; side < 2 && is_pair; side++)
      HY_PUSH(a->arena, &folds, (HyFold){fold.combiner, fold.run, fold.guard, hy_operand(op, side)});
    if (!is_pair)
      HY_PUSH(a->arena, &parts, fold);
  }
  return parts;
}

/* What a write to a carried tensor comes to after the loop. */
static HyWrite reduce(Reader *r, Frame *frame, const HyWrite *write) {
  HyAlgebra *a = r->a;
  HyRun run = frame->run;
  MlirValue carried = carried_element(r, frame, write->tensor, write->index);
  HyFolds folds = {0};
  bool is_fixed = stays_in_place(a, frame, write);
  HyWrite result = is_fixed ? start_of(r, write) : *write;
  if (!is_fixed || !hy_read_terms(a, hy_choice(a, write->condition, write->value, carried), carried, run, &folds)) {
    result.value = is_fixed ? chosen_value(r, frame, write, result.value) : HY_NO_VALUE;
    result.condition = a->yes;
    result.may_be_idle = true;
    if (!result.value.ptr)
      refuse(r, "is carried by a loop, and is no sum, maximum or minimum", write->tensor);
    return result;
  }
  if (hy_is_float(hy_type(carried)) && hy_math_mode(run.loop) == HY_MATH_EXACT)
    refuse(r, "must be reduced in order in this math mode", write->tensor);
  folds = r->gathers ? parted(a, folds, write->runs) : folds;
  HY_EACH (fold, folds) {
    MlirValue fixed = moved_outward(a, hy_part_of_guard(a, fold->guard, run.variable, false), write->runs);
    fold->guard = hy_part_of_guard(a, fold->guard, run.variable, true);
    MlirValue folded = r->gathers ? hy_join_folded_strips(a, *fold) : HY_NO_VALUE;
    folded = folded.ptr ? folded : hy_make_fold(a, *fold);
    if (!folded.ptr) {
      refuse(r, "is reduced by too many loops", write->tensor);
      return result;
    }
    folded = hy_join_start(a, fold->combiner, result.value, moved_outward(a, folded, write->runs));
    result.value = hy_choice(a, fixed, folded, result.value);
    result.condition = hy_formula_of(a, HY_ARITH_ORI, result.condition, fixed);
    result.may_be_idle |= !hy_same(fold->guard, a->yes);
  }
  result.condition = r->gathers || is_local(r, write->tensor)
                         ? a->yes
                         : hy_joint(a, result.condition, hy_cmpi(&a->b, HY_SLT, run.lower, run.upper));
  return result;
}

/* Gathering */

/* All that the frame does to a tensor, as one write that spans each axis along which its stores move. */
static HyWrite gathered(Reader *r, Frame *frame, MlirValue tensor, bool is_whole) {
  HyAlgebra *a = r->a;
  HyWrite whole = {tensor, .condition = a->yes};
  int known = r->facts.count;
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    MlirValue index = HY_NO_VALUE;
    bool spans = is_whole;
    HY_EACH (write, frame->writes)
      if (hy_same(write->tensor, tensor)) {
        spans |= (index.ptr && !hy_same(index, write->index.items[axis])) ||
                 hy_follows(a, write->index.items[axis]) & HY_BITS(frame->run.variable, HY_KEY);
        index = write->index.items[axis];
      }
    HyRun run = {frame->run.variable + 1 + whole.runs.count, .loop = a->root};
    HyLinear size;
    if (spans && (run.variable >= HY_FIRST_LOOP + DEEPEST || !hy_find_size(a->arena, tensor, axis, &size))) {
      refuse(r, "has too many axes", tensor);
    } else if (spans && hy_static_size(tensor, axis) == 1) {
      index = hy_linear_formula(a, hy_linear_constant(0));
    } else if (spans) {
      run.lower = hy_linear_formula(a, hy_linear_constant(0));
      run.upper = hy_linear_formula(a, mapped_linear(r, size));
      HY_PUSH(a->arena, &whole.runs, run);
      index = a->variables[run.variable];
    }
    HY_PUSH(a->arena, &whole.index, index);
  }
  HY_EACH (run, whole.runs)
    learn(r, hy_in_run(a, *run, a->variables[run->variable]));
  whole.value = read_element(r, frame, tensor, whole.index);
  r->facts.count = known;
  return whole;
}

static HyValues tensors_of(HyArena *arena, HyWrites writes) {
  HyValues tensors = {0};
  HY_EACH (write, writes)
    if (!hy_has_value(tensors, write->tensor))
      HY_PUSH(arena, &tensors, write->tensor);
  return tensors;
}

/* Where a bound is loaded, the variable still stays within a tensor that every iteration indexes by it. */
static void limit_run(Reader *r, HyRun *run) {
  HyAlgebra *a = r->a;
  HyAccesses accesses = hy_holds_load(a, run->upper) ? hy_accesses_in(a->arena, run->loop) : (HyAccesses){0};
  HY_EACH (access, accesses) {
    MlirOperation op = hy_parent(access->op);
    while (op.ptr != run->loop.ptr && hy_is_loop(op) && hy_known_to_run(a->arena, hy_bounds(a->arena, op)))
      op = hy_parent(op);
    HyLinear size, own = hy_linear_atom(a->arena, hy_variable(run->loop));
    for (int axis = 0; axis < access->rank && op.ptr == run->loop.ptr && !is_local(r, access->tensor); axis++)
      if (hy_linear_equal(access->index[axis], own) && hy_bounds(a->arena, op).step == 1 &&
          hy_find_size(a->arena, access->tensor, axis, &size)) {
        run->upper = hy_formula_of(a, HY_ARITH_MINSI, run->upper, hy_linear_formula(a, size));
        return;
      }
  }
}

/* `for i: for j in range(i + 1): y[j] += ...` is, for each `j` of `y`, a sum over those `i` that reach it. */
static void gather_scatters(Reader *r, Frame *frame) {
  HyArena *arena = r->a->arena;
  HyWrites kept = {0}, scattered = {0};
  HY_EACH (write, frame->writes)
    if (hy_has_value(frame->tensors, write->tensor) && !stays_in_place(r->a, frame, write))
      HY_PUSH(arena, &scattered, *write);
  HyValues tensors = tensors_of(arena, scattered);
  HY_EACH (write, frame->writes)
    if (!hy_has_value(tensors, write->tensor))
      HY_PUSH(arena, &kept, *write);
  HY_EACH (tensor, tensors)
    HY_PUSH(arena, &kept, gathered(r, frame, *tensor, false));
  frame->writes = kept;
  if (tensors.count)
    limit_run(r, &frame->run);
}

/* Gives a write of each strip as one of them all, outside the loop that counts them. */
static bool join_strips(Reader *r, Frame *frame, HyWrite *write) {
  HyAlgebra *a = r->a;
  HyWrite joined = {write->tensor, write->index, write->condition, write->value, .may_be_idle = write->may_be_idle};
  HyFollows counter = HY_BIT(frame->run.variable), variables = hy_variables_of(write->runs);
  HyMap names = {0};
  bool has_strip = false;
  HY_EACH (each, write->runs) {
    HyRun run = *each;
    has_strip = has_strip || hy_join_strips(a, frame->run, &run);
    HY_PUSH(a->arena, &joined.runs, run);
    hy_map_value(a->arena, &names, a->variables[run.variable], a->variables[run.variable - 1]);
  }
  if (!has_strip ||
      (place_follows(a, &joined) | hy_follows(a, write->value) | hy_follows(a, write->condition)) & counter)
    return false;
  joined.index = moved_index(a, write->index, &names, variables);
  HY_EACH (run, joined.runs)
    *run = (HyRun){run->variable - 1, hy_rewrite(a, run->lower, &names, variables),
                   hy_rewrite(a, run->upper, &names, variables), run->loop};
  joined.condition = moved(r, frame, joined.condition, &names, variables);
  joined.value = moved(r, frame, joined.value, &names, variables);
  *write = joined;
  return true;
}

static void run_block(Reader *r, MlirBlock block);

static void run_loop(Reader *r, MlirOperation loop) {
  HyAlgebra *a = r->a;
  int variable = r->frame->run.variable + 1;
  if (hy_has_hint(loop, "serial") || variable >= HY_FIRST_LOOP + DEEPEST) {
    refuse(r, hy_has_hint(loop, "serial") ? "a loop is 'serial'" : "its loops nest too deep", HY_NO_VALUE);
    return;
  }
  Frame frame = {r->frame, open_run(r, loop, variable), a->yes};
  frame.tensors = carried_tensors(r, frame.run);
  int known = r->facts.count;
  learn(r, hy_in_run(a, frame.run, a->variables[variable]));
  for (const Frame *outer = r->frame; r->gathers && outer->outer; outer = outer->outer) {
    HyRun whole = frame.run;
    if (hy_join_strips(a, outer->run, &whole))
      learn(r, hy_in_run(a, whole, a->variables[variable]));
  }
  r->frame = &frame;
  run_block(r, hy_body(loop));
  if (r->gathers && !r->obstacle)
    gather_scatters(r, &frame);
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
    HyFollows follows = place_follows(a, each) | hy_follows(a, write.value) | hy_follows(a, write.condition);
    if (follows & HY_BIT(HY_FIRST_CARRIED + variable - HY_FIRST_LOOP))
      refuse(r, "takes a value that a loop carries", write.tensor);
    if (!r->gathers || !join_strips(r, &frame, &write)) {
      write.runs = (HyRuns){0};
      HY_PUSH(a->arena, &write.runs, frame.run);
      HY_EACH (run, each->runs)
        HY_PUSH(a->arena, &write.runs, *run);
    }
    HY_PUSH(a->arena, &results, write);
  }
  for (int i = 0; i < results.count && !r->obstacle; i++)
    add_write(r, results.items[i]);
}

/* Statements */

static void run_branch(Reader *r, MlirOperation branch) {
  HyAlgebra *a = r->a;
  MlirValue condition = formula_of(r, hy_operand(branch, 0)), path = r->frame->path;
  int known = r->facts.count;
  for (int arm = 0; arm < 2 && hy_block(branch, arm).ptr; arm++) {
    MlirValue taken = arm ? hy_formula(a, hy_not(&a->b, condition)) : condition;
    r->frame->path = hy_joint(a, path, taken);
    learn(r, taken);
    run_block(r, hy_block(branch, arm));
    r->facts.count = known;
  }
  r->frame->path = path;
  for (int i = 0; i < hy_result_count(branch) && !r->obstacle; i++) {
    MlirValue first = formula_of(r, hy_operand(mlirBlockGetTerminator(hy_block(branch, 0)), i));
    MlirValue second = formula_of(r, hy_operand(mlirBlockGetTerminator(hy_block(branch, 1)), i));
    hy_map_value(a->arena, &r->formulas, mlirOperationGetResult(branch, i), hy_choice(a, condition, first, second));
  }
}

static void run_statement(Reader *r, MlirOperation op) {
  HyAlgebra *a = r->a;
  HyAccess access;
  if (hy_is_loop(op)) {
    run_loop(r, op);
  } else if (hy_has_attr(op, HY_SPARE_GUARD)) {
    run_block(r, hy_body(op));
    hy_map_value(a->arena, &r->formulas, hy_result(op),
                 formula_of(r, hy_operand(mlirBlockGetTerminator(hy_body(op)), 0)));
  } else if (hy_is(op, HY_SCF_IF)) {
    run_branch(r, op);
  } else if (hy_access_of(a->arena, op, &access)) {
    HyValues index = index_of(r, &access);
    if (access.writes)
      add_write(r, (HyWrite){access.tensor, index, a->yes, formula_of(r, hy_operand(op, 0))});
    else
      hy_map_value(a->arena, &r->formulas, hy_result(op), read_element(r, r->frame, access.tensor, index));

  } else if (hy_is_pure(op) && hy_result_count(op) == 1 &&
             !(hy_is(op, HY_MEMREF_DIM) && is_local(r, hy_operand(op, 0)))) {
    HyValues operands = hy_operand_list(a->arena, op);
    HY_EACH (operand, operands)
      *operand = formula_of(r, *operand);
    MlirOperation copy = hy_rebuild(&a->b, op, HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(hy_type(hy_result(op))));
    hy_map_value(a->arena, &r->formulas, hy_result(op), hy_formula(a, hy_result(copy)));
  } else if (!hy_is(op, HY_MEMREF_ALLOCA) && !hy_is(op, HY_HYBRID_CHECK)) {
    refuse(r, "it holds a statement that is no loop, branch, access or arithmetic", HY_NO_VALUE);
  }
}

static void run_block(Reader *r, MlirBlock block) {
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
                same_index(write->index, (HyValues){index.items + 1, index.count - 1, 0});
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

static void check_independence(Reader *r, HyWrites writes) {
  HY_EACH (write, writes) {
    bool is_free = !(place_follows(r->a, write) & HY_BIT(HY_STORED)) &&
                   (!write->may_be_idle || hy_is_injective(r->a, write)) &&
                   reads_own_elements(r->a, writes, write, write->value) &&
                   reads_own_elements(r->a, writes, write, write->condition);
    HY_EACH (other, writes)
      is_free &= !hy_same(other->tensor, write->tensor) || have_same_loops(other->runs, write->runs);
    if (!is_free)
      refuse(r, "is written or read in an order that matters", write->tensor);
  }
}

const char *hy_read_writes(HyAlgebra *a, HyWrites *writes) {
  if (hy_collect(a->arena, a->root, NULL).count > MOST_OPERATIONS)
    return "it is too long";
  Frame outside = {.run.variable = HY_FIRST_LOOP - 1, .path = a->yes};
  Reader r = {a, &outside};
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

const char *hy_read_tensors(HyAlgebra *a, HyWrites *writes) {
  if (hy_collect(a->arena, a->root, NULL).count > MOST_OPERATIONS)
    return "it is too long";
  Frame outside = {.run.variable = HY_FIRST_LOOP - 1, .path = a->yes};
  Reader r = {a, &outside, .gathers = true};
  run_block(&r, hy_body(a->root));
  HyValues tensors = tensors_of(a->arena, outside.writes);
  HY_EACH (tensor, tensors)
    if (!is_local(&r, *tensor) && !r.obstacle)
      HY_PUSH(a->arena, writes, gathered(&r, &outside, *tensor, true));
  HY_EACH (write, *writes) {
    if (!r.obstacle && !reads_only_itself(a, write))
      refuse(&r, "is written or read in an order that matters", write->tensor);
  }
  return r.obstacle;
}
