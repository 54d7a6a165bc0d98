#include "schedule/tiles/places.h"

#include "ir/clone.h"

#include <stdlib.h>

bool hy_never_meets(HyAlgebra *a, const HyWrite *write, HyValues index) {
  for (int axis = 0; axis < index.count; axis++) {
    int64_t distance = 0;
    if (!(hy_follows(a, write->index.items[axis]) & hy_variables_of(write->runs)) &&
        hy_linear_distance(hy_linear_of(a->arena, write->index.items[axis]), hy_linear_of(a->arena, index.items[axis]),
                           &distance) &&
        distance)
      return true;
  }
  return false;
}

/* Of two variables, the one that counts from 0 to just below the other's scale, as `b` does in `4 * a + b`. */
static const HyRun *find_remainder(HyAlgebra *a, HyRuns runs, HyLinear index, HyFollows both) {
  HY_EACH (run, runs) {
    HyFollows other = both & ~HY_BIT(run->variable);
    int64_t count = 0;
    if (other != both && hy_linear_scale_of(index, a->variables[run->variable]) == 1 && hy_is_number(run->lower, 0) &&
        hy_constant_int(run->upper, &count) && count > 0 &&
        hy_linear_scale_of(index, a->variables[__builtin_ctzll(other)]) == count)
      return run;
  }
  return NULL;
}

/* It is tested as a whole, as a loop that runs through `4 * a + b` would be, so that such a loop's bounds imply it. */
static void test_together(HyAlgebra *a, HyRuns runs, const HyRun *small, int64_t scale, HyFollows large, HyLinear whole,
                          HySolution *solution) {
  HY_EACH (run, runs) {
    int64_t count = 0;
    if (large != HY_BIT(run->variable) || !hy_is_number(run->lower, 0) || !hy_constant_int(run->upper, &count) ||
        llabs(count) > INT32_MAX || scale > INT32_MAX)
      continue;
    HyRun joint = {.lower = run->lower, .upper = hy_linear_formula(a, hy_linear_constant(count * scale))};
    solution->matches = hy_joint(a, solution->matches, hy_in_run(a, joint, hy_linear_formula(a, whole)));
    solution->tested |= large | HY_BIT(small->variable);
  }
}

/* `open` are the variables that the point does not have yet. */
static bool solve_axis(HyAlgebra *a, HyRuns runs, HyFollows open, MlirValue written, MlirValue wanted,
                       HySolution *solution) {
  HyArena *arena = a->arena;
  HyMap *point = &solution->point;
  HyFollows own = hy_follows(a, written) & open;
  HyLinear rest = hy_linear_of(arena, written);
  const HyRun *small = __builtin_popcountll(own) == 2 ? find_remainder(a, runs, rest, own) : NULL;
  if (small) {
    own &= ~HY_BIT(small->variable);
    rest = hy_linear_add(arena, rest, -1, hy_linear_atom(arena, a->variables[small->variable]));
  }
  MlirValue variable = a->variables[__builtin_ctzll(own)];
  int64_t scale = hy_linear_scale_of(rest, variable);
  MlirValue known = hy_linear_formula(a, hy_linear_add(arena, rest, -scale, hy_linear_atom(arena, variable)));
  if ((!small && scale != 1 && scale != -1) || hy_follows(a, known) & open)
    return false;
  known = hy_rewrite(a, known, point, hy_variables_of(runs));
  HyLinear moved = hy_linear_add(arena, hy_linear_of(arena, wanted), -1, hy_linear_of(arena, known));
  HyLinear solved = small ? hy_linear_floordiv(arena, moved, scale) : hy_linear_scale(arena, moved, scale);
  hy_map_value(arena, point, variable, hy_linear_formula(a, solved));
  if (small) {
    hy_map_value(arena, point, a->variables[small->variable],
                 hy_linear_formula(a, hy_linear_add(arena, moved, -scale, solved)));
    test_together(a, runs, small, scale, own, moved, solution);
  }
  return true;
}

bool hy_solve(HyAlgebra *a, const HyWrite *write, HyValues index, HySolution *solution) {
  *solution = (HySolution){.matches = a->yes};
  HyFollows all = hy_variables_of(write->runs), open = all;
  unsigned used = 0;
  for (int round = 0; round < write->runs.count; round++)
    for (int axis = 0; axis < index.count; axis++) {
      MlirValue written = write->index.items[axis];
      if (hy_follows(a, written) & open && solve_axis(a, write->runs, open, written, index.items[axis], solution)) {
        open &= ~hy_follows(a, written);
        used |= 1U << axis;
      }
    }
  for (int axis = 0; axis < index.count; axis++) {
    MlirValue written = all ? hy_rewrite(a, write->index.items[axis], &solution->point, all) : write->index.items[axis];
    if (!(used >> axis & 1) && !hy_same(written, index.items[axis]))
      solution->matches = hy_joint(a, solution->matches, hy_cmpi(&a->b, HY_EQ, index.items[axis], written));
  }
  return !open;
}

/* The variable that an index tells, given all but the `open` ones; as `a` in `4 * a + b`, where `b` is below 4. */
static HyFollows told_by(HyAlgebra *a, MlirValue index, HyRuns runs, HyFollows open) {
  HyLinear linear = hy_linear_of(a->arena, index);
  HY_EACH (run, runs) {
    int64_t scale = open & HY_BIT(run->variable) ? hy_linear_scale_of(linear, a->variables[run->variable]) : 0;
    HyLinear rest = linear;
    double span = 0;
    HY_EACH (other, runs) {
      int64_t own = hy_linear_scale_of(linear, a->variables[other->variable]), lower = 0, upper = 0;
      if (other != run && (!(open & HY_BIT(other->variable)) || !hy_constant_int(other->lower, &lower) ||
                           !hy_constant_int(other->upper, &upper)))
        continue;
      span += other == run ? 0 : (double)llabs(own) * ((double)upper - (double)lower - 1);
      rest = hy_linear_add(a->arena, rest, -own, hy_linear_atom(a->arena, a->variables[other->variable]));
    }
    if (scale && span < (double)llabs(scale) && !(hy_follows(a, hy_linear_formula(a, rest)) & open))
      return HY_BIT(run->variable);
  }
  return 0;
}

bool hy_is_injective(HyAlgebra *a, const HyWrite *write) {
  HyFollows open = hy_variables_of(write->runs);
  for (int round = 0; round < write->runs.count; round++)
    HY_EACH (index, write->index)
      open &= ~told_by(a, *index, write->runs, open);
  return !open;
}

/* Pieces */

enum { MOST_PIECES = 8 };

/* For a comparison of the variable with a constant: the first value from which it may hold or fail anew. */
static bool compares_with(HyAlgebra *a, MlirValue formula, int variable, int64_t *point) {
  MlirOperation op = hy_formula_op(a, formula);
  if (!hy_is(op, HY_ARITH_CMPI) || !mlirTypeIsAIndex(hy_type(hy_operand(op, 0))) ||
      hy_int_attr(op, HY_ATTR_PREDICATE, HY_UGE) > HY_SGE)
    return false;
  HyLinear sides[] = {hy_linear_exact(a->arena, hy_operand(op, 0)), hy_linear_exact(a->arena, hy_operand(op, 1))};
  HyLinear difference = hy_linear_add(a->arena, sides[0], -1, sides[1]);
  int64_t scale = hy_linear_scale_of(difference, a->variables[variable]);
  *point = -scale * difference.constant;
  return hy_linear_is_small(sides[0]) && hy_linear_is_small(sides[1]) && difference.count == 1 && llabs(scale) == 1;
}

/* The write from `first` to just below `stop`, where each such comparison has one value. */
static HyWrite piece_of(HyAlgebra *a, HyWrite write, int position, int64_t first, int64_t stop) {
  int variable = write.runs.items[position].variable;
  MlirValue start = hy_linear_formula(a, hy_linear_constant(first));
  HyMap settled = {0};
  HyValues parts = hy_parts_of(a, write.value);
  HY_EACH (part, parts)
    if (compares_with(a, *part, variable, &(int64_t){0}))
      hy_map_value(a->arena, &settled, *part, hy_with_variable(a, *part, variable, start));
  MlirValue own = stop - first == 1 ? start : hy_formula_of(a, HY_ARITH_ADDI, a->variables[variable], start);
  HyWrite piece = {write.tensor, .condition = write.condition};
  piece.value = hy_with_variable(a, hy_rewrite(a, write.value, &settled, HY_BIT(variable)), variable, own);
  HY_EACH (index, write.index)
    HY_PUSH(a->arena, &piece.index, hy_with_variable(a, *index, variable, own));
  HY_EACH (each, write.runs) {
    HyRun run = *each;
    run.upper = run.variable == variable ? hy_linear_formula(a, hy_linear_constant(stop - first)) : run.upper;
    if (run.variable != variable || stop - first > 1)
      HY_PUSH(a->arena, &piece.runs, run);
  }
  return piece;
}

/* The first place after `first` at which one of those comparisons changes, or else `count`. */
static int64_t next_cut(HyAlgebra *a, MlirValue formula, int variable, int64_t first, int64_t count) {
  HyValues parts = hy_parts_of(a, formula);
  int64_t point = 0;
  HY_EACH (part, parts)
    for (int past = 1; past >= 0 && compares_with(a, *part, variable, &point); past--) {
      int64_t cut = point + past;
      if (cut > first && cut < count &&
          !hy_same(hy_with_variable(a, *part, variable, hy_linear_formula(a, hy_linear_constant(cut - 1))),
                   hy_with_variable(a, *part, variable, hy_linear_formula(a, hy_linear_constant(cut)))))
        count = cut;
    }
  return count;
}

static void cut_from(HyAlgebra *a, HyWrite write, int position, HyWrites *pieces) {
  if (position < 0) {
    HY_PUSH(a->arena, pieces, write);
    return;
  }
  HyRun run = write.runs.items[position];
  HY_LIST(int64_t) cuts = {0};
  int64_t count = 0;
  hy_constant_int(run.upper, &count);
  for (int64_t at = 0; at < count && cuts.count + pieces->count <= MOST_PIECES;)
    HY_PUSH(a->arena, &cuts, at = next_cut(a, write.value, run.variable, at, count));
  if (!cuts.count || cuts.items[cuts.count - 1] < count)
    cut_from(a, write, position - 1, pieces);
  else
    for (int i = 0; i < cuts.count; i++)
      cut_from(a, piece_of(a, write, position, i ? cuts.items[i - 1] : 0, cuts.items[i]), position - 1, pieces);
}

void hy_cut_at_tests(HyAlgebra *a, HyWrite write, HyWrites *pieces) {
  HyWrites own = {0};
  cut_from(a, write, write.runs.count - 1, &own);
  HY_EACH (piece, own)
    HY_PUSH(a->arena, pieces, *piece);
}

/* Groups */

static bool divides(const HyTerm *term, MlirValue variable) {
  return !term->value.ptr && term->numerator->count == 1 && !term->numerator->constant &&
         hy_linear_scale_of(*term->numerator, variable) == 1;
}

/* A number by which the formula divides the variable, or 0. */
static int64_t group_size(HyAlgebra *a, MlirValue formula, MlirValue variable) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    HyLinear index = hy_is(hy_formula_op(a, *part), HY_AFFINE_APPLY) ? hy_linear_of(a->arena, *part) : (HyLinear){0};
    HY_EACH (term, index)
      if (divides(term, variable))
        return term->divisor;
  }
  return 0;
}

/* For a variable that is below the divisor. */
static MlirValue without_quotients(HyAlgebra *a, MlirValue formula, int variable, int64_t divisor) {
  HyMap changes = {0};
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    HyLinear index = hy_is(hy_formula_op(a, *part), HY_AFFINE_APPLY) ? hy_linear_of(a->arena, *part) : (HyLinear){0};
    HY_EACH (term, index)
      if (divides(term, a->variables[variable]) && term->divisor == divisor)
        hy_map_value(a->arena, &changes, *part,
                     hy_linear_formula(a, hy_linear_add(a->arena, index, -1, (HyLinear){0, term, 1})));
  }
  return hy_rewrite(a, formula, &changes, HY_BIT(variable));
}

void hy_split_groups(HyAlgebra *a, HyWrite *write) {
  HyRuns runs = {0};
  int spare = write->runs.count ? write->runs.items[write->runs.count - 1].variable + 1 : 0;
  HY_EACH (each, write->runs) {
    HyRun run = *each;
    int64_t size = group_size(a, write->value, a->variables[run.variable]), count = 0;
    if (size > 1 && hy_constant_int(run.upper, &count) && count % size == 0) {
      HyRun groups = {spare++, run.lower, hy_linear_formula(a, hy_linear_constant(count / size)), run.loop};
      HY_PUSH(a->arena, &runs, groups);
      run.upper = hy_linear_formula(a, hy_linear_constant(size));
      MlirValue whole =
          hy_linear_formula(a, hy_linear_add(a->arena, hy_linear_atom(a->arena, a->variables[run.variable]), size,
                                             hy_linear_atom(a->arena, a->variables[groups.variable])));
      HY_EACH (index, write->index)
        *index = hy_with_variable(a, *index, run.variable, whole);
      write->value = hy_with_variable(a, write->value, run.variable, whole);
      write->value = hy_assuming(a, without_quotients(a, write->value, run.variable, size),
                                 hy_conjuncts(a, hy_joint(a, hy_in_run(a, run, a->variables[run.variable]),
                                                          hy_in_run(a, groups, a->variables[groups.variable]))));
    }
    HY_PUSH(a->arena, &runs, run);
  }
  write->runs = runs;
}

void hy_keep_to_group(HyAlgebra *a, HyFold *fold) {
  HyArena *arena = a->arena;
  MlirValue variable = a->variables[fold->run.variable];
  int64_t size = group_size(a, fold->guard, variable), count = 0;
  if (size < 2 || !hy_is_number(fold->run.lower, 0) || !hy_constant_int(fold->run.upper, &count) || count % size)
    return;
  MlirValue own = hy_linear_formula(a, hy_linear_floordiv(arena, hy_linear_atom(arena, variable), size));
  HyValues conditions = hy_conjuncts(a, fold->guard);
  HY_EACH (condition, conditions) {
    MlirOperation test = hy_formula_op(a, *condition);
    if (!hy_is(test, HY_ARITH_CMPI) || hy_int_attr(test, HY_ATTR_PREDICATE, HY_NE) != HY_EQ ||
        !hy_same(hy_operand(test, 1), own) || hy_follows(a, hy_operand(test, 0)) & HY_BIT(fold->run.variable))
      continue;
    MlirValue group = hy_operand(test, 0);
    MlirValue member =
        hy_linear_formula(a, hy_linear_add(arena, hy_linear_atom(arena, variable), size, hy_linear_of(arena, group)));
    HyRun groups = {.lower = fold->run.lower, .upper = hy_linear_formula(a, hy_linear_constant(count / size))};
    MlirValue *parts[] = {&fold->guard, &fold->term};
    for (int i = 0; i < HY_COUNT(parts); i++)
      *parts[i] =
          without_quotients(a, hy_with_variable(a, *parts[i], fold->run.variable, member), fold->run.variable, size);
    fold->guard = hy_joint(a, fold->guard, hy_in_run(a, groups, group));
    fold->run.upper = hy_linear_formula(a, hy_linear_constant(size));
    return;
  }
}
