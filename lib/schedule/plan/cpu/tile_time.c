/* Needs: affine loops in canonical order.
 * Leaves: each stencil whose grid outgrows a cache in tiles that go through several time steps, a part of the grid for
 * each core.
 *
 *   for t:                               trapezoids t 15 650
 *     for i: for j: b[i, j] = ...   =>   stagger t:2.1 16
 *     for i: for j: a[i, j] = ...
 */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "analysis/sweeps.h"
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"
#include "support/numbers.h"
#include "target/cpu.h"

#include <math.h>

/* A tile is not narrower than FEWEST_ROWS, and the gaps take up at most one part in GAP_SHARE. */
enum { FEWEST_STEPS = 2, MOST_STEPS = 32, FEWEST_ROWS = 12, ROWS_OF_A_PLANE = 2, GAP_SHARE = 6 };

typedef struct Grid {
  double extents[2]; /* Of the two outermost axes; the second is 1 if there is none. */
  int rank;
  double bytes; /* Of all the tensors that the sweeps walk. */
} Grid;

static Grid measure_grid(HyArena *arena, const HySweeps *s) {
  Grid grid = {{1, 1}};
  HY_EACH (sweep, s->sweeps) {
    HyOps nest = hy_is_loop(sweep->op) ? hy_perfect_nest(arena, sweep->op) : (HyOps){0};
    for (int axis = 0; nest.count > grid.rank && axis < 2 && axis < nest.count; axis++)
      grid.extents[axis] = hy_typical_trips(arena, nest.items[axis]);
    grid.rank = (int)hy_max(grid.rank, nest.count);
  }
  HyAccessGroups groups = hy_accesses_by_tensor(arena, s->loop);
  HY_EACH (group, groups) {
    double bytes = hy_typical_bytes(arena, group->items[0].tensor);
    bool has_history =
        hy_linear_scale_of(group->items[0].rank ? group->items[0].index[0] : (HyLinear){0}, hy_variable(s->loop));
    grid.bytes += has_history ? 2 * bytes / hy_typical_trips(arena, s->loop) : bytes;
  }
  return grid;
}

/* Tiles span whole rows if enough of those fit. Otherwise they are a few planes, of as many rows as fit. */
static void stagger(HyArena *arena, const HyCpu *cpu, MlirOperation loop, Grid grid, double lag) {
  double room = (double)(grid.rank == 1 ? cpu->l1_bytes : cpu->l2_bytes) / 2;
  double slices = room / (grid.bytes / grid.extents[0]);
  if (slices >= FEWEST_ROWS || grid.rank == 1) {
    hy_propose_count(arena, &hy_stagger_step, loop, (int64_t)exp2(floor(log2(slices))));
    return;
  }
  double planes = grid.rank > 2 ? ROWS_OF_A_PLANE : FEWEST_ROWS;
  double rows = fmax(FEWEST_ROWS, slices * grid.extents[1] / (planes + (grid.rank > 2 ? lag : 0)));
  hy_propose(arena, loop, &hy_stagger_step,
             HY_OPERANDS({loop}, {.number = (int64_t)planes}, {.number = (int64_t)rows}));
}

static bool has_fixed_grid(HyArena *arena, MlirOperation loop) {
  HyOps loops = hy_collect(arena, loop, HY_AFFINE_FOR);
  HY_EACH (inner, loops)
    if (hy_bounds_inside(hy_bounds(arena, *inner), loop))
      return false;
  return true;
}

static bool tile_steps(HyArena *arena, const HyCpu *cpu, MlirOperation loop) {
  HySweeps s;
  double trips = hy_typical_trips(arena, loop);
  if (!hy_loop_depth(loop) || trips < FEWEST_STEPS || hy_holds_pinned(loop) || !has_fixed_grid(arena, loop) ||
      hy_typical_work(arena, loop) / trips < cpu->work_for_a_thread ||
      hy_dependences(arena, loop, loop).carry != HY_SEQUENTIAL || hy_read_sweeps(arena, loop, 1, &s))
    return false;
  Grid grid = measure_grid(arena, &s);
  double lag = (double)hy_max(s.step_lags[0][0], s.step_lags[0][1]);
  if (!lag || grid.bytes < (double)(grid.rank == 1 ? cpu->l1_bytes : cpu->l2_bytes) * cpu->cores)
    return false;
  double width = ceil(grid.extents[0] / cpu->cores);
  double steps = fmin(MOST_STEPS, fmax(FEWEST_STEPS, floor(width / lag / GAP_SHARE)));
  steps = ceil(trips / ceil(trips / steps));
  width = fmax(width, 2 * lag * (steps + 2));
  HyOutcome outcome = hy_propose(arena, loop, &hy_trapezoids_step,
                                 HY_OPERANDS({loop}, {.number = (int64_t)steps}, {.number = (int64_t)width}));
  HY_EACH (inner, outcome.made)
    if (inner == outcome.made.items || 2 * lag * steps * grid.bytes / grid.extents[0] > 2 * (double)cpu->l2_bytes)
      stagger(arena, cpu, *inner, grid, lag);
  return outcome.taken;
}

static bool tile_inside(HyArena *arena, const HyCpu *cpu, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops)
    changed |= tile_steps(arena, cpu, *loop) || tile_inside(arena, cpu, *loop);
  return changed;
}

static bool tile_time(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) && tile_inside(arena, &cpu, function);
}

HY_PLAN_PASS(hy_cpu_tile_time, "hybrid-cpu-tile-time", "Tile stencils across their time steps", tile_time, false);
