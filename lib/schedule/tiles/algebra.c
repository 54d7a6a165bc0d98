#include "schedule/tiles/algebra.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "support/numbers.h"

#include <math.h>
#include <string.h>

/* Variables, symbols and folds are casts, which take any operands. These attributes tell them apart. */
static const char SYMBOL[] = "symbol", COMBINER[] = "combiner";
/* On a load. */
static const char FINAL[] = "final";
enum { LOWER, UPPER, GUARD, TERM, BINDER };
/* Index arithmetic on a variable of this width cannot overflow, and so can be simplified. */
enum { VARIABLE_BITS = 48 };

typedef struct Note {
  MlirValue formula;
  HyFollows follows;
  int height; /* How deep its folds nest. */
  bool is_leaf;
  const struct Note *next; /* With the same hash. */
} Note;

static const Note *note_of(const HyAlgebra *a, MlirValue value) {
  static const Note outside = {.is_leaf = true};
  const Note *note = hy_map_get(&a->notes, value.ptr);
  return note ? note : &outside;
}

HyFollows hy_follows(const HyAlgebra *a, MlirValue formula) {
  return note_of(a, formula)->follows;
}

bool hy_holds_fold(const HyAlgebra *a, MlirValue formula) {
  return note_of(a, formula)->height > 0;
}

MlirOperation hy_formula_op(const HyAlgebra *a, MlirValue formula) {
  return note_of(a, formula)->is_leaf ? HY_NO_OP : hy_definer(formula);
}

bool hy_is_fold(MlirValue formula) {
  return hy_is(hy_definer(formula), HY_BUILTIN_UNREALIZED_CONVERSION_CAST) &&
         hy_has_attr(hy_definer(formula), COMBINER);
}

static MlirValue add_leaf(HyAlgebra *a, MlirValue value, HyFollows follows) {
  hy_map_put(a->arena, &a->notes, value.ptr, hy_copy(a->arena, &(Note){value, follows, .is_leaf = true}, sizeof(Note)));
  return value;
}

static MlirValue unknown(HyAlgebra *a, MlirType type) {
  HyOpParts parts = {.results = HY_TYPES(type), .attributes = HY_ATTRS({SYMBOL, hy_i64_attr(&a->b, a->symbols++)})};
  return hy_build_value(&a->b, HY_BUILTIN_UNREALIZED_CONVERSION_CAST, parts);
}

MlirValue hy_new_symbol(HyAlgebra *a, MlirType type, HyFollows follows) {
  return add_leaf(a, unknown(a, type), follows);
}

HyAlgebra *hy_open_algebra(HyArena *arena, MlirOperation root) {
  HyAlgebra *a = HY_NEW(arena, HyAlgebra, 1);
  HyBuilder before = hy_before(arena, root);
  *a = (HyAlgebra){arena, root, hy_build(&before, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1})};
  a->b = hy_at_end(arena, hy_add_block(a->scope, 0, (HyTypeSpan){0}));
  for (int variable = 0; variable < HY_STORED; variable++) {
    MlirValue narrow = unknown(a, hy_int_type(&a->b, VARIABLE_BITS));
    a->variables[variable] =
        add_leaf(a, hy_convert(&a->b, HY_ARITH_INDEX_CAST, narrow, hy_index_type(&a->b)), HY_BIT(variable));
  }
  a->yes = hy_formula(a, hy_bool(&a->b, true));
  a->no = hy_formula(a, hy_bool(&a->b, false));
  return a;
}

void hy_close_algebra(HyAlgebra *a) {
  hy_erase(a->scope);
}

/* Simplifying */

static MlirValue negated(const HyAlgebra *a, MlirValue condition) {
  MlirOperation op = hy_formula_op(a, condition);
  return hy_is(op, HY_ARITH_XORI) && hy_same(hy_operand(op, 1), a->yes) ? hy_operand(op, 0) : HY_NO_VALUE;
}

static MlirValue simpler_choice(HyAlgebra *a, MlirValue condition, MlirValue x, MlirValue y) {
  if (hy_same(condition, a->yes) || hy_same(x, y))
    return x;
  if (hy_same(condition, a->no))
    return y;
  if (negated(a, condition).ptr)
    return hy_choice(a, negated(a, condition), y, x);
  return hy_same(y, a->no) ? hy_joint(a, condition, x) : HY_NO_VALUE;
}

/* `settles` is false for `and`, and true for `or`. */
static MlirValue simpler_logic(const HyAlgebra *a, MlirValue x, MlirValue y, MlirValue settles) {
  if (hy_same(x, settles) || hy_same(y, settles) || hy_same(negated(a, x), y) || hy_same(negated(a, y), x))
    return settles;
  if (hy_same(x, y) || hy_same(y, a->yes) || hy_same(y, a->no))
    return x;
  return hy_same(x, a->yes) || hy_same(x, a->no) ? y : HY_NO_VALUE;
}

static MlirValue simpler_comparison(const HyAlgebra *a, MlirOperation op) {
  int64_t predicate = hy_int_attr(op, HY_ATTR_PREDICATE, HY_UGE);
  int64_t by = 0;
  if (predicate > HY_SGE || !hy_linear_distance(hy_linear_exact(a->arena, hy_operand(op, 0)),
                                                hy_linear_exact(a->arena, hy_operand(op, 1)), &by))
    return HY_NO_VALUE;
  bool are_constants = !hy_linear_of(a->arena, hy_operand(op, 0)).count;
  int64_t x = are_constants ? hy_linear_of(a->arena, hy_operand(op, 0)).constant : by;
  int64_t y = are_constants ? hy_linear_of(a->arena, hy_operand(op, 1)).constant : 0;
  bool holds[] = {x == y, x != y, (x < y), x <= y, (x > y), x >= y};
  return holds[predicate] ? a->yes : a->no;
}

static MlirValue simpler(HyAlgebra *a, MlirOperation op) {
  MlirType type = hy_type(hy_result(op));
  if (!hy_name_starts(op, "arith.") || !hy_operand_count(op))
    return HY_NO_VALUE;
  MlirValue x = hy_operand(op, 0);
  MlirOperation inner = hy_formula_op(a, x);
  if (hy_is(op, HY_ARITH_SELECT))
    return simpler_choice(a, x, hy_operand(op, 1), hy_operand(op, 2));
  if (hy_is(op, HY_ARITH_CMPI) && mlirTypeIsAIndex(hy_type(x)))
    return simpler_comparison(a, op);
  if (hy_bits(type) == 1 && (hy_is(op, HY_ARITH_ANDI) || hy_is(op, HY_ARITH_ORI)))
    return simpler_logic(a, x, hy_operand(op, 1), hy_is(op, HY_ARITH_ORI) ? a->yes : a->no);
  if (hy_is(op, HY_ARITH_XORI) && hy_same(hy_operand(op, 1), a->yes))
    return hy_same(x, a->yes) ? a->no : hy_same(x, a->no) ? a->yes : negated(a, x);
  bool undoes = (hy_is(op, HY_ARITH_TRUNCF) && hy_is(inner, HY_ARITH_EXTF)) ||
                (hy_is(op, HY_ARITH_TRUNCI) && (hy_is(inner, HY_ARITH_EXTSI) || hy_is(inner, HY_ARITH_EXTUI)));
  return undoes && mlirTypeEqual(type, hy_type(hy_operand(inner, 0))) ? hy_operand(inner, 0) : HY_NO_VALUE;
}

/* Sharing */

static bool is_written(HyAlgebra *a, MlirValue tensor) {
  if (!hy_map_get(&a->written, tensor.ptr))
    hy_map_put(a->arena, &a->written, tensor.ptr, hy_is_written_in(a->arena, tensor, a->root) ? a->yes.ptr : a->no.ptr);
  return hy_map_get(&a->written, tensor.ptr) == a->yes.ptr;
}

static MlirValue add_formula(HyAlgebra *a, MlirOperation op, const void *key) {
  Note *note = hy_copy(a->arena, &(Note){hy_result(op), .next = hy_map_get(&a->table, key)}, sizeof(Note));
  for (int i = 0; i < hy_operand_count(op); i++) {
    note->follows |= hy_follows(a, hy_operand(op, i));
    note->height = (int)hy_max(note->height, note_of(a, hy_operand(op, i))->height);
  }
  if (hy_is_load(op) && !hy_has_attr(op, FINAL) && is_written(a, hy_operand(op, 0)))
    note->follows |= HY_BIT(HY_STORED);
  if (hy_is_fold(note->formula)) {
    HyFollows binder = hy_follows(a, hy_operand(op, BINDER));
    note->follows &= ~binder;
    note->height = (int)hy_max(note->height, __builtin_ctzll(binder) + 1);
  }
  hy_map_put(a->arena, &a->table, key, note);
  hy_map_put(a->arena, &a->notes, note->formula.ptr, note);
  return note->formula;
}

static MlirValue share(HyAlgebra *a, MlirOperation op) {
  uintptr_t hash = (uintptr_t)mlirOperationGetName(op).ptr;
  for (int i = 0; i < hy_operand_count(op); i++)
    hash = (hash * 31) + (uintptr_t)hy_operand(op, i).ptr;
  if (hy_is(op, HY_ARITH_CONSTANT))
    hash += (uintptr_t)hy_attr(op, HY_ATTR_VALUE).ptr;
  const void *key = (const void *)((hash << 2) | 1);
  for (const Note *note = hy_map_get(&a->table, key); note; note = note->next) {
    MlirOperation twin = hy_definer(note->formula);
    bool same = hy_same_form(op, twin);
    for (int i = 0; same && i < hy_operand_count(op); i++)
      same = hy_same(hy_operand(op, i), hy_operand(twin, i));
    if (same)
      return note->formula;
  }
  return add_formula(a, op, key);
}

static bool is_atom(HyLinear linear) {
  return linear.count == 1 && !linear.constant && linear.items[0].scale == 1 && linear.items[0].value.ptr;
}

MlirValue hy_linear_formula(HyAlgebra *a, HyLinear linear) {
  if (is_atom(linear))
    return linear.items[0].value;
  if (!linear.count)
    return share(a, hy_definer(hy_index(&a->b, linear.constant)));
  const void *key = (const void *)(uintptr_t)((hy_linear_hash(linear) << 2) | 2);
  for (const Note *note = hy_map_get(&a->table, key); note; note = note->next)
    if (hy_linear_equal(linear, hy_linear_of(a->arena, note->formula)))
      return note->formula;
  HyValues operands = {0};
  MlirAttribute map = mlirAffineMapAttrGet(hy_linear_map(a->arena, a->b.context, &linear, 1, &operands));
  HyOpParts parts = {HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(hy_index_type(&a->b)), HY_ATTRS({HY_ATTR_MAP, map})};
  return add_formula(a, hy_build(&a->b, HY_AFFINE_APPLY, parts), key);
}

MlirValue hy_formula(HyAlgebra *a, MlirValue value) {
  const Note *note = hy_map_get(&a->notes, value.ptr);
  if (note)
    return note->formula;
  MlirOperation op = hy_definer(value);
  bool is_own = op.ptr && hy_parent(op).ptr == a->scope.ptr;
  if (!is_own && hy_is(op, HY_ARITH_CONSTANT))
    return share(a, hy_clone(&a->b, op, &(HyMap){0}));
  for (int i = 0; is_own && i < hy_operand_count(op); i++)
    mlirOperationSetOperand(op, i, hy_formula(a, hy_operand(op, i)));
  if (mlirTypeIsAIndex(hy_type(value))) {
    HyLinear linear = hy_linear_of(a->arena, value);
    if (!is_atom(linear) || !hy_same(linear.items[0].value, value))
      return hy_linear_formula(a, linear);
  }
  if (!is_own)
    return value;
  MlirValue simple = simpler(a, op);
  return simple.ptr ? simple : share(a, op);
}

/* Building */

MlirValue hy_formula_of(HyAlgebra *a, const char *name, MlirValue x, MlirValue y) {
  return hy_formula(a, hy_binary(&a->b, name, x, y));
}

MlirValue hy_with_operands(HyAlgebra *a, MlirOperation op, HyValues operands) {
  return hy_formula(
      a, hy_result(hy_rebuild(&a->b, op, HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(hy_type(hy_result(op))))));
}

MlirValue hy_choice(HyAlgebra *a, MlirValue condition, MlirValue x, MlirValue y) {
  return hy_formula(a, hy_select(&a->b, condition, x, y));
}

MlirValue hy_joint(HyAlgebra *a, MlirValue x, MlirValue y) {
  return hy_formula_of(a, HY_ARITH_ANDI, x, y);
}

static MlirValue build_load(HyAlgebra *a, MlirValue tensor, HyValues index) {
  HyValues operands = {0};
  HY_PUSH(a->arena, &operands, tensor);
  HY_EACH (each, index)
    HY_PUSH(a->arena, &operands, *each);
  HyOpParts parts = {HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(hy_element_type(hy_type(tensor)))};
  return hy_build_value(&a->b, HY_MEMREF_LOAD, parts);
}

MlirValue hy_element(HyAlgebra *a, MlirValue tensor, HyValues index) {
  return hy_formula(a, build_load(a, tensor, index));
}

MlirValue hy_final_element(HyAlgebra *a, MlirValue tensor, HyValues index) {
  MlirValue load = build_load(a, tensor, index);
  hy_set_flag(hy_definer(load), FINAL);
  return hy_formula(a, load);
}

MlirValue hy_in_run(HyAlgebra *a, HyRun run, MlirValue variable) {
  HyValues lowers = {0}, uppers = {0};
  hy_add_operands(a, HY_ARITH_MAXSI, run.lower, &lowers);
  hy_add_operands(a, HY_ARITH_MINSI, run.upper, &uppers);
  MlirValue holds = a->yes;
  HY_EACH (lower, lowers)
    holds = hy_joint(a, holds, hy_cmpi(&a->b, HY_SLE, *lower, variable));
  HY_EACH (upper, uppers)
    holds = hy_joint(a, holds, hy_cmpi(&a->b, HY_SLT, variable, *upper));
  return holds;
}

/* Folds. One binds the variable after those of the folds inside it, so that equal ones look alike. */

MlirValue hy_make_fold(HyAlgebra *a, HyFold fold) {
  MlirValue operands[] = {fold.run.lower, fold.run.upper, fold.guard, fold.term, HY_NO_VALUE};
  int height = 0;
  for (int i = 0; i < BINDER; i++)
    height = (int)hy_max(height, note_of(a, operands[i])->height);
  if (HY_FIRST_BOUND + height >= HY_FIRST_LOOP)
    return HY_NO_VALUE;
  operands[BINDER] = a->variables[HY_FIRST_BOUND + height];
  for (int i = GUARD; i <= TERM; i++)
    operands[i] = hy_with_variable(a, operands[i], fold.run.variable, operands[BINDER]);
  HyBuilder b = a->b;
  b.location = mlirOperationGetLocation(fold.run.loop);
  hy_map_put(a->arena, &a->loops, b.location.ptr, fold.run.loop.ptr);
  HyOpParts parts = {{operands, HY_COUNT(operands)},
                     HY_TYPES(hy_type(fold.term)),
                     HY_ATTRS({COMBINER, hy_string_attr(&b, fold.combiner)})};
  return hy_formula(a, hy_build_value(&b, HY_BUILTIN_UNREALIZED_CONVERSION_CAST, parts));
}

HyFold hy_fold_parts(const HyAlgebra *a, MlirValue formula) {
  MlirOperation op = hy_definer(formula);
  HyRun run = {__builtin_ctzll(hy_follows(a, hy_operand(op, BINDER))),
               hy_operand(op, LOWER),
               hy_operand(op, UPPER),
               {hy_map_get(&a->loops, mlirOperationGetLocation(op).ptr)}};
  return (HyFold){hy_text_attr(op, COMBINER), run, hy_operand(op, GUARD), hy_operand(op, TERM)};
}

HyFold hy_open_fold(HyAlgebra *a, MlirValue formula, int variable) {
  HyFold fold = hy_fold_parts(a, formula);
  fold.guard = hy_with_variable(a, fold.guard, fold.run.variable, a->variables[variable]);
  fold.term = hy_with_variable(a, fold.term, fold.run.variable, a->variables[variable]);
  fold.run.variable = variable;
  return fold;
}

MlirValue hy_with_term(HyAlgebra *a, MlirValue fold, MlirValue term) {
  HyValues operands = hy_operand_list(a->arena, hy_definer(fold));
  operands.items[TERM] = term;
  return hy_with_operands(a, hy_definer(fold), operands);
}

bool hy_is_sum(const char *combiner) {
  return strcmp(combiner, HY_ARITH_ADDF) == 0 || strcmp(combiner, HY_ARITH_ADDI) == 0;
}

MlirValue hy_neutral(HyBuilder *b, const char *combiner, MlirType type) {
  if (hy_is_sum(combiner))
    return hy_zero(b, type);
  if (!hy_is_float(type))
    return hy_int(b, type, strstr(combiner, "max") ? INT32_MIN : INT32_MAX);
  return hy_float(b, type, strstr(combiner, "max") ? -INFINITY : INFINITY);
}

/* Rewriting */

static MlirValue rewrite(HyAlgebra *a, MlirValue formula, const HyMap *changes, HyFollows within, HyMap *done) {
  if (within && !(hy_follows(a, formula) & within))
    return formula;
  if (hy_map_get(changes, formula.ptr))
    return hy_mapped(changes, formula);
  MlirOperation op = hy_formula_op(a, formula);
  if (!op.ptr || hy_map_get(done, formula.ptr))
    return hy_mapped(done, formula);
  HyValues operands = hy_operand_list(a->arena, op);
  bool changed = false;
  HY_EACH (operand, operands) {
    MlirValue old = *operand;
    *operand = rewrite(a, old, changes, within, done);
    changed |= !hy_same(old, *operand);
  }
  MlirValue result = changed ? hy_with_operands(a, op, operands) : formula;
  hy_map_value(a->arena, done, formula, result);
  return result;
}

MlirValue hy_rewrite(HyAlgebra *a, MlirValue formula, const HyMap *changes, HyFollows within) {
  return rewrite(a, formula, changes, within, &(HyMap){0});
}

MlirValue hy_with_variable(HyAlgebra *a, MlirValue formula, int variable, MlirValue by) {
  HyMap change = {0};
  hy_map_value(a->arena, &change, a->variables[variable], by);
  return hy_rewrite(a, formula, &change, HY_BIT(variable));
}

MlirValue hy_assuming(HyAlgebra *a, MlirValue formula, HyValues conditions) {
  HyMap changes = {0};
  HY_EACH (condition, conditions) {
    MlirValue opposite = negated(a, *condition);
    hy_map_value(a->arena, &changes, opposite.ptr ? opposite : *condition, opposite.ptr ? a->no : a->yes);
  }
  return conditions.count ? hy_rewrite(a, formula, &changes, 0) : formula;
}

/* Reading */

static void add_parts(HyAlgebra *a, MlirValue formula, HyMap *seen, HyValues *parts) {
  if (hy_map_get(seen, formula.ptr))
    return;
  hy_map_value(a->arena, seen, formula, formula);
  MlirOperation op = hy_formula_op(a, formula);
  for (int i = 0; op.ptr && i < hy_operand_count(op); i++)
    add_parts(a, hy_operand(op, i), seen, parts);
  HY_PUSH(a->arena, parts, formula);
}

HyValues hy_parts_of(HyAlgebra *a, MlirValue formula) {
  HyValues parts = {0};
  add_parts(a, formula, &(HyMap){0}, &parts);
  return parts;
}

bool hy_holds_load(HyAlgebra *a, MlirValue formula) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts)
    if (hy_is_load(hy_formula_op(a, *part)))
      return true;
  return false;
}

enum { ANY_DIRECTION = 2 };

static int joint_direction(int x, int y) {
  return x == ANY_DIRECTION ? y : y == ANY_DIRECTION || x == y ? x : 0;
}

static int linear_direction(HyAlgebra *a, HyLinear linear, int variable);

static int atom_direction(HyAlgebra *a, MlirValue atom, int variable) {
  MlirOperation op = hy_formula_op(a, atom);
  if (!(hy_follows(a, atom) & HY_BIT(variable)))
    return ANY_DIRECTION;
  if (!hy_is(op, HY_ARITH_MAXSI) && !hy_is(op, HY_ARITH_MINSI))
    return hy_same(atom, a->variables[variable]);
  return joint_direction(linear_direction(a, hy_linear_exact(a->arena, hy_operand(op, 0)), variable),
                         linear_direction(a, hy_linear_exact(a->arena, hy_operand(op, 1)), variable));
}

static int linear_direction(HyAlgebra *a, HyLinear linear, int variable) {
  int direction = ANY_DIRECTION;
  HY_EACH (term, linear) {
    int own =
        term->value.ptr ? atom_direction(a, term->value, variable) : linear_direction(a, *term->numerator, variable);
    direction = joint_direction(direction, own != ANY_DIRECTION && term->scale < 0 ? -own : own);
  }
  return direction;
}

int hy_direction(HyAlgebra *a, MlirValue index, int variable) {
  int direction = linear_direction(a, hy_linear_exact(a->arena, index), variable);
  return direction == ANY_DIRECTION ? 1 : direction;
}

void hy_add_operands(HyAlgebra *a, const char *name, MlirValue formula, HyValues *list) {
  MlirOperation op = hy_formula_op(a, formula);
  for (int i = 0; hy_is(op, name) && i < 2; i++)
    hy_add_operands(a, name, hy_operand(op, i), list);
  if (!hy_is(op, name) && !hy_same(formula, a->yes) && !hy_has_value(*list, formula))
    HY_PUSH(a->arena, list, formula);
}

MlirValue hy_joined(HyAlgebra *a, const char *name, HyValues operands) {
  MlirValue result = operands.items[0];
  for (int i = 1; i < operands.count; i++)
    result = hy_formula_of(a, name, result, operands.items[i]);
  return result;
}

HyValues hy_conjuncts(HyAlgebra *a, MlirValue condition) {
  HyValues list = {0};
  hy_add_operands(a, HY_ARITH_ANDI, condition, &list);
  return list;
}

bool hy_has_value(HyValues list, MlirValue value) {
  HY_EACH (each, list)
    if (hy_same(*each, value))
      return true;
  return false;
}

bool hy_are_among(HyValues some, HyValues all) {
  HY_EACH (each, some)
    if (!hy_has_value(all, *each))
      return false;
  return true;
}

bool hy_is_number(MlirValue formula, double number) {
  double real = 0;
  int64_t whole = 0;
  if (hy_constant_int(formula, &whole))
    return (double)whole == number;
  return hy_uniform_float(formula, &real) && real == number;
}

bool hy_same_runs(HyRuns x, HyRuns y) {
  bool same = x.count == y.count;
  for (int i = 0; same && i < x.count; i++)
    same = x.items[i].variable == y.items[i].variable && hy_same(x.items[i].lower, y.items[i].lower) &&
           hy_same(x.items[i].upper, y.items[i].upper);
  return same;
}

HyFollows hy_variables_of(HyRuns runs) {
  HyFollows variables = 0;
  HY_EACH (run, runs)
    variables |= HY_BIT(run->variable);
  return variables;
}
