/* Brings a factor's tile to shared memory. Past the end of the depth, and where its guard fails, the tile has zeros.
 * Past the end of its side it may have anything, which reaches only results that are not stored. */
#include "ir/alignment.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"
#include "schedule/tiles/roles.h"
#include "support/numbers.h"

/* The swizzle repeats after so many lines. It moves a chunk by the address's bits from the eighth on. */
enum { SWIZZLED_LINES = 8, SWIZZLE_SHIFT = 3, CHUNK_WORDS = 4 };

static HyLinear without_constant(HyLinear x) {
  return hy_linear_shift(x, -x.constant);
}

MlirValue hy_chunk_address(HyBuilder *b, const HyStaged *staged, MlirValue start, HyLinear line, HyLinear chunk) {
  HyArena *arena = b->arena;
  int width = staged->panel_bytes, chunks = width / HY_CHUNK_BYTES;
  int64_t panel = (int64_t)width * hy_lines_of(staged)->tile;
  int64_t fixed = (line.constant / SWIZZLED_LINES * SWIZZLED_LINES * width) + (chunk.constant / chunks * panel);
  line = hy_linear_shift(without_constant(line), line.constant % SWIZZLED_LINES);
  chunk = hy_linear_shift(without_constant(chunk), chunk.constant % chunks);
  HyLinear within = hy_linear_scale(arena, hy_remainder(b, chunk, hy_linear_constant(chunks)), HY_CHUNK_BYTES);
  MlirValue offset = hy_as_i32(b, hy_linear_add(arena, within, width, line));
  MlirValue moved =
      hy_with_int(b, HY_ARITH_ANDI, hy_with_int(b, HY_ARITH_SHRUI, offset, SWIZZLE_SHIFT), width - HY_CHUNK_BYTES);
  offset = hy_binary(b, HY_ARITH_XORI, offset, moved);
  HyLinear panels = hy_linear_scale(arena, hy_quotient(b, chunk, hy_linear_constant(chunks)), panel);
  offset = panels.count || panels.constant ? hy_binary(b, HY_ARITH_ADDI, offset, hy_as_i32(b, panels)) : offset;
  return hy_with_int(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_ADDI, start, offset), fixed);
}

static MlirValue aligned_tensor(HyBlock *block, MlirValue tensor, int axis) {
  HyArena *arena = block->a->arena;
  MlirValue *made = hy_map_get(&block->host, tensor.ptr);
  if (!made) {
    made = HY_NEW(arena, MlirValue, hy_rank(tensor));
    hy_map_put(arena, &block->host, tensor.ptr, made);
  }
  HyBuilder host = hy_before(arena, block->launch);
  if (!made[axis].ptr)
    made[axis] = hy_aligned_tensor(&host, tensor, axis, false);
  return made[axis];
}

static int lanes_of(const HyStaged *staged) {
  return HY_CHUNK_BYTES / hy_matrix_format(staged->factor.kind).bytes;
}

static int panels_of(const HyStaged *staged) {
  return hy_along_lines(staged)->tile * hy_matrix_format(staged->factor.kind).bytes / staged->panel_bytes;
}

/* In bulk */

static MlirValue tensor_map(HyBlock *block, const HyStaged *staged) {
  HyArena *arena = block->a->arena;
  MlirValue map = {hy_map_get(&block->host, staged)};
  if (map.ptr)
    return map;
  HyValueSpan index = hy_index_of_load(arena, staged->load);
  int64_t *box = HY_NEW(arena, int64_t, index.count);
  for (int axis = 0; axis < index.count; axis++)
    box[axis] = 1;
  box[hy_axis_along(block->a, index, hy_fast_bit(hy_lines_of(staged)))] = hy_lines_of(staged)->tile;
  box[staged->axis] = hy_along_lines(staged)->tile / panels_of(staged);
  MlirValue aligned = aligned_tensor(block, hy_operand(staged->load, 0), staged->axis);
  HyBuilder host = hy_before(arena, block->launch);
  map = hy_tensor_map(&host, aligned, box, NULL, staged->panel_bytes);
  hy_map_put(arena, &block->host, staged, map.ptr);
  return map;
}

void hy_copy_in_bulk(HyBuilder *b, HyBlock *block, const HyStaged *staged, MlirValue start, MlirValue mbarrier) {
  HyArena *arena = b->arena;
  MlirValue tensor = hy_operand(staged->load, 0), has_elements = HY_NO_VALUE;
  int rank = hy_rank(tensor), panels = panels_of(staged), panel_bytes = staged->panel_bytes * hy_lines_of(staged)->tile;
  for (int axis = 0; axis < rank; axis++)
    has_elements = hy_and(b, has_elements, hy_is_inside(b, tensor, axis, hy_linear_constant(0)));
  HyBuilder at = hy_open_guard(b, has_elements);
  HyPoint *side = hy_place(&at, block, staged->side, hy_linear_constant(0)).point;
  HyPoint *corner = hy_point(&at, side, hy_place(&at, block, staged->depth, hy_linear_constant(0)).point);
  HyLinear *index = hy_load_index_at(&at, corner, staged->load);
  hy_ptx_statement(&at, hy_format(arena, "mbarrier.expect_tx.shared::cta.b64 [$0], %d;", panels * panel_bytes),
                   HY_VALUES(mbarrier));
  const char *text = hy_format(
      arena, "cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1, %s], [$2];", rank,
      hy_ptx_list(arena, 3, rank));
  for (int panel = 0; panel < panels; panel++) {
    HyValues operands = {0};
    HY_PUSH(arena, &operands, hy_with_int(&at, HY_ARITH_ADDI, start, (int64_t)panel * panel_bytes));
    HY_PUSH(arena, &operands, tensor_map(block, staged));
    HY_PUSH(arena, &operands, mbarrier);
    HY_PUSH(
        arena, &operands,
        hy_as_i32(&at, hy_linear_shift(index[staged->axis], (int64_t)panel * hy_along_lines(staged)->tile / panels)));
    for (int axis = rank - 1; axis >= 0; axis--)
      if (axis != staged->axis)
        HY_PUSH(arena, &operands, hy_as_i32(&at, index[axis]));
    hy_ptx_statement(&at, text, HY_SPAN_OF(HyValueSpan, operands));
  }
}

/* A thread's chunks. Neighbouring threads take neighbours within a panel. */

typedef struct Chunk {
  HyLinear line, number;
  HyPlace across, along; /* Its line's point, and its first lane's within the line. */
  MlirValue is_own;      /* The threads may be more than the lines need. */
  HyPoint *point;
} Chunk;

typedef HY_LIST(Chunk) Chunks;

static Chunks chunks_of(HyBuilder *b, HyBlock *block, const HyStaged *staged) {
  int chunks = staged->panel_bytes / HY_CHUNK_BYTES, lines = hy_lines_of(staged)->tile, panels = panels_of(staged);
  HyLinear first_line = hy_quotient(b, block->thread, hy_linear_constant(chunks));
  HyLinear first_chunk = hy_remainder(b, block->thread, hy_linear_constant(chunks));
  HyPlace *starts = HY_NEW(b->arena, HyPlace, panels);
  for (int panel = 0; panel < panels; panel++)
    starts[panel] =
        hy_place(b, block, hy_along_lines(staged),
                 hy_linear_scale(b->arena, hy_linear_shift(first_chunk, (int64_t)panel * chunks), lanes_of(staged)));
  Chunks all = {0};
  for (int round = 0; round < lines; round += block->threads / chunks) {
    HyLinear line = hy_linear_shift(first_line, round);
    HyPlace across = hy_place(b, block, hy_lines_of(staged), line);
    MlirValue is_own = hy_below(b, line, hy_linear_constant(lines));
    for (int panel = 0; panel < panels; panel++)
      HY_PUSH(b->arena, &all,
              (Chunk){line, hy_linear_shift(first_chunk, (int64_t)panel * chunks), across, starts[panel], is_own,
                      hy_point(b, across.point, starts[panel].point)});
  }
  return all;
}

/* Asynchronously */

static MlirValue bytes_to_copy(HyBuilder *b, const HyStaged *staged, const Chunk *chunk, const HyLinear *index) {
  HyArena *arena = b->arena;
  MlirValue tensor = hy_operand(staged->load, 0);
  int lanes = lanes_of(staged);
  MlirValue is_read = hy_condition_at(b, chunk->point, staged->factor.guard);
  is_read = hy_and(b, is_read, hy_has_room(b, chunk->across, 1));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    is_read = hy_and(b, is_read, hy_is_inside(b, tensor, axis, index[axis]));
  HyLinear count = hy_linear_constant(lanes);
  HyLinear size = hy_linear_of(arena, hy_size(b, tensor, staged->axis));
  if (!hy_is_multiple(arena, size, lanes))
    count = hy_least(b, count, hy_linear_add(arena, size, -1, index[staged->axis]));
  is_read = hy_and(b, is_read, hy_has_room(b, chunk->along, 1));
  const HyExtent *along = hy_along_lines(staged);
  if (!staged->is_transposed && !hy_is_multiple(arena, along->counts[along->runs.count - 1], lanes))
    count = hy_least(b, count, chunk->along.room);
  MlirValue bytes = hy_as_i32(b, hy_linear_scale(arena, count, HY_CHUNK_BYTES / lanes));
  return is_read.ptr ? hy_select(b, is_read, bytes, hy_i32(b, 0)) : bytes;
}

void hy_copy_asynchronously(HyBuilder *b, HyBlock *block, const HyStaged *staged, MlirValue start) {
  MlirValue aligned = aligned_tensor(block, hy_operand(staged->load, 0), staged->axis);
  Chunks chunks = chunks_of(b, block, staged);
  HY_EACH (chunk, chunks) {
    HyLinear *index = hy_load_index_at(b, chunk->point, staged->load);
    MlirValue bytes = bytes_to_copy(b, staged, chunk, index);
    MlirValue to = hy_chunk_address(b, staged, start, chunk->line, chunk->number), from = hy_address(b, aligned, index);
    HyBuilder own = hy_open_guard(b, chunk->is_own);
    hy_ptx_statement(&own, "cp.async.cg.shared.global [$0], [$1], 16, $2;", HY_VALUES(to, from, bytes));
  }
}

/* Through registers */

/* Loads of consecutive elements, which one access can make. */
typedef struct Wide {
  HyValues loads;
  int axis;
} Wide;

struct HyFetched {
  const HyStaged *staged;
  HyValues values, guards; /* The formulas of each lane. */
  HY_LIST(Wide) wides;
  Chunks chunks;
  HyValues vectors; /* For each chunk, one for each of the wides. */
};

static MlirValue next_element(HyAlgebra *a, MlirValue load, int axis) {
  HyValueSpan index = hy_index_of_load(a->arena, hy_definer(load));
  HyValues moved = {hy_copy(a->arena, index.items, (size_t)index.count * sizeof(MlirValue)), index.count, 0};
  moved.items[axis] = hy_linear_formula(a, hy_linear_shift(hy_linear_of(a->arena, moved.items[axis]), 1));
  return hy_element(a, hy_operand(hy_definer(load), 0), moved);
}

static Wide widest_from(HyAlgebra *a, MlirValue load, HyValues loads) {
  MlirValue tensor = hy_operand(hy_definer(load), 0);
  Wide wide = {.axis = hy_unit_axis(tensor)};
  if (wide.axis < 0 || hy_bits(hy_type(load)) < 8 || mlirTypeIsAIndex(hy_type(load)) ||
      hy_aligning_copies(tensor, wide.axis) || hy_known_bytes(tensor) == 0)
    return wide;
  for (MlirValue next = load; hy_has_value(loads, next) && wide.loads.count * hy_bytes(hy_type(load)) < HY_CHUNK_BYTES;
       next = next_element(a, next, wide.axis))
    HY_PUSH(a->arena, &wide.loads, next);
  HyLinear first = hy_linear_of(a->arena, hy_operand(hy_definer(load), 1 + wide.axis));
  int count = (int)hy_power_of_two_from(wide.loads.count + 1) / 2;
  while (count > 1 && (!hy_is_multiple(a->arena, first, count) || hy_static_size(tensor, wide.axis) % count))
    count /= 2;
  wide.loads.count = count;
  return wide;
}

/* Where lanes start at multiples of their number, an index such as `k // 2` comes out as consecutive elements. */
static HyValues split_into_lanes(HyAlgebra *a, HyFetched *fetched, int scale) {
  const HyStaged *staged = fetched->staged;
  int variable = __builtin_ctzll(hy_fast_bit(hy_along_lines(staged)));
  HyLinear first = hy_linear_scale(a->arena, hy_linear_atom(a->arena, a->variables[HY_CHUNK]), scale);
  HyValues loads = {0}, singles = {0};
  for (int lane = 0; lane < lanes_of(staged); lane++) {
    MlirValue own = hy_linear_formula(a, hy_linear_shift(first, lane));
    HY_PUSH(a->arena, &fetched->values, hy_with_variable(a, staged->factor.value, variable, own));
    HY_PUSH(a->arena, &fetched->guards, hy_with_variable(a, staged->factor.guard, variable, own));
    HyValues parts = hy_parts_of(a, hy_choice(a, fetched->guards.items[lane], fetched->values.items[lane],
                                              hy_zero(&a->b, hy_type(staged->factor.value))));
    HY_EACH (part, parts)
      if (hy_is_load(hy_formula_op(a, *part)) && !hy_has_value(loads, *part))
        HY_PUSH(a->arena, &loads, *part);
  }
  HyValues taken = {0};
  HY_EACH (load, loads) {
    if (hy_has_value(taken, *load))
      continue;
    Wide wide = hy_follows(a, *load) & HY_BIT(HY_CHUNK) ? widest_from(a, *load, loads) : (Wide){0};
    if (wide.loads.count < 2) {
      HY_PUSH(a->arena, &singles, *load);
      continue;
    }
    HY_PUSH(a->arena, &fetched->wides, wide);
    HY_EACH (each, wide.loads)
      HY_PUSH(a->arena, &taken, *each);
  }
  return singles;
}

static MlirValue load_wide(HyBuilder *b, HyBlock *block, HyPoint *point, const Wide *wide) {
  MlirOperation load = hy_definer(wide->loads.items[0]);
  MlirValue tensor = hy_operand(load, 0), inside = HY_NO_VALUE;
  HyLinear *index = hy_load_index_at(b, point, load);
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    MlirValue own = hy_is_inside(b, tensor, axis, index[axis]);
    if (own.ptr && hy_static_size(tensor, axis) > 0)
      index[axis] = hy_linear_atom(b->arena, hy_select(b, own, hy_linear_value(b, index[axis]), hy_index(b, 0)));
    else
      inside = hy_and(b, inside, own);
  }
  MlirValue aligned = aligned_tensor(block, tensor, wide->axis);
  if (!inside.ptr)
    return hy_load_lanes(b, aligned, index, wide->axis, wide->loads.count);
  MlirType type = hy_vector_type(hy_type(wide->loads.items[0]), wide->loads.count);
  MlirOperation branch = hy_if(b, inside, HY_TYPES(type), true);
  HyBuilder arms[] = {hy_at_end(b->arena, hy_block(branch, 0)), hy_at_end(b->arena, hy_block(branch, 1))};
  hy_yield(&arms[0], HY_VALUES(hy_load_lanes(&arms[0], aligned, index, wide->axis, wide->loads.count)));
  hy_yield(&arms[1], HY_VALUES(hy_zero(&arms[1], type)));
  return hy_result(branch);
}

HyFetched *hy_fetch(HyBuilder *b, HyBlock *block, const HyStaged *staged) {
  HyAlgebra *a = block->a;
  HyFetched *fetched =
      hy_copy(b->arena, &(HyFetched){staged, .chunks = chunks_of(b, block, staged)}, sizeof(HyFetched));
  int scale = hy_starts_aligned(a, hy_along_lines(staged), lanes_of(staged)) ? lanes_of(staged) : 1;
  HyValues singles = split_into_lanes(a, fetched, scale);
  HY_EACH (chunk, fetched->chunks) {
    HyLinear first = hy_index_at(b, chunk->point, a->variables[__builtin_ctzll(hy_fast_bit(hy_along_lines(staged)))]);
    hy_fix(chunk->point, a->variables[HY_CHUNK], hy_linear_value(b, hy_linear_floordiv(b->arena, first, scale)));
    HY_EACH (wide, fetched->wides)
      HY_PUSH(b->arena, &fetched->vectors, load_wide(b, block, chunk->point, wide));
    HY_EACH (load, singles)
      hy_compute_at(b, chunk->point, *load);
  }
  return fetched;
}

static MlirValue lane_value(HyBuilder *b, const HyFetched *fetched, const Chunk *chunk, int lane) {
  const HyStaged *staged = fetched->staged;
  MlirValue value = hy_narrowest(hy_compute_at(b, chunk->point, fetched->values.items[lane]), staged->factor.kind,
                                 staged->factor.pieces);
  MlirValue counts = hy_condition_at(b, chunk->point, fetched->guards.items[lane]);
  counts = hy_and(b, counts,
                  staged->is_transposed ? hy_has_room(b, chunk->across, 1) : hy_has_room(b, chunk->along, lane + 1));
  return counts.ptr ? hy_select(b, counts, value, hy_zero(b, hy_type(value))) : value;
}

void hy_deposit(HyBuilder *b, HyBlock *block, const HyFetched *fetched, MlirValue start) {
  const HyStaged *staged = fetched->staged;
  const MlirValue *vector = fetched->vectors.items;
  int lanes = lanes_of(staged);
  HY_EACH (chunk, fetched->chunks) {
    HY_EACH (wide, fetched->wides) {
      for (int lane = 0; lane < wide->loads.count; lane++)
        hy_supply(chunk->point, wide->loads.items[lane], hy_get_lane(b, *vector, lane));
      vector++;
    }
    MlirValue values[HY_CHUNK_BYTES], words[CHUNK_WORDS][HY_MOST_PIECES];
    for (int lane = 0; lane < lanes; lane++)
      values[lane] = lane_value(b, fetched, chunk, lane);
    for (int word = 0; word < CHUNK_WORDS; word++)
      hy_pack_pieces(b, &block->tiling->program->gpu, staged->factor.kind, values + (word * lanes / CHUNK_WORDS),
                     staged->factor.pieces, words[word]);
    MlirValue address = hy_chunk_address(b, staged, start, chunk->line, chunk->number);
    HyBuilder own = hy_open_guard(b, chunk->is_own);
    for (int piece = 0; piece < staged->factor.pieces; piece++)
      hy_ptx_statement(&own, "st.shared.v4.b32 [$0], {$1, $2, $3, $4};",
                       HY_VALUES(hy_with_int(&own, HY_ARITH_ADDI, address, (int64_t)piece * staged->piece_bytes),
                                 words[0][piece], words[1][piece], words[2][piece], words[3][piece]));
  }
}
