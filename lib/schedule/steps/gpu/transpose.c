/* transpose j i 64 64: a band without inner loops, whose stores run along `j` and some of whose loads run along `i`, is
 * cut into tiles. Each copies those loads into a temporary, which a team will keep in shared memory, and then runs.
 *
 *   for i, j:                     for tiles of j, tiles of i:
 *     y[i, j] = x[j, i]     =>      for j, i in the tile: t[j, i] = x[j, i]
 *                                   for i, j in the tile: y[i, j] = t[j, i]
 */
#include "schedule/steps/gpu/transpose.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/loop_names.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

#include <math.h>

enum { LONGEST_SIDE = 1024, ELEMENTS_FOR_A_THREAD = 16 };
enum { STORED, LOADED };

typedef struct Transpose {
  HyArena *arena;
  MlirOperation launch;
  HyOps band;
  MlirOperation along[2]; /* The loops along which the stores and those loads are contiguous. */
  int64_t sides[2];
  HyAccesses loads;
} Transpose;

bool hy_can_tile_across(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && hy_has_modest_bounds(arena, loop);
}

/* It can run before the rest of its tile. */
static bool can_run_early(HyArena *arena, MlirOperation body, const HyAccess *load) {
  for (int axis = 0; axis < load->rank; axis++)
    if (hy_linear_inside(hy_linear_substitute(arena, load->index[axis], hy_variable(body), hy_linear_constant(0)),
                         body))
      return false;
  for (MlirOperation op = mlirBlockGetFirstOperation(hy_body(body)); op.ptr && op.ptr != load->op.ptr; op = hy_next(op))
    if ((hy_is(op, HY_HYBRID_CHECK) && !hy_result_count(op)) || hy_is_written_in(arena, load->tensor, op))
      return false;
  return hy_parent(load->op).ptr == body.ptr && !hy_is_private(load->tensor);
}

HyAccesses hy_crossing_loads(HyArena *arena, HyOps band, MlirOperation stored, MlirOperation loaded) {
  HyAccesses loads = {0};
  HyAccesses accesses = hy_accesses_in(arena, band.items[0]);
  HY_EACH (access, accesses)
    if (!access->writes && fabs(hy_stride(arena, access, hy_variable(loaded))) == 1 &&
        fabs(hy_stride(arena, access, hy_variable(stored))) > 1 && can_run_early(arena, hy_innermost(band), access))
      HY_PUSH(arena, &loads, *access);
  return loads;
}

/* An odd length spreads a column over the banks. */
int64_t hy_crossing_bytes(HyAccesses loads, int64_t stored_side, int64_t loaded_side) {
  int64_t bytes = 0;
  HY_EACH (load, loads)
    bytes += (stored_side * (loaded_side + 1) * hy_bytes(hy_type(load->tensor))) + HY_WIDEST_GPU_ACCESS;
  return bytes;
}

static bool is_plain(const Transpose *t) {
  HY_EACH (loop, t->band)
    if (hy_bounds_inside(hy_bounds(t->arena, *loop), t->band.items[0]) ||
        !hy_is_independent(t->arena, *loop, t->band.items[0]))
      return false;
  return !hy_arrays_of(t->arena, t->launch).count && !hy_loop_depth(hy_innermost(t->band));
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
    hy_rename_loop(t->arena, tiles[i], hy_format(t->arena, "%s_o", hy_schedule_name(t->along[i])));
    HY_PUSH(t->arena, &order, tiles[i]);
  }
  hy_remark(t->along[LOADED], "transposed", "its loads pass through shared memory");
  HY_PUSH(t->arena, &order, t->along[LOADED]);
  HY_PUSH(t->arena, &order, t->along[STORED]);
  hy_permute(t->arena, order);
  stage(t, tiles);
  hy_set_int_attr(t->launch, HY_TEAM,
                  hy_min(hy_max(t->sides[STORED] * t->sides[LOADED] / ELEMENTS_FOR_A_THREAD, HY_WARP_THREADS),
                         HY_MAX_BLOCK_THREADS));
}

static const char *transpose(HyStep *step) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  HyArena *arena = step->arena;
  Transpose t = {arena, launch, hy_band_of(arena, launch)};
  for (int i = 0; i < 2; i++) {
    if ((obstacle = hy_require_among(step, i, t.band, "the independent loops at the top of its launch", &(int){0})) ||
        (obstacle = hy_require_power_of_two(step, 2 + i, "a side", 1, LONGEST_SIDE)))
      return obstacle;
    t.along[i] = step->operands.items[i].op;
    t.sides[i] = step->operands.items[2 + i].number;
    if (!hy_can_tile_across(arena, t.along[i]))
      return "both loops must count by one, from one lower bound, and not overflow";
  }
  if (!is_plain(&t))
    return "the loops must form a box, in any order, with no loop and no array inside";
  t.loads = hy_crossing_loads(arena, t.band, t.along[STORED], t.along[LOADED]);
  if (!t.loads.count)
    return "no load that could run early is contiguous along the second loop, and strided along the first";
  if (hy_crossing_bytes(t.loads, t.sides[STORED], t.sides[LOADED]) > HY_TEAM_BYTES)
    return "the tiles do not fit in shared memory";
  tile(&t);
  return NULL;
}

const HyStepKind hy_transpose_step = {"transpose", "STORED LOADED STORED_SIDE LOADED_SIDE", "llnn", HY_GPU_ONLY,
                                      transpose};
