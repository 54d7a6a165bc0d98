/* Functions that are a few lines of the others. */
#include "python-frontend-c/library/library.h"

/* Arrays */

HY_INTRINSIC(array_equal) {
  HyObject a = hy_as_array(e, arguments[0]), b = hy_as_array(e, arguments[1]), fits = hy_weak_bool(true);
  if (hy_failed(a) || hy_failed(b) || a.tensor->rank != b.tensor->rank)
    return hy_failed(a) || hy_failed(b) ? HY_FAILED : hy_weak_bool(false);
  for (int axis = 0; axis < a.tensor->rank; axis++)
    fits = hy_do(e, HY_DO_AND, fits, hy_do_compare(e, HY_EQUAL, a.tensor->sizes[axis], b.tensor->sizes[axis]));
  HyTensor *alike = hy_copy(&e->pass.arena, b.tensor, sizeof *alike);
  alike->sizes = a.tensor->sizes;
  HyArm *arms = hy_open_if(e);
  hy_open_else(e, arms, HY_CALL(e, "all", hy_apply_comparison(e, HY_EQUAL, a, hy_tensor_object(alike))));
  return hy_close_else(e, arms, fits, hy_weak_bool(false));
}

HY_INTRINSIC(peak_to_peak) {
  HyObject greatest = HY_CALL(e, "max", arguments[0], arguments[1], arguments[2]);
  return hy_minus(e, greatest, HY_CALL(e, "min", arguments[0], arguments[1], arguments[2]));
}

enum { NAN_SUM, NAN_MEAN, NAN_MIN, NAN_MAX };

HY_INTRINSIC(without_nans) {
  static const char *const plain[] = {"sum", "mean", "min", "max"};
  HyObject array = hy_as_array(e, arguments[0]), axis = arguments[1], keeps = arguments[2];
  if (hy_failed(array))
    return array;
  HyDtype dtype = hy_dtype_of(array.tensor);
  bool adds = self->variant <= NAN_MEAN;
  const char *name = plain[self->variant];
  if (dtype <= HY_UINT64)
    return adds ? HY_CALL(e, name, array, axis, HY_NONE, keeps) : HY_CALL(e, name, array, axis, keeps);
  HyObject neutral = hy_weak_float(adds ? 0 : self->variant == NAN_MIN ? INFINITY : -INFINITY);
  HyObject terms = HY_CALL(e, "where", HY_CALL(e, "isnan", array), neutral, array);
  HyObject total = adds ? HY_CALL(e, "sum", terms, axis, HY_NONE, keeps) : HY_CALL(e, name, terms, axis, keeps);
  if (self->variant == NAN_SUM)
    return total;
  HyObject numbers = HY_CALL(e, "count_nonzero", hy_apply_comparison(e, HY_EQUAL, array, array), axis, keeps);
  total = adds ? hy_over(e, total, numbers) : HY_CALL(e, "where", numbers, total, hy_weak_float(NAN));
  return HY_CALL(e, "astype", total, hy_dtype_object(dtype));
}

HY_INTRINSIC(at_least) {
  HyObject array = hy_as_array(e, arguments[0]);
  while (!hy_failed(array) && array.tensor->rank < self->variant)
    array = hy_with_new_axis(e, array, 0);
  return array;
}

HY_INTRINSIC(fill_diagonal) {
  HyObject diagonal = HY_CALL(e, "diagonal", arguments[0]);
  if (!hy_failed(diagonal))
    ((HyTensor *)diagonal.tensor)->is_read_only = hy_is_array(&arguments[0]) && arguments[0].tensor->is_read_only;
  return HY_CALL(e, "fill", diagonal, arguments[1]);
}

HY_INTRINSIC(append) {
  HyObject *parts = HY_NEW(&e->pass.arena, HyObject, 2);
  for (int i = 0; i < 2; i++)
    parts[i] = hy_is_none(arguments[2]) ? HY_CALL(e, "reshape", arguments[i], hy_weak_int(-1)) : arguments[i];
  return HY_CALL(e, "concatenate", hy_make_tuple(e, parts, 2), arguments[2]);
}

HY_INTRINSIC(distance) {
  HyObject a = HY_CALL(e, "asarray", arguments[0], hy_dtype_object(HY_FLOAT64)), b = hy_as_array(e, arguments[1]);
  if (!hy_failed(a) && !hy_failed(b) && (a.tensor->rank != 1 || b.tensor->rank != 1))
    return hy_refuse_type(e, NULL, "dist() takes two points, each a tuple or a row of numbers");
  if (hy_failed(a) || hy_failed(b))
    return HY_FAILED;
  hy_demand_same_size(e, a.tensor->sizes[0], b.tensor->sizes[0], "the points have {} and {} coordinates");
  /* Scaled, so that no square overflows. */
  HyObject gaps = HY_CALL(e, "abs", hy_minus(e, a, b)), widest = HY_CALL(e, "max", gaps);
  HyObject is_usable = hy_apply_binary(e, HY_BIT_AND, HY_CALL(e, "isfinite", widest), hy_as_truth(e, widest));
  HyObject scale = HY_CALL(e, "where", is_usable, widest, hy_weak_float(1));
  HyObject length = HY_CALL(e, "sqrt", HY_CALL(e, "sum", HY_CALL(e, "square", hy_over(e, gaps, scale))));
  return hy_explicit_cast(e, hy_times(e, length, scale), HY_WEAK_FLOAT);
}

/* Numbers */

HY_INTRINSIC(spacing) {
  HyObject x = self->variant ? hy_explicit_cast(e, arguments[0], HY_WEAK_FLOAT) : hy_as_real(e, arguments[0]);
  if (hy_failed(x))
    return x;
  HyObject size = HY_CALL(e, "abs", x);
  HyObject gap = hy_minus(e, HY_CALL(e, "nextafter", size, hy_weak_float(INFINITY)), size);
  if (!self->variant)
    return hy_do_select(e, hy_do_test(e, x, HY_LESS, 0), hy_do_negate(e, gap), gap);
  HyObject below = hy_minus(e, size, HY_CALL(e, "nextafter", size, hy_weak_float(0)));
  return hy_do_select(e, HY_CALL(e, "isfinite", gap), gap, below);
}

enum { FACTORIAL, PERMUTATIONS, COMBINATIONS, MOST_FACTORS = 64, MOST_CONSTANT_FACTORS = 5000 };

static HyObject count_exactly(HyEmitter *e, int64_t n, int64_t k, bool divides) {
  HyObject product = hy_weak_int(k <= n);
  for (int64_t i = 0; i < k && k <= n; i++) {
    product = hy_times(e, product, hy_weak_int(n - i));
    product = divides ? hy_apply_binary(e, HY_FLOOR_DIVIDE, product, hy_weak_int(i + 1)) : product;
  }
  return product;
}

/* Each step multiplies by `n - i` and divides exactly, so no more than 64 can fit. */
static HyObject count_in_loop(HyEmitter *e, HyObject n, HyObject k, bool divides) {
  HyPassState *pass = &e->pass;
  MlirValue cell = hy_declare_cell(e, NULL, "product", HY_WEAK_INT);
  HyObject is_possible = hy_do_compare(e, HY_LESS_EQUAL, k, n), one = hy_weak_int(1);
  hy_store_cell(e, cell, hy_cast_number(e, is_possible, HY_WEAK_INT));
  HyObject steps = hy_do_select(e, is_possible, hy_do(e, HY_DO_MIN, k, hy_weak_int(MOST_FACTORS + 1)), hy_weak_int(0));
  MlirBlock block = pass->builder.block;
  HyObject i = hy_open_source_loop(e, HY_HYBRID_SERIAL, "factor", hy_weak_int(0), steps, 1);
  HyObject product = hy_load_cell(e, cell, HY_WEAK_INT), divisor = divides ? hy_plus(e, i, one) : one;
  HyObject common = divides ? HY_CALL(e, "gcd", product, divisor) : one;
  product = hy_do(e, HY_DO_DIVIDE, product, hy_divisor_for(e, common));
  divisor = hy_do(e, HY_DO_DIVIDE, divisor, hy_divisor_for(e, common));
  HyObject factor = hy_divisor_for(e, hy_do(e, HY_DO_DIVIDE, hy_minus(e, n, i), hy_divisor_for(e, divisor)));
  hy_demand(e, hy_do_compare(e, HY_LESS_EQUAL, product, hy_do(e, HY_DO_DIVIDE, hy_weak_int(INT64_MAX), factor)),
            "ValueError", "the result does not fit in int64; use math.lgamma", NULL);
  hy_store_cell(e, cell, hy_times(e, product, factor));
  pass->builder.block = block;
  pass->loop_depth--;
  pass->counters.count--;
  return hy_load_cell(e, cell, HY_WEAK_INT);
}

HY_INTRINSIC(count_ways) {
  HyObject n = hy_as_index(e, arguments[0], "a count"), k = count > 1 ? hy_as_index(e, arguments[1], "a count") : n;
  if (hy_failed(n) || hy_failed(k))
    return HY_FAILED;
  HyObject least = hy_do(e, HY_DO_MIN, n, k);
  hy_demand(e, hy_do_test(e, least, HY_GREATER_EQUAL, 0), "ValueError", "a count cannot be negative, but this is {}",
            &least);
  bool divides = self->variant == COMBINATIONS;
  HyObject rest = hy_do(e, HY_DO_SUBTRACT, n, k);
  k = divides ? hy_do_select(e, hy_do_test(e, rest, HY_LESS, 0), k, hy_do(e, HY_DO_MIN, k, rest)) : k;
  bool is_constant = n.known == HY_AT_COMPILE_TIME && k.known == HY_AT_COMPILE_TIME && least.integer >= 0;
  return is_constant && k.integer <= MOST_CONSTANT_FACTORS ? count_exactly(e, n.integer, k.integer, divides)
                                                           : count_in_loop(e, n, k, divides);
}

#define AXIS_KEYWORDS HY_KEYWORDS("a", "axis", "keepdims")

const HyIntrinsic hy_derived_functions[] = {
    {"array_equal", array_equal, 2, 2},
    {"ptp", peak_to_peak, 1, 3, AXIS_KEYWORDS},
    {"nansum", without_nans, 1, 3, AXIS_KEYWORDS},
    {"nanmean", without_nans, 1, 3, AXIS_KEYWORDS, .variant = NAN_MEAN},
    {"nanmin", without_nans, 1, 3, AXIS_KEYWORDS, .variant = NAN_MIN},
    {"nanmax", without_nans, 1, 3, AXIS_KEYWORDS, .variant = NAN_MAX},
    {"atleast_1d", at_least, 1, 1, .variant = 1},
    {"atleast_2d", at_least, 1, 1, .variant = 2},
    {"fill_diagonal", fill_diagonal, 2, 2},
    {"append", append, 2, 3, HY_KEYWORDS("arr", "values", "axis")},
    {"dist", distance, 2, 2},
    {"spacing", spacing, 1, 1, HY_EACH_ELEMENT},
    {"ulp", spacing, 1, 1, .variant = true},
    {"factorial", count_ways, 1, 1},
    {"perm", count_ways, 1, 2, .variant = PERMUTATIONS},
    {"comb", count_ways, 2, 2, .variant = COMBINATIONS},
    {0},
};
