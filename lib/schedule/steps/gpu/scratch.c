/* scratch i 1073741824 apart 1: the first array that the loop's launch declares moves to device memory, with a part for
 * each iteration of the band. The band runs a strip at a time if those would take more than that many bytes. Parts that
 * are `interleaved` suit single threads, and parts that lie `apart` suit teams.
 *
 *   gpu.launch:                            row = allocate((1000, 40000))
 *     for i in range(1000):          =>    gpu.launch:
 *       row = allocate((40000,))             for i in range(1000): ... row[i, j] ...
 */
#include "schedule/gpu/scratch.h"
#include "schedule/gpu/band.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

enum { FIRST_ARRAY = 3 };

static const char *scratch(HyStep *step) {
  HyArena *arena = step->arena;
  const HyStepOperand *operands = step->operands.items;
  MlirOperation launch;
  bool interleave = false;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle || (obstacle = hy_require_word(step, 2, "apart", "interleaved", &interleave)))
    return obstacle;
  HyValues arrays = hy_arrays_of(arena, launch);
  HyValues moved = {0};
  for (int i = FIRST_ARRAY; i < step->operands.count; i++) {
    if (operands[i].number > arrays.count)
      return hy_format(arena, "its launch declares %d array%s", arrays.count, arrays.count == 1 ? "" : "s");
    if (i > FIRST_ARRAY && operands[i].number <= operands[i - 1].number)
      return "the arrays' numbers must rise";
    HY_PUSH(arena, &moved, arrays.items[operands[i].number - 1]);
  }
  return hy_move_to_device_memory(arena, launch, hy_band_of(arena, launch), moved, interleave, operands[1].number);
}

const HyStepKind hy_scratch_step = {"scratch", "LOOP BYTES apart|interleaved ARRAY_NUMBER...", "lnwn*", HY_GPU_ONLY,
                                    scratch};
