/* Finds the contractions that tensor cores compute. */
#include "analysis/dependence.h"
#include "schedule/gpu/contraction.h"
#include "schedule/gpu/launch.h"

enum { UPDATE_LENGTH = 4 };

static MlirValue before_widening(MlirValue value) {
  return hy_is(hy_definer(value), HY_ARITH_EXTF) ? hy_operand(hy_definer(value), 0) : value;
}

static bool read_operands(const HyContraction *c, MlirOperation multiply, HyProduct *product) {
  HY_EACH (operand, c->operands) {
    if (!hy_same(operand->value, hy_operand(multiply, 0)) && !hy_same(operand->value, hy_operand(multiply, 1)))
      return false;
    product->operands[operand->side] = *operand;
    product->operands[operand->side].value = before_widening(operand->value);
  }
  MlirType type = hy_type(product->operands[HY_ROWS].value);
  return mlirTypeEqual(type, hy_type(product->operands[HY_COLUMNS].value)) &&
         (mlirTypeIsAF16(type) || (mlirTypeIsABF16(type) && hy_gpu_around(c->launch).bfloat16_tensor_cores));
}

/* The update is a load, a product that may be widened, a sum and a store. */
bool hy_read_product(HyArena *arena, const HyContraction *c, HyProduct *product) {
  HyDependences dependences = hy_dependences(arena, c->depth.items[0], c->depth.items[0]);
  if (c->operands.count != 2 || dependences.carry != HY_REDUCING || dependences.reductions.count != 1 ||
      hy_collect(arena, c->launch, HY_HYBRID_CHECK).count)
    return false;
  const HyUpdate *update = &dependences.reductions.items[0].update;
  if (update->chain.count != 1 || !mlirTypeIsAF32(hy_element_type(hy_type(update->store.tensor))))
    return false;
  MlirOperation add = update->chain.items[0];
  MlirValue term = hy_operand(add, hy_same(hy_operand(add, 0), hy_result(update->load.op)));
  MlirOperation multiply = hy_definer(before_widening(term));
  product->sum = update->store.tensor;
  product->subtracts = hy_is(add, HY_ARITH_SUBF);
  return (product->subtracts || hy_is(add, HY_ARITH_ADDF)) && hy_is(multiply, HY_ARITH_MULF) &&
         c->update.count == UPDATE_LENGTH + !hy_same(term, hy_result(multiply)) && read_operands(c, multiply, product);
}
