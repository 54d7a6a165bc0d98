/* Computes `pixel / 255.0` in the float that it is next rounded to, and not in float64, where no bit can differ.
 *
 * float64 has over twice the digits of each narrower float. So for + - * and / on operands that the narrower one holds
 * exactly, rounding twice gives what rounding once does. */
#include "python-frontend-c/emit/emitter.h"

#include <math.h>

enum { MOST_DEPTH = 4 };

/* A value is a multiple of `unit`, a power of two, and no larger in magnitude than `largest`. */
typedef struct Grid {
  double unit, largest;
} Grid;

static const Grid unknown = {1, INFINITY};

static bool is_from_integer(MlirOperation op) {
  return hy_is(op, HY_ARITH_SITOFP) || hy_is(op, HY_ARITH_UITOFP);
}

static Grid constant_grid(double value) {
  if (!isfinite(value) || value == 0)
    return value == 0 ? (Grid){1, 0} : unknown;
  int exponent = 0;
  uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), 53);
  return (Grid){ldexp(1, exponent - 53 + __builtin_ctzll(digits)), fabs(value)};
}

static bool holds(HyDtype dtype, Grid grid) {
  /* The last digit of the largest multiple is the first that a float would lose. */
  double last = grid.largest - grid.unit;
  return grid.largest <= 0x1p24 * grid.unit && hy_dtype_round(dtype, grid.largest) == grid.largest &&
         hy_dtype_round(dtype, last) == last && hy_dtype_round(dtype, grid.unit) == grid.unit;
}

/* Unknown unless `dtype` holds the value, and each that it is made from, exactly. */
static Grid grid_of(MlirValue value, HyDtype dtype, int depth) {
  MlirOperation op = hy_definer(value);
  Grid grid = unknown;
  if (hy_is(op, HY_ARITH_CONSTANT)) {
    grid = constant_grid(mlirFloatAttrGetValueDouble(hy_attr(op, HY_ATTR_VALUE)));
  } else if (is_from_integer(op)) {
    grid = (Grid){1, ldexp(1, hy_bits(hy_type(hy_operand(op, 0))))};
  } else if (depth && (hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_SUBF) || hy_is(op, HY_ARITH_MULF))) {
    Grid x = grid_of(hy_operand(op, 0), dtype, depth - 1);
    Grid y = grid_of(hy_operand(op, 1), dtype, depth - 1);
    grid = hy_is(op, HY_ARITH_MULF) ? (Grid){x.unit * y.unit, x.largest * y.largest}
                                    : (Grid){fmin(x.unit, y.unit), x.largest + y.largest};
  }
  return holds(dtype, grid) ? grid : unknown;
}

static MlirValue rebuild(HyEmitter *e, MlirValue value, HyNumberType type) {
  MlirOperation op = hy_definer(value);
  if (hy_is(op, HY_ARITH_CONSTANT))
    return hy_ir_value(e, hy_real_object(type, mlirFloatAttrGetValueDouble(hy_attr(op, HY_ATTR_VALUE))));
  MlirStringRef text = mlirIdentifierStr(mlirOperationGetName(op));
  const char *name = hy_copy_text(&e->pass.arena, text.data, text.length);
  if (is_from_integer(op))
    return hy_convert(hy_here(e), name, hy_operand(op, 0), hy_ir_type(e, type));
  MlirValue x = rebuild(e, hy_operand(op, 0), type);
  MlirValue y = rebuild(e, hy_operand(op, 1), type);
  return hy_binary(hy_here(e), name, x, y);
}

MlirValue hy_compute_narrowly(HyEmitter *e, MlirValue value, HyNumberType type) {
  MlirOperation op = hy_definer(value);
  if (!hy_is(op, HY_ARITH_ADDF) && !hy_is(op, HY_ARITH_SUBF) && !hy_is(op, HY_ARITH_MULF) && !hy_is(op, HY_ARITH_DIVF))
    return HY_NO_VALUE;
  for (int i = 0; i < 2; i++)
    if (isinf(grid_of(hy_operand(op, i), type.dtype, MOST_DEPTH).largest))
      return HY_NO_VALUE;
  return rebuild(e, value, type);
}
