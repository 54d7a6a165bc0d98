/* Needs: marked loops with their partial results.
 * Leaves: 32-bit elements in each temporary of indices that vector code uses and whose values all fit, such as the
 * place of a maximum, so that its lanes line up with those of the data.
 *
 *   at = allocate((8,), int64)    =>    at = allocate((8,), int32)
 */
#include "ir/access.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"

enum { DEEPEST_VALUE = 4, MOST_TEMPORARIES = 64 };

static bool fits(const HyMap *narrow, MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (op.ptr && hy_is_load(op))
    return hy_map_get(narrow, hy_operand(op, 0).ptr) != NULL;
  if (depth && hy_is(op, HY_ARITH_SELECT))
    return fits(narrow, hy_operand(op, 1), depth - 1) && fits(narrow, hy_operand(op, 2), depth - 1);
  HyRange range = hy_value_range(value);
  return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

static bool stores_fit(HyArena *arena, const HyMap *narrow, MlirValue tensor) {
  HyOps users = hy_users(arena, tensor);
  HY_EACH (user, users)
    if (!hy_is_load(*user) && !(hy_is_store(*user) && fits(narrow, hy_operand(*user, 0), DEEPEST_VALUE)))
      return false;
  return true;
}

static bool is_used_in_lanes(HyArena *arena, MlirValue tensor) {
  HyOps users = hy_users(arena, tensor);
  HY_EACH (user, users) {
    HyOps loops = hy_loops_around(arena, *user, HY_NO_OP);
    HY_EACH (loop, loops)
      if (hy_marked_lanes(*loop) > 1)
        return true;
  }
  return false;
}

static void narrow_tensor(HyArena *arena, MlirValue tensor) {
  HyBuilder b = hy_before(arena, hy_definer(tensor));
  MlirType wide = hy_element_type(hy_type(tensor));
  MlirType narrow = hy_int_type(&b, 32);
  bool is_index = mlirTypeIsAIndex(wide);
  MlirValue replacement = hy_temporary(&b, narrow, hy_rank(tensor), hy_sizes(&b, tensor));
  HyOps users = hy_users(arena, tensor);
  HY_EACH (user, users) {
    HyAccess access;
    hy_access_of(arena, *user, &access);
    b = hy_before(arena, *user);
    if (access.writes) {
      MlirValue value = hy_convert(&b, is_index ? HY_ARITH_INDEX_CAST : HY_ARITH_TRUNCI, hy_operand(*user, 0), narrow);
      hy_store(&b, value, replacement, access.index);
      hy_erase(*user);
    } else {
      MlirValue value = hy_load(&b, replacement, access.index);
      hy_replace(*user, hy_convert(&b, is_index ? HY_ARITH_INDEX_CAST : HY_ARITH_EXTSI, value, wide));
    }
  }
}

static bool narrow_indices(HyArena *arena, MlirOperation function) {
  HyValues tensors = {0};
  HyMap narrow = {0};
  HyOps temporaries = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    MlirType type = hy_type(hy_result(*temporary));
    if (hy_is_float(type) || hy_bits(type) != 64 || tensors.count == MOST_TEMPORARIES)
      continue;
    HY_PUSH(arena, &tensors, hy_result(*temporary));
    hy_map_put(arena, &narrow, hy_result(*temporary).ptr, temporary->ptr);
  }
  for (bool dropped = true; dropped;) {
    dropped = false;
    HY_EACH (tensor, tensors)
      if (hy_map_get(&narrow, tensor->ptr) && !stores_fit(arena, &narrow, *tensor)) {
        hy_map_put(arena, &narrow, tensor->ptr, NULL);
        dropped = true;
      }
  }
  bool changed = false;
  HY_EACH (tensor, tensors)
    if (hy_map_get(&narrow, tensor->ptr) && is_used_in_lanes(arena, *tensor)) {
      narrow_tensor(arena, *tensor);
      changed = true;
    }
  return changed;
}

HY_EDIT_PASS(hy_cpu_narrow_indices, "hybrid-cpu-narrow-indices", "Keep small indices in 32-bit lanes", narrow_indices,
             false);
