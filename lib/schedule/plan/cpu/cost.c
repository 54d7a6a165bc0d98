#include "schedule/plan/cpu/cost.h"

#include "analysis/estimate.h"
#include "target/dots.h"

#include <math.h>

static const double PRICE_OF_A_STREAM = 0.2, SLOTS_FOR_A_LINE = 2;
/* Lines that lie a multiple of this apart fall into an eighth of the first cache's sets, or fewer. */
static const double CROWDING_BYTES = 512;
static const double WAIT_FOR_A_DOUBLING = 0.15; /* Of the lanes, as a share of a loop's trips. */
static const double MASK_LATENCY = 20, GATHER_LATENCY = 60;
static const int MOST_UNROLLED_OPERATIONS = 1000;

typedef struct Load {
  double arithmetic, memory;
  double streamed, cached; /* Bytes from memory, and vectors from the second cache. */
  double stalls;           /* Cycles that nothing overlaps. */
  double held;             /* Registers for operands that all rows share. */
  int gathers;
  bool needs_temporary;
} Load;

typedef struct Pricing {
  const HyCpu *cpu;
  const HyProfile *profile;
  HyRegisterTile tile;
} Pricing;

bool hy_is_reused_panel(const HyProfile *profile, const HyWork *work, int vector_level) {
  return work->is_access && !work->access.writes && vector_level < profile->band && work->level >= profile->band &&
         hy_has_level(work->follows, vector_level) &&
         hy_trips_of(profile, hy_reusing_levels(profile, work)) >= profile->cpu->least_reuse;
}

bool hy_is_packed_for_rows(const HyProfile *profile, const HyWork *work, HyRegisterTile tile) {
  enum { FEWEST_TILES = 6, DEAR = 3, FAR_LINES = 4 };
  if (!work->copyable || tile.vector_level < 0 || tile.vector_level >= profile->band ||
      hy_has_level(work->follows, tile.vector_level) || !hy_has_level(work->follows, tile.row_level))
    return false;
  bool is_far = fabs(work->strides[work->level]) * work->bytes > FAR_LINES * profile->cpu->line_bytes;
  return work->copied_weight >= DEAR ||
         (profile->levels.items[tile.vector_level].trips >= FEWEST_TILES * tile.lanes * tile.vectors &&
          (work->copied_weight > 0 || is_far));
}

/* How much of the work that goes into a copy is left in each iteration. */
static double share_after_packing(const Pricing *p, const HyWork *lead) {
  HyRegisterTile tile = p->tile;
  if (tile.vector_level >= 0 && hy_is_reused_panel(p->profile, lead, tile.vector_level))
    return 2 * tile.rows / hy_trips_of(p->profile, hy_reusing_levels(p->profile, lead));
  if (!hy_is_packed_for_rows(p->profile, lead, tile))
    return 1;
  double in_lanes = fabs(lead->strides[lead->level]) <= HY_MOST_PARTS ? tile.lanes : 1;
  return 2 * tile.lanes * tile.vectors / p->profile->levels.items[tile.vector_level].trips / in_lanes;
}

bool hy_is_transposed_by_unrolling(const HyProfile *profile, const HyWork *work, HyRegisterTile tile) {
  if (!work->is_access || tile.vector_level < 0 || tile.vector_level >= profile->band || work->level < profile->band ||
      tile.vectors * tile.rows > 1 || profile->operations * tile.lanes > MOST_UNROLLED_OPERATIONS)
    return false;
  double stride = fabs(work->strides[tile.vector_level]);
  bool innermost =
      work->level + 1 == profile->levels.count || profile->levels.items[work->level + 1].parent != work->level;
  return innermost && fabs(work->strides[work->level]) == 1 && stride > 4 && stride < hy_scattered &&
         !(work->copyable && hy_is_reused_panel(profile, work, tile.vector_level));
}

/* The shuffles and memory operations for one vector. */
static void price_lanes(const Pricing *p, const HyWork *work, double copies, Load *load) {
  HyRegisterTile tile = p->tile;
  double stride = fabs(work->strides[tile.vector_level]);
  double slots = work->access.writes ? 2 : 1;
  double shuffles = tile.lanes / 2.0;
  double accesses = tile.lanes;
  if (stride == 1) {
    shuffles = work->strides[tile.vector_level] < 0;
    accesses = 1;
  } else if (stride > 1 && stride <= 4 && (!work->access.writes || p->cpu->vector_bits >= 512)) {
    shuffles = accesses = stride;
  } else if (hy_is_transposed_by_unrolling(p->profile, work, tile) ||
             (tile.row_level >= 0 && fabs(work->strides[tile.row_level]) == 1 && tile.rows % tile.lanes == 0 &&
              stride < hy_scattered)) {
    shuffles = log2(tile.lanes);
    accesses = 1;
  }
  if (work->copyable && hy_is_reused_panel(p->profile, work, tile.vector_level)) {
    double share = tile.rows / hy_trips_of(p->profile, hy_reusing_levels(p->profile, work));
    double packing = stride == 1 ? 2 : tile.lanes; /* It is not overlapped with the arithmetic. */
    load->arithmetic += copies * share * packing * p->cpu->rates.arithmetic;
    load->memory += copies;
    return;
  }
  load->arithmetic += copies * shuffles * (stride >= hy_scattered ? 2 : 1);
  load->memory += copies * accesses * slots;
  load->gathers += stride >= hy_scattered && !work->access.writes;
  if (stride >= hy_scattered && work->access.writes)
    load->stalls += copies * tile.lanes * p->cpu->rates.scattered_store;
}

/* The cache lines that one iteration brings in for the rows. Neighbouring rows share them. */
static double new_lines(const Pricing *p, const HyWork *work) {
  double bytes = work->bytes;
  double lines =
      1 + ((p->tile.rows - 1) * fmin(1, fabs(work->strides[p->tile.row_level]) * bytes / p->cpu->line_bytes));
  if (work->level < p->profile->band)
    return lines / 4;
  double step = fabs(work->strides[work->level]) * bytes / p->cpu->line_bytes;
  return lines * fmin(1, step + (1 / p->profile->levels.items[work->level].trips));
}

/* The cycles for the lines that a register tile visits, if each lane has its own. Where they crowd into a few sets, the
 * next visit finds none of them, so each should use them whole. */
static double line_stalls(const Pricing *p, const HyWork *work) {
  HyRegisterTile tile = p->tile;
  double bytes = work->bytes;
  double stride = fabs(work->strides[tile.vector_level]);
  if (stride * bytes < p->cpu->line_bytes || stride >= hy_scattered || work->tensor_bytes <= (double)p->cpu->l1_bytes ||
      hy_is_transposed_by_unrolling(p->profile, work, tile) ||
      (work->copyable && hy_is_reused_panel(p->profile, work, tile.vector_level)))
    return 0;
  double row_bytes = hy_has_level(work->follows, tile.row_level) ? fabs(work->strides[tile.row_level]) * bytes : 0;
  double lanes = tile.lanes * tile.vectors;
  double lines = lanes * fmax(1, tile.rows * fmin(1, row_bytes / p->cpu->line_bytes));
  uint64_t apart = (uint64_t)(stride * bytes);
  double period = (double)(apart & -apart);
  double visit =
      work->level < p->profile->band ? p->cpu->rates.line_visits[0] : 0; /* An inner loop stays on its lines. */
  if (period >= CROWDING_BYTES)
    visit = p->cpu->rates.line_visits[1];
  if (period >= CROWDING_BYTES && lanes * period >= (double)p->cpu->l2_bytes)
    visit = p->cpu->rates.line_visits[2];
  return lines * visit * (work->access.writes ? 2 : 1);
}

/* Lanes along an inner loop get no cache tiles, so what the top loop reuses is then read from memory again. */
static bool is_reused_in_cache(const Pricing *p, const HyWork *work) {
  HyLevelSet reusing = work->around & ~work->follows;
  return p->tile.vector_level >= p->profile->band && p->profile->band ? reusing > 1 : reusing != 0;
}

static void price_work(const Pricing *p, const HyWork *work, Load *load) {
  HyRegisterTile tile = p->tile;
  bool vector = hy_has_level(work->follows & work->around, tile.vector_level);
  bool row = hy_has_level(work->follows, tile.row_level);
  int columns = hy_has_level(work->follows, tile.column_level) ? tile.columns : 1;
  double copies = (vector ? tile.vectors : 1) * (row ? tile.rows : 1) * columns;
  if (row && hy_has_level(work->repeated, tile.row_level)) /* Only the last row's is new. */
    copies /= tile.rows;
  double share = work->lead ? share_after_packing(p, work->lead) : 1;
  if (share < 1) {
    load->arithmetic += copies * work->weight * share;
    return;
  }
  load->held += work->is_common_term ? copies : 0;
  if (work->masked_by && !hy_has_level(work->masked_by, tile.vector_level))
    return;
  if (!work->is_access) {
    bool is_call = !vector && work->weight > 12;
    load->arithmetic += copies * (work->weight + (is_call ? p->cpu->rates.call : 0));
    load->needs_temporary |= work->needs_register && vector;
    return;
  }
  if (vector) {
    price_lanes(p, work, copies, load);
    load->stalls += line_stalls(p, work);
  } else {
    load->memory += copies * (work->access.writes ? 2 : 1);
    load->stalls += hy_is_packed_for_rows(p->profile, work, tile)
                        ? copies * work->bytes / p->cpu->rates.streamed_bytes * tile.lanes * tile.vectors /
                              p->profile->levels.items[tile.vector_level].trips
                        : 0;
  }
  if (row && !work->shares_lines && !hy_is_packed_for_rows(p->profile, work, tile) &&
      work->tensor_bytes > (double)p->cpu->l1_bytes)
    load->memory += SLOTS_FOR_A_LINE * new_lines(p, work);
  if (vector && !row && tile.rows > 1)
    load->held += work->lead ? 0 : tile.vectors * columns;
  double bytes = (vector ? tile.vectors * tile.lanes : 1) * (row ? tile.rows : 1) * columns * work->bytes;
  HyLevelSet inner = work->follows & work->around & ~((UINT64_C(1) << p->profile->band) - 1);
  if (vector && bytes * hy_trips_of(p->profile, inner) > (double)p->cpu->l1_bytes / 2)
    load->cached += bytes * 8 / p->cpu->vector_bits;
  if (work->tensor_bytes <= (double)p->cpu->l2_bytes || is_reused_in_cache(p, work) || work->is_nearby)
    return;
  bool walks_down = vector && inner && tile.vector_level < p->profile->band;
  double streams = walks_down && row ? tile.rows : 1;
  if (walks_down && fabs(work->strides[tile.vector_level]) * work->bytes > p->cpu->line_bytes)
    streams += 1;
  load->streamed += bytes * (1 + (PRICE_OF_A_STREAM * (streams - 1)));
}

static bool lanes_leave_apart(const Pricing *p, const HyLevel *level) {
  return hy_has_level(level->bounds_follow & level->around, p->tile.vector_level);
}

/* Where lanes leave a loop apart, each iteration also waits for the mask of those that go on, and for its gathers. */
static double latency_of(const Pricing *p, const HyLevel *level, Load load) {
  return level->latency + (lanes_leave_apart(p, level) ? MASK_LATENCY + (load.gathers * GATHER_LATENCY) : 0);
}

static double iteration_cycles(const Pricing *p, int level, Load load) {
  const HyLevel *own = &p->profile->levels.items[level];
  bool vector = hy_has_level(own->around, p->tile.vector_level);
  /* A reduction that keeps the best value also keeps when it was found. */
  int scalars = own->scalars + (level == p->tile.vector_level && hy_has_level(p->profile->divergent, level));
  double live = (scalars * (vector ? p->tile.vectors : 1) * p->tile.rows * p->tile.columns) + load.held + 1 +
                (load.needs_temporary ? 2 : 0);
  double spilled = fmax(0, live - p->cpu->vector_registers);
  load.memory += 3 * spilled;
  double busy = fmax(load.arithmetic / p->cpu->rates.arithmetic, load.memory / p->cpu->rates.memory_slots);
  busy = fmax(busy, fmax((load.arithmetic + load.memory) / p->cpu->rates.instructions,
                         load.cached / p->cpu->rates.cached_vectors));
  /* The limits overlap, but never perfectly. */
  return fmax(fmax(busy, latency_of(p, own, load)), load.streamed / p->cpu->rates.streamed_bytes) +
         (0.05 * (load.arithmetic + load.memory)) + load.stalls + spilled + p->cpu->rates.loop_step;
}

/* Lanes that leave a loop at different times all wait for the last. */
static double trips_in_step(const Pricing *p, const HyLevel *level) {
  double doublings = lanes_leave_apart(p, level) ? log2(p->tile.lanes * p->tile.vectors) : 0;
  return level->trips * (1 + (WAIT_FOR_A_DOUBLING * doublings));
}

/* The cycles for one register tile: one run of the band's body, or of the whole nest if there is no band. */
static double tile_cycles(const Pricing *p) {
  const HyProfile *profile = p->profile;
  Load loads[HY_MOST_LEVELS];
  double inner[HY_MOST_LEVELS];
  for (int level = 0; level < profile->levels.count; level++) {
    loads[level] = (Load){0};
    inner[level] = 0;
  }
  HY_EACH (work, profile->work)
    price_work(p, work, &loads[work->level]);
  for (int level = profile->levels.count - 1;; level--) {
    const HyLevel *own = &profile->levels.items[level];
    if (level == p->tile.vector_level && !level && profile->is_scan) /* A shuffle and an update for each doubling. */
      loads[level].arithmetic += own->scalars * (3 * log2(p->tile.lanes) + 2);
    double iteration = inner[level] + iteration_cycles(p, level, loads[level]);
    if (level < profile->band)
      return iteration;
    double cycles = p->cpu->rates.loop_entry + (trips_in_step(p, own) * iteration);
    if (level == p->tile.vector_level) {
      double group = p->tile.lanes * p->tile.vectors;
      double rest = fmod(own->trips, group);
      double groups = floor(own->trips / group) + (rest ? fmax(0.5, ceil(rest / p->tile.lanes) / p->tile.vectors) : 0);
      cycles = p->cpu->rates.loop_entry + (groups * iteration) +
               (profile->merges * own->scalars * p->tile.rows * p->tile.columns *
                (p->cpu->rates.lane_merge + p->tile.vectors));
    }
    if (level == 0)
      return cycles;
    inner[own->parent] += cycles;
  }
}

/* So many tiles, each with so many vectors or rows. */
typedef struct Run {
  double count;
  int copies;
} Run;

enum { RUNS = 3 };

static double slanted_trips(const HyProfile *profile, int rows) {
  double trips = INFINITY;
  HY_EACH (level, profile->levels)
    trips = hy_has_level(level->bounds_follow, rows) ? fmin(trips, level->trips) : trips;
  return trips;
}

/* Whole tiles, the one that is left over, and single vectors or rows at the end and at guarded borders. */
static void cut_into_runs(const HyProfile *profile, int level, int lanes, int copies, Run runs[RUNS]) {
  runs[0] = (Run){1, copies};
  runs[1] = runs[2] = (Run){0, 1};
  if (level < 0 || level >= profile->band)
    return;
  double trips = profile->levels.items[level].trips;
  double units = floor(trips / lanes);
  double singles = units * lanes < trips;
  if (hy_has_level(profile->guarded, level)) {
    double borders = fmin(units, 2 - singles);
    units -= borders;
    singles = (singles + borders) * (lanes > 1 ? 1.5 : 1);
  }
  if (lanes == 1 && hy_has_level(profile->bounded, level)) { /* Each row ends its slanted loops alone. */
    double alone = units * fmin(1, (copies - 1) / 2.0 / slanted_trips(profile, level));
    runs[0].count = (units - alone) / copies;
    runs[2].count = singles + alone;
    return;
  }
  if (profile->levels.items[level].is_guessed) { /* What is left over, half a tile on average, runs singly. */
    double left = fmin(units, (copies - 1) / 2.0);
    runs[0].count = (units - left) / copies;
    runs[2].count = singles + left;
    return;
  }
  int rest = (int)fmod(units, copies);
  runs[0].count = floor(units / copies);
  runs[1] = (Run){rest > 0, rest};
  runs[2].count = singles;
}

double hy_nest_cycles(const HyCpu *cpu, const HyProfile *profile, HyRegisterTile tile) {
  Run across[RUNS];
  Run down[RUNS];
  cut_into_runs(profile, tile.vector_level, tile.lanes, tile.vectors, across);
  cut_into_runs(profile, tile.row_level, 1, tile.rows, down);
  double cycles = 0;
  for (int i = 0; i < RUNS; i++)
    for (int j = 0; j < RUNS && across[i].count > 0; j++) {
      Pricing pricing = {cpu,
                         profile,
                         {tile.vector_level, tile.row_level, tile.lanes, across[i].copies, down[j].copies,
                          tile.column_level, tile.columns}};
      cycles += down[j].count > 0 ? across[i].count * down[j].count * tile_cycles(&pricing) : 0;
    }
  for (int level = 0; level < profile->band; level++)
    if (level != tile.vector_level && level != tile.row_level)
      cycles *= ceil(profile->levels.items[level].trips / (level == tile.column_level ? tile.columns : 1));
  return cycles;
}
