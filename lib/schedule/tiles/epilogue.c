/* Computes what the nest stores from a tile's results. They come through shared memory, so that neighbouring threads
 * have neighbouring elements, 16 bytes each, and so that a loop can hold the code once for the whole tile.
 *
 *   for each row of the thread:
 *     if its lanes are whole, aligned and sure: store them at once
 *     else: for each lane: store it, from the results if they are sure, and else from plain loops
 */
#include "ir/clone.h"
#include "lower/common/emit.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/block.h"
#include "schedule/tiles/roles.h"
#include "support/numbers.h"

enum { MOST_LANES = 8, RESULT_LANES = 4 };

typedef struct Epilogue {
  HyBlock *block;
  const HyMap *results;
  HyWrites writes, plain; /* The same ones, in symbols and in folds. */
  MlirValue is_sure;
  int lanes;
} Epilogue;

static HyWrite rewritten(HyAlgebra *a, HyWrite write, const HyMap *changes) {
  write.condition = hy_rewrite(a, write.condition, changes, 0);
  write.value = hy_rewrite(a, write.value, changes, 0);
  return write;
}

static Epilogue epilogue_for(HyBlock *block, const HyMap *results, bool has_columns) {
  HyAlgebra *a = block->a;
  const HyProgram *program = block->tiling->program;
  Epilogue e = {block, results, .is_sure = a->yes, .lanes = 1};
  HY_EACH (write, program->writes)
    if (((hy_variables_of(write->runs) & hy_variables_of(program->sides[HY_RIGHT])) != 0) == has_columns) {
      HY_PUSH(a->arena, &e.writes, rewritten(a, *write, &program->results));
      HY_PUSH(a->arena, &e.plain, rewritten(a, *write, &program->plain));
    }
  HY_EACH (surety, program->sureties)
    if (has_columns || !(hy_follows(a, *surety) & (HY_BIT(HY_TILE) | hy_variables_of(program->sides[HY_RIGHT]))))
      e.is_sure = hy_joint(a, e.is_sure, *surety);
  return e;
}

static HyLinear *index_at(HyBuilder *b, HyPoint *point, const HyWrite *write) {
  HyLinear *index = HY_NEW(b->arena, HyLinear, write->index.count + 1);
  for (int axis = 0; axis < write->index.count; axis++)
    index[axis] = hy_index_at(b, point, write->index.items[axis]);
  return index;
}

/* Where the source stores nothing, nothing has checked the index. */
static MlirValue is_stored(HyBuilder *b, HyPoint *point, const HyWrite *write) {
  MlirValue holds = hy_condition_at(b, point, write->condition);
  for (int axis = 0; axis < write->index.count && write->may_be_idle; axis++)
    holds = hy_and(b, holds, hy_is_inside(b, write->tensor, axis, hy_index_at(b, point, write->index.items[axis])));
  return holds;
}

/* An element that is not stored here may be another thread's, and is not read either. */
static MlirValue value_where(HyBuilder *b, HyPoint *point, MlirValue formula, MlirValue condition) {
  if (!condition.ptr)
    return hy_compute_at(b, point, formula);
  MlirOperation branch = hy_if(b, condition, HY_TYPES(hy_type(formula)), true);
  HyBuilder arms[] = {hy_at_end(b->arena, hy_block(branch, 0)), hy_at_end(b->arena, hy_block(branch, 1))};
  hy_yield(&arms[0], HY_VALUES(hy_compute_at(&arms[0], hy_rare_point(&arms[0], point), formula)));
  hy_yield(&arms[1], HY_VALUES(hy_zero(&arms[1], hy_type(formula))));
  return hy_result(branch);
}

static void store_all(HyBuilder b, HyPoint *point, HyWrites writes) {
  point = hy_rare_point(&b, point);
  HyValues values = {0}, conditions = {0};
  HY_EACH (write, writes) {
    HY_PUSH(b.arena, &conditions, is_stored(&b, point, write));
    HY_PUSH(b.arena, &values, value_where(&b, point, write->value, conditions.items[conditions.count - 1]));
  }
  for (int i = 0; i < writes.count; i++) {
    HyBuilder inside = hy_open_guard(&b, conditions.items[i]);
    hy_store(&inside, values.items[i], writes.items[i].tensor, index_at(&inside, point, &writes.items[i]));
  }
}

static void store_point(HyBuilder *b, const Epilogue *e, HyPoint *point) {
  MlirValue is_sure = hy_condition_at(b, point, e->is_sure);
  if (!is_sure.ptr) {
    store_all(*b, point, e->writes);
    return;
  }
  MlirOperation branch = hy_if(b, is_sure, (HyTypeSpan){0}, true);
  store_all(hy_at_end(b->arena, hy_block(branch, 0)), point, e->writes);
  store_all(hy_at_end(b->arena, hy_block(branch, 1)), point, e->plain);
}

/* Moves `b` to code that runs if the tile has that row. */
static HyPoint *open_row(HyBuilder *b, const Epilogue *e, HyLinear row) {
  const HyTiling *tiling = e->block->tiling;
  *b = hy_open_guard(b, hy_has_room(b, hy_place(b, e->block, &tiling->sides[HY_LEFT], row), 1));
  HyPoint *point = hy_place(b, e->block, &tiling->sides[HY_LEFT], row).point;
  HY_EACH (symbol, tiling->row_results)
    hy_fix(point, *symbol, hy_load(b, hy_mapped(e->results, *symbol), &row));
  return point;
}

/* Columns */

static int axis_of_lanes(const Epilogue *e, const HyWrite *write) {
  int axis = hy_axis_along(e->block->a, HY_SPAN_OF(HyValueSpan, write->index),
                           hy_fast_bit(&e->block->tiling->sides[HY_RIGHT]));
  int64_t stride = 0;
  return axis >= 0 && hy_static_stride(write->tensor, axis, &stride) && stride == 1 &&
                 hy_bits(hy_type(write->value)) > 1
             ? axis
             : -1;
}

static int choose_lanes(const Epilogue *e) {
  int bytes = HY_WIDEST_GPU_ACCESS / MOST_LANES;
  HY_EACH (write, e->writes) {
    HyFollows tested = hy_follows(e->block->a, write->condition) | hy_follows(e->block->a, e->is_sure);
    if (axis_of_lanes(e, write) < 0 || tested & HY_BIT(HY_STORED))
      return 1;
    bytes = (int)hy_max(bytes, hy_bytes(hy_type(write->value)));
  }
  return HY_WIDEST_GPU_ACCESS / bytes;
}

static void fix_sums(HyBuilder *b, const Epilogue *e, HyPoint **points, HyLinear row, HyLinear column) {
  int width = (int)hy_min(e->lanes, RESULT_LANES);
  HY_EACH (symbol, e->block->tiling->tile_sums)
    for (int lane = 0; lane < e->lanes; lane += width) {
      MlirValue vector =
          hy_load_lanes(b, hy_mapped(e->results, *symbol), (HyLinear[]){row, hy_linear_shift(column, lane)}, 1, width);
      for (int i = 0; i < width; i++)
        hy_fix(points[lane + i], *symbol, hy_get_lane(b, vector, i));
    }
}

/* Gives the place for what happens if the lanes cannot be stored at once. */
static HyBuilder store_lanes(HyBuilder *b, const Epilogue *e, HyPoint *row_point, const HyPlace *columns, HyLinear row,
                             HyLinear column) {
  HyPoint *points[MOST_LANES] = {0};
  for (int lane = 0; lane < e->lanes; lane++)
    points[lane] = hy_point(b, row_point, columns[lane].point);
  fix_sums(b, e, points, row, column);
  MlirValue can = hy_has_room(b, columns[0], e->lanes);
  for (int lane = 0; lane < e->lanes; lane++) {
    can = hy_and(b, can, hy_condition_at(b, points[lane], e->is_sure));
    HY_EACH (write, e->writes)
      can = hy_and(b, can, is_stored(b, points[lane], write));
  }
  HY_EACH (write, e->writes) {
    MlirValue address = hy_address(b, write->tensor, index_at(b, points[0], write));
    MlirValue excess =
        hy_with_int(b, HY_ARITH_ANDI, address, ((int64_t)e->lanes * hy_bytes(hy_type(write->value))) - 1);
    can = hy_and(b, can, hy_cmpi(b, HY_EQ, excess, hy_zero(b, hy_type(excess))));
  }
  MlirOperation branch = hy_if(b, can, (HyTypeSpan){0}, true);
  HyBuilder whole = hy_at_end(b->arena, hy_block(branch, 0));
  HyValues values = {0};
  HyPoint *inner[MOST_LANES] = {0}; /* Old elements are read only here, where they are sure to be the thread's own. */
  for (int lane = 0; lane < e->lanes; lane++)
    inner[lane] = hy_point(&whole, points[lane], NULL);
  HY_EACH (write, e->writes)
    for (int lane = 0; lane < e->lanes; lane++)
      HY_PUSH(b->arena, &values, hy_compute_at(&whole, inner[lane], write->value));
  for (int i = 0; i < e->writes.count; i++) {
    const HyWrite *write = &e->writes.items[i];
    hy_store_lanes(&whole, (HyValueSpan){&values.items[(ptrdiff_t)i * e->lanes], e->lanes}, write->tensor,
                   index_at(&whole, points[0], write), axis_of_lanes(e, write));
  }
  return hy_at_end(b->arena, hy_block(branch, 1));
}

static void store_elements(HyBuilder b, Epilogue *e) {
  HyBlock *block = e->block;
  const HyExtent *side = &block->tiling->sides[HY_RIGHT];
  e->lanes = choose_lanes(e);
  int chunks = side->tile / e->lanes, span = (int)hy_min(chunks, block->threads), rows = block->threads / span;
  b = hy_open_guard(&b, hy_below(&b, block->thread, hy_linear_constant((int64_t)span * rows)));
  HyLinear chunk = hy_remainder(&b, block->thread, hy_linear_constant(span));
  if (span < chunks)
    chunk = hy_open_loop(&b, chunk, hy_linear_constant(chunks), span);
  HyLinear column = hy_linear_scale(b.arena, chunk, e->lanes);
  HyPlace columns[MOST_LANES] = {0};
  for (int lane = 0; lane < e->lanes; lane++)
    columns[lane] = hy_place(&b, block, side, hy_linear_shift(column, lane));
  HyLinear row = hy_quotient(&b, block->thread, hy_linear_constant(span));
  row = hy_open_loop(&b, row, hy_linear_constant(block->tiling->numbers.block[HY_LEFT]), rows);
  HyPoint *row_point = open_row(&b, e, row);
  if (e->lanes > 1)
    b = store_lanes(&b, e, row_point, columns, row, column);
  HyLinear count = hy_least(&b, columns[0].room, hy_linear_constant(e->lanes));
  HyLinear lane = hy_open_loop(&b, hy_linear_constant(0), count, 1);
  column = hy_linear_add(b.arena, column, 1, lane);
  HyPoint *point = hy_point(&b, row_point, hy_place(&b, block, side, column).point);
  HY_EACH (symbol, block->tiling->tile_sums)
    hy_fix(point, *symbol, hy_load(&b, hy_mapped(e->results, *symbol), (HyLinear[]){row, column}));
  store_point(&b, e, point);
}

void hy_emit_epilogue(HyBuilder b, HyBlock *block, const HyMap *results) {
  Epilogue elements = epilogue_for(block, results, true), rows = epilogue_for(block, results, false);
  if (elements.writes.count)
    store_elements(b, &elements);
  if (!rows.writes.count)
    return;
  b = hy_open_guard(&b, hy_below(&b, block->tiling->sides[HY_RIGHT].first, hy_linear_constant(1)));
  HyLinear row =
      hy_open_loop(&b, block->thread, hy_linear_constant(block->tiling->numbers.block[HY_LEFT]), block->threads);
  HyPoint *point = open_row(&b, &rows, row);
  store_point(&b, &rows, point);
}
