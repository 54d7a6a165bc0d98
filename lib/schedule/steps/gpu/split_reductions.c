/* Needs: affine loops, with each heavy reduction directly under its band.
 * Leaves: a long reduction under a band that cannot fill the device cut into chunks. One nest computes a partial result
 * for each chunk, and a second one merges them in order. */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "rewrite/distribute.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "rewrite/promote.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/contraction.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "support/numbers.h"

#include <math.h>

/* How a band's iterations take blocks, and the fewest iterations that make a chunk worth its partial results. */
typedef struct Kind {
  double iterations_in_block, blocks_for_multiprocessor, shortest_chunk;
} Kind;

static const Kind ROWS = {1, 8, 1};
static const Kind COLUMNS = {128, 8, 1.0 / 64};
static const Kind TILES = {64 * 64, 2, 1.0 / 32};

/* A loop of unknown length is cut as if it had so many iterations in all with its band. */
static const double OPEN_ITERATIONS = 1 << 25;

enum { MOST_PARTIALS = 32 };

typedef struct Split {
  HyArena *arena;
  HyOps band;
  MlirOperation loop, longest; /* The outermost loop of the reduction, and the one that is cut. */
  const Kind *kind;
  int64_t length;
  HyDependences dependences;
  MlirOperation chunks, merge;
  HyLinear count;
} Split;

static const Kind *kind_of(HyArena *arena, HyOps band, MlirOperation loop) {
  if (!band.count)
    return &ROWS;
  if (hy_is_contracted(arena, loop, band.items[0], true))
    return &TILES;
  HyOps nest = hy_perfect_nest(arena, loop);
  MlirOperation across = band.items[hy_fastest_axis(arena, band)];
  MlirOperation along = nest.items[hy_fastest_axis(arena, nest)];
  return hy_access_cost(arena, loop, across) <= hy_access_cost(arena, loop, along) ? &COLUMNS : &ROWS;
}

static bool can_cut(const Split *s, MlirOperation loop) {
  HyBounds bounds = hy_bounds(s->arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && hy_linear_fits(bounds.lower.items[0]) &&
         !hy_bounds_inside(bounds, s->band.count ? s->band.items[0] : s->loop);
}

static bool only_combines(const HyDependences *dependences) {
  HY_EACH (reduction, dependences->reductions)
    if (!reduction->update.combiner)
      return false;
  return dependences->carry != HY_SEQUENTIAL;
}

/* The outermost loop that has enough iterations, among those whose order is free. */
static MlirOperation loop_to_cut(const Split *s, double chunks) {
  MlirOperation best = s->loop;
  for (MlirOperation loop = s->loop; only_combines(&s->dependences) && hy_typical_trips(s->arena, best) < chunks &&
                                     (loop = hy_only_child(loop)).ptr && can_cut(s, loop);) {
    HyDependences dependences = hy_dependences(s->arena, loop, s->loop);
    if (!only_combines(&dependences))
      break;
    if (hy_typical_trips(s->arena, loop) > hy_typical_trips(s->arena, best))
      best = loop;
  }
  return best;
}

/* How often the busiest statement in the loop runs. */
static double deepest_iterations(HyArena *arena, MlirOperation loop) {
  double inner = 1;
  HyOps children = hy_child_loops(arena, loop);
  HY_EACH (child, children)
    inner = fmax(inner, deepest_iterations(arena, *child));
  return inner * hy_typical_trips(arena, loop);
}

/* Sets the loop to cut and the length of a chunk. False if that would not help. */
static bool choose_chunks(Split *s) {
  HyArena *arena = s->arena;
  s->kind = kind_of(arena, s->band, s->loop);
  double width = hy_typical_iterations(arena, s->band);
  double multiprocessors = hy_gpu_around(s->loop).multiprocessors;
  double chunks = s->kind->blocks_for_multiprocessor * multiprocessors / ceil(width / s->kind->iterations_in_block);
  s->longest = loop_to_cut(s, chunks);
  double trips = hy_typical_trips(arena, s->longest);
  double each = deepest_iterations(arena, s->loop) / fmax(trips, 1);
  if (hy_may_be_long(arena, s->longest))
    trips = fmax(trips, OPEN_ITERATIONS / fmax(width * each, 1));
  double length =
      ceil(fmax(trips / chunks, s->kind->shortest_chunk * hy_gpu_around(s->loop).chunk_trips / fmax(each, 1)));
  s->length = hy_round_up((int64_t)fmin(length, INT32_MAX), hy_min(hy_power_of_two_from(length / 4), 1024));
  return chunks >= 3 && trips >= 2.0 * (double)s->length;
}

/* A chunk in which nothing was kept must lose every tie. */
static bool can_merge_in_order(const Split *s) {
  int partials = 0;
  HY_EACH (reduction, s->dependences.reductions) {
    const HyUpdate *update = &reduction->update;
    partials += 1 + update->companions.count;
    if (!update->combiner && hy_int_attr(hy_definer(hy_operand(update->branch, 0)), HY_ATTR_PREDICATE, 0) % 2)
      return false;
  }
  HY_EACH (outer, s->band)
    if (hy_bounds(s->arena, *outer).step != 1 || !hy_has_longest_run(s->arena, *outer, s->band.items[0]))
      return false;
  return partials <= MOST_PARTIALS && hy_reduces_to_scalars(&s->dependences);
}

static bool reduces_in_place(const Split *s) {
  HY_EACH (reduction, s->dependences.reductions)
    if (hy_address_inside(&reduction->update.store, s->loop))
      return false;
  return s->dependences.carry == HY_REDUCING;
}

typedef struct Room {
  MlirValue tensor;
  HyLinear *index;
  int chunk_axis;
} Room;

/* Neighbouring threads write neighbouring partial results. */
static Room make_room(const Split *s, MlirType element) {
  int rank = s->band.count + 1;
  MlirOperation root = s->band.count ? s->band.items[0] : s->chunks;
  HyBuilder b = hy_before(s->arena, root);
  Room room = {.index = HY_NEW(s->arena, HyLinear, rank), .chunk_axis = s->kind == &ROWS ? rank - 1 : 0};
  HyLinear *sizes = HY_NEW(s->arena, HyLinear, rank);
  sizes[room.chunk_axis] = s->count;
  for (int i = 0; i < s->band.count; i++) {
    int axis = i + (room.chunk_axis == 0);
    HyLinear origin;
    hy_longest_run(&b, s->band.items[i], root, &origin, &sizes[axis]);
    room.index[axis] = hy_linear_add(s->arena, hy_linear_atom(s->arena, hy_variable(s->band.items[i])), -1, origin);
  }
  room.tensor = hy_temporary(&b, element, rank, sizes);
  return room;
}

/* Sends the loop's accesses to a scalar of the chunk's own. Returns its final value as the merging loop loads it. */
static MlirValue make_partial(const Split *s, MlirValue tensor, const char *combiner) {
  HyArena *arena = s->arena;
  MlirType element = hy_element_type(hy_type(tensor));
  HyBuilder b = hy_before(arena, s->loop);
  MlirValue partial = hy_temporary(&b, element, 0, NULL);
  hy_store(&b, combiner ? hy_identity(&b, combiner, element) : hy_load(&b, tensor, NULL), partial, NULL);
  HyAccesses accesses = hy_accesses_to(arena, tensor, s->loop);
  HY_EACH (access, accesses)
    hy_redirect(arena, access->op, partial, NULL, true);
  Room room = make_room(s, element);
  b = hy_at_end(arena, hy_body(s->chunks));
  room.index[room.chunk_axis] = hy_linear_atom(arena, hy_variable(s->chunks));
  hy_store(&b, hy_load(&b, partial, NULL), room.tensor, room.index);
  b = hy_at_start(arena, hy_body(s->merge));
  room.index[room.chunk_axis] = hy_linear_atom(arena, hy_variable(s->merge));
  return hy_load(&b, room.tensor, room.index);
}

/* The first value of a sum is needed only by the merge, and would otherwise cost a launch. */
static void delay_initial_store(const Split *s, MlirValue tensor) {
  MlirBlock block = mlirOperationGetBlock(s->chunks);
  MlirOperation initial = HY_NO_OP;
  HyOps users = hy_users(s->arena, tensor);
  HY_EACH (user, users) {
    MlirOperation statement = hy_statement_in(block, *user);
    if (!statement.ptr || !mlirOperationIsBeforeInBlock(statement, s->merge))
      continue;
    if (initial.ptr || !hy_is_store(statement))
      return;
    initial = statement;
  }
  HyBuilder b = hy_before(s->arena, s->merge);
  if (initial.ptr)
    hy_insert(&b, initial);
}

static void merge_combined(const Split *s, const HyUpdate *update) {
  MlirValue tensor = update->store.tensor;
  MlirValue partial = make_partial(s, tensor, update->combiner);
  HyBuilder b = hy_at_end(s->arena, hy_body(s->merge));
  hy_store(&b, hy_binary(&b, update->combiner, hy_load(&b, tensor, NULL), partial), tensor, NULL);
  delay_initial_store(s, tensor);
}

static void merge_kept(const Split *s, const HyUpdate *update) {
  MlirOperation compare = hy_definer(hy_operand(update->branch, 0));
  int old = hy_same(hy_operand(compare, 1), hy_result(update->load.op));
  MlirValue tensor = update->store.tensor;
  MlirValue operands[2];
  operands[1 - old] = make_partial(s, tensor, NULL);
  HyBuilder b = hy_at_end(s->arena, hy_body(s->merge));
  operands[old] = hy_load(&b, tensor, NULL);
  MlirOperation better = hy_rebuild(&b, compare, (HyValueSpan){operands, 2}, HY_TYPES(hy_int_type(&b, 1)));
  b = hy_at_end(s->arena, hy_body(hy_if(&b, hy_result(better), (HyTypeSpan){0}, false)));
  hy_store(&b, operands[1 - old], tensor, NULL);
  HY_EACH (companion, update->companions)
    hy_store(&b, make_partial(s, companion->tensor, NULL), companion->tensor, NULL);
}

static void cut_into_chunks(Split *s) {
  HyArena *arena = s->arena;
  HyBuilder b = hy_before(arena, s->band.count ? s->band.items[0] : s->loop);
  HyLinear first;
  HyLinear trips = hy_count_iterations(&b, hy_bounds(arena, s->longest), &first);
  s->count = hy_groups_of(arena, trips, s->length);
  HyBounds all = hy_bounds_between(arena, hy_linear_constant(0), s->count, 1);
  b = hy_before(arena, s->loop);
  b.location = hy_unnamed(b.location);
  s->chunks = hy_loop(&b, all);
  s->merge = hy_loop(&b, all);
  b = hy_at_end(arena, hy_body(s->chunks));
  hy_insert(&b, s->loop);
  HyLinear start = hy_linear_add(arena, first, s->length, hy_linear_atom(arena, hy_variable(s->chunks)));
  HyBounds chunk = hy_bounds_between(arena, start, hy_linear_shift(start, s->length), 1);
  if (!hy_is_multiple(arena, trips, s->length))
    chunk = hy_bounds_below(arena, chunk, hy_linear_add(arena, first, 1, trips));
  hy_set_bounds(arena, s->longest, chunk);
}

/* True if it changed anything. */
static bool split(HyArena *arena, HyOps band, MlirOperation loop) {
  Split s = {arena, band, loop};
  if (!can_cut(&s, loop))
    return false;
  s.dependences = hy_dependences(arena, loop, loop);
  if (!reduces_in_place(&s) || !choose_chunks(&s))
    return false;
  bool promoted = hy_promote_loop(arena, loop, hy_enclosing(loop, HY_FUNC_FUNC));
  s.dependences = hy_dependences(arena, loop, loop);
  if (!can_merge_in_order(&s) || (promoted && band.count && hy_band_from(arena, band.items[0]).count < band.count))
    return promoted;
  hy_remark(s.longest, "chunks", "blocks reduce %d iterations each, and their results are merged", (int)s.length);
  cut_into_chunks(&s);
  HY_EACH (reduction, s.dependences.reductions)
    (reduction->update.combiner ? merge_combined : merge_kept)(&s, &reduction->update);
  HyOps cuts = {(MlirOperation[]){s.chunks, hy_next(s.chunks)}, 2, 2};
  if (band.count && hy_distribution_bytes(arena, band, cuts) >= 0)
    hy_distribute(arena, band, cuts);
  return true;
}

static bool split_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    HyOps band = hy_has_attr(*loop, HY_HOST) ? (HyOps){0} : hy_band_from(arena, *loop);
    if (band.count) {
      HyOps inner = hy_child_loops(arena, hy_innermost(band));
      if (inner.count == 1 && hy_parent(inner.items[0]).ptr == hy_innermost(band).ptr)
        changed |= split(arena, band, inner.items[0]);
    } else if (split(arena, band, *loop)) {
      changed = true;
    } else if (!hy_atomic_band_from(arena, *loop).count || hy_has_attr(*loop, HY_HOST)) {
      changed |= split_inside(arena, *loop);
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_gpu_split_reductions, "hybrid-gpu-split-reductions", "Share a long reduction among blocks",
             split_inside, false);
