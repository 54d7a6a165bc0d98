#include "schedule/tiles/evaluate.h"

#include "ir/clone.h"
#include "ir/range.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/instructions.h"

#include <string.h>

struct HyPoint {
  HyAlgebra *a;
  MlirBlock block;
  HyPoint *parents[2];
  HyFollows covers;
  HyMap values;
  bool is_rare, is_plain;
};

HyPoint *hy_first_point(HyBuilder *b, HyAlgebra *a) {
  return hy_copy(b->arena, &(HyPoint){a, b->block}, sizeof(HyPoint));
}

HyPoint *hy_plain_point(HyBuilder *b, HyAlgebra *a) {
  return hy_copy(b->arena, &(HyPoint){a, b->block, .is_plain = true}, sizeof(HyPoint));
}

HyPoint *hy_point(HyBuilder *b, HyPoint *first, HyPoint *second) {
  HyPoint point = {first->a, b->block, {first, second}, first->covers | (second ? second->covers : 0)};
  point.is_plain = first->is_plain;
  return hy_copy(b->arena, &point, sizeof point);
}

HyPoint *hy_rare_point(HyBuilder *b, HyPoint *parent) {
  HyPoint *point = hy_point(b, parent, NULL);
  point->is_rare = true;
  return point;
}

void hy_supply(HyPoint *point, MlirValue formula, MlirValue value) {
  hy_map_value(point->a->arena, &point->values, formula, value);
}

void hy_fix(HyPoint *point, MlirValue formula, MlirValue value) {
  hy_supply(point, formula, value);
  point->covers |= hy_follows(point->a, formula);
}

HyLinear hy_open_loop(HyBuilder *b, HyLinear lower, HyLinear upper, int64_t step) {
  MlirOperation loop = hy_loop(b, hy_bounds_between(b->arena, lower, upper, step));
  hy_set_int_attr(loop, HY_UNROLL, 1);
  *b = hy_at_end(b->arena, hy_body(loop));
  return hy_linear_atom(b->arena, hy_variable(loop));
}

MlirValue hy_cell(HyBuilder *b, MlirValue first) {
  MlirValue cell = hy_temporary(b, hy_type(first), 0, NULL);
  hy_store(b, first, cell, NULL);
  return cell;
}

static MlirValue known_value(const HyPoint *point, MlirValue formula) {
  MlirValue value = {point ? hy_map_get(&point->values, formula.ptr) : NULL};
  for (int i = 0; i < 2 && point && !value.ptr; i++)
    value = known_value(point->parents[i], formula);
  return value;
}

HyLinear hy_index_at(HyBuilder *b, HyPoint *point, MlirValue formula) {
  return hy_linear_exact(b->arena, hy_compute_at(b, point, formula));
}

MlirValue hy_condition_at(HyBuilder *b, HyPoint *point, MlirValue formula) {
  return hy_same(formula, point->a->yes) ? HY_NO_VALUE : hy_compute_at(b, point, formula);
}

/* Loads */

HyLinear *hy_load_index_at(HyBuilder *b, HyPoint *point, MlirOperation load) {
  int rank = hy_operand_count(load) - 1;
  HyLinear *index = HY_NEW(b->arena, HyLinear, rank + 1);
  for (int axis = 0; axis < rank; axis++)
    index[axis] = hy_index_at(b, point, hy_operand(load, 1 + axis));
  return index;
}

MlirValue hy_is_inside(HyBuilder *b, MlirValue tensor, int axis, HyLinear index) {
  HyRange range = hy_range_of(index);
  if (range.low >= 0 && range.high < hy_static_size(tensor, axis))
    return HY_NO_VALUE;
  MlirValue value = hy_linear_value(b, index);
  return hy_cmpi(b, HY_ULT, value, hy_size(b, tensor, axis));
}

/* It takes the last element along an axis that it has left, and zero if the tensor may have none. */
static MlirValue load_safely(HyBuilder *b, HyPoint *point, MlirOperation load) {
  MlirValue tensor = hy_operand(load, 0), inside = HY_NO_VALUE;
  HyLinear *index = hy_load_index_at(b, point, load);
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    MlirValue own = hy_is_inside(b, tensor, axis, index[axis]);
    int64_t size = hy_static_size(tensor, axis);
    if (own.ptr && size > 0 && !point->is_plain)
      index[axis] = hy_linear_atom(
          b->arena, hy_binary(b, HY_ARITH_MINUI, hy_linear_value(b, index[axis]), hy_index(b, size - 1)));
    else
      inside = hy_and(b, inside, own);
  }
  if (!inside.ptr)
    return hy_load(b, tensor, index);
  MlirType type = hy_type(hy_result(load));
  MlirOperation branch = hy_if(b, inside, HY_TYPES(type), true);
  HyBuilder arms[] = {hy_at_end(b->arena, hy_block(branch, 0)), hy_at_end(b->arena, hy_block(branch, 1))};
  hy_yield(&arms[0], HY_VALUES(hy_load(&arms[0], tensor, index)));
  hy_yield(&arms[1], HY_VALUES(hy_zero(&arms[1], type)));
  if (point->is_plain)
    hy_set_flag(branch, HY_SPARE_GUARD);
  return hy_result(branch);
}

/* Folds */

/* The loops inside a fold that do not follow its variable run before it. */
static void evaluate_invariants(HyBuilder *b, HyPoint *point, MlirValue formula, HyFollows inner, HyMap *seen) {
  MlirOperation op = hy_formula_op(point->a, formula);
  if (!hy_holds_fold(point->a, formula) || hy_map_get(seen, op.ptr))
    return;
  hy_map_put(b->arena, seen, op.ptr, op.ptr);
  if (!(hy_follows(point->a, formula) & inner)) {
    hy_compute_at(b, point, formula);
    return;
  }
  for (int i = 0; i < hy_operand_count(op); i++)
    evaluate_invariants(b, point, hy_operand(op, i), inner, seen);
}

/* In a form that hy_read_terms knows. */
static MlirValue as_written(HyBuilder *b, const char *combiner, MlirValue old, MlirValue term) {
  bool rises = strcmp(combiner, HY_ARITH_MAXNUMF) == 0;
  if (!rises && strcmp(combiner, HY_ARITH_MINNUMF) != 0)
    return hy_binary(b, combiner, old, term);
  return hy_select(b, hy_cmpf(b, rises ? HY_OGT : HY_OLT, term, old), term, old);
}

/* A result that has become NaN stays so, and skips the terms that are left. */
static MlirValue run_fold(HyBuilder *b, HyPoint *point, MlirValue formula) {
  HyFold fold = hy_fold_parts(point->a, formula);
  HyMap seen = {0};
  evaluate_invariants(b, point, fold.guard, HY_BITS(HY_FIRST_BOUND, fold.run.variable + 1), &seen);
  evaluate_invariants(b, point, fold.term, HY_BITS(HY_FIRST_BOUND, fold.run.variable + 1), &seen);
  MlirValue cell = hy_cell(b, hy_neutral(b, fold.combiner, hy_type(formula)));
  HyLinear lower = hy_index_at(b, point, fold.run.lower), upper = hy_index_at(b, point, fold.run.upper);
  HyBuilder inside = *b;
  inside.location = point->is_plain ? mlirOperationGetLocation(hy_definer(formula)) : b->location;
  HyLinear variable = hy_open_loop(&inside, lower, upper, 1);
  MlirValue old = point->is_plain ? HY_NO_VALUE : hy_load(&inside, cell, NULL);
  if (point->is_plain)
    hy_remove_attr(mlirBlockGetParentOperation(inside.block), HY_UNROLL);
  else if (hy_is_float(hy_type(old)) && hy_holds_fold(point->a, fold.term))
    inside = hy_open_guard(&inside, hy_cmpf(&inside, HY_ORD, old, old));
  HyPoint *own = hy_point(&inside, point, NULL);
  hy_fix(own, point->a->variables[fold.run.variable], hy_linear_value(&inside, variable));
  inside = hy_open_guard(&inside, hy_condition_at(&inside, own, fold.guard));
  MlirValue term = hy_compute_at(&inside, hy_rare_point(&inside, own), fold.term);
  MlirValue next = point->is_plain ? as_written(&inside, fold.combiner, hy_load(&inside, cell, NULL), term)
                                   : hy_binary(&inside, fold.combiner, old, term);
  hy_store(&inside, next, cell, NULL);
  return hy_load(b, cell, NULL);
}

static MlirValue choose_lazily(HyBuilder *b, HyPoint *point, MlirOperation choice) {
  MlirValue condition = hy_compute_at(b, point, hy_operand(choice, 0));
  MlirOperation branch = hy_if(b, condition, HY_TYPES(hy_type(hy_result(choice))), true);
  for (int arm = 0; arm < 2; arm++) {
    HyBuilder inside = hy_at_end(b->arena, hy_block(branch, arm));
    hy_yield(&inside, HY_VALUES(hy_compute_at(&inside, hy_rare_point(&inside, point), hy_operand(choice, 1 + arm))));
  }
  return hy_result(branch);
}

/* A conversion runs at an eighth of the speed of an addition. Beside 1.5 * 2^23, a float's last bits are an integer. */
static MlirValue small_integer_to_float(HyBuilder *b, MlirValue x, bool is_signed) {
  enum { BITS_OF_BIAS = 0x4B400000 };
  MlirType f32 = mlirF32TypeGet(b->context), i32 = hy_int_type(b, 32);
  x = hy_convert(b, is_signed ? HY_ARITH_EXTSI : HY_ARITH_EXTUI, x, i32);
  x = hy_reinterpret(b, hy_binary(b, HY_ARITH_ADDI, x, hy_int(b, i32, BITS_OF_BIAS)), f32);
  return hy_binary(b, HY_ARITH_SUBF, x, hy_float(b, f32, 0x1.8p23));
}

static MlirValue compute(HyBuilder *b, HyPoint *point, MlirOperation op) {
  HyAlgebra *a = point->a;
  MlirValue formula = hy_result(op);
  if (hy_is_fold(formula))
    return run_fold(b, point, formula);
  if (hy_is_load(op))
    return load_safely(b, point, op);
  if (hy_is(op, HY_ARITH_SELECT) && (hy_holds_fold(a, hy_operand(op, 1)) || hy_holds_fold(a, hy_operand(op, 2))))
    return choose_lazily(b, point, op);
  HyValues operands = hy_operand_list(b->arena, op);
  HyMap values = {0};
  HY_EACH (operand, operands) {
    MlirValue value = hy_compute_at(b, point, *operand);
    if (!hy_same(value, *operand))
      hy_map_value(b->arena, &values, *operand, value);
    *operand = value;
  }
  if (hy_has_attr(op, HY_QUICK))
    return hy_quick_exp2(b, operands.items[0]);
  if (hy_is(op, HY_AFFINE_APPLY))
    return hy_linear_value(b, hy_mapped_linear(b->arena, &values, hy_linear_of(b->arena, formula)));
  if ((hy_is(op, HY_ARITH_SITOFP) || hy_is(op, HY_ARITH_UITOFP)) && mlirTypeIsAF32(hy_type(formula)) &&
      hy_bits(hy_type(operands.items[0])) <= 16 && !point->is_plain)
    return small_integer_to_float(b, operands.items[0], hy_is(op, HY_ARITH_SITOFP));
  if (!hy_is_speculatable(op) && operands.count == 2) { /* The source does not divide here if that is zero. */
    MlirValue divisor = operands.items[1];
    operands.items[1] =
        hy_select(b, hy_cmpi(b, HY_EQ, divisor, hy_zero(b, hy_type(divisor))), hy_int(b, hy_type(divisor), 1), divisor);
  }
  return hy_result(hy_rebuild(b, op, HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(hy_type(formula))));
}

MlirValue hy_compute_at(HyBuilder *b, HyPoint *point, MlirValue formula) {
  MlirValue value = {hy_map_get(&point->values, formula.ptr)};
  HyFollows follows = hy_follows(point->a, formula);
  MlirOperation op = hy_formula_op(point->a, formula);
  if (value.ptr || (!op.ptr && !follows))
    return value.ptr ? value : formula;
  bool stays = point->is_rare && hy_holds_fold(point->a, formula);
  if (stays && (value = known_value(point, formula)).ptr)
    return value;
  for (int i = 0; i < 2 && !stays; i++)
    if (point->parents[i] && !(follows & ~point->parents[i]->covers))
      return hy_compute_at(b, point->parents[i], formula);
  HY_ASSERT(op.ptr);
  HyBuilder here = *b;
  if (b->block.ptr != point->block.ptr)
    here = hy_before(b->arena, hy_statement_in(point->block, mlirBlockGetParentOperation(b->block)));
  value = compute(&here, point, op);
  hy_supply(point, formula, value);
  return value;
}
