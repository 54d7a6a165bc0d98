#include "schedule/plan/gpu/plan.h"

#include "analysis/estimate.h"
#include "rewrite/partials.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "support/numbers.h"

#include <math.h>

enum { CHUNKS_FOR_A_MEMBER = 4 };
/* Operations in a body that is copied for each lane, and in one that leaves the registers for the largest block. */
enum { MOST_COPIED = 240, MOST_IN_LARGE_BLOCK = 80 };

/* Below this share of its cost, a better order of accesses is worth a team. */
static const double CLEARLY_CHEAPER = 0.7;

/* A power of two, of which a block can have half and twice as many threads. */
static int usual_block(MlirOperation op) {
  int64_t threads = hy_power_of_two_from(hy_gpu_around(op).block_threads);
  return (int)hy_min(hy_max(threads, 2 * (int64_t)HY_WARP_THREADS), HY_MAX_BLOCK_THREADS / 2);
}

/* Roles */

const HySpread *hy_spread_at(const HyPlan *plan, MlirOperation op) {
  HY_EACH (spread, plan->spreads)
    if (spread->loops.items[0].ptr == op.ptr)
      return spread;
  return NULL;
}

static bool is_in_spread(const HyPlan *plan, MlirOperation op) {
  HY_EACH (spread, plan->spreads)
    if (hy_contains(spread->loops.items[0], op))
      return true;
  return false;
}

bool hy_is_replicated(HyArena *arena, const HyPlan *plan, MlirValue tensor) {
  if (!hy_is_private(tensor) || !hy_rank(tensor))
    return hy_is_private(tensor);
  HY_EACH (spread, plan->spreads)
    if (hy_is_written_in(arena, tensor, spread->loops.items[0]))
      return false;
  return hy_known_bytes(tensor) <= HY_LARGEST_OWN_BYTES;
}

HyValues hy_team_arrays(HyArena *arena, const HyPlan *plan) {
  HyValues arrays = {0};
  HyOps temporaries = hy_collect(arena, plan->body, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    if (!is_in_spread(plan, *temporary) && !hy_is_replicated(arena, plan, hy_result(*temporary)))
      HY_PUSH(arena, &arrays, hy_result(*temporary));
  return arrays;
}

HyRole hy_role_of(HyArena *arena, const HyPlan *plan, MlirOperation op) {
  if (hy_spread_at(plan, op))
    return HY_SPREAD;
  bool writes_seen = false;
  bool writes_own = hy_region_count(op) && hy_result_count(op);
  HyOps ops = hy_collect(arena, op, NULL);
  HY_PUSH(arena, &ops, op);
  HY_EACH (inner, ops) {
    bool writes = false;
    MlirValue tensor = hy_touched_tensor(*inner, &writes);
    if (hy_is_loop(*inner) && hy_spread_at(plan, *inner))
      return HY_TOGETHER;
    if (writes && !hy_is_replicated(arena, plan, tensor))
      writes_seen = true;
    else if (writes && !hy_defined_in(tensor, op))
      writes_own = true;
  }
  if (!writes_seen)
    return HY_UNIFORM;
  return writes_own ? HY_TOGETHER : HY_LEADER;
}

/* Spreads */

static bool is_accumulator(const HyDependences *dependences, MlirValue tensor) {
  HY_EACH (reduction, dependences->reductions) {
    if (hy_same(reduction->update.store.tensor, tensor))
      return true;
    HY_EACH (companion, reduction->update.companions)
      if (hy_same(companion->tensor, tensor))
        return true;
  }
  return false;
}

static bool only_combines(const HyDependences *dependences) {
  HY_EACH (reduction, dependences->reductions)
    if (!reduction->update.combiner)
      return false;
  return true;
}

/* The team's scalars must stay equal in all members, so the loop may change them only by reducing. */
static bool can_spread(HyArena *arena, MlirOperation loop, const HyDependences *dependences) {
  if (dependences->carry != HY_INDEPENDENT && !hy_reduces_to_scalars(dependences))
    return false;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    bool is_scalar = !access->rank && hy_is_private(access->tensor);
    if (access->writes && !hy_defined_in(access->tensor, loop) &&
        is_scalar != is_accumulator(dependences, access->tensor))
      return false;
  }
  return true;
}

static bool read_spread(HyArena *arena, MlirOperation root, HySpread *spread) {
  *spread = (HySpread){.dependences = hy_dependences(arena, root, root)};
  if (!can_spread(arena, root, &spread->dependences))
    return false;
  HY_PUSH(arena, &spread->loops, root);
  for (MlirOperation loop = hy_only_child(root); loop.ptr && only_combines(&spread->dependences);
       loop = hy_only_child(loop)) {
    HyDependences inner = hy_dependences(arena, loop, loop);
    if (!hy_can_be_axis(arena, loop, root) || !can_spread(arena, loop, &inner) || !only_combines(&inner))
      break;
    HY_PUSH(arena, &spread->loops, loop);
  }
  int fast = hy_fastest_axis(arena, spread->loops);
  spread->layout = (HyLayout){fast, fast, 1};
  return true;
}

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
  if (!inner.count)
    return false;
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
    bool can = read_spread(arena, *child, &own);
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

static bool can_have_lanes(HyArena *arena, HyOps loops, int axis) {
  HyOps ops = hy_collect(arena, hy_innermost(loops), NULL);
  HY_EACH (op, ops)
    if (hy_is(*op, HY_MEMREF_ALLOCA) && hy_rank(hy_result(*op)))
      return false;
  return ops.count <= MOST_COPIED && !hy_bounds_follow(arena, loops, loops.items[axis]);
}

/* Atomics coalesce only across threads. */
static int wide_lanes(HyArena *arena, HyOps loops, int axis) {
  MlirOperation loop = loops.items[axis];
  if (!can_have_lanes(arena, loops, axis) || hy_collect(arena, loop, HY_MEMREF_ATOMIC_RMW).count > 0)
    return 1;
  int lanes = hy_natural_lanes(arena, loop);
  while (lanes > 1 && hy_typical_trips(arena, loop) < lanes)
    lanes /= 2;
  return lanes;
}

/* Teams of one */

static void plan_map(HyArena *arena, HyPlan *plan) {
  HyOps band = plan->band;
  int fast = plan->layout.fast;
  double iterations = hy_typical_iterations(arena, band) * (hy_may_be_long(arena, band.items[fast]) ? 1024 : 1);
  double spare = iterations / hy_device_threads(plan->launch) * (hy_loop_depth(plan->body) ? 1 : 4);
  plan->layout.lanes = wide_lanes(arena, band, fast);
  /* Without wide accesses, a thread keeps several loads in flight by taking several rows. */
  int other = fast == band.count - 1 ? band.count - 2 : band.count - 1;
  if (plan->layout.lanes == 1 && other >= 0 && can_have_lanes(arena, band, other) &&
      hy_typical_trips(arena, band.items[other]) >= 2.0 * hy_gpu_around(plan->launch).spread_trips)
    plan->layout = (HyLayout){fast, other, 4};
  while (plan->layout.lanes > 1 && spare < plan->layout.lanes)
    plan->layout.lanes /= 2;
  double each = iterations / plan->layout.lanes / (2.0 * hy_gpu_around(plan->launch).multiprocessors);
  plan->teams = (int)hy_min(hy_max(hy_power_of_two_from(each), HY_WARP_THREADS), usual_block(plan->launch));
  plan->members = 1;
  plan->spreads.count = 0;
}

/* Larger teams */

/* A team past the end of the band goes through its block's barriers with values that mean nothing. So these must not
 * steer it: no check and no loop may depend on them. */
static bool can_idle(HyArena *arena, const HyPlan *plan, MlirOperation parent, bool is_together) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      if (hy_is(op, HY_HYBRID_CHECK))
        return false;
      HyRole role = hy_region_count(op) && is_together ? hy_role_of(arena, plan, op) : HY_UNIFORM;
      if (!hy_region_count(op) || role == HY_SPREAD || role == HY_LEADER)
        continue;
      for (int i = 0; i < hy_operand_count(op) && (role == HY_TOGETHER || hy_is_loop(op)); i++) {
        MlirValue value = hy_operand(op, i);
        bool is_inner_variable = hy_loop_of(value).ptr && !hy_contains(hy_owner(value), plan->body);
        if (hy_defined_in(value, plan->band.items[0]) && !is_inner_variable)
          return false;
      }
      if (!can_idle(arena, plan, op, role == HY_TOGETHER))
        return false;
    }
  return true;
}

static bool can_share_blocks(HyArena *arena, const HyPlan *plan) {
  HY_EACH (loop, plan->band) {
    HyBounds bounds = hy_bounds(arena, *loop);
    if (bounds.upper.count > 1 || hy_bounds_inside(bounds, plan->band.items[0]))
      return false;
  }
  return plan->band.count && can_idle(arena, plan, plan->body, true);
}

static int64_t array_bytes(HyArena *arena, const HyPlan *plan) {
  int64_t bytes = 0;
  HyValues arrays = hy_team_arrays(arena, plan);
  HY_EACH (array, arrays)
    bytes += hy_known_bytes(*array) < 0 ? 0 : hy_min(hy_known_bytes(*array), HY_TEAM_BYTES) + HY_WIDEST_GPU_ACCESS;
  return bytes;
}

/* The shared memory through which partial results pass, at most. */
static int64_t exchange_bytes(const HyPlan *plan) {
  int64_t values = 0;
  HY_EACH (spread, plan->spreads)
    HY_EACH (reduction, spread->dependences.reductions)
      values += reduction->update.combiner ? 1 : 2 + reduction->update.companions.count;
  int64_t slots = (int64_t)plan->teams * plan->members / (plan->across ? 1 : HY_WARP_THREADS);
  return values * plan->layout.lanes * hy_round_up(slots * 8, HY_WIDEST_GPU_ACCESS);
}

static bool fits_shared_memory(HyArena *arena, const HyPlan *plan) {
  return (plan->teams == 1 || array_bytes(arena, plan) * plan->teams <= HY_TEAM_BYTES) &&
         exchange_bytes(plan) <= HY_SHARED_BYTES - HY_TEAM_BYTES;
}

static int choose_members(HyArena *arena, const HyPlan *plan, const HySpread *heaviest) {
  int block = usual_block(plan->launch);
  double chunks = trips_of(arena, heaviest) / heaviest->layout.lanes;
  if (hy_may_be_long(arena, heaviest->loops.items[0]) &&
      !hy_bounds_inside(hy_bounds(arena, heaviest->loops.items[0]), plan->launch))
    chunks *= 2;
  double most = hy_collect(arena, plan->body, NULL).count <= MOST_IN_LARGE_BLOCK ? HY_MAX_BLOCK_THREADS : block;
  double to_fill = hy_device_threads(plan->launch) / hy_typical_iterations(arena, plan->band);
  /* A larger block is worth having only if the row then stays in its registers. */
  double largest = chunks <= 4 * block * CHUNKS_FOR_A_MEMBER ? 2 * block : block;
  double members = fmax(fmin(chunks / CHUNKS_FOR_A_MEMBER, largest), fmin(chunks, fmax(to_fill, 8)));
  return (int)hy_max(hy_power_of_two_from(fmin(members, most)), 2);
}

/* A team's members are neighbours. */
static void plan_rows(HyArena *arena, HyPlan *plan) {
  HY_EACH (spread, plan->spreads)
    spread->layout.lanes = wide_lanes(arena, spread->loops, spread->layout.fast);
  int asked = (int)hy_int_attr(plan->launch, HY_TEAM, 0);
  plan->members = asked ? asked : choose_members(arena, plan, tally(arena, plan->spreads, plan->body).heaviest);
  int block = usual_block(plan->launch) / 2;
  plan->teams = can_share_blocks(arena, plan) ? (int)hy_max(block / plan->members, 1) : 1;
  while (plan->teams > 1 && !fits_shared_memory(arena, plan))
    plan->teams /= 2;
  plan->members = (int)hy_max(plan->members, HY_WARP_THREADS / plan->teams);
  if (!fits_shared_memory(arena, plan))
    plan->members = HY_WARP_THREADS; /* A warp needs no shared memory to reduce. */
}

/* A warp holds one member of each of 32 teams. False if the body does not allow that. */
static bool plan_columns(HyArena *arena, HyPlan *plan) {
  MlirOperation fast = fast_loop(plan->band, plan->layout);
  HyPlan columns = *plan;
  columns.spreads = find_spreads(arena, plan->body, false);
  if (!columns.spreads.count || !can_share_blocks(arena, &columns))
    return false;
  double iterations = hy_typical_iterations(arena, plan->band);
  double trips = trips_of(arena, tally(arena, columns.spreads, plan->body).heaviest);
  HyBounds bounds = hy_bounds(arena, fast);
  int lanes = wide_lanes(arena, plan->band, plan->layout.fast);
  bool is_even = bounds.lower.count == 1 && bounds.lower.items[0].constant % lanes == 0 &&
                 hy_trip_count(bounds) % lanes == 0 && hy_trip_count(bounds) > 0;
  columns.layout.lanes = is_even && iterations / lanes * 8 >= hy_device_threads(fast) / 2 ? lanes : 1;
  columns.across = true;
  columns.teams = HY_WARP_THREADS;
  double wanted = fmin(hy_device_threads(fast) * columns.layout.lanes / iterations, trips / CHUNKS_FOR_A_MEMBER);
  columns.members = (int)hy_max(hy_min(hy_power_of_two_from(wanted), 2 * usual_block(fast) / HY_WARP_THREADS), 2);
  while (!fits_shared_memory(arena, &columns)) {
    if (columns.members == 2 && columns.layout.lanes == 1)
      return false;
    *(columns.members > 8 || columns.layout.lanes == 1 ? &columns.members : &columns.layout.lanes) /= 2;
  }
  *plan = columns;
  return true;
}

typedef enum Style { MAP, ROWS, COLUMNS } Style;

static Style choose_style(HyArena *arena, const HyPlan *plan) {
  if (!plan->spreads.count)
    return MAP;
  if (hy_has_attr(plan->launch, HY_TEAM))
    return ROWS;
  double fewest_trips = hy_gpu_around(plan->launch).spread_trips;
  double iterations = hy_typical_iterations(arena, plan->band);
  double own_trips = hy_typical_trips(arena, plan->body);
  Tally sum = tally(arena, plan->spreads, plan->body);
  double trips = trips_of(arena, sum.heaviest);
  if (sum.work < hy_typical_work(arena, plan->body) / 2 || trips < fewest_trips || own_trips <= 0)
    return MAP;
  if (sum.cost < CLEARLY_CHEAPER * hy_access_cost(arena, plan->body, fast_loop(plan->band, plan->layout)))
    return ROWS;
  if (iterations >= hy_device_threads(plan->launch) || trips < 2 * fewest_trips)
    return MAP;
  return iterations >= HY_WARP_THREADS ? COLUMNS : ROWS;
}

HyPlan hy_plan_plainly(HyArena *arena, MlirOperation launch, HyOps band) {
  int fast = band.count ? hy_fastest_axis(arena, band) : 0;
  return (HyPlan){launch, band, band.count ? hy_innermost(band) : launch, {fast, fast, 1}, usual_block(launch) / 2, 1};
}

HyPlan hy_plan_launch(HyArena *arena, MlirOperation launch, HyOps band) {
  HyPlan plan = hy_plan_plainly(arena, launch, band);
  plan.teams = 1;
  plan.spreads = find_spreads(arena, plan.body, true);
  if (!band.count) {
    if (plan.spreads.count)
      plan_rows(arena, &plan);
    return plan;
  }
  Style style = choose_style(arena, &plan);
  if (style == MAP)
    plan_map(arena, &plan);
  else if (style == ROWS || !plan_columns(arena, &plan))
    plan_rows(arena, &plan);
  return plan;
}
