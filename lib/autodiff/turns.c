/* Makes a counted loop of each `while` that is taped. A copy of what decides its length runs first, and counts. So the
 * tape has one axis, the loop can run backwards from its last turn, and it can be cut for checkpoints.
 *
 * Inside other loops, another copy of all of them finds the most turns that the loop ever takes. That sizes its tapes,
 * as a GPU must know before its threads start.
 *
 *   for i:                    most = the greatest n of any i
 *     s = x[i]                for i:
 *     while s > 1:      =>      s = x[i]
 *       s = f(s)                n = the turns of the while, on a copy of s
 *                               for turn in range(min(n, most)):
 *                                 if s > 1: s = f(s)
 */
#include "autodiff/sweep.h"
#include "ir/clone.h"
#include "ir/rounds.h"

/* The loop of one round, if nothing in it tells one turn or round from another; otherwise null. */
static MlirOperation plain_round(HyArena *arena, MlirOperation rounds) {
  HyOps statements = hy_statements(arena, hy_body(rounds));
  MlirOperation round = statements.count ? statements.items[--statements.count] : HY_NO_OP;
  if (!round.ptr || !hy_is_round(arena, round) || hy_is_used(hy_variable(round)))
    return HY_NO_OP;
  HY_EACH (op, statements)
    if (!hy_is_pure(*op) && !hy_is_load(*op))
      return HY_NO_OP;
  HyOps ops = hy_collect(arena, round, NULL);
  HY_EACH (op, ops)
    for (int i = 0; i < hy_operand_count(*op); i++)
      if (hy_defined_in(hy_operand(*op, i), rounds) && !hy_defined_in(hy_operand(*op, i), round))
        return HY_NO_OP;
  return round;
}

/* What decides the lengths */

typedef struct Slice {
  HyArena *arena;
  MlirOperation root;
  HyMap marks; /* Of operations, and of the tensors whose stores are marked. */
  HyOps pending;
  HyValues states; /* The tensors from outside the root that it both needs and writes. */
} Slice;

static void need(Slice *slice, MlirOperation op) {
  if (op.ptr && hy_contains(slice->root, op) && !hy_map_get(&slice->marks, op.ptr)) {
    hy_map_put(slice->arena, &slice->marks, op.ptr, op.ptr);
    HY_PUSH(slice->arena, &slice->pending, op);
  }
}

static void need_contents(Slice *slice, MlirValue tensor) {
  if (hy_map_get(&slice->marks, tensor.ptr))
    return;
  hy_map_put(slice->arena, &slice->marks, tensor.ptr, tensor.ptr);
  HyAccesses stores = hy_only_stores(slice->arena, hy_accesses_to(slice->arena, tensor, slice->root));
  HY_EACH (store, stores)
    need(slice, store->op);
  if (stores.count && !hy_defined_in(tensor, slice->root))
    HY_PUSH(slice->arena, &slice->states, tensor);
}

/* A check may be what ends a loop. */
static Slice slice_for(HyArena *arena, MlirOperation root, HyOps whiles) {
  Slice slice = {arena, root};
  HyOps checks = hy_collect(arena, root, HY_HYBRID_CHECK);
  HY_EACH (check, checks)
    need(&slice, *check);
  HY_EACH (rounds, whiles)
    need(&slice, plain_round(arena, *rounds));
  while (slice.pending.count) {
    MlirOperation op = slice.pending.items[--slice.pending.count];
    need(&slice, hy_parent(op));
    for (int i = 0; i < hy_operand_count(op); i++)
      need(&slice, hy_definer(hy_operand(op, i)));
    if (hy_is_load(op))
      need_contents(&slice, hy_operand(op, 0));
  }
  return slice;
}

/* To copy a tensor that outlives an enclosing loop, in each iteration, could cost far more than the `while` does. */
static bool is_cheap_to_count(HyArena *arena, MlirOperation rounds) {
  MlirOperation around = hy_enclosing(hy_parent(rounds), HY_AFFINE_FOR);
  Slice slice = slice_for(arena, rounds, (HyOps){&rounds, 1, 1});
  HY_EACH (state, slice.states)
    if (around.ptr && hy_rank(*state) && !hy_defined_in(*state, around))
      return false;
  return true;
}

/* Counting */

static MlirValue new_counter(HyBuilder *b) {
  MlirValue counter = hy_temporary(b, hy_index_type(b), 0, NULL);
  hy_store(b, hy_index(b, 0), counter, NULL);
  return counter;
}

static void count_into(HyArena *arena, MlirOperation rounds, MlirValue most) {
  MlirOperation round = plain_round(arena, rounds);
  HyBuilder b = hy_before(arena, rounds);
  MlirValue turns = new_counter(&b);
  HyGate gate;
  hy_read_gate(arena, round, &gate);
  HyMap again = {0};
  b = hy_at_start(arena, hy_body(round));
  for (MlirOperation op = mlirBlockGetFirstOperation(hy_body(rounds)); op.ptr != round.ptr; op = hy_next(op))
    hy_clone(&b, op, &again);
  b = hy_at_end(arena, hy_body(hy_if(&b, hy_mapped(&again, gate.is_open), (HyTypeSpan){0}, false)));
  hy_store(&b, hy_binary(&b, HY_ARITH_ADDI, hy_load(&b, turns, NULL), hy_index(&b, 1)), turns, NULL);
  b = hy_after(arena, rounds);
  hy_store(&b, hy_binary(&b, HY_ARITH_MAXSI, hy_load(&b, most, NULL), hy_load(&b, turns, NULL)), most, NULL);
}

/* Outer ones come first. */
static HyOps loops_from(HyArena *arena, MlirOperation root) {
  HyOps loops = {0}, inner = hy_collect(arena, root, HY_AFFINE_FOR);
  HY_PUSH(arena, &loops, root);
  HY_EACH (loop, inner)
    HY_PUSH(arena, &loops, *loop);
  return loops;
}

static HyOps twins_of(HyArena *arena, HyOps whiles, MlirOperation root, MlirOperation copy) {
  HyOps loops = loops_from(arena, root), copies = loops_from(arena, copy), twins = {0};
  for (int i = 0; twins.count < whiles.count; i++)
    if (loops.items[i].ptr == whiles.items[twins.count].ptr)
      HY_PUSH(arena, &twins, copies.items[i]);
  return twins;
}

/* Finds, before the root and without its effects, the most turns that each of these takes in one run of it. */
static HyValues most_turns(HyArena *arena, MlirOperation root, HyOps whiles) {
  HyBuilder after = hy_before(arena, root);
  MlirOperation copy = hy_clone(&after, root, &(HyMap){0});
  HyOps copies = twins_of(arena, whiles, root, copy);
  Slice slice = slice_for(arena, copy, copies);
  HyAccesses stores = hy_only_stores(arena, hy_accesses_in(arena, copy));
  HY_EACH (store, stores)
    if (!hy_map_get(&slice.marks, store->op.ptr))
      hy_erase(store->op);
  HyBuilder before = hy_before(arena, copy);
  HY_EACH (state, slice.states) {
    MlirValue own = hy_temporary_like(&before, "", *state, hy_element_type(hy_type(*state)));
    HyAccesses accesses = hy_accesses_to(arena, *state, copy);
    HY_EACH (access, accesses)
      hy_retarget(access, own);
    hy_transfer(before, *state, own, hy_sizes(&before, *state), false);
  }
  HyValues counts = {0};
  HY_EACH (rounds, copies) {
    MlirValue most = new_counter(&before);
    count_into(arena, *rounds, most);
    HY_PUSH(arena, &counts, hy_load(&after, most, NULL));
  }
  return counts;
}

static void make_counted(HyArena *arena, MlirOperation rounds, MlirValue turns, MlirValue most) {
  MlirOperation round = plain_round(arena, rounds);
  HyBuilder b = hy_before(arena, rounds);
  hy_insert(&b, round);
  HyBounds bounds = hy_bounds_between(arena, hy_linear_constant(0), hy_linear_atom(arena, turns), 1);
  hy_set_bounds(arena, round, hy_bounds_below(arena, bounds, hy_linear_atom(arena, most)));
  hy_erase(rounds);
}

/* The whiles are in the order of the text, so none is counted by a copy that counts others. */
static void count_in_nest(HyArena *arena, MlirOperation nest, HyOps whiles) {
  HyValues most = most_turns(arena, nest, whiles);
  for (int i = 0; i < whiles.count; i++) {
    MlirOperation rounds = whiles.items[i];
    bool is_inner = rounds.ptr != nest.ptr;
    if (is_inner)
      hy_set_flag(hy_definer(most.items[i]), HY_MOST_TURNS);
    make_counted(arena, rounds, is_inner ? most_turns(arena, rounds, (HyOps){&rounds, 1, 1}).items[0] : most.items[i],
                 most.items[i]);
  }
}

bool hy_count_turns(HySweep *sweep, bool is_first) {
  HyArena *arena = sweep->arena;
  HyMap taped = {0};
  HY_EACH (tape, sweep->tapes)
    HY_EACH (axis, (*tape)->axes)
      if (hy_has_attr(axis->loop, HY_ENDLESS))
        hy_map_put(arena, &taped, axis->loop.ptr, axis->loop.ptr);
  HyOps nests = taped.count ? hy_child_loops(arena, sweep->kernel) : (HyOps){0};
  HY_EACH (nest, nests) {
    HyOps loops = loops_from(arena, *nest), whiles = {0};
    HY_EACH (loop, loops) {
      if (!hy_map_get(&taped, loop->ptr))
        continue;
      if (is_first && plain_round(arena, *loop).ptr && is_cheap_to_count(arena, *loop))
        HY_PUSH(arena, &whiles, *loop);
      else
        hy_remove_attr(*loop, HY_ENDLESS); /* With a tape, the rest of a round does something. */
    }
    if (whiles.count)
      count_in_nest(arena, *nest, whiles);
  }
  return taped.count;
}
