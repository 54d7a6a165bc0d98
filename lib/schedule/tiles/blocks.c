/* Deals a program's tiles to blocks, and puts together the code for one.
 *
 * Where the rows or columns differ from one point of the batch to the next, as those of ragged groups do, a fixed
 * number of blocks all walk through those points, and each takes its turns among the tiles. */
#include "ir/diagnostics.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"
#include "support/numbers.h"

/* So many tiles run together along the slower of two directions, and share the other's factors in the cache. */
enum { TOGETHER = 8, MERGING_THREADS = 256 };

typedef struct Dealer {
  HyBlock *block;
  HyRuns walked;
  HyExtent batch; /* The rest of it. */
  HyLinear tiles[2], count;
} Dealer;

static HyFollows bounds_follow(const HyProgram *program) {
  HyFollows follows = 0;
  HY_EACH (write, program->writes)
    HY_EACH (run, write->runs)
      follows |= hy_follows(program->a, run->lower) | hy_follows(program->a, run->upper);
  return follows;
}

static bool is_known_to_host(HyAlgebra *a, MlirValue formula) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    MlirOperation op = hy_formula_op(a, *part);
    if (op.ptr ? hy_is_load(op) : hy_follows(a, *part) || hy_launch_around(hy_owner(*part)).ptr)
      return false;
  }
  return true;
}

static bool has_host_counts(const HyProgram *program) {
  HY_EACH (write, program->writes)
    HY_EACH (run, write->runs)
      if (!is_known_to_host(program->a, run->lower) || !is_known_to_host(program->a, run->upper))
        return false;
  return true;
}

/* The second launch could not use what the first computes before the nest. */
bool hy_can_share_tiles(const HyProgram *program) {
  MlirOperation scope = program->a->scope, launch = hy_launch_around(scope);
  return has_host_counts(program) && (!launch.ptr || mlirBlockGetFirstOperation(hy_body(launch)).ptr == scope.ptr);
}

static bool stores_for_rows(const HyProgram *program) {
  HY_EACH (write, program->writes)
    if (!(hy_variables_of(write->runs) & hy_variables_of(program->sides[HY_RIGHT])))
      return true;
  return false;
}

static void count_tiles(HyBuilder *b, Dealer *d, HyPoint *point) {
  HyTiling *tiling = d->block->tiling;
  hy_open_extent(b, d->block, point, &d->batch);
  d->count = d->batch.total;
  for (int side = 0; side < 2; side++) {
    hy_open_extent(b, d->block, point, &tiling->sides[side]);
    d->tiles[side] = hy_groups_of(b->arena, tiling->sides[side].total, tiling->sides[side].tile);
    if (side == HY_RIGHT &&
        stores_for_rows(tiling->program)) /* A row's own results are stored even if it has no columns. */
      d->tiles[side] = hy_greatest(b, d->tiles[side], hy_linear_constant(1));
    d->count = hy_product(b, d->count, d->tiles[side]);
  }
}

static HyLinear kept_below(HyBuilder *b, HyLinear x, HyLinear count) {
  MlirValue last = hy_linear_value(b, hy_greatest(b, hy_linear_shift(count, -1), hy_linear_constant(0)));
  return hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_MINUI, hy_linear_value(b, x), last));
}

/* Numbers a grid of `slow` by `fast` in strips of TOGETHER, across which it goes first. */
static void locate_in_strips(HyBuilder *b, HyLinear number, HyLinear slow, HyLinear fast, HyLinear *place) {
  HyLinear strip = hy_linear_scale(b->arena, fast, TOGETHER), one = hy_linear_constant(1);
  HyLinear first = hy_linear_scale(b->arena, hy_quotient(b, number, strip), TOGETHER);
  HyLinear width = hy_linear_constant(TOGETHER);
  if (!hy_is_multiple(b->arena, slow, TOGETHER))
    width = hy_greatest(b, hy_least(b, hy_linear_add(b->arena, slow, -1, first), width), one);
  number = hy_remainder(b, number, strip);
  place[0] = kept_below(b, hy_linear_add(b->arena, first, 1, hy_remainder(b, number, width)), slow);
  place[1] = kept_below(b, hy_quotient(b, number, width), fast);
}

/* Where later rows have more keys, they go first, so that the launch ends on short work. */
static bool rises_with_rows(const HyBlock *block) {
  const HyExtent *rows = &block->tiling->sides[HY_LEFT];
  HY_EACH (sweep, block->tiling->program->sweeps)
    if (hy_follows(block->a, sweep->keys.upper) & hy_variables_of(rows->runs))
      return true;
  return false;
}

static void open_tile(HyBuilder *b, Dealer *d, HyPoint *point, HyLinear number) {
  HyBlock *block = d->block;
  HyExtent *sides = block->tiling->sides;
  HyLinear place[2], own[2];
  block->number = number;
  if (block->tiling->sweeps.count) {
    own[HY_RIGHT] = hy_remainder(b, number, d->tiles[HY_RIGHT]);
    locate_in_strips(b, hy_quotient(b, number, d->tiles[HY_RIGHT]), d->batch.total, d->tiles[HY_LEFT], place);
    d->batch.first = place[0];
    own[HY_LEFT] = rises_with_rows(block)
                       ? hy_linear_add(b->arena, hy_linear_shift(d->tiles[HY_LEFT], -1), -1, place[1])
                       : place[1];
  } else {
    HyLinear each = hy_product(b, d->tiles[HY_LEFT], d->tiles[HY_RIGHT]);
    d->batch.first = hy_quotient(b, number, each);
    locate_in_strips(b, hy_remainder(b, number, each), d->tiles[HY_LEFT], d->tiles[HY_RIGHT], own);
  }
  for (int side = 0; side < 2; side++)
    sides[side].first = hy_linear_scale(b->arena, own[side], sides[side].tile);
  block->point = point;
  block->point = hy_place(b, block, &d->batch, hy_linear_constant(0)).point;
}

static HyLinear walk(HyBuilder *b, Dealer *d, HyPoint **point) {
  HyBlock *block = d->block;
  const HyGpu *gpu = &block->tiling->program->gpu;
  HyLinear grid =
      hy_linear_constant(hy_min((int64_t)gpu->multiprocessors * hy_resident_blocks(block->tiling), gpu->grid_blocks));
  hy_size_launch(b->arena, block->launch, grid, block->threads);
  MlirValue turn = hy_cell(b, mlirBlockGetArgument(hy_body(block->launch), 0));
  HY_EACH (run, d->walked) {
    HyLinear lower = hy_index_at(b, *point, run->lower), upper = hy_index_at(b, *point, run->upper);
    HyLinear variable = hy_open_loop(b, lower, upper, 1);
    *point = hy_point(b, *point, NULL);
    hy_fix(*point, block->a->variables[run->variable], hy_linear_value(b, variable));
  }
  count_tiles(b, d, *point);
  HyLinear first = kept_below(b, hy_linear_atom(b->arena, hy_load(b, turn, NULL)), grid);
  HyLinear next = hy_linear_add(b->arena, hy_linear_shift(first, grid.constant), -1, hy_remainder(b, d->count, grid));
  hy_store(b, hy_linear_value(b, hy_remainder(b, next, grid)), turn, NULL);
  return hy_open_loop(b, first, d->count, grid.constant);
}

/* Moves `b` to the code for one part of one tile, and gives the number of those in all. */
static HyLinear open_blocks(HyBuilder *b, HyBlock *block, int parts) {
  const HyProgram *program = block->tiling->program;
  Dealer d = {block, .batch = {.tile = 1, .unit = 1}};
  HY_EACH (run, program->batch)
    HY_PUSH(b->arena, bounds_follow(program) & HY_BIT(run->variable) ? &d.walked : &d.batch.runs, *run);
  HyPoint *point = hy_first_point(b, block->a);
  HyLinear number, count = {0};
  if (d.walked.count) {
    number = walk(b, &d, &point);
  } else {
    HyBuilder counter = has_host_counts(program) ? hy_before(b->arena, block->launch) : *b;
    count_tiles(&counter, &d, hy_first_point(&counter, block->a));
    count = hy_product(&counter, d.count, hy_linear_constant(parts));
    number = hy_open_blocks(b, block->launch, count, block->threads);
    if (hy_is_loop(mlirBlockGetParentOperation(b->block)))
      hy_set_int_attr(mlirBlockGetParentOperation(b->block), HY_UNROLL, 1);
  }
  block->part = hy_remainder(b, number, hy_linear_constant(parts));
  open_tile(b, &d, point, hy_quotient(b, number, hy_linear_constant(parts)));
  return count;
}

static HyBlock start_launch(HyBuilder *b, HyTiling *tiling, MlirOperation launch, int threads) {
  HyArena *arena = b->arena;
  hy_size_launch(arena, launch, hy_linear_constant(1), threads);
  hy_set_flag(launch, HY_TILED);
  hy_set_flag(launch, HY_ATTR_ANY_SIZES);
  hy_avoid_spills(launch);
  HyBlock block = {tiling, tiling->program->a, launch, threads, hy_thread_id(arena, launch)};
  block.lane = hy_remainder(b, block.thread, hy_linear_constant(HY_WARP_THREADS));
  return block;
}

/* The four warps of a group have sixteen rows each of its 64, and their next fragments are 64 rows on. */
static void place_warp(HyBuilder *b, HyBlock *block) {
  const HyTileNumbers *numbers = &block->tiling->numbers;
  HyLinear warp = hy_quotient(b, block->thread, hy_linear_constant(HY_WARP_THREADS));
  HyLinear across =
      hy_linear_constant(block->tiling->in_groups ? HY_GROUP_WARPS : numbers->block[HY_RIGHT] / numbers->own[HY_RIGHT]);
  HyLinear down = hy_linear_scale(b->arena, hy_quotient(b, warp, across), numbers->own[HY_LEFT]),
           within = hy_remainder(b, warp, across);
  block->warp = hy_agreed_by_warp(b, warp);
  block->group = hy_agreed_by_warp(b, hy_quotient(b, warp, hy_linear_constant(HY_GROUP_WARPS)));
  block->fragment_pitch = HY_FRAGMENT_ROWS * (block->tiling->in_groups ? HY_GROUP_WARPS : 1);
  if (block->tiling->in_groups) {
    block->first[HY_LEFT] =
        hy_linear_add(b->arena, hy_linear_scale(b->arena, down, HY_GROUP_WARPS), HY_FRAGMENT_ROWS, within);
    hy_set_flag(block->launch, HY_ATTR_WARP_GROUPS);
  } else {
    block->first[HY_LEFT] = down;
    block->first[HY_RIGHT] = hy_linear_scale(b->arena, within, numbers->own[HY_RIGHT]);
  }
}

static void remark(const HyTiling *tiling) {
  static const char *const routes[] = {"in bulk", "asynchronously", "through registers"};
  const HyProgram *program = tiling->program;
  HY_EACH (write, program->writes)
    HY_EACH (run, write->runs)
      hy_remark(run->loop, "parallel", "on blocks of %d threads", tiling->threads);
  for (int side = 0; side < 2; side++)
    if (program->sides[side].count)
      hy_remark(program->sides[side].items[program->sides[side].count - 1].loop, "tile", "%d",
                tiling->numbers.block[side]);
  HY_EACH (each, tiling->all) {
    const HyPipeline *pipeline = *each;
    MlirOperation loop = pipeline->moving->runs.items[0].loop;
    HyRoute slowest = HY_IN_BULK;
    HY_EACH (staged, pipeline->staged)
      slowest = (*staged)->route > slowest ? (*staged)->route : slowest;
    hy_remark(loop, "tensor cores", "each warp sums %d x %d products", tiling->numbers.own[HY_LEFT],
              tiling->numbers.own[HY_RIGHT]);
    hy_remark(loop, "staged", "its operands go %s to shared memory, in %d stages of %d iterations", routes[slowest],
              pipeline->stages, pipeline->moving->tile);
  }
  HY_EACH (sweep, program->sweeps)
    hy_remark(sweep->keys.loop, "swept", "its scores stay in registers%s",
              sweep->weighting.sums.count ? ", and its sums follow their maximum" : "");
  if (tiling->numbers.parts > 1)
    hy_remark(tiling->all.items[0]->moving->runs.items[0].loop, "chunks", "%d blocks share it", tiling->numbers.parts);
}

static void emit_merging(HyTiling *tiling, MlirOperation first, const HyMap *partial) {
  HyBuilder b = hy_after(tiling->program->a->arena, first);
  MlirOperation launch = hy_launch(&b);
  b = hy_at_end(b.arena, hy_body(launch));
  HyBlock block = start_launch(&b, tiling, launch, MERGING_THREADS);
  tiling->results_offset = 0;
  HyMap results = hy_shared_results(&b, &block);
  open_blocks(&b, &block, 1);
  hy_barrier(&b);
  hy_merge_results(b, &block, partial, &results);
  hy_barrier(&b);
  hy_emit_epilogue(b, &block, &results);
  hy_finish_mapping(b.arena, launch);
}

void hy_emit_tiling(HyTiling *tiling, MlirOperation launch) {
  HyAlgebra *a = tiling->program->a;
  remark(tiling);
  HyBuilder b = hy_before(a->arena, a->root);
  HyBlock block = start_launch(&b, tiling, launch, tiling->threads);
  MlirValue memory = hy_shared_temporary(&b, hy_int_type(&b, 8), 1, (int64_t[]){tiling->shared_bytes});
  hy_set_int_attr(hy_definer(memory), HY_ATTR_OFFSET, 0);
  block.shared = hy_address(&b, memory, &(HyLinear){0});
  place_warp(&b, &block);
  hy_prepare_pipelines(&b, &block);
  HyLinear blocks = open_blocks(&b, &block, tiling->numbers.parts);
  HY_EACH (symbol, tiling->tile_sums)
    hy_map_put(a->arena, &block.sums, symbol->ptr, hy_zero_cells(&b, &block, *symbol, tiling->numbers.own[HY_RIGHT]));
  HY_EACH (pipeline, tiling->pipelines)
    hy_run_products(&b, &block, *pipeline, &block.sums);
  HY_EACH (sweep, tiling->sweeps)
    hy_run_sweep(&b, &block, sweep);
  if (tiling->numbers.parts > 1) {
    HyBuilder host = hy_before(a->arena, launch);
    HyMap partial = hy_partial_results(&host, &block, blocks);
    hy_put_results(&b, &block, &partial);
    emit_merging(tiling, launch, &partial);
    return;
  }
  HyMap results = hy_shared_results(&b, &block);
  hy_barrier(&b);
  hy_put_results(&b, &block, &results);
  hy_barrier(&b);
  hy_emit_epilogue(b, &block, &results);
}
