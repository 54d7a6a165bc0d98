/* Comparisons, which may mix types. */
#include "python-frontend-c/arrays/array.h"

static HyObject compare_as(HyEmitter *e, HyOperator op, HyObject x, HyObject y, HyNumberType type) {
  x = hy_cast_number(e, x, type);
  return hy_do_compare(e, op, x, hy_cast_number(e, y, type));
}

static bool is_uint64(HyObject x) {
  return x.type.dtype == HY_UINT64 || x.is_huge;
}

static bool is_beyond_64_bits(HyObject x) {
  return x.is_huge && !hy_huge_fits_uint64(x);
}

/* No type holds both, so a negative number is settled by its sign. */
static HyObject compare_with_uint64(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  HyObject answer = compare_as(e, op, x, y, hy_typed(HY_UINT64));
  if (is_uint64(x) && is_uint64(y))
    return answer;
  HyObject is_negative = hy_do_test(e, is_uint64(x) ? y : x, HY_LESS, 0);
  return hy_do_select(e, is_negative, hy_do_test(e, hy_weak_int(is_uint64(x) ? 1 : -1), op, 0), answer);
}

static bool is_weak_constant_of(HyObject x, HyNumberType type) {
  return x.type.is_weak && x.known && hy_dtype_wrap(type.dtype, x.integer) == x.integer;
}

static HyNumberType integer_comparison_type(HyObject x, HyObject y) {
  if (!y.type.is_weak && (x.type.dtype == HY_BOOL || is_weak_constant_of(x, y.type)))
    return y.type;
  if (!x.type.is_weak && (y.type.dtype == HY_BOOL || is_weak_constant_of(y, x.type)))
    return x.type;
  return x.type.is_weak || y.type.is_weak ? HY_WEAK_INT : hy_typed(hy_dtype_promote(x.type.dtype, y.type.dtype));
}

static HyNumberType real_comparison_type(HyNumberType a, HyNumberType b) {
  if (a.is_weak && !b.is_weak && hy_dtype_is_float(b.dtype))
    return b;
  if (b.is_weak && !a.is_weak && hy_dtype_is_float(a.dtype))
    return a;
  return hy_typed(hy_dtype_promote(a.dtype, b.dtype));
}

static HyObject compare_numbers(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  x = hy_as_scalar(e, x);
  y = hy_as_scalar(e, y);
  if (x.kind == HY_OBJECT_COMPLEX || y.kind == HY_OBJECT_COMPLEX)
    return hy_complex_operator(e, op, x, y);
  if (hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  HyObject answer;
  if (hy_compare_exactly(e, op, x, y, &answer))
    return answer;
  if (hy_is_real(x) || hy_is_real(y))
    return compare_as(e, op, x, y, real_comparison_type(x.type, y.type));
  if (is_beyond_64_bits(x) || is_beyond_64_bits(y)) {
    int order = is_beyond_64_bits(x) ? hy_sign_of_constant(x) : -hy_sign_of_constant(y);
    return hy_made_from(hy_made_from(hy_do_test(e, hy_weak_int(order), op, 0), x), y);
  }
  if (is_uint64(x) || is_uint64(y))
    return compare_with_uint64(e, op, x, y);
  return compare_as(e, op, x, y, integer_comparison_type(x, y));
}

static bool serves_as_number(const HyObject *object) {
  return hy_is_scalar(object) || object->kind == HY_OBJECT_TENSOR;
}

static HyObject equal(HyEmitter *e, HyObject x, HyObject y);

static HyObject equal_tuples(HyEmitter *e, const HyObject *x, const HyObject *y) {
  HyObject all = hy_weak_bool(x->count == y->count);
  for (int i = 0; i < x->count && x->count == y->count; i++) {
    HyObject same = equal(e, x->items[i], y->items[i]);
    if (hy_failed(same) || (same.known == HY_AT_COMPILE_TIME && !same.integer))
      return same;
    all = hy_do(e, HY_DO_AND, all, same);
  }
  return all;
}

static HyObject equal(HyEmitter *e, HyObject x, HyObject y) {
  if (!hy_spend(e, 1))
    return HY_FAILED;
  if (serves_as_number(&x) && serves_as_number(&y))
    return compare_numbers(e, HY_EQUAL, x, y);
  if (x.kind == HY_OBJECT_TUPLE && y.kind == HY_OBJECT_TUPLE)
    return equal_tuples(e, &x, &y);
  const HyObject *other = x.kind == HY_OBJECT_DTYPE ? &y : &x;
  if ((x.kind == HY_OBJECT_DTYPE || y.kind == HY_OBJECT_DTYPE) &&
      (other->kind == HY_OBJECT_STRING || other->kind == HY_OBJECT_INTRINSIC)) {
    HyDtype a;
    HyDtype b;
    return hy_as_dtype(e, x, &a) && hy_as_dtype(e, y, &b) ? hy_weak_bool(a == b) : HY_FAILED;
  }
  if (x.kind == HY_OBJECT_OUTSIDE || y.kind == HY_OBJECT_OUTSIDE)
    return hy_refuse_object(e, x.kind == HY_OBJECT_OUTSIDE ? &x : &y, "a number, tuple, string or dtype");
  return hy_weak_bool(hy_identical(&x, &y));
}

static HyObject contains(HyEmitter *e, HyObject tuple, HyObject item) {
  if (hy_is_array(&tuple))
    return HY_CALL(e, "any", hy_apply_comparison(e, HY_EQUAL, tuple, item));
  if (tuple.kind != HY_OBJECT_TUPLE)
    return hy_refuse_object(e, &tuple, "a tuple");
  HyObject any = hy_weak_bool(false);
  for (int i = 0; i < tuple.count; i++) {
    HyObject same = equal(e, item, tuple.items[i]);
    if (hy_failed(same) || (same.known == HY_AT_COMPILE_TIME && same.integer))
      return same;
    any = hy_do(e, HY_DO_OR, any, same);
  }
  return any;
}

static HyObject is_same_object(HyEmitter *e, HyObject x, HyObject y) {
  if (x.kind == HY_OBJECT_NONE || y.kind == HY_OBJECT_NONE)
    return hy_weak_bool(x.kind == y.kind);
  if (hy_is_array(&x) && hy_is_array(&y))
    return hy_is_same_array(e, x.tensor, y.tensor);
  if (x.kind == y.kind && (x.kind == HY_OBJECT_DTYPE || (x.kind == HY_OBJECT_NUMBER && x.type.dtype == HY_BOOL &&
                                                         y.type.dtype == HY_BOOL && !x.varies && !y.varies)))
    return equal(e, x, y);
  return hy_refuse(e, NULL, "'is' compares only with None, or two flags, dtypes or arrays; write '=='");
}

HyObject hy_apply_comparison(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  if (hy_failed(x) || hy_failed(y))
    return HY_FAILED;
  HyObject answer;
  if (op == HY_IS || op == HY_IS_NOT)
    answer = is_same_object(e, x, y);
  else if (op == HY_IN || op == HY_NOT_IN)
    answer = contains(e, y, x);
  else if (hy_is_array(&x) || hy_is_array(&y))
    return hy_map_operator(e, op, (HyObject[]){x, y}, 2);
  else if (op > HY_NOT_EQUAL || (serves_as_number(&x) && serves_as_number(&y)))
    return compare_numbers(e, op, x, y);
  else
    answer = equal(e, x, y);
  bool is_negated = op == HY_IS_NOT || op == HY_NOT_IN || op == HY_NOT_EQUAL;
  return is_negated && !hy_failed(answer) ? hy_do_not(e, answer) : answer;
}
