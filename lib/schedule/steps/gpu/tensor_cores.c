/* tensor-cores i 128 256 64 16 256: maps a launch whose sums are products to tensor cores. A block has 128 x 256 of the
 * sums and takes 64 iterations of the depth, or 64 keys, in a step. Each warp has 16 x 256 of them.
 *
 *   for i, j:                          for each step of 64 along k:
 *     for k:                      =>     copy a later step's a and b to shared memory
 *       s += a[i, k] * b[k, j]           sums += this step's a x b
 *
 * pipeline i 3 4: before that, asks for three steps in shared memory at a time, and four blocks to share each tile. */
#include "ir/clone.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/fill.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "schedule/tiles/block.h"

#include <string.h>

enum { LONGEST_SIDE = 1024, MOST_PARTS = 1024, FILL_WORD = 6 };

static const char *read_numbers(const HyStep *step, MlirOperation launch, HyTileNumbers *numbers) {
  *numbers =
      (HyTileNumbers){.stages = (int)hy_int_attr(launch, HY_STAGES, 0), .parts = (int)hy_int_attr(launch, HY_PARTS, 1)};
  int *fields[] = {&numbers->block[HY_LEFT], &numbers->block[HY_RIGHT], &numbers->depth, &numbers->own[HY_LEFT],
                   &numbers->own[HY_RIGHT]};
  for (int i = 0; i < HY_COUNT(fields); i++) {
    int64_t number = step->operands.items[1 + i].number;
    if (number % HY_FRAGMENT_ROWS || number > LONGEST_SIDE)
      return hy_format(step->arena, "the sides and the depth must be multiples of %d, up to %d", HY_FRAGMENT_ROWS,
                       LONGEST_SIDE);
    *fields[i] = (int)number;
  }
  return NULL;
}

static const char *map(HyArena *arena, MlirOperation launch, MlirOperation root, HyTileNumbers numbers) {
  HyProgram program;
  HyTiling tiling;
  const char *obstacle = hy_read_program(arena, root, &program);
  if (!obstacle && !(obstacle = hy_lay_out(&program, numbers, &tiling))) {
    if (numbers.parts > 1 && !hy_can_share_tiles(&program))
      obstacle = "blocks can share a tile only if the host can count the tiles";
    else
      hy_emit_tiling(&tiling, launch);
  }
  hy_close_algebra(program.a);
  return obstacle;
}

static const char *tensor_cores(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation launch;
  HyTileNumbers numbers;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle || (obstacle = read_numbers(step, launch, &numbers)))
    return obstacle;
  bool fills = step->operands.count > FILL_WORD;
  if (fills && strcmp(step->operands.items[FILL_WORD].word, "fill") != 0)
    return "the only word that may follow the numbers is 'fill'";
  MlirOperation root = hy_nest_of(arena, launch);
  if (!root.ptr)
    return "its launch must be one nest";
  if (hy_collect(arena, root, HY_HYBRID_CHECK).count)
    return "its checks must first leave it, by 'hoist-checks'";
  HyBuilder b = hy_after(arena, root);
  MlirOperation original = hy_clone(&b, root, &(HyMap){0});
  HyOps band = fills ? hy_band_from(arena, root) : (HyOps){0};
  if (fills && (band.count < 2 || !hy_fill_triangle(arena, band, &(MlirOperation){0})))
    obstacle = "its launch is no contraction with a triangle that can be filled";
  else
    obstacle = map(arena, launch, root, numbers);
  hy_erase(root);
  if (obstacle)
    return obstacle;
  hy_erase(original);
  hy_finish_mapping(arena, launch);
  return NULL;
}

const HyStepKind hy_tensor_cores_step = {"tensor-cores", "LOOP ROWS COLUMNS DEPTH WARP_ROWS WARP_COLUMNS [fill]",
                                         "lnnnnn?w", HY_GPU_ONLY, tensor_cores};

static const char *pipeline(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  int64_t stages = step->operands.items[1].number,
          parts = step->operands.count > 2 ? step->operands.items[2].number : 1;
  if (obstacle)
    return obstacle;
  if (stages < HY_FEWEST_STAGES || stages > HY_MOST_STAGES || parts > MOST_PARTS)
    return hy_format(step->arena, "it takes from %d to %d stages, and up to %d parts", HY_FEWEST_STAGES, HY_MOST_STAGES,
                     MOST_PARTS);
  hy_set_int_attr(launch, HY_STAGES, stages);
  hy_set_int_attr(launch, HY_PARTS, parts);
  return NULL;
}

const HyStepKind hy_pipeline_step = {"pipeline", "LOOP STAGES [PARTS]", "ln?n", HY_GPU_ONLY, pipeline};
