/* A sweep over the keys. Each step has a tile of scores in registers, and turns it into terms there.
 *
 *   for each tile of keys that any of the block's rows needs:
 *     scores = rows x keys; outside the domain they are -inf
 *     top = max(top, scores), and the sums fade by as much as it rose
 *     weights = exp(scores - top)
 *     totals += weights; sums += weights x columns
 */
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"
#include "schedule/tiles/sweeps.h"

#include <math.h>

enum { WORD_BITS = 32, QUAD = 4 };

typedef HY_LIST(HyPoint *) Points;

typedef struct Sweeper {
  HyBlock *block;
  const HySweepTiling *tiling;
  const HySweep *sweep;
  int keys, count; /* In a step, and a thread's scores of them. */
  bool overlaps;   /* A step's last product runs on until the next step's scores are awaited. */
  Points rows;
  HyLinear last_lower, first_upper; /* Between these, every row needs every key. */
  HyMap cells;                      /* For each row fold's symbol, a cell for each of the thread's rows. */
  HyValues of_keys;                 /* The formulas that load something for each key, whatever the row. */
  HyValues references;              /* Cells, for what the weights so far were taken against. */

  /* Of the current step. */
  HyLinear first_key;
  Points points;
  HyPoint **key_points; /* By column. */
  HyValues *of_lanes;   /* For each of `of_keys`, its values at the keys that this lane has computed for the warp. */
  HyMap shared;         /* The key points that have been given theirs. */
  HyValues mask;        /* A bit for each score, or none if the domain has no conditions. */
} Sweeper;

static int row_of(const Sweeper *s, int position) {
  return hy_row_of_sum(position, s->keys);
}

static Points score_points(HyBuilder *b, Sweeper *s) {
  HyPoint **keys = s->key_points = (HyPoint **)hy_alloc(b->arena, (size_t)s->keys * sizeof *keys);
  HyLinear first = hy_first_own_column(b, s->block);
  Points points = {0};
  for (int i = 0; i < s->count; i++) {
    int column = hy_column_of_sum(i, s->keys);
    if (!keys[column])
      keys[column] = hy_place(b, s->block, s->tiling->pipeline->moving, hy_linear_shift(first, column)).point;
    HY_PUSH(b->arena, &points, hy_point(b, s->rows.items[row_of(s, i)], keys[column]));
  }
  return points;
}

/* What follows only the key. Eight lanes need it for each, so one computes it and passes it on. */

static void find_of_keys(Sweeper *s, MlirValue formula, HyMap *seen) {
  HyAlgebra *a = s->block->a;
  MlirOperation op = hy_formula_op(a, formula);
  HyFollows follows = hy_follows(a, formula);
  if (!op.ptr || !(follows & HY_BIT(HY_KEY)) || hy_map_get(seen, op.ptr))
    return;
  hy_map_put(a->arena, seen, op.ptr, op.ptr);
  HyFollows others = hy_variables_of(s->block->tiling->sides[HY_LEFT].runs) | HY_BITS(HY_STORED, HY_VARIABLES);
  if (!(follows & others) && mlirTypeIsAF32(hy_type(formula)) && hy_holds_load(a, formula))
    HY_PUSH(a->arena, &s->of_keys, formula);
  else
    for (int i = 0; i < hy_operand_count(op) && !hy_is_fold(formula); i++)
      find_of_keys(s, hy_operand(op, i), seen);
}

/* Lane `l` takes keys `2 * l` and `2 * l + 1` of every 64. */
static void compute_of_keys(HyBuilder *b, Sweeper *s) {
  s->of_lanes = HY_NEW(b->arena, HyValues, s->of_keys.count + 1);
  s->shared = (HyMap){0};
  for (int key = 0; key < s->keys && s->of_keys.count; key += key % 2 ? (2 * HY_WARP_THREADS) - 1 : 1) {
    HyLinear offset = hy_linear_shift(hy_linear_scale(b->arena, s->block->lane, 2), key);
    HyPoint *point = hy_place(b, s->block, s->tiling->pipeline->moving, offset).point;
    for (int i = 0; i < s->of_keys.count; i++)
      HY_PUSH(b->arena, &s->of_lanes[i], hy_compute_at(b, point, s->of_keys.items[i]));
  }
}

/* It comes as late as it can, to spare registers. */
static void pass_on(HyBuilder *b, Sweeper *s, int column) {
  HyPoint *point = s->key_points[column];
  if (hy_map_get(&s->shared, point))
    return;
  hy_map_put(b->arena, &s->shared, point, point);
  HyLinear lane =
      hy_linear_shift(hy_remainder(b, s->block->lane, hy_linear_constant(QUAD)), column / 2 % HY_WARP_THREADS);
  int place = (column / (2 * HY_WARP_THREADS) * 2) + (column % 2);
  for (int i = 0; i < s->of_keys.count; i++)
    hy_supply(point, s->of_keys.items[i], hy_from_lane(b, s->of_lanes[i].items[place], lane));
}

/* Masks */

/* Narrows the mask by the conditions that need scores, or by those that do not. True if there are any. */
static bool narrow_mask(HyBuilder *b, Sweeper *s, bool with_scores) {
  HyAlgebra *a = s->block->a;
  MlirValue all = a->yes;
  HY_EACH (condition, s->sweep->domain.conditions)
    if (((hy_follows(a, *condition) & HY_BIT(HY_SCORE)) != 0) == with_scores)
      all = hy_joint(a, all, *condition);
  if (hy_same(all, a->yes))
    return false;
  for (int start = 0; start < s->count; start += WORD_BITS) {
    MlirValue word = hy_i32(b, 0);
    for (int i = start; i < s->count && i < start + WORD_BITS; i++) {
      MlirValue holds = hy_compute_at(b, s->points.items[i], all);
      word =
          hy_binary(b, HY_ARITH_ORI, word, hy_select(b, holds, hy_i32(b, (int32_t)(1U << (i - start))), hy_i32(b, 0)));
    }
    if (start / WORD_BITS == s->mask.count)
      HY_PUSH(b->arena, &s->mask, word);
    else
      s->mask.items[start / WORD_BITS] = hy_binary(b, HY_ARITH_ANDI, s->mask.items[start / WORD_BITS], word);
  }
  return true;
}

/* A row's bound, counted from the thread's first key. */
static MlirValue bound_in_tile(HyBuilder *b, const Sweeper *s, int row, MlirValue bound) {
  HyLinear own = hy_index_at(b, s->rows.items[row], bound);
  own = hy_least(b, hy_greatest(b, own, s->first_key), hy_linear_shift(s->first_key, s->keys));
  own = hy_linear_add(b->arena, hy_linear_add(b->arena, own, -1, s->first_key), -1, hy_first_own_column(b, s->block));
  return hy_unshared(b, hy_as_i32(b, own));
}

static void mask_bounds(HyBuilder *b, const Sweeper *s, HyValues values, const char *combiner) {
  bool has_lower =
      hy_follows(s->block->a, s->sweep->keys.lower) & hy_variables_of(s->block->tiling->sides[HY_LEFT].runs);
  MlirValue is_inside = hy_below(b, hy_linear_shift(s->first_key, s->keys - 1), s->first_upper);
  is_inside =
      hy_and(b, is_inside, has_lower ? hy_below(b, hy_linear_shift(s->last_lower, -1), s->first_key) : HY_NO_VALUE);
  if (!is_inside.ptr)
    return;
  HyTypeList types = {0};
  HY_EACH (value, values)
    HY_PUSH(b->arena, &types, hy_type(*value));
  MlirOperation branch = hy_if(b, is_inside, HY_SPAN_OF(HyTypeSpan, types), true);
  HyBuilder inside = hy_at_end(b->arena, hy_block(branch, 0)), edge = hy_at_end(b->arena, hy_block(branch, 1));
  hy_yield(&inside, HY_SPAN_OF(HyValueSpan, values));
  HyValues lowers = {0}, uppers = {0};
  for (int row = 0; row < s->rows.count; row++) {
    HY_PUSH(b->arena, &lowers, has_lower ? bound_in_tile(&edge, s, row, s->sweep->keys.lower) : HY_NO_VALUE);
    HY_PUSH(b->arena, &uppers, bound_in_tile(&edge, s, row, s->sweep->keys.upper));
  }
  for (int i = 0; i < values.count; i++) {
    MlirValue column = hy_i32(&edge, hy_column_of_sum(i, s->keys));
    MlirValue counts = hy_cmpi(&edge, HY_SLT, column, uppers.items[row_of(s, i)]);
    counts =
        hy_and(&edge, counts, has_lower ? hy_cmpi(&edge, HY_SGE, column, lowers.items[row_of(s, i)]) : HY_NO_VALUE);
    values.items[i] = hy_select(&edge, counts, values.items[i], hy_neutral(&edge, combiner, types.items[i]));
  }
  hy_yield(&edge, HY_SPAN_OF(HyValueSpan, values));
  for (int i = 0; i < values.count; i++)
    values.items[i] = mlirOperationGetResult(branch, i);
}

static void mask(HyBuilder *b, const Sweeper *s, HyValues values, const char *combiner) {
  for (int i = 0; i < values.count && s->mask.count; i++) {
    MlirValue bit = hy_with_int(b, HY_ARITH_ANDI, s->mask.items[i / WORD_BITS], (int32_t)(1U << (i % WORD_BITS)));
    values.items[i] = hy_select(b, hy_cmpi(b, HY_NE, bit, hy_i32(b, 0)), values.items[i],
                                hy_neutral(b, combiner, hy_type(values.items[i])));
  }
  mask_bounds(b, s, values, combiner);
}

/* The terms of a fold or of a left factor. A weight is 0 outside the domain already. */
static HyValues terms_of(HyBuilder *b, Sweeper *s, const HyFactor *factor, const char *combiner) {
  HyValues terms = {0};
  HY_EACH (point, s->points) {
    pass_on(b, s, hy_column_of_sum(terms.count, s->keys));
    MlirValue term = hy_narrowest(hy_compute_at(b, *point, factor->value), factor->kind, factor->pieces);
    MlirValue counts = hy_condition_at(b, *point, factor->guard);
    HY_PUSH(b->arena, &terms, counts.ptr ? hy_select(b, counts, term, hy_neutral(b, combiner, hy_type(term))) : term);
  }
  if (!hy_is_just_weight(s->block->a, factor->value))
    mask(b, s, terms, combiner);
  return terms;
}

/* Rows */

static MlirValue across_quad(HyBuilder *b, const char *combiner, MlirValue value) {
  for (int bits = 1; bits < QUAD; bits *= 2)
    value = hy_binary(b, combiner, value, hy_from_other_lane(b, value, bits));
  return value;
}

/* Joins the terms into the cells of their rows, and gives the new values. Two chains hide an operation's latency. */
static HyValues join_rows(HyBuilder *b, const Sweeper *s, const HyRowFold *fold, HyValues terms, bool shares) {
  const HyValues *cells = hy_map_get(&s->cells, fold->symbol.ptr);
  HyValues values = hy_read_cells(b, *cells);
  MlirValue *odd = HY_NEW(b->arena, MlirValue, values.count);
  for (int i = 0; i < terms.count; i++) {
    MlirValue *own = i % 2 ? &odd[row_of(s, i)] : &values.items[row_of(s, i)];
    *own = own->ptr ? hy_binary(b, fold->combiner, *own, terms.items[i]) : terms.items[i];
  }
  for (int row = 0; row < values.count; row++) {
    values.items[row] = hy_binary(b, fold->combiner, values.items[row], odd[row]);
    values.items[row] = shares ? across_quad(b, fold->combiner, values.items[row]) : values.items[row];
  }
  hy_write_cells(b, values, *cells);
  return values;
}

/* Weights */

static MlirValue times_number(HyBuilder *b, MlirValue x, double number) {
  return number == 1 ? x : hy_binary(b, HY_ARITH_MULF, x, hy_float(b, hy_type(x), number));
}

/* Where the score is a sum times a constant, the sweep keeps the greatest sum and scales only that. */
static MlirValue top_from(HyBuilder *b, const Sweeper *s, int row, MlirValue kept) {
  MlirValue symbol = HY_NO_VALUE, score = s->sweep->weighting.top.term;
  if (hy_weight_scale(s->block->a, &s->sweep->weighting, &symbol) == 0)
    return kept;
  HyPoint *point = hy_point(b, s->rows.items[row], NULL);
  hy_fix(point, symbol, kept);
  return hy_compute_at(b, point, score);
}

static void fade(HyBuilder *b, const Sweeper *s, HyValues fades) {
  HY_EACH (symbol, s->sweep->weighting.sums) {
    const HyValues *own = hy_map_get(&s->cells, symbol->ptr),
                   *cells = own ? own : hy_map_get(&s->block->sums, symbol->ptr);
    HyValues values = hy_read_cells(b, *cells);
    for (int i = 0; i < values.count; i++) {
      int row = own ? i : hy_row_of_sum(i, s->block->tiling->numbers.own[HY_RIGHT]);
      values.items[i] = hy_binary(b, HY_ARITH_MULF, values.items[i], fades.items[row]);
    }
    hy_write_cells(b, values, *cells);
  }
}

/* While a row has met only -inf, its weights are taken against 0, so that they are 0 and not NaN. */
static void weigh(HyBuilder *b, Sweeper *s) {
  const HyWeighting *weighting = &s->sweep->weighting;
  HyFactor score = {weighting->top.term, s->block->a->yes, HY_MATRIX_TF32, 1};
  double scale = hy_weight_scale(s->block->a, weighting, &score.value);
  score.value = scale != 0 ? score.value : weighting->top.term;
  HyValues scores = terms_of(b, s, &score, weighting->top.combiner),
           tops = join_rows(b, s, &weighting->top, scores, true);
  HyValues references = {0}, usable = {0}, fades = hy_read_cells(b, s->references);
  double early = scale != 0 ? weighting->base : 1, late = scale != 0 ? 1 : weighting->base;
  for (int row = 0; row < tops.count; row++) {
    HyPoint *point = hy_point(b, s->rows.items[row], NULL);
    hy_fix(point, weighting->top.symbol, top_from(b, s, row, tops.items[row]));
    MlirValue reference = times_number(b, hy_compute_at(b, point, weighting->reference), early);
    MlirValue is_lowest = hy_cmpf(b, HY_OEQ, reference, hy_float(b, hy_type(reference), -INFINITY));
    HY_PUSH(b->arena, &references, reference);
    HY_PUSH(b->arena, &usable, hy_select(b, is_lowest, hy_zero(b, hy_type(reference)), reference));
    fades.items[row] =
        hy_quick_exp2(b, times_number(b, hy_binary(b, HY_ARITH_SUBF, fades.items[row], usable.items[row]), late));
  }
  hy_write_cells(b, references, s->references);
  for (int i = 0; i < scores.count; i++) {
    MlirValue x = scores.items[i], reference = usable.items[row_of(s, i)];
    if (scale != 0)
      x = hy_build_value(
          b, HY_MATH_FMA,
          (HyOpParts){HY_VALUES(x, hy_float(b, hy_type(x), scale * early), hy_unary(b, HY_ARITH_NEGF, reference)),
                      HY_TYPES(hy_type(x))});
    else
      x = times_number(b, hy_binary(b, HY_ARITH_SUBF, x, reference), late);
    hy_fix(s->points.items[i], weighting->weight, hy_quick_exp2(b, x));
  }
  fade(b, s, fades);
}

/* A step */

static void compute_scores(HyBuilder *b, Sweeper *s, MlirValue stage) {
  HyValues symbols = hy_sums_of(b->arena, s->sweep->scores);
  HyMap cells = {0};
  HY_EACH (symbol, symbols)
    if (s->tiling->deep.count)
      hy_map_put(b->arena, &cells, symbol->ptr, hy_zero_cells(b, s->block, *symbol, s->keys));
  HY_EACH (pipeline, s->tiling->deep)
    hy_run_products(b, s->block, *pipeline, &cells);
  s->points = score_points(b, s);
  HY_EACH (symbol, symbols) {
    const HyValues *own = hy_map_get(&cells, symbol->ptr);
    HyValues sums = own ? hy_read_cells(b, *own) : (HyValues){0};
    HY_EACH (use, s->tiling->scores)
      if (hy_same(use->product.sum, *symbol))
        hy_multiply(b, s->block, use, stage, (HyValues){0}, &sums);
    if (s->tiling->scores.count) {
      hy_commit_products(b, s->block);
      hy_await_sums(b, s->block, &sums);
    }
    for (int i = 0; i < s->count; i++)
      hy_fix(s->points.items[i], *symbol, sums.items[i]);
  }
}

/* Terms in three pieces ask for all of float32, which a long sum inside the tensor cores would not keep. */
static void add_product(HyBuilder *b, Sweeper *s, const HyUse *use, MlirValue stage) {
  const HyFactor *left = &use->product.factors[HY_LEFT];
  const HyValues *cells = hy_map_get(&s->block->sums, use->product.sum.ptr);
  HyValues terms = terms_of(b, s, left, HY_ARITH_ADDF), old = hy_read_cells(b, *cells);
  bool is_apart = left->pieces == HY_MOST_PIECES;
  HyValues sums = is_apart ? (HyValues){0} : old;
  hy_multiply(b, s->block, use, stage, terms, &sums);
  hy_commit_products(b, s->block);
  if (!s->overlaps)
    hy_await_sums(b, s->block, &sums);
  for (int i = 0; i < sums.count && is_apart; i++)
    sums.items[i] = hy_binary(b, HY_ARITH_ADDF, old.items[i], sums.items[i]);
  hy_write_cells(b, sums, *cells);
}

static bool is_top(const HySweep *sweep, const HyRowFold *fold) {
  return sweep->weighting.sums.count && hy_same(fold->symbol, sweep->weighting.top.symbol);
}

static void emit_step(HyBuilder b, HyBlock *block, const HyPipeline *pipeline, MlirValue stage, void *data) {
  Sweeper *s = data;
  HY_ASSERT(block == s->block);
  s->first_key = hy_linear_add(b.arena, pipeline->moving->lowers[0], 1, pipeline->moving->first);
  if (s->sweep->domain.conditions.count)
    s->points = score_points(&b, s);
  if (narrow_mask(&b, s, false)) { /* A tile that the mask leaves empty is skipped. */
    MlirValue any = hy_i32(&b, 0);
    HY_EACH (word, s->mask)
      any = hy_binary(&b, HY_ARITH_ORI, any, *word);
    b = hy_open_guard(&b, hy_in_any_thread(&b, hy_cmpi(&b, HY_NE, any, hy_i32(&b, 0))));
  }
  compute_of_keys(&b, s);
  compute_scores(&b, s, stage);
  hy_free_earlier_stage(&b, block);
  narrow_mask(&b, s, true);
  if (s->sweep->weighting.sums.count)
    weigh(&b, s);
  HY_EACH (fold, s->sweep->folds)
    if (!is_top(s->sweep, fold))
      join_rows(&b, s, fold, terms_of(&b, s, &(HyFactor){fold->term, fold->guard, HY_MATRIX_TF32, 1}, fold->combiner),
                false);
  HY_EACH (use, pipeline->uses)
    add_product(&b, s, use, stage);
}

/* The sweep */

static HyValues *row_cells(HyBuilder *b, const Sweeper *s, MlirValue first) {
  HyValues *cells = HY_NEW(b->arena, HyValues, 1);
  for (int row = 0; row < hy_rows_of_thread(s->block); row++)
    HY_PUSH(b->arena, cells, hy_cell(b, first));
  return cells;
}

static HyPoint *row_point(HyBuilder *b, HyBlock *block, int row) {
  HyPoint *point = hy_place(b, block, &block->tiling->sides[HY_LEFT], hy_own_row(b, block, row)).point;
  HY_EACH (symbol, block->tiling->row_results) {
    const HyValues *values = hy_map_get(&block->rows, symbol->ptr);
    if (values)
      hy_fix(point, *symbol, values->items[row]);
  }
  return point;
}

/* Every step must begin by awaiting scores, and so must not be skipped. */
static bool can_overlap(const Sweeper *s) {
  const HyPipeline *pipeline = s->tiling->pipeline;
  return hy_lets_warps_drift(s->block, pipeline) && s->tiling->scores.count && !s->tiling->deep.count &&
         !s->sweep->domain.conditions.count && pipeline->uses.count == 1 &&
         pipeline->uses.items[0].product.factors[HY_LEFT].pieces < HY_MOST_PIECES;
}

/* Moves `b` and the block's point into them. */
static void open_rounds(HyBuilder *b, HyBlock *block, const HyRounds *rounds) {
  HY_EACH (run, rounds->runs) {
    HyLinear lower = hy_index_at(b, block->point, run->lower), upper = hy_index_at(b, block->point, run->upper);
    HyLinear variable = hy_open_loop(b, lower, upper, 1);
    block->point = hy_point(b, block->point, NULL);
    hy_fix(block->point, block->a->variables[run->variable], hy_linear_value(b, variable));
  }
  *b = hy_open_guard(b, hy_condition_at(b, block->point, rounds->guard));
}

static void run_rounds(HyBuilder b, Sweeper *s) {
  HyBlock *block = s->block;
  const HyPipeline *pipeline = s->tiling->pipeline;
  HyPoint *outside = block->point;
  open_rounds(&b, block, &s->sweep->rounds);
  for (int row = 0; row < hy_rows_of_thread(block); row++)
    HY_PUSH(b.arena, &s->rows, row_point(&b, block, row));
  hy_open_extent(&b, block, block->point, pipeline->moving);
  HY_EACH (use, s->tiling->scores)
    hy_open_extent(&b, block, block->point, use->staged[HY_LEFT]->depth);
  s->last_lower = hy_extreme_in_tile(&b, block, block->point, s->sweep->keys.lower, true);
  s->first_upper = hy_extreme_in_tile(&b, block, block->point, s->sweep->keys.upper, false);
  s->overlaps = can_overlap(s);
  hy_run_steps(b, block, pipeline, s->overlaps, emit_step, s);
  if (s->overlaps)
    hy_await_cells(&b, block, pipeline, &block->sums);
  block->point = outside;
}

void hy_run_sweep(HyBuilder *b, HyBlock *block, const HySweepTiling *sweep) {
  HyExtent *keys = sweep->pipeline->moving;
  Sweeper s = {block, sweep, sweep->sweep, keys->tile, hy_rows_of_thread(block) * keys->tile / QUAD};
  HY_EACH (fold, s.sweep->folds)
    hy_map_put(b->arena, &s.cells, fold->symbol.ptr,
               row_cells(b, &s, hy_neutral(b, fold->combiner, hy_type(fold->symbol))));
  s.references = *row_cells(b, &s, hy_float(b, mlirF32TypeGet(b->context), -INFINITY));
  HyMap seen = {0};
  HY_EACH (fold, s.sweep->folds)
    find_of_keys(&s, fold->term, &seen);
  HY_EACH (product, s.sweep->products)
    find_of_keys(&s, product->factors[HY_LEFT].value, &seen);
  run_rounds(*b, &s);
  HY_EACH (fold, s.sweep->folds) {
    HyValues values = hy_read_cells(b, *(const HyValues *)hy_map_get(&s.cells, fold->symbol.ptr));
    for (int row = 0; row < values.count; row++)
      values.items[row] = is_top(s.sweep, fold) ? top_from(b, &s, row, values.items[row])
                                                : across_quad(b, fold->combiner, values.items[row]);
    hy_map_put(b->arena, &block->rows, fold->symbol.ptr, hy_copy(b->arena, &values, sizeof values));
  }
}
