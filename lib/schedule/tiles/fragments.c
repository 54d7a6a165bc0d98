/* A warp's share of a tile of sums, and the instructions that add products to it: `mma.sync` on registers that
 * `ldmatrix` fills, or `wgmma`, with which four warps read shared memory themselves. Both lay their sums out alike. */
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"
#include "schedule/tiles/formats.h"
#include "support/text.h"

/* A thread's sums in a fragment, and its registers of a left and of a right factor for one instruction. */
enum {
  SUMS = 4,
  LEFT_REGISTERS = 4,
  RIGHT_REGISTERS = 2,
  QUAD = 4,
  EIGHT = 8,
  GROUP_ROWS = HY_GROUP_WARPS * HY_FRAGMENT_ROWS
};

/* The layout */

static int row_fragments(const HyBlock *block) {
  return block->tiling->numbers.own[HY_LEFT] / HY_FRAGMENT_ROWS;
}

int hy_rows_of_thread(const HyBlock *block) {
  return 2 * row_fragments(block);
}

HyLinear hy_own_row(HyBuilder *b, const HyBlock *block, int row) {
  HyLinear first =
      hy_linear_add(b->arena, block->first[HY_LEFT], 1, hy_quotient(b, block->lane, hy_linear_constant(QUAD)));
  return hy_linear_shift(first, (row / 2 * block->fragment_pitch) + (row % 2 * EIGHT));
}

int hy_row_of_sum(int position, int columns) {
  return (position / (columns / HY_FRAGMENT_COLUMNS * SUMS) * 2) + (position % SUMS / 2);
}

int hy_column_of_sum(int position, int columns) {
  return (position / SUMS * HY_FRAGMENT_COLUMNS % columns) + (position % 2);
}

HyLinear hy_first_own_column(HyBuilder *b, const HyBlock *block) {
  return hy_linear_add(b->arena, block->first[HY_RIGHT], 2, hy_remainder(b, block->lane, hy_linear_constant(QUAD)));
}

static int sums_of(const HyBlock *block, int columns) {
  return row_fragments(block) * columns / HY_FRAGMENT_COLUMNS * SUMS;
}

HyValues *hy_zero_cells(HyBuilder *b, const HyBlock *block, MlirValue symbol, int columns) {
  HyValues *cells = HY_NEW(b->arena, HyValues, 1);
  MlirValue zero = hy_zero(b, hy_type(symbol));
  for (int i = 0; i < sums_of(block, columns); i++)
    HY_PUSH(b->arena, cells, hy_cell(b, zero));
  return cells;
}

HyValues hy_read_cells(HyBuilder *b, HyValues cells) {
  HyValues values = {0};
  HY_EACH (cell, cells)
    HY_PUSH(b->arena, &values, hy_load(b, *cell, NULL));
  return values;
}

void hy_write_cells(HyBuilder *b, HyValues values, HyValues cells) {
  for (int i = 0; i < cells.count; i++)
    hy_store(b, values.items[i], cells.items[i], NULL);
}

/* One piece of each factor */

typedef struct Pair {
  HyBlock *block;
  const HyUse *use;
  MlirValue starts[2];
  HyValues left; /* Its registers if it has no tile, by row of fragments and then by step. */
  int columns, steps;
} Pair;

static HyMatrixFormat format_of(const Pair *p, int side) {
  return hy_matrix_format(p->use->product.factors[side].kind);
}

static MlirOperation updating(HyBuilder *b, const char *text, HyValues operands, MlirType type, int count,
                              bool is_tied) {
  MlirType *types = HY_NEW(b->arena, MlirType, count);
  for (int i = 0; i < count; i++)
    types[i] = type;
  return hy_ptx(b, text, HY_SPAN_OF(HyValueSpan, operands), (HyTypeSpan){types, count}, is_tied ? count : 0);
}

static void take_results(MlirOperation op, MlirValue *values) {
  for (int i = 0; i < hy_result_count(op); i++)
    values[i] = mlirOperationGetResult(op, i);
}

static void add_values(HyArena *arena, HyValues *list, const MlirValue *values, int count) {
  for (int i = 0; i < count; i++)
    HY_PUSH(arena, list, values[i]);
}

/* By one warp */

/* Sixteen points of the side by one step, as four squares. The left factor's go down first, and the right's along the
 * depth. */
static void load_squares(HyBuilder *b, const Pair *p, int side, int first, int step, MlirValue *registers) {
  HyArena *arena = b->arena;
  const HyStaged *staged = p->use->staged[side];
  HyLinear square = hy_quotient(b, p->block->lane, hy_linear_constant(EIGHT)), two = hy_linear_constant(2);
  HyLinear halves[] = {hy_remainder(b, square, two), hy_quotient(b, square, two)};
  HyLinear origin = staged->side == &p->block->tiling->sides[side] ? p->block->first[side] : hy_linear_constant(0);
  HyLinear across =
      hy_linear_add(arena, hy_linear_floordiv(arena, hy_linear_shift(origin, first), EIGHT), 1, halves[side]);
  HyLinear down = hy_linear_shift(halves[!side], 2 * (int64_t)step);
  HyLinear line = hy_linear_add(arena, hy_remainder(b, p->block->lane, hy_linear_constant(EIGHT)), EIGHT,
                                staged->is_transposed ? down : across);
  MlirValue address = hy_chunk_address(b, staged, p->starts[side], line, staged->is_transposed ? across : down);
  const char *text = hy_format(arena, "ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 {$0, $1, $2, $3}, [$4];",
                               staged->is_transposed ? ".trans" : "");
  take_results(updating(b, text, (HyValues){&address, 1, 1}, hy_type(address), LEFT_REGISTERS, false), registers);
}

/* sm_75 takes half the depth at a time. */
static void multiply_fragment(HyBuilder *b, const Pair *p, const MlirValue *left, const MlirValue *right,
                              MlirValue *sums) {
  HyArena *arena = b->arena;
  HyMatrixFormat format = format_of(p, HY_LEFT);
  int parts = p->block->tiling->program->gpu.capability < 80 ? 2 : 1, lefts = LEFT_REGISTERS / parts,
      rights = RIGHT_REGISTERS / parts;
  const char *text =
      hy_format(arena, "mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s {$0, $1, $2, $3}, %s, %s, {$0, $1, $2, $3};",
                HY_MATRIX_DEPTH_BYTES / format.bytes / parts, format.sum, format.name, format_of(p, HY_RIGHT).name,
                format.sum, hy_ptx_list(arena, 2 * SUMS, lefts), hy_ptx_list(arena, (2 * SUMS) + lefts, rights));
  for (int part = 0; part < parts; part++) {
    HyValues operands = {0};
    add_values(arena, &operands, sums, SUMS);
    add_values(arena, &operands, left + ((ptrdiff_t)part * lefts), lefts);
    add_values(arena, &operands, right + ((ptrdiff_t)part * rights), rights);
    take_results(updating(b, text, operands, hy_type(sums[0]), SUMS, true), sums);
  }
}

static void multiply_in_warp(HyBuilder *b, const Pair *p, HyValues *sums) {
  int rows = row_fragments(p->block), columns = p->columns / HY_FRAGMENT_COLUMNS;
  while (sums->count < sums_of(p->block, p->columns))
    HY_PUSH(b->arena, sums, hy_zero(b, hy_type(p->use->product.sum)));
  MlirValue(*left)[LEFT_REGISTERS] = hy_alloc(b->arena, (size_t)rows * sizeof *left);
  for (int step = 0; step < p->steps; step++) {
    for (int row = 0; row < rows; row++) {
      for (int i = 0; i < LEFT_REGISTERS && p->left.count; i++)
        left[row][i] = p->left.items[(((row * p->steps) + step) * LEFT_REGISTERS) + i];
      if (!p->left.count)
        load_squares(b, p, HY_LEFT, row * HY_FRAGMENT_ROWS, step, left[row]);
    }
    for (int column = 0; column < columns; column += 2) {
      MlirValue right[2][RIGHT_REGISTERS], squares[LEFT_REGISTERS];
      load_squares(b, p, HY_RIGHT, column * HY_FRAGMENT_COLUMNS, step, squares);
      for (int i = 0; i < LEFT_REGISTERS; i++)
        right[i / 2][i % 2] = squares[i];
      for (int i = 0; i < 2 * rows; i++)
        multiply_fragment(b, p, left[i / 2], right[i % 2],
                          &sums->items[(ptrdiff_t)((i / 2 * columns) + column + (i % 2)) * SUMS]);
    }
  }
}

/* By four warps */

/* The fields are an address, the bytes from panel to panel, those of eight lines, all in chunks, and the swizzle. */
static MlirValue descriptor(HyBuilder *b, const HyStaged *staged, MlirValue start, HyLinear first, int step) {
  enum { FIELD = 0x3FFF, PANEL_FIELD = 16, LINES_FIELD = 32, SWIZZLE_FIELD = 62, CHUNK_BITS = 4 };
  int64_t width = staged->panel_bytes, lines = hy_lines_of(staged)->tile, depth = (int64_t)step * HY_MATRIX_DEPTH_BYTES;
  first = hy_linear_scale(b->arena, first, staged->is_transposed ? 2 * lines : width);
  int64_t offset =
      first.constant + (staged->is_transposed ? depth / 2 * width : (depth / width * lines * width) + (depth % width));
  MlirValue address = hy_binary(b, HY_ARITH_ADDI, start, hy_as_i32(b, hy_linear_shift(first, -first.constant)));
  address = hy_with_int(b, HY_ARITH_ANDI, hy_with_int(b, HY_ARITH_SHRUI, address, CHUNK_BITS), FIELD);
  int64_t panels = staged->is_transposed ? lines * width / HY_CHUNK_BYTES : 1;
  address = hy_with_int(b, HY_ARITH_ADDI, address, (offset / HY_CHUNK_BYTES) + (panels << PANEL_FIELD));
  uint64_t swizzle = width == 128 ? 1 : width == 64 ? 2 : 3;
  uint64_t rest = (uint64_t)(EIGHT * width / HY_CHUNK_BYTES) << LINES_FIELD | swizzle << SWIZZLE_FIELD;
  return hy_with_int(b, HY_ARITH_ORI, hy_convert(b, HY_ARITH_EXTUI, address, hy_int_type(b, 64)), (int64_t)rest);
}

/* All steps are one statement, so that nothing can come between them and make the assembler wait for each. */
static void multiply_rows_in_group(HyBuilder *b, const Pair *p, int row, MlirValue *sums, bool adds) {
  HyArena *arena = b->arena;
  HyMatrixFormat format = format_of(p, HY_LEFT);
  HyStaged *const *staged = p->use->staged;
  int count = p->columns / HY_FRAGMENT_COLUMNS * SUMS;
  HyValues operands = {0};
  add_values(arena, &operands, sums, adds ? count : 0);
  HyLinear first =
      hy_linear_shift(hy_linear_scale(arena, p->block->group, (int64_t)GROUP_ROWS * row_fragments(p->block)),
                      (int64_t)row * GROUP_ROWS);
  HyText text = {.arena = arena};
  hy_append(&text, "wgmma.fence.sync.aligned;");
  for (int step = 0; step < p->steps; step++) {
    int next = count + operands.count;
    if (p->left.count)
      add_values(arena, &operands, &p->left.items[(ptrdiff_t)((row * p->steps) + step) * LEFT_REGISTERS],
                 LEFT_REGISTERS);
    else
      HY_PUSH(arena, &operands, descriptor(b, staged[HY_LEFT], p->starts[HY_LEFT], first, step));
    hy_append(&text, "\nwgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s %s, %s, $%d, %d", p->columns,
              HY_MATRIX_DEPTH_BYTES / format.bytes, format.sum, format.name, format_of(p, HY_RIGHT).name,
              hy_ptx_list(arena, 0, count),
              p->left.count ? hy_ptx_list(arena, next, LEFT_REGISTERS) : hy_format(arena, "$%d", next),
              count + operands.count, adds || step);
    HY_PUSH(arena, &operands, descriptor(b, staged[HY_RIGHT], p->starts[HY_RIGHT], hy_linear_constant(0), step));
    hy_append(&text, "%s", hy_is_float(hy_type(p->use->product.sum)) ? ", 1, 1" : "");
    for (int side = p->left.count > 0; side < 2 && format.can_transpose; side++)
      hy_append(&text, ", %d", staged[side]->is_transposed);
    hy_append(&text, ";");
  }
  take_results(updating(b, text.data, operands, hy_type(p->use->product.sum), count, adds), sums);
}

static void multiply_in_group(HyBuilder *b, const Pair *p, HyValues *sums) {
  bool adds = sums->count > 0;
  while (sums->count < sums_of(p->block, p->columns))
    HY_PUSH(b->arena, sums, HY_NO_VALUE);
  for (int row = 0; row < row_fragments(p->block); row++)
    multiply_rows_in_group(b, p, row, &sums->items[row * sums->count / row_fragments(p->block)], adds);
}

void hy_commit_products(HyBuilder *b, const HyBlock *block) {
  if (block->tiling->in_groups)
    hy_ptx_statement(b, "wgmma.commit_group.sync.aligned;", (HyValueSpan){0});
}

void hy_await_sums(HyBuilder *b, const HyBlock *block, HyValues *sums) {
  if (block->tiling->in_groups)
    take_results(updating(b, "wgmma.wait_group.sync.aligned 0;", *sums, hy_type(sums->items[0]), sums->count, true),
                 sums->items);
}

/* Pieces */

/* Two neighbouring fragments of sums are one of a left factor, as they stand. */
static void pack_terms(HyBuilder *b, const HyBlock *block, const HyFactor *factor, HyValues terms, HyValues *pieces) {
  for (int i = 0; i < terms.count; i += 2) {
    MlirValue registers[HY_MOST_PIECES];
    hy_pack_pieces(b, &block->tiling->program->gpu, factor->kind, &terms.items[i], factor->pieces, registers);
    for (int piece = 0; piece < factor->pieces; piece++)
      HY_PUSH(b->arena, &pieces[piece], registers[piece]);
  }
}

/* The small pieces go first, since tensor cores round their sums towards zero. */
void hy_multiply(HyBuilder *b, HyBlock *block, const HyUse *use, MlirValue stage, HyValues terms, HyValues *sums) {
  const HyFactor *factors = use->product.factors;
  const HyStaged *right = use->staged[HY_RIGHT];
  Pair pair = {block, use,
               .steps = right->depth->tile * hy_matrix_format(right->factor.kind).bytes / HY_MATRIX_DEPTH_BYTES};
  pair.columns =
      right->side == &block->tiling->sides[HY_RIGHT] ? block->tiling->numbers.own[HY_RIGHT] : right->side->tile;
  HyValues packed[HY_MOST_PIECES] = {0};
  pack_terms(b, block, &factors[HY_LEFT], terms, packed);
  for (int order = HY_MOST_PIECES - 1; order >= 0; order--)
    for (int left = 0; left <= order; left++) {
      int pieces[] = {left, order - left};
      if (left >= factors[HY_LEFT].pieces || pieces[HY_RIGHT] >= factors[HY_RIGHT].pieces ||
          !hy_pieces_count(factors, left, pieces[HY_RIGHT]))
        continue;
      for (int side = terms.count > 0; side < 2; side++)
        pair.starts[side] = hy_with_int(b, HY_ARITH_ADDI, hy_start_of(b, block, use->staged[side], stage),
                                        (int64_t)pieces[side] * use->staged[side]->piece_bytes);
      pair.left = packed[left];
      (block->tiling->in_groups ? multiply_in_group : multiply_in_warp)(b, &pair, sums);
    }
}
