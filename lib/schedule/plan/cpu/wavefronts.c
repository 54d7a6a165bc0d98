/* Needs: affine loops in canonical order.
 * Leaves: each pair of loops whose iterations wait only for their neighbours as a wavefront of tiles, which threads can
 * share. Where an iteration waits long for the one before, a tile runs along its diagonals too, so that several
 * overlap.
 *
 *   for i:                                                  tile i 64 256
 *     for j: d[i, j] = f(d[i - 1, j], d[i, j - 1])    =>    skew j_o i_o
 *                                                           reorder j_o i_o
 */
#include "analysis/distance.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/plan/cpu/profile.h"
#include "schedule/plan/propose.h"

#include <math.h>

enum { LARGEST_SKEW = 4, OVERLAPPED_ROWS = 16, ROWS = 64, NARROWEST = 64, TILES_FOR_A_CORE = 4 };

static bool is_sequential(HyArena *arena, MlirOperation loop) {
  return !hy_has_hint(loop, "serial") && hy_dependences(arena, loop, loop).carry == HY_SEQUENTIAL;
}

static bool waits_long(HyArena *arena, const HyCpu *cpu, MlirOperation inner) {
  HyProfile profile;
  double work = hy_typical_work(arena, inner) / hy_typical_trips(arena, inner);
  return !hy_loop_depth(inner) && hy_profile(arena, cpu, inner, 0, &profile) &&
         profile.levels.items[0].latency - cpu->rates.store_to_load > work / 2;
}

static bool skew(HyArena *arena, MlirOperation loop, MlirOperation outer, int64_t factor) {
  return !factor || hy_propose(arena, loop, &hy_skew_step, HY_OPERANDS({loop}, {outer}, {.number = factor})).taken;
}

static bool form_wavefront(HyArena *arena, const HyCpu *cpu, MlirOperation outer) {
  MlirOperation inner = hy_only_child(outer);
  if (!inner.ptr)
    return false;
  double rows = hy_typical_trips(arena, outer), columns = hy_typical_trips(arena, inner);
  if (hy_holds_pinned(outer) || fmin(rows, columns) < 2 * NARROWEST || !is_sequential(arena, inner) ||
      !is_sequential(arena, outer))
    return false;
  HyOps pair = {(MlirOperation[]){outer, inner}, 2};
  HyOrder later = {hy_variable(outer), hy_variable(outer), -1};
  int64_t factor = hy_least_skew(hy_distances(arena, (HyPairing){outer, outer, &later, 1}, pair, pair), 0, 1);
  bool overlaps = waits_long(arena, cpu, inner);
  if (factor < 0 || factor > LARGEST_SKEW)
    return false;
  double height = overlaps ? OVERLAPPED_ROWS : ROWS;
  double width = fmax(NARROWEST, exp2(floor(log2(columns / (TILES_FOR_A_CORE * cpu->cores)))));
  bool is_shared = hy_typical_work(arena, outer) / rows / columns * height * width > cpu->work_for_a_thread;
  if ((!overlaps && !is_shared) || !skew(arena, inner, outer, factor + overlaps))
    return false;
  HyOps tiles = hy_propose(arena, outer, &hy_tile_step,
                           HY_OPERANDS({outer}, {.number = (int64_t)height}, {.number = (int64_t)width}))
                    .made;
  if (tiles.count && overlaps)
    hy_propose(arena, outer, &hy_reorder_step, HY_OPERANDS({inner}, {outer}));
  if (tiles.count && is_shared && skew(arena, tiles.items[1], tiles.items[0], 1))
    hy_propose(arena, tiles.items[0], &hy_reorder_step, HY_OPERANDS({tiles.items[1]}, {tiles.items[0]}));
  return true;
}

/* A free loop that keeps the cores busy and the lanes full needs no help. */
static bool form_inside(HyArena *arena, const HyCpu *cpu, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops)
    if (hy_loop_depth(*loop) &&
        (hy_typical_trips(arena, *loop) < cpu->cores || !hy_is_independent(arena, *loop, *loop)))
      changed |= (hy_loop_depth(*loop) == 1 && form_wavefront(arena, cpu, *loop)) || form_inside(arena, cpu, *loop);
  return changed;
}

static bool form_wavefronts(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) && form_inside(arena, &cpu, function);
}

HY_PLAN_PASS(hy_cpu_form_wavefronts, "hybrid-cpu-form-wavefronts",
             "Run nests that wait for their neighbours as wavefronts", form_wavefronts, false);
