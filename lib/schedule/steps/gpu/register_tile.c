/* register-tile i 64 128 16 8 8 16: maps the launch of a contraction with any operator. A block has 64 x 128 results
 * and stages 16 iterations of the depth at a time. Each thread keeps 8 x 8 of the results in registers, and 16
 * iterations of its update are written out. The depth keeps its order.
 *
 *   for i, j:                           for each step of 16 along k:
 *     for k:                       =>     fetch the next step's a and b into shared memory
 *       s += f(a[i, k], b[k, j])          for k in the step: s[0:8, 0:8] += f(8 of a, 8 of b)
 */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/steps/gpu/tiling.h"
#include "schedule/steps/steps.h"

enum { LANES = 4, UNROLL_OPERAND = 6 };

typedef struct Registers {
  HyLinear place[2]; /* The thread's row and column among the block's threads. */
  HyMap *copies;     /* One for each element, row by row. */
  MlirValue *valid[2];
  int64_t unroll;
} Registers;

/* A thread's chunks lie apart, so that neighbouring threads read neighbouring words of shared memory. */
static HyLinear chunk_of(const HyTile *tile, const Registers *registers, int side, int element) {
  int threads = tile->shape.block[side] / tile->shape.own[side];
  return hy_linear_shift(registers->place[side], (int64_t)(element / LANES) * threads);
}

static MlirValue read_operand(HyBuilder *b, const HyBuffer *buffer, const HyLinear *index) {
  MlirValue value = hy_load(b, buffer->tensor, index);
  MlirType type = hy_type(buffer->operand.value);
  if (hy_bits(type) == 1)
    return hy_cmpi(b, HY_NE, value, hy_zero(b, hy_type(value)));
  return mlirTypeIsAIndex(type) ? hy_convert(b, HY_ARITH_INDEX_CAST, value, type) : value;
}

static int element_along(const HyTile *tile, int copy, int side) {
  return side == HY_ROWS ? copy / tile->shape.own[HY_COLUMNS] : copy % tile->shape.own[HY_COLUMNS];
}

static int copy_count(const HyTile *tile) {
  return tile->shape.own[HY_ROWS] * tile->shape.own[HY_COLUMNS];
}

static void emit_step(HyBuilder b, const HyTile *tile, HyLinear half, HyLinear first, HyLinear count, void *data) {
  HyArena *arena = b.arena;
  const Registers *registers = data;
  MlirOperation loop = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), count, 1));
  bool is_whole = !count.count && count.constant == tile->shape.depth;
  hy_set_int_attr(loop, HY_UNROLL, is_whole ? registers->unroll : 1);
  b = hy_at_end(arena, hy_body(loop));
  HyLinear depth = hy_linear_atom(arena, hy_variable(loop));
  HyMap shared = hy_tile_map(arena, tile);
  hy_bind_depth(&b, tile, hy_linear_add(arena, first, 1, depth), &shared);
  HY_EACH (buffer, tile->buffers) {
    HyTileSide side = buffer->operand.side;
    for (int element = 0; element < tile->shape.own[side]; element++) {
      HyLinear row =
          hy_linear_add(arena, hy_linear_constant(element % LANES), LANES, chunk_of(tile, registers, side, element));
      MlirValue value = read_operand(&b, buffer, hy_buffer_index(arena, buffer, half, row, depth));
      for (int copy = 0; copy < copy_count(tile); copy++)
        if (element_along(tile, copy, side) == element)
          hy_map_value(arena, &registers->copies[copy], buffer->operand.value, value);
    }
  }
  for (int copy = 0; copy < copy_count(tile); copy++) {
    HY_EACH (each, tile->contraction->depth)
      hy_map_value(arena, &registers->copies[copy], hy_variable(*each), hy_mapped(&shared, hy_variable(*each)));
    HY_EACH (op, tile->contraction->update)
      hy_clone(&b, *op, &registers->copies[copy]);
  }
}

static void bind_elements(HyBuilder *b, const HyTile *tile, Registers *registers) {
  HyArena *arena = b->arena;
  registers->copies = HY_NEW(arena, HyMap, copy_count(tile));
  for (int copy = 0; copy < copy_count(tile); copy++)
    registers->copies[copy] = hy_tile_map(arena, tile);
  for (int side = 0; side < 2; side++) {
    registers->valid[side] = HY_NEW(arena, MlirValue, tile->shape.own[side]);
    for (int element = 0; element < tile->shape.own[side]; element++) {
      HyMap map = hy_tile_map(arena, tile);
      registers->valid[side][element] =
          hy_bind_side(b, tile, (HyTileSide)side, chunk_of(tile, registers, side, element),
                       hy_linear_constant(element % LANES), &map);
      for (int copy = 0; copy < copy_count(tile); copy++)
        HY_EACH (loop, tile->contraction->sides[side])
          if (element_along(tile, copy, side) == element)
            hy_map_value(arena, &registers->copies[copy], hy_variable(*loop), hy_mapped(&map, hy_variable(*loop)));
    }
  }
}

static MlirValue is_valid(HyBuilder *b, const HyTile *tile, const Registers *registers, int copy) {
  return hy_and(b, registers->valid[HY_ROWS][element_along(tile, copy, HY_ROWS)],
                registers->valid[HY_COLUMNS][element_along(tile, copy, HY_COLUMNS)]);
}

/* A side of several loops has spare elements in its middle, and the nearest real one may be in another block. */
static bool repeats_other_blocks(const HyTile *tile) {
  for (int side = 0; side < 2; side++)
    if (tile->sides[side].axes.count > 1 && !hy_is_whole(&tile->sides[side]))
      return true;
  return false;
}

/* A load that is left out gives zero. */
static void guard_access(HyBuilder *b, MlirOperation op, MlirValue valid, HyMap *map, MlirOperation original) {
  if (!valid.ptr)
    return;
  if (!hy_is_load(op)) {
    HyBuilder inside = hy_open_guard(b, valid);
    hy_insert(&inside, op);
    return;
  }
  MlirValue loaded = hy_result(op);
  MlirOperation branch = hy_if(b, valid, HY_TYPES(hy_type(loaded)), true);
  mlirValueReplaceAllUsesOfWith(loaded, hy_result(branch));
  if (hy_is_load(original))
    hy_map_value(b->arena, map, hy_result(original), hy_result(branch));
  HyBuilder real = hy_at_end(b->arena, hy_block(branch, 0)), spare = hy_at_end(b->arena, hy_block(branch, 1));
  hy_insert(&real, op);
  hy_yield(&real, HY_VALUES(loaded));
  hy_yield(&spare, HY_VALUES(hy_zero(&spare, hy_type(loaded))));
}

/* An element past the edge repeats the nearest one, but for its stores and for loads that could race with another
 * block's. */
static void emit_prologue(HyBuilder *b, const HyTile *tile, const Registers *registers, int copy) {
  const HyContraction *c = tile->contraction;
  HY_EACH (statement, c->prologue) {
    MlirOperation clone = hy_clone(b, *statement, &registers->copies[copy]);
    HyOps ops = hy_collect(b->arena, clone, NULL);
    HY_PUSH(b->arena, &ops, clone);
    HY_EACH (op, ops) {
      bool writes = false;
      MlirValue tensor = hy_touched_tensor(*op, &writes);
      if (!tensor.ptr || hy_is_private(tensor) ||
          !(writes || (repeats_other_blocks(tile) && hy_is_written_in(b->arena, tensor, c->band.items[0]))))
        continue;
      HyBuilder here = hy_before(b->arena, *op);
      guard_access(&here, *op, is_valid(&here, tile, registers, copy), &registers->copies[copy], *statement);
    }
  }
}

static void emit_epilogues(HyBuilder *b, const HyTile *tile, const Registers *registers) {
  int together = hy_is_whole(&tile->sides[HY_COLUMNS]) ? LANES : 1;
  for (int first = 0; first < copy_count(tile); first += together) {
    HyBuilder inside = hy_open_guard(b, is_valid(b, tile, registers, first));
    for (int copy = first; copy < first + together; copy++)
      HY_EACH (statement, tile->contraction->epilogue)
        hy_clone(&inside, *statement, &registers->copies[copy]);
  }
}

static const char *emit(const HyStep *step, const HyContraction *c, HyTileShape shape) {
  HyArena *arena = step->arena;
  int64_t unroll = step->operands.items[UNROLL_OPERAND].number;
  unroll = unroll < shape.depth ? unroll : shape.depth;
  int64_t results = (int64_t)shape.own[HY_ROWS] * shape.own[HY_COLUMNS];
  const char *obstacle = hy_tile_obstacle(arena, &shape, results * c->state_bytes, hy_staged_bytes(c, &shape));
  if (obstacle)
    return obstacle;
  HyTile tile = {c, shape, LANES};
  HyBuilder b = hy_open_tile(arena, &tile);
  for (int side = 0; side < 2; side++)
    hy_remark(c->sides[side].items[c->fast[side]], "jam", "%d", tile.shape.own[side]);
  HY_EACH (operand, c->operands)
    hy_add_buffer(&b, &tile, *operand, false);
  HyLinear columns = hy_linear_constant(tile.shape.block[HY_COLUMNS] / tile.shape.own[HY_COLUMNS]);
  Registers registers = {.unroll = unroll};
  registers.place[HY_ROWS] = hy_quotient(&b, tile.thread, columns);
  registers.place[HY_COLUMNS] = hy_remainder(&b, tile.thread, columns);
  bind_elements(&b, &tile, &registers);
  for (int copy = 0; copy < copy_count(&tile); copy++)
    emit_prologue(&b, &tile, &registers, copy);
  if (hy_range_of(tile.depth.total).low <= 0) /* Otherwise the steps keep the prologues and the epilogues apart. */
    hy_barrier(&b);
  hy_emit_steps(b, &tile, emit_step, &registers);
  emit_epilogues(&b, &tile, &registers);
  return NULL;
}

static const char *register_tile(HyStep *step) {
  static const HyTiler tiler = {.lanes = LANES, .least = LANES, .owner = 1, .fill_word = 7, .emit = emit};
  return hy_take_tile_step(step, &tiler);
}

const HyStepKind hy_register_tile_step = {"register-tile", "LOOP ROWS COLUMNS DEPTH OWN_ROWS OWN_COLUMNS UNROLL [fill]",
                                          "lnnnnnn?w", HY_GPU_ONLY, register_tile};
