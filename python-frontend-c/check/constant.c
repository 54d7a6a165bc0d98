/* Python integers that are known at compile time. They are exact, and may outgrow 64 bits until code needs one.
 *
 * A size or a parameter is not such a constant even when it is specialised: it must wrap as it would at run time. */
#include "python-frontend-c/emit/emitter.h"

#include <math.h>
#include <string.h>

static const uint64_t one_word = 1;
static const HyBig one = {&one_word, 1};

bool hy_is_exact_integer(HyObject x) {
  return x.kind == HY_OBJECT_NUMBER && x.type.is_weak && !hy_is_real(x) && (x.is_huge || x.known == HY_AT_COMPILE_TIME);
}

bool hy_exceeds_int64(HyObject x) {
  return hy_is_exact_integer(x) && x.exact.count;
}

static HyBig value_of(const HyObject *x) {
  return x->exact.count ? x->exact : (HyBig){(const uint64_t *)&x->integer, 1};
}

int hy_sign_of_constant(HyObject x) {
  HyBig value = value_of(&x);
  if ((int64_t)value.words[value.count - 1] < 0)
    return -1;
  return value.count > 1 || value.words[0];
}

static HyObject constant_object(HyEmitter *e, HyBig value) {
  if (!value.count)
    return hy_refuse(e, NULL, "this integer is past the limit of 65,536 bits");
  HyObject object = hy_weak_int((int64_t)value.words[0]);
  if (value.count == 1)
    return object;
  object.is_huge = true;
  object.exact = (HyBig){hy_copy(&e->pass.arena, value.words, sizeof *value.words * (size_t)value.count), value.count};
  return hy_spend(e, (int64_t)value.count * (1 + (value.count / 64))) ? object : HY_FAILED;
}

static uint64_t *scratch_words(HyEmitter *e) {
  if (!e->pass.scratch_words)
    e->pass.scratch_words = HY_NEW(&e->pass.arena, uint64_t, HY_MOST_BIG_WORDS);
  return e->pass.scratch_words;
}

HyObject hy_integer_from_digits(HyEmitter *e, const char *digits, int base) {
  bool is_negative = digits[0] == '-';
  digits += is_negative;
  HyBig value = hy_big_from_digits(digits, strlen(digits), base, scratch_words(e));
  if (is_negative && value.count)
    value = hy_big_apply(HY_BIG_SUBTRACT, (HyBig){&(uint64_t){0}, 1}, value, scratch_words(e));
  return constant_object(e, value);
}

HyObject hy_with_exact_truncation(HyEmitter *e, HyObject saturated, double real) {
  if (saturated.known == HY_AT_COMPILE_TIME && isfinite(real) && (real >= 0x1p63 || real < -0x1p63))
    saturated.exact = constant_object(e, hy_big_from_real(real, scratch_words(e))).exact;
  return saturated;
}

/* Reports an error but lets the walk go on, since a later pass may find a type in which the constant fits. Counting an
 * effect keeps host code, whose errors are silent, from passing for a constant. */
static void refuse_constant(HyEmitter *e, const HyObject *x, const char *dtype, const char *advice) {
  const HyNode *node = hy_node_of(e, x);
  bool is_written_out = node && (node->kind == HY_NODE_INT || node->kind == HY_NODE_BIG_INT);
  hy_refuse(e, node, "the %s %s does not fit in %s%s", is_written_out ? "literal" : "constant", hy_spell(e, x), dtype,
            advice);
  e->pass.effects++;
}

HyObject hy_constant_to_real(HyEmitter *e, HyObject x, HyNumberType type) {
  if (isinf(hy_big_ratio(x.exact, one, false)))
    refuse_constant(e, &x, "a float", "");
  return hy_made_from(hy_real_object(type, hy_big_ratio(x.exact, one, type.dtype != HY_FLOAT64)), x);
}

bool hy_huge_fits_uint64(HyObject x) {
  return x.is_huge && x.exact.count == 2 && !x.exact.words[1];
}

HyObject hy_must_fit(HyObject x) {
  x.is_literal |= x.is_huge;
  return x;
}

HyObject hy_constant_to_integer(HyEmitter *e, HyObject x, HyNumberType type) {
  if (!x.is_huge)
    return hy_made_from(hy_integer_object(type, x.integer), x);
  /* A mask or a multiplier of 64 bits, or its complement, may wrap as a run-time integer does. */
  bool may_wrap = !x.is_literal && x.exact.count == 2 && (!x.exact.words[1] || x.exact.words[1] == UINT64_MAX);
  if (!may_wrap && !(type.dtype == HY_UINT64 && hy_huge_fits_uint64(x)))
    refuse_constant(e, &x, hy_dtype_name(type.dtype),
                    hy_huge_fits_uint64(x) ? "; only uint64 holds it" : "; write it as a float");
  return hy_made_from(hy_integer_object(type, x.integer), x);
}

void hy_report_exact(HyEmitter *e) {
  HyObject any = hy_weak_int(0);
  hy_report_types(e, HY_SITE_EXACT, e->pass.node, &any);
}

static bool is_exact_in_float64(HyObject x) {
  return !x.exact.count && x.integer >= -(INT64_C(1) << 53) && x.integer <= INT64_C(1) << 53;
}

static HyObject divide(HyEmitter *e, const HyObject *x, const HyObject *y) {
  double ratio = hy_big_ratio(value_of(x), value_of(y), false);
  return isinf(ratio) ? hy_refuse(e, NULL, "this quotient does not fit in a float")
                      : hy_real_object(HY_WEAK_FLOAT, ratio);
}

/* False where the operator has no integer result, or where 64 bits surely give it. */
static bool needs_folding(HyOperator op, HyObject x, HyObject y) {
  if (op == HY_POWER || op == HY_SHIFT_LEFT || op == HY_SHIFT_RIGHT)
    return hy_sign_of_constant(y) >= 0;
  if ((op == HY_DIVIDE || op == HY_FLOOR_DIVIDE || op == HY_MODULO) && !hy_sign_of_constant(y))
    return false;
  int64_t product = 0;
  return !is_exact_in_float64(x) || !is_exact_in_float64(y) ||
         (op == HY_MULTIPLY && __builtin_mul_overflow(x.integer, y.integer, &product));
}

bool hy_fold_exactly(HyEmitter *e, HyOperator op, HyObject x, HyObject y, HyObject *result) {
  static const HyBigOperator operators[] = {
      [HY_ADD] = HY_BIG_ADD,
      [HY_SUBTRACT] = HY_BIG_SUBTRACT,
      [HY_MULTIPLY] = HY_BIG_MULTIPLY,
      [HY_FLOOR_DIVIDE] = HY_BIG_FLOOR_DIVIDE,
      [HY_MODULO] = HY_BIG_MODULO,
      [HY_POWER] = HY_BIG_POWER,
      [HY_BIT_AND] = HY_BIG_AND,
      [HY_BIT_OR] = HY_BIG_OR,
      [HY_BIT_XOR] = HY_BIG_XOR,
      [HY_SHIFT_LEFT] = HY_BIG_SHIFT_LEFT,
      [HY_SHIFT_RIGHT] = HY_BIG_SHIFT_RIGHT,
  };
  if (!hy_is_exact_integer(x) || !hy_is_exact_integer(y) || !needs_folding(op, x, y))
    return false;
  HyObject folded = op == HY_DIVIDE
                        ? divide(e, &x, &y)
                        : constant_object(e, hy_big_apply(operators[op], value_of(&x), value_of(&y), scratch_words(e)));
  if (op == HY_DIVIDE || x.exact.count || y.exact.count || folded.is_huge)
    hy_report_exact(e);
  *result = hy_failed(folded) ? folded : hy_made_from(hy_made_from(folded, x), y);
  hy_add_influence(e, result, &x);
  hy_add_influence(e, result, &y);
  return true;
}

/* A number with the sign of x - y, or NaN. Rounding x keeps its order with any float that it does not become. */
static double order_with_real(HyEmitter *e, const HyObject *x, double y) {
  if (!isfinite(y))
    return -y;
  double rounded = hy_big_ratio(value_of(x), one, false);
  return rounded != y ? rounded - y : hy_big_compare(value_of(x), hy_big_from_real(y, scratch_words(e)));
}

static bool is_constant_real(HyObject x) {
  return hy_same_type(x.type, HY_WEAK_FLOAT) && x.known == HY_AT_COMPILE_TIME;
}

bool hy_compare_exactly(HyEmitter *e, HyOperator op, HyObject x, HyObject y, HyObject *result) {
  double order = 0;
  if (hy_is_exact_integer(x) && hy_is_exact_integer(y) && (x.exact.count || y.exact.count))
    order = hy_big_compare(value_of(&x), value_of(&y));
  else if (hy_is_exact_integer(x) && !is_exact_in_float64(x) && is_constant_real(y))
    order = order_with_real(e, &x, y.real);
  else if (hy_is_exact_integer(y) && !is_exact_in_float64(y) && is_constant_real(x))
    order = -order_with_real(e, &y, x.real);
  else
    return false;
  hy_report_exact(e);
  *result = hy_made_from(hy_made_from(hy_do_test(e, hy_real_object(HY_WEAK_FLOAT, order), op, 0), x), y);
  return true;
}
