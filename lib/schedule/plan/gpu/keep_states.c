/* Needs: normalised affine loops.
 * Leaves: each loop that carries a small array inside one launch, with that array a temporary of the band, cut into as
 * many slices as the device needs. The mapping then keeps it in registers.
 *
 *   for h in range(64):                                       for h, j in grid(64, 128):
 *     state = zeros((128, 128))      slice j t, launch h        state = zeros(128)
 *     for t in range(4096): ...               =>                for t in range(4096): ...
 */
#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/states.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"

#include <math.h>

enum {
  FEWEST_STEPS = 4,
  LIGHT_WORK = 96,      /* For each element of the state in one step. More is a product with a matrix. */
  THREAD_ELEMENTS = 64, /* A state that one thread can hold. */
  RUNS_FOR_A_MULTIPROCESSOR = 4,
  MOST_PARTIAL_ELEMENTS = 32 * 1024,
};

/* By how much tiles speed a product up, and by how much a state in memory slows light work down. */
static const double GAIN_OF_TILES = 4, COST_OF_MEMORY = 2;

static double state_elements(HyArena *arena, MlirOperation loop) {
  double elements = 0;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups) {
    HyState state;
    if (hy_read_state(arena, loop, group->items[0].tensor, &state))
      elements += (double)state.elements;
  }
  return elements;
}

static double step_work(HyArena *arena, MlirOperation loop) {
  return hy_typical_work(arena, loop) / fmax(hy_typical_trips(arena, loop), 1);
}

static bool is_recurrence(HyArena *arena, MlirOperation loop) {
  return hy_loop_depth(loop) && hy_typical_trips(arena, loop) >= FEWEST_STEPS && state_elements(arena, loop) > 0 &&
         hy_dependences(arena, loop, loop).carry == HY_SEQUENTIAL;
}

static double width_of(HyArena *arena, MlirOperation loop, MlirOperation root) {
  return loop.ptr == root.ptr ? 1 : hy_typical_executions(arena, loop, root);
}

/* Each slice repeats what lies outside the sliced loops. */
static bool repeats_little(HyArena *arena, MlirOperation inner, MlirOperation outer) {
  HySlices slices;
  if (hy_find_slices(arena, inner, outer, &slices))
    return false;
  double sliced = 0, trips = hy_typical_trips(arena, inner);
  HY_EACH (loop, slices.loops)
    if (hy_contains(outer, *loop))
      sliced += hy_typical_work(arena, *loop) * hy_typical_executions(arena, *loop, outer);
  double repeated = hy_typical_work(arena, outer) - sliced;
  return trips > 1 && repeated <= 2 * sliced / trips + LIGHT_WORK * hy_typical_trips(arena, outer);
}

/* Returns the outermost loop of the band, which may be new. */
static MlirOperation slice(HyArena *arena, MlirOperation loop, MlirOperation root) {
  for (bool is_sliced = true; is_sliced;) {
    double elements = state_elements(arena, loop);
    if (elements <= THREAD_ELEMENTS &&
        width_of(arena, loop, root) * fmax(elements / 4, 1) >= hy_device_threads(loop) / 4)
      break;
    is_sliced = false;
    HyOps inner = hy_collect(arena, loop, HY_AFFINE_FOR);
    for (int i = inner.count - 1; i >= 0 && !is_sliced; i--) {
      HyOutcome outcome = repeats_little(arena, inner.items[i], loop)
                              ? hy_propose(arena, loop, &hy_slice_step, HY_OPERANDS({inner.items[i]}, {loop}))
                              : (HyOutcome){0};
      is_sliced = outcome.taken;
      root = is_sliced && root.ptr == loop.ptr ? outcome.made.items[0] : root;
    }
  }
  return root;
}

/* Against launching the inner loops in each step, which could spread a step over the whole device. */
static bool is_quicker_in_one_launch(HyArena *arena, MlirOperation loop, double width, bool is_light) {
  HyGpu gpu = hy_gpu_around(loop);
  double work = step_work(arena, loop), share = width * work / gpu.multiprocessors;
  double launches = hy_child_loops(arena, loop).count * (double)gpu.launch_work;
  return fmax(work, share) <= 2 * launches + (is_light ? share * COST_OF_MEMORY : share / GAIN_OF_TILES);
}

static void keep_recurrence(HyArena *arena, MlirOperation loop, MlirOperation root) {
  bool is_light = step_work(arena, loop) <= LIGHT_WORK * state_elements(arena, loop);
  if (is_light) {
    root = slice(arena, loop, root);
    if (loop.ptr != root.ptr)
      hy_propose(arena, loop, &hy_keep_step, HY_OPERANDS({loop}));
  }
  HyOps band = hy_band_from(arena, root);
  if (is_quicker_in_one_launch(arena, loop, hy_typical_iterations(arena, band), is_light) &&
      (band.count || hy_holds_parallel_work(arena, loop)))
    hy_propose(arena, root, &hy_launch_step, HY_OPERANDS({root}));
}

/* `for t: for b: ...` with a state for each `b`. Returns the outermost loop afterwards. */
static MlirOperation sink_steps(HyArena *arena, MlirOperation loop) {
  HyOps order = {0}, nest = hy_perfect_nest(arena, loop);
  for (int i = 1; i < nest.count && hy_loop_depth(nest.items[i]) && hy_is_independent(arena, nest.items[i], loop); i++)
    HY_PUSH(arena, &order, nest.items[i]);
  if (!order.count || hy_typical_trips(arena, loop) < FEWEST_STEPS ||
      hy_child_loops(arena, hy_innermost(order)).count < 2 || hy_dependences(arena, loop, loop).carry != HY_SEQUENTIAL)
    return loop;
  HY_EACH (inner, order)
    if (hy_bounds_inside(hy_bounds(arena, *inner), loop))
      return loop;
  HY_PUSH(arena, &order, loop);
  return hy_propose_order(arena, order) ? order.items[0] : loop;
}

/* Rows that add to whole arrays, besides work of their own, as a normalisation's gradient does. */
static bool share_sums(HyArena *arena, MlirOperation loop) {
  double trips = hy_typical_trips(arena, loop),
         runs = (double)RUNS_FOR_A_MULTIPROCESSOR * hy_gpu_around(loop).multiprocessors;
  if (hy_child_loops(arena, loop).count < 2 || trips < runs / 2 ||
      state_elements(arena, loop) > MOST_PARTIAL_ELEMENTS ||
      step_work(arena, loop) > 2 * LIGHT_WORK * state_elements(arena, loop))
    return false;
  HyDependences dependences = hy_dependences(arena, loop, loop);
  HY_EACH (reduction, dependences.reductions) {
    MlirValue tensor = reduction->update.store.tensor;
    HyState state;
    if (hy_rank(tensor) && (!hy_read_state(arena, loop, tensor, &state) || state.rank < hy_rank(tensor)))
      return false;
  }
  HyOutcome outcome =
      hy_propose(arena, loop, &hy_partials_step, HY_OPERANDS({loop}, {.number = (int64_t)ceil(trips / runs)}));
  HY_EACH (made, outcome.made)
    hy_propose(arena, loop, &hy_launch_step, HY_OPERANDS({*made}));
  return outcome.taken;
}

static bool visit(HyArena *arena, MlirOperation root) {
  if (hy_has_attr(root, HY_HOST) || hy_holds_pinned(root) || hy_holds_mark(arena, root, HY_OWN_LAUNCH) ||
      !hy_loop_depth(root))
    return false;
  HyOps band = hy_band_from(arena, root);
  if (!band.count && share_sums(arena, root))
    return true;
  MlirOperation outermost = band.count || is_recurrence(arena, root) ? root : sink_steps(arena, root);
  bool changed = outermost.ptr != root.ptr;
  band = changed ? hy_band_from(arena, outermost) : band;
  MlirOperation heaviest = band.count ? HY_NO_OP : outermost;
  HyOps loops = band.count ? hy_child_loops(arena, hy_innermost(band)) : (HyOps){0};
  HY_EACH (loop, loops)
    if (2 * hy_typical_work(arena, *loop) > step_work(arena, hy_innermost(band)))
      heaviest = *loop;
  if (!heaviest.ptr || !is_recurrence(arena, heaviest))
    return changed;
  keep_recurrence(arena, heaviest, outermost);
  return true;
}

static bool keep_states(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps roots = hy_child_loops(arena, function);
  HY_EACH (root, roots)
    changed |= !hy_has_attr(hy_parent(*root), HY_APART) && visit(arena, *root);
  return changed;
}

HY_PLAN_PASS(hy_gpu_keep_states, "hybrid-gpu-keep-states", "Keep a loop that carries a small array inside one launch",
             keep_states, false);
