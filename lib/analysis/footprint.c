#include "analysis/footprint.h"

#include "ir/access.h"
#include "ir/alignment.h"
#include "ir/range.h"
#include "target/gpu.h"

#include <math.h>

/* A CPU's lowering keeps a temporary of up to this fixed size on the stack, while there is room. */
enum { STACK_BYTES = 8192 };

/* A size that only its type bounds counts as unknown. */
static double most_of(HyArena *arena, MlirValue size) {
  int64_t high = hy_range_of(hy_linear_exact(arena, size)).high;
  return high >= INT32_MAX ? INFINITY : fmax((double)high, 0);
}

static double bytes_of(HyArena *arena, MlirOperation temporary) {
  MlirValue tensor = hy_result(temporary);
  MlirType element = hy_element_type(hy_type(tensor));
  double bytes = (double)hy_bytes(element) * hy_lanes(element);
  for (int axis = 0, operand = 0; axis < hy_rank(tensor); axis++) {
    int64_t fixed = hy_static_size(tensor, axis);
    double size = fixed >= 0 ? (double)fixed : most_of(arena, hy_operand(temporary, operand++));
    if (size == 0)
      return 0;
    bytes *= size;
  }
  return !hy_targets_gpu(temporary) && !hy_operand_count(temporary) && bytes <= STACK_BYTES ? 0 : bytes;
}

/* Only a copy that the types make certain counts. */
static double aligned_bytes(MlirOperation align) {
  MlirValue tensor = hy_operand(align, 0);
  int unit_axis = (int)hy_int_attr(align, HY_ATTR_AXIS, 0);
  double bytes = hy_bytes(hy_element_type(hy_type(tensor)));
  double row = (double)hy_static_size(tensor, unit_axis) * bytes;
  bytes = row < 0 ? INFINITY : ceil(row / HY_ROW_ALIGNMENT) * HY_ROW_ALIGNMENT;
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    if (axis != unit_axis)
      bytes *= hy_static_size(tensor, axis) < 0 ? INFINITY : (double)hy_static_size(tensor, axis);
  return hy_aligning_copies(tensor, unit_axis) && !isnan(bytes) ? bytes : 0;
}

/* A temporary lives until the end of its block. */
static double peak_in(HyArena *arena, MlirOperation op, int threads) {
  double peak = 0;
  for (int region = 0; !hy_is(op, HY_GPU_LAUNCH) && region < hy_region_count(op) && hy_block(op, region).ptr;
       region++) {
    double live = 0;
    HY_EACH_OP (inner, hy_block(op, region)) {
      live += hy_is(inner, HY_MEMREF_ALLOCA) ? bytes_of(arena, inner) : 0;
      live += hy_is(inner, HY_HYBRID_ALIGN) ? aligned_bytes(inner) : 0;
      peak = fmax(peak, live + peak_in(arena, inner, threads));
    }
  }
  return hy_is(op, HY_HYBRID_TASKS) ? peak * fmax(1, fmin(most_of(arena, hy_operand(op, 0)), threads)) : peak;
}

double hy_temporary_bytes(HyArena *arena, MlirOperation function, int threads) {
  HyOps counts = hy_collect(arena, function, HY_HYBRID_THREAD_COUNT);
  HY_EACH (count, counts) {
    HyBuilder b = hy_before(arena, *count);
    hy_replace(*count, hy_index(&b, threads));
  }
  return peak_in(arena, function, threads);
}
