/* Needs: launches of one thread, with each contraction directly under its band.
 * Leaves: those mapped, a tile for each block, on tensor cores where they compute the same thing. It ranks a few shapes
 * by the time that the device would take over them.
 *
 *   for i, j in grid((4096, 4096)):       register-tile i 64 128 16 8 8 16
 *     for k: c[i, j] += ...                             =>                   2,048 blocks of 128 threads
 */
#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/fill.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/tile.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/tensor_cores.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "schedule/rehearsal.h"
#include "support/numbers.h"

#include <math.h>

/* With fewer warps than this, a multiprocessor cannot hide its latencies. */
enum { ENOUGH_WARPS = 8 };
/* An update with more work hides the loop around it, and may need many registers. */
enum { LIGHT_WORK = 12 };
/* For one thread: the results that it keeps, and the work of one iteration of the depth and of one unrolled step. */
enum { MOST_STATE_BYTES = 256, MOST_ITERATION_WORK = 640, MOST_UNROLLED_WORK = 5200, MOST_FETCHED_BYTES = 96 };
/* The least that the steps allow, and the most that fits shared memory. */
enum { LANES = 4, LONGEST_DEPTH = 32 };
/* Half of a box is wasted, so a triangle of more tiles along its side is better left to run as it is. */
enum { TILES_IN_TRIANGLE = 4 };

typedef struct Choice {
  HyTileShape shape;
  double speed; /* Relative to the best shape, where the device is full. */
  double time;
} Choice;

typedef HY_LIST(Choice) Choices;

static const Choice IN_REGISTERS[] = {
    {{{64, 128}, 0, {8, 8}, 128}, 1},    {{{128, 64}, 0, {8, 8}, 128}, 1},    {{{64, 64}, 0, {8, 4}, 128}, 0.8},
    {{{32, 128}, 0, {8, 4}, 128}, 0.75}, {{{128, 32}, 0, {8, 4}, 128}, 0.75}, {{{64, 64}, 0, {4, 4}, 256}, 0.65},
    {{{16, 128}, 0, {4, 4}, 128}, 0.55}, {{{128, 16}, 0, {4, 4}, 128}, 0.55}, {{{32, 32}, 0, {4, 4}, 64}, 0.55},
    {{{16, 32}, 0, {4, 4}, 32}, 0.45},
};

static double time_of(HyArena *arena, const HyContraction *c, const Choice *choice) {
  const HyTileShape *shape = &choice->shape;
  double blocks = hy_typical_iterations(arena, c->batch) * hy_typical_executions(arena, c->band.items[0], c->launch);
  for (int side = 0; side < 2; side++)
    blocks *= ceil(hy_typical_iterations(arena, c->sides[side]) / shape->block[side]);
  double each = ceil(blocks / hy_gpu_around(c->launch).multiprocessors);
  double busy = fmin(1, sqrt(each * shape->threads / HY_WARP_THREADS / ENOUGH_WARPS));
  return each * shape->block[HY_ROWS] * shape->block[HY_COLUMNS] / (choice->speed * busy);
}

/* Shortens the step until the buffers fit. False if the shape cannot be used. */
static bool fit_registers(const HyContraction *c, HyTileShape *shape) {
  int elements = shape->own[HY_ROWS] * shape->own[HY_COLUMNS];
  if (elements * c->state_bytes > MOST_STATE_BYTES ||
      (elements > LANES * LANES && elements * hy_update_work(c) > MOST_ITERATION_WORK))
    return false;
  int64_t most_fetched = (int64_t)shape->threads * (elements > 32 ? MOST_FETCHED_BYTES / 2 : MOST_FETCHED_BYTES);
  while (shape->depth > LANES &&
         (hy_staged_bytes(c, shape) > HY_SHARED_BYTES || hy_staged_bytes(c, shape) / 2 > most_fetched * 9 / 8))
    shape->depth /= 2;
  return hy_staged_bytes(c, shape) <= HY_SHARED_BYTES;
}

/* The quickest first. */
static Choices rank_shapes(HyArena *arena, const HyContraction *c) {
  Choices choices = {0};
  int64_t depth = hy_power_of_two_from(hy_gpu_around(c->launch).tile_depth);
  for (int i = 0; i < HY_COUNT(IN_REGISTERS); i++) {
    Choice choice = IN_REGISTERS[i];
    choice.shape.depth = (int)hy_min(hy_max(depth, LANES), LONGEST_DEPTH);
    if (!fit_registers(c, &choice.shape))
      continue;
    choice.time = time_of(arena, c, &choice);
    HY_PUSH(arena, &choices, choice);
    int at = choices.count - 1;
    for (; at > 0 && choice.time < choices.items[at - 1].time; at--)
      choices.items[at] = choices.items[at - 1];
    choices.items[at] = choice;
  }
  return choices;
}

static int64_t unrolled_iterations(const HyContraction *c, const HyTileShape *shape) {
  double work = hy_update_work(c);
  double iteration = 1 + (shape->own[HY_ROWS] * shape->own[HY_COLUMNS] * work);
  return work > LIGHT_WORK ? 1 : hy_min(hy_power_of_two_from(MOST_UNROLLED_WORK / 2.0 / iteration), shape->depth);
}

/* Adds the numbers to the operands. NULL if no tile suits the contraction. */
static const HyStepKind *choose(HyArena *arena, const HyContraction *c, HyStepOperands *operands) {
  Choices choices = rank_shapes(arena, c);
  if (!choices.count || !hy_is_worth_tiles(arena, c))
    return NULL;
  MlirOperation module = hy_enclosing(c->launch, HY_BUILTIN_MODULE);
  HyTileShape shape =
      choices.items[hy_min(hy_max(hy_int_attr(module, HY_ATTR_CANDIDATE, 0), 0), choices.count - 1)].shape;
  int64_t numbers[] = {shape.block[HY_ROWS], shape.block[HY_COLUMNS], shape.depth,
                       shape.own[HY_ROWS],   shape.own[HY_COLUMNS],   unrolled_iterations(c, &shape)};
  for (int i = 0; i < HY_COUNT(numbers); i++)
    HY_PUSH(arena, operands, (HyStepOperand){.number = numbers[i]});
  return &hy_register_tile_step;
}

static bool has_small_triangle(HyArena *arena, HyOps band) {
  MlirOperation rows;
  return hy_loop_to_fill(arena, band, &rows).ptr && !hy_may_be_long(arena, rows) &&
         hy_typical_trips(arena, rows) <= (double)TILES_IN_TRIANGLE * hy_gpu_around(rows).tile_side;
}

/* A tile gives each thread the whole depth, and four lanes. */
static bool marks_allow_tiles(HyArena *arena, HyOps band, MlirOperation depth) {
  HY_EACH (loop, band)
    if (hy_has_attr(*loop, HY_LANES) && hy_marked_lanes(*loop) != LANES)
      return false;
  return !hy_holds_mark(arena, depth, HY_THREADS) && !hy_holds_mark(arena, depth, HY_SPREAD_LANES);
}

static bool tile(HyArena *arena, MlirOperation launch) {
  HyOps band = hy_band_of(arena, launch);
  if (hy_has_groups_to_tile(arena, band))
    band = hy_band_within(arena, band);
  HyOps inner = band.count > 1 ? hy_child_loops(arena, hy_innermost(band)) : (HyOps){0};
  bool fills = inner.count == 1 && has_small_triangle(arena, band);
  if (hy_propose_tensor_cores(arena, launch, fills))
    return true;
  if (inner.count != 1 || !marks_allow_tiles(arena, band, inner.items[0]))
    return false;
  HyStepOperands operands = hy_loop_operands(arena, (HyOps){band.items, 1});
  MlirOperation copy = hy_begin_rehearsal(arena, band.items[0]);
  HyContraction contraction;
  bool is_contraction = hy_read_contraction(arena, hy_copy_of_band(arena, band, copy), fills, &contraction);
  const HyStepKind *kind = is_contraction ? choose(arena, &contraction, &operands) : NULL;
  hy_end_rehearsal(copy);
  if (fills)
    HY_PUSH(arena, &operands, (HyStepOperand){.word = "fill"});
  return kind && hy_propose(arena, launch, kind, operands).taken;
}

static bool tile_contractions(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches)
    changed |= tile(arena, *launch);
  return changed;
}

HY_PLAN_PASS(hy_gpu_tile_contractions, "hybrid-gpu-tile-contractions",
             "Give contractions tiles in shared memory and in registers", tile_contractions, true);
