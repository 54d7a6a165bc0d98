/* Needs: scheduled affine loops.
 * Leaves: no long stretch of work in which the runtime is not asked whether the call should go on.
 *
 * The function and each task have a store of fuel. A poll takes from it the most work that can have been done since the
 * last one, which is a constant, and calls the runtime when it runs out. A loop around long loops polls once in each
 * iteration. Any other keeps its body as it is, and runs in chunks:
 *
 *   for i in 0 .. n:        start, stop = 0, min(n, 8192)
 *     y[i] += x[i]    =>    while True:
 *                             for i in start .. stop:
 *                               y[i] += x[i]
 *                             if stop >= n: break
 *                             poll(32768)
 *                             start, stop = stop, min(n, stop + 8192)
 *
 * A loop that is known to be short, as a register tile's is, gets nothing. Its work counts as its parent's, and so does
 * a last chunk. The runtime itself polls before each task. */
#include "analysis/estimate.h"
#include "ir/range.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "lower/common/trip_limit.h"
#include "target/machine.h"

#include <limits.h>
#include <math.h>

/* Amounts of work, where an addition is 1. */
typedef struct Amounts {
  int64_t fuel;       /* A few milliseconds' worth, and under half a second if every operand is subnormal. */
  int64_t unpolled;   /* A loop of no more gets no poll. */
  int64_t heavy;      /* Beside inner loops of this much, a poll's two instructions are lost. */
  int64_t long_chunk; /* For a loop whose chunks will be full, or that runs only once. */
  int64_t chunk;      /* For any other. Its parent pays for a whole chunk, however short the loop turns out. */
} Amounts;

static const Amounts usual = {1 << 24, 1 << 18, 1 << 10, 1 << 18, 1 << 15};

static const HyMachineField fields[] = {
    {"poll_fuel", offsetof(Amounts, fuel), HY_INT64_FIELD},
    {"poll_unpolled", offsetof(Amounts, unpolled), HY_INT64_FIELD},
    {"poll_heavy", offsetof(Amounts, heavy), HY_INT64_FIELD},
    {"poll_long_chunk", offsetof(Amounts, long_chunk), HY_INT64_FIELD},
    {"poll_chunk", offsetof(Amounts, chunk), HY_INT64_FIELD},
};

enum { CACHE_MISS = 16, LIBRARY_CALL = 200, TEAM = 1000, BITS_AT_ONCE = 256 };

typedef struct Poller {
  HyArena *arena;
  Amounts amounts;
  MlirOperation root; /* A function or `hybrid.tasks`. */
  bool only_measures;
  int loop_depth;
  MlirValue fuel; /* Made on first use. */
} Poller;

/* Polls */

static void set_cell(HyBuilder *b, MlirValue cell, MlirValue value) {
  hy_build(b, HY_MEMREF_STORE, (HyOpParts){.operands = HY_VALUES(value, cell)});
}

static MlirValue fuel_of(Poller *poller) {
  if (poller->fuel.ptr)
    return poller->fuel;
  HyBuilder b = hy_at_start(poller->arena, hy_body(poller->root));
  MlirType type = mlirMemRefTypeContiguousGet(hy_int_type(&b, 64), 0, NULL, (MlirAttribute){NULL});
  HyOpParts parts = {.results = HY_TYPES(type),
                     .attributes =
                         HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(&b, 2, (int32_t[]){0, 0})})};
  poller->fuel = hy_build_value(&b, HY_MEMREF_ALLOCA, parts);
  set_cell(&b, poller->fuel, hy_i64(&b, poller->amounts.fuel));
  return poller->fuel;
}

static MlirValue rarely(HyBuilder *b, MlirValue condition) {
  return hy_binary(b, HY_LLVM_INTR_EXPECT, condition, hy_bool(b, false));
}

/* The call touches no tensor, so LLVM may keep elements in registers across it. The runtime has recorded why the call
 * ends, and a call keeps only its first fault, so the check's own words are never shown. */
static void leave_if_stopped(HyBuilder *b) {
  MlirAttribute effects = hy_parse_attr(b, "#llvm.memory_effects<other = none, argMem = none, inaccessibleMem = "
                                           "readwrite, errnoMem = none, targetMem0 = none, targetMem1 = none>");
  MlirValue goes_on =
      hy_call_outside(b, "hy_call_poll", (HyValueSpan){0}, hy_int_type(b, 32), HY_ATTRS({"memory_effects", effects}));
  hy_check(b, hy_cmpi(b, HY_NE, goes_on, hy_zero(b, hy_type(goes_on))), "RuntimeError", "stopped", (HyValueSpan){0}, 0);
}

/* The vectors that one iteration leaves to the next, such as a register tile's sums. */
static HyValues carried_vectors(HyArena *arena, MlirOperation loop) {
  HyValues cells = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups) {
    MlirValue cell = group->items[0].tensor;
    MlirType type = mlirShapedTypeGetElementType(hy_type(cell));
    if (hy_rank(cell) == 0 && mlirTypeIsAVector(type) && !mlirTypeIsAIndex(hy_element_type(type)) &&
        hy_bits(type) >= CHAR_BIT && !hy_defined_in(cell, loop) && hy_is_written_in(arena, cell, loop))
      HY_PUSH(arena, &cells, cell);
  }
  return cells;
}

/* An odd vector is padded later, and is then stored with its padding. */
static MlirValue stack_room(Poller *poller, MlirType type) {
  HyBuilder b = hy_at_start(poller->arena, hy_body(poller->root));
  return hy_stack_space_here(&b, (int64_t)hy_round_up_to_power_of_two(hy_lanes(type)) * hy_bits(type) / CHAR_BIT, 1);
}

/* A call may change every vector register. LLVM answers by keeping a loop's vectors in memory throughout, unless they
 * are put away for the call in a way that it cannot undo. */
static void poll_with_vectors_away(Poller *poller, HyBuilder *b, MlirOperation loop) {
  HyValues cells = carried_vectors(b->arena, loop), rooms = {0};
  HY_EACH (cell, cells) {
    MlirValue value = hy_convert(b, HY_MEMREF_LOAD, *cell, mlirShapedTypeGetElementType(hy_type(*cell)));
    MlirValue room = stack_room(poller, hy_type(value));
    hy_set_flag(hy_write_aligned(b, value, room, 1), HY_ATTR_VOLATILE);
    HY_PUSH(b->arena, &rooms, room);
  }
  leave_if_stopped(b);
  for (int i = 0; i < cells.count; i++) {
    MlirValue value = hy_read(b, rooms.items[i], mlirShapedTypeGetElementType(hy_type(cells.items[i])));
    hy_set_flag(hy_definer(value), HY_ATTR_VOLATILE);
    set_cell(b, cells.items[i], value);
  }
}

static void add_poll(Poller *poller, HyBuilder *b, MlirOperation around, double work) {
  MlirValue fuel = fuel_of(poller);
  MlirValue spent = hy_i64(b, (int64_t)fmin(work, (double)poller->amounts.fuel));
  MlirValue left = hy_binary(b, HY_ARITH_SUBI, hy_convert(b, HY_MEMREF_LOAD, fuel, hy_type(spent)), spent);
  set_cell(b, fuel, left);
  MlirOperation branch = hy_if(b, rarely(b, hy_cmpi(b, HY_SLT, left, hy_i64(b, 0))), (HyTypeSpan){0}, false);
  HyBuilder empty = hy_at_end(b->arena, hy_body(branch));
  poll_with_vectors_away(poller, &empty, around);
  set_cell(&empty, fuel, hy_i64(&empty, poller->amounts.fuel));
}

/* At the end, so that LLVM still knows that the rest of the block runs, and hoists its loads. */
static void poll_after(Poller *poller, MlirBlock block, double work) {
  HyBuilder b = hy_at_end(poller->arena, block);
  add_poll(poller, &b, mlirBlockGetParentOperation(block), work);
}

/* Chunks */

/* min(start + length, end), with no overflow. */
static MlirValue chunk_end(HyBuilder *b, MlirValue start, int64_t length, MlirValue end) {
  MlirValue safe = hy_binary(b, HY_ARITH_MINSI, start, hy_index(b, INT64_MAX - length));
  return hy_binary(b, HY_ARITH_MINSI, hy_binary(b, HY_ARITH_ADDI, safe, hy_index(b, length)), end);
}

static void assume(HyBuilder *b, MlirValue condition) {
  hy_call_intrinsic(b, HY_LLVM_ASSUME, HY_VALUES(condition), (MlirType){NULL});
}

static void cut_into_chunks(Poller *poller, MlirOperation loop, HyBounds bounds, int64_t length, double work) {
  HyArena *arena = poller->arena;
  HyBuilder b = hy_before(arena, loop);
  MlirType index = hy_index_type(&b);
  MlirValue first = hy_linear_value(&b, hy_lower_bound(&b, bounds));
  MlirValue end = hy_linear_value(&b, hy_upper_bound(&b, bounds));
  b = hy_at_end(arena, hy_body(hy_if(&b, hy_cmpi(&b, HY_SLT, first, end), (HyTypeSpan){0}, false)));
  HyOpParts parts = {
      .operands = HY_VALUES(first, chunk_end(&b, first, length, end)), .results = HY_TYPES(index), .regions = 2};
  MlirOperation chunks = hy_build(&b, HY_SCF_WHILE, parts);

  HyBuilder chunk = hy_at_start(arena, hy_add_block(chunks, 0, HY_TYPES(index, index)));
  MlirValue start = mlirBlockGetArgument(chunk.block, 0), stop = mlirBlockGetArgument(chunk.block, 1);
  /* LLVM cannot tell these for itself. They spare it a test, and shorten divisions of the variable. */
  assume(&chunk, hy_cmpi(&chunk, HY_SLT, start, stop));
  if (hy_value_range(hy_variable(loop)).low >= 0)
    assume(&chunk, hy_cmpi(&chunk, HY_SGE, start, hy_index(&chunk, 0)));
  MlirOperation scope = hy_build(&chunk, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  HyBuilder inside = hy_at_start(arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  hy_insert(&inside, loop);
  hy_set_bounds(arena, loop,
                hy_bounds_between(arena, hy_linear_atom(arena, start), hy_linear_atom(arena, stop), bounds.step));
  MlirValue has_more = rarely(&chunk, hy_cmpi(&chunk, HY_SLT, stop, end));
  hy_build(&chunk, HY_SCF_CONDITION, (HyOpParts){.operands = HY_VALUES(has_more, stop)});

  HyBuilder between = hy_at_start(arena, hy_add_block(chunks, 1, HY_TYPES(index)));
  MlirValue next = mlirBlockGetArgument(between.block, 0);
  add_poll(poller, &between, loop, work);
  hy_yield(&between, HY_VALUES(next, chunk_end(&between, next, length, end)));
}

/* Work. Each function gives the most that its operation can do outside the polls that it has placed. */

static bool has_vector_index(MlirOperation access) {
  for (int i = 0; i < hy_operand_count(access); i++)
    if (hy_is_vector(hy_operand(access, i)) && mlirTypeIsAIndex(hy_element_type(hy_type(hy_operand(access, i)))))
      return true;
  return false;
}

static double own_work(MlirOperation op) {
  if (hy_is(op, HY_ARITH_CONSTANT) || (hy_result_count(op) == 0 && hy_operand_count(op) == 0))
    return 0;
  MlirType type = hy_type(hy_result_count(op) > 0 ? hy_result(op) : hy_operand(op, 0));
  if (mlirTypeIsAMemRef(type))
    return CACHE_MISS; /* A temporary may come from the heap. */
  int lanes = hy_lanes(type);
  if (hy_is(op, HY_ARITH_REMF))
    return LIBRARY_CALL * lanes;
  if (hy_is(op, HY_MEMREF_LOAD) || hy_is(op, HY_MEMREF_STORE) ||
      (hy_name_starts(op, "hybrid.vector_") && has_vector_index(op)))
    return CACHE_MISS * lanes;
  /* A costly operation may be done lane by lane. */
  double weight = fmax(hy_operation_weight(op), 1);
  return weight * (weight > 8 ? lanes : lanes > 1 ? ceil((double)lanes * hy_bits(type) / BITS_AT_ONCE) : 1);
}

static double work_of(Poller *poller, MlirOperation op);

static double work_of_block(Poller *poller, MlirBlock block) {
  double work = 0;
  if (block.ptr)
    HY_EACH_OP (op, block)
      work += work_of(poller, op);
  return work;
}

static double work_of_iteration(Poller *poller, MlirOperation loop) {
  double work = 1;
  poller->loop_depth++;
  for (int region = 0; region < hy_region_count(loop); region++)
    work += work_of_block(poller, hy_block(loop, region));
  poller->loop_depth--;
  return work;
}

/* This serves any loop, even one that has no count. An `scf.while` polls only where it goes on, which leaves its exits
 * plain jumps, so its last iteration counts as its parent's. */
static double poll_each_iteration(Poller *poller, MlirOperation loop, double iteration) {
  if (poller->only_measures)
    return INFINITY;
  bool is_while = hy_is(loop, HY_SCF_WHILE);
  poll_after(poller, hy_block(loop, is_while), iteration);
  return is_while ? iteration : 1;
}

static double work_of_counted_loop(Poller *poller, MlirOperation loop, HyBounds bounds) {
  const Amounts *amounts = &poller->amounts;
  double trips = hy_trip_limit(poller->arena, bounds);
  if (trips == 0)
    return 1;
  double iteration = work_of_iteration(poller, loop);
  if (poller->only_measures || trips * iteration <= (double)amounts->unpolled)
    return trips * iteration;
  bool is_long = poller->loop_depth == 0 || hy_trip_count(bounds) >= 0;
  int64_t count = (int64_t)fmax((double)(is_long ? amounts->long_chunk : amounts->chunk) / iteration, 2), length = 0;
  bool is_heavy = iteration >= (double)amounts->heavy && hy_loop_depth(loop) > 0;
  if (is_heavy || __builtin_mul_overflow(count, bounds.step, &length))
    return poll_each_iteration(poller, loop, iteration);
  cut_into_chunks(poller, loop, bounds, length, (double)count * iteration);
  return (double)count * iteration;
}

/* A long arm pays for itself, since it may be a rare one. */
static double work_of_branch(Poller *poller, MlirOperation branch) {
  double most = 0;
  for (int arm = 0; arm < hy_region_count(branch); arm++) {
    double work = work_of_block(poller, hy_block(branch, arm));
    if (!poller->only_measures && poller->loop_depth > 0 && work > 2 * (double)poller->amounts.chunk)
      poll_after(poller, hy_block(branch, arm), work);
    else
      most = fmax(most, work);
  }
  return most + 1;
}

static double work_of(Poller *poller, MlirOperation op) {
  HyBounds bounds;
  if (hy_region_count(op) == 0)
    return own_work(op);
  if (hy_is(op, HY_HYBRID_TASKS))
    return TEAM;
  if (hy_is(op, HY_HYBRID_SCOPE))
    return work_of_block(poller, hy_body(op));
  if (hy_is(op, HY_SCF_IF) || hy_is(op, HY_AFFINE_IF))
    return work_of_branch(poller, op);
  if (hy_is_loop(op) && hy_result_count(op) == 0 && hy_read_bounds(poller->arena, op, &bounds))
    return work_of_counted_loop(poller, op, bounds);
  return poll_each_iteration(poller, op, work_of_iteration(poller, op));
}

static void place_in(HyArena *arena, MlirOperation root, Amounts amounts) {
  Poller poller = {arena, amounts, root, .only_measures = true};
  if (work_of_block(&poller, hy_body(root)) <= (double)poller.amounts.fuel)
    return;
  poller.only_measures = false;
  work_of_block(&poller, hy_body(root));
}

static bool run(HyArena *arena, MlirOperation module) {
  Amounts amounts = usual;
  if (!hy_adjust_machine(module, fields, HY_COUNT(fields), &amounts))
    return false;
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops)
    if (hy_is(*op, HY_FUNC_FUNC) || hy_is(*op, HY_HYBRID_TASKS))
      place_in(arena, *op, amounts);
  return true;
}

const HyPass hy_place_polls = {
    .name = "hybrid-place-polls", .summary = "Let the caller stop long loops", .anchor = HY_BUILTIN_MODULE, .run = run};
