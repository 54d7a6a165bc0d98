/* Needs: stage `scheduled`. Leaves: no strided vector accesses whose lanes are neighbours of one another's.
 *
 * Jamming the rows of a transpose, or reading each field of an array of points, gives strided accesses whose first
 * elements are consecutive in memory. They become contiguous accesses and shuffles. Those may run past the end of the
 * tensor's last axis, but touch exactly the elements that the originals did.
 *
 *   x = p[0:4, 0]    =>    all = 8 consecutive elements of p
 *   y = p[0:4, 1]          x, y = all[0::2], all[1::2]
 */
#include "ir/linear.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"

/* Each access is compared with the others in its window. */
enum { WINDOW_ACCESSES = 256, SHUFFLE_BITS = 128 };

typedef struct Access {
  MlirOperation op; /* Null once it has been replaced. */
  bool is_store, can_group;
  int position, lanes;
  HyLinear *indices; /* Null if they are not known. */
  MlirAttribute steps;
} Access;

/* Accesses to one tensor that may run in any order. */
typedef struct Window {
  MlirValue tensor;
  int unit_axis; /* The one whose stride is 1, or -1. */
  HY_LIST(Access) accesses;
} Window;

typedef HY_LIST(Window) Windows;

/* Accesses whose lane l is element 0, 1, ... of row l. */
typedef struct Group {
  HyBuilder b;
  const Window *window;
  HY_LIST(Access *) columns;
  int lanes;
} Group;

static int64_t step_of(const Access *access, int axis) {
  return mlirDenseI64ArrayGetElement(access->steps, axis);
}

/* False if it is known only at run time. */
static bool lane_stride(MlirValue tensor, const Access *access, int64_t *total) {
  *total = 0;
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    int64_t stride = 0;
    if (step_of(access, axis) != 0 &&
        (!hy_static_stride(tensor, axis, &stride) || __builtin_mul_overflow(stride, step_of(access, axis), &stride) ||
         __builtin_add_overflow(*total, stride, total)))
      return false;
  }
  return true;
}

static Access describe(HyArena *arena, const Window *window, MlirOperation op) {
  Access access = {.op = op,
                   .is_store = !hy_name_starts(op, HY_HYBRID_VECTOR_LOAD) && !hy_is(op, HY_AFFINE_LOAD) &&
                               !hy_is(op, HY_MEMREF_LOAD)};
  if (!hy_name_starts(op, "hybrid.vector_"))
    return access;
  int rank = hy_rank(window->tensor), first = 1 + access.is_store;
  HyLinear *indices = HY_NEW(arena, HyLinear, rank + 1);
  for (int axis = 0; axis < rank; axis++) {
    if (hy_is_vector(hy_operand(op, first + axis)))
      return access;
    indices[axis] = hy_linear_of(arena, hy_operand(op, first + axis));
  }
  access.indices = indices;
  access.steps = hy_attr(op, HY_ATTR_STEPS);
  access.lanes = hy_lane_count(access.is_store ? hy_operand(op, 0) : hy_result(op));
  int64_t stride = 0;
  bool strided = !lane_stride(window->tensor, &access, &stride) || stride > 1 || stride < -1;
  access.can_group = strided && access.lanes > 1 && window->unit_axis >= 0 && hy_operand_count(op) == first + rank;
  return access;
}

/* True if no lane of one has the same index as a lane of the other, along some axis. */
static bool are_disjoint(const Access *x, const Access *y, int rank) {
  if (!x->indices || !y->indices || !mlirAttributeEqual(x->steps, y->steps))
    return false;
  for (int axis = 0; axis < rank; axis++) {
    int64_t distance = 0, step = step_of(x, axis);
    if (!hy_linear_distance(x->indices[axis], y->indices[axis], &distance) || distance == 0 || distance == INT64_MIN)
      continue;
    if (step == 0 || distance % step != 0 || distance / step >= y->lanes || distance / step <= -x->lanes)
      return true;
  }
  return false;
}

/* The access of the same kind that starts `distance` elements after `from`. */
static Access *neighbour(Window *window, const Access *from, int distance) {
  HY_EACH (other, window->accesses) {
    bool matches = other->op.ptr && other->can_group && other->is_store == from->is_store &&
                   other->lanes == from->lanes && mlirAttributeEqual(other->steps, from->steps);
    for (int axis = 0; matches && axis < hy_rank(window->tensor); axis++) {
      int64_t found = 0;
      matches = hy_linear_distance(other->indices[axis], from->indices[axis], &found) &&
                found == (axis == window->unit_axis ? distance : 0);
    }
    if (matches)
      return other;
  }
  return NULL;
}

/* Loads go where the first of them stood, and stores where the last did. */
static int anchor_column(const Group *group) {
  int best = 0;
  for (int column = 1; column < group->columns.count; column++) {
    const Access *access = group->columns.items[column];
    if ((access->position > group->columns.items[best]->position) == access->is_store)
      best = column;
  }
  return best;
}

/* Reads `lanes` consecutive elements, or writes `value` to them. */
static MlirValue access_row(Group *group, int row, int column, int lanes, MlirValue value) {
  HyBuilder *b = &group->b;
  MlirValue tensor = group->window->tensor;
  int anchor_at = anchor_column(group), rank = hy_rank(tensor);
  const Access *anchor = group->columns.items[anchor_at];
  HyValues operands = {0};
  if (value.ptr)
    HY_PUSH(b->arena, &operands, value);
  HY_PUSH(b->arena, &operands, tensor);
  int64_t *steps = HY_NEW(b->arena, int64_t, rank);
  steps[group->window->unit_axis] = 1;
  for (int axis = 0; axis < rank; axis++) {
    MlirValue index = hy_operand(anchor->op, operands.count);
    int64_t shift = (int64_t)((uint64_t)row * (uint64_t)step_of(anchor, axis)) + steps[axis] * (column - anchor_at);
    HY_PUSH(b->arena, &operands, shift ? hy_binary(b, HY_ARITH_ADDI, index, hy_index(b, shift)) : index);
  }
  MlirType type = hy_vector_type(hy_element_type(hy_type(tensor)), lanes);
  HyOpParts parts = {.operands = HY_SPAN_OF(HyValueSpan, operands),
                     .results = {&type, value.ptr ? 0 : 1},
                     .attributes =
                         HY_ATTRS({"steps", mlirDenseI64ArrayGet(b->context, rank, steps)},
                                  {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_attr(anchor->op, HY_ATTR_OPERAND_SEGMENT_SIZES)})};
  MlirOperation op = hy_build(b, value.ptr ? HY_HYBRID_VECTOR_STORE : HY_HYBRID_VECTOR_LOAD, parts);
  return value.ptr ? HY_NO_VALUE : hy_result(op);
}

/* Transposes each square of `side` lanes across `side` vectors. No shuffle crosses a square, which keeps them cheap. */
static void transpose_squares(HyBuilder *b, MlirValue *vectors, int side, int lanes) {
  int64_t *picks = HY_NEW(b->arena, int64_t, lanes);
  MlirValue *zipped = HY_NEW(b->arena, MlirValue, side);
  for (int round = 1; round < side; round *= 2) {
    for (int i = 0; i < side; i++) {
      for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane % 2 * lanes + lane / side * side + i % 2 * (side / 2) + lane % side / 2;
      zipped[i] = hy_shuffle_lanes(b, vectors[i / 2], vectors[i / 2 + side / 2], picks, lanes);
    }
    for (int i = 0; i < side; i++)
      vectors[i] = zipped[i];
  }
}

/* Vector i holds `side` columns of rows i, i + side, ...: memory does the shuffling between squares for nothing. */
static void transpose_columns(Group *group, MlirValue *values, int first, int side) {
  HyBuilder *b = &group->b;
  int squares = group->lanes / side;
  MlirValue *vectors = hy_copy(b->arena, values + first, (size_t)side * sizeof *values);
  if (group->columns.items[0]->is_store) {
    transpose_squares(b, vectors, side, group->lanes);
    for (int row = 0; row < group->lanes; row++)
      access_row(group, row, first, side, hy_slice_lanes(b, vectors[row % side], row / side * side, side));
    return;
  }
  MlirValue *rows = HY_NEW(b->arena, MlirValue, squares);
  for (int i = 0; i < side; i++) {
    for (int square = 0; square < squares; square++)
      rows[square] = access_row(group, square * side + i, first, side, HY_NO_VALUE);
    vectors[i] = hy_join_lanes(b, rows, squares);
  }
  transpose_squares(b, vectors, side, group->lanes);
  for (int i = 0; i < side; i++)
    values[first + i] = vectors[i];
}

/* Transposes `count` vectors as a square whose elements are runs of `side` lanes. */
static void transpose_runs(HyBuilder *b, MlirValue *vectors, int count, int side) {
  int lanes = count * side;
  int64_t *picks = HY_NEW(b->arena, int64_t, lanes);
  MlirValue *unzipped = HY_NEW(b->arena, MlirValue, count);
  for (int round = 1; round < count; round *= 2) {
    for (int i = 0; i < count; i++) {
      int pair = i % (count / 2) * 2;
      for (int lane = 0; lane < lanes; lane++)
        picks[lane] = (lane / side * 2 + i / (count / 2)) * side + lane % side;
      unzipped[i] = hy_shuffle_lanes(b, vectors[pair], vectors[pair + 1], picks, lanes);
    }
    for (int i = 0; i < count; i++)
      vectors[i] = unzipped[i];
  }
}

/* Stores as many columns as there are lanes, with one store to a row. It takes more shuffles than `transpose_columns`,
 * whose rows can evict one another from the cache between the pieces. */
static void store_whole_rows(Group *group, const MlirValue *values, int first, int side) {
  HyBuilder *b = &group->b;
  int lanes = group->lanes, squares = lanes / side;
  MlirValue *vectors = hy_copy(b->arena, values + first, (size_t)lanes * sizeof *values);
  MlirValue *runs = HY_NEW(b->arena, MlirValue, squares);
  for (int i = 0; i < lanes; i += side)
    transpose_squares(b, vectors + i, side, lanes);
  for (int i = 0; i < side; i++) {
    for (int square = 0; square < squares; square++)
      runs[square] = vectors[square * side + i];
    transpose_runs(b, runs, squares, side);
    for (int square = 0; square < squares; square++)
      vectors[square * side + i] = runs[square];
  }
  for (int row = 0; row < lanes; row++)
    access_row(group, row, first, lanes, vectors[row]);
}

/* The rows lie end to end, so whole vectors cover them. */
static void interleave(Group *group, MlirValue *values) {
  HyBuilder *b = &group->b;
  int count = group->columns.count, lanes = group->lanes;
  bool is_store = group->columns.items[0]->is_store;
  int64_t *picks = HY_NEW(b->arena, int64_t, lanes);
  MlirValue *whole = HY_NEW(b->arena, MlirValue, count);
  for (int i = 0; i < count; i++) {
    for (int lane = 0; lane < lanes; lane++)
      picks[lane] = (i * lanes + lane) % count * lanes + (i * lanes + lane) / count;
    whole[i] = access_row(group, 0, i * lanes, lanes, is_store ? hy_pick_lanes(b, values, picks, lanes) : HY_NO_VALUE);
  }
  for (int column = 0; !is_store && column < count; column++) {
    for (int lane = 0; lane < lanes; lane++)
      picks[lane] = lane * count + column;
    values[column] = hy_pick_lanes(b, whole, picks, lanes);
  }
}

/* False if neither way suits the group. */
static bool rewrite(Group *group, MlirValue *values) {
  int count = group->columns.count;
  int widest = SHUFFLE_BITS / 8 / hy_bytes(hy_type(group->window->tensor));
  bool lanes_halve = group->lanes == hy_round_up_to_power_of_two(group->lanes);
  int64_t stride = 0;
  if (lane_stride(group->window->tensor, group->columns.items[0], &stride) && stride == count && count <= 4 &&
      (count < widest || count == 3) && lanes_halve) {
    interleave(group, values);
    return true;
  }
  if (stride == 2 && widest > 2) /* Two masked vectors for each beat a load for each row. */
    return false;
  int side = widest;
  while (side > 1 && (side > count || group->lanes % side != 0))
    side /= 2;
  int first = 0;
  if (group->columns.items[0]->is_store && lanes_halve && side > 1)
    for (; first + group->lanes <= count; first += group->lanes)
      store_whole_rows(group, values, first, side);
  /* The last square overlaps the one before, if the columns do not divide. */
  for (; side > 1 && first < count; first += side)
    transpose_columns(group, values, first + side <= count ? first : count - side, side);
  return side > 1;
}

static void group_from(HyArena *arena, Window *window, Access *first) {
  Group group = {.window = window, .lanes = first->lanes};
  for (Access *next = first; next; next = neighbour(window, next, 1))
    HY_PUSH(arena, &group.columns, next);
  /* Loads that overlap, as a strided filter's do, need only one row's worth at a time. */
  int64_t stride = 0;
  if (lane_stride(window->tensor, first, &stride) && stride > 0 && stride < group.columns.count)
    group.columns.count = (int)stride;
  if (group.columns.count < 2)
    return;
  group.b = hy_before(arena, group.columns.items[anchor_column(&group)]->op);
  MlirValue *values = HY_NEW(arena, MlirValue, group.columns.count);
  for (int column = 0; first->is_store && column < group.columns.count; column++)
    values[column] = hy_operand(group.columns.items[column]->op, 0);
  if (!rewrite(&group, values))
    return;
  for (int column = 0; column < group.columns.count; column++) {
    Access *access = group.columns.items[column];
    if (access->is_store)
      hy_erase(access->op);
    else
      hy_replace(access->op, values[column]);
    access->op = HY_NO_OP;
  }
}

static void close_window(HyArena *arena, Window *window) {
  HY_EACH (access, window->accesses)
    if (access->op.ptr && access->can_group && !neighbour(window, access, -1))
      group_from(arena, window, access);
  window->accesses.count = 0;
}

static void close_all(HyArena *arena, Windows *windows) {
  HY_EACH (window, *windows)
    close_window(arena, window);
  windows->count = 0;
}

static Window *window_of(HyArena *arena, Windows *windows, MlirValue tensor) {
  HY_EACH (window, *windows)
    if (hy_same(window->tensor, tensor))
      return window;
  Window window = {.tensor = tensor, .unit_axis = -1};
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    int64_t stride = 0;
    if (hy_static_stride(tensor, axis, &stride) && stride == 1 && hy_static_size(tensor, axis) != 1)
      window.unit_axis = axis;
  }
  HY_PUSH(arena, windows, window);
  return &windows->items[windows->count - 1];
}

/* A tensor that is written overlaps no other, so only accesses to the same one can conflict. */
static void visit(HyArena *arena, Window *window, MlirOperation op) {
  Access access = describe(arena, window, op);
  bool conflicts = window->accesses.count == WINDOW_ACCESSES;
  HY_EACH (other, window->accesses)
    conflicts |= (access.is_store || other->is_store) && !are_disjoint(&access, other, hy_rank(window->tensor));
  if (conflicts)
    close_window(arena, window);
  access.position = window->accesses.count;
  HY_PUSH(arena, &window->accesses, access);
}

static void group_in_block(HyArena *arena, MlirBlock block) {
  Windows windows = {0};
  HY_EACH_OP (op, block) {
    /* A load may be safe only after a check. */
    if (hy_region_count(op) > 0 || hy_is(op, HY_HYBRID_CHECK)) {
      close_all(arena, &windows);
      continue;
    }
    for (int i = 0; i < hy_operand_count(op) && !hy_is(op, HY_MEMREF_DIM) && !hy_is(op, HY_HYBRID_PREFETCH); i++)
      if (mlirTypeIsAMemRef(hy_type(hy_operand(op, i))) && hy_rank(hy_operand(op, i)) > 0)
        visit(arena, window_of(arena, &windows, hy_operand(op, i)), op);
  }
  close_all(arena, &windows);
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_LIST(MlirBlock) blocks = {0};
  HY_EACH (op, ops)
    for (int region = 0; region < hy_region_count(*op); region++)
      if (hy_block(*op, region).ptr)
        HY_PUSH(arena, &blocks, hy_block(*op, region));
  HY_EACH (block, blocks)
    group_in_block(arena, *block);
  return true;
}

const HyPass hy_group_accesses = {.name = "hybrid-group-accesses",
                                  .summary = "Turn neighbouring strided accesses into contiguous ones and a transpose",
                                  .anchor = HY_BUILTIN_MODULE,
                                  .run = run};
