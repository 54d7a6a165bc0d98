/* Reductions, scans and products. Each is the plain nest that a user would write, in the order of the input's axes,
 * and the scheduler does the rest.
 *
 *   y = a @ b    =>    for i, k, j in grid(...): y[i, j] += a[i, k] * b[k, j]
 */
#include "python-frontend-c/emit/builtin.h"
#include "python-frontend-c/library/library.h"

typedef struct Fold {
  const char *function; /* Of two numbers. */
  const HyTensor *input;
  const HyTensor *totals;   /* With the input's axes, along some of which it stands still. */
  const HyTensor *prefixes; /* For a scan; else NULL. */
} Fold;

static void fold_element(HyEmitter *e, const HyObject *index, const void *data) {
  const Fold *fold = data;
  HyObject term = hy_cast_scalar(e, hy_load_at(e, fold->input, index), hy_dtype_of(fold->totals));
  e->pass.on_arrays = true;
  HyObject total = HY_CALL(e, fold->function, hy_load_at(e, fold->totals, index), term);
  e->pass.on_arrays = false;
  hy_store_at(e, fold->totals, index, total);
  if (fold->prefixes)
    hy_store_at(e, fold->prefixes, index, hy_cast_scalar(e, total, hy_dtype_of(fold->prefixes)));
}

typedef struct Reduction {
  const HyTensor *input;
  bool is_reduced[HY_MAX_RANK], keeps_axes;
} Reduction;

static bool read_reduction(HyEmitter *e, HyObject given, HyObject axes, HyObject keepdims, Reduction *reduction) {
  HyObject array = hy_as_array(e, given);
  *reduction = (Reduction){array.tensor};
  return !hy_failed(array) && hy_read_axes(e, axes, array.tensor->rank, reduction->is_reduced) &&
         hy_read_flag(e, keepdims, "'keepdims'", &reduction->keeps_axes);
}

static HyObject count_terms(HyEmitter *e, const Reduction *reduction) {
  HyObject count = hy_weak_int(1);
  for (int axis = 0; axis < reduction->input->rank; axis++)
    count = reduction->is_reduced[axis] ? hy_times(e, count, reduction->input->sizes[axis]) : count;
  return count;
}

/* An array for the results, which `*spread` views with the input's axes. `start` is None for 0. */
static HyObject new_totals(HyEmitter *e, const Reduction *reduction, HyDtype dtype, HyObject start,
                           const HyTensor **spread) {
  const HyTensor *input = reduction->input;
  HyShape *shape = HY_NEW(&e->pass.arena, HyShape, 1);
  HyReach *reaches = HY_NEW(&e->pass.arena, HyReach, input->rank);
  for (int axis = 0; axis < input->rank; axis++) {
    bool is_reduced = reduction->is_reduced[axis];
    if (is_reduced && !reduction->keeps_axes)
      continue;
    reaches[shape->rank] = is_reduced ? hy_fixed_reach(hy_weak_int(0)) : hy_whole_reach(axis);
    shape->sizes[shape->rank++] = is_reduced ? hy_weak_int(1) : input->sizes[axis];
  }
  HyObject totals = hy_new_array(e, dtype, shape->rank, shape->sizes);
  if (hy_failed(totals))
    return totals;
  if (!hy_is_none(start))
    hy_store_array(e, totals.tensor, start);
  *spread = hy_view(e, totals.tensor, reaches, input->rank, input->sizes).tensor;
  return totals;
}

static HyObject run_fold(HyEmitter *e, const Reduction *reduction, const char *function, HyDtype dtype, HyObject start,
                         const HyTensor *prefixes) {
  Fold fold = {function, reduction->input, NULL, prefixes};
  HyObject totals = new_totals(e, reduction, dtype, start, &fold.totals);
  if (hy_failed(totals))
    return totals;
  hy_sweep(e, fold.input, fold.input->storage->is_even, fold_element, &fold);
  return totals.tensor->rank ? totals : hy_as_scalar(e, totals);
}

static HyDtype working_dtype(HyDtype dtype) {
  return hy_dtype_is_half(dtype) ? HY_FLOAT32 : dtype;
}

static HyObject as_dtype(HyEmitter *e, HyObject value, HyDtype dtype) {
  if (!hy_is_array(&value))
    return hy_cast_scalar(e, value, dtype);
  return hy_dtype_of(value.tensor) == dtype ? value : hy_converted(e, value, dtype);
}

static HyObject add_up(HyEmitter *e, const Reduction *reduction, HyDtype dtype) {
  return run_fold(e, reduction, "add", working_dtype(dtype), HY_NONE, NULL);
}

/* NumPy sums small integers in 64 bits. */
static HyDtype dtype_of_sum(HyDtype dtype) {
  return dtype > HY_UINT64 ? dtype : hy_dtype_is_unsigned(dtype) ? HY_UINT64 : HY_INT64;
}

HY_INTRINSIC(sum_or_product) {
  Reduction reduction;
  if (!read_reduction(e, arguments[0], arguments[1], arguments[3], &reduction))
    return HY_FAILED;
  HyDtype dtype = dtype_of_sum(hy_dtype_of(reduction.input));
  if (!hy_optional_dtype(e, arguments[2], &dtype))
    return HY_FAILED;
  return as_dtype(e,
                  self->variant ? run_fold(e, &reduction, "multiply", working_dtype(dtype), hy_weak_int(1), NULL)
                                : add_up(e, &reduction, dtype),
                  dtype);
}

static bool read_dtype_of_mean(HyEmitter *e, const Reduction *reduction, HyObject given, HyDtype *dtype) {
  *dtype = hy_dtype_of(reduction->input) > HY_UINT64 ? hy_dtype_of(reduction->input) : HY_FLOAT64;
  return hy_optional_dtype(e, given, dtype);
}

static HyObject mean_of(HyEmitter *e, const Reduction *reduction, HyDtype dtype) {
  HyObject total = add_up(e, reduction, dtype);
  return hy_over(e, total, count_terms(e, reduction));
}

HY_INTRINSIC(mean) {
  Reduction reduction;
  HyDtype dtype;
  if (!read_reduction(e, arguments[0], arguments[1], arguments[3], &reduction) ||
      !read_dtype_of_mean(e, &reduction, arguments[2], &dtype))
    return HY_FAILED;
  return as_dtype(e, mean_of(e, &reduction, dtype), dtype);
}

HY_INTRINSIC(variance) {
  Reduction reduction;
  HyDtype dtype;
  if (!read_reduction(e, arguments[0], arguments[1], arguments[4], &reduction) ||
      !read_dtype_of_mean(e, &reduction, arguments[2], &dtype))
    return HY_FAILED;
  hy_keep_in_memory(e, reduction.input);
  Reduction inner = reduction;
  inner.keeps_axes = true;
  HyObject deviations = hy_minus(e, hy_tensor_object(reduction.input), mean_of(e, &inner, dtype));
  deviations = hy_dtype_is_complex(dtype) ? HY_CALL(e, "abs", deviations) : deviations;
  HyObject squares = hy_as_array(e, HY_CALL(e, "square", deviations));
  if (hy_failed(squares))
    return squares;
  HyObject freedom = HY_CALL(
      e, "maximum", hy_minus(e, count_terms(e, &reduction), hy_or_else(arguments[3], hy_weak_int(0))), hy_weak_int(0));
  reduction.input = squares.tensor;
  HyObject result = hy_over(e, add_up(e, &reduction, hy_dtype_of_parts(dtype)), freedom);
  return as_dtype(e, self->variant ? HY_CALL(e, "sqrt", result) : result, hy_dtype_of_parts(dtype));
}

static bool has_extreme(HyEmitter *e, const Reduction *reduction) {
  if (hy_dtype_is_complex(hy_dtype_of(reduction->input))) {
    hy_refuse_type(e, NULL, "complex numbers have no least or greatest; take their .real or their abs()");
    return false;
  }
  hy_demand(e, hy_do_test(e, count_terms(e, reduction), HY_GREATER, 0), "ValueError",
            "an empty array has no least or greatest element", NULL);
  return true;
}

static HyObject end_of_range(HyDtype dtype, bool is_greatest) {
  int64_t lowest = hy_dtype_is_signed(dtype) ? INT64_MIN >> (64 - hy_dtype_bits(dtype)) : 0;
  return hy_dtype_is_float(dtype) ? hy_weak_float((is_greatest ? 1 : -1) * hy_float_format(dtype).greatest)
                                  : hy_integer_object(hy_typed(dtype), is_greatest ? ~lowest : lowest);
}

static HyObject extreme_of(HyEmitter *e, const Reduction *reduction, bool is_min) {
  HyDtype dtype = hy_dtype_of(reduction->input);
  return has_extreme(e, reduction)
             ? run_fold(e, reduction, is_min ? "minimum" : "maximum", dtype, end_of_range(dtype, is_min), NULL)
             : HY_FAILED;
}

HY_INTRINSIC(extreme) {
  Reduction reduction;
  if (hy_is_scalar(&arguments[0]) && hy_is_scalar(&arguments[1]))
    return HY_CALL(e, self->variant ? "minimum" : "maximum", arguments[0], arguments[1]);
  return read_reduction(e, arguments[0], arguments[1], arguments[2], &reduction)
             ? extreme_of(e, &reduction, self->variant)
             : HY_FAILED;
}

typedef struct Search {
  const HyTensor *input, *best, *places;
  int axis;
  bool is_min;
} Search;

/* Elements are compared as integers of this dtype, so that one test also finds the first NaN. */
static HyDtype dtype_of_rank(HyDtype dtype) {
  return dtype == HY_FLOAT64 ? HY_INT64 : hy_dtype_is_float(dtype) || dtype == HY_BOOL ? HY_INT32 : dtype;
}

static HyObject rank_of(HyEmitter *e, HyObject element, const Search *search) {
  HyDtype dtype = hy_dtype_of(search->best);
  if (!hy_dtype_is_float(hy_dtype_of(search->input)))
    return hy_cast_scalar(e, element, dtype);
  HyObject x = hy_cast_scalar(e, element, dtype == HY_INT64 ? HY_FLOAT64 : HY_FLOAT32);
  HyObject size = HY_CALL(e, "bitcast", HY_CALL(e, "abs", hy_frozen(e, x)), hy_dtype_object(dtype));
  HyObject rank = hy_do_select(e, hy_do_test(e, x, HY_LESS, 0), hy_minus(e, hy_weak_int(0), size), size);
  return hy_do_select(e, hy_do_compare(e, HY_EQUAL, x, x), rank, end_of_range(dtype, !search->is_min));
}

static void search_element(HyEmitter *e, const HyObject *index, const void *data) {
  const Search *search = data;
  HyObject rank = rank_of(e, hy_load_at(e, search->input, index), search);
  HyObject wins = hy_do_compare(e, search->is_min ? HY_LESS : HY_GREATER, rank, hy_load_at(e, search->best, index));
  HyArm *arms = hy_open_if(e);
  hy_store_at(e, search->best, index, rank);
  hy_store_at(e, search->places, index, hy_cast_scalar(e, index[search->axis], HY_INT64));
  hy_close_if(e, arms, wins);
}

/* The first position that holds the extreme, or a NaN. */
HY_INTRINSIC(place_of_extreme) {
  Search search = {.is_min = self->variant};
  HyObject array = hy_array_along(e, arguments[0], arguments[1], &search.axis);
  Reduction reduction;
  if (!read_reduction(e, array, hy_weak_int(search.axis), arguments[2], &reduction) || !has_extreme(e, &reduction))
    return HY_FAILED;
  if (hy_is_none(arguments[1]) && !hy_is_none(arguments[2]))
    return hy_refuse(e, NULL, "%s() takes 'keepdims' only with an axis in a kernel; give one, or reshape the result",
                     self->name);
  search.input = reduction.input;
  HyDtype dtype = dtype_of_rank(hy_dtype_of(search.input));
  if (hy_failed(new_totals(e, &reduction, dtype, end_of_range(dtype, search.is_min), &search.best)))
    return HY_FAILED;
  HyObject places = new_totals(e, &reduction, HY_INT64, HY_NONE, &search.places);
  if (hy_failed(places))
    return places;
  hy_sweep(e, search.input, search.input->storage->is_even, search_element, &search);
  return places.tensor->rank ? places : hy_as_scalar(e, places);
}

enum { ANY, ALL, COUNT };

HY_INTRINSIC(truths) {
  Reduction reduction;
  HyObject array = hy_as_array(e, arguments[0]);
  if (hy_failed(array) || !read_reduction(e, as_dtype(e, array, HY_BOOL), arguments[1], arguments[2], &reduction))
    return HY_FAILED;
  if (self->variant == COUNT)
    return add_up(e, &reduction, HY_INT64);
  return run_fold(e, &reduction, self->variant == ALL ? "logical_and" : "logical_or", HY_BOOL,
                  self->variant == ALL ? hy_weak_bool(true) : HY_NONE, NULL);
}

HY_INTRINSIC(scan) {
  int axis = 0;
  Reduction reduction;
  HyObject array = hy_array_along(e, arguments[0], arguments[1], &axis);
  if (!read_reduction(e, array, hy_weak_int(axis), HY_NONE, &reduction))
    return HY_FAILED;
  HyDtype dtype = dtype_of_sum(hy_dtype_of(array.tensor));
  HyObject prefixes = hy_optional_dtype(e, arguments[2], &dtype)
                          ? hy_new_array(e, dtype, array.tensor->rank, array.tensor->sizes)
                          : HY_FAILED;
  if (!hy_failed(prefixes))
    run_fold(e, &reduction, self->variant ? "multiply" : "add", dtype, self->variant ? hy_weak_int(1) : HY_NONE,
             prefixes.tensor);
  return prefixes;
}

HY_INTRINSIC(differences) {
  enum { HIGHEST_ORDER = 100 }; /* Each is a nest of loops. */
  int axis = 0;
  int64_t order = 1;
  HyObject array = hy_array_along(e, arguments[0], hy_or_else(arguments[2], hy_weak_int(-1)), &axis);
  if (!hy_is_none(arguments[1]) && !hy_as_constant(e, arguments[1], "the order of a difference", &order))
    return HY_FAILED;
  if (order < 0 || order > HIGHEST_ORDER)
    return hy_refuse(e, NULL, "the order of a difference must be from 0 to %d; for more, write a loop", HIGHEST_ORDER);
  for (; order > 0 && !hy_failed(array); order--) {
    hy_keep_in_memory(e, array.tensor);
    HyObject size = hy_size_of_span(e, hy_minus(e, array.tensor->sizes[axis], hy_weak_int(1)));
    HyObject later = hy_part_of(e, array.tensor, axis, hy_weak_int(1), size),
             earlier = hy_part_of(e, array.tensor, axis, hy_weak_int(0), size);
    array = hy_apply_binary(e, hy_dtype_of(array.tensor) == HY_BOOL ? HY_BIT_XOR : HY_SUBTRACT, later, earlier);
  }
  return array;
}

HY_INTRINSIC(trace) {
  return HY_CALL(e, "sum", HY_CALL(e, "diagonal", arguments[0], arguments[1]));
}

/* Products */

static HyObject with_size(HyEmitter *e, HyObject array, int axis, HyObject size) {
  HyTensor *tensor = hy_copy(&e->pass.arena, array.tensor, sizeof *tensor);
  HyShape *shape = hy_shape_of(e, tensor);
  shape->sizes[axis] = size;
  tensor->sizes = shape->sizes;
  return hy_tensor_object(tensor);
}

HY_INTRINSIC(multiply_as) {
  HyObject first = hy_cast_scalar(e, arguments[0], (HyDtype)self->variant);
  return hy_times(e, first, hy_cast_scalar(e, arguments[1], (HyDtype)self->variant));
}

static bool is_float8(HyDtype dtype) {
  return hy_dtype_is_float(dtype) && hy_dtype_bits(dtype) == 8;
}

HY_INTRINSIC(matmul) {
  if (!hy_is_array(&arguments[0]) || !hy_is_array(&arguments[1]))
    return hy_refuse_object(e, &arguments[hy_is_array(&arguments[0])], "an array");
  HyObject a = hy_as_array(e, arguments[0]), b = hy_as_array(e, arguments[1]);
  if (hy_failed(a) || hy_failed(b))
    return HY_FAILED;
  HyDtype dtype = hy_dtype_promote(hy_dtype_of(a.tensor), hy_dtype_of(b.tensor));
  dtype = is_float8(dtype) ? HY_FLOAT32 : dtype; /* As in NumPy, where few such sums would fit. */
  int left = a.tensor->rank, right = b.tensor->rank, inner = right > 1 ? right - 2 : 0;
  HyObject length = a.tensor->sizes[left - 1];
  hy_demand_same_size(e, length, b.tensor->sizes[inner], "the inner sizes of a product differ: {} and {}");
  b = with_size(e, b, inner, length);
  if (right > 1) {
    a = hy_with_new_axis(e, a, left);
    b = left > 1 ? hy_with_new_axis(e, b, inner) : b;
  }
  HyIntrinsic multiply = {"multiply", multiply_as, .variant = working_dtype(dtype)};
  Reduction reduction;
  HyObject terms = hy_map(e, &multiply, (HyObject[]){a, b}, 2);
  return read_reduction(e, terms, hy_weak_int(right > 1 ? -2 : -1), HY_NONE, &reduction)
             ? as_dtype(e, add_up(e, &reduction, dtype), dtype)
             : HY_FAILED;
}

/* Unlike `@`, it keeps a float8. */
static HyObject dot_product(HyEmitter *e, HyObject a, HyObject b) {
  HyObject product = HY_CALL(e, "matmul", a, b);
  if (hy_failed(product))
    return product;
  HyDtype dtype = hy_dtype_promote(hy_dtype_of(a.tensor), hy_dtype_of(b.tensor));
  return is_float8(dtype) ? as_dtype(e, product, dtype) : product;
}

HY_INTRINSIC(dot) {
  HyObject a = arguments[0].kind == HY_OBJECT_TUPLE ? hy_as_array(e, arguments[0]) : arguments[0];
  HyObject b = arguments[1].kind == HY_OBJECT_TUPLE ? hy_as_array(e, arguments[1]) : arguments[1];
  if (!hy_is_array(&a) || !hy_is_array(&b))
    return hy_times(e, a, b);
  if (b.tensor->rank > 2)
    return hy_refuse(e, NULL,
                     "the second operand of %s() has at most 2 axes in a kernel; write '@' for a batch, or the loops",
                     self->name);
  return dot_product(e, a, self->variant ? HY_CALL(e, "transpose", b) : b);
}

static HyObject flattened(HyEmitter *e, HyObject array) {
  return HY_CALL(e, "reshape", array, hy_weak_int(-1));
}

HY_INTRINSIC(vdot) {
  HyObject a = HY_CALL(e, "conj", flattened(e, arguments[0]));
  return dot_product(e, a, flattened(e, arguments[1]));
}

HY_INTRINSIC(outer) {
  HyObject column = hy_with_new_axis(e, flattened(e, arguments[0]), 1);
  return hy_times(e, column, flattened(e, arguments[1]));
}

HY_INTRINSIC(covariance) {
  HyObject array = hy_as_array(e, arguments[0]);
  bool has_rows = true;
  if (hy_failed(array) || array.tensor->rank != 2 || !hy_is_none(arguments[1]))
    return hy_refuse_object(e, &array, "one matrix");
  if (!hy_read_flag(e, arguments[2], "'rowvar'", &has_rows))
    return HY_FAILED;
  array = as_dtype(e, has_rows ? array : HY_CALL(e, "transpose", array),
                   hy_dtype_promote(hy_dtype_of(array.tensor), HY_FLOAT64));
  HyObject centred = hy_minus(e, array, HY_CALL(e, "mean", array, hy_weak_int(1), HY_NONE, hy_weak_bool(true)));
  HyObject products = HY_CALL(e, "matmul", centred, HY_CALL(e, "conj", HY_CALL(e, "transpose", centred)));
  return hy_failed(array) ? array : hy_over(e, products, hy_minus(e, array.tensor->sizes[1], hy_weak_int(1)));
}

/* Methods of functions of two elements. `op` names the function. */

HY_INTRINSIC(ufunc_outer) {
  HyObject a = hy_as_array(e, arguments[0]), b = hy_as_array(e, arguments[1]);
  for (int axis = 0; !hy_failed(b) && axis < b.tensor->rank && !hy_failed(a); axis++)
    a = hy_with_new_axis(e, a, a.tensor->rank);
  return HY_CALL(e, self->op, a, b);
}

/* Unlike `x[indices] += y`, it counts an index as often as it occurs. */
HY_INTRINSIC(ufunc_at) {
  HyObject array = hy_as_array(e, arguments[0]), at = arguments[1];
  bool is_tuple = at.kind == HY_OBJECT_TUPLE && at.count && hy_is_array(&at.items[0]);
  HyObject *indices = hy_copy(&e->pass.arena, is_tuple ? at.items : &at, sizeof at * (size_t)(is_tuple ? at.count : 1));
  HyObject place = hy_failed(array) ? array : hy_as_array(e, hy_indexed_by(e, array, indices, is_tuple ? at.count : 1));
  HyObject terms = hy_as_array(e, arguments[2]);
  if (hy_failed(place) || hy_failed(terms))
    return HY_FAILED;
  if (terms.tensor->rank > place.tensor->rank)
    return hy_refuse(e, NULL, "an array of rank %d cannot be broadcast to rank %d", terms.tensor->rank,
                     place.tensor->rank);
  if (hy_dtype_is_float(hy_dtype_of(terms.tensor)) && hy_dtype_is_integer(hy_dtype_of(place.tensor)))
    return hy_refuse(e, NULL, "cannot add floats to integers; convert them with .astype()");
  terms = hy_converted(e, terms, hy_dtype_of(place.tensor));
  if (hy_failed(terms))
    return terms;
  Fold fold = {self->op, hy_broadcast_to(e, terms.tensor, place.tensor->rank, place.tensor->sizes).tensor,
               place.tensor};
  hy_keep_in_memory(e, terms.tensor);
  hy_sweep(e, place.tensor, hy_do(e, HY_DO_AND, fold.input->storage->is_even, place.tensor->storage->is_even),
           fold_element, &fold);
  return HY_NONE;
}

bool hy_ufunc_method(HyEmitter *e, const HyIntrinsic *function, const char *name, HyObject *method) {
  bool is_outer = strcmp(name, "outer") == 0;
  if (!function->is_elementwise || function->least != 2 || function->keywords || (!is_outer && strcmp(name, "at") != 0))
    return false;
  HyIntrinsic made = {name, is_outer ? ufunc_outer : ufunc_at, 3 - is_outer, 3 - is_outer, function->name};
  *method = (HyObject){.kind = HY_OBJECT_INTRINSIC, .intrinsic = hy_copy(&e->pass.arena, &made, sizeof made)};
  return true;
}

#define SUM_KEYWORDS HY_KEYWORDS("a", "axis", "dtype", "keepdims"), HY_METHOD
#define AXIS_KEYWORDS HY_KEYWORDS("a", "axis", "keepdims"), HY_METHOD
#define SPREAD_KEYWORDS HY_KEYWORDS("a", "axis", "dtype", "ddof", "keepdims"), HY_METHOD

const HyIntrinsic hy_reductions[] = {
    {"sum", sum_or_product, 1, 4, SUM_KEYWORDS},
    {"prod", sum_or_product, 1, 4, SUM_KEYWORDS, .variant = true},
    {"mean", mean, 1, 4, SUM_KEYWORDS},
    {"var", variance, 1, 5, SPREAD_KEYWORDS},
    {"std", variance, 1, 5, SPREAD_KEYWORDS, .variant = true},
    {"min", extreme, 1, 3, AXIS_KEYWORDS, .variant = true},
    {"max", extreme, 1, 3, AXIS_KEYWORDS},
    {"argmin", place_of_extreme, 1, 3, AXIS_KEYWORDS, .variant = true},
    {"argmax", place_of_extreme, 1, 3, AXIS_KEYWORDS},
    {"any", truths, 1, 3, AXIS_KEYWORDS},
    {"all", truths, 1, 3, AXIS_KEYWORDS, .variant = ALL},
    {"count_nonzero", truths, 1, 3, HY_KEYWORDS("a", "axis", "keepdims"), .variant = COUNT},
    {"cumsum", scan, 1, 3, HY_KEYWORDS("a", "axis", "dtype"), HY_METHOD},
    {"cumprod", scan, 1, 3, HY_KEYWORDS("a", "axis", "dtype"), HY_METHOD, .variant = true},
    {"diff", differences, 1, 3, HY_KEYWORDS("a", "n", "axis")},
    {"trace", trace, 1, 2, HY_KEYWORDS("a", "offset"), HY_METHOD},
    {"matmul", matmul, 2, 2, HY_KEYWORDS("x1", "x2")},
    {"dot", dot, 2, 2, HY_KEYWORDS("a", "b"), HY_METHOD},
    {"inner", dot, 2, 2, .variant = true},
    {"vdot", vdot, 2, 2},
    {"outer", outer, 2, 2, HY_KEYWORDS("a", "b")},
    {"cov", covariance, 1, 3, HY_KEYWORDS("m", "y", "rowvar")},
    {0},
};
