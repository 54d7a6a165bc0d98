/* A softmax subtracts its maximum only to stay in range: any other number would give the same results. What reaches
 * such a value on the way back cancels, so it is held constant, and needs neither a winner nor a pass of its own.
 *
 * To see that, add d to the value, and follow what becomes of the others:
 *
 *   s - top  falls by d       exp(s - top), and sums of those, are scaled by exp(-d)
 *   y / total and top + log(total) stay as they are
 */
#include "analysis/rescaling.h"
#include "autodiff/steps.h"
#include "ir/builtin.h"
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "rewrite/scaled_sums.h"
#include "rewrite/tidy.h"
#include "schedule/steps/steps.h"

#include <math.h>

enum { MOST_CANDIDATES = 16, DEEPEST_EXPONENT = 4 };

/* A value gains `rate * d`, or is multiplied by `exp(rate * d)`. Zero is scaled at any rate. In an array of maxima each
 * has a d of its own, and `row` is its index. */
typedef struct Change {
  enum { UNKNOWN, SAME, ZERO, SHIFTED, SCALED } kind;
  double rate;
  const HyLinear *row;
} Change;

/* That of a tensor's elements. Each part of their row is the index along one of its axes, or with -1 is as it stands.
 */
typedef struct Elements {
  Change change;
  int axes[HY_MAX_RANK];
} Elements;

typedef struct Probe {
  HyArena *arena;
  MlirBlock home; /* Each run of it has a d of its own. */
  int rank;       /* Of a row. */
  HyMap changes, elements;
  bool has_learnt;
} Probe;

static Change changed(int kind, double rate) {
  return rate == 0 ? (Change){SAME} : (Change){kind, rate};
}

static bool is_steady(Change x) {
  return x.kind == SAME || x.kind == ZERO;
}

static bool fits(Change x, unsigned kind) {
  return is_steady(x) || x.kind == kind;
}

static Change change_of(const Probe *p, MlirValue value) {
  const Change *known = hy_map_get(&p->changes, value.ptr);
  double constant = 0;
  return known ? *known : (Change){hy_uniform_float(value, &constant) && constant == 0 ? ZERO : SAME};
}

/* Of a value that may be either. */
static Change either(Change x, Change y) {
  if (x.kind == ZERO || y.kind == ZERO)
    return x.kind == SHIFTED || y.kind == SHIFTED ? (Change){UNKNOWN} : x.kind == ZERO ? y : x;
  return x.kind == y.kind && x.rate == y.rate ? x : (Change){UNKNOWN};
}

static Change of_sum(Change x, double sign, Change y) {
  bool shifts = x.kind == SHIFTED || y.kind == SHIFTED;
  return shifts && fits(x, SHIFTED) && fits(y, SHIFTED) ? changed(SHIFTED, x.rate + (sign * y.rate)) : either(x, y);
}

static Change of_product(const Probe *p, MlirOperation op, double power) {
  Change factors[] = {change_of(p, hy_operand(op, 0)), change_of(p, hy_operand(op, 1))};
  double constant = 0;
  for (int side = 0; side < (power > 0 ? 2 : 1); side++)
    if (factors[side].kind == SHIFTED && hy_uniform_float(hy_operand(op, !side), &constant) && isnormal(constant))
      return changed(SHIFTED, factors[side].rate * pow(constant, power));
  if (!fits(factors[0], SCALED) || !fits(factors[1], SCALED))
    return (Change){UNKNOWN};
  return changed(SCALED, factors[0].rate + (power * factors[1].rate));
}

static Change of_operation(const Probe *p, MlirOperation op) {
  bool is_reached = false;
  for (int i = 0; i < hy_operand_count(op); i++)
    is_reached |= !is_steady(change_of(p, hy_operand(op, i)));
  int first = hy_is(op, HY_ARITH_SELECT);
  Change x = change_of(p, hy_operand(op, first)), y = change_of(p, hy_operand(op, hy_operand_count(op) - 1));
  if (first)
    return either(x, y);
  if (hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_SUBF))
    return of_sum(x, hy_is(op, HY_ARITH_ADDF) ? 1 : -1, y);
  if (hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF) || hy_is(op, HY_ARITH_NEGF))
    return x.kind == SHIFTED && hy_is(op, HY_ARITH_NEGF) ? changed(SHIFTED, -x.rate) : x;
  if (!is_reached)
    return (Change){SAME};
  if (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_DIVF))
    return of_product(p, op, hy_is(op, HY_ARITH_MULF) ? 1 : -1);
  if (hy_is(op, HY_MATH_FMA))
    return of_sum(of_product(p, op, 1), 1, y);
  if ((hy_is(op, HY_MATH_EXP) || hy_is(op, HY_MATH_EXP2)) && x.kind == SHIFTED)
    return changed(SCALED, x.rate * (hy_is(op, HY_MATH_EXP) ? 1 : M_LN2));
  if ((hy_is(op, HY_MATH_LOG) || hy_is(op, HY_MATH_LOG2)) && x.kind == SCALED)
    return changed(SHIFTED, x.rate / (hy_is(op, HY_MATH_LOG) ? 1 : M_LN2));
  return (Change){hy_is(op, HY_ARITH_CMPF) && either(x, y).kind != UNKNOWN ? SAME : UNKNOWN};
}

static void note(Probe *p, MlirValue value, Change change) {
  hy_map_put(p->arena, &p->changes, value.ptr, hy_copy(p->arena, &change, sizeof change));
}

static bool same_row(const Probe *p, const HyLinear *x, const HyLinear *y) {
  for (int i = 0; x && y && i < p->rank; i++)
    if (!hy_linear_equal(x[i], y[i]))
      return false;
  return true;
}

static Change change_at(const Probe *p, const HyAccess *access) {
  const Elements *elements = hy_map_get(&p->elements, access->tensor.ptr);
  if (!elements || is_steady(elements->change))
    return (Change){elements ? elements->change.kind : SAME};
  HyLinear *row = HY_NEW(p->arena, HyLinear, p->rank + 1);
  for (int i = 0; i < p->rank; i++)
    row[i] = elements->axes[i] < 0 ? elements->change.row[i] : access->index[elements->axes[i]];
  return (Change){elements->change.kind, elements->change.rate, row};
}

/* False unless an element's row can be told from its index, and from what stays the same while the tensor lasts. */
static bool find_axes(const Probe *p, const HyAccess *store, Elements *elements) {
  for (int i = 0; i < p->rank && !is_steady(elements->change); i++) {
    HyLinear part = elements->change.row[i];
    HyValues values = {0};
    hy_linear_values(p->arena, part, &values);
    bool moves = false;
    HY_EACH (value, values)
      moves |= hy_statement_in(mlirOperationGetBlock(hy_definer(store->tensor)), hy_owner(*value)).ptr != NULL;
    elements->axes[i] = moves ? store->rank - 1 : -1;
    while (elements->axes[i] >= 0 && !hy_linear_equal(store->index[elements->axes[i]], part))
      elements->axes[i]--;
    if (moves && elements->axes[i] < 0)
      return false;
  }
  return true;
}

static bool follow_store(Probe *p, const HyAccess *store) {
  Change change = change_of(p, hy_operand(store->op, 0)), old = change_at(p, store);
  if (!hy_is_temporary(store->tensor) || !hy_statement_in(p->home, hy_definer(store->tensor)).ptr)
    return is_steady(change);
  bool is_known = hy_map_get(&p->elements, store->tensor.ptr) != NULL;
  Elements elements = {is_known ? either(old, change) : change};
  if (elements.change.kind == UNKNOWN || (is_known && elements.change.kind == old.kind))
    return elements.change.kind != UNKNOWN && same_row(p, old.row, change.row);
  p->has_learnt = true;
  bool fits = find_axes(p, store, &elements);
  hy_map_put(p->arena, &p->elements, store->tensor.ptr, hy_copy(p->arena, &elements, sizeof elements));
  return fits;
}

static bool follow_arithmetic(Probe *p, MlirOperation op) {
  Change change = of_operation(p, op);
  const HyLinear *row = NULL;
  for (int i = 0; i < hy_operand_count(op); i++) {
    const HyLinear *own = change_of(p, hy_operand(op, i)).row;
    if (!same_row(p, row, own))
      return false;
    row = own ? own : row;
  }
  change.row = is_steady(change) ? NULL : row;
  note(p, hy_result(op), change);
  return change.kind != UNKNOWN;
}

static bool follow(Probe *p, MlirOperation op) {
  HyAccess access;
  if (hy_access_of(p->arena, op, &access)) {
    if (!access.writes)
      note(p, hy_result(op), change_at(p, &access));
    return !access.writes || follow_store(p, &access);
  }
  if (hy_is_load(op))
    return false;
  if (hy_is_pure(op) && hy_result_count(op) == 1 && hy_operand_count(op) && !hy_is(op, HY_MEMREF_DIM))
    return follow_arithmetic(p, op);
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!is_steady(change_of(p, hy_operand(op, i))))
      return false;
  return true;
}

/* True if nothing that outlasts the block depends on these values: one number, or with `by_rows` loads of an array. */
static bool cancels(HyArena *arena, MlirBlock home, HyValues values, bool by_rows) {
  Probe p = {arena, home, .has_learnt = true};
  HyMap given = {0};
  HY_EACH (value, values) {
    HyAccess load = {0};
    if (by_rows && !hy_access_of(arena, hy_definer(*value), &load))
      return false;
    p.rank = load.rank;
    note(&p, *value, (Change){SHIFTED, 1, load.index});
    hy_map_put(arena, &given, hy_definer(*value).ptr, value);
  }
  HyOps ops = hy_collect(arena, mlirBlockGetParentOperation(home), NULL);
  while (p.has_learnt) {
    p.has_learnt = false;
    HY_EACH (op, ops)
      if (!hy_map_get(&given, op->ptr) && !follow(&p, *op))
        return false;
  }
  return true;
}

/* Candidates */

/* The loads of a temporary that no store of their element follows, if `load` is among them. */
static HyValues final_loads(HyArena *arena, MlirOperation load) {
  MlirValue tensor = hy_operand(load, 0);
  HyAccesses accesses = hy_accesses_to(arena, tensor, hy_parent(hy_definer(tensor)));
  HyAccesses stores = hy_only_stores(arena, accesses);
  HyValues loads = {0};
  bool is_final = false;
  HY_EACH (access, accesses)
    if (!access->writes && !hy_any_after(stores, access, HY_NO_OP)) {
      HY_PUSH(arena, &loads, hy_result(access->op));
      is_final |= access->op.ptr == load.ptr;
    }
  return is_final ? loads : (HyValues){0};
}

static void hold(HyArena *arena, MlirValue value) {
  HyBuilder b = hy_after(arena, hy_definer(value));
  MlirValue held = hy_builtin(&b, HY_HELD, HY_VALUES(value), value);
  mlirValueReplaceAllUsesOfWith(value, held);
  mlirOperationSetOperands(hy_definer(held), 2, (MlirValue[]){value, value});
}

/* Null unless the exponent is a difference, give or take a factor or a conversion. */
static MlirValue subtracted_in(MlirValue exponent, int depth) {
  MlirOperation op = hy_definer(exponent);
  if (hy_is(op, HY_ARITH_SUBF))
    return hy_operand(op, 1);
  bool passes = hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_DIVF) || hy_is(op, HY_ARITH_EXTF);
  MlirValue found = HY_NO_VALUE;
  for (int i = 0; passes && depth > 0 && !found.ptr && i < hy_operand_count(op); i++)
    found = subtracted_in(hy_operand(op, i), depth - 1);
  return found;
}

static HyOps exponentials_in(HyArena *arena, MlirOperation root) {
  HyOps ops = hy_collect(arena, root, HY_MATH_EXP), more = hy_collect(arena, root, HY_MATH_EXP2);
  HY_EACH (op, more)
    HY_PUSH(arena, &ops, *op);
  return ops;
}

/* True if what the exponential subtracts is held from now on. */
static bool hold_under(HyArena *arena, MlirOperation exponential) {
  MlirValue value = subtracted_in(hy_operand(exponential, 0), DEEPEST_EXPONENT);
  MlirOperation op = value.ptr ? hy_definer(value) : HY_NO_OP;
  if (!op.ptr || hy_is_builtin(op, HY_HELD, 1) || hy_is(op, HY_ARITH_CONSTANT))
    return hy_is_builtin(op, HY_HELD, 1);
  bool is_kept = hy_is_load(op) && hy_is_temporary(hy_operand(op, 0));
  HyValues values = is_kept ? final_loads(arena, op) : (HyValues){&value, 1, 1};
  if (!values.count ||
      !cancels(arena, mlirOperationGetBlock(is_kept ? hy_definer(hy_operand(op, 0)) : op), values, is_kept))
    return false;
  HY_EACH (each, values)
    hold(arena, *each);
  return true;
}

/* Running maxima */

/* `settle` may make the difference 0 for a score that equals the top, which would cut that score's gradient off. */
static void restore_differences(HyArena *arena, MlirOperation loop) {
  HyOps choices = hy_collect(arena, loop, HY_ARITH_SELECT);
  HY_EACH (choice, choices)
    if (hy_is_tied_difference(*choice))
      hy_replace(*choice, hy_operand(*choice, 2));
  hy_drop_dead_code(arena, loop);
}

/* True if the loop is now two passes, and its maximum is held. If false, the function is of no further use. */
static bool settle_and_hold(HyArena *arena, MlirOperation loop) {
  HyOutcome outcome = hy_propose(arena, loop, &hy_settle_step, HY_OPERANDS({loop}));
  if (!outcome.taken)
    return false;
  restore_differences(arena, outcome.made.items[0]);
  HyOps exponentials = exponentials_in(arena, outcome.made.items[0]);
  HY_EACH (op, exponentials)
    if (hold_under(arena, *op))
      return true;
  return false;
}

/* Backwards, sums that follow a running maximum would need a tape of all their states. Where the maximum matters to a
 * result the loop stays as it is, since its ties are shared in another way than those of a reduction. */
static void settle_maxima(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1, tried = 0; i >= 0 && tried < MOST_CANDIDATES; i--) {
    HyRescaling state;
    if (!exponentials_in(arena, loops.items[i]).count || hy_find_running_top(arena, loops.items[i], &state))
      continue;
    HyBuilder b = hy_after(arena, function);
    MlirOperation copy = hy_clone(&b, function, &(HyMap){0});
    bool works = settle_and_hold(arena, hy_collect(arena, copy, HY_AFFINE_FOR).items[i]);
    hy_erase(copy);
    if (works)
      settle_and_hold(arena, loops.items[i]);
    tried++;
  }
}

void hy_hold_stabilisers(HyArena *arena, MlirOperation function) {
  settle_maxima(arena, function);
  HyOps exponentials = exponentials_in(arena, function);
  for (int i = 0; i < exponentials.count && i < MOST_CANDIDATES; i++)
    hold_under(arena, exponentials.items[i]);
}
