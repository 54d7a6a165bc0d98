/* repack c w: an earlier launch copies `w` so that the axis which follows `c` is its last, and the loop's launch reads
 * the copy. Neighbouring threads along `c` then read neighbouring elements.
 *
 *   gpu.launch:                        gpu.launch: for p, c: packed[p, c] = w[c, p]
 *     for i, c, p: ... w[c, p]   =>    gpu.launch: for i, c, p: ... packed[p, c]
 */
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

#include <string.h>

static HyLinear *with_last(HyArena *arena, const HyLinear *index, int rank, int last) {
  HyLinear *moved = HY_NEW(arena, HyLinear, rank);
  for (int axis = 0; axis < rank; axis++)
    moved[axis] = index[axis == rank - 1 ? last : axis + (axis >= last)];
  return moved;
}

static void read_from_copy(HyArena *arena, MlirOperation launch, MlirValue tensor, int last) {
  int rank = hy_rank(tensor);
  HyBuilder b = hy_before(arena, launch);
  b.location = hy_unnamed(b.location);
  HyLinear *sizes = hy_sizes(&b, tensor), *index = HY_NEW(arena, HyLinear, rank);
  MlirValue packed = hy_temporary(&b, hy_element_type(hy_type(tensor)), rank, with_last(arena, sizes, rank, last));
  b.block = hy_body(hy_launch(&b));
  b.before = mlirBlockGetTerminator(b.block);
  hy_open_box(&b, rank, NULL, sizes, index);
  hy_store(&b, hy_load(&b, tensor, index), packed, with_last(arena, index, rank, last));
  HyAccesses accesses = hy_accesses_to(arena, tensor, launch);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access); /* Its index may have been loaded from the same tensor. */
    hy_redirect(arena, access->op, packed, with_last(arena, access->index, rank, last), true);
  }
}

static const char *repack(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation launch, loop = step->operands.items[0].op;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    if (strcmp(hy_tensor_name(arena, access->tensor), step->operands.items[1].word) != 0 ||
        !hy_reads_constant_tensor(arena, access->op))
      continue;
    for (int axis = access->rank - 1; axis >= 0; axis--)
      if (hy_linear_uses(access->index[axis], hy_variable(loop))) {
        hy_remark(loop, "packed", "it reads a copy of '%s' that it runs along", step->operands.items[1].word);
        read_from_copy(arena, launch, access->tensor, axis);
        return NULL;
      }
  }
  return "the loop must index a tensor of that name, which its launch does not write";
}

const HyStepKind hy_repack_step = {"repack", "LOOP TENSOR", "lw", HY_GPU_ONLY, repack};
