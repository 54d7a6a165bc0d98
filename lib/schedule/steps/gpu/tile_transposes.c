/* Needs: launches of one thread.
 * Leaves: a band without inner loops, whose loads are contiguous along another loop than its stores, cut into tiles. A
 * team copies a tile of those loads into a temporary, which becomes shared memory, and then runs the tile. */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/plan.h"
#include "support/numbers.h"

#include <math.h>

enum { SHORTEST_SIDE = 8, ELEMENTS_FOR_A_THREAD = 16 };
enum { STORED, LOADED };

typedef struct Transpose {
  HyArena *arena;
  MlirOperation launch;
  HyOps band;
  MlirOperation along[2]; /* The loops along which the stores and those loads are contiguous. */
  int64_t sides[2];
  HyAccesses loads;
} Transpose;

static double stride_along(const Transpose *t, const HyAccess *access, MlirOperation loop) {
  return fabs(hy_stride(t->arena, access, hy_variable(loop)));
}

static bool can_tile(const Transpose *t, MlirOperation loop) {
  HyBounds bounds = hy_bounds(t->arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && hy_has_modest_bounds(t->arena, loop) &&
         hy_typical_trips(t->arena, loop) >= hy_gpu_around(loop).shortest_side;
}

static MlirOperation contiguous_loop(const Transpose *t, const HyAccess *access) {
  HY_EACH (loop, t->band)
    if (stride_along(t, access, *loop) == 1 && can_tile(t, *loop))
      return *loop;
  return HY_NO_OP;
}

/* It can run before the rest of its tile. */
static bool can_run_early(const Transpose *t, const HyAccess *load) {
  MlirOperation body = hy_innermost(t->band);
  for (int axis = 0; axis < load->rank; axis++)
    if (hy_linear_inside(hy_linear_substitute(t->arena, load->index[axis], hy_variable(body), hy_linear_constant(0)),
                         body))
      return false;
  for (MlirOperation op = mlirBlockGetFirstOperation(hy_body(body)); op.ptr && op.ptr != load->op.ptr; op = hy_next(op))
    if ((hy_is(op, HY_HYBRID_CHECK) && !hy_result_count(op)) || hy_is_written_in(t->arena, load->tensor, op))
      return false;
  return hy_parent(load->op).ptr == body.ptr && !hy_is_private(load->tensor);
}

static bool find_loads(Transpose *t) {
  HyAccesses accesses = hy_accesses_in(t->arena, t->band.items[0]);
  HY_EACH (access, accesses)
    if (access->writes && !t->along[STORED].ptr && !hy_is_private(access->tensor))
      t->along[STORED] = contiguous_loop(t, access);
  HY_EACH (access, accesses) {
    if (access->writes || !t->along[STORED].ptr ||
        stride_along(t, access, t->along[STORED]) < fmax(hy_gpu_around(t->launch).shortest_side, 2))
      continue;
    MlirOperation loop = contiguous_loop(t, access);
    if (loop.ptr && (!t->loads.count || loop.ptr == t->along[LOADED].ptr) && can_run_early(t, access)) {
      t->along[LOADED] = loop;
      HY_PUSH(t->arena, &t->loads, *access);
    }
  }
  return t->loads.count > 0;
}

/* An odd length spreads a column over the banks. */
static int64_t tile_bytes(const Transpose *t) {
  int64_t bytes = 0;
  HY_EACH (load, t->loads)
    bytes += (t->sides[STORED] * (t->sides[LOADED] + 1) * hy_bytes(hy_type(load->tensor))) + HY_WIDEST_GPU_ACCESS;
  return bytes;
}

static bool choose_sides(Transpose *t) {
  for (int i = 0; i < 2; i++) {
    t->sides[i] = hy_min(hy_power_of_two_from(hy_typical_trips(t->arena, t->along[i])),
                         hy_power_of_two_from(hy_gpu_around(t->launch).tile_side));
  }
  while (tile_bytes(t) > HY_TEAM_BYTES && t->sides[STORED] * t->sides[LOADED] > (int64_t)SHORTEST_SIDE * SHORTEST_SIDE)
    t->sides[t->sides[LOADED] >= t->sides[STORED]] /= 2;
  return tile_bytes(t) <= HY_TEAM_BYTES;
}

static bool is_plain(const Transpose *t) {
  HY_EACH (loop, t->band)
    if (hy_bounds_inside(hy_bounds(t->arena, *loop), t->band.items[0]) ||
        !hy_is_independent(t->arena, *loop, t->band.items[0]))
      return false;
  HyOps temporaries = hy_collect(t->arena, t->launch, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    if (hy_rank(hy_result(*temporary)))
      return false;
  return true;
}

static void stage(const Transpose *t, const MlirOperation *tiles) {
  HyArena *arena = t->arena;
  HyBuilder top = hy_before(arena, t->along[LOADED]);
  HyLinear sizes[] = {hy_linear_constant(t->sides[STORED]), hy_linear_constant(t->sides[LOADED] + 1)};
  HyLinear index[2];
  HyMap map = {0};
  HyBuilder copy = top;
  for (int i = 0; i < 2; i++) {
    HyLinear own = hy_linear_atom(arena, hy_variable(t->along[i]));
    index[i] = hy_linear_add(arena, own, -1, hy_linear_atom(arena, hy_variable(tiles[i])));
    MlirOperation loop = hy_clone_empty_loop(&copy, t->along[i], &map);
    mlirOperationSetLocation(loop, hy_unnamed(mlirOperationGetLocation(loop)));
    top = i ? top : hy_before(arena, loop);
    copy = hy_at_end(arena, hy_body(loop));
  }
  HyLinear copied[] = {hy_mapped_linear(arena, &map, index[0]), hy_mapped_linear(arena, &map, index[1])};
  HY_EACH (load, t->loads) {
    MlirValue tile = hy_temporary(&top, hy_element_type(hy_type(load->tensor)), 2, sizes);
    HyLinear *source = HY_NEW(arena, HyLinear, load->rank);
    for (int axis = 0; axis < load->rank; axis++)
      source[axis] = hy_mapped_linear(arena, &map, load->index[axis]);
    hy_store(&copy, hy_load(&copy, load->tensor, source), tile, copied);
    hy_redirect(arena, load->op, tile, index, true);
  }
}

static void tile(Transpose *t) {
  MlirOperation tiles[2];
  HyOps order = {0};
  HY_EACH (loop, t->band)
    if (loop->ptr != t->along[STORED].ptr && loop->ptr != t->along[LOADED].ptr)
      HY_PUSH(t->arena, &order, *loop);
  for (int i = 0; i < 2; i++) {
    hy_remark(t->along[i], "tile", "%d", (int)t->sides[i]);
    tiles[i] = hy_strip_mine(t->arena, t->along[i], t->sides[i]);
    HY_PUSH(t->arena, &order, tiles[i]);
  }
  hy_remark(t->along[LOADED], "transposed", "its loads pass through shared memory");
  HY_PUSH(t->arena, &order, t->along[LOADED]);
  HY_PUSH(t->arena, &order, t->along[STORED]);
  hy_permute(t->arena, order);
  stage(t, tiles);
  hy_set_int_attr(t->launch, HY_TEAM,
                  hy_max(t->sides[STORED] * t->sides[LOADED] / ELEMENTS_FOR_A_THREAD, HY_WARP_THREADS));
}

static bool tile_transposes(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches) {
    Transpose t = {arena, *launch, hy_band_of(arena, *launch)};
    if (t.band.count < 2 || hy_loop_depth(hy_innermost(t.band)) ||
        sqrt(hy_typical_iterations(arena, t.band)) < hy_gpu_around(*launch).tile_side)
      continue;
    if (find_loads(&t) && is_plain(&t) && choose_sides(&t)) {
      tile(&t);
      changed = true;
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_gpu_tile_transposes, "hybrid-gpu-tile-transposes",
             "Pass loads through shared memory where they and the stores cannot both coalesce", tile_transposes, true);
