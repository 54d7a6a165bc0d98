/* tile i 32 64: a loop and those nested in it, one for each length, run tile by tile. The new loops count the tiles,
 * and add `_o` to the names. Tiles start at multiples of their lengths, whatever shape the nest has, so that `skew` and
 * `reorder` can make a wavefront of them.
 *
 *   for i in range(n):             for i_o in range((n + 31) // 32):
 *     for j in range(i):     =>      for j_o in range((32 * i_o + 30) // 64 + 1):
 *                                      for i in range(32 * i_o, min(32 * i_o + 32, n)):
 *                                        for j in range(64 * j_o, min(64 * j_o + 64, i)):
 */
#include "analysis/order.h"
#include "ir/diagnostics.h"
#include "rewrite/rescan.h"
#include "rewrite/sink.h"
#include "schedule/loop_names.h"
#include "schedule/steps/limit_bounds.h"
#include "schedule/steps/steps.h"

#include <math.h>

static const char *find_band(HyArena *arena, MlirOperation loop, int depth, HyOps *band) {
  HY_PUSH(arena, band, loop);
  while (band->count < depth) {
    if (!hy_only_child(loop).ptr)
      hy_sink_into_child(arena, loop, INFINITY);
    if (!hy_only_child(loop).ptr)
      return hy_format(arena, "there are %d lengths, but the body of '%s' is not one loop", depth,
                       hy_schedule_name(loop));
    loop = hy_only_child(loop);
    HY_PUSH(arena, band, loop);
  }
  return NULL;
}

/* Wraps `first` in a loop, still without its bounds, over the tiles of `loop`. */
static MlirOperation add_tile_loop(HyArena *arena, MlirOperation first, MlirOperation loop) {
  HyBuilder b = hy_before(arena, first);
  b.location = mlirOperationGetLocation(loop);
  MlirOperation tiles = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), hy_linear_constant(1), 1));
  hy_rename_loop(arena, tiles, hy_format(arena, "%s_o", hy_schedule_name(loop)));
  if (hy_has_hint(loop, "serial"))
    hy_set_text_attr(tiles, HY_ATTR_HINT, "serial");
  b = hy_at_end(arena, hy_body(tiles));
  hy_insert(&b, first);
  return tiles;
}

static void confine(HyArena *arena, MlirOperation loop, MlirOperation tiles, int64_t width, HyLinears *limits) {
  HyLinear offset =
      hy_linear_add(arena, hy_linear_atom(arena, hy_variable(loop)), -width, hy_linear_atom(arena, hy_variable(tiles)));
  HY_PUSH(arena, limits, offset);
  HY_PUSH(arena, limits, hy_linear_add(arena, hy_linear_constant(width - 1), -1, offset));
}

static const char *add_tiles(HyStep *step, HyOps band, HyOps *order) {
  HyArena *arena = step->arena;
  HyLinears limits = {0};
  for (int i = 0; i < band.count; i++)
    if (hy_bounds(arena, band.items[i]).step > HY_LARGEST_OPERAND / step->operands.items[i + 1].number)
      return "the loop's bounds could overflow if they were cut into pieces";
  HY_EACH (loop, band)
    hy_limit_bounds(arena, *loop);
  for (int i = 0; i < band.count; i++) {
    int64_t width = hy_bounds(arena, band.items[i]).step * step->operands.items[i + 1].number;
    HY_PUSH(arena, order, add_tile_loop(arena, band.items[0], band.items[i]));
    confine(arena, band.items[i], order->items[i], width, &limits);
  }
  HY_EACH (loop, band)
    HY_PUSH(arena, order, *loop);
  const char *obstacle = hy_rescan(arena, band, *order, limits);
  if (obstacle) {
    HyBuilder b = hy_before(arena, order->items[0]);
    hy_insert(&b, band.items[0]);
    hy_erase(order->items[0]);
  }
  return obstacle;
}

static const char *tile(HyStep *step) {
  HyArena *arena = step->arena;
  HyOps band = {0};
  HyOps order = {0};
  const char *obstacle = find_band(arena, step->operands.items[0].op, step->operands.count - 1, &band);
  if (obstacle || (obstacle = hy_tiling_obstacle(arena, band)) || (obstacle = add_tiles(step, band, &order)))
    return obstacle;
  for (int i = 0; i < band.count; i++) {
    hy_remark(band.items[i], "tile", "%d", (int)step->operands.items[i + 1].number);
    HY_PUSH(arena, &step->made, order.items[i]);
  }
  for (int i = 0; step->is_given && i < order.count; i++)
    hy_set_flag(order.items[i], HY_ATTR_PINNED);
  return NULL;
}

const HyStepKind hy_tile_step = {"tile", "LOOP LENGTH...", "ln*", HY_ANY_TARGET, tile};
