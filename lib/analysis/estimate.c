#include "analysis/estimate.h"

#include "ir/checked.h"
#include "ir/range.h"
#include "ir/rounds.h"

#include <math.h>

const double hy_scattered = 1e15;

static const double UNKNOWN_SIZE = 1024;
static const double UNKNOWN_STRIDE = 16; /* At least this, since no shuffle can serve a stride that is not known. */
static const double TRIPS_BETWEEN_LOADED_BOUNDS = 48;
static const double TRIPS_OF_A_WHILE = 24;

enum { DEEPEST_GUESS = 4 };

static double value_of(HyArena *arena, HyLinear linear, int depth);

static double side_of(HyArena *arena, HyLinears side, double (*tighter)(double, double), int depth) {
  double value = value_of(arena, side.items[0], depth);
  for (int i = 1; i < side.count; i++)
    value = tighter(value, value_of(arena, side.items[i], depth));
  return value;
}

static int place_of_axis(MlirValue tensor, int64_t axis) {
  if (hy_definer(tensor).ptr || !hy_is(hy_owner(tensor), HY_FUNC_FUNC) || axis < 0 || axis >= HY_MAX_RANK)
    return -1;
  return (int)((mlirBlockArgumentGetArgNumber(tensor) * HY_MAX_RANK) + axis);
}

int hy_place_of_guess(MlirValue size) {
  MlirOperation op = hy_definer(size);
  int64_t axis = 0;
  return hy_is(op, HY_MEMREF_DIM) && hy_constant_int(hy_operand(op, 1), &axis) ? place_of_axis(hy_operand(op, 0), axis)
                                                                               : -1;
}

static double guess_at(MlirOperation op, int place) {
  MlirOperation function = place < 0 ? HY_NO_OP : hy_enclosing(op, HY_FUNC_FUNC);
  MlirAttribute guesses = function.ptr ? hy_attr(function, HY_GUESSED_SIZES) : (MlirAttribute){NULL};
  bool given = guesses.ptr && mlirAttributeIsADenseI64Array(guesses) && place < mlirDenseArrayGetNumElements(guesses);
  return given && mlirDenseI64ArrayGetElement(guesses, place) > 0 ? (double)mlirDenseI64ArrayGetElement(guesses, place)
                                                                  : UNKNOWN_SIZE;
}

static double atom_of(HyArena *arena, MlirValue value, int depth) {
  MlirOperation owner = hy_owner(value);
  if (depth < DEEPEST_GUESS && hy_loop_of(value).ptr) {
    HyBounds bounds = hy_bounds(arena, owner);
    double low = side_of(arena, bounds.lower, fmax, depth + 1);
    return fmax(low, (low + side_of(arena, bounds.upper, fmin, depth + 1) - (double)bounds.step) / 2);
  }
  if (depth < DEEPEST_GUESS && (hy_is(owner, HY_ARITH_MINSI) || hy_is(owner, HY_ARITH_MAXSI))) {
    HyLinear operands[] = {hy_linear_of(arena, hy_operand(owner, 0)), hy_linear_of(arena, hy_operand(owner, 1))};
    return side_of(arena, (HyLinears){operands, 2, 2}, hy_is(owner, HY_ARITH_MINSI) ? fmin : fmax, depth + 1);
  }
  HyRange range = hy_value_range(value);
  return fmax((double)range.low, fmin(guess_at(owner, hy_place_of_guess(value)), (double)range.high));
}

static double value_of(HyArena *arena, HyLinear linear, int depth) {
  double sum = (double)linear.constant;
  HY_EACH (term, linear)
    sum += (double)term->scale * (term->value.ptr
                                      ? atom_of(arena, term->value, depth)
                                      : floor(value_of(arena, *term->numerator, depth) / (double)term->divisor));
  return sum;
}

double hy_typical_value(HyArena *arena, HyLinear linear) {
  return value_of(arena, linear, 0);
}

static double typical_size(HyArena *arena, MlirValue tensor, int axis);

/* Ranges between loaded bounds are taken to share out the axis that they index, among the loop that loads them. */
static double trips_of_range(HyArena *arena, MlirOperation loop, HyBounds bounds) {
  MlirOperation outer = hy_enclosing(hy_parent(loop), HY_AFFINE_FOR);
  while (outer.ptr && !hy_bounds_inside(bounds, outer))
    outer = hy_enclosing(hy_parent(outer), HY_AFFINE_FOR);
  HyValues values = hy_bounds_values(arena, bounds);
  bool is_loaded = false;
  HY_EACH (value, values)
    is_loaded |= outer.ptr && hy_definer(*value).ptr && hy_defined_in(*value, outer);
  HyAccesses accesses = is_loaded ? hy_accesses_in(arena, loop) : (HyAccesses){0};
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank; axis++)
      if (hy_linear_scale_of(access->index[axis], hy_variable(loop)) == 1 && hy_static_size(access->tensor, axis) > 0)
        return ceil(typical_size(arena, access->tensor, axis) / fmax(1, hy_typical_trips(arena, outer)));
  return TRIPS_BETWEEN_LOADED_BOUNDS;
}

double hy_typical_trips(HyArena *arena, MlirOperation loop) {
  if (hy_has_attr(loop, HY_ENDLESS))
    return 1;
  if (hy_is_round(arena, loop))
    return TRIPS_OF_A_WHILE;
  HyBounds bounds = hy_bounds(arena, loop);
  if (hy_trip_count(bounds) >= 0)
    return (double)hy_trip_count(bounds);
  double span = INFINITY;
  HY_EACH (upper, bounds.upper)
    HY_EACH (lower, bounds.lower)
      span = fmin(span, hy_typical_value(arena, hy_linear_add(arena, *upper, -1, *lower)));
  return span > 0 ? ceil(span / (double)bounds.step) : trips_of_range(arena, loop, bounds);
}

double hy_typical_executions(HyArena *arena, MlirOperation op, MlirOperation root) {
  double executions = 1;
  HyOps loops = hy_loops_around(arena, op, root);
  HY_EACH (loop, loops)
    executions *= hy_typical_trips(arena, *loop);
  return executions;
}

static double typical_size(HyArena *arena, MlirValue tensor, int axis) {
  HyLinear size;
  return hy_find_size(arena, tensor, axis, &size) ? fmax(size.count ? 2 : 0, hy_typical_value(arena, size))
                                                  : guess_at(hy_owner(tensor), place_of_axis(tensor, axis));
}

double hy_typical_bytes(HyArena *arena, MlirValue tensor) {
  double bytes = hy_bytes(hy_type(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    bytes *= typical_size(arena, tensor, axis);
  return bytes;
}

static double typical_stride(HyArena *arena, MlirValue tensor, int axis) {
  int64_t known = 0;
  if (hy_static_stride(tensor, axis, &known))
    return (double)known;
  double stride = 1;
  for (int inner = axis + 1; inner < hy_rank(tensor); inner++)
    stride *= typical_size(arena, tensor, inner);
  return fmax(stride, axis == hy_rank(tensor) - 1 ? UNKNOWN_SIZE : UNKNOWN_STRIDE);
}

/* Whether a value that is not linear may change with the variable. It errs towards yes. */
static bool follows(MlirValue value, MlirValue variable, int *budget) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_contains(hy_owner(variable), op))
    return hy_same(value, variable);
  if ((*budget)-- <= 0 || hy_region_count(op) || hy_is(op, HY_MEMREF_ALLOCA))
    return true;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (follows(hy_operand(op, i), variable, budget))
      return true;
  return false;
}

/* True for a quotient that changes only near the ends, as that in `(i + 1) % n` does. */
static bool only_wraps(const HyTerm *quotient) {
  HyRange range = hy_range_of(*quotient->numerator);
  return (double)range.high - (double)range.low <= 1.25 * (double)quotient->divisor;
}

static double stride_as_written(HyArena *arena, const HyAccess *access, MlirValue variable) {
  double stride = 0;
  for (int axis = 0; axis < access->rank; axis++)
    HY_EACH (term, access->index[axis]) {
      if (hy_same(term->value, variable))
        stride += (double)term->scale * typical_stride(arena, access->tensor, axis);
      else if (term->value.ptr ? follows(term->value, variable, &(int){32})
                               : hy_linear_uses(*term->numerator, variable) && !only_wraps(term))
        return hy_scattered;
    }
  return stride;
}

double hy_stride(HyArena *arena, const HyAccess *access, MlirValue variable) {
  double stride = stride_as_written(arena, access, variable);
  if (stride < hy_scattered)
    return stride;
  HyAccess plain = hy_without_checks(arena, access);
  stride = stride_as_written(arena, &plain, variable);
  return fabs(stride) == 1 ? stride : hy_scattered;
}

double hy_typical_distance(HyArena *arena, MlirOperation loop, HyAccesses accesses) {
  double sum = 0;
  double weight = 0;
  HY_EACH (access, accesses) {
    double stride = fabs(hy_stride(arena, access, hy_variable(loop)));
    double share = access->writes ? 1.5 : 1;
    if (stride > 0) {
      sum += share * log2(fmin(stride, 1e9));
      weight += share;
    }
  }
  return weight > 0 ? sum / weight : INFINITY;
}

double hy_operation_weight(MlirOperation op) {
  static const struct {
    const char *prefix;
    double weight;
  } weights[] = {
      {HY_ARITH_CONSTANT, 0},  {HY_ARITH_DIVF, 8},   {"arith.div", 12},      {"arith.rem", 12},
      {"arith.floordiv", 4},   {"arith.ceildiv", 4}, {HY_ARITH_MAXIMUMF, 3}, {HY_ARITH_MINIMUMF, 3},
      {"arith.fpto", 3},       {"arith.", 1},        {"math.abs", 1},        {HY_MATH_FLOOR, 1},
      {HY_MATH_CEIL, 1},       {HY_MATH_TRUNC, 1},   {HY_MATH_ROUND, 1},     {"math.is", 1},
      {HY_MATH_SQRT, 8},       {HY_MATH_RSQRT, 8},   {HY_MATH_EXP, 16},      {"math.pow", 60},
      {HY_MATH_FMA, 1},        {"math.", 28},        {HY_HYBRID_TABLE, 16},  {HY_AFFINE_LOAD, 1},
      {HY_AFFINE_STORE, 1},    {HY_MEMREF_LOAD, 1},  {HY_MEMREF_STORE, 1},   {HY_HYBRID_CHECK, 1},
      {HY_SCF_IF, 1},          {HY_HYBRID_WORD, 3},  {HY_HYBRID_DOT, 1},     {HY_HYBRID_GAMMA, 200},
      {HY_HYBRID_LGAMMA, 200},
  };
  for (int i = 0; i < HY_COUNT(weights); i++)
    if (hy_name_starts(op, weights[i].prefix))
      return weights[i].weight;
  return 0;
}

double hy_typical_work(HyArena *arena, MlirOperation op) {
  double inside = 0;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (inner, hy_block(op, region))
      inside += hy_typical_work(arena, inner);
  return hy_is_loop(op) ? inside * hy_typical_trips(arena, op) : inside + hy_operation_weight(op);
}

bool hy_has_outer_product(HyArena *arena, MlirOperation inner, MlirOperation a, MlirOperation b) {
  bool only[2] = {false, false};
  HyAccesses accesses = hy_accesses_in(arena, inner);
  HY_EACH (access, accesses) {
    bool with_a = hy_address_uses(access, hy_variable(a)) || hy_defined_in(access->tensor, a);
    bool with_b = hy_address_uses(access, hy_variable(b)) || hy_defined_in(access->tensor, b);
    if (!access->writes && with_a != with_b && hy_address_inside(access, inner))
      only[with_b] = true;
  }
  return only[0] && only[1];
}

bool hy_limit_throughout(HyArena *arena, MlirOperation root, bool above, HyLinear *x) {
  const HyTerm *term = x->items;
  while (term < x->items + x->count && !hy_linear_inside((HyLinear){0, term, 1}, root))
    term++;
  if (term == x->items + x->count)
    return hy_linear_fits(*x);
  if (!term->value.ptr || !hy_loop_of(term->value).ptr)
    return false;
  HyBounds bounds = hy_bounds(arena, hy_loop_of(term->value));
  bool takes_upper = above == (term->scale > 0), found = false;
  HyLinears side = takes_upper ? bounds.upper : bounds.lower;
  HyLinear original = *x;
  HY_EACH (bound, side) {
    HyLinear limit = hy_linear_substitute(arena, original, term->value, hy_linear_shift(*bound, -takes_upper));
    if (!hy_limit_throughout(arena, root, above, &limit))
      continue;
    if (!found || (hy_typical_value(arena, limit) < hy_typical_value(arena, *x)) == above)
      *x = limit;
    found = true;
  }
  return found;
}
