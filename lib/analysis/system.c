#include "analysis/system.h"

#include "analysis/bounds.h"
#include "support/work.h"

#include <isl/constraint.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/space.h>
#include <isl/val.h>

enum { ISL_OPERATIONS = 100000, MOST_VARIABLES = 96, CONDITION_BUDGET = 48 };
/* An operation of isl's is a step over a matrix, so a question with many variables gets fewer of them. */
enum { QUESTION_WORK = 4 * 1000 * 1000, LEAST_OPERATION_WORK = 8, ENTRIES_IN_A_UNIT = 16 };

struct HyVariable {
  MlirValue value;
  const char *name;
  const HyTerm *quotient;
  int side;
  bool is_parameter;
  int column;
};

typedef struct Entry {
  const HyVariable *variable; /* NULL for the constant. */
  int64_t scale;
  bool negated;
} Entry;

typedef HY_LIST(Entry) Row;

typedef enum Kind { NONNEGATIVE, ZERO, BOTH, EITHER } Kind;

struct HyFormula {
  Kind kind;
  Row row;
  const HyFormula *left, *right;
};

isl_ctx *hy_isl_context(void) {
  hy_shield_work();
  isl_ctx *context = isl_ctx_alloc();
  isl_options_set_on_error(context, ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(context, ISL_OPERATIONS);
  return context;
}

/* isl does not tell its count, but an allocation fails unless the limit is above it. */
static int64_t operations_done(isl_ctx *context) {
  for (int64_t limit = 256;; limit *= 2) {
    isl_ctx_set_max_operations(context, (unsigned long)limit);
    isl_val *probe = isl_val_zero(context);
    if (probe || limit > ISL_OPERATIONS) {
      isl_val_free(probe);
      return limit;
    }
  }
}

void hy_isl_finish(isl_ctx *context) {
  int64_t allowed = (int64_t)isl_ctx_get_max_operations(context);
  int64_t work = operations_done(context) * (allowed < ISL_OPERATIONS ? QUESTION_WORK / allowed : LEAST_OPERATION_WORK);
  isl_ctx_free(context);
  hy_unshield_work();
  hy_spend_work(work);
}

static const HyFormula *keep(HySystem *system, HyFormula formula) {
  return hy_copy(system->arena, &formula, sizeof formula);
}

const HyFormula *hy_both(HySystem *system, const HyFormula *a, const HyFormula *b) {
  if (!a || !b)
    return a ? a : b;
  return keep(system, (HyFormula){.kind = BOTH, .left = a, .right = b});
}

const HyFormula *hy_either(HySystem *system, const HyFormula *a, const HyFormula *b) {
  return a && b ? keep(system, (HyFormula){.kind = EITHER, .left = a, .right = b}) : NULL;
}

static HyVariable *add_variable(HySystem *system, HyVariable variable) {
  HyVariable *kept = hy_copy(system->arena, &variable, sizeof variable);
  HY_PUSH(system->arena, &system->variables, kept);
  return kept;
}

static void add_linear(HySystem *system, Row *row, HySide side, HyLinear linear, bool negated);

/* `scale * variable + constant - linear` is zero or not negative, after negating it all if asked. */
static const HyFormula *relate(HySystem *system, Kind kind, Entry first, int64_t constant, HySide side,
                               HyLinear linear) {
  Row row = {0};
  HY_PUSH(system->arena, &row, first);
  HY_PUSH(system->arena, &row, (Entry){NULL, constant, first.negated});
  add_linear(system, &row, side, linear, !first.negated);
  return keep(system, (HyFormula){.kind = kind, .row = row});
}

static void define(HySystem *system, const HyFormula *formula) {
  HY_PUSH(system->arena, &system->definitions, formula);
}

static void define_extremum(HySystem *system, const HyVariable *variable, HySide side, MlirOperation op) {
  const HyFormula *attained[2];
  for (int i = 0; i < 2; i++) {
    HyLinear operand = hy_linear_exact(system->arena, hy_operand(op, i));
    Entry entry = {variable, 1, hy_is(op, HY_ARITH_MINSI)};
    define(system, relate(system, NONNEGATIVE, entry, 0, side, operand));
    attained[i] = relate(system, ZERO, entry, 0, side, operand);
  }
  define(system, hy_either(system, attained[0], attained[1]));
}

static void define_range(HySystem *system, const HyVariable *variable) {
  HyRange range = hy_value_range(variable->value);
  if (range.low > INT32_MIN)
    define(system,
           relate(system, NONNEGATIVE, (Entry){variable, 1, false}, 0, HY_SHARED, hy_linear_constant(range.low)));
  if (range.high < INT32_MAX)
    define(system,
           relate(system, NONNEGATIVE, (Entry){variable, 1, true}, 0, HY_SHARED, hy_linear_constant(range.high)));
}

static const HyVariable *variable_for(HySystem *system, HySide side, MlirValue value) {
  int owner = side.root.ptr && hy_defined_in(value, side.root) ? side.id : 0;
  HY_EACH (known, system->variables)
    if (hy_same((*known)->value, value) && (*known)->side == owner)
      return *known;
  MlirOperation definer = hy_definer(value);
  bool extremum = (hy_is(definer, HY_ARITH_MINSI) || hy_is(definer, HY_ARITH_MAXSI)) && system->variables.count < 24;
  HyVariable *variable =
      add_variable(system, (HyVariable){.value = value, .side = owner, .is_parameter = !owner && !extremum});
  if (extremum) {
    define_extremum(system, variable, side, definer);
  } else if (!hy_loop_of(value).ptr) {
    system->inexact |= owner != 0;
    if (system->use_ranges || hy_is(definer, HY_ARITH_MINUI))
      define_range(system, variable);
  }
  return variable;
}

static const HyVariable *quotient_for(HySystem *system, HySide side, const HyTerm *term) {
  int owner = side.root.ptr && hy_linear_inside(*term->numerator, side.root) ? side.id : 0;
  HY_EACH (known, system->variables)
    if ((*known)->quotient && (*known)->side == owner && (*known)->quotient->divisor == term->divisor &&
        hy_linear_equal(*(*known)->quotient->numerator, *term->numerator))
      return *known;
  const HyVariable *quotient = add_variable(system, (HyVariable){.quotient = term, .side = owner});
  define(system, relate(system, NONNEGATIVE, (Entry){quotient, term->divisor, true}, 0, side, *term->numerator));
  define(system, relate(system, NONNEGATIVE, (Entry){quotient, term->divisor, false}, term->divisor - 1, side,
                        *term->numerator));
  return quotient;
}

static void add_linear(HySystem *system, Row *row, HySide side, HyLinear linear, bool negated) {
  HY_PUSH(system->arena, row, (Entry){NULL, linear.constant, negated});
  HY_EACH (term, linear) {
    const HyVariable *variable =
        term->value.ptr ? variable_for(system, side, term->value) : quotient_for(system, side, term);
    HY_PUSH(system->arena, row, (Entry){variable, term->scale, negated});
  }
}

/* b - a + constant. */
static const HyFormula *difference(HySystem *system, Kind kind, HySide a_side, HyLinear a, HySide b_side, HyLinear b,
                                   int64_t constant) {
  Row row = {0};
  HY_PUSH(system->arena, &row, (Entry){NULL, constant, false});
  add_linear(system, &row, a_side, a, true);
  add_linear(system, &row, b_side, b, false);
  return keep(system, (HyFormula){.kind = kind, .row = row});
}

const HyFormula *hy_less(HySystem *system, HySide a_side, HyLinear a, HySide b_side, HyLinear b) {
  return difference(system, NONNEGATIVE, a_side, a, b_side, b, -1);
}

const HyFormula *hy_equal(HySystem *system, HySide a_side, HyLinear a, HySide b_side, HyLinear b) {
  return difference(system, ZERO, a_side, a, b_side, b, 0);
}

static const HyFormula *at_most(HySystem *system, HySide side, HyLinear a, HyLinear b) {
  return difference(system, NONNEGATIVE, side, a, side, b, 0);
}

const HyFormula *hy_equal_to_named(HySystem *system, const char *name, HySide side, HyLinear a) {
  const HyVariable *named = add_variable(system, (HyVariable){.name = name, .is_parameter = true});
  return relate(system, ZERO, (Entry){named, 1, false}, 0, side, a);
}

const HyFormula *hy_named_between(HySystem *system, const char *name, HyLinear low, HyLinear high) {
  const HyVariable *named = add_variable(system, (HyVariable){.name = name, .is_parameter = true});
  const HyFormula *from = relate(system, NONNEGATIVE, (Entry){named, 1, false}, 0, HY_SHARED, low);
  return hy_both(system, from, relate(system, NONNEGATIVE, (Entry){named, 1, true}, 1, HY_SHARED, high));
}

static const HyFormula *read_condition(HySystem *system, HySide side, MlirValue condition, bool holds, int *budget);

/* For `x if choice else y`. */
static const HyFormula *read_choice(HySystem *system, HySide side, const MlirValue parts[3], bool holds, int *budget) {
  const HyFormula *arms[2];
  for (int arm = 0; arm < 2; arm++) {
    const HyFormula *chosen = read_condition(system, side, parts[0], arm == 0, budget);
    arms[arm] = hy_both(system, chosen, read_condition(system, side, parts[1 + arm], holds, budget));
  }
  return hy_either(system, arms[0], arms[1]);
}

static const HyFormula *read_connective(HySystem *system, HySide side, MlirValue condition, bool holds, int *budget) {
  MlirOperation op = hy_definer(condition);
  int64_t constant = 0;
  if (hy_is(op, HY_ARITH_XORI) && hy_constant_int(hy_operand(op, 1), &constant))
    return read_condition(system, side, hy_operand(op, 0), holds != constant, budget);
  if (hy_is(op, HY_ARITH_ANDI) || hy_is(op, HY_ARITH_ORI)) {
    const HyFormula *x = read_condition(system, side, hy_operand(op, 0), holds, budget);
    const HyFormula *y = read_condition(system, side, hy_operand(op, 1), holds, budget);
    return holds == hy_is(op, HY_ARITH_ANDI) ? hy_both(system, x, y) : hy_either(system, x, y);
  }
  if (hy_is(op, HY_ARITH_SELECT))
    return read_choice(system, side, (MlirValue[]){hy_operand(op, 0), hy_operand(op, 1), hy_operand(op, 2)}, holds,
                       budget);
  if (hy_is(op, HY_SCF_IF)) {
    int which = (int)mlirOpResultGetResultNumber(condition);
    MlirValue parts[] = {hy_operand(op, 0), hy_operand(mlirBlockGetTerminator(hy_block(op, 0)), which),
                         hy_operand(mlirBlockGetTerminator(hy_block(op, 1)), which)};
    return read_choice(system, side, parts, holds, budget);
  }
  system->inexact = true;
  return NULL;
}

static const HyFormula *read_condition(HySystem *system, HySide side, MlirValue condition, bool holds, int *budget) {
  HyLinear zero = hy_linear_constant(0);
  HyLinear linear;
  int64_t constant = 0;
  bool equal = false;
  if (hy_constant_int(condition, &constant))
    return holds == constant ? NULL : hy_less(system, side, zero, side, zero);
  if ((*budget)-- <= 0) {
    system->inexact = true;
    return NULL;
  }
  if (hy_read_inequality(system->arena, condition, holds, &linear))
    return at_most(system, side, zero, linear);
  if (!hy_read_equality(system->arena, condition, &equal, &linear))
    return read_connective(system, side, condition, holds, budget);
  if (equal == holds)
    return hy_equal(system, side, linear, side, zero);
  const HyFormula *below = hy_less(system, side, linear, side, zero);
  return hy_either(system, below, hy_less(system, side, zero, side, linear));
}

const HyFormula *hy_condition(HySystem *system, HySide side, MlirValue condition, bool holds) {
  return read_condition(system, side, condition, holds, &(int){CONDITION_BUDGET});
}

/* `a + gap <= b`. A quotient, such as the bounds of tiles have, needs no variable where it can be multiplied out. */
static const HyFormula *bounded_by(HySystem *system, HySide side, HyLinear a, HyLinear b, int gap) {
  HyLinear slack = hy_linear_shift(hy_linear_add(system->arena, b, -1, a), -gap);
  HY_EACH (term, slack)
    if (!term->value.ptr && hy_linear_is_small(a) && hy_linear_is_small(b) &&
        hy_linear_clear_quotient(system->arena, &slack, term))
      return at_most(system, side, hy_linear_constant(0), slack);
  return difference(system, NONNEGATIVE, side, a, side, b, -gap);
}

static const HyFormula *loop_domain(HySystem *system, HySide side, MlirOperation loop) {
  HyArena *arena = system->arena;
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear variable = hy_linear_atom(arena, hy_variable(loop));
  const HyFormula *domain = NULL;
  HY_EACH (lower, bounds.lower)
    domain = hy_both(system, domain, bounded_by(system, side, *lower, variable, 0));
  HY_EACH (upper, bounds.upper)
    domain = hy_both(system, domain, bounded_by(system, side, variable, *upper, 1));
  if (bounds.step == 1)
    return domain;
  if (bounds.lower.count > 1) {
    system->inexact = true;
    return domain;
  }
  HyLinear offset = hy_linear_add(arena, variable, -1, bounds.lower.items[0]);
  Entry steps = {add_variable(system, (HyVariable){0}), bounds.step, false};
  return hy_both(system, domain, relate(system, ZERO, steps, 0, side, offset));
}

const HyFormula *hy_domain(HySystem *system, HySide side, MlirOperation op, MlirOperation limit) {
  const HyFormula *domain = NULL;
  for (MlirOperation parent; op.ptr != limit.ptr && (parent = hy_parent(op)).ptr; op = parent) {
    if (hy_is_loop(parent)) {
      domain = hy_both(system, domain, loop_domain(system, side, parent));
    } else if (hy_is(parent, HY_HYBRID_TASKS)) {
      HyLinear task = hy_linear_atom(system->arena, hy_variable(parent));
      domain = hy_both(system, domain, hy_less(system, side, hy_linear_constant(-1), side, task));
      domain = hy_both(system, domain,
                       hy_less(system, side, task, side, hy_linear_exact(system->arena, hy_operand(parent, 0))));
    } else if (hy_is(parent, HY_SCF_IF)) {
      bool holds = mlirOperationGetBlock(op).ptr == hy_block(parent, 0).ptr;
      domain = hy_both(system, domain, hy_condition(system, side, hy_operand(parent, 0), holds));
    }
  }
  return domain;
}

typedef HY_LIST(const HyFormula *) Formulas;

static void flatten(HyArena *arena, const HyFormula *formula, Formulas by_kind[EITHER + 1]) {
  if (formula && formula->kind == BOTH) {
    flatten(arena, formula->left, by_kind);
    flatten(arena, formula->right, by_kind);
  } else if (formula) {
    HY_PUSH(arena, &by_kind[formula->kind], formula);
  }
}

/* Column 0 is the constant. Entries are summed as isl's integers, which do not overflow. */
static __isl_give isl_mat *matrix_of(isl_ctx *context, Formulas rows, int columns) {
  isl_mat *matrix = isl_mat_add_zero_rows(isl_mat_alloc(context, 0, (unsigned)columns), (unsigned)rows.count);
  for (int row = 0; row < rows.count; row++)
    HY_EACH (entry, rows.items[row]->row) {
      if (!entry->scale)
        continue;
      int column = entry->variable ? entry->variable->column : 0;
      isl_val *sum = isl_mat_get_element_val(matrix, row, column);
      isl_val *part = isl_val_int_from_si(context, entry->scale);
      matrix = isl_mat_set_element_val(matrix, row, column,
                                       entry->negated ? isl_val_sub(sum, part) : isl_val_add(sum, part));
    }
  return matrix;
}

static __isl_give isl_set *set_of(HySystem *system, __isl_keep isl_space *space, const HyFormula *formula) {
  isl_ctx *context = isl_space_get_ctx(space);
  Formulas parts[EITHER + 1] = {0};
  flatten(system->arena, formula, parts);
  int columns = 1 + system->variables.count;
  isl_set *set = isl_set_from_basic_set(isl_basic_set_from_constraint_matrices(
      isl_space_copy(space), matrix_of(context, parts[ZERO], columns), matrix_of(context, parts[NONNEGATIVE], columns),
      isl_dim_cst, isl_dim_param, isl_dim_set, isl_dim_div));
  HY_EACH (choice, parts[EITHER])
    if (set)
      set = isl_set_intersect(
          set, isl_set_union(set_of(system, space, (*choice)->left), set_of(system, space, (*choice)->right)));
  return set;
}

static void limit_operations(isl_ctx *context, int variables) {
  unsigned long allowed = QUESTION_WORK / (LEAST_OPERATION_WORK + (variables * variables / ENTRIES_IN_A_UNIT));
  if (allowed < isl_ctx_get_max_operations(context))
    isl_ctx_set_max_operations(context, allowed);
}

static __isl_give isl_set *whole_set(HySystem *system, isl_ctx *context, const HyFormula *formula) {
  if (system->variables.count > MOST_VARIABLES)
    return NULL;
  limit_operations(context, system->variables.count);
  int parameters = 0;
  HY_EACH (variable, system->variables)
    parameters += (*variable)->is_parameter;
  isl_space *space =
      isl_space_set_alloc(context, (unsigned)parameters, (unsigned)(system->variables.count - parameters));
  int next[2] = {parameters, 0};
  HY_EACH (each, system->variables) {
    HyVariable *variable = *each;
    int position = next[variable->is_parameter]++;
    variable->column = 1 + position;
    if (variable->is_parameter)
      space = isl_space_set_dim_id(space, isl_dim_param, (unsigned)position,
                                   isl_id_alloc(context, variable->name, (void *)variable->value.ptr));
  }
  HY_EACH (definition, system->definitions)
    formula = hy_both(system, formula, *definition);
  isl_set *set = space ? set_of(system, space, formula) : NULL;
  isl_space_free(space);
  return set;
}

__isl_give isl_set *hy_solutions(HySystem *system, isl_ctx *context, const HyFormula *formula) {
  return isl_set_params(whole_set(system, context, formula));
}

bool hy_may_hold(HySystem *system, const HyFormula *formula) {
  isl_ctx *context = hy_isl_context();
  isl_set *set = whole_set(system, context, formula);
  bool empty = isl_set_is_empty(set) == isl_bool_true;
  isl_set_free(set);
  hy_isl_finish(context);
  return !empty;
}

static int64_t end_of_range(__isl_take isl_val *end, int64_t open) {
  bool is_known =
      isl_val_is_int(end) == isl_bool_true && isl_val_cmp_si(end, INT64_MAX) < 0 && isl_val_cmp_si(end, -INT64_MAX) > 0;
  int64_t number = is_known ? isl_val_get_num_si(end) : open;
  isl_val_free(end);
  return number;
}

HyRange *hy_measure(HySystem *system, const HyFormula *formula, HySide a_side, HyLinears a, HySide b_side,
                    HyLinears b) {
  const HyVariable **gaps = HY_NEW(system->arena, const HyVariable *, a.count);
  for (int k = 0; k < a.count; k++) {
    Row row = {0};
    gaps[k] = add_variable(system, (HyVariable){0});
    HY_PUSH(system->arena, &row, (Entry){gaps[k], 1, true});
    add_linear(system, &row, a_side, a.items[k], true);
    add_linear(system, &row, b_side, b.items[k], false);
    formula = hy_both(system, formula, keep(system, (HyFormula){.kind = ZERO, .row = row}));
  }
  HyRange *ranges = HY_NEW(system->arena, HyRange, a.count);
  isl_ctx *context = hy_isl_context();
  isl_set *set = whole_set(system, context, formula);
  if (set) /* The parameters may be anything, and so become the first dimensions. */
    set = isl_set_move_dims(set, isl_dim_set, 0, isl_dim_param, 0, (unsigned)isl_set_dim(set, isl_dim_param));
  for (int k = 0; k < a.count; k++) {
    ranges[k].low = end_of_range(set ? isl_set_dim_min_val(isl_set_copy(set), gaps[k]->column - 1) : NULL, INT64_MIN);
    ranges[k].high = end_of_range(set ? isl_set_dim_max_val(isl_set_copy(set), gaps[k]->column - 1) : NULL, INT64_MAX);
  }
  isl_set_free(set);
  hy_isl_finish(context);
  return ranges;
}
