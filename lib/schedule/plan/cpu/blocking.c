/* Chooses the sizes of cache tiles, the blocks of inner loops and the operands to copy. arrange.h has the shape. */
#include "schedule/plan/cpu/blocking.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "rewrite/partials.h"
#include "schedule/marks.h"
#include "schedule/plan/cpu/arrange.h"
#include "schedule/plan/cpu/sharing.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"

enum {
  LONGEST_ROW_LINES = 128, /* Of accumulators, which then stay in the first cache. */
  SHORTEST_SHARED_ROW_LINES = 16,
  TRANSPOSED_LINES = 8,
  PIECES_FOR_A_CORE = 8,
};

/* The share of the speed that is lost by halving tiles. */
static const double PRICE_OF_A_CUT = 0.06;

typedef struct Blocking {
  HyArena *arena;
  const HyCpu *cpu;
  const HyProfile *profile;
  HyRegisterTile tile;
  double pieces;
  bool wants_threads;
  HyLevelSet inside;             /* The band's loops that stay inside the tile loops. */
  int64_t sizes[HY_MOST_LEVELS]; /* A tile's iterations for a band loop, a block's for an inner one; 0 for all. */
  HyLevelSet shared;             /* The loops that are cut only for threads. */
  bool packs;
} Blocking;

static HyLevelSet only(int level) {
  return level < 0 ? 0 : UINT64_C(1) << level;
}

static const HyLevel *level_at(const Blocking *k, int level) {
  return &k->profile->levels.items[level];
}

static int64_t granule(const Blocking *k, int level) {
  if (level == k->tile.vector_level)
    return (int64_t)k->tile.lanes * k->tile.vectors;
  if (level == k->tile.column_level)
    return k->tile.columns;
  return level == k->tile.row_level ? k->tile.rows : 1;
}

/* In bytes. */
static double lines(const Blocking *k, int count) {
  return (double)count * k->cpu->line_bytes;
}

static double lane_bytes(const Blocking *k) {
  return level_at(k, k->tile.vector_level)->widest_bits / 8.0;
}

/* Known well enough, as those of a loop over a tile or a triangle are. */
static bool has_known_trips(const Blocking *k, int level) {
  return (double)hy_most_trips(k->arena, level_at(k, level)->loop) <= 4 * level_at(k, level)->trips;
}

static bool can_be_cut(const Blocking *k, int level) {
  MlirOperation loop = level_at(k, level)->loop;
  HyBounds bounds = hy_bounds(k->arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && hy_has_modest_bounds(k->arena, loop);
}

static double extent(const Blocking *k, int level) {
  return k->sizes[level] ? fmin((double)k->sizes[level], level_at(k, level)->trips) : level_at(k, level)->trips;
}

/* What a temporary must have room for, however wrong a guess is. */
static double greatest_extent(const Blocking *k, int level) {
  return k->sizes[level] ? (double)k->sizes[level] : (double)hy_most_trips(k->arena, level_at(k, level)->loop);
}

static double tile_count(const Blocking *k, int level) {
  return ceil(level_at(k, level)->trips / extent(k, level));
}

/* Tiles of at most about `most` iterations, as even as the register tile allows. */
static void limit(Blocking *k, int level, double most) {
  int64_t unit = granule(k, level);
  double trips = level_at(k, level)->trips;
  int64_t size = hy_max((int64_t)fmin(most, 1e15) / unit, 1) * unit;
  if (!can_be_cut(k, level) || (k->sizes[level] && k->sizes[level] <= size) ||
      hy_most_trips(k->arena, level_at(k, level)->loop) <= size)
    return;
  if (!has_known_trips(k, level))
    k->sizes[level] = size;
  else if ((double)size < trips)
    k->sizes[level] = hy_round_up((int64_t)ceil(trips / ceil(trips / (double)size)), unit);
}

static double count_pieces(const Blocking *k) {
  double pieces = k->pieces;
  for (int level = 0; level < k->profile->band; level++)
    pieces *= hy_has_level(k->inside, level) ? tile_count(k, level) : level_at(k, level)->trips;
  return pieces;
}

static bool is_shared_out(const Blocking *k) {
  return !k->wants_threads || hy_shares_evenly(k->cpu, count_pieces(k));
}

/* The share of the cores' time that the tiles fill. */
static double evenness(const Blocking *k, int level) {
  double pieces = count_pieces(k);
  double filled = level_at(k, level)->trips / (extent(k, level) * tile_count(k, level));
  if (pieces >= PIECES_FOR_A_CORE * k->cpu->cores)
    filled = 1;
  return filled * pieces / (ceil(pieces / k->cpu->cores) * k->cpu->cores);
}

/* Cuts a loop into a few tiles, of at least `least` iterations, that keep the cores evenly busy. */
static void cut_for_threads(Blocking *k, int level, double least) {
  double trips = level_at(k, level)->trips;
  if ((is_shared_out(k) && (has_known_trips(k, level) || count_pieces(k) > PIECES_FOR_A_CORE)))
    return;
  k->shared |= k->sizes[level] ? 0 : only(level);
  if (!has_known_trips(k, level)) {
    limit(k, level, fmax(least, trips / 16));
    return;
  }
  Blocking trial = *k;
  double best = evenness(k, level);
  int fewest = (int)fmin(tile_count(k, level), INT32_MAX / 2);
  for (int parts = fewest + 1; trips / parts >= least && parts <= 4 * PIECES_FOR_A_CORE * k->cpu->cores; parts++) {
    limit(&trial, level, (double)hy_round_up((int64_t)ceil(trips / parts), granule(k, level)));
    double score = evenness(&trial, level) - (PRICE_OF_A_CUT * log2(tile_count(&trial, level) / fewest));
    if (score > best) {
      best = score;
      k->sizes[level] = trial.sizes[level];
    }
  }
}

/* An inner loop that stands directly in the band's body, and can run in blocks outside it. */
static bool is_blockable(const Blocking *k, int level) {
  const HyLevel *own = level_at(k, level);
  return level >= k->profile->band && own->parent == k->profile->band - 1 && !own->bounds_follow &&
         hy_parent(own->loop).ptr == level_at(k, own->parent)->loop.ptr && can_be_cut(k, level) &&
         !hy_bounds_inside(hy_bounds(k->arena, own->loop), level_at(k, 0)->loop);
}

static int top_inner_level(const Blocking *k, const HyWork *work) {
  return __builtin_ctzll(work->around >> k->profile->band) + k->profile->band;
}

static double inner_stride_bytes(const HyWork *work) {
  return fabs(work->strides[work->level]) * work->bytes;
}

/* A copy helps unless the panel is dense already, or is a sliding window, which copying would only enlarge. */
static bool panel_wants_packing(const Blocking *k, const HyWork *work) {
  int vector = k->tile.vector_level;
  if (!work->copyable)
    return false;
  if (work->strides[vector] != 1 || work->copied_weight > 0)
    return true;
  return inner_stride_bytes(work) > lines(k, 4);
}

static bool is_panel(const Blocking *k, const HyWork *work) {
  HyLevelSet reusing = k->inside & ~only(k->tile.vector_level);
  return work->is_access && !work->access.writes && !work->lead && work->level >= k->profile->band &&
         hy_has_level(work->follows, k->tile.vector_level) && !(work->follows & reusing);
}

/* The bytes of all panels for one iteration of the vector loop. */
static double column_bytes(const Blocking *k) {
  double bytes = 0;
  HY_EACH (work, k->profile->work) {
    double own = is_panel(k, work) ? fmax(work->copied_bytes, lane_bytes(k)) : 0;
    for (int level = k->profile->band; own > 0 && level < k->profile->levels.count; level++)
      own *= hy_has_level(work->follows & work->around, level) ? extent(k, level) : 1;
    bytes += own;
  }
  return bytes;
}

/* Keeps a panel in the second cache while the loops that reuse it run. False if there is none. */
static bool block_for_reuse(Blocking *k) {
  int vector = k->tile.vector_level;
  const HyWork *panel = NULL;
  bool packs_rows = false;
  HY_EACH (work, k->profile->work) {
    HyLevelSet reusing = hy_reusing_levels(k->profile, work);
    if (!panel && hy_is_reused_panel(k->profile, work, vector) &&
        (k->tile.row_level < 0 || hy_has_level(reusing, k->tile.row_level)))
      panel = work;
    packs_rows |= hy_is_packed_for_rows(k->profile, work, k->tile);
  }
  if (!panel)
    return false;
  k->inside |= hy_reusing_levels(k->profile, panel);
  k->packs = true;
  double room = (double)k->cpu->l2_bytes / 2;
  /* A square panel weighs the trips of the accumulators to memory against those of the rows. */
  double width = fmax(sqrt(room / lane_bytes(k)) / (packs_rows ? 1 : 2), (double)granule(k, vector));
  width = fmin(width, level_at(k, vector)->trips);
  int depth = top_inner_level(k, panel);
  if (is_blockable(k, depth) && column_bytes(k) * width * (has_known_trips(k, depth) ? 0.4 : 1) > room)
    limit(k, depth, level_at(k, depth)->trips * room / (column_bytes(k) * width));
  limit(k, vector, room / column_bytes(k));
  /* Between blocks the accumulators wait in the third cache. */
  double rows =
      k->sizes[depth] ? (double)k->cpu->l3_bytes / 2 / (greatest_extent(k, vector) * lane_bytes(k)) : INFINITY;
  for (int level = k->profile->band - 1; level >= 0; level--)
    if (level != vector && hy_has_level(k->inside, level) && rows < INFINITY) {
      limit(k, level, has_known_trips(k, level) ? rows : fmin(rows, level_at(k, level)->trips));
      rows /= greatest_extent(k, level);
    }
  for (int level = 0; level < k->profile->band; level++)
    if (level != vector && hy_has_level(k->inside, level))
      cut_for_threads(k, level,
                      level != k->tile.row_level ? 1 : k->tile.rows * (has_known_trips(k, level) ? 4.0 : 32.0));
  cut_for_threads(k, vector, (double)granule(k, vector));
  return true;
}

static bool walks_down_columns(const Blocking *k, const HyWork *work) {
  int vector = k->tile.vector_level;
  if (!work->is_access || work->level < k->profile->band || !hy_has_level(work->follows, vector))
    return false;
  double row = level_at(k, vector)->trips * work->bytes;
  return fabs(work->strides[vector]) <= 2 && work->strides[work->level] < hy_scattered &&
         inner_stride_bytes(work) >= row && row > lines(k, 4) &&
         level_at(k, vector)->trips > (double)granule(k, vector) && work->tensor_bytes > (double)k->cpu->l1_bytes;
}

/* An inner loop that walks down the columns of a large tensor takes a few rows at a time, so memory is read in order.
 * One that reduces is also blocked if threads have nothing else to share. */
static bool block_for_streaming(Blocking *k) {
  int vector = k->tile.vector_level;
  bool blocked = false;
  HY_EACH (work, k->profile->work)
    if (walks_down_columns(k, work) && is_blockable(k, top_inner_level(k, work))) {
      int depth = top_inner_level(k, work);
      double deeper = hy_trips_of(k->profile, work->around & ~level_at(k, depth)->around);
      limit(k, depth, fmax(1, k->cpu->streams * (k->tile.rows > 2 ? 2 : 1) / deeper));
      blocked |= k->sizes[depth] > 0;
      k->inside |= k->sizes[depth] ? hy_reusing_levels(k->profile, work) : 0;
    }
  double rows = hy_trips_of(k->profile, k->inside & ~only(vector));
  if (blocked) {
    limit(k, vector, fmax(lines(k, LONGEST_ROW_LINES) / rows, lines(k, SHORTEST_SHARED_ROW_LINES)) / lane_bytes(k));
    for (int level = 0; level < k->profile->band; level++)
      if (level != vector && hy_has_level(k->inside, level))
        limit(k, level, 2.0 * k->cpu->streams);
  }
  int depth = k->profile->band;
  HyDependences dependences = {0};
  if (depth < k->profile->levels.count && is_blockable(k, depth) &&
      level_at(k, depth)->trips >= 4 * k->cpu->streams * k->cpu->cores)
    dependences = hy_dependences(k->arena, level_at(k, depth)->loop, level_at(k, depth)->loop);
  bool reduces = dependences.carry == HY_REDUCING;
  bool shares_rows = reduces && (has_known_trips(k, vector) || (blocked && hy_reduces_to_scalars(&dependences))) &&
                     count_pieces(k) < k->cpu->cores &&
                     level_at(k, vector)->trips * lane_bytes(k) <
                         (blocked ? 3 * k->cpu->cores : 2) * lines(k, SHORTEST_SHARED_ROW_LINES);
  if (shares_rows && !is_shared_out(k) && !k->sizes[depth]) {
    limit(k, depth, level_at(k, depth)->trips / (2 * PIECES_FOR_A_CORE * k->cpu->cores));
    return true;
  }
  if (blocked && !shares_rows)
    cut_for_threads(k, vector, (reduces ? lines(k, SHORTEST_SHARED_ROW_LINES) : lines(k, 1)) / lane_bytes(k));
  return blocked;
}

/* Where one tensor runs along the vector loop and another along a different loop, both are tiled. */
static void block_for_transposing(Blocking *k) {
  int vector = k->tile.vector_level;
  HY_EACH (work, k->profile->work)
    for (int level = 0; work->is_access && level < k->profile->band; level++)
      if (level != vector && work->level < k->profile->band && fabs(work->strides[level]) == 1 &&
          fabs(work->strides[vector]) * work->bytes >= lines(k, 1) && work->strides[vector] < hy_scattered &&
          work->tensor_bytes > (double)k->cpu->l1_bytes) {
        k->inside |= only(level);
        limit(k, level, lines(k, TRANSPOSED_LINES) / work->bytes);
        limit(k, vector, lines(k, TRANSPOSED_LINES) / work->bytes);
      }
}

static void choose_packing(const Blocking *k, HyArrangement *arrangement) {
  int inside = __builtin_popcountll(k->inside);
  HY_EACH (work, k->profile->work) {
    int inner = __builtin_popcountll(work->around >> k->profile->band);
    /* The vector loop becomes two: one over register tiles, and one within. */
    int distance = is_panel(k, work) && panel_wants_packing(k, work)  ? inner + inside + 1
                   : hy_is_packed_for_rows(k->profile, work, k->tile) ? inner + 2
                                                                      : 0;
    if (distance)
      HY_PUSH(k->arena, &arrangement->copies,
              (HyCopy){work->access.tensor, mlirOperationGetLocation(work->access.op), distance});
  }
}

/* Of the rows and the columns, the loop that walks the smaller operand stays in cache while the other goes by. */
static void keep_smaller_operand_inside(Blocking *k) {
  bool rows_are_fewer = level_at(k, k->tile.row_level)->trips <= level_at(k, k->tile.column_level)->trips;
  int inner = rows_are_fewer ? k->tile.row_level : k->tile.column_level;
  int outer = k->tile.row_level + k->tile.column_level - inner;
  k->inside = only(inner) | only(outer);
  k->shared |= only(outer);
  limit(k, outer, (double)granule(k, outer));
  double row_bytes = lane_bytes(k) * hy_trips_of(k->profile, level_at(k, k->tile.vector_level)->around >>
                                                                 k->profile->band << k->profile->band);
  limit(k, inner, (double)k->cpu->l2_bytes / 2 / row_bytes);
}

static void choose_sizes(Blocking *k) {
  int vector = k->tile.vector_level;
  bool in_band = vector >= 0 && vector < k->profile->band;
  if (in_band && (block_for_reuse(k) || block_for_streaming(k)))
    return;
  if (in_band)
    block_for_transposing(k);
  if (k->tile.columns > 1) {
    keep_smaller_operand_inside(k);
    return;
  }
  int rows = k->tile.row_level;
  if (rows >= 0 && !k->sizes[rows] && (only(k->profile->band) - 1) >> rows & ~k->inside >> rows) {
    k->shared |= only(rows); /* The loops that had stood inside the rows keep their order in memory. */
    limit(k, rows, k->tile.rows);
  }
  for (int level = 0; level < k->profile->band; level++)
    if (hy_has_level(k->inside, level) && level != vector)
      cut_for_threads(k, level, (double)granule(k, level));
  if (in_band)
    cut_for_threads(k, vector,
                    (double)hy_max(granule(k, vector), k->profile->levels.count > k->profile->band ? 1 : 512));
}

/* A reduction with no free loop around it is cut so that threads can share it. */
static void share_reduction(Blocking *k) {
  double trips = has_known_trips(k, 0) ? level_at(k, 0)->trips : 4096.0 * PIECES_FOR_A_CORE * k->cpu->cores;
  if (!hy_shares_evenly(k->cpu, k->pieces) && (k->wants_threads || !has_known_trips(k, 0)))
    limit(k, 0, trips / (2 * PIECES_FOR_A_CORE * k->cpu->cores));
  if (k->sizes[0])
    hy_propose_split(k->arena, level_at(k, 0)->loop, k->sizes[0]);
}

/* False if a step was refused. Marks that a given schedule has made are left as they are. */
static bool propose_tile(const Blocking *k) {
  HyRegisterTile tile = k->tile;
  const struct {
    const HyStepKind *step;
    const char *mark;
    int level, count;
  } wishes[] = {{&hy_vectorize_step, HY_LANES, tile.vector_level, tile.lanes},
                {&hy_jam_step, HY_COPIES, tile.vector_level, tile.vectors},
                {&hy_jam_step, HY_COPIES, tile.row_level, tile.rows},
                {&hy_jam_step, HY_COPIES, tile.column_level, tile.columns}};
  for (int i = 0; i < HY_COUNT(wishes); i++) {
    MlirOperation loop = wishes[i].count > 1 ? level_at(k, wishes[i].level)->loop : HY_NO_OP;
    if (loop.ptr && !hy_has_attr(loop, wishes[i].mark) &&
        !hy_propose_count(k->arena, wishes[i].step, loop, wishes[i].count))
      return false;
  }
  HY_EACH (work, k->profile->work)
    if (hy_is_transposed_by_unrolling(k->profile, work, tile) &&
        !hy_has_attr(level_at(k, work->level)->loop, HY_UNROLL))
      hy_propose_count(k->arena, &hy_unroll_step, level_at(k, work->level)->loop, tile.lanes);
  return true;
}

void hy_block_band(HyArena *arena, const HyCpu *cpu, const HyPlan *plan, double pieces) {
  HyRegisterTile tile = plan->tile;
  Blocking k = {arena, cpu, &plan->profile, tile, pieces, plan->cycles > cpu->work_for_a_thread / 2};
  if (!propose_tile(&k) || hy_has_attr(plan->top, HY_THREADS))
    return;
  if (!plan->profile.band) {
    if (plan->shareable)
      share_reduction(&k);
    return;
  }
  k.inside = (only(tile.vector_level) | only(tile.row_level)) & (only(plan->profile.band) - 1);
  choose_sizes(&k);
  HyArrangement arrangement = {&plan->profile, tile, k.inside, k.shared, k.sizes, k.packs};
  if (k.packs && can_be_cut(&k, tile.vector_level))
    choose_packing(&k, &arrangement);
  hy_arrange(arena, &arrangement);
}
