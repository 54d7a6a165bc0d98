/* Runs the steps of a pipeline, with the copies some steps ahead of the products.
 *
 *   for n in range(ahead): copy(n)
 *   for n in range(steps):
 *     wait for the copies of step n, and for the stage of step n + ahead to be free
 *     copy(n + ahead)
 *     body(n)
 *
 * Copies that every thread makes need a barrier in each step. Bulk copies need none: mbarriers say when a stage is full
 * and when it is empty, so the warps can drift apart, and some use the tensor cores while others do the rest. */
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"

typedef struct HyRunner {
  HyBlock *block;
  const HyPipeline *pipeline;
  bool has_bulk, has_async, has_barriers;
  HyLinear begin, steps, step;
  MlirValue done; /* The steps of its earlier runs, since an mbarrier's phases go on from those. */
} Runner;

static void run_ptx(HyBuilder *b, const char *text) {
  hy_ptx_statement(b, text, (HyValueSpan){0});
}

static HyBuilder where_zero(HyBuilder *b, HyLinear number) {
  return hy_open_guard(b, hy_below(b, number, hy_linear_constant(1)));
}

void hy_prepare_pipelines(HyBuilder *b, HyBlock *block) {
  HY_EACH (each, block->tiling->all) {
    const HyPipeline *pipeline = *each;
    if (!hy_has_route(pipeline, HY_IN_BULK))
      continue;
    hy_map_put(b->arena, &block->steps_done, pipeline, hy_cell(b, hy_i32(b, 0)).ptr);
    HyBuilder first = where_zero(b, block->thread);
    for (int i = 0; i < 2 * pipeline->stages; i++) {
      const char *text = hy_format(b->arena, "mbarrier.init.shared::cta.b64 [$0], %d;",
                                   i < pipeline->stages ? 1 : block->threads / HY_WARP_THREADS);
      hy_ptx_statement(
          &first, text,
          HY_VALUES(hy_with_int(&first, HY_ARITH_ADDI, block->shared, pipeline->mbarriers + (i * HY_MBARRIER_BYTES))));
    }
  }
}

MlirValue hy_start_of(HyBuilder *b, const HyBlock *block, const HyStaged *staged, MlirValue stage) {
  return hy_with_int(b, HY_ARITH_ADDI, staged->is_resident ? block->shared : stage, staged->offset);
}

/* Stages */

static MlirValue turn_of(HyBuilder *b, const Runner *r, HyLinear step) {
  return hy_binary(b, HY_ARITH_ADDI, r->done, hy_as_i32(b, step));
}

static MlirValue in_stage(HyBuilder *b, const Runner *r, HyLinear step, int offset, int pitch) {
  MlirValue slot = hy_with_int(b, HY_ARITH_REMUI, turn_of(b, r, step), r->pipeline->stages);
  return hy_binary(b, HY_ARITH_ADDI, hy_with_int(b, HY_ARITH_ADDI, r->block->shared, offset),
                   hy_with_int(b, HY_ARITH_MULI, slot, pitch));
}

static MlirValue stage_of(HyBuilder *b, const Runner *r, HyLinear step) {
  return in_stage(b, r, step, r->pipeline->offset, r->pipeline->stage_bytes);
}

static MlirValue mbarrier_of(HyBuilder *b, const Runner *r, HyLinear step, bool says_empty) {
  return in_stage(b, r, step, r->pipeline->mbarriers + (says_empty * r->pipeline->stages * HY_MBARRIER_BYTES),
                  HY_MBARRIER_BYTES);
}

/* A stage is empty once its phase before this step's has ended, which for a new mbarrier it has. */
static void await_stage(HyBuilder *b, const Runner *r, HyLinear step, bool empty) {
  MlirValue phase = hy_with_int(b, HY_ARITH_DIVUI, turn_of(b, r, step), r->pipeline->stages);
  MlirValue parity = hy_with_int(b, HY_ARITH_ANDI, hy_with_int(b, HY_ARITH_ADDI, phase, empty), 1);
  hy_ptx_statement(
      b,
      "{\n.reg .pred ended;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 ended, [$0], $1;\n@!ended bra again;\n}",
      HY_VALUES(mbarrier_of(b, r, step, empty), parity));
}

static void arrive(HyBuilder *b, MlirValue mbarrier) {
  hy_ptx_statement(b, "mbarrier.arrive.shared::cta.b64 _, [$0];", HY_VALUES(mbarrier));
}

static void release(HyBuilder b, const Runner *r, HyLinear step) {
  run_ptx(&b, "bar.warp.sync 0xffffffff;");
  b = where_zero(&b, r->block->lane);
  arrive(&b, mbarrier_of(&b, r, step, true));
}

/* Copies */

typedef HY_LIST(HyFetched *) Fetches;

/* Past the last step it stays at that, so that a depth of whole steps needs no test of its end. */
static void move_to(HyBuilder *b, const Runner *r, HyLinear step) {
  HyExtent *moving = r->pipeline->moving;
  HyLinear last = hy_linear_shift(hy_groups_of(b->arena, moving->total, moving->tile), -1);
  step = hy_linear_add(b->arena, r->begin, 1, step);
  moving->first = hy_linear_scale(b->arena, last.count ? step : hy_least(b, step, last), moving->tile);
}

static void ask_for(HyBuilder b, const Runner *r, HyLinear step, bool resident, HyRoute route) {
  HY_EACH (each, r->pipeline->staged) {
    if ((*each)->route != route || (*each)->is_resident != resident)
      continue;
    MlirValue start = hy_start_of(&b, r->block, *each, stage_of(&b, r, step));
    if (route == HY_IN_BULK)
      hy_copy_in_bulk(&b, r->block, *each, start, mbarrier_of(&b, r, step, false));
    else
      hy_copy_asynchronously(&b, r->block, *each, start);
  }
}

/* Loads through registers are safe anywhere, so past the last step they too run, into a stage that nothing will read.
 */
static Fetches start_copies(HyBuilder *b, const Runner *r, HyLinear step, bool resident) {
  move_to(b, r, step);
  HyBuilder wanted = r->has_bulk || r->has_async ? hy_open_guard(b, hy_below(b, step, r->steps)) : *b;
  if (r->has_bulk) {
    HyBuilder first = where_zero(&wanted, r->block->warp);
    first = hy_open_guard(&first, hy_is_elected(&first));
    if (!r->has_barriers && !resident)
      await_stage(&first, r, step, true);
    ask_for(first, r, step, resident, HY_IN_BULK);
    if (!resident)
      arrive(&first, mbarrier_of(&first, r, step, false));
  }
  ask_for(wanted, r, step, resident, HY_ASYNCHRONOUSLY);
  if (r->has_async && !resident)
    run_ptx(b, "cp.async.commit_group;");
  Fetches fetches = {0};
  HY_EACH (each, r->pipeline->staged) {
    bool is_fetched = (*each)->route == HY_THROUGH_REGISTERS && (*each)->is_resident == resident;
    HY_PUSH(b->arena, &fetches, is_fetched ? hy_fetch(b, r->block, *each) : NULL);
  }
  return fetches;
}

static void finish_copies(HyBuilder *b, const Runner *r, HyLinear step, Fetches fetches) {
  for (int i = 0; i < fetches.count; i++)
    if (fetches.items[i])
      hy_deposit(b, r->block, fetches.items[i],
                 hy_start_of(b, r->block, r->pipeline->staged.items[i], stage_of(b, r, step)));
}

/* The loop */

static void count_steps(HyBuilder *b, Runner *r) {
  const HyTiling *tiling = r->block->tiling;
  r->steps = hy_groups_of(b->arena, r->pipeline->moving->total, r->pipeline->moving->tile);
  if (tiling->numbers.parts == 1 || r->pipeline != tiling->all.items[0])
    return;
  HyLinear share = hy_groups_of(b->arena, r->steps, tiling->numbers.parts);
  r->begin = hy_product(b, share, r->block->part);
  r->steps = hy_least(b, share, hy_linear_add(b->arena, r->steps, -1, r->begin));
}

bool hy_lets_warps_drift(const HyBlock *block, const HyPipeline *pipeline) {
  return block->tiling->in_groups && pipeline->stages > HY_FEWEST_STAGES &&
         !hy_has_route(pipeline, HY_ASYNCHRONOUSLY) && !hy_has_route(pipeline, HY_THROUGH_REGISTERS);
}

void hy_free_earlier_stage(HyBuilder *b, HyBlock *block) {
  const Runner *r = block->holder;
  if (r)
    release(hy_open_guard(b, hy_below(b, hy_linear_constant(0), r->step)), r, hy_linear_shift(r->step, -1));
  block->holder = NULL;
}

void hy_run_steps(HyBuilder b, HyBlock *block, const HyPipeline *pipeline, bool overlaps, HyStepBody *body,
                  void *data) {
  HyLinear zero = hy_linear_constant(0);
  Runner r = {block, pipeline, hy_has_route(pipeline, HY_IN_BULK), hy_has_route(pipeline, HY_ASYNCHRONOUSLY)};
  r.has_barriers = r.has_async || hy_has_route(pipeline, HY_THROUGH_REGISTERS);
  bool in_groups = block->tiling->in_groups;
  /* The step before the last may still be in use, by its own products or by warps that lag. */
  bool lags = pipeline->stages > HY_FEWEST_STAGES && in_groups && (overlaps || !r.has_barriers);
  bool leaves_products = overlaps && in_groups;
  overlaps &= lags;
  int ahead = pipeline->stages - 1 - lags;
  count_steps(&b, &r);
  b = hy_open_guard(&b, hy_below(&b, zero, r.steps));
  MlirValue counter = {hy_map_get(&block->steps_done, pipeline)};
  r.done = counter.ptr ? hy_load(&b, counter, NULL) : hy_i32(&b, 0);
  if (r.has_bulk)
    run_ptx(&b, "fence.proxy.async.shared::cta;");
  hy_barrier(&b); /* Whatever used this memory before has finished. */
  finish_copies(&b, &r, zero, start_copies(&b, &r, zero, true));
  HyBuilder inside = b;
  HyLinear step = hy_open_loop(&inside, zero, hy_linear_constant(ahead), 1);
  finish_copies(&inside, &r, step, start_copies(&inside, &r, step, false));

  inside = b;
  step = hy_open_loop(&inside, zero, r.steps, 1);
  if (r.has_async)
    run_ptx(&inside, hy_format(b.arena, "cp.async.wait_group %d;", ahead - 1));
  if (r.has_barriers && in_groups)
    run_ptx(&inside, "fence.proxy.async.shared::cta;");
  if (r.has_barriers)
    hy_barrier(&inside);
  Fetches fetches = start_copies(&inside, &r, hy_linear_shift(step, ahead), false);
  if (r.has_bulk)
    await_stage(&inside, &r, step, false);
  move_to(&inside, &r, step);
  r.step = step;
  block->holder = overlaps && r.has_bulk && !r.has_barriers ? &r : NULL;
  body(inside, block, pipeline, stage_of(&inside, &r, step), data);
  finish_copies(&inside, &r, hy_linear_shift(step, ahead), fetches);
  if (leaves_products)
    run_ptx(&inside, hy_format(b.arena, "wgmma.wait_group.sync.aligned %d;", overlaps));
  hy_free_earlier_stage(&inside, block);
  if (r.has_bulk && !r.has_barriers && overlaps) {
    run_ptx(&b, "wgmma.wait_group.sync.aligned 0;");
    release(b, &r, hy_linear_shift(r.steps, -1));
  } else if (r.has_bulk && !r.has_barriers) {
    release(inside, &r, step);
  }
  if (counter.ptr)
    hy_store(&b, turn_of(&b, &r, r.steps), counter, NULL);
}

static void multiply_all(HyBuilder b, HyBlock *block, const HyPipeline *pipeline, MlirValue stage, void *data) {
  HY_EACH (use, pipeline->uses) {
    const HyValues *cells = hy_map_get(data, use->product.sum.ptr);
    HyValues sums = hy_read_cells(&b, *cells);
    hy_multiply(&b, block, use, stage, (HyValues){0}, &sums);
    hy_write_cells(&b, sums, *cells);
  }
  hy_commit_products(&b, block);
}

void hy_await_cells(HyBuilder *b, const HyBlock *block, const HyPipeline *pipeline, const HyMap *cells) {
  HY_EACH (use, pipeline->uses) {
    const HyValues *own = hy_map_get(cells, use->product.sum.ptr);
    HyValues sums = hy_read_cells(b, *own);
    hy_await_sums(b, block, &sums);
    hy_write_cells(b, sums, *own);
  }
}

void hy_run_products(HyBuilder *b, HyBlock *block, const HyPipeline *pipeline, const HyMap *cells) {
  hy_open_extent(b, block, block->point, pipeline->moving);
  hy_run_steps(*b, block, pipeline, true, multiply_all, (void *)cells);
  hy_await_cells(b, block, pipeline, cells);
}
