/* Sizes, and what can be proved of them. Each proof spares a clamp, a check, or a second copy of a loop. */
#include "ir/linear.h"
#include "python-frontend-c/arrays/array.h"

#include <inttypes.h>

enum { MOST_DEPTH = 6 };

static bool same_value(HyArena *arena, MlirValue x, MlirValue y, int depth) {
  if (hy_same(x, y))
    return true;
  if (mlirTypeIsAIndex(hy_type(x)) && mlirTypeIsAIndex(hy_type(y)) &&
      hy_linear_equal(hy_linear_of(arena, x), hy_linear_of(arena, y)))
    return true;
  MlirOperation a = hy_definer(x), b = hy_definer(y);
  if (!depth || !hy_name_starts(a, "arith.") || !hy_name_starts(b, "arith.") || !hy_same_form(a, b))
    return false;
  for (int i = 0; i < hy_operand_count(a); i++)
    if (!same_value(arena, hy_operand(a, i), hy_operand(b, i), depth - 1))
      return false;
  return true;
}

bool hy_same_number(HyEmitter *e, HyObject x, HyObject y) {
  if (x.known && y.known)
    return x.integer == y.integer;
  return same_value(&e->pass.arena, hy_ir_value(e, x), hy_ir_value(e, y), MOST_DEPTH);
}

/* The least that `scale * variable` can be, for the variable of an open loop. */
static HyLinear least_of_counter(HyArena *arena, MlirValue variable, int64_t scale) {
  MlirOperation loop = hy_owner(variable);
  bool ascends = hy_int_attr(loop, HY_ATTR_STEP, 1) > 0;
  bool is_start = ascends == (scale > 0);
  HyLinear bound = hy_linear_of(arena, hy_operand(loop, !is_start));
  return hy_linear_scale(arena, is_start ? bound : hy_linear_shift(bound, ascends ? -1 : 1), scale);
}

/* Replaces each loop's variable, innermost first, by the bound that makes the sum least. Only sizes may be left. */
static bool is_never_negative(HyEmitter *e, HyLinear sum) {
  HyArena *arena = &e->pass.arena;
  for (int i = e->pass.counters.count - 1; i >= 0 && hy_linear_is_small(sum); i--) {
    MlirValue variable = e->pass.counters.items[i].ir;
    int64_t scale = hy_linear_scale_of(sum, variable);
    if (scale)
      sum = hy_linear_add(arena, hy_linear_add(arena, sum, -scale, hy_linear_atom(arena, variable)), 1,
                          least_of_counter(arena, variable, scale));
  }
  HY_EACH (term, sum)
    if (term->scale < 0 || !term->value.ptr || !hy_is(hy_definer(term->value), HY_MEMREF_DIM))
      return false;
  return hy_linear_is_small(sum) && sum.constant >= 0;
}

/* True if no arithmetic behind it can have wrapped, as it is made of sizes and of variables that those bound. */
static bool is_moderate(HyEmitter *e, HyLinear sum, int depth) {
  HY_EACH (term, sum) {
    if (!term->value.ptr || !depth)
      return false;
    MlirOperation loop = hy_definer(term->value).ptr ? HY_NO_OP : hy_owner(term->value);
    bool is_counter = hy_name_starts(loop, "hybrid.");
    for (int i = 0; is_counter && i < 2; i++)
      if (!is_moderate(e, hy_linear_of(&e->pass.arena, hy_operand(loop, i)), depth - 1))
        return false;
    if (!is_counter && !hy_is(hy_definer(term->value), HY_MEMREF_DIM))
      return false;
  }
  return hy_linear_is_small(sum);
}

HyObject hy_is_at_most(HyEmitter *e, HyObject x, HyObject y) {
  HyObject answer = hy_do_compare(e, HY_LESS_EQUAL, x, y);
  if (answer.known)
    return answer;
  HyArena *arena = &e->pass.arena;
  HyLinear low = hy_linear_of(arena, hy_ir_value(e, x)), high = hy_linear_of(arena, hy_ir_value(e, y));
  if (!is_moderate(e, low, MOST_DEPTH) || !is_moderate(e, high, MOST_DEPTH))
    return answer;
  return is_never_negative(e, hy_linear_add(arena, high, -1, low)) ? hy_made_from(hy_weak_bool(true), answer) : answer;
}

HyObject hy_extreme_size(HyEmitter *e, HyPrimitive which, HyObject x, HyObject y) {
  HyObject lesser = x, greater = y;
  if (!hy_equals_int(hy_is_at_most(e, x, y), 1)) {
    if (!hy_equals_int(hy_is_at_most(e, y, x), 1))
      return hy_do(e, which, x, y);
    lesser = y;
    greater = x;
  }
  return hy_made_from(hy_made_from(which == HY_DO_MIN ? lesser : greater, x), y);
}

HyObject hy_size_of_span(HyEmitter *e, HyObject span) {
  HyLinear linear = span.known ? (HyLinear){0} : hy_linear_of(&e->pass.arena, span.ir);
  if (!span.known && !linear.count) { /* The variables have cancelled, as in `x[i : i + 3]`. */
    span = hy_weak_int(linear.constant);
    span.known = HY_WHEN_SPECIALISED;
  }
  HyObject size = hy_extreme_size(e, HY_DO_MAX, span, hy_weak_int(0));
  if (!size.known && size.interval.low < 0)
    size.interval.low = 0;
  size.influence = NULL;
  return size;
}

HyObject hy_product_of(HyEmitter *e, const HyObject *sizes, int count) {
  HyObject product = hy_weak_int(1);
  for (int i = 0; i < count; i++)
    product = hy_do(e, HY_DO_MULTIPLY, product, sizes[i]);
  return product;
}

void hy_demand_of_sizes(HyEmitter *e, HyObject condition, const char *message, HyObject x, HyObject y) {
  if (hy_equals_int(condition, 1))
    return;
  MlirValue holds = hy_ir_value(e, condition), first = hy_ir_value(e, x), second = hy_ir_value(e, y);
  hy_check(hy_here(e), holds, "ValueError", message, HY_VALUES(first, second), 0);
  e->pass.effects++;
}

void hy_demand_same_size(HyEmitter *e, HyObject x, HyObject y, const char *message) {
  if (!hy_same_number(e, x, y))
    hy_demand_of_sizes(e, hy_do_compare(e, HY_EQUAL, x, y), message, x, y);
}

static HyObject checked_size(HyEmitter *e, HyObject size) {
  if (size.known == HY_AT_COMPILE_TIME && size.integer < 0 && !e->pass.loop_depth && !e->pass.branch_depth)
    return hy_refuse(e, hy_node_of(e, &size), "a size cannot be negative, but this is %" PRId64, size.integer);
  hy_demand(e, hy_do_test(e, size, HY_GREATER_EQUAL, 0), "ValueError", "a size cannot be negative, but this is {}",
            &size);
  if (!size.known && size.interval.low < 0 && size.interval.high >= 0)
    size.interval.low = 0;
  return size;
}

HyShape *hy_as_shape(HyEmitter *e, HyObject given, bool is_checked) {
  bool is_tuple = given.kind == HY_OBJECT_TUPLE;
  if (is_tuple && given.count > HY_MAX_RANK) {
    hy_refuse(e, hy_node_of(e, &given), "a tensor has at most %d axes, not %d", HY_MAX_RANK, given.count);
    return NULL;
  }
  HyShape *shape = HY_NEW(&e->pass.arena, HyShape, 1);
  for (; shape->rank < (is_tuple ? given.count : 1); shape->rank++) {
    HyObject size = hy_as_index(e, is_tuple ? given.items[shape->rank] : given, "a size");
    size = is_checked && !hy_failed(size) ? checked_size(e, size) : size;
    if (hy_failed(size))
      return NULL;
    size.influence = NULL;
    size.is_literal = size.is_rounded = false;
    shape->sizes[shape->rank] = size;
  }
  return shape;
}

HyShape *hy_shape_of(HyEmitter *e, const HyTensor *tensor) {
  HyShape *shape = HY_NEW(&e->pass.arena, HyShape, 1);
  for (; shape->rank < tensor->rank; shape->rank++)
    shape->sizes[shape->rank] = tensor->sizes[shape->rank];
  return shape;
}

bool hy_as_axis(HyEmitter *e, HyObject given, int rank, int *axis) {
  int64_t number = 0;
  if (!hy_as_constant(e, given, "an axis", &number))
    return false;
  if (number < -rank || number >= rank) {
    hy_refuse(e, hy_node_of(e, &given), "axis %" PRId64 " is out of range for an array of rank %d", number, rank);
    return false;
  }
  *axis = (int)(number < 0 ? number + rank : number);
  return true;
}
