#include "schedule/marks.h"

#include "analysis/ragged.h"
#include "ir/range.h"
#include "support/numbers.h"

int hy_marked_lanes(MlirOperation loop) {
  return (int)hy_int_attr(loop, HY_LANES, 1);
}

int hy_marked_copies(MlirOperation loop) {
  return (int)hy_int_attr(loop, HY_COPIES, 1);
}

bool hy_is_marked(MlirOperation loop) {
  return hy_marked_lanes(loop) > 1 || hy_marked_copies(loop) > 1;
}

void hy_mark(MlirOperation loop, const char *name, int value) {
  if (value > 1)
    hy_set_int_attr(loop, name, value);
  else
    hy_remove_attr(loop, name);
}

void hy_remove_marks(MlirOperation op) {
  static const char *const marks[] = {HY_THREADS, HY_LANES, HY_COPIES, HY_UNROLL, HY_TRIPS, HY_PACK};
  for (int i = 0; i < HY_COUNT(marks); i++)
    hy_remove_attr(op, marks[i]);
}

void hy_add_number(HyArena *arena, HyNumbers *numbers, int64_t number) {
  HY_EACH (known, *numbers)
    if (*known == number)
      return;
  HY_PUSH(arena, numbers, number);
}

HyNumbers hy_possible_trips(HyArena *arena, MlirOperation loop) {
  HyNumbers trips = {0};
  int64_t constant = hy_trip_count(hy_bounds(arena, loop));
  MlirAttribute marked = hy_attr(loop, HY_TRIPS);
  if (constant >= 0)
    HY_PUSH(arena, &trips, constant);
  else if (marked.ptr && mlirAttributeIsADenseI64Array(marked))
    for (intptr_t i = 0; i < mlirDenseArrayGetNumElements(marked); i++)
      HY_PUSH(arena, &trips, mlirDenseI64ArrayGetElement(marked, i));
  return trips;
}

void hy_mark_trips(MlirOperation loop, HyNumbers trips) {
  if (trips.count)
    hy_set_attr(loop, HY_TRIPS, mlirDenseI64ArrayGet(mlirOperationGetContext(loop), trips.count, trips.items));
  else
    hy_remove_attr(loop, HY_TRIPS);
}

HyGroups hy_group_iterations(HyBuilder *b, MlirOperation loop, int group) {
  HyArena *arena = b->arena;
  HyBounds bounds = hy_bounds(arena, loop);
  HyGroups groups = {0};
  HyNumbers trips = hy_possible_trips(arena, loop);
  HY_EACH (count, trips) {
    hy_add_number(arena, &groups.whole_trips, *count / group);
    hy_add_number(arena, &groups.rest_trips, *count % group);
  }
  HyLinear low = hy_lower_bound(b, bounds);
  HyLinear high = hy_upper_bound(b, bounds);
  int64_t stride = bounds.step * group;
  HyLinear span = hy_linear_add(arena, high, -1, low);
  if (!hy_linear_fits(span) && span.count) {
    /* The difference of two arbitrary numbers may wrap, so it is taken of ordered ones, and unsigned. */
    MlirValue first = hy_linear_value(b, low);
    MlirValue stop = hy_binary(b, HY_ARITH_MAXSI, hy_linear_value(b, high), first);
    MlirValue rest = hy_binary(b, HY_ARITH_REMUI, hy_binary(b, HY_ARITH_SUBI, stop, first), hy_index(b, stride));
    HyLinear end = hy_linear_atom(arena, hy_binary(b, HY_ARITH_MAXSI, hy_binary(b, HY_ARITH_SUBI, stop, rest), first));
    groups.whole = hy_bounds_between(arena, low, end, stride);
    groups.rest = hy_bounds_between(arena, end, high, bounds.step);
    return groups;
  }
  HyLinear count = hy_linear_floordiv(arena, hy_linear_shift(span, bounds.step - 1), stride);
  HyLinear end = hy_linear_add(arena, low, stride, count);
  if (groups.rest_trips.count == 1 && groups.rest_trips.items[0] == 0)
    end = high;
  groups.whole = hy_bounds_between(arena, low, end, stride);
  groups.rest = hy_bounds_from(arena, hy_bounds_between(arena, end, high, bounds.step), low);
  return groups;
}

bool hy_has_whole_groups(const HyGroups *groups) {
  return groups->whole_trips.count != 1 || groups->whole_trips.items[0] > 0;
}

bool hy_has_few_rests(const HyGroups *groups, int most) {
  HY_EACH (trips, groups->rest_trips)
    most -= *trips > 0;
  return groups->rest_trips.count && most >= 0;
}

HyLinear hy_open_rest(HyBuilder *b, const HyGroups *groups, int64_t trips) {
  HyLinear first = hy_lower_bound(b, groups->rest);
  if (groups->rest_trips.count == 1)
    return first;
  HyLinear span = hy_linear_add(b->arena, hy_upper_bound(b, groups->rest), -1, first);
  HyLinear count = hy_linear_floordiv(b->arena, hy_linear_shift(span, groups->rest.step - 1), groups->rest.step);
  MlirValue value = hy_linear_value(b, count);
  MlirValue is_this = hy_cmpi(b, HY_EQ, value, hy_index(b, trips));
  *b = hy_at_end(b->arena, hy_body(hy_if(b, is_this, (HyTypeSpan){0}, false)));
  return first;
}

static int64_t number_tensor(HyArena *arena, MlirOperation function, MlirValue tensor) {
  MlirOperation definer = hy_definer(tensor);
  if (!definer.ptr)
    return mlirBlockArgumentGetArgNumber(tensor);
  int64_t unused = mlirBlockGetNumArguments(hy_body(function));
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    unused = hy_max(unused, hy_int_attr(*op, HY_TENSOR_NUMBER, -1) + 1);
  int64_t number = hy_int_attr(definer, HY_TENSOR_NUMBER, unused);
  hy_set_int_attr(definer, HY_TENSOR_NUMBER, number);
  return number;
}

void hy_mark_apart(HyArena *arena, MlirOperation loop, HyValues tensors) {
  HyNumbers numbers = {0};
  HY_EACH (tensor, tensors)
    HY_PUSH(arena, &numbers, number_tensor(arena, hy_enclosing(loop, HY_FUNC_FUNC), *tensor));
  hy_set_attr(loop, HY_APART, mlirDenseI64ArrayGet(mlirOperationGetContext(loop), numbers.count, numbers.items));
}
