/* chunks j i i 1024 columns: the reduction `i`, directly under the independent loops from `j`, is cut into chunks along
 * the third loop, which is that one or lies inside it. One nest computes a partial result for each chunk, and a second
 * merges them in order. Those of one chunk are neighbours in memory with `columns`, and those of one `j` with `rows`.
 *
 *   for j:                          for j, c:
 *     for i: s += x[i, j]     =>      for i in chunk c: part[c, j] += x[i, j]
 *                                   for j:
 *                                     for c: s += part[c, j]
 */
#include "schedule/steps/gpu/chunks.h"

#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "rewrite/distribute.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "rewrite/promote.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/rehearsal.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

enum { MOST_PARTIALS = 32 };

typedef struct Split {
  HyArena *arena;
  HyOps band;
  MlirOperation loop, longest; /* The outermost loop of the reduction, and the one that is cut. */
  bool by_rows;
  int64_t length;
  HyDependences dependences;
  MlirOperation chunks, merge;
  HyLinear count;
} Split;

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
  Room room = {.index = HY_NEW(s->arena, HyLinear, rank), .chunk_axis = s->by_rows ? rank - 1 : 0};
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

HyOps hy_loops_to_chunk(HyArena *arena, HyOps band, MlirOperation sum) {
  HyOps loops = {0};
  Split s = {arena, band, sum};
  if (!can_cut(&s, sum))
    return loops;
  s.dependences = hy_dependences(arena, sum, sum);
  if (!reduces_in_place(&s))
    return loops;
  HY_PUSH(arena, &loops, sum);
  for (MlirOperation loop = hy_only_child(sum); loop.ptr && only_combines(&s.dependences) && can_cut(&s, loop);
       loop = hy_only_child(loop)) {
    HyDependences dependences = hy_dependences(arena, loop, sum);
    if (!only_combines(&dependences))
      break;
    HY_PUSH(arena, &loops, loop);
  }
  return loops;
}

/* Gives the reduction scalar accumulators. False if its chunks could then not be merged. */
static bool prepare(Split *s) {
  bool promoted = hy_promote_loop(s->arena, s->loop, hy_enclosing(s->loop, HY_FUNC_FUNC));
  s->dependences = hy_dependences(s->arena, s->loop, s->loop);
  return can_merge_in_order(s) &&
         !(promoted && s->band.count && hy_band_from(s->arena, s->band.items[0]).count < s->band.count);
}

static bool could_prepare(const Split *s) {
  MlirOperation copy = hy_begin_rehearsal(s->arena, s->band.count ? s->band.items[0] : s->loop);
  Split trial = {s->arena, hy_copy_of_band(s->arena, s->band, copy), copy};
  if (s->band.count)
    trial.loop = hy_child_loops(s->arena, hy_innermost(trial.band)).items[0];
  bool could = prepare(&trial);
  hy_end_rehearsal(copy);
  return could;
}

static const char *read_operands(const HyStep *step, Split *s) {
  const HyStepOperand *operands = step->operands.items;
  *s = (Split){step->arena, .loop = operands[1].op, .longest = operands[2].op, .length = operands[3].number};
  if (operands[0].op.ptr != s->loop.ptr) {
    s->band = hy_band_from(s->arena, operands[0].op);
    if (!s->band.count || hy_parent(s->loop).ptr != hy_innermost(s->band).ptr ||
        hy_child_loops(s->arena, hy_parent(s->loop)).count > 1)
      return "the reduction must be the only loop directly under the independent loops from the first operand";
  }
  HyOps loops = hy_loops_to_chunk(s->arena, s->band, s->loop);
  if (!loops.count)
    return "the second loop must reduce into places that it does not move, and count by one between fixed bounds";
  const char *obstacle = hy_require_among(step, 2, loops, "the reduction's loops whose order is free", &(int){0});
  return obstacle ? obstacle : hy_require_word(step, 4, "columns", "rows", &s->by_rows);
}

static const char *chunks(HyStep *step) {
  Split s;
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle || (obstacle = read_operands(step, &s)))
    return obstacle;
  if (!could_prepare(&s) || !prepare(&s))
    return "its partial results cannot be kept in scalars and merged in order";
  hy_remark(s.longest, "chunks", "blocks reduce %d iterations each, and their results are merged", (int)s.length);
  cut_into_chunks(&s);
  HY_EACH (reduction, s.dependences.reductions)
    (reduction->update.combiner ? merge_combined : merge_kept)(&s, &reduction->update);
  HyOps cuts = {(MlirOperation[]){s.chunks, hy_next(s.chunks)}, 2, 2};
  if (s.band.count && hy_distribution_bytes(s.arena, s.band, cuts) >= 0)
    hy_distribute(s.arena, s.band, cuts);
  return NULL;
}

const HyStepKind hy_chunks_step = {"chunks", "OUTER REDUCTION LOOP LENGTH rows|columns", "lllnw", HY_GPU_ONLY, chunks};
