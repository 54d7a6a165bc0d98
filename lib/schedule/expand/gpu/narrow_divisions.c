/* Needs: mapped launches.
 * Leaves: the divisions that number threads in 32 bits wherever their operands fit, since a GPU has no wider one, and
 * none of the marks that the passes before it exchanged.
 *
 *   %row = arith.divui %thread, %n : index    =>    %row = arith.divui %thread, %n : i32, between casts
 */
#include "ir/range.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/team.h"
#include "schedule/plan/gpu/passes.h"

static bool fits_word(MlirValue value) {
  HyRange range = hy_value_range(value);
  return range.low >= 0 && range.high <= UINT32_MAX;
}

static bool narrow_divisions(HyArena *arena, MlirOperation function) {
  HyOps divisions = {0};
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops) {
    hy_remove_attr(*op, HY_GUARD);
    hy_remove_attr(*op, HY_HOST);
    hy_remove_attr(*op, HY_TILED);
    hy_remove_attr(*op, HY_AHEAD);
    hy_remove_attr(*op, HY_THREADS);
    hy_remove_attr(*op, HY_LANES);
    hy_remove_attr(*op, HY_EXCHANGE);
    if ((hy_is(*op, HY_ARITH_DIVUI) || hy_is(*op, HY_ARITH_REMUI)) && mlirTypeIsAIndex(hy_type(hy_result(*op))) &&
        hy_launch_around(*op).ptr && fits_word(hy_operand(*op, 0)) && fits_word(hy_operand(*op, 1)))
      HY_PUSH(arena, &divisions, *op);
  }
  HY_EACH (op, divisions) {
    HyBuilder b = hy_before(arena, *op);
    MlirValue x = hy_convert(&b, HY_ARITH_INDEX_CASTUI, hy_operand(*op, 0), hy_int_type(&b, 32));
    MlirValue y = hy_convert(&b, HY_ARITH_INDEX_CASTUI, hy_operand(*op, 1), hy_int_type(&b, 32));
    MlirValue result = hy_binary(&b, hy_is(*op, HY_ARITH_DIVUI) ? HY_ARITH_DIVUI : HY_ARITH_REMUI, x, y);
    hy_replace(*op, hy_convert(&b, HY_ARITH_INDEX_CASTUI, result, hy_index_type(&b)));
  }
  return divisions.count > 0;
}

HY_EDIT_PASS(hy_gpu_narrow_divisions, "hybrid-gpu-narrow-divisions", "Divide indices in 32 bits where they fit",
             narrow_divisions, true);
