/* Needs: no affine operations. Leaves: arithmetic only on a power of two of lanes.
 *
 * LLVM splits an odd vector into scalars wherever it crosses a block. The added lanes repeat the last real one, so they
 * fail no check, divide by no zero and take no slow path that it does not. Accesses keep their own width.
 *
 *   %z = arith.addf %x, %y : vector<3xf32>    =>    %z = arith.addf %x[0, 1, 2, 2], %y[0, 1, 2, 2] : vector<4xf32>
 */
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "support/map.h"

static bool is_odd(MlirType type) {
  return mlirTypeIsAVector(type) && hy_lanes(type) != hy_round_up_to_power_of_two(hy_lanes(type));
}

static MlirType padded(MlirType type) {
  if (mlirTypeIsAMemRef(type) && is_odd(hy_element_type(type)))
    return hy_with_element(type, padded(hy_element_type(type)));
  return is_odd(type) ? hy_vector_type(hy_element_type(type), hy_round_up_to_power_of_two(hy_lanes(type))) : type;
}

static bool is_splat(MlirOperation constant) {
  MlirAttribute value = hy_attr(constant, HY_ATTR_VALUE);
  return mlirAttributeIsADenseElements(value) && mlirDenseElementsAttrIsSplat(value);
}

static bool tells_lanes_apart(MlirOperation op) {
  if (hy_is(op, HY_VECTOR_BROADCAST) || hy_is(op, HY_VECTOR_EXTRACT) || hy_is(op, HY_VECTOR_FMA))
    return false;
  return hy_name_starts(op, "vector.") || hy_name_starts(op, "hybrid.vector_") ||
         (hy_is(op, HY_ARITH_CONSTANT) && !is_splat(op));
}

/* Puts shuffles around the operation. The values between them stay odd, and join `kept`. */
static void isolate(HyArena *arena, MlirOperation op, HyMap *kept) {
  HyBuilder b = hy_before(arena, op);
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue operand = hy_operand(op, i);
    if (!is_odd(hy_type(operand)))
      continue;
    int64_t *picks = HY_NEW(arena, int64_t, hy_lane_count(operand));
    for (int lane = 0; lane < hy_lane_count(operand); lane++)
      picks[lane] = lane;
    MlirValue real = hy_shuffle_lanes(&b, operand, operand, picks, hy_lane_count(operand));
    mlirOperationSetOperand(op, i, real);
    hy_map_put(arena, kept, real.ptr, real.ptr);
  }
  if (hy_result_count(op) != 1 || !is_odd(hy_type(hy_result(op))))
    return;
  MlirValue result = hy_result(op);
  b = hy_after(arena, op);
  MlirValue whole = hy_slice_lanes(&b, result, 0, hy_lanes(padded(hy_type(result))));
  mlirValueReplaceAllUsesExcept(result, whole, 1, (MlirOperation[]){hy_definer(whole)});
  hy_map_put(arena, kept, result.ptr, result.ptr);
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HyMap kept = {0};
  /* Users first: each must still see its operands' odd types. */
  for (int i = ops.count - 1; i >= 0; i--)
    if (tells_lanes_apart(ops.items[i]))
      isolate(arena, ops.items[i], &kept);
  HY_EACH (op, ops) {
    HyValues values = hy_values_made_by(arena, *op);
    HY_EACH (value, values) {
      MlirType type = padded(hy_type(*value));
      if (mlirTypeEqual(type, hy_type(*value)) || hy_map_get(&kept, value->ptr))
        continue;
      mlirValueSetType(*value, type);
      if (hy_is(*op, HY_ARITH_CONSTANT)) {
        MlirAttribute element = mlirDenseElementsAttrGetSplatValue(hy_attr(*op, HY_ATTR_VALUE));
        hy_set_attr(*op, HY_ATTR_VALUE, mlirDenseElementsAttrSplatGet(type, element));
      } else if (hy_is(*op, HY_FUNC_FUNC)) {
        hy_update_function_type(arena, *op);
      }
    }
  }
  return true;
}

const HyPass hy_pad_lanes = {.name = "hybrid-pad-lanes",
                             .summary = "Widen odd vectors to a power of two of lanes, except in memory",
                             .anchor = HY_BUILTIN_MODULE,
                             .run = run};
