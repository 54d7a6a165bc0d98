#include "schedule/plan/cpu/arrange.h"

#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "rewrite/distribute.h"
#include "schedule/marks.h"
#include "schedule/plan/cpu/packing.h"
#include "schedule/plan/propose.h"

static MlirOperation loop_at(const HyArrangement *a, int level) {
  return a->profile->levels.items[level].loop;
}

/* Splits the loop, and adds the one over its tiles to `order`. */
static void cut(HyArena *arena, const HyArrangement *a, int level, MlirOperation loop, HyOps *order) {
  MlirOperation tiles = a->sizes[level] ? hy_propose_split(arena, loop, a->sizes[level]) : HY_NO_OP;
  if (!tiles.ptr)
    return;
  if (!hy_has_level(a->shared, level))
    hy_remark(loop, "tile", "%d", (int)a->sizes[level]);
  HY_PUSH(arena, order, tiles);
}

/* Gives the band its order, and returns the loops that run over one tile. */
static HyOps order_band(HyArena *arena, const HyArrangement *a) {
  HyOps order = {0};
  HyOps points = {0};
  int band = a->profile->band;
  int last[] = {a->tile.row_level, a->tile.vector_level < band ? a->tile.vector_level : HY_NO_LEVEL};
  for (int level = 0; level < band; level++) {
    if (!hy_has_level(a->inside, level))
      HY_PUSH(arena, &order, loop_at(a, level));
    else if (!a->has_panel)
      cut(arena, a, level, loop_at(a, level), &order);
    if (hy_has_level(a->inside, level) && level != last[0] && level != last[1])
      HY_PUSH(arena, &points, loop_at(a, level));
  }
  for (int i = 0; i < 2; i++)
    if (last[i] >= 0)
      HY_PUSH(arena, &points, loop_at(a, last[i]));
  if (a->has_panel)
    cut(arena, a, last[1], loop_at(a, last[1]), &order);
  for (int level = 0; a->has_panel && level < band; level++)
    if (level != last[1])
      cut(arena, a, level, loop_at(a, level), &order);
  HY_EACH (point, points)
    HY_PUSH(arena, &order, *point);
  return hy_propose_order(arena, order) ? points : (HyOps){0};
}

/* What the piece computes anew before its loop moves into that, so that the nest is perfect. */
static void hoist_blocks(HyArena *arena, const HyArrangement *a, int level, HyOps points) {
  MlirOperation parent = points.items[points.count - 1];
  if (!hy_only_child(parent).ptr && !hy_propose(arena, parent, &hy_sink_step, HY_OPERANDS({parent})).taken)
    return;
  HyOps order = {0};
  cut(arena, a, level, hy_only_child(parent), &order);
  HY_EACH (point, points)
    HY_PUSH(arena, &order, *point);
  hy_propose_order(arena, order);
}

typedef HY_LIST(int) Levels;

/* Cuts before and after each inner loop that runs in blocks, and gives that loop's level for each piece. */
static HyOps find_cuts(HyArena *arena, const HyArrangement *a, MlirBlock body, Levels *levels) {
  HyOps cuts = {0};
  HyOps statements = hy_statements(arena, body);
  HY_EACH (op, statements) {
    int own = HY_NO_LEVEL;
    for (int level = a->profile->band; level < a->profile->levels.count; level++)
      own = a->sizes[level] && loop_at(a, level).ptr == op->ptr ? level : own;
    bool starts = own >= 0 || (levels->count && levels->items[levels->count - 1] >= 0);
    if (starts)
      HY_PUSH(arena, &cuts, *op);
    if (starts || !levels->count)
      HY_PUSH(arena, levels, own);
  }
  return cuts;
}

/* Runs each inner loop that has a block size a block at a time, outside the tile's loops. Returns the nests. */
static HyOps run_in_blocks(HyArena *arena, const HyArrangement *a, HyOps points) {
  Levels levels = {0};
  HyOps cuts = find_cuts(arena, a, hy_body(points.items[points.count - 1]), &levels);
  double bytes = cuts.count ? hy_distribution_bytes(arena, points, cuts) : -1;
  HY_EACH (point, points)
    bytes *= (double)hy_most_trips(arena, *point);
  bool fits = bytes >= 0 && bytes <= 2 * (double)a->profile->cpu->l3_bytes;
  HyOps pieces = fits ? hy_propose_distribute(arena, points.items[0], cuts) : (HyOps){0};
  if (!pieces.count)
    return (HyOps){points.items, 1};
  HY_ASSERT(pieces.count == levels.count);
  HyOps nests = {0};
  for (int i = 0; i < pieces.count; i++) {
    HyOps own = {hy_perfect_nest(arena, pieces.items[i]).items, points.count};
    bool has_loops = hy_loop_depth(own.items[own.count - 1]) > 0;
    HY_EACH (point, own)
      if (!has_loops && hy_marked_copies(*point) > 1)
        hy_propose_count(arena, &hy_jam_step, *point, 1);
    if (levels.items[i] >= 0)
      hoist_blocks(arena, a, levels.items[i], own);
    if (has_loops)
      HY_PUSH(arena, &nests, pieces.items[i]);
  }
  return nests;
}

static int distance_for(const HyArrangement *a, const HyAccess *load) {
  HY_EACH (copy, a->copies)
    if (!load->writes && hy_same(copy->tensor, load->tensor) &&
        mlirLocationEqual(copy->place, mlirOperationGetLocation(load->op)))
      return copy->distance;
  return 0;
}

static void pack_operands(HyArena *arena, const HyArrangement *a, MlirOperation nest, int depth) {
  MlirOperation vector_loop = hy_perfect_nest(arena, nest).items[depth - 1];
  HyMap tried = {0};
  bool is_split = false;
  HyAccesses accesses = hy_accesses_in(arena, vector_loop);
  for (int i = 0; i < accesses.count; i++) {
    const HyAccess *access = &accesses.items[i];
    int distance = hy_map_get(&tried, access->op.ptr) ? 0 : distance_for(a, access);
    if (!distance || hy_enclosing(access->op, HY_AFFINE_FOR).ptr == vector_loop.ptr)
      continue;
    hy_map_put(arena, &tried, access->op.ptr, access);
    is_split = is_split || hy_propose_split(arena, vector_loop, (int64_t)a->tile.lanes * a->tile.vectors).ptr;
    if (is_split && hy_propose_packing(arena, access->op, distance)) { /* It may have taken other loads with it. */
      accesses = hy_accesses_in(arena, vector_loop);
      i = -1;
    }
  }
}

void hy_arrange(HyArena *arena, const HyArrangement *arrangement) {
  HyOps points = order_band(arena, arrangement);
  HyOps nests = points.count ? run_in_blocks(arena, arrangement, points) : points;
  HY_EACH (nest, nests)
    pack_operands(arena, arrangement, *nest, points.count);
}
