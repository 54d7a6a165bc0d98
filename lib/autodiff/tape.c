/* Chooses where an overwritten value is recorded, and the shape of its tape. */
#include "analysis/estimate.h"
#include "autodiff/sweep.h"
#include "ir/range.h"

#include <math.h>

/* The longest axis that is taken from the range of a type, where measuring would find a shorter one. */
enum { LONGEST_GUESS = 256, DEEPEST_BOUND = 12 };

static bool find_extreme(HyArena *arena, HyLinear x, MlirOperation top, int depth, HyLinear *most);

/* A bound on one term, from above if its scale is positive and otherwise from below. */
static bool bound_term(HyArena *arena, const HyTerm *term, MlirOperation top, int depth, HyLinear *bound) {
  int sign = term->scale > 0 ? 1 : -1;
  if (!term->value.ptr) {
    if (!find_extreme(arena, hy_linear_scale(arena, *term->numerator, sign), top, depth + 1, bound))
      return false;
    *bound = hy_linear_floordiv(arena, hy_linear_scale(arena, *bound, sign), term->divisor);
    return true;
  }
  if (!hy_loop_of(term->value).ptr)
    return false;
  HyBounds bounds = hy_bounds(arena, hy_loop_of(term->value));
  *bound = sign > 0 ? hy_linear_shift(bounds.upper.items[0], -1) : bounds.lower.items[0];
  return hy_linear_fits(*bound);
}

/* The most that `x` can be, in values made before `top`. */
static bool find_extreme(HyArena *arena, HyLinear x, MlirOperation top, int depth, HyLinear *most) {
  HY_EACH (term, x) {
    HyLinear part = {0, term, 1};
    HyLinear bound;
    if (!hy_linear_inside(part, top))
      continue;
    return depth < DEEPEST_BOUND && bound_term(arena, term, top, depth, &bound) &&
           find_extreme(arena, hy_linear_add(arena, hy_linear_add(arena, x, -1, part), term->scale, bound), top,
                        depth + 1, most);
  }
  *most = x;
  return true;
}

static HyTapeAxis axis_for(HyArena *arena, MlirOperation loop, MlirOperation top) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyTapeAxis axis = {.loop = loop, .origin = bounds.lower.items[0], .is_measured = true};
  HY_EACH (upper, bounds.upper) {
    MlirOperation source =
        upper->count == 1 && upper->items[0].value.ptr ? hy_definer(upper->items[0].value) : HY_NO_OP;
    if (source.ptr && hy_has_attr(source, HY_MOST_TURNS) && !axis.origin.count && !hy_linear_inside(*upper, top))
      return (HyTapeAxis){loop, axis.origin, *upper, .is_ample = true};
  }
  double shortest = INFINITY;
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper) {
      HyLinear span = hy_linear_add(arena, *upper, -1, *lower);
      HyLinear extent = hy_linear_constant(hy_range_of(span).high);
      bool is_open = bounds.lower.count + bounds.upper.count > 2 && hy_range_of(span).high > INT32_MAX;
      if (extent.constant > LONGEST_GUESS && (is_open || !find_extreme(arena, span, top, 0, &extent)))
        continue;
      if (hy_typical_value(arena, extent) < shortest) {
        shortest = hy_typical_value(arena, extent);
        axis = (HyTapeAxis){loop, *lower, extent, false};
      }
    }
  return axis;
}

bool hy_tape_length(HyArena *arena, MlirOperation loop, MlirOperation top, HyLinear *trips) {
  HyTapeAxis axis = axis_for(arena, loop, top);
  *trips = axis.extent;
  return !axis.is_measured;
}

static HyTape *add_tape(HySweep *sweep, HyFrame *frame, HyTape plan, HyOps loops) {
  HyArena *arena = sweep->arena;
  HyTape *tape = hy_copy(arena, &plan, sizeof plan);
  MlirValue tensor = tape->tensor->value;
  HyLinears sizes = {0};
  HyLinear open = hy_linear_atom(arena, hy_variable(loops.count ? loops.items[0] : sweep->kernel));
  HY_EACH (loop, loops) {
    HyTapeAxis axis = axis_for(arena, *loop, hy_statement_in(frame->forward, tape->anchor));
    HY_PUSH(arena, &tape->axes, axis);
    HY_PUSH(arena, &sizes, open);
  }
  for (int axis = 0; !tape->load && axis < hy_rank(tensor); axis++)
    HY_PUSH(arena, &sizes, open);
  HyBuilder b = hy_at_start(arena, frame->backward);
  tape->room = hy_temporary(&b, hy_element_type(hy_type(tensor)), sizes.count, sizes.items);
  tape->replayed_until = hy_horizon(sweep, tape->anchor, mlirOperationGetBlock(hy_definer(tensor)));
  HY_PUSH(arena, &frame->tapes, tape);
  HY_PUSH(arena, &sweep->tapes, tape);
  return tape;
}

static HyPlace place_on(HyArena *arena, const HyTape *tape, const HyAccess *load) {
  HyLinears index = {0};
  HY_EACH (axis, tape->axes)
    HY_PUSH(arena, &index, hy_linear_add(arena, hy_linear_atom(arena, hy_variable(axis->loop)), -1, axis->origin));
  for (int axis = 0; !tape->load && axis < load->rank; axis++)
    HY_PUSH(arena, &index, load->index[axis]);
  return (HyPlace){tape->room, index.items};
}

static HyOps loops_within(HyArena *arena, const HyFrame *frame, MlirOperation op) {
  return hy_loops_around(arena, op, hy_statement_in(frame->forward, op));
}

HyPlace hy_tape_each(HySweep *sweep, HyFrame *frame, const HyAccess *load) {
  HyTape plan = {.tensor = hy_tensor(sweep, load->tensor), .anchor = load->op, .load = load, .is_optional = true};
  return place_on(sweep->arena, add_tape(sweep, frame, plan, loops_within(sweep->arena, frame, load->op)), load);
}

/* The outermost statement in which the load reads only what was there when the statement began. */
static MlirOperation widest_reader(const HyFrame *frame, const HyTensor *tensor, const HyAccess *load) {
  MlirOperation reader = load->op;
  while (mlirOperationGetBlock(reader).ptr != frame->forward.ptr &&
         !hy_any_before(tensor->stores, load, hy_parent(reader)))
    reader = hy_parent(reader);
  return reader;
}

/* The first statement from which the tensor is as it is at `statement`, so that readers in between share a snapshot. */
static MlirOperation unchanged_since(const HySweep *sweep, const HyTensor *tensor, MlirOperation statement) {
  int low = 0;
  for (int high = tensor->stores.count; low < high;) {
    int middle = (low + high) / 2;
    if (hy_position(sweep, tensor->stores.items[middle].op) < hy_position(sweep, statement))
      low = middle + 1;
    else
      high = middle;
  }
  MlirBlock block = mlirOperationGetBlock(statement);
  MlirOperation last = hy_statement_in(block, low ? tensor->stores.items[low - 1].op : hy_definer(tensor->value));
  return last.ptr ? hy_next(last) : mlirBlockGetFirstOperation(block);
}

/* True if the expression may change with the loop's variable. */
static bool follows(HyArena *arena, HyLinear x, MlirOperation loop) {
  HyValues values = {0};
  hy_linear_values(arena, x, &values);
  HY_EACH (value, values)
    if (hy_loop_of(*value).ptr ? hy_loop_of(*value).ptr == loop.ptr : hy_defined_in(*value, loop))
      return true;
  return false;
}

/* Inside the reader, a loop needs an axis only if the address, or the start of a loop that has one, moves with it. */
static HyOps loops_that_matter(HyArena *arena, HyOps loops, MlirOperation reader, const HyAccess *load) {
  HyLinears moving = {0};
  for (int axis = 0; axis < load->rank; axis++)
    HY_PUSH(arena, &moving, load->index[axis]);
  int first = loops.count;
  for (int i = loops.count - 1; i >= 0; i--) {
    bool matters = !hy_contains(reader, loops.items[i]);
    HY_EACH (x, moving)
      matters = matters || follows(arena, *x, loops.items[i]);
    if (!matters)
      continue;
    HyBounds bounds = hy_bounds(arena, loops.items[i]);
    HY_EACH (lower, bounds.lower)
      HY_PUSH(arena, &moving, *lower);
    loops.items[--first] = loops.items[i];
  }
  return (HyOps){loops.items + first, loops.count - first, 0};
}

HyPlace hy_tape_overwritten(HySweep *sweep, const HyAccess *load) {
  HyArena *arena = sweep->arena;
  HyTensor *tensor = hy_tensor(sweep, load->tensor);
  HyFrame *frame = hy_frame_of(sweep, load->tensor);
  MlirOperation reader = widest_reader(frame, tensor, load);
  MlirOperation anchor = unchanged_since(sweep, tensor, reader);
  HyTapes *snapshots = hy_map_get(&sweep->snapshots, anchor.ptr);
  if (!snapshots) {
    snapshots = HY_NEW(arena, HyTapes, 1);
    hy_map_put(arena, &sweep->snapshots, anchor.ptr, snapshots);
  }
  HY_EACH (tape, *snapshots)
    if ((*tape)->tensor == tensor)
      return place_on(arena, *tape, load);
  HyOps loops = loops_that_matter(arena, loops_within(arena, frame, load->op), reader, load);
  double elements = 1;
  HY_EACH (loop, loops)
    elements *= hy_contains(reader, *loop) ? hy_typical_trips(arena, *loop) : 1;
  if (hy_typical_elements(arena, load->tensor) > 2 * elements)
    return place_on(arena, add_tape(sweep, frame, (HyTape){tensor, load->op, load}, loops), load);
  HyTape *snapshot = add_tape(sweep, frame, (HyTape){tensor, anchor}, loops_within(arena, frame, anchor));
  HY_PUSH(arena, snapshots, snapshot);
  return place_on(arena, snapshot, load);
}
