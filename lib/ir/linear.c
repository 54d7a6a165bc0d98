#include "ir/linear.h"

#include "ir/range.h"

#include <mlir-c/AffineExpr.h>

/* How many operations one reading looks through, since shared subexpressions could make it exponential. */
enum { READ_BUDGET = 96 };

static int64_t wrapped_sum(int64_t a, int64_t scale, int64_t b) {
  return (int64_t)((uint64_t)a + ((uint64_t)scale * (uint64_t)b));
}

static HyLinear one_term(HyArena *arena, HyTerm term) {
  return (HyLinear){0, hy_copy(arena, &term, sizeof term), 1};
}

HyLinear hy_linear_constant(int64_t constant) {
  return (HyLinear){.constant = constant};
}

HyLinear hy_linear_atom(HyArena *arena, MlirValue value) {
  return one_term(arena, (HyTerm){.scale = 1, .value = value});
}

static int find_term(HyLinear a, const HyTerm *term) {
  for (int i = 0; i < a.count; i++) {
    const HyTerm *own = &a.items[i];
    if (hy_same(own->value, term->value) &&
        (own->value.ptr || (own->divisor == term->divisor && hy_linear_equal(*own->numerator, *term->numerator))))
      return i;
  }
  return -1;
}

HyLinear hy_linear_add(HyArena *arena, HyLinear a, int64_t scale, HyLinear b) {
  a.constant = wrapped_sum(a.constant, scale, b.constant);
  if (!b.count)
    return a;
  HyTerm *terms = HY_NEW(arena, HyTerm, a.count + b.count);
  int count = 0;
  HY_EACH (term, a) {
    int twin = find_term(b, term);
    terms[count] = *term;
    terms[count].scale = wrapped_sum(term->scale, scale, twin < 0 ? 0 : b.items[twin].scale);
    count += terms[count].scale != 0;
  }
  HY_EACH (term, b)
    if (find_term(a, term) < 0) {
      terms[count] = *term;
      terms[count].scale = wrapped_sum(0, scale, term->scale);
      count += terms[count].scale != 0;
    }
  return (HyLinear){a.constant, terms, count};
}

HyLinear hy_linear_shift(HyLinear a, int64_t by) {
  a.constant = wrapped_sum(a.constant, 1, by);
  return a;
}

HyLinear hy_linear_scale(HyArena *arena, HyLinear a, int64_t scale) {
  return hy_linear_add(arena, hy_linear_constant(0), scale, a);
}

/* Multiples of the divisor leave the quotient, so that equal quotients look alike. */
HyLinear hy_linear_floordiv(HyArena *arena, HyLinear a, int64_t divisor) {
  HY_ASSERT(divisor > 0);
  int64_t remainder = a.constant % divisor;
  HyLinear whole = hy_linear_constant((a.constant / divisor) - (remainder < 0));
  HyLinear rest = hy_linear_constant(remainder < 0 ? remainder + divisor : remainder);
  HY_EACH (term, a) {
    HyTerm unit = *term;
    unit.scale = 1;
    if (term->scale % divisor)
      rest = hy_linear_add(arena, rest, term->scale, one_term(arena, unit));
    else
      whole = hy_linear_add(arena, whole, term->scale / divisor, one_term(arena, unit));
  }
  if (!rest.count)
    return whole;
  HyTerm quotient = {.scale = 1, .numerator = hy_copy(arena, &rest, sizeof rest), .divisor = divisor};
  return hy_linear_add(arena, whole, 1, one_term(arena, quotient));
}

HyLinear hy_linear_substitute(HyArena *arena, HyLinear a, MlirValue value, HyLinear by) {
  if (!hy_linear_uses(a, value))
    return a;
  HyLinear sum = hy_linear_constant(a.constant);
  HY_EACH (term, a) {
    HyLinear part = by;
    if (!term->value.ptr)
      part = hy_linear_floordiv(arena, hy_linear_substitute(arena, *term->numerator, value, by), term->divisor);
    else if (!hy_same(term->value, value))
      part = hy_linear_atom(arena, term->value);
    sum = hy_linear_add(arena, sum, term->scale, part);
  }
  return sum;
}

bool hy_linear_is_small(HyLinear a) {
  enum { LARGEST_SCALE = 1 << 24 };
  HY_EACH (term, a)
    if (term->scale < -LARGEST_SCALE || term->scale > LARGEST_SCALE ||
        (!term->value.ptr && (term->divisor > LARGEST_SCALE || !hy_linear_is_small(*term->numerator))))
      return false;
  return a.constant > -(INT64_C(1) << 36) && a.constant < INT64_C(1) << 36;
}

/* `x + n // d >= 0` is `d * x + n >= 0`, and `x - n // d >= 0` is `d * x + d - 1 - n >= 0`. */
bool hy_linear_clear_quotient(HyArena *arena, HyLinear *slack, const HyTerm *quotient) {
  if ((quotient->scale != 1 && quotient->scale != -1) || !hy_linear_is_small(*slack))
    return false;
  HyLinear rest = hy_linear_add(arena, *slack, -1, (HyLinear){0, quotient, 1});
  rest =
      hy_linear_shift(hy_linear_scale(arena, rest, quotient->divisor), quotient->scale < 0 ? quotient->divisor - 1 : 0);
  *slack = hy_linear_add(arena, rest, quotient->scale, *quotient->numerator);
  return true;
}

bool hy_linear_distance(HyLinear a, HyLinear b, int64_t *distance) {
  if (a.count != b.count)
    return false;
  HY_EACH (term, a) {
    int twin = find_term(b, term);
    if (twin < 0 || b.items[twin].scale != term->scale)
      return false;
  }
  *distance = wrapped_sum(a.constant, -1, b.constant);
  return true;
}

bool hy_linear_equal(HyLinear a, HyLinear b) {
  int64_t distance = 0;
  return a.constant == b.constant && hy_linear_distance(a, b, &distance);
}

uint64_t hy_linear_hash(HyLinear a) {
  uint64_t hash = (uint64_t)a.constant * UINT64_C(0x9e3779b97f4a7c15);
  HY_EACH (term, a)
    hash += (uint64_t)term->scale * (term->value.ptr ? (uintptr_t)term->value.ptr : hy_linear_hash(*term->numerator));
  return hash;
}

int64_t hy_linear_scale_of(HyLinear a, MlirValue value) {
  HY_EACH (term, a)
    if (hy_same(term->value, value))
      return term->scale;
  return 0;
}

bool hy_linear_uses(HyLinear a, MlirValue value) {
  HY_EACH (term, a)
    if (term->value.ptr ? hy_same(term->value, value) : hy_linear_uses(*term->numerator, value))
      return true;
  return false;
}

static int position_in(const HyValues *values, MlirValue value) {
  int position = 0;
  while (position < values->count && !hy_same(values->items[position], value))
    position++;
  return position;
}

void hy_linear_values(HyArena *arena, HyLinear a, HyValues *values) {
  HY_EACH (term, a) {
    if (!term->value.ptr)
      hy_linear_values(arena, *term->numerator, values);
    else if (position_in(values, term->value) == values->count)
      HY_PUSH(arena, values, term->value);
  }
}

bool hy_linear_inside(HyLinear a, MlirOperation op) {
  HY_EACH (term, a)
    if (term->value.ptr ? hy_defined_in(term->value, op) : hy_linear_inside(*term->numerator, op))
      return true;
  return false;
}

typedef struct Reader {
  HyArena *arena;
  int budget;
} Reader;

static HyLinear read_value(Reader *reader, MlirValue value);

static bool multiply(HyArena *arena, HyLinear x, HyLinear y, HyLinear *product) {
  if (x.count && y.count)
    return false;
  *product = x.count ? hy_linear_scale(arena, x, y.constant) : hy_linear_scale(arena, y, x.constant);
  return true;
}

static bool divide(HyArena *arena, HyLinear x, HyLinear y, bool round_up, HyLinear *quotient) {
  if (y.count || y.constant <= 0)
    return false;
  *quotient = hy_linear_floordiv(arena, round_up ? hy_linear_shift(x, y.constant - 1) : x, y.constant);
  return true;
}

static bool read_expr(Reader *reader, MlirAffineExpr expr, const MlirValue *inputs, int dims, HyLinear *linear) {
  HyArena *arena = reader->arena;
  if (mlirAffineExprIsAConstant(expr))
    *linear = hy_linear_constant(mlirAffineConstantExprGetValue(expr));
  else if (mlirAffineExprIsADim(expr))
    *linear = read_value(reader, inputs[mlirAffineDimExprGetPosition(expr)]);
  else if (mlirAffineExprIsASymbol(expr))
    *linear = read_value(reader, inputs[dims + mlirAffineSymbolExprGetPosition(expr)]);
  if (!mlirAffineExprIsABinary(expr))
    return true;
  HyLinear x;
  HyLinear y;
  if (!read_expr(reader, mlirAffineBinaryOpExprGetLHS(expr), inputs, dims, &x) ||
      !read_expr(reader, mlirAffineBinaryOpExprGetRHS(expr), inputs, dims, &y))
    return false;
  if (mlirAffineExprIsAAdd(expr)) {
    *linear = hy_linear_add(arena, x, 1, y);
    return true;
  }
  if (mlirAffineExprIsAMul(expr))
    return multiply(arena, x, y, linear);
  if (!divide(arena, x, y, mlirAffineExprIsACeilDiv(expr), linear))
    return false;
  if (mlirAffineExprIsAMod(expr))
    *linear = hy_linear_add(arena, x, -y.constant, *linear);
  return true;
}

static bool read_map(Reader *reader, MlirAffineMap map, int result, MlirOperation op, int first, HyLinear *linear) {
  int count = (int)mlirAffineMapGetNumInputs(map);
  MlirValue *inputs = HY_NEW(reader->arena, MlirValue, count);
  for (int i = 0; i < count; i++)
    inputs[i] = hy_operand(op, first + i);
  return read_expr(reader, mlirAffineMapGetResult(map, result), inputs, (int)mlirAffineMapGetNumDims(map), linear);
}

static bool read_arithmetic(Reader *reader, MlirOperation op, HyLinear *linear) {
  bool adds = hy_is(op, HY_ARITH_ADDI);
  bool subtracts = hy_is(op, HY_ARITH_SUBI);
  bool multiplies = hy_is(op, HY_ARITH_MULI);
  bool rounds_up = hy_is(op, HY_ARITH_CEILDIVSI);
  if (!adds && !subtracts && !multiplies && !rounds_up && !hy_is(op, HY_ARITH_FLOORDIVSI))
    return false;
  HyLinear x = read_value(reader, hy_operand(op, 0));
  HyLinear y = read_value(reader, hy_operand(op, 1));
  if (multiplies)
    return multiply(reader->arena, x, y, linear);
  if (adds || subtracts) {
    *linear = hy_linear_add(reader->arena, x, adds ? 1 : -1, y);
    return true;
  }
  return hy_linear_fits(x) && hy_linear_fits(y) && divide(reader->arena, x, y, rounds_up, linear);
}

static HyLinear read_value(Reader *reader, MlirValue value) {
  MlirOperation op = hy_definer(value);
  HyLinear linear = {0};
  if (hy_constant_int(value, &linear.constant))
    return linear;
  if (op.ptr && reader->budget-- > 0) {
    bool read = hy_is(op, HY_AFFINE_APPLY)
                    ? read_map(reader, mlirAffineMapAttrGetValue(hy_attr(op, HY_ATTR_MAP)), 0, op, 0, &linear)
                    : read_arithmetic(reader, op, &linear);
    if (read)
      return linear;
  }
  return hy_linear_atom(reader->arena, value);
}

HyLinear hy_linear_of(HyArena *arena, MlirValue value) {
  return read_value(&(Reader){arena, READ_BUDGET}, value);
}

HyLinear hy_linear_exact(HyArena *arena, MlirValue value) {
  HyLinear linear = hy_linear_of(arena, value);
  return !linear.count || hy_linear_fits(linear) ? linear : hy_linear_atom(arena, value);
}

bool hy_linear_of_map(HyArena *arena, MlirAffineMap map, int result, MlirOperation op, int first, HyLinear *linear) {
  return read_map(&(Reader){arena, READ_BUDGET}, map, result, op, first, linear);
}

MlirValue hy_linear_value(HyBuilder *b, HyLinear a) {
  MlirValue sum = HY_NO_VALUE;
  HY_EACH (term, a) {
    MlirValue part = term->value;
    if (!part.ptr) {
      MlirValue numerator = hy_linear_value(b, *term->numerator);
      part = hy_binary(b, HY_ARITH_FLOORDIVSI, numerator, hy_index(b, term->divisor));
    }
    if (term->scale != 1)
      part = hy_binary(b, HY_ARITH_MULI, part, hy_index(b, term->scale));
    sum = sum.ptr ? hy_binary(b, HY_ARITH_ADDI, sum, part) : part;
  }
  if (!sum.ptr)
    return hy_index(b, a.constant);
  return a.constant ? hy_binary(b, HY_ARITH_ADDI, sum, hy_index(b, a.constant)) : sum;
}

static MlirAffineExpr write_expr(MlirContext context, HyLinear a, const HyValues *inputs) {
  MlirAffineExpr sum = mlirAffineConstantExprGet(context, 0);
  HY_EACH (term, a) {
    MlirAffineExpr part = term->value.ptr
                              ? mlirAffineDimExprGet(context, position_in(inputs, term->value))
                              : mlirAffineFloorDivExprGet(write_expr(context, *term->numerator, inputs),
                                                          mlirAffineConstantExprGet(context, term->divisor));
    sum = mlirAffineAddExprGet(sum, mlirAffineMulExprGet(part, mlirAffineConstantExprGet(context, term->scale)));
  }
  return mlirAffineAddExprGet(sum, mlirAffineConstantExprGet(context, a.constant));
}

/* Every input is a dimension, since whatever may be a symbol may be a dimension too. */
MlirAffineMap hy_linear_map(HyArena *arena, MlirContext context, const HyLinear *results, int count,
                            HyValues *operands) {
  HyValues inputs = {0};
  MlirAffineExpr *exprs = HY_NEW(arena, MlirAffineExpr, count);
  for (int i = 0; i < count; i++) {
    hy_linear_values(arena, results[i], &inputs);
    exprs[i] = write_expr(context, results[i], &inputs);
  }
  HY_EACH (input, inputs)
    HY_PUSH(arena, operands, *input);
  return mlirAffineMapGet(context, inputs.count, 0, count, exprs);
}
