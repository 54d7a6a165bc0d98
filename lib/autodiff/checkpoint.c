/* Trades tapes for replays. A loop that works on a copy of a tensor, made in each iteration, needs only those copies
 * taped: the rest is replayed from them. Cut into chunks, a loop of n steps so keeps about 2 * sqrt(n) copies. */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "autodiff/limits.h"
#include "autodiff/sweep.h"
#include "ir/diagnostics.h"

#include <math.h>

static const char chunked[] = "hybrid.chunked";

/* The tapes of one tensor that have an axis for one loop. */
typedef struct Load {
  MlirValue tensor;
  MlirOperation loop;
  double elements;
} Load;

typedef HY_LIST(Load) Loads;

static void work_on_copy(HyArena *arena, MlirOperation loop, MlirValue tensor) {
  HyAccesses accesses = hy_accesses_to(arena, tensor, loop);
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  MlirValue copy = hy_temporary_like(&b, "", tensor, hy_element_type(hy_type(tensor)));
  HY_EACH (access, accesses)
    hy_retarget(access, copy);
  const HyLinear *sizes = hy_sizes(&b, tensor);
  hy_transfer(b, tensor, copy, sizes, false);
  hy_transfer(hy_at_end(arena, hy_body(loop)), copy, tensor, sizes, false);
}

static MlirValue root_of(HyBuilder *b, MlirValue count) {
  MlirValue whole = hy_convert(b, HY_ARITH_INDEX_CAST, count, hy_int_type(b, 64));
  MlirValue root = hy_unary(b, HY_MATH_SQRT, hy_convert(b, HY_ARITH_SITOFP, whole, mlirF64TypeGet(b->context)));
  root = hy_convert(b, HY_ARITH_INDEX_CAST, hy_convert(b, HY_ARITH_FPTOSI, root, hy_type(whole)), hy_type(count));
  root = hy_binary(b, HY_ARITH_MAXSI, root, hy_index(b, 0));
  return hy_binary(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_MINSI, root, hy_index(b, 1 << 28)), hy_index(b, 1));
}

/* The side of a square that holds every iteration. Where it can be, it is the same for each run of the loop, because a
 * GPU must size the tapes of all its threads before they start. */
static HyLinear side_of_square(HyBuilder b, MlirOperation loop, HyLinear low, HyLinear high) {
  HyOps around = hy_loops_around(b.arena, loop, HY_NO_OP);
  HyLinear longest;
  if (around.count && hy_tape_length(b.arena, loop, around.items[0], &longest)) {
    b = hy_before(b.arena, around.items[0]);
    low = hy_linear_constant(0);
    high = longest;
  }
  MlirValue start = hy_linear_value(&b, low);
  MlirValue stop = hy_binary(&b, HY_ARITH_MAXSI, hy_linear_value(&b, high), start);
  return hy_linear_exact(b.arena, root_of(&b, hy_binary(&b, HY_ARITH_SUBI, stop, start)));
}

/* Returns the loop over the chunks. */
static MlirOperation cut_into_chunks(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_before(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear low = hy_lower_bound(&b, bounds);
  HyLinear high = hy_upper_bound(&b, bounds);
  int64_t trips = hy_trip_count(bounds);
  HyLinear length = hy_linear_constant(trips < 0 ? 0 : (int64_t)sqrt((double)trips) + 1);
  HyLinear count = hy_linear_constant(trips < 0 ? 0 : (trips + length.constant - 1) / length.constant);
  if (trips < 0)
    count = length = side_of_square(b, loop, low, high);
  b.location = hy_unnamed(b.location);
  MlirOperation chunks = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), count, 1));
  b = hy_at_end(arena, hy_body(chunks));
  MlirValue offset = hy_binary(&b, HY_ARITH_MULI, hy_variable(chunks), hy_linear_value(&b, length));
  low = hy_linear_add(arena, low, 1, hy_linear_of(arena, offset));
  hy_insert(&b, loop);
  hy_set_bounds(arena, loop,
                hy_bounds_below(arena, hy_bounds_between(arena, low, hy_linear_add(arena, low, 1, length), 1), high));
  hy_set_flag(loop, chunked);
  hy_set_flag(chunks, chunked);
  return chunks;
}

/* Outer loops come first. */
static Loads weigh(HyArena *arena, HyTapes tapes, const HyTensor *tensor) {
  Loads loads = {0};
  HY_EACH (each, tapes) {
    const HyTape *tape = *each;
    if (tape->tensor != tensor || tape->is_optional)
      continue;
    double elements = tape->load ? 1 : hy_typical_elements(arena, tensor->value);
    HY_EACH (axis, tape->axes)
      elements *= hy_typical_trips(arena, axis->loop);
    HY_EACH (axis, tape->axes) {
      int i = 0;
      while (i < loads.count && loads.items[i].loop.ptr != axis->loop.ptr)
        i++;
      if (i == loads.count)
        HY_PUSH(arena, &loads, (Load){tensor->value, axis->loop, 0});
      loads.items[i].elements += elements;
    }
  }
  return loads;
}

/* A winner's stores must reach the tensor that its start does. */
static bool parts_a_winner(const HySweep *sweep, const Load *load) {
  HY_EACH (winner, sweep->winners)
    HY_EACH (store, winner->stores)
      if (hy_same(hy_operand(*store, 1), load->tensor) && hy_contains(load->loop, *store) &&
          !hy_contains(load->loop, winner->start))
        return true;
  return false;
}

static bool lighten(HyArena *arena, const Load *load, double input_bytes) {
  HyGradientLimits limits = hy_gradient_limits(load->loop);
  double bytes = load->elements * hy_bytes(hy_type(load->tensor));
  if (bytes < limits.negligible_tape_bytes)
    return false;
  MlirOperation top = hy_statement_in(mlirOperationGetBlock(hy_definer(load->tensor)), load->loop);
  double trips = hy_typical_trips(arena, load->loop);
  double copies = hy_typical_executions(arena, load->loop, top) * trips * hy_typical_elements(arena, load->tensor);
  if (load->elements > 1.5 * copies) {
    work_on_copy(arena, load->loop, load->tensor);
    return true;
  }
  double kept = 3 * copies / sqrt(trips);
  bool pays = bytes > fmin(input_bytes, limits.longest_tape_bytes) && kept <= limits.checkpoint_excess * load->elements;
  if (!pays || hy_has_attr(load->loop, chunked) || !hy_has_modest_bounds(arena, load->loop))
    return false;
  work_on_copy(arena, cut_into_chunks(arena, load->loop), load->tensor);
  return true;
}

bool hy_add_checkpoints(HySweep *sweep, double input_bytes) {
  bool changed = false;
  HyMap seen = {0};
  HY_EACH (tape, sweep->tapes) {
    const HyTensor *tensor = (*tape)->tensor;
    if (!(*tape)->axes.count || hy_map_get(&seen, tensor))
      continue;
    hy_map_put(sweep->arena, &seen, tensor, tensor);
    Loads loads = weigh(sweep->arena, sweep->tapes, tensor);
    bool is_lighter = false;
    HY_EACH (load, loads) {
      /* A loop that was cut in this round is looked at again in the next. */
      bool is_fresh = hy_has_attr(load->loop, chunked) && !hy_map_get(&sweep->spans, hy_parent(load->loop).ptr);
      is_lighter = is_lighter || is_fresh || (!parts_a_winner(sweep, load) && lighten(sweep->arena, load, input_bytes));
    }
    changed |= is_lighter;
  }
  return changed;
}
