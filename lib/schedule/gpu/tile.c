#include "schedule/gpu/tile.h"

#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "lower/common/emit.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "support/numbers.h"

/* Where all blocks walk through ragged groups. However many of them a multiprocessor holds, it mostly divides this. */
enum { WALKERS_FOR_A_MULTIPROCESSOR = 12 };

HyMap hy_tile_map(HyArena *arena, const HyTile *tile) {
  HyMap map = {0};
  HY_EACH (loop, tile->contraction->batch)
    hy_map_value(arena, &map, hy_variable(*loop), hy_mapped(&tile->batch, hy_variable(*loop)));
  return map;
}

/* Opening a block */

static void remark(const HyTile *tile) {
  const HyContraction *c = tile->contraction;
  if (c->filled.ptr)
    hy_remark(c->filled, "filled", "a tile covers its triangle");
  HY_EACH (loop, c->band)
    hy_remark(*loop, "parallel", "on blocks of %d threads", tile->shape.threads);
  for (int side = 0; side < 2; side++)
    hy_remark(c->sides[side].items[c->fast[side]], "tile", "%d", tile->shape.block[side]);
  hy_remark(c->depth.items[0], "staged", "its operands pass through shared memory, %d iterations at a time",
            tile->shape.depth);
}

/* A side whose bounds follow the batch may have no iterations for this block. */
static MlirValue has_elements(HyBuilder *b, const HyTile *tile, HyTileSide side) {
  const HySpace *space = &tile->sides[side];
  MlirValue any = HY_NO_VALUE;
  HY_EACH (axis, space->axes) {
    HyLinear start = hy_linear_constant(0);
    if (space->axes.count == 1)
      start = hy_linear_shift(hy_linear_scale(b->arena, tile->first[side], tile->lanes), -axis->shift);
    HyLinears starts = hy_bounds_from(b->arena, axis->valid, start).lower;
    HY_EACH (lower, starts)
      HY_EACH (upper, axis->valid.upper)
        if (!axis->is_whole) {
          HyLinear low = hy_mapped_linear(b->arena, &tile->batch, *lower);
          any = hy_and(b, any, hy_below(b, low, hy_mapped_linear(b->arena, &tile->batch, *upper)));
        }
  }
  return any;
}

static MlirValue compute(HyBuilder *b, const HyContraction *c, MlirValue value, HyMap *map) {
  MlirOperation op = hy_definer(value);
  if (op.ptr && hy_contains(c->band.items[0], op) && !hy_map_get(map, value.ptr)) {
    for (int i = 0; i < hy_operand_count(op); i++)
      compute(b, c, hy_operand(op, i), map);
    hy_clone(b, op, map);
  }
  return hy_mapped(map, value);
}

static void make_depth(HyBuilder *b, HyTile *tile) {
  HyOps loops = tile->contraction->depth;
  int last = loops.count - 1;
  HY_EACH (loop, loops) {
    HyValues values = hy_bounds_values(b->arena, hy_bounds(b->arena, *loop));
    HY_EACH (value, values)
      compute(b, tile->contraction, *value, &tile->batch);
  }
  tile->depth = hy_exact_space(b, loops, &tile->batch, (HyLayout){last, last, 1});
  tile->depth_chunks = hy_exact_space(b, loops, &tile->batch, (HyLayout){last, last, tile->lanes});
}

HyBuilder hy_open_tile(HyArena *arena, HyTile *tile) {
  const HyContraction *c = tile->contraction;
  MlirOperation root = c->band.items[0];
  remark(tile);
  hy_avoid_spills(c->launch);
  HyBuilder outside = hy_before(arena, hy_has_host_bounds(arena, c->band) ? c->launch : root);
  HySpace batch = hy_space(&outside, c->batch, root, (HyLayout){c->batch.count - 1, 0, 1});
  HyLinear tiles[2];
  for (int side = 0; side < 2; side++) {
    tile->sides[side] = hy_space(&outside, c->sides[side], root, (HyLayout){c->fast[side], c->fast[side], tile->lanes});
    tiles[side] = hy_groups_of(arena, tile->sides[side].total, tile->shape.block[side] / tile->lanes);
  }
  HyLinear count = hy_product(&outside, batch.total, hy_product(&outside, tiles[HY_ROWS], tiles[HY_COLUMNS]));
  HyBuilder b = hy_before(arena, root);
  int64_t walkers = (int64_t)hy_gpu_around(root).multiprocessors * WALKERS_FOR_A_MULTIPROCESSOR;
  HyLinear block = hy_is_loop(hy_parent(root)) ? hy_open_turns(&b, c->launch, count, walkers, tile->shape.threads)
                                               : hy_open_blocks(&b, c->launch, count, tile->shape.threads);
  for (int side = HY_COLUMNS; side >= HY_ROWS; side--) {
    HyLinear own = hy_remainder(&b, block, tiles[side]);
    tile->first[side] = hy_linear_scale(arena, own, tile->shape.block[side] / tile->lanes);
    block = hy_quotient(&b, block, tiles[side]);
  }
  tile->thread = hy_thread_id(arena, c->launch);
  MlirValue works = hy_bind(&b, &batch, hy_locate(&b, &batch, block), hy_linear_constant(0), false, &tile->batch);
  for (int side = 0; side < 2; side++)
    works = hy_and(&b, works, has_elements(&b, tile, (HyTileSide)side));
  b = hy_open_guard(&b, works);
  make_depth(&b, tile);
  return b;
}

static MlirValue bind_nearest(HyBuilder *b, const HySpace *space, HyLinear position, HyLinear lane, HyMap *map) {
  MlirValue inside = hy_below(b, position, space->total);
  position = hy_least(b, position, hy_greatest(b, hy_linear_shift(space->total, -1), hy_linear_constant(0)));
  return hy_and(b, inside, hy_bind(b, space, hy_locate(b, space, position), lane, true, map));
}

MlirValue hy_bind_side(HyBuilder *b, const HyTile *tile, HyTileSide side, HyLinear chunk, HyLinear lane, HyMap *map) {
  return bind_nearest(b, &tile->sides[side], hy_linear_add(b->arena, tile->first[side], 1, chunk), lane, map);
}

void hy_bind_depth(HyBuilder *b, const HyTile *tile, HyLinear position, HyMap *map) {
  bind_nearest(b, &tile->depth, position, hy_linear_constant(0), map);
}

/* Buffers */

/* A condition takes a word, so that four of them are one access like any others. */
static MlirType kept_type(MlirType type) {
  bool is_plain = hy_bits(type) > 1 && !mlirTypeIsAIndex(type);
  return is_plain ? type : mlirIntegerTypeGet(mlirTypeGetContext(type), hy_bits(type) > 1 ? 64 : 32);
}

/* Rows are 16 bytes longer than they need be, which spreads a column over the banks. */
static int64_t padded(int64_t length, MlirType element) {
  return length + (HY_WIDEST_GPU_ACCESS / hy_bytes(element));
}

int64_t hy_buffer_bytes(const HyTileShape *shape, HyOperand operand, bool depth_is_last) {
  MlirType element = kept_type(hy_type(operand.value));
  int rows = shape->block[operand.side];
  return 2 * hy_bytes(element) *
         (depth_is_last ? rows * padded(shape->depth, element) : shape->depth * padded(rows, element));
}

int64_t hy_staged_bytes(const HyContraction *c, const HyTileShape *shape) {
  int64_t bytes = 0;
  HY_EACH (operand, c->operands)
    bytes += hy_buffer_bytes(shape, *operand, false);
  return bytes;
}

void hy_add_buffer(HyBuilder *b, HyTile *tile, HyOperand operand, bool depth_is_last) {
  MlirType element = kept_type(hy_type(operand.value));
  int64_t sizes[3] = {2};
  sizes[1 + depth_is_last] = tile->shape.depth;
  sizes[2 - depth_is_last] = tile->shape.block[operand.side];
  sizes[2] = padded(sizes[2], element);
  HY_PUSH(b->arena, &tile->buffers, (HyBuffer){operand, hy_shared_temporary(b, element, 3, sizes), depth_is_last});
}

HyLinear *hy_buffer_index(HyArena *arena, const HyBuffer *buffer, HyLinear half, HyLinear row, HyLinear depth) {
  HyLinear *index = HY_NEW(arena, HyLinear, 3);
  index[0] = half;
  index[1 + buffer->depth_is_last] = depth;
  index[2 - buffer->depth_is_last] = row;
  return index;
}

/* Fetching */

/* A chunk of an operand that one thread brings in: its lanes run along the depth or along the side. */
typedef struct Fetch {
  const HyBuffer *buffer;
  bool along_depth;
  HyLinear row, depth; /* Of the first lane, within the tile. */
  HyLinear chunk;      /* The one of those two along which the lanes run, counted in chunks. */
  MlirValue is_own;    /* Spare threads fetch something too, but keep it. */
  HyValues values;     /* One for each lane, or one vector. */
} Fetch;

typedef HY_LIST(Fetch) Fetches;

/* With `is_sure`, every lane is known to be an iteration, so that their addresses are consecutive. Returns whether the
 * lane is inside its space, and through `in_depth` whether it is inside the depth. */
static MlirValue bind_lane(HyBuilder *b, const HyTile *tile, const Fetch *fetch, HyLinear first, int lane, bool is_sure,
                           HyMap *map, MlirValue *in_depth) {
  HyTileSide side = fetch->buffer->operand.side;
  HyLinear lanes = hy_linear_constant(tile->lanes);
  const HySpace *space = fetch->along_depth ? &tile->depth_chunks : &tile->sides[side];
  HyLinear start = fetch->along_depth ? hy_linear_floordiv(b->arena, first, tile->lanes) : tile->first[side];
  HyLinear position = hy_linear_add(b->arena, start, 1, fetch->chunk);
  if (fetch->along_depth)
    hy_bind_side(b, tile, side, hy_quotient(b, fetch->row, lanes), hy_remainder(b, fetch->row, lanes), map);
  else
    hy_bind_depth(b, tile, hy_linear_add(b->arena, first, 1, fetch->depth), map);
  HyLinear depth = hy_linear_shift(hy_linear_add(b->arena, first, 1, fetch->depth), fetch->along_depth ? lane : 0);
  *in_depth = hy_below(b, depth, tile->depth.total);
  position = hy_least(b, position, hy_greatest(b, hy_linear_shift(space->total, -1), hy_linear_constant(0)));
  return hy_bind(b, space, hy_locate(b, space, position), hy_linear_constant(lane), !is_sure, map);
}

static bool needs_zeros(HyArena *arena, const HyTile *tile) {
  return tile->pads_with_zero && !hy_is_multiple(arena, tile->depth.total, tile->shape.depth);
}

/* Narrow lanes stay in one vector until they are stored, or the thread would wait for them at once. */
static HyValues fetch_lanes(HyBuilder *b, const HyTile *tile, const Fetch *fetch, HyLinear first, bool is_sure) {
  HyValues values = {0};
  MlirType type = hy_element_type(hy_type(fetch->buffer->tensor));
  for (int lane = 0; lane < tile->lanes; lane++) {
    HyMap map = hy_tile_map(b->arena, tile);
    MlirValue in_depth;
    bind_lane(b, tile, fetch, first, lane, is_sure, &map, &in_depth);
    MlirValue value = compute(b, tile->contraction, fetch->buffer->operand.value, &map);
    if (!mlirTypeEqual(hy_type(value), type))
      value = hy_convert(b, hy_bits(hy_type(value)) == 1 ? HY_ARITH_EXTUI : HY_ARITH_INDEX_CAST, value, type);
    if (!is_sure && in_depth.ptr && needs_zeros(b->arena, tile))
      value = hy_select(b, in_depth, value, hy_zero(b, type));
    HY_PUSH(b->arena, &values, value);
  }
  if (hy_bits(type) >= 32)
    return values;
  values.items[0] = hy_from_lanes(b, values.items, values.count);
  values.count = 1;
  return values;
}

static void fetch_chunk(HyBuilder *b, const HyTile *tile, Fetch *fetch, HyLinear first) {
  MlirValue is_sure = HY_NO_VALUE;
  for (int lane = 0; lane < tile->lanes; lane += tile->lanes - 1) {
    HyMap map = hy_tile_map(b->arena, tile);
    MlirValue in_depth;
    is_sure = hy_and(b, is_sure, bind_lane(b, tile, fetch, first, lane, true, &map, &in_depth));
    if (needs_zeros(b->arena, tile))
      is_sure = hy_and(b, is_sure, in_depth);
  }
  if (!is_sure.ptr) {
    fetch->values = fetch_lanes(b, tile, fetch, first, true);
    return;
  }
  MlirType element = hy_element_type(hy_type(fetch->buffer->tensor));
  int count = hy_bits(element) >= 32 ? tile->lanes : 1;
  MlirType *types = HY_NEW(b->arena, MlirType, count);
  for (int i = 0; i < count; i++)
    types[i] = count > 1 ? element : hy_vector_type(element, tile->lanes);
  MlirOperation branch = hy_if(b, is_sure, (HyTypeSpan){types, count}, true);
  for (int arm = 0; arm < 2; arm++) {
    HyBuilder inside = hy_at_end(b->arena, hy_block(branch, arm));
    hy_yield(&inside, (HyValueSpan){fetch_lanes(&inside, tile, fetch, first, arm == 0).items, count});
  }
  for (int i = 0; i < count; i++)
    HY_PUSH(b->arena, &fetch->values, mlirOperationGetResult(branch, i));
}

/* Shared memory serves eight wide stores at a time, which is two rows. Rows that are four apart share no bank. */
static HyLinear rows_four_apart(HyBuilder *b, HyLinear row) {
  HyLinear two = hy_linear_constant(2);
  HyLinear four = hy_linear_constant(4);
  HyLinear pair = hy_quotient(b, row, two);
  HyLinear moved = hy_linear_add(b->arena, hy_remainder(b, pair, four), 4, hy_remainder(b, row, two));
  return hy_linear_add(b->arena, moved, 8, hy_quotient(b, pair, four));
}

/* Neighbouring threads take neighbours in memory. */
static void plan_fetches(HyBuilder *b, const HyTile *tile, const HyBuffer *buffer, Fetches *fetches) {
  bool along_depth = buffer->operand.along_depth && (tile->depth.axes.count == 1 || hy_is_whole(&tile->depth_chunks));
  int64_t depths = tile->shape.depth / (along_depth ? tile->lanes : 1);
  int64_t rows = tile->shape.block[buffer->operand.side] / (along_depth ? 1 : tile->lanes);
  bool depth_first = buffer->operand.along_depth;
  int64_t near = depth_first ? depths : rows;
  int64_t far = depth_first ? rows : depths;
  HY_ASSERT(tile->shape.threads % near == 0);
  HyLinear inner = hy_remainder(b, tile->thread, hy_linear_constant(near));
  HyLinear outer = hy_quotient(b, tile->thread, hy_linear_constant(near));
  if (along_depth && buffer->depth_is_last)
    outer = rows_four_apart(b, outer);
  for (int64_t start = 0; start < far; start += tile->shape.threads / near) {
    Fetch fetch = {buffer, along_depth, .is_own = hy_below(b, hy_linear_shift(outer, start), hy_linear_constant(far))};
    HyLinear across = hy_least(b, hy_linear_shift(outer, start), hy_linear_constant(far - 1));
    fetch.row = depth_first ? across : inner;
    fetch.depth = depth_first ? inner : across;
    HyLinear *wide = along_depth ? &fetch.depth : &fetch.row;
    fetch.chunk = *wide;
    *wide = hy_linear_scale(b->arena, *wide, tile->lanes);
    HY_PUSH(b->arena, fetches, fetch);
  }
}

static Fetches fetch_step(HyBuilder *b, const HyTile *tile, HyLinear step) {
  Fetches fetches = {0};
  HY_EACH (buffer, tile->buffers)
    plan_fetches(b, tile, buffer, &fetches);
  HY_EACH (fetch, fetches)
    fetch_chunk(b, tile, fetch, hy_linear_scale(b->arena, step, tile->shape.depth));
  return fetches;
}

static void deposit(HyBuilder *b, const HyTile *tile, Fetches fetches, HyLinear half) {
  HY_EACH (fetch, fetches) {
    HyBuilder own = hy_open_guard(b, fetch->is_own);
    for (int lane = 0; lane < tile->lanes; lane++) {
      MlirValue value =
          fetch->values.count > 1 ? fetch->values.items[lane] : hy_get_lane(&own, fetch->values.items[0], lane);
      HyLinear row = hy_linear_shift(fetch->row, fetch->along_depth ? 0 : lane);
      HyLinear depth = hy_linear_shift(fetch->depth, fetch->along_depth ? lane : 0);
      hy_store(&own, value, fetch->buffer->tensor, hy_buffer_index(b->arena, fetch->buffer, half, row, depth));
    }
  }
  hy_barrier(b);
}

void hy_emit_steps(HyBuilder b, const HyTile *tile, HyDepthStep *step, void *data) {
  HyArena *arena = b.arena;
  HyLinear zero = hy_linear_constant(0);
  HyLinear two = hy_linear_constant(2);
  HyLinear length = hy_linear_constant(tile->shape.depth);
  HyLinear total = tile->depth.total;
  b = hy_open_guard(&b, hy_below(&b, zero, total));
  deposit(&b, tile, fetch_step(&b, tile, zero), zero);
  HyLinear steps = hy_quotient(&b, hy_linear_shift(total, tile->pads_with_zero ? length.constant - 1 : 0), length);
  MlirOperation loop = hy_loop(&b, hy_bounds_between(arena, zero, steps, 1));
  HyBuilder inside = hy_at_end(arena, hy_body(loop));
  HyLinear now = hy_linear_atom(arena, hy_variable(loop));
  HyLinear last = hy_greatest(&inside, hy_linear_shift(hy_groups_of(arena, total, length.constant), -1), zero);
  Fetches next = fetch_step(&inside, tile, hy_least(&inside, hy_linear_shift(now, 1), last));
  HyLinear half = hy_remainder(&inside, now, two);
  step(inside, tile, half, hy_linear_scale(arena, now, length.constant), length, data);
  deposit(&inside, tile, next, hy_linear_add(arena, hy_linear_constant(1), -1, half));
  if (tile->pads_with_zero || hy_is_multiple(arena, total, length.constant))
    return;
  half = hy_remainder(&b, steps, two);
  HyLinear rest = hy_remainder(&b, total, length);
  step(b, tile, half, hy_linear_scale(arena, steps, length.constant), rest, data);
  hy_barrier(&b);
}
