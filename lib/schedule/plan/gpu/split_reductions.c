/* Needs: affine loops, with each heavy reduction directly under its band.
 * Leaves: a long reduction under a band that cannot fill the device cut into chunks, by the step `chunks`.
 *
 *   for i in range(10**7):        for c in range(977): part[c] = the sum of 10,240 elements
 *     s += x[i]             =>    for c in range(977): s += part[c]
 */
#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/gpu/chunks.h"
#include "support/numbers.h"

#include <math.h>

/* How a band's iterations take blocks, and the shortest chunk that is worth having, as a share of `chunk_trips`. */
typedef struct Kind {
  double iterations_in_block, blocks_for_multiprocessor, shortest_chunk;
} Kind;

static const Kind ROWS = {1, 8, 1};
static const Kind COLUMNS = {128, 8, 1.0 / 64};
static const Kind TILES = {64 * 64, 2, 1.0 / 32};

/* A loop of unknown length is cut as if it had so many iterations in all with its band. */
static const double OPEN_ITERATIONS = 1 << 25;

static const Kind *kind_of(HyArena *arena, HyOps band, MlirOperation loop) {
  if (!band.count)
    return &ROWS;
  if (hy_is_contracted(arena, loop, band.items[0], true))
    return &TILES;
  HyOps nest = hy_perfect_nest(arena, loop);
  MlirOperation across = band.items[hy_fastest_axis(arena, band)];
  MlirOperation along = nest.items[hy_fastest_axis(arena, nest)];
  return hy_access_cost(arena, loop, across) <= hy_access_cost(arena, loop, along) ? &COLUMNS : &ROWS;
}

/* The outermost that has enough iterations, or else the longest. */
static MlirOperation loop_to_cut(HyArena *arena, HyOps loops, double chunks) {
  MlirOperation best = loops.items[0];
  HY_EACH (loop, loops)
    if (hy_typical_trips(arena, best) < fmin(chunks, hy_typical_trips(arena, *loop)))
      best = *loop;
  return best;
}

/* How often the busiest statement in the loop runs. */
static double deepest_iterations(HyArena *arena, MlirOperation loop) {
  double inner = 1;
  HyOps children = hy_child_loops(arena, loop);
  HY_EACH (child, children)
    inner = fmax(inner, deepest_iterations(arena, *child));
  return inner * hy_typical_trips(arena, loop);
}

static bool follows_a_load(MlirValue value, int *budget) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || hy_is_load(op) || (*budget)-- <= 0)
    return hy_is_load(op);
  for (int i = 0; i < hy_operand_count(op) && !hy_is(op, HY_MEMREF_DIM); i++)
    if (follows_a_load(hy_operand(op, i), budget))
      return true;
  return false;
}

/* The host would have to wait for the size of the partial results. */
static bool has_loaded_bounds(HyArena *arena, HyOps band) {
  HY_EACH (loop, band) {
    HyValues values = hy_bounds_values(arena, hy_bounds(arena, *loop));
    HY_EACH (value, values)
      if (follows_a_load(*value, &(int){32}))
        return true;
  }
  return false;
}

static bool split(HyArena *arena, HyOps band, MlirOperation sum) {
  HyOps loops = hy_loops_to_chunk(arena, band, sum);
  if (!loops.count || has_loaded_bounds(arena, band))
    return false;
  HyGpu gpu = hy_gpu_around(sum);
  const Kind *kind = kind_of(arena, band, sum);
  double width = hy_typical_iterations(arena, band);
  double chunks = kind->blocks_for_multiprocessor * gpu.multiprocessors / ceil(width / kind->iterations_in_block);
  MlirOperation loop = loop_to_cut(arena, loops, chunks);
  double trips = hy_typical_trips(arena, loop);
  double each = deepest_iterations(arena, sum) / fmax(trips, 1);
  if (hy_may_be_long(arena, loop))
    trips = fmax(trips, OPEN_ITERATIONS / fmax(width * each, 1));
  double least = ceil(fmax(trips / chunks, kind->shortest_chunk * gpu.chunk_trips / fmax(each, 1)));
  int64_t length = hy_round_up((int64_t)fmin(least, 1 << 30), hy_min(hy_power_of_two_from(least / 4), 1024));
  return chunks >= 3 && trips >= 2.0 * (double)length &&
         hy_propose(arena, sum, &hy_chunks_step,
                    HY_OPERANDS({band.count ? band.items[0] : sum}, {sum}, {loop}, {.number = length},
                                {.word = kind == &ROWS ? "rows" : "columns"}))
             .taken;
}

static bool split_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    if (hy_has_attr(*loop, HY_OWN_LAUNCH))
      continue;
    HyOps band = hy_has_attr(*loop, HY_HOST) ? (HyOps){0} : hy_band_from(arena, *loop);
    if (band.count) {
      HyOps inner = hy_child_loops(arena, hy_innermost(band));
      if (inner.count == 1 && hy_parent(inner.items[0]).ptr == hy_innermost(band).ptr && !hy_holds_pinned(*loop))
        changed |= split(arena, band, inner.items[0]);
    } else if (split(arena, band, *loop)) {
      changed = true;
    } else if (!hy_atomic_band_from(arena, *loop).count || hy_has_attr(*loop, HY_HOST)) {
      changed |= split_inside(arena, *loop);
    }
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_split_reductions, "hybrid-gpu-split-reductions", "Share a long reduction among blocks",
             split_inside, false);
