/* Needs: mapped launches.
 * Leaves: one vector access, of up to 16 bytes, for each aligned run of consecutive elements that a thread loads or
 * stores in one block. Loads move up to the first of their run, and stores down to the last.
 *
 *   u = x[2 * t]
 *   v = x[2 * t + 1]    =>    u, v = vector_load(x, 2 * t)
 */
#include "ir/diagnostics.h"
#include "lower/common/emit.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"

/* How many of a tensor's accesses a run may span. */
enum { WINDOW = 192 };

/* A scalar access, or with no index anything else that touches the tensor. */
typedef struct Event {
  HyAccess access;
  int epoch; /* Nothing moves from one epoch to another. */
  bool is_taken;
} Event;

typedef HY_LIST(Event) Events;

typedef struct Run {
  int axis, lanes;
  HyLinear *index;
  int members[HY_WIDEST_GPU_ACCESS]; /* Positions among the events, by lane. */
  int last;
} Run;

/* The lane of the run that the access is, or -1. */
static int lane_of(const Run *run, const HyAccess *access) {
  int64_t lane = -1;
  for (int axis = 0; axis < access->rank; axis++) {
    int64_t distance = 0;
    if (!hy_linear_distance(access->index[axis], run->index[axis], &distance) || (axis != run->axis && distance))
      return -1;
    lane = axis == run->axis ? distance : lane;
  }
  return lane >= 0 && lane < run->lanes ? (int)lane : -1;
}

/* True if the event may touch an element of a lane that has to pass it: for loads those not yet found, and for stores
 * those already found. */
static bool is_in_the_way(HyArena *arena, const Run *run, const HyAccess *first, const HyAccess *event) {
  if (!first->writes && !event->writes)
    return false;
  if (!event->index)
    return true;
  HyLinear *index = hy_copy(arena, run->index, sizeof(HyLinear) * (size_t)first->rank);
  HyAccess element = {first->op, first->tensor, first->writes, first->rank, index};
  for (int lane = 0; lane < run->lanes; lane++) {
    index[run->axis] = hy_linear_shift(run->index[run->axis], lane);
    if ((run->members[lane] >= 0) == first->writes && !hy_distinct_address(&element, event))
      return true;
  }
  return false;
}

static bool find_run(HyArena *arena, Events events, int start, Run *run) {
  const HyAccess *first = &events.items[start].access;
  run->index = hy_copy(arena, first->index, sizeof(HyLinear) * (size_t)first->rank);
  run->index[run->axis].constant &= -(int64_t)run->lanes;
  if (!hy_is_multiple(arena, run->index[run->axis], run->lanes))
    return false;
  for (int lane = 0; lane < run->lanes; lane++)
    run->members[lane] = -1;
  int found = 0;
  for (int i = start; i < events.count && i < start + WINDOW && events.items[i].epoch == events.items[start].epoch;
       i++) {
    const Event *event = &events.items[i];
    bool is_candidate = event->access.index && !event->is_taken && event->access.writes == first->writes;
    int lane = is_candidate ? lane_of(run, &event->access) : -1;
    if (lane >= 0 && run->members[lane] < 0) {
      run->members[lane] = run->last = i;
      if (++found == run->lanes)
        return true;
    } else if (is_in_the_way(arena, run, first, &event->access)) {
      return false;
    }
  }
  return false;
}

/* A load if there is no value. */
static MlirOperation build_vector_access(HyBuilder *b, MlirValue value, MlirValue tensor, const Run *run) {
  int rank = hy_rank(tensor);
  HyValues operands = {0};
  if (value.ptr)
    HY_PUSH(b->arena, &operands, value);
  HY_PUSH(b->arena, &operands, tensor);
  for (int axis = 0; axis < rank; axis++)
    HY_PUSH(b->arena, &operands, hy_linear_value(b, run->index[axis]));
  int64_t *steps = HY_NEW(b->arena, int64_t, rank);
  steps[run->axis] = 1;
  const int32_t segments[] = {1, 1, rank, 0};
  MlirType type = hy_vector_type(hy_element_type(hy_type(tensor)), run->lanes);
  HyOpParts parts = {
      {operands.items, operands.count},
      {&type, !value.ptr},
      HY_ATTRS({"steps", mlirDenseI64ArrayGet(b->context, rank, steps)},
               {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, value.ptr ? 4 : 3, segments + !value.ptr)})};
  return hy_build(b, value.ptr ? HY_HYBRID_VECTOR_STORE : HY_HYBRID_VECTOR_LOAD, parts);
}

/* The scalar accesses stay until the block is done, since other indices may be made of them. */
static void widen(HyArena *arena, Events events, int start, const Run *run, HyOps *spent) {
  const HyAccess *first = &events.items[start].access;
  HyBuilder b = hy_before(arena, first->writes ? events.items[run->last].access.op : first->op);
  MlirValue loaded = first->writes ? HY_NO_VALUE : hy_result(build_vector_access(&b, HY_NO_VALUE, first->tensor, run));
  MlirValue values[HY_WIDEST_GPU_ACCESS];
  for (int lane = 0; lane < run->lanes; lane++) {
    Event *member = &events.items[run->members[lane]];
    member->is_taken = true;
    HY_PUSH(arena, spent, member->access.op);
    HY_PUSH(arena, spent, first->writes ? HY_NO_OP : hy_definer(hy_get_lane(&b, loaded, lane)));
    values[lane] = hy_operand(member->access.op, 0);
  }
  if (first->writes)
    build_vector_access(&b, hy_from_lanes(&b, values, run->lanes), first->tensor, run);
}

/* An access that has moved is judged where it stood, which is safe since nothing in its way was passed. */
static void widen_tensor(HyArena *arena, Events events, HyOps *spent) {
  MlirValue tensor = events.items[0].access.tensor;
  for (int writes = 0; writes < 2; writes++)
    for (int lanes = HY_WIDEST_GPU_ACCESS / hy_bytes(hy_type(tensor)); lanes > 1; lanes /= 2)
      for (int axis = 0; axis < hy_rank(tensor); axis++)
        for (int i = 0; i < events.count && hy_allows_width(tensor, axis, lanes); i++) {
          const Event *event = &events.items[i];
          Run run = {axis, lanes};
          if (event->access.index && !event->is_taken && event->access.writes == writes &&
              find_run(arena, events, i, &run))
            widen(arena, events, i, &run, spent);
        }
}

typedef struct Timeline {
  HyArena *arena;
  HyMap by_tensor;
  HY_LIST(Events *) all;
  int epoch;
} Timeline;

/* A check without results may be what makes a later index safe. */
static void record(Timeline *t, MlirOperation op, bool is_statement) {
  t->epoch += hy_is(op, HY_GPU_BARRIER) || (hy_is(op, HY_HYBRID_CHECK) && !hy_result_count(op));
  Event event = {.epoch = t->epoch};
  event.access.tensor = hy_touched_tensor(op, &event.access.writes);
  if (!event.access.tensor.ptr || hy_is_private(event.access.tensor))
    return;
  if (is_statement)
    hy_access_of(t->arena, op, &event.access);
  Events *events = hy_map_get(&t->by_tensor, event.access.tensor.ptr);
  if (!events) {
    events = HY_NEW(t->arena, Events, 1);
    hy_map_put(t->arena, &t->by_tensor, event.access.tensor.ptr, events);
    HY_PUSH(t->arena, &t->all, events);
  }
  HY_PUSH(t->arena, events, event);
}

static bool widen_inside(HyArena *arena, MlirOperation parent);

static bool widen_block(HyArena *arena, MlirBlock block) {
  bool changed = false;
  Timeline timeline = {arena};
  HY_EACH_OP (op, block) {
    changed |= widen_inside(arena, op);
    HyOps inner = hy_collect(arena, op, NULL);
    HY_EACH (each, inner)
      record(&timeline, *each, false);
    record(&timeline, op, true);
  }
  HyOps spent = {0}; /* Pairs of an access and, for a load, what replaces it. */
  HY_EACH (events, timeline.all)
    widen_tensor(arena, **events, &spent);
  for (int i = 0; i < spent.count; i += 2)
    if (spent.items[i + 1].ptr)
      hy_replace(spent.items[i], hy_result(spent.items[i + 1]));
    else
      hy_erase(spent.items[i]);
  return changed || spent.count > 0;
}

static bool widen_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    changed |= widen_block(arena, hy_block(parent, region));
  return changed;
}

static bool widen_accesses(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_collect(arena, function, HY_GPU_LAUNCH);
  HY_EACH (launch, launches)
    if (!hy_has_attr(*launch, HY_TILED) && widen_inside(arena, *launch)) {
      hy_remark(*launch, "wide", "neighbouring elements move in one access");
      changed = true;
    }
  return changed;
}

HY_EDIT_PASS(hy_gpu_widen_accesses, "hybrid-gpu-widen-accesses", "Join a thread's accesses to neighbouring elements",
             widen_accesses, true);
