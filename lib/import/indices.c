/* Index arithmetic in the forms that the analysis reads as linear. It folds as it goes, so that a size which follows
 * from known ones is a constant in the new tensor's type. */
#include "import/raiser.h"
#include "ir/clone.h"
#include "rewrite/fold.h"

#include <mlir-c/AffineExpr.h>

enum { DEEPEST_LOOK = 8 };

MlirValue hy_shared_constant(HyRaiser *r, MlirType type, MlirAttribute value) {
  MlirValue known = {hy_map_get(&r->constants, value.ptr)};
  if (known.ptr)
    return known;
  HyBuilder head = hy_at_start(r->arena, hy_body(r->function));
  HyOpParts parts = {.results = HY_TYPES(type), .attributes = HY_ATTRS({HY_ATTR_VALUE, value})};
  known = hy_build_value(&head, HY_ARITH_CONSTANT, parts);
  hy_map_put(r->arena, &r->constants, value.ptr, known.ptr);
  return known;
}

MlirValue hy_known_index(HyRaiser *r, int64_t value) {
  MlirType type = hy_index_type(&r->b);
  return hy_shared_constant(r, type, mlirIntegerAttrGet(type, value));
}

MlirValue hy_folded(HyRaiser *r, MlirValue fresh) {
  MlirValue simpler = hy_fold(&r->b, hy_definer(fresh));
  if (!simpler.ptr)
    return fresh;
  hy_erase(hy_definer(fresh));
  return hy_is(hy_definer(simpler), HY_ARITH_CONSTANT)
             ? hy_shared_constant(r, hy_type(simpler), hy_attr(hy_definer(simpler), HY_ATTR_VALUE))
             : simpler;
}

MlirValue hy_calculate(HyRaiser *r, const char *name, MlirValue x, MlirValue y) {
  return hy_folded(r, hy_binary(&r->b, name, x, y));
}

MlirValue hy_scaled(HyRaiser *r, MlirValue x, MlirValue scale, MlirValue shift) {
  return hy_calculate(r, HY_ARITH_ADDI, hy_calculate(r, HY_ARITH_MULI, x, scale), shift);
}

MlirValue hy_floor_divide(HyRaiser *r, MlirValue x, MlirValue y, MlirValue *remainder) {
  MlirValue quotient = hy_calculate(r, HY_ARITH_FLOORDIVSI, x, y);
  if (remainder)
    *remainder = hy_calculate(r, HY_ARITH_SUBI, x, hy_calculate(r, HY_ARITH_MULI, quotient, y));
  return quotient;
}

static int64_t greatest(MlirValue value, int depth) {
  int64_t x = 0, y = 0;
  MlirOperation op = hy_owner(value);
  if (hy_constant_int(value, &x))
    return x < 0 ? -1 : x;
  if (hy_is(op, HY_MEMREF_DIM))
    return INT64_MAX;
  bool is_variable = !hy_definer(value).ptr && hy_int_attr(op, HY_ATTR_STEP, 0) > 0;
  if (!depth || hy_operand_count(op) != 2 || (x = greatest(hy_operand(op, 0), depth - 1)) < 0)
    return -1;
  y = greatest(hy_operand(op, 1), depth - 1);
  if (is_variable)
    return y < 0 ? INT64_MAX : y;
  if (y >= 0 && hy_is(op, HY_ARITH_ADDI))
    return __builtin_add_overflow(x, y, &x) ? -1 : x;
  if (y >= 0 && hy_is(op, HY_ARITH_MULI))
    return __builtin_mul_overflow(x, y, &x) ? -1 : x;
  return y >= 0 && (hy_is(op, HY_ARITH_FLOORDIVSI) || hy_is(op, HY_ARITH_MINSI)) ? x : -1;
}

int64_t hy_index_limit(MlirValue index) {
  return greatest(index, DEEPEST_LOOK);
}

/* An index that equals an integer, computed without the narrow type so that it stays linear. Null if that might wrap
 * where the index does not. */
static MlirValue exact_index(HyRaiser *r, MlirValue integer, int depth) {
  int64_t constant = 0;
  int bits = hy_bits(hy_type(integer));
  MlirOperation op = hy_definer(integer);
  if (hy_map_get(&r->exact, integer.ptr))
    return (MlirValue){hy_map_get(&r->exact, integer.ptr)};
  if (bits > 1 && hy_constant_int(integer, &constant))
    return hy_known_index(r, constant);
  if (!depth || bits == 1 || bits > 64)
    return HY_NO_VALUE;
  MlirValue index = HY_NO_VALUE;
  if (hy_is(op, HY_ARITH_EXTSI))
    return exact_index(r, hy_operand(op, 0), depth - 1);
  if (hy_is(op, HY_ARITH_INDEX_CAST)) {
    index = hy_operand(op, 0);
  } else if (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBI) || hy_is(op, HY_ARITH_MULI)) {
    MlirValue x = exact_index(r, hy_operand(op, 0), depth - 1);
    MlirValue y = x.ptr ? exact_index(r, hy_operand(op, 1), depth - 1) : x;
    index = y.ptr ? hy_calculate(r, mlirIdentifierStr(mlirOperationGetName(op)).data, x, y) : y;
  }
  bool fits =
      index.ptr && (bits == 64 || (hy_index_limit(index) >= 0 && hy_index_limit(index) < (int64_t)1 << (bits - 1)));
  return fits ? index : HY_NO_VALUE;
}

MlirValue hy_cast_to_index(HyRaiser *r, MlirValue integer, bool is_unsigned) {
  if (mlirTypeIsAIndex(hy_type(integer)))
    return integer;
  MlirValue exact = exact_index(r, integer, DEEPEST_LOOK);
  if (exact.ptr && (!is_unsigned || hy_index_limit(exact) >= 0))
    return exact;
  return hy_convert(&r->b, is_unsigned ? HY_ARITH_INDEX_CASTUI : HY_ARITH_INDEX_CAST, integer, hy_index_type(&r->b));
}

void hy_require(HyRaiser *r, HyIntPredicate predicate, MlirValue x, MlirValue y, const char *message) {
  int64_t holds = 0;
  MlirValue condition = hy_folded(r, hy_cmpi(&r->b, predicate, x, y));
  if (!hy_constant_int(condition, &holds) || !holds)
    hy_check(&r->b, condition, "ValueError", message, HY_VALUES(x, y), 0);
}

static MlirValue positive_divisor(HyRaiser *r, MlirValue divisor) {
  int64_t constant = 0;
  if (hy_constant_int(divisor, &constant) && constant > 0)
    return divisor;
  MlirValue is_positive = hy_cmpi(&r->b, HY_SGT, divisor, hy_known_index(r, 0));
  return hy_result(hy_check(&r->b, is_positive, "ZeroDivisionError",
                            "an affine expression divides by {}, which is not positive", HY_VALUES(divisor), 1));
}

MlirValue hy_evaluate_affine(HyRaiser *r, MlirAffineExpr expr, int dimensions, MlirOperation op, int first) {
  if (mlirAffineExprIsAConstant(expr))
    return hy_known_index(r, mlirAffineConstantExprGetValue(expr));
  if (mlirAffineExprIsADim(expr))
    return hy_raised_operand(r, op, first + (int)mlirAffineDimExprGetPosition(expr));
  if (mlirAffineExprIsASymbol(expr))
    return hy_raised_operand(r, op, first + dimensions + (int)mlirAffineSymbolExprGetPosition(expr));
  MlirValue x = hy_evaluate_affine(r, mlirAffineBinaryOpExprGetLHS(expr), dimensions, op, first);
  MlirValue y = hy_evaluate_affine(r, mlirAffineBinaryOpExprGetRHS(expr), dimensions, op, first);
  if (mlirAffineExprIsAAdd(expr) || mlirAffineExprIsAMul(expr))
    return hy_calculate(r, mlirAffineExprIsAAdd(expr) ? HY_ARITH_ADDI : HY_ARITH_MULI, x, y);
  y = positive_divisor(r, y);
  MlirValue one = hy_known_index(r, 1), remainder;
  if (mlirAffineExprIsACeilDiv(expr))
    return hy_calculate(r, HY_ARITH_ADDI, hy_floor_divide(r, hy_calculate(r, HY_ARITH_SUBI, x, one), y, NULL), one);
  MlirValue quotient = hy_floor_divide(r, x, y, &remainder);
  return mlirAffineExprIsAMod(expr) ? remainder : quotient;
}

MlirValue *hy_evaluate_map(HyRaiser *r, MlirAffineMap map, MlirOperation op, int first) {
  MlirValue *results = HY_NEW(r->arena, MlirValue, mlirAffineMapGetNumResults(map));
  for (int i = 0; i < mlirAffineMapGetNumResults(map); i++)
    results[i] = hy_evaluate_affine(r, mlirAffineMapGetResult(map, i), (int)mlirAffineMapGetNumDims(map), op, first);
  return results;
}

MlirValue hy_extreme_index(HyRaiser *r, const char *name, const MlirValue *values, int count) {
  MlirValue extreme = values[0];
  for (int i = 1; i < count; i++)
    extreme = hy_calculate(r, name, extreme, values[i]);
  return extreme;
}
