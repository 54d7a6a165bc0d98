/* tensor-cores i 128 128 32 64 64: maps the launch of a sum of half-precision products, kept in float32. A block has
 * 128 x 128 sums and stages 32 iterations of the depth at a time. Each warp holds 64 x 64 of the sums as fragments.
 *
 *   for i, j:                          for each step of 32 along k:
 *     for k:                      =>     fetch the next step's a and b into shared memory
 *       s += a[i, k] * b[k, j]           sums = mma(matrix_load(a), matrix_load(b), sums)
 *
 * The sums start from zero, and meet the first value that the prologue gives them only at the end. */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/tiling.h"
#include "schedule/steps/steps.h"

/* One `hybrid.matrix_load` reads a square of 16, as four quarters. One `hybrid.mma` takes half of B's square. */
enum { LANES = 8, SQUARE = 16, QUARTER = 8 };

typedef struct Warp {
  HyLinear first[2]; /* Its first row and column in the block's tile. */
  HyLinear lane;
  int counts[2]; /* Of fragments, which have 16 rows and 8 columns. */
  MlirValue *sums;
} Warp;

/* The four matrices are in the order of the fragments' elements: for A the rows change first, and for B the depth. */
static MlirValue load_square(HyBuilder *b, const HyBuffer *buffer, const Warp *warp, HyLinear half, HyLinear row,
                             HyLinear depth) {
  HyArena *arena = b->arena;
  HyLinear eight = hy_linear_constant(QUARTER);
  HyLinear matrix = hy_quotient(b, warp->lane, eight);
  HyLinear line = hy_remainder(b, warp->lane, eight);
  HyLinear quarter[] = {hy_remainder(b, matrix, hy_linear_constant(2)), hy_quotient(b, matrix, hy_linear_constant(2))};
  row = hy_linear_add(arena, row, QUARTER, quarter[buffer->operand.side == HY_COLUMNS]);
  depth = hy_linear_add(arena, depth, QUARTER, quarter[buffer->operand.side == HY_ROWS]);
  HyLinear *index = hy_buffer_index(arena, buffer, half, row, depth);
  MlirValue operands[4] = {buffer->tensor};
  index[1] = hy_linear_add(arena, index[1], 1, line);
  for (int axis = 0; axis < 3; axis++)
    operands[1 + axis] = hy_linear_value(b, index[axis]);
  MlirType type = hy_vector_type(hy_element_type(hy_type(buffer->tensor)), LANES);
  MlirOperation load = hy_build(b, HY_HYBRID_MATRIX_LOAD, (HyOpParts){{operands, 4}, HY_TYPES(type)});
  if (!buffer->depth_is_last)
    hy_set_flag(load, HY_ATTR_TRANSPOSED);
  return hy_result(load);
}

static MlirValue column_fragment(HyBuilder *b, MlirValue square, int later) {
  MlirValue elements[4];
  for (int i = 0; i < 4; i++)
    elements[i] = hy_get_lane(b, square, (4 * later) + i);
  return hy_from_lanes(b, elements, 4);
}

static void emit_step(HyBuilder b, const HyTile *tile, HyLinear half, HyLinear first, HyLinear count, void *data) {
  (void)first;
  const Warp *warp = data;
  for (int64_t depth = 0; depth < count.constant; depth += SQUARE) {
    HyValues squares[2] = {0};
    for (int side = 0; side < 2; side++)
      for (int row = 0; row < tile->shape.own[side]; row += SQUARE)
        HY_PUSH(b.arena, &squares[side],
                load_square(&b, &tile->buffers.items[side], warp, half, hy_linear_shift(warp->first[side], row),
                            hy_linear_constant(depth)));
    for (int column = 0; column < warp->counts[HY_COLUMNS]; column++) {
      MlirValue fragment = column_fragment(&b, squares[HY_COLUMNS].items[column / 2], column % 2);
      for (int row = 0; row < warp->counts[HY_ROWS]; row++) {
        MlirValue sums = warp->sums[(row * warp->counts[HY_COLUMNS]) + column];
        MlirValue old = hy_load(&b, sums, NULL);
        HyOpParts parts = {HY_VALUES(squares[HY_ROWS].items[row], fragment, old), HY_TYPES(hy_type(old))};
        hy_store(&b, hy_build_value(&b, HY_HYBRID_MMA, parts), sums, NULL);
      }
    }
  }
}

static Warp place_warp(HyBuilder *b, const HyTile *tile) {
  const HyTileShape *shape = &tile->shape;
  HyLinear number = hy_quotient(b, tile->thread, hy_linear_constant(HY_WARP_THREADS));
  HyLinear across = hy_linear_constant(shape->block[HY_COLUMNS] / shape->own[HY_COLUMNS]);
  Warp warp = {.lane = hy_remainder(b, tile->thread, hy_linear_constant(HY_WARP_THREADS)),
               .counts = {shape->own[HY_ROWS] / SQUARE, shape->own[HY_COLUMNS] / QUARTER}};
  warp.first[HY_ROWS] = hy_linear_scale(b->arena, hy_quotient(b, number, across), shape->own[HY_ROWS]);
  warp.first[HY_COLUMNS] = hy_linear_scale(b->arena, hy_remainder(b, number, across), shape->own[HY_COLUMNS]);
  int count = warp.counts[HY_ROWS] * warp.counts[HY_COLUMNS];
  warp.sums = HY_NEW(b->arena, MlirValue, count);
  MlirValue zeros = hy_broadcast(b, hy_zero(b, mlirF32TypeGet(b->context)), 4);
  for (int i = 0; i < count; i++) {
    warp.sums[i] = hy_temporary(b, hy_type(zeros), 0, NULL);
    hy_store(b, zeros, warp.sums[i], NULL);
  }
  return warp;
}

static void emit_element(HyBuilder *b, const HyContraction *c, const HyProduct *product, MlirValue sum, HyMap *map) {
  HY_EACH (statement, c->prologue)
    hy_clone(b, *statement, map);
  MlirValue scalar = hy_mapped(map, product->sum);
  hy_store(b, hy_binary(b, product->subtracts ? HY_ARITH_SUBF : HY_ARITH_ADDF, hy_load(b, scalar, NULL), sum), scalar,
           NULL);
  HY_EACH (statement, c->epilogue)
    hy_clone(b, *statement, map);
}

/* Elements 0 and 1 of a fragment are neighbours in row `lane / 4`, and 2 and 3 those 8 rows below. */
static void emit_fragment(HyBuilder *b, const HyTile *tile, const HyProduct *product, const Warp *warp, int fragment) {
  HyArena *arena = b->arena;
  int columns = warp->counts[HY_COLUMNS];
  HyLinear four = hy_linear_constant(4);
  HyLinear row =
      hy_linear_shift(hy_linear_floordiv(arena, warp->first[HY_ROWS], LANES), 2 * (int64_t)(fragment / columns));
  HyLinear column = hy_linear_shift(hy_linear_floordiv(arena, warp->first[HY_COLUMNS], LANES), fragment % columns);
  HyLinear pair = hy_linear_scale(arena, hy_remainder(b, warp->lane, four), 2);
  MlirValue sums = hy_load(b, warp->sums[fragment], NULL);
  HyBuilder inside = *b;
  for (int i = 0; i < 4; i++) {
    bool shares_guard = i % 2 && hy_is_whole(&tile->sides[HY_COLUMNS]);
    HyBuilder *at = shares_guard ? &inside : b;
    HyMap map = hy_tile_map(arena, tile);
    MlirValue valid =
        hy_bind_side(at, tile, HY_ROWS, hy_linear_shift(row, i / 2), hy_quotient(at, warp->lane, four), &map);
    valid = hy_and(at, valid, hy_bind_side(at, tile, HY_COLUMNS, column, hy_linear_shift(pair, i % 2), &map));
    if (!shares_guard)
      inside = hy_open_guard(b, valid);
    emit_element(&inside, tile->contraction, product, hy_get_lane(&inside, sums, i), &map);
  }
}

static const char *emit(const HyStep *step, const HyContraction *c, HyTileShape shape) {
  HyArena *arena = step->arena;
  HyProduct product = {0};
  if (!hy_read_product(arena, c, &product))
    return "it must sum products of two half-precision operands in float32, in any order and with no check";
  int64_t staged = 0;
  for (int side = 0; side < 2; side++)
    staged += hy_buffer_bytes(&shape, product.operands[side], product.operands[side].along_depth);
  int64_t sums = (int64_t)shape.own[HY_ROWS] * shape.own[HY_COLUMNS] / HY_WARP_THREADS;
  const char *obstacle = hy_tile_obstacle(arena, &shape, sums * (int64_t)sizeof(float), staged);
  if (obstacle)
    return obstacle;
  HyTile tile = {c, shape, LANES, .pads_with_zero = true};
  HyBuilder b = hy_open_tile(arena, &tile);
  hy_remark(c->depth.items[0], "tensor cores", "each warp sums %d x %d products", tile.shape.own[HY_ROWS],
            tile.shape.own[HY_COLUMNS]);
  for (int side = 0; side < 2; side++)
    hy_add_buffer(&b, &tile, product.operands[side], product.operands[side].along_depth);
  Warp warp = place_warp(&b, &tile);
  hy_emit_steps(b, &tile, emit_step, &warp);
  for (int fragment = 0; fragment < warp.counts[HY_ROWS] * warp.counts[HY_COLUMNS]; fragment++)
    emit_fragment(&b, &tile, &product, &warp, fragment);
  return NULL;
}

static const char *tensor_cores(HyStep *step) {
  static const HyTiler tiler = {
      .lanes = LANES, .least = SQUARE, .owner = HY_WARP_THREADS, .fill_word = 6, .emit = emit};
  return hy_take_tile_step(step, &tiler);
}

const HyStepKind hy_tensor_cores_step = {"tensor-cores", "LOOP ROWS COLUMNS DEPTH WARP_ROWS WARP_COLUMNS [fill]",
                                         "lnnnnn?w", HY_GPU_ONLY, tensor_cores};
