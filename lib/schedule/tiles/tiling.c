#include "schedule/tiles/tiling.h"

#include "analysis/estimate.h"
#include "schedule/tiles/roles.h"
#include "schedule/tiles/routes.h"
#include "support/numbers.h"

#include <math.h>

enum { WIDEST_PANEL = 128, LONGEST_RESIDENT = 256, WIDEST_GROUP = 256, MBARRIERS_BYTES = 1024, USEFUL_STAGES = 4 };
/* Beyond these a thread's code would be too long. */
enum { MOST_CHUNKS = 96, MOST_COMPUTED_CHUNKS = 48 };
/* What a thread needs beside its sums; and what each block takes of a multiprocessor's shared memory beyond its own. */
enum { OTHER_REGISTERS = 32, RESERVED_BYTES = 1024 };

bool hy_has_route(const HyPipeline *pipeline, HyRoute route) {
  HY_EACH (staged, pipeline->staged)
    if ((*staged)->route == route)
      return true;
  return false;
}

int hy_result_pitch(const HyTiling *tiling) {
  return tiling->numbers.block[HY_RIGHT] + HY_FRAGMENT_COLUMNS;
}

int hy_resident_blocks(const HyTiling *tiling) {
  const HyGpu *gpu = &tiling->program->gpu;
  int64_t registers = hy_min(tiling->registers + (2 * OTHER_REGISTERS), HY_MAX_THREAD_REGISTERS);
  return (int)hy_max(hy_min(gpu->multiprocessor_shared_bytes / (tiling->shared_bytes + RESERVED_BYTES),
                            HY_MULTIPROCESSOR_REGISTERS / (registers * tiling->threads)),
                     1);
}

/* Depths */

static bool is_contiguous_along(HyAlgebra *a, const HyProduct *product, int variable) {
  for (int side = 0; side < 2; side++) {
    HyValues parts = hy_parts_of(a, product->factors[side].value);
    HY_EACH (part, parts) {
      MlirOperation op = hy_formula_op(a, *part);
      if (hy_is_load(op) && hy_rank(hy_operand(op, 0)) &&
          hy_follows(a, hy_operand(op, 1 + hy_unit_axis(hy_operand(op, 0)))) & HY_BIT(variable))
        return true;
    }
  }
  return false;
}

/* Steps go along the run that has neighbours in memory, if it fills a chunk or two, and else along the longest. */
static HyExtent *depth_of(HyAlgebra *a, const HyProduct *product, int tile) {
  int lanes = HY_CHUNK_BYTES / hy_matrix_format(product->factors[HY_LEFT].kind).bytes;
  const HyRun *fast = NULL;
  double best = 0;
  HY_EACH (run, product->depth) {
    double count = hy_typical_trips(a->arena, run->loop);
    double merit = count >= 2.0 * lanes && is_contiguous_along(a, product, run->variable) ? INFINITY : count;
    if (!fast || merit >= best) {
      fast = run;
      best = merit;
    }
  }
  HyExtent *extent = hy_copy(a->arena, &(HyExtent){.tile = tile, .unit = lanes}, sizeof(HyExtent));
  HY_EACH (run, product->depth)
    if (run != fast)
      HY_PUSH(a->arena, &extent->runs, *run);
  HY_PUSH(a->arena, &extent->runs, *fast);
  double count = hy_typical_trips(a->arena, fast->loop);
  if (ceil(count / tile) * tile <= 1.1 * count)
    extent->unit = tile;
  return extent;
}

/* Pipelines */

static HyStaged *stage(HyTiling *tiling, HyPipeline *pipeline, HyFactor factor, HyExtent *side, HyExtent *depth) {
  HyArena *arena = tiling->program->a->arena;
  HY_EACH (each, pipeline->staged) {
    const HyStaged *old = *each;
    if (old->side == side && old->depth == depth && hy_same(old->factor.value, factor.value) &&
        hy_same(old->factor.guard, factor.guard) && old->factor.kind == factor.kind &&
        old->factor.pieces == factor.pieces)
      return *each;
  }
  HyStaged *staged = hy_copy(arena, &(HyStaged){factor, side, depth}, sizeof(HyStaged));
  staged->is_resident = side != pipeline->moving && depth != pipeline->moving;
  hy_choose_route(tiling, staged);
  if (staged->is_transposed)
    side->unit = HY_FRAGMENT_COLUMNS;
  int line_bytes = hy_along_lines(staged)->tile * hy_matrix_format(factor.kind).bytes;
  staged->panel_bytes = (int)hy_min(line_bytes & -line_bytes, WIDEST_PANEL);
  staged->piece_bytes = (int)hy_round_up((int64_t)line_bytes * hy_lines_of(staged)->tile, HY_DYNAMIC_SHARED_ALIGNMENT);
  HY_PUSH(arena, &pipeline->staged, staged);
  return staged;
}

static HyPipeline *add_pipeline(HyTiling *tiling, HyExtent *moving) {
  HyPipeline *pipeline = hy_copy(tiling->program->a->arena, &(HyPipeline){moving}, sizeof(HyPipeline));
  HY_PUSH(tiling->program->a->arena, &tiling->all, pipeline);
  return pipeline;
}

static int element_bytes(const HyProduct *product) {
  return hy_matrix_format(product->factors[HY_LEFT].kind).bytes;
}

static bool have_same_depth(const HyProduct *x, const HyProduct *y) {
  return hy_same_runs(x->depth, y->depth) && element_bytes(x) == element_bytes(y);
}

/* Products with one depth share a pipeline, and the factors that they have in common. */
static void add_product(HyTiling *tiling, HyPipelines *pipelines, const HyProduct *product, HyExtent *right, int step) {
  HyAlgebra *a = tiling->program->a;
  HyPipeline *pipeline = NULL;
  HY_EACH (each, *pipelines)
    pipeline = have_same_depth(&(*each)->uses.items[0].product, product) ? *each : pipeline;
  if (!pipeline) {
    pipeline = add_pipeline(tiling, depth_of(a, product, step));
    HY_PUSH(a->arena, pipelines, pipeline);
  }
  HyUse use = {*product};
  for (int side = 0; side < 2; side++)
    use.staged[side] =
        stage(tiling, pipeline, product->factors[side], side ? right : &tiling->sides[HY_LEFT], pipeline->moving);
  HY_PUSH(a->arena, &pipeline->uses, use);
}

static void add_score(HyTiling *tiling, HySweepTiling *sweep, const HyProduct *score) {
  HyAlgebra *a = tiling->program->a;
  HyExtent *keys = sweep->pipeline->moving, *depth = NULL;
  int64_t count = 0;
  if (score->depth.count > 1 ||
      !hy_linear_distance(hy_linear_of(a->arena, score->depth.items[0].upper),
                          hy_linear_of(a->arena, score->depth.items[0].lower), &count) ||
      count < 1 || count > LONGEST_RESIDENT) {
    add_product(tiling, &sweep->deep, score, keys, WIDEST_PANEL / element_bytes(score));
    return;
  }
  HY_EACH (use, sweep->scores)
    depth = have_same_depth(&use->product, score) ? use->staged[HY_LEFT]->depth : depth;
  if (!depth)
    depth = depth_of(a, score, (int)hy_round_up(count, HY_MATRIX_DEPTH_BYTES / element_bytes(score)));
  HyUse use = {*score};
  for (int side = 0; side < 2; side++)
    use.staged[side] =
        stage(tiling, sweep->pipeline, score->factors[side], side ? keys : &tiling->sides[HY_LEFT], depth);
  HY_PUSH(a->arena, &sweep->scores, use);
}

static void add_sweep(HyTiling *tiling, const HySweep *sweep) {
  HyArena *arena = tiling->program->a->arena;
  HyExtent *keys = hy_copy(arena, &(HyExtent){.tile = tiling->numbers.depth, .unit = 1}, sizeof(HyExtent));
  HY_PUSH(arena, &keys->runs, sweep->keys);
  HySweepTiling own = {sweep, add_pipeline(tiling, keys)};
  HY_EACH (score, sweep->scores)
    add_score(tiling, &own, score);
  HY_EACH (product, sweep->products) {
    HyStaged *right = stage(tiling, own.pipeline, product->factors[HY_RIGHT], &tiling->sides[HY_RIGHT], keys);
    HY_PUSH(arena, &own.pipeline->uses, (HyUse){*product, {NULL, right}});
  }
  HY_EACH (fold, sweep->folds)
    HY_PUSH(arena, &tiling->row_results, fold->symbol);
  HY_PUSH(arena, &tiling->sweeps, own);
}

/* Shared memory. Pipelines that run one after another use the same, and so do the results at the end. */

static int place_pipeline(HyPipeline *pipeline, int offset, int stages) {
  pipeline->stages = stages;
  pipeline->stage_bytes = 0;
  HY_EACH (each, pipeline->staged) {
    int *end = (*each)->is_resident ? &offset : &pipeline->stage_bytes;
    (*each)->offset = *end;
    *end += (*each)->piece_bytes * (*each)->factor.pieces;
  }
  pipeline->offset = offset;
  return offset + (stages * pipeline->stage_bytes);
}

static int place_all(HyTiling *tiling, int stages) {
  int start = 0, mbarriers = 0;
  HY_EACH (pipeline, tiling->all) {
    (*pipeline)->mbarriers = mbarriers;
    mbarriers += hy_has_route(*pipeline, HY_IN_BULK) ? 2 * stages * HY_MBARRIER_BYTES : 0;
  }
  start = (int)hy_round_up(mbarriers, MBARRIERS_BYTES);
  tiling->results_offset = start;
  int64_t row = ((int64_t)tiling->tile_sums.count * hy_result_pitch(tiling)) + tiling->row_results.count;
  int64_t end = start + (row * tiling->numbers.block[HY_LEFT] * (int64_t)sizeof(float));
  HY_EACH (pipeline, tiling->pipelines)
    end = hy_max(end, place_pipeline(*pipeline, start, stages));
  HY_EACH (sweep, tiling->sweeps) {
    int middle = place_pipeline(sweep->pipeline, start, sweep->deep.count ? HY_FEWEST_STAGES : stages);
    end = hy_max(end, middle);
    HY_EACH (pipeline, sweep->deep)
      end = hy_max(end, place_pipeline(*pipeline, middle, stages));
  }
  return (int)hy_min(end, INT32_MAX);
}

/* Limits */

static const char *count_registers(HyTiling *tiling) {
  HyArena *arena = tiling->program->a->arena;
  const HyTileNumbers *numbers = &tiling->numbers;
  int tile = numbers->own[HY_LEFT] * numbers->own[HY_RIGHT] / HY_WARP_THREADS;
  int scores = numbers->own[HY_LEFT] * numbers->depth / HY_WARP_THREADS, passing = 0, fetched = 0;
  HY_EACH (sweep, tiling->sweeps) {
    HyProducts products = sweep->sweep->products;
    int all = scores * hy_sums_of(arena, sweep->sweep->scores).count, own = all;
    for (int i = 0; i < products.count; i++) {
      int pieces = products.items[i].factors[HY_LEFT].pieces, waiting = i + 1 < products.count ? all : 0;
      own = (int)hy_max(own, (scores * pieces / 2) + hy_max(waiting, pieces == HY_MOST_PIECES ? tile : scores / 2));
    }
    passing = (int)hy_max(passing, own);
  }
  HY_EACH (pipeline, tiling->all) {
    int chunks = 0, computed = 0, held = 0;
    if ((*pipeline)->uses.count &&
        (*pipeline)->moving->tile * element_bytes(&(*pipeline)->uses.items[0].product) % HY_MATRIX_DEPTH_BYTES)
      return hy_format(arena, "a step must have a multiple of %d bytes of the depth", HY_MATRIX_DEPTH_BYTES);
    HY_EACH (each, (*pipeline)->staged) {
      int own =
          (*each)->route == HY_IN_BULK ? 0 : (int)hy_ceil_div((*each)->piece_bytes / HY_CHUNK_BYTES, tiling->threads);
      chunks += own;
      computed += (*each)->route == HY_THROUGH_REGISTERS ? own : 0;
      held += (*each)->route == HY_THROUGH_REGISTERS && !(*each)->is_resident
                  ? own * ((*each)->factor.pieces > 1 ? 8 : 4)
                  : 0;
    }
    if (chunks > MOST_CHUNKS || computed > MOST_COMPUTED_CHUNKS)
      return hy_format(arena, "a block would have %d threads, too few to copy its tiles", tiling->threads);
    fetched = (int)hy_max(fetched, held);
  }
  tiling->registers = (tile * tiling->tile_sums.count) + passing + fetched;
  int64_t most = hy_min(HY_MAX_THREAD_REGISTERS, HY_MULTIPROCESSOR_REGISTERS / tiling->threads);
  if (tiling->registers + OTHER_REGISTERS > most)
    return hy_format(arena, "a thread's results would leave it too few of its %d registers", (int)most);
  return NULL;
}

static const char *check_numbers(HyTiling *tiling) {
  const HyProgram *program = tiling->program;
  const HyTileNumbers *numbers = &tiling->numbers;
  int64_t warps = 1;
  for (int side = 0; side < 2; side++) {
    if (numbers->own[side] % HY_FRAGMENT_ROWS || numbers->block[side] % numbers->own[side])
      return "a warp's rows and columns must be multiples of 16 that divide the block's";
    warps *= numbers->block[side] / numbers->own[side];
  }
  if (warps * HY_WARP_THREADS > HY_MAX_BLOCK_THREADS)
    return hy_format(program->a->arena, "a block would have %lld threads, and can have %d",
                     (long long)warps * HY_WARP_THREADS, HY_MAX_BLOCK_THREADS);
  bool has_whole_rows = numbers->own[HY_RIGHT] == numbers->block[HY_RIGHT];
  if (program->sweeps.count && !has_whole_rows)
    return "in a sweep over keys, a warp must have all the block's columns";
  tiling->threads = (int)warps * HY_WARP_THREADS;
  tiling->in_groups = program->gpu.warp_group_products && has_whole_rows && warps % HY_GROUP_WARPS == 0 &&
                      numbers->block[HY_RIGHT] <= WIDEST_GROUP;
  return NULL;
}

const char *hy_lay_out(HyProgram *program, HyTileNumbers numbers, HyTiling *tiling) {
  HyArena *arena = program->a->arena;
  *tiling = (HyTiling){program, numbers, .tile_sums = hy_sums_of(arena, hy_tile_products(program))};
  const char *obstacle = check_numbers(tiling);
  if (obstacle)
    return obstacle;
  for (int side = 0; side < 2; side++)
    tiling->sides[side] =
        (HyExtent){program->sides[side], numbers.block[side], side == HY_RIGHT ? HY_FRAGMENT_COLUMNS : 1};
  HY_EACH (product, program->products)
    add_product(tiling, &tiling->pipelines, product, &tiling->sides[HY_RIGHT], numbers.depth);
  HY_EACH (sweep, program->sweeps)
    add_sweep(tiling, sweep);
  if (numbers.parts > 1 && tiling->pipelines.count + tiling->sweeps.count > 1)
    return "only a single loop of steps can be shared among blocks";
  if ((obstacle = count_registers(tiling)))
    return obstacle;
  int stages = numbers.stages ? numbers.stages : program->gpu.async_copies ? USEFUL_STAGES : HY_FEWEST_STAGES;
  while ((tiling->shared_bytes = place_all(tiling, stages)) > program->gpu.shared_bytes && !numbers.stages &&
         stages > HY_FEWEST_STAGES)
    stages--;
  tiling->numbers.stages = stages;
  if (tiling->shared_bytes > program->gpu.shared_bytes)
    return hy_format(arena, "the tiles would take %d bytes of shared memory, and a block has %d", tiling->shared_bytes,
                     program->gpu.shared_bytes);
  return NULL;
}
