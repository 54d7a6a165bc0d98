/* A tile's results on their way from the warps' registers to the epilogue. Where several blocks share a tile's steps,
 * each leaves its own in device memory, and a second launch merges them in order. */
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"

#include <math.h>

HyMap hy_shared_results(HyBuilder *b, const HyBlock *block) {
  const HyTiling *tiling = block->tiling;
  int64_t sizes[] = {tiling->numbers.block[HY_LEFT], hy_result_pitch(tiling)}, offset = tiling->results_offset;
  HyMap results = {0};
  for (int rank = 2; rank > 0; rank--) {
    HyValues symbols = rank == 2 ? tiling->tile_sums : tiling->row_results;
    HY_EACH (symbol, symbols) {
      MlirValue tensor = hy_shared_temporary(b, hy_type(*symbol), rank, sizes);
      hy_set_int_attr(hy_definer(tensor), HY_ATTR_OFFSET, offset);
      offset += hy_known_bytes(tensor);
      hy_map_value(b->arena, &results, *symbol, tensor);
    }
  }
  return results;
}

HyMap hy_partial_results(HyBuilder *host, const HyBlock *block, HyLinear blocks) {
  const HyTiling *tiling = block->tiling;
  HyLinear sizes[] = {blocks, hy_linear_constant(tiling->numbers.block[HY_LEFT]),
                      hy_linear_constant(tiling->numbers.block[HY_RIGHT])};
  HyMap results = {0};
  HY_EACH (symbol, tiling->tile_sums)
    hy_map_value(host->arena, &results, *symbol, hy_temporary(host, hy_type(*symbol), 3, sizes));
  HY_EACH (symbol, tiling->row_results)
    hy_map_value(host->arena, &results, *symbol, hy_temporary(host, hy_type(*symbol), 2, sizes));
  return results;
}

void hy_put_results(HyBuilder *b, HyBlock *block, const HyMap *results) {
  const HyTiling *tiling = block->tiling;
  int columns = tiling->numbers.own[HY_RIGHT], is_whole = tiling->numbers.parts == 1;
  HyLinear index[] = {hy_linear_add(b->arena, block->part, tiling->numbers.parts, block->number), {0}, {0}};
  HyLinear first = hy_first_own_column(b, block);
  HY_EACH (symbol, tiling->tile_sums) {
    HyValues sums = hy_read_cells(b, *(const HyValues *)hy_map_get(&block->sums, symbol->ptr));
    for (int i = 0; i < sums.count; i += 2) {
      index[1] = hy_own_row(b, block, hy_row_of_sum(i, columns));
      index[2] = hy_linear_shift(first, hy_column_of_sum(i, columns));
      hy_store_lanes(b, (HyValueSpan){&sums.items[i], 2}, hy_mapped(results, *symbol), index + is_whole, 2 - is_whole);
    }
  }
  if (!tiling->row_results.count)
    return;
  HyBuilder leader = hy_open_guard(b, hy_below(b, first, hy_linear_constant(1)));
  HY_EACH (symbol, tiling->row_results) {
    const HyValues *values = hy_map_get(&block->rows, symbol->ptr);
    for (int row = 0; row < values->count; row++) {
      index[1] = hy_own_row(&leader, block, row);
      hy_store(&leader, values->items[row], hy_mapped(results, *symbol), index + is_whole);
    }
  }
}

/* Merging */

typedef struct Merger {
  HyBlock *block;
  const HyMap *partial;
  const HyWeighting *weighting; /* Null if nothing fades. */
  HyPoint *point;
  HyLinear row, column;
  MlirValue reference; /* Of the whole row, once it is known. */
} Merger;

static MlirValue reference_for(HyBuilder *b, const Merger *m, MlirValue top) {
  HyPoint *point = hy_point(b, m->point, NULL);
  hy_fix(point, m->weighting->top.symbol, top);
  return hy_compute_at(b, point, m->weighting->reference);
}

static MlirValue merge(HyBuilder *b, const Merger *m, MlirValue symbol, const char *combiner) {
  int parts = m->block->tiling->numbers.parts;
  MlirValue cell = hy_cell(b, hy_neutral(b, combiner, hy_type(symbol)));
  MlirOperation loop = hy_loop(b, hy_bounds_between(b->arena, hy_linear_constant(0), hy_linear_constant(parts), 1));
  HyBuilder inside = hy_at_end(b->arena, hy_body(loop));
  HyLinear index[] = {hy_linear_add(b->arena, hy_linear_atom(b->arena, hy_variable(loop)), parts, m->block->number),
                      m->row, m->column};
  MlirValue own = hy_load(&inside, hy_mapped(m->partial, symbol), index);
  if (m->weighting && hy_has_value(m->weighting->sums, symbol)) {
    MlirValue top = hy_load(&inside, hy_mapped(m->partial, m->weighting->top.symbol), index);
    MlirValue exponent = hy_binary(&inside, HY_ARITH_SUBF, reference_for(&inside, m, top), m->reference);
    exponent = hy_binary(&inside, HY_ARITH_MULF, exponent, hy_float(&inside, hy_type(top), m->weighting->base));
    own = hy_binary(&inside, HY_ARITH_MULF, own, hy_quick_exp2(&inside, exponent));
  }
  hy_store(&inside, hy_binary(&inside, combiner, hy_load(&inside, cell, NULL), own), cell, NULL);
  return hy_load(b, cell, NULL);
}

/* A row whose reference is -inf gets NaN, and with that the plain loops. */
void hy_merge_results(HyBuilder b, HyBlock *block, const HyMap *partial, const HyMap *results) {
  const HyTiling *tiling = block->tiling;
  const HySweep *sweep = tiling->sweeps.count ? tiling->sweeps.items[0].sweep : NULL;
  Merger m = {block, partial, sweep && sweep->weighting.sums.count ? &sweep->weighting : NULL};
  HyLinear columns = hy_linear_constant(tiling->tile_sums.count ? tiling->numbers.block[HY_RIGHT] : 1);
  HyLinear number = hy_open_loop(&b, block->thread,
                                 hy_linear_constant(tiling->numbers.block[HY_LEFT] * columns.constant), block->threads);
  m.row = hy_quotient(&b, number, columns);
  m.column = hy_remainder(&b, number, columns);
  b = hy_open_guard(&b, hy_has_room(&b, hy_place(&b, block, &tiling->sides[HY_LEFT], m.row), 1));
  m.point = hy_place(&b, block, &tiling->sides[HY_LEFT], m.row).point;
  if (m.weighting)
    m.reference = reference_for(&b, &m, merge(&b, &m, m.weighting->top.symbol, m.weighting->top.combiner));
  HY_EACH (symbol, tiling->tile_sums) {
    MlirValue sum = merge(&b, &m, *symbol, hy_is_float(hy_type(*symbol)) ? HY_ARITH_ADDF : HY_ARITH_ADDI);
    hy_store(&b, sum, hy_mapped(results, *symbol), (HyLinear[]){m.row, m.column});
  }
  b = hy_open_guard(&b, hy_below(&b, m.column, hy_linear_constant(1)));
  for (int i = 0; sweep && i < sweep->folds.count; i++) {
    const HyRowFold *fold = &sweep->folds.items[i];
    hy_store(&b, merge(&b, &m, fold->symbol, fold->combiner), hy_mapped(results, fold->symbol), &m.row);
  }
}
