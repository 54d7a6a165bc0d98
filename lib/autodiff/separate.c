/* The adjoint of one product is two, in one nest: `da[i, k] += ...` beside `db[k, j] += ...`. No loop of that nest is
 * free for both, so each moves to a nest of its own, where it is a plain contraction. Stencils move out likewise. */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "analysis/reduction.h"
#include "autodiff/limits.h"
#include "autodiff/steps.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/distribute.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "support/numbers.h"

#include <math.h>

static const char visited[] = "hybrid.visited";

enum { MOST_MOVES = 48, MOST_OPERATIONS = 400, LONGEST_OPEN_STRIP = 512 };

/* The most work that is done twice for the sake of a contraction. */
static const double CHEAP = 24;

/* What a loop keeps for the nests that left it may take a share of the arguments' size. */
static const double FEWEST_SHARES = 8, MOST_SHARES = 32;

static bool has(const HyMap *set, MlirOperation op) {
  return hy_map_get(set, op.ptr) != NULL;
}

static bool is_on_integers(MlirOperation op) {
  return hy_is_speculatable(op) && hy_operand_count(op) && !hy_is_float(hy_type(hy_operand(op, 0))) &&
         !hy_is_float(hy_type(hy_result(op)));
}

/* The statements, with what they use from their own block, in order: all of it, or just indices and conditions. Empty
 * if that is not all arithmetic and loads. A loop's temporaries stay, since distribution deals with them. */
static HyOps with_inputs(HyArena *arena, HyOps statements, bool all) {
  MlirBlock block = mlirOperationGetBlock(statements.items[0]);
  HyMap taken = {0};
  HyOps pending = {0};
  HY_EACH (statement, statements) {
    HyOps inside = hy_collect(arena, *statement, NULL);
    HY_EACH (op, inside)
      HY_PUSH(arena, &pending, *op);
    HY_PUSH(arena, &pending, *statement);
    hy_map_put(arena, &taken, statement->ptr, statement);
  }
  while (pending.count) {
    MlirOperation op = pending.items[--pending.count];
    for (int i = 0; i < hy_operand_count(op); i++) {
      MlirOperation input = hy_definer(hy_operand(op, i));
      if (!input.ptr || mlirOperationGetBlock(input).ptr != block.ptr || has(&taken, input) ||
          (!all && !is_on_integers(input)) || (hy_is(input, HY_MEMREF_ALLOCA) && hy_is_loop(hy_parent(input))))
        continue;
      if ((!hy_is_pure(input) && !hy_is_load(input) && !hy_is(input, HY_HYBRID_CHECK)) || taken.count > MOST_OPERATIONS)
        return (HyOps){0};
      hy_map_put(arena, &taken, input.ptr, input.ptr);
      HY_PUSH(arena, &pending, input);
    }
  }
  HyOps ordered = {0};
  HY_EACH_OP (op, block)
    if (has(&taken, op))
      HY_PUSH(arena, &ordered, op);
  return ordered;
}

/* True if `moved` may run after all else that `parent` does. Of those, only `statements` leave their place. */
static bool may_follow(HyArena *arena, HyOps moved, HyOps statements, MlirOperation parent) {
  HyAccesses all = hy_accesses_in(arena, parent);
  HyMap sums = hy_accumulations(arena, all);
  HyAccesses others[2] = {0}; /* All of them, and those that are no part of a sum. */
  HY_EACH (access, all) {
    bool leaves = false;
    HY_EACH (statement, statements)
      leaves |= hy_contains(*statement, access->op);
    for (int i = 0; !leaves && i <= !has(&sums, access->op); i++)
      HY_PUSH(arena, &others[i], *access);
  }
  HY_EACH (op, moved) {
    HyAccesses own = hy_accesses_in(arena, *op);
    HY_EACH (access, own)
      if (hy_any_after(others[has(&sums, access->op)], access, parent))
        return false;
  }
  return true;
}

/* Copies `moved` and erases `statements`, which then name their copies. Returns the first copy. */
static MlirOperation resettle(HyBuilder b, HyOps moved, HyOps *statements) {
  HyMap map = {0};
  MlirOperation first = HY_NO_OP;
  int next = 0;
  HY_EACH (op, moved) {
    MlirOperation copy = hy_clone(&b, *op, &map);
    first = first.ptr ? first : copy;
    if (next < statements->count && op->ptr == statements->items[next].ptr) {
      hy_erase(*op);
      statements->items[next++] = copy;
    }
  }
  return first;
}

static bool is_alone(HyArena *arena, HyOps statements, MlirOperation parent) {
  int stores = hy_only_stores(arena, hy_accesses_in(arena, parent)).count;
  HY_EACH (statement, statements)
    stores -= hy_only_stores(arena, hy_accesses_in(arena, *statement)).count;
  return stores == 0;
}

static MlirOperation leave_branch(HyArena *arena, HyOps statements, MlirOperation branch) {
  HyOps moved = with_inputs(arena, statements, true);
  if (!moved.count || !may_follow(arena, moved, statements, branch))
    return HY_NO_OP;
  HyBuilder b = hy_after(arena, branch);
  MlirValue condition = hy_operand(branch, 0);
  if (mlirOperationGetBlock(statements.items[0]).ptr != hy_body(branch).ptr)
    condition = hy_not(&b, condition);
  MlirOperation own = hy_if(&b, condition, (HyTypeSpan){0}, false);
  resettle(hy_at_end(arena, hy_body(own)), moved, &statements);
  return own;
}

/* Cuts the loop into strips if it would keep too much. False if even those would. */
static bool fit_in_memory(HyArena *arena, MlirOperation loop, double bytes, bool *is_cut) {
  double runs = hy_typical_executions(arena, loop, HY_NO_OP); /* Several may be on threads at once. */
  double arguments = hy_typical_argument_bytes(arena, hy_enclosing(loop, HY_FUNC_FUNC));
  HyGradientLimits limits = hy_gradient_limits(loop);
  double length = fmax(limits.kept_bytes, arguments / (runs > 1 ? MOST_SHARES : FEWEST_SHARES)) / bytes;
  int64_t most = hy_most_trips(arena, loop);
  if ((double)most > length && length < limits.shortest_kept_strip)
    return false;
  if ((double)most <= length || (hy_is_loop(hy_parent(loop)) && hy_bounds(arena, hy_parent(loop)).step > 1))
    return true;
  if (!hy_has_modest_bounds(arena, loop))
    return false;
  length = most > INT32_MAX ? fmin(length, LONGEST_OPEN_STRIP) : ceil((double)most / ceil((double)most / length));
  hy_strip_mine(arena, loop, hy_round_up((int64_t)length, limits.shortest_kept_strip));
  return *is_cut = true;
}

/* True for an element of an argument, give or take a conversion, a sign or a constant factor. */
static bool is_given(MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || hy_is(op, HY_ARITH_CONSTANT) || hy_is_load(op))
    return !hy_is_load(op) || !hy_definer(hy_operand(op, 0)).ptr;
  bool given = depth > 0 && hy_operation_weight(op) == 1;
  for (int i = 0; given && i < hy_operand_count(op); i++)
    given = is_given(hy_operand(op, i), depth - 1);
  return given;
}

static bool is_only_store(HyArena *arena, HyAccess *store) {
  HyOps users = hy_users(arena, store->tensor);
  HY_EACH (user, users)
    if (hy_is_store(*user) && user->ptr != store->op.ptr)
      return false;
  return !hy_any_after((HyAccesses){store, 1, 1}, store, HY_NO_OP);
}

/* A later store moves up to just before the reader's statement, if nothing can tell. */
static bool comes_before(HyArena *arena, HyAccess *store, MlirOperation reader) {
  MlirOperation statement = hy_statement_in(mlirOperationGetBlock(store->op), reader);
  if (mlirOperationIsBeforeInBlock(store->op, statement))
    return true;
  HyAccesses all = hy_accesses_to(arena, store->tensor, hy_enclosing(reader, HY_FUNC_FUNC));
  for (int i = 1; i < hy_operand_count(store->op); i++) {
    MlirOperation input = hy_definer(hy_operand(store->op, i));
    if (input.ptr && hy_parent(input).ptr == hy_parent(statement).ptr &&
        !mlirOperationIsBeforeInBlock(input, statement))
      return false;
  }
  if (hy_any_before(all, store, HY_NO_OP))
    return false;
  HyBuilder b = hy_before(arena, statement);
  hy_insert(&b, store->op);
  return true;
}

/* A store in the value's block that leaves it in memory for good. It is added if there is none. */
static HyAccess keeper_of(HyArena *arena, MlirValue value, MlirOperation reader) {
  HyAccess store;
  HyOps users = hy_users(arena, value);
  MlirOperation op = hy_definer(value);
  HY_EACH (user, users)
    if (hy_is_store(*user) && mlirOperationGetBlock(*user).ptr == mlirOperationGetBlock(op).ptr &&
        hy_access_of(arena, *user, &store) && is_only_store(arena, &store) && comes_before(arena, &store, reader))
      return store;
  HyBuilder b = hy_after(arena, op);
  b.location = mlirLocationNameGet(b.context, hy_ref("kept"), hy_unnamed(b.location));
  hy_access_of(arena, hy_store(&b, value, hy_temporary(&b, hy_type(value), 0, NULL), NULL), &store);
  return store;
}

/* If the operand is a float that the block computes, it reaches the operation through memory from now on. */
static void keep_operand(HyArena *arena, MlirOperation op, int position, MlirBlock block) {
  MlirValue value = hy_operand(op, position);
  if (!mlirTypeIsAFloat(hy_type(value)) || !hy_definer(value).ptr || hy_is_load(hy_definer(value)) ||
      mlirOperationGetBlock(hy_definer(value)).ptr != block.ptr || is_given(value, 1))
    return;
  HyAccess store = keeper_of(arena, value, op);
  HyBuilder b = hy_before(arena, op);
  mlirOperationSetOperand(op, position, hy_load(&b, store.tensor, store.index));
}

/* A contraction wants plain loads as its factors. */
static void keep_factors(HyArena *arena, MlirOperation nest) {
  HyOps ops = hy_collect(arena, nest, NULL);
  HY_EACH (op, ops)
    for (int i = 0; i < hy_operand_count(*op); i++)
      keep_operand(arena, *op, i, mlirOperationGetBlock(nest));
}

/* Stores take their arithmetic with them. A whole nest takes only its indices and conditions. */
static MlirOperation leave_loop(HyArena *arena, HyOps statements, MlirOperation loop) {
  bool is_nest = hy_is_loop(statements.items[0]) || hy_loop_depth(statements.items[0]);
  if (is_nest)
    keep_factors(arena, statements.items[0]);
  HyOps moved = with_inputs(arena, statements, !is_nest);
  if (!moved.count || hy_bounds(arena, loop).step != 1 || !may_follow(arena, moved, statements, loop))
    return HY_NO_OP;
  MlirOperation first = resettle(hy_at_end(arena, hy_body(loop)), moved, &statements);
  HyOps nest = {&loop, 1, 1};
  HyOps cuts = {&first, 1, 1};
  double bytes = hy_distribution_bytes(arena, nest, cuts);
  bool is_cut = false;
  if (bytes < 0 || (bytes > 0 && !fit_in_memory(arena, loop, bytes, &is_cut)) ||
      hy_distribution_bytes(arena, nest, cuts) < 0)
    return HY_NO_OP;
  MlirOperation own = hy_distribute(arena, nest, cuts).items[1];
  return is_cut ? HY_NO_OP : own;
}

/* Moves stores of one block out of the operations around them, up to and including `root`, as far as it can. */
static void separate(HyArena *arena, HyAccesses stores, MlirOperation root) {
  MlirOperation function = hy_enclosing(root, HY_FUNC_FUNC);
  MlirOperation beyond = hy_parent(root);
  HyOps statements = {0};
  HY_EACH (store, stores)
    HY_PUSH(arena, &statements, store->op);
  while (statements.items[0].ptr && hy_parent(statements.items[0]).ptr != beyond.ptr) {
    MlirOperation parent = hy_parent(statements.items[0]);
    if (is_alone(arena, statements, parent))
      statements.items[0] = parent;
    else
      statements.items[0] = (hy_is_loop(parent) ? leave_loop : leave_branch)(arena, statements, parent);
    statements.count = 1;
    hy_drop_dead_code(arena, function);
  }
}

/* The position of the outermost of the loops with which the address does not move; their count if there is none. */
static int first_missed(HyArena *arena, const HyAccess *access, HyOps loops) {
  int i = 0;
  while (i < loops.count &&
         (hy_defined_in(access->tensor, loops.items[i]) || hy_address_uses(access, hy_variable(loops.items[i])) ||
          hy_stride(arena, access, hy_variable(loops.items[i])) != 0))
    i++;
  return i;
}

/* In a contraction each tensor is used again and again. Returns the outermost loop that does so, or null. */
static MlirOperation contraction_root(HyArena *arena, HyAccesses stores) {
  const HyAccess *store = &stores.items[0];
  HyOps loops = hy_loops_around(arena, store->op, HY_NO_OP);
  HyOps inputs = with_inputs(arena, (HyOps){&stores.items[0].op, 1, 1}, true);
  if (loops.count < 3 || !inputs.count)
    return HY_NO_OP;
  int outermost = loops.count;
  double work = 0;
  HY_EACH (op, inputs) {
    HyAccess access;
    work += hy_operation_weight(*op);
    if (!hy_access_of(arena, *op, &access))
      continue;
    int missed = first_missed(arena, &access, loops);
    if (missed == loops.count)
      return HY_NO_OP;
    outermost = missed < outermost ? missed : outermost;
  }
  while (hy_defined_in(store->tensor, loops.items[outermost]))
    outermost++;
  return work <= CHEAP ? loops.items[outermost] : HY_NO_OP;
}

/* A sum beside a contraction, such as a bias's gradient, would tie up a loop that the contraction's tiles span. Returns
 * that loop, or null. */
static MlirOperation tied_loop(HyArena *arena, const HyAccess *store) {
  HyOps loops = hy_loops_around(arena, store->op, HY_NO_OP);
  int missed = first_missed(arena, store, loops);
  if (missed == loops.count || !hy_is_loop(hy_parent(store->op)))
    return HY_NO_OP;
  HyOps children = hy_child_loops(arena, hy_parent(store->op));
  HY_EACH (child, children)
    HY_EACH (other, loops)
      if (hy_has_outer_product(arena, *child, loops.items[missed], *other))
        return loops.items[missed];
  return HY_NO_OP;
}

static void keep_terms(HyArena *arena, const HyAccess *store) {
  HyUpdate update;
  hy_update_of(arena, store, &update);
  MlirValue sum = hy_result(update.load.op);
  HY_EACH (op, update.chain) {
    keep_operand(arena, *op, hy_same(hy_operand(*op, 0), sum), mlirOperationGetBlock(*op));
    sum = hy_result(*op);
  }
}

static HyAccesses stores_beside(HyArena *arena, MlirOperation op) {
  HyAccesses stores = {0};
  HyAccess access;
  HY_EACH_OP (other, mlirOperationGetBlock(op))
    if (hy_is_store(other) && hy_access_of(arena, other, &access))
      HY_PUSH(arena, &stores, access);
  return stores;
}

/* A stencil cannot move past the clearing of what it reads, so that moves first. */
static bool separate_clearing(HyArena *arena, HyAccesses beside, MlirOperation root) {
  HY_EACH (store, beside)
    if (store->rank && hy_is(hy_definer(hy_operand(store->op, 0)), HY_ARITH_CONSTANT) &&
        hy_int_attr(store->op, visited, 0) < 2) {
      hy_set_int_attr(store->op, visited, 2);
      separate(arena, (HyAccesses){store, 1, 1}, root);
      return true;
    }
  return false;
}

/* True if operations may have gone. */
static bool visit(HyArena *arena, MlirOperation op) {
  HyAccesses beside = stores_beside(arena, op);
  HyMap sums = hy_accumulations(arena, beside);
  HyAccesses stores = {0};
  bool are_sums = true;
  HyAccess model;
  hy_access_of(arena, op, &model);
  HY_EACH (store, beside)
    if (hy_are_neighbours(store, &model)) {
      HY_PUSH(arena, &stores, *store);
      are_sums &= has(&sums, store->op);
    }
  MlirOperation sliding = are_sums ? hy_sliding_loop(arena, stores) : HY_NO_OP;
  if (sliding.ptr && separate_clearing(arena, beside, sliding))
    return true;
  HY_EACH (store, stores)
    if (!hy_has_attr(store->op, visited))
      hy_set_int_attr(store->op, visited, 1);
  MlirOperation root = are_sums ? contraction_root(arena, stores) : HY_NO_OP;
  root = sliding.ptr && (!root.ptr || hy_contains(sliding, root)) ? sliding : root;
  if (!root.ptr && are_sums && stores.count == 1 && (root = tied_loop(arena, stores.items)).ptr)
    keep_terms(arena, stores.items);
  if (root.ptr)
    separate(arena, stores, root);
  return root.ptr != NULL;
}

void hy_separate_sums(HyArena *arena, MlirOperation function) {
  bool changed = true;
  for (int moves = 0; changed && moves < MOST_MOVES; moves++) {
    changed = false;
    HyOps stores = hy_collect(arena, function, HY_AFFINE_STORE);
    for (int i = stores.count - 1; i >= 0 && !changed; i--) {
      HyArena own = {0};
      MlirOperation op = stores.items[i];
      changed = hy_rank(hy_operand(op, 1)) && !hy_has_attr(op, visited) && hy_enclosing(op, HY_AFFINE_FOR).ptr &&
                visit(&own, op);
      hy_arena_free(&own);
    }
  }
}
