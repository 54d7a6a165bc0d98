#include "schedule/plan/gpu/teams.h"

#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/gpu/states.h"
#include "schedule/plan/gpu/reuse.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"

#include <math.h>

enum { CHUNKS_FOR_A_MEMBER = 4 };
/* What a thread keeps of a state: in all, and of one row. */
enum { MOST_STATE_ELEMENTS = 32, ROW_ELEMENTS = 16 };
/* Operations in a body that leaves the registers for the largest block. */
enum { MOST_IN_LARGE_BLOCK = 80 };

/* Below this share of its cost, a better order of accesses is worth a team. */
static const double CLEARLY_CHEAPER = 0.7;

/* A power of two, of which a block can have half and twice as many threads. */
static int usual_block(MlirOperation op) {
  int64_t threads = hy_power_of_two_from(hy_gpu_around(op).block_threads);
  return (int)hy_min(hy_max(threads, 2 * (int64_t)HY_WARP_THREADS), HY_MAX_BLOCK_THREADS / 2);
}

/* Marks */

static bool is_asked_to_spread(HyArena *arena, MlirOperation op) {
  return hy_holds_mark(arena, op, HY_THREADS) || hy_holds_mark(arena, op, HY_SPREAD_LANES);
}

/* The iterations that `vectorize` or `unroll` asks a thread to take at a time, as far as lanes allow; else 1. */
static int asked_lanes(MlirOperation loop) {
  int64_t asked = hy_int_attr(loop, HY_LANES, hy_int_attr(loop, HY_UNROLL, 1));
  int lanes = HY_MOST_GPU_LANES;
  while (lanes > 1 && lanes > asked)
    lanes /= 2;
  return lanes;
}

static int choose_fast_axis(HyArena *arena, HyOps loops) {
  for (int axis = 0; axis < loops.count; axis++)
    if (hy_has_attr(loops.items[axis], HY_LANES))
      return axis;
  return hy_fastest_axis(arena, loops);
}

/* Spreads */

static MlirOperation fast_loop(HyOps loops, HyLayout layout) {
  return loops.items[layout.fast];
}

/* Sums over spreads, for one run of `root`. */
typedef struct Tally {
  double cost, work;
  const HySpread *heaviest;
} Tally;

static Tally tally(HyArena *arena, HySpreads spreads, MlirOperation root) {
  Tally sum = {0};
  double most = -1;
  HY_EACH (spread, spreads) {
    MlirOperation loop = spread->loops.items[0];
    double runs = hy_typical_executions(arena, loop, root);
    double work = runs * hy_typical_work(arena, loop);
    sum.cost += runs * hy_access_cost(arena, loop, fast_loop(spread->loops, spread->layout));
    sum.work += work;
    sum.heaviest = work > most ? spread : sum.heaviest;
    most = fmax(most, work);
  }
  return sum;
}

static double trips_of(HyArena *arena, const HySpread *spread) {
  return hy_typical_iterations(arena, spread->loops);
}

static bool prefers_inner(HyArena *arena, const HySpread *outer, HySpreads inner, bool by_cost) {
  MlirOperation loop = outer->loops.items[0];
  if (!inner.count || hy_has_attr(loop, HY_THREADS) || hy_has_attr(loop, HY_SPREAD_LANES))
    return false;
  HY_EACH (spread, inner)
    if (is_asked_to_spread(arena, spread->loops.items[0]))
      return true;
  Tally sum = tally(arena, inner, loop);
  double trips = trips_of(arena, sum.heaviest);
  if (sum.work < hy_typical_work(arena, loop) / 2)
    return false;
  if (trips_of(arena, outer) < HY_WARP_THREADS)
    return trips > trips_of(arena, outer);
  return by_cost && trips >= HY_WARP_THREADS &&
         sum.cost < CLEARLY_CHEAPER * hy_access_cost(arena, loop, fast_loop(outer->loops, outer->layout));
}

static HySpreads find_spreads(HyArena *arena, MlirOperation parent, bool by_cost) {
  HySpreads spreads = {0};
  HyOps children = hy_child_loops(arena, parent);
  HY_EACH (child, children) {
    HySpread own;
    bool can = hy_read_spread(arena, *child, &own);
    if (can && !hy_read_spread_marks(arena, &own))
      own.layout.fast = own.layout.wide = choose_fast_axis(arena, own.loops);
    HySpreads inner = find_spreads(arena, can ? hy_innermost(own.loops) : *child, by_cost);
    if (can && !prefers_inner(arena, &own, inner, by_cost)) {
      inner.count = 0;
      HY_PUSH(arena, &spreads, own);
    }
    HY_EACH (spread, inner)
      HY_PUSH(arena, &spreads, *spread);
  }
  return spreads;
}

/* Lanes */

/* Atomics coalesce only across threads. */
static int wide_lanes(HyArena *arena, HyOps loops, int axis) {
  MlirOperation loop = loops.items[axis];
  if (!hy_can_have_lanes(arena, loops, axis))
    return 1;
  if (asked_lanes(loop) > 1 || hy_collect(arena, loop, HY_MEMREF_ATOMIC_RMW).count > 0)
    return asked_lanes(loop);
  int lanes = hy_natural_lanes(arena, loop);
  while (lanes > 1 && hy_typical_trips(arena, loop) < lanes)
    lanes /= 2;
  return lanes;
}

/* Teams of one */

static void plan_map(HyArena *arena, HyMapping *mapping) {
  HyOps band = mapping->band;
  int fast = mapping->layout.fast;
  double iterations = hy_typical_iterations(arena, band) * (hy_may_be_long(arena, band.items[fast]) ? 1024 : 1);
  double spare = iterations / hy_device_threads(mapping->launch) * (hy_loop_depth(mapping->body) ? 1 : 4);
  mapping->layout.lanes = wide_lanes(arena, band, fast);
  /* Without wide accesses, a thread keeps several loads in flight by taking several rows. */
  int other = fast == band.count - 1 ? band.count - 2 : band.count - 1;
  if (mapping->layout.lanes == 1 && other >= 0 && hy_can_have_lanes(arena, band, other) &&
      hy_typical_trips(arena, band.items[other]) >= 2.0 * hy_gpu_around(mapping->launch).spread_trips)
    mapping->layout = (HyLayout){fast, other, 4};
  while (mapping->layout.lanes > 1 && spare < mapping->layout.lanes)
    mapping->layout.lanes /= 2;
  mapping->layout = hy_layout_for_reuse(arena, mapping);
  for (int axis = 0; axis < band.count; axis++)
    if (asked_lanes(band.items[axis]) > 1 && hy_can_have_lanes(arena, band, axis) &&
        (axis == fast || !hy_has_attr(band.items[fast], HY_LANES)))
      mapping->layout = (HyLayout){fast, axis, asked_lanes(band.items[axis])};
  double each = iterations / mapping->layout.lanes / (2.0 * hy_gpu_around(mapping->launch).multiprocessors);
  mapping->teams = (int)hy_min(hy_max(hy_power_of_two_from(each), HY_WARP_THREADS), usual_block(mapping->launch));
  mapping->members = 1;
  mapping->spreads.count = 0;
}

/* Larger teams */

static int choose_members(HyArena *arena, const HyMapping *mapping, const HySpread *heaviest) {
  int block = usual_block(mapping->launch);
  double chunks = trips_of(arena, heaviest) / heaviest->layout.lanes;
  if (hy_may_be_long(arena, heaviest->loops.items[0]) &&
      !hy_bounds_inside(hy_bounds(arena, heaviest->loops.items[0]), mapping->launch))
    chunks *= 2;
  double most = hy_collect(arena, mapping->body, NULL).count <= MOST_IN_LARGE_BLOCK ? HY_MAX_BLOCK_THREADS : block;
  double to_fill = hy_device_threads(mapping->launch) / hy_typical_iterations(arena, mapping->band);
  /* A larger block is worth having only if the row then stays in its registers. */
  double largest = chunks <= 4 * block * CHUNKS_FOR_A_MEMBER ? 2 * block : block;
  double members = fmax(fmin(chunks / CHUNKS_FOR_A_MEMBER, largest), fmin(chunks, fmax(to_fill, 8)));
  return (int)hy_max(hy_power_of_two_from(fmin(members, most)), 2);
}

/* A team's members are neighbours. */
static void plan_rows(HyArena *arena, HyMapping *mapping) {
  HY_EACH (spread, mapping->spreads)
    if (!hy_read_spread_marks(arena, spread))
      spread->layout.lanes = wide_lanes(arena, spread->loops, spread->layout.fast);
  int asked = (int)hy_int_attr(mapping->launch, HY_TEAM, 0);
  mapping->members =
      asked ? asked : choose_members(arena, mapping, tally(arena, mapping->spreads, mapping->body).heaviest);
  int block = usual_block(mapping->launch) / 2;
  mapping->teams = hy_can_share_blocks(arena, mapping) ? (int)hy_max(block / mapping->members, 1) : 1;
  while (mapping->teams > 1 && !hy_fits_shared_memory(arena, mapping))
    mapping->teams /= 2;
  mapping->members = (int)hy_max(mapping->members, HY_WARP_THREADS / mapping->teams);
  if (!hy_fits_shared_memory(arena, mapping))
    mapping->members = HY_WARP_THREADS; /* A warp needs no shared memory to reduce. */
}

/* A warp holds one member of each of 32 teams. False if the body does not allow that. */
static bool plan_columns(HyArena *arena, HyMapping *mapping) {
  MlirOperation fast = fast_loop(mapping->band, mapping->layout);
  HyMapping columns = *mapping;
  columns.spreads = find_spreads(arena, mapping->body, false);
  if (!columns.spreads.count || !hy_can_share_blocks(arena, &columns))
    return false;
  double iterations = hy_typical_iterations(arena, mapping->band);
  double trips = trips_of(arena, tally(arena, columns.spreads, mapping->body).heaviest);
  int lanes = wide_lanes(arena, mapping->band, mapping->layout.fast);
  bool is_even = hy_has_even_lanes(arena, fast, lanes);
  bool fills = iterations / lanes * 8 >= hy_device_threads(fast) / 2 || asked_lanes(fast) > 1;
  columns.layout.lanes = is_even && fills ? lanes : 1;
  columns.across = true;
  columns.teams = HY_WARP_THREADS;
  double wanted = fmin(hy_device_threads(fast) * columns.layout.lanes / iterations, trips / CHUNKS_FOR_A_MEMBER);
  columns.members = (int)hy_max(hy_min(hy_power_of_two_from(wanted), 2 * usual_block(fast) / HY_WARP_THREADS), 2);
  while (!hy_fits_shared_memory(arena, &columns)) {
    if (columns.members == 2 && columns.layout.lanes == 1)
      return false;
    *(columns.members > 8 || columns.layout.lanes == 1 ? &columns.members : &columns.layout.lanes) /= 2;
  }
  *mapping = columns;
  return true;
}

/* States in registers */

/* The length of the longest array that the body declares for a loop to carry. 0 if there is none. */
static int64_t state_length(HyArena *arena, const HyMapping *mapping) {
  int64_t length = 0;
  HyOps loops = hy_child_loops(arena, mapping->body);
  HyValues arrays = hy_arrays_of(arena, mapping->body);
  HY_EACH (loop, loops)
    HY_EACH (array, arrays) {
      HyState state;
      if (hy_loop_depth(*loop) && hy_read_state(arena, *loop, *array, &state) && !hy_spread_at(mapping, *loop))
        length = hy_max(length, state.elements);
    }
  return length;
}

/* True if most of what the spreads load in each step is the same for neighbours in the band. */
static bool neighbours_share_loads(HyArena *arena, const HyMapping *mapping) {
  double shared = 0, own = 0;
  HY_EACH (spread, mapping->spreads) {
    HyAccesses accesses = hy_accesses_in(arena, spread->loops.items[0]);
    HY_EACH (access, accesses)
      if (!hy_is_private(access->tensor) && hy_address_inside(access, spread->loops.items[0]))
        *(hy_address_uses(access, hy_variable(fast_loop(mapping->band, mapping->layout))) ? &own : &shared) +=
            hy_typical_executions(arena, access->op, mapping->body);
  }
  return shared > 2 * own;
}

/* Each thread gets as many elements as leaves enough threads, since a larger team spends more on its shuffles. */
static bool plan_state(HyArena *arena, HyMapping *mapping) {
  HyMapping plan = *mapping;
  plan.spreads = find_spreads(arena, mapping->body, false);
  int64_t length = state_length(arena, &plan);
  if (!length || hy_has_attr(mapping->launch, HY_TEAM) || hy_holds_mark(arena, mapping->body, HY_SPREAD_LANES))
    return false;
  double elements = hy_typical_iterations(arena, plan.band) * (double)length;
  int64_t each = hy_min(hy_max(hy_power_of_two_from(elements / (hy_device_threads(plan.launch) / 4) / sqrt(2)), 4),
                        MOST_STATE_ELEMENTS);
  if (each >= length || !plan.spreads.count) {
    plan_map(arena, mapping);
    return true;
  }
  plan.layout.lanes = length <= HY_WARP_THREADS * ROW_ELEMENTS && neighbours_share_loads(arena, &plan)
                          ? (int)hy_min(hy_max(each / 8, 1), 4)
                          : 1;
  int64_t own = hy_min(each / plan.layout.lanes, ROW_ELEMENTS);
  plan.members = (int)hy_min(hy_power_of_two_from((double)length / (double)own), 2 * usual_block(plan.launch));
  int lanes = (int)hy_min(own, 8);
  HY_EACH (spread, plan.spreads)
    for (HyOps loops = spread->loops;
         lanes > 1 && (!hy_has_even_lanes(arena, loops.items[0], lanes) || !hy_can_have_lanes(arena, loops, 0) ||
                       (plan.members > HY_WARP_THREADS && lanes > 4));)
      lanes /= 2;
  HY_EACH (spread, plan.spreads)
    spread->layout.lanes = spread->loops.count == 1 ? lanes : 1;
  if (hy_team_arrays(arena, &plan).count)
    return false;
  if (plan.layout.lanes > 1 && !hy_can_have_team_lanes(arena, &plan))
    plan.layout.lanes = 1;
  plan.teams = hy_can_share_blocks(arena, &plan) ? (int)hy_max(usual_block(plan.launch) / 2 / plan.members, 1) : 1;
  plan.members = (int)hy_max(plan.members, HY_WARP_THREADS / plan.teams);
  *mapping = plan;
  return true;
}

typedef enum Style { MAP, ROWS, COLUMNS } Style;

static Style choose_style(HyArena *arena, const HyMapping *mapping) {
  if (!mapping->spreads.count)
    return MAP;
  if (hy_has_attr(mapping->launch, HY_TEAM))
    return ROWS;
  HY_EACH (spread, mapping->spreads)
    if (is_asked_to_spread(arena, spread->loops.items[0]) || hy_holds_mark(arena, spread->loops.items[0], HY_LANES))
      return ROWS;
  double fewest_trips = hy_gpu_around(mapping->launch).spread_trips;
  double iterations = hy_typical_iterations(arena, mapping->band);
  double own_trips = hy_typical_trips(arena, mapping->body);
  Tally sum = tally(arena, mapping->spreads, mapping->body);
  double trips = trips_of(arena, sum.heaviest);
  if (sum.work < hy_typical_work(arena, mapping->body) / 2 || trips < fewest_trips || own_trips <= 0)
    return MAP;
  if (sum.cost < CLEARLY_CHEAPER * hy_access_cost(arena, mapping->body, fast_loop(mapping->band, mapping->layout)))
    return ROWS;
  MlirOperation only = hy_only_child(mapping->body);
  if (iterations >= hy_device_threads(mapping->launch) || trips < 2 * fewest_trips ||
      (only.ptr && hy_rows_of_small_triangle(arena, only)))
    return MAP;
  return iterations >= HY_WARP_THREADS ? COLUMNS : ROWS;
}

bool hy_propose_scalars(HyArena *arena, MlirOperation launch) {
  HyOps loops = hy_child_loops(arena, launch);
  return loops.count && hy_propose(arena, launch, &hy_scalars_step, HY_OPERANDS({loops.items[0]})).taken;
}

HyMapping hy_plan_plainly(HyArena *arena, MlirOperation launch) {
  HyMapping mapping = hy_bare_mapping(arena, launch);
  mapping.layout.fast = mapping.layout.wide = mapping.band.count ? choose_fast_axis(arena, mapping.band) : 0;
  mapping.teams = usual_block(launch) / 2;
  return mapping;
}

HyMapping hy_plan_launch(HyArena *arena, MlirOperation launch) {
  HyMapping mapping = hy_plan_plainly(arena, launch);
  mapping.teams = 1;
  mapping.spreads = find_spreads(arena, mapping.body, true);
  if (!mapping.band.count) {
    if (mapping.spreads.count)
      plan_rows(arena, &mapping);
    return mapping;
  }
  if (plan_state(arena, &mapping))
    return mapping;
  Style style = choose_style(arena, &mapping);
  if (style == MAP)
    plan_map(arena, &mapping);
  else if (style == ROWS || !plan_columns(arena, &mapping))
    plan_rows(arena, &mapping);
  return mapping;
}
