#include "schedule/steps/gpu/tiling.h"

#include "ir/clone.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/operands.h"
#include "support/numbers.h"

#include <string.h>

enum { LONGEST_SIDE = 1024, LONGEST_DEPTH = 256, REGISTER_BYTES = 4 };

const char *hy_tile_obstacle(HyArena *arena, const HyTileShape *shape, int64_t result_bytes, int64_t staged_bytes) {
  int64_t registers = hy_min(HY_MAX_THREAD_REGISTERS, HY_MULTIPROCESSOR_REGISTERS / shape->threads);
  if (result_bytes >= registers * REGISTER_BYTES)
    return hy_format(arena, "a thread's results would leave it none of its %d registers", (int)registers);
  if (staged_bytes > HY_SHARED_BYTES)
    return hy_format(arena, "the operands would take %d bytes of shared memory, and a block has %d", (int)staged_bytes,
                     HY_SHARED_BYTES);
  return NULL;
}

static const char *read_shape(const HyStep *step, const HyTiler *tiler, HyTileShape *shape) {
  const HyStepOperand *operands = step->operands.items;
  const char *obstacle = hy_require_power_of_two(step, 3, "the depth", tiler->least, LONGEST_DEPTH);
  *shape = (HyTileShape){.depth = (int)operands[3].number, .threads = tiler->owner};
  for (int side = 0; side < 2 && !obstacle; side++) {
    shape->block[side] = (int)operands[1 + side].number;
    shape->own[side] = (int)operands[4 + side].number;
    if (!(obstacle = hy_require_power_of_two(step, 1 + side, "a block's side", tiler->least, LONGEST_SIDE)) &&
        !(obstacle = hy_require_power_of_two(step, 4 + side, "a side of its parts", tiler->least, shape->block[side])))
      shape->threads *= shape->block[side] / shape->own[side];
  }
  if (obstacle)
    return obstacle;
  /* The block's threads fetch whole lines of an operand at a time, along the depth or along a side. */
  int64_t line = hy_max(shape->depth, hy_max(shape->block[HY_ROWS], shape->block[HY_COLUMNS]) / tiler->lanes);
  if (shape->threads < hy_max(line, HY_WARP_THREADS) || shape->threads > HY_MAX_BLOCK_THREADS)
    return hy_format(step->arena, "a block would have %d threads, and this tile needs from %d to %d", shape->threads,
                     (int)hy_max(line, HY_WARP_THREADS), HY_MAX_BLOCK_THREADS);
  return NULL;
}

/* Reading changes the nest, so a copy waits beside it in case the step is refused. */
const char *hy_take_tile_step(const HyStep *step, const HyTiler *tiler) {
  HyArena *arena = step->arena;
  MlirOperation launch;
  HyTileShape shape;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle || (obstacle = read_shape(step, tiler, &shape)))
    return obstacle;
  bool fills = step->operands.count > tiler->fill_word;
  if (fills && strcmp(step->operands.items[tiler->fill_word].word, "fill") != 0)
    return "the only word that may follow the numbers is 'fill'";
  HyOps band = hy_band_of(arena, launch), within = hy_band_within(arena, band);
  band = within.count > 1 ? within : band;
  if (band.count < 2)
    return "its launch must start with two independent loops";
  HyBuilder b = hy_after(arena, band.items[0]);
  MlirOperation original = hy_clone(&b, band.items[0], &(HyMap){0});
  HyContraction contraction;
  if (hy_read_contraction(arena, band, fills, &contraction))
    obstacle = tiler->emit(step, &contraction, shape);
  else
    obstacle = fills ? "its launch is no contraction with a triangle that can be filled"
                     : "its launch is no contraction: one short nest, with values that rows share and values that "
                       "columns share";
  hy_erase(band.items[0]);
  if (obstacle)
    return obstacle;
  hy_erase(original);
  hy_finish_mapping(arena, launch);
  return NULL;
}
