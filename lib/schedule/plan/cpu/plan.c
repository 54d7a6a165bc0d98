#include "schedule/plan/cpu/plan.h"

#include "analysis/estimate.h"
#include "analysis/prefix.h"
#include "analysis/variation.h"
#include "ir/diagnostics.h"
#include "rewrite/partials.h"
#include "schedule/apply.h"
#include "schedule/marks.h"
#include "support/numbers.h"

#include <math.h>
#include <stdlib.h>

/* Larger code takes longer to compile, so each copy must earn its place. */
enum { MOST_TILE_OPERATIONS = 1000, LONGEST_BAND = 10 };
static const double PRICE_OF_A_COPY = 0.002, CYCLES_FOR_AN_OPERATION_COMPILED = 1;

static const HyRegisterTile NO_TILE = {HY_NO_LEVEL, HY_NO_LEVEL, 1, 1, 1, HY_NO_LEVEL, 1};

typedef struct Candidate {
  HyRegisterTile tile;
  double cycles;
  int number;
} Candidate;

typedef struct Search {
  HyArena *arena;
  const HyCpu *cpu;
  HyPlan *plan;
  HyRegisterTile given; /* As much of a tile as the loops are marked with already. */
  HY_LIST(Candidate) candidates;
} Search;

/* The leading loops of the perfect nest that are free to move and have bounds from outside it. */
static int measure_band(HyArena *arena, MlirOperation top) {
  int band = 0;
  for (MlirOperation loop = top; loop.ptr && band < LONGEST_BAND; loop = hy_only_child(loop), band++) {
    HyBounds bounds = hy_bounds(arena, loop);
    if (bounds.step != 1 || hy_bounds_inside(bounds, top) || !hy_is_independent(arena, loop, top))
      break;
  }
  return band;
}

static HyRegisterTile marked_tile(const HyProfile *profile) {
  HyRegisterTile tile = NO_TILE;
  for (int level = 0; level < profile->levels.count; level++) {
    MlirOperation loop = profile->levels.items[level].loop;
    if (hy_marked_lanes(loop) > 1) {
      tile.vector_level = level;
      tile.lanes = hy_marked_lanes(loop);
      tile.vectors = hy_marked_copies(loop);
    } else if (hy_marked_copies(loop) > 1) {
      tile.row_level = level;
      tile.rows = hy_marked_copies(loop);
    }
  }
  return tile;
}

/* Gives the tile the numbers that are marked. False if it has other loops than the marked ones. */
static bool follow_marks(HyRegisterTile given, HyRegisterTile *tile) {
  tile->lanes = given.lanes > 1 ? given.lanes : tile->lanes;
  tile->vectors = given.vectors > 1 ? given.vectors : tile->vectors;
  tile->rows = given.rows > 1 ? given.rows : tile->rows;
  return (given.vector_level < 0 || given.vector_level == tile->vector_level) &&
         (given.row_level < 0 || given.row_level == tile->row_level);
}

static void consider(Search *search, HyRegisterTile tile) {
  const HyProfile *profile = &search->plan->profile;
  if (!follow_marks(search->given, &tile))
    return;
  int copies = tile.vectors * tile.rows * tile.columns;
  bool is_given = tile.vectors == search->given.vectors && tile.rows == search->given.rows;
  if (copies > 1 && !is_given && copies * profile->operations > MOST_TILE_OPERATIONS)
    return;
  double price = PRICE_OF_A_COPY * (profile->levels.count > profile->band ? 1 : 5);
  double cycles = (hy_nest_cycles(search->cpu, profile, tile) * (1 + (price * copies))) +
                  (CYCLES_FOR_AN_OPERATION_COMPILED * (copies - 1) * profile->operations);
  HY_PUSH(search->arena, &search->candidates, (Candidate){tile, cycles, search->candidates.count});
}

static int compare_candidates(const void *first, const void *second) {
  const Candidate *a = first;
  const Candidate *b = second;
  return a->cycles != b->cycles ? (a->cycles < b->cycles ? -1 : 1) : a->number - b->number;
}

/* True if lanes along the level leave an inner loop at different times. */
static bool leaves_apart(const HyProfile *profile, int level) {
  return hy_has_level(profile->irregular, level);
}

/* Separate vectors would then go through that loop one after another, so they are joined into a long one. */
static HyRegisterTile in_step(const Search *search, HyRegisterTile tile) {
  if (leaves_apart(&search->plan->profile, tile.vector_level) && search->given.vector_level < 0) {
    tile.lanes *= tile.vectors;
    tile.vectors = 1;
  }
  return tile;
}

/* Takes the cheapest tile, or the one of the rank that a tuner asks for, if a tile beats the plans for the loops
 * inside. */
static void choose(Search *search) {
  HyPlan *plan = search->plan;
  int band = plan->profile.band ? plan->profile.band : 1;
  bool is_marked = (search->given.vector_level >= 0 && search->given.vector_level < band) ||
                   (search->given.row_level >= 0 && search->given.row_level < band);
  plan->inner = is_marked ? (HyPlans){0} : plan->inner;
  if (!search->candidates.count)
    return;
  Candidate *ranked = search->candidates.items;
  qsort(ranked, (size_t)search->candidates.count, sizeof *ranked, compare_candidates);
  int64_t rank = hy_int_attr(hy_enclosing(plan->top, HY_BUILTIN_MODULE), HY_ATTR_CANDIDATE, 0);
  rank = hy_min(hy_max(rank, 0), search->candidates.count - 1);
  if (is_marked || ranked[0].cycles < plan->cycles) {
    plan->tile = in_step(search, ranked[rank].tile);
    plan->cycles = ranked[0].cycles;
    plan->inner = (HyPlans){0};
  }
}

/* Rows go through inner loops and branches together, except for those that vector masks replace or that only
 * accumulate. */
static bool can_be_rows(const HyProfile *profile, int level, int vector_level) {
  bool has_lanes_outside = vector_level >= 0 && vector_level < profile->band;
  return level != vector_level && !hy_has_level(has_lanes_outside ? profile->irregular : profile->bounded, level) &&
         (!hy_has_level(profile->parted, level) || hy_has_level(profile->divergent, vector_level));
}

/* With lanes along a sum, both operands of a product can be shared: one by the rows, and the other by columns. */
static void consider_columns(Search *search, HyRegisterTile tile) {
  const HyProfile *profile = &search->plan->profile;
  consider(search, tile);
  if (tile.vector_level < profile->band || tile.vectors > 1 || search->given.row_level >= 0)
    return;
  for (tile.column_level = 0; tile.column_level < profile->band; tile.column_level++)
    for (tile.columns = 2; tile.columns <= tile.rows && tile.columns * tile.rows < search->cpu->vector_registers &&
                           tile.columns <= profile->levels.items[tile.column_level].trips;
         tile.columns++)
      if (tile.column_level != tile.row_level && can_be_rows(profile, tile.column_level, tile.vector_level))
        consider(search, tile);
}

static void consider_shapes(Search *search, int vector_level, int lanes, bool reduces) {
  static const int widths[] = {1, 2, 4, 8, 3, 6};
  static const int heights[] = {2, 3, 4, 5, 6, 7, 8, 12, 14, 16};
  const HyProfile *profile = &search->plan->profile;
  int most = search->cpu->vector_registers;
  /* Partial results are merged pairwise, and joined vectors are lanes, so each needs a power of two. */
  int width_count = leaves_apart(profile, vector_level) ? 3 : reduces ? 4 : HY_COUNT(widths);
  for (int i = 0; i < (vector_level < 0 || profile->is_scan ? 1 : width_count); i++) {
    HyRegisterTile tile = {vector_level, HY_NO_LEVEL, lanes, widths[i], 1, HY_NO_LEVEL, 1};
    if (tile.vectors > most || (i && tile.vectors * lanes > profile->levels.items[vector_level].trips))
      continue;
    if (vector_level >= 0)
      consider(search, tile);
    for (tile.row_level = 0; tile.row_level < profile->band; tile.row_level++)
      for (int j = 0; j < HY_COUNT(heights) && can_be_rows(profile, tile.row_level, vector_level); j++) {
        tile.rows = heights[j];
        if (tile.rows * tile.vectors <= most && tile.rows <= profile->levels.items[tile.row_level].trips)
          consider_columns(search, tile);
      }
  }
}

static void consider_vector_loop(Search *search, int level, bool reduces) {
  const HyProfile *profile = &search->plan->profile;
  const HyLevel *own = &profile->levels.items[level];
  const char *obstacle = hy_vector_obstacle(search->arena, own->loop);
  if (obstacle) {
    hy_remark(own->loop, "reason", "it is not vectorised, since %s", obstacle);
    return;
  }
  int lanes = search->cpu->vector_bits / own->widest_bits;
  while (reduces && lanes > 2 && lanes > own->trips)
    lanes /= 2;
  consider_shapes(search, level, lanes, reduces);
}

/* The band stays scalar, and each loop inside it has a plan of its own. */
static void plan_inside(Search *search, MlirOperation innermost) {
  HyPlan *plan = search->plan;
  HyOps children = hy_child_loops(search->arena, innermost);
  double trips = fmax(1, hy_typical_trips(search->arena, innermost));
  double cycles = hy_typical_work(search->arena, innermost) / trips;
  HY_EACH (child, children)
    cycles -= hy_typical_work(search->arena, *child);
  cycles = fmax(cycles, 0) / 2 + 1;
  HY_EACH (child, children) {
    HY_PUSH(search->arena, &plan->inner, hy_plan(search->arena, search->cpu, *child));
    cycles += plan->inner.items[plan->inner.count - 1]->cycles;
  }
  plan->cycles = cycles * trips * hy_typical_executions(search->arena, innermost, plan->top);
}

/* The level that an inner plan vectorises, if the nest is one chain of loops down to it. */
static int inner_vector_level(const HyPlan *plan) {
  const HyPlan *inner = plan;
  while (inner->inner.count == 1)
    inner = inner->inner.items[0];
  const HyProfile *profile = &plan->profile;
  int last = profile->levels.count - 1;
  if (inner == plan || inner->profile.is_scan || inner->tile.vector_level < 0 || inner->tile.row_level >= 0)
    return HY_NO_LEVEL;
  return inner->profile.levels.items[inner->tile.vector_level].loop.ptr == profile->levels.items[last].loop.ptr
             ? last
             : HY_NO_LEVEL;
}

const HyPlan *hy_plan(HyArena *arena, const HyCpu *cpu, MlirOperation top) {
  HyPlan *plan = hy_copy(arena, &(HyPlan){.top = top, .tile = NO_TILE}, sizeof(HyPlan));
  Search search = {arena, cpu, plan};
  int band = measure_band(arena, top);
  HyDependences dependences = band ? (HyDependences){0} : hy_dependences(arena, top, top);
  plan->shareable = dependences.carry != HY_SEQUENTIAL;
  plan_inside(&search, hy_perfect_nest(arena, top).items[band ? band - 1 : 0]);
  if (!hy_profile(arena, cpu, top, band, &plan->profile)) {
    plan->profile = (HyProfile){0};
    return plan;
  }
  search.given = marked_tile(&plan->profile);
  if (!plan->inner.count)
    plan->cycles = hy_nest_cycles(cpu, &plan->profile, NO_TILE);
  int inner_level = band ? inner_vector_level(plan) : HY_NO_LEVEL;
  bool all_scalar = true;
  HY_EACH (inner, plan->inner)
    all_scalar &= !(*inner)->inner.count && (*inner)->tile.vector_level < 0;
  if (inner_level >= 0)
    consider_vector_loop(&search, inner_level, true);
  if (plan->inner.count && all_scalar)
    consider_shapes(&search, HY_NO_LEVEL, 1, false);
  for (int level = band - 1; level >= 0; level--)
    consider_vector_loop(&search, level, false);
  plan->profile.is_scan = dependences.carry == HY_SEQUENTIAL && hy_find_prefixes(arena, top).count;
  if (plan->profile.is_scan || (!band && hy_reduces_to_scalars(&dependences)))
    consider_vector_loop(&search, 0, true);
  choose(&search);
  return plan;
}
