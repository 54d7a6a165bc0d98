/* A sum of products of half-precision operands, kept in float32: each warp holds a tile of the sums as fragments. The
 * sums start from zero, and meet the first value that the prologue gives them only at the end. */
#include "analysis/dependence.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/tile.h"

/* One `hybrid.matrix_load` reads a square of 16, as four quarters. One `hybrid.mma` takes half of B's square. */
enum { LANES = 8, SQUARE = 16, QUARTER = 8, UPDATE_LENGTH = 4 };

static const HyTileShape SHAPES[] = {
    {{128, 128}, 32, {64, 64}, 128, 1},  {{64, 128}, 32, {32, 64}, 128, 0.75}, {{128, 64}, 32, {64, 32}, 128, 0.75},
    {{64, 64}, 32, {32, 32}, 128, 0.55}, {{16, 128}, 32, {16, 32}, 128, 0.3},  {{128, 16}, 32, {32, 16}, 128, 0.3},
    {{32, 32}, 32, {16, 16}, 128, 0.3},  {{16, 32}, 32, {16, 32}, 32, 0.2},
};

typedef struct Product {
  HyOperand operands[2]; /* By side. */
  MlirValue sum;         /* The scalar. */
  bool subtracts;
} Product;

typedef struct Warp {
  HyLinear first[2]; /* Its first row and column in the block's tile. */
  HyLinear lane;
  int counts[2]; /* Of fragments, which have 16 rows and 8 columns. */
  MlirValue *sums;
} Warp;

static MlirValue before_widening(MlirValue value) {
  return hy_is(hy_definer(value), HY_ARITH_EXTF) ? hy_operand(hy_definer(value), 0) : value;
}

static bool read_operands(const HyContraction *c, MlirOperation multiply, Product *product) {
  HY_EACH (operand, c->operands) {
    if (!hy_same(operand->value, hy_operand(multiply, 0)) && !hy_same(operand->value, hy_operand(multiply, 1)))
      return false;
    product->operands[operand->side] = *operand;
    product->operands[operand->side].value = before_widening(operand->value);
  }
  MlirType type = hy_type(product->operands[HY_ROWS].value);
  return mlirTypeEqual(type, hy_type(product->operands[HY_COLUMNS].value)) &&
         (mlirTypeIsAF16(type) || (mlirTypeIsABF16(type) && hy_gpu_around(c->launch).bfloat16_tensor_cores));
}

/* The update is a load, a product that may be widened, a sum and a store. */
static bool read_product(HyArena *arena, const HyContraction *c, Product *product) {
  HyDependences dependences = hy_dependences(arena, c->depth.items[0], c->depth.items[0]);
  if (c->operands.count != 2 || dependences.carry != HY_REDUCING || dependences.reductions.count != 1 ||
      hy_collect(arena, c->launch, HY_HYBRID_CHECK).count)
    return false;
  const HyUpdate *update = &dependences.reductions.items[0].update;
  if (update->chain.count != 1 || !mlirTypeIsAF32(hy_element_type(hy_type(update->store.tensor))))
    return false;
  MlirOperation add = update->chain.items[0];
  MlirValue term = hy_operand(add, hy_same(hy_operand(add, 0), hy_result(update->load.op)));
  MlirOperation multiply = hy_definer(before_widening(term));
  product->sum = update->store.tensor;
  product->subtracts = hy_is(add, HY_ARITH_SUBF);
  return (product->subtracts || hy_is(add, HY_ARITH_ADDF)) && hy_is(multiply, HY_ARITH_MULF) &&
         c->update.count == UPDATE_LENGTH + !hy_same(term, hy_result(multiply)) && read_operands(c, multiply, product);
}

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

static void emit_element(HyBuilder *b, const HyContraction *c, const Product *product, MlirValue sum, HyMap *map) {
  HY_EACH (statement, c->prologue)
    hy_clone(b, *statement, map);
  MlirValue scalar = hy_mapped(map, product->sum);
  hy_store(b, hy_binary(b, product->subtracts ? HY_ARITH_SUBF : HY_ARITH_ADDF, hy_load(b, scalar, NULL), sum), scalar,
           NULL);
  HY_EACH (statement, c->epilogue)
    hy_clone(b, *statement, map);
}

/* Elements 0 and 1 of a fragment are neighbours in row `lane / 4`, and 2 and 3 those 8 rows below. */
static void emit_fragment(HyBuilder *b, const HyTile *tile, const Product *product, const Warp *warp, int fragment) {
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

bool hy_tile_for_tensor_cores(HyArena *arena, const HyContraction *c) {
  Product product = {0};
  if (!read_product(arena, c, &product))
    return false;
  HyTile tile = {c, hy_choose_shape(arena, c, SHAPES, HY_COUNT(SHAPES)), LANES, .pads_with_zero = true};
  HyBuilder b = hy_open_tile(arena, &tile);
  hy_remark(c->depth.items[0], "tensor cores", "each warp sums %d x %d products", tile.shape.own[HY_ROWS],
            tile.shape.own[HY_COLUMNS]);
  for (int side = 0; side < 2; side++)
    hy_add_buffer(&b, &tile, product.operands[side], product.operands[side].along_depth);
  Warp warp = place_warp(&b, &tile);
  hy_emit_steps(b, &tile, emit_step, &warp);
  for (int fragment = 0; fragment < warp.counts[HY_ROWS] * warp.counts[HY_COLUMNS]; fragment++)
    emit_fragment(&b, &tile, &product, &warp, fragment);
  return true;
}
